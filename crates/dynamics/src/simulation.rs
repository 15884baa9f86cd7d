//! Incremental simulation of a scene, driven by one character pose per call.

use gambol_motion::math::{angle_between, project_to_ground, unproject_from_ground};
use gambol_motion::{Placement, PoseMut, PoseRef, Take, Transform, Vec3};

use crate::body::{KinematicBody, PoseInterval};
use crate::error::SceneTable;
use crate::forces::Forces;
use crate::joints::aim_chain;
use crate::particles::{ParticleSimulation, SpawnSource};
use crate::xpbd::{SoftBody, SoftBodyDescriptor};
use crate::{ConstraintResiduals, Error, Scene, Snapshot, System, SystemKind};

/// Duration in seconds over which a take's initial velocity is measured.
const INITIAL_VELOCITY_SECONDS: f64 = 0.1;
/// Poses per second during settling, the pre-roll before the first frame.
const SETTLING_FRAME_RATE: f32 = 30.0;
/// Deviation in metres of the pelvis from its extrapolated position above which it counts as teleported.
const TELEPORT_DISTANCE: f32 = 0.1;
/// Plausible pelvis acceleration in m/s². It widens `TELEPORT_DISTANCE` by this times the time step squared.
const MAX_PELVIS_ACCELERATION: f32 = 100.0;
/// Rotation in radians between two poses above which it counts as a discontinuity.
const TELEPORT_ANGLE: f32 = 0.5;
/// Plausible angular speed in rad/s. It widens `TELEPORT_ANGLE` by this times the time step.
const MAX_ANGULAR_SPEED: f32 = 15.0;
/// Mean landmark speed in m/s, relative to the root motion, above which a pose change counts as a cut.
const MAX_MEAN_JOINT_SPEED: f32 = 5.0;

/// A scene bound to a character. It consumes an unbounded stream of poses in constant memory.
#[derive(Clone, Debug)]
pub struct Simulation {
    body: KinematicBody,
    /// Joints whose displacement is used to detect a cut.
    landmarks: Vec<usize>,
    settle_seconds: f32,
    systems: Vec<System>,
    particles: ParticleSimulation,
    initial_particles: ParticleSimulation,
    pub(crate) soft_bodies: Vec<SoftBody>,
    /// The take's initial horizontal velocity, in the frame of the root transform.
    initial_velocity: Vec3,
    previous: Option<CharacterState>,
    time: f64,
}

/// The character's state in one frame.
#[derive(Clone, Debug)]
struct CharacterState {
    world: Vec<Transform>,
    root_transform: Placement,
    /// Pelvis velocity in m/s.
    velocity: Vec3,
    contact_mask: u8,
}

impl CharacterState {
    fn apply_transform(&mut self, transform: Transform) {
        self.world.iter_mut().for_each(|joint| *joint = transform * *joint);
        self.velocity = transform.rotation * self.velocity;
    }
}

impl Simulation {
    /// Binds a scene to a character. The take supplies the body proportions and the floor height. Any other
    /// motion of the same skeleton can then be played, so the first few seconds of an endless walk suffice.
    pub fn new(scene: &Scene, take: &Take) -> Result<Self, Error> {
        scene.validate()?;
        let body = KinematicBody::from_take(take)?;
        let (clip, rig) = (&take.clip, &take.rig);
        let first_frame = usize::from(take.has_rest_frame).min(clip.frame_count() - 1);
        let start_time = first_frame as f64 / clip.frame_rate();
        let seconds = INITIAL_VELOCITY_SECONDS.min(clip.duration() - start_time).max(1e-6);
        let [from, to] = [start_time, start_time + seconds]
            .map(|time| rig.compute_root_transform(clip.skeleton(), clip.sample(time).view()));
        let initial_velocity = unproject_from_ground((from.inverse() * to).position(), 0.0) / seconds as f32;
        let initial_velocity =
            if initial_velocity.norm() < 15.0 * rig.scale() { initial_velocity } else { Vec3::zeros() };

        let world = clip.skeleton().compute_world_transforms(clip.pose(first_frame));
        let strands = (1..).zip(&scene.strands).map(|(index, settings)| {
            SoftBodyDescriptor::from_strands(settings, &body, scene.seed ^ (index << 32))
        });
        let cloth = scene.cloth.iter().map(|cloth| SoftBodyDescriptor::from_cloth(cloth, &body));
        let descriptors = strands.chain(cloth).chain(
            scene.chains.iter().map(|settings| SoftBodyDescriptor::from_chain(settings, &body, &world)),
        );
        let soft_bodies = (descriptors.zip(scene.system_names().skip(scene.particles.len())))
            .map(|(descriptor, name)| {
                Ok(SoftBody::new(descriptor?, Forces::for_system(name, scene, &body)?, scene.solver))
            })
            .collect::<Result<Vec<_>, Error>>()?;
        let kinds = scene.particles.iter().map(|settings| SystemKind::Particles(settings.draw));
        let kinds = kinds.chain(soft_bodies.iter().map(|soft_body| soft_body.descriptor.kind.clone()));
        let systems = scene.system_names().zip(kinds).map(|(name, kind)| System {
            name: name.into(),
            kind,
            max_point_count: 0,
            residuals: None,
        });
        let (systems, particles, settle_seconds) =
            (systems.collect(), ParticleSimulation::new(scene, &body)?, scene.solver.settle);
        let landmarks = rig.select_feature_joints(&clip.compute_bone_lengths());
        Ok(Self {
            body,
            landmarks,
            settle_seconds,
            systems,
            initial_particles: particles.clone(),
            particles,
            soft_bodies,
            initial_velocity,
            previous: None,
            time: 0.0,
        })
    }

    /// The simulated systems, in the order of `Scene::system_names`.
    pub fn systems(&self) -> &[System] {
        &self.systems
    }

    /// Returns the current state of one of [`Self::systems`]. It is empty before the first pose.
    pub fn snapshot(&self, system_index: usize) -> Snapshot {
        match system_index.checked_sub(self.particles.systems.len()) {
            _ if self.previous.is_none() => Snapshot::default(),
            Some(index) => Snapshot {
                positions: self.soft_bodies[index].compute_world_positions(),
                ..Snapshot::default()
            },
            None => self.particles.snapshot(system_index, self.time),
        }
    }

    /// Rotates the joints of spring chains to their simulated positions. Call it on a copy of the last pose.
    pub fn apply_spring_chains(&self, pose: &mut PoseMut<'_>) {
        for soft_body in self.soft_bodies.iter().filter(|_| self.previous.is_some()) {
            if let SystemKind::Chain(joints) = &soft_body.descriptor.kind {
                aim_chain(self.body.take.clip.skeleton(), pose, joints, &soft_body.compute_world_positions());
            }
        }
    }

    /// Resets the simulation to its initial state. The next pose is treated as the first.
    pub fn restart(&mut self) {
        (self.particles, self.previous, self.time) = (self.initial_particles.clone(), None, 0.0);
    }

    /// Advances to `pose`, `seconds` after the previous one. The scene settles on the first pose.
    ///
    /// `contact_mask` has one bit per foot in ground contact, as returned by
    /// [`Contacts::bitmask`](gambol_motion::Contacts::bits). Attached systems are teleported with the body, and
    /// settle again after a cut to a very different pose. A time step of zero leaves the state unchanged.
    pub fn advance(&mut self, pose: PoseRef<'_>, contact_mask: u8, seconds: f64) -> Result<(), Error> {
        let Take { clip, rig, .. } = &self.body.take;
        if pose.rotations.len() != clip.skeleton().joint_count() || !(0.0..=10.0).contains(&seconds) {
            return Err(Error::InvalidFrame);
        }
        let (world, root_transform) = (
            clip.skeleton().compute_world_transforms(pose),
            rig.compute_root_transform(clip.skeleton(), pose),
        );
        if !rig.body_joints.iter().all(|&joint| world[joint].transform_point(Vec3::x()).norm() < 1e6) {
            return Err(Error::InvalidPose(self.time + seconds));
        }
        let mut current = CharacterState {
            world,
            root_transform,
            velocity: root_transform.to_transform().rotation * self.initial_velocity,
            contact_mask,
        };
        match self.previous.take() {
            None => {
                self.settle_soft_bodies(&current);
                run_preroll(&self.body, &current, [0.0, f64::from(self.settle_seconds)], |interval| {
                    self.particles.advance(interval)
                })?;
            }
            Some(previous) if seconds < 1e-6 => current = previous,
            Some(previous) => self.step_to_pose(previous, &mut current, seconds)?,
        }
        self.previous = Some(current);
        self.update_statistics()
    }

    fn step_to_pose(
        &mut self,
        mut previous: CharacterState,
        current: &mut CharacterState,
        seconds: f64,
    ) -> Result<(), Error> {
        let (rig, dt) = (self.body.take.rig.clone(), seconds as f32);
        let (pelvis, max_angle) = (rig.pelvis, TELEPORT_ANGLE + MAX_ANGULAR_SPEED * dt);
        let prediction_error =
            current.world[pelvis].position - previous.world[pelvis].position - previous.velocity * dt;
        let has_teleported = prediction_error.norm()
            > TELEPORT_DISTANCE * rig.scale() + MAX_PELVIS_ACCELERATION * dt * dt
            || angle_between(previous.world[pelvis].rotation, current.world[pelvis].rotation) > max_angle;
        // The root yaw can change abruptly while a body rolls on its side, so it is used only after a
        // teleport.
        let rotation = if has_teleported {
            current.root_transform * previous.root_transform.inverse()
        } else {
            Placement::default()
        };
        let rotation = rotation.to_transform().rotation;
        // Transform that puts the previous pose one step's displacement behind the current one, with the same
        // heading.
        let translation = current.world[pelvis].position
            - rotation * (previous.world[pelvis].position + previous.velocity * dt);
        let alignment = Transform { rotation, position: translation };
        let landmark_displacement = |&joint: &usize| {
            (current.world[joint].position
                - rotation * previous.velocity * dt
                - alignment.transform_point(previous.world[joint].position))
            .norm()
        };
        let mean_displacement =
            self.landmarks.iter().map(landmark_displacement).sum::<f32>() / self.landmarks.len() as f32;
        let is_cut = mean_displacement > (TELEPORT_DISTANCE / 2.0 + MAX_MEAN_JOINT_SPEED * dt) * rig.scale();
        if is_cut || has_teleported {
            previous.apply_transform(alignment);
            self.particles.teleport(alignment);
            self.soft_bodies.iter_mut().for_each(|soft_body| soft_body.apply_transform(alignment));
        }
        current.velocity = (current.world[pelvis].position - previous.world[pelvis].position) / dt;
        if is_cut {
            previous.world = translate_joints(&current.world, current.velocity * -dt);
        }
        let interval = PoseInterval {
            body: &self.body,
            world_transforms: [&previous.world, &current.world],
            start: self.time,
            seconds,
        };
        self.particles.advance(&interval)?;
        self.time += seconds;
        for soft_body in &mut self.soft_bodies {
            let [from, to] = interval
                .world_transforms
                .map(|world| soft_body.descriptor.attachment.compute_world_transform(world).rotation);
            if is_cut && soft_body.descriptor.attachment.joint.is_some()
                || angle_between(from, to) > max_angle
            {
                settle_soft_body(soft_body, &self.body, current, [self.time, f64::from(self.settle_seconds)]);
            } else {
                soft_body.advance(&interval);
            }
        }
        let touchdowns = rig
            .legs()
            .enumerate()
            .filter(|(foot, _)| (current.contact_mask & !previous.contact_mask) >> foot & 1 == 1);
        for (_, leg) in touchdowns.filter(|_| !self.particles.systems.is_empty()) {
            let points = || leg.contact_joints().map(|joint| current.world[joint].position);
            let centroid = points().sum::<Vec3>() / points().count() as f32;
            let height =
                points().map(|point| point.y).fold(f32::INFINITY, f32::min).max(self.body.floor_height);
            self.particles.footfalls.push(SpawnSource::from_position_velocity(
                unproject_from_ground(project_to_ground(centroid), height),
                unproject_from_ground(project_to_ground(current.velocity), 0.0),
            ));
        }
        Ok(())
    }

    fn settle_soft_bodies(&mut self, state: &CharacterState) {
        let times = [self.time, f64::from(self.settle_seconds)];
        self.soft_bodies
            .iter_mut()
            .for_each(|soft_body| settle_soft_body(soft_body, &self.body, state, times));
    }

    fn update_statistics(&mut self) -> Result<(), Error> {
        let (particle_systems, soft_systems) = self.systems.split_at_mut(self.particles.systems.len());
        for (system, particle_system) in particle_systems.iter_mut().zip(&self.particles.systems) {
            system.max_point_count = system.max_point_count.max(particle_system.len());
        }
        for (system, soft_body) in soft_systems.iter_mut().zip(&self.soft_bodies) {
            let message =
                || format!("{:?} diverged; increase `soft_steps` or reduce the forces", system.name);
            if !soft_body.is_finite() {
                return Err(SceneTable("[solver]".into()).build_error("soft_steps", message()));
            }
            let ConstraintResiduals { max_stretch, max_penetration } = system.residuals.unwrap_or_default();
            system.residuals = Some(ConstraintResiduals {
                max_stretch: max_stretch.max(soft_body.residuals.max_stretch),
                max_penetration: max_penetration.max(soft_body.residuals.max_penetration),
            });
            system.max_point_count = soft_body.len();
        }
        Ok(())
    }

    /// Rewinds from a loop's last frame to its first, which is the same pose transformed by `displacement`.
    pub(crate) fn rewind(&mut self, displacement: Placement) {
        self.time = 0.0;
        self.particles.rewind(displacement.to_transform());
        self.soft_bodies
            .iter_mut()
            .for_each(|soft_body| soft_body.apply_transform(displacement.to_transform()));
        if let Some(previous) = &mut self.previous {
            previous.apply_transform(displacement.to_transform());
            previous.root_transform = displacement * previous.root_transform;
        }
    }

    /// Returns, for each system, whether it follows the character's root motion.
    pub(crate) fn iter_follows_body(&self) -> impl Iterator<Item = bool> {
        let soft_bodies =
            self.soft_bodies.iter().map(|soft_body| soft_body.descriptor.attachment.joint.is_some());
        self.particles.systems.iter().map(|particle_system| particle_system.follows_body).chain(soft_bodies)
    }
}

fn translate_joints(world: &[Transform], offset: Vec3) -> Vec<Transform> {
    world.iter().map(|joint| Transform { position: joint.position + offset, ..*joint }).collect()
}

/// Simulates `seconds` of pre-roll that stop at time `end`. The body holds one pose and translates at its
/// horizontal velocity to its position in `target`, so cloth is already in steady state in a clip that starts
/// at full speed.
fn run_preroll<E>(
    body: &KinematicBody,
    target: &CharacterState,
    [end, seconds]: [f64; 2],
    mut advance: impl FnMut(&PoseInterval<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let step_count = (seconds as f32 * SETTLING_FRAME_RATE).ceil() as usize;
    let dt = seconds / step_count as f64;
    let pose_before = |steps_before_end: usize| {
        translate_joints(
            &target.world,
            unproject_from_ground(project_to_ground(target.velocity), 0.0)
                * -(dt * steps_before_end as f64) as f32,
        )
    };
    (1..=step_count).rev().try_for_each(|remaining_steps| {
        advance(&PoseInterval {
            body,
            world_transforms: [&pose_before(remaining_steps), &pose_before(remaining_steps - 1)],
            start: end - dt * remaining_steps as f64,
            seconds: dt,
        })
    })
}

fn settle_soft_body(soft_body: &mut SoftBody, body: &KinematicBody, state: &CharacterState, times: [f64; 2]) {
    let velocity = unproject_from_ground(project_to_ground(state.velocity), 0.0);
    soft_body.reset(&translate_joints(&state.world, velocity * -times[1] as f32), velocity);
    let Ok(()) = run_preroll::<!>(body, state, times, |interval| {
        soft_body.advance(interval);
        Ok(())
    });
}
