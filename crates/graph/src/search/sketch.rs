//! Low-dimensional sketches of windows. The distance between two sketches is a lower bound on the exact
//! distance.
//!
//! Heights are projected onto real principal axes, and ground positions onto complex ones. The projection
//! commutes with a rotation about Y, provided that ground positions are not mean-centred across windows. The
//! residual norm of each subspace is one more coordinate, which keeps the bound by the reverse triangle
//! inequality.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use gambol_motion::simd::{SimdFloat16, add_scaled, dot};
use nalgebra::{Complex, SVector};
use rayon::prelude::*;

use super::basis::{Subspace, compute_principal_components};
use super::table::Table;

pub const SKETCH_SIZE: usize = 32;
/// The number of projected coordinates. The last two elements of a sketch are the residual norms.
const AXIS_COUNT: usize = SKETCH_SIZE - 2;
/// The number of windows that the basis is fitted to.
const SAMPLE_SIZE: usize = 512;
/// A bound on the `f32` rounding error of a squared sketch distance, as a fraction of the window's energy.
const RELATIVE_ROUNDING_ERROR: f32 = 2e-5;

/// The complex coordinates as (real, imaginary) pairs, followed by the yaw-invariant coordinates.
pub type Sketch = SVector<f32, SKETCH_SIZE>;

pub struct Sketches {
    pub simd_level: Level,
    /// Indexed by table row; zero where no window starts.
    pub rows: Vec<Sketch>,
    /// The squared norm of each sketch.
    pub energies: Vec<f32>,
    /// The number of sketch elements that hold complex coordinates.
    pub complex_slot_count: usize,
}

impl Sketches {
    pub fn new(simd_level: Level, table: &Table) -> Self {
        let basis = SketchBasis::fit(simd_level, table);
        let sketch_row = |scratch: &mut _, row| match table.is_window(row) {
            true => dispatch!(simd_level, simd => basis.compute_sketch(simd, table, row, scratch)),
            false => Sketch::zeros(),
        };
        let rows: Vec<Sketch> =
            (0..table.row_count()).into_par_iter().map_init(Vec::new, sketch_row).collect();
        Self {
            simd_level,
            energies: rows.par_iter().map(Sketch::norm_squared).collect(),
            rows,
            complex_slot_count: basis.ground.len(),
        }
    }
}

/// Returns the square root of `squared_distance`, enlarged by the `f32` rounding bound for a sketch of
/// `energy`.
#[inline(always)]
pub fn compute_conservative_radius(energy: f32, squared_distance: f32) -> f32 {
    (squared_distance + RELATIVE_ROUNDING_ERROR * (energy + squared_distance)).sqrt()
}

/// Returns the sketch of the same window after a yaw by the argument of `rotation`.
fn rotate_sketch(mut sketch: Sketch, complex_slot_count: usize, rotation: Complex<f32>) -> Sketch {
    if rotation.norm_sqr().is_normal() {
        let rotation = rotation / rotation.norm_sqr().sqrt();
        for [re, im] in sketch.as_mut_slice()[..complex_slot_count].as_chunks_mut().0 {
            Complex { re: *re, im: *im } = Complex::new(*re, *im) * rotation;
        }
    }
    sketch
}

#[derive(Default)]
struct SketchBasis {
    ground: Vec<Vec<SimdFloat16>>,
    invariant: Vec<Vec<SimdFloat16>>,
    invariant_mean: Vec<SimdFloat16>,
}

impl SketchBasis {
    fn fit(simd_level: Level, table: &Table) -> Self {
        let windows: Vec<usize> = table.window_rows().collect();
        let sample_count = windows.len().min(SAMPLE_SIZE);
        let (mut invariant_samples, mut ground_samples) = (Vec::new(), vec![Vec::new(); sample_count]);
        for (index, ground) in ground_samples.iter_mut().enumerate() {
            let row = windows[index * windows.len() / sample_count];
            table.gather_ground_vector(row, ground);
            invariant_samples.push(table.invariant(row, table.window_frames).to_vec());
        }
        let Some(first) = invariant_samples.first() else { return Self::default() };
        let mut invariant_mean = vec![SimdFloat16::default(); first.len()];
        dispatch!(simd_level, simd => {
            for invariant in &invariant_samples {
                add_scaled(simd, &mut invariant_mean, 1.0 / sample_count as f32, invariant);
            }
            for invariant in &mut invariant_samples {
                add_scaled(simd, invariant, -1.0, &invariant_mean);
            }
        });
        let fit_components = |sample, subspace, max_count| {
            dispatch!(simd_level, simd => {
                compute_principal_components(simd, sample, subspace, max_count)
            })
        };
        let (mut ranked_components, ground_components) = rayon::join(
            || fit_components(&invariant_samples, Subspace::Invariant, AXIS_COUNT),
            || fit_components(&ground_samples, Subspace::Ground, AXIS_COUNT / 2),
        );

        // Components of both subspaces are selected greedily by energy per sketch element.
        ranked_components.extend(ground_components);
        ranked_components
            .sort_by(|a, b| (b.energy / b.axes.len() as f32).total_cmp(&(a.energy / a.axes.len() as f32)));
        let mut basis = Self { invariant_mean, ..Self::default() };
        for component in ranked_components {
            if basis.ground.len() + basis.invariant.len() + component.axes.len() <= AXIS_COUNT {
                let subspace_axes =
                    if component.axes.len() == 2 { &mut basis.ground } else { &mut basis.invariant };
                subspace_axes.extend(component.axes);
            }
        }
        basis
    }

    /// The sketch is rotated to make its first coordinate real, so that similar windows have similar
    /// coordinates.
    #[inline(always)]
    fn compute_sketch<S: Simd>(
        &self,
        simd: S,
        table: &Table,
        row: usize,
        scratch: &mut Vec<SimdFloat16>,
    ) -> Sketch {
        let mut sketch = Sketch::zeros();
        let (ground, invariant) = sketch.as_mut_slice().split_at_mut(self.ground.len());
        table.gather_ground_vector(row, scratch);
        let ground_residual = project_onto_axes(simd, scratch, &self.ground, ground);
        scratch.clear();
        scratch.extend_from_slice(table.invariant(row, table.window_frames));
        add_scaled(simd, scratch, -1.0, &self.invariant_mean);
        let invariant_residual = project_onto_axes(simd, scratch, &self.invariant, invariant);
        (sketch[AXIS_COUNT], sketch[AXIS_COUNT + 1]) = (ground_residual, invariant_residual);
        rotate_sketch(sketch, self.ground.len(), Complex::new(sketch[0], -sketch[1]))
    }
}

/// Writes the coordinates of `vector` on `axes`, and returns the norm of the residual.
#[simd]
fn project_onto_axes<S: Simd>(
    simd: S,
    vector: &[SimdFloat16],
    axes: &[Vec<SimdFloat16>],
    coordinates: &mut [f32],
) -> f32 {
    // The subtraction suffers cancellation. Rounding the norm up, unlike rounding it down, barely affects the
    // bound.
    let mut squared_residual = dot(simd, vector, vector) * (1.0 + RELATIVE_ROUNDING_ERROR / 5.0);
    for (coordinate, axis) in coordinates.iter_mut().zip(axes) {
        *coordinate = dot(simd, vector, axis);
        squared_residual -= *coordinate * *coordinate;
    }
    squared_residual.max(0.0).sqrt()
}
