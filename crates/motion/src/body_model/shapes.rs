//! Fits anatomical frames and capsules to the trunk, head and limbs.

use super::attachment::AttachmentFrame;
use super::samples::{PoseSamples, WorldPose, orient_axes};
use super::segment::{AnatomicalPart, BodyCapsule};
use super::sole::Sole;
use crate::{Limb, LimbKind, Rig, Side, Skeleton, Transform, Vec3};

/// Cross-sections of the trunk at the pelvis, waist and chest: the fraction of the distance from the hips to
/// the shoulders, the radius, and the distance of each of a biped's two capsule chains from the centre line.
const TRUNK_SECTIONS: [(f32, f32, f32); 3] = [(0.05, 0.112, 0.04), (0.42, 0.095, 0.03), (0.78, 0.115, 0.042)];
const SHOULDER_RADIUS: f32 = 0.055;
const NECK_RADII: [f32; 2] = [0.05, 0.045];
/// At the skull's centre and at the jaw.
const HEAD_RADII: [f32; 2] = [0.094, 0.056];
const MUZZLE_RADII: [f32; 2] = [0.052, 0.036];
/// At a limb's upper, middle and end joints, and at its tip.
const LEG_RADII: [f32; 4] = [0.082, 0.056, 0.04, 0.03];
const ARM_RADII: [f32; 4] = [0.052, 0.04, 0.034, 0.03];
const HAND_LENGTH: f32 = 0.12;

/// The geometry of a body. Its frames have X left, Y up and Z forward on a body that stands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BodyShape {
    /// The capsules of all segments; never empty. Adjacent ones overlap.
    pub capsules: Vec<BodyCapsule>,
    /// The point midway between the hips; `None` without a pair of legs.
    pub pelvis: Option<AttachmentFrame>,
    /// The point midway between the shoulders; `None` without a pair of legs.
    pub chest: Option<AttachmentFrame>,
    /// The cross-sections at the pelvis, waist and chest that the trunk's capsules connect.
    pub trunk_sections: Option<[TrunkSection; 3]>,
    /// The centre of the skull. It follows the chest on a biped with arms but no head joint.
    pub head: Option<AttachmentFrame>,
    /// One entry per limb, in the order of [`Rig::limbs`].
    pub extremities: Vec<Extremity>,
}

/// A cross-section of the trunk: two circles, side by side along X. Lengths are in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TrunkSection {
    /// The point midway between the circles.
    pub centre: AttachmentFrame,
    /// The radius of each circle, and so half the trunk's depth.
    pub radius: f32,
    /// The distance of each circle from `centre`. Zero on a quadruped, whose trunk is round.
    pub lateral_offset: f32,
}

/// A hand, foot or paw.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extremity {
    /// The wrist or ankle. Y points towards the elbow or knee, and X lies along that joint's hinge axis.
    pub frame: AttachmentFrame,
    /// The sole of a biped's foot; `None` for a hand or paw.
    pub sole: Option<Sole>,
}

impl BodyShape {
    pub(super) fn fit(skeleton: &Skeleton, rig: &Rig, samples: &PoseSamples) -> Self {
        let mut fitter = ShapeFitter { skeleton, rig, samples, shape: Self::default() };
        let find_limb_pair = |kind| Some([rig.limb(kind, Side::Left)?, rig.limb(kind, Side::Right)?]);
        if let Some(legs) = find_limb_pair(LimbKind::Leg) {
            let arms = find_limb_pair(LimbKind::Arm).or(find_limb_pair(LimbKind::FrontLeg));
            let girdles = Girdles { rig, legs, arms };
            let chest = fitter.add_trunk(&girdles);
            if let Some(joint) = rig.head.or(arms.filter(|_| !rig.is_quadruped()).map(|_| rig.chest())) {
                fitter.add_head(&girdles, joint, chest);
            }
        }
        rig.limbs.iter().for_each(|limb| fitter.add_limb(limb));
        fitter.shape
    }
}

/// Measures the trunk in world space from the hips and shoulders.
struct Girdles<'a> {
    rig: &'a Rig,
    /// The left and the right limb.
    legs: [&'a Limb; 2],
    /// Arms or front legs.
    arms: Option<[&'a Limb; 2]>,
}

impl Girdles<'_> {
    fn compute_hip_centre(&self, world: &WorldPose) -> Vec3 {
        compute_midpoint(world, self.legs)
    }

    fn compute_shoulder_centre(&self, world: &WorldPose) -> Vec3 {
        let top_joint = self.rig.neck.first().copied().or(self.rig.head).unwrap_or(self.rig.chest());
        self.arms.map_or(world[top_joint].position, |arms| compute_midpoint(world, arms))
    }

    fn compute_spine_vector(&self, world: &WorldPose) -> Vec3 {
        self.compute_shoulder_centre(world) - self.compute_hip_centre(world)
    }

    fn compute_up_vector(&self, world: &WorldPose) -> Vec3 {
        if self.rig.is_quadruped() { Vec3::y() } else { self.compute_spine_vector(world) }
    }

    fn upper_limbs(&self) -> [&Limb; 2] {
        self.arms.unwrap_or(self.legs)
    }
}

fn compute_midpoint(world: &WorldPose, [left, right]: [&Limb; 2]) -> Vec3 {
    (world[left.upper].position + world[right.upper].position) / 2.0
}

fn compute_left_vector(world: &WorldPose, [left, right]: [&Limb; 2]) -> Vec3 {
    world[left.upper].position - world[right.upper].position
}

struct ShapeFitter<'a> {
    skeleton: &'a Skeleton,
    rig: &'a Rig,
    samples: &'a PoseSamples,
    shape: BodyShape,
}

impl ShapeFitter<'_> {
    /// `radii` are at the reference height.
    fn add_capsule(
        &mut self,
        segment: usize,
        part: AnatomicalPart,
        ends: [AttachmentFrame; 2],
        radii: [f32; 2],
    ) {
        let radii = radii.map(|radius| radius * self.rig.scale());
        self.shape.capsules.push(BodyCapsule { segment, part, ends, radii });
    }

    /// Fits an upright frame on `joint` at the mean of the world-space `point`, with X along `girdle`.
    fn fit_trunk_frame(
        &self,
        girdles: &Girdles<'_>,
        joint: usize,
        girdle: [&Limb; 2],
        point: impl Fn(&WorldPose) -> Vec3,
    ) -> AttachmentFrame {
        self.samples.fit_frame(joint, |world| {
            [point(world), girdles.compute_up_vector(world), compute_left_vector(world, girdle)]
        })
    }

    /// Returns the chest frame.
    fn add_trunk(&mut self, girdles: &Girdles<'_>) -> AttachmentFrame {
        let (rig, legs, upper_limbs) = (self.rig, girdles.legs, girdles.upper_limbs());
        let pelvis =
            self.fit_trunk_frame(girdles, rig.pelvis, legs, |world| girdles.compute_hip_centre(world));
        let chest = self.fit_trunk_frame(girdles, rig.chest(), upper_limbs, |world| {
            girdles.compute_shoulder_centre(world)
        });
        (self.shape.pelvis, self.shape.chest) = (Some(pelvis), Some(chest));

        let waist_joint = rig.spine.get(rig.spine.len().saturating_sub(1) / 2).copied().unwrap_or(rig.pelvis);
        let joints = [rig.pelvis, waist_joint, rig.chest()];
        let sections = [(0, legs), (1, legs), (2, upper_limbs)].map(|(index, girdle)| {
            let (fraction, radius, lateral_offset) = TRUNK_SECTIONS[index];
            let centre = self.fit_trunk_frame(girdles, joints[index], girdle, |world| {
                girdles.compute_hip_centre(world) + girdles.compute_spine_vector(world) * fraction
            });
            let lateral_offset = if rig.is_quadruped() { 0.0 } else { lateral_offset * rig.scale() };
            TrunkSection { centre, radius: radius * rig.scale(), lateral_offset }
        });
        self.shape.trunk_sections = Some(sections);
        // Two parallel chains make a biped's trunk wider than it is deep.
        let chain_signs: &[f32] = if rig.is_quadruped() { &[0.0] } else { &[-1.0, 1.0] };
        for &sign in chain_signs {
            for (index, part) in [AnatomicalPart::Pelvis, AnatomicalPart::Spine].into_iter().enumerate() {
                let pair = [sections[index], sections[index + 1]];
                let ends =
                    pair.map(|section| section.centre.with_offset(Vec3::x() * sign * section.lateral_offset));
                let radii = pair.map(|section| section.radius);
                self.shape.capsules.push(BodyCapsule { segment: joints[index], part, ends, radii });
            }
        }
        if let Some(arms) = girdles.arms {
            let shoulders = arms.map(|arm| AttachmentFrame::from_joint(arm.upper));
            self.add_capsule(rig.chest(), AnatomicalPart::Girdle, shoulders, [SHOULDER_RADIUS; 2]);
        }
        chest
    }

    fn add_head(&mut self, girdles: &Girdles<'_>, joint: usize, chest: AttachmentFrame) {
        let (rig, scale) = (self.rig, self.rig.scale());
        let (head, jaw_offset) = if rig.is_quadruped() {
            (self.fit_quadruped_head(girdles, joint), Vec3::new(0.0, -0.012, 0.075))
        } else {
            (self.fit_biped_head(girdles, joint, chest), Vec3::new(0.0, -0.075, 0.035))
        };
        self.shape.head = Some(head);
        let jaw = head.with_offset(jaw_offset * scale);
        self.add_capsule(joint, AnatomicalPart::Head, [head, jaw], HEAD_RADII);
        if rig.is_quadruped() {
            let snout = head.with_offset(Vec3::new(0.0, -0.023, 0.186) * scale);
            self.add_capsule(joint, AnatomicalPart::Head, [jaw, snout], MUZZLE_RADII);
        }
        let neck_joint = rig.neck.first().copied().unwrap_or(joint);
        self.add_capsule(neck_joint, AnatomicalPart::Neck, [chest, head], NECK_RADII);
    }

    /// Rigs put the head joint anywhere between the neck and the ears, so the skull's height is derived from
    /// the shoulders.
    fn fit_biped_head(&self, girdles: &Girdles<'_>, joint: usize, chest: AttachmentFrame) -> AttachmentFrame {
        const SKULL_HEIGHT: f32 = 0.24;
        const SKULL_FORWARD_OFFSET: f32 = 0.008;
        let scale = self.rig.scale();
        if self.rig.head.is_none() {
            return chest.with_offset(Vec3::new(0.0, SKULL_HEIGHT, SKULL_FORWARD_OFFSET) * scale);
        }
        let get_neck_vector =
            |world: &WorldPose| world[joint].position - girdles.compute_shoulder_centre(world);
        let neck_length = self.samples.compute_local_mean(joint, get_neck_vector).norm() / scale;
        let height = (SKULL_HEIGHT - neck_length).clamp(0.035, 0.145);
        self.fit_trunk_frame(girdles, joint, girdles.upper_limbs(), |world| world[joint].position)
            .with_offset(Vec3::new(0.0, height, SKULL_FORWARD_OFFSET) * scale)
    }

    /// Z points to the head's farthest descendant, or along the spine if it has none.
    fn fit_quadruped_head(&self, girdles: &Girdles<'_>, joint: usize) -> AttachmentFrame {
        let Self { skeleton, rig, samples, .. } = self;
        let descendants = rig.body_joints.iter().filter(|&&other| skeleton.is_descendant_of(other, joint));
        let forward = descendants
            .map(|&descendant| samples.compute_local_position(joint, descendant))
            .max_by(|a, b| a.norm().total_cmp(&b.norm()))
            .and_then(|offset| offset.try_normalize(0.03 * rig.scale()))
            .unwrap_or_else(|| samples.fit_direction(joint, |world| girdles.compute_spine_vector(world)));
        let left = samples.fit_direction(joint, |world| compute_left_vector(world, girdles.upper_limbs()));
        let up = forward.cross(&left).try_normalize(1e-6).unwrap_or_else(Vec3::y);
        let local = Transform { rotation: orient_axes(left, up), position: forward * 0.03 * rig.scale() };
        AttachmentFrame { joint: Some(joint), local }
    }

    fn add_limb(&mut self, limb: &Limb) {
        let (rig, is_arm) = (self.rig, limb.kind == LimbKind::Arm);
        let frame = self.samples.fit_frame(limb.end, |world| {
            let [middle, end] = [world[limb.middle], world[limb.end]];
            let hinge = middle.rotation * Vec3::from(limb.hinge_axis);
            [end.position, middle.position - end.position, if is_arm { -hinge } else { hinge }]
        });
        let has_sole = !is_arm && !rig.is_quadruped();
        let sole = has_sole.then(|| Sole::fit(self.skeleton, limb, rig.scale(), self.samples));
        self.shape.extremities.push(Extremity { frame, sole });

        let [upper_radius, middle_radius, end_radius, tip_radius] =
            if limb.kind == LimbKind::Leg { LEG_RADII } else { ARM_RADII };
        let [upper, middle] = [limb.upper, limb.middle].map(AttachmentFrame::from_joint);
        self.add_capsule(
            limb.upper,
            AnatomicalPart::UpperBone,
            [upper, middle],
            [upper_radius, middle_radius],
        );
        // A quadruped's lower leg bends at the hock. A biped's has only twist joints.
        let hock_chain = self.skeleton.find_chain(limb.middle, limb.end).filter(|_| rig.is_quadruped());
        let joints = hock_chain.unwrap_or_else(|| vec![limb.middle, limb.end]);
        let get_sphere = |index: usize| {
            if joints[index] == limb.end {
                return (frame, end_radius);
            }
            let t = index as f32 / (joints.len() - 1) as f32;
            (AttachmentFrame::from_joint(joints[index]), middle_radius + (end_radius - middle_radius) * t)
        };
        for (index, &joint) in joints[..joints.len() - 1].iter().enumerate() {
            let (start, end) = (get_sphere(index), get_sphere(index + 1));
            self.add_capsule(joint, AnatomicalPart::LowerBone, [start.0, end.0], [start.1, end.1]);
        }
        let tip = if is_arm {
            frame.with_offset(Vec3::y() * -HAND_LENGTH * rig.scale())
        } else {
            AttachmentFrame::from_joint(limb.contact_joints().last().unwrap_or(limb.end))
        };
        self.add_capsule(limb.end, AnatomicalPart::Extremity, [frame, tip], [end_radius, tip_radius]);
    }
}
