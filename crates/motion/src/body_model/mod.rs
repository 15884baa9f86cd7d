//! The body model: a character's collision shapes, mass distribution and joint limits.
//!
//! Dimensions in the fitting modules are in metres at [`Rig::REFERENCE_HEIGHT`].

mod attachment;
mod bones;
mod joints;
mod masses;
mod sample_frames;
mod samples;
mod segment;
mod shapes;
mod sole;

pub use attachment::AttachmentFrame;
pub use masses::PointMass;
pub(crate) use sample_frames::SampleFrames;
pub use segment::{AnatomicalPart, BodyCapsule, JointLimit, JointType, Segment};
pub use shapes::{BodyShape, Extremity, TrunkSection};
pub use sole::Sole;

use crate::{Pose, PoseRef, Rig, Skeleton};
use samples::PoseSamples;

/// The physical description of one character, in metres and radians. It is valid for any motion of that
/// character's skeleton.
#[derive(Clone, Debug, PartialEq)]
pub struct BodyModel {
    /// The rigid segment that each joint moves, indexed by joint.
    pub segments: Vec<Segment>,
    /// The segments' masses, lumped at joints. They give the centre of mass from joint positions alone.
    /// Entries at the same joint are adjacent.
    pub point_masses: Vec<PointMass>,
    /// The segments' capsules, and the anatomical frames that they are placed in.
    pub shape: BodyShape,
}

impl BodyModel {
    /// Fits the proportions of an average adult, scaled to the rig's height, to `poses` in metres with Y up.
    ///
    /// Joint axes and rest poses differ between files, so anatomical directions are averaged over `poses`.
    /// Those with non-finite body joints are ignored, and the rest pose is used if none remains.
    pub fn fit<'a>(skeleton: &Skeleton, rig: &Rig, poses: impl IntoIterator<Item = PoseRef<'a>>) -> Self {
        let samples = PoseSamples::new(skeleton, rig, poses);
        let mut segments = joints::create_segments(skeleton, rig);
        let point_masses = masses::create_point_masses(rig);
        masses::accumulate_masses(&mut segments, &point_masses, &samples);
        let mut shape = BodyShape::fit(skeleton, rig, &samples);
        bones::add_bone_capsules(&mut shape, &segments, skeleton, rig, &samples);
        Self { segments, point_masses, shape }
    }

    pub(crate) fn from_sample_frames(sample_frames: &SampleFrames, rig: &Rig) -> Self {
        let (skeleton, poses) = sample_frames.interpolate_poses();
        Self::fit(&skeleton, rig, poses.iter().map(Pose::view))
    }
}
