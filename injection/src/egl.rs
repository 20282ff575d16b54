//! The questions that we ask an EGL. Each resets its error, so they are asked only before a call of
//! the app's, or after one that succeeded.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};

use tilescope::Target;
use tilescope_gl::Data;

use crate::system::{Api, Kind, Measurement, Place};

const VERSION: i32 = 0x3054;
const HEIGHT: i32 = 0x3056;
const WIDTH: i32 = 0x3057;
const DRAW: i32 = 0x3059;
const SWAP_BEHAVIOR: i32 = 0x3093;
const BUFFER_PRESERVED: i32 = 0x3094;
const GL_COLORSPACE: i32 = 0x309D;
const GL_COLORSPACE_SRGB: i32 = 0x3089;

/// EGL checks every handle, so its functions are safe to call with any.
pub struct Egl {
    current_context: extern "system" fn() -> Data,
    current_surface: extern "system" fn(i32) -> Data,
    query_surface: extern "system" fn(Data, Data, i32, &mut i32) -> u32,
    query_string: extern "system" fn(Data, i32) -> *const c_char,
    get_error: extern "system" fn() -> i32,
}

impl Egl {
    /// # Safety
    /// `find` must give the function of each name.
    #[allow(clippy::missing_transmute_annotations)]
    pub unsafe fn load(find: impl Fn(&CStr) -> Option<Data>) -> Option<Self> {
        // SAFETY: each pointer is the function whose type the field has.
        Some(unsafe {
            Self {
                current_context: std::mem::transmute(find(c"eglGetCurrentContext")?),
                current_surface: std::mem::transmute(find(c"eglGetCurrentSurface")?),
                query_surface: std::mem::transmute(find(c"eglQuerySurface")?),
                query_string: std::mem::transmute(find(c"eglQueryString")?),
                get_error: std::mem::transmute(find(c"eglGetError")?),
            }
        })
    }
}

impl Api for Egl {
    fn kind(&self) -> Kind {
        Kind::Egl
    }

    fn current_context(&self) -> Data {
        (self.current_context)()
    }

    fn current_surface(&self) -> Data {
        (self.current_surface)(DRAW)
    }

    fn measure(&self, display: Data, surface: Data, _: Place) -> Option<Measurement> {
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

    fn is_initialised(&self, display: Data) -> bool {
        let version = (self.query_string)(display, VERSION);
        (self.get_error)();
        !version.is_null()
    }
}
