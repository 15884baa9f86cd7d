//! T-pose of a leg: straight down, with the knee flexing backwards and the foot flat and pointing forwards.

use gambol_motion::math::{angle_between, median};
use gambol_motion::{Contacts, Limb, Vec3};

use super::t_pose_builder::{TPoseBuilder, normalize_or_zero};

/// Direction from ankle to ball of a typical flat foot: 25 degrees below horizontal.
const DEFAULT_INSTEP_DIRECTION: Vec3 = Vec3::new(0.0, -0.423, 0.906);
/// Maximum angular speed of a flat foot, in radians per second.
const MAX_FLAT_ANGULAR_SPEED: f32 = 0.7;
/// Maximum number of frames of a clip that are sampled.
const MAX_SAMPLE_COUNT: usize = 512;

/// `foot` is the leg's column in `contacts`.
pub(super) fn pose_leg(builder: &mut TPoseBuilder<'_>, leg: &Limb, contacts: &Contacts, foot: usize) {
    let target_axes = [-Vec3::y(), Vec3::x()];
    let up_at_rest = builder.rotation(leg.end).inverse() * Vec3::y();
    let is_splayed = normalize_or_zero(builder.vector_between(leg.middle, leg.end)).x.abs() > 0.26;
    builder.align_upper_bone(leg, target_axes);
    builder.align_lower_bone(leg, target_axes);

    let instep = |builder: &TPoseBuilder<'_>| {
        leg.ball.map_or(Vec3::zeros(), |ball| builder.vector_between(leg.end, ball))
    };
    let toes = leg.ball.filter(|&ball| !builder.skeleton.is_end(ball));
    if builder.has_standing_reference && !is_splayed {
        builder.aim(leg.end, builder.rotation(leg.end) * up_at_rest, Vec3::y());
    } else if !builder.has_standing_reference && !builder.rig.is_quadruped() {
        if instep(builder).angle(&DEFAULT_INSTEP_DIRECTION) > 30f32.to_radians() {
            builder.aim(leg.end, instep(builder), DEFAULT_INSTEP_DIRECTION);
        }
        if let (Some(ball), Some(tip)) = (toes, leg.tip) {
            let toe = builder.vector_between(ball, tip);
            builder.aim(ball, toe, Vec3::new(toe.x, 0.0, toe.z.abs()));
        }
    }

    // Capture is rarely calibrated to its rest pose, so the observed foot orientation takes priority.
    let [ankle_up, ball_up] = estimate_flat_up_axes(builder, leg, contacts, foot);
    let plausible_up = |builder: &TPoseBuilder<'_>, joint: usize, observed: Option<Vec3>| {
        let up = observed.map(|up| builder.rotation(joint) * up);
        up.filter(|up| builder.rig.is_quadruped() || up.angle(&Vec3::y()) < 30f32.to_radians())
    };
    let up = plausible_up(builder, leg.end, ankle_up);
    builder.align_axes(leg.end, [up.unwrap_or(Vec3::y()), instep(builder)], [Vec3::y(), Vec3::z()]);
    if let Some((toes, up)) =
        toes.and_then(|toes| Some((toes, plausible_up(builder, toes, up.and(ball_up))?)))
    {
        builder.aim(toes, up, Vec3::y());
    }
}

/// Estimates the world up axis in the local spaces of the ankle and the ball, as the median over frames in
/// which the foot is planted and stationary and the shin is upright.
fn estimate_flat_up_axes(
    builder: &TPoseBuilder<'_>,
    leg: &Limb,
    contacts: &Contacts,
    foot: usize,
) -> [Option<Vec3>; 2] {
    let (clip, skeleton) = (&builder.take.clip, builder.skeleton);
    let span = clip.seconds_to_frames(1.0 / 30.0);
    let world = |frame: usize, joint: usize| skeleton.compute_world_transform(clip.pose(frame), joint);
    let is_flat = |&frame: &usize| {
        let shin = world(frame, leg.middle).position - world(frame, leg.end).position;
        let angle =
            angle_between(world(frame - span, leg.end).rotation, world(frame + span, leg.end).rotation);
        shin.y > 0.85 * shin.norm()
            && angle < MAX_FLAT_ANGULAR_SPEED * (2 * span) as f32 / clip.frame_rate() as f32
    };
    let is_planted = |&frame: &usize| {
        frame >= span && frame + span < contacts.frame_count() && contacts.is_planted(frame, foot)
    };
    let flat_frames: Vec<usize> =
        clip.sample_frame_indices(MAX_SAMPLE_COUNT).filter(is_planted).filter(is_flat).collect();
    [leg.end, leg.ball.unwrap_or(leg.end)].map(|joint| {
        let up_axes: Vec<Vec3> =
            flat_frames.iter().map(|&frame| world(frame, joint).rotation.inverse() * Vec3::y()).collect();
        let [x, y, z] = [0, 1, 2].map(|axis| median(up_axes.iter().map(|up| up[axis])));
        Some(Vec3::new(x?, y?, z?))
    })
}
