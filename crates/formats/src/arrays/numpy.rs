//! NumPy files: `.npz` with a complete clip or with positions, and `.npy` with positions.

use std::io::{self, Cursor, Read, Write};

use gambol_motion::{CoordinateSystem, Frames, MarkerSequence, Quat, Vec3};
use npyz::zip::write::FileOptions;
use npyz::zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::npy::{self, Array};
use super::{ArrayContent, ClipExport, DEFAULT_FRAME_RATE, build_clip, build_joints, create_quaternion};
use crate::Diagnostic;

/// Array names that data sets use, most common first.
const POSITION_KEYS: &[&str] = &[
    "positions",
    "joints",
    "joint_positions",
    "global_positions",
    "joints3d",
    "joints_3d",
    "keypoints3d",
    "keypoints_3d",
    "motion",
    "xyz",
    "points",
];
const JOINT_NAME_KEYS: &[&str] = &["names", "joint_names"];
const FRAME_RATE_KEYS: &[&str] =
    &["rate", "fps", "frame_rate", "framerate", "mocap_framerate", "mocap_frame_rate"];

/// Maximum decompressed size of one array.
const MAX_ARRAY_BYTES: u64 = 8_000_000_000;

/// Writes a clip as an uncompressed `.npz` that needs no pickle. docs/formats.md lists its arrays.
pub fn write_npz(export: &ClipExport<'_>, output: &mut (impl Write + ?Sized)) -> io::Result<()> {
    let ClipExport { clip, coordinate_system, contacts, contact_joints } = *export;
    let skeleton = clip.skeleton();
    let (frame_count, joint_count) = (clip.frame_count(), skeleton.joint_count());
    let mut writer = NpzWriter::with_capacity(44 * frame_count * joint_count + (1 << 16));
    let mut add_array =
        |name: &str, dtype: &str, shape: &[usize], data: &[u8]| writer.add_array(name, dtype, shape, data);
    add_array(
        "positions",
        "<f4",
        &[frame_count, joint_count, 3],
        bytemuck::cast_slice(clip.positions().as_flat()),
    )?;
    add_array(
        "rotations",
        "<f4",
        &[frame_count, joint_count, 4],
        bytemuck::cast_slice(clip.rotations().as_flat()),
    )?;
    add_array(
        "world_rotations",
        "<f4",
        &[frame_count, joint_count, 4],
        bytemuck::cast_slice(clip.compute_world_rotations().as_flat()),
    )?;
    add_array("offsets", "<f4", &[joint_count, 3], bytemuck::cast_slice(skeleton.rest_pose().translations))?;
    add_array(
        "rest_rotations",
        "<f4",
        &[joint_count, 4],
        bytemuck::cast_slice(skeleton.rest_pose().rotations),
    )?;
    add_array(
        "contacts",
        "|b1",
        &[frame_count, contact_joints.len()],
        bytemuck::cast_slice(contacts.0.as_flat()),
    )?;
    let contact_joints: Vec<i32> = contact_joints.iter().map(|&joint| joint as i32).collect();
    add_array("contact_joints", "<i4", &[contact_joints.len()], bytemuck::cast_slice(&contact_joints))?;
    let parents: Vec<i32> =
        skeleton.parents().iter().map(|parent| parent.map_or(-1, |index| index as i32)).collect();
    add_array("parents", "<i4", &[joint_count], bytemuck::cast_slice(&parents))?;
    writer.finish(("names", skeleton.names()), clip.frame_rate(), coordinate_system, output)
}

/// Builds an NPZ file in memory, because zip headers are back-patched and a pipe is not seekable.
pub(super) struct NpzWriter(ZipWriter<Cursor<Vec<u8>>>);

impl NpzWriter {
    pub fn with_capacity(byte_count: usize) -> Self {
        Self(ZipWriter::new(Cursor::new(Vec::with_capacity(byte_count))))
    }

    pub fn add_array(&mut self, name: &str, dtype: &str, shape: &[usize], data: &[u8]) -> io::Result<()> {
        let options = FileOptions::default().compression_method(CompressionMethod::Stored);
        let options =
            options.last_modified_time(Default::default()).large_file(data.len() > i32::MAX as usize);
        self.0.start_file(format!("{name}.npy"), options)?;
        npy::write_array(&mut self.0, dtype, shape, data)
    }

    /// Adds the frame rate, the array `names` under `names_key` and the coordinate system, then writes the
    /// file.
    pub fn finish(
        mut self,
        (names_key, names): (&str, &[String]),
        frame_rate: f64,
        coordinate_system: CoordinateSystem,
        output: &mut (impl Write + ?Sized),
    ) -> io::Result<()> {
        self.add_array("rate", "<f8", &[], &frame_rate.to_le_bytes())?;
        let (unit, up) = ([coordinate_system.unit.to_string()], [coordinate_system.up.to_string()]);
        for (name, shape, strings) in
            [(names_key, &[names.len()][..], names), ("unit", &[], &unit), ("up", &[], &up)]
        {
            let width = strings.iter().map(|text| text.chars().count()).max().unwrap_or(0).max(1);
            let padded = strings
                .iter()
                .flat_map(|text| text.chars().map(u32::from).chain(std::iter::repeat(0)).take(width));
            self.add_array(
                name,
                &format!("<U{width}"),
                shape,
                bytemuck::cast_slice(&padded.collect::<Vec<_>>()),
            )?;
        }
        output.write_all(self.0.finish()?.get_ref())
    }
}

/// Error reading motion from a NumPy file.
#[derive(Clone, Debug, PartialEq)]
pub enum NumpyError {
    /// The file is valid, but contains no motion.
    NoMotion(Diagnostic),
    /// The file is truncated or inconsistent.
    Corrupt(Diagnostic),
}

impl From<Diagnostic> for NumpyError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Corrupt(diagnostic)
    }
}

impl From<NumpyError> for Diagnostic {
    fn from((NumpyError::NoMotion(diagnostic) | NumpyError::Corrupt(diagnostic)): NumpyError) -> Self {
        diagnostic
    }
}

/// Returns the number of motions in a `.npy` or `.npz` file, which is at least one.
pub fn count_motions(bytes: &[u8]) -> Result<usize, NumpyError> {
    let count_in_array =
        |array: &Array<'_>| PositionLayout::from_array(array).map(|layout| layout.motion_count);
    if bytes.starts_with(b"PK") {
        Archive::open(bytes)?.read_positions(count_in_array)
    } else {
        count_in_array(&Array::parse(bytes)?)
    }
}

/// Reads motion `index` of a `.npy` or `.npz` file, and returns it with the motion count. Files written by
/// gambol yield a clip; other files yield positions.
pub fn read(bytes: &[u8], index: usize) -> Result<(ArrayContent, usize), NumpyError> {
    let decode_motion = |array: &Array<'_>| {
        let layout = PositionLayout::from_array(array)?;
        Ok((layout.decode_positions(array, index)?, layout.motion_count))
    };
    if !bytes.starts_with(b"PK") {
        let (positions, motion_count) = decode_motion(&Array::parse(bytes)?)?;
        return Ok((
            ArrayContent::Points(MarkerSequence { names: Vec::new(), frame_rate: None, positions }),
            motion_count,
        ));
    }
    let mut archive = Archive::open(bytes)?;
    let (positions, motion_count) = archive.read_positions(decode_motion)?;
    let names = archive.read_array(JOINT_NAME_KEYS, |array| array.decode_strings())?.unwrap_or_default();
    let frame_rate = archive.read_array(FRAME_RATE_KEYS, |array| {
        array.decode_numbers(|frame_rate| frame_rate)?.first().copied()
    })?;
    if !names.is_empty() && names.len() != positions.width() {
        return Err(Diagnostic::new(format!(
            "there are {} names for {} joints",
            names.len(),
            positions.width()
        ))
        .into());
    }
    let clip = if names.is_empty() {
        None
    } else {
        archive.read_clip(&names, frame_rate.unwrap_or(DEFAULT_FRAME_RATE), &positions)?
    };
    Ok((clip.unwrap_or(ArrayContent::Points(MarkerSequence { names, frame_rate, positions })), motion_count))
}

struct Archive<'a>(ZipArchive<Cursor<&'a [u8]>>);

impl<'a> Archive<'a> {
    fn open(bytes: &'a [u8]) -> Result<Self, Diagnostic> {
        let create_error = |error| Diagnostic::new(format!("invalid or truncated NPZ file ({error})"));
        ZipArchive::new(Cursor::new(bytes)).map(Self).map_err(create_error)
    }

    /// Applies `decode` to the positions array: the only array, or else the first match in `POSITION_KEYS`.
    fn read_positions<T>(
        &mut self,
        decode: impl Fn(&Array<'_>) -> Result<T, NumpyError>,
    ) -> Result<T, NumpyError> {
        let mut array_names: Vec<String> =
            self.0.file_names().map(|name| name.trim_end_matches(".npy").into()).collect();
        array_names.sort_unstable();
        let candidate_keys = if let [only] = &array_names[..] { &[only.as_str()][..] } else { POSITION_KEYS };
        self.read_array(candidate_keys, |array| Some(decode(array)))?.unwrap_or_else(|| {
            let error =
                Diagnostic::new(format!("no joint position array found; the file has {array_names:?}"));
            Err(NumpyError::NoMotion(
                error.with_help("save them as `positions`, with the shape (frames, joints, 3)"),
            ))
        })
    }

    /// Applies `decode` to the first array that matches one of `names`, ignoring case.
    fn read_array<T>(
        &mut self,
        names: &[&str],
        decode: impl Fn(&Array<'_>) -> Option<T>,
    ) -> Result<Option<T>, Diagnostic> {
        let find_entry = |name: &&str| {
            self.0
                .file_names()
                .find(|entry_name| entry_name.trim_end_matches(".npy").eq_ignore_ascii_case(name))
        };
        let Some(name) = names.iter().find_map(find_entry).map(str::to_owned) else { return Ok(None) };
        let add_context =
            |error: Diagnostic| Diagnostic { message: format!("in {name:?}: {}", error.message), ..error };
        let file = self.0.by_name(&name).map_err(|error| add_context(Diagnostic::new(error)))?;
        if file.size() > MAX_ARRAY_BYTES {
            return Err(add_context(Diagnostic::new("the array is larger than 8 GB").with_help("split it")));
        }
        let (size, mut bytes) = (file.size(), Vec::new());
        file.take(size + 1).read_to_end(&mut bytes).map_err(|error| add_context(Diagnostic::new(error)))?;
        Ok(decode(&Array::parse(&bytes).map_err(add_context)?))
    }

    /// Reads the clip if the archive has gambol's arrays. The `rotations` of other writers have an unknown
    /// representation and order.
    fn read_clip(
        &mut self,
        names: &[String],
        frame_rate: f64,
        positions: &Frames<Vec3>,
    ) -> Result<Option<ArrayContent>, Diagnostic> {
        let mut read_floats = |name: &str, shape: &[usize]| {
            self.read_array(&[name], |array| array.decode_floats().filter(|_| array.shape == shape))
        };
        let joint_count = names.len();
        let Some(rest_rotations) = read_floats("rest_rotations", &[joint_count, 4])? else { return Ok(None) };
        let Some(rotations) = read_floats("rotations", &[positions.len(), joint_count, 4])? else {
            return Ok(None);
        };
        let offsets = read_floats("offsets", &[joint_count, 3])?.unwrap_or_default();
        let Some(parents) = read_floats("parents", &[joint_count])? else { return Ok(None) };

        let mut joints = build_joints(names, &parents.into_iter().map(f64::from).collect::<Vec<_>>());
        for ((joint, offset), rotation) in
            joints.iter_mut().zip(offsets.as_chunks().0).zip(rest_rotations.as_chunks().0)
        {
            (joint.offset, joint.rotation) = (Vec3::from(*offset), Quat::new_normalize((*rotation).into()));
        }
        let rotations = Frames::from_flat(
            rotations.as_chunks().0.iter().copied().map(create_quaternion).collect(),
            joint_count,
        );
        let unit = self.read_array(&["unit"], |array| array.decode_strings()?.first()?.parse().ok())?;
        let up = self.read_array(&["up"], |array| array.decode_strings()?.first()?.parse().ok())?;
        let coordinate_system = unit.zip(up).map(|(unit, up)| CoordinateSystem { unit, up });
        Ok(Some(ArrayContent::Clip(build_clip(joints, frame_rate, positions, rotations)?, coordinate_system)))
    }
}

/// Memory layout of a positions array. Its trailing axes are (frames, joints, 3), (joints, 3, frames) as in
/// MDM, or (frames, joints × 3). Any leading axes are batch dimensions.
struct PositionLayout {
    motion_count: usize,
    frame_count: usize,
    joint_count: usize,
    /// Element strides of frames, joints and coordinates, in C order.
    strides: [usize; 3],
}

impl PositionLayout {
    fn from_array(array: &Array<'_>) -> Result<Self, NumpyError> {
        let reject_shape = |help: &str| {
            let message = format!("an array of shape {:?} does not contain joint positions", array.shape);
            Err(NumpyError::NoMotion(Diagnostic::new(message).with_help(help)))
        };
        if array.is_pickled() {
            let error = Diagnostic::new("the array contains Python objects, which gambol does not unpickle");
            let help = r#"save only the positions, as in `numpy.save("joints.npy", results["motion"])`"#;
            return Err(NumpyError::NoMotion(error.with_help(help)));
        }
        let (frame_count, joint_count, strides) = match array.shape[..] {
            _ if array.shape.contains(&0) => return reject_shape("it is empty"),
            [.., frame_count, joint_count, 3] => (frame_count, joint_count, [3 * joint_count, 3, 1]),
            [.., joint_count, 3, frame_count] => {
                (frame_count, joint_count, [1, 3 * frame_count, frame_count])
            }
            [.., 263] => {
                return reject_shape("these look like HumanML3D's features; use its `new_joints` instead");
            }
            [.., frame_count, width] if width > 3 && width % 3 == 0 => {
                (frame_count, width / 3, [width, 3, 1])
            }
            _ => return reject_shape("save them with the shape (frames, joints, 3)"),
        };
        Ok(Self {
            motion_count: array.shape.iter().product::<usize>() / (frame_count * joint_count * 3),
            frame_count,
            joint_count,
            strides,
        })
    }

    fn decode_positions(&self, array: &Array<'_>, index: usize) -> Result<Frames<Vec3>, Diagnostic> {
        let Self { motion_count, frame_count, joint_count, strides } = *self;
        let values =
            array.decode_floats().ok_or_else(|| Diagnostic::new("the positions array is not numeric"))?;
        let values = (values.chunks_exact(frame_count * joint_count * 3).nth(index)).ok_or_else(|| {
            Diagnostic::new(format!("motion index {index} is outside 0 to {}", motion_count - 1))
        })?;
        let position_at = |index: usize| {
            Vec3::from_fn(|axis, _| {
                values
                    [index / joint_count * strides[0] + index % joint_count * strides[1] + axis * strides[2]]
            })
        };
        Ok(Frames::from_flat((0..frame_count * joint_count).map(position_at).collect(), joint_count))
    }
}
