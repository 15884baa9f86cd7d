//! Footskate cleanup: planted feet stay fixed, and no foot penetrates the floor.
//!
//! Each foot gets a smooth offset that cancels the drift of its active contact point and decays during the
//! swing phase. Penetrating feet are pitched or raised, the pelvis is lowered where a knee would otherwise
//! pop to full extension, and two-bone IK poses the legs. Bone lengths are preserved.

mod clearance;
mod envelope;
mod foot;
mod leg_ik;
mod options;
mod stance_offsets;
mod stream;
#[cfg(test)]
mod tests;
mod twist;

use gambol_motion::{Clip, Contacts, Rig, Vec3};

use self::foot::FootTrajectory;
pub use self::options::FootLockOptions;
pub use self::stream::FootLockStream;
use crate::parallel;

/// Locks the feet of a clip in metres with Y up. `contacts` has a row for each of its frames.
pub fn lock_feet(clip: &mut Clip, rig: &Rig, contacts: &Contacts, options: &FootLockOptions) {
    lock_feet_with_history(clip, rig, contacts, options, &[]);
}

/// The per-frame position and yaw corrections of one foot.
#[derive(Clone, Debug, Default)]
struct FootCorrection {
    offsets: Vec<Vec3>,
    twists: Vec<f32>,
}

/// Locks a clip whose leading frames already have `fixed_corrections`, one per foot, and returns the
/// corrections of all frames.
fn lock_feet_with_history(
    clip: &mut Clip,
    rig: &Rig,
    contacts: &Contacts,
    options: &FootLockOptions,
    fixed_corrections: &[FootCorrection],
) -> Vec<FootCorrection> {
    let mut feet: Vec<FootTrajectory<'_>> = (rig.legs().zip(rig.compute_foot_positions(clip)).enumerate())
        .map(|(index, (leg, points))| FootTrajectory::new(clip, rig, leg, points, contacts.0.column(index)))
        .collect();
    if let Some(floor_height) = options.floor_height {
        feet.iter_mut().for_each(|foot| clearance::pitch_above_floor(foot, clip, floor_height));
    }
    let empty = FootCorrection::default();
    let corrections = parallel::map(clip.frame_count(), feet.iter_mut().enumerate(), |(index, foot)| {
        let fixed = fixed_corrections.get(index).unwrap_or(&empty);
        let twists = match options.max_twist > 0.0 {
            true => twist::lock_heading(foot, options.max_twist, &fixed.twists),
            false => vec![0.0; foot.len()],
        };
        let offsets = stance_offsets::compute_stance_offsets(foot, options, &fixed.offsets);
        foot.apply_offsets(offsets.iter().copied());
        if let Some(floor_height) = options.floor_height {
            clearance::raise_above_floor(foot, floor_height);
        }
        FootCorrection { offsets, twists }
    });
    leg_ik::solve_leg_ik(clip, rig, &feet, options.floor_height);
    corrections
}
