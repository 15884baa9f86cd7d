use std::f32::consts::{FRAC_PI_2, TAU};
use std::sync::Arc;

use gambol_motion::math::{angle_between, project_to_ground};
use gambol_motion::{Clip, Hints, Joint, Pose, Quat, Skeleton, Take, Vec2, Vec3};
use rand::{RngExt, SeedableRng};

use super::limits::ConeLimit;
use super::*;
use crate::gait::Sample;
use crate::two_bone::TwoBone;

pub(crate) fn create_take(gait: Sample) -> Take {
    Take::new(gait.name(), gait.clip(), &Hints::default()).unwrap()
}

pub(crate) fn find_joint(take: &Take, name: &str) -> usize {
    take.clip.skeleton().find(name).unwrap()
}

/// A chain of 0.5 m bones along X, with an end site.
fn create_chain(bone_count: usize) -> Body {
    let bone_offset = |index: usize| Vec3::x() * if index == 0 { 0.0 } else { 0.5 };
    let joints =
        (0..bone_count).map(|index| Joint::new(index.to_string(), index.checked_sub(1), bone_offset(index)));
    Body::loose(Arc::new(
        Skeleton::new(joints.chain([Joint::end_site(bone_count - 1, "tip", bone_offset(1))])).unwrap(),
    ))
}

fn solve_from_rest(body: &Body, terms: &[Term]) -> (Pose, Vec<Vec3>, IkResult) {
    let mut pose = body.skeleton().rest_pose().to_pose();
    let result = solve_pose(body, &mut pose.view_mut(), terms, &IkOptions::default()).unwrap();
    let positions =
        body.skeleton().compute_world_transforms(pose.view()).iter().map(|joint| joint.position).collect();
    (pose, positions, result)
}

fn create_hinge(min: f32, max: f32) -> JointDofs {
    JointDofs {
        joint_type: JointType::Hinge(Vec3::z()),
        limit: Some(JointLimit::Range { min, max }),
        ..JointDofs::BALL
    }
}

#[test]
fn jacobians_match_finite_differences() {
    let take = create_take(Sample::Walk);
    let (body, masses) = (Body::of(&take), MassDistribution::from_body_model(&take.body_model()));
    let [hand, elbow, foot, toe] =
        ["RightHand", "LeftForeArm", "LeftFoot", "LeftToeBase"].map(|name| find_joint(&take, name));
    let oblique_rotation = Quat::from_scaled_axis(Vec3::new(0.9, -1.1, 0.4));
    let costs: [&dyn Cost; 7] = [
        &Position { joint: hand, point: Vec3::new(-0.3, 0.1, 0.2), goal: Vec3::new(0.1, 1.0, 0.5) },
        &Orientation { joint: hand, goal: oblique_rotation },
        &Above { joint: toe, height: 0.1 },
        &ConeLimit { joint: hand, centre: oblique_rotation, max_angle: 0.1 },
        &ConeLimit { joint: elbow, centre: oblique_rotation, max_angle: 0.1 },
        &CentreOver { masses: masses.clone(), goal: Vec2::zeros() },
        &Balance { masses, support: vec![foot, toe, elbow], margin: 0.01 },
    ];
    let dofs = ActiveDofs::from_end_effectors(&body, 0..body.skeleton().joint_count()).unwrap();
    let mut rng = rand_pcg::Pcg64::seed_from_u64(1);
    let (mut pose, mut columns, mut jacobian_blocks) =
        (SkeletonState::new(body.skeleton()), Vec::new(), Vec::new());
    for cost in costs {
        let mut max_column_norm: f64 = 0.0;
        for (frame, amplitude) in [(0, 1e-12), (20, 1e-3), (40, 0.3), (60, 0.6), (80, 1.0)] {
            let reference_pose = take.clip.pose(frame);
            let values = Vec::from_fn(dofs.len(), |_| rng.random_range(-amplitude..amplitude));
            pose.update(reference_pose, &dofs, &values);
            jacobian_blocks.clear();
            cost.error(&pose, &mut jacobian_blocks);
            pose.compute_jacobian(&dofs, &jacobian_blocks, &mut columns);
            for index in 0..dofs.len() {
                let [before, after] = [-1e-6, 1e-6].map(|step| {
                    let mut values = values.clone();
                    values[index] += step;
                    pose.update(reference_pose, &dofs, &values);
                    cost.error(&pose, &mut Vec::new())
                });
                let column =
                    columns.iter().find(|entry| entry.0 == index).map_or(Vector::zeros(), |entry| entry.1);
                assert!(((after - before) / 2e-6 - column).norm() < 2e-5, "{cost:?}, DOF {index}");
                max_column_norm = max_column_norm.max(column.norm());
            }
        }
        assert!(max_column_norm > 0.1, "{cost:?} was never active");
    }
}

#[test]
fn two_hinges_match_closed_form_solution() {
    let mut body = create_chain(2);
    (*body.joint_mut(0), *body.joint_mut(1)) = (create_hinge(-3.0, 3.0), create_hinge(0.0, 3.0));
    let (_, positions, result) =
        solve_from_rest(&body, &[Term::goal(Position::new(2, Vec3::new(0.6, 0.0, 0.0)))]);
    assert!(result.is_satisfied);
    assert!((positions[1] - Vec3::new(0.3, -0.4, 0.0)).norm() < 1e-4);
}

#[test]
fn straight_chain_reaches_collinear_goal() {
    assert!(solve_from_rest(&create_chain(4), &[Term::goal(Position::new(4, Vec3::x()))]).2.is_satisfied);
}

#[test]
fn unreachable_goal_gives_closest_pose_and_residual() {
    let (_, positions, result) =
        solve_from_rest(&create_chain(3), &[Term::goal(Position::new(3, Vec3::new(0.0, 3.0, 4.0)))]);
    assert!(!result.is_satisfied && (result.misses[0] - 3.5).abs() < 1e-3, "{result:?}");
    assert!((positions[3] - Vec3::new(0.0, 0.9, 1.2)).norm() < 0.02);
}

#[test]
fn conflicting_goals_split_residual_by_weight() {
    let goal = |y: f32| Term::goal(Position::new(3, Vec3::new(1.0, y, 0.0)));
    let (_, positions, _) =
        solve_from_rest(&create_chain(3), &[goal(0.0), goal(0.4).with_weight_factor(3.0)]);
    assert!((positions[3] - Vec3::new(1.0, 0.3, 0.0)).norm() < 2e-3, "{}", positions[3]);
}

#[test]
fn joint_limits_override_goals() {
    let terms = [Term::goal(Position::new(1, Vec3::y()))];
    for joint_dofs in
        [create_hinge(-1.0, 0.5), JointDofs { limit: Some(JointLimit::Cone(0.5)), ..JointDofs::BALL }]
    {
        let mut body = create_chain(1);
        *body.joint_mut(0) = joint_dofs;
        let (pose, _, result) = solve_from_rest(&body, &terms);
        assert!(angle_between(pose.rotations[0], Quat::from_scaled_axis(Vec3::z() * 0.5)) < 2e-3);
        assert!(pose.rotations[0].angle() < 0.5002 && !result.is_satisfied);
    }
}

#[test]
fn rotation_is_distributed_inversely_to_stiffness() {
    let mut body = create_chain(2);
    body.joint_mut(0).stiffness = 3.0;
    let goal = Orientation { joint: 1, goal: Quat::from_scaled_axis(Vec3::z() * FRAC_PI_2) };
    let (pose, _, result) = solve_from_rest(&body, &[Term::goal(goal)]);
    assert!(result.is_satisfied && (pose.rotations[0].angle() - FRAC_PI_2 / 4.0).abs() < 1e-3);
}

#[test]
fn joints_outside_chain_are_unchanged() {
    let take = create_take(Sample::Stand);
    let [shoulder, hand] = ["RightArm", "RightHand"].map(|name| find_joint(&take, name));
    let (arm, reference_pose) = (Body::of(&take).only_chain(shoulder, hand), take.clip.pose(0));
    let mut pose = reference_pose.to_pose();
    let unreachable_goal = Term::goal(Position::new(hand, Vec3::new(-2.0, 1.4, 1.0)));
    solve_pose(&arm, &mut pose.view_mut(), &[unreachable_goal], &IkOptions::default()).unwrap();
    assert_eq!(
        (&pose.rotations[..shoulder], &pose.translations[..]),
        (&reference_pose.rotations[..shoulder], reference_pose.translations)
    );
}

#[test]
fn whole_body_reaches_feasible_targets() {
    let (take, mut rng) = (create_take(Sample::Dash), rand_pcg::Pcg64::seed_from_u64(2));
    let (body, skeleton) = (Body::of(&take), take.clip.skeleton());
    for _ in 0..20 {
        let start_frame = rng.random_range(0..take.clip.frame_count() - 20);
        let world = skeleton.compute_world_transforms(take.clip.pose(start_frame + rng.random_range(1..20)));
        let goals = take.rig.limbs.iter().map(|limb| limb.end).flat_map(|joint| {
            let position_term = Term::goal(Position::new(joint, world[joint].position));
            [position_term, Term::goal(Orientation { joint, goal: world[joint].rotation })]
        });
        let mut pose = take.clip.pose(start_frame).to_pose();
        let root_offset = world[0].position - pose.translations[0];
        pose.translations[0] += root_offset;
        let result =
            solve_pose(&body, &mut pose.view_mut(), &goals.collect::<Vec<_>>(), &IkOptions::default());
        assert!(
            result.as_ref().unwrap().misses.iter().all(|&residual| residual < 5e-4),
            "start frame {start_frame}: {result:?}"
        );
    }
}

#[test]
fn elbow_does_not_flip_when_goal_crosses_workspace_boundary() {
    let take = create_take(Sample::Stand);
    let limb = &take.rig.limbs[3];
    let arm = Body::of(&take).only_chain(limb.upper, limb.end);
    let mut clip = Clip::from_rest_pose(take.clip.skeleton().clone(), 30.0, 240).unwrap();
    let shoulder = clip.skeleton().compute_world_transform(clip.pose(0), limb.upper).position;
    let goal = |frame: usize| {
        let angle = frame as f32 / 240.0 * TAU;
        let direction = Vec3::new(-1.0, angle.sin(), angle.cos()).normalize();
        vec![Term::goal(Position::new(limb.end, shoulder + direction * (0.48 + 0.2 * (2.0 * angle).cos())))]
    };
    let results = solve_clip(&arm, &mut clip, goal, &IkOptions::default()).unwrap();
    assert!((100..200).contains(&results.iter().filter(|result| result.is_satisfied).count()));
    let bones: Vec<TwoBone> =
        clip.poses().map(|pose| TwoBone::from_pose(clip.skeleton(), limb, pose)).collect();
    assert!(bones.iter().all(|bones| bones.bend > -1e-3));
    assert!(bones.windows(2).all(|pair| pair[0].hinge.dot(&pair[1].hinge) > 0.98));
}

#[test]
fn ball_joint_chain_keeps_bend_direction_between_frames() {
    let body = create_chain(2);
    let mut clip = Clip::from_rest_pose(body.skeleton().clone(), 30.0, 40).unwrap();
    // Without a warm start, the bend direction would flip when the goal crosses the chain's axis.
    let goal =
        |frame: usize| vec![Term::goal(Position::new(2, Vec3::new(0.6, 0.1 - frame as f32 * 0.005, 0.0)))];
    solve_clip(&body, &mut clip, goal, &IkOptions::default()).unwrap();
    let middle_positions = clip.compute_joint_positions(&[1]);
    assert!(middle_positions.as_flat().windows(2).all(|pair| (pair[1] - pair[0]).norm() < 0.05));
}

#[test]
fn balance_moves_centre_of_mass_over_support_foot() {
    let take = create_take(Sample::Stand);
    let (skeleton, masses) = (take.clip.skeleton(), MassDistribution::from_body_model(&take.body_model()));
    let (mut pose, ankle) = (take.clip.pose(0).to_pose(), find_joint(&take, "LeftFoot"));
    let position = skeleton.compute_world_transform(pose.view(), ankle).position;
    let balance = Balance { masses: masses.clone(), support: vec![ankle], margin: 0.01 };
    let terms = [Term::goal(balance), Term::new(Rank::Rule, Position::new(ankle, position))];
    assert!(
        solve_pose(&Body::of(&take), &mut pose.view_mut(), &terms, &IkOptions::default())
            .unwrap()
            .is_satisfied
    );
    let centre = masses.compute_centre_of_mass(skeleton, pose.view());
    assert!((project_to_ground(centre - position).norm() - 0.01).abs() < 1e-3);
    // The human centre of mass is at about 56% of body height, and the figure is 176 cm tall.
    assert!((centre.y / 1.76 - 0.56).abs() < 0.02, "{centre}");
}

#[test]
fn rejects_nan_goal_and_negative_weight() {
    let body = create_chain(2);
    let solve = |term| {
        solve_pose(
            &body,
            &mut body.skeleton().rest_pose().to_pose().view_mut(),
            &[term],
            &IkOptions::default(),
        )
    };
    assert_eq!(solve(Term::goal(Position::new(2, Vec3::repeat(f32::NAN)))), Err(IkError::NotFinite));
    assert_eq!(
        solve(Term::goal(Position::new(2, Vec3::y())).with_weight_factor(-1.0)),
        Err(IkError::InvalidWeight(-1.0))
    );
}
