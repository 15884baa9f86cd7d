//! The clips of a blend, with their joint masks and additive start times.

use gambol_motion::Time;

use super::mask;
use crate::normalize::{NormalizedInputs, SynthesisError, TimeMapping};
use crate::transition::MotionSegment;

/// How one clip contributes to a blend.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BlendLayer {
    /// Restricts the clip to the subtrees of these joints of the first clip's skeleton, and to these body
    /// parts: `upper_body`, `lower_body`, `whole_body` or a limb such as `left_arm`. If empty, an additive
    /// layer affects the upper body and any other clip the whole body.
    pub joint_mask: Vec<String>,
    /// Makes the clip an additive layer that starts at this time of the result. An additive layer is neither
    /// warped nor averaged: its difference from its own first frame is added to the blend of the other clips.
    pub additive_start: Option<Time>,
}

/// A normalized clip with its [`BlendLayer`] resolved.
pub(super) struct BlendInput<'a> {
    /// Index among all clips, including additive layers.
    pub index: usize,
    pub motion: &'a MotionSegment,
    pub time_mapping: &'a TimeMapping,
    /// Per joint, whether the clip affects it.
    pub joint_mask: Vec<bool>,
    pub additive_start: Option<Time>,
}

impl BlendInput<'_> {
    pub fn is_additive(&self) -> bool {
        self.additive_start.is_some()
    }
}

/// Pairs each clip with its layer settings and resolves the joint masks.
pub(super) fn resolve_layers<'a>(
    normalized: &'a NormalizedInputs<'_>,
    layers: &[BlendLayer],
) -> Result<Vec<BlendInput<'a>>, SynthesisError> {
    let (skeleton, rig, expected) =
        (normalized.reference.clip.skeleton(), &normalized.reference.rig, normalized.motions.len());
    if !layers.is_empty() && layers.len() != expected {
        let parameter = "the list of layers".to_owned();
        return Err(SynthesisError::CountMismatch {
            parameter,
            actual: layers.len(),
            expected,
            item: "clip",
        });
    }
    if layers.first().is_some_and(|layer| layer.additive_start.is_some()) {
        return Err(SynthesisError::FirstClipIsLayer);
    }
    let create_input = |(index, (motion, time_mapping)): (usize, (&'a MotionSegment, &'a TimeMapping))| {
        let BlendLayer { joint_mask: names, additive_start } = layers.get(index).cloned().unwrap_or_default();
        let joint_mask = match (names.is_empty(), additive_start) {
            (true, None) => vec![true; skeleton.joint_count()],
            (true, Some(_)) => {
                mask::build_joint_mask(&[mask::UPPER_BODY], skeleton, rig, &time_mapping.name)?
            }
            (false, _) => mask::build_joint_mask(&names, skeleton, rig, &time_mapping.name)?,
        };
        Ok(BlendInput { index, motion, time_mapping, joint_mask, additive_start })
    };
    normalized.motions.iter().zip(&normalized.time_mappings).enumerate().map(create_input).collect()
}
