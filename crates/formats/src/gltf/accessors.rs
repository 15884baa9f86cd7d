//! Decoding accessors, with every index and length checked.

use gltf::json::accessor::ComponentType;
use gltf::json::validation::Checked;

use super::error::{GltfError, create_corruption_error, get_item};
use super::source::Source;

/// The element count up to which an accessor without data may exceed the file's size: the weights of 4,096
/// morph targets on as many keys.
const MAX_IMPLICIT_COUNT: usize = 1 << 24;

/// Location and format of an accessor's elements.
struct AccessorLayout {
    view_index: usize,
    offset: usize,
    count: usize,
    component_type: ComponentType,
    /// Components per element.
    component_count: usize,
}

impl Source {
    /// Decodes accessor `index`, with `component_count` components per element, to floats.
    pub(super) fn decode_floats(&self, index: usize, component_count: usize) -> Result<Vec<f32>, GltfError> {
        let is_normalised = get_item(&self.root.accessors, index, "accessor")?.normalized;
        self.decode(index, component_count, |component_type, bytes| {
            decode_float(component_type, bytes, is_normalised)
        })
    }

    /// Decodes accessor `index`, of unsigned integers with `component_count` components per element.
    pub(super) fn decode_integers(
        &self,
        index: usize,
        component_count: usize,
    ) -> Result<Vec<u32>, GltfError> {
        self.decode(index, component_count, |_, bytes| decode_integer(bytes))
    }

    /// The number of components per element of accessor `index`.
    pub(super) fn get_component_count(&self, index: usize) -> Result<usize, GltfError> {
        match get_item(&self.root.accessors, index, "accessor")?.type_ {
            Checked::Valid(accessor_type) => Ok(accessor_type.multiplicity()),
            Checked::Invalid => Err(create_corruption_error(format!("accessor {index} has an unknown type"))),
        }
    }

    fn decode<T: Copy + Default>(
        &self,
        index: usize,
        component_count: usize,
        decode_component: impl Fn(ComponentType, &[u8]) -> T,
    ) -> Result<Vec<T>, GltfError> {
        let accessor = get_item(&self.root.accessors, index, "accessor")?;
        let create_error = |problem: &str| create_corruption_error(format!("accessor {index} {problem}"));
        let component_type = match (accessor.component_type, accessor.type_) {
            (Checked::Valid(component_type), Checked::Valid(accessor_type))
                if accessor_type.multiplicity() == component_count =>
            {
                component_type.0
            }
            _ => return Err(create_error("has the wrong type for its use")),
        };
        let count = accessor.count.0 as usize;
        let decode = |layout: AccessorLayout| -> Result<Vec<T>, GltfError> {
            let elements =
                self.iter_elements(&layout)?.ok_or_else(|| create_error("runs past the end of its data"))?;
            let mut values = Vec::with_capacity(layout.count * layout.component_count);
            if component_type == ComponentType::F32 {
                for element in elements {
                    values.extend(
                        element
                            .as_chunks::<4>()
                            .0
                            .iter()
                            .map(|bytes| decode_component(ComponentType::F32, bytes)),
                    );
                }
                return Ok(values);
            }
            for element in elements {
                values.extend(
                    element
                        .chunks_exact(component_type.size())
                        .map(|bytes| decode_component(component_type, bytes)),
                );
            }
            Ok(values)
        };
        let mut values = match accessor.buffer_view {
            Some(view_index) => {
                let offset = accessor.byte_offset.unwrap_or_default().0 as usize;
                decode(AccessorLayout {
                    view_index: view_index.value(),
                    offset,
                    count,
                    component_type,
                    component_count,
                })?
            }
            None if count <= self.total_buffer_size().max(MAX_IMPLICIT_COUNT) => {
                vec![T::default(); count * component_count]
            }
            None => return Err(create_error("is longer than the file")),
        };
        if let Some(sparse) = &accessor.sparse {
            let Checked::Valid(index_type) = sparse.indices.component_type else {
                return Err(create_error("has sparse indices of an unknown type"));
            };
            let create_layout =
                |view_index: usize, offset: u64, component_type, component_count| AccessorLayout {
                    view_index,
                    offset: offset as usize,
                    count: sparse.count.0 as usize,
                    component_type,
                    component_count,
                };
            let (indices, sparse_values) = (&sparse.indices, &sparse.values);
            let indices = create_layout(indices.buffer_view.value(), indices.byte_offset.0, index_type.0, 1);
            let sparse_values = decode(create_layout(
                sparse_values.buffer_view.value(),
                sparse_values.byte_offset.0,
                component_type,
                component_count,
            ))?;
            let indices =
                self.iter_elements(&indices)?.ok_or_else(|| create_error("runs past the end of its data"))?;
            for (bytes, sparse_value) in indices.zip(sparse_values.chunks_exact(component_count)) {
                let element_index = decode_integer(bytes) as usize;
                let element = values.chunks_exact_mut(component_count).nth(element_index);
                element
                    .ok_or_else(|| create_error("has an out-of-range sparse index"))?
                    .copy_from_slice(sparse_value);
            }
        }
        Ok(values)
    }

    /// Yields the bytes of each element; `None` if the elements exceed their buffer view.
    fn iter_elements(
        &self,
        layout: &AccessorLayout,
    ) -> Result<Option<impl Iterator<Item = &[u8]> + use<'_>>, GltfError> {
        let bytes = self.get_buffer_view(layout.view_index)?.get(layout.offset..).unwrap_or_default();
        let element_size = layout.component_type.size() * layout.component_count;
        let stride = self.root.buffer_views[layout.view_index]
            .byte_stride
            .map_or(element_size, |stride| stride.max(element_size));
        let capacity = bytes.len().checked_sub(element_size).map_or(0, |rest| rest / stride + 1);
        let elements = bytes.chunks(stride).take(layout.count).map(move |element| &element[..element_size]);
        Ok((layout.count <= capacity).then_some(elements))
    }
}

#[inline]
fn decode_float(component_type: ComponentType, bytes: &[u8], is_normalised: bool) -> f32 {
    let (value, max) = match (component_type, bytes) {
        (ComponentType::F32, &[a, b, c, d]) => return f32::from_le_bytes([a, b, c, d]),
        (ComponentType::I16, &[a, b]) => (f32::from(i16::from_le_bytes([a, b])), 32767.0),
        (ComponentType::I8, &[a]) => (f32::from(a as i8), 127.0),
        (ComponentType::U8, &[a]) => (f32::from(a), 255.0),
        _ => (decode_integer(bytes) as f32, 65535.0),
    };
    if is_normalised { (value / max).max(-1.0) } else { value }
}

fn decode_integer(bytes: &[u8]) -> u32 {
    bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u32::from(byte))
}
