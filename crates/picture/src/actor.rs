//! A take with its fitted figure, floor and footprints.

use std::ops::Range;

use gambol_dynamics::Bake;
use gambol_motion::math::project_to_ground;
use gambol_motion::{Limb, Rig, Take, Transform};

use crate::{ColourScheme, Decal, Figure, Floor, Scene};

/// Fade-out duration of a footprint after the contact ends.
const FOOTPRINT_FADE_SECONDS: f64 = 2.0;
const FOOTPRINT_OPACITY: f32 = 0.42;

/// A take with the data that is precomputed to render it.
#[derive(Clone, Debug)]
pub struct Actor {
    take: Take,
    figure: Figure,
    floor: Floor,
    /// The contact frame ranges of each foot, in ascending order.
    stances: Vec<Vec<Range<usize>>>,
    /// Secondary motion baked on the take.
    pub(crate) bake: Option<Bake>,
    /// The colours of the figure.
    pub colours: ColourScheme,
}

impl Actor {
    /// Builds the figure of `take`, and detects its foot contacts and floor.
    pub fn new(take: Take) -> Self {
        let contacts = take.compute_contacts().into_owned();
        let figure = Figure::new(&take);
        let floor = Floor {
            height: gambol_motion::Floor::detect(&take.clip, &take.rig, &contacts).sole_height
                - figure.sole_depth(),
            // 0.5 m at the reference height, scaled by the power of two nearest to the rig's scale.
            square_size: 0.5 * (take.rig.height / Rig::REFERENCE_HEIGHT).log2().round().exp2(),
        };
        let stances = (0..contacts.foot_count()).map(|foot| contacts.stances(foot)).collect();
        Self { take, figure, floor, stances, bake: None, colours: ColourScheme::default() }
    }

    /// Creates an actor for the take of `bake` that also shows the baked secondary motion.
    pub fn with_bake(bake: Bake) -> Self {
        let actor = Self::new(bake.take.clone());
        Self { bake: Some(bake), ..actor }
    }

    /// The motion.
    pub fn take(&self) -> &Take {
        &self.take
    }

    /// The fitted body geometry.
    pub fn figure(&self) -> &Figure {
        &self.figure
    }

    /// The floor that the figure's soles rest on.
    pub fn floor(&self) -> Floor {
        self.floor
    }

    /// Computes the world transform of every joint at `seconds`.
    pub fn compute_world_transforms(&self, seconds: f64) -> Vec<Transform> {
        self.take.clip.skeleton().compute_world_transforms(self.take.clip.sample(seconds).view())
    }

    /// Builds the scene at `seconds`: floor, figure, secondary motion and footprints.
    pub fn scene(&self, seconds: f64) -> Scene {
        let mut scene = Scene { floor: self.floor, ..Scene::default() };
        self.figure.add_to_scene(&mut scene, &self.compute_world_transforms(seconds), &self.colours);
        self.bake.iter().for_each(|bake| scene.add_bake(bake, seconds, Transform::default()));
        scene.decals.extend(self.create_footprints(seconds));
        scene
    }

    /// Returns a decal for each planted foot, and fading decals for recent contacts. Each decal stays at the
    /// foot's mid-stance position, which makes footskate visible.
    pub fn create_footprints(&self, seconds: f64) -> impl Iterator<Item = Decal> {
        let clip = &self.take.clip;
        let frame = seconds * clip.frame_rate();
        self.take.rig.legs().zip(&self.stances).flat_map(move |(leg, stances)| {
            let started_stances =
                &stances[..stances.partition_point(|stance| stance.start as f64 <= frame + 0.5)];
            let stances_with_age = started_stances
                .iter()
                .rev()
                .map(move |stance| (stance, (frame + 0.5 - stance.end as f64) / clip.frame_rate()));
            stances_with_age.take_while(|&(_, age)| age < FOOTPRINT_FADE_SECONDS).filter_map(
                move |(stance, age)| {
                    let opacity_factor =
                        if age < 0.0 { 1.0 } else { 0.55 * (1.0 - age / FOOTPRINT_FADE_SECONDS) as f32 };
                    // A foot may shift during a long stance, so sample within 1 s of the current frame.
                    let (current_frame, frames_per_second) =
                        ((frame as usize).min(stance.end - 1), clip.seconds_to_frames(1.0));
                    let mid_stance = stance.start.midpoint(stance.end - 1);
                    self.create_foot_decal(
                        leg,
                        mid_stance.clamp(
                            current_frame.saturating_sub(frames_per_second),
                            current_frame + frames_per_second,
                        ),
                        opacity_factor,
                    )
                },
            )
        })
    }

    /// Returns a decal under each foot that is planted at `frame`.
    pub fn create_contact_decals(&self, frame: usize) -> impl Iterator<Item = Decal> {
        let feet = self.take.rig.legs().zip(&self.stances);
        let planted = feet.filter(move |(_, stances)| stances.iter().any(|stance| stance.contains(&frame)));
        planted.filter_map(move |(leg, _)| self.create_foot_decal(leg, frame, 1.0))
    }

    /// Returns `None` if the contact is above the floor.
    fn create_foot_decal(&self, leg: &Limb, frame: usize, opacity_factor: f32) -> Option<Decal> {
        let (clip, rig) = (&self.take.clip, &self.take.rig);
        let get_position = |joint| clip.skeleton().compute_world_transform(clip.pose(frame), joint).position;
        let (heel, toe) = (get_position(leg.end), get_position(leg.contact_joints().last()?));
        let is_on_floor =
            heel.y.min(toe.y) - self.floor.height < 0.12 * rig.scale() + self.figure.sole_depth();
        // Quadrupeds are digitigrade: the footprint starts at the ball of the foot.
        let heel = if rig.is_quadruped() { leg.ball.map_or(toe, get_position) } else { heel };
        is_on_floor.then(|| Decal {
            ends: [project_to_ground(heel), project_to_ground(toe.lerp(&heel, 0.1))],
            radius: 0.1 * rig.scale(),
            colour: self.colours.limb_colour(leg.side).with_opacity(FOOTPRINT_OPACITY * opacity_factor),
        })
    }
}
