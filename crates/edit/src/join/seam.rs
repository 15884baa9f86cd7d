//! The transition across one cut, for joins and loops.

use gambol_motion::{Alignment, Placement, Pose, Rig};

use crate::normalize::pose_math::compute_weighted_sum;
use crate::transition::{MotionSegment, align_windows, apply_crossfade};

/// Time constant with which the velocity difference decays where a motion is extrapolated past its end.
const VELOCITY_DECAY_SECONDS: f32 = 0.06;
/// Pose distance added per foot that is planted on only one side of a cut, in metres for a body of reference
/// height.
const CONTACT_MISMATCH_COST: f32 = 0.02;

/// Computes the penalty on the pose distance of a cut from the contact bitmasks of its two sides.
pub(crate) fn compute_contact_cost(outgoing: u8, incoming: u8, rig: &Rig) -> f32 {
    CONTACT_MISMATCH_COST * rig.scale() * (outgoing ^ incoming).count_ones() as f32
}

/// A cut from frame `exit` of one motion to the corresponding frame `entry` of another.
#[derive(Clone, Copy)]
pub(crate) struct Seam<'a> {
    pub outgoing: &'a MotionSegment,
    pub exit: usize,
    pub incoming: &'a MotionSegment,
    pub entry: usize,
    /// Frames on each side of the cut that the transition modifies. At least this many must exist before
    /// `exit` and after `entry`.
    pub radius: usize,
}

impl Seam<'_> {
    /// Aligns the incoming motion to the outgoing motion, over the transition frames that both have.
    pub fn compute_alignment(&self, rig: &Rig) -> Alignment {
        let (before, after) = self.count_overlap_frames();
        let window = |motion: &MotionSegment, cut: usize| motion.clip.slice(cut - before..cut + after + 1);
        align_windows(rig, &window(self.outgoing, self.exit), &window(self.incoming, self.entry))
    }

    /// Builds the `2 * radius + 1` frames around the cut, in the world space of the outgoing motion.
    pub fn build_transition(&self, rig: &Rig, placement: Placement) -> MotionSegment {
        let ((before, after), radius) = (self.count_overlap_frames(), self.radius);
        let mut outgoing = self.outgoing.slice(self.exit - radius..self.exit + after + 1);
        let mut incoming = self.incoming.slice(self.entry - before..self.entry + radius + 1);
        incoming.apply_placement(rig, placement);

        // Order each side from its own motion towards the cut, so that one function extrapolates both.
        let mut outgoing_poses: Vec<Pose> = outgoing.clip.poses().map(|pose| pose.to_pose()).collect();
        let mut incoming_poses: Vec<Pose> = incoming.clip.poses().rev().map(|pose| pose.to_pose()).collect();
        let decay_frames = VELOCITY_DECAY_SECONDS * outgoing.clip.frame_rate() as f32;
        extrapolate_poses(&mut outgoing_poses, &incoming_poses[..=radius], decay_frames);
        extrapolate_poses(&mut incoming_poses, &outgoing_poses[..=radius], decay_frames);
        let copy_contacts = |motion: &MotionSegment, frame: usize| motion.contacts.0[frame].to_vec();
        let (exit_contacts, entry_contacts) =
            (copy_contacts(self.outgoing, self.exit), copy_contacts(self.incoming, self.entry));

        for pose in &outgoing_poses[outgoing.clip.frame_count()..] {
            outgoing.clip.push(pose.view());
            outgoing.contacts.0.push(&exit_contacts);
        }
        incoming = incoming.slice(0..0);
        for (frame, pose) in incoming_poses.iter().rev().enumerate() {
            incoming.clip.push(pose.view());
            incoming.contacts.0.push(&self.incoming.contacts.0[self.entry + frame.saturating_sub(radius)]);
        }
        apply_crossfade(&mut outgoing, &incoming);
        // The cut frame gets the union of both sides' contacts, so that no step across it lacks support.
        outgoing.contacts.0[radius]
            .iter_mut()
            .zip(entry_contacts)
            .for_each(|(is_planted, is_planted_at_entry)| *is_planted |= is_planted_at_entry);
        outgoing
    }

    /// Counts the transition frames that the incoming motion has before the cut, and the outgoing motion
    /// after it.
    fn count_overlap_frames(&self) -> (usize, usize) {
        (self.radius.min(self.entry), self.radius.min(self.outgoing.clip.frame_count() - 1 - self.exit))
    }
}

/// Extrapolates one side of a transition whose clip ends too early. It follows the motion of `other` and
/// preserves the offset between the two, so that ends that already match are unchanged.
///
/// `other` is in reverse time order and ends at the cut.
fn extrapolate_poses(poses: &mut Vec<Pose>, other: &[Pose], decay_frames: f32) {
    let (cut, last) = (other.len() - 1, 2 * (other.len() - 1));
    if poses.len() == cut + 1 && cut > 0 {
        // One more frame, at the mean acceleration of the two sides, gives the velocity at the cut.
        let [previous, before_previous] = [cut - 1, cut.saturating_sub(2)];
        let terms = [
            &poses[cut],
            &poses[previous],
            &poses[before_previous],
            &other[cut],
            &other[previous],
            &other[before_previous],
        ];
        poses.push(compute_weighted_sum(terms, [2.5, -2.0, 0.5, 0.5, -1.0, 0.5]));
    }
    let end = poses.len() - 1;
    for frame in end + 1..=last {
        let velocity_gain = decay_frames * (1.0 - (-((frame - end) as f32) / decay_frames).exp());
        let terms =
            [&other[last - frame], &poses[end], &other[last - end], &poses[end - 1], &other[last - end + 1]];
        poses.push(compute_weighted_sum(
            terms,
            [1.0, 1.0 + velocity_gain, -1.0 - velocity_gain, -velocity_gain, velocity_gain],
        ));
    }
}
