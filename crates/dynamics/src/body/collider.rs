//! World-space floor and capsule colliders, and penetration queries.

use gambol_motion::simd::{SimdFloat16, SoaFloat3};
use gambol_motion::{BodyCapsule, Vec3};

use super::interval::PoseInterval;
use crate::scene::CollisionGroup;

/// A capsule in world space at one time.
#[derive(Clone, Copy, Debug)]
pub struct CapsuleCollider {
    /// The joint that stuck particles attach to.
    pub joint: Option<usize>,
    start: Vec3,
    axis: Vec3,
    /// `axis` divided by its squared length.
    inverse_axis: Vec3,
    radii: [f32; 2],
    velocities: [Vec3; 2],
}

/// The projection of points onto a capsule's axis.
#[derive(Clone, Copy)]
pub struct CapsuleProjection {
    /// Vector from the closest point on the axis to each point.
    pub outward: SoaFloat3,
    /// The capsule's radius at the closest point.
    pub radius: SimdFloat16,
    t: SimdFloat16,
}

impl CapsuleProjection {
    /// Returns the lane mask of the points inside the capsule.
    #[inline(always)]
    pub fn compute_inside_mask(&self) -> u16 {
        self.outward.dot(self.outward).less_than_mask(self.radius * self.radius)
    }
}

impl CapsuleCollider {
    /// Broad phase: whether the capsule's Y extent contains any of `heights`. It culls most cloth rows at a
    /// fifth of the cost of `project_points`.
    #[inline(always)]
    pub fn overlaps_heights(&self, heights: SimdFloat16) -> bool {
        let half_height = self.axis.y / 2.0;
        let extent = half_height.abs() + self.radii[0].max(self.radii[1]);
        (heights - (self.start.y + half_height)).abs().less_than_mask(SimdFloat16::splat(extent)) != 0
    }

    #[inline(always)]
    pub fn project_points(&self, points: SoaFloat3) -> CapsuleProjection {
        let from_start = points - SoaFloat3::splat(self.start);
        let t = from_start.dot(SoaFloat3::splat(self.inverse_axis)).clamp_min(0.0).clamp_max(1.0);
        let radius = t * (self.radii[1] - self.radii[0]) + self.radii[0];
        CapsuleProjection { outward: from_start - SoaFloat3::splat(self.axis) * t, radius, t }
    }

    /// Returns the surface velocity at the projected points.
    #[inline(always)]
    pub fn compute_surface_velocity(&self, projection: &CapsuleProjection) -> SoaFloat3 {
        SoaFloat3::splat(self.velocities[0])
            + SoaFloat3::splat(self.velocities[1] - self.velocities[0]) * projection.t
    }
}

/// All colliders of one system, inflated by its margin.
#[derive(Clone, Debug, Default)]
pub struct Colliders {
    /// Floor height; `NO_FLOOR` if the system does not collide with the floor.
    pub floor: f32,
    pub capsules: Vec<CapsuleCollider>,
}

impl Colliders {
    const NO_FLOOR: f32 = -1e30;

    /// Builds the colliders of `groups` at the start of `interval`, with their velocities over it.
    pub fn from_interval_start(interval: &PoseInterval<'_>, groups: &[CollisionGroup], margin: f32) -> Self {
        let is_enabled = |(group, _): &&(CollisionGroup, BodyCapsule)| {
            groups.contains(group) || groups.contains(&CollisionGroup::Body)
        };
        let build_collider = |(_, capsule): &(CollisionGroup, BodyCapsule)| {
            let [from, to] = interval.world_transforms.map(|world| capsule.compute_world_ends(world));
            CapsuleCollider {
                joint: capsule.ends[0].joint,
                start: from[0],
                axis: from[1] - from[0],
                inverse_axis: Vec3::zeros(),
                radii: capsule.radii.map(|radius| radius + margin),
                velocities: [0, 1].map(|end| (to[end] - from[end]) / interval.seconds as f32),
            }
        };
        let floor = if groups.contains(&CollisionGroup::Floor) {
            interval.body.floor_height + margin
        } else {
            Self::NO_FLOOR
        };
        Self {
            floor,
            capsules: interval.body.capsules.iter().filter(is_enabled).map(build_collider).collect(),
        }
        .extrapolate(0.0)
    }

    /// Returns the colliders relative to `origin`.
    pub fn relative_to(mut self, origin: Vec3) -> Self {
        self.capsules.iter_mut().for_each(|capsule| capsule.start -= origin);
        Self { floor: self.floor - origin.y, ..self }
    }

    /// Returns the colliders extrapolated by `seconds`.
    pub fn extrapolate(&self, seconds: f32) -> Self {
        let extrapolate_capsule = |capsule: &CapsuleCollider| {
            let [start_offset, end_offset] = capsule.velocities.map(|velocity| velocity * seconds);
            let axis = capsule.axis + end_offset - start_offset;
            CapsuleCollider {
                start: capsule.start + start_offset,
                axis,
                inverse_axis: axis / (axis.norm_squared() + 1e-12),
                ..*capsule
            }
        };
        Self { floor: self.floor, capsules: self.capsules.iter().map(extrapolate_capsule).collect() }
    }

    /// Returns each point's maximum penetration depth over all capsules; 0 if it is outside all of them.
    #[inline(always)]
    pub fn compute_penetration(&self, points: SoaFloat3) -> SimdFloat16 {
        let mut max_depth = SimdFloat16::default();
        for capsule in &self.capsules {
            let projection = capsule.project_points(points);
            max_depth =
                max_depth + (projection.radius - projection.outward.safe_length() - max_depth).clamp_min(0.0);
        }
        max_depth
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn height_culling_has_no_false_negatives() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(1);
        let mut sample_position = || Vec3::from_fn(|_, _| rng.random_range(-1.0..1.0));
        let (mut inside_count, mut culled_count) = (0, 0);
        for _ in 0..5000 {
            let (start, axis, point) =
                (sample_position(), sample_position(), SoaFloat3::splat(sample_position()));
            let radii = sample_position().xy().abs().scale(0.6).into();
            let (inverse_axis, velocities) = (axis / axis.norm_squared(), [Vec3::zeros(); 2]);
            let capsule = CapsuleCollider { joint: None, start, axis, inverse_axis, radii, velocities };
            let (is_inside, is_overlapping) =
                (capsule.project_points(point).compute_inside_mask() != 0, capsule.overlaps_heights(point.y));
            assert!(is_overlapping || !is_inside, "{capsule:?} contains {}", point.get(0));
            (inside_count, culled_count) =
                (inside_count + u32::from(is_inside), culled_count + u32::from(!is_overlapping));
        }
        assert!(inside_count > 50 && culled_count > 1000, "{inside_count} inside, {culled_count} culled");
    }
}
