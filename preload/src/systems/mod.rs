//! The questions that we ask a window system's library.

#![allow(unsafe_code)]

mod egl;
mod glx;

use std::ffi::{CStr, c_char};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use tilescope::internal::InContext;
use tilescope_gl::{Data, Queries};

use crate::input::Place;
use crate::libraries;
use crate::window::Measurement;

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

    /// A function that other tools leave alone, and so shows where the driver is.
    pub fn landmark(self) -> &'static CStr {
        match self {
            Self::Egl => c"eglGetCurrentSurface",
            Self::Glx => c"glXGetCurrentDrawable",
        }
    }
}

enum Api {
    Egl(egl::Egl),
    Glx(glx::Glx),
}

/// A process may have several EGLs, side by side or one on top of another. Its GLX is taken to be
/// one, though glvnd offers it through two libraries.
pub struct System {
    pub id: usize,
    api: Api,
    current_context: extern "system" fn() -> Data,
    get_proc_address: unsafe extern "system" fn(*const c_char) -> Data,
    queries: OnceLock<Arc<Queries>>,
}

impl System {
    /// The one that an app which links it calls.
    pub fn behind_us(kind: Kind) -> Option<Arc<Self>> {
        Self::beside(kind, libraries::behind_us(kind.landmark()))
    }

    /// The one whose library holds `known`. That library then stays loaded.
    #[allow(clippy::missing_transmute_annotations)]
    pub fn beside(kind: Kind, known: Data) -> Option<Arc<Self>> {
        static KNOWN: Mutex<Vec<Arc<System>>> = Mutex::new(Vec::new());
        // Straight from the driver: another tool's hook may not expect a call that the app never makes.
        let find = |name: &CStr| libraries::beside(known, name);
        let landmark = find(kind.landmark())?;
        // SAFETY: each pointer is the function of its name, whose type the field has.
        let found = unsafe {
            let (id, api, [context, address]) = match kind {
                Kind::Egl => (
                    landmark.addr(),
                    Api::Egl(egl::Egl::load(find)?),
                    [c"eglGetCurrentContext", c"eglGetProcAddress"],
                ),
                Kind::Glx => (
                    0,
                    Api::Glx(glx::Glx::load(find)?),
                    [c"glXGetCurrentContext", c"glXGetProcAddressARB"],
                ),
            };
            let (current_context, get_proc_address) =
                (std::mem::transmute(find(context)?), std::mem::transmute(find(address)?));
            Self { id, api, current_context, get_proc_address, queries: OnceLock::new() }
        };
        // Taken last, since a thread that holds the loader's lock may be waiting for it.
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let index = known.iter().position(|it| it.id == found.id).unwrap_or(known.len());
        if index == known.len() {
            known.push(Arc::new(found));
        }
        Some(Arc::clone(&known[index]))
    }

    pub fn kind(&self) -> Kind {
        match self.api {
            Api::Egl(_) => Kind::Egl,
            Api::Glx(_) => Kind::Glx,
        }
    }

    /// The calling thread's context, if it draws to `surface`.
    pub fn context_drawing_to(&self, surface: Data) -> Option<Data> {
        let drawn = || match &self.api {
            Api::Egl(it) => it.current_surface(),
            Api::Glx(it) => (it.current_drawable)(),
        };
        Some((self.current_context)())
            .filter(|it| !it.is_null() && !surface.is_null() && drawn() == surface)
    }

    /// `None` for a surface that is gone. It gives the app no error.
    pub fn measure(&self, display: Data, surface: Data, place: Place) -> Option<Measurement> {
        match &self.api {
            Api::Egl(it) => it.measure(display, surface),
            Api::Glx(it) => it.measure(display, surface, place),
        }
    }

    /// Call it after a call of the app's that succeeded, as it leaves no error.
    pub fn is_initialised(&self, display: Data) -> bool {
        matches!(&self.api, Api::Egl(it) if it.is_initialised(display))
    }

    fn gl_function(&self, name: &CStr) -> Data {
        // SAFETY: the name ends in a zero.
        let found = unsafe { (self.get_proc_address)(name.as_ptr()) };
        // Before EGL 1.5, core functions are only exported, and this may lead back to our own exports.
        if found.is_null() || libraries::is_ours(found) {
            libraries::behind_us(name)
        } else {
            found
        }
    }

    pub fn queries(&self) -> Arc<Queries> {
        // SAFETY: the loader gives this driver's functions, and its library stays loaded.
        let load = || Arc::new(unsafe { Queries::load(|name| self.gl_function(name)) });
        Arc::clone(self.queries.get_or_init(load))
    }

    /// It must be used only while the context that it is kept with is current.
    pub fn new_overlay(&self) -> InContext {
        // SAFETY: the loader gives this driver's functions, and the registry asks for the
        // current context before it hands out what is kept with one.
        unsafe { InContext::new(|name| self.gl_function(name)) }
    }
}
