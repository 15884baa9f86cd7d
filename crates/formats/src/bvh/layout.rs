//! Selection of each joint's OFFSET and channels for writing, and formatting of the hierarchy.

use std::fmt::Write;

use gambol_motion::{Axis, Channel, Clip, Quat, Skeleton, Vec3};

use super::euler::EulerOrder;

/// Maximum half-angle in radians of a rotation that needs no channel.
const HALF_ANGLE_TOLERANCE: f32 = 1e-5;
/// Maximum translation that needs no channel, as a fraction of the longest joint chain.
const RELATIVE_TRANSLATION_TOLERANCE: f32 = 1e-5;

/// The OFFSET and channels of one joint.
pub struct JointLayout {
    pub joint: usize,
    depth: usize,
    offset: Vec3,
    pub position_axes: Vec<Axis>,
    pub rotation_axes: Vec<Axis>,
    pub scale_axes: Vec<Axis>,
}

/// The OFFSETs and channels of a skeleton.
pub struct ChannelLayout {
    /// In depth-first order.
    pub entries: Vec<JointLayout>,
    /// Length of the longest root-to-leaf chain, in the clip's units.
    max_chain_length: f32,
}

impl ChannelLayout {
    /// Uses the skeleton's channels, plus any others that the motion requires.
    pub fn from_clip(clip: &Clip) -> Self {
        let skeleton = clip.skeleton();
        let mut layout = Self {
            entries: Vec::with_capacity(skeleton.joint_count()),
            max_chain_length: compute_max_chain_length(clip),
        };
        let roots = (0..skeleton.joint_count()).filter(|&joint| skeleton.parent(joint).is_none());
        let mut stack: Vec<(usize, usize)> = roots.rev().map(|root| (root, 0)).collect();
        while let Some((joint, depth)) = stack.pop() {
            stack.extend(skeleton.children(joint).iter().rev().map(|&child| (child, depth + 1)));
            layout.entries.push(JointLayout::from_skeleton(skeleton, joint, depth));
        }
        let (tolerance, mismatches) = (layout.translation_tolerance(), layout.find_mismatches(clip));
        for (entry, _) in layout.entries.iter_mut().zip(mismatches).filter(|(_, is_mismatch)| *is_mismatch) {
            entry.extend_channels(clip, tolerance);
        }
        for root in layout.entries.iter_mut().filter(|entry| entry.depth == 0) {
            // Readers disagree on whether a channel adds to OFFSET; a zero OFFSET is correct for both.
            root.position_axes.iter().for_each(|&axis| root.offset[axis as usize] = 0.0);
        }
        layout
    }

    fn translation_tolerance(&self) -> f32 {
        RELATIVE_TRANSLATION_TOLERANCE * self.max_chain_length
    }

    /// Returns, for each entry, whether `clip` contains motion that its OFFSET and channels cannot represent.
    pub fn find_mismatches(&self, clip: &Clip) -> Vec<bool> {
        let joint_count = clip.skeleton().joint_count();
        let (mut offsets, mut tolerances) =
            (vec![Vec3::zeros(); joint_count], vec![Vec3::repeat(self.translation_tolerance()); joint_count]);
        for entry in &self.entries {
            offsets[entry.joint] = entry.offset;
            entry
                .position_axes
                .iter()
                .for_each(|&axis| tolerances[entry.joint][axis as usize] = f32::INFINITY);
        }
        let mut max_deviations = vec![0.0f32; 3 * joint_count];
        for frame in clip.translations().iter() {
            let (frame, offsets): (&[f32], &[f32]) =
                (bytemuck::cast_slice(frame), bytemuck::cast_slice(&offsets));
            for ((max_deviation, value), offset) in max_deviations.iter_mut().zip(frame).zip(offsets) {
                *max_deviation = max_deviation.max((value - offset).abs());
            }
        }
        let is_mismatch = |entry: &JointLayout| {
            (0..3).any(|axis| max_deviations[3 * entry.joint + axis] > tolerances[entry.joint][axis])
                || !entry.can_represent_rotations(clip)
        };
        self.entries.iter().map(is_mismatch).collect()
    }

    /// Returns the number of decimals for lengths: seven significant digits of the body size, the precision
    /// of an `f32`.
    pub fn compute_length_precision(&self) -> u32 {
        if self.max_chain_length > 0.0 {
            (6.0 - (2.0 * self.max_chain_length).log10().floor()).clamp(1.0, 7.0) as u32
        } else {
            6
        }
    }

    /// Formats the text from HIERARCHY to the last closing brace.
    pub fn format_hierarchy(&self, skeleton: &Skeleton) -> String {
        let mut text = String::from("HIERARCHY\n");
        for (index, entry) in self.entries.iter().enumerate() {
            entry.write_opening(skeleton, &mut text).expect("writing to a String cannot fail");
            let next_depth = self.entries.get(index + 1).map_or(0, |next| next.depth);
            for depth in (next_depth..=entry.depth).rev() {
                text.extend(std::iter::repeat_n('\t', depth).chain("}\n".chars()));
            }
        }
        text
    }
}

fn compute_max_chain_length(clip: &Clip) -> f32 {
    let mut chain_lengths = clip.compute_bone_lengths();
    for (joint, parent) in clip.skeleton().parents().iter().enumerate() {
        chain_lengths[joint] += parent.map_or(0.0, |parent| chain_lengths[parent]);
    }
    chain_lengths.into_iter().fold(0.0, f32::max)
}

impl JointLayout {
    fn from_skeleton(skeleton: &Skeleton, joint: usize, depth: usize) -> Self {
        let channels = if skeleton.is_end(joint) { &[] } else { skeleton.channels(joint) };
        let collect_axes = |kind: fn(Axis) -> Channel| -> Vec<Axis> {
            Axis::ALL.into_iter().filter(|&axis| channels.contains(&kind(axis))).collect()
        };
        let mut rotation_axes = collect_axes(Channel::Rotation);
        rotation_axes
            .sort_by_key(|&axis| channels.iter().position(|&channel| channel == Channel::Rotation(axis)));
        let offset = skeleton.rest_pose().translations[joint];
        Self {
            joint,
            depth,
            offset,
            position_axes: collect_axes(Channel::Position),
            rotation_axes,
            scale_axes: collect_axes(Channel::Scale),
        }
    }

    /// Adds the channels that the joint's motion requires. Channels are added as full triples, because few
    /// readers accept fewer.
    fn extend_channels(&mut self, clip: &Clip, tolerance: f32) {
        let translations = clip.translations().column(self.joint);
        let first = clip.translations()[0][self.joint];
        let fixed_axes: Vec<usize> =
            (0..3).filter(|&axis| !self.position_axes.contains(&Axis::ALL[axis])).collect();
        if translations.clone().any(|translation| {
            fixed_axes.iter().any(|&axis| (translation[axis] - first[axis]).abs() > tolerance)
        }) {
            self.position_axes = Axis::ALL.to_vec();
        } else {
            fixed_axes.into_iter().for_each(|axis| self.offset[axis] = first[axis]);
        }
        if !self.can_represent_rotations(clip) {
            self.rotation_axes.extend(self.find_missing_rotation_axes());
        }
    }

    fn find_missing_rotation_axes(&self) -> Vec<Axis> {
        [Axis::Z, Axis::X, Axis::Y].into_iter().filter(|axis| !self.rotation_axes.contains(axis)).collect()
    }

    /// Returns the Euler decomposition order. An axis with no channel goes in the middle, which avoids gimbal
    /// lock.
    pub fn compute_euler_order(&self) -> EulerOrder {
        let mut axes = [self.rotation_axes.clone(), self.find_missing_rotation_axes()].concat();
        if self.rotation_axes.len() == 2 {
            axes.swap(1, 2);
        }
        EulerOrder([axes[0], axes[1], axes[2]])
    }

    fn can_represent_rotations(&self, clip: &Clip) -> bool {
        if self.rotation_axes.len() == 3 || clip.skeleton().is_end(self.joint) {
            return true;
        }
        let (order, missing) = (self.compute_euler_order(), self.find_missing_rotation_axes());
        let is_representable = |rotation: Quat| match missing.len() {
            1 => order.compute_middle_sine(rotation).abs() <= 2.0 * HALF_ANGLE_TOLERANCE,
            _ => missing.iter().all(|&axis| rotation.coords[axis as usize].abs() <= HALF_ANGLE_TOLERANCE),
        };
        clip.rotations().column(self.joint).all(is_representable)
    }

    /// Writes the joint's block up to its children.
    fn write_opening(&self, skeleton: &Skeleton, text: &mut String) -> std::fmt::Result {
        let indent = "\t".repeat(self.depth);
        // Adding zero normalizes -0 to 0.
        let [x, y, z] = [0, 1, 2].map(|axis| self.offset[axis] + 0.0);
        if skeleton.is_end(self.joint) && self.position_axes.is_empty() {
            return writeln!(text, "{indent}End Site\n{indent}{{\n{indent}\tOFFSET {x} {y} {z}");
        }
        let keyword = if self.depth == 0 { "ROOT" } else { "JOINT" };
        writeln!(
            text,
            "{indent}{keyword} {}\n{indent}{{\n{indent}\tOFFSET {x} {y} {z}",
            sanitize_name(skeleton, self.joint)
        )?;
        write!(
            text,
            "{indent}\tCHANNELS {}",
            self.position_axes.len() + self.rotation_axes.len() + self.scale_axes.len()
        )?;
        for (axes, kind) in [
            (&self.position_axes, "position"),
            (&self.rotation_axes, "rotation"),
            (&self.scale_axes, "scale"),
        ] {
            axes.iter().try_for_each(|axis| write!(text, " {axis}{kind}"))?;
        }
        writeln!(text)?;
        if skeleton.children(self.joint).is_empty() {
            writeln!(text, "{indent}\tEnd Site\n{indent}\t{{\n{indent}\t\tOFFSET 0 0 0\n{indent}\t}}")?;
        }
        Ok(())
    }
}

/// Returns the joint's name with braces, line separators and control characters replaced by `_`.
fn sanitize_name(skeleton: &Skeleton, joint: usize) -> String {
    let is_reserved =
        |character: char| character.is_control() || matches!(character, '{' | '}' | '\u{2028}' | '\u{2029}');
    match skeleton.name(joint).trim() {
        "" => format!("joint_{joint}"),
        name => name.replace(is_reserved, "_"),
    }
}
