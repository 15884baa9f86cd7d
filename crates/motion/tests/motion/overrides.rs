//! Rig overrides and their validation.

use gambol_motion::{Axis, CoordinateSystem, Hints, RigError, RigOverrides, Take, Unit};

use crate::fixtures::SUIT;

fn build_take_with_overrides(rig: RigOverrides) -> Result<Take, RigError> {
    Take::new("figure", SUIT.build_walk_clip(), &Hints { rig, ..Hints::default() })
}

fn parse_names(names: &str) -> Option<Vec<String>> {
    Some(names.split_whitespace().map(Into::into).collect())
}

fn build_arm_overrides(left: &str, right: &str) -> RigOverrides {
    RigOverrides { left_arm: parse_names(left), right_arm: parse_names(right), ..RigOverrides::default() }
}

#[test]
fn overrides_replace_only_the_specified_joints() {
    let overrides =
        build_arm_overrides("LeftCollar LeftElbow LeftWrist", "RightCollar RightElbow RightWrist");
    let rig = build_take_with_overrides(RigOverrides { head: Some("neck".into()), ..overrides }).unwrap().rig;
    let [collar, neck, hip] = SUIT.find_joints(["%Collar", "Neck", "%Hip"], 0);
    assert_eq!((rig.limbs[2].upper, rig.head, rig.limbs[0].upper), (collar, Some(neck), hip));
}

#[test]
fn empty_lists_remove_limb_pair_and_ignore_excludes_subtree() {
    let rig = build_take_with_overrides(RigOverrides {
        ignore: vec!["LeftCollar".into()],
        ..build_arm_overrides("", "")
    })
    .unwrap()
    .rig;
    assert_eq!(rig.limbs.len(), 2);
    assert_eq!(
        [0, 1].map(|side| rig.body_joints.contains(&SUIT.find_joints(["%Wrist"], side)[0])),
        [false, true]
    );
}

#[test]
fn hints_override_detected_coordinate_system() {
    let hints = Hints { unit: Some(Unit::Inch), up: Some(Axis::Z), ..Hints::default() };
    let take = Take::new("figure", SUIT.build_walk_clip(), &hints).unwrap();
    assert_eq!(take.space, CoordinateSystem { unit: Unit::Inch, up: Axis::Z });
    assert!((take.rig.limbs[0].length - 85.0 * 0.0254).abs() < 1e-4);
}

#[test]
fn invalid_overrides_return_specific_errors() {
    let right = "RightShoulder RightElbow RightWrist";
    let misspelt =
        build_take_with_overrides(build_arm_overrides("LeftShoulder LeftElbo LeftWrist", right)).unwrap_err();
    std::assert_matches!(misspelt, RigError::UnknownJoint(joint) if joint.suggestions[0] == "LeftElbow");
    for left in ["LeftWrist LeftElbow LeftShoulder", "LeftShoulder LeftElbow", right] {
        assert_eq!(
            build_take_with_overrides(build_arm_overrides(left, right)),
            Err(RigError::InvalidLimb("arm")),
            "{left}"
        );
    }
    assert_eq!(
        build_take_with_overrides(RigOverrides { left_arm: None, ..build_arm_overrides("", right) }),
        Err(RigError::Unpaired("arm"))
    );
    let both_arms = build_arm_overrides("LeftShoulder LeftElbow LeftWrist", right);
    let (left_front_leg, right_front_leg) = (both_arms.left_arm.clone(), both_arms.right_arm.clone());
    assert_eq!(
        build_take_with_overrides(RigOverrides { left_front_leg, right_front_leg, ..both_arms }),
        Err(RigError::ArmsAndFrontLegs)
    );
    let high_pelvis = RigOverrides { pelvis: Some("Chest2".into()), ..RigOverrides::default() };
    assert_eq!(build_take_with_overrides(high_pelvis), Err(RigError::Disconnected));
}
