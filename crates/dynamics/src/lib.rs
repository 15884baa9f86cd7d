//! Secondary motion: particles, strands, cloth and flocks driven by a character's animation.
//!
//! A [`Scene`] describes the systems and forces. A [`Simulation`] binds it to a character and advances pose
//! by pose in constant memory. [`bake`] simulates a whole take and stores every frame. Lengths are in metres,
//! Y up.

mod bake;
mod body;
mod error;
mod forces;
mod integrator;
mod joints;
mod particles;
pub mod scene;
mod simulation;
mod snapshot;
#[cfg(test)]
mod tests;
mod xpbd;

pub use bake::{Bake, EndMode, bake, try_bake};
pub use error::Error;
pub use integrator::Integrator;
pub use scene::Scene;
pub use simulation::Simulation;
pub use snapshot::{ConstraintResiduals, Snapshot, System, SystemKind};
