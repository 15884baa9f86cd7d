//! Body models of the fixture rigs, against anthropometric tables and the skeletons' own geometry.

use std::sync::Arc;

use gambol_motion::{
    AnatomicalPart, BodyCapsule, BodyModel, Clip, JointLimit, JointType, Take, Transform, Vec3,
};

use crate::fixtures::{DOG, HUMANOIDS, MIXAMO, RIGIFY, build_take};

fn compute_world_pose(take: &Take, frame: usize) -> Vec<Transform> {
    take.clip.skeleton().compute_world_transforms(take.clip.pose(frame))
}

/// Tests `point` against spheres along the capsule's axis.
fn contains_point(capsule: &BodyCapsule, world: &[Transform], point: Vec3) -> bool {
    let ([start, end], [start_radius, end_radius]) = (capsule.compute_world_ends(world), capsule.radii);
    (0..=50)
        .map(|step| step as f32 / 50.0)
        .any(|t| (start.lerp(&end, t) - point).norm() < start_radius + (end_radius - start_radius) * t)
}

#[test]
fn segment_masses_match_dempster() {
    for fixture in HUMANOIDS {
        let take = build_take(fixture.build_walk_clip());
        let (model, world) = (take.body_model(), compute_world_pose(&take, 10));
        let (leg, arm) = (&take.rig.limbs[0], &take.rig.limbs[2]);
        // Mass fraction, and the centre's distance from the proximal joint as a fraction of the bone.
        for (proximal, distal, expected_mass, expected_centre) in [
            (leg.upper, leg.middle, 0.1, 0.433),
            (leg.middle, leg.end, 0.0465, 0.433),
            (arm.upper, arm.middle, 0.028, 0.436),
            (arm.middle, arm.end, 0.016, 0.43),
        ] {
            let segment = &model.segments[proximal];
            let centre = world[proximal].transform_point(segment.centre_of_mass);
            let error = centre - world[proximal].position.lerp(&world[distal].position, expected_centre);
            assert!((segment.mass_fraction - expected_mass).abs() < 1e-3, "{}", fixture.description);
            assert!(error.norm() < 0.005, "{}: {error}", fixture.description);
        }
        let segment_moments = (model.segments.iter().zip(&world))
            .map(|(segment, joint)| joint.transform_point(segment.centre_of_mass) * segment.mass_fraction);
        let point_moments =
            model.point_masses.iter().map(|mass| world[mass.joint].position * mass.fraction as f32);
        assert!((segment_moments.sum::<Vec3>() - point_moments.sum::<Vec3>()).norm() < 1e-4);
        assert!((model.segments.iter().map(|segment| segment.mass_fraction).sum::<f32>() - 1.0).abs() < 1e-5);
    }
}

#[test]
fn knee_is_a_limited_hinge_and_twist_joints_are_fixed() {
    let take = build_take(RIGIFY.build_walk_clip());
    let model = take.body_model();
    let [knee, thigh_twist, shoulder, finger] = RIGIFY
        .find_joints(["shin.%", "thigh.%.001", "shoulder.%", "finger.%"], 1)
        .map(|joint| &model.segments[joint]);
    std::assert_matches!(knee.joint_type, JointType::Hinge(axis) if axis.x > 0.99);
    std::assert_matches!(knee.limit, Some(JointLimit::Bend { min, max, .. }) if min > 0.0 && max < 3.0);
    assert_eq!((knee.part, knee.limb), (AnatomicalPart::LowerBone, Some(1)));
    assert_eq!((thigh_twist.part, thigh_twist.joint_type), (AnatomicalPart::UpperBone, JointType::Fixed));
    assert_eq!(
        (shoulder.part, finger.part, finger.limb),
        (AnatomicalPart::Girdle, AnatomicalPart::Digit, Some(3))
    );
}

#[test]
fn capsules_enclose_the_trunk_head_and_limb_joints() {
    for fixture in HUMANOIDS.into_iter().chain([DOG]) {
        let take = build_take(fixture.build_walk_clip());
        let (model, rig, world) = (take.body_model(), &take.rig, compute_world_pose(&take, 20));
        let limb_joints =
            rig.limbs.iter().flat_map(|limb| take.clip.skeleton().find_chain(limb.upper, limb.end));
        for joint in limb_joints.flatten().chain(rig.spine.iter().copied()).chain(rig.head) {
            assert!(
                model.shape.capsules.iter().any(|capsule| contains_point(
                    capsule,
                    &world,
                    world[joint].position
                )),
                "{}: {}",
                fixture.description,
                take.clip.skeleton().name(joint)
            );
        }
    }
}

#[test]
fn frames_of_a_standing_body_are_upright_and_soles_lie_under_the_toes() {
    let take = build_take(Clip::from_rest_pose(MIXAMO.build_skeleton(), 30.0, 1).unwrap());
    let (model, world) = (take.body_model(), compute_world_pose(&take, 0));
    let (shape, sole) = (&model.shape, model.shape.extremities[0].sole.unwrap());
    for frame in
        [shape.pelvis, shape.chest, shape.head].map(Option::unwrap).iter().chain([&sole.heel, &sole.toes])
    {
        assert!(frame.compute_world_transform(&world).rotation.angle() < 1e-3, "{frame:?}");
    }
    // The ball of the foot is at (9, 0, 10) cm.
    let toes = sole.toes.compute_world_transform(&world).position;
    assert!((toes - Vec3::new(0.09, -sole.depth, 0.1)).norm() < 1e-3 && sole.depth < 0.01, "{toes}");
}

#[test]
fn fit_ignores_gaps_and_falls_back_to_the_rest_pose() {
    let rest_clip = Clip::from_rest_pose(MIXAMO.build_skeleton(), 30.0, 20).unwrap();
    let reference = build_take(rest_clip);
    let expected = reference.body_model().shape.head.unwrap().local.position;
    for gap_frame_count in [5, 20] {
        let mut clip = reference.clip.clone();
        clip.poses_mut().take(gap_frame_count).for_each(|pose| pose.translations[0].x = f32::NAN);
        let model = BodyModel::fit(clip.skeleton(), &reference.rig, clip.poses());
        assert!((model.shape.head.unwrap().local.position - expected).norm() < 1e-5);
    }
}

#[test]
fn takes_share_one_model_whichever_requests_it_first() {
    let walk = build_take(MIXAMO.build_walk_clip());
    let model = walk.slice(3..4).body_model();
    assert!(Arc::ptr_eq(&model, &walk.body_model()));

    let sample_times = (0..48).map(|sample| walk.clip.duration() * (f64::from(sample) + 0.5) / 48.0);
    let poses = Vec::from_iter(sample_times.map(|time| walk.clip.sample(time)));
    assert_eq!(*model, BodyModel::fit(walk.clip.skeleton(), &walk.rig, poses.iter().map(|pose| pose.view())));
}
