//! Transforms from world space to view space (X right, Y down, Z forward) and to pixels.

use gambol_motion::math::rotation_from_yaw;
use gambol_motion::{Vec2, Vec3};
use nalgebra::Matrix3;

use crate::{Camera, Size};

/// The depth of the near clipping plane in metres.
pub const NEAR_PLANE: f32 = 1e-3;

/// The perspective projection of a camera for one image size.
pub struct Projection {
    pub eye: Vec3,
    /// The distance from the eye to the camera's target.
    pub target_distance: f32,
    /// In pixels.
    pub focal_length: f32,
    /// In pixels.
    pub image_centre: Vec2,
    /// Horizontal unit vectors in world space: the camera's right and forward directions.
    pub right: Vec3,
    pub horizontal_forward: Vec3,
    /// The world-space unit vector towards the light, which rotates with the camera's azimuth.
    pub light_direction: Vec3,
    world_to_view: Matrix3<f32>,
}

impl Projection {
    pub fn new(camera: &Camera, size: Size) -> Self {
        let (eye, right, horizontal_forward) =
            (camera.eye(), camera.right(), rotation_from_yaw(camera.azimuth) * -Vec3::z());
        let forward = camera.direction();
        let image_centre = Vec2::new(size.width as f32, size.height as f32) / 2.0;
        Self {
            eye,
            target_distance: camera.distance,
            focal_length: image_centre.y / (camera.field_of_view / 2.0).tan(),
            image_centre,
            right,
            horizontal_forward,
            light_direction: (Vec3::y() - right * 0.3 - horizontal_forward * 0.34).normalize(),
            world_to_view: Matrix3::from_columns(&[right, forward.cross(&right), forward]).transpose(),
        }
    }

    pub fn transform_direction(&self, world: Vec3) -> Vec3 {
        self.world_to_view * world
    }

    pub fn transform_point(&self, world: Vec3) -> Vec3 {
        self.transform_direction(world - self.eye)
    }

    /// Projects the view-space `point` to pixel coordinates.
    pub fn project_to_pixel(&self, point: Vec3) -> Vec2 {
        self.image_centre + point.xy() * (self.focal_length / point.z)
    }

    /// Computes the world-space ray through the centre of pixel row `row`, scaled to a depth of 1 m.
    pub fn compute_row_direction(&self, row: usize) -> Vec3 {
        self.world_to_view.transpose()
            * Vec3::new(0.0, (row as f32 + 0.5 - self.image_centre.y) / self.focal_length, 1.0)
    }
}
