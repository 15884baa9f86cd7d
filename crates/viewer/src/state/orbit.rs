//! The interactive orbit camera, and conversions between world space and screen space.

use gambol::motion::math::{project_to_ground, rotation_from_yaw};
use gambol::motion::{Vec2, Vec3};
use gambol::picture::{Camera, ViewAngle};

const FIELD_OF_VIEW: f32 = 0.55;
/// Ratio of the view height to the subject's height.
const VIEW_HEIGHT_FACTOR: f32 = 1.4;

/// The vertical bounding cylinder that the camera keeps in view, in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Subject {
    /// The centre of its base.
    pub centre: Vec3,
    pub height: f32,
    pub radius: f32,
}

/// A camera defined relative to its subject, so that it works at any scale.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OrbitCamera {
    pub subject: Subject,
    pub is_following: bool,
    azimuth: f32,
    elevation: f32,
    /// The camera distance relative to the distance at which the subject fills the viewport.
    zoom: f32,
    /// The pan offset from the subject to the camera's target.
    offset: Vec3,
}

impl Default for OrbitCamera {
    fn default() -> Self {
        let subject = Subject { centre: Vec3::zeros(), height: 1.7, radius: 0.5 };
        Self { subject, is_following: true, azimuth: 0.6, elevation: 0.25, zoom: 1.0, offset: Vec3::zeros() }
    }
}

impl OrbitCamera {
    /// Frames `subject` from `view`, which is relative to `heading` in radians.
    pub fn frame_subject(&mut self, subject: Subject, heading: f32, view: ViewAngle) {
        let (azimuth, elevation) =
            (heading - view.azimuth_degrees.to_radians(), view.elevation_degrees.to_radians());
        *self = Self { subject, is_following: self.is_following, azimuth, elevation, ..Self::default() };
    }

    pub fn rotate(&mut self, delta: Vec2) {
        self.azimuth += delta.x;
        self.elevation = (self.elevation + delta.y).clamp(0.0, std::f32::consts::FRAC_PI_2);
    }

    pub fn zoom(&mut self, factor: f32) {
        self.zoom = (self.zoom * factor).clamp(0.02, 30.0);
    }

    pub fn pan(&mut self, delta: Vec2) {
        let projection = self.compute_projection(1.5);
        self.offset += (projection.up() * delta.y - projection.camera.right() * delta.x)
            * projection.camera.distance
            / projection.focal_length();
    }

    /// Converts camera-relative `stick` input (X right, Y forward) to a world-space `(x, z)` direction.
    pub fn stick_to_world(&self, stick: Vec2) -> Vec2 {
        project_to_ground(rotation_from_yaw(self.azimuth) * Vec3::new(stick.x, 0.0, -stick.y))
    }

    /// Computes the projection for a viewport with this ratio of width to height.
    pub fn compute_projection(&self, aspect_ratio: f32) -> Projection {
        let Subject { centre, height, radius } = self.subject;
        let view_height = (VIEW_HEIGHT_FACTOR * height).max(2.3 * radius / aspect_ratio.min(1.3)).max(0.01);
        let camera = Camera {
            target: centre + Vec3::y() * 0.48 * height + self.offset,
            distance: self.zoom * view_height / 2.0 / (FIELD_OF_VIEW / 2.0).tan(),
            azimuth: self.azimuth,
            elevation: self.elevation,
            field_of_view: FIELD_OF_VIEW,
        };
        Projection { camera, aspect_ratio }
    }
}

/// A camera and a viewport's aspect ratio. Screen positions are in viewport heights from its centre, with X
/// right and Y down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Projection {
    pub camera: Camera,
    pub aspect_ratio: f32,
}

impl Projection {
    pub fn up(&self) -> Vec3 {
        self.camera.right().cross(&self.camera.direction())
    }

    /// The focal length in viewport heights.
    pub fn focal_length(&self) -> f32 {
        0.5 / (self.camera.field_of_view / 2.0).tan()
    }

    /// Projects `point` to a screen position. Returns `None` if it is behind the eye.
    pub fn project(&self, point: Vec3) -> Option<Vec2> {
        let ray = point - self.camera.eye();
        let depth = ray.dot(&self.camera.direction());
        let screen_position =
            Vec2::new(ray.dot(&self.camera.right()), -ray.dot(&self.up())) * self.focal_length() / depth;
        (depth > 0.0).then_some(screen_position)
    }

    /// Returns the `(x, z)` at which the ray through `screen_position` hits the floor, if it does.
    pub fn raycast_floor(&self, screen_position: Vec2) -> Option<Vec2> {
        let ray = self.camera.direction() * self.focal_length() + self.camera.right() * screen_position.x
            - self.up() * screen_position.y;
        let t = -self.camera.eye().y / ray.y;
        (t > 0.0 && t.is_finite()).then(|| project_to_ground(self.camera.eye() + ray * t))
    }
}
