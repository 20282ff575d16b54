//! The questions that we ask the app's EGL. Each resets EGL's error, so they are asked only before
//! a call of the app's, or after one that succeeded.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;

use tilescope::Overlay;

use crate::{Data, lookup};

pub const HEIGHT: i32 = 0x3056;
pub const WIDTH: i32 = 0x3057;
pub const SWAP_BEHAVIOR: i32 = 0x3093;
pub const BUFFER_PRESERVED: i32 = 0x3094;
pub const GL_COLORSPACE: i32 = 0x309D;
pub const GL_COLORSPACE_SRGB: i32 = 0x3089;
pub const BUFFER_AGE: i32 = 0x313D;
const DRAW: i32 = 0x3059;
const CONTEXT_CLIENT_TYPE: i32 = 0x3097;
const CONTEXT_CLIENT_VERSION: i32 = 0x3098;
const OPENGL_API: i32 = 0x30A2;

/// EGL checks every handle, so these are safe to call with any.
type Query = extern "system" fn(Data, Data, i32, &mut i32) -> u32;

struct Egl {
    current_context: extern "system" fn() -> Data,
    current_display: extern "system" fn() -> Data,
    current_surface: extern "system" fn(i32) -> Data,
    query_surface: Query,
    query_context: Query,
    get_proc_address: unsafe extern "system" fn(*const c_char) -> Data,
}

#[allow(clippy::missing_transmute_annotations)]
fn egl() -> Option<&'static Egl> {
    static EGL: OnceLock<Option<Egl>> = OnceLock::new();
    // Straight from the driver: another tool's hook may not expect a call that the app never makes.
    let find = |name| lookup::beside(lookup::behind_us(c"eglGetCurrentSurface"), name);
    // SAFETY: each pointer is the function whose type the field has.
    let load = || unsafe {
        Some(Egl {
            current_context: std::mem::transmute(find(c"eglGetCurrentContext")?),
            current_display: std::mem::transmute(find(c"eglGetCurrentDisplay")?),
            current_surface: std::mem::transmute(find(c"eglGetCurrentSurface")?),
            query_surface: std::mem::transmute(find(c"eglQuerySurface")?),
            query_context: std::mem::transmute(find(c"eglQueryContext")?),
            get_proc_address: std::mem::transmute(find(c"eglGetProcAddress")?),
        })
    };
    EGL.get_or_init(load).as_ref()
}

/// The calling thread's context, if it draws to `surface`.
pub fn context_drawing_to(surface: Data) -> Option<Data> {
    let egl = egl()?;
    let context = (egl.current_context)();
    (!context.is_null() && !surface.is_null() && (egl.current_surface)(DRAW) == surface)
        .then_some(context)
}

/// The display and the surface that the calling thread draws to.
pub fn current_surface() -> Option<(Data, Data)> {
    egl().map(|egl| ((egl.current_display)(), (egl.current_surface)(DRAW)))
}

fn ask(query: Query, display: Data, object: Data, attribute: i32) -> Option<i32> {
    let mut value = 0;
    (query(display, object, attribute, &mut value) != 0).then_some(value)
}

pub fn surface_attribute(display: Data, surface: Data, attribute: i32) -> Option<i32> {
    ask(egl()?.query_surface, display, surface, attribute)
}

/// False for OpenGL ES 1, where asking for the current program is an error.
pub fn has_programs(display: Data, context: Data) -> bool {
    let get = |attribute| ask(egl()?.query_context, display, context, attribute);
    get(CONTEXT_CLIENT_TYPE) == Some(OPENGL_API) || get(CONTEXT_CLIENT_VERSION) >= Some(2)
}

fn gl_function(name: &CStr) -> Data {
    // SAFETY: the name ends in a zero.
    let found = egl().map(|egl| unsafe { (egl.get_proc_address)(name.as_ptr()) });
    // Before EGL 1.5, core functions are only exported, and this may lead back to our own exports.
    found
        .filter(|it| !it.is_null() && !lookup::is_ours(*it))
        .unwrap_or_else(|| lookup::behind_us(name))
}

pub fn load_gl_queries() {
    // SAFETY: the loader gives the driver's functions.
    unsafe { tilescope::internal::load_queries(gl_function) };
}

/// An overlay that its window must call only while the context that it was made for is current.
pub fn new_overlay() -> Overlay {
    // SAFETY: the loader gives the driver's functions, and a window is found by the current context.
    unsafe { Overlay::new(gl_function) }
}

/// Another context of the overlay's share group is current.
pub fn delete_shared_objects(overlay: Overlay) {
    // SAFETY: the registry has compared the share groups.
    unsafe { tilescope::internal::delete_shared_objects(overlay) };
}
