//! On Vulkan, a GPU block round the demo's fill pass, against waiting for the device.

#![allow(dead_code)]

#[path = "../src/city.rs"]
mod city;
#[path = "../src/with_wgpu/renderer.rs"]
mod renderer;
#[allow(dead_code)]
#[path = "../src/scene.rs"]
mod scene;
#[path = "../src/with_wgpu/textures.rs"]
mod textures;

use std::time::Instant;

use scene::{Moment, Scene};
use tilescope::wgpu_30::{Overlay, Target};
use tilescope_sampler::clock;
use tilescope_sampler::model::SpanKind;
use tilescope_testkit::{Recorded, median, ratio_text, shuffled_rounds};

const SIZE_PX: [u32; 2] = [1280, 720];
const FRAMES: usize = 100;

fn main() -> anyhow::Result<()> {
    let mut recorded = Recorded::start("view=off");
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: wgpu::Backends::VULKAN,
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let required_features = wgpu::Features::TIMESTAMP_QUERY;
    let wanted = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&wanted))?;
    let format = wgpu::TextureFormat::Rgba8Unorm;
    let view = textures::attachment(&device, format, SIZE_PX, 1, wgpu::TextureUsages::empty());
    let target = Target::new(format, SIZE_PX[0], SIZE_PX[1]).depth_stencil(renderer::DEPTH);
    let mut renderer = renderer::Renderer::new(&device, &queue, format);
    let mut overlay = Overlay::new(&device, &queue);
    let moment = Moment {
        scene: Scene::Fill,
        shadows: false,
        mistakes: Vec::new(),
        seconds: 0.0,
        cars: Vec::new(),
    };
    let wait = || device.poll(wgpu::PollType::wait_indefinitely()).expect("the device works");

    let mut waited_ms = |gpu_blocks| {
        tilescope::set("gpu_blocks", gpu_blocks).expect("a valid setting");
        overlay.begin_frame();
        let mut encoder = device.create_command_encoder(&Default::default());
        let (mut pass, _) = renderer.draw(&mut overlay, &mut encoder, &view, &moment);
        overlay.draw(&mut pass, target);
        drop(pass);
        let commands = encoder.finish();
        wait();
        let start = Instant::now();
        queue.submit([commands]);
        wait();
        start.elapsed().as_secs_f64() * 1e3
    };
    let [off_ms, on_ms] = shuffled_rounds(FRAMES, |which| waited_ms(["off", "on"][which]));
    let blocks = recorded.update().spans(SpanKind::GpuBlock);
    let blocks_ms = blocks.iter().map(|it| clock::to_ms(it.1.duration_ns())).collect();
    println!("\n| wgpu on Vulkan | Median | ÷ the plain pass, waited for |\n|---|---|---|");
    for (what, times_ms) in
        [("Block round the fill pass", blocks_ms), ("The pass with its block", on_ms)]
    {
        let ratio = ratio_text(&times_ms, &off_ms);
        println!("| {what} | {:.1} ms | {ratio} |", median(times_ms));
    }
    Ok(())
}
