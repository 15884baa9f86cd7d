//! Takes in their file's coordinate system, and the changes to a skeleton that also update its model.

use std::borrow::Cow;
use std::sync::Arc;

use crate::rest_frame::has_rest_frame;
use crate::rig::analyse_rig;
use crate::{
    Character, Clip, CoordinateSystem, Curve, CurveTarget, Frames, Hints, Interpolation, Model, Quat, Rig,
    RigError, Skeleton, SkeletonEdit, Take, Vec3,
};

/// A take whose clip is in `space` and may have scales, as files store it. Reading, converting and writing
/// use this form, so that they do not round every value twice. Its character is in metres with Y up.
#[derive(Clone, Debug, PartialEq)]
pub struct NativeTake(pub Take);

impl NativeTake {
    /// Analyses a `clip` in its file's coordinate system, which is also that of `model`. Fails only if
    /// `hints` do not match the skeleton.
    pub fn new(
        name: impl Into<String>,
        clip: Clip,
        model: Option<Model>,
        hints: &Hints,
    ) -> Result<Self, RigError> {
        let (character, space, has_rest_frame) = analyse_clip(&clip, model, hints)?;
        Ok(Self(Take { has_rest_frame, ..Take::from_character(name, character, clip, space) }))
    }

    /// Returns the character that `clip` shows, and the coordinate system of `clip` and `model`.
    pub fn analyse_character(
        clip: &Clip,
        model: Option<Model>,
        hints: &Hints,
    ) -> Result<(Arc<Character>, CoordinateSystem), RigError> {
        analyse_clip(clip, model, hints).map(|(character, space, _)| (character, space))
    }

    /// Creates a take of an analysed `character` from a `clip` in `space`.
    pub fn from_character(
        name: impl Into<String>,
        character: Arc<Character>,
        clip: Clip,
        space: CoordinateSystem,
    ) -> Self {
        let has_rest_frame = has_rest_frame(&clip, space, &character.rig);
        Self(Take { has_rest_frame, ..Take::from_character(name, character, clip, space) })
    }

    /// Converts the clip to metres with Y up. Its scales are baked into the translations, and become curves.
    pub fn into_take(self) -> Take {
        let mut take = self.0;
        let scales = take.clip.scales().map(|scales| {
            let mut scales = scales.clone();
            let convert =
                |scale: &mut Vec3| *scale = take.space.convert_scale(CoordinateSystem::STANDARD, *scale);
            scales.as_flat_mut().iter_mut().for_each(convert);
            scales
        });
        if let Cow::Owned(unscaled) = take.clip.without_scales() {
            take.clip = unscaled;
        }
        take.curves
            .extend(scales.iter().flat_map(|scales| build_scale_curves(scales, take.clip.frame_rate())));
        take.clip.convert_coordinate_system(take.space, CoordinateSystem::STANDARD);
        take
    }

    /// Converts the clip to `space`. The character and its model are unaffected.
    pub fn convert_coordinate_system(&mut self, space: CoordinateSystem) {
        self.0.clip.convert_coordinate_system(self.0.space, space);
        self.0.space = space;
    }

    /// Scales the character, its meshes and its motion uniformly by the positive `factor`.
    pub fn scale(&mut self, factor: f32) {
        let take = &mut self.0;
        take.clip.scale(factor);
        let mut rig = Rig { height: take.rig.height * factor, ..(*take.rig).clone() };
        rig.limbs.iter_mut().for_each(|limb| limb.length *= factor);
        let model = take.character.model.as_deref().cloned().map(|mut model| {
            model.scale(factor, &mut take.curves);
            model
        });
        take.set_character(take.space, rig, model);
    }

    /// Like [`Take::replace_skeleton`], for a `clip` and axis rotations in the take's own coordinate system.
    pub fn replace_skeleton(&mut self, clip: Clip, edit: &SkeletonEdit) {
        self.0.replace_skeleton_in(self.0.space, clip, edit);
    }
}

impl From<Take> for NativeTake {
    /// Converts the clip to the take's `space`, and turns the scale curves of joints back into its scales.
    fn from(mut take: Take) -> Self {
        let scale_curves: Vec<Curve> =
            take.curves.extract_if(.., |curve| matches!(curve.target, CurveTarget::JointScale(_))).collect();
        if !scale_curves.is_empty() {
            let scales = sample_scale_curves(&scale_curves, &take.clip);
            take.clip = take.clip.with_unbaked_scales(scales).expect("the scales have the clip's shape");
        }
        take.clip.convert_coordinate_system(CoordinateSystem::STANDARD, take.space);
        Self(take)
    }
}

impl Take {
    /// Analyses and normalises a `clip` in its file's coordinate system. Fails only if `hints` do not match
    /// the skeleton.
    pub fn new(name: impl Into<String>, clip: Clip, hints: &Hints) -> Result<Self, RigError> {
        Ok(NativeTake::new(name, clip, None, hints)?.into_take())
    }

    /// Converts the clip back to its file's coordinate system.
    pub fn into_file_clip(self) -> Clip {
        NativeTake::from(self).0.clip
    }

    /// Replaces the clip by one with the same frames on an edited skeleton, and updates the rig, the model's
    /// nodes and skins, and the curves to match.
    pub fn replace_skeleton(&mut self, clip: Clip, edit: &SkeletonEdit) {
        self.replace_skeleton_in(CoordinateSystem::STANDARD, clip, edit);
    }

    /// Returns the take with [`Clip::restore_bone_offsets`] applied. If that changes a bone, the rig is analysed
    /// again, and so is the unit unless a file format declared it.
    pub fn with_restored_bone_offsets(&self) -> Cow<'_, Self> {
        let clip = self.clip.clone().restore_bone_offsets();
        if clip.translations() == self.clip.translations() {
            return Cow::Borrowed(self);
        }
        let model = self.character.model.as_deref().cloned();
        let hints = Hints {
            unit: model.as_ref().map(|_| self.space.unit),
            up: model.as_ref().map(|_| self.space.up),
            ..Hints::default()
        };
        let restored = NativeTake::new(&self.name, self.with_clip(clip).into_file_clip(), model, &hints);
        Cow::Owned(restored.expect("only rig overrides can fail").into_take())
    }

    /// Replaces the rig of the take and of its character.
    pub fn set_rig(&mut self, rig: Rig) {
        self.rig = Arc::new(rig);
        self.character = Arc::new(self.character.with_rig(self.rig.clone()));
    }

    fn replace_skeleton_in(&mut self, clip_space: CoordinateSystem, clip: Clip, edit: &SkeletonEdit) {
        let mut new_joints = vec![None; self.character.skeleton.joint_count()];
        for (joint, source_joint) in edit.source_joints.iter().enumerate() {
            source_joint.inspect(|&source_joint| new_joints[source_joint] = Some(joint));
        }
        let convert_axes = |target: CoordinateSystem| -> Vec<Quat> {
            edit.axis_rotations
                .iter()
                .map(|&rotation| clip_space.convert_rotation(target, rotation))
                .collect()
        };
        let rig = match new_joints.iter().copied().collect::<Option<Vec<usize>>>() {
            Some(new_joints) => self.rig.remap(
                &new_joints,
                clip.skeleton().joint_count(),
                &convert_axes(CoordinateSystem::STANDARD),
            ),
            None => {
                let hints =
                    Hints { unit: Some(clip_space.unit), up: Some(clip_space.up), ..Hints::default() };
                analyse_rig(&clip.without_scales(), &hints).expect("only rig overrides can fail").1
            }
        };
        self.contacts.take_if(|contacts| contacts.foot_count() != rig.legs().count());
        self.curves.retain_mut(|curve| match &mut curve.target {
            CurveTarget::JointScale(joint) => {
                new_joints[*joint].map(|new_joint| *joint = new_joint).is_some()
            }
            _ => true,
        });

        // A generated bone mesh is generated again, so that it shows the new joints.
        let has_added_joints = edit.source_joints.contains(&None);
        if has_added_joints
            && !self.character.has_meshes()
            && self.character.model.is_some()
            && self.iter_non_joint_curves().next().is_none()
        {
            (self.clip, self.curves, self.source_animation) = (clip, Vec::new(), None);
            return self.set_character(clip_space, rig, None);
        }
        let model = self.character.model.as_deref().cloned().map(|mut model| {
            let skeleton = convert_skeleton(&clip, clip_space, model.coordinate_system);
            let edit = SkeletonEdit { axis_rotations: convert_axes(model.coordinate_system), ..edit.clone() };
            model.rebind(&skeleton, &edit, &mut self.curves);
            model
        });
        self.clip = clip;
        self.set_character(clip_space, rig, model);
    }

    /// Makes a new character of the skeleton of the clip, which is in `clip_space`.
    fn set_character(&mut self, clip_space: CoordinateSystem, rig: Rig, model: Option<Model>) {
        let skeleton = convert_skeleton(&self.clip, clip_space, CoordinateSystem::STANDARD);
        self.rig = Arc::new(rig);
        let character = Character::new(skeleton, self.rig.clone(), model.map(Arc::new));
        self.character = Arc::new(character.with_sample_frames(&self.clip, clip_space, self.has_rest_frame));
    }
}

/// Returns the character and coordinate system of `clip`, and whether it starts with a rest frame.
fn analyse_clip(
    clip: &Clip,
    model: Option<Model>,
    hints: &Hints,
) -> Result<(Arc<Character>, CoordinateSystem, bool), RigError> {
    let (space, rig) = analyse_rig(&clip.without_scales(), hints)?;
    let skeleton = convert_skeleton(clip, space, CoordinateSystem::STANDARD);
    let model = model.map(|model| Arc::new(Model { coordinate_system: space, ..model }));
    let has_rest_frame = has_rest_frame(clip, space, &rig);
    let character =
        Character::new(skeleton, Arc::new(rig), model).with_sample_frames(clip, space, has_rest_frame);
    Ok((Arc::new(character), space, has_rest_frame))
}

fn convert_skeleton(clip: &Clip, from: CoordinateSystem, to: CoordinateSystem) -> Arc<Skeleton> {
    let mut empty_clip = clip.to_empty();
    empty_clip.convert_coordinate_system(from, to);
    empty_clip.skeleton().clone()
}

/// Returns a curve for each joint whose scale is not always 1. Scales with gaps give none.
fn build_scale_curves(scales: &Frames<Vec3>, frame_rate: f64) -> impl Iterator<Item = Curve> {
    let times: Arc<[f64]> = (0..scales.len()).map(|frame| frame as f64 / frame_rate).collect();
    let is_scaled = |&joint: &usize| {
        scales.column(joint).any(|scale| scale != Vec3::repeat(1.0))
            && scales.column(joint).all(|scale| scale.sum().is_finite())
    };
    (0..scales.width()).filter(is_scaled).flat_map(move |joint| {
        let values: Vec<f32> = scales.column(joint).flat_map(<[f32; 3]>::from).collect();
        Curve::new(CurveTarget::JointScale(joint), Interpolation::Linear, times.clone(), values)
    })
}

fn sample_scale_curves(curves: &[Curve], clip: &Clip) -> Frames<Vec3> {
    let mut scales =
        Frames::from_element(clip.frame_count(), clip.skeleton().joint_count(), Vec3::repeat(1.0));
    for curve in curves {
        let (CurveTarget::JointScale(joint), mut key) = (curve.target.clone(), 0) else { continue };
        for (frame, scale) in scales.iter_mut().filter_map(|row| row.get_mut(joint)).enumerate() {
            curve.sample_ascending(&mut key, frame as f64 / clip.frame_rate(), 1e-9, scale.as_mut_slice());
        }
    }
    scales
}
