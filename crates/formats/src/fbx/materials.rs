//! Conversion of FBX materials to metallic-roughness, and loading of their textures.

use std::collections::HashMap;

use gambol_motion::{Image, Material};
use image::ImageFormat;

use crate::UriLoader;

/// Returns the scene's materials, in its order, and the images that they use.
pub(super) fn decode_materials(scene: &ufbx::Scene, uri_loader: &UriLoader) -> (Vec<Material>, Vec<Image>) {
    let (mut images, mut image_indices) = (Vec::new(), HashMap::new());
    let mut find_image = |map: &ufbx::MaterialMap| {
        let texture = map.texture.as_ref()?.file_textures.iter().next()?;
        Some(*image_indices.entry(texture.filename.to_string()).or_insert_with(|| {
            images.push(load_image(texture, uri_loader));
            images.len() - 1
        }))
    };
    let convert_material = |material: &ufbx::Material| {
        let get_factor = |map: &ufbx::MaterialMap, default: f32| {
            if map.has_value { (map.value_vec4.x as f32).clamp(0.0, 1.0) } else { default }
        };
        // A texture replaces the colour in FBX, and multiplies it in glTF.
        let get_colour = |map: &ufbx::MaterialMap, image: Option<usize>, factor: f32, default: f64| {
            let ufbx::Vec4 { x, y, z, .. } = map.value_vec4;
            let colour = if image.is_some() {
                [1.0; 3]
            } else if map.has_value {
                [x, y, z]
            } else {
                [default; 3]
            };
            colour.map(|component| (component as f32 * factor).clamp(0.0, 1.0))
        };
        let pbr = &material.pbr;
        let (base_colour_texture, emissive_texture) =
            (find_image(&pbr.base_color), find_image(&pbr.emission_color));
        let [red, green, blue] =
            get_colour(&pbr.base_color, base_colour_texture, get_factor(&pbr.base_factor, 1.0), 0.8);
        let alpha = get_factor(&pbr.opacity, 1.0);
        let has_alpha_texture = pbr.opacity.texture.is_some()
            || material.fbx.transparency_color.texture.is_some()
            || material.fbx.transparency_factor.texture.is_some();
        Material {
            name: material.element.name.to_string(),
            base_colour: [red, green, blue, alpha],
            base_colour_texture,
            normal_texture: find_image(&pbr.normal_map),
            emissive_colour: get_colour(
                &pbr.emission_color,
                emissive_texture,
                get_factor(&pbr.emission_factor, 1.0),
                0.0,
            ),
            emissive_texture,
            metallic: get_factor(&pbr.metalness, 0.0),
            roughness: get_factor(&pbr.roughness, 1.0),
            is_transparent: alpha < 1.0 || has_alpha_texture,
            is_double_sided: true,
        }
    };
    let materials = scene.materials.iter().map(|material| &**material).map(convert_material).collect();
    (materials, images)
}

/// Returns the embedded image, or else the file at its relative path or beside the FBX file. TGA and BMP
/// images are converted to PNG.
fn load_image(texture: &ufbx::Texture, uri_loader: &UriLoader) -> Image {
    let relative_path = texture.relative_filename.replace('\\', "/");
    let name = texture.filename.rsplit(['/', '\\']).next().unwrap_or_default();
    let paths = [relative_path, name.to_owned(), format!("textures/{name}")];
    let mut relative_paths = paths.iter().filter(|path| !path.starts_with('/') && !path.contains(':'));
    let embedded = Some(texture.content.to_vec()).filter(|bytes| !bytes.is_empty());
    let bytes =
        embedded.or_else(|| relative_paths.find_map(|path| uri_loader(path).ok())).unwrap_or_default();
    let convert_to_png = || {
        let format = ImageFormat::from_path(name)
            .ok()
            .filter(|format| matches!(format, ImageFormat::Tga | ImageFormat::Bmp))?;
        let mut png = std::io::Cursor::new(Vec::new());
        image::load_from_memory_with_format(&bytes, format)
            .ok()?
            .write_to(&mut png, ImageFormat::Png)
            .ok()?;
        Some(png.into_inner())
    };
    Image { name: name.to_owned(), bytes: convert_to_png().unwrap_or(bytes).into() }
}
