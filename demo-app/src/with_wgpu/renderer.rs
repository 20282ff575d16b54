//! Draws the scenes with wgpu, within the limits of WebGL 2.

use tilescope::block;
use tilescope::wgpu_30::Overlay;
use wgpu::util::DeviceExt as _;
use wgpu::{BufferUsages, TextureUsages};

use super::textures::attachment;
use crate::city::{self, Vertex};
use crate::scene::{Moment, Scene};

pub const DEPTH: wgpu::TextureFormat = wgpu::TextureFormat::Depth24Plus;
const SHADOW_PX: [u32; 2] = [1024, 512];
/// The size of `Frame` in the shader.
const FRAME_FLOATS: usize = 44;

pub struct Renderer {
    device: wgpu::Device,
    queue: wgpu::Queue,
    city: wgpu::RenderPipeline,
    shadow: wgpu::RenderPipeline,
    sky: wgpu::RenderPipeline,
    fill: wgpu::RenderPipeline,
    dust: wgpu::RenderPipeline,
    buildings: wgpu::Buffer,
    specks: wgpu::Buffer,
    screen: wgpu::Buffer,
    frame: wgpu::Buffer,
    /// The frame's values, then the shadow map.
    groups: [wgpu::BindGroup; 2],
    shadow_map: wgpu::TextureView,
    depth: wgpu::TextureView,
}

impl Renderer {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue, format: wgpu::TextureFormat) -> Self {
        let frame =
            upload(device, &[0.0; FRAME_FLOATS], BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let shadow_map = attachment(device, DEPTH, SHADOW_PX, 1, TextureUsages::TEXTURE_BINDING);
        let compare = Some(wgpu::CompareFunction::LessEqual);
        let sampler =
            device.create_sampler(&wgpu::SamplerDescriptor { compare, ..Default::default() });
        let uniform = wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset: false,
            min_binding_size: None,
        };
        let depths = wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Depth,
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: false,
        };
        let comparison = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Comparison);
        let (frame_layout, frame_group) = bind(device, &[(uniform, frame.as_entire_binding())]);
        let (shadow_layout, shadow_group) = bind(
            device,
            &[
                (depths, wgpu::BindingResource::TextureView(&shadow_map)),
                (comparison, wgpu::BindingResource::Sampler(&sampler)),
            ],
        );
        let layouts = [Some(&frame_layout), Some(&shadow_layout)];
        let shader =
            device.create_shader_module(wgpu::include_wgsl!("../../../shaders/demo/scenes.wgsl"));
        let colored = |vertex, fragment| {
            pipeline(device, &layouts, &shader, vertex, Some((fragment, format)))
        };
        let mesh =
            |vertices: Vec<Vertex>| upload(device, vertices.as_flattened(), BufferUsages::VERTEX);

        // Scenes with no shadow pass read the map as it is after this.
        let mut encoder = device.create_command_encoder(&Default::default());
        begin_pass(&mut encoder, None, &shadow_map, None);
        queue.submit([encoder.finish()]);
        Self {
            device: device.clone(),
            queue: queue.clone(),
            city: colored("city_vertex", "city_fragment"),
            shadow: pipeline(device, &layouts[..1], &shader, "shadow_vertex", None),
            sky: colored("screen_vertex", "sky_fragment"),
            fill: colored("screen_vertex", "fill_fragment"),
            dust: colored("dust_vertex", "dust_fragment"),
            buildings: mesh(city::buildings()),
            specks: mesh(city::dust()),
            screen: mesh(city::screen()),
            frame,
            groups: [frame_group, shadow_group],
            shadow_map,
            depth: attachment(device, DEPTH, [1, 1], 1, TextureUsages::empty()),
        }
    }

    /// Returns the last pass, still open, and the number of triangles drawn.
    pub fn draw<'a>(
        &mut self,
        overlay: &mut Overlay,
        encoder: &'a mut wgpu::CommandEncoder,
        view: &wgpu::TextureView,
        moment: &Moment,
    ) -> (wgpu::RenderPass<'a>, u32) {
        let size_px = [view.texture().width(), view.texture().height()];
        if self.depth.texture().size() != view.texture().size() {
            self.depth = attachment(&self.device, DEPTH, size_px, 1, TextureUsages::empty());
        }
        self.write_frame(size_px, moment.seconds);
        let mut triangles = 0;
        if matches!(moment.scene, Scene::City | Scene::Wasteful) {
            block!("shadows");
            let mut pass =
                begin_pass(encoder, None, &self.shadow_map, overlay.time_render_pass("shadows"));
            pass.set_bind_group(0, &self.groups[0], &[]);
            if moment.shadows {
                triangles += draw_mesh(&mut pass, &self.shadow, &self.buildings);
            }
        }
        block!("colour");
        let mut pass =
            begin_pass(encoder, Some(view), &self.depth, overlay.time_render_pass("colour"));
        (0..).zip(&self.groups).for_each(|(index, group)| pass.set_bind_group(index, group, &[]));
        let mut draw = |pipeline, mesh: &_| draw_mesh(&mut pass, pipeline, mesh);
        let cars = || upload(&self.device, moment.cars.as_flattened(), BufferUsages::VERTEX);
        triangles += match moment.scene {
            Scene::City | Scene::Wasteful => {
                draw(&self.city, &cars())
                    + draw(&self.city, &self.buildings)
                    + draw(&self.sky, &self.screen)
            }
            Scene::Fill => draw(&self.fill, &self.screen),
            Scene::Geometry => draw(&self.dust, &self.specks),
            Scene::Cpu | Scene::Hitch => draw(&self.city, &cars()),
        };
        (pass, triangles)
    }

    fn write_frame(&self, size_px: [u32; 2], seconds: f32) {
        let [width, height] = size_px.map(|side| side as f32);
        let (eye, camera) = city::camera(seconds, width / height);
        let values = [
            &camera.to_cols_array()[..],
            &city::sun().to_cols_array(),
            &eye.extend(seconds).to_array(),
            &city::TO_SUN.normalize().extend(0.0).to_array(),
            &[2.0 / width, 2.0 / height],
        ];
        self.queue.write_buffer(&self.frame, 0, bytemuck::cast_slice(&values.concat()));
    }
}

fn upload(device: &wgpu::Device, values: &[f32], usage: BufferUsages) -> wgpu::Buffer {
    let contents = bytemuck::cast_slice(values);
    device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
}

fn bind(
    device: &wgpu::Device,
    bindings: &[(wgpu::BindingType, wgpu::BindingResource<'_>)],
) -> (wgpu::BindGroupLayout, wgpu::BindGroup) {
    let visibility = wgpu::ShaderStages::VERTEX_FRAGMENT;
    let describe = |(binding, (ty, resource))| {
        let kind = wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
        (kind, wgpu::BindGroupEntry { binding, resource })
    };
    let (kinds, entries): (Vec<_>, Vec<_>) =
        (0..).zip(bindings.iter().cloned()).map(describe).unzip();
    let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &kinds,
    });
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &layout,
        entries: &entries,
    });
    (layout, group)
}

fn pipeline(
    device: &wgpu::Device,
    bind_group_layouts: &[Option<&wgpu::BindGroupLayout>],
    module: &wgpu::ShaderModule,
    vertex: &str,
    fragment: Option<(&str, wgpu::TextureFormat)>,
) -> wgpu::RenderPipeline {
    let layout = wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() };
    let targets = [fragment.map(|(_, format)| format.into())];
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some(vertex),
        layout: Some(&device.create_pipeline_layout(&layout)),
        vertex: wgpu::VertexState {
            module,
            entry_point: Some(vertex),
            compilation_options: Default::default(),
            buffers: &[Some(wgpu::VertexBufferLayout {
                array_stride: size_of::<Vertex>() as u64,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x4],
            })],
        },
        fragment: fragment.map(|(name, _)| wgpu::FragmentState {
            module,
            entry_point: Some(name),
            compilation_options: Default::default(),
            targets: &targets,
        }),
        primitive: wgpu::PrimitiveState { cull_mode: Some(wgpu::Face::Back), ..Default::default() },
        depth_stencil: Some(wgpu::DepthStencilState {
            format: DEPTH,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Less),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

fn begin_pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    color: Option<&wgpu::TextureView>,
    depth: &wgpu::TextureView,
    timestamp_writes: Option<wgpu::RenderPassTimestampWrites<'_>>,
) -> wgpu::RenderPass<'a> {
    let night = wgpu::LoadOp::Clear(wgpu::Color { r: 0.03, g: 0.03, b: 0.07, a: 1.0 });
    let ops = wgpu::Operations { load: night, store: wgpu::StoreOp::Store };
    let colors = color.map(|view| {
        Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })
    });
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: colors.as_slice(),
        depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
            view: depth,
            depth_ops: Some(wgpu::Operations {
                load: wgpu::LoadOp::Clear(1.0),
                store: wgpu::StoreOp::Store,
            }),
            stencil_ops: None,
        }),
        timestamp_writes,
        ..Default::default()
    })
}

fn draw_mesh(
    pass: &mut wgpu::RenderPass<'_>,
    pipeline: &wgpu::RenderPipeline,
    mesh: &wgpu::Buffer,
) -> u32 {
    let vertices = (mesh.size() / size_of::<Vertex>() as u64) as u32;
    if vertices > 0 {
        pass.set_pipeline(pipeline);
        pass.set_vertex_buffer(0, mesh.slice(..));
        pass.draw(0..vertices, 0..1);
    }
    vertices / 3
}
