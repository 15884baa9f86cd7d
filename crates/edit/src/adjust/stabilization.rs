//! Suppresses jitter that an edit exposes in an arm.
//!
//! Markers barely constrain the twist of a straight arm, so captured twist is often noisy with no visible
//! effect. Once the elbow is bent, that noise moves the hand. Where the offset of an elbow or wrist from its
//! captured trajectory is not smooth, the joint is constrained to a smoothed offset.

use gambol_motion::math::BandedLeastSquares;
use gambol_motion::{Clip, LimbKind, Vec3};

use super::window::Window;
use crate::ik::{Position, Rank, Term};

/// The time scale of offset smoothing, in seconds.
const SMOOTHING_SECONDS: f64 = 0.07;
/// The minimum acceleration, measured over steps of 1/30 s, that smoothing must remove to be applied. In m/s²
/// at the reference body height.
const JITTER_ACCELERATION_THRESHOLD: f32 = 4.0;
/// The weights of a guide term in the IK solve, and of an offset that smoothing must preserve.
const GUIDE_WEIGHT: f32 = 1e4;
const FIXED_OFFSET_WEIGHT: f64 = 1e7;

/// The terms that stabilize one elbow or wrist.
pub(super) struct StabilizationGuide {
    /// The joints that rotate to track the guide.
    pub joints: Vec<usize>,
    /// One term per frame in which the position is unconstrained.
    pub terms: Vec<(usize, Term)>,
    /// The frames with jitter.
    pub jitter_frames: Vec<usize>,
}

/// Builds the guides for each arm that a constraint bends. `displaced` is the window's current solution.
pub(super) fn build_guides(window: &Window<'_>, displaced: &Clip) -> Vec<StabilizationGuide> {
    let (take, frames) = (window.take, window.frames());
    let (skeleton, captured) = (take.clip.skeleton(), take.clip.slice(frames.clone()));
    let arms = take.rig.limbs.iter().filter(|limb| limb.kind == LimbKind::Arm);
    let mut guides = Vec::new();
    for (arm, joint) in arms.flat_map(|arm| [(arm, arm.middle), (arm, arm.end)]) {
        let arm_constraints =
            window.constraints.iter().filter_map(|constraint| Some((constraint, constraint.target()?.joint)));
        let arm_constraints =
            arm_constraints.filter(|&(_, target_joint)| skeleton.is_descendant_of(target_joint, arm.middle));
        let mut is_free = vec![false; frames.len()];
        let influenced_frames = arm_constraints
            .clone()
            .flat_map(|(constraint, _)| window.frames_within(&constraint.influence_range()));
        influenced_frames.for_each(|frame| is_free[frame - frames.start] = true);
        let direct_constraints =
            arm_constraints.filter(|&(_, target_joint)| joint == arm.end || target_joint == joint);
        direct_constraints
            .flat_map(|(constraint, _)| constraint.frames.clone())
            .for_each(|frame| is_free[frame - frames.start] = false);
        for row in (0..frames.len()).filter(|row| *row < 2 || row + 2 >= frames.len()) {
            is_free[row] = false;
        }
        if !is_free.contains(&true) {
            continue;
        }

        let [before, after] = [&captured, displaced].map(|clip| clip.compute_joint_positions(&[joint]));
        let offsets: Vec<Vec3> =
            after.as_flat().iter().zip(before.as_flat()).map(|(after, before)| after - before).collect();
        let smoothed_offsets = smooth_offsets(&offsets, &is_free, take.clip.frame_rate());
        let step = take.clip.seconds_to_frames(1.0 / 30.0);
        let max_second_difference = JITTER_ACCELERATION_THRESHOLD
            * take.rig.scale()
            * (step as f32 / take.clip.frame_rate() as f32).powi(2);
        let noise = |row: usize| offsets[row] - smoothed_offsets[row];
        let has_jitter = |&row: &usize| {
            (noise(row - step) - 2.0 * noise(row) + noise(row + step)).norm() > max_second_difference
        };
        let term = |row: usize| {
            let position = Position::new(joint, before[row][0] + smoothed_offsets[row]);
            (frames.start + row, Term::new(Rank::Preference, position).with_weight_factor(GUIDE_WEIGHT))
        };
        guides.push(StabilizationGuide {
            joints: skeleton.find_chain(arm.upper, arm.middle).unwrap_or_default(),
            terms: (0..frames.len()).filter(|&row| is_free[row]).map(term).collect(),
            jitter_frames: (step..frames.len().saturating_sub(step))
                .filter(has_jitter)
                .map(|row| frames.start + row)
                .collect(),
        });
    }
    guides
}

fn smooth_offsets(offsets: &[Vec3], is_free: &[bool], frame_rate: f64) -> Vec<Vec3> {
    let stiffness = (SMOOTHING_SECONDS * frame_rate).powi(4);
    let mut system = BandedLeastSquares::<3>::new(offsets.len(), 3);
    system.add_second_difference_penalty(stiffness);
    for (row, (offset, &is_free)) in offsets.iter().zip(is_free).enumerate() {
        system.add_term(
            if is_free { 1.0 } else { FIXED_OFFSET_WEIGHT * stiffness.max(1.0) },
            row,
            &[1.0],
            offset.cast(),
        );
    }
    system.solve().into_iter().map(|offset| offset.cast()).collect()
}
