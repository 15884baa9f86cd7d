//! A smooth upper envelope, for fading a correction in and out without undershooting it.

/// Returns a smooth curve that is nowhere below the non-negative `lower_bounds`, and is zero further than
/// about `fade_frames` from any positive bound.
pub(super) fn compute_envelope(lower_bounds: Vec<f32>, fade_frames: f32) -> Vec<f32> {
    if lower_bounds.iter().all(|&bound| bound == 0.0) {
        return lower_bounds;
    }
    // The two box filters average only over frames whose sliding maximum includes the centre frame.
    let radius = ((fade_frames / 4.0).round() as usize).clamp(1, 64);
    let dilated = map_windows(&lower_bounds, 2 * radius, |window| window.iter().copied().fold(0.0, f32::max));
    let compute_mean = |window: &[f32]| window.iter().sum::<f32>() / window.len() as f32;
    map_windows(&map_windows(&dilated, radius, compute_mean), radius, compute_mean)
}

fn map_windows(values: &[f32], radius: usize, reduce: impl Fn(&[f32]) -> f32) -> Vec<f32> {
    (0..values.len())
        .map(|index| reduce(&values[index.saturating_sub(radius)..values.len().min(index + radius + 1)]))
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn envelope_never_undershoots_lower_bounds(
            lower_bounds in prop::collection::vec(0.0f32..1.0, 0..60),
            fade_frames in 0.0f32..30.0,
        ) {
            let envelope = compute_envelope(lower_bounds.clone(), fade_frames);
            prop_assert!(envelope.iter().zip(&lower_bounds).all(|(value, bound)| *value >= bound - 1e-6));
        }
    }

    #[test]
    fn impulse_response_is_smooth_and_finite() {
        let envelope = compute_envelope((0..41).map(|frame| f32::from(frame == 20)).collect(), 8.0);
        assert!(envelope.windows(2).all(|pair| (pair[1] - pair[0]).abs() <= 0.21));
        assert_eq!((envelope[11], envelope[29]), (0.0, 0.0));
    }
}
