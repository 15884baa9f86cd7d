//! Joint mapping: assigns a driver to each joint of the target.

use std::collections::HashMap;

use gambol_motion::{LimbKind, Vec3};

use super::analysis::RetargetRig;
use super::anatomy::find_hinge_parent;

/// What determines the rotation of one target joint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum JointDriver {
    /// The joint keeps its local T-pose rotation.
    Fixed,
    /// The local rotation of this source joint, which has the same name and a similar rest transform.
    Copy(usize),
    Follow(WorldRotationDriver),
}

/// Applies the source's world rotation relative to its T-pose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct WorldRotationDriver {
    pub rotation_source: RotationSource,
    /// The target joint that must reach that rotation: the driven joint or one of its descendants.
    pub effector: usize,
    pub aim: AimConstraint,
}

/// The rotation relative to the T-pose, interpolated by `t` between the source joints `from` and `to`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct RotationSource {
    pub from: usize,
    pub to: usize,
    pub t: f32,
}

/// Overrides the bone direction that the rotation source gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum AimConstraint {
    Free,
    /// The direction to the target joint `child` equals the direction between two source joints.
    Bone {
        child: usize,
        source_bone: [usize; 2],
    },
    /// The up axis is taken from this rotation source.
    Lean(RotationSource),
}

impl RotationSource {
    fn from_joint(joint: usize) -> Self {
        Self { from: joint, to: joint, t: 0.0 }
    }
}

impl JointDriver {
    /// The source joint with the largest weight.
    pub fn source_joint(&self) -> Option<usize> {
        match *self {
            Self::Fixed => None,
            Self::Copy(counterpart) => Some(counterpart),
            Self::Follow(WorldRotationDriver { rotation_source, .. }) => {
                Some(if rotation_source.t < 0.5 { rotation_source.from } else { rotation_source.to })
            }
        }
    }

    /// Creates a driver with which joint `target` follows the world rotation of joint `source`.
    pub fn follow(target: usize, source: usize) -> Self {
        Self::Follow(WorldRotationDriver {
            rotation_source: RotationSource::from_joint(source),
            effector: target,
            aim: AimConstraint::Free,
        })
    }
}

/// Joints along the body's midline, each with its normalized arc length from 0 to 1.
struct AxialChain(Vec<(usize, f32)>);

impl AxialChain {
    /// Parameterizes the polyline from `start` to `end`: `first` is at 0, and each joint at its bone's
    /// midpoint.
    fn new(character: &RetargetRig, first: usize, joints: &[usize], [start, end]: [Vec3; 2]) -> Self {
        let points: Vec<Vec3> = [start]
            .into_iter()
            .chain(joints.iter().map(|&joint| character.anatomy.position(joint)))
            .chain([end])
            .collect();
        let lengths: Vec<f32> = points.windows(2).map(|bone| (bone[1] - bone[0]).norm()).collect();
        let total_length = lengths.iter().sum::<f32>().max(1e-9);
        let (mut parameters, mut arc_length) = (vec![(first, 0.0)], lengths[0]);
        for (&joint, length) in joints.iter().zip(&lengths[1..]) {
            if character.has_rotation_channels(joint) {
                parameters.push((joint, (arc_length + length / 2.0) / total_length));
            }
            arc_length += length;
        }
        Self(parameters)
    }

    fn from_spine(character: &RetargetRig) -> Self {
        let (rig, position) = (&character.rig, |joint: usize| character.anatomy.position(joint));
        let shoulder_height =
            rig.limbs.get(2..4).map(|arms| (position(arms[0].upper).y + position(arms[1].upper).y) / 2.0);
        let chest = position(rig.chest());
        let top =
            shoulder_height.or(rig.head.map(|head| position(head).y)).map_or(chest.y, |top| top.max(chest.y));
        Self::new(
            character,
            character.anatomy.leg_ancestor,
            &rig.spine,
            [character.compute_hip_centre(position), Vec3::new(chest.x, top, chest.z)],
        )
    }

    fn from_neck(character: &RetargetRig) -> Option<Self> {
        let (rig, head) = (&character.rig, character.rig.head?);
        let ends = [*rig.neck.first().unwrap_or(&head), head].map(|joint| character.anatomy.position(joint));
        let mut chain = Self::new(character, rig.chest(), &rig.neck, ends);
        chain.0.push((head, 1.0));
        Some(chain)
    }

    fn sample(&self, parameter: f32) -> RotationSource {
        let Some(next) = self
            .0
            .iter()
            .position(|&(_, joint_parameter)| joint_parameter >= parameter)
            .filter(|_| parameter < 1.0)
        else {
            return RotationSource::from_joint(self.0[self.0.len() - 1].0);
        };
        let ((from, low), (to, high)) = (self.0[next.saturating_sub(1)], self.0[next]);
        RotationSource { from, to, t: (parameter - low) / (high - low).max(1e-9) }
    }
}

/// Returns a driver for each target joint. `pelvis_rotation_joint` carries the target's pelvis rotation.
pub(super) fn map_joints(
    source: &RetargetRig,
    target: &RetargetRig,
    pelvis_rotation_joint: usize,
) -> Vec<JointDriver> {
    let copies = map_identical_joints(source, target);
    let mut drivers = copies.clone();
    drivers[pelvis_rotation_joint] =
        JointDriver::follow(target.anatomy.leg_ancestor, source.anatomy.leg_ancestor);
    map_trunk(source, target, &mut drivers);
    for index in 0..source.rig.limbs.len().min(target.rig.limbs.len()) {
        map_limb(source, target, index, &mut drivers);
    }
    if source.rig.limbs.len() < target.rig.limbs.len() {
        lower_unmapped_arms(source, target, &mut drivers);
    }
    // Quadruped postures vary too much for a T-pose to be as reliable as copying local rotations.
    if target.rig.is_quadruped() {
        let pairs = drivers.iter_mut().zip(copies);
        pairs.filter(|(_, copy)| *copy != JointDriver::Fixed).for_each(|(driver, copy)| *driver = copy);
    }
    drivers
}

/// Maps joints with no anatomical role, such as the face or a tail, where names and rest transforms match.
fn map_identical_joints(source: &RetargetRig, target: &RetargetRig) -> Vec<JointDriver> {
    let (source_skeleton, target_skeleton) = (&*source.skeleton, &*target.skeleton);
    let by_name: HashMap<&str, usize> =
        source.rig.body_joints[1..].iter().map(|&joint| (source_skeleton.name(joint), joint)).collect();
    let has_similar_rest_transform = |joint: usize, counterpart: usize| {
        let (a, b) =
            (target.anatomy.t_pose.translations[joint], source.anatomy.t_pose.translations[counterpart]);
        (a.norm().max(b.norm()) < 1e-5 || a.dot(&b) > 0.9 * a.norm() * b.norm())
            && target_skeleton.rest_pose().rotations[joint]
                .angle_to(&source_skeleton.rest_pose().rotations[counterpart])
                < 0.4
    };
    let find_counterpart = |joint: usize| {
        let counterpart = *by_name.get(target_skeleton.name(joint))?;
        let mut children = target_skeleton.children(joint).iter().zip(source_skeleton.children(counterpart));
        (target_skeleton.name(target_skeleton.parent(joint)?)
            == source_skeleton.name(source_skeleton.parent(counterpart)?)
            && !target_skeleton.is_end(joint)
            && has_similar_rest_transform(joint, counterpart)
            && children.all(|(&child, &source_child)| has_similar_rest_transform(child, source_child)))
        .then_some(counterpart)
    };
    let mut drivers = vec![JointDriver::Fixed; target_skeleton.joint_count()];
    for &joint in &target.rig.body_joints[1..] {
        drivers[joint] = find_counterpart(joint).map_or(JointDriver::Fixed, JointDriver::Copy);
    }
    drivers
}

fn map_trunk(source: &RetargetRig, target: &RetargetRig, drivers: &mut [JointDriver]) {
    let source_spine = AxialChain::from_spine(source);
    for &(joint, parameter) in &AxialChain::from_spine(target).0[1..] {
        let rotation_source = source_spine.sample(parameter);
        // A long chest takes its lean from the corresponding spine section, and its twist from the shoulders.
        let (rotation_source, aim) = if joint == target.rig.chest() {
            (source_spine.sample(1.0), AimConstraint::Lean(rotation_source))
        } else {
            (rotation_source, AimConstraint::Free)
        };
        drivers[joint] = JointDriver::Follow(WorldRotationDriver { rotation_source, effector: joint, aim });
    }
    if let (Some(source_neck), Some(target_neck)) =
        (AxialChain::from_neck(source), AxialChain::from_neck(target))
    {
        for &(joint, parameter) in &target_neck.0[1..] {
            drivers[joint] = JointDriver::Follow(WorldRotationDriver {
                rotation_source: source_neck.sample(parameter),
                effector: joint,
                aim: AimConstraint::Free,
            });
        }
    }
}

fn map_limb(source: &RetargetRig, target: &RetargetRig, limb_index: usize, drivers: &mut [JointDriver]) {
    let (source_limb, target_limb) = (&source.rig.limbs[limb_index], &target.rig.limbs[limb_index]);
    let (source_parts, target_parts) = (&source.anatomy.limbs[limb_index], &target.anatomy.limbs[limb_index]);
    if let (Some(clavicle), Some(source_clavicle)) = (target_parts.clavicle, source_parts.clavicle) {
        drivers[clavicle] = JointDriver::follow(clavicle, source_clavicle);
    }
    drivers[target_limb.upper] = JointDriver::Follow(WorldRotationDriver {
        rotation_source: RotationSource::from_joint(find_hinge_parent(&source.skeleton, source_limb)),
        effector: find_hinge_parent(&target.skeleton, target_limb),
        aim: AimConstraint::Bone {
            child: target_limb.middle,
            source_bone: [source_limb.upper, source_limb.middle],
        },
    });
    drivers[target_limb.middle] = JointDriver::Follow(WorldRotationDriver {
        rotation_source: RotationSource::from_joint(source_limb.middle),
        effector: target_limb.middle,
        aim: AimConstraint::Bone {
            child: target_limb.end,
            source_bone: [source_limb.middle, source_limb.end],
        },
    });

    // An End Site has no rotation channels.
    let mut map_joint = |joint: usize, effector: usize, source_joint: usize| {
        if !target.skeleton.is_end(joint) && !source.skeleton.is_end(source_joint) {
            drivers[joint] = JointDriver::follow(effector, source_joint);
        }
    };
    map_joint(target_limb.end, target_parts.palm, source_parts.palm);
    if let (Some(ball), Some(source_ball), false) =
        (target_limb.ball, source_limb.ball, target_limb.kind == LimbKind::Arm)
    {
        for toe in find_toe_joints(target, ball) {
            map_joint(toe, toe, source_ball);
        }
    }
    let (fingers, source_fingers) = (&target_parts.digits.fingers, &source_parts.digits.fingers);
    let find_nearest_finger = |finger: usize| {
        let fraction = finger as f32 / (fingers.len() - 1).max(1) as f32;
        source_fingers.get((fraction * source_fingers.len().saturating_sub(1) as f32).round() as usize)
    };
    let thumbs = target_parts.digits.thumb.as_ref().zip(source_parts.digits.thumb.as_ref());
    let digits =
        fingers.iter().enumerate().filter_map(|(index, finger)| Some((finger, find_nearest_finger(index)?)));
    for (digit, source_digit) in digits.chain(thumbs) {
        for (index, phalanx) in digit.iter().enumerate() {
            map_joint(phalanx.joint, phalanx.joint, source_digit[index.min(source_digit.len() - 1)].joint);
        }
    }
}

/// Returns the ball joint and, on a rig with a joint per toe, its sibling toes.
fn find_toe_joints(character: &RetargetRig, ball: usize) -> Vec<usize> {
    let Some(parent) = character.skeleton.parent(ball) else { return vec![ball] };
    let instep = character.anatomy.position(ball) - character.anatomy.position(parent);
    let is_toe = |&joint: &usize| {
        (character.anatomy.position(joint) - character.anatomy.position(ball)).norm() <= 0.7 * instep.norm()
    };
    character.skeleton.children(parent).iter().copied().filter(is_toe).collect()
}

/// Aims arms that the source lacks down along the trunk, instead of leaving them in the T-pose.
fn lower_unmapped_arms(source: &RetargetRig, target: &RetargetRig, drivers: &mut [JointDriver]) {
    let (rig, chest) = (&source.rig, source.rig.chest());
    let source_bone =
        if chest == rig.pelvis { [rig.limbs[0].upper, rig.limbs[0].end] } else { [chest, rig.pelvis] };
    for arm in &target.rig.limbs[2..] {
        let aim = AimConstraint::Bone { child: arm.middle, source_bone };
        drivers[arm.upper] = JointDriver::Follow(WorldRotationDriver {
            rotation_source: RotationSource::from_joint(chest),
            effector: arm.upper,
            aim,
        });
    }
}
