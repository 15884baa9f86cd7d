//! Adds a capsule for each bone outside the trunk, head and limbs: fingers, a tail, hair, wings, or a whole
//! skeleton with no recognisable body.

use super::attachment::AttachmentFrame;
use super::samples::{PoseSamples, WorldPose};
use super::segment::{AnatomicalPart, BodyCapsule, Segment};
use super::shapes::BodyShape;
use crate::{LimbKind, Rig, Skeleton, Vec3};

/// A hand with at least this many joints has individual fingers.
const MIN_ARTICULATED_HAND_JOINTS: usize = 10;
/// At the base and the tip of a quadruped's tail.
const TAIL_RADII: [f32; 2] = [0.032, 0.012];

pub(super) fn add_bone_capsules(
    shape: &mut BodyShape,
    segments: &[Segment],
    skeleton: &Skeleton,
    rig: &Rig,
    samples: &PoseSamples,
) {
    let mut coverage = Coverage::from_shape(shape, skeleton, rig, samples);
    let mut add_bone = |[parent, joint]: [usize; 2], radii: [f32; 2]| {
        let part = match segments[joint].part {
            part @ (AnatomicalPart::Tail | AnatomicalPart::Digit) => part,
            _ => AnatomicalPart::Other,
        };
        let ends = [parent, joint].map(AttachmentFrame::from_joint);
        shape.capsules.push(BodyCapsule { segment: parent, part, ends, radii });
    };
    if rig.is_quadruped() {
        let get_radius = |index: usize| {
            (TAIL_RADII[0] + (TAIL_RADII[1] - TAIL_RADII[0]) * index as f32 / rig.tail.len() as f32)
                * rig.scale()
        };
        for (index, (&parent, &joint)) in [rig.pelvis].iter().chain(&rig.tail).zip(&rig.tail).enumerate() {
            add_bone([parent, joint], [index, index + 1].map(get_radius));
            coverage.cover_ancestors(joint);
        }
    }
    let max_radius = rig.height * if rig.limbs.is_empty() { 0.035 } else { 0.008 };
    for joint in (0..skeleton.joint_count()).filter(|&joint| !coverage.is_covered[joint]) {
        let Some(parent) = skeleton.parent(joint) else { continue };
        let length = samples.compute_median_distance(parent, joint);
        let get_length_error =
            |world: &WorldPose| ((world[joint].position - world[parent].position).norm() - length).abs();
        // An offset whose length varies is root motion, not a bone.
        let is_bone = length > 0.0 && samples.compute_median(get_length_error) < 0.1 * length;
        let can_be_helper = !rig.limbs.is_empty() && segments[joint].part != AnatomicalPart::Digit;
        if is_bone && !(can_be_helper && coverage.is_static(joint)) {
            let radius = (0.2 * length).clamp(0.6 * max_radius.min(length), max_radius);
            add_bone([parent, joint], [radius, 0.7 * radius]);
        }
    }
    if shape.capsules.is_empty() {
        let (pelvis, radius) = (AttachmentFrame::from_joint(rig.pelvis), 0.05 * rig.height);
        shape.capsules.push(BodyCapsule {
            segment: rig.pelvis,
            part: AnatomicalPart::Other,
            ends: [pelvis, pelvis.with_offset(Vec3::z() * 2.0 * radius)],
            radii: [radius, 0.3 * radius],
        });
    }
}

/// The bones that need no capsule of their own.
struct Coverage<'a> {
    skeleton: &'a Skeleton,
    samples: &'a PoseSamples,
    /// Indexed by the joint at which a bone ends.
    is_covered: Vec<bool>,
    /// The distance in metres below which a joint's motion relative to an ancestor is negligible.
    static_tolerance: f32,
}

impl<'a> Coverage<'a> {
    fn from_shape(shape: &BodyShape, skeleton: &'a Skeleton, rig: &Rig, samples: &'a PoseSamples) -> Self {
        // Non-body joints under the body's root are anchors and helpers. Other roots keep their bones.
        let root = skeleton.ancestors(rig.pelvis).last().unwrap_or(rig.pelvis);
        let mut is_covered = find_subtree(skeleton, root);
        rig.body_joints[1..].iter().for_each(|&joint| is_covered[joint] = false);
        let mut coverage = Self { skeleton, samples, is_covered, static_tolerance: 0.002 * rig.height };
        if shape.chest.is_some() {
            coverage.cover_ancestors(rig.chest());
        }
        if let Some(head) = rig.head.filter(|_| shape.head.is_some()) {
            coverage.cover_neighbourhood(head, if rig.is_quadruped() { 0.47 } else { 0.25 } * rig.scale());
        }
        for limb in &rig.limbs {
            match limb.kind {
                LimbKind::Arm if limb.extremity.len() >= MIN_ARTICULATED_HAND_JOINTS => {
                    coverage.cover_ancestors(limb.end);
                }
                LimbKind::Arm => coverage.cover_neighbourhood(limb.end, 0.3 * rig.scale()),
                _ if rig.is_quadruped() => coverage.cover_neighbourhood(limb.end, 0.65 * rig.scale()),
                _ => coverage.cover_neighbourhood(limb.end, 0.4 * rig.scale()),
            }
        }
        coverage
    }

    /// Covers `joint` and its ancestors.
    fn cover_ancestors(&mut self, joint: usize) {
        self.skeleton.ancestors(joint).for_each(|ancestor| self.is_covered[ancestor] = true);
    }

    /// Covers `joint`, its ancestors, and its descendants within `max_distance` metres.
    fn cover_neighbourhood(&mut self, joint: usize, max_distance: f32) {
        self.cover_ancestors(joint);
        let is_descendant = find_subtree(self.skeleton, joint);
        for descendant in (joint + 1..is_descendant.len()).filter(|&other| is_descendant[other]) {
            // End Site offsets are often arbitrary, so an End Site is measured at its parent.
            let site_parent = self.skeleton.parent(descendant).filter(|_| self.skeleton.is_end(descendant));
            self.is_covered[descendant] |=
                self.samples.compute_median_distance(joint, site_parent.unwrap_or(descendant))
                    <= max_distance;
        }
    }

    /// Whether `joint` is static relative to its nearest covered ancestor, as sockets and helpers are.
    fn is_static(&self, joint: usize) -> bool {
        self.skeleton.ancestors(joint).find(|&ancestor| self.is_covered[ancestor]).is_some_and(|ancestor| {
            let offset = self.samples.compute_local_position(ancestor, joint);
            self.samples.iter().all(|world| {
                (world[ancestor].transform_point(offset) - world[joint].position).norm()
                    < self.static_tolerance
            })
        })
    }
}

/// Returns, for each joint, whether it is `root` or one of its descendants.
fn find_subtree(skeleton: &Skeleton, root: usize) -> Vec<bool> {
    let mut is_in_subtree = vec![false; skeleton.joint_count()];
    for joint in root..skeleton.joint_count() {
        is_in_subtree[joint] =
            joint == root || skeleton.parent(joint).is_some_and(|parent| is_in_subtree[parent]);
    }
    is_in_subtree
}
