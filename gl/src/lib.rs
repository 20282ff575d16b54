//! Stands between an app and its GL driver, and records what the app's calls do.
//!
//! Apps use the `tilescope` crate. This one serves Tilescope's own crates and changes with them.

#![deny(clippy::print_stdout, clippy::exit)]

mod call;
mod catalog;
mod context;
mod counts;
mod draw_spans;
mod draw_time;
mod driver;
mod explain;
mod features;
mod formats;
mod functions;
mod hook;
mod listener;
mod loader;
mod objects;
pub mod pipeline;
mod queries;
mod recent;
mod shaders;
mod table;
mod thread;
mod tracker;
mod watch;
mod window;

pub use context::Context;
pub use explain::Showing;
pub use hook::{Hook, SITES_PER_NAME, Site};
pub use loader::{hook_named, is_in_use, timed_loader, unwrap, wrap};
pub use queries::Queries;
pub use thread::{
    Handover, Swap, before_each_handover, before_next_drawing, begin_frame, context_lost,
    end_frame, made_current, render_condition,
};
pub use tracker::FrameEnd;
pub use window::Window;

/// An address that is passed on, or a handle.
pub type Data = *const std::ffi::c_void;

/// Our locks are held for a few table look-ups, and never across a call into the driver.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
