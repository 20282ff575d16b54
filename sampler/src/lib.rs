//! The half of Tilescope that needs no GL and no egui: recording, sources, the sampler thread,
//! the data model and its analysis.
//!
//! Apps use the `tilescope` crate. Only what that crate re-exports is a stable interface; the
//! rest of this one serves Tilescope's own crates and changes with them.
//!
//! The modules are listed in layers, and each uses only its own layer and those before it.

#![deny(clippy::print_stdout, clippy::exit)]

// What any layer may need.
pub mod android;
pub mod clock;
pub mod diagnostics;
pub mod os;
mod parse;
pub mod process;
mod pvrscope_library;
pub mod run_watcher;
mod signals;
pub mod staging;
mod unnoticed;

// The model, and what users set.
mod address;
pub mod builder;
pub mod display;
pub mod explaining;
pub mod groups;
pub mod model;
pub mod settings;
pub mod tunables;

// Where batches come from, and their format.
pub mod capture;
mod pvrtune;
pub mod recording;
pub mod remote;
pub mod sources;
pub mod stacks;

// What they mean.
pub mod analysis;
pub mod metrics;
pub mod passes;

// The sampler thread and its outputs.
pub mod session;

/// False under the `compile-out` feature, so that the optimiser removes everything behind it.
pub const COMPILED_IN: bool = !cfg!(feature = "compile-out");
