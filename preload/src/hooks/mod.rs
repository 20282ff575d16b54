//! The hooked calls of the window systems, and the wrapping of what the app looks up.

#![allow(unsafe_code)]

#[macro_use]
mod egl;
#[macro_use]
mod glx;
#[macro_use]
mod wayland;

use std::ffi::{CStr, c_char};
use std::sync::Arc;

use tilescope_gl::{Data, Hook, Site, pipeline};
use tilescope_injection::{Front, Gate, Kind, Place, System, egl_hooks, stages};
use tilescope_sampler::diagnostics;

use crate::libraries::{self, is_ours, pin};
use crate::{imports, input, systems};

/// How every hooked name starts.
pub const PREFIXES: [&[u8]; 3] = [b"gl", b"egl", b"wl_"];

type FindSystem<'a> = &'a dyn Fn(Kind) -> Option<Arc<System>>;

fn hook_named(name: &[u8]) -> Option<&'static Hook<System>> {
    match Kind::of(name) {
        Some(Kind::Egl) => {
            Hook::find(egl_hooks::HOOKS, name).or_else(|| Hook::find(egl::HOOKS, name))
        }
        Some(Kind::Glx) => Hook::find(glx::HOOKS, name),
        None if name.starts_with(b"wl_") => Hook::find(wayland::HOOKS, name),
        None => None,
    }
}

struct Preloaded;

impl Front for Preloaded {
    fn system_of(&self, kind: Kind, function: Data) -> Option<Arc<System>> {
        let system = systems::beside(kind, function).or_else(|| systems::behind_us(kind));
        libraries::clear_error();
        system
    }

    fn place_of_window(
        &self,
        native: (Option<u32>, usize),
        window: Data,
        as_x_window: &dyn Fn() -> Option<u32>,
    ) -> Place {
        egl::place_of(native, window, as_x_window)
    }

    fn before_initialising(&self) {
        mend_imports();
    }

    fn attach_input(&self, place: Place, gate: &Arc<Gate>) {
        input::attach(place, gate);
    }
}

/// It allocates nothing, as an allocator may be the one who asks.
pub fn is_hooked(name: &[u8]) -> bool {
    PREFIXES.iter().any(|it| name.starts_with(it))
        && (hook_named(name).is_some() || tilescope_gl::hook_named(name).is_some())
}

/// The whole of a `GetProcAddress`.
fn look_up(site: &Site<System>, name: *const c_char, call: impl FnOnce() -> Data) -> Data {
    mend_imports();
    let wrap = |(), function: Data| {
        let system = |kind| stages::system_of(site).filter(|it| it.api.kind() == kind);
        if function.is_null() {
            return function;
        }
        // SAFETY: the driver has found a function by this name, so it is a string and the function is that.
        unsafe { intercept(CStr::from_ptr(name), function, &system) }
    };
    pipeline::run((), |()| (), |(), ()| (), |()| call(), wrap)
}

/// Puts our hook in front of a function, if it has one. `system` gives the library that it came from.
///
/// # Safety
/// `real` must be null or the function of that name.
pub unsafe fn intercept(name: &CStr, real: Data, system: FindSystem<'_>) -> Data {
    if real.is_null() || !is_hooked(name.to_bytes()) || is_ours(real) {
        return real;
    }
    pin(real);
    // SAFETY: the caller has promised this.
    unsafe { wrap(name, real, system) }
}

/// # Safety
/// `real` must be the function of that name, and stay loaded while the result is called.
unsafe fn wrap(name: &CStr, real: Data, system: FindSystem<'_>) -> Data {
    diagnostics::own_the_panic_hook();
    tilescope_injection::set_front(&Preloaded);
    let name = name.to_bytes();
    // SAFETY: the caller has promised this.
    unsafe {
        match hook_named(name) {
            Some(hook) => hook.wrap(real, Kind::of(name).and_then(system)).unwrap_or(real),
            None => tilescope_gl::hook_named(name)
                .map_or(real, |hook| tilescope_gl::wrap(hook, real, None)),
        }
    }
}

/// Makes the imports of newly loaded libraries lead where they should.
pub extern "C" fn mend_imports() {
    // The driver's constructors may not have run, and opening it would run them out of turn.
    imports::mend(&imports::Hooks {
        is_hooked,
        // SAFETY: the loader keeps a library loaded for those that import from it.
        wrap: |name, real| unsafe { wrap(name, real, &|_| None) },
    });
}
