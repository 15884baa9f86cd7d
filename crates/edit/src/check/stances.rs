//! The stances used for checking and cleaning.

use gambol_motion::math::median;
use gambol_motion::{Clip, Contacts, Rig};

/// A knee whose height above the foot is less than this fraction of the leg length is itself on the ground.
const KNEELING_HEIGHT_FRACTION: f32 = 0.15;

/// Returns the detected contacts, excluding those of kneeling or lying legs. Such feet bear no weight, so
/// their sliding is real motion.
pub fn find_stances(clip: &Clip, rig: &Rig) -> Contacts {
    let mut contacts = Contacts::detect(clip, rig);
    for (foot, leg) in rig.legs().enumerate() {
        for stance in contacts.stances(foot) {
            let knee_height_at = |frame: usize| {
                let joint_height = |joint: usize| {
                    clip.skeleton().compute_world_transform(clip.pose(frame), joint).position.y
                };
                joint_height(leg.middle)
                    - joint_height(leg.end).min(joint_height(leg.ball.unwrap_or(leg.end)))
            };
            let samples = [1, 3, 5].map(|sixths| knee_height_at(stance.start + stance.len() * sixths / 6));
            if median(samples).is_some_and(|height| height < KNEELING_HEIGHT_FRACTION * leg.length) {
                contacts.set_planted(foot, stance, false);
            }
        }
    }
    contacts
}
