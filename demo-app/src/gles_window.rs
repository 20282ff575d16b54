//! An EGL context on a window.

#![allow(unsafe_code)]

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use glutin::api::egl::{
    config::Config, context::PossiblyCurrentContext, display::Display, surface::Surface,
};
use glutin::config::{Api, ColorBufferType, ConfigTemplateBuilder};
use glutin::context::{ContextApi, ContextAttributesBuilder};
use glutin::prelude::*;
use glutin::surface::{SurfaceAttributesBuilder, WindowSurface};
use tilescope::Input;
use winit::event_loop::ActiveEventLoop;
use winit::raw_window_handle::{HasDisplayHandle as _, HasWindowHandle as _};
use winit::window::Window;

use crate::Arguments;
use crate::app::App;
use crate::window::Windowed;

pub fn has_8_bit_color(config: &Config) -> bool {
    config.color_buffer_type() == Some(ColorBufferType::Rgb { r_size: 8, g_size: 8, b_size: 8 })
}

fn non_zero(size_px: [u32; 2]) -> [NonZeroU32; 2] {
    size_px.map(|side| NonZeroU32::new(side).unwrap_or(NonZeroU32::MIN))
}

/// The fields are dropped in this order.
pub struct InWindow {
    app: App,
    context: PossiblyCurrentContext,
    surface: Surface<WindowSurface>,
    _window: Arc<Window>,
}

impl InWindow {
    pub fn open(
        _: &ActiveEventLoop,
        window: Arc<Window>,
        arguments: &Arguments,
    ) -> Result<Box<dyn Windowed>> {
        let handle = window.window_handle()?.as_raw();
        let [width, height] = non_zero(window.inner_size().into());
        let template = ConfigTemplateBuilder::new()
            .with_api(Api::GLES2)
            .with_alpha_size(0)
            .with_depth_size(24);
        // SAFETY: the window outlives the surface, and the context stays current until the app is gone.
        unsafe {
            let display = Display::new(window.display_handle()?.as_raw())?;
            let config = (display
                .find_configs(template.compatible_with_native_window(handle).build())?)
            .find(has_8_bit_color)
            .context("EGL offers no window for OpenGL ES 2")?;
            let attributes =
                SurfaceAttributesBuilder::<WindowSurface>::new().build(handle, width, height);
            let surface = display.create_window_surface(&config, &attributes)?;
            let attributes =
                ContextAttributesBuilder::new().with_context_api(ContextApi::Gles(None));
            let context = display
                .create_context(&config, &attributes.build(Some(handle)))?
                .make_current(&surface)?;
            let app =
                App::new(|name| display.get_proc_address(name), arguments.scene, arguments.fps)?;
            Ok(Box::new(Self { app, context, surface, _window: window }))
        }
    }
}

impl Windowed for InWindow {
    fn input(&mut self, input: Input) -> bool {
        self.app.overlay.input(input)
    }

    fn present(&mut self, size_px: [u32; 2], screenshot: Option<&Path>) -> Result<()> {
        let [width, height] = non_zero(size_px);
        self.surface.resize(&self.context, width, height);
        self.app.frame(size_px, screenshot)?;
        tilescope::block!("swap");
        Ok(self.surface.swap_buffers(&self.context)?)
    }
}
