//! A real OpenGL ES app with the overlay in it. `app.rs` is the part to copy, or for wgpu,
//! `with_wgpu/mod.rs`.

mod app;
mod city;
mod gles;
mod gles_window;
mod headless;
mod scene;
mod screenshot;
mod traffic;
mod window;
#[cfg(feature = "wgpu")]
mod with_wgpu;
mod world;

use std::io::Write as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::{Parser, ValueEnum};
use scene::Scene;

/// Shows the Tilescope overlay on a small 3D scene.
///
/// Keys: F1 hides or shows the overlay, F2 switches between the HUD and the full view, 1 to 6 pick
/// a scene, M adds a mark, G switches GPU blocks on or off, R resets the statistics, Escape quits.
#[derive(Parser)]
#[command(name = "tilescope-demo", version)]
struct Arguments {
    /// Render with no window. This is also what happens when there is no display.
    #[arg(long)]
    headless: bool,
    /// Stop after this many frames [default: 200 when headless]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// Save the last frame.
    #[arg(long, value_name = "FILE.png")]
    screenshot: Option<PathBuf>,
    /// What to draw.
    #[arg(long, value_enum, default_value = "city")]
    scene: Scene,
    /// What to draw it with.
    #[arg(long, value_enum, default_value = "gles")]
    api: Api,
    /// The surface's size in pixels.
    #[arg(long, value_name = "WIDTHxHEIGHT", default_value = "1280x720", value_parser = parse_size)]
    size: [u32; 2],
    /// Present no more than this many frames a second.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    fps: Option<u32>,
}

impl Arguments {
    /// For each frame of a run with no window, where to save it.
    fn headless_frames(&self) -> impl Iterator<Item = Option<&Path>> {
        const DEFAULT_FRAMES: u64 = 200;
        let frames_left = (0..self.frames.unwrap_or(DEFAULT_FRAMES)).rev();
        frames_left.map(|left| self.screenshot.as_deref().filter(|_| left == 0))
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Api {
    /// OpenGL ES 2, through EGL.
    Gles,
    /// wgpu, on the backend that WGPU_BACKEND names: vulkan, the default, or gl.
    #[cfg_attr(not(feature = "wgpu"), value(hide = true))]
    Wgpu,
}

fn parse_size(text: &str) -> Result<[u32; 2]> {
    let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=16_384).contains(side));
    let sides =
        text.split_once(['x', 'X']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    sides.context("use two numbers from 1 to 16384, such as 1280x720")
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_window = !arguments.headless && (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY"));
    match arguments.api {
        Api::Gles if has_window => window::run(&arguments, gles_window::InWindow::open)?,
        Api::Gles => headless::run(&arguments)?,
        #[cfg(feature = "wgpu")]
        Api::Wgpu if has_window => window::run(&arguments, with_wgpu::InWindow::open)?,
        #[cfg(feature = "wgpu")]
        Api::Wgpu => with_wgpu::run_headless(&arguments)?,
        #[cfg(not(feature = "wgpu"))]
        Api::Wgpu => {
            anyhow::bail!("this demo was built without wgpu; build it with --features wgpu")
        }
    }
    if let Some(summary) = tilescope::summary() {
        writeln!(std::io::stdout(), "{summary}")?;
    }
    if let Some(path) = &arguments.screenshot {
        writeln!(std::io::stdout(), "\nThe screenshot is {}", path.display())?;
    }
    Ok(())
}
