//! The minimum-cost warping path through a distance matrix, by dynamic programming.

use fearless_simd::{Level, dispatch};
use gambol_motion::Frames;
use gambol_motion::math::quantile;

/// The DTW step pattern, as `[rows, columns]`. It constrains the slope to between 1/3 and 3.
const STEPS: [[usize; 2]; 5] = [[1, 1], [1, 2], [2, 1], [1, 3], [3, 1]];
const MAX_STEP: usize = 3;
/// Distance differences below this, in metres, are noise and do not justify a change of playback speed.
const DISTANCE_NOISE: f32 = 0.005;

/// Boundary condition for the first cell of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StartConstraint {
    /// Any cell of the first row or the first column.
    Free,
    /// The cell `[0, 0]`.
    Corner,
}

/// Parameters of the cost of a step.
///
/// With both ends open, the minimum sum of distances would be a degenerate path across a corner. Each matched
/// frame therefore costs its distance minus `reward`.
#[derive(Clone, Copy, Debug)]
pub(super) struct StepCosts {
    pub reward: f32,
    /// Cost per frame that one clip advances more than the other.
    pub warp_penalty: f32,
}

impl StepCosts {
    /// Sets the reward slightly above the median distance, so that even dissimilar clips get a long match.
    /// The warp penalty exceeds that margin, so that no path skips a stride just to cover more frames.
    pub fn from_distances(distances: &Frames<f32>) -> Self {
        let (cell_count, width) = (distances.as_flat().len(), distances.width());
        // Stepping by the golden ratio of a row keeps the sample from aliasing with the columns.
        let step =
            cell_count / 4000 / width * width + (0.618 * width.min(cell_count / 4000) as f32) as usize + 1;
        let sample: Vec<f32> = distances.as_flat().iter().step_by(step).copied().collect();
        let [lower_decile, median] =
            [0.1, 0.5].map(|fraction| quantile(sample.iter().copied(), fraction).unwrap_or(0.0));
        let margin = DISTANCE_NOISE + 0.2 * (median - lower_decile);
        Self { reward: median + margin, warp_penalty: 1.25 * margin }
    }

    /// Creates costs under which a diagonal step at `distance` costs zero.
    pub fn neutral(distance: f32) -> Self {
        Self { reward: distance, warp_penalty: DISTANCE_NOISE }
    }

    #[inline(always)]
    fn cost(self, [row_step, column_step]: [usize; 2], distance: f32) -> f32 {
        (row_step + column_step) as f32 * (distance - self.reward)
            + row_step.abs_diff(column_step) as f32 * self.warp_penalty
    }
}

/// Returns the `[row, column]` cells of the minimum-cost path to the last row or column, and its cost. The
/// matrix must have at least two rows and two columns; the path has at least two cells.
pub(super) fn find_min_cost_path(
    distances: &Frames<f32>,
    start: StartConstraint,
    step_costs: StepCosts,
) -> (Vec<[usize; 2]>, f32) {
    let (row_count, column_count) = (distances.len(), distances.width());
    let boundary_cost = if start == StartConstraint::Free { 0.0 } else { f32::INFINITY };
    // Accumulated costs of the most recent rows, newest first, each left-padded with unreachable cells.
    let mut totals: [Vec<f32>; MAX_STEP + 1] =
        std::array::from_fn(|_| vec![f32::INFINITY; MAX_STEP + column_count]);
    totals[0][MAX_STEP..].fill(boundary_cost);
    totals[0][MAX_STEP] = 0.0;

    let mut steps = Frames::from_element(row_count, column_count, 0u8);
    let mut end = ([1, 1], f32::INFINITY);
    for row in 1..row_count {
        totals.rotate_right(1);
        let [current, previous @ ..] = &mut totals;
        let current = &mut current[MAX_STEP..];
        let predecessors =
            STEPS.map(|[row_step, column_step]| &previous[row_step - 1][MAX_STEP - column_step..]);
        dispatch!(Level::new(), _simd => {
            relax_row(current, &mut steps[row], predecessors, &distances[row], step_costs)
        });
        current[0] = boundary_cost;
        let first_end_column = if row + 1 == row_count { 1 } else { column_count - 1 };
        for (column, &total) in (first_end_column..).zip(&current[first_end_column..]) {
            if total < end.1 {
                end = ([row, column], total);
            }
        }
    }

    let backtrack = |&[row, column]: &[usize; 2]| {
        let [row_step, column_step] = STEPS[usize::from(steps[row][column])];
        (row > 0 && column > 0).then(|| [row - row_step, column - column_step])
    };
    let mut cells: Vec<_> = std::iter::successors(Some(end.0), backtrack).collect();
    cells.reverse();
    (cells, end.1)
}

/// Computes the accumulated costs and best steps of one row. All predecessors are in earlier rows, so the
/// loop vectorises.
#[inline(always)]
fn relax_row(
    totals: &mut [f32],
    steps: &mut [u8],
    predecessors: [&[f32]; 5],
    distances: &[f32],
    step_costs: StepCosts,
) {
    let column_count = distances.len();
    let (totals, steps) = (&mut totals[..column_count], &mut steps[..column_count]);
    let [a, b, c, d, e] = predecessors;
    let predecessors =
        [&a[..column_count], &b[..column_count], &c[..column_count], &d[..column_count], &e[..column_count]];
    for column in 0..column_count {
        let mut best = (f32::INFINITY, 0u32);
        for step in 0..STEPS.len() {
            let total = predecessors[step][column] + step_costs.cost(STEPS[step], distances[column]);
            best = if total < best.0 { (total, step as u32) } else { best };
        }
        (totals[column], steps[column]) = (best.0, best.1 as u8);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const STEP_COSTS: StepCosts = StepCosts { reward: 0.5, warp_penalty: 0.1 };

    /// Minimum cost from a cell to the last row or column, over all paths.
    fn search_exhaustively(distances: &Frames<f32>, [row, column]: [usize; 2]) -> f32 {
        let step_totals = STEPS.iter().filter_map(|&step| {
            let cell = [row + step[0], column + step[1]];
            let is_end = cell[0] + 1 == distances.len() || cell[1] + 1 == distances.width();
            (cell[0] < distances.len() && cell[1] < distances.width()).then(|| {
                let remaining_cost = if is_end { 0.0 } else { search_exhaustively(distances, cell) };
                STEP_COSTS.cost(step, distances[cell[0]][cell[1]]) + remaining_cost
            })
        });
        step_totals.fold(f32::INFINITY, f32::min)
    }

    proptest! {
        #[test]
        fn path_cost_matches_exhaustive_search(
            cells in prop::collection::vec(0.0f32..1.0, 64),
            rows in 2..8usize,
            columns in 2..8usize,
        ) {
            let distances = Frames::from_flat(cells[..rows * columns].to_vec(), columns);
            let edges = (0..rows).map(|row| [row, 0]).chain((0..columns).map(|column| [0, column]));
            for (start, origins) in
                [(StartConstraint::Free, edges.collect()), (StartConstraint::Corner, vec![[0, 0]])]
            {
                let (path, cost) = find_min_cost_path(&distances, start, STEP_COSTS);
                let min_cost = origins
                    .iter()
                    .map(|&cell| search_exhaustively(&distances, cell))
                    .fold(f32::INFINITY, f32::min);
                let path_costs = path.windows(2).map(|pair| {
                    let [row, column] = pair[1];
                    STEP_COSTS.cost([row - pair[0][0], column - pair[0][1]], distances[row][column])
                });
                prop_assert!(origins.contains(&path[0]));
                prop_assert!((cost - min_cost).abs() < 1e-4);
                prop_assert!((path_costs.sum::<f32>() - min_cost).abs() < 1e-4);
            }
        }
    }
}
