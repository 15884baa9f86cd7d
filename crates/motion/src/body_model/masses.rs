//! The segment masses of an average adult, after Dempster: 50% in the trunk, 16% per leg, 5% per arm and 8%
//! in the head.

use super::samples::PoseSamples;
use super::segment::Segment;
use crate::{LimbKind, Rig};

/// A part of a segment's mass, located at a joint. A bone's mass is split between the joints at its ends, in
/// the ratio that preserves its centre of mass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PointMass {
    /// The index of the segment that the mass belongs to.
    pub segment: usize,
    /// The joint at whose origin it lies.
    pub joint: usize,
    /// The fraction of the body's mass; the sum over all point masses is 1.
    pub fraction: f64,
}

/// The mass fractions of one limb. Pairs are the proximal and the distal part of a bone.
struct LimbMasses {
    /// The part of the trunk's mass that lies at the hip or shoulder.
    trunk: f64,
    upper_bone: [f64; 2],
    lower_bone: [f64; 2],
    extremity: f64,
}

const LEG_MASSES: LimbMasses =
    LimbMasses { trunk: 0.0905, upper_bone: [0.0565, 0.0435], lower_bone: [0.0265, 0.02], extremity: 0.014 };
const ARM_MASSES: LimbMasses =
    LimbMasses { trunk: 0.068, upper_bone: [0.016, 0.012], lower_bone: [0.009, 0.007], extremity: 0.006 };
/// The remainder of the trunk's mass, which is spread evenly over the pelvis and the spine.
const SPINE_MASS: f64 = 0.181;
const HEAD_MASS: f64 = 0.081;

/// A rig without limbs has equal mass at every body joint.
pub(super) fn create_point_masses(rig: &Rig) -> Vec<PointMass> {
    let mut masses: Vec<PointMass> = Vec::new();
    let mut add_mass = |segment, joint, fraction| masses.push(PointMass { segment, joint, fraction });
    for limb in &rig.limbs {
        let (trunk_segment, table) =
            if limb.kind == LimbKind::Leg { (rig.pelvis, LEG_MASSES) } else { (rig.chest(), ARM_MASSES) };
        add_mass(trunk_segment, limb.upper, table.trunk);
        add_mass(limb.upper, limb.upper, table.upper_bone[0]);
        add_mass(limb.upper, limb.middle, table.upper_bone[1]);
        add_mass(limb.middle, limb.middle, table.lower_bone[0]);
        add_mass(limb.middle, limb.end, table.lower_bone[1]);
        add_mass(limb.end, limb.end, table.extremity);
    }
    let trunk =
        if rig.limbs.is_empty() { rig.body_joints.clone() } else { [&[rig.pelvis], &rig.spine[..]].concat() };
    trunk.iter().for_each(|&joint| add_mass(joint, joint, SPINE_MASS / trunk.len() as f64));
    rig.head.iter().for_each(|&head| add_mass(head, head, HEAD_MASS));
    let total: f64 = masses.iter().map(|mass| mass.fraction).sum();
    masses.iter_mut().for_each(|mass| mass.fraction /= total);
    masses
}

/// Sets each segment's mass fraction and centre of mass from its `point_masses`.
pub(super) fn accumulate_masses(segments: &mut [Segment], point_masses: &[PointMass], samples: &PoseSamples) {
    for mass in point_masses {
        let (segment, fraction) = (&mut segments[mass.segment], mass.fraction as f32);
        let position = samples.compute_local_position(mass.segment, mass.joint);
        segment.mass_fraction += fraction;
        segment.centre_of_mass = segment.centre_of_mass.lerp(&position, fraction / segment.mass_fraction);
    }
}
