//! Assigns each segment its anatomical part, joint type and limit. Angles are in radians.

use super::segment::{AnatomicalPart, JointLimit, JointType, Segment};
use crate::{Limb, LimbKind, Rig, Skeleton, Vec3};

/// The flexion range of a knee or elbow. It excludes full extension, where the limb would pop.
const BEND_RANGE: [f32; 2] = [0.08, 2.65];

/// Creates one massless segment per joint.
pub(super) fn create_segments(skeleton: &Skeleton, rig: &Rig) -> Vec<Segment> {
    let mut segments = Vec::from_fn(skeleton.joint_count(), |_| Segment {
        part: AnatomicalPart::Other,
        limb: None,
        mass_fraction: 0.0,
        centre_of_mass: Vec3::zeros(),
        joint_type: JointType::Ball,
        limit: None,
    });
    if !rig.limbs.is_empty() {
        assign_body(&mut segments, skeleton, rig);
    }
    for joint in 0..segments.len() {
        let parent_limb = skeleton.parent(joint).and_then(|parent| segments[parent].limb);
        segments[joint].limb = rig.limbs.iter().position(|limb| limb.base == joint).or(parent_limb);
    }
    let end_sites = (0..segments.len()).filter(|&joint| skeleton.is_end(joint));
    for joint in end_sites.chain(skeleton.ancestors(rig.pelvis).skip(1)) {
        (segments[joint].joint_type, segments[joint].limit) = (JointType::Fixed, None);
    }
    segments
}

fn assign_body(segments: &mut [Segment], skeleton: &Skeleton, rig: &Rig) {
    let digits: Vec<usize> = rig.limbs.iter().flat_map(|limb| limb.extremity.iter().copied()).collect();
    // A chain's total range is independent of its joint count.
    let neck_range = 1.3 / (rig.neck.len() + rig.head.iter().len()) as f32;
    for (joints, part, max_deviation) in [
        (&rig.body_joints[..], AnatomicalPart::Other, 1.0),
        (&rig.tail, AnatomicalPart::Tail, 1.0),
        (&digits, AnatomicalPart::Digit, 1.0),
        (&rig.spine, AnatomicalPart::Spine, 1.2 / rig.spine.len() as f32),
        (&rig.neck, AnatomicalPart::Neck, neck_range),
        (rig.head.as_slice(), AnatomicalPart::Head, neck_range),
    ] {
        joints.iter().for_each(|&joint| assign_ball(&mut segments[joint], part, Some(max_deviation)));
    }
    rig.limbs.iter().for_each(|limb| assign_limb(segments, skeleton, limb));
    assign_ball(&mut segments[rig.pelvis], AnatomicalPart::Pelvis, None);
}

fn assign_limb(segments: &mut [Segment], skeleton: &Skeleton, limb: &Limb) {
    // Twist joints, and helper joints between the pelvis and the hips, must not bend.
    for joint in skeleton.find_chain(limb.base, limb.end).unwrap_or_default() {
        let segment = &mut segments[joint];
        (segment.joint_type, segment.limit) = (JointType::Fixed, None);
        segment.part = match joint {
            _ if joint < limb.upper => AnatomicalPart::Girdle,
            _ if joint < limb.middle => AnatomicalPart::UpperBone,
            _ => AnatomicalPart::LowerBone,
        };
    }
    if limb.kind != LimbKind::Leg {
        assign_ball(&mut segments[limb.base], AnatomicalPart::Girdle, Some(0.45));
    }
    let (upper_range, end_range) = if limb.kind == LimbKind::Arm { (3.0, 1.4) } else { (2.3, 1.2) };
    assign_ball(&mut segments[limb.upper], AnatomicalPart::UpperBone, Some(upper_range));
    assign_ball(&mut segments[limb.end], AnatomicalPart::Extremity, Some(end_range));
    let ([min, max], middle) = (BEND_RANGE, &mut segments[limb.middle]);
    middle.joint_type = JointType::Hinge(limb.hinge_axis.into());
    middle.limit = Some(JointLimit::Bend { limb: limb.clone(), min, max });
}

fn assign_ball(segment: &mut Segment, part: AnatomicalPart, max_deviation: Option<f32>) {
    segment.part = part;
    segment.joint_type = JointType::Ball;
    segment.limit = max_deviation.map(JointLimit::MaxDeviation);
}
