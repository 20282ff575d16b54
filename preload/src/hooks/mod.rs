//! The hooked calls of the window systems, and the wrapping of what the app looks up.

#![allow(unsafe_code)]

/// Rows are as in the table of GL calls, but with the whole way through the pipeline.
macro_rules! table {
    ($([$($exported:ident)*] [$($other:ident)*] ($($argument:ident: $kind:ty),*) -> $result:ty
        => |$site:ident, $real:ident| $body:expr;)*) => {
        pub(super) static HOOKS: &[&[Hook<System>]] = &[$(
            hooks!([$($exported)* $($other)*] ($($argument: $kind),*) -> $result, |$site: System, $real| $body)
        ),*];

        macro_rules! signatures {
            ($each:ident) => {
                $($each!([$($exported)*] [$($other)*] ($($argument: $kind),*) -> $result);)*
            };
        }
        pub(crate) use signatures;
    };
}

pub mod egl;
pub mod glx;
mod stages;
pub mod wayland;

use std::ffi::{CStr, c_char};
use std::sync::Arc;

use tilescope_gl::{Data, Hook, Site, pipeline};
use tilescope_sampler::diagnostics;

use crate::imports;
use crate::libraries::{is_ours, pin};
use crate::systems::{Kind, System};

/// How every hooked name starts.
pub const PREFIXES: [&[u8]; 3] = [b"gl", b"egl", b"wl_"];

type FindSystem<'a> = &'a dyn Fn(Kind) -> Option<Arc<System>>;

fn hook_named(name: &[u8]) -> Option<&'static Hook<System>> {
    let table = match Kind::of(name) {
        Some(Kind::Egl) => egl::HOOKS,
        Some(Kind::Glx) => glx::HOOKS,
        None if name.starts_with(b"wl_") => wayland::HOOKS,
        None => return None,
    };
    Hook::find(table, name)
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
        let system = |kind| stages::system_of(site).filter(|it| it.kind() == kind);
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
