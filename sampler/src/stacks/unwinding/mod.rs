//! What needs unwind tables or a running thread's registers, and so x86-64 or aarch64.

mod image;
mod mappings;
mod modules;
mod perf;
mod running;
mod timer;
mod unwind;

pub(super) use running::Running;
pub(super) use unwind::Unwinder;
