//! Conversion of motion rows to poses, in blocks of frames.

use std::sync::Arc;

use arrayvec::ArrayVec;
use fearless_simd::{Level, dispatch};
use gambol_motion::huge_pages::allocate_zeroed;
use gambol_motion::{Axis, Channel, Clip, ClipError, Frames, Quat, Skeleton, Vec3};

use super::trig::half_sin_cos;
use super::{LANES, PositionMode};

/// Maps each column of a row to its joint and channel.
pub struct ChannelMap {
    skeleton: Arc<Skeleton>,
    channel_count: usize,
    /// Each joint's rotation channels in order, as column and axis.
    rotation_channels: Vec<ArrayVec<(usize, Axis), 9>>,
    /// Position and scale channels, as column and index into a frame's flat `f32` slice.
    position_channels: Vec<(usize, usize)>,
    scale_channels: Vec<(usize, usize)>,
    position_mode: PositionMode,
}

impl ChannelMap {
    pub fn new(skeleton: Arc<Skeleton>, columns: &[(usize, Channel)], position_mode: PositionMode) -> Self {
        let (mut rotation_channels, mut position_channels, mut scale_channels) =
            (vec![ArrayVec::new(); skeleton.joint_count()], Vec::new(), Vec::new());
        for (column, &(joint, channel)) in columns.iter().enumerate() {
            match channel {
                Channel::Rotation(axis) => rotation_channels[joint].push((column, axis)),
                Channel::Position(axis) => position_channels.push((column, 3 * joint + axis as usize)),
                Channel::Scale(axis) => scale_channels.push((column, 3 * joint + axis as usize)),
            }
        }
        Self {
            skeleton,
            channel_count: columns.len(),
            rotation_channels,
            position_channels,
            scale_channels,
            position_mode,
        }
    }

    /// The number of values per row.
    pub fn channel_count(&self) -> usize {
        self.channel_count
    }

    /// Converts complete `rows` to one frame each.
    pub fn convert_rows(&self, rows: &[f64], mut poses: PoseBufferMut<'_>) {
        for block in rows.chunks(LANES * self.channel_count) {
            let PoseBufferMut { rotations, translations, scales, joint_count } =
                poses.split_off_front(block.len() / self.channel_count);
            dispatch!(Level::new(), _simd => self.set_rotations(block, rotations));
            for (frame, row) in
                translations.chunks_exact_mut(joint_count).zip(block.chunks_exact(self.channel_count))
            {
                self.set_translations(row, frame);
            }
            scales.fill(Vec3::repeat(1.0));
            for (frame, row) in
                scales.chunks_exact_mut(joint_count).zip(block.chunks_exact(self.channel_count))
            {
                let frame: &mut [f32] = bytemuck::cast_slice_mut(frame);
                self.scale_channels.iter().for_each(|&(column, index)| frame[index] = row[column] as f32);
            }
        }
    }

    fn set_translations(&self, row: &[f64], frame: &mut [Vec3]) {
        frame.copy_from_slice(self.skeleton.rest_pose().translations);
        let frame: &mut [f32] = bytemuck::cast_slice_mut(frame);
        match self.position_mode {
            PositionMode::Replace => {
                self.position_channels.iter().for_each(|&(column, index)| frame[index] = row[column] as f32)
            }
            PositionMode::Add => {
                self.position_channels.iter().for_each(|&(column, index)| frame[index] += row[column] as f32)
            }
        }
    }

    #[inline(always)]
    fn set_rotations(&self, block: &[f64], rotations: &mut [Quat]) {
        rotations.fill(Quat::identity());
        let mut degrees = [0.0; LANES];
        for (joint, rotation_channels) in self
            .rotation_channels
            .iter()
            .enumerate()
            .filter(|(_, rotation_channels)| !rotation_channels.is_empty())
        {
            let mut rotation = [[0.0; LANES], [0.0; LANES], [0.0; LANES], [1.0; LANES]];
            for &(column, axis) in rotation_channels {
                for (angle, row) in degrees.iter_mut().zip(block.chunks_exact(self.channel_count)) {
                    *angle = row[column];
                }
                match axis {
                    Axis::X => multiply_axis_rotation::<0, 1, 2>(&mut rotation, &degrees),
                    Axis::Y => multiply_axis_rotation::<1, 2, 0>(&mut rotation, &degrees),
                    Axis::Z => multiply_axis_rotation::<2, 0, 1>(&mut rotation, &degrees),
                }
            }
            let [x, y, z, w] = &rotation;
            for (frame, lane) in rotations.chunks_exact_mut(self.rotation_channels.len()).zip(0..LANES) {
                frame[joint] =
                    Quat::new_unchecked(nalgebra::Quaternion::new(w[lane], x[lane], y[lane], z[lane]));
            }
        }
    }
}

/// The frames of a clip that is being read.
pub struct PoseBuffer<'a> {
    columns: &'a ChannelMap,
    rotations: Vec<Quat>,
    translations: Vec<Vec3>,
    /// Empty unless the file has scale channels.
    scales: Vec<Vec3>,
}

impl<'a> PoseBuffer<'a> {
    /// Allocates zeroed frames. The OS commits their pages on first write, from any thread.
    pub fn zeroed(columns: &'a ChannelMap, frame_count: usize) -> Self {
        let element_count = frame_count * columns.skeleton.joint_count();
        let scales = allocate_zeroed(if columns.scale_channels.is_empty() { 0 } else { element_count });
        Self {
            columns,
            rotations: allocate_zeroed(element_count),
            translations: allocate_zeroed(element_count),
            scales,
        }
    }

    /// Creates an empty buffer with capacity for `frame_count` frames.
    pub fn with_capacity(columns: &'a ChannelMap, frame_count: usize) -> Self {
        let element_count = frame_count * columns.skeleton.joint_count();
        Self {
            rotations: Vec::with_capacity(element_count),
            translations: Vec::with_capacity(element_count),
            ..Self::zeroed(columns, 0)
        }
    }

    pub fn len(&self) -> usize {
        self.rotations.len() / self.columns.skeleton.joint_count()
    }

    pub fn view_mut(&mut self) -> PoseBufferMut<'_> {
        let Self { columns, rotations, translations, scales } = self;
        PoseBufferMut { rotations, translations, scales, joint_count: columns.skeleton.joint_count() }
    }

    /// Appends complete rows.
    pub fn extend(&mut self, rows: &[f64]) {
        let (columns, previous_len) = (self.columns, self.len());
        let element_count =
            (previous_len + rows.len() / columns.channel_count) * columns.skeleton.joint_count();
        self.rotations.resize(element_count, Quat::identity());
        self.translations.resize(element_count, Vec3::zeros());
        self.scales.resize(if columns.scale_channels.is_empty() { 0 } else { element_count }, Vec3::zeros());
        let mut appended = self.view_mut();
        appended.split_off_front(previous_len);
        columns.convert_rows(rows, appended);
    }

    pub fn into_clip(self, frame_rate: f64) -> Result<Clip, ClipError> {
        let (skeleton, joint_count) = (self.columns.skeleton.clone(), self.columns.skeleton.joint_count());
        let rotations = Frames::from_flat(self.rotations, joint_count);
        let clip =
            Clip::new(skeleton, frame_rate, rotations, Frames::from_flat(self.translations, joint_count))?;
        if self.scales.is_empty() {
            Ok(clip)
        } else {
            clip.with_scales(Frames::from_flat(self.scales, joint_count))
        }
    }
}

/// A mutable frame range of a [`PoseBuffer`].
pub struct PoseBufferMut<'a> {
    rotations: &'a mut [Quat],
    translations: &'a mut [Vec3],
    scales: &'a mut [Vec3],
    joint_count: usize,
}

impl PoseBufferMut<'_> {
    /// Splits off and returns the first `frame_count` frames.
    pub fn split_off_front(&mut self, frame_count: usize) -> Self {
        let front = ..frame_count * self.joint_count;
        Self {
            rotations: self.rotations.split_off_mut(front).expect("buffer holds every row"),
            translations: self.translations.split_off_mut(front).expect("buffer holds every row"),
            scales: self.scales.split_off_mut(front).unwrap_or_default(),
            joint_count: self.joint_count,
        }
    }
}

/// Post-multiplies quaternions, stored as SoA rows x, y, z and w, by rotations about axis `A`. `B` and `C`
/// follow `A` in cyclic order.
#[inline(always)]
fn multiply_axis_rotation<const A: usize, const B: usize, const C: usize>(
    rotation: &mut [[f32; LANES]; 4],
    degrees: &[f64; LANES],
) {
    for (lane, &degrees) in degrees.iter().enumerate() {
        let (sin, cos) = half_sin_cos(degrees);
        let (a, b, c, w) = (rotation[A][lane], rotation[B][lane], rotation[C][lane], rotation[3][lane]);
        rotation[A][lane] = a * cos + w * sin;
        rotation[B][lane] = b * cos + c * sin;
        rotation[C][lane] = c * cos - b * sin;
        rotation[3][lane] = w * cos - a * sin;
    }
}
