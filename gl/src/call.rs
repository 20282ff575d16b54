//! What a hooked call means.

use crate::Data;
use crate::objects::{ImageName, Storage};

/// An object as a call names it.
#[derive(Clone, Copy, Debug)]
pub enum Which<Name> {
    /// The one that is bound to this target.
    Bound(u32),
    Named(Name),
}

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug)]
pub enum Call<'a> {
    /// The vertices are `None` where they lie in the GPU's memory, or the driver makes them up.
    Draw {
        vertices: Option<u64>,
    },
    /// `glBegin`. Until its `glEnd`, asking the driver anything is an error.
    BeginVertices,
    EndVertices,
    /// A display list, which may hold any calls.
    RunList,
    /// Whether calls from now on only go into a display list.
    CompileList(bool),
    Clear,
    Invalidate,
    Blit,
    Swap,
    SwitchContext,
    BindFramebuffer {
        target: u32,
        name: u32,
    },
    Attach {
        framebuffer: Which<u32>,
        point: u32,
        image: ImageName,
        level: i32,
    },
    /// Makes new storage, and may fill it.
    Allocate {
        /// Set if it gives a size and format to something that can be rendered to.
        image: Option<(Which<ImageName>, Storage)>,
        bytes: u64,
        /// The pointer is null, which is no data, or else an offset into the unpack buffer.
        needs_unpack_buffer: bool,
    },
    Upload(u64),
    /// `access` has the bits of `glMapBufferRange`. With no length, it is the whole buffer.
    Map {
        buffer: Which<u32>,
        bytes: Option<u64>,
        access: u32,
    },
    GenerateMipmap,
    ReadBack(u64),
    Compile,
    Link(u32),
    UseProgram(u32),
    DeleteProgram(u32),
    DeleteImages(fn(u32) -> ImageName, &'a [u32]),
    DeleteFramebuffers(&'a [u32]),
    Wait,
    /// One of EGL's can be given to the display, or to another process.
    CreateFence {
        is_egl: bool,
    },
    /// The query and the mode on which drawing now depends.
    Condition(Option<[u32; 2]>),
    Flush,
}

#[inline]
fn unsigned(count: i32) -> u64 {
    count.max(0) as u64
}

fn length(bytes: isize) -> u64 {
    bytes.max(0) as u64
}

impl Call<'_> {
    pub const DRAW_UNCOUNTED: Self = Self::Draw { vertices: None };

    #[inline]
    pub fn draw(vertices: i32, copies: i32) -> Self {
        Self::Draw { vertices: Some(unsigned(vertices) * unsigned(copies)) }
    }

    pub fn multi_draw(counts: &[i32]) -> Self {
        Self::Draw { vertices: Some(counts.iter().copied().map(unsigned).sum()) }
    }

    pub fn upload(bytes: isize) -> Self {
        Self::Upload(length(bytes))
    }

    pub fn upload_texels(format: u32, kind: u32, size: [i32; 3]) -> Self {
        Self::Upload(texel_bytes(format, kind, size))
    }

    pub fn new_buffer(bytes: isize, data: Data) -> Self {
        let bytes = if data.is_null() { 0 } else { length(bytes) };
        Self::Allocate { image: None, bytes, needs_unpack_buffer: false }
    }

    /// Storage with no data.
    pub fn new_image(image: Which<ImageName>, format: u32, size_px: [i32; 2]) -> Self {
        let storage = Storage { size_px: size_px.map(|side| side.max(0) as u32), format };
        Self::Allocate { image: Some((image, storage)), bytes: 0, needs_unpack_buffer: false }
    }

    /// One level of a texture. Only the first says how large the texture is.
    pub fn new_level(image: Which<ImageName>, level: i32, format: u32, size_px: [i32; 2]) -> Self {
        if level == 0 { Self::new_image(image, format, size_px) } else { Self::NEW_TEXELS }
    }

    /// Texture storage whose size we have no use for.
    pub const NEW_TEXELS: Self =
        Self::Allocate { image: None, bytes: 0, needs_unpack_buffer: false };

    /// Adds the data of a call that allocates.
    pub fn filled(self, bytes: u64, data: Data) -> Self {
        let Self::Allocate { image, .. } = self else { return self };
        Self::Allocate { image, bytes, needs_unpack_buffer: data.is_null() }
    }

    pub fn new_compressed(bytes: i32, data: Data) -> Self {
        Self::NEW_TEXELS.filled(unsigned(bytes), data)
    }

    pub fn map_range(buffer: Which<u32>, bytes: isize, access: u32) -> Self {
        Self::Map { buffer, bytes: Some(length(bytes)), access }
    }

    pub fn map_whole(buffer: Which<u32>, access: u32) -> Self {
        let access =
            if access == glow::READ_ONLY { glow::MAP_READ_BIT } else { glow::MAP_WRITE_BIT };
        Self::Map { buffer, bytes: None, access }
    }

    pub fn attach_texture(framebuffer: Which<u32>, point: u32, name: u32, level: i32) -> Self {
        Self::Attach { framebuffer, point, image: ImageName::Texture(name), level }
    }

    pub fn attach_renderbuffer(framebuffer: Which<u32>, point: u32, name: u32) -> Self {
        Self::Attach { framebuffer, point, image: ImageName::Renderbuffer(name), level: 0 }
    }

    /// Whether it would make the driver pick the frame's buffer, and start a pass.
    #[inline]
    pub fn is_drawing(self) -> bool {
        use Call::*;
        matches!(self, Draw { .. } | BeginVertices | RunList | Clear | Invalidate | Blit)
    }
}

/// The bytes of a tightly packed image.
pub fn texel_bytes(format: u32, kind: u32, size: [i32; 3]) -> u64 {
    const HALF_FLOAT_OES: u32 = 0x8D61;
    let channels = match format {
        glow::RGBA | glow::RGBA_INTEGER | glow::BGRA | glow::BGRA_INTEGER | glow::SRGB_ALPHA => 4,
        glow::RGB | glow::RGB_INTEGER | glow::BGR | glow::SRGB => 3,
        glow::RG | glow::RG_INTEGER | glow::LUMINANCE_ALPHA => 2,
        _ => 1,
    };
    let each = match kind {
        glow::UNSIGNED_BYTE | glow::BYTE => channels,
        glow::UNSIGNED_SHORT | glow::SHORT | glow::HALF_FLOAT | HALF_FLOAT_OES => 2 * channels,
        glow::UNSIGNED_INT | glow::INT | glow::FLOAT => 4 * channels,
        glow::UNSIGNED_BYTE_3_3_2 | glow::UNSIGNED_BYTE_2_3_3_REV => 1,
        glow::UNSIGNED_SHORT_5_6_5
        | glow::UNSIGNED_SHORT_5_6_5_REV
        | glow::UNSIGNED_SHORT_4_4_4_4_REV
        | glow::UNSIGNED_SHORT_1_5_5_5_REV
        | glow::UNSIGNED_SHORT_4_4_4_4
        | glow::UNSIGNED_SHORT_5_5_5_1 => 2,
        glow::FLOAT_32_UNSIGNED_INT_24_8_REV => 8,
        // The other types pack a whole texel into 32 bits.
        _ => 4,
    };
    size.into_iter().map(unsigned).fold(each, u64::saturating_mul)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn image_sizes_follow_format_and_type() {
        assert_eq!(texel_bytes(glow::RGBA, glow::UNSIGNED_BYTE, [4, 2, 1]), 32);
        assert_eq!(texel_bytes(glow::RGB, glow::UNSIGNED_SHORT_5_6_5, [4, 2, 1]), 16);
        assert_eq!(texel_bytes(glow::RG, glow::FLOAT, [4, 2, 3]), 192);
        assert_eq!(texel_bytes(glow::RGBA, glow::UNSIGNED_BYTE, [-4, 2, 1]), 0);
    }
}
