//! Times the host's GL calls by standing between it and the driver.

#![allow(unsafe_code)]

mod call;
mod objects;
mod queries;
mod table;
mod timing;

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

pub use call::{Call, Image, texel_bytes};
pub(crate) use queries::are_in_use;
pub use queries::load_queries;
use tilescope_sampler::COMPILED_IN;
pub use timing::{around, context_changed};
pub(crate) use timing::{describe_window, end_frame, set_software_rendered};

type Data = *const c_void;

struct Hook {
    name: &'static str,
    timed: fn() -> Data,
    real: &'static AtomicPtr<c_void>,
}

/// Sorted by name.
fn hooks() -> &'static [Hook] {
    static HOOKS: OnceLock<Vec<Hook>> = OnceLock::new();
    HOOKS.get_or_init(|| {
        let mut hooks = Vec::new();
        macro_rules! row {
            ([] $($rest:tt)*) => {};
            ([$name:ident $($others:ident)*] ($($argument:ident: $kind:ty),*) $(-> $result:ty)? => $call:expr) => {{
                static REAL: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
                #[allow(clippy::too_many_arguments)]
                unsafe extern "system" fn timed($($argument: $kind),*) $(-> $result)? {
                    type Real = unsafe extern "system" fn($($kind),*) $(-> $result)?;
                    // SAFETY: `wrap` stored the driver's function of this name before it gave out
                    // this one, and the arguments are the caller's own.
                    around(stringify!($name), $call, || unsafe {
                        std::mem::transmute::<*mut c_void, Real>(REAL.load(Relaxed))($($argument),*)
                    })
                }
                hooks.push(Hook { name: stringify!($name), timed: || timed as Data, real: &REAL });
                row!([$($others)*] ($($argument: $kind),*) $(-> $result)? => $call);
            }};
        }
        crate::hooked_calls!(row);
        // The injected library does more at a swap, so these are not in the shared table.
        row!([eglSwapBuffers] (display: Data, surface: Data) -> u32 => Call::Swap);
        row!([eglSwapBuffersWithDamageKHR eglSwapBuffersWithDamageEXT]
            (display: Data, surface: Data, rects: Data, count: i32) -> u32 => Call::Swap);
        hooks.sort_by_key(|hook| hook.name);
        hooks
    })
}

fn find(name: &str) -> Option<&'static Hook> {
    hooks().binary_search_by_key(&name, |hook| hook.name).ok().map(|index| &hooks()[index])
}

/// The timed form of `real` if its name is in the table, else `real` itself.
///
/// # Safety
/// `real` must be null or the function of that name.
pub unsafe fn wrap(name: &CStr, real: *const c_void) -> *const c_void {
    let Some(hook) = name.to_str().ok().and_then(find).filter(|_| !real.is_null()) else {
        return real;
    };
    if real != (hook.timed)() {
        hook.real.store(real.cast_mut(), Relaxed);
    }
    (hook.timed)()
}

/// Undoes [`wrap`].
pub(crate) fn unwrap(name: &str, pointer: *const c_void) -> *const c_void {
    let hook = find(name).filter(|hook| (hook.timed)() == pointer);
    hook.map_or(pointer, |hook| hook.real.load(Relaxed).cast_const())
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
/// `get_proc_address` must return the GL or EGL function of each name, or null. All contexts in
/// the process must be able to share those pointers, as they can with EGL.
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
            wrap(name, real)
        }
    }
}
