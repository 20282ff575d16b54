//! The full view on its own, for a window that shows a capture or another machine.

use std::ffi::{CStr, c_void};
use std::path::Path;
use std::time::Duration;

use tilescope_sampler::display::Display;
use tilescope_sampler::model::{Batch, Request};
use tilescope_sampler::settings::Config;

use super::backend::Backend;
use super::functions::Symbols;
use super::target::{Target, set_opaque};
use crate::Input;
use crate::history::Replay;
use crate::input::Router;
use crate::layout::Layout;
use crate::ui::{Action, Canvas, Host, Panels, Picture};

/// Batches and input in, pixels and requests out. It starts no thread and samples nothing.
pub struct Viewer {
    history: Replay,
    canvas: Canvas,
    router: Router,
    picture: Option<Picture>,
    backend: Option<Backend>,
}

#[allow(missing_docs)]
impl Viewer {
    pub fn new(history_bytes: usize, is_live: bool) -> Self {
        let host = if is_live { Host::LiveViewer } else { Host::CaptureViewer };
        let (history, mut canvas) =
            (Replay::new(history_bytes), Canvas::new(Panels::new(host, None)));
        canvas.set_font(Config::from_environment().font.as_deref());
        Self { history, canvas, router: Router::default(), picture: None, backend: None }
    }

    pub fn load_groups(&mut self, path: &Path) -> Result<(), String> {
        self.canvas.panels.load_groups(path)
    }

    pub fn push(&mut self, batch: &Batch) {
        self.history.push(batch);
    }

    /// For a batch before the part that is wanted.
    pub fn skip(&mut self, batch: &Batch) {
        self.history.skip(batch);
    }

    /// Says that no more batches will come.
    pub fn finish(&mut self) {
        self.history.finish();
    }

    /// Makes room for another run.
    pub fn clear(&mut self) {
        self.history = Replay::new(self.history.max_bytes);
        self.canvas.panels.start_again();
    }

    /// Whether the oldest data has had to make room.
    pub fn has_forgotten(&self) -> bool {
        self.history.has_forgotten
    }

    pub fn notify(&mut self, notice: Option<String>) {
        self.canvas.panels.notify(notice);
    }

    /// Returns whether the panels took it.
    pub fn input(&mut self, input: Input) -> bool {
        let placement = self.picture.as_ref().map(|it| it.layout.place(it.size_px));
        let (wants_text, events) = (self.canvas.panels.wants_text(), &mut self.canvas.events);
        self.router.route(input, placement.as_ref(), wants_text, |event| events.push(event))
    }

    /// Makes the next picture, and says how soon another is wanted.
    pub fn lay_out(
        &mut self,
        surface_px: [u32; 2],
        scale: Option<f32>,
        time: Duration,
    ) -> Duration {
        let gl = self.backend.as_ref().and_then(|backend| backend.gl.as_ref());
        let display = Display { full: true, scale, ..Display::default() };
        let layout =
            Layout { display, surface_px, max_texture_px: gl.map_or(2048, |it| it.max_texture_px) };
        let (picture, wait) = self.canvas.paint(self.history.current(), layout, time);
        self.picture = Some(picture);
        wait
    }

    /// What the user has asked of the app.
    pub fn take_requests(&mut self) -> Vec<Request> {
        let actions = self.canvas.panels.take_actions().into_iter();
        actions
            .filter_map(|it| if let Action::Ask(request) = it { Some(request) } else { None })
            .collect()
    }

    /// # Safety
    /// As for [`crate::Overlay::new`]: one context is current now and in each [`Self::paint`].
    pub unsafe fn attach(&mut self, get_proc_address: impl FnMut(&CStr) -> *const c_void) {
        let symbols = Symbols::load(get_proc_address);
        self.backend.insert(Backend::new(symbols)).gl();
    }

    /// Paints the picture into the window. Returns false if GL cannot.
    pub fn paint(&mut self) -> bool {
        let (Some(backend), Some(picture)) = (&mut self.backend, &self.picture) else {
            return false;
        };
        let [width, height] = picture.layout.surface_px;
        let (target, placement) =
            (set_opaque(Target::window(width, height)), picture.layout.place(picture.size_px));
        backend.with_painter(|painter, guard| painter.repaint(guard, picture))
            && backend
                .with_painter(|painter, guard| painter.composite(guard, target, placement, false))
    }
}
