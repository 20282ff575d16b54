//! Draws the scenes with OpenGL ES 2.

#![allow(unsafe_code)]

use anyhow::{Error, Result, ensure};
use glow::HasContext as _;
use tilescope::{Overlay, block};

use crate::city::{self, Vertex};
use crate::scene::{Moment, Scene};

const SHADOW_PX: [i32; 2] = [1024, 512];

macro_rules! shader {
    ($name:literal) => {
        include_str!(concat!("../../shaders/demo/", $name))
    };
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
    shadow_map: glow::Texture,
    shadow_framebuffer: glow::Framebuffer,
}

impl Renderer {
    /// # Safety
    /// The context of `gl` must stay current on this thread.
    pub unsafe fn new(gl: glow::Context) -> Result<Self> {
        // SAFETY: the context is current.
        let buffer = || unsafe { gl.create_buffer().map_err(Error::msg) };
        let mesh = |vertices: Vec<Vertex>| {
            anyhow::Ok(upload(&gl, buffer()?, &vertices, glow::STATIC_DRAW))
        };
        let (shadow_map, shadow_framebuffer) = shadow_target(&gl)?;
        Ok(Self {
            city: link(&gl, shader!("city.vert"), shader!("city.frag"))?,
            shadow: link(&gl, shader!("shadow.vert"), shader!("shadow.frag"))?,
            sky: link(&gl, shader!("screen.vert"), shader!("sky.frag"))?,
            fill: link(&gl, shader!("screen.vert"), shader!("fill.frag"))?,
            dust: link(&gl, shader!("dust.vert"), shader!("dust.frag"))?,
            buildings: mesh(city::buildings())?,
            specks: mesh(city::dust())?,
            screen: mesh(city::screen())?,
            cars: buffer()?,
            shadow_map,
            shadow_framebuffer,
            gl,
        })
    }

    /// Returns the number of triangles drawn.
    pub fn draw(&self, overlay: &mut Overlay, size_px: [u32; 2], moment: &Moment) -> i32 {
        let Moment { scene, shadows, seconds, ref cars } = *moment;
        let [width, height] = size_px.map(|side| side as i32);
        let (sun, to_sun) = (city::sun(), city::TO_SUN.normalize());
        let mut triangles = 0;
        if scene == Scene::City {
            block!("shadows");
            overlay.begin_gpu_block("shadows");
            self.begin_pass(Some(self.shadow_framebuffer), SHADOW_PX, [1.0; 3]);
            if shadows {
                triangles +=
                    self.draw_mesh(self.shadow, self.buildings, &[("u_sun", sun.as_ref())]);
            }
            overlay.end_gpu_block();
        }
        block!("colour");
        overlay.begin_gpu_block("colour");
        self.begin_pass(None, [width, height], [0.03, 0.03, 0.07]);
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
        };
        overlay.end_gpu_block();
        triangles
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
            gl.bind_texture(glow::TEXTURE_2D, framebuffer.is_none().then_some(self.shadow_map));
            gl.viewport(0, 0, size_px[0], size_px[1]);
            gl.enable(glow::DEPTH_TEST);
            gl.enable(glow::CULL_FACE);
            gl.clear_color(r, g, b, 1.0);
            gl.clear(glow::COLOR_BUFFER_BIT | glow::DEPTH_BUFFER_BIT);
        }
    }

    fn draw_mesh(&self, program: glow::Program, mesh: Mesh, uniforms: &[(&str, &[f32])]) -> i32 {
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

fn link(gl: &glow::Context, vertex: &str, fragment: &str) -> Result<glow::Program> {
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
        Ok(program)
    }
}

fn shadow_target(gl: &glow::Context) -> Result<(glow::Texture, glow::Framebuffer)> {
    use glow::{FRAMEBUFFER, RENDERBUFFER, RGBA, TEXTURE_2D};
    let [width, height] = SHADOW_PX;
    // SAFETY: the context is current.
    unsafe {
        let texture = gl.create_texture().map_err(Error::msg)?;
        gl.bind_texture(TEXTURE_2D, Some(texture));
        let nothing = glow::PixelUnpackData::Slice(None);
        gl.tex_image_2d(
            TEXTURE_2D,
            0,
            RGBA as i32,
            width,
            height,
            0,
            RGBA,
            glow::UNSIGNED_BYTE,
            nothing,
        );
        gl.tex_parameter_i32(TEXTURE_2D, glow::TEXTURE_MIN_FILTER, glow::NEAREST as i32);
        gl.tex_parameter_i32(TEXTURE_2D, glow::TEXTURE_MAG_FILTER, glow::NEAREST as i32);
        gl.tex_parameter_i32(TEXTURE_2D, glow::TEXTURE_WRAP_S, glow::CLAMP_TO_EDGE as i32);
        gl.tex_parameter_i32(TEXTURE_2D, glow::TEXTURE_WRAP_T, glow::CLAMP_TO_EDGE as i32);
        let depth = gl.create_renderbuffer().map_err(Error::msg)?;
        gl.bind_renderbuffer(RENDERBUFFER, Some(depth));
        gl.renderbuffer_storage(RENDERBUFFER, glow::DEPTH_COMPONENT16, width, height);
        let framebuffer = gl.create_framebuffer().map_err(Error::msg)?;
        gl.bind_framebuffer(FRAMEBUFFER, Some(framebuffer));
        gl.framebuffer_texture_2d(
            FRAMEBUFFER,
            glow::COLOR_ATTACHMENT0,
            TEXTURE_2D,
            Some(texture),
            0,
        );
        gl.framebuffer_renderbuffer(FRAMEBUFFER, glow::DEPTH_ATTACHMENT, RENDERBUFFER, Some(depth));
        // Scenes with no shadow pass read the map as it is now.
        gl.clear_color(1.0, 1.0, 1.0, 1.0);
        gl.clear(glow::COLOR_BUFFER_BIT);
        Ok((texture, framebuffer))
    }
}
