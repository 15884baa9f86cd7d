//! Postural preferences for reaching: the hips counterbalance a lean, and the head keeps its orientation.

use gambol_motion::math::project_to_ground;
use gambol_motion::{Limb, PoseRef, Skeleton, Take};

use super::{CentreOver, MassDistribution, Orientation, Rank, Term};

/// Weights of the terms that preserve the ground projection of the centre of mass, and the head's
/// orientation.
const CENTRE_OF_MASS_WEIGHT: f32 = 150.0;
const HEAD_ORIENTATION_WEIGHT: f32 = 25.0;

/// Soft constraints that give a whole-body solve a natural posture.
#[derive(Clone, Debug, PartialEq)]
pub struct Poise {
    masses: Option<MassDistribution>,
    head: Option<usize>,
}

impl Poise {
    /// Selects the preferences for goals on `end_effectors`, omitting those that would conflict with goals on
    /// the trunk or head.
    pub fn new(take: &Take, end_effectors: &[usize]) -> Self {
        let (skeleton, rig) = (take.clip.skeleton(), &take.rig);
        let is_trunk = |&joint: &usize| {
            let is_hip_ancestor = |leg: &Limb| skeleton.is_descendant_of(leg.upper, joint);
            skeleton.is_descendant_of(rig.chest(), joint) || rig.legs().any(is_hip_ancestor)
        };
        let is_unconstrained = |&head: &usize| {
            !end_effectors.iter().any(|&joint| {
                skeleton.is_descendant_of(joint, head) || skeleton.is_descendant_of(head, joint)
            })
        };
        let is_enabled = rig.legs().count() > 0 && !end_effectors.iter().any(is_trunk);
        Self {
            masses: is_enabled.then(|| MassDistribution::from_body_model(&take.body_model())),
            head: rig.head.filter(is_unconstrained).filter(|_| is_enabled),
        }
    }

    /// Returns the preference terms for `reference_pose`.
    pub fn build_terms(
        &self,
        skeleton: &Skeleton,
        reference_pose: PoseRef<'_>,
    ) -> impl Iterator<Item = Term> + use<> {
        let centre_of_mass_term = self.masses.clone().map(|masses| {
            let goal = project_to_ground(masses.compute_centre_of_mass(skeleton, reference_pose));
            Term::new(Rank::Preference, CentreOver { masses, goal }).with_weight_factor(CENTRE_OF_MASS_WEIGHT)
        });
        let head_term = self.head.map(|joint| {
            let goal = skeleton.compute_world_transform(reference_pose, joint).rotation;
            Term::new(Rank::Preference, Orientation { joint, goal })
                .with_weight_factor(HEAD_ORIENTATION_WEIGHT)
        });
        centre_of_mass_term.into_iter().chain(head_term)
    }
}
