//! What a hooked call means.

#![allow(missing_docs)]

/// Something that can be rendered to, by its GL name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Image {
    Texture(u32),
    Renderbuffer(u32),
}

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug)]
pub enum Call {
    Draw {
        vertices: u64,
    },
    Swap,
    BindFramebuffer {
        target: u32,
        name: u32,
    },
    Attach {
        target: u32,
        point: u32,
        image: Image,
        level: i32,
    },
    /// Gives the bound image its size and format, and may upload to it.
    Allocate {
        target: u32,
        format: u32,
        size_px: [i32; 2],
        uploaded: u64,
    },
    Upload(u64),
    ReadBack(u64),
    Compile,
    Link(u32),
    UseProgram(u32),
    Wait,
    CreateFence,
    Clear,
    Flush,
}

#[inline]
fn unsigned(count: i32) -> u64 {
    count.max(0) as u64
}

impl Call {
    #[inline]
    pub fn draw(vertices: i32, copies: i32) -> Self {
        Self::Draw { vertices: unsigned(vertices) * unsigned(copies) }
    }

    #[inline]
    pub fn upload(bytes: isize) -> Self {
        Self::Upload(bytes.max(0) as u64)
    }

    pub fn allocate(
        target: u32,
        level: i32,
        format: u32,
        size_px: [i32; 2],
        uploaded: u64,
    ) -> Self {
        if level == 0 {
            Self::Allocate { target, format, size_px, uploaded }
        } else {
            Self::Upload(uploaded)
        }
    }

    pub fn map(bytes: isize, access: u32) -> Self {
        let bytes = bytes.max(0) as u64;
        if access & glow::MAP_WRITE_BIT != 0 { Self::Upload(bytes) } else { Self::ReadBack(bytes) }
    }
}

/// The bytes of a tightly packed image.
pub fn texel_bytes(format: u32, kind: u32, size: [i32; 3]) -> u64 {
    const HALF_FLOAT_OES: u32 = 0x8D61;
    let channels = match format {
        glow::RGBA | glow::RGBA_INTEGER | glow::BGRA | glow::SRGB_ALPHA => 4,
        glow::RGB | glow::RGB_INTEGER | glow::BGR | glow::SRGB => 3,
        glow::RG | glow::RG_INTEGER | glow::LUMINANCE_ALPHA => 2,
        _ => 1,
    };
    let each = match kind {
        glow::UNSIGNED_BYTE | glow::BYTE => channels,
        glow::UNSIGNED_SHORT | glow::SHORT | glow::HALF_FLOAT | HALF_FLOAT_OES => 2 * channels,
        glow::UNSIGNED_INT | glow::INT | glow::FLOAT => 4 * channels,
        glow::UNSIGNED_SHORT_5_6_5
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
