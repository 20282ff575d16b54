//! The least that shows the overlay: `cargo run -p tilescope-demo --example minimal`.
//! It needs no display, and prints what it measured.

#![allow(unsafe_code)]

use glow::HasContext as _;
use glutin::api::egl::{device::Device, display::Display};
use glutin::config::{Api, ConfigSurfaceTypes, ConfigTemplateBuilder};
use glutin::context::{ContextApi, ContextAttributesBuilder};
use glutin::prelude::*;
use glutin::surface::{PbufferSurface, SurfaceAttributesBuilder};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // SAFETY: the context is made here, and stays current to the end.
    unsafe {
        // Any app's own set-up.
        let display =
            Display::with_device(&Device::query_devices()?.next().ok_or("no EGL")?, None)?;
        let wanted = ConfigTemplateBuilder::new()
            .with_api(Api::GLES2)
            .with_surface_type(ConfigSurfaceTypes::PBUFFER);
        let config = display.find_configs(wanted.build())?.next().ok_or("no EGL config")?;
        let size = SurfaceAttributesBuilder::<PbufferSurface>::new()
            .build(640.try_into()?, 480.try_into()?);
        let surface = display.create_pbuffer_surface(&config, &size)?;
        let gles =
            ContextAttributesBuilder::new().with_context_api(ContextApi::Gles(None)).build(None);
        let _context = display.create_context(&config, &gles)?.make_current(&surface)?;
        let gl = glow::Context::from_loader_function_cstr(|name| display.get_proc_address(name));

        let mut overlay = tilescope::Overlay::new(|name| display.get_proc_address(name));
        for frame in 0..1000 {
            overlay.begin_frame();
            {
                tilescope::block!("scene");
                tilescope::counter!("frame", frame);
                gl.clear_color(0.1, 0.2, frame as f32 / 1000.0, 1.0);
                gl.clear(glow::COLOR_BUFFER_BIT);
            }
            overlay.draw(tilescope::Target::window(640, 480));
            gl.finish(); // With a window, swap here.
        }
    }
    if let Some(summary) = tilescope::summary() {
        println!("{summary}");
    }
    Ok(())
}
