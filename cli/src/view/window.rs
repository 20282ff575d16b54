//! The window, its GL context and its events.

#![allow(unsafe_code)]

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use glutin::api::egl;
use glutin::config::{Api, ConfigTemplateBuilder};
use glutin::context::{ContextApi, ContextAttributesBuilder};
use glutin::prelude::*;
use glutin::surface::{SurfaceAttributesBuilder, WindowSurface};
use tilescope::Input;
use tilescope::internal::Viewer;
use tilescope_sampler::model::Request;
use winit::application::ApplicationHandler;
use winit::event::{KeyEvent, MouseButton, MouseScrollDelta, Touch, TouchPhase, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::raw_window_handle::{HasDisplayHandle as _, HasWindowHandle as _};
use winit::window::{Window, WindowId};

use super::live::{Connection, Live};

const FASTEST_REDRAW: Duration = Duration::from_millis(12);
/// The panels' type is sized for small screens.
const DESKTOP_SCALE: f32 = 1.25;

pub fn run(viewer: Viewer, title: &str, connection: Option<Connection>) -> Result<()> {
    let events = EventLoop::new().map_err(|error| {
        // winit starts with the place in its own source.
        let cause = error.to_string();
        let cause = cause.split_once(": ").map_or(&*cause, |it| it.1);
        anyhow::anyhow!("cannot open the display; `report`, `export` and `top` need none: {cause}")
    })?;
    let proxy = events.create_proxy();
    let live = connection.map(|it| it.start(move || _ = proxy.send_event(())));
    let (title, now) = (format!("{title} - Tilescope"), Instant::now());
    let mut app = App {
        viewer,
        live,
        title,
        output: None,
        pointer: [0.0; 2],
        marks: 0,
        start: now,
        drawn: now,
        due: None,
        result: Ok(()),
    };
    events.run_app(&mut app)?;
    app.result
}

/// The window outlives the two before it.
struct Output {
    context: egl::context::PossiblyCurrentContext,
    surface: egl::surface::Surface<WindowSurface>,
    window: Window,
}

struct App {
    viewer: Viewer,
    live: Option<Live>,
    title: String,
    output: Option<Output>,
    pointer: [f32; 2],
    marks: u32,
    start: Instant,
    drawn: Instant,
    due: Option<Instant>,
    result: Result<()>,
}

fn size_px(window: &Window) -> [NonZeroU32; 2] {
    <[u32; 2]>::from(window.inner_size()).map(|side| side.try_into().unwrap_or(NonZeroU32::MIN))
}

impl App {
    fn open(&mut self, events: &ActiveEventLoop) -> Result<Output> {
        let size = winit::dpi::LogicalSize::new(1280, 720);
        let window = events.create_window(
            Window::default_attributes().with_title(&self.title).with_inner_size(size),
        )?;
        let (native, [width, height]) = (window.window_handle()?.as_raw(), size_px(&window));
        let wanted = ConfigTemplateBuilder::new().compatible_with_native_window(native);
        let wanted =
            wanted.with_api(Api::GLES2).with_alpha_size(0).with_depth_size(0).with_stencil_size(0);
        let as_gles = ContextAttributesBuilder::new().with_context_api(ContextApi::Gles(None));
        let on_window =
            SurfaceAttributesBuilder::<WindowSurface>::new().build(native, width, height);
        // SAFETY: the window outlives its surface, and this thread has no other context.
        unsafe {
            let display = egl::display::Display::new(window.display_handle()?.as_raw())?;
            // Deep colour comes first, and few windows have it.
            let is_deep = |it: &egl::config::Config| {
                !matches!(
                    it.color_buffer_type(),
                    Some(glutin::config::ColorBufferType::Rgb { r_size: 8, .. })
                )
            };
            let config = display
                .find_configs(wanted.build())?
                .min_by_key(is_deep)
                .context("EGL has no OpenGL ES 2")?;
            let surface = display.create_window_surface(&config, &on_window)?;
            let context = display
                .create_context(&config, &as_gles.build(Some(native)))?
                .make_current(&surface)?;
            self.viewer.attach(|name| display.get_proc_address(name));
            Ok(Output { context, surface, window })
        }
    }

    fn redraw_after(&mut self, wait: Duration) {
        self.due =
            self.due.into_iter().chain(self.drawn.checked_add(wait.max(FASTEST_REDRAW))).min();
    }

    fn draw(&mut self) -> Result<()> {
        let Some(Output { context, surface, window }) = &self.output else { return Ok(()) };
        let [width, height] = size_px(window);
        surface.resize(context, width, height);
        let scale =
            window.scale_factor() as f32 * if width.get() < 800 { 1.0 } else { DESKTOP_SCALE };
        let wait =
            self.viewer.lay_out([width.get(), height.get()], Some(scale), self.start.elapsed());
        ensure!(self.viewer.paint(), "OpenGL ES cannot draw the window");
        window.pre_present_notify();
        surface.swap_buffers(context)?;
        (self.drawn, self.due) = (Instant::now(), None);
        self.redraw_after(wait);
        for request in self.viewer.take_requests() {
            self.live.iter().for_each(|live| live.ask(request.clone(), &mut self.viewer));
        }
        Ok(())
    }

    fn type_in(&mut self, key: &KeyEvent) {
        for character in key.text.iter().flat_map(|text| text.chars()) {
            let is_mark =
                !self.viewer.input(Input::Text(character)) && character.eq_ignore_ascii_case(&'m');
            if let Some(live) = self.live.as_ref().filter(|_| is_mark && !key.repeat) {
                self.marks += 1;
                live.ask(Request::Mark(format!("mark {}", self.marks)), &mut self.viewer);
            }
        }
    }

    fn point(&mut self, event: &WindowEvent) -> Option<Input> {
        let [x, y] = self.pointer;
        match *event {
            WindowEvent::CursorMoved { position, .. } => {
                self.pointer = position.cast::<f32>().into();
                Some(Input::PointerMoved { x: self.pointer[0], y: self.pointer[1] })
            }
            WindowEvent::MouseInput { state, button: MouseButton::Left, .. } => {
                Some(if state.is_pressed() {
                    Input::PointerDown { x, y }
                } else {
                    Input::PointerUp { x, y }
                })
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::LineDelta(_, lines), .. } => {
                Some(Input::Scroll { x, y, lines })
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::PixelDelta(pixels), .. } => {
                Some(Input::Scroll { x, y, lines: (pixels.y / 40.0) as f32 })
            }
            WindowEvent::Touch(Touch { id, phase, location, .. }) => {
                let (x, y) = (location.x as f32, location.y as f32);
                let of_phase = match phase {
                    TouchPhase::Cancelled => Input::TouchCancelled { id },
                    TouchPhase::Ended => Input::TouchUp { id, x, y },
                    TouchPhase::Moved => Input::TouchMoved { id, x, y },
                    TouchPhase::Started => Input::TouchDown { id, x, y },
                };
                Some(of_phase)
            }
            WindowEvent::CursorLeft { .. } => Some(Input::PointerLeft),
            _ => None,
        }
    }

    fn end_on_failure(&mut self, result: Result<()>, events: &ActiveEventLoop) {
        if result.is_err() {
            self.result = result;
            events.exit();
        }
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let opened = self.open(events).map(|output| self.output = Some(output));
        self.end_on_failure(opened.context("cannot open a window"), events);
        self.redraw_after(Duration::ZERO);
    }

    fn user_event(&mut self, _: &ActiveEventLoop, (): ()) {
        self.live.iter_mut().for_each(|live| live.receive(&mut self.viewer));
        self.redraw_after(Duration::ZERO);
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match &event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => events.exit(),
            WindowEvent::RedrawRequested => {
                let drawn = self.draw();
                return self.end_on_failure(drawn, events);
            }
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. }
                if event.state.is_pressed() =>
            {
                self.type_in(event)
            }
            _ => self.point(&event).into_iter().for_each(|input| _ = self.viewer.input(input)),
        }
        self.redraw_after(Duration::ZERO);
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        if self.due.take_if(|due| *due <= Instant::now()).is_some() {
            self.output.iter().for_each(|output| output.window.request_redraw());
        }
        events.set_control_flow(self.due.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // EGL must let go before the connection to the display does.
        self.output = None;
    }
}
