//! The orbit camera, and a smoothed path for following a figure.

use std::ops::RangeInclusive;

use gambol_motion::Vec3;
use gambol_motion::math::{project_to_ground, quantile, rotation_from_yaw, unproject_from_ground};

use crate::{Actor, Capsule};

/// A camera that orbits a point and never rolls. Angles are in radians.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// The look-at point, at the centre of the image.
    pub target: Vec3,
    /// Metres from the target to the eye.
    pub distance: f32,
    /// Rotation of the eye around the target: 0 puts it at +Z, and π/2 at +X.
    pub azimuth: f32,
    /// Angle of the eye above the horizontal plane through the target.
    pub elevation: f32,
    /// The vertical field of view.
    pub field_of_view: f32,
}

impl Camera {
    /// The unit view direction.
    pub fn direction(&self) -> Vec3 {
        rotation_from_yaw(self.azimuth) * -Vec3::new(0.0, self.elevation.sin(), self.elevation.cos())
    }

    /// The horizontal unit vector that points right in the image.
    pub fn right(&self) -> Vec3 {
        rotation_from_yaw(self.azimuth) * Vec3::x()
    }

    /// The world position of the camera.
    pub fn eye(&self) -> Vec3 {
        self.target - self.direction() * self.distance
    }
}

/// An axis-aligned bounding box in world space.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Aabb {
    pub min: Vec3,
    pub max: Vec3,
}

impl Aabb {
    /// Returns `None` if no capsule is finite.
    pub fn from_capsules(capsules: impl Iterator<Item = Capsule>) -> Option<Self> {
        let spheres = capsules.flat_map(|capsule| capsule.ends.into_iter().zip(capsule.radii));
        let finite = spheres.filter(|(centre, _)| centre.sum().is_finite());
        finite
            .map(|(centre, radius)| Self { min: centre.add_scalar(-radius), max: centre.add_scalar(radius) })
            .reduce(|a, b| Self { min: a.min.inf(&b.min), max: a.max.sup(&b.max) })
    }

    pub fn centre(&self) -> Vec3 {
        (self.min + self.max) / 2.0
    }
}

/// A smooth path for the camera target that keeps a figure in view. The filter is non-causal, so the target
/// neither lags nor oscillates with the gait.
#[derive(Clone, Debug)]
pub struct Follow {
    start_seconds: f64,
    /// The centre of the figure's base, sampled at [`Self::SAMPLE_RATE`] Hz.
    path: Vec<Vec3>,
    /// The figure's extent above the path, in metres.
    pub height: f32,
    /// The figure's extent from the path along X or Z, in metres.
    pub radius: f32,
}

impl Follow {
    const SAMPLE_RATE: f64 = 20.0;

    /// Computes the path for `actor` over the time range `seconds`.
    pub fn new(actor: &Actor, seconds: RangeInclusive<f64>) -> Self {
        let (start_seconds, rig_height) = (*seconds.start(), actor.take().rig.height);
        let mut last_bounds = Aabb { min: Vec3::zeros(), max: Vec3::repeat(rig_height) };
        let bounds: Vec<Aabb> = (0..=((seconds.end() - start_seconds) * Self::SAMPLE_RATE).ceil() as usize)
            .map(|sample| {
                let world = actor.compute_world_transforms(start_seconds + sample as f64 / Self::SAMPLE_RATE);
                last_bounds = Aabb::from_capsules(actor.figure().compute_capsules(&world, &actor.colours))
                    .unwrap_or(last_bounds);
                last_bounds
            })
            .collect();

        let base_points: Vec<Vec3> = bounds
            .iter()
            .map(|bounds| unproject_from_ground(project_to_ground(bounds.centre()), bounds.min.y))
            .collect();
        // Split the path at position discontinuities, so that the camera cuts with a teleported figure.
        let segments = base_points.chunk_by(|a, b| (a - b).norm() < rig_height);
        let path: Vec<Vec3> = segments.flat_map(smooth_path).collect();
        let compute_extent = |measure: fn(&Aabb, &Vec3) -> f32| {
            quantile(bounds.iter().zip(&path).map(|(bounds, position)| measure(bounds, position)), 0.995)
                .unwrap_or(rig_height)
        };
        // Only the figure determines the path, but `height` includes secondary motion above it.
        let get_effect_height = |(sample, position): (usize, &Vec3)| {
            let extent = crate::effects::compute_bake_bounds(
                actor.bake.as_ref()?,
                start_seconds + sample as f64 / Self::SAMPLE_RATE,
                Default::default(),
            );
            Some(extent?.ends[1].y - position.y)
        };
        let effect_height =
            quantile(path.iter().enumerate().filter_map(get_effect_height), 0.9).unwrap_or(0.0);
        let height = compute_extent(|bounds, position| bounds.max.y - position.y).max(effect_height);
        let radius = compute_extent(|bounds, position| {
            project_to_ground(bounds.max - position).sup(&project_to_ground(position - bounds.min)).max()
        });
        Self { start_seconds, path, height, radius }
    }

    /// Interpolates the path at `seconds`.
    pub fn sample_position(&self, seconds: f64) -> Vec3 {
        let sample =
            ((seconds - self.start_seconds) * Self::SAMPLE_RATE).clamp(0.0, (self.path.len() - 1) as f64);
        let (from, to) = (self.path[sample as usize], self.path[sample.ceil() as usize]);
        from + (to - from) * sample.fract() as f32
    }
}

/// Local linear regression (LOESS) with tricube weights. Unlike a moving average, it does not lag at the ends
/// of a constant-velocity path.
fn smooth_path(points: &[Vec3]) -> Vec<Vec3> {
    const HALF_WINDOW: usize = Follow::SAMPLE_RATE as usize;
    let fit_point = |centre_index: usize| {
        let (mut power_sums, mut offset_sums) = ([0.0, 0.0, 1e-3], [Vec3::zeros(); 2]);
        for (index, point) in points
            .iter()
            .enumerate()
            .take(centre_index + HALF_WINDOW)
            .skip(centre_index.saturating_sub(HALF_WINDOW))
        {
            let x = (index as f32 - centre_index as f32) / HALF_WINDOW as f32;
            let weight = (1.0 - x * x).powi(3);
            power_sums = [power_sums[0] + weight, power_sums[1] + weight * x, power_sums[2] + weight * x * x];
            let offset = (point - points[centre_index]) * weight;
            offset_sums = [offset_sums[0] + offset, offset_sums[1] + offset * x];
        }
        points[centre_index]
            + (offset_sums[0] * power_sums[2] - offset_sums[1] * power_sums[1])
                / (power_sums[0] * power_sums[2] - power_sums[1].powi(2))
    };
    (0..points.len()).map(fit_point).collect()
}
