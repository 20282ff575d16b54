//! EGL as a window system: its hooks, and what they learn of contexts and surfaces.

mod driver;
mod frames;
mod hooks;
mod registry;

pub use driver::Egl;
#[cfg(target_env = "gnu")]
pub(crate) use hooks::is_hooked;
pub(crate) use hooks::{Rects, intercept, mend_imports, signatures};
