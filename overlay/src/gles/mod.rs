//! The overlay in the host's own OpenGL ES or OpenGL context.

#![allow(unsafe_code)]

mod backend;
mod context;
mod cover;
mod functions;
mod gpu_blocks;
mod guard;
mod meshes;
mod objects;
mod obstacles;
mod painter;
mod state;
mod subroutines;
mod surface;
mod target;
mod timer;
pub(crate) mod viewer;

use std::ffi::{CStr, c_void};

pub use surface::{InContext, OnSurface};
pub use target::{Target, set_opaque};
use tilescope_sampler::{COMPILED_IN, diagnostics, warn_once};

use crate::{Input, InputHandle, Rect};

/// The overlay of one surface in one context.
///
/// It leaves the host's GL state, objects and error flag as it found them. Dropping it makes no GL
/// call, and leaves its few GL objects to go with the context; [`Self::destroy`] deletes them.
pub struct Overlay(Option<Box<Parts>>);

struct Parts {
    surface: OnSurface,
    context: InContext,
    has_begun: bool,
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
            // SAFETY: the caller has promised this.
            let context = unsafe { InContext::new(get_proc_address) };
            Box::new(Parts {
                surface: OnSurface::new(Default::default(), None),
                context,
                has_begun: false,
            })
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
        self.contained(|Parts { surface, context, has_begun }| {
            *has_begun = true;
            surface.begin_frame(context)
        })
    }

    /// Call this after drawing a frame, just before presenting it. It ends the frame's timing.
    pub fn draw(&mut self, target: Target) {
        self.contained(|Parts { surface, context, has_begun }| {
            if !*has_begun {
                warn_once!("the overlay stays empty until begin_frame is called before each frame");
            }
            surface.draw(context, target, false);
        });
    }

    /// Begins a named span of GPU time. Blocks nest, and must end before the next
    /// [`Self::begin_frame`]. The context must be current.
    ///
    /// This does nothing unless the setting `gpu_blocks` is on. Each end of a block then flushes,
    /// so put blocks round whole render passes: inside one, a tiler stores and reloads its target.
    pub fn begin_gpu_block(&mut self, name: &str) {
        self.contained(|parts| parts.context.backend.begin_gpu_block(name));
    }

    /// Ends the innermost GPU block. Its time reaches the timeline a few frames later.
    pub fn end_gpu_block(&mut self) {
        self.contained(|parts| parts.context.backend.end_gpu_block());
    }

    /// Offers an input event. Returns true if the overlay took it, and the host should ignore it.
    pub fn input(&mut self, input: Input) -> bool {
        self.contained(|parts| parts.surface.screen.input(&parts.context.painted, input))
    }

    /// A way to offer input from other threads.
    pub fn input_handle(&self) -> InputHandle {
        InputHandle(self.0.as_ref().map(|parts| std::sync::Arc::clone(&parts.surface.screen.gate)))
    }

    /// Says that the context is lost or gone. It makes no GL call. The history stays, and the next
    /// frame sets the overlay up in whichever context is then current.
    pub fn context_lost(&mut self) {
        self.contained(|parts| {
            parts.context.forget_objects();
            tilescope_gl::context_lost();
        });
    }

    /// Says that the app stops drawing on purpose, as in the background. The time until its next
    /// frame then counts as neither a frame nor a freeze. It makes no GL call.
    pub fn pause(&mut self) {
        self.contained(|parts| parts.surface.pause());
    }

    /// Waits until the next frame can show all that has been recorded and input so far. This is
    /// for screenshots and tests: call it before [`Self::begin_frame`].
    pub fn wait_for_picture(&mut self, target: Target) {
        self.contained(|Parts { surface, context, .. }| {
            surface.screen.wait_for_picture(&mut context.painted, target.size_px)
        });
    }

    /// Deletes the overlay's GL objects, for a context that lives on without it.
    pub fn destroy(mut self) {
        self.contained(|parts| parts.context.delete_objects());
    }
}

impl std::fmt::Debug for Overlay {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Overlay").finish_non_exhaustive()
    }
}
