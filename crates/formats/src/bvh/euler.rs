//! Euler filter: converts quaternions to Euler curves that are continuous across frames, vectorised over
//! joints.
//!
//! For a rotation `Rᵢ(a)·Rⱼ(b)·Rₖ(c)` about axes in cyclic order, with quaternion `(w, i, j, k)`, the vector
//! `(w + j, i + k)` has the angle `(a + c)/2` and `(w − j, i − k)` the angle `(a − c)/2`, and their lengths
//! give `b`. In gimbal lock one of them vanishes, and only its angle is undefined.

use gambol_motion::{Axis, Frames, Quat};

use super::LANES;
use super::trig::{atan2, round_to_integer};

/// Three distinct axes, in the order in which their rotations compose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EulerOrder(pub [Axis; 3]);

impl EulerOrder {
    /// 1 if the axes are in cyclic order; otherwise -1, which mirrors the last axis to make them cyclic.
    fn parity(self) -> f32 {
        if (self.0[0] as usize + 1) % 3 == self.0[1] as usize { 1.0 } else { -1.0 }
    }

    /// Returns the quaternion components `(w, i, j, k)` for this order.
    fn permute_components(self, rotation: Quat) -> [f32; 4] {
        let [i, j, k] = self.0.map(|axis| rotation.coords[axis as usize]);
        [rotation.w, i, j, k * self.parity()]
    }

    /// Returns the sine of the middle angle.
    pub fn compute_middle_sine(self, rotation: Quat) -> f32 {
        let [w, i, j, k] = self.permute_components(rotation);
        2.0 * (w * j + i * k)
    }
}

/// The three Euler curves of one joint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EulerTrack {
    pub joint: usize,
    pub order: EulerOrder,
    /// Whether all three angles are written. Only then may the middle angle exceed ±90°.
    pub has_three_dofs: bool,
}

/// Filter state: the most recent angles of each track.
pub struct EulerFilter {
    tracks: Vec<EulerTrack>,
    groups: Vec<TrackGroup>,
}

/// [`LANES`] tracks in structure-of-arrays layout.
#[derive(Clone, Default)]
#[repr(align(64))]
struct TrackGroup {
    /// Rows w, i, j and k.
    rotation: [[f32; LANES]; 4],
    parity: [f32; LANES],
    /// Cost in degrees of the alternate solution, whose middle angle is beyond ±90°.
    penalty: [f32; LANES],
    /// Each angle is stored as degrees within ±180 plus whole revolutions, so that unwrapping loses no
    /// precision.
    degrees: [[f32; LANES]; 3],
    revolutions: [[f32; LANES]; 3],
}

impl EulerFilter {
    pub fn new(tracks: Vec<EulerTrack>) -> Self {
        let mut groups = vec![TrackGroup::default(); tracks.len().div_ceil(LANES)];
        for (group, tracks) in groups.iter_mut().zip(tracks.chunks(LANES)) {
            group.penalty.fill(f32::INFINITY);
            tracks.iter().zip(&mut group.parity).for_each(|(track, parity)| *parity = track.order.parity());
        }
        Self { tracks, groups }
    }

    /// Initializes each track that starts in gimbal lock with the last angle of its first unlocked frame, so
    /// that its curves are continuous there.
    pub fn initialize_locked_tracks(&mut self, rotations: &Frames<Quat>) {
        for (index, track) in self.tracks.iter().enumerate().filter(|(_, track)| track.has_three_dofs) {
            let components =
                rotations.column(track.joint).map(|rotation| track.order.permute_components(rotation));
            // Near gimbal lock, the outer angles are still dominated by rounding error.
            let is_outside_gimbal_lock = |&[w, i, j, k]: &[f32; 4]| {
                (i + k).hypot(w + j).min((i - k).hypot(w - j)) > 100.0 * TrackGroup::GIMBAL_LOCK_THRESHOLD
            };
            if let Some((1.., [w, i, j, k])) =
                components.enumerate().find(|(_, components)| is_outside_gimbal_lock(components))
            {
                let last_angle = (atan2(i + k, w + j) - atan2(i - k, w - j)) * track.order.parity();
                self.groups[index / LANES].degrees[2][index % LANES] = wrap_degrees(last_angle);
            }
        }
    }

    /// The number of values that [`Self::advance`] writes.
    pub fn output_len(&self) -> usize {
        3 * LANES * self.groups.len()
    }

    /// Index in the output of [`Self::advance`] of the first, middle or last angle of `track`.
    pub fn output_index(track: usize, angle: usize) -> usize {
        (track / LANES * 3 + angle) * LANES + track % LANES
    }

    /// Advances to the next frame, and writes its Euler angles in degrees to `angles`.
    #[inline(always)]
    pub fn advance(&mut self, rotations: &[Quat], angles: &mut [f64]) {
        for (group, tracks) in self.groups.iter_mut().zip(self.tracks.chunks(LANES)) {
            for (track, lane) in tracks.iter().zip(0..LANES) {
                let rotation: &[f32; 4] = rotations[track.joint].coords.as_ref();
                group.rotation[0][lane] = rotation[3];
                for (row, axis) in track.order.0.into_iter().enumerate() {
                    group.rotation[row + 1][lane] = rotation[axis as usize];
                }
            }
        }
        let angles = angles.as_chunks_mut::<LANES>().0.as_chunks_mut::<3>().0;
        for (group, angles) in self.groups.iter_mut().zip(angles) {
            group.advance();
            for (row, angles) in angles.iter_mut().enumerate() {
                for (lane, angle) in angles.iter_mut().enumerate() {
                    *angle =
                        f64::from(group.degrees[row][lane]) + 360.0 * f64::from(group.revolutions[row][lane]);
                }
            }
        }
    }

    /// Allows either solution for three-DOF tracks from now on. The first frame uses the principal solution.
    pub fn enable_alternate_solution(&mut self) {
        for (index, _) in self.tracks.iter().enumerate().filter(|(_, track)| track.has_three_dofs) {
            self.groups[index / LANES].penalty[index % LANES] = 0.0;
        }
    }
}

impl TrackGroup {
    /// A shorter vector is rounding noise. Ignoring it rotates a joint by at most 0.001°.
    const GIMBAL_LOCK_THRESHOLD: f32 = 5e-6;

    #[inline(always)]
    fn advance(&mut self) {
        for lane in 0..LANES {
            let parity = self.parity[lane];
            let (w, i, j) = (self.rotation[0][lane], self.rotation[1][lane], self.rotation[2][lane]);
            let k = self.rotation[3][lane] * parity;
            let (sum, difference) = (atan2(i + k, w + j), atan2(i - k, w - j));
            let sum_length = ((i + k) * (i + k) + (w + j) * (w + j)).sqrt();
            let difference_length = ((i - k) * (i - k) + (w - j) * (w - j)).sqrt();
            let previous = [self.degrees[0][lane], self.degrees[1][lane], self.degrees[2][lane]];
            // In gimbal lock the last angle is held constant, and the first angle absorbs the rotation.
            let held_angle = previous[2] * parity;
            let difference =
                if difference_length < Self::GIMBAL_LOCK_THRESHOLD { sum - held_angle } else { difference };
            let sum = if sum_length < Self::GIMBAL_LOCK_THRESHOLD { difference + held_angle } else { sum };
            let middle = 2.0 * atan2(sum_length - difference_length, sum_length + difference_length);
            let principal = [sum + difference, middle, (sum - difference) * parity];
            let alternate = [principal[0] + 180.0, 180.0 - middle, principal[2] + 180.0];
            let (mut principal_distance, mut alternate_distance) = (0.0, self.penalty[lane]);
            for row in 0..3 {
                principal_distance += wrap_degrees(principal[row] - previous[row]).abs();
                alternate_distance += wrap_degrees(alternate[row] - previous[row]).abs();
            }
            for row in 0..3 {
                let degrees = wrap_degrees(if alternate_distance < principal_distance {
                    alternate[row]
                } else {
                    principal[row]
                });
                self.revolutions[row][lane] += round_to_integer((previous[row] - degrees) * (1.0 / 360.0));
                self.degrees[row][lane] = degrees;
            }
        }
    }
}

/// Wraps an angle to ±180°.
#[inline(always)]
fn wrap_degrees(degrees: f32) -> f32 {
    degrees - 360.0 * round_to_integer(degrees * (1.0 / 360.0))
}
