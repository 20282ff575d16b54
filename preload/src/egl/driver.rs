//! The questions that we ask an EGL. Each resets its error, so they are asked only before a call of
//! the app's, or after one that succeeded.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use tilescope::Target;
use tilescope::internal::InContext;
use tilescope_gl::{Data, Queries};

use crate::libraries;
use crate::window::Measurement;

pub const BUFFER_AGE: i32 = 0x313D;
const VERSION: i32 = 0x3054;
const HEIGHT: i32 = 0x3056;
const WIDTH: i32 = 0x3057;
const DRAW: i32 = 0x3059;
const SWAP_BEHAVIOR: i32 = 0x3093;
const BUFFER_PRESERVED: i32 = 0x3094;
const GL_COLORSPACE: i32 = 0x309D;
const GL_COLORSPACE_SRGB: i32 = 0x3089;

/// One EGL library. A process may have several, side by side or one on top of another.
///
/// EGL checks every handle, so its functions are safe to call with any.
pub struct Egl {
    current_context: extern "system" fn() -> Data,
    current_surface: extern "system" fn(i32) -> Data,
    query_surface: extern "system" fn(Data, Data, i32, &mut i32) -> u32,
    query_string: extern "system" fn(Data, i32) -> *const c_char,
    get_error: extern "system" fn() -> i32,
    get_proc_address: unsafe extern "system" fn(*const c_char) -> Data,
    queries: OnceLock<Arc<Queries>>,
}

impl Egl {
    /// A function that other tools leave alone, and so shows where the driver is.
    pub const LANDMARK: &CStr = c"eglGetCurrentSurface";

    /// The one that an app which links EGL calls.
    pub fn behind_us() -> Option<Arc<Self>> {
        Self::beside(libraries::behind_us(Self::LANDMARK))
    }

    /// The one whose library holds `landmark`. That library then stays loaded.
    #[allow(clippy::missing_transmute_annotations)]
    pub fn beside(landmark: Data) -> Option<Arc<Self>> {
        static KNOWN: Mutex<Vec<Arc<Egl>>> = Mutex::new(Vec::new());
        // Straight from the driver: another tool's hook may not expect a call that the app never makes.
        let find = |name| libraries::beside(landmark, name);
        // SAFETY: each pointer is the function whose type the field has.
        let found = unsafe {
            Self {
                current_context: std::mem::transmute(find(c"eglGetCurrentContext")?),
                current_surface: std::mem::transmute(find(Self::LANDMARK)?),
                query_surface: std::mem::transmute(find(c"eglQuerySurface")?),
                query_string: std::mem::transmute(find(c"eglQueryString")?),
                get_error: std::mem::transmute(find(c"eglGetError")?),
                get_proc_address: std::mem::transmute(find(c"eglGetProcAddress")?),
                queries: OnceLock::new(),
            }
        };
        // Taken last, since a thread that holds the loader's lock may be waiting for it.
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let index = known.iter().position(|it| it.id() == found.id()).unwrap_or(known.len());
        if index == known.len() {
            known.push(Arc::new(found));
        }
        Some(Arc::clone(&known[index]))
    }

    pub(super) fn id(&self) -> usize {
        self.current_surface as usize
    }

    /// The calling thread's context, if it draws to `surface`.
    pub(super) fn context_drawing_to(&self, surface: Data) -> Option<Data> {
        let context = (self.current_context)();
        (!context.is_null() && !surface.is_null() && (self.current_surface)(DRAW) == surface)
            .then_some(context)
    }

    pub(super) fn measure(&self, display: Data, surface: Data) -> Option<Measurement> {
        let get = |attribute| {
            let mut value = 0;
            ((self.query_surface)(display, surface, attribute, &mut value) != 0).then_some(value)
        };
        let target = Target::window(get(WIDTH)?.try_into().ok()?, get(HEIGHT)?.try_into().ok()?);
        Some(Measurement {
            target: if get(GL_COLORSPACE) == Some(GL_COLORSPACE_SRGB) {
                target.srgb()
            } else {
                target
            },
            keeps_pixels: get(SWAP_BEHAVIOR) == Some(BUFFER_PRESERVED),
        })
    }

    /// Call it after a call of the app's that succeeded, as it leaves no error.
    pub(super) fn is_initialised(&self, display: Data) -> bool {
        let version = (self.query_string)(display, VERSION);
        (self.get_error)();
        !version.is_null()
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

    pub(super) fn queries(&self) -> Arc<Queries> {
        // SAFETY: the loader gives this driver's functions, and its library stays loaded.
        let load = || Arc::new(unsafe { Queries::load(|name| self.gl_function(name)) });
        Arc::clone(self.queries.get_or_init(load))
    }

    /// It must be used only while the context that it is kept with is current.
    pub(super) fn new_overlay(&self) -> InContext {
        // SAFETY: the loader gives this driver's functions, and the registry asks EGL for the
        // current context before it hands out what is kept with one.
        unsafe { InContext::new(|name| self.gl_function(name)) }
    }
}
