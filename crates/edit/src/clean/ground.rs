//! Ground alignment and footskate cleanup.

use gambol_motion::math::BandedLeastSquares;
use gambol_motion::{Clip, Contacts, Floor, Rig, Transform, Vec3};
use nalgebra::Vector1;

use crate::check::{FootContactMetrics, Ground, find_stances};
use crate::foot_lock::{FootLockOptions, lock_feet};
use crate::parallel;

/// Time constant of the height correction on flat ground; slower than a stride.
const FLATTENING_SECONDS: f64 = 0.25;

/// Translates `clip` vertically so that its lowest level is at `ground.height`, and returns the offset in
/// metres. On flat ground the offset varies over time, so that every stance reaches that height, and its mean
/// is returned. A skeleton without legs is not moved, and a clip without contacts is not lowered.
pub fn align_to_ground(clip: &mut Clip, rig: &Rig, contacts: &Contacts, ground: Ground) -> f32 {
    let has_contacts = contacts.0.as_flat().contains(&true);
    let mut mean_flattening_offset = 0.0;
    if ground.is_flat && has_contacts {
        let offsets = compute_flattening_offsets(clip, rig, contacts);
        mean_flattening_offset = offsets.iter().sum::<f32>() / offsets.len() as f32;
        apply_height_offsets(clip, rig, |frame| offsets[frame]);
    }
    let offset = Floor::detect(clip, rig, contacts).relative_to(ground.height).compute_height_correction(rig);
    if offset == 0.0 || contacts.foot_count() == 0 || (offset < 0.0 && !has_contacts) {
        return mean_flattening_offset;
    }
    apply_height_offsets(clip, rig, |_| offset);
    mean_flattening_offset + offset
}

/// Returns the smooth per-frame height offset that moves every stance to the lowest level.
fn compute_flattening_offsets(clip: &Clip, rig: &Rig, contacts: &Contacts) -> Vec<f32> {
    let foot_metrics = FootContactMetrics::new(clip, rig, contacts, Ground::default());
    // Above 30 fps the curve is solved at about 30 knots per second, where the system is well conditioned.
    let stride = clip.seconds_to_frames(1.0 / 30.0);
    let stiffness = (FLATTENING_SECONDS * clip.frame_rate() / stride as f64).powi(2);
    let mut system = BandedLeastSquares::<1>::new(clip.frame_count() / stride + 2, 3);
    system.add_second_difference_penalty(stiffness * stiffness);
    (0..=clip.frame_count() / stride)
        .for_each(|knot| system.add_term(0.1 * stiffness, knot, &[1.0, -1.0], Vector1::zeros()));
    let knot_weights = |frame: usize| {
        let t = (frame % stride) as f64 / stride as f64;
        [1.0 - t, t]
    };
    for stance in &foot_metrics.stances {
        for frame in stance.frames.clone() {
            let target_offset =
                foot_metrics.floor.low_sole_height - foot_metrics.compute_local_height(stance, frame);
            system.add_term(
                1.0 / stride as f64,
                frame / stride,
                &knot_weights(frame),
                Vector1::new(target_offset.into()),
            );
        }
    }
    let knots = system.solve();
    let offset_at = |frame: usize| {
        knots[frame / stride..].iter().zip(knot_weights(frame)).map(|(knot, weight)| knot.x * weight).sum()
    };
    (0..clip.frame_count()).map(offset_at).map(|offset: f64| offset as f32).collect()
}

/// Translates the body and its props vertically per frame. A root that tracks the ground stays on it.
fn apply_height_offsets(clip: &mut Clip, rig: &Rig, offset_at: impl Fn(usize) -> f32 + Sync) {
    let skeleton = clip.skeleton().clone();
    let props =
        rig.root_motion_joints.iter().copied().filter(|&joint| !skeleton.is_descendant_of(rig.pelvis, joint));
    parallel::for_each_pose(clip, |frame, pose| {
        let translation = Vec3::y() * offset_at(frame);
        rig.translate_pelvis(&skeleton, pose, translation);
        for prop in props.clone() {
            let world = skeleton.compute_world_transform(pose.view(), prop);
            skeleton.set_world_transform(
                pose,
                prop,
                Transform { position: world.position + translation, ..world },
            );
        }
    });
}

/// Options for [`plant_feet`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PlantOptions {
    /// A stance that slides further than this, in metres at the reference body height, is treated as
    /// intentional.
    pub max_slide: f32,
}

impl Default for PlantOptions {
    fn default() -> Self {
        Self { max_slide: 0.25 }
    }
}

/// Locks the planted feet; unlike [`lock_feet`] it leaves a long slide unchanged. With `ground`, it keeps the
/// feet above it, and lowers hovering feet if it is flat.
pub fn plant_feet(
    clip: &mut Clip,
    rig: &Rig,
    contacts: &Contacts,
    ground: Option<Ground>,
    options: &PlantOptions,
) {
    let foot_metrics = FootContactMetrics::new(clip, rig, contacts, ground.unwrap_or_default());
    let mut locked_contacts = contacts.clone();
    for stance in
        foot_metrics.stances.iter().filter(|stance| stance.slide_distance > options.max_slide * rig.scale())
    {
        locked_contacts.set_planted(stance.foot, stance.frames.clone(), false);
    }
    let lock_options = FootLockOptions {
        max_correction: options.max_slide,
        max_twist: 0.0,
        floor_height: ground.map(|ground| ground.height),
        sole_height: ground
            .filter(|ground| ground.is_flat)
            .map(|ground| ground.height + foot_metrics.floor.sole_height.max(0.0)),
    };
    lock_feet(clip, rig, &locked_contacts, &lock_options);
}

/// Locking two stances can slow the motion between them until they are detected as one sliding stance. In
/// that case this runs [`plant_feet`] again.
pub(super) fn replant_merged_stances(
    clip: &mut Clip,
    rig: &Rig,
    ground: Option<Ground>,
    options: &PlantOptions,
) {
    let contacts = find_stances(clip, rig);
    let foot_metrics = FootContactMetrics::new(clip, rig, &contacts, Ground::default());
    let max_slide = options.max_slide * rig.scale();
    if foot_metrics
        .stances
        .iter()
        .any(|stance| foot_metrics.is_sliding(stance) && stance.slide_distance <= max_slide)
    {
        plant_feet(clip, rig, &contacts, ground, options);
    }
}
