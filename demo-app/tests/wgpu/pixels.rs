//! The wgpu painter against the GLES one.

use tilescope_sampler::clock::{self, MILLISECOND_NS};
use tilescope_testkit::egl::{self, Api, Context, Format};
use tilescope_testkit::{Image, Recorded, Tree};
use wgpu::TextureFormat::{Bgra8Unorm, Bgra8UnormSrgb, Depth24PlusStencil8, Rgba8UnormSrgb};

use crate::host::{
    BACKGROUND, Backend, Host, PLAIN, Pass, SIZE_PX, on, on_a_new_thread, stop_the_clock,
};

/// In levels of 255, for the worst channel of the worst pixel.
const TOLERANCE: u8 = 2;

fn gles_frame(overlay: &mut tilescope::Overlay, is_srgb: bool) -> Image {
    on_a_new_thread(|| {
        let context =
            Context::with(Api::Es, if is_srgb { Format::Srgb } else { Format::Rgba8 }, SIZE_PX);
        let target = tilescope::Target::window(SIZE_PX[0], SIZE_PX[1]);
        overlay.wait_for_picture(target);
        overlay.begin_frame();
        context.clear(BACKGROUND);
        overlay.draw(target);
        overlay.context_lost();
        context.read()
    })
}

fn matches_gles(host: Host) {
    stop_the_clock();
    // With no /proc to read, the loads stay the same from one picture to the next.
    let empty = Tree::new();
    Recorded::start(&format!("root={},view=off,hud=standard", empty.path().display()));
    // SAFETY: a context is current whenever the overlay is visible.
    let mut gles = unsafe { tilescope::Overlay::new(egl::get_proc_address) };
    let mut overlay = host.overlay();
    let mut encoder = host.device.create_command_encoder(&Default::default());
    let view = host.submit_frame(&mut host.overlay(), PLAIN);
    for frame in 0..40 {
        gles.begin_frame();
        overlay.begin_frame();
        tilescope::counter!("particles", 12_400);
        {
            tilescope::block!("physics");
            clock::script(clock::now_ns() + (15 + frame % 4) * MILLISECOND_NS);
        }
        on_a_new_thread(|| {
            gles.draw(tilescope::Target::window(SIZE_PX[0], SIZE_PX[1]));
            overlay.draw_to_view(&mut encoder, &view, PLAIN.target());
        });
    }

    let multisampled = Pass { samples: 4, depth_stencil: Some(Depth24PlusStencil8), ..PLAIN };
    for (settings, pass) in [
        ("view=hud", PLAIN),
        ("position=bottom-right", Pass { format: Rgba8UnormSrgb, ..PLAIN }),
        ("rotate=90", multisampled),
        ("rotate=180", Pass { format: Rgba8UnormSrgb, ..multisampled }),
        ("rotate=270", Pass { format: Bgra8Unorm, is_closed_first: true, ..PLAIN }),
        ("rotate=0,scale=1.5", Pass { format: Bgra8UnormSrgb, ..PLAIN }),
        ("scale=1,view=full", PLAIN),
    ] {
        for (key, value) in settings.split(',').filter_map(|entry| entry.split_once('=')) {
            tilescope::set(key, value).unwrap();
        }
        let expected = gles_frame(&mut gles, pass.format.is_srgb());
        let image = host.frame(&mut overlay, pass);
        let difference = image.difference(&expected);
        assert!(image.pixels.iter().filter(|pixel| pixel[2] < 80).count() > 10_000, "{settings}");
        assert!(difference <= TOLERANCE, "{settings}, {pass:?}: off by {difference}");
    }
}

#[test]
fn vulkan_matches_gles() {
    on(Backend::Vulkan, &[], matches_gles);
}

#[test]
fn desktop_gl_matches_gles() {
    on(Backend::DesktopGl, &[], matches_gles);
}

#[test]
fn es_3_0_matches_gles() {
    on(Backend::Es, &[], matches_gles);
}
