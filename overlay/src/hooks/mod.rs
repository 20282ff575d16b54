//! Times the host's GL calls by standing between it and the driver.

#![allow(unsafe_code)]

mod call;
mod draw_time;
mod hook;
mod objects;
mod queries;
mod recent;
mod table;
mod timing;

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

pub use call::{Call, Image, texel_bytes};
pub use hook::Hook;
pub(crate) use queries::are_in_use;
pub use queries::load_queries;
use tilescope_sampler::COMPILED_IN;
use tilescope_sampler::sorting;
pub use timing::{around, before_next_drawing, context_changed};
pub(crate) use timing::{describe_window, end_frame, set_software_rendered};

type Data = *const c_void;

/// Sorted by name.
fn hooks() -> &'static [Hook] {
    static HOOKS: OnceLock<Vec<Hook>> = OnceLock::new();
    HOOKS.get_or_init(|| {
        let mut hooks = Vec::new();
        macro_rules! row {
            ([] $($rest:tt)*) => {};
            ([$name:ident $($others:ident)*] ($($argument:ident: $kind:ty),*) $(-> $result:ty)? => $call:expr) => {
                hooks.push(crate::hook!($name($($argument: $kind),*) $(-> $result)?, |real| {
                    around(stringify!($name), $call, || real($($argument),*))
                }));
                row!([$($others)*] ($($argument: $kind),*) $(-> $result)? => $call);
            };
        }
        crate::hooked_calls!(row);
        // The injected library does more at a swap, so these are not in the shared table.
        row!([eglSwapBuffers] (display: Data, surface: Data) -> u32 => Call::Swap);
        row!([eglSwapBuffersWithDamageKHR eglSwapBuffersWithDamageEXT]
            (display: Data, surface: Data, rects: Data, count: i32) -> u32 => Call::Swap);
        sorting::sort_by_key(&mut hooks, |hook| hook.name);
        hooks
    })
}

/// The hook that times the function of this name, if it is in the table.
pub fn timing_hook(name: &[u8]) -> Option<&'static Hook> {
    let index = hooks().binary_search_by_key(&name, |hook| hook.name.as_bytes()).ok()?;
    Some(&hooks()[index])
}

/// The driver's function behind a pointer that may be one of ours.
pub(crate) fn unwrap(name: &str, pointer: *const c_void) -> *const c_void {
    timing_hook(name.as_bytes()).map_or(pointer, |hook| hook.unwrap(pointer))
}

/// Wraps the app's `get_proc_address`, so that the GL functions loaded through it are timed.
///
/// This gives driver calls on the timeline, draws and uploads per frame, and the tiler load of a
/// software renderer.
///
/// ```no_run
/// # fn get_proc_address(_: &std::ffi::CStr) -> *const std::ffi::c_void { std::ptr::null() }
/// let gl = unsafe {
///     glow::Context::from_loader_function_cstr(tilescope::timed_loader(get_proc_address))
/// };
/// ```
///
/// # Safety
/// `get_proc_address` must return the GL or EGL function of each name, or null.
pub unsafe fn timed_loader(
    mut get_proc_address: impl FnMut(&CStr) -> *const c_void,
) -> impl FnMut(&CStr) -> *const c_void {
    move |name| {
        let real = get_proc_address(name);
        if !COMPILED_IN {
            return real;
        }
        // SAFETY: the caller has promised what both need.
        unsafe {
            load_queries(&mut get_proc_address);
            timing_hook(name.to_bytes()).map_or(real, |hook| hook.wrap(real))
        }
    }
}
