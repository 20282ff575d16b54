//! Runs the demo in a window, and passes its input to the overlay.

#![allow(unsafe_code)]

use std::num::NonZeroU32;

use anyhow::{Context as _, Result};
use clap::ValueEnum as _;
use glutin::api::egl::{
    config::Config, context::PossiblyCurrentContext, display::Display, surface::Surface,
};
use glutin::config::{Api, ColorBufferType, ConfigTemplateBuilder};
use glutin::context::{ContextApi, ContextAttributesBuilder};
use glutin::prelude::*;
use glutin::surface::{SurfaceAttributesBuilder, WindowSurface};
use tilescope::{Input, View};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::{MouseButton, MouseScrollDelta, TouchPhase, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::{Key, NamedKey};
use winit::raw_window_handle::{HasDisplayHandle as _, HasWindowHandle as _};
use winit::window::{Window, WindowId};

use crate::app::App;
use crate::{Arguments, Scene};

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut handler = Handler { arguments, open: None, result: Ok(()) };
    let events = EventLoop::new().context("cannot open the display; try --headless")?;
    events.run_app(&mut handler)?;
    handler.result
}

pub fn has_8_bit_color(config: &Config) -> bool {
    config.color_buffer_type() == Some(ColorBufferType::Rgb { r_size: 8, g_size: 8, b_size: 8 })
}

struct Handler<'a> {
    arguments: &'a Arguments,
    open: Option<Open>,
    result: Result<()>,
}

/// The fields are dropped in this order.
struct Open {
    app: App,
    context: PossiblyCurrentContext,
    surface: Surface<WindowSurface>,
    window: Window,
    pointer: [f32; 2],
    frames_left: u64,
    has_gpu_blocks: bool,
}

impl ApplicationHandler for Handler<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        self.result = Open::new(events, self.arguments).map(|open| self.open = Some(open));
        if self.result.is_err() {
            events.exit();
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(open) = &mut self.open else { return };
        self.result = open.handle(&event, self.arguments);
        if self.result.is_err() || open.frames_left == 0 {
            self.open = None;
            events.exit();
        }
    }
}

fn non_zero(size: PhysicalSize<u32>) -> [NonZeroU32; 2] {
    [size.width, size.height].map(|side| NonZeroU32::new(side).unwrap_or(NonZeroU32::MIN))
}

impl Open {
    fn new(events: &ActiveEventLoop, arguments: &Arguments) -> Result<Self> {
        let attributes = Window::default_attributes()
            .with_title("Tilescope demo")
            .with_inner_size(PhysicalSize::<u32>::from(arguments.size));
        let window = events.create_window(attributes)?;
        let handle = window.window_handle()?.as_raw();
        let [width, height] = non_zero(window.inner_size());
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
            window.request_redraw();
            let frames_left = arguments.frames.unwrap_or(u64::MAX);
            Ok(Self {
                app,
                context,
                surface,
                window,
                pointer: [0.0; 2],
                frames_left,
                has_gpu_blocks: false,
            })
        }
    }

    fn handle(&mut self, event: &WindowEvent, arguments: &Arguments) -> Result<()> {
        if self.overlay_input(event).is_some_and(|input| self.app.overlay.input(input)) {
            return Ok(());
        }
        match event {
            // One more frame is drawn, for the screenshot.
            WindowEvent::CloseRequested => self.frames_left = 1,
            WindowEvent::KeyboardInput { event, .. }
                if event.state.is_pressed() && !event.repeat =>
            {
                self.press(&event.logical_key);
            }
            WindowEvent::Resized(size) => {
                let [width, height] = non_zero(*size);
                self.surface.resize(&self.context, width, height);
            }
            WindowEvent::RedrawRequested => {
                self.frames_left -= 1;
                let screenshot = arguments.screenshot.as_deref().filter(|_| self.frames_left == 0);
                self.app
                    .frame(non_zero(self.window.inner_size()).map(NonZeroU32::get), screenshot)?;
                {
                    tilescope::block!("swap");
                    self.surface.swap_buffers(&self.context)?;
                }
                self.window.request_redraw();
            }
            _ => {}
        }
        Ok(())
    }

    fn press(&mut self, key: &Key) {
        match key.as_ref() {
            Key::Named(NamedKey::Escape) => self.frames_left = 1,
            Key::Named(NamedKey::F1) => tilescope::toggle(),
            Key::Named(NamedKey::F2) => {
                tilescope::set_view(if tilescope::view() == View::Full {
                    View::Hud
                } else {
                    View::Full
                });
            }
            Key::Character("g" | "G") => {
                self.has_gpu_blocks = !self.has_gpu_blocks;
                let _ =
                    tilescope::set("gpu_blocks", if self.has_gpu_blocks { "on" } else { "off" });
            }
            Key::Character("m" | "M") => tilescope::mark!("key M"),
            Key::Character("r" | "R") => tilescope::reset_statistics(),
            Key::Character(digit) => {
                let index = digit.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
                if let Some(scene) = index.and_then(|index| Scene::value_variants().get(index)) {
                    self.app.show_scene(*scene);
                }
            }
            _ => {}
        }
    }

    fn overlay_input(&mut self, event: &WindowEvent) -> Option<Input> {
        const PIXELS_PER_LINE: f32 = 40.0;
        if let WindowEvent::CursorMoved { position, .. } = event {
            self.pointer = position.cast::<f32>().into();
        }
        let [x, y] = self.pointer;
        Some(match event {
            WindowEvent::CursorMoved { .. } => Input::PointerMoved { x, y },
            WindowEvent::CursorLeft { .. } => Input::PointerLeft,
            WindowEvent::MouseInput { button: MouseButton::Left, state, .. } => {
                match state.is_pressed() {
                    true => Input::PointerDown { x, y },
                    false => Input::PointerUp { x, y },
                }
            }
            WindowEvent::MouseWheel { delta, .. } => match *delta {
                MouseScrollDelta::LineDelta(_, lines) => Input::Scroll { x, y, lines },
                MouseScrollDelta::PixelDelta(by) => {
                    Input::Scroll { x, y, lines: by.y as f32 / PIXELS_PER_LINE }
                }
            },
            WindowEvent::Touch(touch) => {
                let (id, [x, y]): (_, [f32; 2]) = (touch.id, touch.location.cast::<f32>().into());
                match touch.phase {
                    TouchPhase::Started => Input::TouchDown { id, x, y },
                    TouchPhase::Moved => Input::TouchMoved { id, x, y },
                    TouchPhase::Ended => Input::TouchUp { id, x, y },
                    TouchPhase::Cancelled => Input::TouchCancelled { id },
                }
            }
            WindowEvent::KeyboardInput { event, .. } if event.state.is_pressed() => {
                Input::Text(event.text.as_ref()?.chars().next()?)
            }
            _ => return None,
        })
    }
}
