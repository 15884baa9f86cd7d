//! Simulation of a whole take.

use std::ops::ControlFlow;

use gambol_motion::math::smoothstep;
use gambol_motion::{Placement, Take, Transform, Vec3};

use crate::joints::{StrandAttachment, aim_chain};
use crate::{Error, Scene, Simulation, Snapshot, System, SystemKind};

/// Minimum and maximum duration in seconds for which a loop is simulated before it is recorded.
const LOOP_WARMUP_SECONDS: [f64; 2] = [4.0, 60.0];
/// Maximum mean joint distance between a loop's last and first pose, in metres at the reference body height.
const LOOP_TOLERANCE: f32 = 0.03;

/// Behaviour after a take's last frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EndMode {
    /// The motion stops.
    #[default]
    Stop,
    /// The last frame repeats the first, up to root motion, and the result must loop too.
    Loop,
}

/// Every frame of a simulation.
#[derive(Clone, Debug)]
pub struct Bake {
    /// The input take, with its spring chains applied.
    pub take: Take,
    /// The simulated systems.
    pub systems: Vec<System>,
    /// Snapshots, indexed by frame and then by system.
    pub frames: Vec<Vec<Snapshot>>,
    pub(crate) strand_attachments: Vec<StrandAttachment>,
}

impl Bake {
    /// Maximum total point count over all frames, including trail points: up to 2 GB.
    pub const MAX_POINTS: usize = 50_000_000;
}

impl Simulation {
    /// Simulates a take from its start, and calls `on_frame` with each frame's index and state.
    pub fn run_take(
        scene: &Scene,
        take: &Take,
        end_mode: EndMode,
        mut on_frame: impl FnMut(usize, &Self) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        take.check_contacts()?;
        let mut simulation = Self::new(scene, take)?;
        let (clip, contacts) = (&take.clip, take.compute_contacts());
        let advance = |simulation: &mut Self, frame: usize| {
            simulation.advance(clip.pose(frame), contacts.bitmask(frame), 1.0 / clip.frame_rate())
        };
        let first_frame = usize::from(take.has_rest_frame).min(clip.frame_count() - 1);
        if first_frame > 0 {
            advance(&mut simulation, 0)?;
            on_frame(0, &simulation)?;
            simulation.restart();
        }
        advance(&mut simulation, first_frame)?;
        if end_mode == EndMode::Loop {
            let inverse_displacement = compute_loop_displacement(take)?.inverse();
            let max_lifetimes = scene
                .particles
                .iter()
                .map(|settings| f64::from(settings.lifetime.bounds()[1]))
                .filter(|lifetime| lifetime.is_finite());
            let seconds = (max_lifetimes.sum::<f64>() + LOOP_WARMUP_SECONDS[0]).min(LOOP_WARMUP_SECONDS[1]);
            for _ in 0..(seconds * clip.frame_rate() / (clip.frame_count() - 1 - first_frame) as f64).ceil()
                as usize
            {
                (first_frame + 1..clip.frame_count())
                    .try_for_each(|frame| advance(&mut simulation, frame))?;
                simulation.rewind(inverse_displacement);
            }
        }
        on_frame(first_frame, &simulation)?;
        for frame in first_frame + 1..clip.frame_count() {
            advance(&mut simulation, frame)?;
            on_frame(frame, &simulation)?;
        }
        Ok(simulation)
    }
}

/// Returns the root displacement from a loop's first pose to its last, or an error if the poses differ.
fn compute_loop_displacement(take: &Take) -> Result<Placement, Error> {
    let (clip, rig, end_frames) =
        (&take.clip, &take.rig, [usize::from(take.has_rest_frame), take.clip.frame_count() - 1]);
    if end_frames[1] <= end_frames[0] {
        return Err(Error::NotLooping);
    }
    let [from, to] = end_frames.map(|frame| rig.compute_root_transform(clip.skeleton(), clip.pose(frame)));
    let (displacement, [first, last]) = (
        to * from.inverse(),
        end_frames.map(|frame| clip.skeleton().compute_world_transforms(clip.pose(frame))),
    );
    let joint_error = |&joint: &usize| {
        (displacement.to_transform().transform_point(first[joint].position) - last[joint].position).norm()
    };
    let mean_error = rig.body_joints.iter().map(joint_error).sum::<f32>() / rig.body_joints.len() as f32;
    if mean_error <= LOOP_TOLERANCE * rig.scale() { Ok(displacement) } else { Err(Error::NotLooping) }
}

/// Simulates a scene on a take and stores every frame. `progress` receives the completed frame count.
pub fn bake(
    scene: &Scene,
    take: &Take,
    end_mode: EndMode,
    mut progress: impl FnMut(usize),
) -> Result<Bake, Error> {
    try_bake(scene, take, end_mode, |frame_count| {
        progress(frame_count);
        ControlFlow::Continue(())
    })
}

/// As [`bake`], and ends with [`Error::Cancelled`] when `progress` returns `Break`.
pub fn try_bake(
    scene: &Scene,
    take: &Take,
    end_mode: EndMode,
    mut progress: impl FnMut(usize) -> ControlFlow<()>,
) -> Result<Bake, Error> {
    let (mut frames, mut point_count): (Vec<Vec<Snapshot>>, usize) = (Vec::new(), 0);
    let simulation = Simulation::run_take(scene, take, end_mode, |frame, simulation| {
        let snapshots: Vec<Snapshot> =
            (0..simulation.systems().len()).map(|system| simulation.snapshot(system)).collect();
        point_count += snapshots
            .iter()
            .map(|snapshot| snapshot.positions.len() + snapshot.trails.iter().map(Vec::len).sum::<usize>())
            .sum::<usize>();
        let remaining_point_count =
            simulation.soft_bodies.iter().map(|soft_body| soft_body.len()).sum::<usize>()
                * (take.clip.frame_count() - 1 - frame);
        frames.push(snapshots);
        progress(frame + 1).is_continue().ok_or(Error::Cancelled)?;
        if point_count + remaining_point_count > Bake::MAX_POINTS {
            Err(Error::BakeTooLarge { max_point_count: Bake::MAX_POINTS })
        } else {
            Ok(())
        }
    })?;
    if end_mode == EndMode::Loop {
        let displacement = compute_loop_displacement(take)?.to_transform();
        for (system_index, follows_body) in simulation.iter_follows_body().enumerate() {
            close_loop(
                &mut frames[usize::from(take.has_rest_frame)..],
                system_index,
                if follows_body { displacement } else { Transform::default() },
            );
        }
    }
    let (mut take, systems) = (take.clone(), simulation.systems().to_vec());
    take.is_cyclic = end_mode == EndMode::Loop;
    let skeleton = take.clip.skeleton().clone();
    for (mut pose, frame) in take.clip.poses_mut().zip(&frames) {
        for (system, snapshot) in systems.iter().zip(frame) {
            if let SystemKind::Chain(joints) = &system.kind {
                aim_chain(&skeleton, &mut pose, joints, &snapshot.positions);
            }
        }
    }
    let strand_bodies = (scene.particles.len()..).zip(&simulation.soft_bodies).take(scene.strands.len());
    let strand_attachments = strand_bodies.map(|(system_index, soft_body)| StrandAttachment {
        system_index,
        joint: soft_body.descriptor.attachment.joint,
        rest_positions: soft_body.compute_rest_positions(),
    });
    Ok(Bake { take, systems, frames, strand_attachments: strand_attachments.collect() })
}

/// Distributes the difference between a system's last and first frame over the loop. Systems whose particles
/// spawn and die are skipped, because their spawn sequence already repeats.
fn close_loop(frames: &mut [Vec<Snapshot>], system_index: usize, displacement: Transform) {
    let (first, last_frame) = (&frames[0][system_index], frames.len() - 1);
    if frames.iter().all(|frame| frame[system_index].ids == first.ids) {
        let end_positions = first.positions.iter().zip(&frames[last_frame][system_index].positions);
        let seam_errors: Vec<Vec3> =
            end_positions.map(|(&first, last)| displacement.transform_point(first) - last).collect();
        for (index, frame) in frames.iter_mut().enumerate() {
            let weight = smoothstep(index as f32 / last_frame as f32);
            frame[system_index]
                .positions
                .iter_mut()
                .zip(&seam_errors)
                .for_each(|(position, seam_error)| *position += seam_error * weight);
        }
    }
}
