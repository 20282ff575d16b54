//! A frame's counts are whole, or say that they are not.

use glow::{ARRAY_BUFFER, HasContext as _};
use tilescope_sampler::model::Partial;
use tilescope_testkit::egl;

use crate::timed_app::{App, tex_image, timed_gl, with_app};
use crate::*;

/// A function that glow lacks, through the timed loader.
fn timed<Function>(name: &CStr) -> Function {
    // SAFETY: each caller names the function's type.
    unsafe { std::mem::transmute_copy(&tilescope::timed_loader(egl::get_proc_address)(name)) }
}

fn bind_new_buffer(gl: &glow::Context, target: u32, bytes: i32) {
    // SAFETY: the context is current.
    unsafe {
        gl.bind_buffer(target, gl.create_buffer().ok());
        gl.buffer_data_size(target, bytes, glow::STREAM_DRAW);
    }
}

#[test]
fn multi_draws_count_their_vertices_and_indirect_ones_say_that_they_cannot() {
    with_app(&[], "", |app, recorded| {
        let multi_draw: extern "system" fn(u32, &[i32; 2], &[i32; 2], i32) =
            timed(c"glMultiDrawArraysEXT");
        multi_draw(glow::POINTS, &[0, 0], &[3, 4], 2);
        let frame = app.frame(recorded);
        assert_eq!((frame.draws, frame.vertices, frame.partial), (1, 7, Partial::NONE));
        assert_eq!(tilescope::figures().partial, [""; 0]);

        // SAFETY: the context is current.
        unsafe {
            app.gl.bind_vertex_array(app.gl.create_vertex_array().ok());
            bind_new_buffer(&app.gl, glow::DRAW_INDIRECT_BUFFER, 16);
            app.gl.buffer_sub_data_u8_slice(glow::DRAW_INDIRECT_BUFFER, 0, &[0; 16]);
            app.gl.draw_arrays_indirect_offset(glow::POINTS, 0);
        }
        app.draw();
        let frame = app.frame(recorded);
        assert_eq!((frame.draws, frame.vertices, frame.partial), (2, 1, Partial::VERTICES));
        assert_eq!(tilescope::figures().partial, ["vertices_per_frame"]);

        let empty = app.frame(recorded);
        assert_eq!((empty.has_counts(), empty.draws, empty.partial), (true, 0, Partial::NONE));
    });
}

#[test]
fn mapped_buffers_count_what_is_written_or_say_that_it_is_hidden() {
    with_app(&[], "", |app, recorded| {
        let mut uploaded = |map: &dyn Fn(&glow::Context)| {
            map(&app.gl);
            let frame = app.frame(recorded);
            // SAFETY: the context is current.
            unsafe { app.gl.unmap_buffer(ARRAY_BUFFER) };
            (frame.upload_bytes, frame.partial)
        };
        let range = |gl: &glow::Context, access| {
            // SAFETY: the context is current, and the memory is not touched.
            assert!(!unsafe { gl.map_buffer_range(ARRAY_BUFFER, 0, 600, access) }.is_null());
        };
        bind_new_buffer(&timed_gl(), ARRAY_BUFFER, 1000);
        assert_eq!(uploaded(&|gl| range(gl, glow::MAP_WRITE_BIT)), (600, Partial::NONE));
        assert_eq!(uploaded(&|gl| range(gl, glow::MAP_READ_BIT)), (0, Partial::NONE));
        let flush_a_part = |gl: &glow::Context| {
            range(gl, glow::MAP_WRITE_BIT | glow::MAP_FLUSH_EXPLICIT_BIT);
            // SAFETY: the context is current.
            unsafe { gl.flush_mapped_buffer_range(ARRAY_BUFFER, 0, 40) };
        };
        assert_eq!(uploaded(&flush_a_part), (40, Partial::NONE));
        let map_whole: extern "system" fn(u32, u32) -> usize = timed(c"glMapBufferOES");
        assert_eq!(
            uploaded(&|_| _ = map_whole(ARRAY_BUFFER, glow::WRITE_ONLY)),
            (1000, Partial::NONE)
        );

        let for_good = glow::MAP_WRITE_BIT | glow::MAP_PERSISTENT_BIT | glow::MAP_COHERENT_BIT;
        let storage: extern "system" fn(u32, isize, usize, u32) = timed(c"glBufferStorageEXT");
        storage(ARRAY_BUFFER, 1000, 0, for_good);
        assert_eq!(uploaded(&|gl| range(gl, for_good)), (0, Partial::UPLOAD_BYTES));
    });
}

#[test]
fn a_null_pointer_is_an_upload_only_from_an_unpack_buffer() {
    with_app(&[], "", |app, recorded| {
        tex_image(&app.gl, 8, None);
        assert_eq!(app.frame(recorded).upload_bytes, 0);
        bind_new_buffer(&app.gl, glow::PIXEL_UNPACK_BUFFER, 256);
        tex_image(&app.gl, 8, None);
        assert_eq!(app.frame(recorded).upload_bytes, 256);
    });
}

#[test]
fn es_2_is_asked_nothing_that_it_lacks() {
    let hidden =
        ("MESA_EXTENSION_OVERRIDE", "-GL_EXT_pixel_buffer_object -GL_NV_pixel_buffer_object");
    with_app(&[ES_2, hidden], "", |app, recorded| {
        tex_image(&app.gl, 8, None);
        assert_eq!(app.frame(recorded).upload_bytes, 0);
    });
}

#[test]
fn a_loader_threads_work_goes_into_the_next_frame() {
    with_app(&[], "", |app, recorded| {
        app.context.on_loader_thread(|| tex_image(&timed_gl(), 4, Some(&[0; 64])));
        assert_eq!(app.frame(recorded).upload_bytes, 64);
        assert_eq!(app.frame(recorded).upload_bytes, 0);
    });
}

#[test]
fn each_window_keeps_its_own_draws_while_the_thread_is_at_another() {
    with_app(&[], "", |first, recorded| {
        let mut second = App::new([100, 100]);
        first.resume();
        (0..3).for_each(|_| first.draw());
        second.resume();
        second.draw();
        assert_eq!(second.frame(recorded).draws, 1);
        first.resume();
        assert_eq!(first.frame(recorded).draws, 3);
    });
}

#[test]
fn a_failed_switch_of_context_keeps_its_egl_error() {
    const BAD_DISPLAY: i32 = 0x3008;
    with_app(&[], "", |_, _| {
        let make_current: extern "system" fn(usize, usize, usize, usize) -> u32 =
            timed(c"eglMakeCurrent");
        let get_error: extern "system" fn() -> i32 = timed(c"eglGetError");
        assert_eq!((make_current(1, 0, 0, 0), get_error()), (0, BAD_DISPLAY));
    });
}

#[test]
fn the_last_name_that_a_loader_is_asked_is_the_apps_own() {
    let mut last = None;
    let note = |name: &CStr| {
        last = Some(name.to_owned());
        egl::get_proc_address(name)
    };
    // SAFETY: the loader gives the function of each name.
    unsafe { tilescope::timed_loader(note)(c"glClear") };
    assert_eq!(last.as_deref(), Some(c"glClear"));
}
