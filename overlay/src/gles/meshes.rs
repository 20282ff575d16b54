//! Paints a picture's meshes with egui_glow.
//!
//! egui_glow restores nothing, reads the host's error flag, and deletes its objects only through
//! calls to the context. It also takes texture unit 0, and 32-bit indices, which some GPUs lack. So
//! the loader that it is given swaps those functions for stand-ins, and the guard sets the state.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::sync::Arc;

use egui::epaint::ImageDelta;
use egui::{ColorImage, ImageData, TextureId, TextureOptions};

use super::context::Gl;
use super::functions::Symbols;
use super::guard::Guard;
use super::objects::Object;
use super::state::{Attribute, State};
use crate::ui::Picture;

thread_local! {
    /// What egui_glow has asked to delete.
    static RELEASED: RefCell<Vec<Object>> = const { RefCell::new(Vec::new()) };
    /// Set while it paints.
    static PAINTING: Cell<Option<Real>> = const { Cell::new(None) };
}

/// What the stand-ins need that change a call and pass it on.
#[derive(Clone, Copy)]
struct Real {
    texture_unit: u32,
    uniform: unsafe extern "system" fn(i32, i32),
    has_signed_atlas: bool,
    tex_image: unsafe extern "system" fn(u32, i32, i32, i32, i32, i32, u32, u32, *const c_void),
    buffer_data: unsafe extern "system" fn(u32, isize, *const c_void, u32),
    draw_elements: unsafe extern "system" fn(u32, i32, u32, *const c_void),
}

extern "system" fn sample_our_unit(location: i32, _: i32) {
    // SAFETY: the context is current.
    PAINTING.get().inspect(|real| unsafe { (real.uniform)(location, real.texture_unit as i32) });
}

extern "system" fn upload_short_indices(
    target: u32,
    bytes: isize,
    data: *const c_void,
    usage: u32,
) {
    let Some(real) = PAINTING.get() else { return };
    // SAFETY: the context is current, and an element buffer's data is a mesh's list of indices.
    unsafe {
        if target != glow::ELEMENT_ARRAY_BUFFER {
            return (real.buffer_data)(target, bytes, data, usage);
        }
        let indices = std::slice::from_raw_parts(data.cast::<u32>(), bytes as usize / 4);
        let short = Vec::from_iter(indices.iter().map(|index| *index as u16));
        (real.buffer_data)(target, bytes / 2, short.as_ptr().cast(), usage);
    }
}

extern "system" fn upload_atlas(
    target: u32,
    level: i32,
    stored: i32,
    width: i32,
    height: i32,
    border: i32,
    format: u32,
    kind: u32,
    data: *const c_void,
) {
    let Some(real) = PAINTING.get() else { return };
    // SAFETY: the context is current, and the data has four bytes for each pixel.
    unsafe {
        let upload = |stored, kind, data| {
            (real.tex_image)(target, level, stored, width, height, border, format, kind, data)
        };
        if !real.has_signed_atlas {
            return upload(stored, kind, data);
        }
        let bytes = std::slice::from_raw_parts(data.cast::<u8>(), (4 * width * height) as usize);
        let halved = Vec::from_iter(bytes.iter().map(|byte| byte / 2));
        upload(glow::RGBA8_SNORM as i32, glow::BYTE, halved.as_ptr().cast());
    }
}

extern "system" fn draw_short_indices(mode: u32, count: i32, _: u32, offset: *const c_void) {
    // SAFETY: the context is current, and the element buffer has that many indices.
    PAINTING
        .get()
        .inspect(|real| unsafe { (real.draw_elements)(mode, count, glow::UNSIGNED_SHORT, offset) });
}

fn stand_in(name: &str) -> Option<*const c_void> {
    extern "system" fn no_error() -> u32 {
        glow::NO_ERROR
    }
    extern "system" fn ignore_1(_: u32) {}
    extern "system" fn ignore_2(_: u32, _: u32) {}
    extern "system" fn ignore_4(_: u32, _: u32, _: u32, _: u32) {}
    extern "system" fn ignore_mask(_: u8, _: u8, _: u8, _: u8) {}
    extern "system" fn ignore_area(_: i32, _: i32, _: i32, _: i32) {}
    // glow makes and deletes objects one at a time.
    extern "system" fn pretend_to_generate(_: i32, name: &mut u32) {
        *name = 1;
    }
    fn release(object: Object) {
        let _ = RELEASED.try_with(|released| released.borrow_mut().push(object));
    }
    extern "system" fn release_program(name: u32) {
        release(Object::Program(name));
    }
    extern "system" fn release_texture(_: i32, name: &u32) {
        release(Object::Texture(*name));
    }
    extern "system" fn release_buffer(_: i32, name: &u32) {
        release(Object::Buffer(*name));
    }
    Some(match name {
        "glGetError" => no_error as _,
        "glEnable" | "glDisable" | "glBindVertexArray" | "glActiveTexture" => ignore_1 as _,
        "glUniform1i" => sample_our_unit as _,
        "glTexImage2D" => upload_atlas as _,
        "glBufferData" => upload_short_indices as _,
        "glDrawElements" => draw_short_indices as _,
        "glBlendEquationSeparate" => ignore_2 as _,
        "glBlendFuncSeparate" => ignore_4 as _,
        "glColorMask" => ignore_mask as _,
        "glViewport" | "glScissor" => ignore_area as _,
        "glGenVertexArrays" => pretend_to_generate as _,
        "glDeleteProgram" => release_program as _,
        "glDeleteTextures" => release_texture as _,
        "glDeleteBuffers" => release_buffer as _,
        _ => return None,
    })
}

pub(super) struct Meshes {
    painter: egui_glow::Painter,
    /// Takes the place of egui_glow's own, whose name it would never give up.
    vertex_array: Option<u32>,
    uploaded_atlas: Arc<ColorImage>,
}

impl Meshes {
    pub fn new(guard: &mut Guard<'_>, symbols: &Symbols) -> Result<Self, String> {
        let gl = guard.gl;
        let vertex_array = gl.GenVertexArrays.map(|generator| gl.generate(generator));
        take_attributes(guard, vertex_array);
        let loader =
            |name: &str| stand_in(name).or_else(|| symbols.find(name, "")).unwrap_or_default();
        // SAFETY: the context is current, and each pointer has the type of the function that it
        // stands for.
        let context = unsafe { glow::Context::from_loader_function(loader) };
        let painter =
            egui_glow::Painter::new(Arc::new(context), "", Some(gl.shader_version), false)
                .map_err(|error| error.to_string())?;
        Ok(Self { painter, vertex_array, uploaded_atlas: Arc::default() })
    }

    /// Paints into the bound framebuffer, whose size is the picture's.
    pub fn paint(&mut self, guard: &mut Guard<'_>, picture: &Picture) {
        let gl = guard.gl;
        PAINTING.set(Some(Real {
            texture_unit: gl.texture_unit,
            uniform: gl.Uniform1i,
            has_signed_atlas: gl.flushes_for_plain_uploads,
            tex_image: gl.TexImage2D,
            buffer_data: gl.BufferData,
            draw_elements: gl.DrawElements,
        }));
        if !Arc::ptr_eq(&self.uploaded_atlas, &picture.atlas) {
            // Whole, so that the driver can give it new storage and need not wait for its readers.
            let atlas = ImageData::Color(Arc::clone(&picture.atlas));
            self.painter.set_texture(
                TextureId::default(),
                &ImageDelta::full(atlas, TextureOptions::LINEAR),
            );
            self.uploaded_atlas = Arc::clone(&picture.atlas);
        }
        take_attributes(guard, self.vertex_array);
        guard.set(State::Switch(glow::SCISSOR_TEST, true));
        guard.keep(State::Scissor([0; 4]));
        let scale = picture.layout.pixels_per_point();
        let [width, height] = picture.size_px.map(|side| side as f32);
        for primitive in &*picture.primitives {
            let clip = primitive.clip_rect * scale;
            let [left, right] =
                [clip.min.x, clip.max.x].map(|x| x.clamp(0.0, width).round() as i32);
            let [top, bottom] =
                [clip.min.y, clip.max.y].map(|y| (height - y).clamp(0.0, height).round() as i32);
            if left < right && bottom < top {
                State::Scissor([left, bottom, right - left, top - bottom]).write(gl);
                self.painter.paint_primitives(
                    picture.size_px,
                    scale,
                    std::slice::from_ref(primitive),
                );
            }
        }
        PAINTING.set(None);
    }

    /// Makes no GL call.
    pub fn release(&mut self) -> Vec<Object> {
        self.painter.destroy();
        let mut objects = RELEASED.try_with(RefCell::take).unwrap_or_default();
        objects.extend(self.vertex_array.take().map(Object::VertexArray));
        objects
    }
}

impl Drop for Meshes {
    fn drop(&mut self) {
        self.release();
    }
}

/// Lets egui_glow bind buffers and set attributes as it likes.
fn take_attributes(guard: &mut Guard<'_>, vertex_array: Option<u32>) {
    let gl: &Gl = guard.gl;
    guard.keep(State::Buffer(glow::ARRAY_BUFFER, 0));
    if let Some(name) = vertex_array {
        return guard.set(State::VertexArray(name));
    }
    guard.keep(State::Buffer(glow::ELEMENT_ARRAY_BUFFER, 0));
    // The linker picks the slots, so all are saved.
    let unused = Attribute { size: 4, kind: glow::FLOAT, ..Attribute::default() };
    for index in 0..gl.vertex_attributes {
        guard.keep(State::Attribute(index, unused));
        State::Attribute(index, unused).write(gl);
    }
}
