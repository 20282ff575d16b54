//! The overlay in the host's own OpenGL ES or OpenGL context.

#![allow(unsafe_code)]

mod context;
mod functions;
mod gpu_blocks;
mod guard;
mod meshes;
mod objects;
mod painter;
mod timer;
pub(crate) mod viewer;

use std::ffi::{CStr, c_void};

use context::Gl;
use functions::{Driver, Symbols};
use guard::{Guard, State};
use objects::Object;
use painter::Painter;
use tilescope_sampler::{COMPILED_IN, clock, diagnostics, recording, session, warn_once};

use crate::screen::Screen;
use crate::ui::Picture;
use crate::{Input, Rect, hooks};

/// What the overlay is drawn into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    framebuffer: u32,
    size_px: [u32; 2],
    srgb: bool,
    opaque: bool,
}

impl Target {
    /// The window, with its size in pixels.
    pub fn window(width: u32, height: u32) -> Self {
        Self::framebuffer(0, width, height)
    }

    /// A framebuffer object, by its GL name, for a toolkit that presents one.
    pub fn framebuffer(name: u32, width: u32, height: u32) -> Self {
        const MAX_SIDE_PX: u32 = 1 << 16;
        let size_px = [width, height].map(|side| side.min(MAX_SIDE_PX));
        Self { framebuffer: name, size_px, srgb: false, opaque: false }
    }

    /// Says that the target is sRGB. Only OpenGL ES 2 needs this; later versions can be asked.
    #[must_use]
    pub fn srgb(self) -> Self {
        Self { srgb: true, ..self }
    }
}

/// For a target whose pixels under the overlay may not be redrawn each frame.
pub fn set_opaque(target: Target) -> Target {
    Target { opaque: true, ..target }
}

/// The overlay of one surface in one context.
///
/// It leaves the host's GL state, objects and error flag as it found them. Dropping it makes no GL
/// call, and leaves its few GL objects to go with the context; [`Self::destroy`] deletes them.
pub struct Overlay(Option<Box<Parts>>);

struct Parts {
    screen: Screen,
    backend: Backend,
    has_begun: bool,
}

#[derive(Default)]
struct Backend {
    symbols: Symbols,
    gl: Option<Gl>,
    painter: Option<Painter>,
    gpu_blocks: gpu_blocks::GpuBlocks,
    undo: Vec<State>,
    described_px: Option<[u32; 2]>,
    /// Drawing has been given up in this context. Frames are still recorded.
    has_failed: bool,
}

impl Overlay {
    /// Makes an overlay, and starts sampling if [`start`](crate::start) has not.
    ///
    /// `get_proc_address` is called only here. No GL call is made yet.
    ///
    /// # Safety
    /// `get_proc_address` must return the GL function of each name, or null. During each call of
    /// [`Self::begin_frame`], [`Self::draw`], [`Self::destroy`] and the two for GPU blocks, the same
    /// context must be current on the calling thread,
    /// until [`Self::context_lost`] announces another.
    pub unsafe fn new(get_proc_address: impl FnMut(&CStr) -> *const c_void) -> Self {
        let make = || {
            let backend =
                Backend { symbols: Symbols::load(get_proc_address), ..Backend::default() };
            Box::new(Parts { screen: Screen::new(), backend, has_begun: false })
        };
        Self(if COMPILED_IN { diagnostics::contain("the overlay", make) } else { None })
    }

    fn contained<T: Default>(&mut self, work: impl FnOnce(&mut Parts) -> T) -> T {
        crate::screen::contained(&mut self.0, work)
    }

    /// Call this just before drawing anything of a frame. It may make GL calls, so it comes after
    /// any resize and any wait for a page flip: a driver picks the frame's buffer at the first one.
    ///
    /// It returns the area that the overlay covers in this frame or covered in the last. A host
    /// that redraws or presents only part of its surface must include that area.
    pub fn begin_frame(&mut self) -> Option<Rect> {
        self.contained(|Parts { screen, backend, has_begun }| {
            let start_ns = clock::now_ns();
            *has_begun = true;
            backend.collect_gpu_blocks();
            let area = screen.begin_frame(|picture| backend.repaint(picture));
            screen.charge(start_ns);
            area
        })
    }

    /// Call this after drawing a frame, just before presenting it. It ends the frame's timing.
    pub fn draw(&mut self, target: Target) {
        self.contained(|Parts { screen, backend, has_begun }| {
            let start_ns = clock::now_ns();
            let work = hooks::end_frame();
            if !*has_begun {
                warn_once!("the overlay stays empty until begin_frame is called before each frame");
            }
            let needs_gl = screen.is_visible() || hooks::are_in_use() && recording::is_sampling();
            if needs_gl && let Some(gl) = backend.gl() {
                screen.max_texture_px = gl.max_texture_px;
                backend.describe_window(target);
            }
            screen.resize(target.size_px);
            if let Some(placement) = screen.placement() {
                backend.with_painter(|painter, guard| {
                    painter.composite(guard, target, placement, screen.shows_older_picture())
                });
            }
            let now_ns = screen.charge(start_ns);
            screen.end_frame(now_ns, work);
        });
    }

    /// Offers an input event. Returns true if the overlay took it, and the host should ignore it.
    pub fn input(&mut self, input: Input) -> bool {
        self.contained(|parts| parts.screen.input(input))
    }

    /// Says that the context is lost or gone. It makes no GL call. The history stays, and the next
    /// frame sets the overlay up in whichever context is then current.
    pub fn context_lost(&mut self) {
        self.contained(|Parts { screen, backend, .. }| {
            *backend =
                Backend { symbols: std::mem::take(&mut backend.symbols), ..Backend::default() };
            screen.forget_painted();
        });
    }

    /// Waits until the next frame can show all that has been recorded and input so far. This is
    /// for screenshots and tests: call it before [`Self::begin_frame`].
    pub fn wait_for_picture(&mut self, target: Target) {
        self.contained(|parts| parts.screen.wait_for_picture(target.size_px));
    }

    /// Deletes the overlay's GL objects, for a context that lives on without it.
    pub fn destroy(mut self) {
        self.contained(|parts| parts.backend.delete(|_| true));
    }
}

/// The part of `begin_frame` that makes no GL call.
pub fn advance(overlay: &mut Overlay) -> Option<Rect> {
    overlay.contained(|Parts { screen, has_begun, .. }| {
        let start_ns = clock::now_ns();
        *has_begun = true;
        screen.advance();
        let area = screen.area();
        screen.charge(start_ns);
        area
    })
}

/// The rest of `begin_frame`.
pub fn repaint(overlay: &mut Overlay) {
    overlay.contained(|Parts { screen, backend, .. }| {
        let start_ns = clock::now_ns();
        screen.repaint(|picture| backend.repaint(picture));
        screen.charge(start_ns);
    });
}

/// Whether [`repaint`] has a picture to paint.
pub fn is_repaint_due(overlay: &Overlay) -> bool {
    overlay.0.as_ref().is_some_and(|parts| parts.screen.is_repaint_due())
}

/// Deletes what an overlay of a destroyed context left in its share group.
///
/// # Safety
/// Another context of that group must be current.
pub unsafe fn delete_shared_objects(mut overlay: Overlay) {
    overlay.contained(|parts| parts.backend.delete(|object| object.is_shared()));
}

impl std::fmt::Debug for Overlay {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Overlay").finish_non_exhaustive()
    }
}

impl Backend {
    /// Learns about the context the first time.
    fn gl(&mut self) -> Option<&Gl> {
        if self.gl.is_none() && !self.has_failed {
            // SAFETY: the owner of the overlay has promised this.
            let Some(driver) = (unsafe { Driver::query(&self.symbols) }) else {
                warn_once!(
                    "the overlay was called with no GL context current, or its loader lacks glGetString"
                );
                return None;
            };
            self.gl = Gl::new(&self.symbols, &driver).map_err(|why| self.fail(&why)).ok();
            hooks::set_software_rendered(driver.renderer.contains("llvmpipe"));
            session::set_renderer(driver.renderer, driver.version_text);
        }
        self.gl.as_ref()
    }

    /// Tells the hooks what draws to the window are drawn into.
    fn describe_window(&mut self, target: Target) {
        if let Some(gl) =
            self.gl.as_ref().filter(|_| hooks::are_in_use() && target.framebuffer == 0)
            && self.described_px.replace(target.size_px) != Some(target.size_px)
        {
            hooks::describe_window(target.size_px, gl.window_bits());
        }
    }

    fn repaint(&mut self, picture: &Picture) -> bool {
        let longest_px = picture.size_px[0].max(picture.size_px[1]);
        self.gl().is_some_and(|gl| longest_px <= gl.max_texture_px)
            && self.with_painter(|painter, guard| painter.repaint(guard, picture))
    }

    fn fail(&mut self, why: &str) {
        self.has_failed = true;
        warn_once!("the overlay cannot be drawn, but sampling goes on: {why}");
    }

    /// Returns whether `work` ran and succeeded.
    fn with_painter(
        &mut self,
        work: impl FnOnce(&mut Painter, &mut Guard<'_>) -> Result<(), String>,
    ) -> bool {
        let Some(gl) = self.gl.as_ref().filter(|_| !self.has_failed) else { return false };
        let Some(mut guard) = Guard::for_drawing(gl, &mut self.undo) else { return false };
        let result = match &mut self.painter {
            Some(painter) => work(painter, &mut guard),
            missing => Painter::new(&mut guard, &self.symbols)
                .and_then(|new| work(missing.insert(new), &mut guard)),
        };
        drop(guard);
        result.map_err(|why| self.fail(&why)).is_ok()
    }

    fn delete(&mut self, which: impl Fn(&Object) -> bool) {
        if let Some(gl) = self.gl.as_ref().filter(|_| !session::is_forked_child()) {
            self.gpu_blocks.delete(gl, which(&Object::Framebuffer(0)));
        }
        if let (Some(gl), Some(painter)) = (&self.gl, self.painter.take())
            && !session::is_forked_child()
        {
            painter.into_objects().into_iter().filter(which).for_each(|object| object.delete(gl));
        }
    }
}
