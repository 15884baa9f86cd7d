//! The serialized form of a skeleton.

use gambol_motion::{Channels, Joint, Limb, Quat, Rig, Skeleton};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct StoredJoint {
    name: String,
    parent: Option<usize>,
    offset: [f32; 3],
    rotation: [f32; 4],
    channels: Channels,
    is_end: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct StoredSkeleton(Vec<StoredJoint>);

impl StoredSkeleton {
    pub fn new(skeleton: &Skeleton) -> Self {
        let joints = skeleton.joints().map(|joint| StoredJoint {
            name: joint.name,
            parent: joint.parent,
            offset: joint.offset.into(),
            rotation: joint.rotation.coords.into(),
            channels: joint.channels,
            is_end: joint.is_end,
        });
        Self(joints.collect())
    }

    /// Returns the skeleton; `None` if it is invalid, or if `rig` does not match it.
    pub fn build_skeleton(&self, rig: &Rig) -> Option<Skeleton> {
        let skeleton = Skeleton::new(self.0.iter().map(|joint| Joint {
            name: joint.name.clone(),
            parent: joint.parent,
            offset: joint.offset.into(),
            rotation: Quat::new_unchecked(joint.rotation.into()),
            channels: joint.channels.clone(),
            is_end: joint.is_end,
        }));
        skeleton.ok().filter(|skeleton| is_rig_valid(rig, skeleton))
    }
}

fn is_rig_valid(rig: &Rig, skeleton: &Skeleton) -> bool {
    let limb_joints =
        |limb: &Limb| [limb.base, limb.upper, limb.middle].into_iter().chain(limb.contact_joints());
    let joint_lists =
        [&rig.spine, &rig.neck, &rig.tail, &rig.mirror_joints, &rig.body_joints, &rig.root_motion_joints]
            .into_iter();
    let listed_joints = joint_lists.chain(rig.limbs.iter().map(|limb| &limb.extremity)).flatten().copied();
    let mut joints = listed_joints
        .chain(rig.limbs.iter().flat_map(limb_joints))
        .chain([rig.pelvis, rig.pelvis_height_joint])
        .chain(rig.head);
    joints.all(|joint| joint < skeleton.joint_count())
        && rig.mirror_joints.len() == skeleton.joint_count()
        && !rig.body_joints.is_empty()
        && rig.limbs.len() <= 4
        && rig.limbs.iter().all(|limb| limb.extremity.contains(&limb.end))
}
