//! The ASF skeleton file.

use std::collections::HashMap;
use std::sync::Arc;

use gambol_motion::{Axis, Channel, Channels, Joint, Quat, Skeleton, Vec3};

use super::{Line, iter_lines};
use crate::{Diagnostic, text};

/// A parsed ASF file.
#[derive(Clone, Debug)]
pub struct Asf {
    pub(super) skeleton: Arc<Skeleton>,
    /// In skeleton order.
    pub(super) bones: Vec<Bone>,
    /// Radians per angle unit of the file.
    pub(super) radians_per_unit: f32,
}

#[derive(Clone, Debug)]
pub(super) struct Bone {
    pub name: String,
    pub joint: usize,
    /// Orientation of the bone's local axes in world space, at rest.
    pub local_axes: Quat,
    /// Degrees of freedom, one per value of an AMC line. Rotations apply in this order.
    pub dofs: Channels,
    direction: Vec3,
    length: f32,
}

impl Bone {
    fn new(name: &str) -> Self {
        let (local_axes, direction) = (Quat::identity(), Vec3::zeros());
        Self { name: name.into(), joint: 0, local_axes, dofs: Channels::new(), direction, length: 0.0 }
    }
}

/// The parsed sections, before the bones are sorted by hierarchy.
struct Sections<'a> {
    radians_per_unit: f32,
    root_position: Vec3,
    root_angles: Vec3,
    root_rotation_order: [Axis; 3],
    /// The root comes first.
    bones: Vec<Bone>,
    hierarchy_lines: Vec<Line<'a>>,
}

impl Asf {
    /// Parses the file.
    pub fn read(bytes: &[u8]) -> Result<Self, Diagnostic> {
        let file = text::decode(bytes);
        let mut sections = Sections {
            radians_per_unit: 1_f32.to_radians(),
            root_position: Vec3::zeros(),
            root_angles: Vec3::zeros(),
            root_rotation_order: Axis::ALL,
            bones: vec![Bone::new("root")],
            hierarchy_lines: Vec::new(),
        };
        let mut section = String::new();
        for line in iter_lines(&file) {
            let keyword = line.split_keyword().0.to_lowercase();
            match (section.as_str(), keyword.as_str()) {
                _ if keyword.starts_with(':') => section = keyword,
                (":units", "angle") if line.content.to_lowercase().contains("rad") => {
                    sections.radians_per_unit = 1.0
                }
                (":root", _) => sections.parse_root_field(&keyword, line)?,
                (":bonedata", "begin") => sections.bones.push(Bone::new("")),
                (":bonedata", _) if sections.bones.len() > 1 => sections.parse_bone_field(&keyword, line)?,
                (":hierarchy", "begin" | "end") => {}
                (":hierarchy", _) => sections.hierarchy_lines.push(line),
                _ => {}
            }
        }
        if sections.bones[0].dofs.is_empty() || sections.hierarchy_lines.is_empty() {
            return Err(Diagnostic::new(
                "incomplete ASF file: a :root section with an order and a :hierarchy section are required",
            ));
        }
        sections.bones[0].local_axes = compose_euler_rotation(
            sections.root_rotation_order,
            sections.root_angles * sections.radians_per_unit,
        );
        sections.build_skeleton()
    }

    /// The skeleton, in the file's length unit.
    pub fn skeleton(&self) -> &Arc<Skeleton> {
        &self.skeleton
    }
}

impl Sections<'_> {
    fn parse_root_field(&mut self, keyword: &str, line: Line<'_>) -> Result<(), Diagnostic> {
        match keyword {
            "order" => self.bones[0].dofs = parse_dofs(line)?,
            "axis" => self.root_rotation_order = parse_rotation_order(line, 0)?,
            "position" => self.root_position = parse_numbers(line)?.into(),
            "orientation" => self.root_angles = parse_numbers(line)?.into(),
            _ => {}
        }
        Ok(())
    }

    fn parse_bone_field(&mut self, keyword: &str, line: Line<'_>) -> Result<(), Diagnostic> {
        let last_index = self.bones.len() - 1;
        let bone = &mut self.bones[last_index];
        match keyword {
            "name" => bone.name = line.split_keyword().1.next().unwrap_or_default().into(),
            "direction" => bone.direction = parse_numbers(line)?.into(),
            "length" => [bone.length] = parse_numbers(line)?,
            "axis" => {
                bone.local_axes = compose_euler_rotation(
                    parse_rotation_order(line, 3)?,
                    Vec3::from(parse_numbers(line)?) * self.radians_per_unit,
                )
            }
            "dof" => bone.dofs = parse_dofs(line)?,
            _ => {}
        }
        Ok(())
    }

    /// Returns the child indices of each bone.
    fn build_child_lists(&self) -> Result<Vec<Vec<usize>>, Diagnostic> {
        let mut indices = HashMap::new();
        for (index, bone) in self.bones.iter().enumerate() {
            if indices.insert(bone.name.to_lowercase(), index).is_some() {
                return Err(Diagnostic::new(format!(
                    "duplicate bone name {}",
                    text::quote_token(&bone.name)
                )));
            }
        }
        let (mut children, mut has_parent) =
            (vec![Vec::new(); self.bones.len()], vec![false; self.bones.len()]);
        for line in &self.hierarchy_lines {
            let find_bone = |name: &str| {
                let create_error = || {
                    line.create_diagnostic_at(name, format!("no bone is named {}", text::quote_token(name)))
                };
                indices.get(&name.to_lowercase()).copied().ok_or_else(create_error)
            };
            let (parent, names) = line.split_keyword();
            for name in names {
                let child = find_bone(name)?;
                if child == 0 || std::mem::replace(&mut has_parent[child], true) {
                    return Err(
                        line.create_diagnostic_at(name, "this bone is the root or already has a parent")
                    );
                }
                children[find_bone(parent)?].push(child);
            }
        }
        Ok(children)
    }

    fn build_skeleton(self) -> Result<Asf, Diagnostic> {
        let children = self.build_child_lists()?;
        let (mut joints, mut bones) = (Vec::new(), Vec::new());
        let mut stack = vec![(0, None, self.root_position)];
        let mut is_visited = vec![false; self.bones.len()];
        while let Some((index, parent, offset)) = stack.pop() {
            let bone = Bone { joint: joints.len(), ..self.bones[index].clone() };
            let bone_vector = bone.direction.try_normalize(0.0).unwrap_or_default() * bone.length;
            joints.push(Joint::new(&bone.name, parent, offset));
            if children[index].is_empty() {
                joints.push(Joint::end_site(bone.joint, &bone.name, bone_vector));
            }
            stack.extend(children[index].iter().rev().map(|&child| (child, Some(bone.joint), bone_vector)));
            is_visited[index] = true;
            bones.push(bone);
        }
        if let Some(disconnected) = is_visited.iter().position(|is_visited| !is_visited) {
            let name = text::quote_token(&self.bones[disconnected].name);
            return Err(Diagnostic::new(format!("the :hierarchy does not connect bone {name} to the root")));
        }
        let skeleton = Arc::new(Skeleton::new(joints).map_err(Diagnostic::new)?);
        Ok(Asf { skeleton, bones, radians_per_unit: self.radians_per_unit })
    }
}

/// Parses the `N` finite numbers that follow the keyword.
fn parse_numbers<const N: usize>(line: Line<'_>) -> Result<[f32; N], Diagnostic> {
    let numbers = line
        .split_keyword()
        .1
        .take(N)
        .map(|token| line.parse_number(token))
        .collect::<Result<Vec<_>, _>>()?;
    let numbers =
        <[f32; N]>::try_from(numbers).ok().filter(|numbers| numbers.iter().all(|number| number.is_finite()));
    numbers.ok_or_else(|| {
        line.create_diagnostic(format!("expected {N} finite number{} here", if N == 1 { "" } else { "s" }))
    })
}

/// Parses a rotation order such as `XYZ`, after the keyword and `skip_count` further tokens.
fn parse_rotation_order(line: Line<'_>, skip_count: usize) -> Result<[Axis; 3], Diagnostic> {
    let Some(token) = line.split_keyword().1.nth(skip_count) else { return Ok(Axis::ALL) };
    let axes: Option<Vec<Axis>> = token.chars().map(|letter| letter.to_string().parse().ok()).collect();
    axes.and_then(|axes| axes.try_into().ok())
        .ok_or_else(|| line.create_diagnostic_at(token, "expected a rotation order, such as XYZ"))
}

fn parse_dofs(line: Line<'_>) -> Result<Channels, Diagnostic> {
    let mut dofs = Channels::new();
    for token in line.split_keyword().1 {
        let dof = token.split_at_checked(1).and_then(|(kind, axis)| match kind {
            "t" | "T" => axis.parse().ok().map(Channel::Position),
            "r" | "R" => axis.parse().ok().map(Channel::Rotation),
            _ => None,
        });
        let dof = dof.filter(|dof| !dofs.contains(dof));
        dofs.push(dof.ok_or_else(|| {
            line.create_diagnostic_at(token, "expected tx, ty, tz, rx, ry or rz, each at most once")
        })?);
    }
    Ok(dofs)
}

/// Composes extrinsic (fixed-axis) rotations in `order`. `angles` holds the radians about X, Y and Z.
fn compose_euler_rotation(order: [Axis; 3], angles: Vec3) -> Quat {
    order
        .into_iter()
        .fold(Quat::identity(), |rotation, axis| create_axis_rotation(axis, angles[axis as usize]) * rotation)
}

#[inline]
pub(super) fn create_axis_rotation(axis: Axis, radians: f32) -> Quat {
    let (sin, cos) = (radians / 2.0).sin_cos();
    Quat::new_unchecked(nalgebra::Quaternion::from_parts(cos, axis.unit_vector() * sin))
}
