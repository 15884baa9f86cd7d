//! A spatial hash grid for neighbour queries whose cost does not grow with the particle count.

use std::ops::Range;

use gambol_motion::Vec3;

/// Points counting-sorted into cubic cells. Cell coordinates wrap onto a table whose size is proportional to
/// the point count.
pub struct SpatialHashGrid {
    /// Each point's index and position, cell by cell.
    pub points: Vec<(u32, Vec3)>,
    cell_starts: Vec<u32>,
    cells_per_metre: f32,
    /// Table strides along Y and Z. The stride along X is 1.
    strides: [usize; 2],
}

impl SpatialHashGrid {
    pub fn new(positions: &[Vec3], cell_size: f32) -> Self {
        let table_size = (2 * positions.len()).next_power_of_two().max(512);
        let stride = (table_size as f64).cbrt() as usize | 1;
        let (points, cell_starts) = (vec![(0, Vec3::zeros()); positions.len()], vec![0; table_size + 1]);
        let mut grid = Self {
            points,
            cell_starts,
            cells_per_metre: 1.0 / cell_size,
            strides: [stride, stride * stride],
        };
        let cells: Vec<usize> = positions.iter().map(|&position| grid.hash_position(position)).collect();
        cells.iter().for_each(|&cell| grid.cell_starts[cell] += 1);
        for cell in 0..table_size {
            grid.cell_starts[cell + 1] += grid.cell_starts[cell];
        }
        for (index, (&cell, &position)) in cells.iter().zip(positions).enumerate().rev() {
            grid.cell_starts[cell] -= 1;
            grid.points[grid.cell_starts[cell] as usize] = (index as u32, position);
        }
        grid
    }

    fn mask(&self) -> usize {
        self.cell_starts.len() - 2
    }

    fn hash_position(&self, position: Vec3) -> usize {
        let [x, y, z] = [0, 1, 2].map(|axis| (position[axis] * self.cells_per_metre).floor() as i32 as usize);
        x.wrapping_add(y.wrapping_mul(self.strides[0])).wrapping_add(z.wrapping_mul(self.strides[1]))
            & self.mask()
    }

    /// Calls `visit` with disjoint ranges of [`Self::points`] that cover every point within one cell size of
    /// `position`.
    #[inline]
    pub fn visit_neighbours(&self, position: Vec3, mut visit: impl FnMut(Range<usize>)) {
        let (mask, [stride_y, stride_z]) = (self.mask(), self.strides);
        let corner = self.hash_position(position) + mask + 1 - (1 + stride_y + stride_z);
        let point_range =
            |from: usize, to: usize| self.cell_starts[from] as usize..self.cell_starts[to] as usize;
        for row in 0..9 {
            let first_cell = (corner + row % 3 * stride_y + row / 3 * stride_z) & mask;
            visit(point_range(first_cell, (first_cell + 3).min(mask + 1)));
            if first_cell + 2 > mask {
                visit(point_range(0, first_cell + 2 - mask));
            }
        }
    }
}
