//! The overlay on wgpu. The tests are here because this crate, like any host, picks the backends.

#![allow(unsafe_code)]

mod demo;
mod gpu_blocks;
mod guest;
mod host;
mod pixels;
#[path = "../../src/with_wgpu/textures.rs"]
mod textures;
