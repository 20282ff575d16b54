//! EGL as a window system: its hooks, and what they learn of contexts and surfaces.

mod driver;
mod frames;
mod hooks;
mod registry;

pub use driver::Egl;
pub(crate) use hooks::{Rects, intercept, is_hooked, mend_imports, signatures};
