//! Forces: fields that act on each point independently, and mutual forces between the particles of a system.

mod barnes_hut;
mod field;
mod grid;
mod mutual;

use gambol_motion::{AttachmentFrame, Transform};

pub use self::field::{ForceField, compute_field_acceleration};
pub use self::mutual::{FlockTarget, ParticleCloud};
use crate::Error;
use crate::body::{KinematicBody, PoseInterval};
use crate::scene::{Force, Scene};

/// The forces on one system, each with its resolved anchor.
#[derive(Clone, Debug)]
pub struct Forces(pub Vec<(Force, Option<AttachmentFrame>)>);

impl Forces {
    pub fn for_system(system: &str, scene: &Scene, body: &KinematicBody) -> Result<Self, Error> {
        let applicable = scene.forces.iter().enumerate().filter(|(_, force)| force.acts_on(system));
        let resolved = applicable.map(|(index, force)| {
            let attachment =
                force.anchor().map(|anchor| body.resolve_anchor(anchor, &Force::build_table(index)));
            Ok((force.clone(), attachment.transpose()?))
        });
        resolved.collect::<Result<_, _>>().map(Self)
    }

    /// Whether any force acts between particles.
    pub fn has_mutual_force(&self) -> bool {
        self.0.iter().any(|(force, _)| force.is_mutual())
    }

    /// Evaluates the parameters of the force fields at `time`.
    pub fn evaluate_fields(&self, interval: &PoseInterval<'_>, time: f64) -> Vec<ForceField> {
        let sample_anchor = |attachment: &Option<AttachmentFrame>| {
            attachment.map_or(Transform::default(), |attachment| interval.sample_transform(&attachment, time))
        };
        self.0
            .iter()
            .filter_map(|(force, attachment)| ForceField::from_force(force, sample_anchor(attachment), time))
            .collect()
    }
}
