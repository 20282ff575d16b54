//! The overlay in an app that knows nothing of it: its displays, contexts and surfaces, and the
//! hooked calls of EGL. A [`Front`] gets the hooks in front of the driver.

#![deny(clippy::print_stdout, clippy::exit)]

pub mod current;
mod egl;
pub mod egl_hooks;
mod fences;
mod front;
mod life;
mod registry;
pub mod stages;
mod system;
mod table;
mod window;

pub use egl::Egl;
pub use front::{Front, set_front};
pub use life::stand_down;
pub use registry::Display;
pub use system::{Api, Kind, Measurement, Place, System};
pub use tilescope::internal::Gate;
