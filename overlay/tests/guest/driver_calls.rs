//! The timed loader.

use glow::HasContext as _;
use tilescope_sampler::model::{Catalog, Frame, Span, SpanKind};
use tilescope_sampler::session;
use tilescope_testkit::egl;

use crate::*;

/// Records a frame with an offscreen pass, an upload, a fence and a read-back.
fn record_one_frame() -> (Catalog, Vec<Span>, Frame) {
    use glow::{FRAMEBUFFER, RGBA, TEXTURE_2D, UNSIGNED_BYTE};
    let context = Context::new([320, 200]);
    // SAFETY: the context is current, and each slice has the size that its call states.
    unsafe {
        let mut loader = tilescope::timed_loader(egl::get_proc_address);
        let gl = glow::Context::from_loader_function_cstr(&mut loader);
        let mut overlay = overlay_with(loader);
        frame(&context, &mut overlay);
        tilescope::summary();
        let feed = session::current().unwrap().subscribe();
        overlay.wait_for_picture(window(&context));
        overlay.begin_frame();

        gl.use_program(Some(timed_app::link(&gl)));
        let texture = gl.create_texture().ok();
        gl.bind_texture(TEXTURE_2D, texture);
        let texels = glow::PixelUnpackData::Slice(Some(&[0; 8 * 4 * 4]));
        gl.tex_image_2d(TEXTURE_2D, 0, glow::RGBA8 as i32, 8, 4, 0, RGBA, UNSIGNED_BYTE, texels);
        gl.bind_framebuffer(FRAMEBUFFER, gl.create_framebuffer().ok());
        gl.framebuffer_texture_2d(FRAMEBUFFER, glow::COLOR_ATTACHMENT0, TEXTURE_2D, texture, 0);
        (0..4).for_each(|_| gl.draw_arrays(glow::POINTS, 0, 5));
        gl.bind_framebuffer(FRAMEBUFFER, None);
        gl.draw_arrays_instanced(glow::POINTS, 0, 5, 2);
        let fence = gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0).unwrap();
        gl.client_wait_sync(fence, glow::SYNC_FLUSH_COMMANDS_BIT, 0);
        gl.read_pixels(
            0,
            0,
            2,
            1,
            RGBA,
            UNSIGNED_BYTE,
            glow::PixelPackData::Slice(Some(&mut [0; 8])),
        );
        overlay.draw(window(&context));
        assert_eq!(gl.get_error(), glow::NO_ERROR);
        tilescope::summary();

        let (mut catalog, mut spans, mut frames) = (Catalog::default(), Vec::new(), Vec::new());
        for batch in feed.try_iter() {
            batch.definitions.iter().for_each(|definition| _ = catalog.apply(definition));
            spans.extend(&batch.spans);
            frames.extend(&batch.frames);
        }
        assert_eq!(frames.len(), 1);
        (catalog, spans, frames[0])
    }
}

#[test]
fn expensive_calls_become_spans_and_draws_to_one_target_merge() {
    with_stopped_clock(&[], || {
        use SpanKind::*;
        let (catalog, spans, frame) = record_one_frame();
        let seen: Vec<_> =
            spans.iter().map(|span| (catalog.name(span.name), span.kind, span.count)).collect();
        let expected = [
            ("glCompileShader", Compile, 0),
            ("glCompileShader", Compile, 0),
            ("glLinkProgram", Compile, 0),
            ("glTexImage2D", Upload, 128),
            ("glBindFramebuffer", BindFramebuffer, 0),
            ("glDrawArrays", FirstDraw, 1),
            ("glDrawArrays", Draw, 3),
            ("glBindFramebuffer", BindFramebuffer, 0),
            ("glDrawArraysInstanced", Draw, 1),
            ("glFenceSync", CreateFence, 0),
            ("glClientWaitSync", Wait, 0),
            ("glReadPixels", ReadBack, 8),
        ];
        assert_eq!(seen, expected);
        assert_eq!((frame.draws, frame.vertices, frame.upload_bytes), (5, 30, 128));

        let target = |span: Span| {
            catalog.targets.get(&span.target).map(|it| (it.width_px, it.height_px, &*it.format))
        };
        assert_eq!(target(spans[6]), Some((8, 4, "RGBA8")));
        assert_eq!(target(spans[8]), Some((320, 200, "RGBA8")));
        assert_eq!(catalog.programs[&spans[6].program].shaders, []);
    });
}

#[test]
fn all_calls_and_shaders_are_kept_when_asked() {
    with_stopped_clock(&[("TILESCOPE", "driver_calls=all,shaders=on")], || {
        let (catalog, spans, _) = record_one_frame();
        let named =
            |name| spans.iter().filter(|span| catalog.name(span.name) == name).collect::<Vec<_>>();
        assert_eq!((named("glDrawArrays").len(), named("glUseProgram").len()), (4, 1));
        let program = &catalog.programs[&named("glDrawArrays")[0].program];
        assert_eq!(program.shaders[0], ("vertex".into(), timed_app::VERTEX.into()));
    });
}

#[test]
fn with_spans_off_the_counts_remain() {
    with_stopped_clock(&[("TILESCOPE", "driver_calls=off")], || {
        let (_, spans, frame) = record_one_frame();
        assert_eq!((spans.len(), frame.draws), (0, 5));
    });
}

#[test]
fn each_call_is_filed_as_what_it_is() {
    timed_app::with_app(&[], "driver_calls=all", |app, recorded| {
        use SpanKind::*;
        let gl = &app.gl;
        // SAFETY: the context is current.
        unsafe {
            gl.clear(glow::COLOR_BUFFER_BIT);
            gl.invalidate_framebuffer(glow::FRAMEBUFFER, &[glow::DEPTH]);
            let texture = gl.create_texture().ok();
            gl.bind_texture(glow::TEXTURE_2D, texture);
            timed_app::tex_image(gl, 4, None);
            gl.generate_mipmap(glow::TEXTURE_2D);
            gl.bind_framebuffer(glow::DRAW_FRAMEBUFFER, gl.create_framebuffer().ok());
            gl.framebuffer_texture_2d(
                glow::DRAW_FRAMEBUFFER,
                glow::COLOR_ATTACHMENT0,
                glow::TEXTURE_2D,
                texture,
                0,
            );
            gl.blit_framebuffer(0, 0, 4, 4, 0, 0, 4, 4, glow::COLOR_BUFFER_BIT, glow::NEAREST);
            gl.flush();
        }
        recorded.update();
        for (kind, name) in [
            (Clear, "glClear"),
            (Invalidate, "glInvalidateFramebuffer"),
            (Allocate, "glTexImage2D"),
            (GenerateMipmap, "glGenerateMipmap"),
            (Attach, "glFramebufferTexture2D"),
            (Blit, "glBlitFramebuffer"),
            (Flush, "glFlush"),
            (UseProgram, "glUseProgram"),
        ] {
            assert_eq!(Vec::from_iter(recorded.spans(kind).iter().map(|it| it.0)), [name]);
        }
    });
}
