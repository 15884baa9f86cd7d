//! The AMC motion file. Each frame is a frame number followed by one line per bone with degrees of freedom.

use std::collections::HashMap;

use gambol_motion::{Channel, Clip, Pose, Quat, Vec3};

use super::asf::{Asf, Bone, create_axis_rotation};
use super::{Line, iter_lines};
use crate::{Diagnostic, text};

/// Options for reading an AMC file.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// Whether missing values are kept in the clip as NaN. Otherwise they are an error.
    pub keep_gaps: bool,
}

/// A parsed clip and the warnings about its file.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct ParseResult {
    pub clip: Clip,
    pub warnings: Vec<Diagnostic>,
}

/// Few files declare a frame rate. This is the rate of the CMU and HDM05 databases.
const DEFAULT_FRAME_RATE: f64 = 120.0;

struct Reader<'a> {
    asf: &'a Asf,
    options: ReadOptions,
    bone_indices: HashMap<String, usize>,
    /// Bone order of the first frame, which later frames nearly always repeat.
    bone_order: Vec<usize>,
    radians_per_unit: f32,
    /// Whether every frame must list every bone. Otherwise an omitted bone keeps its previous values.
    is_fully_specified: bool,
    frame: Option<CurrentFrame<'a>>,
    /// For each bone, the index of the last frame that listed it.
    last_listed_frames: Vec<Option<usize>>,
    pose: Pose,
    result: ParseResult,
}

/// The frame that is being read.
#[derive(Clone, Copy)]
struct CurrentFrame<'a> {
    header_line: Line<'a>,
    number: u64,
    bone_count: usize,
}

/// Reads an AMC file for the skeleton `asf`.
pub fn read_amc(bytes: &[u8], asf: &Asf, options: &ReadOptions) -> Result<ParseResult, Diagnostic> {
    let file = text::decode(bytes);
    let clip = Clip::from_rest_pose(asf.skeleton.clone(), DEFAULT_FRAME_RATE, 0).map_err(Diagnostic::new)?;
    let mut reader = Reader {
        asf,
        options: *options,
        bone_indices: asf
            .bones
            .iter()
            .enumerate()
            .map(|(index, bone)| (bone.name.to_lowercase(), index))
            .collect(),
        bone_order: Vec::new(),
        radians_per_unit: asf.radians_per_unit,
        is_fully_specified: false,
        frame: None,
        last_listed_frames: vec![None; asf.bones.len()],
        pose: asf.skeleton.rest_pose().to_pose(),
        result: ParseResult { clip, warnings: Vec::new() },
    };
    let mut lines = iter_lines(&file).peekable();
    let mut status = Ok(());
    while let Some(line) = lines.next() {
        status = reader.parse_line(line);
        // Only the last line may be malformed, because an interrupted recording truncates it.
        let is_truncated =
            lines.peek().is_none() && !file.ends_with(['\n', '\r']) && !reader.result.clip.is_empty();
        if status.is_err() && !is_truncated {
            return status.map(|()| reader.result);
        }
    }
    let Some(last_frame) = reader.frame else {
        return Err(Diagnostic::new("the AMC file contains no frames"));
    };
    if status.is_ok() && reader.is_complete(last_frame) {
        reader.finish_frame()?;
    } else {
        reader
            .result
            .warnings
            .push(last_frame.header_line.create_diagnostic("the last frame is truncated and was dropped"));
    }
    Ok(reader.result)
}

impl<'a> Reader<'a> {
    fn parse_line(&mut self, parse_line: Line<'a>) -> Result<(), Diagnostic> {
        let (first_token, mut rest) = parse_line.split_keyword();
        if first_token.starts_with(':') {
            self.parse_keyword(&first_token.to_uppercase(), rest.next(), parse_line)
        } else if let (Ok(number), true) =
            (first_token.parse(), first_token.len() == parse_line.content.len())
        {
            self.start_frame(number, parse_line)
        } else {
            let bone = self.find_bone(first_token, parse_line)?;
            self.parse_bone_values(bone, rest, parse_line)
        }
    }

    fn parse_keyword(
        &mut self,
        parse_keyword: &str,
        value: Option<&str>,
        line: Line<'_>,
    ) -> Result<(), Diagnostic> {
        match parse_keyword {
            ":FULLY-SPECIFIED" => self.is_fully_specified = true,
            ":DEGREES" => self.radians_per_unit = 1_f32.to_radians(),
            ":RADIANS" => self.radians_per_unit = 1.0,
            ":SAMPLES-PER-SECOND" => {
                let frame_rate = value
                    .and_then(text::parse_number)
                    .ok_or_else(|| line.create_diagnostic("expected frames per second here"))?;
                self.result.clip = self
                    .result
                    .clip
                    .clone()
                    .with_frame_rate(frame_rate)
                    .map_err(|error| line.create_diagnostic(error))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn start_frame(&mut self, number: u64, header_line: Line<'a>) -> Result<(), Diagnostic> {
        if let Some(previous) = self.frame {
            self.finish_frame()?;
            if number.checked_sub(previous.number) != Some(1) && self.result.warnings.is_empty() {
                let message = format!(
                    "frame {number} follows frame {}; frames are treated as consecutive",
                    previous.number
                );
                self.result.warnings.push(header_line.create_diagnostic(message));
            }
        }
        self.frame = Some(CurrentFrame { header_line, number, bone_count: 0 });
        Ok(())
    }

    fn is_complete(&self, frame: CurrentFrame<'_>) -> bool {
        frame.bone_count > 0 && (!self.is_fully_specified || frame.bone_count >= self.bone_order.len())
    }

    fn finish_frame(&mut self) -> Result<(), Diagnostic> {
        let clip = &self.result.clip;
        if let Some(frame) = self.frame.filter(|frame| self.is_fully_specified && !self.is_complete(*frame)) {
            let missing = self
                .bone_order
                .iter()
                .find(|&&bone| self.last_listed_frames[bone] != Some(clip.frame_count()));
            let name = text::quote_token(&self.asf.bones[missing.copied().unwrap_or(0)].name);
            return Err(frame
                .header_line
                .create_diagnostic(format!("this frame has no line for the bone {name}")));
        }
        Clip::check_size(clip.frame_count() + 1, clip.skeleton().joint_count()).map_err(Diagnostic::new)?;
        self.result.clip.push(self.pose.view());
        Ok(())
    }

    fn find_bone(&mut self, name: &str, line: Line<'_>) -> Result<usize, Diagnostic> {
        let Some(frame) = &mut self.frame else {
            return Err(line.create_diagnostic("expected the first frame's number, alone on its line"));
        };
        let predicted =
            self.bone_order.get(frame.bone_count).copied().filter(|&bone| self.asf.bones[bone].name == name);
        let bone =
            predicted.or_else(|| self.bone_indices.get(&name.to_lowercase()).copied()).ok_or_else(|| {
                let error = line.create_diagnostic_at(
                    name,
                    format!("the skeleton has no bone named {}", text::quote_token(name)),
                );
                error.with_help("use the ASF file that was recorded with this AMC file")
            })?;
        let frame_index = self.result.clip.frame_count();
        if self.last_listed_frames[bone].replace(frame_index) == Some(frame_index) {
            return Err(line
                .create_diagnostic_at(name, "this bone is listed twice in one frame")
                .with_help("restore the missing frame number"));
        }
        frame.bone_count += 1;
        if frame_index == 0 {
            self.bone_order.push(bone);
        }
        Ok(bone)
    }

    fn parse_bone_values<'w>(
        &mut self,
        bone: usize,
        mut tokens: impl Iterator<Item = &'w str>,
        line: Line<'_>,
    ) -> Result<(), Diagnostic> {
        let Bone { joint, local_axes, dofs, .. } = &self.asf.bones[bone];
        let create_count_error =
            || line.create_diagnostic(format!("the ASF file specifies {} values for this bone", dofs.len()));
        let offset = self.asf.skeleton.rest_pose().translations[*joint];
        let (mut rotation, mut displacement) = (Quat::identity(), Vec3::zeros());
        for dof in dofs {
            let token = tokens.next().ok_or_else(create_count_error)?;
            let value = line.parse_number(token)?;
            if value.is_nan() && !self.options.keep_gaps {
                return Err(line
                    .create_diagnostic_at(token, "a value is missing here")
                    .with_help("`gambol clean` fills gaps"));
            }
            match *dof {
                Channel::Rotation(axis) => {
                    rotation = create_axis_rotation(axis, value * self.radians_per_unit) * rotation
                }
                Channel::Position(axis) if *joint == 0 => {
                    displacement[axis as usize] = value - offset[axis as usize]
                }
                Channel::Position(axis) => displacement += local_axes * axis.unit_vector() * value,
                Channel::Scale(_) => {}
            }
        }
        if tokens.next().is_some() {
            return Err(create_count_error());
        }
        // Conjugate into world axes: `local_axes * rotation * local_axes⁻¹`.
        self.pose.rotations[*joint] =
            Quat::new_unchecked(nalgebra::Quaternion::from_parts(rotation.w, local_axes * rotation.imag()));
        self.pose.translations[*joint] = offset + displacement;
        Ok(())
    }
}
