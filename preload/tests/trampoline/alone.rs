//! Our `dlsym` and nothing else, for `scripts/cross`.

#![no_std]

#[path = "../../src/trampoline.rs"]
mod trampoline;

mod lookup {
    unsafe extern "C" {
        /// See `choose.c`.
        pub fn choose_dlsym();
    }
}
