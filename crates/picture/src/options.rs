//! Options common to films and strips: time range, view angle and scale.

use std::ops::RangeInclusive;
use std::str::FromStr;

use gambol_motion::{TimeRange, Vec2};

use crate::{Actor, PictureError, Size};

/// The direction from which a figure is viewed.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ViewAngle {
    /// Relative to the figure's mean heading: 0 shows its front, and 90 its right side.
    pub azimuth_degrees: f32,
    /// Above the horizontal, from 0 to 90.
    pub elevation_degrees: f32,
}

impl ViewAngle {
    /// The named views. The first is the default.
    pub const PRESETS: [(&'static str, Self); 7] = [
        ("three-quarter", Self { azimuth_degrees: 55.0, elevation_degrees: 13.0 }),
        ("front", Self { azimuth_degrees: 0.0, elevation_degrees: 8.0 }),
        ("side", Self { azimuth_degrees: 90.0, elevation_degrees: 8.0 }),
        ("right", Self { azimuth_degrees: 90.0, elevation_degrees: 8.0 }),
        ("left", Self { azimuth_degrees: -90.0, elevation_degrees: 8.0 }),
        ("back", Self { azimuth_degrees: 180.0, elevation_degrees: 8.0 }),
        ("top", Self { azimuth_degrees: 90.0, elevation_degrees: 80.0 }),
    ];
}

impl Default for ViewAngle {
    fn default() -> Self {
        Self::PRESETS[0].1
    }
}

impl FromStr for ViewAngle {
    type Err = PictureError;

    /// Parses a preset name, `AZIMUTH` or `AZIMUTH,ELEVATION`.
    fn from_str(text: &str) -> Result<Self, PictureError> {
        let preset = Self::PRESETS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
        let angles: Option<Vec<f32>> = text.split(',').map(|angle| angle.trim().parse().ok()).collect();
        let view = match angles.as_deref() {
            Some(&[azimuth_degrees]) => Some(Self { azimuth_degrees, ..Self::default() }),
            Some(&[azimuth_degrees, elevation_degrees]) => Some(Self { azimuth_degrees, elevation_degrees }),
            _ => preset.map(|&(_, view)| view),
        };
        view.filter(|view| view.azimuth_degrees.is_finite() && (0.0..=90.0).contains(&view.elevation_degrees))
            .ok_or_else(|| PictureError::InvalidView {
                text: text.to_owned(),
                preset_names: Self::PRESETS.map(|(name, _)| name).into(),
            })
    }
}

/// The time range, view and image size with which each clip is rendered.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RenderOptions {
    /// The start defaults to the first frame, or the second after a synthetic rest frame. The end is clamped
    /// to the clip's duration.
    pub range: TimeRange,
    /// The view angle.
    pub view: ViewAngle,
    /// The size in pixels of one clip's panel in a film, or of one row of a strip.
    pub size: Option<Size>,
}

impl RenderOptions {
    /// The maximum number of clips in one image.
    pub const MAX_ACTORS: usize = 24;

    /// Checks that one image can show `clip_count` clips. Call it before loading them.
    pub fn check_clip_count(clip_count: usize) -> Result<(), PictureError> {
        (1..=Self::MAX_ACTORS)
            .contains(&clip_count)
            .ok_or(PictureError::ClipCount { clip_count, max_count: Self::MAX_ACTORS })
    }

    /// Computes each actor's time range in seconds.
    pub(crate) fn compute_time_ranges(
        &self,
        actors: &[Actor],
    ) -> Result<Vec<RangeInclusive<f64>>, PictureError> {
        Self::check_clip_count(actors.len())?;
        let compute_range = |actor: &Actor| {
            let (take, frame_rate, duration) =
                (actor.take(), actor.take().clip.frame_rate(), actor.take().clip.duration());
            let to = self.range.end.map_or(duration, |to| to.to_seconds(frame_rate).min(duration));
            let default_start = (f64::from(take.has_rest_frame) / frame_rate).min(to);
            let from = self.range.start.map_or(default_start, |from| from.to_seconds(frame_rate));
            if !(0.0..=to + 1e-9).contains(&from) {
                return Err(PictureError::EmptyRange {
                    name: take.name.clone(),
                    frame_count: take.clip.frame_count(),
                    duration,
                });
            }
            Ok(from.min(to)..=to)
        };
        actors.iter().map(compute_range).collect()
    }

    /// Computes the camera azimuth in radians from the actor's mean heading over `time_range`.
    pub(crate) fn compute_azimuth(&self, actor: &Actor, time_range: &RangeInclusive<f64>) -> f32 {
        const SAMPLE_COUNT: usize = 32;
        let take = actor.take();
        let sample_heading = |sample: usize| {
            let seconds = time_range.start()
                + (time_range.end() - time_range.start()) * sample as f64 / SAMPLE_COUNT as f64;
            let yaw =
                take.rig.compute_root_transform(take.clip.skeleton(), take.clip.sample(seconds).view()).yaw
                    as f32;
            Vec2::new(yaw.sin(), yaw.cos())
        };
        let heading: Vec2 =
            (0..=SAMPLE_COUNT).map(sample_heading).filter(|heading| heading.x.is_finite()).sum();
        heading.x.atan2(heading.y) - self.view.azimuth_degrees.to_radians()
    }

    /// Computes the vertical extent in the image, in metres, of a figure with this `height` and `radius`.
    pub(crate) fn compute_projected_height(&self, height: f32, radius: f32) -> f32 {
        let (sin, cos) = self.view.elevation_degrees.to_radians().sin_cos();
        // At high elevations, the head and feet differ greatly in depth from the centre.
        (height * cos).hypot(2.0 * radius * sin).max(0.9 * height * sin)
    }
}

/// Returns each actor's caption: empty for a single actor, otherwise its file name, or its full name if the
/// file name is ambiguous.
pub(crate) fn create_captions(actors: &[Actor]) -> Vec<&str> {
    let names = actors.iter().map(|actor| actor.take().name.as_str());
    let get_caption = |name| {
        let get_file_name = |name| str::rsplit(name, ['/', '\\']).next().unwrap_or(name);
        let is_ambiguous =
            names.clone().any(|other| other != name && get_file_name(other) == get_file_name(name));
        if is_ambiguous { name } else { get_file_name(name) }
    };
    if actors.len() == 1 { vec![""] } else { names.clone().map(get_caption).collect() }
}

/// Gives figures of similar size the same scale, so that they can be compared. Each element is the vertical
/// extent in metres that an image must cover.
pub(crate) fn unify_scales(view_heights: &mut [f32]) {
    let max_height = view_heights.iter().copied().fold(0.0, f32::max);
    view_heights
        .iter_mut()
        .filter(|height| **height > max_height / 3.0)
        .for_each(|height| *height = max_height);
}
