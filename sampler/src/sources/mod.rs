//! Where loads and counters come from. A new GPU is one [`Source`] and one line in [`all`].

mod alignment;
mod busy;
mod context;
mod fdinfo;
mod files;
mod ftrace;
mod gpus;
mod mali;
mod nvml;
mod pvrscope;
mod rest;
mod schedule;
mod software;
mod system;
mod tasks;
mod workers;

use std::time::Duration;

pub use context::{Context, Watch, Witness};
pub use ftrace::{SavedTrace, is_text_trace};
pub(crate) use workers::Sources;

pub use crate::model::Report;
use crate::model::{DeviceWork, Reading, Value};

/// Which of two counters for one figure is shown. One that only carries a reason has rank 0.
mod rank {
    /// It may miss some of the work.
    pub const PARTIAL: u8 = 1;
    /// It is rounded, or covers a window of the driver's choosing.
    pub const COARSE: u8 = 2;
    /// It is added up from events, some of which may be lost.
    pub const TASKS: u8 = 3;
    /// The driver's own account.
    pub const DRIVER: u8 = 4;
    pub const HARDWARE: u8 = 5;
}

/// Each source is made, used and dropped on a thread of its own, so it may block.
pub trait Source {
    /// Reports what happened since the previous poll, and the source's state. The first poll comes
    /// at once and mostly takes baselines. Later ones come at the end of a period.
    fn poll(&mut self, report: &mut Report);

    /// The source is left out of periods that end sooner than this after its last poll. `None`
    /// says that it has nothing to read on this machine, and ends its thread.
    fn min_poll_interval(&self) -> Option<Duration> {
        Some(Duration::ZERO)
    }

    /// How often [`Self::drain`] must run, for a source with a buffer that would overflow.
    fn drain_interval(&self) -> Option<Duration> {
        None
    }

    fn drain(&mut self) {}

    fn select_counter_group(&mut self, _group: u32) {}
}

pub struct SourceEntry {
    pub name: &'static str,
    /// Whether all that it learns comes from reading under the root, so that a copy of that will do.
    pub only_reads: bool,
    pub open: Box<dyn FnOnce(Context) -> Box<dyn Source> + Send>,
}

impl SourceEntry {
    pub fn new<S: Source + 'static>(
        name: &'static str,
        open: impl FnOnce(Context) -> S + Send + 'static,
    ) -> Self {
        Self { name, only_reads: false, open: Box::new(|context| Box::new(open(context))) }
    }

    fn only_reading(self) -> Self {
        Self { only_reads: true, ..self }
    }
}

pub fn all() -> Vec<SourceEntry> {
    vec![
        SourceEntry::new(system::NAME, system::System::new).only_reading(),
        SourceEntry::new(pvrscope::NAME, pvrscope::PvrScope::new),
        SourceEntry::new(mali::NAME, mali::Mali::new),
        SourceEntry::new(nvml::NAME, nvml::Nvml::new),
        SourceEntry::new(files::NAME, files::Files::new).only_reading(),
        SourceEntry::new(fdinfo::NAME, fdinfo::Fdinfo::new).only_reading(),
        SourceEntry::new(ftrace::NAME, ftrace::Ftrace::new),
        SourceEntry::new(software::NAME, software::Software::new).only_reading(),
    ]
}
