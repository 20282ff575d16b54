//! The overlay's functions and objects in one GL context.

use tilescope_gl::Showing;
use tilescope_sampler::{os, process, session, warn_once};

use super::context::Gl;
use super::functions::{Driver, Symbols};
use super::gpu_blocks::GpuBlocks;
use super::guard::Guard;
use super::objects::Object;
use super::painter::Painter;
use super::state::State;
use super::target::Target;
use crate::ui::Picture;

/// A second or two, after which the user must wonder where the overlay is.
const MOST_REFUSALS: u32 = 120;

#[derive(Default)]
pub(super) struct Backend {
    pub symbols: Symbols,
    pub gl: Option<Gl>,
    painter: Option<Painter>,
    gpu_blocks: GpuBlocks,
    undo: Vec<State>,
    /// Drawing has been given up in this context. Frames are still recorded.
    has_failed: bool,
    /// How many times in a row the host's state has allowed no drawing.
    refusals: u32,
}

impl Backend {
    pub fn new(symbols: Symbols) -> Self {
        Self { symbols, ..Self::default() }
    }

    /// Learns about the context the first time.
    pub fn gl(&mut self) -> Option<&Gl> {
        if self.gl.is_none() && !self.has_failed {
            // SAFETY: the owner of the overlay has promised this.
            let Some(driver) = (unsafe { Driver::query(&self.symbols) }) else {
                warn_once!(
                    "the overlay was called with no GL context current, or its loader lacks glGetString"
                );
                return None;
            };
            self.gl = Gl::new(&self.symbols, &driver).map_err(|why| self.fail(&why)).ok();
            session::set_renderer(driver.renderer, driver.version_text);
        }
        self.gl.as_ref()
    }

    pub fn begin_gpu_block(&mut self, name: &str) {
        if self.gpu_blocks.open() {
            self.gl();
            self.gpu_blocks.begin(self.gl.as_ref(), &self.symbols, name);
        }
    }

    pub fn end_gpu_block(&mut self) {
        self.gpu_blocks.end(self.gl.as_ref());
    }

    pub fn collect_gpu_blocks(&mut self) {
        self.gpu_blocks.collect(self.gl.as_ref());
    }

    pub fn repaint(&mut self, picture: &Picture) -> bool {
        let longest_px = picture.size_px[0].max(picture.size_px[1]);
        self.gl().is_some_and(|gl| longest_px <= gl.max_texture_px)
            && self.with_painter(|painter, guard| painter.repaint(guard, picture))
    }

    /// Does what an explanation asks of a frame. It makes no GL call while none is under way.
    #[inline]
    pub fn hide_trials(&mut self, showing: Showing, target: Target) {
        match (showing, &self.gl, &mut self.painter) {
            (Showing::LastGood, ..) => {
                self.with_painter(|painter, guard| {
                    painter.keep_cover(guard, target);
                    Ok(())
                });
            }
            (Showing::Covered, ..) => _ = self.with_painter(|it, guard| it.cover(guard, target)),
            (_, Some(gl), Some(painter)) => painter.delete_cover(gl),
            _ => {}
        }
    }

    pub fn finish(&self) {
        // SAFETY: the context is current.
        self.gl.iter().for_each(|gl| unsafe { (gl.Finish)() });
    }

    fn fail(&mut self, why: &str) {
        self.has_failed = true;
        warn_once!("the overlay cannot be drawn, but sampling goes on: {why}");
    }

    /// Returns whether `work` ran and succeeded.
    pub fn with_painter(
        &mut self,
        work: impl FnOnce(&mut Painter, &mut Guard<'_>) -> Result<(), String>,
    ) -> bool {
        let Some(gl) = self.gl.as_ref().filter(|_| !self.has_failed) else { return false };
        // Drivers compile shaders with arithmetic that a host's traps would stop.
        let result = os::without_float_traps(|| {
            Guard::for_drawing(gl, &mut self.undo).map(|mut guard| match &mut self.painter {
                Some(painter) => work(painter, &mut guard),
                missing => Painter::new(&mut guard, &self.symbols)
                    .and_then(|new| work(missing.insert(new), &mut guard)),
            })
        });
        self.refusals = if result.is_ok() { 0 } else { self.refusals.saturating_add(1) };
        if let (Err(obstacle), MOST_REFUSALS) = (&result, self.refusals) {
            warn_once!("the overlay is not drawn while the app has {obstacle}; sampling goes on");
        }
        result.is_ok_and(|result| result.map_err(|why| self.fail(&why)).is_ok())
    }

    pub fn delete(&mut self, which: impl Fn(&Object) -> bool) {
        if let Some(gl) = self.gl.as_ref().filter(|_| !process::is_forked_child()) {
            self.gpu_blocks.delete(gl, which(&Object::Framebuffer(0)));
        }
        if let (Some(gl), Some(painter)) = (&self.gl, self.painter.take())
            && !process::is_forked_child()
        {
            painter.into_objects().into_iter().filter(which).for_each(|object| object.delete(gl));
        }
    }
}
