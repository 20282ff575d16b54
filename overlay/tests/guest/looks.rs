//! What reaches the screen, and what a tap does.

use tilescope::{Input, View};
use tilescope_testkit::egl::{Api, Format};
use tilescope_testkit::wait_for;

use crate::*;

fn same_colours_on_every_format(environment: &[(&str, &str)], states_srgb: bool) {
    with_stopped_clock(environment, || {
        let draw = |format| {
            let context = Context::with(Api::Es, format, [320, 200]);
            let is_stated = states_srgb && format == Format::Srgb;
            let target = if is_stated { window(&context).srgb() } else { window(&context) };
            frame_over([0.0, 0.0, 0.0, 1.0], &context, &mut overlay(), target).0
        };
        let plain = draw(Format::Rgba8);
        assert!(plain.shows_hud());
        assert!(plain.difference(&draw(Format::Srgb)) <= 2);
        assert!(plain.difference(&draw(Format::Rgb565)) <= 8);
    });
}

#[test]
fn es_3_finds_out_about_srgb_itself() {
    same_colours_on_every_format(&[], false);
}

#[test]
fn es_2_is_told_about_srgb() {
    same_colours_on_every_format(&[ES_2], true);
}

#[test]
fn desktop_gl_follows_the_hosts_srgb_switch() {
    use glow::HasContext as _;
    with_stopped_clock(&[], || {
        let context = Context::with(Api::DesktopCore, Format::Srgb, [320, 200]);
        let mut overlay = overlay();
        let mut draw =
            || frame_over([0.0, 0.0, 0.0, 1.0], &context, &mut overlay, window(&context)).0;
        let unconverted = draw();
        // SAFETY: the context is current.
        unsafe { context.gl.enable(glow::FRAMEBUFFER_SRGB) };
        assert!(unconverted.shows_hud() && unconverted.difference(&draw()) <= 2);
    });
}

#[test]
fn alpha_never_falls_and_changes_only_under_the_overlay() {
    with_stopped_clock(&[], || {
        let (context, mut overlay) = (Context::new([320, 200]), overlay());
        for alpha in [255, 128, 0] {
            let background = [0.0, 0.0, 0.0, f32::from(alpha) / 255.0];
            let (image, area) = frame_over(background, &context, &mut overlay, window(&context));
            assert!(image.shows_hud() && image.pixels.iter().all(|pixel| pixel[3] >= alpha));
            assert!(pixels_outside(&image, area).all(|pixel| pixel[3] == alpha));
        }
    });
}

#[test]
fn each_rotation_is_the_last_turned_clockwise_in_every_corner() {
    with_stopped_clock(&[], || {
        let (context, mut overlay) = (Context::new([400, 400]), overlay());
        for position in ["top-left", "top-right", "bottom-left", "bottom-right"] {
            tilescope::set("position", position).unwrap();
            let images = [0, 90, 180, 270].map(|degrees| {
                tilescope::set("rotate", degrees).unwrap();
                frame(&context, &mut overlay)
            });
            let x = if position.ends_with("left") { 20 } else { 380 };
            let y = if position.starts_with("top") { 8 } else { 391 };
            assert!(images[0].at(x, y)[0] < 64, "{position}");
            for pair in images.windows(2) {
                let pixels = (0..400 * 400).map(|index| pair[0].at(index / 400, 399 - index % 400));
                assert_eq!(pair[1], Image { width: 400, height: 400, pixels: pixels.collect() });
            }
        }
    });
}

#[test]
fn changing_the_scale_and_back_gives_the_first_image() {
    with_stopped_clock(&[], || {
        let (context, mut overlay) = (Context::new([640, 400]), overlay());
        let [first, doubled, last] = [1, 2, 1].map(|scale| {
            tilescope::set("scale", scale).unwrap();
            frame(&context, &mut overlay)
        });
        assert_ne!(first, doubled);
        assert_eq!(first, last);
    });
}

#[test]
fn hiding_reports_the_old_area_once_for_the_host_to_repaint() {
    with_stopped_clock(&[], || {
        let (context, mut overlay) = (Context::new([320, 200]), overlay());
        let mut area = || frame_over(GREY, &context, &mut overlay, window(&context)).1;
        let shown = area();
        assert!(shown.is_some());
        tilescope::toggle();
        assert_eq!([area(), area()], [shown, None]);
    });
}

#[test]
fn new_pictures_arrive_with_no_waiting() {
    in_own_process(&[], || {
        let (context, mut overlay) = (Context::new([320, 200]), overlay());
        frame(&context, &mut overlay);
        tilescope::mark!("now");
        wait_for("the mark", || {
            tilescope::mark!("again");
            overlay.begin_frame();
            context.clear(GREY);
            overlay.draw(window(&context));
            let image = context.read();
            assert!(image.shows_hud(), "no frame is without the HUD");
            image.pixels.contains(&[255, 92, 92, 255]).then_some(())
        });
    });
}

#[test]
fn a_tap_on_a_rotated_hud_opens_the_full_view() {
    with_stopped_clock(&[("TILESCOPE", "rotate=180")], || {
        let (context, mut overlay) = (Context::new([480, 272]), overlay());
        frame(&context, &mut overlay);
        assert!(!overlay.input(Input::TouchDown { id: 1, x: 20.0, y: 20.0 }));
        assert!(overlay.input(Input::TouchDown { id: 2, x: 400.0, y: 250.0 }));
        assert!(overlay.input(Input::TouchUp { id: 2, x: 400.0, y: 250.0 }));
        frame(&context, &mut overlay);
        assert_eq!(tilescope::view(), View::Full);
    });
}
