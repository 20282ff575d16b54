//! The names and sizes of GL's image formats.

use tilescope_sampler::model::Text;

pub fn name(format: u32) -> Text {
    macro_rules! names {
        ($($name:ident)*) => {
            match format {
                0 => "".into(),
                $(glow::$name => stringify!($name).into(),)*
                _ => format!("0x{format:04X}").into(),
            }
        };
    }
    names!(RGBA RGB BGRA RGBA8 RGB8 RG8 R8 RGB565 RGBA4 RGB5_A1 RGB10_A2 SRGB8_ALPHA8 RGBA16F RGB16F
        RG16F R16F RGBA32F RG32F R32F R11F_G11F_B10F DEPTH_COMPONENT DEPTH_COMPONENT16
        DEPTH_COMPONENT24 DEPTH_COMPONENT32F DEPTH24_STENCIL8 DEPTH32F_STENCIL8 STENCIL_INDEX8)
}

pub fn has_depth_and_stencil(format: u32) -> bool {
    matches!(format, glow::DEPTH_STENCIL | glow::DEPTH24_STENCIL8 | glow::DEPTH32F_STENCIL8)
}

/// Whether the type of the data decides how the texels are stored.
pub fn is_unsized(format: u32) -> bool {
    matches!(format, glow::DEPTH_COMPONENT..=glow::LUMINANCE_ALPHA | glow::RG | glow::BGRA)
}

/// What a texel takes. GPUs pad three channels to four.
pub fn texel_bits(format: u32) -> f32 {
    use glow::*;
    const ASTC_TEXELS: [u8; 14] = [16, 20, 25, 30, 36, 40, 48, 64, 50, 60, 80, 100, 120, 144];
    const ETC1: u32 = 0x8D64;
    match format {
        0x93B0..=0x93BD | 0x93D0..=0x93DD => 128.0 / f32::from(ASTC_TEXELS[format as usize & 0xf]),
        // PVRTC at 2 and at 4 bits, and S3TC with no alpha of its own.
        0x8C01 | 0x8C03 => 2.0,
        0x8C00 | 0x8C02 | 0x83F0 | 0x83F1 | 0x8C4C | 0x8C4D | ETC1 => 4.0,
        COMPRESSED_R11_EAC | COMPRESSED_SIGNED_R11_EAC => 4.0,
        COMPRESSED_RGB8_ETC2..=COMPRESSED_SRGB8_PUNCHTHROUGH_ALPHA1_ETC2 => 4.0,
        COMPRESSED_RED_RGTC1 | COMPRESSED_SIGNED_RED_RGTC1 => 4.0,
        // The rest of S3TC, BPTC, RGTC and ETC2.
        0x83F2 | 0x83F3 | 0x8C4E | 0x8C4F | 0x8E8C..=0x8E8F | 0x8DBD | 0x8DBE | 0x9272..=0x9279 => {
            8.0
        }
        R8 | R8I | R8UI | R8_SNORM | RED | ALPHA | LUMINANCE | STENCIL_INDEX8 => 8.0,
        RG8 | RG8I | RG8UI | RG8_SNORM | RG | LUMINANCE_ALPHA | R16 | R16F | R16I | R16UI => 16.0,
        RGB565 | RGBA4 | RGB5_A1 | DEPTH_COMPONENT16 => 16.0,
        RGBA16 | RGBA16F | RGBA16I | RGBA16UI | RGB16 | RGB16F | RGB16I | RGB16UI => 64.0,
        RG32F | RG32I | RG32UI | DEPTH32F_STENCIL8 => 64.0,
        RGBA32F | RGBA32I | RGBA32UI | RGB32F | RGB32I | RGB32UI => 128.0,
        _ => 32.0,
    }
}
