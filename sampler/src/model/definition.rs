use std::sync::Arc;

use super::{Counter, DeviceId, Explanation, NameId, Review, Text, TunableValue};

/// Gives an id its meaning. A later definition of the same id replaces the earlier one.
#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    Origin(Origin),
    Name(NameId, Arc<str>),
    Counter(Counter),
    Device(DeviceId, Device),
    Thread(u32, Arc<str>),
    Process(u32, Arc<str>),
    Source(SourceState),
    RenderTarget(RenderTarget),
    Program(Program),
    /// A tunable's name and its value from now on.
    Tunable(Arc<str>, TunableValue),
    Review(Arc<Review>),
    Explanation(Arc<Explanation>),
}

impl Definition {
    pub fn size_bytes(&self) -> usize {
        /// A generous guess at the strings of the kinds that are always small.
        const SHORT_TEXT_BYTES: usize = 128;
        let text_bytes = match self {
            Self::Program(program) => program.size_bytes(),
            Self::Review(it) => {
                let items = it.passes.len() + it.advice.len() + it.programs.len();
                (4 * items + it.memory.largest.len()) * SHORT_TEXT_BYTES
            }
            _ => SHORT_TEXT_BYTES,
        };
        size_of::<Self>() + text_bytes
    }
}

/// Where the data comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The profiled app, or [`super::WHOLE`] when a device is watched with no app.
    pub pid: u32,
    pub app: String,
    /// `GL_RENDERER` and `GL_VERSION`, once known.
    pub gl_renderer: String,
    pub gl_version: String,
    /// One instant on our clock and on the calendar.
    pub start_ns: u64,
    pub start_unix_ns: u64,
    pub period_ns: u64,
    /// The frame time that the app aims for, or 0 if it stated none.
    pub budget_ns: u64,
    /// That of the app's program, in hexadecimal. This and the rest are empty if not known.
    pub build_id: String,
    /// The size of the window that presents most.
    pub window_px: [u32; 2],
    pub board: String,
    /// The user's name for the run.
    pub label: String,
}

impl Origin {
    pub fn is_software_rendered(&self) -> bool {
        self.gl_renderer.contains("llvmpipe")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Device {
    /// Such as `renderD128`. Sources that use one id speak of one device.
    pub id: Text,
    pub driver: Text,
}

impl Device {
    pub const SOFTWARE: Self =
        Self { id: Text::Borrowed("software"), driver: Text::Borrowed("llvmpipe") };
}

/// Whether a source works.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceState {
    pub name: Text,
    pub working: bool,
    /// It fails only because the machine has no such GPU. Captures do not store this.
    pub is_for_other_gpus: bool,
    /// What it reads, or why it cannot.
    pub detail: Text,
    /// What the user can do about it; empty if nothing.
    pub remedy: Text,
    /// The clock that its own times are on.
    pub clock: Text,
    /// What was added to those times to reach our clock.
    pub clock_offset_ns: i64,
    pub poll_interval_ns: u64,
    /// Readings or events that it has had to drop so far.
    pub lost: u64,
    /// The hardware counter group being read, where there are groups.
    pub counter_group: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RenderTarget {
    pub id: u32,
    /// Its GL name; 0 is the window.
    pub framebuffer: u32,
    pub width_px: u32,
    pub height_px: u32,
    pub format: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    pub id: u32,
    pub gl_name: u32,
    /// Each stage's name and GLSL; empty unless the user asked for shaders.
    pub shaders: Vec<(Text, Arc<str>)>,
}

impl Program {
    pub fn size_bytes(&self) -> usize {
        self.shaders.iter().map(|(_, glsl)| glsl.len()).sum()
    }
}
