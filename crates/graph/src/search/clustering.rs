//! Hierarchical clustering by recursive bisection along the principal axis.

use nalgebra::SVector;

/// The number of members from which a split axis is estimated.
const SAMPLE_SIZE: usize = 32;

/// Reorders `members`, which are indices into `vectors`, by recursively bisecting them along their principal
/// axis. Every aligned run of `cluster_size` members, or of that times a power of two, is one cluster.
pub fn sort_into_clusters<const N: usize>(
    members: &mut [u32],
    vectors: &[SVector<f32, N>],
    cluster_size: usize,
) {
    if members.len() <= cluster_size {
        return;
    }
    let direction = estimate_principal_axis(members, vectors);
    let mut projections: Vec<(f32, u32)> =
        members.iter().map(|&index| (vectors[index as usize].dot(&direction), index)).collect();
    let split_index = members.len().div_ceil(cluster_size).next_power_of_two() / 2 * cluster_size;
    projections.select_nth_unstable_by(split_index, |a, b| a.0.total_cmp(&b.0));
    members.iter_mut().zip(projections).for_each(|(member, (_, index))| *member = index);
    let (low, high) = members.split_at_mut(split_index);
    rayon::join(
        || sort_into_clusters(low, vectors, cluster_size),
        || sort_into_clusters(high, vectors, cluster_size),
    );
}

/// Approximates the first principal axis by power iteration, starting from the sample's farthest outlier.
fn estimate_principal_axis<const N: usize>(members: &[u32], vectors: &[SVector<f32, N>]) -> SVector<f32, N> {
    let stride = members.len().div_ceil(SAMPLE_SIZE);
    let mut sample: Vec<_> = members.iter().step_by(stride).map(|&index| vectors[index as usize]).collect();
    let mean = sample.iter().sum::<SVector<f32, N>>() / sample.len() as f32;
    sample.iter_mut().for_each(|vector| *vector -= mean);
    let outlier = sample.iter().max_by_key(|vector| vector.norm_squared().to_bits());
    let mut direction = outlier.copied().unwrap_or(mean);
    for _ in 0..2 {
        let unit = direction.try_normalize(0.0).unwrap_or(direction);
        direction = sample.iter().map(|vector| vector * vector.dot(&unit)).sum();
    }
    direction
}
