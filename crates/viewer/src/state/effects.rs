//! Real-time secondary motion on the first figure.

use std::sync::Arc;

use gambol::dynamics::{Error, Scene, Simulation};
use gambol::motion::{Clip, Contacts, Pose, Rig, Take};

/// The duration that is simulated before the new playhead position after a seek.
const PRE_ROLL_SECONDS: f64 = 2.0;

/// The motion that a figure is playing, and its current frame.
pub struct Playback<'a> {
    pub character: &'a Take,
    pub clip: &'a Clip,
    pub contacts: &'a Contacts,
    pub frame: f64,
}

#[derive(Default)]
pub struct SecondaryMotion {
    scene: Option<Scene>,
    /// The rig that the scene was last fitted to, even if fitting failed.
    fitted_rig: Option<Arc<Rig>>,
    pub active: Option<ActiveSimulation>,
}

pub struct ActiveSimulation {
    pub simulation: Simulation,
    /// The figure's pose, with the simulated joint chains applied.
    pub pose: Pose,
    frame: Option<f64>,
}

impl SecondaryMotion {
    pub fn new(scene: Option<Scene>) -> Self {
        Self { scene, ..Self::default() }
    }

    /// Advances the simulation by `seconds`. If `seconds` is 0 and the frame changed, that is a seek. After
    /// an error, nothing is simulated until another character is shown.
    pub fn update(&mut self, playback: &Playback<'_>, seconds: f64) -> Result<(), Error> {
        let Some(scene) = &self.scene else { return Ok(()) };
        if !self.fitted_rig.as_ref().is_some_and(|rig| Arc::ptr_eq(rig, &playback.character.rig)) {
            (self.fitted_rig, self.active) = (Some(playback.character.rig.clone()), None);
            let simulation = Simulation::new(scene, playback.character)?;
            self.active = Some(ActiveSimulation { simulation, pose: playback.clip.sample(0.0), frame: None });
        }
        let result = self.active.as_mut().map_or(Ok(()), |active| active.update(playback, seconds));
        result.inspect_err(|_| self.active = None)
    }
}

impl ActiveSimulation {
    fn update(&mut self, playback: &Playback<'_>, seconds: f64) -> Result<(), Error> {
        let frame_rate = playback.clip.frame_rate();
        match self.frame.replace(playback.frame) {
            Some(_) if seconds > 0.0 => self.step(playback, playback.frame, seconds)?,
            Some(previous_frame) if previous_frame == playback.frame => return Ok(()),
            _ => {
                self.simulation.restart();
                // Exclude a synthetic rest frame, which would be a discontinuity.
                let pre_roll_frames = (playback.frame - f64::from(playback.character.has_rest_frame))
                    .min(PRE_ROLL_SECONDS * frame_rate);
                for frames_before in (0..=pre_roll_frames as usize).rev() {
                    self.step(playback, playback.frame - frames_before as f64, 1.0 / frame_rate)?;
                }
            }
        }
        self.simulation.apply_spring_chains(&mut self.pose.view_mut());
        Ok(())
    }

    fn step(&mut self, playback: &Playback<'_>, frame: f64, seconds: f64) -> Result<(), Error> {
        playback.clip.sample_into(frame, &mut self.pose.view_mut());
        let nearest_frame =
            Some(frame.round() as usize).filter(|&frame| frame < playback.contacts.frame_count());
        self.simulation.advance(
            self.pose.view(),
            nearest_frame.map_or(0, |frame| playback.contacts.bitmask(frame)),
            seconds,
        )
    }
}
