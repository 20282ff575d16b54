//! Looks closely at some frames: a few now and then for their passes, and all of an explanation's.

mod cover;
mod inspector;
pub mod program;
pub mod recorder;
pub mod schedule;
mod targets;

pub use inspector::Inspector;
