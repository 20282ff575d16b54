use std::borrow::Cow;

use super::{CounterId, DeviceId};

pub type Text = Cow<'static, str>;

/// A part of a GPU that works on its own. The numbers are stored, so they never change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Engine {
    /// The whole GPU, or its one unified engine.
    #[default]
    Gpu = 0,
    Tiler = 1,
    Renderer = 2,
    Compute = 3,
    TwoD = 4,
    Transfer = 5,
    /// Partial renders after the parameter buffer filled.
    Spm = 6,
}

impl Engine {
    pub const ALL: [Self; 7] = [
        Self::Gpu,
        Self::Tiler,
        Self::Renderer,
        Self::Compute,
        Self::TwoD,
        Self::Transfer,
        Self::Spm,
    ];

    /// The engines that every report lists, with a value or a reason.
    pub const MAIN: [Self; 3] = [Self::Renderer, Self::Tiler, Self::Gpu];

    /// Its key in JSON and CSV.
    pub fn key(self) -> &'static str {
        ["gpu", "tiler", "renderer", "compute", "2d", "transfer", "spm"][self as usize]
    }

    pub fn label(self) -> &'static str {
        ["GPU", "Tiler", "Renderer", "Compute", "2D", "Transfer", "SPM"][self as usize]
    }
}

/// Which well-known figure a counter gives, whatever its source calls it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Role {
    #[default]
    Other,
    /// Set by the app. Its last value holds until the next.
    User,
    /// Percent of the time that the engine was busy.
    Load(Engine),
    /// Frames a second as the GPU's driver counts them.
    Fps,
    /// Percent of one core for a process, and of all cores for the machine.
    CpuUser,
    CpuKernel,
    /// Bytes: resident for a process, in use for the machine.
    Memory,
    /// Bytes.
    GpuMemory,
    /// Hertz.
    GpuClock,
    /// Degrees Celsius.
    GpuTemperature,
    /// Percent of the time that the render thread was runnable but had no core.
    RunQueueWait,
}

/// What a counter is. Its source, name and `per_process`, with its device, identify it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CounterInfo {
    pub source: Text,
    pub name: Text,
    pub unit: Text,
    pub description: Text,
    pub role: Role,
    pub per_process: bool,
    /// Of several counters in one role, the highest rank that has a value is shown.
    pub rank: u8,
    /// The hardware counter groups that include it; empty if it is always there.
    pub groups: Vec<u32>,
}

impl CounterInfo {
    pub const fn new(
        source: &'static str,
        name: &'static str,
        unit: &'static str,
        role: Role,
        description: &'static str,
    ) -> Self {
        Self {
            source: Cow::Borrowed(source),
            name: Cow::Borrowed(name),
            unit: Cow::Borrowed(unit),
            description: Cow::Borrowed(description),
            role,
            per_process: false,
            rank: 0,
            groups: Vec::new(),
        }
    }

    pub const fn per_process(mut self) -> Self {
        self.per_process = true;
        self
    }

    pub const fn ranked(mut self, rank: u8) -> Self {
        self.rank = rank;
        self
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counter {
    pub id: CounterId,
    pub device: Option<DeviceId>,
    pub info: CounterInfo,
    /// Why its latest gap was one, with the remedy if there is any.
    pub absent: Option<Text>,
}
