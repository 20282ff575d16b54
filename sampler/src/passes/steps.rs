//! What the hooks note of an inspected frame: the calls that bear on passes, with the state that
//! they were made in.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};
use std::sync::Arc;

use crate::model::{Memory, ProgramInUse, Text};

/// An image or a buffer. Unlike a GL name, it is never used again.
pub type ObjectId = u32;

/// Some of a framebuffer's eight colour buffers, its depth and its stencil.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Planes(u16);

impl Planes {
    pub const NONE: Self = Self(0);
    pub const COLORS: Self = Self(0xff);
    pub const DEPTH: Self = Self(0x100);
    pub const STENCIL: Self = Self(0x200);
    pub const DEPTH_STENCIL: Self = Self(0x300);

    pub fn color(index: u32) -> Self {
        Self(1u16.checked_shl(index).unwrap_or(0)) & Self::COLORS
    }

    #[must_use]
    pub fn when(self, is_there: bool) -> Self {
        if is_there { self } else { Self::NONE }
    }

    pub fn meets(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    pub fn holds(self, other: Self) -> bool {
        other - self == Self::NONE
    }

    pub fn name(self) -> String {
        match self {
            Self::DEPTH => "depth".into(),
            Self::STENCIL => "stencil".into(),
            Self::DEPTH_STENCIL => "depth-stencil".into(),
            _ => format!("color{}", self.0.trailing_zeros()),
        }
    }
}

impl BitOr for Planes {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Planes {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Planes {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Planes {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// One level and layer of an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    pub image: ObjectId,
    pub level: u32,
    pub layer: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attachment {
    pub planes: Planes,
    pub place: Place,
    pub format: Text,
    /// With all its samples.
    pub bytes: u64,
    pub is_multisampled: bool,
    pub is_texture: bool,
    /// Its format has both depth and stencil, whichever of them are attached.
    pub is_packed: bool,
    pub has_mipmaps_or_layers: bool,
    /// Another context or process may use it unseen.
    pub is_shared: bool,
}

pub fn planes_of<'a>(attachments: impl IntoIterator<Item = &'a Attachment>) -> Planes {
    attachments.into_iter().fold(Planes::NONE, |all, it| all | it.planes)
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target {
    pub framebuffer: u32,
    /// The app's own, or empty.
    pub label: String,
    pub size_px: [u32; 2],
    pub attachments: Vec<Attachment>,
}

impl Target {
    pub fn is_same(&self, other: &Self) -> bool {
        self.places().eq(other.places())
            && (!self.attachments.is_empty() || self.framebuffer == other.framebuffer)
    }

    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.attachments.iter().map(|it| it.place)
    }

    pub fn planes(&self) -> Planes {
        planes_of(&self.attachments)
    }

    pub fn attached(&self, planes: Planes) -> impl Iterator<Item = &Attachment> {
        self.attachments.iter().filter(move |it| it.planes.meets(planes))
    }

    pub fn bytes(&self, planes: Planes) -> u64 {
        self.attached(planes).fold(0, |all, it| all.saturating_add(it.bytes))
    }

    /// For one that the app has given no name.
    pub fn description(&self) -> String {
        let ([width, height], format) = (self.size_px, self.attachments.first());
        match self.framebuffer {
            0 => "window".into(),
            _ if format.is_none() => "unseen attachments".into(),
            _ => format!("{width}x{height} {}", format.map_or("", |it| &it.format)).trim().into(),
        }
    }
}

/// How much of the old colour a draw can leave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cover {
    /// It blends, or a mask, a scissor or the viewport keeps some.
    #[default]
    Part,
    /// It replaces whatever its triangles reach.
    Opaque,
    /// It is seen to replace every pixel.
    Whole,
}

/// A run of draws in one state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Draws {
    pub count: u64,
    pub vertices: u64,
    pub written: Planes,
    pub tested: Planes,
    pub cover: Cover,
    /// It feeds a query or transform feedback, or may write images or buffers.
    pub has_side_effects: bool,
}

/// A GL function, and the time that the app spent inside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timed {
    pub name: &'static str,
    pub duration_ns: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// The steps that follow go to this target. `group` is the app's innermost debug group, and
    /// `note` leads to its innermost timing block.
    Turn {
        target: Arc<Target>,
        group: Option<Arc<str>>,
        note: u32,
    },
    /// A mask or a scissor keeps some of each `partial` plane.
    Clear {
        whole: Planes,
        partial: Planes,
        keeps_only_alpha: bool,
    },
    Invalidate(Planes),
    /// The next draw samples this.
    Sample(ObjectId),
    UseBuffer(ObjectId),
    Draw(Draws),
    Blit {
        call: Timed,
        from: Arc<Target>,
        planes: Planes,
        is_whole: bool,
    },
    /// A flush, a new fence or a change of context.
    Flush(Timed),
    /// It waits for work of this very frame.
    Wait(Timed),
    ReadBack {
        call: Timed,
        from: Arc<Target>,
        planes: Planes,
        is_blocking: bool,
        is_whole: bool,
    },
    /// Into a texture.
    Copy {
        from: Arc<Target>,
        planes: Planes,
    },
    GenerateMipmap(ObjectId),
    WriteTexture {
        call: Timed,
        image: ObjectId,
        object_bytes: u64,
    },
    WriteBuffer {
        call: Timed,
        buffer: ObjectId,
        offset: u64,
        bytes: u64,
        object_bytes: u64,
    },
    /// It has new storage, which no earlier draw uses.
    Renew(ObjectId),
    Link(Timed),
    /// Any texture may have been read.
    Unseen,
}

/// How the app's frames leave it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Presented {
    pub framebuffer: u32,
    pub is_offscreen: bool,
    /// Whether a frame starts with the pixels of an earlier one. A linked app does not say.
    pub keeps_pixels: Option<bool>,
}

/// A few frames in a row.
#[derive(Clone, Debug, Default)]
pub struct Inspection {
    pub surface: u32,
    pub last_frame_number: u64,
    pub renderer: String,
    pub has_multisampled_textures: bool,
    pub is_es_2: bool,
    pub presented: Presented,
    pub frames: Vec<Vec<Step>>,
    pub driver_warnings: Vec<String>,
    pub memory: Memory,
    pub programs: Vec<ProgramInUse>,
}
