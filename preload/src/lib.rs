//! Shows the overlay in an app that knows nothing of it, when named in `LD_PRELOAD`.
//!
//! Threads start at the first swap, so a process that never presents a frame only has its imports
//! checked and its symbol look-ups passed on.

#![deny(clippy::print_stdout, clippy::exit)]

#[cfg(target_env = "gnu")]
mod dlsym;
// First, for its macros.
#[macro_use]
mod hooks;
mod exports;
mod imports;
mod input;
mod libraries;
mod loaded;
mod small_blocks;
mod systems;
#[cfg(target_env = "gnu")]
mod trampoline;

#[cfg(target_os = "linux")]
#[global_allocator]
static HEAP: tilescope_sampler::os::Heap = tilescope_sampler::os::Heap;
