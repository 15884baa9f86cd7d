//! SIMD kernel for the pose distances between sixteen row windows and any number of column windows.
//!
//! With heights `y` and centred ground positions `c = x + iz`, the distance at the optimal yaw is
//! `D² = |y|² + |c|² + |y'|² + |c'|² - 2 (<y, y'> + |<c, c'>|)`: five multiply-adds per point.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use gambol_motion::Vec3;
use gambol_motion::simd::{LANES, SimdFloat16, SoaFloat3};

/// Rows per register tile. Their twelve accumulators just fit the AVX2 registers.
const TILE_ROWS: usize = 4;

/// One window per lane, each centred and scaled so that sums of squares are mean squares.
pub(super) struct Panel {
    points: Vec<SoaFloat3>,
    squared_norms: SimdFloat16,
}

impl Panel {
    /// Creates a zeroed panel for windows of `point_count` points.
    pub fn new(point_count: usize) -> Self {
        Self { points: vec![SoaFloat3::default(); point_count], squared_norms: SimdFloat16::default() }
    }

    /// Fills a zeroed lane. Heights are relative to `reference_height`, which must be equal for all panels.
    pub fn set_lane(&mut self, lane: usize, window: &[Vec3], reference_height: f32) {
        let mean = window.iter().fold(Vec3::zeros(), |sum, point| sum + point) / window.len() as f32;
        let (centre, scale) =
            (Vec3::new(mean.x, reference_height, mean.z), (window.len() as f32).sqrt().recip());
        for (packed_point, point) in self.points.iter_mut().zip(window) {
            let point = (point - centre) * scale;
            packed_point.set(lane, point);
            self.squared_norms.0[lane] += point.norm_squared();
        }
    }
}

/// Fills `block`, up to [`LANES`] matrix rows of `width` cells, with the distances from `row_panel` to
/// `column_panels`.
#[simd]
pub(super) fn fill_distance_block<S: Simd>(
    simd: S,
    block: &mut [f32],
    width: usize,
    row_panel: &Panel,
    column_panels: &[Panel],
) {
    let lane_count = S::f32s::LEN;
    for column in (0..width).step_by(lane_count) {
        let (panel, lane) = (&column_panels[column / LANES], column % LANES);
        for (first_row, rows) in (0..LANES).step_by(TILE_ROWS).zip(block.chunks_mut(TILE_ROWS * width)) {
            let mut sums = [[S::f32s::splat(simd, 0.0); 3]; TILE_ROWS];
            for (row_point, SoaFloat3 { x, y, z }) in row_panel.points.iter().zip(&panel.points) {
                let (x, y, z) =
                    (x.load_native(simd, lane), y.load_native(simd, lane), z.load_native(simd, lane));
                for (row, [height_dot, real, imaginary]) in sums.iter_mut().enumerate() {
                    let (row_x, row_y, row_z) = (
                        row_point.x.0[first_row + row],
                        row_point.y.0[first_row + row],
                        row_point.z.0[first_row + row],
                    );
                    *height_dot = y.mul_add(row_y, *height_dot);
                    *real = x.mul_add(row_x, z.mul_add(row_z, *real));
                    *imaginary = x.mul_add(row_z, (-z).mul_add(row_x, *imaginary));
                }
            }
            for ((row, [height_dot, real, imaginary]), cells) in
                sums.into_iter().enumerate().zip(rows.chunks_mut(width))
            {
                let correlation = height_dot + (real * real + imaginary * imaginary).sqrt();
                let squared_norms =
                    panel.squared_norms.load_native(simd, lane) + row_panel.squared_norms.0[first_row + row];
                let distances = (squared_norms - correlation * 2.0).max(0.0).sqrt();
                match cells.get_mut(column..column + lane_count) {
                    Some(cells) => distances.store_slice(cells),
                    None => cells[column..].copy_from_slice(&distances.as_slice()[..width - column]),
                }
            }
        }
    }
}
