//! Forces between the particles of one system.

use gambol_motion::Vec3;
use gambol_motion::simd::{LANES, SimdFloat16, SoaFloat3};
use rayon::prelude::*;

use super::barnes_hut::BarnesHutTree;
use super::grid::SpatialHashGrid;
use crate::body::Colliders;
use crate::scene::FlockSettings;

/// Minimum particle count per parallel work item.
const PARALLEL_GRAIN_SIZE: usize = 512;
/// Maximum neighbours that a flock member samples per row of three grid cells, at any density.
const MAX_NEIGHBOURS_PER_ROW: usize = 12;
/// Rate per second at which a member converges to its preferred speed.
const CRUISE_GAIN: f32 = 3.0;
/// Lennard-Jones cutoff radius, as a multiple of the equilibrium distance.
const CUTOFF_RATIO: f32 = 2.25;
/// Fraction of the equilibrium distance below which the force is clamped, so that particles may spawn
/// overlapping.
const CORE_RATIO: f32 = 0.88;

/// The target that a flock follows.
#[derive(Clone, Copy, Debug)]
pub struct FlockTarget {
    pub position: Vec3,
    pub velocity: Vec3,
}

/// The state of a system's particles at one time.
pub struct ParticleCloud {
    pub positions: Vec<Vec3>,
    pub velocities: Vec<Vec3>,
    pub masses: Vec<f32>,
}

impl ParticleCloud {
    pub fn compute_gravity(&self, strength: f32, radius: f32) -> Vec<Vec3> {
        let tree =
            BarnesHutTree::new(self.positions.iter().copied().zip(self.masses.iter().copied()).collect());
        self.positions
            .par_iter()
            .with_min_len(PARALLEL_GRAIN_SIZE / 4)
            .map(|&position| tree.compute_acceleration(position, radius) * strength)
            .collect()
    }

    /// Computes a value per particle in grid order for cache locality, and returns them in particle order.
    fn map_in_grid_order(
        grid: &SpatialHashGrid,
        compute_value: impl Fn(usize, usize, Vec3) -> Vec3 + Sync,
    ) -> Vec<Vec3> {
        let points = grid.points.par_iter().enumerate().with_min_len(PARALLEL_GRAIN_SIZE);
        let sorted: Vec<Vec3> =
            points.map(|(slot, &(index, position))| compute_value(slot, index as usize, position)).collect();
        let mut values = vec![Vec3::zeros(); sorted.len()];
        grid.points.iter().zip(sorted).for_each(|(point, value)| values[point.0 as usize] = value);
        values
    }

    pub fn compute_lennard_jones(&self, depth: f32, distance: f32) -> Vec<Vec3> {
        let grid = SpatialHashGrid::new(&self.positions, CUTOFF_RATIO * distance);
        Self::map_in_grid_order(&grid, |_, index, position| {
            let mut force = Vec3::zeros();
            grid.visit_neighbours(position, |range| {
                for offset in grid.points[range].iter().map(|other| position - other.1) {
                    let distance_squared = offset.norm_squared();
                    if distance_squared > 0.0 && distance_squared < (CUTOFF_RATIO * distance).powi(2) {
                        let length = distance_squared.sqrt();
                        let clamped_length = length.max(CORE_RATIO * distance);
                        let ratio_pow6 = (distance / clamped_length).powi(6);
                        force += offset
                            * (12.0 * depth * ratio_pow6 * (ratio_pow6 - 1.0) / (clamped_length * length));
                    }
                }
            });
            force / self.masses[index]
        })
    }

    /// Computes boids steering accelerations. `colliders` must be inflated by the flock's clearance.
    pub fn compute_flocking(
        &self,
        flock: &FlockSettings,
        target: Option<FlockTarget>,
        colliders: &Colliders,
    ) -> Vec<Vec3> {
        let query_radius = flock.radius.max(flock.spacing);
        let grid = SpatialHashGrid::new(&self.positions, query_radius);
        let velocities: Vec<Vec3> =
            grid.points.iter().map(|point| self.velocities[point.0 as usize]).collect();
        let mut steering = Self::map_in_grid_order(&grid, |slot, _, position| {
            let (mut neighbour_count, mut separation, mut alignment, mut cohesion) =
                (0_f32, Vec3::zeros(), Vec3::zeros(), Vec3::zeros());
            grid.visit_neighbours(position, |range| {
                for other in range
                    .clone()
                    .step_by(range.len().div_ceil(MAX_NEIGHBOURS_PER_ROW).max(1))
                    .filter(|&other| other != slot)
                {
                    let offset = grid.points[other].1 - position;
                    let distance_squared = offset.norm_squared();
                    if distance_squared < query_radius * query_radius {
                        let distance = distance_squared.sqrt().max(1e-6);
                        separation -= offset * ((1.0 - distance / flock.spacing).max(0.0) / distance);
                        (neighbour_count, cohesion) = (neighbour_count + 1.0, cohesion + offset);
                        alignment += velocities[other] - velocities[slot];
                    }
                }
            });
            let relative_velocity = velocities[slot] - target.map_or(Vec3::zeros(), |target| target.velocity);
            let cruise = relative_velocity.try_normalize(1e-6).unwrap_or_else(Vec3::z) * flock.speed
                - relative_velocity;
            let attraction =
                target.map_or(Vec3::zeros(), |target| (target.position - position) * flock.attraction);
            let flocking = separation * flock.separation
                + (alignment * flock.alignment + cohesion * flock.cohesion) / neighbour_count.max(1.0);
            (flocking + attraction + cruise * CRUISE_GAIN).cap_magnitude(flock.agility)
        });
        // At half the clearance, avoidance equals the maximum steering acceleration.
        let gain = 2.0 * flock.agility / flock.clearance;
        for (positions, steering) in self.positions.chunks(LANES).zip(steering.chunks_mut(LANES)) {
            let mut points = SoaFloat3::default();
            positions.iter().enumerate().for_each(|(lane, &position)| points.set(lane, position));
            let mut avoidance = SoaFloat3 {
                y: (SimdFloat16::splat(colliders.floor) - points.y).clamp_min(0.0),
                ..SoaFloat3::default()
            };
            for capsule in &colliders.capsules {
                let projection = capsule.project_points(points);
                if projection.compute_inside_mask() != 0 {
                    avoidance += projection.outward
                        * (projection.radius / projection.outward.safe_length() - 1.0).clamp_min(0.0);
                }
            }
            for (lane, steering) in steering.iter_mut().enumerate() {
                *steering = (*steering + avoidance.get(lane) * gain).cap_magnitude(flock.agility);
            }
        }
        steering
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn build_random_cloud(count: usize) -> ParticleCloud {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(1);
        let positions = (0..count).map(|_| Vec3::from_fn(|_, _| 4.0 * rng.random::<f32>() - 2.0)).collect();
        let masses = (0..count).map(|_| 0.5 + rng.random::<f32>()).collect();
        ParticleCloud { positions, velocities: vec![Vec3::zeros(); count], masses }
    }

    #[test]
    fn barnes_hut_is_within_two_percent_of_direct_summation() {
        let cloud = build_random_cloud(1500);
        let (mut error, mut magnitude) = (0.0, 0.0);
        for (position, actual) in cloud.positions.iter().zip(cloud.compute_gravity(1.0, 0.05)) {
            let pair_acceleration = |(other, mass): (&Vec3, &f32)| {
                (other - position) * *mass / ((other - position).norm_squared() + 0.0025).powf(1.5)
            };
            let expected: Vec3 = cloud.positions.iter().zip(&cloud.masses).map(pair_acceleration).sum();
            (error, magnitude) = (error + (actual - expected).norm(), magnitude + expected.norm());
        }
        assert!(error < 0.02 * magnitude, "{}", error / magnitude);
    }

    #[test]
    fn grid_visits_each_neighbour_once() {
        for (count, cell_size) in [(40, 0.9), (700, 0.3), (700, 0.07)] {
            let positions = build_random_cloud(count).positions;
            let grid = SpatialHashGrid::new(&positions, cell_size);
            for position in &positions {
                let (mut neighbour_count, is_near) =
                    (0, |other: &Vec3| (other - position).norm() < cell_size);
                grid.visit_neighbours(*position, |range| {
                    neighbour_count += grid.points[range].iter().filter(|other| is_near(&other.1)).count()
                });
                assert_eq!(neighbour_count, positions.iter().filter(|other| is_near(other)).count());
            }
        }
    }

    #[test]
    fn lennard_jones_force_matches_potential_gradient() {
        let potential = |distance: f32| 3.0 * ((0.5 / distance).powi(12) - 2.0 * (0.5 / distance).powi(6));
        for distance in [0.46, 0.5, 0.6, 0.9] {
            let pair = ParticleCloud {
                positions: vec![Vec3::zeros(), Vec3::x() * distance],
                masses: vec![1.0; 2],
                ..build_random_cloud(2)
            };
            let gradient = (potential(distance + 5e-4) - potential(distance - 5e-4)) / 1e-3;
            assert!(
                (pair.compute_lennard_jones(3.0, 0.5)[0].x - gradient).abs() < 0.03,
                "distance {distance}"
            );
        }
    }
}
