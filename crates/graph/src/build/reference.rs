//! The choice of the character that a library's clips are retargeted to.

use std::borrow::Borrow;
use std::cmp::Reverse;

use gambol_motion::Take;
use rayon::prelude::*;

use super::options::BuildOptions;

/// The maximum number of takes that vote, which bounds the number of files that are read twice.
const MAX_CANDIDATE_COUNT: usize = 9;

/// Returns the take whose character suits most of `inputs`; `None` if no input has motion.
///
/// `inputs` are split into at most nine equal groups, and the first of each for which `load_take` returns a
/// take of several frames is a candidate. The candidate that is compatible with the most others wins, and
/// ties go to the lowest index. An outlier at the start, such as one quadruped among bipeds, is therefore not
/// selected.
pub fn select_reference_animation<'a, I: Sync, T: Borrow<Take> + Send>(
    inputs: &'a [I],
    load_take: impl Fn(&'a I) -> Option<T> + Sync,
    options: &BuildOptions,
) -> Option<T> {
    let has_motion = |take: &T| take.borrow().clip.frame_count() > 1;
    let candidates: Vec<T> = inputs
        .par_chunks(inputs.len().div_ceil(MAX_CANDIDATE_COUNT).max(1))
        .filter_map(|group| group.iter().filter_map(&load_take).find(has_motion))
        .collect();
    let is_compatible = |a: &Take, b: &Take| {
        let morphology = |take: &Take| (take.rig.legs().count(), take.rig.is_quadruped());
        a.has_compatible_skeleton(b)
            || (options.retarget && morphology(a) == morphology(b) && morphology(a).0 > 0)
    };
    let count_votes =
        |take: &Take| candidates.iter().map(T::borrow).filter(|other| is_compatible(take, other)).count();
    let best_index = (0..candidates.len())
        .max_by_key(|&index| (count_votes(candidates[index].borrow()), Reverse(index)))?;
    candidates.into_iter().nth(best_index)
}
