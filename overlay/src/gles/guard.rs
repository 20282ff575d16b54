//! Every change to the host's GL state goes through a [`Guard`], which undoes it.

use super::context::{Gl, MOST_DRAW_BUFFERS};
use super::obstacles::Obstacle;
use super::state::State;
use super::subroutines::Subroutines;

const FIRST_ADVANCED_EQUATION: u32 = 0x9294;
const WHOLE_CLIP_SPACE: [f32; 8] = [-1.0, -1.0, -1.0, 1.0, 1.0, 1.0, 1.0, 1.0];

pub(super) struct Guard<'a> {
    pub gl: &'a Gl,
    /// Borrowed, so that a frame allocates nothing.
    undo: &'a mut Vec<State>,
    subroutines: Subroutines,
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.undo.drain(..).rev().for_each(|state| state.write(self.gl));
        self.subroutines.write(self.gl);
    }
}

impl<'a> Guard<'a> {
    /// Prepares for drawing premultiplied triangles with a texture on our unit. The program and that
    /// texture may then be changed freely. It fails if the host must not be disturbed now.
    pub fn for_drawing(gl: &'a Gl, undo: &'a mut Vec<State>) -> Result<Self, Obstacle> {
        gl.check_host()?;
        let mut guard = Self { gl, undo, subroutines: Subroutines::read(gl) };
        guard.set(State::ActiveTexture(glow::TEXTURE0 + gl.texture_unit));
        gl.check_texture_unit()?;
        guard.keep(State::Texture(0));
        if gl.PauseTransformFeedback.is_some() {
            guard.set(State::FeedbackRunning(false));
        }
        guard.keep(State::Program(0));
        if gl.EndConditionalRender.is_some() {
            guard.set(State::Condition(None));
        }
        if gl.PrimitiveBoundingBox.is_some() {
            guard.set(State::BoundingBox(WHOLE_CLIP_SPACE));
        }
        gl.harmful_switches.iter().for_each(|switch| guard.set(State::Switch(*switch, false)));
        guard.set(State::Switch(glow::BLEND, true));
        guard.set(State::BlendEquation(glow::FUNC_ADD, glow::FUNC_ADD));
        // ANGLE refuses a draw while any draw buffer has an advanced equation, even an unused one.
        if matches!(guard.undo.last(), Some(State::BlendEquation(FIRST_ADVANCED_EQUATION.., _))) {
            (1..gl.draw_buffers as u32).for_each(|index| guard.set(State::Blending(index, false)));
        }
        // Alpha can only rise, so a window never gains a hole.
        let (source, destination) = (glow::ONE, glow::ONE_MINUS_SRC_ALPHA);
        guard.set(State::BlendFactors([source, destination, source, destination]));
        guard.set(State::ColorMask([1; 4]));
        if gl.BindSampler.is_some() {
            guard.set(State::Sampler(0));
        }
        if gl.PolygonMode.is_some() {
            guard.set(State::PolygonMode(glow::FILL, glow::FILL));
        }
        if gl.ClipControl.is_some() {
            guard.set(State::ClipControl(glow::LOWER_LEFT, glow::NEGATIVE_ONE_TO_ONE));
        }
        Ok(guard)
    }

    pub fn set(&mut self, state: State) {
        let before = state.read(self.gl);
        if before != state {
            state.write(self.gl);
            self.undo.push(before);
        }
    }

    /// Saves the piece of state that `like` names, for other code to change.
    pub fn keep(&mut self, like: State) {
        self.undo.push(like.read(self.gl));
    }

    /// Makes drawing reach the picture in the bound framebuffer, and nothing else in it.
    pub fn open_color_buffer(&mut self, framebuffer: u32) {
        let gl = self.gl;
        if gl.DrawBuffers.is_none() {
            return;
        }
        let first = gl.name(glow::DRAW_BUFFER0);
        if framebuffer != 0 {
            let mut only_first = [glow::NONE; MOST_DRAW_BUFFERS];
            only_first[0] = if first == glow::NONE { glow::COLOR_ATTACHMENT0 } else { first };
            return self.set(State::DrawBuffers(only_first));
        }
        // ES calls a window's only buffer the back one.
        let has_back = || gl.DrawBuffer.is_none() || gl.name(glow::DOUBLEBUFFER) != 0;
        let is_front = gl.DrawBuffer.is_some() && [glow::FRONT, glow::FRONT_LEFT].contains(&first);
        if first == glow::NONE || is_front && has_back() {
            self.set(State::WindowBuffer(if has_back() { glow::BACK } else { glow::FRONT }));
        }
    }

    /// For tightly packed pixels from the framebuffer that is bound for drawing.
    pub fn prepare_read_back(&mut self, framebuffer: u32) {
        let gl = self.gl;
        if gl.draw_framebuffer == glow::DRAW_FRAMEBUFFER {
            self.set(State::ReadFramebuffer(framebuffer));
        }
        if gl.has_pixel_buffers {
            self.set(State::Buffer(glow::PIXEL_PACK_BUFFER, 0));
        }
        gl.pack_offsets.iter().for_each(|offset| self.set(State::PixelStore(*offset, 0)));
        self.set(State::PixelStore(glow::PACK_ALIGNMENT, 4));
    }

    pub fn prepare_uploads(&mut self) {
        let gl = self.gl;
        if gl.has_pixel_buffers {
            self.set(State::Buffer(glow::PIXEL_UNPACK_BUFFER, 0));
        }
        gl.unpack_offsets.iter().for_each(|offset| self.set(State::PixelStore(*offset, 0)));
        self.keep(State::PixelStore(glow::UNPACK_ALIGNMENT, 0));
    }
}
