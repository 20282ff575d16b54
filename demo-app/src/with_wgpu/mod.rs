//! The demo on wgpu. [`App::frame`] is the part to copy.

mod renderer;
mod textures;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use renderer::{DEPTH, Renderer};
use tilescope::wgpu_30::{Overlay, Target};
use tilescope::{Input, block, counter};
use wgpu::{CurrentSurfaceTexture, TextureFormat};
use winit::event_loop::ActiveEventLoop;
use winit::window::Window;

use crate::window::Windowed;
use crate::world::World;
use crate::{Arguments, screenshot};

/// The scenes' colours are in gamma space already.
const FORMATS: [TextureFormat; 2] = [TextureFormat::Rgba8Unorm, TextureFormat::Bgra8Unorm];

struct App {
    overlay: Overlay,
    renderer: Renderer,
    world: World,
    adapter: wgpu::Adapter,
    device: wgpu::Device,
    queue: wgpu::Queue,
    format: TextureFormat,
}

impl App {
    fn new(
        instance: &wgpu::Instance,
        surface: Option<&wgpu::Surface<'_>>,
        arguments: &Arguments,
    ) -> Result<Self> {
        let wanted =
            wgpu::RequestAdapterOptions { compatible_surface: surface, ..Default::default() };
        let adapter = pollster::block_on(instance.request_adapter(&wanted))
            .context("wgpu finds no GPU; is a Vulkan or an OpenGL driver installed?")?;
        let (device, queue) =
            pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                // Optional: GPU blocks need this.
                required_features: adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
                required_limits:
                    wgpu::Limits::downlevel_webgl2_defaults().using_resolution(adapter.limits()),
                ..Default::default()
            }))?;
        let offered = surface.map_or(FORMATS.into(), |it| it.get_capabilities(&adapter).formats);
        let format = (offered.into_iter().find(|format| FORMATS.contains(format)))
            .context("the window offers no 8-bit format that is not sRGB")?;
        Ok(Self {
            overlay: Overlay::new(&device, &queue),
            renderer: Renderer::new(&device, &queue, format),
            world: World::new(arguments.scene, arguments.fps)?,
            adapter,
            device,
            queue,
            format,
        })
    }

    /// Draws and submits all of a frame. The caller then presents it.
    fn frame(&mut self, view: &wgpu::TextureView, screenshot: Option<&Path>) -> Result<()> {
        let [width, height] = [view.texture().width(), view.texture().height()];
        let target = Target::new(self.format, width, height).depth_stencil(DEPTH);
        if screenshot.is_some() {
            self.overlay.wait_for_picture(target);
        }
        self.world.keep_pace();
        self.overlay.begin_frame();

        let moment = self.world.update();
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let (mut pass, triangles) = {
            block!("render");
            self.renderer.draw(&mut self.overlay, &mut encoder, view, &moment)
        };
        counter!("triangles", triangles);

        self.overlay.draw(&mut pass, target);
        drop(pass);
        {
            block!("submit");
            self.queue.submit([encoder.finish()]);
        }
        screenshot.map_or(Ok(()), |path| {
            let pixels = textures::read_pixels(&self.device, &self.queue, view.texture())?;
            screenshot::save(
                path,
                [width, height],
                pixels.as_flattened().chunks(4 * width as usize),
            )
        })
    }

    fn check_size(&self, [width, height]: [u32; 2]) -> Result<()> {
        let most = self.device.limits().max_texture_dimension_2d;
        ensure!(
            width.max(height) <= most,
            "{width}x{height} is too large: this GPU allows {most}x{most}"
        );
        Ok(())
    }

    fn offscreen(&self, size_px: [u32; 2]) -> Result<wgpu::TextureView> {
        self.check_size(size_px)?;
        Ok(textures::attachment(
            &self.device,
            self.format,
            size_px,
            1,
            wgpu::TextureUsages::COPY_SRC,
        ))
    }
}

pub fn run_headless(arguments: &Arguments) -> Result<()> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let mut app = App::new(&instance, None, arguments)?;
    let view = app.offscreen(arguments.size)?;
    for screenshot in arguments.headless_frames() {
        app.frame(&view, screenshot)?;
        app.device.poll(wgpu::PollType::wait_indefinitely())?;
    }
    Ok(())
}

pub struct InWindow {
    app: App,
    surface: wgpu::Surface<'static>,
    /// `None` if the surface must be configured anew.
    size_px: Option<[u32; 2]>,
}

impl InWindow {
    pub fn open(
        events: &ActiveEventLoop,
        window: Arc<Window>,
        arguments: &Arguments,
    ) -> Result<Box<dyn Windowed>> {
        let display = Box::new(events.owned_display_handle());
        let instance = wgpu::Instance::new(
            wgpu::InstanceDescriptor::new_with_display_handle_from_env(display),
        );
        let surface = instance.create_surface(window)?;
        let app = App::new(&instance, Some(&surface), arguments)?;
        Ok(Box::new(Self { app, surface, size_px: None }))
    }

    fn configure(&self, [width, height]: [u32; 2]) -> Result<()> {
        self.app.check_size([width, height])?;
        let default = (self.surface.get_default_config(&self.app.adapter, width, height))
            .context("the GPU cannot draw to this window")?;
        let (format, present_mode) = (self.app.format, wgpu::PresentMode::AutoVsync);
        let configuration = wgpu::SurfaceConfiguration { format, present_mode, ..default };
        self.surface.configure(&self.app.device, &configuration);
        Ok(())
    }
}

impl Windowed for InWindow {
    fn input(&mut self, input: Input) -> bool {
        self.app.overlay.input(input)
    }

    fn present(&mut self, size_px: [u32; 2], screenshot: Option<&Path>) -> Result<()> {
        if screenshot.is_some() {
            // Not every window can be read.
            return self.app.frame(&self.app.offscreen(size_px)?, screenshot);
        }
        if self.size_px.replace(size_px) != Some(size_px) {
            self.configure(size_px)?;
        }
        let acquired = {
            block!("swap");
            self.surface.get_current_texture()
        };
        match acquired {
            CurrentSurfaceTexture::Success(image) | CurrentSurfaceTexture::Suboptimal(image) => {
                self.app.frame(&image.texture.create_view(&Default::default()), None)?;
                block!("swap");
                self.app.queue.present(image);
            }
            CurrentSurfaceTexture::Timeout | CurrentSurfaceTexture::Occluded => {}
            CurrentSurfaceTexture::Outdated => self.size_px = None,
            CurrentSurfaceTexture::Lost | CurrentSurfaceTexture::Validation => {
                bail!("the window is lost")
            }
        }
        Ok(())
    }
}
