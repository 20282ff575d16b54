//! Answers the app's `dlsym`.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};

use tilescope_gl::{Data, pipeline};

use crate::egl::{self, Egl};
use crate::libraries::{self, Dlsym, behind_us, is_ours, real_dlsym};

/// Picks the function that our `dlsym` jumps to.
///
/// # Safety
/// The arguments must be valid for `dlsym`.
pub unsafe extern "C" fn choose_dlsym(handle: *mut c_void, name: *const c_char) -> Dlsym {
    // SAFETY: a name that is not null ends in a zero.
    let is_hooked = !name.is_null() && egl::is_hooked(unsafe { CStr::from_ptr(name) });
    if is_hooked && handle != libc::RTLD_NEXT { intercepting } else { real_dlsym() }
}

/// A look-up from inside another hooked call gets the function itself. It comes from a layer such
/// as ANGLE, which is loading the driver under it, and whose calls to that are not the app's.
unsafe extern "C" fn intercepting(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the handle is the app's own, and each name ends in a zero.
    let (find, name) = unsafe {
        (
            |handle, name: &CStr| real_dlsym()(handle, name.as_ptr()).cast_const(),
            CStr::from_ptr(name),
        )
    };
    let look_up = |()| match find(handle, name) {
        // Our export must not make a function seem to exist. Looking past it fails as the app's
        // own look-up would have, with a message for `dlerror`.
        ours if is_ours(ours) && behind_us(name).is_null() => {
            std::hint::black_box(find(libc::RTLD_NEXT, name))
        }
        real => real,
    };
    let wrap = |(), real: Data| {
        if real.is_null() {
            return real;
        }
        let egl = || Egl::beside(find(handle, Egl::LANDMARK)).or_else(Egl::behind_us);
        // SAFETY: a symbol is what its name says.
        let wrapped = unsafe { egl::intercept(name, real, egl) };
        libraries::clear_error();
        wrapped
    };
    pipeline::run((), |()| (), |(), ()| (), look_up, wrap).cast_mut()
}
