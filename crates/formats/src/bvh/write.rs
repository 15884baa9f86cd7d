//! BVH writer, for a complete clip or a stream of frame blocks.

use std::borrow::Cow;
use std::io;

use fearless_simd::{Level, dispatch};
use gambol_motion::{Channel, Clip, Quat, SkeletonError, Vec3};

use super::MAX_MAGNITUDE;
use super::decimal::DecimalFormatter;
use super::euler::{EulerFilter, EulerTrack};
use super::layout::ChannelLayout;

/// Error writing a clip as BVH.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum WriteError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Skeleton(#[from] SkeletonError),
    #[error("joint {joint:?} has a non-finite or out-of-range value at frame {frame}")]
    NotFinite { joint: String, frame: usize },
    #[error("joint {0:?} needs a channel that is missing from the hierarchy already written")]
    MissingChannel(String),
    #[error("the skeleton of a frame block does not match the hierarchy already written")]
    SkeletonMismatch,
    #[error("{written_count} frames were written, but the header declares {declared_count}")]
    FrameCountMismatch { declared_count: usize, written_count: usize },
}

/// Writes a clip as BVH, in the clip's own units and axes.
///
/// Joints are written depth first, with their skeleton's channels plus any others that the motion requires.
/// BVH has no rest rotations, so the joints' local axes are rotated until all rest rotations are the
/// identity.
pub fn write(clip: &Clip, sink: impl io::Write) -> Result<(), WriteError> {
    let clip = prepare_clip(clip)?;
    let mut writer = Writer::new(sink, &clip, clip.frame_count())?;
    writer.write_rows(&clip)?;
    writer.finish()
}

/// A clip as the bytes of a BVH file.
pub fn to_bytes(clip: &Clip) -> Result<Vec<u8>, WriteError> {
    let mut bytes = Vec::new();
    write(clip, &mut bytes).map(|()| bytes)
}

/// 0.0001° is 2 µm at arm's length, and just above the noise of an `f32` quaternion.
const ANGLE_DECIMALS: u32 = 4;
const SCALE_DECIMALS: u32 = 6;
/// Bytes buffered before each write to the sink.
const BUFFER_BYTES: usize = 1 << 17;

/// Writes motion of any length in constant memory, with curves that are continuous across blocks.
pub struct Writer<W> {
    sink: W,
    layout: ChannelLayout,
    curves: EulerFilter,
    /// The values of one frame: the angles, then each joint's translation, then each joint's scale.
    values: Vec<f64>,
    /// Each column's index in `values`.
    value_indices: Vec<usize>,
    row: Vec<f64>,
    formatter: DecimalFormatter,
    buffer: Vec<u8>,
    declared_count: usize,
    written_count: usize,
}

impl<W: io::Write> Writer<W> {
    /// Writes the header for `frame_count` frames. Joints get their skeleton's channels plus any others that
    /// `sample` requires, so `sample` must exercise every degree of freedom. Its frames are not written.
    pub fn new(mut sink: W, sample: &Clip, frame_count: usize) -> Result<Self, WriteError> {
        let sample = prepare_clip(sample)?;
        let (layout, joint_count) = (ChannelLayout::from_clip(&sample), sample.skeleton().joint_count());
        let rotating_entries = layout.entries.iter().filter(|entry| !entry.rotation_axes.is_empty());
        let tracks = rotating_entries.map(|entry| EulerTrack {
            joint: entry.joint,
            order: entry.compute_euler_order(),
            has_three_dofs: entry.rotation_axes.len() == 3,
        });
        let mut curves = EulerFilter::new(tracks.collect());
        curves.initialize_locked_tracks(sample.rotations());
        let (mut columns, mut track_index) = (Vec::new(), 0);
        for entry in &layout.entries {
            let translation_index = curves.output_len() + 3 * entry.joint;
            let order = entry.compute_euler_order().0;
            let angles = (0..3).filter(|&angle| entry.rotation_axes.contains(&order[angle]));
            columns.extend(
                entry
                    .position_axes
                    .iter()
                    .map(|&axis| (translation_index + axis as usize, layout.compute_length_precision())),
            );
            columns
                .extend(angles.map(|angle| (EulerFilter::output_index(track_index, angle), ANGLE_DECIMALS)));
            columns.extend(
                entry
                    .scale_axes
                    .iter()
                    .map(|&axis| (translation_index + 3 * joint_count + axis as usize, SCALE_DECIMALS)),
            );
            track_index += usize::from(!entry.rotation_axes.is_empty());
        }
        let hierarchy = layout.format_hierarchy(sample.skeleton());
        let header = format!(
            "{hierarchy}MOTION\nFrames: {frame_count}\nFrame Time: {:.9}\n",
            sample.frame_rate().recip()
        );
        sink.write_all(header.as_bytes())?;
        let values = vec![1.0; curves.output_len() + 6 * joint_count];
        let buffer = vec![0; BUFFER_BYTES + (columns.len() + 1) * DecimalFormatter::MAX_NUMBER_BYTES];
        let formatter = DecimalFormatter::new(columns.iter().map(|&(_, decimals)| decimals));
        let (value_indices, row) = columns.iter().map(|&(value_index, _)| (value_index, 0.0)).unzip();
        Ok(Self {
            sink,
            layout,
            curves,
            values,
            value_indices,
            row,
            formatter,
            buffer,
            declared_count: frame_count,
            written_count: 0,
        })
    }

    /// Writes the next frames.
    pub fn write(&mut self, block: &Clip) -> Result<(), WriteError> {
        if block.skeleton().joint_count() != self.layout.entries.len() {
            return Err(WriteError::SkeletonMismatch);
        }
        let block = prepare_clip(block)?;
        match self.layout.find_mismatches(&block).iter().position(|&is_mismatch| is_mismatch) {
            Some(entry_index) => Err(WriteError::MissingChannel(
                block.skeleton().name(self.layout.entries[entry_index].joint).into(),
            )),
            None => self.write_rows(&block),
        }
    }

    /// Checks that the number of frames written matches the header, and flushes the sink.
    pub fn finish(mut self) -> Result<(), WriteError> {
        if self.written_count != self.declared_count {
            return Err(WriteError::FrameCountMismatch {
                declared_count: self.declared_count,
                written_count: self.written_count,
            });
        }
        Ok(self.sink.flush()?)
    }

    fn write_rows(&mut self, clip: &Clip) -> Result<(), WriteError> {
        let (level, mut len) = (Level::new(), 0);
        for frame in 0..clip.frame_count() {
            len = dispatch!(level, _simd => self.format_row(clip, frame, len))?;
            if self.written_count == 0 {
                self.curves.enable_alternate_solution();
            }
            self.written_count += 1;
            if len >= BUFFER_BYTES || frame + 1 == clip.frame_count() {
                self.sink.write_all(&self.buffer[..std::mem::take(&mut len)])?;
            }
        }
        Ok(())
    }

    /// Formats `frame` into the buffer at byte `start`, and returns the buffer's new length.
    #[inline(always)]
    fn format_row(&mut self, clip: &Clip, frame: usize, start: usize) -> Result<usize, WriteError> {
        let pose = clip.pose(frame);
        let scales = clip.scales().map_or(&[][..], |scales| &scales[frame]);
        if !is_in_range(pose.rotations) || !is_in_range(pose.translations) || !is_in_range(scales) {
            return Err(self.create_non_finite_error(clip, frame));
        }
        let (angles, vectors) = self.values.split_at_mut(self.curves.output_len());
        self.curves.advance(pose.rotations, angles);
        let (translation_values, scale_values) = vectors.split_at_mut(3 * pose.translations.len());
        convert_to_f64(pose.translations, translation_values);
        convert_to_f64(scales, scale_values);
        for (value, &value_index) in self.row.iter_mut().zip(&self.value_indices) {
            *value = self.values[value_index];
        }
        let len = start + self.formatter.format_row(&self.row, &mut self.buffer[start..]).max(1);
        self.buffer[len - 1] = b'\n';
        Ok(len)
    }

    #[cold]
    fn create_non_finite_error(&self, clip: &Clip, frame: usize) -> WriteError {
        let pose = clip.pose(frame);
        let is_invalid = |&joint: &usize| {
            let is_scale_valid = clip.scales().is_none_or(|scales| is_in_range(&[scales[frame][joint]]));
            !(is_in_range(&[pose.rotations[joint]])
                && is_in_range(&[pose.translations[joint]])
                && is_scale_valid)
        };
        let joint = (0..pose.rotations.len()).find(is_invalid).unwrap_or(0);
        WriteError::NotFinite { joint: clip.skeleton().name(joint).into(), frame: self.written_count }
    }
}

/// Whether all components are finite and within `MAX_MAGNITUDE`, as the reader requires.
#[inline(always)]
fn is_in_range<T: bytemuck::Pod>(values: &[T]) -> bool {
    let mut is_valid = true;
    for value in bytemuck::cast_slice::<T, f32>(values) {
        is_valid &= value.abs() <= MAX_MAGNITUDE as f32;
    }
    is_valid
}

#[inline(always)]
fn convert_to_f64(vectors: &[Vec3], values: &mut [f64]) {
    for (value, &component) in values.iter_mut().zip(bytemuck::cast_slice::<Vec3, f32>(vectors)) {
        *value = component.into();
    }
}

/// Removes the rest rotations of `clip`, and its scales unless the skeleton has channels for them.
fn prepare_clip(clip: &Clip) -> Result<Cow<'_, Clip>, SkeletonError> {
    let skeleton = clip.skeleton();
    if skeleton.rest_pose().rotations.iter().any(|rotation| *rotation != Quat::identity()) {
        return clip.with_rest_pose(skeleton.rest_pose()).map(Cow::Owned);
    }
    let has_channels = |(joint, scale): (usize, &Vec3)| {
        let has_channel = |axis| skeleton.channels(joint).contains(&Channel::Scale(axis));
        gambol_motion::Axis::ALL.into_iter().all(|axis| scale[axis as usize] == 1.0 || has_channel(axis))
    };
    let keeps_scales = clip
        .scales()
        .is_none_or(|scales| scales.iter().all(|frame| frame.iter().enumerate().all(has_channels)));
    Ok(if keeps_scales { Cow::Borrowed(clip) } else { clip.without_scales() })
}
