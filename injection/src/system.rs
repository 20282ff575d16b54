//! The questions that we ask a window system's library.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::sync::{Arc, OnceLock};

use tilescope::Target;
use tilescope::internal::{InContext, set_opaque};
use tilescope_gl::{Data, Queries};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Egl,
    Glx,
}

impl Kind {
    /// That which a function belongs to.
    pub fn of(name: &[u8]) -> Option<Self> {
        [(&b"egl"[..], Self::Egl), (b"glX", Self::Glx)]
            .into_iter()
            .find(|it| name.starts_with(it.0))
            .map(|it| it.1)
    }
}

/// Where a surface is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A pbuffer or pixmap, whose pixels the app may be about to read.
    Offscreen,
    /// Unless it `is_sure`, the X server decides, and it is else [`Self::Direct`].
    X11 {
        window: u32,
        is_sure: bool,
    },
    /// The addresses of a `wl_display` and a `wl_surface`.
    Wayland {
        display: usize,
        surface: usize,
    },
    /// On a screen with no compositor.
    Direct,
    Unknown,
}

/// What a window system says of a surface.
pub struct Measurement {
    pub target: Target,
    /// The app may not redraw under the overlay, where a translucent one would darken each frame.
    pub keeps_pixels: bool,
}

impl Measurement {
    pub(crate) fn target(&self) -> Target {
        if self.keeps_pixels { set_opaque(self.target) } else { self.target }
    }
}

pub trait Api: Send + Sync {
    fn kind(&self) -> Kind;

    fn current_context(&self) -> Data;

    fn current_surface(&self) -> Data;

    /// `None` for a surface that is gone. It gives the app no error.
    fn measure(&self, display: Data, surface: Data, place: Place) -> Option<Measurement>;

    /// Call it after a call of the app's that succeeded, as it leaves no error.
    fn is_initialised(&self, _display: Data) -> bool {
        false
    }
}

/// A process may have several EGLs, side by side or one on top of another.
pub struct System {
    pub id: usize,
    pub api: Box<dyn Api>,
    gl_function: Box<dyn Fn(&CStr) -> Data + Send + Sync>,
    queries: OnceLock<Arc<Queries>>,
}

impl System {
    /// # Safety
    /// `gl_function` must give this driver's function of each name, or null, and its library must
    /// stay loaded.
    pub unsafe fn new(
        id: usize,
        api: Box<dyn Api>,
        gl_function: impl Fn(&CStr) -> Data + Send + Sync + 'static,
    ) -> Self {
        Self { id, api, gl_function: Box::new(gl_function), queries: OnceLock::new() }
    }

    /// The calling thread's context, if it draws to `surface`.
    pub(crate) fn context_drawing_to(&self, surface: Data) -> Option<Data> {
        Some(self.api.current_context()).filter(|it| {
            !it.is_null() && !surface.is_null() && self.api.current_surface() == surface
        })
    }

    pub(crate) fn queries(&self) -> Arc<Queries> {
        // SAFETY: `new` was promised this.
        let load = || Arc::new(unsafe { Queries::load(&self.gl_function) });
        Arc::clone(self.queries.get_or_init(load))
    }

    /// It must be used only while the context that it is kept with is current.
    pub(crate) fn new_overlay(&self) -> InContext {
        // SAFETY: the loader gives this driver's functions, and the registry asks for the
        // current context before it hands out what is kept with one.
        unsafe { InContext::new(&self.gl_function) }
    }
}
