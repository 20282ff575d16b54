//! Shows the overlay in an app that knows nothing of it, when named in `LD_PRELOAD`.
//!
//! Nothing runs at load. Threads start at the first swap, so a process that never presents a frame
//! only has its symbol look-ups passed on.

#![deny(clippy::print_stdout, clippy::exit)]

#[cfg(target_env = "gnu")]
mod dlsym;
mod egl;
mod exports;
mod hotkey;
mod libraries;
mod life;
#[cfg(target_env = "gnu")]
mod trampoline;
mod window;
