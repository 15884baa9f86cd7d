//! A row-major table with one row per frame.

use std::ops::{Index, IndexMut, Range};

use crate::math::align_hemisphere;
use crate::{Quat, huge_pages};

/// Per-frame values, `width` per frame. `frames[f][j]` is joint or point `j` at frame `f`.
#[derive(Debug, PartialEq)]
pub struct Frames<T> {
    values: Vec<T>,
    width: usize,
    len: usize,
}

impl<T: Clone> Frames<T> {
    /// Creates an empty table.
    pub fn new(width: usize) -> Self {
        Self { values: Vec::new(), width, len: 0 }
    }

    /// Creates `len` frames filled with `value`.
    pub fn from_element(len: usize, width: usize, value: T) -> Self {
        Self { values: vec![value; len * width], width, len }
    }

    /// Creates `len` copies of `frame`.
    pub fn from_repeated_frame(len: usize, frame: &[T]) -> Self {
        let mut frames =
            Self { values: huge_pages::with_capacity(len * frame.len()), width: frame.len(), len: 0 };
        (0..len).for_each(|_| frames.push(frame));
        frames
    }

    /// Creates a table from row-major `values`.
    ///
    /// # Panics
    /// If `values.len()` is not a multiple of `width`.
    pub fn from_flat(values: Vec<T>, width: usize) -> Self {
        let len = values.len().checked_div(width).unwrap_or(0);
        assert_eq!(len * width, values.len(), "values.len() must be a multiple of width {width}");
        Self { values, width, len }
    }

    /// Appends a frame.
    ///
    /// # Panics
    /// If `frame.len()` differs from the table's width.
    pub fn push(&mut self, frame: &[T]) {
        assert_eq!(frame.len(), self.width, "frame.len() must equal the table's width");
        self.values.extend_from_slice(frame);
        self.len += 1;
    }

    /// Reserves capacity for `frame_count` more frames.
    pub fn reserve(&mut self, frame_count: usize) {
        self.values.reserve_exact(frame_count * self.width);
    }

    /// Removes the first `frame_count` frames.
    pub fn drop_front(&mut self, frame_count: usize) {
        self.values.drain(..frame_count * self.width);
        self.len -= frame_count;
    }

    /// Copies the frames in `frame_range`.
    pub fn slice(&self, frame_range: Range<usize>) -> Self {
        Self {
            len: frame_range.len(),
            values: huge_pages::copy_to_vec(self.as_flat_range(frame_range)),
            width: self.width,
        }
    }

    /// Copies `columns`, in that order.
    pub fn select_columns(&self, columns: &[usize]) -> Self {
        let mut values = huge_pages::with_capacity(self.len * columns.len());
        for frame in self.iter() {
            values.extend(columns.iter().map(|&column| frame[column].clone()));
        }
        Self { values, width: columns.len(), len: self.len }
    }
}

impl<T> Frames<T> {
    /// The number of frames.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no frames.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of values in a frame.
    pub fn width(&self) -> usize {
        self.width
    }

    /// All values, in row-major order.
    pub fn as_flat(&self) -> &[T] {
        &self.values
    }

    /// All values, in row-major order.
    pub fn as_flat_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// The values of `frame_range`, in row-major order.
    pub fn as_flat_range(&self, frame_range: Range<usize>) -> &[T] {
        &self.values[frame_range.start * self.width..frame_range.end * self.width]
    }

    /// Iterates over the frames.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[T]> + ExactSizeIterator + Clone {
        (0..self.len).map(|frame| &self[frame])
    }

    /// Iterates mutably over the frames; yields nothing if the width is zero.
    pub fn iter_mut(&mut self) -> std::slice::ChunksExactMut<'_, T> {
        self.values.chunks_exact_mut(self.width.max(1))
    }

    /// Iterates over one joint's or point's values in frame order.
    pub fn column(&self, column: usize) -> impl DoubleEndedIterator<Item = T> + ExactSizeIterator + Clone
    where
        T: Copy,
    {
        self.iter().map(move |frame| frame[column])
    }
}

impl<T: Clone> Clone for Frames<T> {
    fn clone(&self) -> Self {
        self.slice(0..self.len)
    }
}

impl Frames<Quat> {
    pub(crate) fn make_continuous(&mut self) {
        for index in self.width..self.values.len() {
            self.values[index] = align_hemisphere(self.values[index], self.values[index - self.width]);
        }
    }
}

impl<T> Index<usize> for Frames<T> {
    type Output = [T];

    #[inline]
    fn index(&self, frame: usize) -> &[T] {
        &self.values[frame * self.width..][..self.width]
    }
}

impl<T> IndexMut<usize> for Frames<T> {
    #[inline]
    fn index_mut(&mut self, frame: usize) -> &mut [T] {
        &mut self.values[frame * self.width..][..self.width]
    }
}
