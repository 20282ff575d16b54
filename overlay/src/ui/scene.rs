//! What every panel reads.

use tilescope_sampler::analysis::Figures;
use tilescope_sampler::analysis::counters::{Entry, Timeline};
use tilescope_sampler::diagnostics::printable;
use tilescope_sampler::model::{Catalog, Frame, WHOLE};

use crate::history::{History, Item, Records};

/// Who shows the panels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Host {
    #[default]
    App,
    /// A window on a running app or device.
    LiveViewer,
    /// A window on something that is over, so that nothing can be asked of it.
    CaptureViewer,
}

#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub history: &'a History,
    /// The history's, or a copy that is being looked at.
    pub records: &'a Records,
    pub catalog: &'a Catalog,
    pub figures: &'a Figures,
    pub surface: Option<u32>,
    pub host: Host,
    /// Where the tables end. It moves in steps, so that they can be read.
    pub settled_ns: u64,
}

impl<'a> Scene<'a> {
    pub fn frame_of(&self, item: &Item) -> Option<&'a Frame> {
        self.records.frame_of(item, self.surface, self.catalog.origin.pid)
    }

    /// The counters' samples.
    pub fn samples(&self) -> Timeline<'a> {
        Timeline {
            catalog: self.catalog,
            series: &self.records.series,
            end_ns: self.records.end_ns,
        }
    }

    /// A counter's mean over the last second, as on the HUD.
    pub fn value_of(&self, counter: &Entry) -> f64 {
        counter.value_at(self.samples(), self.settled_ns)
    }

    pub fn is_live(&self) -> bool {
        self.host != Host::CaptureViewer
    }

    /// A time as seconds from the start.
    pub fn instant(&self, time_ns: u64) -> String {
        format!("{:.6} s", (time_ns as f64 - self.history.zero_ns as f64) / 1e9)
    }

    pub fn process(&self, pid: u32) -> String {
        let origin = &self.catalog.origin;
        let own = Some(&origin.app[..]).filter(|app| pid == origin.pid && !app.is_empty());
        match self.catalog.processes.get(&pid).map(|name| &**name).or(own) {
            _ if pid == WHOLE => "unknown process".into(),
            Some(name) => format!("{} ({pid})", printable(name)),
            None => format!("process {pid}"),
        }
    }

    pub fn thread(&self, tid: u32) -> String {
        self.catalog.threads.get(&tid).map_or(format!("thread {tid}"), |name| printable(name))
    }
}
