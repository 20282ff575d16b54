//! The symbols that this library exports in the place of GL's and the window systems'. Each only leads to the
//! hook of its name, in front of the function that the app would have reached.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use tilescope_gl::Data;
use tilescope_injection::stages::Rects;
use tilescope_sampler::diagnostics;

use crate::{hooks, libraries, systems};

macro_rules! export {
    ([] $($rest:tt)*) => {};
    ([$name:ident $($others:ident)*] $unexported:tt ($($argument:ident: $kind:ty),*) $(-> $result:ty)?) => {
        #[unsafe(no_mangle)]
        #[allow(clippy::too_many_arguments)]
        unsafe extern "system-unwind" fn $name($($argument: $kind),*) $(-> $result)? {
            type Hooked = extern "system-unwind" fn($($kind),*) $(-> $result)?;
            static HOOKED: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
            let known = HOOKED.load(Relaxed).cast_const();
            let pointer = if known.is_null() { resolve(&HOOKED, concat!(stringify!($name), "\0")) } else { known };
            // SAFETY: the pointer is null, which is `None`, or a function of this name.
            match unsafe { std::mem::transmute::<Data, Option<Hooked>>(pointer) } {
                Some(hooked) => hooked($($argument),*),
                None => Default::default(),
            }
        }
        export!([$($others)*] [] ($($argument: $kind),*) $(-> $result)?);
    };
}

#[cold]
fn resolve(cache: &AtomicPtr<c_void>, name_and_zero: &str) -> Data {
    let name = CStr::from_bytes_with_nul(name_and_zero.as_bytes()).unwrap_or_default();
    let real = libraries::behind_us(name);
    // SAFETY: a symbol is what its name says.
    let intercept = || unsafe { hooks::intercept(name, real, &systems::behind_us) };
    let hooked = diagnostics::contain("the hooking of a function", intercept).unwrap_or(real);
    libraries::clear_error();
    cache.store(hooked.cast_mut(), Relaxed);
    hooked
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = hooks::mend_imports;

tilescope_gl::signatures!(export);
tilescope_injection::egl_signatures!(export);
egl_look_up_signatures!(export);
glx_signatures!(export);
wayland_signatures!(export);

/// Called by every copy of Tilescope as it starts, with an address inside that copy.
#[unsafe(no_mangle)]
extern "C" fn tilescope_preload_stand_down(caller: Data) {
    if !libraries::is_ours(caller) {
        diagnostics::contain("the injected overlay", tilescope_injection::stand_down);
    }
}
