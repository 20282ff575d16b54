//! The last good frame, which hides an explanation's trials.

use super::guard::Guard;
use super::objects::{self, Object};
use super::state::State;
use super::target::Target;

/// Stands in for a frame that cannot be read.
const DARK: [u8; 4] = [13, 16, 21, 255];

pub(super) struct Cover {
    pub texture: u32,
}

impl Cover {
    /// It goes through memory, since a copy on the GPU fails for many a window's format.
    pub fn of(guard: &mut Guard<'_>, target: Target) -> Self {
        let (gl, [width, height]) = (guard.gl, target.size_px);
        guard.set(State::Framebuffer(target.framebuffer));
        guard.prepare_read_back(target.framebuffer);
        let (mut rgba, bytes) = (Vec::new(), 4 * u64::from(width) * u64::from(height));
        let can_read = (1..=gl.max_texture_px).contains(&width.max(height))
            && gl.is_framebuffer_complete()
            && gl.can_read_bytes(target.framebuffer)
            && usize::try_from(bytes).is_ok_and(|it| rgba.try_reserve_exact(it).is_ok());
        if !can_read {
            return Self::dark(guard);
        }
        rgba.resize(bytes as usize, 0);
        let pixels = rgba.as_mut_ptr().cast();
        // SAFETY: the context is current, and the pixels are packed tightly into room for them all.
        unsafe {
            (gl.ReadPixels)(
                0,
                0,
                width as i32,
                height as i32,
                glow::RGBA,
                glow::UNSIGNED_BYTE,
                pixels,
            )
        };
        Self::holding(guard, target.size_px, &rgba)
    }

    pub fn dark(guard: &mut Guard<'_>) -> Self {
        Self::holding(guard, [1, 1], &DARK)
    }

    fn holding(guard: &mut Guard<'_>, size_px: [u32; 2], rgba: &[u8]) -> Self {
        let texture = guard.gl.generate(guard.gl.GenTextures);
        guard.prepare_uploads();
        State::PixelStore(glow::UNPACK_ALIGNMENT, 4).write(guard.gl);
        objects::allocate(guard.gl, texture, size_px, Some(rgba));
        Self { texture }
    }

    pub fn into_object(self) -> Object {
        Object::Texture(self.texture)
    }
}
