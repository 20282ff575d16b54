//! A GPU block round a pass of the demo, against that pass timed with `glFinish`.

#![allow(unsafe_code)]

#[path = "../src/city.rs"]
mod city;
#[allow(dead_code)]
#[path = "../src/gles/mod.rs"]
mod gles;
#[allow(dead_code)]
#[path = "../src/scene.rs"]
mod scene;

use std::time::Instant;

use scene::{Moment, Scene};
use tilescope_sampler::clock;
use tilescope_sampler::model::SpanKind;
use tilescope_testkit::{Recorded, egl, median, ratio_text, shuffled_rounds};

const SIZE_PX: [u32; 2] = [1280, 720];
const FRAMES: usize = 60;

fn main() -> anyhow::Result<()> {
    let mut recorded = Recorded::start("view=off");
    let _context = egl::Context::new(SIZE_PX);
    // SAFETY: the context is current to the end.
    let (mut overlay, renderer) = unsafe {
        (
            tilescope::Overlay::new(egl::get_proc_address),
            gles::Renderer::new(egl::get_proc_address)?,
        )
    };
    println!("\n| GLES | Median | ÷ a frame without, timed with `glFinish` |\n|---|---|---|");
    for scene in [Scene::Fill, Scene::City] {
        let moment =
            Moment { scene, shadows: true, mistakes: Vec::new(), seconds: 0.0, cars: Vec::new() };
        let mut finished_ms = |gpu_blocks| {
            tilescope::set("gpu_blocks", gpu_blocks).expect("a valid setting");
            let start = Instant::now();
            renderer.draw(&mut overlay, SIZE_PX, &moment).expect("a scene with nothing to set up");
            renderer.finish();
            let elapsed_ms = start.elapsed().as_secs_f64() * 1e3;
            overlay.begin_frame();
            elapsed_ms
        };
        let [off_ms, on_ms] = shuffled_rounds(FRAMES, |which| finished_ms(["off", "on"][which]));
        let print = |what: &str, times_ms: Vec<f64>| {
            let ratio = ratio_text(&times_ms, &off_ms);
            println!("| {what} | {:.1} ms | {ratio} |", median(times_ms));
        };
        if scene == Scene::Fill {
            let blocks = recorded.update().spans(SpanKind::GpuBlock);
            let blocks_ms = blocks.iter().map(|it| clock::to_ms(it.1.duration_ns()));
            print("Block round the fill pass", blocks_ms.collect());
        }
        print(&format!("{scene:?} frame with its blocks"), on_ms);
    }
    Ok(())
}
