//! Whole-clip forward kinematics, compared with per-pose matrix products.

use std::sync::Arc;

use gambol_motion::{Clip, Joint, Quat, Skeleton, Vec3};
use nalgebra::Matrix4;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Generates clips of arbitrary joint forests, with frame counts below and above the SIMD lane count.
fn arbitrary_clip() -> impl Strategy<Value = Clip> {
    let arbitrary_vector = || prop::array::uniform3(-2.0f32..2.0).prop_map(Vec3::from);
    (prop::collection::vec(0..100usize, 1..20), 0..40usize).prop_flat_map(
        move |(parent_seeds, frame_count)| {
            prop::collection::vec((arbitrary_vector(), arbitrary_vector()), parent_seeds.len() * frame_count)
                .prop_map(move |values| {
                    let get_parent = |joint: usize| (parent_seeds[joint] % (joint + 1)).checked_sub(1);
                    let joints = (0..parent_seeds.len())
                        .map(|joint| Joint::new("joint", get_parent(joint), Vec3::y()));
                    let mut clip =
                        Clip::from_rest_pose(Arc::new(Skeleton::new(joints).unwrap()), 30.0, frame_count)
                            .unwrap();
                    for (pose, values) in clip.poses_mut().zip(values.chunks(parent_seeds.len())) {
                        for (joint, &(rotation_vector, translation)) in values.iter().enumerate() {
                            (pose.rotations[joint], pose.translations[joint]) =
                                (Quat::from_scaled_axis(rotation_vector), translation);
                        }
                    }
                    clip
                })
        },
    )
}

fn compute_world_matrix(clip: &Clip, frame: usize, joint: usize) -> Matrix4<f32> {
    let pose = clip.pose(frame);
    let local = Matrix4::new_translation(&pose.translations[joint]) * pose.rotations[joint].to_homogeneous();
    clip.skeleton().parent(joint).map_or(local, |parent| compute_world_matrix(clip, frame, parent) * local)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn all_forward_kinematics_functions_match_matrix_products(clip in arbitrary_clip()) {
        let (skeleton, transforms) = (clip.skeleton(), clip.compute_world_transforms());
        for joint in 0..skeleton.joint_count() {
            let positions = clip.compute_joint_set_positions([&[joint][..], &[], &[0, joint]]);
            let [single, empty, with_root] = &positions[..] else { panic!() };
            prop_assert_eq!((empty.len(), &with_root.select_columns(&[1])), (clip.frame_count(), single));
            let rotations = transforms.column(joint).map(|world| world.rotation);
            prop_assert!(clip.compute_world_rotations().column(joint).eq(rotations));
            for (frame, pose) in clip.poses().enumerate() {
                prop_assert_eq!(single[frame][0], transforms[frame][joint].position);
                for transform in [
                    transforms[frame][joint],
                    skeleton.compute_world_transforms(pose)[joint],
                    skeleton.compute_world_transform(pose, joint),
                ] {
                    let actual =
                        Matrix4::new_translation(&transform.position) * transform.rotation.to_homogeneous();
                    prop_assert!((actual - compute_world_matrix(&clip, frame, joint)).amax() < 1e-4);
                }
            }
        }
    }
}
