//! Answers the app's `dlsym`.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};

use tilescope_gl::{Data, pipeline};
use tilescope_injection::Kind;

use crate::hooks;
use crate::libraries::{self, is_ours, next_dlsym, next_global};
use crate::loaded::definition;
use crate::systems;

/// Picks the function that our `dlsym` jumps to, with the app's arguments and its return address.
///
/// Allocators and sanitisers call it before they can work, so for a name that is not ours it
/// allocates nothing, and without a library's handle it calls nothing that they replace.
///
/// # Safety
/// The arguments must be valid for `dlsym`.
pub unsafe extern "C" fn choose_dlsym(handle: *mut c_void, name: *const c_char) -> Data {
    if handle != libc::RTLD_DEFAULT && handle != libc::RTLD_NEXT {
        // The app has just opened a library, and is about to call it.
        hooks::mend_imports();
    }
    // SAFETY: a name that is not null ends in a zero, and nothing past that is read.
    let hooked = unsafe {
        let starts_with =
            |start: &[u8]| (0..start.len()).all(|at| *name.add(at).cast::<u8>() == start[at]);
        let may_be_hooked = !name.is_null() && hooks::PREFIXES.into_iter().any(starts_with);
        may_be_hooked.then(|| CStr::from_ptr(name)).filter(|name| hooks::is_hooked(name.to_bytes()))
    };
    // `RTLD_NEXT` is for tools, which must get the next function and not ours. It is only kept
    // from finding a function that does not exist.
    let is_for_us = |name| match handle == libc::RTLD_NEXT {
        true => {
            definition(name, |it| it.is_ours).is_some()
                && definition(name, |it| !it.is_ours).is_none()
        }
        false => definition(name, |_| true).is_some(),
    };
    if hooked.is_some_and(is_for_us) { intercepting as Data } else { next_dlsym() as Data }
}

/// A look-up from inside another hooked call gets the function itself. It comes from a layer such
/// as ANGLE, which is loading the driver under it, and whose calls to that are not the app's.
unsafe extern "C" fn intercepting(handle: *mut c_void, name: *const c_char, caller: Data) -> Data {
    // SAFETY: the handle is the app's own, and each name ends in a zero.
    let (find, name) = unsafe {
        (
            |handle, name: &CStr| next_dlsym()(handle, name.as_ptr()).cast_const(),
            CStr::from_ptr(name),
        )
    };
    let is_variable = |at| definition(name, |it| it.address == at && it.is_variable).is_some();
    let look_up = |()| {
        let found = find(handle, name);
        let is_export = is_ours(found) && definition(name, |it| it.address == found).is_some();
        if !is_export && (!found.is_null() || handle != libc::RTLD_DEFAULT) {
            return found;
        }
        // Past our export come the other global libraries, then those of the plugin that asks.
        // A function keeps the address that the app's own references to it have.
        let global =
            next_global(name).map(|it| if is_export && !is_variable(it) { found } else { it });
        let in_plugin = || libraries::in_scope_of(caller, name).filter(|it| !is_ours(*it));
        let past_us = global.or_else(|| (handle == libc::RTLD_DEFAULT).then(in_plugin)?);
        // This fails as the app's own look-up would have, with a message for `dlerror`.
        past_us.unwrap_or_else(|| std::hint::black_box(find(libc::RTLD_NEXT, name)))
    };
    let wrap = |(), real: Data| {
        if real.is_null() || is_variable(real) {
            return real;
        }
        let system = |kind: Kind| {
            systems::beside(kind, find(handle, systems::landmark(kind)))
                .or_else(|| systems::behind_us(kind))
        };
        // SAFETY: a function is what its name says.
        let wrapped = unsafe { hooks::intercept(name, real, &system) };
        libraries::clear_error();
        wrapped
    };
    pipeline::run((), |()| (), |(), ()| (), look_up, wrap)
}
