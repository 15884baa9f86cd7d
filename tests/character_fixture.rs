//! A generated glTF character that has every kind of content besides joint motion.

use serde_json::{Value, json};

use crate::support::ScratchDirectory;

/// The nodes of the character that have meshes: skinned, animated, and attached to a hand.
pub const MESH_NODES: [&str; 3] = ["Body", "Ball", "Sword"];

fn push_item(array: &mut Value, item: Value) -> usize {
    let array = array.as_array_mut().unwrap();
    array.push(item);
    array.len() - 1
}

/// A glTF file with a second, external buffer.
struct Builder {
    json: Value,
    buffer: Vec<u8>,
}

impl Builder {
    fn add_accessor<const N: usize>(&mut self, elements: &[[f32; N]]) -> usize {
        let view = json!({"buffer": 1, "byteOffset": self.buffer.len(), "byteLength": size_of_val(elements)});
        self.buffer.extend(elements.as_flattened().iter().flat_map(|value| value.to_le_bytes()));
        let compute_bound = |combine: fn(f32, f32) -> f32| {
            Vec::from_fn(N, |axis| elements.iter().map(|element| element[axis]).reduce(combine))
        };
        let accessor = json!({
            "bufferView": push_item(&mut self.json["bufferViews"], view),
            "componentType": 5126,
            "count": elements.len(),
            "type": if N == 1 { "SCALAR" } else { "VEC3" },
            "min": compute_bound(f32::min),
            "max": compute_bound(f32::max),
        });
        push_item(&mut self.json["accessors"], accessor)
    }

    /// Adds a channel with keys at 0, 0.71 and 2 s, of which the second is between two frames.
    fn add_channel<const N: usize>(
        &mut self,
        animation: usize,
        target: Value,
        interpolation: &str,
        values: &[[f32; N]],
    ) {
        let (input, output) = (self.add_accessor(&[[0.0], [0.71], [2.0]]), self.add_accessor(values));
        let animation = &mut self.json["animations"][animation];
        let sampler = push_item(
            &mut animation["samplers"],
            json!({"input": input, "output": output, "interpolation": interpolation}),
        );
        push_item(&mut animation["channels"], json!({"sampler": sampler, "target": target}));
    }

    fn find_node(&self, is_match: impl Fn(&Value) -> bool) -> usize {
        self.json["nodes"].as_array().unwrap().iter().position(is_match).unwrap()
    }
}

/// Creates a directory with `hero.gltf` and `hero.glb`. They have a scaled armature, a textured skin with a morph
/// target, two props, and the animations "Stroll" (2 s, with morph, prop and scale channels) and "Blink".
pub fn set_up_character() -> ScratchDirectory {
    let scratch = ScratchDirectory::new();
    scratch.run_ok("convert data/walk.bvh --end 2s -o bones.gltf");
    let mut file =
        Builder { json: serde_json::from_str(&scratch.read("bones.gltf")).unwrap(), buffer: Vec::new() };
    let [hips, head, hand] =
        ["Hips", "Head", "RightHand"].map(|name| file.find_node(|node| node["name"] == name));
    let (body, bones_parent) =
        (file.find_node(|node| node["mesh"] == 0), file.find_node(|node| node["children"][0] == hips));

    let positions =
        file.json["meshes"][0]["primitives"][0]["attributes"]["POSITION"].as_u64().unwrap() as usize;
    let vertex_count = file.json["accessors"][positions]["count"].as_u64().unwrap() as usize;
    let displacements =
        file.add_accessor(&Vec::from_fn(vertex_count, |vertex| [0.01 * (vertex % 5) as f32, 0.0, 0.02]));
    let triangle = file.add_accessor(&[[0.0; 3], [0.3, 0.0, 0.0], [0.0, 0.2, 0.1]]);
    let json = &mut file.json;
    json["asset"]["generator"] = "a modelling program".into();
    (json["nodes"][body]["name"], json["meshes"][0]["name"]) = ("Body".into(), "Body".into());
    json["meshes"][0]["primitives"][0]["targets"] = json!([{"POSITION": displacements}]);
    json["meshes"][0]["extras"] = json!({"targetNames": ["Smile"]});
    json["nodes"][bones_parent]["scale"] = json!([0.9, 0.9, 0.9]);
    json["nodes"][bones_parent]["rotation"] = json!([0.0, 0.6, 0.0, 0.8]);
    json["extensionsUsed"] = json!(["KHR_materials_sheen"]);
    json["materials"][0]["extensions"] = json!({"KHR_materials_sheen": {"sheenRoughnessFactor": 0.25}});
    json["images"] = json!([{"name": "Skin", "uri": "skin.png"}]);
    let prop = push_item(
        &mut json["meshes"],
        json!({"name": "Prop", "primitives": [{"attributes": {"POSITION": triangle}}]}),
    );
    let ball = push_item(&mut json["nodes"], json!({"name": "Ball", "mesh": prop}));
    let sword =
        push_item(&mut json["nodes"], json!({"name": "Sword", "mesh": prop, "translation": [0.0, 0.1, 0.0]}));
    push_item(&mut json["scenes"][0]["nodes"], ball.into());
    push_item(&mut json["nodes"][hand]["children"], sword.into());
    json["animations"][0]["name"] = "Stroll".into();
    json["animations"][0]["extras"]["author"] = "studio".into();
    push_item(&mut json["animations"], json!({"name": "Blink", "samplers": [], "channels": []}));

    let spline = Vec::from_fn(9, |row| [row as f32 * 0.2, 1.0 + (row % 2) as f32, (row % 3) as f32 * 0.5]);
    file.add_channel(0, json!({"node": ball, "path": "translation"}), "CUBICSPLINE", &spline);
    file.add_channel(0, json!({"node": body, "path": "weights"}), "STEP", &[[0.0], [1.0], [0.5]]);
    file.add_channel(0, json!({"node": head, "path": "scale"}), "LINEAR", &[[1.0; 3], [1.5; 3], [1.2; 3]]);
    file.add_channel(1, json!({"node": body, "path": "weights"}), "LINEAR", &[[0.0], [1.0], [0.0]]);
    push_item(&mut file.json["buffers"], json!({"uri": "extra.bin", "byteLength": file.buffer.len()}));
    scratch.write("extra.bin", file.buffer);
    scratch.write("hero.gltf", file.json.to_string());
    scratch.run_ok("render data/stand.bvh --poses 1 --size 64x64 -o skin.png");
    scratch.run_ok("convert hero.gltf -o hero.glb");
    scratch
}
