//! The playback cursor: a frame of the graph and its world transform, advanced frame by frame.

use gambol_edit::transition::compute_blend_weight;
use gambol_motion::math::{project_to_ground, unproject_from_ground};
use gambol_motion::{Placement, Rig, Vec2, Vec3};

use crate::{FileError, Graph, Transition};

/// The graph frames that one frame of a walk is sampled from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FrameSource {
    /// The graph frame with the larger blend weight.
    pub frame: usize,
    /// The other frame's weight, at most 0.5; 0 outside a transition.
    pub blend_weight: f32,
    /// The transition in progress.
    pub transition: Option<Transition>,
}

/// The frame that a walk plays next.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor {
    /// The current frame; during a transition, the outgoing one.
    pub frame: usize,
    pub transition: Option<Transition>,
    /// The clip-to-world transform of that frame.
    pub placement: Placement,
}

impl Cursor {
    /// Creates a cursor at `node`, with the body's centre and heading at `root_transform` in world space.
    pub fn new(graph: &Graph, node: usize, root_transform: Placement) -> Result<Self, FileError> {
        let frame = graph.frame(node)?;
        let clip_root = Placement::new(frame.centre.into(), compute_heading(frame.facing.into()));
        Ok(Self { frame: node, transition: None, placement: root_transform * clip_root.inverse() })
    }

    /// The transition in progress, its incoming frame and that frame's blend weight.
    pub fn incoming_sample(&self) -> Option<(Transition, usize, f32)> {
        let transition = self.transition?;
        let offset = self.frame - transition.from as usize;
        Some((
            transition,
            transition.to as usize + offset,
            compute_blend_weight(offset, transition.frame_count as usize),
        ))
    }

    pub fn source(&self) -> FrameSource {
        let (frame, blend_weight) = match self.incoming_sample() {
            Some((_, incoming, weight)) if weight > 0.5 => (incoming, 1.0 - weight),
            sample => (self.frame, sample.map_or(0.0, |(_, _, weight)| weight)),
        };
        FrameSource { frame, blend_weight, transition: self.transition }
    }

    /// Returns the body's centre and heading in world space.
    pub fn compute_root_transform(&self, graph: &Graph) -> Result<Placement, FileError> {
        let outgoing = graph.frame(self.frame)?;
        let (mut centre, mut facing) = (Vec2::from(outgoing.centre), Vec2::from(outgoing.facing));
        if let Some((transition, frame, weight)) = self.incoming_sample() {
            let (incoming, alignment) = (graph.frame(frame)?, transition.placement().to_transform());
            centre = centre.lerp(
                &project_to_ground(
                    alignment.transform_point(unproject_from_ground(incoming.centre.into(), 0.0)),
                ),
                weight,
            );
            facing = facing.lerp(
                &project_to_ground(alignment.rotation * unproject_from_ground(incoming.facing.into(), 0.0)),
                weight,
            );
        }
        Ok(self.placement * Placement::new(centre, compute_heading(facing)))
    }

    /// Advances by one frame.
    pub fn advance(&mut self) {
        self.frame += 1;
        if let Some(completed) = self
            .transition
            .take_if(|transition| self.frame == transition.from as usize + transition.frame_count as usize)
        {
            self.frame = completed.target_node();
            self.placement = self.placement * completed.placement();
        }
    }

    /// Rotates this and all later frames by `angle` radians about the vertical through the body's centre.
    pub fn apply_yaw(&mut self, graph: &Graph, angle: f32) -> Result<(), FileError> {
        let pivot = Placement { yaw: 0.0, ..self.compute_root_transform(graph)? };
        self.placement = pivot * Placement::new(Vec2::zeros(), angle) * pivot.inverse() * self.placement;
        Ok(())
    }
}

/// Returns the yaw from +Z to `direction` in the ground plane, in radians.
pub(crate) fn compute_heading(direction: Vec2) -> f32 {
    direction.x.atan2(direction.y)
}

/// Returns the centroid of the body's joints, projected to the ground plane. Paths and goals constrain this
/// point.
pub fn compute_body_centre(rig: &Rig, joint_positions: &[Vec3]) -> Vec2 {
    project_to_ground(rig.body_joints.iter().map(|&joint| joint_positions[joint]).sum::<Vec3>())
        / rig.body_joints.len() as f32
}
