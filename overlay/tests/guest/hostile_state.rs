use tilescope_testkit::egl::Api;
use tilescope_testkit::hostile::{self, BACKGROUND};

use crate::*;

fn run_table(api: Api, environment: &[(&str, &str)], least_rows: usize) {
    with_stopped_clock(environment, || {
        let mut clean_run = Vec::new();
        let mut rows = 0;
        for host in hostile::hosts(api) {
            let target = window(&host.context);
            let mut overlay = None;
            host.admit("creation", || overlay = Some(overlay_with(logging_loader::loader)));
            let mut overlay = overlay.unwrap();
            // A new scale needs new glyphs.
            let phases = [
                ("the first frame", Some(1.0)),
                ("a steady frame", None),
                ("an atlas update", Some(1.25)),
            ];
            for (index, (phase, scale)) in phases.into_iter().enumerate() {
                let mut area = None;
                let image = host.admit(phase, || {
                    if let Some(scale) = scale {
                        tilescope::set("scale", scale).unwrap();
                        overlay.wait_for_picture(target);
                    }
                    area = overlay.begin_frame();
                    overlay.draw(target);
                });
                if rows == 0 {
                    assert!(image.shows_hud());
                    clean_run.push(image.clone());
                }
                assert!(pixels_outside(&image, area).all(|pixel| pixel == BACKGROUND));
                assert_eq!(area.is_none(), host.forbids_drawing, "{}", host.name);
                assert!(
                    host.forbids_drawing || image == clean_run[index],
                    "{phase} differs with {}",
                    host.name
                );
            }
            host.admit("destruction", || overlay.destroy());
            rows += 1;
        }
        assert!(rows >= least_rows, "only {rows} rows ran");
    });
}

#[test]
fn on_es_3() {
    run_table(Api::Es, &[], 35);
}

#[test]
fn on_es_2() {
    run_table(Api::Es, &[ES_2], 25);
}

#[test]
fn on_es_2_without_vertex_arrays() {
    // Mesa cannot be told to drop that extension.
    logging_loader::HIDDEN_EXTENSION.set(Some("GL_OES_vertex_array_object"));
    run_table(Api::Es, &[ES_2], 25);
}

#[test]
fn on_desktop_core() {
    run_table(Api::DesktopCore, &[], 35);
}

#[test]
fn on_desktop_compatibility() {
    run_table(Api::DesktopCompatibility, &[], 36);
}

#[test]
fn all_16_colour_masks_are_opened_and_restored() {
    use glow::HasContext as _;
    with_stopped_clock(&[], || {
        let (context, mut overlay) = (Context::new([320, 200]), overlay());
        let expected = frame(&context, &mut overlay);
        for bits in 0..16 {
            let mask = [1, 2, 4, 8].map(|bit| bits & bit != 0);
            context.aside(|| context.clear(GREY));
            // SAFETY: the context is current.
            unsafe {
                context.gl.color_mask(mask[0], mask[1], mask[2], mask[3]);
                overlay.wait_for_picture(window(&context));
                overlay.begin_frame();
                overlay.draw(window(&context));
                assert_eq!(context.gl.get_parameter_bool_array(glow::COLOR_WRITEMASK), mask);
            }
            assert_eq!(context.read(), expected);
        }
    });
}

#[test]
fn nothing_of_ours_goes_into_a_display_list_that_the_host_is_making() {
    use tilescope_testkit::{egl::Format, gl};
    const COMPILE: u32 = 0x1300;
    with_stopped_clock(&[], || {
        let context = Context::with(Api::DesktopCompatibility, Format::Rgba8, [320, 200]);
        let mut overlay = overlay();
        assert!(frame(&context, &mut overlay).shows_hud());
        overlay.wait_for_picture(window(&context));
        context.clear(GREY);
        let plain = context.read();
        // SAFETY: the context is current, and these calls take only values.
        unsafe {
            gl!(NewList(1 => u32, COMPILE => u32));
            overlay.begin_frame();
            overlay.draw(window(&context));
            gl!(EndList());
            gl!(CallList(1 => u32));
        }
        assert_eq!(context.read(), plain);
        assert!(frame(&context, &mut overlay).shows_hud());
    });
}
