//! Draws the scenes with OpenGL ES 2.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{CStr, c_void};

use anyhow::{Error, Result, ensure};
use glow::HasContext as _;
use tilescope::{Overlay, block};
use wasteful::Wasteful;

use crate::city::{self, Vertex};
use crate::scene::{Moment, Scene};

const SHADOW_PX: [i32; 2] = [1024, 512];

macro_rules! shader {
    ($name:literal) => {
        include_str!(concat!("../../../shaders/demo/", $name))
    };
}

mod wasteful;

type Uniforms<'a> = [(&'a str, &'a [f32])];
type Invalidate = unsafe extern "system" fn(u32, i32, *const u32);

/// A colour texture with a depth buffer.
#[derive(Clone, Copy)]
struct Offscreen {
    framebuffer: glow::Framebuffer,
    texture: glow::Texture,
    depth: glow::Renderbuffer,
}

#[derive(Clone, Copy)]
struct Mesh {
    buffer: glow::Buffer,
    vertices: i32,
}

/// Its context is current for as long as it lives, which is all that its `unsafe` blocks need.
pub struct Renderer {
    gl: glow::Context,
    city: glow::Program,
    shadow: glow::Program,
    sky: glow::Program,
    fill: glow::Program,
    dust: glow::Program,
    buildings: Mesh,
    specks: Mesh,
    screen: Mesh,
    cars: glow::Buffer,
    shadow_map: Offscreen,
    invalidate: Option<Invalidate>,
    /// Made when the scene is first shown.
    wasteful: RefCell<Option<Wasteful>>,
}

impl Renderer {
    /// # Safety
    /// A context that `loader` serves must stay current on this thread.
    pub unsafe fn new(mut loader: impl FnMut(&CStr) -> *const c_void) -> Result<Self> {
        // SAFETY: the context is current.
        let gl = unsafe { glow::Context::from_loader_function_cstr(&mut loader) };
        let invalidate = match gl.supported_extensions().contains("GL_EXT_discard_framebuffer") {
            _ if gl.version().major >= 3 => loader(c"glInvalidateFramebuffer"),
            true => loader(c"glDiscardFramebufferEXT"),
            false => std::ptr::null(),
        };
        // SAFETY: the context is current.
        let buffer = || unsafe { gl.create_buffer().map_err(Error::msg) };
        let mesh = |vertices: Vec<Vertex>| {
            anyhow::Ok(upload(&gl, buffer()?, &vertices, glow::STATIC_DRAW))
        };
        let shadow_map = Offscreen::new(&gl, "shadows", SHADOW_PX)?;
        Ok(Self {
            city: link(&gl, "city", shader!("city.vert"), shader!("city.frag"))?,
            shadow: link(&gl, "shadow", shader!("shadow.vert"), shader!("shadow.frag"))?,
            sky: link(&gl, "sky", shader!("screen.vert"), shader!("sky.frag"))?,
            fill: link(&gl, "fill", shader!("screen.vert"), shader!("fill.frag"))?,
            dust: link(&gl, "dust", shader!("dust.vert"), shader!("dust.frag"))?,
            buildings: mesh(city::buildings())?,
            specks: mesh(city::dust())?,
            screen: mesh(city::screen())?,
            cars: buffer()?,
            shadow_map,
            // SAFETY: both functions have this type.
            invalidate: unsafe {
                std::mem::transmute::<*const c_void, Option<Invalidate>>(invalidate)
            },
            wasteful: RefCell::default(),
            gl,
        })
    }

    /// Returns the number of triangles drawn.
    pub fn draw(&self, overlay: &mut Overlay, size_px: [u32; 2], moment: &Moment) -> Result<i32> {
        let Moment { scene, shadows, seconds, ref cars, .. } = *moment;
        let [width, height] = size_px.map(|side| side as i32);
        let (sun, to_sun) = (city::sun(), city::TO_SUN.normalize());
        let mut triangles = 0;
        if matches!(scene, Scene::City | Scene::Wasteful) {
            block!("shadows");
            overlay.begin_gpu_block("shadows");
            self.begin_pass(Some(self.shadow_map.framebuffer), SHADOW_PX, [1.0; 3]);
            if shadows {
                triangles +=
                    self.draw_mesh(self.shadow, self.buildings, &[("u_sun", sun.as_ref())]);
            }
            self.drop_depth();
            overlay.end_gpu_block();
        }
        block!("colour");
        overlay.begin_gpu_block("colour");
        if scene != Scene::Wasteful {
            self.begin_pass(None, [width, height], [0.03, 0.03, 0.07]);
        }
        let time: (_, &[f32]) = ("u_time", &[seconds]);
        let (eye, camera) = city::camera(seconds, width as f32 / height as f32);
        let lit: [(_, &[f32]); 4] = [
            ("u_camera", camera.as_ref()),
            ("u_sun", sun.as_ref()),
            ("u_eye", eye.as_ref()),
            ("u_to_sun", to_sun.as_ref()),
        ];
        let draw_cars = || {
            self.draw_mesh(self.city, upload(&self.gl, self.cars, cars, glow::STREAM_DRAW), &lit)
        };
        triangles += match scene {
            Scene::City => {
                draw_cars()
                    + self.draw_mesh(self.city, self.buildings, &lit)
                    + self.draw_mesh(self.sky, self.screen, &[])
            }
            Scene::Fill => self.draw_mesh(self.fill, self.screen, &[time]),
            Scene::Geometry => {
                let pixel = [2.0 / width as f32, 2.0 / height as f32];
                self.draw_mesh(self.dust, self.specks, &[time, ("u_pixel", &pixel)])
            }
            Scene::Cpu | Scene::Hitch => draw_cars(),
            Scene::Wasteful => self.draw_wastefully([width, height], moment, &lit)?,
        };
        overlay.end_gpu_block();
        Ok(triangles)
    }

    /// Ends a pass whose depth is not needed again, so that a tiler does not store it.
    fn drop_depth(&self) {
        // SAFETY: the context is current, and the list has that one entry.
        self.invalidate.inspect(|it| unsafe { it(glow::FRAMEBUFFER, 1, &glow::DEPTH_ATTACHMENT) });
    }

    fn begin_pass(
        &self,
        framebuffer: Option<glow::Framebuffer>,
        size_px: [i32; 2],
        [r, g, b]: [f32; 3],
    ) {
        let gl = &self.gl;
        // SAFETY: the context is current.
        unsafe {
            gl.bind_framebuffer(glow::FRAMEBUFFER, framebuffer);
            gl.bind_texture(
                glow::TEXTURE_2D,
                framebuffer.is_none().then_some(self.shadow_map.texture),
            );
            gl.viewport(0, 0, size_px[0], size_px[1]);
            gl.enable(glow::DEPTH_TEST);
            gl.enable(glow::CULL_FACE);
            gl.clear_color(r, g, b, 1.0);
            gl.clear(glow::COLOR_BUFFER_BIT | glow::DEPTH_BUFFER_BIT);
        }
    }

    fn draw_mesh(&self, program: glow::Program, mesh: Mesh, uniforms: &Uniforms<'_>) -> i32 {
        let gl = &self.gl;
        // SAFETY: the context is current, and the buffer holds that many vertices.
        unsafe {
            gl.use_program(Some(program));
            for (name, values) in uniforms {
                let location = gl.get_uniform_location(program, name);
                match values.len() {
                    1 => gl.uniform_1_f32_slice(location.as_ref(), values),
                    2 => gl.uniform_2_f32_slice(location.as_ref(), values),
                    3 => gl.uniform_3_f32_slice(location.as_ref(), values),
                    _ => gl.uniform_matrix_4_f32_slice(location.as_ref(), false, values),
                }
            }
            gl.bind_buffer(glow::ARRAY_BUFFER, Some(mesh.buffer));
            for (slot, size, offset) in [(0, 3, 0), (1, 3, 12), (2, 4, 24)] {
                gl.enable_vertex_attrib_array(slot);
                gl.vertex_attrib_pointer_f32(
                    slot,
                    size,
                    glow::FLOAT,
                    false,
                    size_of::<Vertex>() as i32,
                    offset,
                );
            }
            gl.draw_arrays(glow::TRIANGLES, 0, mesh.vertices);
        }
        mesh.vertices / 3
    }

    pub fn finish(&self) {
        // SAFETY: the context is current.
        unsafe { self.gl.finish() };
    }

    pub fn read_pixels(&self, [width, height]: [u32; 2]) -> Vec<u8> {
        let mut rgba = vec![0; width as usize * height as usize * 4];
        let pixels = glow::PixelPackData::Slice(Some(&mut rgba));
        // SAFETY: the context is current, and the buffer has the size of the area.
        unsafe {
            self.gl.read_pixels(
                0,
                0,
                width as i32,
                height as i32,
                glow::RGBA,
                glow::UNSIGNED_BYTE,
                pixels,
            )
        };
        rgba
    }
}

fn upload(gl: &glow::Context, buffer: glow::Buffer, vertices: &[Vertex], usage: u32) -> Mesh {
    // SAFETY: the context is current.
    unsafe {
        gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
        gl.buffer_data_u8_slice(glow::ARRAY_BUFFER, bytemuck::cast_slice(vertices), usage);
    }
    Mesh { buffer, vertices: vertices.len() as i32 }
}

/// Tilescope shows it, as do other tools.
fn label(gl: &glow::Context, kind: u32, name: std::num::NonZeroU32, text: &str) {
    if gl.supports_debug() {
        // SAFETY: the context is current.
        unsafe { gl.object_label(kind, name.get(), Some(text)) };
    }
}

fn link(gl: &glow::Context, name: &str, vertex: &str, fragment: &str) -> Result<glow::Program> {
    const HEADER: &str = "#version 100\n#ifdef GL_FRAGMENT_PRECISION_HIGH\nprecision highp float;\n\
        #else\nprecision mediump float;\n#endif\n";
    // SAFETY: the context is current.
    unsafe {
        let program = gl.create_program().map_err(Error::msg)?;
        for (stage, source) in [(glow::VERTEX_SHADER, vertex), (glow::FRAGMENT_SHADER, fragment)] {
            let shader = gl.create_shader(stage).map_err(Error::msg)?;
            gl.shader_source(shader, &format!("{HEADER}{source}"));
            gl.compile_shader(shader);
            ensure!(gl.get_shader_compile_status(shader), gl.get_shader_info_log(shader));
            gl.attach_shader(program, shader);
        }
        for (slot, name) in (0..).zip(["a_position", "a_normal", "a_color"]) {
            gl.bind_attrib_location(program, slot, name);
        }
        gl.link_program(program);
        ensure!(gl.get_program_link_status(program), gl.get_program_info_log(program));
        label(gl, glow::PROGRAM, program.0, name);
        Ok(program)
    }
}

/// An RGBA texture with no content yet, which is left bound.
fn texture(
    gl: &glow::Context,
    name: &str,
    [width, height]: [i32; 2],
    filter: u32,
    wrap: u32,
) -> Result<glow::Texture> {
    use glow::{RGBA, TEXTURE_2D, UNSIGNED_BYTE};
    // SAFETY: the context is current.
    unsafe {
        let texture = gl.create_texture().map_err(Error::msg)?;
        gl.bind_texture(TEXTURE_2D, Some(texture));
        let nothing = glow::PixelUnpackData::Slice(None);
        gl.tex_image_2d(TEXTURE_2D, 0, RGBA as i32, width, height, 0, RGBA, UNSIGNED_BYTE, nothing);
        gl.tex_parameter_i32(TEXTURE_2D, glow::TEXTURE_MIN_FILTER, filter as i32);
        gl.tex_parameter_i32(TEXTURE_2D, glow::TEXTURE_MAG_FILTER, filter as i32);
        gl.tex_parameter_i32(TEXTURE_2D, glow::TEXTURE_WRAP_S, wrap as i32);
        gl.tex_parameter_i32(TEXTURE_2D, glow::TEXTURE_WRAP_T, wrap as i32);
        label(gl, glow::TEXTURE, texture.0, name);
        Ok(texture)
    }
}

impl Offscreen {
    fn new(gl: &glow::Context, name: &str, size_px: [i32; 2]) -> Result<Self> {
        use glow::{COLOR_ATTACHMENT0, DEPTH_ATTACHMENT, FRAMEBUFFER, RENDERBUFFER, TEXTURE_2D};
        let texture = texture(gl, name, size_px, glow::NEAREST, glow::CLAMP_TO_EDGE)?;
        // SAFETY: the context is current.
        unsafe {
            let depth = gl.create_renderbuffer().map_err(Error::msg)?;
            gl.bind_renderbuffer(RENDERBUFFER, Some(depth));
            gl.renderbuffer_storage(RENDERBUFFER, glow::DEPTH_COMPONENT16, size_px[0], size_px[1]);
            label(gl, RENDERBUFFER, depth.0, &format!("{name} depth"));
            let framebuffer = gl.create_framebuffer().map_err(Error::msg)?;
            gl.bind_framebuffer(FRAMEBUFFER, Some(framebuffer));
            label(gl, FRAMEBUFFER, framebuffer.0, name);
            gl.framebuffer_texture_2d(FRAMEBUFFER, COLOR_ATTACHMENT0, TEXTURE_2D, Some(texture), 0);
            gl.framebuffer_renderbuffer(FRAMEBUFFER, DEPTH_ATTACHMENT, RENDERBUFFER, Some(depth));
            // Scenes with no shadow pass read the map as it is now.
            gl.clear_color(1.0, 1.0, 1.0, 1.0);
            gl.clear(glow::COLOR_BUFFER_BIT);
            Ok(Self { framebuffer, texture, depth })
        }
    }

    fn delete(self, gl: &glow::Context) {
        // SAFETY: the context is current.
        unsafe {
            gl.delete_framebuffer(self.framebuffer);
            gl.delete_texture(self.texture);
            gl.delete_renderbuffer(self.depth);
        }
    }
}
