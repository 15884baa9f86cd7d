//! Draws batches in kiss3d's render pass. kiss3d's instances cannot taper, and its shadow maps would redraw a
//! crowd for each cascade, so the primitives use the custom shader `scene.wgsl`.

use std::f32::consts::TAU;

use gambol::motion::Vec3;
use gambol::motion::math::rotation_from_yaw;
use gambol::picture::Floor;
use kiss3d::camera::Camera3d;
use kiss3d::context::Context;
use kiss3d::egui::Rect;
use kiss3d::renderer::Renderer3d;
use kiss3d::resource::RenderContext;
use wgpu::{BufferUsages, PrimitiveTopology, VertexStepMode};

use crate::batches::{Batches, Instance, Layer, Technique};
use crate::state::orbit::Projection;

/// Above this capsule count, each capsule is small on screen and uses the coarse mesh.
const COARSE_LOD_THRESHOLD: usize = 2000;
const INSTANCE_ATTRIBUTES: [wgpu::VertexAttribute; 4] =
    wgpu::vertex_attr_array![0 => Float32x4, 1 => Float32x4, 2 => Float32x4, 3 => Unorm8x4];
const GRID_ATTRIBUTES: [wgpu::VertexAttribute; 1] = wgpu::vertex_attr_array![4 => Float32x3];

/// The mesh that all capsule instances share. The vertex shader computes its positions.
struct CapsuleMesh {
    grid: wgpu::Buffer,
    indices: wgpu::Buffer,
    index_count: u32,
}

impl CapsuleMesh {
    fn new(side_count: u16, band_count: u16) -> Self {
        let rings = [0.0, 1.0].into_iter().flat_map(|end| (0..=band_count).map(move |ring| (ring, end)));
        let create_ring = |(ring_index, end): (u16, f32)| {
            let fraction = f32::from(ring_index) / f32::from(band_count);
            (0..side_count).map(move |side| [TAU * f32::from(side) / f32::from(side_count), fraction, end])
        };
        let grid: Vec<[f32; 3]> = rings.flat_map(create_ring).collect();
        let triangulate_quad = |index: u16| {
            let next = index - index % side_count + (index + 1) % side_count;
            [index, next, next + side_count, index, next + side_count, index + side_count]
        };
        let indices: Vec<u16> = (0..grid.len() as u16 - side_count).flat_map(triangulate_quad).collect();
        let gpu = Context::get();
        Self {
            grid: gpu.create_buffer_init(None, bytemuck::cast_slice(&grid), BufferUsages::VERTEX),
            indices: gpu.create_buffer_init(None, bytemuck::cast_slice(&indices), BufferUsages::INDEX),
            index_count: indices.len() as u32,
        }
    }
}

struct PipelineCache {
    shader: wgpu::ShaderModule,
    layout: wgpu::PipelineLayout,
    sample_count: u32,
    /// Compiled lazily. The floor's pipeline has the key `None`.
    compiled: Vec<(Option<Technique>, wgpu::RenderPipeline)>,
}

impl PipelineCache {
    fn get_or_create(&mut self, technique: Option<Technique>) -> wgpu::RenderPipeline {
        if let Some((_, pipeline)) = self.compiled.iter().find(|(key, _)| *key == technique) {
            return pipeline.clone();
        }
        let pipeline = self.create_pipeline(technique);
        self.compiled.push((technique, pipeline.clone()));
        pipeline
    }

    fn create_pipeline(&self, technique: Option<Technique>) -> wgpu::RenderPipeline {
        use Technique::{Capsule, CapsuleDepth, Decal, Shadow, Stroke, Triangle};

        let create_layout = |step_mode| {
            Some(wgpu::VertexBufferLayout {
                array_stride: size_of::<Instance>() as u64,
                step_mode,
                attributes: &INSTANCE_ATTRIBUTES,
            })
        };
        let grid = wgpu::VertexBufferLayout {
            array_stride: 12,
            step_mode: VertexStepMode::Vertex,
            attributes: &GRID_ATTRIBUTES,
        };
        let per_instance = create_layout(VertexStepMode::Instance);
        let (vertex, fragment, buffers) = match technique {
            None => ("floor_vertex", "floor_fragment", vec![]),
            Some(Shadow) => ("shadow_vertex", "shadow_fragment", vec![per_instance]),
            Some(Decal) => ("decal_vertex", "unlit_fragment", vec![per_instance]),
            Some(Stroke) => ("stroke_vertex", "unlit_fragment", vec![per_instance]),
            Some(Capsule | CapsuleDepth) => {
                ("capsule_vertex", "lit_fragment", vec![per_instance, Some(grid)])
            }
            Some(Triangle) => {
                ("triangle_vertex", "lit_fragment", vec![create_layout(VertexStepMode::Vertex)])
            }
        };
        let is_capsule = matches!(technique, Some(Capsule | CapsuleDepth));
        let is_solid = is_capsule || technique == Some(Triangle);
        let min_blend = wgpu::BlendComponent {
            src_factor: wgpu::BlendFactor::One,
            dst_factor: wgpu::BlendFactor::One,
            operation: wgpu::BlendOperation::Min,
        };
        let target = wgpu::ColorTargetState {
            format: Context::render_format(),
            blend: match technique {
                None => None,
                Some(Shadow) => Some(wgpu::BlendState { color: min_blend, alpha: min_blend }),
                Some(_) => Some(wgpu::BlendState::ALPHA_BLENDING),
            },
            write_mask: if technique == Some(CapsuleDepth) {
                wgpu::ColorWrites::empty()
            } else {
                wgpu::ColorWrites::ALL
            },
        };
        Context::get().create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(vertex),
            layout: Some(&self.layout),
            vertex: wgpu::VertexState {
                module: &self.shader,
                entry_point: Some(vertex),
                buffers: &buffers,
                compilation_options: Default::default(),
            },
            fragment: Some(wgpu::FragmentState {
                module: &self.shader,
                entry_point: Some(fragment),
                targets: &[Some(target)],
                compilation_options: Default::default(),
            }),
            primitive: wgpu::PrimitiveState {
                topology: if is_solid {
                    PrimitiveTopology::TriangleList
                } else {
                    PrimitiveTopology::TriangleStrip
                },
                cull_mode: is_capsule.then_some(wgpu::Face::Back),
                ..Default::default()
            },
            // The floor writes no depth, so that a foot that penetrates it stays visible.
            depth_stencil: Some(wgpu::DepthStencilState {
                format: Context::depth_format(),
                depth_write_enabled: Some(is_solid),
                depth_compare: Some(wgpu::CompareFunction::LessEqual),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState { count: self.sample_count, ..Default::default() },
            multiview_mask: None,
            cache: None,
        })
    }
}

pub struct Renderer {
    pub batches: Batches,
    pipelines: PipelineCache,
    uniform_buffer: wgpu::Buffer,
    bind_group: wgpu::BindGroup,
    buffers: [wgpu::Buffer; Layer::COUNT],
    /// The fine and the coarse level of detail.
    capsule_meshes: [CapsuleMesh; 2],
    /// In pixels.
    viewport: Rect,
}

fn create_instance_buffer(byte_count: usize) -> wgpu::Buffer {
    Context::get().create_buffer_simple(
        None,
        byte_count as u64,
        BufferUsages::VERTEX | BufferUsages::COPY_DST,
    )
}

impl Renderer {
    /// Requires an open window. `sample_count` is its number of samples per pixel.
    pub fn new(sample_count: u32) -> Self {
        let gpu = Context::get();
        let entry = wgpu::BindGroupLayoutEntry {
            binding: 0,
            visibility: wgpu::ShaderStages::VERTEX_FRAGMENT,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Uniform,
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let group_layout = gpu
            .device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &[entry] });
        let uniform_buffer = gpu.create_buffer_simple(
            None,
            size_of::<[[f32; 4]; 6]>() as u64,
            BufferUsages::UNIFORM | BufferUsages::COPY_DST,
        );
        let entries = &[wgpu::BindGroupEntry { binding: 0, resource: uniform_buffer.as_entire_binding() }];
        let bind_group = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &group_layout,
            entries,
        });
        let layout = gpu.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&group_layout)],
            immediate_size: 0,
        });
        let shader = gpu.device.create_shader_module(wgpu::include_wgsl!("scene.wgsl"));
        Self {
            batches: Batches::default(),
            pipelines: PipelineCache { shader, layout, sample_count, compiled: Vec::new() },
            uniform_buffer,
            bind_group,
            buffers: std::array::from_fn(|_| create_instance_buffer(1024)),
            capsule_meshes: [CapsuleMesh::new(24, 7), CapsuleMesh::new(7, 2)],
            viewport: Rect::ZERO,
        }
    }

    /// Uploads the batches and the camera uniforms to the GPU. `viewport` is in logical points.
    pub fn upload(&mut self, projection: &Projection, floor: Floor, viewport: Rect, pixels_per_point: f32) {
        let gpu = Context::get();
        for (instances, buffer) in self.batches.layers.iter().zip(&mut self.buffers) {
            let bytes: &[u8] = bytemuck::cast_slice(instances);
            if bytes.len() as u64 > buffer.size() {
                *buffer = create_instance_buffer(bytes.len().next_power_of_two());
            }
            gpu.queue.write_buffer(buffer, 0, bytes);
        }
        self.viewport = viewport * pixels_per_point;
        let (camera, to_vec4) = (projection.camera, |v: Vec3, w: f32| [v.x, v.y, v.z, w]);
        let light = rotation_from_yaw(camera.azimuth) * Vec3::new(-0.38, 1.0, 0.42).normalize();
        let fade_radius = (16.0 * floor.square_size).max(1.6 * camera.distance);
        let uniforms = [
            to_vec4(camera.target, floor.height - camera.target.y),
            to_vec4(camera.right(), 2.0 * projection.focal_length() / projection.aspect_ratio),
            to_vec4(projection.up(), 2.0 * projection.focal_length()),
            to_vec4(camera.direction(), camera.distance),
            to_vec4(light, floor.square_size),
            [self.viewport.width(), self.viewport.height(), pixels_per_point, fade_radius],
        ];
        gpu.queue.write_buffer(&self.uniform_buffer, 0, bytemuck::cast_slice(&uniforms));
    }
}

impl Renderer3d for Renderer {
    fn render(
        &mut self,
        _: usize,
        _: &mut dyn Camera3d,
        pass: &mut wgpu::RenderPass<'_>,
        frame: &RenderContext,
    ) {
        // The window may have shrunk since the panels were laid out.
        let frame_rect =
            Rect::from_x_y_ranges(0.0..=frame.viewport_width as f32, 0.0..=frame.viewport_height as f32);
        let viewport = self.viewport.intersect(frame_rect);
        if !viewport.is_positive() {
            return;
        }
        pass.set_viewport(viewport.left(), viewport.top(), viewport.width(), viewport.height(), 0.0, 1.0);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.set_pipeline(&self.pipelines.get_or_create(None));
        pass.draw(0..4, 0..1);
        for (layer, technique) in self.batches.iter_draw_calls() {
            let instance_count = self.batches.layers[layer as usize].len();
            pass.set_pipeline(&self.pipelines.get_or_create(Some(technique)));
            pass.set_vertex_buffer(0, self.buffers[layer as usize].slice(..));
            match technique {
                Technique::Capsule | Technique::CapsuleDepth => {
                    let mesh = &self.capsule_meshes[usize::from(instance_count > COARSE_LOD_THRESHOLD)];
                    pass.set_vertex_buffer(1, mesh.grid.slice(..));
                    pass.set_index_buffer(mesh.indices.slice(..), wgpu::IndexFormat::Uint16);
                    pass.draw_indexed(0..mesh.index_count, 0, 0..instance_count as u32);
                }
                Technique::Triangle => pass.draw(0..instance_count as u32, 0..1),
                Technique::Shadow | Technique::Decal | Technique::Stroke => {
                    pass.draw(0..4, 0..instance_count as u32)
                }
            }
        }
    }
}
