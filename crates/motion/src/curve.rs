//! Keyframed animation curves: everything that a file animates, with its own key times and interpolation.

use std::sync::Arc;

use crate::Quat;
use crate::math::{interpolate_hermite, slerp};

/// An animatable property of a [`Node`](crate::Node).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum NodeProperty {
    /// Three components, in parent space and in the model's unit.
    Translation,
    /// A quaternion as x, y, z, w, in parent space.
    Rotation,
    /// Three components.
    Scale,
    /// One component per morph target of the node's mesh.
    MorphWeights,
}

/// The property that a [`Curve`] animates.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum CurveTarget {
    /// A property of the node with this index in the character's [`Model`](crate::Model).
    Node(usize, NodeProperty),
    /// The scale of the joint with this index, for a character without a model.
    JointScale(usize),
    /// A property that a format extension defines, such as a material colour, in that format's notation.
    Extension(String),
}

/// The interpolation between two keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    /// The earlier key's value is held.
    Step,
    /// Linear interpolation; slerp for rotations.
    Linear,
    /// A cubic Hermite spline. Each key has an in-tangent, a value and an out-tangent; tangents are per
    /// second.
    CubicSpline,
}

/// Keys that do not form a curve.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum CurveError {
    #[error("the key times are empty, unsorted or non-finite")]
    InvalidTimes,
    #[error("{value_count} values do not fit {key_count} keys of the target property")]
    ValueCountMismatch { value_count: usize, key_count: usize },
}

/// The keys of one property. Before the first key and after the last, the value is held.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// The animated property.
    pub target: CurveTarget,
    interpolation: Interpolation,
    times: Arc<[f64]>,
    /// A `Vec`, because converting one to `Arc<[f32]>` would copy it.
    values: Arc<Vec<f32>>,
    component_count: usize,
}

impl Interpolation {
    fn elements_per_key(self) -> usize {
        if self == Self::CubicSpline { 3 } else { 1 }
    }
}

impl Curve {
    /// Creates a curve. `times` are ascending seconds from the take's frame 0, and `values` holds the
    /// components of each key in turn.
    pub fn new(
        target: CurveTarget,
        interpolation: Interpolation,
        times: impl Into<Arc<[f64]>>,
        values: impl Into<Vec<f32>>,
    ) -> Result<Self, CurveError> {
        let (times, values): (Arc<[f64]>, _) = (times.into(), Arc::new(values.into()));
        let are_ends_finite = times.first().zip(times.last()).is_some_and(|(a, b)| (b - a).is_finite());
        if !are_ends_finite || !times.is_sorted() {
            return Err(CurveError::InvalidTimes);
        }
        let element_count = times.len() * interpolation.elements_per_key();
        let component_count = match target {
            CurveTarget::Node(_, NodeProperty::Rotation) => 4,
            CurveTarget::Node(_, NodeProperty::MorphWeights) | CurveTarget::Extension(_) => {
                (values.len() / element_count).max(1)
            }
            _ => 3,
        };
        if values.len() != element_count * component_count {
            return Err(CurveError::ValueCountMismatch { value_count: values.len(), key_count: times.len() });
        }
        Ok(Self { target, interpolation, times, values, component_count })
    }

    /// Creates a curve with the single key `value` at time 0.
    pub fn from_constant(target: CurveTarget, value: &[f32]) -> Result<Self, CurveError> {
        Self::new(target, Interpolation::Step, [0.0], value)
    }

    /// The interpolation between keys.
    pub fn interpolation(&self) -> Interpolation {
        self.interpolation
    }

    /// The key times, in seconds from the take's frame 0. Curves with equal times often share them.
    pub fn times(&self) -> &Arc<[f64]> {
        &self.times
    }

    /// The components of each key in turn, with tangents for a cubic spline.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The number of components of a value.
    pub fn component_count(&self) -> usize {
        self.component_count
    }

    /// The time of the last key.
    pub fn end_seconds(&self) -> f64 {
        self.times[self.times.len() - 1]
    }

    /// The joint whose translation or rotation the curve animates, given the joint index of each node. The
    /// clip duplicates such a curve.
    pub fn find_joint(&self, node_joints: &[Option<usize>]) -> Option<usize> {
        match self.target {
            CurveTarget::Node(node, NodeProperty::Translation | NodeProperty::Rotation) => {
                *node_joints.get(node)?
            }
            _ => None,
        }
    }

    /// Whether the value is the same at all times, up to rounding.
    pub fn is_constant(&self) -> bool {
        let (first, elements_per_key) = (self.get_key_value(0), self.interpolation.elements_per_key());
        let tolerance = 1e-5 * first.iter().fold(0.0, |max: f32, value| max.max(value.abs()));
        self.values.chunks_exact(self.component_count).enumerate().all(|(index, element)| {
            let is_tangent = elements_per_key == 3 && index % 3 != 1;
            let is_near = |(value, first): (&f32, &f32)| {
                (value - if is_tangent { 0.0 } else { *first }).abs() <= tolerance
            };
            element.iter().zip(first).all(is_near)
        })
    }

    /// Evaluates the curve at `seconds`.
    pub fn sample(&self, seconds: f64) -> Vec<f32> {
        let mut value = vec![0.0; self.component_count];
        self.evaluate(self.find_key(seconds), seconds, 0.0, &mut value);
        value
    }

    /// Like [`Self::sample`] for ascending times. `key` starts at 0 and caches the search. A time within
    /// `tolerance` seconds of a key gives exactly that key's value.
    #[inline]
    pub(crate) fn sample_ascending(&self, key: &mut usize, seconds: f64, tolerance: f64, value: &mut [f32]) {
        while self.times.get(*key + 1).is_some_and(|&next| next <= seconds + tolerance) {
            *key += 1;
        }
        self.evaluate(*key, seconds, tolerance, value);
    }

    /// Returns the part from `start` to `end` seconds, with `start` as time 0. It has the same value as
    /// `self` everywhere in that range. Keys within `tolerance` seconds of a bound are moved onto it.
    pub fn slice(&self, start: f64, end: f64, tolerance: f64) -> Self {
        let (mut times, mut values) = (Vec::new(), Vec::new());
        let mut push_key = |seconds: f64, tolerance: f64| {
            times.push(seconds - start);
            self.extend_with_key(&mut values, seconds, tolerance);
        };
        push_key(start, tolerance);
        let inner_times =
            self.times.iter().filter(|&&time| time > start + tolerance && time < end - tolerance);
        inner_times.for_each(|&time| push_key(time, 0.0));
        if self.times.len() > 1 && end > start {
            push_key(end, tolerance);
        }
        Self { times: times.into(), values: values.into(), ..self.clone() }
    }

    /// Multiplies all key times by the positive `factor`.
    pub fn scale_times(&mut self, factor: f64) {
        self.times = self.times.iter().map(|time| time * factor).collect();
        if self.interpolation == Interpolation::CubicSpline {
            self.map_elements(|element, is_tangent| {
                element.iter_mut().filter(|_| is_tangent).for_each(|slope| *slope /= factor as f32);
            });
        }
    }

    /// Calls `map` on each value and tangent, with whether it is a tangent.
    pub(crate) fn map_elements(&mut self, mut map: impl FnMut(&mut [f32], bool)) {
        let is_cubic = self.interpolation == Interpolation::CubicSpline;
        let elements = Arc::make_mut(&mut self.values).chunks_exact_mut(self.component_count);
        elements.enumerate().for_each(|(index, element)| map(element, is_cubic && index % 3 != 1));
    }

    /// Appends the elements of a key at `seconds` that leaves the curve's shape unchanged.
    fn extend_with_key(&self, values: &mut Vec<f32>, seconds: f64, tolerance: f64) {
        let key = self.find_key(seconds + tolerance);
        let key_size = self.component_count * self.interpolation.elements_per_key();
        let (key_start, count) = (values.len(), self.component_count);
        let is_at_key = (seconds - self.times[key]).abs() <= tolerance;
        values.extend_from_slice(&self.values[key * key_size..][..key_size]);
        let elements = &mut values[key_start..];
        let is_interior = seconds > self.times[0] && seconds < self.end_seconds();
        if self.interpolation != Interpolation::CubicSpline {
            return self.evaluate(key, seconds, tolerance, elements);
        }
        if is_interior && !is_at_key {
            self.evaluate(key, seconds, 0.0, &mut elements[count..2 * count]);
            let duration = self.times[key + 1] - self.times[key];
            let t = ((seconds - self.times[key]) / duration) as f32;
            for component in 0..count {
                let [from, out_tangent, in_tangent, to] =
                    [1, 2, 3, 4].map(|element| self.get_element(3 * key + element)[component]);
                let slope = 6.0 * t * (1.0 - t) * (to - from) / duration as f32
                    + (1.0 - t) * (1.0 - 3.0 * t) * out_tangent
                    + t * (3.0 * t - 2.0) * in_tangent;
                (elements[component], elements[2 * count + component]) = (slope, slope);
            }
            return;
        }
        // Outside its keys the curve is constant, so tangents that point outwards must be zero.
        if key == 0 || !is_at_key {
            elements[..count].fill(0.0);
        }
        if key + 1 == self.times.len() || !is_at_key {
            elements[2 * count..].fill(0.0);
        }
    }

    /// Returns the index of the last key at or before `seconds`, or 0.
    fn find_key(&self, seconds: f64) -> usize {
        self.times.partition_point(|&time| time <= seconds).saturating_sub(1)
    }

    #[inline]
    fn evaluate(&self, key: usize, seconds: f64, tolerance: f64, value: &mut [f32]) {
        let (elapsed, from) = (seconds - self.times[key], self.get_key_value(key));
        match self.times.get(key + 1) {
            Some(next) if elapsed > tolerance && self.interpolation != Interpolation::Step => {
                self.interpolate(key, elapsed, next - self.times[key], value);
            }
            _ => value.iter_mut().zip(from).for_each(|(value, from)| *value = *from),
        }
    }

    fn interpolate(&self, key: usize, elapsed: f64, duration: f64, value: &mut [f32]) {
        let (from, to, t) =
            (self.get_key_value(key), self.get_key_value(key + 1), (elapsed / duration) as f32);
        if self.interpolation == Interpolation::CubicSpline {
            let tangents = [2, 3].map(|element| self.get_element(3 * key + element));
            for (component, value) in value.iter_mut().enumerate() {
                let tangents = tangents.map(|tangent| tangent[component] * duration as f32);
                *value = interpolate_hermite([from[component], to[component]], tangents, t);
            }
        } else if matches!(self.target, CurveTarget::Node(_, NodeProperty::Rotation)) {
            value.copy_from_slice(slerp(to_rotation(from), to_rotation(to), t).coords.as_slice());
        } else {
            for (component, value) in value.iter_mut().enumerate() {
                *value = from[component] * (1.0 - t) + to[component] * t;
            }
        }
    }

    #[inline]
    fn get_key_value(&self, key: usize) -> &[f32] {
        self.get_element(if self.interpolation == Interpolation::CubicSpline { 3 * key + 1 } else { key })
    }

    #[inline]
    fn get_element(&self, index: usize) -> &[f32] {
        &self.values[index * self.component_count..][..self.component_count]
    }
}

/// Normalises the `components` x, y, z, w to a unit quaternion.
#[inline]
pub(crate) fn to_rotation(components: &[f32]) -> Quat {
    Quat::new_normalize(nalgebra::Quaternion::new(components[3], components[0], components[1], components[2]))
}
