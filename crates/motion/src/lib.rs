//! Skeletons, clips, forward kinematics, rig analysis and foot contacts.
//!
//! A [`Clip`] loaded from a file is in that file's units and axes. Algorithms operate on a [`Take`]: the same
//! clip converted to metres with Y up, with its [`Character`], curves, contacts and events.

mod align;

mod body_model;
mod catmull_rom;
mod channels;
mod character;
mod clip;
mod contacts;
mod coordinate_system;
mod curve;
mod floor;
mod frames;
pub mod huge_pages;
mod kinematics;
mod marker_sequence;
pub mod math;
mod mesh;
mod model;
mod native_take;
mod pack;
mod pose;
mod quantity;
mod quantity_error;
mod resample;
mod resample_take;
mod rest_frame;
mod rest_pose;
mod rig;
pub mod simd;
mod skeleton;
mod take;
mod time_map;
mod time_range;
mod weight_bearing;

pub use align::{Alignment, Placement, align_points, align_weighted_points};

pub use body_model::{
    AnatomicalPart, AttachmentFrame, BodyCapsule, BodyModel, BodyShape, Extremity, JointLimit, JointType,
    PointMass, Segment, Sole, TrunkSection,
};
pub use channels::{Channel, Channels};
pub use character::Character;
pub use clip::{Clip, ClipError};
pub use contacts::{Contacts, find_runs};
pub use coordinate_system::{CoordinateSystem, Unit};
pub use curve::{Curve, CurveError, CurveTarget, Interpolation, NodeProperty};
pub use floor::Floor;
pub use frames::Frames;
pub use marker_sequence::MarkerSequence;
pub use math::{Axis, Quat, Transform, Vec2, Vec3};
pub use mesh::{Geometry, Image, Influences, Material, Mesh, MorphTarget, Primitive};
pub use model::{
    Binding, DocumentHandle, GeometryError, MeshId, Model, Node, NodeMatcher, NodeSampler, SkeletonEdit,
    Skin, SourceDocument, Trs, sort_depth_first,
};
pub use native_take::NativeTake;
pub use pack::{Pack, PackError, PackWarning};
pub use pose::{Pose, PoseMut, PoseRef};
pub use quantity::{Length, Time};
pub use quantity_error::QuantityError;
pub use rig::{Hints, Limb, LimbKind, Rig, RigError, RigOverrides, Side};
pub use skeleton::{Joint, Skeleton, SkeletonError, UnknownJointError};
pub use take::{Event, SourceAnimation, Take};
pub use time_map::SourceSample;
pub use time_range::TimeRange;
pub use weight_bearing::is_weight_bearing;
