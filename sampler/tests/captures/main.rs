//! Captures, sockets and tunables.

#![cfg(not(feature = "compile-out"))]

mod android;
mod format;
mod pvrtune;
mod recording;
mod remote;
mod reruns;
mod sample;
mod tunables;
