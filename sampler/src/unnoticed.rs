//! What a call of ours must leave as it is on a thread of the host's.

#![allow(unsafe_code)]

use std::ffi::c_int;

/// Runs `work` on a thread of the host's, where it must neither act on a pending `pthread_cancel`,
/// whose unwinding would be taken for a panic, nor change `errno`.
pub fn unnoticed<T>(work: impl FnOnce() -> T) -> T {
    struct Saved {
        cancel_state: c_int,
        errno: c_int,
    }

    unsafe extern "C" {
        #[cfg_attr(target_os = "android", link_name = "__errno")]
        safe fn __errno_location() -> &'static std::cell::Cell<c_int>;
        #[cfg(not(target_os = "android"))]
        safe fn pthread_setcancelstate(state: c_int, before: &mut c_int) -> c_int;
    }
    #[cfg(target_os = "android")]
    fn pthread_setcancelstate(_: c_int, _: &mut c_int) {}

    impl Drop for Saved {
        fn drop(&mut self) {
            pthread_setcancelstate(self.cancel_state, &mut 0);
            __errno_location().set(self.errno);
        }
    }

    const DISABLED: c_int = 1;
    let mut saved = Saved { cancel_state: 0, errno: __errno_location().get() };
    pthread_setcancelstate(DISABLED, &mut saved.cancel_state);
    work()
}
