//! Frame rate conversion of a whole take.

use crate::{Clip, ClipError, CoordinateSystem, Curve, Interpolation, NativeTake, Take};

impl Take {
    /// `clip_space` is the coordinate system of the clip.
    fn resample_in(&mut self, clip_space: CoordinateSystem, frame_rate: f64) -> Result<(), ClipError> {
        let rest_pose =
            (self.has_rest_frame && self.clip.frame_count() > 1).then(|| self.clip.pose(0).to_pose());
        let mut clip = match self.sample_source_keys(clip_space, frame_rate)? {
            Some(clip) => clip,
            None => {
                if rest_pose.is_some() {
                    let first_pose = self.clip.pose(1).to_pose();
                    self.clip.pose_mut(0).copy_from(first_pose.view());
                }
                self.clip.resample(frame_rate)?
            }
        };
        rest_pose.inspect(|rest_pose| clip.pose_mut(0).copy_from(rest_pose.view()));
        self.contacts = self.resample_contacts(frame_rate, clip.frame_count());
        self.curves = self.iter_non_joint_curves().cloned().collect();
        self.clip = clip;
        Ok(())
    }

    /// Evaluates step or cubic source keys at a higher `frame_rate`, if no edit has made them obsolete.
    fn sample_source_keys(
        &self,
        clip_space: CoordinateSystem,
        frame_rate: f64,
    ) -> Result<Option<Clip>, ClipError> {
        let Some(model) = self.character.model.as_ref().filter(|model| model.coordinate_system == clip_space)
        else {
            return Ok(None);
        };
        let node_joints = model.compute_node_joints();
        let is_nonlinear = |curve: &Curve| {
            curve.interpolation() != Interpolation::Linear
                && curve.find_joint(&node_joints).is_some()
                && !curve.is_constant()
        };
        if Clip::check_frame_rate(frame_rate)? < self.clip.frame_rate()
            || !self.curves.iter().any(is_nonlinear)
            || model
                .find_edited_joints(
                    &self.clip,
                    0..self.clip.frame_count(),
                    &self.curves,
                    self.key_tolerance(),
                )
                .iter()
                .any(|edited| edited.contains(&true))
        {
            return Ok(None);
        }
        let frame_count = ((self.clip.duration() * frame_rate).round() as usize).saturating_add(1);
        model
            .sample_clip(self.clip.skeleton(), &self.curves, frame_rate, frame_count, self.key_tolerance())
            .map(Some)
    }

    /// Resamples the clip and the contacts to `frame_rate`; see [`Clip::resample`]. Other curves keep their
    /// keys. A rest frame is excluded from the filter, and stays as frame 0.
    pub fn resample(&mut self, frame_rate: f64) -> Result<(), ClipError> {
        self.resample_in(CoordinateSystem::STANDARD, frame_rate)
    }
}

impl NativeTake {
    /// See [`Take::resample`].
    pub fn resample(&mut self, frame_rate: f64) -> Result<(), ClipError> {
        self.0.resample_in(self.0.space, frame_rate)
    }
}
