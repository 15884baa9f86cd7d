//! The errors of an IK solve.

/// The maximum number of degrees of freedom in one solve. A full human body with fingers has 170.
pub(super) const MAX_DOF_COUNT: usize = 400;

/// An invalid IK problem. An unreachable goal is not an error.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum IkError {
    #[error(
        "the IK solve has {0} degrees of freedom (joint axes) and the maximum is {max}; lock some joints",
        max = MAX_DOF_COUNT
    )]
    TooManyDofs(usize),
    #[error("the pose or a goal contains a NaN or infinite value")]
    NotFinite,
    #[error("invalid weight or stiffness: {0}; it must be positive and finite")]
    InvalidWeight(f32),
}
