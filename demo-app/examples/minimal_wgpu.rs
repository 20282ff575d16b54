//! The least that shows the overlay on wgpu. It needs no display, and prints what it measured:
//! `cargo run -p tilescope-demo --features wgpu --example minimal_wgpu`.

use tilescope::wgpu_30::{Overlay, Target};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Any app's own set-up. With a window, the view is that of the surface's texture.
    let adapter =
        pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let (format, width, height) = (wgpu::TextureFormat::Rgba8UnormSrgb, 640, 480);
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, ..Default::default() },
        format,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
        dimension: wgpu::TextureDimension::D2,
        mip_level_count: 1,
        sample_count: 1,
        view_formats: &[],
    });
    let view = texture.create_view(&Default::default());

    let mut overlay = Overlay::new(&device, &queue);
    for frame in 0..1000 {
        overlay.begin_frame();
        tilescope::counter!("frame", frame);
        let mut encoder = device.create_command_encoder(&Default::default());
        {
            tilescope::block!("scene");
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                    view: &view,
                    ops: wgpu::Operations::default(),
                    depth_slice: None,
                    resolve_target: None,
                })],
                ..Default::default()
            });
            overlay.draw(&mut pass, Target::new(format, width, height));
        }
        queue.submit([encoder.finish()]);
        device.poll(wgpu::PollType::wait_indefinitely())?; // With a window, present here.
    }
    println!("{}", tilescope::summary().ok_or("sampling is off")?);
    Ok(())
}
