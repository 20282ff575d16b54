//! The two steps of a frame: repaint a texture before the host draws, composite it afterwards.

use super::context::Gl;
use super::cover::Cover;
use super::functions::Symbols;
use super::guard::Guard;
use super::meshes::Meshes;
use super::objects::{self, Object};
use super::state::{Attribute, State};
use super::target::{Target, set_opaque};
use crate::layout::{Placement, Rect};
use crate::ui::Picture;

const SHADERS: [&str; 2] =
    [include_str!("../../shaders/composite.vert"), include_str!("../../shaders/composite.frag")];
const QUAD: [f32; 8] = [-1.0, -1.0, 1.0, -1.0, -1.0, 1.0, 1.0, 1.0];
/// Cosine and sine for each quarter turn.
const TURNS: [[f32; 2]; 4] = [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]];

struct Layer {
    texture: u32,
    framebuffer: u32,
    size_px: [u32; 2],
}

#[derive(Clone, Copy)]
struct Composite {
    program: u32,
    turn_location: i32,
    quarter_turns: Option<u8>,
}

pub(super) struct Painter {
    meshes: Meshes,
    /// The newer picture and the older. They take turns, as a pending pass may read the one shown.
    layers: [Layer; 2],
    cover: Option<Cover>,
    quad: Attribute,
    quad_array: Option<u32>,
    /// By whether the target is sRGB, then whether the overlay is opaque. Linked when first needed.
    composites: [[Option<Composite>; 2]; 2],
}

impl Painter {
    pub fn new(guard: &mut Guard<'_>, symbols: &Symbols) -> Result<Self, String> {
        let gl = guard.gl;
        let meshes = Meshes::new(guard, symbols)?;
        let buffer = gl.generate(gl.GenBuffers);
        guard.set(State::Buffer(glow::ARRAY_BUFFER, buffer));
        // SAFETY: the context is current, and the length is that of the data.
        unsafe {
            (gl.BufferData)(
                glow::ARRAY_BUFFER,
                size_of_val(&QUAD) as isize,
                QUAD.as_ptr().cast(),
                glow::STATIC_DRAW,
            );
        }
        let quad =
            Attribute { enabled: true, buffer, size: 2, kind: glow::FLOAT, ..Attribute::default() };
        let quad_array = gl.GenVertexArrays.map(|generator| gl.generate(generator));
        if let Some(name) = quad_array {
            guard.set(State::VertexArray(name));
            State::Attribute(0, quad).write(gl);
        }
        let layers = [(); 2].map(|()| Layer {
            texture: gl.generate(gl.GenTextures),
            framebuffer: gl.generate(gl.GenFramebuffers),
            size_px: [0, 0],
        });
        Ok(Self { meshes, layers, cover: None, quad, quad_array, composites: Default::default() })
    }

    pub fn repaint(&mut self, guard: &mut Guard<'_>, picture: &Picture) -> Result<(), String> {
        self.layers.swap(0, 1);
        let (gl, layer) = (guard.gl, &mut self.layers[0]);
        guard.prepare_uploads();
        guard.set(State::Framebuffer(layer.framebuffer));
        if layer.size_px != picture.size_px {
            layer.resize(gl, picture.size_px)?;
        }
        let [width, height] = picture.size_px.map(|side| side as f32);
        guard.set(State::Viewport([0.0, 0.0, width, height]));
        guard.set(State::Switch(glow::SCISSOR_TEST, false));
        guard.set(State::ClearColor([0.0; 4]));
        // SAFETY: the context is current.
        unsafe { (gl.Clear)(glow::COLOR_BUFFER_BIT) };
        self.meshes.paint(guard, picture);
        Ok(())
    }

    /// One quad, and no change of framebuffer unless the host left another one bound.
    pub fn composite(
        &mut self,
        guard: &mut Guard<'_>,
        target: Target,
        placement: Placement,
        is_older: bool,
    ) -> Result<(), String> {
        let texture = self.layers[usize::from(is_older)].texture;
        self.draw_quad(guard, target, texture, placement.rect(), placement.quarter_turns)
    }

    /// Keeps what the target shows now.
    pub fn keep_cover(&mut self, guard: &mut Guard<'_>, target: Target) {
        self.delete_cover(guard.gl);
        self.cover = Some(Cover::of(guard, target));
    }

    pub fn cover(&mut self, guard: &mut Guard<'_>, target: Target) -> Result<(), String> {
        let texture = self.cover.get_or_insert_with(|| Cover::dark(guard)).texture;
        let [width, height] = target.size_px.map(|side| side as i32);
        self.draw_quad(guard, set_opaque(target), texture, Rect { x: 0, y: 0, width, height }, 0)
    }

    pub fn delete_cover(&mut self, gl: &Gl) {
        self.cover.take().into_iter().for_each(|it| it.into_object().delete(gl));
    }

    fn draw_quad(
        &mut self,
        guard: &mut Guard<'_>,
        target: Target,
        texture: u32,
        Rect { x, y, width, height }: Rect,
        quarter_turns: u8,
    ) -> Result<(), String> {
        let gl = guard.gl;
        guard.set(State::Framebuffer(target.framebuffer));
        if !gl.is_framebuffer_complete() {
            return Ok(());
        }
        guard.open_color_buffer(target.framebuffer);
        let is_srgb = gl.encodes_srgb(target.framebuffer, target.srgb);
        let composite = match &mut self.composites[usize::from(is_srgb)][usize::from(target.opaque)]
        {
            Some(composite) => composite,
            missing => missing.insert(Composite::link(gl, is_srgb, target.opaque)?),
        };
        guard.set(State::Viewport([x, y, width, height].map(|side| side as f32)));
        guard.set(State::Switch(glow::SCISSOR_TEST, false));
        if let Some(name) = self.quad_array {
            guard.set(State::VertexArray(name));
        } else {
            guard.keep(State::Buffer(glow::ARRAY_BUFFER, 0));
            guard.set(State::Attribute(0, self.quad));
        }
        State::Program(composite.program).write(gl);
        State::Texture(texture).write(gl);
        // SAFETY: the context is current, and the quad has four vertices.
        unsafe {
            if composite.quarter_turns.replace(quarter_turns) != Some(quarter_turns) {
                let [cosine, sine] = TURNS[usize::from(quarter_turns)];
                (gl.Uniform2f)(composite.turn_location, cosine, sine);
            }
            (gl.DrawArrays)(glow::TRIANGLE_STRIP, 0, 4);
        }
        Ok(())
    }

    /// Makes no GL call.
    pub fn into_objects(mut self) -> Vec<Object> {
        let mut objects = self.meshes.release();
        objects.extend(self.cover.map(Cover::into_object));
        objects.push(Object::Buffer(self.quad.buffer));
        objects.extend(self.quad_array.map(Object::VertexArray));
        objects.extend(
            self.composites.as_flattened().iter().flatten().map(|it| Object::Program(it.program)),
        );
        for layer in &self.layers {
            objects
                .extend([Object::Framebuffer(layer.framebuffer), Object::Texture(layer.texture)]);
        }
        objects
    }
}

impl Layer {
    /// Its framebuffer is bound.
    fn resize(&mut self, gl: &Gl, size_px: [u32; 2]) -> Result<(), String> {
        let ([width, height], point) = (size_px, glow::COLOR_ATTACHMENT0);
        objects::allocate(gl, self.texture, size_px, None);
        // SAFETY: the context is current.
        unsafe {
            (gl.FramebufferTexture2D)(gl.draw_framebuffer, point, glow::TEXTURE_2D, self.texture, 0)
        };
        self.size_px = size_px;
        let error = || format!("the driver cannot render to an RGBA texture of {width}x{height}");
        gl.is_framebuffer_complete().then_some(()).ok_or_else(error)
    }
}

impl Composite {
    fn link(gl: &Gl, is_srgb: bool, is_opaque: bool) -> Result<Self, String> {
        let defines = format!(
            "#define SRGB_TARGET {}\n#define OPAQUE {}\n",
            u8::from(is_srgb),
            u8::from(is_opaque)
        );
        let program = objects::link(gl, &defines, SHADERS, c"a_corner")?;
        State::Program(program).write(gl);
        // SAFETY: the context is current, and the names end in a zero.
        let turn_location = unsafe {
            let sampler_location = (gl.GetUniformLocation)(program, c"u_picture".as_ptr());
            (gl.Uniform1i)(sampler_location, gl.texture_unit as i32);
            (gl.GetUniformLocation)(program, c"u_turn".as_ptr())
        };
        Ok(Self { program, turn_location, quarter_turns: None })
    }
}
