use std::f32::consts::PI;

use gambol_motion::{Vec2, Vec3};

use crate::*;

const SIZE: Size = Size { width: 101, height: 100 };
const RED: Colour = Colour::hex(0xff0000);
const BLUE: Colour = Colour::hex(0x0000ff);
const CENTRE: Vec3 = Vec3::new(0.0, 5.0, 0.0);

/// A nearly orthographic camera that looks along -Z, at 50 pixels per metre.
fn create_far_camera() -> Camera {
    Camera { target: CENTRE, distance: 200.0, azimuth: 0.0, elevation: 0.0, field_of_view: 0.01 }
}

fn render_pixels(scene: &Scene, camera: &Camera) -> Vec<[u8; 3]> {
    scene.draw(camera, SIZE, Quality::Still).to_rgb()
}

/// Measures the area of red primitives in square metres, from the decrease in the blue channel.
fn measure_area(scene: &Scene) -> f32 {
    let get_coverage = |pixel: &[u8; 3]| 1.0 - f32::from(pixel[2]) / 250.0;
    render_pixels(scene, &create_far_camera()).iter().map(get_coverage).sum::<f32>() / 2500.0
}

fn create_capsule_scene(span: Vec3, radii: [f32; 2], flattening: Flattening) -> Scene {
    let capsule =
        Capsule { ends: [CENTRE - span / 2.0, CENTRE + span / 2.0], radii, flattening, colour: RED };
    Scene { capsules: vec![capsule], ..Scene::default() }
}

#[test]
fn primitive_coverage_matches_analytic_area() {
    let flattened = Flattening { direction: Vec3::y(), ratio: 0.5 };
    let slope = 0.3_f32.asin();
    let tapered_area = 0.5 * slope.cos() + 0.16 * (PI / 2.0 + slope) + 0.01 * (PI / 2.0 - slope);
    let corners = [(-0.5, -0.5), (0.5, -0.5), (0.0, 0.7)].map(|(x, y)| CENTRE + Vec3::new(x, y, x));
    let create_triangle_scene = |order| Scene {
        meshes: vec![Mesh { vertices: corners.to_vec(), triangles: vec![order], colour: RED }],
        ..Scene::default()
    };
    let line = Line { ends: [CENTRE - Vec3::x() / 2.0, CENTRE + Vec3::x() / 2.0], width: 2.0, colour: RED };
    let point = Point { position: CENTRE, size: 10.0, colour: RED.with_opacity(0.5) };
    let cases = [
        (create_capsule_scene(Vec3::zeros(), [0.5; 2], Flattening::NONE), PI * 0.25),
        (create_capsule_scene(Vec3::new(0.6, 0.8, 3.0), [0.2; 2], Flattening::NONE), 0.4 + PI * 0.04),
        (create_capsule_scene(Vec3::x(), [0.2; 2], flattened), 0.2 + PI * 0.02),
        (create_capsule_scene(Vec3::x(), [0.1, 0.4], Flattening::NONE), tapered_area),
        (create_capsule_scene(Vec3::z(), [0.1, 0.4], Flattening::NONE), PI * 0.16),
        (create_capsule_scene(Vec3::z(), [0.4, 0.1], Flattening::NONE), PI * 0.16),
        (create_capsule_scene(Vec3::z(), [0.4, 0.4], Flattening::NONE), PI * 0.16),
        (create_triangle_scene([0, 1, 2]), 0.6),
        (create_triangle_scene([2, 1, 0]), 0.6),
        (Scene { lines: vec![line], ..Scene::default() }, 0.04 + PI * 0.0004),
        (Scene { points: vec![point], ..Scene::default() }, PI * 0.005),
    ];
    for (scene, expected) in cases {
        let ratio = measure_area(&scene) / expected;
        assert!((0.97..1.015).contains(&ratio), "area ratio {ratio} for {scene:?}");
    }
}

#[test]
fn intersecting_capsules_are_depth_tested_per_pixel() {
    let create_bar = |tilt: f32, colour| Capsule {
        ends: [-1.0, 1.0].map(|x| CENTRE + Vec3::new(x, 0.0, x * tilt)),
        radii: [0.2; 2],
        flattening: Flattening::NONE,
        colour,
    };
    for capsules in [
        vec![create_bar(0.5, RED), create_bar(-0.5, BLUE)],
        vec![create_bar(-0.5, BLUE), create_bar(0.5, RED)],
    ] {
        let pixels = render_pixels(&Scene { capsules, ..Scene::default() }, &create_far_camera());
        let is_red = |x: usize| pixels[50 * SIZE.width + x][0] > pixels[50 * SIZE.width + x][2];
        assert!((52..95).all(is_red) && !(5..48).any(is_red));
    }
}

#[test]
fn floor_has_checkerboard_shadows_and_decals() {
    let camera = Camera { target: Vec3::zeros(), elevation: PI / 2.0, ..create_far_camera() };
    let get_pixel = |scene: &Scene, x: usize, y: usize| render_pixels(scene, &camera)[y * SIZE.width + x];
    let empty = Scene::default();
    assert_eq!(get_pixel(&empty, 60, 60), get_pixel(&empty, 40, 40));
    assert_ne!(get_pixel(&empty, 60, 60), get_pixel(&empty, 40, 60));

    // The light is behind the camera and to its left.
    let sphere = Sphere { centre: Vec3::new(-0.3, 1.0, 0.34), radius: 0.2, colour: RED };
    assert!(
        get_pixel(&Scene { spheres: vec![sphere], ..empty.clone() }, 50, 50)[0] + 20
            < get_pixel(&empty, 50, 50)[0]
    );
    let decal = Decal { ends: [Vec2::new(0.4, -0.4); 2], radius: 0.1, colour: BLUE };
    assert_eq!(get_pixel(&Scene { decals: vec![decal], ..empty }, 70, 30), BLUE.rgb);
}

#[test]
fn invalid_primitives_and_primitives_behind_camera_are_culled() {
    let create_sphere = |centre| Sphere { centre, radius: 0.5, colour: RED };
    let scene = Scene {
        spheres: vec![
            create_sphere(Vec3::repeat(f32::NAN)),
            create_sphere(Vec3::repeat(f32::INFINITY)),
            create_sphere(CENTRE + Vec3::z() * 300.0),
        ],
        meshes: vec![Mesh { vertices: vec![CENTRE; 3], triangles: vec![[0, 1, 2], [0, 1, 7]], colour: RED }],
        ..Scene::default()
    };
    assert_eq!(measure_area(&scene), 0.0);
}
