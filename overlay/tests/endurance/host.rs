//! An app's own GL work, through the timed loader.

use glow::{FRAMEBUFFER, HasContext as _, RGBA, TEXTURE_2D, UNSIGNED_BYTE};
use tilescope_testkit::egl::{self, Context};

pub struct Host {
    gl: glow::Context,
    pub context: Context,
}

impl Host {
    pub fn new(size_px: [u32; 2]) -> Self {
        let context = Context::new(size_px);
        // SAFETY: the context has just been made current.
        let gl = unsafe {
            glow::Context::from_loader_function_cstr(tilescope::timed_loader(egl::get_proc_address))
        };
        Self { gl, context }
    }

    /// A program whose GLSL begins with a comment.
    pub fn link(&self, comment: &str) -> glow::Program {
        let vertex = format!("// {comment}\nvoid main() {{ gl_Position = vec4(0.0); }}");
        let gl = &self.gl;
        // SAFETY: the context is current.
        unsafe {
            let program = gl.create_program().unwrap();
            for (stage, source) in
                [(glow::VERTEX_SHADER, &*vertex), (glow::FRAGMENT_SHADER, "void main() {}")]
            {
                let shader = gl.create_shader(stage).unwrap();
                gl.shader_source(shader, source);
                gl.compile_shader(shader);
                gl.attach_shader(program, shader);
                gl.delete_shader(shader);
            }
            gl.link_program(program);
            assert!(gl.get_program_link_status(program));
            program
        }
    }

    /// The draw has no vertices, which to the hooks is the same and spares the driver its JIT.
    pub fn draw(&self, program: glow::Program) {
        // SAFETY: the context is current.
        unsafe {
            self.gl.use_program(Some(program));
            self.gl.draw_arrays(glow::TRIANGLES, 0, 0);
            self.gl.use_program(None);
        }
    }

    /// A frame's worth of work that an explanation can leave out.
    pub fn clear_and_draw(&self, program: glow::Program) {
        // SAFETY: the context is current, and the program reads no attribute.
        unsafe {
            self.gl.clear(glow::COLOR_BUFFER_BIT);
            self.gl.use_program(Some(program));
            self.gl.draw_arrays(glow::TRIANGLES, 0, 3);
            self.gl.use_program(None);
        }
    }

    /// Links a program, draws with it and deletes it.
    pub fn use_once(&self, comment: &str) {
        let program = self.link(comment);
        self.draw(program);
        // SAFETY: the context is current.
        unsafe { self.gl.delete_program(program) };
    }

    /// Draws into a new texture, whose size differs for each of 16,384 numbers in a row.
    pub fn draw_offscreen(&self, program: glow::Program, number: u64) {
        let [width, height] = [number, number / 128].map(|side| 1 + (side % 128) as i32);
        let (gl, no_texels) = (&self.gl, glow::PixelUnpackData::Slice(None));
        // SAFETY: the context is current.
        unsafe {
            let (texture, framebuffer) = (gl.create_texture().ok(), gl.create_framebuffer().ok());
            gl.bind_texture(TEXTURE_2D, texture);
            gl.tex_image_2d(
                TEXTURE_2D,
                0,
                RGBA as i32,
                width,
                height,
                0,
                RGBA,
                UNSIGNED_BYTE,
                no_texels,
            );
            gl.bind_framebuffer(FRAMEBUFFER, framebuffer);
            gl.framebuffer_texture_2d(FRAMEBUFFER, glow::COLOR_ATTACHMENT0, TEXTURE_2D, texture, 0);
            self.draw(program);
            gl.bind_framebuffer(FRAMEBUFFER, None);
            gl.delete_framebuffer(framebuffer.unwrap());
            gl.delete_texture(texture.unwrap());
        }
    }

    pub fn finish(&self) {
        // SAFETY: the context is current.
        unsafe {
            self.gl.finish();
            assert_eq!(self.gl.get_error(), glow::NO_ERROR);
        }
    }
}
