//! The channels that a file stores per joint, retained so that output keeps the input's layout.

use arrayvec::ArrayVec;
use serde::{Deserialize, Serialize};

use crate::Axis;

/// One column of a file's motion rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    /// Overrides one component of the joint's rest translation.
    Position(Axis),
    /// An Euler angle. A joint's angles compose in the order listed.
    Rotation(Axis),
    /// A scale factor.
    Scale(Axis),
}

/// A joint's channels in file order, along the file's axes.
///
/// They are a layout hint, not a constraint: a writer adds any channel that the motion requires.
pub type Channels = ArrayVec<Channel, 9>;

impl Channel {
    /// The default rotation channels, in the ZXY order that most tools write.
    pub fn rotation_channels() -> Channels {
        [Axis::Z, Axis::X, Axis::Y].map(Self::Rotation).into_iter().collect()
    }

    /// The default channels of a root: position, then rotation.
    pub fn root_channels() -> Channels {
        Axis::ALL.map(Self::Position).into_iter().chain(Self::rotation_channels()).collect()
    }
}
