//! Runs the demo in an EGL pbuffer.

#![allow(unsafe_code)]

use std::num::NonZeroU32;

use anyhow::{Context as _, Result};
use glutin::api::egl::{device::Device, display::Display};
use glutin::config::{Api, ConfigSurfaceTypes, ConfigTemplateBuilder};
use glutin::context::{ContextApi, ContextAttributesBuilder};
use glutin::prelude::*;
use glutin::surface::{PbufferSurface, SurfaceAttributesBuilder};

use crate::Arguments;
use crate::app::App;

pub fn run(arguments: &Arguments) -> Result<()> {
    let [width, height] =
        arguments.size.map(|side| NonZeroU32::new(side).unwrap_or(NonZeroU32::MIN));
    let template = ConfigTemplateBuilder::new()
        .with_api(Api::GLES2)
        .with_surface_type(ConfigSurfaceTypes::PBUFFER)
        .with_depth_size(24)
        .build();
    // SAFETY: no native handle is involved, and the context stays current until the app is gone.
    let (surface, context, mut app) = unsafe {
        let display = Device::query_devices()
            .context("cannot list EGL devices; is libEGL installed?")?
            .find_map(|device| Display::with_device(&device, None).ok())
            .context("no EGL device works; is Mesa or a GPU driver installed?")?;
        let config = (display.find_configs(template)?.find(crate::gles_window::has_8_bit_color))
            .context("EGL offers no pbuffer for OpenGL ES 2")?;
        let attributes = SurfaceAttributesBuilder::<PbufferSurface>::new().build(width, height);
        let surface = display.create_pbuffer_surface(&config, &attributes)?;
        let attributes = ContextAttributesBuilder::new().with_context_api(ContextApi::Gles(None));
        let context =
            display.create_context(&config, &attributes.build(None))?.make_current(&surface)?;
        let app = App::new(|name| display.get_proc_address(name), arguments.scene, arguments.fps)?;
        (surface, context, app)
    };
    for screenshot in arguments.headless_frames() {
        app.frame(arguments.size, screenshot)?;
        // Swapping a pbuffer would rasterise nothing.
        app.renderer.finish();
    }
    drop((app, context, surface));
    Ok(())
}
