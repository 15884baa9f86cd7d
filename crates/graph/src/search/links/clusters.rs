//! Partitions the library into clusters of similar motion, such as one action in one style, with a ball tree
//! for each.
//!
//! All nearest neighbours of a window are in its own cluster. Querying every cluster separately keeps the
//! graph from splitting into one component per style.

use std::ops::Range;

use nalgebra::SVector;
use rayon::prelude::*;

use crate::search::clustering::sort_into_clusters;
use crate::search::index::Search;
use crate::search::sketch::{SKETCH_SIZE, Sketch};
use crate::search::table::Table;
use crate::search::tree::BallTree;

const MAX_CLUSTER_COUNT: usize = 128;
/// The length of a segment, in window lengths: a few strides.
const SEGMENT_WINDOWS: usize = 12;

pub struct Clusters {
    /// The window rows of all clips, split into segments and sorted by cluster.
    pub segments: Vec<Range<usize>>,
    /// One ball tree per cluster.
    pub trees: Vec<BallTree>,
}

impl Clusters {
    pub fn new(search: &Search) -> Self {
        let segments: Vec<_> = iter_segments(&search.table).collect();
        let descriptors: Vec<_> = segments
            .par_iter()
            .map(|segment| compute_descriptor(&search.sketches.rows[segment.clone()]))
            .collect();
        let segments_per_cluster = segments.len().div_ceil(MAX_CLUSTER_COUNT).max(1);
        let mut order: Vec<u32> = (0..segments.len() as u32).collect();
        sort_into_clusters(&mut order, &descriptors, segments_per_cluster);
        let segments: Vec<_> = order.into_iter().map(|index| segments[index as usize].clone()).collect();
        let build_tree =
            |segments: &[Range<usize>]| BallTree::new(&search.sketches, segments.iter().cloned().flatten());
        Self { trees: segments.par_chunks(segments_per_cluster).map(build_tree).collect(), segments }
    }
}

/// Iterates over the window rows of all clips, split into segments.
pub fn iter_segments(table: &Table) -> impl Iterator<Item = Range<usize>> {
    (0..table.clip_count())
        .flat_map(|clip| split_evenly(table.clip_window_rows(clip), SEGMENT_WINDOWS * table.window_frames))
}

/// Splits `rows` into the minimum number of near-equal parts no longer than `max_length`.
pub fn split_evenly(rows: Range<usize>, max_length: usize) -> impl Iterator<Item = Range<usize>> {
    let part_count = rows.len().div_ceil(max_length);
    let boundary = move |part| rows.start + rows.len() * part / part_count;
    (0..part_count).map(move |part| boundary(part)..boundary(part + 1))
}

/// Returns the mean of `sketches`, which encodes posture and speed, and their standard deviation, which
/// encodes which body parts move.
fn compute_descriptor(sketches: &[Sketch]) -> SVector<f32, { 2 * SKETCH_SIZE }> {
    let count = sketches.len() as f32;
    let mean = sketches.iter().sum::<Sketch>() / count;
    let variance =
        sketches.iter().map(|sketch| (sketch - mean).map(|deviation| deviation * deviation)).sum::<Sketch>()
            / count;
    SVector::from_iterator(mean.iter().copied().chain(variance.iter().map(|squared| squared.sqrt())))
}
