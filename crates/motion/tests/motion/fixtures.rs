//! Synthetic skeletons with the layouts of well-known rigs, in centimetres with Y up and facing +Z.

use std::sync::Arc;

use gambol_motion::{Clip, Hints, Joint, Quat, Skeleton, Take, Vec3};

/// A skeleton described as joint chains, and the joints that the rig analysis is expected to detect.
///
/// A chain is `parent > name x y z > name x y z ...`, with `-` for no parent and `.` for an End Site. A chain
/// that contains `%` is instantiated once per side, mirrored.
pub struct RigFixture {
    pub description: &'static str,
    pub side_names: [&'static str; 2],
    pub chains: &'static str,
    /// The pelvis, chest and head.
    pub trunk: [&'static str; 3],
    /// The hip, knee, ankle and ball.
    pub leg: [&'static str; 4],
    /// The shoulder, elbow and wrist.
    pub arm: [&'static str; 3],
}

pub const MIXAMO: RigFixture = RigFixture {
    description: "Mixamo: prefixed names, and tips that are joints",
    side_names: ["m:Left", "m:Right"],
    chains: "- > m:Hips 0 100 0 > m:Spine 0 10 -1 > m:Spine1 0 12 -1 > m:Spine2 0 13 -1 > m:Neck 0 15 0 \
               > m:Head 0 10 3 > m:HeadTop_End 0 18 6
             m:Spine2 > %Shoulder 6 9 0 > %Arm 13 0 -2 > %ForeArm 27 0 0 > %Hand 28 0 0 \
               > %HandIndex1 12 0 3 > %HandIndex2 4 0 0 > %HandIndex3 3 0 0 > %HandIndex4 3 0 0
             %Hand > %HandThumb1 3 -2 3 > %HandThumb2 4 -2 2 > %HandThumb3 3 -1 2 > %HandThumb4 3 -1 1
             m:Hips > %UpLeg 9 -7 0 > %Leg 0 -41 0 > %Foot 0 -42 -2 > %ToeBase 0 -10 12 > %Toe_End 0 0 10",
    trunk: ["m:Hips", "m:Spine2", "m:Head"],
    leg: ["%UpLeg", "%Leg", "%Foot", "%ToeBase"],
    arm: ["%Arm", "%ForeArm", "%Hand"],
};

pub const UNREAL: RigFixture = RigFixture {
    description: "Unreal: an A-pose with a root, twist leaves and IK bones",
    side_names: ["l", "r"],
    chains: "- > root 0 0 0 > pelvis 0 97 1 > spine_01 0 11 0 > spine_02 0 19 -2 > spine_03 0 13 -2 \
               > neck_01 0 16 -2 > head 0 9 2
             spine_03 > clavicle_% 4 12 1 > upperarm_% 14 -3 -7 > lowerarm_% 20 -23 -2 > hand_% 19 -15 11 \
               > middle_01_% 7 -9 4 > middle_02_% 2 -4 1 > middle_03_% 0 -3 1
             upperarm_% > upperarm_twist_01_% 0.3 -0.4 0
             lowerarm_% > lowerarm_twist_01_% 10 -8 6
             pelvis > thigh_% 9 -1 0 > calf_% 5 -42 -1 > foot_% 3 -40 -6 > ball_% 1 -11 16
             thigh_% > thigh_twist_01_% 3 -22 0
             calf_% > calf_twist_01_% 1 -20 -3
             root > ik_foot_root 0 0 0
             ik_foot_root > ik_foot_% 17 14 -6
             root > ik_hand_root 0 0 0 > ik_hand_gun -57 111 1 > ik_hand_r 0 0 0
             ik_hand_gun > ik_hand_l 114 0 0",
    trunk: ["pelvis", "spine_03", "head"],
    leg: ["thigh_%", "calf_%", "foot_%", "ball_%"],
    arm: ["upperarm_%", "lowerarm_%", "hand_%"],
};

pub const BIPED: RigFixture = RigFixture {
    description: "3ds Max Biped: legs on the spine, clavicles on the neck, and nubs",
    side_names: ["B L", "B R"],
    chains:
        "- > B 0 96 0 > B Pelvis 0 0 0 > B Spine 0 10 0 > B Spine1 0 20 0 > B Neck 0 24 0 > B Head 0 8 1 \
               > B HeadNub 0 22 0
             B > B Footsteps 0 -96 0
             B Neck > % Clavicle 3 0 0 > % UpperArm 16 0 0 > % Forearm 28 0 0 > % Hand 26 0 0 \
               > % Finger0 10 0 0 > % Finger0Nub 8 0 0
             B Spine > % Thigh 10 -10 0 > % Calf 0 -43 0 > % Foot 0 -43 0 > % Toe0 0 -10 13 > % Toe0Nub 0 0 5",
    trunk: ["B Spine", "B Neck", "B Head"],
    leg: ["% Thigh", "% Calf", "% Foot", "% Toe0"],
    arm: ["% UpperArm", "% Forearm", "% Hand"],
};

pub const RIGIFY: RigFixture = RigFixture {
    description: "Rigify: long bones split in two, and a head with a spine name",
    side_names: ["L", "R"],
    chains: "- > spine 0 101 0 > spine.001 0 15 0 > spine.002 0 14 0 > spine.003 0 17 0 > spine.004 0 19 0 \
               > spine.005 0 6 1 > spine.006 0 6 1 > . 0 20 0
             spine.006 > forehead.% 3 16 8 > . 0 -4 2
             spine.003 > breast.% 12 0 0 > . 0 0 13
             spine.003 > shoulder.% 2 14 7 > upper_arm.% 18 -2 -9 > upper_arm.%.001 12 -7 -3 \
               > forearm.% 12 -7 -3 > forearm.%.001 11 -7 2 > hand.% 11 -7 2 > palm.% 3 -2 0 \
               > finger.% 6 -5 0 > . 3 -8 0
             spine > pelvis.% 0 0 0 > . 11 14 10
             spine > thigh.% 10 6 4 > thigh.%.001 0 -26 2 > shin.% 0 -26 2 > shin.%.001 0 -23 -2 \
               > foot.% 0 -23 -2 > toe.% 0 -7 11 > . 0 0 7",
    trunk: ["spine", "spine.003", "spine.006"],
    leg: ["thigh.%", "shin.%", "foot.%", "toe.%"],
    arm: ["upper_arm.%", "forearm.%", "hand.%"],
};

pub const SMPL: RigFixture = RigFixture {
    description: "SMPL: no tips, and a joint called foot at the ball",
    side_names: ["left", "right"],
    chains: "- > pelvis 0 94 0 > spine1 0 12 -3 > spine2 0 14 2 > spine3 0 6 0 > neck 0 21 -3 > head 0 9 5
             spine3 > %_collar 7 11 -2 > %_shoulder 12 4 -2 > %_elbow 26 -1 -2 > %_wrist 26 1 0 > %_hand 9 -1 -1
             pelvis > %_hip 6 -8 -2 > %_knee 4 -38 1 > %_ankle -1 -42 -4 > %_foot 4 -6 12",
    trunk: ["pelvis", "spine3", "head"],
    leg: ["%_hip", "%_knee", "%_ankle", "%_foot"],
    arm: ["%_shoulder", "%_elbow", "%_wrist"],
};

pub const MMD: RigFixture = RigFixture {
    description: "MikuMikuDance: Japanese names, a split waist, inline twist joints, IK bones and braids",
    side_names: ["左", "右"],
    chains: "- > 全ての親 0 0 0 > センター 0 64 0 > 上半身 0 40 0 > 上半身2 0 9 0 > 首 0 21 -1 > 頭 0 7 0 > . 0 14 0
             頭 > %髪1 9 14 -4 > %髪2 6 -20 -3 > %髪3 4 -22 -2 > %髪4 2 -24 0 > . 0 -25 0
             上半身2 > %肩 2 18 -1 > %腕 9 -2 0 > %腕捩 10 -8 0 > %ひじ 8 -6 0 > %手捩 9 -7 0 > %手首 7 -5 0 \
               > %中指1 6 -5 0 > . 6 -4 0
             センター > 下半身 0 40 0
             下半身 > %足 7 -16 0 > %ひざ 0 -36 1 > %足首 0 -41 -3 > %つま先 0 -10 13 > . 0 0 0
             全ての親 > %足IK 7 11 -2 > %つま先IK 0 -10 13 > . 0 -6 0",
    trunk: ["センター", "上半身2", "頭"],
    leg: ["%足", "%ひざ", "%足首", "%つま先"],
    arm: ["%腕", "%ひじ", "%手首"],
};

pub const CMU: RigFixture = RigFixture {
    description: "CMU: zero-length bones, with a short thigh and forearm",
    side_names: ["Left", "Right"],
    chains: "- > Hips 0 95 0 > LowerBack 0 0 0 > Spine 0 12 0 > Spine1 0 12 0 > Neck 0 0 0 > Neck1 0 9 1 \
               > Head 0 9 -1 > . 0 9 0
             Spine1 > %Shoulder 0 0 0 > %Arm 19 6 0 > %ForeArm 30 0 0 > %Hand 18 0 0 > %FingerBase 0 0 0 \
               > %HandIndex1 5 0 0 > . 4 0 0
             %Hand > %Thumb 0 0 0 > . 4 0 4
             Hips > %HipJoint 0 0 0 > %UpLeg 9 -10 4 > %Leg 12 -33 0 > %Foot 16 -44 0 > %ToeBase 1 -3 12 > . 0 0 6",
    trunk: ["Hips", "Spine1", "Head"],
    leg: ["%UpLeg", "%Leg", "%Foot", "%ToeBase"],
    arm: ["%Arm", "%ForeArm", "%Hand"],
};

pub const SUIT: RigFixture = RigFixture {
    description: "Inertial suits and 100STYLE: a long spine and hanging arms",
    side_names: ["Left", "Right"],
    chains: "- > Hips 0 94 0 > Chest 0 11 0 > Chest2 0 11 0 > Chest3 0 10 0 > Chest4 0 10 0 > Neck 0 14 0 \
               > Head 0 9 0 > . 0 18 0
             Chest4 > %Collar 3 8 0 > %Shoulder 15 0 0 > %Elbow 0 -31 0 > %Wrist 0 -25 0 > . 0 -19 0
             Hips > %Hip 9 0 0 > %Knee 0 -44 0 > %Ankle 0 -41 0 > %Toe 0 -8 18 > . 0 -1 7",
    trunk: ["Hips", "Chest4", "Head"],
    leg: ["%Hip", "%Knee", "%Ankle", "%Toe"],
    arm: ["%Shoulder", "%Elbow", "%Wrist"],
};

pub const HUMANOIDS: [RigFixture; 8] = [MIXAMO, UNREAL, BIPED, RIGIFY, SMPL, MMD, CMU, SUIT];

pub const DOG: RigFixture = RigFixture {
    description: "A dog, with hocks and a tail",
    side_names: ["Left", "Right"],
    chains: "- > Hips 0 62 0 > Spine 0 1 20 > Chest 0 0 24 > Neck 0 5 14 > Head 0 10 10 > . 0 -3 20
             Hips > Tail 0 2 -7 > Tail1 0 -3 -12 > Tail2 0 -5 -12 > . 0 -5 -10
             Chest > %Blade 4 -2 6 > %Arm 4 -8 2 > %ForeArm 0 -22 -5 > %Hand 0 -26 3 > . 0 -3 7
             Hips > %UpLeg 8 -3 0 > %Leg 0 -24 9 > %Hock 0 -18 -13 > %Foot 0 -13 1 > %Toe 0 -3 5 > . 0 0 4",
    trunk: ["Hips", "Chest", "Head"],
    leg: ["%UpLeg", "%Leg", "%Foot", "%Toe"],
    arm: ["%Arm", "%ForeArm", "%Hand"],
};

impl RigFixture {
    pub fn build_skeleton(&self) -> Arc<Skeleton> {
        let mut joints: Vec<Joint> = Vec::new();
        for chain in self.chains.lines() {
            let copy_count = if chain.contains('%') { 2 } else { 1 };
            for (side, sign) in self.side_names.iter().zip([1.0, -1.0]).take(copy_count) {
                let chain = chain.replace('%', side);
                let mut entries = chain.split('>').map(str::trim);
                let parent_name = entries.next().unwrap();
                let mut parent = joints.iter().position(|joint| joint.name == parent_name);
                for entry in entries {
                    let [z, y, x, name] = entry.rsplitn(4, ' ').collect::<Vec<_>>()[..] else {
                        panic!("{entry}")
                    };
                    let [x, y, z] = [x, y, z].map(|number| number.parse::<f32>().unwrap());
                    let offset = Vec3::new(sign * x, y, z);
                    joints.push(match (name, parent) {
                        (".", Some(parent)) => Joint::end_site(parent, &joints[parent].name, offset),
                        _ => Joint::new(name, parent, offset),
                    });
                    parent = Some(joints.len() - 1);
                }
            }
        }
        Arc::new(Skeleton::new(joints).unwrap())
    }

    /// Returns the indices of `names` on the left (`side` 0) or right (`side` 1).
    pub fn find_joints<const N: usize>(&self, names: [&str; N], side: usize) -> [usize; N] {
        let skeleton = self.build_skeleton();
        names.map(|name| skeleton.find(&name.replace('%', self.side_names[side])).unwrap())
    }

    /// Builds one second of root motion, with swinging legs and elbows that flex forwards.
    pub fn build_walk_clip(&self) -> Clip {
        let skeleton = self.build_skeleton();
        let rest = skeleton.compute_world_transforms(skeleton.rest_pose());
        let mut clip = Clip::from_rest_pose(skeleton, 30.0, 30).unwrap();
        for side in 0..2 {
            let ([hip, knee, ..], [shoulder, elbow, _]) =
                (self.find_joints(self.leg, side), self.find_joints(self.arm, side));
            let elbow_axis = (rest[elbow].position - rest[shoulder].position).cross(&Vec3::z()).normalize();
            for (frame, pose) in clip.poses_mut().enumerate() {
                let swing = (frame as f32 * 0.2 + side as f32 * 3.0).sin();
                pose.rotations[hip] = Quat::from_scaled_axis(Vec3::x() * (0.3 * swing - 0.2));
                pose.rotations[knee] = Quat::from_scaled_axis(Vec3::x() * (0.4 + 0.3 * swing));
                pose.rotations[elbow] = Quat::from_scaled_axis(elbow_axis * (0.6 - 0.2 * swing));
                pose.translations[0].z = 4.0 * frame as f32;
            }
        }
        clip
    }
}

pub fn build_take(clip: Clip) -> Take {
    Take::new("figure", clip, &Hints::default()).unwrap()
}

/// Renames every joint to its index.
pub fn replace_names_with_indices(clip: Clip) -> Clip {
    let joints =
        clip.skeleton().joints().enumerate().map(|(index, joint)| Joint { name: index.to_string(), ..joint });
    let skeleton = Arc::new(Skeleton::new(joints).unwrap());
    clip.with_skeleton(skeleton).unwrap()
}

/// Reorients every joint's local axes arbitrarily, preserving the motion. As in LAFAN1, identity rotations
/// then give no anatomical pose.
pub fn with_arbitrary_joint_axes(mut clip: Clip) -> Clip {
    let get_joint_orientation = |joint: Option<usize>| {
        joint.map_or(Quat::identity(), |joint| Quat::from_euler_angles(joint as f32, 2.0 * joint as f32, 1.0))
    };
    let skeleton = clip.skeleton().clone();
    for pose in clip.poses_mut() {
        for (joint, &parent) in skeleton.parents().iter().enumerate() {
            pose.rotations[joint] = get_joint_orientation(parent).inverse()
                * pose.rotations[joint]
                * get_joint_orientation(Some(joint));
            pose.translations[joint] = get_joint_orientation(parent).inverse() * pose.translations[joint];
        }
    }
    let joints = skeleton
        .joints()
        .map(|joint| Joint { offset: get_joint_orientation(joint.parent).inverse() * joint.offset, ..joint });
    clip.with_skeleton(Arc::new(Skeleton::new(joints).unwrap())).unwrap()
}
