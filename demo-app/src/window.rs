//! Runs the demo in a window, and passes its input to the overlay.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use clap::ValueEnum as _;
use tilescope::{Input, View};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::{MouseButton, MouseScrollDelta, TouchPhase, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::{Key, NamedKey};
use winit::window::{Window, WindowId};

use crate::{Arguments, Scene};

/// The demo on one graphics API.
pub trait Windowed {
    /// Returns whether the overlay took it.
    fn input(&mut self, input: Input) -> bool;

    /// Draws a frame and shows it.
    fn present(&mut self, size_px: [u32; 2], screenshot: Option<&Path>) -> Result<()>;
}

type OpenApp = fn(&ActiveEventLoop, Arc<Window>, &Arguments) -> Result<Box<dyn Windowed>>;

pub fn run(arguments: &Arguments, open_app: OpenApp) -> Result<()> {
    let mut handler = Handler { arguments, open_app, open: None, result: Ok(()) };
    let events = EventLoop::new().context("cannot open the display; try --headless")?;
    events.run_app(&mut handler)?;
    handler.result
}

struct Handler<'a> {
    arguments: &'a Arguments,
    open_app: OpenApp,
    open: Option<Open>,
    result: Result<()>,
}

struct Open {
    app: Box<dyn Windowed>,
    window: Arc<Window>,
    pointer: [f32; 2],
    frames_left: u64,
    has_gpu_blocks: bool,
}

impl ApplicationHandler for Handler<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        self.result =
            Open::new(events, self.arguments, self.open_app).map(|open| self.open = Some(open));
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

impl Open {
    fn new(events: &ActiveEventLoop, arguments: &Arguments, open_app: OpenApp) -> Result<Self> {
        let attributes = Window::default_attributes()
            .with_title("Tilescope demo")
            .with_inner_size(PhysicalSize::<u32>::from(arguments.size));
        let window = Arc::new(events.create_window(attributes)?);
        let app = open_app(events, Arc::clone(&window), arguments)?;
        window.request_redraw();
        let frames_left = arguments.frames.unwrap_or(u64::MAX);
        Ok(Self { app, window, pointer: [0.0; 2], frames_left, has_gpu_blocks: false })
    }

    fn handle(&mut self, event: &WindowEvent, arguments: &Arguments) -> Result<()> {
        if self.overlay_input(event).is_some_and(|input| self.app.input(input)) {
            return Ok(());
        }
        match event {
            // One more frame is drawn, for the screenshot.
            WindowEvent::CloseRequested => self.frames_left = 1,
            // A key that is down when the window gains focus also comes as a synthetic press.
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. }
                if event.state.is_pressed() && !event.repeat =>
            {
                self.press(&event.logical_key);
            }
            WindowEvent::RedrawRequested => {
                self.frames_left -= 1;
                let screenshot = arguments.screenshot.as_deref().filter(|_| self.frames_left == 0);
                let size_px = <[u32; 2]>::from(self.window.inner_size()).map(|side| side.max(1));
                self.app.present(size_px, screenshot)?;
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
                    crate::world::show_scene(*scene);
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
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. }
                if event.state.is_pressed() =>
            {
                Input::Text(event.text.as_ref()?.chars().next()?)
            }
            _ => return None,
        })
    }
}
