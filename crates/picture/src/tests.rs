//! Tests of figures, cameras and layouts on whole clips.

use std::sync::Arc;

use gambol_edit::gait::Sample;
use gambol_motion::math::{project_to_ground, rotation_from_yaw};
use gambol_motion::{Clip, Hints, Joint, Quat, Skeleton, Take, Time, TimeRange, Vec3};

use crate::camera::Aabb;
use crate::*;

fn create_actor(clip: Clip) -> Actor {
    Actor::new(Take::new("clip", clip, &Hints::default()).unwrap())
}

fn compute_bounds(scene: &Scene) -> Aabb {
    Aabb::from_capsules(scene.capsules.iter().copied()).unwrap()
}

#[test]
fn humanoid_is_grounded_at_full_height_and_faces_forward() {
    let actor = create_actor(Sample::Stand.clip());
    let scene = actor.scene(0.0);
    assert!(scene.floor.height.abs() < 0.01);
    assert!((compute_bounds(&scene).max.y - 1.76).abs() < 0.05, "{:?}", compute_bounds(&scene));
    let get_ends = |colour| {
        scene.capsules.iter().filter(move |capsule| capsule.colour == colour).flat_map(|capsule| capsule.ends)
    };
    assert!(
        get_ends(actor.colours.left).all(|end| end.x > 0.05)
            && get_ends(actor.colours.right).all(|end| end.x < -0.05)
    );
    assert!(get_ends(actor.colours.face).all(|end| end.z > 0.02 && end.y > 1.55));
    assert_eq!(scene.decals.len(), 2);
}

#[test]
fn figure_is_independent_of_joint_axes() {
    let original = Sample::Walk.clip();
    let mut rotated = original.clone();
    // As in rigs whose bones all run along X.
    let axes = Quat::from_axis_angle(&Vec3::z_axis(), std::f32::consts::FRAC_PI_2)
        * rotation_from_yaw(std::f32::consts::PI);
    for pose in rotated.poses_mut() {
        pose.rotations[0] *= axes;
        pose.rotations[1..].iter_mut().for_each(|rotation| *rotation = axes.inverse() * *rotation * axes);
        pose.translations[1..].iter_mut().for_each(|offset| *offset = axes.inverse() * *offset);
    }
    let [original, rotated] = [original, rotated].map(|clip| create_actor(clip).scene(1.0).capsules);
    assert_eq!(original.len(), rotated.len());
    for (original, rotated) in original.iter().zip(&rotated) {
        assert!(
            (original.ends[0] - rotated.ends[0]).norm() + (original.ends[1] - rotated.ends[1]).norm() < 1e-3
        );
    }
}

#[test]
fn no_bone_connects_static_root_to_root_motion_joint() {
    let joints = [(None, 0.0), (Some(0), 0.0), (Some(1), 40.0), (Some(2), 40.0)];
    let skeleton =
        Skeleton::new(joints.map(|(parent, y)| Joint::new("joint", parent, Vec3::y() * y))).unwrap();
    let mut clip = Clip::from_rest_pose(Arc::new(skeleton), 30.0, 60).unwrap();
    clip.poses_mut().enumerate().for_each(|(frame, pose)| pose.translations[1].x = 10.0 * frame as f32);
    let scene = create_actor(clip).scene(1.9);
    assert!(scene.capsules.len() == 2 && compute_bounds(&scene).min.x > 5.0, "{scene:?}");
}

#[test]
fn footprints_stay_at_contact_positions_and_fade() {
    let actor = create_actor(Sample::Walk.clip());
    let get_latest_footprint = |seconds| actor.create_footprints(seconds).next().unwrap();
    // The left heel strikes at 0 and 1.1 seconds.
    assert_eq!(get_latest_footprint(1.3).ends, get_latest_footprint(2.0).ends);
    assert!(get_latest_footprint(2.0).colour.opacity < get_latest_footprint(1.3).colour.opacity);
    let ankle = actor.compute_world_transforms(1.4)[actor.take().rig.limbs[0].end].position;
    assert!((get_latest_footprint(1.3).ends[0] - project_to_ground(ankle)).norm() < 0.01);
}

#[test]
fn follow_path_has_no_lag_or_oscillation() {
    let actor = create_actor(Sample::Run.clip());
    let follow = Follow::new(&actor, 0.0..=4.0);
    for sample in 0..=100 {
        let seconds = f64::from(sample) * 0.04;
        let error = follow.sample_position(seconds) - Vec3::z() * 3.0 * seconds as f32;
        assert!(error.norm() < 0.2, "{error} at {seconds}");
        if (25..75).contains(&sample) {
            let step = follow.sample_position(seconds + 0.04) - follow.sample_position(seconds);
            assert!((step - Vec3::z() * 0.12).norm() < 0.002, "{step} at {seconds}");
        }
    }
}

#[test]
fn figure_stays_in_view_for_every_preset() {
    let mut teleported = Sample::Dash.clip();
    teleported.poses_mut().skip(200).for_each(|pose| pose.translations[0].x += 5000.0);
    let actors = [create_actor(teleported)];
    let size = Size { width: 64, height: 64 };
    for (name, view) in ViewAngle::PRESETS {
        let film =
            Film::new(&actors, &RenderOptions { view, size: Some(size), ..RenderOptions::default() }, 25.0)
                .unwrap();
        for second in 0..14 {
            let image = film.render_frame(f64::from(second), Quality::Animation);
            // Exclude footprints, which have low saturation and may leave the image.
            let limbs: Vec<_> =
                image.foreground.iter().filter(|(_, [red, _, blue])| red.abs_diff(*blue) > 90).collect();
            let is_inside =
                |index: u32| [index % 64, index / 64].iter().all(|coordinate| (1..63).contains(coordinate));
            assert!(limbs.len() > 10 && limbs.iter().all(|pixel| is_inside(pixel.0)), "{name} at {second} s");
        }
    }
}

#[test]
fn degenerate_clips_render() {
    let walk = Sample::Walk.clip().slice(0..10);
    let mut with_gap = walk.clone();
    with_gap.pose_mut(4).translations[0] = Vec3::repeat(f32::NAN);
    let single_joint = Skeleton::new([Joint::new("lone", None, Vec3::zeros())]).unwrap();
    let single_joint = Clip::from_rest_pose(Arc::new(single_joint), 30.0, 3).unwrap();
    let options = RenderOptions { size: Some(Size { width: 100, height: 60 }), ..RenderOptions::default() };
    for clip in [walk.to_empty(), walk.slice(0..1), with_gap, single_joint] {
        let actors = [create_actor(clip)];
        assert!(!strip(&actors, &options, 10).unwrap().foreground.is_empty());
        let film = Film::new(&actors, &options, 25.0).unwrap();
        assert!(!film.render_frame(0.0, Quality::Animation).foreground.is_empty());
        film.write_gif(std::io::sink(), |_| ()).unwrap();
    }
}

#[test]
fn time_range_sets_frame_count_and_empty_range_is_rejected() {
    let actors = [create_actor(Sample::Walk.clip())];
    let count_frames = |start, end| {
        Film::new(
            &actors,
            &RenderOptions { range: TimeRange { start, end }, ..RenderOptions::default() },
            25.0,
        )
        .map(|film| film.frame_count())
    };
    assert_eq!(count_frames(Some(Time::Frames(30.0)), Some(Time::Seconds(3.0))).unwrap(), 51);
    assert_eq!(count_frames(None, Some(Time::Seconds(99.0))).unwrap(), 151);
    std::assert_matches!(count_frames(Some(Time::Seconds(7.0)), None), Err(PictureError::EmptyRange { .. }));
}
