//! The host's state that a dump cannot show, so that the table of hostile states would miss it.

#![allow(unsafe_op_in_unsafe_fn)]

use glow::HasContext as _;
use tilescope_testkit::egl::{Api, Format, get_proc_address};
use tilescope_testkit::gl;

use crate::*;

fn desktop() -> Context {
    Context::with(Api::DesktopCore, Format::Rgba8, [320, 200])
}

/// It covers the target with three vertices.
unsafe fn use_program(gl: &glow::Context, version: &str, fragment: &str) {
    let vertex = "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }";
    let program = gl.create_program().unwrap();
    for (stage, source) in [(glow::VERTEX_SHADER, vertex), (glow::FRAGMENT_SHADER, fragment)] {
        let shader = gl.create_shader(stage).unwrap();
        gl.shader_source(
            shader,
            &format!("#version {version}\nprecision mediump float;\n{source}"),
        );
        gl.compile_shader(shader);
        gl.attach_shader(program, shader);
    }
    gl.link_program(program);
    gl.use_program(Some(program));
    gl.bind_vertex_array(gl.create_vertex_array().ok());
}

unsafe fn own_pixel(context: &Context) -> [u8; 4] {
    context.gl.draw_arrays(glow::TRIANGLES, 0, 3);
    assert_eq!(context.gl.get_error(), glow::NO_ERROR);
    context.read().at(319, 199)
}

unsafe fn new_texture(gl: &glow::Context, [width, height]: [i32; 2]) -> glow::Texture {
    let (texture, texels) =
        (gl.create_texture().unwrap(), [1, 2, 3, 255].repeat((width * height) as usize));
    gl.bind_texture(glow::TEXTURE_2D, Some(texture));
    let texels = glow::PixelUnpackData::Slice(Some(&texels));
    gl.tex_image_2d(
        glow::TEXTURE_2D,
        0,
        glow::RGBA as i32,
        width,
        height,
        0,
        glow::RGBA,
        glow::UNSIGNED_BYTE,
        texels,
    );
    texture
}

#[test]
fn a_bound_texture_that_another_context_has_deleted_lives_on() {
    // SAFETY: the context is current.
    with_stopped_clock(&[], || unsafe {
        let (context, mut overlay) = (Context::new([320, 200]), overlay());
        use_program(
            &context.gl,
            "300 es",
            "uniform sampler2D t; out vec4 c; void main() { c = texture(t, vec2(0.5)); }",
        );
        let name = new_texture(&context.gl, [1, 1]).0.get();
        context.on_loader_thread(|| gl!(DeleteTextures(1 => i32, &name => &u32)));
        assert!(frame(&context, &mut overlay).shows_hud());
        assert_eq!(own_pixel(&context), [1, 2, 3, 255]);
    });
}

#[test]
fn while_a_deleted_buffer_is_bound_nothing_is_drawn_and_the_user_is_told() {
    // SAFETY: the context is current.
    let stderr = with_stopped_clock(&[], || unsafe {
        let (context, mut overlay) = (Context::new([320, 200]), overlay());
        let (gl, buffer) = (&context.gl, context.gl.create_buffer().unwrap());
        gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
        gl.buffer_data_size(glow::ARRAY_BUFFER, 77, glow::STATIC_DRAW);
        context.on_loader_thread(|| gl!(DeleteBuffers(1 => i32, &buffer.0.get() => &u32)));
        assert!(!frame(&context, &mut overlay).shows_hud());
        (0..200).for_each(|_| _ = overlay.begin_frame());
        assert_eq!(gl.get_buffer_parameter_i32(glow::ARRAY_BUFFER, glow::BUFFER_SIZE), 77);
        gl.bind_buffer(glow::ARRAY_BUFFER, None);
        assert!(frame(&context, &mut overlay).shows_hud());
    });
    assert!(stderr.is_none_or(|it| it.matches("that another context has deleted").count() == 1));
}

#[test]
fn conditional_rendering_does_not_hide_the_overlay_and_goes_on_after_it() {
    // SAFETY: the context is current, and the loader is its own.
    with_stopped_clock(&[], || unsafe {
        let (context, mut overlay) = (desktop(), overlay());
        let (gl, query) = (&context.gl, context.gl.create_query().unwrap());
        gl.begin_query(glow::SAMPLES_PASSED, query);
        gl.end_query(glow::SAMPLES_PASSED);
        let begin = tilescope::timed_loader(get_proc_address)(c"glBeginConditionalRender");
        let begin: extern "system" fn(u32, u32) = std::mem::transmute(begin);
        context.clear(GREY);
        begin(query.0.get(), glow::QUERY_WAIT);
        assert!(frame(&context, &mut overlay).shows_hud());
        context.clear(GREY);
        assert!(context.read().shows_hud(), "the clear was not discarded");
        gl!(EndConditionalRender());
        assert_eq!(gl.get_error(), glow::NO_ERROR);
    });
}

#[test]
fn the_hosts_choice_of_subroutine_stays() {
    // SAFETY: the context is current.
    with_stopped_clock(&[], || unsafe {
        let (context, mut overlay) = (desktop(), overlay());
        let source = "subroutine vec4 Kind(); subroutine uniform Kind chosen; out vec4 c;
            layout(index = 0) subroutine(Kind) vec4 red() { return vec4(1, 0, 0, 1); }
            layout(index = 1) subroutine(Kind) vec4 blue() { return vec4(0, 0, 1, 1); }
            void main() { c = chosen(); }";
        use_program(&context.gl, "430", source);
        for (index, color) in [(0, [255, 0, 0, 255]), (1, [0, 0, 255, 255])] {
            gl!(UniformSubroutinesuiv(glow::FRAGMENT_SHADER => u32, 1 => i32, &index => &u32));
            assert!(frame(&context, &mut overlay).shows_hud());
            assert_eq!(own_pixel(&context), color);
        }
    });
}

#[test]
fn of_a_targets_attachments_only_the_first_is_drawn_to() {
    // SAFETY: the context is current.
    with_stopped_clock(&[], || unsafe {
        let (context, mut overlay) = (desktop(), overlay());
        let (gl, framebuffer) = (&context.gl, context.gl.create_framebuffer().unwrap());
        let points = [glow::COLOR_ATTACHMENT0, glow::COLOR_ATTACHMENT1];
        gl.bind_framebuffer(glow::FRAMEBUFFER, Some(framebuffer));
        for point in points {
            let texture = Some(new_texture(gl, [320, 200]));
            gl.framebuffer_texture_2d(glow::FRAMEBUFFER, point, glow::TEXTURE_2D, texture, 0);
        }
        for buffers in [points, [glow::NONE, points[1]]] {
            gl.draw_buffers(&points);
            context.clear(GREY);
            gl.draw_buffers(&buffers);
            gl.read_buffer(points[0]);
            let target = Target::framebuffer(framebuffer.0.get(), 320, 200);
            assert!(frame_over(GREY, &context, &mut overlay, target).0.shows_hud());
            gl.read_buffer(points[1]);
            assert!(context.read().pixels.windows(2).all(|pair| pair[0] == pair[1]));
            assert_eq!(
                [0, 1].map(|index| gl.get_parameter_i32(glow::DRAW_BUFFER0 + index) as u32),
                buffers
            );
        }
    });
}
