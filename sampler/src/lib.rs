//! The half of Tilescope that needs no GL and no egui: recording, sources, the sampler thread,
//! the data model and its analysis.
//!
//! Apps use the `tilescope` crate. Only what that crate re-exports is a stable interface; the
//! rest of this one serves Tilescope's own crates and changes with them.

#![deny(clippy::print_stdout, clippy::exit)]

pub mod analysis;
pub mod capture;
pub mod clock;
pub mod diagnostics;
pub mod display;
pub mod groups;
pub mod model;
pub mod os;
pub mod recording;
pub mod remote;
pub mod session;
pub mod settings;
pub mod sorting;
pub mod sources;
pub mod tunables;

/// False under the `compile-out` feature, so that the optimiser removes everything behind it.
pub const COMPILED_IN: bool = !cfg!(feature = "compile-out");
