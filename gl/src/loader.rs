//! Puts the hooks in front of the functions that an app loads.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tilescope_sampler::{COMPILED_IN, warn_once};

use crate::Data;
use crate::hook::Hook;
use crate::queries::Queries;
use crate::table::HOOKS;
use crate::tracker::HAS_UNWRAPPED;

static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// Whether any of the app's GL calls may come through the hooks.
#[inline]
pub fn is_in_use() -> bool {
    IS_IN_USE.load(Relaxed)
}

pub fn hook_named(name: &[u8]) -> Option<&'static Hook<Queries>> {
    Hook::find(HOOKS, name)
}

/// A wrapper for `real`. Without `queries`, its calls go to the context of `made_current`.
///
/// # Safety
/// `real` must be null or a function of the hook's name.
pub unsafe fn wrap(hook: &Hook<Queries>, real: Data, queries: Option<Arc<Queries>>) -> Data {
    IS_IN_USE.store(true, Relaxed);
    // SAFETY: the caller has promised this.
    unsafe { hook.wrap(real, queries) }.unwrap_or_else(|| {
        HAS_UNWRAPPED.store(true, Relaxed);
        warn_once!(
            "the app has too many functions named {}, so its counts are partial",
            hook.name()
        );
        real
    })
}

/// The driver's function behind a pointer that may be one of ours.
pub fn unwrap(name: &str, pointer: Data) -> Data {
    hook_named(name.as_bytes()).map_or(pointer, |hook| hook.unwrap(pointer))
}

/// Wraps the app's `get_proc_address`, so that the GL functions loaded through it are timed.
///
/// This gives driver calls on the timeline, draws and uploads per frame, and the tiler load of a
/// software renderer.
///
/// ```no_run
/// # use tilescope_gl as tilescope;
/// # fn get_proc_address(_: &std::ffi::CStr) -> *const std::ffi::c_void { std::ptr::null() }
/// let gl = unsafe {
///     glow::Context::from_loader_function_cstr(tilescope::timed_loader(get_proc_address))
/// };
/// ```
///
/// # Safety
/// `get_proc_address` must return the GL or EGL function of each name, or null.
pub unsafe fn timed_loader(
    mut get_proc_address: impl FnMut(&CStr) -> *const std::ffi::c_void,
) -> impl FnMut(&CStr) -> *const std::ffi::c_void {
    move |name| {
        let hook = COMPILED_IN.then(|| hook_named(name.to_bytes())).flatten();
        // Each time, since the loader may by now lead to another driver. They come first, so that
        // the error which the loader leaves is that of the app's own name.
        // SAFETY: the caller has promised what both need.
        let queries = hook.map(|_| Arc::new(unsafe { Queries::load(&mut get_proc_address) }));
        let real = get_proc_address(name);
        // SAFETY: as above.
        hook.filter(|_| !real.is_null()).map_or(real, |hook| unsafe { wrap(hook, real, queries) })
    }
}
