//! Where loads and counters come from. A new GPU is one [`Source`] and one line in [`all`].

mod busy;
mod context;
mod report;
mod software;
mod system;
mod workers;

use std::time::Duration;

pub use context::Context;
pub use report::{DeviceWork, Reading, Report, Value};
pub use software::add_tiler_time;
pub(crate) use workers::Sources;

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
    pub open: Box<dyn FnOnce(Context) -> Box<dyn Source> + Send>,
}

impl SourceEntry {
    pub fn new<S: Source + 'static>(
        name: &'static str,
        open: impl FnOnce(Context) -> S + Send + 'static,
    ) -> Self {
        Self { name, open: Box::new(|context| Box::new(open(context))) }
    }
}

pub fn all() -> Vec<SourceEntry> {
    vec![
        SourceEntry::new(system::NAME, system::System::new),
        SourceEntry::new(software::NAME, software::Software::new),
    ]
}
