//! The pieces of GL state that we change, and how each is read and written.
//!
//! Where a context has several viewports or draw buffers, only the first is touched, since the
//! plain calls would overwrite them all.

use std::ffi::c_void;

use super::context::{Gl, MOST_DRAW_BUFFERS};

const PRIMITIVE_BOUNDING_BOX: u32 = 0x92BE;

/// One piece of GL state with a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum State {
    Switch(u32, bool),
    Program(u32),
    ActiveTexture(u32),
    /// On the active unit.
    Texture(u32),
    /// On our unit.
    Sampler(u32),
    /// A target and what is bound to it.
    Buffer(u32, u32),
    VertexArray(u32),
    /// Only without vertex arrays. Setting one changes the array buffer.
    Attribute(u32, Attribute),
    Framebuffer(u32),
    /// Only where it is bound apart from the one for drawing.
    ReadFramebuffer(u32),
    Viewport([f32; 4]),
    Scissor([i32; 4]),
    ColorMask([u8; 4]),
    /// The switch of one draw buffer.
    Blending(u32, bool),
    BlendEquation(u32, u32),
    BlendFactors([u32; 4]),
    PixelStore(u32, i32),
    ClearColor([f32; 4]),
    PolygonMode(u32, u32),
    ClipControl(u32, u32),
    FeedbackRunning(bool),
    /// A query and a mode. GL cannot be asked for it, so it is known only from the hooks.
    Condition(Option<[u32; 2]>),
    BoundingBox([f32; 8]),
    /// Of the bound framebuffer object.
    DrawBuffers([u32; MOST_DRAW_BUFFERS]),
    /// The draw buffer, while the window is bound.
    WindowBuffer(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Attribute {
    pub enabled: bool,
    pub buffer: u32,
    pub size: i32,
    pub kind: u32,
    pub normalized: bool,
    pub stride: i32,
    /// An offset into the buffer, or without one an address in the host's memory.
    pub pointer: usize,
    pub divisor: u32,
}

impl State {
    /// The same piece of state, with the value that it has now.
    pub fn read(self, gl: &Gl) -> Self {
        match self {
            Self::Switch(switch, _) => Self::Switch(switch, gl.is_enabled(switch)),
            Self::Program(_) => Self::Program(gl.name(glow::CURRENT_PROGRAM)),
            Self::ActiveTexture(_) => Self::ActiveTexture(gl.name(glow::ACTIVE_TEXTURE)),
            Self::Texture(_) => Self::Texture(gl.name(glow::TEXTURE_BINDING_2D)),
            Self::Sampler(_) => Self::Sampler(gl.name(glow::SAMPLER_BINDING)),
            Self::Buffer(target, _) => {
                let binding = match target {
                    glow::ARRAY_BUFFER => glow::ARRAY_BUFFER_BINDING,
                    glow::ELEMENT_ARRAY_BUFFER => glow::ELEMENT_ARRAY_BUFFER_BINDING,
                    glow::PIXEL_PACK_BUFFER => glow::PIXEL_PACK_BUFFER_BINDING,
                    _ => glow::PIXEL_UNPACK_BUFFER_BINDING,
                };
                Self::Buffer(target, gl.name(binding))
            }
            Self::VertexArray(_) => Self::VertexArray(gl.name(glow::VERTEX_ARRAY_BINDING)),
            Self::Attribute(index, _) => Self::Attribute(index, Attribute::read(gl, index)),
            Self::Framebuffer(_) => Self::Framebuffer(gl.name(glow::DRAW_FRAMEBUFFER_BINDING)),
            Self::ReadFramebuffer(_) => {
                Self::ReadFramebuffer(gl.name(glow::READ_FRAMEBUFFER_BINDING))
            }
            Self::Viewport(_) => Self::Viewport(gl.floats(glow::VIEWPORT)),
            Self::Scissor(_) => Self::Scissor(gl.integers(glow::SCISSOR_BOX)),
            Self::ColorMask(_) => {
                Self::ColorMask(gl.integers(glow::COLOR_WRITEMASK).map(|on| u8::from(on != 0)))
            }
            Self::Blending(index, _) => {
                // SAFETY: the context is current.
                let is_on =
                    gl.IsEnabledi.is_some_and(|ask| unsafe { ask(glow::BLEND, index) != 0 });
                Self::Blending(index, is_on)
            }
            Self::BlendEquation(..) => Self::BlendEquation(
                gl.name(glow::BLEND_EQUATION_RGB),
                gl.name(glow::BLEND_EQUATION_ALPHA),
            ),
            Self::BlendFactors(_) => Self::BlendFactors(
                [
                    glow::BLEND_SRC_RGB,
                    glow::BLEND_DST_RGB,
                    glow::BLEND_SRC_ALPHA,
                    glow::BLEND_DST_ALPHA,
                ]
                .map(|parameter| gl.name(parameter)),
            ),
            Self::PixelStore(parameter, _) => {
                Self::PixelStore(parameter, gl.integers(parameter)[0])
            }
            Self::ClearColor(_) => Self::ClearColor(gl.floats(glow::COLOR_CLEAR_VALUE)),
            Self::PolygonMode(..) => {
                // Only legacy contexts have a second value, for back faces.
                let [front, back, ..] = gl.integers(glow::POLYGON_MODE).map(|mode| mode as u32);
                Self::PolygonMode(front, if back == 0 { front } else { back })
            }
            Self::ClipControl(..) => {
                Self::ClipControl(gl.name(glow::CLIP_ORIGIN), gl.name(glow::CLIP_DEPTH_MODE))
            }
            Self::Condition(_) => Self::Condition(tilescope_gl::render_condition()),
            Self::BoundingBox(_) => Self::BoundingBox(gl.floats(PRIMITIVE_BOUNDING_BOX)),
            Self::DrawBuffers(_) => Self::DrawBuffers(std::array::from_fn(|index| {
                if index < gl.draw_buffers {
                    gl.name(glow::DRAW_BUFFER0 + index as u32)
                } else {
                    glow::NONE
                }
            })),
            Self::WindowBuffer(_) => Self::WindowBuffer(gl.name(glow::DRAW_BUFFER0)),
            Self::FeedbackRunning(_) => Self::FeedbackRunning(
                gl.name(glow::TRANSFORM_FEEDBACK_ACTIVE) != 0
                    && gl.name(glow::TRANSFORM_FEEDBACK_PAUSED) == 0,
            ),
        }
    }

    /// Sets the state without saving it: for undoing, and for what a guard already keeps.
    pub fn write(self, gl: &Gl) {
        /// Calls the form for index 0 where there is one.
        macro_rules! first_only {
            ($indexed:ident, $plain:ident($($argument:expr),*)) => {
                match gl.$indexed {
                    Some(indexed) => indexed(0, $($argument),*),
                    None => (gl.$plain)($($argument),*),
                }
            };
        }
        // SAFETY: the context is current, and each length is within its list.
        unsafe {
            match self {
                Self::Switch(switch, on) => {
                    let is_indexed = switch == glow::BLEND && gl.ColorMaski.is_some()
                        || switch == glow::SCISSOR_TEST && gl.ScissorIndexed.is_some();
                    match if on { (gl.Enablei, gl.Enable) } else { (gl.Disablei, gl.Disable) } {
                        (Some(indexed), _) if is_indexed => indexed(switch, 0),
                        (_, plain) => plain(switch),
                    }
                }
                Self::Program(name) => (gl.UseProgram)(name),
                Self::ActiveTexture(unit) => (gl.ActiveTexture)(unit),
                Self::Texture(name) => (gl.BindTexture)(glow::TEXTURE_2D, name),
                Self::Sampler(name) => {
                    gl.BindSampler.into_iter().for_each(|bind| bind(gl.texture_unit, name))
                }
                Self::Buffer(target, name) => (gl.BindBuffer)(target, name),
                Self::VertexArray(name) => {
                    gl.BindVertexArray.into_iter().for_each(|bind| bind(name))
                }
                Self::Attribute(index, attribute) => attribute.write(gl, index),
                Self::Framebuffer(name) => (gl.BindFramebuffer)(gl.draw_framebuffer, name),
                Self::ReadFramebuffer(name) => (gl.BindFramebuffer)(glow::READ_FRAMEBUFFER, name),
                Self::Viewport([x, y, width, height]) => match gl.ViewportIndexedf {
                    Some(indexed) => indexed(0, x, y, width, height),
                    None => (gl.Viewport)(x as i32, y as i32, width as i32, height as i32),
                },
                Self::Scissor([x, y, width, height]) => {
                    first_only!(ScissorIndexed, Scissor(x, y, width, height))
                }
                Self::ColorMask([r, g, b, a]) => first_only!(ColorMaski, ColorMask(r, g, b, a)),
                // The advanced equations are valid only in this form.
                Self::Blending(index, on) => {
                    let switch = if on { gl.Enablei } else { gl.Disablei };
                    switch.into_iter().for_each(|set| set(glow::BLEND, index))
                }
                Self::BlendEquation(rgb, alpha) if rgb == alpha => {
                    first_only!(BlendEquationi, BlendEquation(rgb))
                }
                Self::BlendEquation(rgb, alpha) => {
                    first_only!(BlendEquationSeparatei, BlendEquationSeparate(rgb, alpha))
                }
                Self::BlendFactors([a, b, c, d]) => {
                    first_only!(BlendFuncSeparatei, BlendFuncSeparate(a, b, c, d))
                }
                Self::PixelStore(parameter, value) => (gl.PixelStorei)(parameter, value),
                Self::ClearColor([r, g, b, a]) => (gl.ClearColor)(r, g, b, a),
                Self::PolygonMode(front, back) => gl.PolygonMode.into_iter().for_each(|set| {
                    set(glow::FRONT_AND_BACK, front);
                    if back != front {
                        set(glow::BACK, back);
                    }
                }),
                Self::ClipControl(origin, depth) => {
                    gl.ClipControl.into_iter().for_each(|set| set(origin, depth))
                }
                Self::Condition(Some([query, mode])) => {
                    gl.BeginConditionalRender.into_iter().for_each(|begin| begin(query, mode))
                }
                Self::Condition(None) => gl.EndConditionalRender.into_iter().for_each(|end| end()),
                Self::BoundingBox([a, b, c, d, e, f, g, h]) => {
                    gl.PrimitiveBoundingBox.into_iter().for_each(|set| set(a, b, c, d, e, f, g, h))
                }
                Self::DrawBuffers(buffers) => {
                    let last = buffers.iter().rposition(|it| *it != glow::NONE).unwrap_or(0);
                    gl.DrawBuffers
                        .into_iter()
                        .for_each(|set| set(last as i32 + 1, buffers.as_ptr()))
                }
                Self::WindowBuffer(buffer) => match gl.DrawBuffer {
                    Some(set) => set(buffer),
                    None => gl.DrawBuffers.into_iter().for_each(|set| set(1, &buffer)),
                },
                Self::FeedbackRunning(true) => {
                    gl.ResumeTransformFeedback.into_iter().for_each(|resume| resume())
                }
                Self::FeedbackRunning(false) => {
                    gl.PauseTransformFeedback.into_iter().for_each(|pause| pause())
                }
            }
        }
    }
}

impl Attribute {
    fn read(gl: &Gl, index: u32) -> Self {
        let get = |parameter| gl.attribute_parameter(index, parameter);
        let mut pointer: *mut c_void = std::ptr::null_mut();
        // SAFETY: the context is current, and there is room for the one pointer.
        unsafe {
            (gl.GetVertexAttribPointerv)(index, glow::VERTEX_ATTRIB_ARRAY_POINTER, &mut pointer)
        };
        Self {
            enabled: get(glow::VERTEX_ATTRIB_ARRAY_ENABLED) != 0,
            buffer: get(glow::VERTEX_ATTRIB_ARRAY_BUFFER_BINDING) as u32,
            size: get(glow::VERTEX_ATTRIB_ARRAY_SIZE),
            kind: get(glow::VERTEX_ATTRIB_ARRAY_TYPE) as u32,
            normalized: get(glow::VERTEX_ATTRIB_ARRAY_NORMALIZED) != 0,
            stride: get(glow::VERTEX_ATTRIB_ARRAY_STRIDE),
            pointer: pointer.expose_provenance(),
            divisor: gl
                .VertexAttribDivisor
                .map_or(0, |_| get(glow::VERTEX_ATTRIB_ARRAY_DIVISOR) as u32),
        }
    }

    fn write(self, gl: &Gl, index: u32) {
        let pointer = std::ptr::with_exposed_provenance(self.pointer);
        // SAFETY: the context is current. GL only stores the pointer, which is an offset of ours
        // or the very value that the host gave it.
        unsafe {
            (gl.BindBuffer)(glow::ARRAY_BUFFER, self.buffer);
            (gl.VertexAttribPointer)(
                index,
                self.size,
                self.kind,
                self.normalized.into(),
                self.stride,
                pointer,
            );
            (if self.enabled { gl.EnableVertexAttribArray } else { gl.DisableVertexAttribArray })(
                index,
            );
            gl.VertexAttribDivisor.inspect(|set| set(index, self.divisor));
        }
    }
}
