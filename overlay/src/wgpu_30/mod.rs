//! The overlay for a host that uses wgpu 30. Views, input and settings are those of the GLES one.
//!
//! ```no_run
//! # fn run(device: wgpu::Device, queue: wgpu::Queue, view: wgpu::TextureView) {
//! # let (format, width, height) = (wgpu::TextureFormat::Bgra8Unorm, 1280, 720);
//! use tilescope::wgpu_30::{Overlay, Target};
//!
//! let mut overlay = Overlay::new(&device, &queue);
//! loop {
//!     overlay.begin_frame();
//!     let mut encoder = device.create_command_encoder(&Default::default());
//!     // The app's own passes go here.
//!     overlay.draw_to_view(&mut encoder, &view, Target::new(format, width, height));
//!     queue.submit([encoder.finish()]);
//! }
//! # }
//! ```

mod gpu;
mod gpu_blocks;
mod painter;

use gpu::Gpu;
use gpu_blocks::GpuBlocks;
use painter::Painter;
use tilescope_sampler::recording::FrameWork;
use tilescope_sampler::session;
use tilescope_sampler::{COMPILED_IN, clock, diagnostics, warn_once};

use crate::screen::{Painted, Screen};
use crate::ui::Picture;
use crate::{Input, InputHandle, Rect};

/// The attachments that the overlay is drawn into, which wgpu cannot be asked for. As with any
/// pipeline, it is a validation error if they are not those of the pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    attachments: Attachments,
    size_px: [u32; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Attachments {
    color: wgpu::TextureFormat,
    samples: u32,
    depth_stencil: Option<wgpu::TextureFormat>,
}

impl Target {
    /// One colour attachment, with the format of its view and its size in pixels.
    pub fn new(format: wgpu::TextureFormat, width: u32, height: u32) -> Self {
        let attachments = Attachments { color: format, samples: 1, depth_stencil: None };
        Self { attachments, size_px: [width, height] }
    }

    /// Says how many samples the attachments have.
    #[must_use]
    pub fn samples(mut self, count: u32) -> Self {
        self.attachments.samples = count;
        self
    }

    /// Says that the pass has a depth or stencil attachment. The overlay leaves it alone.
    #[must_use]
    pub fn depth_stencil(mut self, format: wgpu::TextureFormat) -> Self {
        self.attachments.depth_stencil = Some(format);
        self
    }
}

/// The overlay of one surface. It never waits for the device, and replaces none of its handlers.
pub struct Overlay(Option<Box<Parts>>);

struct Parts {
    screen: Screen,
    backend: Backend,
    painted: Painted,
    has_begun: bool,
}

struct Backend {
    gpu: Gpu,
    painter: Option<Painter>,
    gpu_blocks: GpuBlocks,
    /// Drawing has been given up on this device. Frames are still recorded.
    has_failed: bool,
}

impl Overlay {
    /// Makes an overlay, and starts sampling if [`start`](crate::start) has not.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let make = || {
            let mut screen = Screen::new();
            let backend = Backend::new(device, queue, &mut screen);
            Box::new(Parts { screen, backend, painted: Painted::default(), has_begun: false })
        };
        Self(if COMPILED_IN { diagnostics::contain("the overlay", make) } else { None })
    }

    fn contained<T: Default>(&mut self, work: impl FnOnce(&mut Parts) -> T) -> T {
        crate::screen::contained(&mut self.0, work)
    }

    /// Call this before encoding a frame, and after submitting the last. It may submit a little
    /// work of its own.
    ///
    /// It returns the area that the overlay covers in this frame or covered in the last. Unlike
    /// wgpu, that counts from the bottom left corner.
    pub fn begin_frame(&mut self) -> Option<Rect> {
        self.contained(|Parts { screen, backend, painted, has_begun }| {
            let start_ns = clock::now_ns();
            *has_begun = true;
            backend.gpu_blocks.collect(&backend.gpu);
            let area = screen.begin_frame(painted, |picture| backend.repaint(picture));
            screen.charge(start_ns);
            area
        })
    }

    /// Draws the overlay as the last thing in the frame's last pass, and ends the frame's timing.
    ///
    /// It changes the pass's pipeline and bind group 0, and resets its viewport and scissor.
    pub fn draw(&mut self, pass: &mut wgpu::RenderPass<'_>, target: Target) {
        self.end_frame(target, |composite| composite(pass));
    }

    /// Like [`Self::draw`], but in a pass of its own, which costs a tiler a store and a load of the
    /// whole view. No pass is added while the overlay is hidden.
    pub fn draw_to_view(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        view: &wgpu::TextureView,
        mut target: Target,
    ) {
        target.attachments.depth_stencil = None;
        self.end_frame(target, |composite| {
            composite(&mut gpu::begin_pass(encoder, view, wgpu::LoadOp::Load));
        });
    }

    fn end_frame(
        &mut self,
        target: Target,
        with_pass: impl FnOnce(&dyn Fn(&mut wgpu::RenderPass<'_>)),
    ) {
        self.contained(|Parts { screen, backend, painted, has_begun }| {
            let start_ns = clock::now_ns();
            if !*has_begun {
                warn_once!("the overlay stays empty until begin_frame is called before each frame");
            }
            screen.resize(target.size_px);
            if let (Some(placement), Some(painter)) =
                (screen.placement(painted), &mut backend.painter)
            {
                match painter.pipeline(&backend.gpu, target.attachments) {
                    Ok(pipeline) => {
                        let is_older = painted.shows_older_picture();
                        with_pass(&|pass| {
                            painter.composite(pass, &pipeline, target, placement, is_older)
                        });
                    }
                    Err(why) => backend.fail(&why),
                }
            }
            if backend.has_failed {
                // What is not shown takes no input.
                *painted = Painted::default();
            }
            let now_ns = screen.charge(start_ns);
            screen.update_gate(painted, now_ns);
            screen.end_frame(now_ns, FrameWork::default());
        });
    }

    /// Makes a render pass a GPU block: give the result as its `timestamp_writes`, and submit it
    /// before the next [`Self::begin_frame`].
    ///
    /// This is `None` unless the setting `gpu_blocks` is on, the device has
    /// [`wgpu::Features::TIMESTAMP_QUERY`], and its backend is not GL.
    pub fn time_render_pass(&mut self, name: &str) -> Option<wgpu::RenderPassTimestampWrites<'_>> {
        let (query_set, first) = self.reserve_queries(name)?;
        Some(wgpu::RenderPassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        })
    }

    /// As [`Self::time_render_pass`], for a compute pass.
    pub fn time_compute_pass(
        &mut self,
        name: &str,
    ) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        let (query_set, first) = self.reserve_queries(name)?;
        Some(wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        })
    }

    fn reserve_queries(&mut self, name: &str) -> Option<(&wgpu::QuerySet, u32)> {
        let first =
            self.contained(|Parts { backend, .. }| backend.gpu_blocks.reserve(&backend.gpu, name))?;
        Some((self.0.as_ref()?.backend.gpu_blocks.queries()?, first))
    }

    /// Offers an input event. Returns true if the overlay took it, and the host should ignore it.
    pub fn input(&mut self, input: Input) -> bool {
        self.contained(|parts| parts.screen.input(&parts.painted, input))
    }

    /// A way to offer input from other threads.
    pub fn input_handle(&self) -> InputHandle {
        InputHandle(self.0.as_ref().map(|parts| std::sync::Arc::clone(&parts.screen.gate)))
    }

    /// Says that the app stops drawing on purpose. See [`crate::Overlay::pause`].
    pub fn pause(&mut self) {
        self.contained(|parts| parts.screen.skip_frame());
    }

    /// Moves the overlay to another device, as after the loss of the last. The history stays.
    pub fn set_device(&mut self, device: &wgpu::Device, queue: &wgpu::Queue) {
        self.contained(|parts| {
            parts.backend = Backend::new(device, queue, &mut parts.screen);
            parts.painted = Painted::default();
        });
    }

    /// Waits until the next frame can show all that has been recorded and input so far. This is
    /// for screenshots and tests: call it before [`Self::begin_frame`].
    pub fn wait_for_picture(&mut self, target: Target) {
        self.contained(|parts| parts.screen.wait_for_picture(&mut parts.painted, target.size_px));
    }
}

impl std::fmt::Debug for Overlay {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Overlay").finish_non_exhaustive()
    }
}

impl Backend {
    /// Nothing is made on the device until there is something to show.
    fn new(device: &wgpu::Device, queue: &wgpu::Queue, screen: &mut Screen) -> Self {
        screen.max_texture_px = device.limits().max_texture_dimension_2d;
        let wgpu::AdapterInfo { name, backend, driver_info, .. } = device.adapter_info();
        let gl_version = format!("{driver_info}, through wgpu on {backend}");
        session::set_renderer(name, gl_version);
        let gpu = Gpu { device: device.clone(), queue: queue.clone() };
        Self { gpu, painter: None, gpu_blocks: GpuBlocks::new(device), has_failed: false }
    }

    /// Returns whether the painter now holds the picture.
    fn repaint(&mut self, picture: &Picture) -> bool {
        let Self { gpu, painter, has_failed: false, .. } = self else { return false };
        let most_px = gpu.device.limits().max_texture_dimension_2d;
        if picture.size_px.iter().any(|side| *side > most_px) {
            return false;
        }
        let result = gpu.checked(|| {
            // egui-wgpu would panic.
            if gpu.is_lost() {
                return Err("the wgpu device is lost".to_owned());
            }
            painter.get_or_insert_with(|| Painter::new(&gpu.device)).repaint(gpu, picture);
            Ok(())
        });
        result.flatten().map_err(|why| self.fail(&why)).is_ok()
    }

    fn fail(&mut self, why: &str) {
        (self.has_failed, self.painter) = (true, None);
        warn_once!("the overlay cannot be drawn, but sampling goes on: {why}");
    }
}
