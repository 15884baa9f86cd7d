//! Repair of bone offsets that invalid position channels override.

use super::{Hints, analyse_rig};
use crate::Clip;

impl Clip {
    /// Restores corrupt bone offsets, for uses that need the skeleton more than the motion.
    ///
    /// Some exporters fill position channels with zeros or with world positions. A body joint whose measured
    /// bone length is less than half or more than twice its rest offset's is reset to that offset.
    pub fn restore_bone_offsets(mut self) -> Self {
        let skeleton = self.skeleton().clone();
        let (lengths, offsets) = (self.compute_bone_lengths(), skeleton.rest_pose().translations);
        let is_corrupt = |&joint: &usize| {
            let offset_length = offsets[joint].norm();
            offset_length > 0.0 && !(0.5 * offset_length..=2.0 * offset_length).contains(&lengths[joint])
        };
        let body_joints =
            analyse_rig(&self.without_scales(), &Hints::default()).map_or_default(|(_, rig)| rig.body_joints);
        for joint in body_joints.into_iter().skip(1).filter(is_corrupt) {
            self.poses_mut().for_each(|pose| pose.translations[joint] = offsets[joint]);
        }
        self
    }
}
