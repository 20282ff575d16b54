//! Some drivers power the GPU up for each reading, and down only after a while with none. So an
//! idle GPU is left alone for that while.

use std::path::PathBuf;

use super::Context;
use super::gpus::Gpu;
use crate::clock::MILLISECOND_NS;

pub(super) const RESTING: &str = "it is not read while the GPU is idle, so that it can power off";

/// How far a rest outlasts the driver's delay.
const MARGIN_NS: u64 = 500 * MILLISECOND_NS;
const USUAL_DELAY_MS: u64 = 500;
const LONGEST_DELAY_MS: u64 = 30_000;
const MOST_DOUBLINGS: u32 = 5;

#[derive(Debug)]
pub(super) struct Rest {
    /// The GPU's `power` folder.
    folder: Option<PathBuf>,
    idle_since_ns: Option<u64>,
    until_ns: u64,
    /// Rests since it last powered off. Each doubles the wait for the next, as something else keeps
    /// it on, and work that begins in a rest is missed.
    vain_rests: u32,
}

impl Rest {
    pub fn new(gpu: &Gpu) -> Self {
        let folder = gpu.core.as_ref().map(|core| core.join("power"));
        Self { folder, idle_since_ns: None, until_ns: 0, vain_rests: 0 }
    }

    pub fn is_off(&self, context: &Context) -> bool {
        let status = self.folder.as_ref().map(|it| context.read(it.join("runtime_status")));
        status.is_some_and(|status| status.is_ok_and(|it| it.trim() == "suspended"))
    }

    pub fn is_resting(&self, now_ns: u64) -> bool {
        now_ns < self.until_ns
    }

    /// How long it stays on after its last use; `None` if it never powers off.
    fn delay_ns(&self, context: &Context) -> Option<u64> {
        let folder = self.folder.as_ref()?;
        if context.read(folder.join("control")).is_ok_and(|it| it.trim() == "on") {
            return None;
        }
        let delay_ms = context.number(folder.join("autosuspend_delay_ms"));
        Some(delay_ms.unwrap_or(USUAL_DELAY_MS).min(LONGEST_DELAY_MS) * MILLISECOND_NS)
    }

    pub fn begin(&mut self, context: &Context, now_ns: u64) {
        self.until_ns = self.delay_ns(context).map_or(0, |delay_ns| now_ns + delay_ns + MARGIN_NS);
    }

    /// Takes note of a reading. A rest begins when the GPU would be off by now, but for us.
    pub fn note(&mut self, context: &Context, is_idle: bool, now_ns: u64) {
        let since_ns = self.idle_since_ns.take().unwrap_or(now_ns);
        let Some(delay_ns) = is_idle.then(|| self.delay_ns(context)).flatten() else { return };
        if now_ns < since_ns + (delay_ns.max(MARGIN_NS) << self.vain_rests) {
            self.idle_since_ns = Some(since_ns);
        } else {
            self.begin(context, now_ns);
            self.vain_rests = MOST_DOUBLINGS.min(self.vain_rests + 1);
        }
    }

    /// The GPU has powered off, so once it is on again it has work.
    pub fn end(&mut self) {
        (self.idle_since_ns, self.until_ns, self.vain_rests) = (None, 0, 0);
    }
}
