//! Some drivers power the GPU up for each reading, and down only after a while with none. So an
//! idle GPU is left alone for that while.

use std::path::PathBuf;

use super::Context;
use super::gpus::Gpu;
use crate::clock::MILLISECOND_NS;

pub(super) const RESTING: &str = "it is not read while the GPU is idle, so that it can power off";

/// How long a GPU must be idle before a rest, and how far the rest outlasts the driver's delay.
const MARGIN_NS: u64 = 500 * MILLISECOND_NS;
const USUAL_DELAY_MS: u64 = 500;
const LONGEST_DELAY_MS: u64 = 30_000;

#[derive(Debug)]
pub(super) struct Rest {
    /// The GPU's `power` folder.
    folder: Option<PathBuf>,
    idle_since_ns: Option<u64>,
    until_ns: u64,
}

impl Rest {
    pub fn new(gpu: &Gpu) -> Self {
        let folder = gpu.core.as_ref().map(|core| core.join("power"));
        Self { folder, idle_since_ns: None, until_ns: 0 }
    }

    pub fn is_off(&self, context: &Context) -> bool {
        let status = self.folder.as_ref().map(|it| context.read(it.join("runtime_status")));
        status.is_some_and(|status| status.is_ok_and(|it| it.trim() == "suspended"))
    }

    pub fn is_resting(&self, now_ns: u64) -> bool {
        now_ns < self.until_ns
    }

    /// Takes note of a reading.
    pub fn note(&mut self, context: &Context, is_idle: bool, now_ns: u64) {
        let since_ns = self.idle_since_ns.take().unwrap_or(now_ns);
        let Some(folder) = self.folder.as_ref().filter(|_| is_idle) else { return };
        if now_ns < since_ns + MARGIN_NS {
            self.idle_since_ns = Some(since_ns);
        } else if !context.read(folder.join("control")).is_ok_and(|it| it.trim() == "on") {
            let delay_ms = context.number(folder.join("autosuspend_delay_ms"));
            let delay_ms = delay_ms.unwrap_or(USUAL_DELAY_MS).min(LONGEST_DELAY_MS);
            self.until_ns = now_ns + delay_ms * MILLISECOND_NS + MARGIN_NS;
        }
    }

    /// The GPU has powered off, so once it is on again it has work.
    pub fn end(&mut self) {
        (self.idle_since_ns, self.until_ns) = (None, 0);
    }
}
