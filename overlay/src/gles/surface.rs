//! An overlay's two halves. Frames belong to a surface and GL objects to a context, and an
//! injected app may pair those as it likes.

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use tilescope_gl::{FrameEnd, Showing, Window};
use tilescope_sampler::passes::Presented;
use tilescope_sampler::settings::live;
use tilescope_sampler::{clock, explaining, recording};

use super::backend::Backend;
use super::functions::Symbols;
use super::target::Target;
use crate::gate::Gate;
use crate::layout::Rect;
use crate::screen::{Painted, Screen};

/// The frames and pictures of one surface.
pub struct OnSurface {
    pub(super) screen: Screen,
    window: Arc<Window>,
    described_px: Option<[u32; 2]>,
    /// A linked app does not say.
    is_offscreen: Option<bool>,
    has_composited: bool,
}

/// What draws one surface's overlay in one context. Dropping it makes no GL call.
pub struct InContext {
    pub(super) backend: Backend,
    pub(super) painted: Painted,
}

impl InContext {
    /// # Safety
    /// `get_proc_address` must return the GL function of each name, or null. The same context must
    /// be current whenever this is used, unless a method says otherwise.
    pub unsafe fn new(get_proc_address: impl FnMut(&CStr) -> *const c_void) -> Self {
        Self { backend: Backend::new(Symbols::load(get_proc_address)), painted: Painted::default() }
    }

    /// Whether [`OnSurface::repaint`] has a picture to paint.
    pub fn is_repaint_due(&self) -> bool {
        self.painted.is_repaint_due
    }

    #[inline]
    fn composite(&mut self, screen: &mut Screen, target: Target) {
        screen.resize(target.size_px);
        if let Some(placement) = screen.placement(&self.painted) {
            let is_older = self.painted.shows_older_picture();
            self.backend.with_painter(|painter, guard| {
                painter.composite(guard, target, placement, is_older)
            });
        }
    }

    /// Starts again, for whichever context is current next. It makes no GL call.
    pub(super) fn forget_objects(&mut self) {
        self.backend = Backend::new(std::mem::take(&mut self.backend.symbols));
        self.painted = Painted::default();
    }

    /// Deletes its GL objects.
    pub fn delete_objects(&mut self) {
        self.backend.delete(|_| true);
    }

    /// Deletes what a destroyed context left in its share group, while another of that is current.
    pub fn delete_shared_objects(&mut self) {
        self.backend.delete(|object| object.is_shared());
    }
}

impl OnSurface {
    /// Starts sampling if nothing has yet. The hooks book the surface's draws to `window`.
    pub fn new(window: Arc<Window>, is_offscreen: Option<bool>) -> Self {
        let mut screen = Screen::new();
        screen.is_injected = is_offscreen.is_some();
        Self { screen, window, described_px: None, is_offscreen, has_composited: false }
    }

    /// The time until its next frame counts toward nothing.
    pub fn pause(&mut self) {
        self.screen.skip_frame();
    }

    /// Goes on in a surface that takes the place of its own.
    pub fn moved_to(self, window: Arc<Window>) -> Self {
        Self { window, described_px: None, has_composited: false, ..self }
    }

    /// Where its input comes in.
    pub fn gate(&self) -> &Arc<Gate> {
        &self.screen.gate
    }

    /// Books the time in `work` as the overlay's own cost.
    fn charged<T>(&mut self, work: impl FnOnce(&mut Screen) -> T) -> T {
        let start_ns = clock::now_ns();
        let result = work(&mut self.screen);
        self.screen.charge(start_ns);
        result
    }

    pub(super) fn begin_frame(
        &mut self,
        InContext { backend, painted }: &mut InContext,
    ) -> Option<Rect> {
        if tilescope_gl::is_in_use() {
            tilescope_gl::begin_frame(&self.window);
        }
        let mut begin = |screen: &mut Screen| {
            backend.collect_gpu_blocks();
            screen.begin_frame(painted, |picture| backend.repaint(picture))
        };
        // With nothing to paint or collect, reading the clock would cost more than the work.
        let is_idle = !self.screen.is_visible() && !live::times_gpu_blocks();
        if is_idle { begin(&mut self.screen) } else { self.charged(begin) }
    }

    /// Begins a frame with no GL call, and returns what the overlay covers in it. Where it
    /// `is_barred`, it draws nothing.
    pub fn advance(
        &mut self,
        InContext { painted, .. }: &mut InContext,
        is_barred: bool,
    ) -> Option<Rect> {
        self.charged(|screen| {
            screen.is_barred = is_barred;
            screen.advance(painted);
            screen.area(painted);
            screen.rect()
        })
    }

    /// Paints a new picture into the overlay's own texture, if one is due and the host's state allows.
    pub fn repaint(&mut self, InContext { backend, painted }: &mut InContext) {
        self.charged(|screen| screen.repaint(painted, |picture| backend.repaint(picture)));
    }

    /// Draws the picture ahead of the frame's end, unless a trial may have to be covered first.
    pub fn composite(&mut self, context: &mut InContext, target: Target) {
        if !explaining::is_running() {
            self.charged(|screen| context.composite(screen, target));
            self.has_composited = true;
        }
    }

    /// Draws the picture, unless it `is_drawn` already, and ends the frame.
    pub fn draw(&mut self, context: &mut InContext, target: Target, is_drawn: bool) {
        let (start_ns, screen) = (clock::now_ns(), &mut self.screen);
        let is_hooked = tilescope_gl::is_in_use();
        let presented = Presented {
            framebuffer: target.framebuffer,
            is_offscreen: self.is_offscreen == Some(true),
            keeps_pixels: self.is_offscreen.map(|_| target.opaque),
        };
        let (surface, number) = screen.last_frame();
        let end = FrameEnd { surface, number: number + 1, time_ns: start_ns, presented };
        let (work, showing) =
            if is_hooked { tilescope_gl::end_frame(&self.window, end) } else { Default::default() };
        let needs_gl = screen.is_visible() || is_hooked && recording::is_sampling();
        if needs_gl && let Some(gl) = context.backend.gl() {
            screen.max_texture_px = gl.max_texture_px;
            if is_hooked
                && target.framebuffer == 0
                && self.described_px.replace(target.size_px) != Some(target.size_px)
            {
                self.window.describe(target.size_px, gl.window_bits());
            }
        }
        screen.is_covering = matches!(showing, Showing::LastGood | Showing::Covered);
        if !screen.is_barred {
            context.backend.hide_trials(showing, target);
        }
        if !(std::mem::take(&mut self.has_composited) && is_drawn) {
            context.composite(screen, target);
        }
        if showing == Showing::Covered {
            // A fence that the app has given the display does not wait for the cover.
            context.backend.finish();
        }
        let now_ns = screen.charge(start_ns);
        screen.update_gate(&context.painted, now_ns);
        match showing {
            Showing::Normal => screen.end_frame(now_ns, work),
            _ => screen.skip_frame(),
        }
    }
}
