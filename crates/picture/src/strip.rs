//! Poses of a clip laid out in a row, as in a chronophotograph.

use std::ops::RangeInclusive;

use gambol_motion::math::{project_to_ground, rotation_from_yaw, unproject_from_ground};
use gambol_motion::{Transform, Vec3};
use rayon::prelude::*;

use crate::camera::Aabb;
use crate::options::{create_captions, unify_scales};
use crate::{Actor, Camera, Decal, Floor, Image, PictureError, Quality, RenderOptions, Scene, Size, effects};

/// Further poses wrap to the next row.
const MAX_POSES_PER_ROW: usize = 12;
const DEFAULT_ROW_HEIGHT: usize = 300;
/// Ratio of the row's view height to the figure's height, with a margin for the frame numbers.
const VIEW_HEIGHT_FACTOR: f32 = 1.32;

/// The primitives and bounds of one pose.
struct PoseScene {
    frame: usize,
    scene: Scene,
    /// In world space rotated by the camera's azimuth.
    bounds: Aabb,
}

impl PoseScene {
    fn new(actor: &Actor, frame: usize, azimuth: f32) -> Self {
        let take = actor.take();
        let to_view =
            Transform { rotation: rotation_from_yaw(-azimuth), position: Vec3::y() * -actor.floor().height };
        let mut world = actor.compute_world_transforms(frame as f64 / take.clip.frame_rate());
        world.iter_mut().for_each(|joint| *joint = to_view * *joint);

        let mut scene = Scene::default();
        actor.figure().add_to_scene(&mut scene, &world, &actor.colours);
        let seconds = frame as f64 / take.clip.frame_rate();
        let extent =
            actor.bake.as_ref().and_then(|bake| effects::compute_bake_bounds(bake, seconds, to_view));
        actor.bake.iter().for_each(|bake| scene.add_bake(bake, seconds, to_view));
        let transform_decal = |decal: Decal| Decal {
            ends: decal
                .ends
                .map(|end| project_to_ground(to_view.transform_point(unproject_from_ground(end, 0.0)))),
            ..decal
        };
        scene.decals.extend(actor.create_contact_decals(frame).map(transform_decal));
        let fallback_bounds = Aabb { min: Vec3::zeros(), max: Vec3::repeat(take.rig.height) };
        Self {
            frame,
            bounds: Aabb::from_capsules(scene.capsules.iter().copied().chain(extent))
                .unwrap_or(fallback_bounds),
            scene,
        }
    }

    /// Adds the pose to `scene`, centred at `x`.
    fn add_to_scene(&self, scene: &mut Scene, x: f32) {
        let offset = unproject_from_ground(-project_to_ground(self.bounds.centre()), 0.0) + Vec3::x() * x;
        for mut capsule in self.scene.capsules.iter().copied() {
            capsule.ends = capsule.ends.map(|end| end + offset);
            scene.capsules.push(capsule);
        }
        scene.add_translated(&self.scene, offset);
        let translate_decal =
            |decal: &Decal| Decal { ends: decal.ends.map(|end| end + project_to_ground(offset)), ..*decal };
        scene.decals.extend(self.scene.decals.iter().map(translate_decal));
    }
}

/// Returns up to `count` distinct frame indices, evenly spaced over `time_range`.
fn sample_frames(time_range: &RangeInclusive<f64>, frame_rate: f64, count: usize) -> Vec<usize> {
    let get_fraction = |index: usize| if count == 1 { 0.0 } else { index as f64 / (count - 1) as f64 };
    let get_frame = |index| {
        ((time_range.start() + (time_range.end() - time_range.start()) * get_fraction(index)) * frame_rate)
            .round() as usize
    };
    let mut frames = Vec::from_fn(count, get_frame);
    frames.dedup();
    frames
}

/// Renders up to `pose_count` evenly spaced, numbered frames of each actor, with a row for each actor.
pub fn strip(actors: &[Actor], options: &RenderOptions, pose_count: usize) -> Result<Image, PictureError> {
    let time_ranges = options.compute_time_ranges(actors)?;
    let rows_per_actor = pose_count.div_ceil(MAX_POSES_PER_ROW);
    if pose_count == 0 || rows_per_actor.saturating_mul(actors.len()) > RenderOptions::MAX_ACTORS {
        return Err(PictureError::PoseCount {
            pose_count,
            max_count: RenderOptions::MAX_ACTORS / actors.len() * MAX_POSES_PER_ROW,
        });
    }
    let poses: Vec<Vec<PoseScene>> = (actors.iter().zip(&time_ranges))
        .map(|(actor, time_range)| {
            let azimuth = options.compute_azimuth(actor, time_range);
            let frames = sample_frames(time_range, actor.take().clip.frame_rate(), pose_count);
            frames.into_iter().map(|frame| PoseScene::new(actor, frame, azimuth)).collect()
        })
        .collect();
    let max_pose_count = poses.iter().map(Vec::len).max().unwrap_or(1);
    let column_count = max_pose_count.div_ceil(max_pose_count.div_ceil(MAX_POSES_PER_ROW));

    // The maximum width, height and depth of each actor's poses.
    let extents: Vec<Vec3> = (poses.iter())
        .map(|poses| {
            let get_extent = |PoseScene { bounds, .. }: &PoseScene| {
                unproject_from_ground(project_to_ground(bounds.max - bounds.min), bounds.max.y)
            };
            poses.iter().fold(Vec3::repeat(1e-6), |max_extent, pose| max_extent.sup(&get_extent(pose)))
        })
        .collect();
    let mut view_heights: Vec<f32> = extents
        .iter()
        .map(|extent| {
            options.compute_projected_height(extent.y, extent.z / 2.0).max(0.7 * extent.x)
                * VIEW_HEIGHT_FACTOR
        })
        .collect();
    unify_scales(&mut view_heights);
    let aspects = extents.iter().zip(&view_heights).map(|(extent, height)| extent.x / height + 0.05);
    let aspect = aspects.fold(0.3, f32::max) * (column_count as f32 + 0.3);
    let default_size =
        Size { width: (aspect * DEFAULT_ROW_HEIGHT as f32) as usize, height: DEFAULT_ROW_HEIGHT };
    let size = options.size.unwrap_or(default_size).validate()?;
    // If the requested row is narrow, scale the figures down to limit their overlap.
    let zoom_out = (0.88 * aspect * size.height as f32 / size.width as f32).max(1.0);

    let (names, mut rows) = (create_captions(actors), Vec::new());
    for row_index in 0..max_pose_count.div_ceil(column_count) {
        for (index, actor) in actors.iter().enumerate() {
            let name = names[index];
            let (floor, view_height) =
                (Floor { height: 0.0, ..actor.floor() }, view_heights[index] * zoom_out);
            rows.extend(poses[index].chunks(column_count).nth(row_index).map(|poses| Row {
                name,
                poses,
                floor,
                view_height,
            }));
        }
    }
    let mut image = Image::blank(Size { height: size.height * rows.len(), ..size }.validate()?);
    let row_images: Vec<Image> = rows.par_iter().map(|row| row.draw(options, size, column_count)).collect();
    row_images.iter().enumerate().for_each(|(index, row)| image.blit(row, 0, index * size.height));
    Ok(image)
}

struct Row<'a> {
    name: &'a str,
    poses: &'a [PoseScene],
    floor: Floor,
    /// The vertical extent of the row in metres.
    view_height: f32,
}

impl Row<'_> {
    fn draw(&self, options: &RenderOptions, size: Size, column_count: usize) -> Image {
        let view_width = self.view_height * size.width as f32 / size.height as f32;
        let get_column_fraction = |column: usize| (column as f32 + 0.65) / (column_count as f32 + 0.3);
        let mut scene = Scene { floor: self.floor, ..Scene::default() };
        for (column, pose) in self.poses.iter().enumerate() {
            pose.add_to_scene(&mut scene, (get_column_fraction(column) - 0.5) * view_width);
        }
        // At this distance the projection is nearly orthographic, so all poses have the same view angle.
        let (distance, elevation) =
            (4.0 * view_width.max(self.view_height), options.view.elevation_degrees.to_radians());
        let camera = Camera {
            target: Vec3::y() * 0.33 * self.view_height * elevation.cos(),
            distance,
            azimuth: 0.0,
            elevation,
            field_of_view: 2.0 * (self.view_height / 2.0 / distance).atan(),
        };
        let mut image = scene.draw(&camera, size, Quality::Still);
        image.draw_text(self.name, 8, 2);
        for (column, pose) in self.poses.iter().enumerate() {
            let text = format!("{}f", pose.frame);
            let centre_x = (get_column_fraction(column) * size.width as f32) as usize;
            image.draw_text(
                &text,
                centre_x.saturating_sub(Image::measure_text_width(&text) / 2),
                size.height.saturating_sub(20),
            );
        }
        image
    }
}
