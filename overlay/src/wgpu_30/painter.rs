//! The two steps of a frame: repaint a texture before the host draws, composite it afterwards.

use std::sync::Arc;

use egui::epaint::ImageDelta;
use egui::{ColorImage, ImageData, TextureId, TextureOptions};
use wgpu::TextureFormat;

use super::gpu::{Gpu, LABEL, begin_pass};
use super::{Attachments, Target};
use crate::layout::{Placement, Rect};
use crate::ui::Picture;

/// egui blends in gamma space, so this is not an sRGB format.
const LAYER_FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;

struct Layer {
    view: wgpu::TextureView,
    bind_group: wgpu::BindGroup,
    size_px: [u32; 2],
}

pub(super) struct Painter {
    meshes: egui_wgpu::Renderer,
    uploaded_atlas: Arc<ColorImage>,
    /// The newer picture and the older. They take turns, as a pending pass may read the one shown.
    layers: [Option<Layer>; 2],
    layer_layout: wgpu::BindGroupLayout,
    shader: wgpu::ShaderModule,
    /// One for each kind of pass that the host has used.
    composites: Vec<(Attachments, wgpu::RenderPipeline)>,
}

impl Painter {
    pub fn new(device: &wgpu::Device) -> Self {
        let options = egui_wgpu::RendererOptions { dithering: false, ..Default::default() };
        let picture = wgpu::BindGroupLayoutEntry {
            binding: 0,
            visibility: wgpu::ShaderStages::FRAGMENT,
            ty: wgpu::BindingType::Texture {
                sample_type: wgpu::TextureSampleType::Float { filterable: false },
                view_dimension: wgpu::TextureViewDimension::D2,
                multisampled: false,
            },
            count: None,
        };
        let layer_layout = wgpu::BindGroupLayoutDescriptor { label: LABEL, entries: &[picture] };
        Self {
            meshes: egui_wgpu::Renderer::new(device, LAYER_FORMAT, options),
            uploaded_atlas: Arc::default(),
            layers: [None, None],
            layer_layout: device.create_bind_group_layout(&layer_layout),
            shader: device
                .create_shader_module(wgpu::include_wgsl!("../../shaders/composite.wgsl")),
            composites: Vec::new(),
        }
    }

    pub fn repaint(&mut self, gpu: &Gpu, picture: &Picture) {
        let Gpu { device, queue } = gpu;
        if !Arc::ptr_eq(&self.uploaded_atlas, &picture.atlas) {
            let atlas = ImageData::Color(Arc::clone(&picture.atlas));
            let whole = ImageDelta::full(atlas, TextureOptions::LINEAR);
            self.meshes.update_texture(device, queue, TextureId::default(), &whole);
            self.uploaded_atlas = Arc::clone(&picture.atlas);
        }
        self.layers.swap(0, 1);
        self.layers[0].take_if(|layer| layer.size_px != picture.size_px);
        let layer = self.layers[0]
            .get_or_insert_with(|| Layer::new(device, &self.layer_layout, picture.size_px));
        let screen = egui_wgpu::ScreenDescriptor {
            size_in_pixels: picture.size_px,
            pixels_per_point: picture.layout.pixels_per_point(),
        };
        let mut encoder = gpu.encoder();
        self.meshes.update_buffers(device, queue, &mut encoder, &picture.primitives, &screen);
        let clear = wgpu::LoadOp::Clear(wgpu::Color::TRANSPARENT);
        let mut pass = begin_pass(&mut encoder, &layer.view, clear);
        self.meshes.render(&mut pass, &picture.primitives, &screen);
        drop(pass);
        queue.submit([encoder.finish()]);
    }

    /// What [`Self::composite`] needs for such a pass. Only the first call for each kind can fail.
    pub fn pipeline(
        &mut self,
        gpu: &Gpu,
        kind: Attachments,
    ) -> Result<wgpu::RenderPipeline, String> {
        if let Some((_, pipeline)) = self.composites.iter().find(|(known, _)| *known == kind) {
            return Ok(pipeline.clone());
        }
        let pipeline = gpu.checked(|| self.new_pipeline(&gpu.device, kind))?;
        self.composites.push((kind, pipeline.clone()));
        Ok(pipeline)
    }

    fn new_pipeline(&self, device: &wgpu::Device, kind: Attachments) -> wgpu::RenderPipeline {
        use TextureFormat::{Rg11b10Ufloat, Rgba16Float, Rgba32Float};
        let is_linear_light =
            kind.color.is_srgb() || matches!(kind.color, Rg11b10Ufloat | Rgba16Float | Rgba32Float);
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: LABEL,
            bind_group_layouts: &[Some(&self.layer_layout)],
            immediate_size: 0,
        });
        device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: LABEL,
            layout: Some(&layout),
            vertex: wgpu::VertexState {
                module: &self.shader,
                entry_point: Some("corner"),
                compilation_options: Default::default(),
                buffers: &[],
            },
            primitive: wgpu::PrimitiveState {
                topology: wgpu::PrimitiveTopology::TriangleStrip,
                ..Default::default()
            },
            depth_stencil: kind.depth_stencil.map(|format| wgpu::DepthStencilState {
                format,
                depth_write_enabled: Some(false),
                depth_compare: Some(wgpu::CompareFunction::Always),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState { count: kind.samples, ..Default::default() },
            fragment: Some(wgpu::FragmentState {
                module: &self.shader,
                entry_point: Some(if is_linear_light { "onto_linear" } else { "onto_gamma" }),
                compilation_options: Default::default(),
                targets: &[Some(wgpu::ColorTargetState {
                    blend: Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING),
                    ..kind.color.into()
                })],
            }),
            multiview_mask: None,
            cache: None,
        })
    }

    /// One quad.
    pub fn composite(
        &self,
        pass: &mut wgpu::RenderPass<'_>,
        pipeline: &wgpu::RenderPipeline,
        target: Target,
        placement: Placement,
        is_older: bool,
    ) {
        let Some(layer) = &self.layers[usize::from(is_older)] else { return };
        let [target_width, target_height] = target.size_px;
        let Rect { x, y, width, height } = placement.rect();
        let top = target_height as f32 - (y + height) as f32;
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &layer.bind_group, &[]);
        pass.set_scissor_rect(0, 0, target_width, target_height);
        pass.set_viewport(x as f32, top, width as f32, height as f32, 0.0, 1.0);
        let first_vertex = 4 * u32::from(placement.quarter_turns);
        pass.draw(first_vertex..first_vertex + 4, 0..1);
        pass.set_viewport(0.0, 0.0, target_width as f32, target_height as f32, 0.0, 1.0);
    }
}

impl Layer {
    fn new(device: &wgpu::Device, layout: &wgpu::BindGroupLayout, size_px: [u32; 2]) -> Self {
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            label: LABEL,
            size: wgpu::Extent3d {
                width: size_px[0],
                height: size_px[1],
                depth_or_array_layers: 1,
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: LAYER_FORMAT,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING,
            view_formats: &[],
        });
        let view = texture.create_view(&Default::default());
        let resource = wgpu::BindingResource::TextureView(&view);
        let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: LABEL,
            layout,
            entries: &[wgpu::BindGroupEntry { binding: 0, resource }],
        });
        Self { view, bind_group, size_px }
    }
}
