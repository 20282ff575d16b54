//! Contexts, surfaces and sessions that come and go.

use glow::HasContext as _;
use tilescope_testkit::gl;

use crate::logging_loader::{loader, take_log};
use crate::*;

fn live_objects() -> usize {
    // SAFETY: a context is current.
    let is_live = |name: u32| unsafe {
        [
            gl!(IsTexture(name => u32) -> u8),
            gl!(IsBuffer(name => u32) -> u8),
            gl!(IsProgram(name => u32) -> u8),
            gl!(IsShader(name => u32) -> u8),
            gl!(IsFramebuffer(name => u32) -> u8),
            gl!(IsVertexArray(name => u32) -> u8),
        ]
    };
    (1..200).flat_map(is_live).filter(|live| *live != 0).count()
}

#[test]
fn a_hundred_new_contexts_keep_the_history_and_the_dead_get_no_call() {
    with_stopped_clock(&[], || {
        let mut overlay = overlay_with(loader);
        tilescope::mark!("before the first loss");
        let mut first = None;
        for _ in 0..100 {
            let context = Context::new([320, 200]);
            let image = frame(&context, &mut overlay);
            assert!(image.pixels.contains(&[255, 92, 92, 255]), "the mark is on the graph");
            assert_eq!(&image, first.get_or_insert_with(|| image.clone()));
            drop(context);
            take_log();
            overlay.context_lost();
            assert_eq!(take_log(), []);
        }
    });
}

#[test]
fn dropping_calls_nothing_and_destroying_deletes_everything() {
    with_stopped_clock(&[], || {
        let (context, mut overlay) = (Context::new([320, 200]), overlay_with(loader));
        frame(&context, &mut overlay);
        frame(&context, &mut overlay);
        let objects = live_objects();
        for step in 0..40 {
            tilescope::set("scale", 0.5 + f64::from(step % 7) / 10.0).unwrap();
            frame_over(GREY, &context, &mut overlay, Target::window(200 + step, 150 + step));
        }
        assert_eq!(live_objects(), objects);
        overlay.destroy();
        assert_eq!(live_objects(), 0);

        let mut overlay = overlay_with(loader);
        frame(&context, &mut overlay);
        take_log();
        drop(overlay);
        assert_eq!(take_log(), []);
    });
}

#[test]
fn one_contexts_clean_up_spares_the_same_names_in_another() {
    with_stopped_clock(&[], || {
        let (first, mut doomed) = (Context::new([320, 200]), overlay());
        frame(&first, &mut doomed);
        let (second, mut survivor) = (Context::new([320, 200]), overlay());
        let image = frame(&second, &mut survivor);
        let objects = live_objects();
        drop((doomed, first));
        assert_eq!(live_objects(), objects);
        assert_eq!(frame(&second, &mut survivor), image);
    });
}

#[test]
fn the_rates_of_two_surfaces_on_two_threads_are_not_added() {
    with_stopped_clock(&[], || {
        for (period_ms, size_px) in [(20, [320, 200]), (50, [400, 300])] {
            let present = move || {
                let (context, mut overlay) = (Context::new(size_px), overlay());
                for number in 0..=1000 / period_ms {
                    clock::script(clock::SECOND_NS + number * period_ms * clock::MILLISECOND_NS);
                    overlay.begin_frame();
                    overlay.draw(window(&context));
                }
                assert!(frame(&context, &mut overlay).shows_hud());
            };
            std::thread::spawn(present).join().unwrap();
        }
        let summary: serde_json::Value =
            serde_json::from_str(&tilescope::summary().unwrap().to_json()).unwrap();
        assert_eq!(summary["fps"], 50.0);
    });
}

#[test]
fn the_overlay_follows_a_shutdown_and_a_new_start() {
    with_stopped_clock(&[], || {
        let (context, mut overlay) = (Context::new([320, 200]), overlay());
        assert!(frame(&context, &mut overlay).shows_hud());
        tilescope::shutdown();
        assert!(!frame(&context, &mut overlay).shows_hud());
        assert!(tilescope::start(tilescope::Settings::new()));
        assert!(frame(&context, &mut overlay).shows_hud());
    });
}

#[test]
fn an_empty_or_incomplete_target_is_skipped_without_an_error() {
    with_stopped_clock(&[], || {
        let (context, mut overlay) = (Context::new([320, 200]), overlay());
        frame(&context, &mut overlay);
        // SAFETY: the context is current.
        unsafe {
            let empty = context.gl.create_framebuffer().unwrap().0.get();
            for target in [Target::window(0, 0), Target::framebuffer(empty, 320, 200)] {
                assert!(!frame_over(GREY, &context, &mut overlay, target).0.shows_hud());
                assert_eq!(context.gl.get_error(), glow::NO_ERROR);
            }
        }
    });
}
