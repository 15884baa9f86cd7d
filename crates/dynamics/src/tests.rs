//! Scenes on a single moving joint, checked against analytic results. Whole bodies are tested end to end.

use std::sync::Arc;

use gambol_motion::{Clip, Hints, Joint, Skeleton, Take, Unit, Vec3};

use crate::{Bake, EndMode, Error, Scene, Snapshot, bake};

const GRAVITY: &str = "\n[[forces]]\nkind = 'gravity'\n";
const ROPE: &str = "[[strands]]\nat = { joint = 'Base' }\nlength = 0.5\nmaterial = { collides = [] }\n";

/// Builds a take whose root joint follows `path`, with a horizontal tail of two bones.
fn build_take(frame_rate: f64, seconds: f64, path: impl Fn(f32) -> Vec3) -> Take {
    let bone = Vec3::x() * 0.85;
    let joints = [
        Joint::new("Base", None, Vec3::zeros()),
        Joint::new("Tail", Some(0), bone),
        Joint::end_site(1, "Tail", bone),
    ];
    let mut clip = Clip::from_rest_pose(
        Arc::new(Skeleton::new(joints).unwrap()),
        frame_rate,
        (seconds * frame_rate) as usize + 1,
    )
    .unwrap();
    clip.poses_mut()
        .enumerate()
        .for_each(|(frame, pose)| pose.translations[0] = path(frame as f32 / frame_rate as f32));
    let hints = Hints { unit: Some(Unit::Metre), up: Some(gambol_motion::Axis::Y), ..Hints::default() };
    let take = Take::new("", clip, &hints).unwrap();
    let rig =
        Arc::new(gambol_motion::Rig { height: gambol_motion::Rig::REFERENCE_HEIGHT, ..(*take.rig).clone() });
    Take { rig, has_rest_frame: false, ..take }
}

fn build_static_take(frame_rate: f64, seconds: f64) -> Take {
    build_take(frame_rate, seconds, |_| Vec3::zeros())
}

fn compute_sway_position(time: f32) -> Vec3 {
    Vec3::z() * 0.2 * (1.0 - (std::f32::consts::TAU * time).cos())
}

fn try_bake(scene: &str, take: &Take) -> Result<Bake, Error> {
    bake(&toml::from_str(scene).unwrap(), take, EndMode::Stop, |_| ())
}

fn bake_scene(scene: &str, take: &Take) -> Bake {
    try_bake(scene, take).unwrap()
}

fn get_final_snapshot(bake: &Bake, system_index: usize) -> &Snapshot {
    &bake.frames.last().unwrap()[system_index]
}

#[test]
fn all_presets_pass_validation() {
    for (name, _) in Scene::PRESETS {
        Scene::from_preset(name).unwrap().validate().unwrap();
    }
}

#[test]
fn floor_collision_response_bounces_sticks_or_kills() {
    let measure_rebound_height = |response: &str| {
        let scene = format!(
            "[solver]\nparticle_steps = 3000\n[[particles]]\nat = {{ offset = [0, 2, 0] }}\nburst = 1\nspeed = 0\n\
             lifetime = inf\nbounce = 0.5\non_floor = '{response}'{GRAVITY}"
        );
        let frames = bake_scene(&scene, &build_static_take(100.0, 1.2)).frames;
        frames[70..].iter().flat_map(|frame| &frame[0].positions).map(|position| position.y).reduce(f32::max)
    };
    assert!((measure_rebound_height("bounce").unwrap() - 0.5).abs() < 0.02);
    assert!(measure_rebound_height("stick").unwrap().abs() < 0.01);
    assert_eq!(measure_rebound_height("die"), None);
}

#[test]
fn spawns_are_interpolated_along_emitter_path_and_inherit_velocity() {
    let build_scene = |inherit: f32| {
        format!("[[particles]]\nat = {{ joint = 'Base' }}\nrate = 1000\nspeed = 0\ninherit = {inherit}")
    };
    let moving_take = build_take(30.0, 2.0, |time| Vec3::z() * 3.0 * time);
    let without_inheritance = bake_scene(&build_scene(0.0), &moving_take);
    assert!(get_final_snapshot(&without_inheritance, 0).positions.len().abs_diff(1000) <= 1);
    assert!(
        get_final_snapshot(&without_inheritance, 0).positions.windows(2).all(|pair| (pair[1].z
            - pair[0].z
            - 0.003)
            .abs()
            < 1e-4)
    );
    assert!(
        get_final_snapshot(&bake_scene(&build_scene(1.0), &moving_take), 0)
            .positions
            .iter()
            .all(|position| (position.z - 6.0).abs() < 1e-2)
    );
}

#[test]
fn death_trigger_spawns_burst_at_parent_position() {
    let scene = "[[particles]]\nname = 'rocket'\nburst = 2\nshape = 'cone'\nangle = 0\nspeed = 4\nlifetime = 0.5\n\
                 [[particles]]\nparent = 'rocket'\ntrigger = 'death'\nburst = 7\nspeed = 0";
    let bake = bake_scene(scene, &build_static_take(30.0, 1.0));
    assert_eq!((get_final_snapshot(&bake, 0).ids.len(), get_final_snapshot(&bake, 1).ids.len()), (0, 14));
    assert!(get_final_snapshot(&bake, 1).positions.iter().all(|position| (position.y - 2.0).abs() < 0.05));
}

#[test]
fn particles_are_independent_of_frame_rate_and_thread_count() {
    let scene = format!(
        "[solver]\nsettle = 0\nparticle_steps = 60\n[[particles]]\nshape = 'sphere'\nradius = 4\nburst = 2500\nrate = 300\n\
         lifetime = {{ mean = 0.5, spread = 0.3 }}{GRAVITY}[[forces]]\nkind = 'wind'\ndrag = 1\ngusts = 3\n\
         [[particles]]\nname = 'loose'\nburst = 9000\nrate = 900\nspeed = 3\non_floor = 'die'\n\
         [[forces]]\nkind = 'flock'\nsystems = ['particles']"
    );
    let simulate_with = |thread_count: usize, frame_rate: f64| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
        pool.install(|| bake_scene(&scene, &build_static_take(frame_rate, 0.4)).frames.pop().unwrap())
    };
    let expected = simulate_with(1, 30.0);
    assert!(expected.iter().all(|system| system.ids.len() > 1000) && expected == simulate_with(3, 25.0));
}

#[test]
fn flock_tracks_target_and_keeps_separation_across_teleport() {
    let scene = "[[particles]]\nat = { joint = 'Base', offset = [0, 2, 0] }\nshape = 'sphere'\nradius = 0.6\nburst = 40\n\
                 trigger = 'settle'\nlifetime = inf\n[[forces]]\nkind = 'flock'\nfollow = { joint = 'Base', offset = [0, 2, 0] }";
    let bake = bake_scene(
        scene,
        &build_take(30.0, 3.0, |time| Vec3::z() * (3.0 * time + if time > 2.9 { 50.0 } else { 0.0 })),
    );
    let positions = &get_final_snapshot(&bake, 0).positions;
    assert!(positions.iter().all(|position| (position - Vec3::new(0.0, 2.0, 59.0)).norm() < 2.0));
    assert!(
        positions
            .iter()
            .enumerate()
            .all(|(index, a)| positions[..index].iter().all(|b| (a - b).norm() > 0.03))
    );
}

#[test]
fn compliant_strand_obeys_hookes_law() {
    let scene = format!(
        "[solver]\nsettle = 3\n[[strands]]\nat = {{ offset = [0, 2, 0] }}\nlength = 1\npoints = 21\n\
         material = {{ stretch_stiffness = 100, bend_stiffness = 0 }}{GRAVITY}"
    );
    let bake = bake_scene(&scene, &build_static_take(30.0, 0.0));
    let points = &get_final_snapshot(&bake, 0).positions;
    // Twenty point masses, each 1/20 of the rope's mass.
    let expected = 9.81 / 100.0 * (20.0 * 21.0 / 2.0) / 400.0;
    assert!((points[0].y - points[20].y - 1.0 - expected).abs() < 0.003, "{}", points[0].y - points[20].y);
}

#[test]
fn teleport_preserves_strand_motion() {
    let teleport_offset = Vec3::new(700.0, 0.0, -30.0);
    let baseline = bake_scene(&format!("{ROPE}{GRAVITY}"), &build_take(30.0, 2.0, compute_sway_position));
    let teleported = bake_scene(
        &format!("{ROPE}{GRAVITY}"),
        &build_take(30.0, 2.0, |time| compute_sway_position(time) + teleport_offset * f32::from(time > 1.24)),
    );
    let tips = [&baseline, &teleported].map(|bake| get_final_snapshot(bake, 0).positions[9]);
    assert!(tips[0].z.abs() > 0.05 && (tips[1] - teleport_offset - tips[0]).norm() < 0.02, "{tips:?}");
    assert!(teleported.systems[0].residuals.unwrap().max_stretch < 1e-3);
}

#[test]
fn looped_bake_ends_on_first_frame() {
    let scene =
        format!("[[particles]]\nat = {{ joint = 'Base' }}\nrate = 50\nlifetime = 1.5\n{ROPE}{GRAVITY}");
    let walk = build_take(30.0, 1.0, |time| compute_sway_position(time) + Vec3::x() * time);
    let bake = bake(&toml::from_str(&scene).unwrap(), &walk, EndMode::Loop, |_| ()).unwrap();
    for (system_index, first) in bake.frames[0].iter().enumerate() {
        let last = &get_final_snapshot(&bake, system_index).positions;
        assert_eq!(first.positions.len(), last.len());
        assert!(
            first.positions.iter().zip(last).all(|(first, last)| (first + Vec3::x() - last).norm() < 1e-3)
        );
    }
}

#[test]
fn strand_and_chain_joints_match_simulated_points() {
    let bake = bake_scene(
        &format!("{ROPE}[[chains]]\nroot = 'Tail'\ncollides = []{GRAVITY}"),
        &build_take(30.0, 1.0, compute_sway_position),
    );
    let joints = bake.build_take_with_strands().unwrap().clip.positions();
    for (joints, frame) in joints.iter().zip(&bake.frames) {
        let points = frame[1].positions.iter().chain(&frame[0].positions);
        assert!(joints[1..].iter().zip(points).all(|(joint, point)| (joint - point).norm() < 1e-3));
    }
    // A spring of 1.5 Hz sags by about g / ω².
    assert!((joints[0][2].y + 0.11).abs() < 0.02, "{}", joints[0][2].y);
}

#[test]
fn errors_name_the_setting() {
    let single_particle = "[[particles]]\nburst = 1\nlifetime = inf\ncollides = []\n";
    for (scene, setting) in [
        ("[[particles]]\nrate = 1e9".to_owned(), "`rate` of particles"),
        ("[[particles]]\nburst = 1\nmass = nan".to_owned(), "`mass`"),
        ("[[cloth]]\nat = { part = 'chest' }".to_owned(), "`part` of cloth"),
        (format!("{single_particle}[[forces]]\nkind = 'spring'\nstiffness = 1e6"), "`stiffness` of force 1"),
        (
            format!(
                "[solver]\nintegrator = 'euler'\n{single_particle}[[forces]]\nkind = 'spring'\nstiffness = 1e4"
            ),
            "`particle_steps`",
        ),
    ] {
        let message = try_bake(&scene, &build_static_take(30.0, 1.0)).unwrap_err().to_string();
        assert!(message.starts_with(setting), "{message}");
    }
    assert!(toml::from_str::<Scene>("[[forces]]\nkind = 'gravity'\nstrenght = 2").is_err());
}
