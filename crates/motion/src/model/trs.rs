//! Node transforms with scale.

use nalgebra::Matrix4;

use crate::curve::to_rotation;
use crate::{NodeProperty, Quat, Vec3};

/// A node's local transform: scale, then rotation, then translation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Trs {
    pub translation: Vec3,
    pub rotation: Quat,
    pub scale: Vec3,
}

impl Default for Trs {
    /// The identity.
    fn default() -> Self {
        Self { translation: Vec3::zeros(), rotation: Quat::identity(), scale: Vec3::repeat(1.0) }
    }
}

impl Trs {
    /// Returns the transform as a homogeneous matrix.
    pub fn to_matrix(&self) -> Matrix4<f32> {
        self.rotation
            .to_homogeneous()
            .prepend_nonuniform_scaling(&self.scale)
            .append_translation(&self.translation)
    }

    /// The components of `property`; none for morph weights.
    pub fn get_property(&self, property: NodeProperty) -> &[f32] {
        match property {
            NodeProperty::Translation => self.translation.as_slice(),
            NodeProperty::Rotation => self.rotation.coords.as_slice(),
            NodeProperty::Scale => self.scale.as_slice(),
            NodeProperty::MorphWeights => &[],
        }
    }

    /// Sets `property` from its components, and normalises a rotation.
    #[inline]
    pub(crate) fn set_property(&mut self, property: NodeProperty, value: &[f32]) {
        match property {
            NodeProperty::Translation => self.translation = Vec3::new(value[0], value[1], value[2]),
            NodeProperty::Rotation => self.rotation = to_rotation(value),
            NodeProperty::Scale => self.scale = Vec3::new(value[0], value[1], value[2]),
            NodeProperty::MorphWeights => {}
        }
    }

    /// Composes `self`, as the parent, with one property of a child's transform, or with its tangent. A
    /// non-uniform parent scale is exact only for an unrotated child, because a `Trs` has no shear.
    pub(crate) fn transform_property(&self, property: NodeProperty, value: &mut [f32], is_tangent: bool) {
        match property {
            NodeProperty::Translation => {
                let offset = self.rotation * Vec3::from_column_slice(value).component_mul(&self.scale);
                value.copy_from_slice(if is_tangent { offset } else { offset + self.translation }.as_slice());
            }
            NodeProperty::Rotation => {
                let child = nalgebra::Quaternion::new(value[3], value[0], value[1], value[2]);
                value.copy_from_slice((self.rotation.into_inner() * child).coords.as_slice());
            }
            NodeProperty::Scale => {
                value.iter_mut().zip(&self.scale).for_each(|(value, scale)| *value *= scale)
            }
            NodeProperty::MorphWeights => {}
        }
    }
}

impl std::ops::Mul for Trs {
    type Output = Self;

    fn mul(self, child: Self) -> Self {
        Self {
            translation: self.translation + self.rotation * child.translation.component_mul(&self.scale),
            rotation: self.rotation * child.rotation,
            scale: self.scale.component_mul(&child.scale),
        }
    }
}
