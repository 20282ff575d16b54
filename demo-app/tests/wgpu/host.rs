//! A wgpu device within the limits of WebGL 2, and what a host would draw with it.

use tilescope::wgpu_30::{Overlay, Target};
use tilescope_sampler::clock;
use tilescope_testkit::{Image, in_own_process};
use wgpu::{TextureFormat, TextureUsages};

use crate::textures::{attachment, read_pixels};

pub const SIZE_PX: [u32; 2] = [480, 320];
pub const BACKGROUND: [f32; 4] = [0.2, 0.6, 0.8, 1.0];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    Vulkan,
    DesktopGl,
    Es,
}

/// wgpu passes on what Vulkan's validation layer and GL's debug output say through its log.
struct Log;

impl log::Log for Log {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        eprintln!("{} {}: {}", record.level(), record.target(), record.args());
    }

    fn flush(&self) {}
}

/// Runs `test` in a process of its own. Any validation error fails it, as does any warning from
/// the overlay that has none of `expected_warnings` in it.
pub fn on(backend: Backend, expected_warnings: &[&str], test: impl FnOnce(Host)) {
    // wgpu falls back to ES only where it cannot have OpenGL 3.3.
    let only_es = [("MESA_GL_VERSION_OVERRIDE", "2.1"), ("MESA_GLES_VERSION_OVERRIDE", "3.0")];
    let environment = if backend == Backend::Es { &only_es[..] } else { &[] };
    let Some(stderr) = in_own_process(environment, || {
        log::set_logger(&Log).unwrap();
        let host = Host::new(backend, wgpu::Features::TIMESTAMP_QUERY);
        // Until here, wgpu logs each driver and context that it tries in vain.
        log::set_max_level(log::LevelFilter::Warn);
        test(host);
    }) else {
        return;
    };
    // On ES, wgpu logs a "Fake map" whenever a test reads its pixels back.
    let mut lines = stderr.lines().filter(|line| !line.ends_with("Fake map"));
    assert!(!lines.any(|line| line.starts_with("ERROR") || line.contains("panicked")), "{stderr}");
    let warnings: Vec<_> =
        stderr.lines().filter(|line| line.starts_with("WARN tilescope")).collect();
    let is_expected = warnings.len() == expected_warnings.len()
        && warnings.iter().zip(expected_warnings).all(|(line, part)| line.contains(part));
    assert!(is_expected, "{stderr}");
}

/// With the clock stopped, the overlay is the same in every frame.
pub fn stop_the_clock() {
    clock::script(clock::SECOND_NS);
}

/// A frame that follows one from another thread has no CPU time, which would differ in each run.
pub fn on_a_new_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join().unwrap())
}

/// How the host's last pass is set up.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub format: TextureFormat,
    pub samples: u32,
    pub depth_stencil: Option<TextureFormat>,
    /// Whether the overlay gets the view after the pass, and not the pass.
    pub is_closed_first: bool,
    pub size_px: [u32; 2],
}

pub const PLAIN: Pass = Pass {
    format: TextureFormat::Rgba8Unorm,
    samples: 1,
    depth_stencil: None,
    is_closed_first: false,
    size_px: SIZE_PX,
};

impl Pass {
    pub fn target(self) -> Target {
        let target =
            Target::new(self.format, self.size_px[0], self.size_px[1]).samples(self.samples);
        self.depth_stencil.map_or(target, |format| target.depth_stencil(format))
    }
}

pub struct Host {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Host {
    /// Has those of `features` that the adapter offers.
    pub fn new(backend: Backend, features: wgpu::Features) -> Self {
        let is_vulkan = backend == Backend::Vulkan;
        // Debug information names a source language that older validation layers refuse.
        let mut flags = wgpu::InstanceFlags::VALIDATION;
        flags.set(wgpu::InstanceFlags::DEBUG, !is_vulkan);
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends: if is_vulkan { wgpu::Backends::VULKAN } else { wgpu::Backends::GL },
            flags,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
        let version = adapter.get_info().driver_info;
        assert_eq!(version.contains("OpenGL ES 3.0"), backend == Backend::Es, "{version}");
        let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: adapter.features() & features,
            required_limits: wgpu::Limits::downlevel_webgl2_defaults(),
            ..Default::default()
        }))
        .unwrap();
        Self { device, queue }
    }

    pub fn overlay(&self) -> Overlay {
        Overlay::new(&self.device, &self.queue)
    }

    /// Submits a frame with the newest picture over [`BACKGROUND`].
    pub fn submit_frame(&self, overlay: &mut Overlay, pass: Pass) -> wgpu::TextureView {
        let new =
            |format, samples, usage| attachment(&self.device, format, pass.size_px, samples, usage);
        let result = new(pass.format, 1, TextureUsages::COPY_SRC);
        let multisampled =
            (pass.samples > 1).then(|| new(pass.format, pass.samples, TextureUsages::empty()));
        let depth =
            pass.depth_stencil.map(|format| new(format, pass.samples, TextureUsages::empty()));
        let [r, g, b, a] = BACKGROUND.map(f64::from);
        let store = wgpu::StoreOp::Store;

        overlay.wait_for_picture(pass.target());
        overlay.begin_frame();
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut open = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: multisampled.as_ref().unwrap_or(&result),
                resolve_target: multisampled.as_ref().and(Some(&result)),
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(wgpu::Color { r, g, b, a }),
                    store,
                },
                depth_slice: None,
            })],
            // Read-only, and all zeroes, which would hide anything that is tested against it.
            depth_stencil_attachment: depth.as_ref().map(|view| {
                wgpu::RenderPassDepthStencilAttachment { view, depth_ops: None, stencil_ops: None }
            }),
            ..Default::default()
        });
        open.set_scissor_rect(0, 0, 1, 1);
        open.set_viewport(0.0, 0.0, 1.0, 1.0, 0.0, 1.0);
        if pass.is_closed_first {
            drop(open);
            overlay.draw_to_view(&mut encoder, &result, pass.target());
        } else {
            overlay.draw(&mut open, pass.target());
            drop(open);
        }
        self.queue.submit([encoder.finish()]);
        result
    }

    pub fn frame(&self, overlay: &mut Overlay, pass: Pass) -> Image {
        let view = on_a_new_thread(|| self.submit_frame(overlay, pass));
        let [width, height] = pass.size_px.map(|side| side as usize);
        Image {
            width,
            height,
            pixels: read_pixels(&self.device, &self.queue, view.texture()).unwrap(),
        }
    }
}
