//! The options of the BVH reader.

/// How a position channel combines with its joint's OFFSET.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PositionMode {
    /// The channel replaces the OFFSET, as in Blender and assimp.
    #[default]
    Replace,
    /// The channel is added to the OFFSET, as in three.js.
    Add,
}

/// Options for reading a BVH file.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// Interpretation of position channels.
    pub positions: PositionMode,
    /// Whether NaN and infinite values are kept in the clip as NaN. Otherwise they are an error.
    pub keep_gaps: bool,
    /// Frames per second; overrides the file's `Frame Time`.
    pub frame_rate: Option<f64>,
}
