//! GL objects of the overlay's own.

use std::ffi::CStr;

use super::context::Gl;
use super::state::State;

#[derive(Clone, Copy, Debug)]
pub(super) enum Object {
    Program(u32),
    Texture(u32),
    Buffer(u32),
    Framebuffer(u32),
    VertexArray(u32),
}

impl Object {
    /// Whether it lives on in the other contexts of its share group.
    pub fn is_shared(self) -> bool {
        !matches!(self, Self::Framebuffer(_) | Self::VertexArray(_))
    }

    pub fn delete(self, gl: &Gl) {
        // SAFETY: the context is current, and each pointer is to one name.
        unsafe {
            match self {
                Self::Program(name) => (gl.DeleteProgram)(name),
                Self::Texture(name) => (gl.DeleteTextures)(1, &name),
                Self::Buffer(name) => (gl.DeleteBuffers)(1, &name),
                Self::Framebuffer(name) => (gl.DeleteFramebuffers)(1, &name),
                Self::VertexArray(name) => {
                    gl.DeleteVertexArrays.into_iter().for_each(|it| it(1, &name))
                }
            }
        }
    }
}

/// Gives a texture RGBA storage, and leaves it bound. Uploads must have been prepared.
pub(super) fn allocate(gl: &Gl, texture: u32, size_px: [u32; 2], rgba: Option<&[u8]>) {
    use glow::{RGBA, TEXTURE_2D, UNSIGNED_BYTE};
    let [width, height] = size_px.map(|side| side as i32);
    assert!(rgba.is_none_or(|it| it.len() == 4 * width as usize * height as usize));
    let pixels = rgba.map_or(std::ptr::null(), <[u8]>::as_ptr).cast();
    State::Texture(texture).write(gl);
    // SAFETY: the context is current, and with no unpack buffer a null pointer uploads nothing.
    unsafe {
        for (parameter, value) in [
            (glow::TEXTURE_MIN_FILTER, glow::NEAREST),
            (glow::TEXTURE_MAG_FILTER, glow::NEAREST),
            (glow::TEXTURE_WRAP_S, glow::CLAMP_TO_EDGE),
            (glow::TEXTURE_WRAP_T, glow::CLAMP_TO_EDGE),
        ] {
            (gl.TexParameteri)(TEXTURE_2D, parameter, value as i32);
        }
        (gl.TexImage2D)(TEXTURE_2D, 0, RGBA as i32, width, height, 0, RGBA, UNSIGNED_BYTE, pixels);
    }
}

/// Links a program whose one attribute is in slot 0. `defines` go before both shaders.
pub(super) fn link(
    gl: &Gl,
    defines: &str,
    [vertex, fragment]: [&str; 2],
    attribute: &CStr,
) -> Result<u32, String> {
    const PRECISION: &str = "#ifdef GL_ES\n#ifdef GL_FRAGMENT_PRECISION_HIGH\nprecision highp float;\n\
        #else\nprecision mediump float;\n#endif\n#endif\n";
    let (for_vertex, for_fragment) = if gl.shader_version.is_new_shader_interface() {
        (
            "#define VERTEX_IN in\n#define VERTEX_OUT out\n",
            "#define FRAGMENT_IN in\n#define TEXTURE texture\nout vec4 FRAGMENT_COLOR;\n",
        )
    } else {
        (
            "#define VERTEX_IN attribute\n#define VERTEX_OUT varying\n",
            "#define FRAGMENT_IN varying\n#define TEXTURE texture2D\n#define FRAGMENT_COLOR gl_FragColor\n",
        )
    };
    let version = gl.shader_version.version_declaration();
    // SAFETY: the context is current, and each pointer goes with the length of what it points to.
    unsafe {
        let program = (gl.CreateProgram)();
        for (stage, dialect, body) in [
            (glow::VERTEX_SHADER, for_vertex, vertex),
            (glow::FRAGMENT_SHADER, for_fragment, fragment),
        ] {
            let source = format!("{version}\n{PRECISION}{defines}{dialect}{body}");
            let shader = (gl.CreateShader)(stage);
            (gl.ShaderSource)(shader, 1, &source.as_ptr().cast(), &(source.len() as i32));
            (gl.CompileShader)(shader);
            (gl.AttachShader)(program, shader);
            (gl.DeleteShader)(shader);
        }
        (gl.BindAttribLocation)(program, 0, attribute.as_ptr());
        (gl.LinkProgram)(program);
        if gl.program_flag(program, glow::LINK_STATUS) {
            return Ok(program);
        }
        let (mut log, mut length) = ([0u8; 512], 0);
        (gl.GetProgramInfoLog)(program, log.len() as i32, &mut length, log.as_mut_ptr().cast());
        (gl.DeleteProgram)(program);
        Err(format!(
            "its shader did not link: {}",
            String::from_utf8_lossy(&log[..length as usize])
        ))
    }
}
