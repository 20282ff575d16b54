//! What a hooked call means.

use tilescope_sampler::model::MAX_TEXT_BYTES;
use tilescope_sampler::passes::Planes;

use crate::objects::{Extent, ImageName, Storage, Which, is_cube};
use crate::{Data, formats};

/// The primitives of a draw of one instance, where they are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub mode: u32,
    /// Negative if it has indices.
    pub first: i32,
}

impl Shape {
    pub const UNKNOWN: Self = Self { mode: u32::MAX, first: -1 };
    /// A draw of OpenGL 1, which may change state too, and so is never left out.
    pub const FIXED: Self = Self { mode: u32::MAX, first: 0 };
}

/// A text of the app's.
#[derive(Clone, Copy, Debug)]
pub struct Words<'a>(pub &'a [u8]);

impl Words<'_> {
    pub fn text(self) -> String {
        String::from_utf8_lossy(&self.0[..self.0.len().min(MAX_TEXT_BYTES)]).into()
    }
}

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug)]
pub enum Call<'a> {
    /// The vertices are `None` where they lie in the GPU's memory, or the driver makes them up.
    Draw {
        vertices: Option<u64>,
        shape: Shape,
    },
    /// `glBegin`. Until its `glEnd`, asking the driver anything is an error.
    BeginVertices,
    EndVertices,
    /// A display list, which may hold any calls.
    RunList,
    /// Calls from now on go into a display list, and are made only if it `is_executed`.
    OpenList {
        is_executed: bool,
    },
    CloseList,
    Clear {
        framebuffer: Which<u32>,
        buffers: Planes,
    },
    Invalidate {
        framebuffer: Which<u32>,
        points: &'a [u32],
    },
    /// From the first to the second, where `area` is.
    Blit {
        framebuffers: [Which<u32>; 2],
        area: [i32; 4],
        planes: Planes,
    },
    /// From the framebuffer into a texture.
    CopyPixels,
    /// It may read any texture.
    UnseenReads,
    PushGroup(Words<'a>),
    PopGroup,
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
        layer: i32,
    },
    /// Makes new storage, and may fill it.
    Allocate {
        /// Set if it gives a size and format to something that can be rendered to.
        image: Option<(Which<ImageName>, Extent)>,
        bytes: u64,
        /// The pointer is null, which is no data, or else an offset into the unpack buffer.
        needs_unpack_buffer: bool,
        is_copy: bool,
    },
    /// `data` is empty if there is none, or much.
    NewBuffer {
        buffer: Which<u32>,
        bytes: u64,
        is_filled: bool,
        data: &'a [u8],
    },
    WriteBuffer {
        buffer: Which<u32>,
        offset: u64,
        bytes: u64,
    },
    WriteTexture {
        texture: Which<ImageName>,
        bytes: u64,
    },
    /// To an object that we do not follow.
    Upload(u64),
    /// `access` has the bits of `glMapBufferRange`. With no length, it is the whole buffer.
    Map {
        buffer: Which<u32>,
        offset: u64,
        bytes: Option<u64>,
        access: u32,
    },
    GenerateMipmap(Which<ImageName>),
    ReadBack {
        bytes: u64,
        size_px: [i32; 2],
        format: u32,
    },
    Compile,
    Link(u32),
    UseProgram(u32),
    DeleteProgram(u32),
    DeleteImages(fn(u32) -> ImageName, &'a [u32]),
    DeleteFramebuffers(&'a [u32]),
    DeleteBuffers(&'a [u32]),
    Finish,
    /// The fence is set if the CPU waits for it.
    Wait {
        fence: Option<Data>,
    },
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

fn planes_in(mask: u32) -> Planes {
    Planes::COLORS.when(mask & glow::COLOR_BUFFER_BIT != 0)
        | Planes::DEPTH.when(mask & glow::DEPTH_BUFFER_BIT != 0)
        | Planes::STENCIL.when(mask & glow::STENCIL_BUFFER_BIT != 0)
}

pub const FOR_DRAWING: Which<u32> = Which::Bound(glow::DRAW_FRAMEBUFFER);
pub const FOR_READING: Which<u32> = Which::Bound(glow::READ_FRAMEBUFFER);

impl Call<'_> {
    pub const DRAW_UNCOUNTED: Self = Self::Draw { vertices: None, shape: Shape::UNKNOWN };
    pub const DRAW_RECTANGLE: Self = Self::Draw { vertices: Some(4), shape: Shape::FIXED };

    #[inline]
    pub fn draw(vertices: i32, copies: i32) -> Self {
        Self::Draw { vertices: Some(unsigned(vertices) * unsigned(copies)), shape: Shape::UNKNOWN }
    }

    #[inline]
    pub fn draw_shape(mode: u32, first: i32, vertices: i32) -> Self {
        Self::Draw { vertices: Some(unsigned(vertices)), shape: Shape { mode, first } }
    }

    pub fn multi_draw(counts: &[i32]) -> Self {
        Self::Draw {
            vertices: Some(counts.iter().copied().map(unsigned).sum()),
            shape: Shape::UNKNOWN,
        }
    }

    pub fn clear(mask: u32) -> Self {
        Self::Clear { framebuffer: FOR_DRAWING, buffers: planes_in(mask) }
    }

    pub fn clear_buffer(framebuffer: Which<u32>, kind: u32, index: i32) -> Self {
        let buffers = match kind {
            glow::COLOR => Planes::color(index as u32),
            glow::DEPTH => Planes::DEPTH,
            glow::STENCIL => Planes::STENCIL,
            _ => Planes::DEPTH_STENCIL,
        };
        Self::Clear { framebuffer, buffers }
    }

    pub fn blit(framebuffers: [Which<u32>; 2], [x0, y0, x1, y1]: [i32; 4], mask: u32) -> Self {
        let area = [x0.min(x1), y0.min(y1), x0.abs_diff(x1) as i32, y0.abs_diff(y1) as i32];
        Self::Blit { framebuffers, area, planes: planes_in(mask) }
    }

    pub fn read_back(format: u32, kind: u32, [width, height]: [i32; 2]) -> Self {
        Self::ReadBack {
            bytes: texel_bytes(format, kind, [width, height, 1]),
            size_px: [width, height],
            format,
        }
    }

    /// A timeout of 0 only asks.
    pub fn wait(fence: Data, timeout_ns: u64) -> Self {
        Self::Wait { fence: (timeout_ns > 0).then_some(fence) }
    }

    pub fn upload(bytes: isize) -> Self {
        Self::Upload(length(bytes))
    }

    pub fn upload_texels(format: u32, kind: u32, size: [i32; 3]) -> Self {
        Self::Upload(texel_bytes(format, kind, size))
    }

    /// Says which texture an upload goes to.
    pub fn to(self, texture: Which<ImageName>) -> Self {
        let Self::Upload(bytes) = self else { return self };
        Self::WriteTexture { texture, bytes }
    }

    pub fn write_buffer(buffer: Which<u32>, offset: isize, bytes: isize) -> Self {
        Self::WriteBuffer { buffer, offset: length(offset), bytes: length(bytes) }
    }

    /// Storage with no data.
    pub fn new_image(image: Which<ImageName>, format: u32, size_px: [i32; 2]) -> Self {
        let extent = Extent {
            storage: Some(Storage { size_px: size_px.map(|side| side.max(0) as u32), format }),
            texel_bits: formats::texel_bits(format),
            layers: if matches!(image, Which::Bound(target) if is_cube(target)) { 6 } else { 1 },
            ..Extent::default()
        };
        Self::Allocate {
            image: Some((image, extent)),
            bytes: 0,
            needs_unpack_buffer: false,
            is_copy: false,
        }
    }

    /// One level of a texture. Only the first says how large the texture is.
    pub fn new_level(image: Which<ImageName>, level: i32, format: u32, size_px: [i32; 2]) -> Self {
        let new = Self::new_image(image, format, size_px);
        if level == 0 { new } else { new.with(|it| (it.storage, it.has_mipmaps) = (None, true)) }
    }

    /// Texture storage whose size we have no use for.
    pub const NEW_TEXELS: Self =
        Self::Allocate { image: None, bytes: 0, needs_unpack_buffer: false, is_copy: false };

    fn with(mut self, change: impl FnOnce(&mut Extent)) -> Self {
        if let Self::Allocate { image: Some((_, extent)), .. } = &mut self {
            change(extent);
        }
        self
    }

    pub fn levels(self, count: i32) -> Self {
        self.with(|it| it.has_mipmaps = count > 1)
    }

    pub fn layers(self, count: i32) -> Self {
        self.with(|it| it.layers = unsigned(count) as u32)
    }

    pub fn samples(self, count: i32) -> Self {
        self.with(|it| it.samples = unsigned(count) as u32)
    }

    /// Adds the type of the data, which for some formats is how they are stored.
    pub fn typed(self, format: u32, kind: u32) -> Self {
        let bits = 8 * texel_bytes(format, kind, [1; 3]).next_power_of_two();
        self.with(|it| {
            if it.storage.is_some_and(|it| formats::is_unsized(it.format)) {
                it.texel_bits = bits as f32;
            }
        })
    }

    /// Adds the data of a call that allocates.
    pub fn filled(self, bytes: u64, data: Data) -> Self {
        let Self::Allocate { image, is_copy, .. } = self else { return self };
        Self::Allocate { image, bytes, needs_unpack_buffer: data.is_null(), is_copy }
    }

    /// Says that it is filled from the framebuffer.
    pub fn copied(self) -> Self {
        let Self::Allocate { image, bytes, needs_unpack_buffer, .. } = self else { return self };
        Self::Allocate { image, bytes, needs_unpack_buffer, is_copy: true }
    }

    pub fn compressed(self, bytes: i32, data: Data) -> Self {
        self.filled(unsigned(bytes), data)
    }

    pub fn map_range(buffer: Which<u32>, offset: isize, bytes: isize, access: u32) -> Self {
        Self::Map { buffer, offset: length(offset), bytes: Some(length(bytes)), access }
    }

    pub fn map_whole(buffer: Which<u32>, access: u32) -> Self {
        let access =
            if access == glow::READ_ONLY { glow::MAP_READ_BIT } else { glow::MAP_WRITE_BIT };
        Self::Map { buffer, offset: 0, bytes: None, access }
    }

    pub fn attach_texture(framebuffer: Which<u32>, point: u32, name: u32, level: i32) -> Self {
        Self::attach_layer(framebuffer, point, name, level, 0)
    }

    /// A face of a cube is a layer too.
    pub fn attach_face(
        framebuffer: Which<u32>,
        point: u32,
        name: u32,
        level: i32,
        face: u32,
    ) -> Self {
        let layer =
            if is_cube(face) { face.saturating_sub(glow::TEXTURE_CUBE_MAP_POSITIVE_X) } else { 0 };
        Self::attach_layer(framebuffer, point, name, level, layer as i32)
    }

    pub fn attach_layer(
        framebuffer: Which<u32>,
        point: u32,
        name: u32,
        level: i32,
        layer: i32,
    ) -> Self {
        Self::Attach { framebuffer, point, image: ImageName::Texture(name), level, layer }
    }

    pub fn attach_renderbuffer(framebuffer: Which<u32>, point: u32, name: u32) -> Self {
        Self::Attach {
            framebuffer,
            point,
            image: ImageName::Renderbuffer(name),
            level: 0,
            layer: 0,
        }
    }

    /// Whether it would make the driver pick the frame's buffer, and start a pass.
    #[inline]
    pub fn is_drawing(self) -> bool {
        use Call::*;
        matches!(
            self,
            Draw { .. } | BeginVertices | RunList | Clear { .. } | Invalidate { .. } | Blit { .. }
        )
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
