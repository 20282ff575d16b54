//! Looks closely at some frames: a few now and then for their passes, and all of an explanation's.

mod cover;
mod glsl;
mod inspector;
pub mod program;
pub mod reads;
pub mod recorder;
pub mod schedule;
mod targets;

pub use inspector::Inspector;
