//! A profiler that lives inside an OpenGL ES app, and shows its frame rate, tiler and renderer
//! load, timing blocks, counters and marks on the app's own screen.
//!
//! ```no_run
//! # fn get_proc_address(_: &std::ffi::CStr) -> *const std::ffi::c_void { std::ptr::null() }
//! # let (width, height, step_and_draw, swap_buffers) = (1280, 720, || (), || ());
//! // SAFETY: the context is current whenever the overlay is called.
//! let mut overlay = unsafe { tilescope::Overlay::new(get_proc_address) };
//! loop {
//!     overlay.begin_frame();
//!     {
//!         tilescope::block!("scene");
//!         step_and_draw();
//!     }
//!     overlay.draw(tilescope::Target::window(width, height));
//!     swap_buffers();
//! }
//! ```
//!
//! [`block!`], [`counter!`] and [`mark!`] work on any thread. [`figures`] gives what the overlay
//! shows, and [`Settings`] and the `TILESCOPE` variable change how it behaves. The `compile-out`
//! feature turns every call into nothing. The `wgpu-30` feature adds an overlay for wgpu hosts,
//! and `tracing` a layer for code that is instrumented already.

#![warn(missing_docs)]
#![deny(clippy::print_stdout, clippy::exit)]

mod gate;
mod gles;
mod gpu_ledger;
mod history;
mod input;
mod layout;
mod screen;
#[cfg(feature = "tracing")]
mod tracing_layer;
mod ui;
#[cfg(feature = "wgpu-30")]
pub mod wgpu_30;

pub use gate::InputHandle;
pub use gles::{Overlay, Target};
pub use input::Input;
pub use layout::Rect;
pub use tilescope_gl::timed_loader;
pub use tilescope_sampler::analysis::{
    Account, BlockFigures, BlockSummary, Bound, Cause, CounterFigure, Culprit, Figures,
    FrameStatistics, HitchGroup, LoadScope, Loads, ProcessFigures, Summary,
};
pub use tilescope_sampler::display::{View, set_view, toggle, view};
pub use tilescope_sampler::explaining::{cancel_explanation, is_explaining};
pub use tilescope_sampler::recording::{Block, is_recording, set_recording};
pub use tilescope_sampler::session::{
    explain, figures, reset_statistics, set, shutdown, start, summary, tune,
};
pub use tilescope_sampler::settings::{SettingError, Settings};
pub use tilescope_sampler::tunables::Tunable;
pub use tilescope_sampler::{block, counter, mark};
#[cfg(feature = "tracing")]
pub use tracing_layer::TracingLayer;

/// For Tilescope's own crates. Not a stable interface.
#[doc(hidden)]
pub mod internal {
    pub use crate::gate::Gate;
    pub use crate::gles::viewer::Viewer;
    pub use crate::gles::{InContext, OnSurface, set_opaque};
}

/// Programs may rely on these, though no signature states them.
const _: () = {
    const fn moves_between_threads<T: Send>() {}
    const fn is_shared_by_threads<T: Send + Sync>() {}
    moves_between_threads::<Overlay>();
    is_shared_by_threads::<(Target, Rect, Input, InputHandle, View, Settings, SettingError)>();
    is_shared_by_threads::<(Figures, Summary, Tunable<std::sync::Arc<str>>)>();
};
