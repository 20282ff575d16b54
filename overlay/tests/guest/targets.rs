//! Which target and program a draw is filed under, as objects and contexts come and go.

use glow::{COLOR_ATTACHMENT0, FRAMEBUFFER, HasContext as _, TEXTURE_2D};
use tilescope_sampler::model::SpanKind;

use crate::timed_app::{App, link, tex_image, timed_gl, with_app};
use crate::*;

const WINDOW: &str = "0: 320x200 RGBA8";

fn new_texture(gl: &glow::Context, side_px: i32) -> glow::Texture {
    // SAFETY: a context is current, here and in the rest of this file.
    let texture =
        unsafe { gl.create_texture().inspect(|it| gl.bind_texture(TEXTURE_2D, Some(*it))) };
    tex_image(gl, side_px, None);
    texture.unwrap()
}

fn draw_into(gl: &glow::Context, texture: glow::Texture) -> glow::Framebuffer {
    // SAFETY: as above.
    unsafe {
        let framebuffer = gl.create_framebuffer().unwrap();
        gl.bind_framebuffer(FRAMEBUFFER, Some(framebuffer));
        gl.framebuffer_texture_2d(FRAMEBUFFER, COLOR_ATTACHMENT0, TEXTURE_2D, Some(texture), 0);
        framebuffer
    }
}

#[test]
fn deleting_the_bound_framebuffer_binds_the_window() {
    with_app(&[], "", |app, recorded| {
        let framebuffer = draw_into(&app.gl, new_texture(&app.gl, 8));
        assert_eq!(app.target(recorded), "1: 8x8 RGBA");
        // SAFETY: as above.
        unsafe { app.gl.delete_framebuffer(framebuffer) };
        assert_eq!(app.target(recorded), WINDOW);
    });
}

#[test]
fn a_deleted_texture_leaves_the_bound_framebuffer_and_lives_on_in_another() {
    with_app(&[], "", |app, recorded| {
        let gl = timed_gl();
        let texture = new_texture(&gl, 8);
        let unbound = draw_into(&gl, texture);
        draw_into(&gl, texture);
        // SAFETY: as above.
        unsafe {
            let depth = gl.create_renderbuffer().ok();
            gl.bind_renderbuffer(glow::RENDERBUFFER, depth);
            gl.renderbuffer_storage(glow::RENDERBUFFER, glow::DEPTH24_STENCIL8, 16, 16);
            gl.framebuffer_renderbuffer(
                FRAMEBUFFER,
                glow::DEPTH_STENCIL_ATTACHMENT,
                glow::RENDERBUFFER,
                depth,
            );
            assert_eq!(app.target(recorded), "2: 8x8 RGBA");
            gl.delete_texture(texture);
            assert_eq!(app.target(recorded), "2: 16x16 DEPTH24_STENCIL8");
            // The name now means another texture.
            gl.bind_texture(TEXTURE_2D, Some(texture));
            tex_image(&gl, 2, None);
            gl.bind_framebuffer(FRAMEBUFFER, Some(unbound));
        }
        assert_eq!(app.target(recorded), "1: 8x8 RGBA");
    });
}

#[test]
fn a_layer_of_a_smaller_level_on_a_later_attachment_is_followed() {
    with_app(&[], "", |app, recorded| {
        let gl = &app.gl;
        // SAFETY: as above.
        unsafe {
            let array = gl.create_texture().ok();
            gl.bind_texture(glow::TEXTURE_2D_ARRAY, array);
            gl.tex_storage_3d(glow::TEXTURE_2D_ARRAY, 3, glow::RG8, 32, 16, 2);
            gl.bind_framebuffer(FRAMEBUFFER, gl.create_framebuffer().ok());
            gl.framebuffer_texture_layer(FRAMEBUFFER, glow::COLOR_ATTACHMENT2, array, 2, 1);
        }
        assert_eq!(app.target(recorded), "1: 8x4 RG8");
    });
}

#[test]
fn the_same_names_in_two_contexts_are_different_objects() {
    with_app(&[], "", |first, recorded| {
        draw_into(&first.gl, new_texture(&first.gl, 8));
        let mut second = App::new([100, 50]);
        assert_eq!(second.target(recorded), "0: 100x50 RGBA8");
        draw_into(&second.gl, new_texture(&second.gl, 2));
        assert_eq!(second.target(recorded), "1: 2x2 RGBA");
        first.resume();
        assert_eq!(first.target(recorded), "1: 8x8 RGBA");
        let programs = Vec::from_iter(recorded.spans_of(SpanKind::Draw).map(|draw| draw.program));
        assert_ne!(programs[1], programs[2]);

        // With no call of the overlay's to give a hint.
        second.context.make_current();
        second.draw();
        first.context.make_current();
        clock::script(clock::now_ns() + 20_000);
        assert_eq!(first.target(recorded), "1: 8x8 RGBA");
        let mut draws = Vec::from_iter(recorded.spans_of(SpanKind::Draw));
        assert_eq!(
            recorded.catalog.targets[&draws.swap_remove(draws.len() - 2).target].width_px,
            2
        );
    });
}

#[test]
fn what_a_loader_thread_makes_is_known_in_the_context_that_shares_it() {
    with_app(&[], "shaders=on", |app, recorded| {
        let mut made = None;
        app.context.on_loader_thread(|| {
            let gl = timed_gl();
            made = Some((new_texture(&gl, 8), link(&gl)));
            // SAFETY: as above.
            unsafe { gl.finish() };
        });
        let (texture, program) = made.unwrap();
        draw_into(&app.gl, texture);
        // SAFETY: as above.
        unsafe { app.gl.use_program(Some(program)) };
        app.draw();
        assert_eq!(app.target(recorded), "1: 8x8 RGBA");
        let first_draw = recorded.spans_of(SpanKind::FirstDraw).last().unwrap();
        let known = &recorded.catalog.programs[&first_draw.program];
        assert_eq!((known.gl_name, known.shaders.len()), (program.0.get(), 2));
    });
}

#[test]
fn nothing_is_lost_while_other_threads_keep_the_tables_busy() {
    with_app(&[], "driver_calls=all", |app, recorded| {
        let is_done = std::sync::atomic::AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let (_context, gl) = (Context::new([8, 8]), timed_gl());
                while !is_done.load(std::sync::atomic::Ordering::Relaxed) {
                    tex_image(&gl, 1, None);
                    std::thread::yield_now();
                }
            });
            for side_px in 1..=300 {
                draw_into(&app.gl, new_texture(&app.gl, side_px));
                app.draw();
            }
            is_done.store(true, std::sync::atomic::Ordering::Relaxed);
        });
        let draws = Vec::from_iter(recorded.update().spans_of(SpanKind::Draw));
        assert!(
            draws.iter().map(|draw| recorded.catalog.targets[&draw.target].width_px).eq(1..=300)
        );
    });
}
