//! Rendering errors.

use std::ops::RangeInclusive;

/// Invalid render options, or a failure to encode or write the image.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum PictureError {
    #[error("invalid size {0:?}; expected WIDTHxHEIGHT, such as 640x480")]
    MalformedSize(String),
    #[error(
        "image size {width}x{height} is out of range; width and height must be between {} and {} pixels",
        range.start(), range.end()
    )]
    SizeOutOfRange { width: usize, height: usize, range: RangeInclusive<usize> },
    #[error(
        "invalid view {text:?}; use {}, or azimuth and elevation (0 to 90) in degrees, such as 30,20",
        preset_names.join(", ")
    )]
    InvalidView { text: String, preset_names: Vec<&'static str> },
    #[error(
        "GIF frame rate {frame_rate} is out of range; choose between {} and {} frames per second",
        range.start(), range.end()
    )]
    InvalidFrameRate { frame_rate: f64, range: RangeInclusive<f64> },
    #[error(
        "a duration of {seconds:.0} seconds exceeds the limit of {max_seconds}; choose a shorter time range"
    )]
    DurationTooLong { seconds: f64, max_seconds: f64 },
    #[error("expected from 1 to {max_count} clips in one image, got {clip_count}")]
    ClipCount { clip_count: usize, max_count: usize },
    #[error("expected from 1 to {max_count} poses per clip in this strip, got {pose_count}")]
    PoseCount { pose_count: usize, max_count: usize },
    #[error(
        "the time range selects no frame of {name}, which has {frame_count} frames and ends at {duration:.2}s"
    )]
    EmptyRange { name: String, frame_count: usize, duration: f64 },
    #[error(transparent)]
    Gif(#[from] gif::EncodingError),
    #[error(transparent)]
    Png(#[from] png::EncodingError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
