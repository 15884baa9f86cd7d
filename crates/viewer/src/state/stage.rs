//! Composes the scene of each frame. Every figure's floor is at Y = 0.

use gambol::motion::math::{project_to_ground, unproject_from_ground};
use gambol::motion::{Clip, Contacts, CoordinateSystem, PoseRef, Rig, Transform, Vec3};
use gambol::picture::{Capsule, Colour, ColourScheme, Decal, Figure, Floor, Line, Point, Scene};

use super::graph_player::GraphPlayer;
use super::{Layout, Overlay, Viewer};

/// The length of a trail before and after the playhead.
const TRAIL_SECONDS: [f64; 2] = [1.0, 0.5];
/// The times of the ghost poses relative to the playhead.
const GHOST_OFFSETS_SECONDS: [f64; 4] = [-0.9, -0.6, -0.3, 0.3];
/// Fade-out duration of a footprint in a graph walk.
const FOOTPRINT_FADE_SECONDS: f32 = 3.0;
const CONTACT_COLOUR: Colour = Colour::hex(0x22b573);
pub const HIGHLIGHT_COLOUR: Colour = Colour::hex(0xe0409a);
pub const AXIS_COLOURS: [Colour; 3] = [Colour::hex(0xf0525c), Colour::hex(0x72bf3a), Colour::hex(0x4b8ff7)];
const PALETTE: [u32; 7] = [0x3b97d9, 0xf58f3c, 0x4db892, 0xd9668f, 0x9480d6, 0xe3bf45, 0x7189a6];

/// Returns the colour that identifies the clip or walker at `index`.
pub fn get_palette_colour(index: usize) -> Colour {
    Colour::hex(PALETTE[index % PALETTE.len()])
}

fn create_uniform_colours(colour: Colour) -> ColourScheme {
    ColourScheme {
        trunk: colour,
        left: colour,
        right: colour,
        face: ColourScheme::default().face.with_opacity(colour.opacity),
    }
}

/// A figure at one frame of its motion.
pub struct FigureInstance<'a> {
    pub clip: &'a Clip,
    rig: &'a Rig,
    /// The coordinate system of the source file.
    coordinate_system: CoordinateSystem,
    figure: &'a Figure,
    contacts: &'a Contacts,
    frame: f64,
    transform: Transform,
    colours: ColourScheme,
    pub selected_joint: Option<usize>,
    is_graph_walk: bool,
}

impl Viewer {
    /// Replaces the contents of `scene` with the current frame.
    pub fn compose(&self, scene: &mut Scene) {
        scene.clear();
        let actor =
            self.active_graph().map(GraphPlayer::actor).or(self.clips.first().map(|first| &first.actor));
        scene.floor = Floor { height: 0.0, ..actor.map_or_default(|actor| actor.floor()) };
        for (index, instance) in self.collect_figures().into_iter().enumerate() {
            let active_simulation = self.effects.active.as_ref().filter(|_| index == 0);
            let world = active_simulation.map_or_else(
                || instance.compute_world_transforms(0.0),
                |active_simulation| instance.transform_pose(active_simulation.pose.view()),
            );
            instance.add_to_scene(scene, &world, &self.overlays);
            if let Some(active_simulation) = active_simulation {
                scene.add_simulation(&active_simulation.simulation, instance.transform);
            }
        }
        match self.active_graph() {
            Some(graph_player) => add_crowd_and_goal(scene, graph_player),
            None => self.add_clip_footprints(scene),
        }
    }

    /// Returns the figures that get overlays: the visible clips, or a graph's lead walker.
    pub(crate) fn collect_figures(&self) -> Vec<FigureInstance<'_>> {
        if let Some(graph_player) = self.active_graph() {
            let (actor, (motion, frame)) = (graph_player.actor(), graph_player.current_motion());
            return vec![FigureInstance {
                clip: &motion.clip,
                rig: &actor.take().rig,
                coordinate_system: actor.take().space,
                figure: actor.figure(),
                contacts: &motion.contacts,
                frame,
                transform: Transform { position: Vec3::y() * -actor.floor().height, ..Transform::default() },
                colours: actor.colours,
                selected_joint: None,
                is_graph_walk: true,
            }];
        }
        let clips = &self.clips;
        let is_overlaid = clips.visible.len() > 1 && clips.layout == Layout::Overlaid;
        let instances = clips.visible.iter().enumerate().map(|(index, visible_clip)| {
            let version = clips.active_version(visible_clip);
            let (take, default_colours) = (version.take(), version.actor.colours);
            let trunk = get_clip_colour(index);
            FigureInstance {
                clip: &take.clip,
                rig: &take.rig,
                coordinate_system: take.space,
                figure: version.actor.figure(),
                contacts: &version.report.contacts,
                frame: clips.seconds.min(take.clip.duration()) * take.clip.frame_rate(),
                transform: clips.compute_transform(index),
                colours: if is_overlaid {
                    create_uniform_colours(trunk)
                } else {
                    ColourScheme { trunk, ..default_colours }
                },
                selected_joint: clips.curves.as_ref().map(|curves| curves.joint).filter(|_| index == 0),
                is_graph_walk: false,
            }
        });
        instances.collect()
    }

    fn add_clip_footprints(&self, scene: &mut Scene) {
        let visible_clips =
            self.clips.visible.iter().filter(|_| self.overlays.contains(&Overlay::Footprints));
        for (index, visible_clip) in visible_clips.enumerate() {
            let (actor, transform) =
                (&self.clips.active_version(visible_clip).actor, self.clips.compute_transform(index));
            let decals = actor.create_footprints(self.clips.seconds.min(actor.take().clip.duration()));
            let transform_decal = |decal: Decal| Decal {
                ends: decal
                    .ends
                    .map(|end| project_to_ground(transform.transform_point(unproject_from_ground(end, 0.0)))),
                ..decal
            };
            scene.decals.extend(decals.map(transform_decal));
        }
    }
}

/// Returns the colour of the trunk and the caption of the visible clip at `index`.
pub fn get_clip_colour(index: usize) -> Colour {
    if index == 0 { ColourScheme::default().trunk } else { get_palette_colour(index + 1) }
}

fn add_crowd_and_goal(scene: &mut Scene, graph_player: &GraphPlayer) {
    let actor = graph_player.actor();
    let (skeleton, scale) = (actor.take().clip.skeleton(), actor.take().rig.scale());
    let (mut pose, mut world) = (skeleton.rest_pose().to_pose(), Vec::new());
    for (index, member) in graph_player.crowd().iter().enumerate() {
        member.walker.motion.clip.sample_into(member.walker.frame, &mut pose.view_mut());
        skeleton.compute_world_transforms_into(pose.view(), &mut world);
        let offset = unproject_from_ground(member.offset, -actor.floor().height);
        world.iter_mut().for_each(|joint| joint.position += offset);
        actor.figure().add_to_scene(scene, &world, &create_uniform_colours(get_palette_colour(index)));
    }
    if let Some(goal) = graph_player.goal() {
        let create_disc = |radius: f32| Decal {
            ends: [goal; 2],
            radius: radius * scale,
            colour: HIGHLIGHT_COLOUR.with_opacity(0.4),
        };
        scene.decals.extend([0.3, 0.1].map(create_disc));
    }
}

impl FigureInstance<'_> {
    /// Computes the world transform of every joint at `seconds` relative to the playhead.
    pub fn compute_world_transforms(&self, seconds: f64) -> Vec<Transform> {
        self.transform_pose(self.clip.sample(self.frame / self.clip.frame_rate() + seconds).view())
    }

    fn transform_pose(&self, pose: PoseRef<'_>) -> Vec<Transform> {
        self.clip
            .skeleton()
            .compute_world_transforms(pose)
            .into_iter()
            .map(|joint| self.transform * joint)
            .collect()
    }

    fn compute_joint_position(&self, frame: usize, joint: usize) -> Vec3 {
        self.transform.transform_point(
            self.clip.skeleton().compute_world_transform(self.clip.pose(frame), joint).position,
        )
    }

    fn add_to_scene(&self, scene: &mut Scene, world: &[Transform], overlays: &[Overlay]) {
        // Joint axes start inside the body, so it is translucent while they are shown.
        let opacity = if overlays.contains(&Overlay::Axes) { 0.4 } else { 1.0 };
        scene.capsules.extend(
            self.figure
                .compute_capsules(world, &self.colours)
                .map(|capsule| Capsule { colour: capsule.colour.with_opacity(opacity), ..capsule }),
        );
        for overlay in overlays {
            match overlay {
                Overlay::Axes => self.add_axes(scene, world),
                Overlay::Trails => self.add_trails(scene),
                Overlay::Ghosts => self.add_ghosts(scene),
                Overlay::Contacts => self.add_contacts(scene, world),
                // A clip's footprints come from its actor.
                Overlay::Footprints if self.is_graph_walk => self.add_footprints(scene),
                Overlay::Footprints | Overlay::Names => {}
            }
        }
    }

    fn add_axes(&self, scene: &mut Scene, world: &[Transform]) {
        let joints = world.iter().enumerate().filter(|&(joint, _)| !self.clip.skeleton().is_end(joint));
        for (_, joint) in joints {
            scene.lines.extend(AXIS_COLOURS.into_iter().enumerate().map(|(axis, colour)| {
                let tip =
                    joint.transform_point(self.coordinate_system.convert_direction(
                        CoordinateSystem::STANDARD,
                        Vec3::ith(axis, 0.08 * self.rig.scale()),
                    ));
                Line { ends: [joint.position, tip], width: 2.0, colour }
            }));
        }
    }

    fn add_trails(&self, scene: &mut Scene) {
        let [past_frames, future_frames] = TRAIL_SECONDS.map(|seconds| seconds * self.clip.frame_rate());
        let frames = (self.frame - past_frames) as usize
            ..((self.frame + future_frames) as usize + 1).min(self.clip.frame_count());
        let end_effectors = self.rig.limbs.iter().map(|limb| (limb.end, self.colours.limb_colour(limb.side)));
        for (joint, colour) in end_effectors.chain(self.selected_joint.map(|joint| (joint, HIGHLIGHT_COLOUR)))
        {
            let path: Vec<Vec3> =
                frames.clone().map(|frame| self.compute_joint_position(frame, joint)).collect();
            scene.lines.extend(frames.clone().zip(path.windows(2)).map(|(frame, segment)| {
                let frame_offset = frame as f64 - self.frame;
                let opacity = 1.0 - (frame_offset / future_frames).max(-frame_offset / past_frames) as f32;
                Line {
                    ends: [segment[0], segment[1]],
                    width: 2.5,
                    colour: colour.with_opacity(opacity.max(0.0)),
                }
            }));
        }
    }

    fn add_ghosts(&self, scene: &mut Scene) {
        let current_seconds = self.frame / self.clip.frame_rate();
        for seconds in GHOST_OFFSETS_SECONDS
            .into_iter()
            .filter(|seconds| (0.0..=self.clip.duration()).contains(&(current_seconds + seconds)))
        {
            let colour = if seconds < 0.0 { Colour::hex(0x6f86ad) } else { CONTACT_COLOUR };
            let colours = create_uniform_colours(colour.with_opacity(0.42 - 0.28 * seconds.abs() as f32));
            self.figure.add_to_scene(scene, &self.compute_world_transforms(seconds), &colours);
        }
    }

    fn add_contacts(&self, scene: &mut Scene, world: &[Transform]) {
        let frame = self.frame.round() as usize;
        for (foot, leg) in self.rig.legs().enumerate() {
            if frame < self.contacts.frame_count() && self.contacts.is_planted(frame, foot) {
                let project_to_floor =
                    |joint: usize| unproject_from_ground(project_to_ground(world[joint].position), 0.0);
                let create_point =
                    |joint| Point { position: project_to_floor(joint), size: 12.0, colour: CONTACT_COLOUR };
                scene.points.extend(leg.contact_joints().map(create_point));
            }
        }
    }

    fn add_footprints(&self, scene: &mut Scene) {
        let (end_frame, fade_frames) =
            (self.frame as usize + 1, self.clip.seconds_to_frames(FOOTPRINT_FADE_SECONDS));
        let start_frame = end_frame.saturating_sub(fade_frames);
        let recent = self.contacts.slice(start_frame..end_frame.min(self.contacts.frame_count()));
        for (foot, leg) in self.rig.legs().enumerate() {
            for stance in recent.stances(foot) {
                let get_ground_position = |joint| {
                    project_to_ground(
                        self.compute_joint_position(start_frame + stance.start.midpoint(stance.end), joint),
                    )
                };
                let age = (recent.frame_count() - stance.end) as f32 / fade_frames as f32;
                scene.decals.push(Decal {
                    ends: [
                        get_ground_position(leg.end),
                        get_ground_position(leg.contact_joints().last().unwrap_or(leg.end)),
                    ],
                    radius: 0.08 * self.rig.scale(),
                    colour: self.colours.limb_colour(leg.side).with_opacity(0.35 * (1.0 - age)),
                });
            }
        }
    }
}
