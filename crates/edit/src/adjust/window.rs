//! A frame range influenced by constraints.

use std::ops::Range;

use gambol_motion::Take;

use super::constraint::Constraint;

/// A group of constraints whose radii overlap.
pub(super) struct Window<'a> {
    pub take: &'a Take,
    pub constraints: Vec<&'a Constraint>,
    /// In frames. It may extend past the clip, so that the displacement is not forced to zero at the clip's
    /// ends.
    pub range: Range<f64>,
}

impl<'a> Window<'a> {
    pub fn group_constraints(take: &'a Take, constraints: &'a [Constraint]) -> Vec<Self> {
        let mut sorted: Vec<&Constraint> = constraints.iter().collect();
        sorted.sort_by(|a, b| a.influence_range().start.total_cmp(&b.influence_range().start));
        let mut windows: Vec<Self> = Vec::new();
        for constraint in sorted {
            let influence_range = constraint.influence_range();
            match windows.last_mut() {
                Some(last) if influence_range.start < last.range.end => {
                    last.range.end = last.range.end.max(influence_range.end);
                    last.constraints.push(constraint);
                }
                _ => windows.push(Self { take, constraints: vec![constraint], range: influence_range }),
            }
        }
        windows
    }

    /// The frames that may change.
    pub fn frames(&self) -> Range<usize> {
        self.frames_within(&self.range)
    }

    /// The frames strictly inside `times`, excluding a rest frame.
    pub fn frames_within(&self, times: &Range<f64>) -> Range<usize> {
        let first = ((times.start + 1.0).max(0.0) as usize).max(usize::from(self.take.has_rest_frame));
        first..(times.end.ceil() as usize).min(self.take.clip.frame_count())
    }
}
