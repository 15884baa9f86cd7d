//! Integration tests of the public API of `gambol_motion`.

mod body_models;
mod coordinate_systems;
mod curves;
mod fixtures;
mod kinematics;
mod overrides;
mod resampling;
mod rest_frame;
mod rigs;
mod simd;
