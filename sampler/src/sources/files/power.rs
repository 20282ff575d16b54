//! When a GPU was powered off, from the kernel's runtime power management.

use std::path::PathBuf;

use super::super::gpus::Gpu;
use super::super::{Context, Report};
use crate::clock::MILLISECOND_NS;
use crate::model::{CounterInfo, Event, EventKind, Role, Text, WHOLE};

pub(super) const NAME: &str = "runtime-pm";

const POWERED_OFF: CounterInfo =
    CounterInfo::new(NAME, "Powered off", "%", Role::Other, "Time that the GPU was suspended");

/// The kernel counts whole milliseconds.
const ROUNDING_NS: u64 = 2 * MILLISECOND_NS;

#[derive(Clone, Copy)]
struct State {
    is_off: bool,
    /// In all, since boot.
    off_ms: u64,
}

pub(super) struct Power {
    pub gpu_index: usize,
    pub folder: PathBuf,
    pub failure: Option<Text>,
    pub is_off: bool,
    before: Option<State>,
}

impl Power {
    pub fn find((gpu_index, gpu): (usize, &Gpu)) -> Option<Self> {
        let folder = gpu.core.as_ref()?.join("power");
        Some(Self { gpu_index, folder, failure: None, is_off: false, before: None })
    }

    fn read(&mut self, context: &Context) -> Result<State, Text> {
        let status = context.read(self.folder.join("runtime_status"));
        self.is_off = status.as_ref().is_ok_and(|status| status.trim() == "suspended");
        status?;
        let text = context.read(self.folder.join("runtime_suspended_time"))?;
        let off_ms = text.strip_suffix('\n').and_then(|text| text.trim().parse().ok());
        let off_ms = off_ms.ok_or("runtime_suspended_time is empty or cut short")?;
        Ok(State { is_off: self.is_off, off_ms })
    }

    pub fn poll(&mut self, context: &Context, gpu: &Gpu, report: &mut Report) {
        let now = self.read(context);
        self.failure = now.as_ref().err().cloned();
        let (before, now) = match (std::mem::replace(&mut self.before, now.clone().ok()), now) {
            (Some(before), Ok(now)) if report.now_ns > report.previous_ns => (before, now),
            (_, Err(why)) => return report.add(Some(&gpu.device), POWERED_OFF, WHOLE, Err(why)),
            _ => return,
        };
        let window_ns = report.now_ns - report.previous_ns;
        let off_ns = now.off_ms.saturating_sub(before.off_ms).saturating_mul(MILLISECOND_NS);
        let was_always_off =
            before.is_off && now.is_off && off_ns >= window_ns.saturating_sub(ROUNDING_NS);
        let off_ns = if was_always_off { window_ns } else { off_ns.min(window_ns) };
        let pct = 100.0 * off_ns as f64 / window_ns as f64;
        report.add(Some(&gpu.device), POWERED_OFF, WHOLE, Ok(pct));
        if off_ns == 0 {
            return;
        }
        // The kernel gives only the sum of its naps. The states at the window's ends hint at a place.
        let delay_ns = match (before.is_off, now.is_off) {
            (true, false) => 0,
            (false, true) => window_ns - off_ns,
            _ => (window_ns - off_ns) / 2,
        };
        let note = if was_always_off { "" } else { Event::GUESSED_PLACE };
        let start_ns = report.previous_ns + delay_ns;
        let text = format!("{} was powered off{note}", gpu.device.id);
        let event = Event::instant(EventKind::PowerOff, start_ns, text);
        report.events.push(Event { end_ns: start_ns + off_ns, ..event });
    }
}
