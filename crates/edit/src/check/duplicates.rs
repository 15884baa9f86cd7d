//! Detection of clips with identical motion.

use gambol_motion::{Clip, Rig, Vec3};

/// Number of frames sampled for a fingerprint.
const SAMPLE_COUNT: usize = 24;
/// Maximum difference between the features of duplicates, as a fraction of the body height. Rounding in files
/// is far below this, and the difference between two performances far above.
const FEATURE_TOLERANCE: f32 = 2e-4;

/// A feature vector of a clip's motion, invariant to unit, axes, joint names, position and heading.
#[derive(Clone, Debug, PartialEq)]
pub struct Fingerprint {
    frame_count: usize,
    features: Vec<f32>,
}

impl Fingerprint {
    /// Computes the fingerprint of a clip in metres with Y up.
    pub(super) fn from_clip(clip: &Clip, rig: &Rig) -> Self {
        let mut features = Vec::with_capacity(3 * SAMPLE_COUNT);
        let (mut world_transforms, mut previous_pelvis) = (Vec::new(), None::<Vec3>);
        for frame in clip.sample_frame_indices(SAMPLE_COUNT) {
            clip.skeleton().compute_world_transforms_into(clip.pose(frame), &mut world_transforms);
            let pelvis = world_transforms[rig.pelvis].position;
            let (mut distance, mut height) = (0.0, 0.0);
            for (rank, &joint) in rig.body_joints.iter().enumerate() {
                // Unequal weights distinguish a clip from its mirror image.
                let (weight, offset) = (
                    2.0 * rank as f32 / rig.body_joints.len() as f32,
                    world_transforms[joint].position - pelvis,
                );
                distance += weight * offset.norm() / rig.body_joints.len() as f32;
                height += weight * offset.y / rig.body_joints.len() as f32;
            }
            let displacement = previous_pelvis
                .replace(pelvis)
                .map_or(0.0, |previous_pelvis| (pelvis - previous_pelvis).norm());
            features.extend([distance, height, displacement].map(|feature| feature / rig.height));
        }
        Self { frame_count: clip.frame_count(), features }
    }

    fn compute_mean(&self) -> f32 {
        self.features.iter().sum::<f32>() / self.features.len() as f32
    }

    fn matches(&self, other: &Self) -> bool {
        self.features
            .iter()
            .zip(&other.features)
            .all(|(self_feature, other_feature)| (self_feature - other_feature).abs() <= FEATURE_TOLERANCE)
    }
}

/// Returns, for each fingerprint, the index of the first earlier one with the same motion, if any.
pub fn find_duplicates<'a>(fingerprints: impl IntoIterator<Item = &'a Fingerprint>) -> Vec<Option<usize>> {
    let fingerprints: Vec<&Fingerprint> = fingerprints.into_iter().collect();
    // Duplicates have nearly equal feature means, so a hash grid on the mean limits the comparisons to the
    // same and the adjacent cells.
    let mut originals: std::collections::HashMap<(usize, i64), Vec<usize>> = Default::default();
    let mut find_original = |(index, fingerprint): (usize, &&Fingerprint)| {
        let cell = (fingerprint.compute_mean() / FEATURE_TOLERANCE).floor() as i64;
        let neighbour_cells = [-1, 0, 1]
            .map(|cell_offset| originals.get(&(fingerprint.frame_count, cell.saturating_add(cell_offset))));
        let original = neighbour_cells
            .into_iter()
            .flatten()
            .flatten()
            .copied()
            .filter(|&candidate| fingerprints[candidate].matches(fingerprint))
            .min();
        if original.is_none() && fingerprint.frame_count > 0 {
            originals.entry((fingerprint.frame_count, cell)).or_default().push(index);
        }
        original
    };
    fingerprints.iter().enumerate().map(&mut find_original).collect()
}
