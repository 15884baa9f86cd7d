//! The per-frame features that the transition search compares.

use gambol_motion::math::to_rotation_vector;
use gambol_motion::{Clip, Frames, Quat, Take, Vec3};

use super::error::BuildError;
use super::options::{BuildOptions, MetricKind};

/// Metres per radian on the 1.7 m reference body: roughly the displacement of a landmark joint.
const ANGLE_TO_LENGTH_SCALE: f32 = 0.3;
/// Angular velocities are multiplied by this duration to make them comparable with angles.
const VELOCITY_SCALE_SECONDS: f32 = 0.1;

/// A metric, resolved for one skeleton.
#[derive(Clone, Debug)]
pub(super) struct Features {
    /// The joints whose positions are compared, and their weights.
    pub point_joints: Vec<usize>,
    pub weights: Vec<f32>,
    angles: Vec<AngleFeature>,
}

#[derive(Clone, Debug)]
struct AngleFeature {
    joint: usize,
    /// Angles are relative to this rotation, because a rest pose can be 180 degrees from every captured pose.
    reference_rotation: Quat,
    metres_per_radian: f32,
}

impl Features {
    pub fn new(character: &Take, options: &BuildOptions) -> Result<Self, BuildError> {
        let (clip, rig) = (&character.clip, &character.rig);
        let skeleton = clip.skeleton();
        let landmarks = rig.select_feature_joints(&clip.compute_bone_lengths());
        let affects_landmark = |joint: usize| {
            joint != rig.pelvis
                && landmarks.iter().any(|&landmark| skeleton.is_descendant_of(landmark, joint))
        };
        let mut weights = vec![0.0; skeleton.joint_count()];
        match options.metric {
            MetricKind::Points => landmarks.iter().for_each(|&joint| weights[joint] = 1.0),
            MetricKind::Angles => {
                rig.body_joints.iter().for_each(|&joint| weights[joint] = f32::from(affects_landmark(joint)))
            }
        }
        for (name, weight) in &options.joint_weights {
            weights[skeleton.find(name)?] = *weight;
        }
        let total_weight: f32 = weights.iter().sum();
        if !(total_weight > 0.0 && total_weight.is_finite()) || weights.iter().any(|&weight| weight < 0.0) {
            return Err(BuildError::InvalidWeights);
        }
        let weighted_joints = (0..skeleton.joint_count()).filter(|&joint| weights[joint] > 0.0);
        if options.metric == MetricKind::Points {
            let point_joints: Vec<usize> = weighted_joints.collect();
            return Ok(Self {
                weights: point_joints.iter().map(|&joint| weights[joint]).collect(),
                point_joints,
                angles: Vec::new(),
            });
        }
        let reference_pose = clip.sample(clip.duration() / 2.0);
        let angles = weighted_joints.filter(|&joint| joint != rig.pelvis).map(|joint| AngleFeature {
            joint,
            reference_rotation: reference_pose.rotations[joint],
            metres_per_radian: ANGLE_TO_LENGTH_SCALE * rig.scale() * (weights[joint] / total_weight).sqrt(),
        });
        // The pelvis, hips and shoulders provide height, tilt and root motion, which local angles do not
        // encode.
        let point_joints: Vec<usize> =
            [rig.pelvis].into_iter().chain(rig.limbs.iter().map(|limb| limb.upper)).collect();
        Ok(Self { weights: vec![1.0; point_joints.len()], point_joints, angles: angles.collect() })
    }

    /// Returns the rotation vector and angular velocity of each compared joint, scaled to metres.
    pub fn compute_angle_features(&self, clip: &Clip) -> Option<Frames<f32>> {
        let mut values = Vec::with_capacity(clip.frame_count() * 6 * self.angles.len());
        for frame in 0..clip.frame_count() {
            let (previous, next) = (frame.saturating_sub(1), (frame + 1).min(clip.frame_count() - 1));
            let velocity_scale =
                VELOCITY_SCALE_SECONDS * clip.frame_rate() as f32 / (next - previous).max(1) as f32;
            for angle in &self.angles {
                let rotation_at = |frame: usize| clip.rotations()[frame][angle.joint];
                let scaled_difference = |from: Quat, to: Quat| -> Vec3 {
                    to_rotation_vector(from.inverse() * to) * angle.metres_per_radian
                };
                values.extend(&scaled_difference(angle.reference_rotation, rotation_at(frame)));
                values
                    .extend(&(scaled_difference(rotation_at(previous), rotation_at(next)) * velocity_scale));
            }
        }
        (!self.angles.is_empty()).then(|| Frames::from_flat(values, 6 * self.angles.len()))
    }
}
