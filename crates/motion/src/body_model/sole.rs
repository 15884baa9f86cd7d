//! The plane of a biped's sole.

use super::attachment::AttachmentFrame;
use super::samples::{PoseSamples, WorldPose, orient_axes};
use crate::math::quantile;
use crate::{Limb, Skeleton, Transform, Vec3};

/// The surface on which a biped's foot stands. Its frames have X left, Y up from the sole and Z towards the
/// toes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sole {
    /// The point of the sole under the ankle. It follows the ankle.
    pub heel: AttachmentFrame,
    /// The point of the sole under the ball of the foot. It follows the toe joint if there is one.
    pub toes: AttachmentFrame,
    /// The distance from `heel` to `toes`, in metres.
    pub length: f32,
    /// The distance from the foot's lowest joint down to the sole, in metres.
    pub depth: f32,
}

impl Sole {
    pub(super) fn fit(skeleton: &Skeleton, leg: &Limb, scale: f32, samples: &PoseSamples) -> Self {
        let ankle = leg.end;
        let get_height = |world: &WorldPose| world[ankle].position.y;
        let shin = samples.fit_direction(ankle, |world| world[leg.middle].position - world[ankle].position);
        // Assume the foot is flat where the ankle is lowest. Fall back to the shin if the body never stands.
        let max_flat_height = quantile(samples.iter().map(get_height), 0.25).unwrap_or(0.0);
        let ground_normal =
            samples.fit_direction(ankle, |world| Vec3::y() * f32::from(get_height(world) <= max_flat_height));
        let up = if ground_normal.dot(&shin) > 0.75 { ground_normal } else { shin };

        let offsets = leg.contact_joints().map(|joint| samples.compute_local_position(ankle, joint));
        let toe_offset = (offsets.clone().map(|offset| offset - up * offset.dot(&up)))
            .find(|offset| offset.norm() > 0.05 * scale);
        let left = toe_offset.map_or_else(
            || samples.fit_direction(ankle, |world| world[leg.middle].rotation * Vec3::from(leg.hinge_axis)),
            |offset| up.cross(&offset.normalize()),
        );
        let lowest_joint_depth = offsets.map(|offset| -offset.dot(&up)).fold(0.0, f32::max);
        let ankle_height = (lowest_joint_depth / scale + 0.005).clamp(0.06, 0.13) * scale;
        let length = toe_offset.map_or(0.125, |offset| (offset.norm() / scale).clamp(0.1, 0.15)) * scale;
        let local = Transform { rotation: orient_axes(left, up), position: up * -ankle_height };
        let heel = AttachmentFrame { joint: Some(ankle), local };

        // The toes are straight when the foot is flat.
        let toe_joint = leg.ball.filter(|&joint| !skeleton.is_end(joint)).unwrap_or(ankle);
        let flat_pose = samples.iter().min_by(|a, b| get_height(a).total_cmp(&get_height(b)));
        let ankle_to_toes = flat_pose.map_or_default(|world| world[toe_joint].inverse() * world[ankle]);
        let local = ankle_to_toes * heel.with_offset(Vec3::z() * length).local;
        let toes = AttachmentFrame { joint: Some(toe_joint), local };
        Self { heel, toes, length, depth: ankle_height - lowest_joint_depth }
    }
}
