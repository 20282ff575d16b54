//! The overlay as a guest on the host's device.

use tilescope::{Input, View};
use tilescope_sampler::clock;
use tilescope_testkit::{Recorded, Tree};

use crate::host::{Backend, Host, PLAIN, Pass, on, on_a_new_thread, stop_the_clock};

#[test]
fn it_takes_input_only_where_it_shows_and_leaves_no_pixel_when_hidden() {
    on(Backend::Vulkan, &[], |host| {
        let mut overlay = host.overlay();
        assert!(host.frame(&mut overlay, PLAIN).shows_hud());
        let mut click = |x, y| {
            let is_taken = overlay.input(Input::PointerDown { x, y });
            overlay.input(Input::PointerUp { x, y });
            is_taken
        };
        assert!(!click(470.0, 310.0) && click(20.0, 20.0));
        host.frame(&mut overlay, PLAIN);
        tilescope::set_view(View::Full);
        let full = host.frame(&mut overlay, PLAIN);
        tilescope::set_view(View::Off);
        let hidden = host.frame(&mut overlay, PLAIN);
        assert!(hidden.pixels.iter().all(|pixel| *pixel == [51, 153, 204, 255]));
        assert_ne!(full.at(470, 310), hidden.at(470, 310));
        assert!(!overlay.input(Input::PointerDown { x: 20.0, y: 20.0 }));
    });
}

#[test]
fn a_target_that_shrinks_below_the_picture_is_no_error() {
    on(Backend::Vulkan, &[], |host| {
        Recorded::start("position=bottom-right");
        let mut overlay = host.overlay();
        let large = Pass { size_px: [2048, 2048], ..PLAIN };
        assert!(host.frame(&mut overlay, large).shows_hud());
        let tiny = Pass { size_px: [1, 1], ..PLAIN };
        let view = host.submit_frame(&mut host.overlay(), tiny);
        let mut encoder = host.device.create_command_encoder(&Default::default());
        overlay.draw_to_view(&mut encoder, &view, tiny.target());
        host.queue.submit([encoder.finish()]);
        assert!(host.frame(&mut overlay, PLAIN).shows_hud());
    });
}

#[test]
fn a_format_that_cannot_blend_is_a_warning_and_not_the_hosts_error() {
    on(Backend::Vulkan, &["cannot be drawn"], |host| {
        let mut overlay = host.overlay();
        for _ in 0..3 {
            host.frame(&mut overlay, Pass { format: wgpu::TextureFormat::Rgba8Uint, ..PLAIN });
        }
        assert_eq!(serde_json::to_value(tilescope::summary()).unwrap()["frames"], 3);
        assert!(!overlay.input(Input::PointerDown { x: 20.0, y: 20.0 }));
    });
}

#[test]
fn a_lost_device_keeps_the_history() {
    on(Backend::Vulkan, &["device is lost"], |host| {
        stop_the_clock();
        let empty = Tree::new();
        Recorded::start(&format!("root={}", empty.path().display()));
        let mut overlay = host.overlay();
        let bare = host.frame(&mut overlay, PLAIN);
        tilescope::counter!("particles", 12_400);
        clock::script(clock::now_ns() + 20 * clock::MILLISECOND_NS);
        host.frame(&mut overlay, PLAIN);
        let before = host.frame(&mut overlay, PLAIN);
        assert_ne!(before, bare);

        host.device.destroy();
        on_a_new_thread(|| host.submit_frame(&mut overlay, PLAIN));
        let host = Host::new(Backend::Vulkan, wgpu::Features::empty());
        overlay.set_device(&host.device, &host.queue);
        assert_eq!(host.frame(&mut overlay, PLAIN), before);
    });
}
