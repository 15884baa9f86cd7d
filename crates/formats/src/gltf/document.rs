//! Incremental builder for glTF files.

use std::io::{self, Write};

use base64::Engine;
use bytemuck::Pod;
use gambol_motion::Vec3;
use serde_json::{Map, Value, json};

/// A glTF file under construction: its JSON, and the single buffer that holds all its data.
///
/// Every `add_*` method returns the index by which the JSON refers to the new item.
#[derive(Clone, Debug)]
pub struct Document {
    json: Map<String, Value>,
    binary: Vec<u8>,
    /// Index and byte offset of the last buffer view, while [`AccessorUsage::Data`] can be appended to it.
    open_view: Option<(usize, usize)>,
    /// The length of a metre in the document, which is not 1 for a model that ignores the specification.
    pub(super) units_per_metre: f32,
}

/// The use of an accessor, which determines the `target` of its buffer view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessorUsage {
    /// A vertex attribute or a morph target.
    Vertices,
    /// Triangle vertex indices.
    Indices,
    /// Inverse bind matrices, which may not share a view with other data.
    Matrices,
    /// Keyframes. Consecutive accessors share a view.
    Data,
}

/// A value that an accessor can hold.
pub trait AccessorElement: Pod {
    /// The accessor's `componentType`.
    const COMPONENT_TYPE: u32;
    /// The accessor's `type`.
    const ACCESSOR_TYPE: &'static str;
}

macro_rules! impl_accessor_element {
    ($($element:ty: $component:literal $shape:literal),*) => {$(
        impl AccessorElement for $element {
            const COMPONENT_TYPE: u32 = $component;
            const ACCESSOR_TYPE: &'static str = $shape;
        }
    )*};
}

impl_accessor_element!(
    u8: 5121 "SCALAR", u32: 5125 "SCALAR", [u16; 4]: 5123 "VEC4", f32: 5126 "SCALAR", Vec3: 5126 "VEC3", [f32; 4]: 5126 "VEC4",
    [[f32; 4]; 4]: 5126 "MAT4"
);

/// Below this element count, a sparse accessor saves too little.
const MIN_SPARSE_COUNT: usize = 256;

const _: () = assert!(cfg!(target_endian = "little"), "glTF data is written in native byte order");

impl Default for Document {
    /// A document with one empty scene.
    fn default() -> Self {
        Self::from_json(Map::new())
    }
}

impl Document {
    /// Creates a document from JSON that references no buffer.
    pub(super) fn from_json(json: Map<String, Value>) -> Self {
        let mut document = Self { json, binary: Vec::new(), open_view: None, units_per_metre: 1.0 };
        let asset = json!({"version": "2.0", "generator": concat!("gambol ", env!("CARGO_PKG_VERSION"))});
        document.json.entry("asset").or_insert(asset);
        document.json.entry("scene").or_insert(json!(0));
        document.json.entry("scenes").or_insert(json!([{}]));
        document
    }

    /// Appends to a top-level array such as `nodes` or `materials`.
    pub fn add_item(&mut self, array_name: &str, item: Value) -> usize {
        append_item(self.json.entry(array_name).or_insert(Value::Null), item)
    }

    /// Mutable access to an item of a top-level array.
    pub fn item_mut(&mut self, array_name: &str, index: usize) -> Option<&mut Map<String, Value>> {
        self.json.get_mut(array_name)?.get_mut(index)?.as_object_mut()
    }

    /// Adds a root node to the scene.
    pub fn add_to_scene(&mut self, node: Value) -> usize {
        let node = self.add_item("nodes", node);
        let scene = self.json["scene"].as_u64().unwrap_or(0) as usize;
        if let Some(scene) = self.item_mut("scenes", scene) {
            append_item(scene.entry("nodes").or_insert(Value::Null), node.into());
        }
        node
    }

    /// Appends `bytes` to the buffer, and adds a buffer view of them with the additional `fields`.
    pub fn add_buffer_view(&mut self, bytes: &[u8], mut fields: Map<String, Value>) -> usize {
        fields.insert("buffer".into(), 0.into());
        fields.insert("byteOffset".into(), self.binary.len().into());
        fields.insert("byteLength".into(), bytes.len().into());
        self.binary.extend_from_slice(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.open_view = None;
        self.add_item("bufferViews", fields.into())
    }

    /// Adds an accessor of at least one value.
    pub fn add_accessor<T: AccessorElement>(
        &mut self,
        usage: AccessorUsage,
        values: impl IntoIterator<Item = T>,
    ) -> usize {
        let start = self.binary.len();
        let (view, view_start) =
            self.open_view.filter(|_| usage == AccessorUsage::Data).unwrap_or_else(|| {
                let target = match usage {
                    AccessorUsage::Vertices => Some(("target".to_owned(), json!(34962))),
                    AccessorUsage::Indices => Some(("target".to_owned(), json!(34963))),
                    AccessorUsage::Matrices | AccessorUsage::Data => None,
                };
                (self.add_buffer_view(&[], target.into_iter().collect()), start)
            });
        let values = values.into_iter();
        self.binary.reserve(values.size_hint().0 * size_of::<T>());
        values.for_each(|value| self.binary.extend_from_slice(bytemuck::bytes_of(&value)));
        let end = self.binary.len();
        self.set_field("bufferViews", view, "byteLength", json!(end - view_start));
        self.binary.resize(end.next_multiple_of(4), 0);
        self.open_view = (usage == AccessorUsage::Data).then_some((view, view_start));
        let accessor = json!({
            "bufferView": view, "byteOffset": start - view_start, "count": (end - start) / size_of::<T>(),
            "componentType": T::COMPONENT_TYPE, "type": T::ACCESSOR_TYPE,
        });
        self.add_item("accessors", accessor)
    }

    /// Sets the `min` and `max` that an `accessor` of vertex positions or displacements requires, and returns it.
    pub fn set_position_bounds(&mut self, accessor: usize, positions: &[Vec3]) -> usize {
        let compute_bound = |combine: fn(&Vec3, &Vec3) -> Vec3| {
            json!(positions.iter().copied().reduce(|a, b| combine(&a, &b)).unwrap_or_default().as_slice())
        };
        self.set_field("accessors", accessor, "min", compute_bound(Vec3::inf));
        self.set_field("accessors", accessor, "max", compute_bound(Vec3::sup));
        accessor
    }

    /// Adds an accessor of ascending keyframe `times` in seconds, with the required `min` and `max`.
    pub fn add_times(&mut self, times: impl DoubleEndedIterator<Item = f64> + Clone) -> usize {
        let times = times.map(|time| time as f32);
        let accessor = self.add_accessor(AccessorUsage::Data, times.clone());
        self.set_field("accessors", accessor, "min", json!([times.clone().next()]));
        self.set_field("accessors", accessor, "max", json!([times.clone().next_back()]));
        accessor
    }

    /// Adds an accessor of `values`, with `component_count` components per element. If most are zero, as the
    /// weights and displacements of morph targets are, it is sparse.
    pub fn add_floats(&mut self, usage: AccessorUsage, values: &[f32], component_count: usize) -> usize {
        let elements = values.chunks_exact(component_count);
        let is_nonzero = |element: &&[f32]| element.iter().any(|&value| value != 0.0);
        let accessor_type = ["SCALAR", "VEC2", "VEC3", "VEC4"].get(component_count - 1).unwrap_or(&"MAT4");
        let mut fields = json!({"count": elements.len(), "componentType": 5126, "type": accessor_type});
        if elements.len() < MIN_SPARSE_COUNT
            || elements.clone().filter(is_nonzero).nth(elements.len() / 4).is_some()
        {
            let accessor = self.add_accessor(usage, values.iter().copied());
            self.set_field("accessors", accessor, "count", fields["count"].take());
            self.set_field("accessors", accessor, "type", fields["type"].take());
            return accessor;
        }
        // The first element is always stored, because some loaders reject an accessor without any data.
        let (indices, stored): (Vec<u32>, Vec<&[f32]>) =
            (0..).zip(elements).filter(|(index, element)| *index == 0 || is_nonzero(element)).unzip();
        let indices_view = self.add_buffer_view(bytemuck::cast_slice(&indices), Map::new());
        fields["sparse"] = json!({
            "count": indices.len(),
            "indices": {"bufferView": indices_view, "componentType": 5125},
            "values": {"bufferView": self.add_buffer_view(bytemuck::cast_slice(&stored.concat()), Map::new())},
        });
        self.add_item("accessors", fields)
    }

    /// Mutable access to the top-level JSON object.
    pub(super) fn json_mut(&mut self) -> &mut Map<String, Value> {
        &mut self.json
    }

    /// Writes the binary form, a `.glb` file.
    pub fn write_glb(&self, output: &mut impl Write) -> io::Result<()> {
        let mut text = serde_json::to_vec(&self.with_buffer(json!({"byteLength": self.binary.len()})))?;
        text.resize(text.len().next_multiple_of(4), b' ');
        let chunks = [(b"JSON", &text), (b"BIN\0", &self.binary)];
        let chunks = chunks.iter().filter(|(_, bytes)| !bytes.is_empty());
        let total_length = u32::try_from(
            12 + chunks.clone().map(|(_, bytes)| 8 + bytes.len()).sum::<usize>(),
        )
        .map_err(|_| io::Error::other("a GLB file holds at most 4 GB; write fewer or shorter clips"))?;
        output.write_all([*b"glTF", 2_u32.to_le_bytes(), total_length.to_le_bytes()].as_flattened())?;
        for (chunk_type, bytes) in chunks {
            output.write_all([(bytes.len() as u32).to_le_bytes(), **chunk_type].as_flattened())?;
            output.write_all(bytes)?;
        }
        Ok(())
    }

    /// Writes the JSON form, a `.gltf` file with its data embedded.
    pub fn write_gltf(&self, output: &mut impl Write) -> io::Result<()> {
        let mut uri = String::from("data:application/octet-stream;base64,");
        base64::prelude::BASE64_STANDARD.encode_string(&self.binary, &mut uri);
        let buffer = json!({"byteLength": self.binary.len(), "uri": uri});
        Ok(serde_json::to_writer_pretty(output, &self.with_buffer(buffer))?)
    }

    fn with_buffer(&self, buffer: Value) -> impl serde::Serialize {
        #[derive(serde::Serialize)]
        struct DocumentJson<'a> {
            #[serde(flatten)]
            json: &'a Map<String, Value>,
            #[serde(skip_serializing_if = "Option::is_none")]
            buffers: Option<[Value; 1]>,
        }
        DocumentJson { json: &self.json, buffers: (!self.binary.is_empty()).then_some([buffer]) }
    }

    pub(super) fn set_field(&mut self, array_name: &str, index: usize, field: &str, value: Value) {
        if let Some(item) = self.item_mut(array_name, index) {
            item.insert(field.to_owned(), value);
        }
    }
}

/// Appends `item` to a JSON array, and returns its index. A non-array value is replaced by a new array.
pub(super) fn append_item(array: &mut Value, item: Value) -> usize {
    if let Value::Array(items) = array {
        items.push(item);
        return items.len() - 1;
    }
    *array = Value::Array(vec![item]);
    0
}
