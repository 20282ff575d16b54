//! Counters by name, whether a source measured them, frames gave them or an equation derives them.

mod directory;
mod formula;
pub(super) mod of_frames;

pub use directory::{Branch, Directory, Entry};
pub use formula::{Formula, Timeline};
