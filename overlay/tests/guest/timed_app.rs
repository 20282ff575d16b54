//! A linked app that loads GL through the timed loader. Its context is current in every test, and
//! each slice has the size that its call states, which is the reason for their `unsafe` blocks.

use glow::HasContext as _;
use tilescope_sampler::model::{Frame, SpanKind};
use tilescope_testkit::{Recorded, egl};

use crate::*;

pub const VERTEX: &str = "void main() { gl_Position = vec4(0.0); gl_PointSize = 1.0; }";

pub struct App {
    pub gl: glow::Context,
    pub context: Context,
    overlay: Overlay,
}

/// Runs a test of what one app records, and checks that the hooks left it no GL error.
pub fn with_app(
    environment: &[(&str, &str)],
    settings: &str,
    test: impl FnOnce(&mut App, &mut Recorded),
) {
    with_stopped_clock(environment, || {
        let mut recorded = Recorded::start(&format!("view=off,{settings}"));
        let mut app = App::new([320, 200]);
        test(&mut app, &mut recorded);
        // SAFETY: see above.
        assert_eq!(unsafe { app.gl.get_error() }, glow::NO_ERROR);
    });
}

pub fn timed_gl() -> glow::Context {
    // SAFETY: see above.
    unsafe {
        glow::Context::from_loader_function_cstr(tilescope::timed_loader(egl::get_proc_address))
    }
}

pub fn link(gl: &glow::Context) -> glow::Program {
    // SAFETY: see above.
    unsafe {
        let program = gl.create_program().unwrap();
        for (stage, source) in
            [(glow::VERTEX_SHADER, VERTEX), (glow::FRAGMENT_SHADER, "void main() {}")]
        {
            let shader = gl.create_shader(stage).unwrap();
            gl.shader_source(shader, source);
            gl.compile_shader(shader);
            gl.attach_shader(program, shader);
        }
        gl.link_program(program);
        program
    }
}

pub fn tex_image(gl: &glow::Context, side_px: i32, texels: Option<&[u8]>) {
    let (format, texels) = (glow::RGBA, glow::PixelUnpackData::Slice(texels));
    // SAFETY: see above.
    unsafe {
        gl.tex_image_2d(
            glow::TEXTURE_2D,
            0,
            format as i32,
            side_px,
            side_px,
            0,
            format,
            glow::UNSIGNED_BYTE,
            texels,
        )
    };
}

impl App {
    /// In a context of its own, with a program that has drawn, at the start of its second frame.
    pub fn new(size_px: [u32; 2]) -> Self {
        let context = Context::new(size_px);
        let mut app = Self { gl: timed_gl(), context, overlay: overlay() };
        app.overlay.begin_frame();
        // SAFETY: see above.
        unsafe { app.gl.use_program(Some(link(&app.gl))) };
        app.draw();
        app.present();
        app
    }

    pub fn draw(&self) {
        // SAFETY: see above.
        unsafe { self.gl.draw_arrays(glow::POINTS, 0, 1) };
    }

    /// Ends a frame, and begins the next.
    pub fn present(&mut self) {
        clock::script(clock::now_ns() + 10 * clock::MILLISECOND_NS);
        self.overlay.draw(window(&self.context));
        self.overlay.begin_frame();
    }

    /// Makes its context current behind the hooks' back.
    pub fn resume(&mut self) {
        self.context.make_current();
        self.overlay.begin_frame();
    }

    pub fn frame(&mut self, recorded: &mut Recorded) -> Frame {
        self.present();
        *recorded.update().frames.last().unwrap()
    }

    /// The target that a draw is now filed under.
    pub fn target(&mut self, recorded: &mut Recorded) -> String {
        self.draw();
        self.present();
        let draw = recorded.update().spans_of(SpanKind::Draw).last().unwrap();
        let target = &recorded.catalog.targets[&draw.target];
        format!(
            "{}: {}x{} {}",
            target.framebuffer, target.width_px, target.height_px, target.format
        )
    }
}
