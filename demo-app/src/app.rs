//! One frame of the demo, with every call that an app makes to Tilescope.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use clap::ValueEnum as _;
use tilescope::{Overlay, Target, Tunable, block, counter, mark};

use crate::Scene;
use crate::gles::Renderer;
use crate::traffic::Traffic;

const HITCH_PERIOD: Duration = Duration::from_secs(2);
/// In the order of [`Scene`].
const SCENE_NAMES: [&str; 5] = ["city", "fill", "geometry", "cpu", "hitch"];

/// What can be edited while the demo runs, as in `tilescope ctl tune shadows off`.
struct Tunables {
    scene: Tunable<usize>,
    shadows: Tunable<bool>,
    physics_ms: Tunable<f64>,
    hitch_ms: Tunable<i64>,
    hitch_block: Tunable<Arc<str>>,
}

pub struct App {
    pub overlay: Overlay,
    pub renderer: Renderer,
    scene: Scene,
    tunables: Tunables,
    traffic: Traffic,
    start: Instant,
    next_hitch: Instant,
    frame_limit: Option<Duration>,
    next_frame: Instant,
}

impl App {
    /// # Safety
    /// A context that `get_proc_address` serves must stay current on this thread.
    pub unsafe fn new(
        get_proc_address: impl Fn(&CStr) -> *const c_void,
        scene: Scene,
        fps: Option<u32>,
    ) -> Result<Self> {
        // SAFETY: the caller has promised what all three need.
        let (overlay, renderer) = unsafe {
            let overlay = Overlay::new(&get_proc_address);
            // Optional: with this loader, the app's GL calls are timed too.
            let loader = tilescope::timed_loader(&get_proc_address);
            (overlay, Renderer::new(glow::Context::from_loader_function_cstr(loader))?)
        };
        let start = Instant::now();
        Ok(Self {
            overlay,
            renderer,
            scene,
            tunables: Tunables {
                scene: Tunable::choice("scene", scene as usize, &SCENE_NAMES),
                shadows: Tunable::bool("shadows", true),
                physics_ms: Tunable::float("physics_ms", 25.0, 0.0..=100.0),
                hitch_ms: Tunable::int("hitch_ms", 100, 0..=1000),
                hitch_block: Tunable::text("hitch_block", "load_map"),
            },
            traffic: Traffic::start()?,
            start,
            next_hitch: start + HITCH_PERIOD / 2,
            frame_limit: fps.map(|fps| Duration::from_secs(1) / fps),
            next_frame: start,
        })
    }

    pub fn show_scene(&mut self, scene: Scene) {
        // Every scene is among the choices.
        let _ = tilescope::tune("scene", SCENE_NAMES[scene as usize]);
    }

    /// Draws all of a frame. The caller then presents it.
    pub fn frame(&mut self, size_px: [u32; 2], screenshot: Option<&Path>) -> Result<()> {
        let target = Target::window(size_px[0], size_px[1]);
        if screenshot.is_some() {
            self.overlay.wait_for_picture(target);
        }
        self.keep_pace();
        self.overlay.begin_frame();

        let scene = Scene::value_variants()[self.tunables.scene.get()];
        if std::mem::replace(&mut self.scene, scene) != scene {
            self.next_hitch = Instant::now() + HITCH_PERIOD / 2;
        }
        let seconds = self.start.elapsed().as_secs_f32();
        let cars = {
            block!("update");
            self.load_the_cpu();
            self.traffic.advance(seconds)
        };
        let triangles = {
            block!("render");
            self.renderer.draw(
                &mut self.overlay,
                scene,
                self.tunables.shadows.get(),
                size_px,
                seconds,
                &cars,
            )
        };
        counter!("triangles", triangles);

        self.overlay.draw(target);
        screenshot.map_or(Ok(()), |path| {
            save_png(path, size_px, &self.renderer.read_pixels(size_px))
                .with_context(|| format!("cannot save {}", path.display()))
        })
    }

    fn keep_pace(&mut self) {
        if let Some(limit) = self.frame_limit {
            let now = Instant::now();
            std::thread::sleep(self.next_frame.saturating_duration_since(now));
            self.next_frame = self.next_frame.max(now) + limit;
        }
    }

    fn load_the_cpu(&mut self) {
        if self.scene == Scene::Cpu {
            block!("physics");
            spin(Duration::from_secs_f64(self.tunables.physics_ms.get() / 1e3));
        }
        if self.scene == Scene::Hitch && Instant::now() >= self.next_hitch {
            self.next_hitch += HITCH_PERIOD;
            block!("{}", self.tunables.hitch_block.get());
            spin(Duration::from_millis(self.tunables.hitch_ms.get().unsigned_abs()));
            mark!("map loaded");
        }
    }
}

fn spin(duration: Duration) {
    let start = Instant::now();
    while start.elapsed() < duration {}
}

/// `rgba` has its bottom row first.
fn save_png(path: &Path, [width, height]: [u32; 2], rgba: &[u8]) -> Result<()> {
    let rows = rgba.chunks(width as usize * 4).rev();
    let rgb: Vec<u8> =
        rows.flat_map(|row| row.chunks(4).flat_map(|pixel| &pixel[..3])).copied().collect();
    let mut encoder = png::Encoder::new(std::fs::File::create(path)?, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&rgb)?;
    Ok(writer.finish()?)
}
