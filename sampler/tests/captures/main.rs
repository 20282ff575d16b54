//! Captures, sockets and tunables.

#![cfg(not(feature = "compile-out"))]

mod format;
mod recording;
mod remote;
mod reruns;
mod sample;
mod tunables;
