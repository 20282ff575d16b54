/// What the overlay is drawn into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub(super) framebuffer: u32,
    pub(super) size_px: [u32; 2],
    pub(super) srgb: bool,
    pub(super) opaque: bool,
}

impl Target {
    /// The window, with its size in pixels.
    pub fn window(width: u32, height: u32) -> Self {
        Self::framebuffer(0, width, height)
    }

    /// A framebuffer object, by its GL name, for a toolkit that presents one.
    pub fn framebuffer(name: u32, width: u32, height: u32) -> Self {
        const MAX_SIDE_PX: u32 = 1 << 16;
        let size_px = [width, height].map(|side| side.min(MAX_SIDE_PX));
        Self { framebuffer: name, size_px, srgb: false, opaque: false }
    }

    /// Says that the target is sRGB. Only OpenGL ES 2 needs this; later versions can be asked.
    #[must_use]
    pub fn srgb(self) -> Self {
        Self { srgb: true, ..self }
    }
}

/// For a target whose pixels under the overlay may not be redrawn each frame.
pub fn set_opaque(target: Target) -> Target {
    Target { opaque: true, ..target }
}
