//! A slow frame beside the normal ones around it.

use super::{Surroundings, verdict_delay_ns};
use crate::analysis::SeriesKey;
use crate::analysis::trail::{Place, Step, Trail, quantile};
use crate::clock::to_ms;
use crate::model::{Catalog, Frame, Role, Sample, SpanKind};

pub(super) struct Comparison<'a> {
    pub slow: &'a Step,
    pub normal: Vec<&'a Step>,
    pub trail: &'a Trail,
    pub around: &'a Surroundings,
    pub catalog: &'a Catalog,
}

/// One figure in the slow frame and in a usual one.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Change {
    pub now: f64,
    pub usual: f64,
}

impl Change {
    pub fn extra(self) -> f64 {
        self.now - self.usual
    }

    pub fn in_ms(self) -> String {
        format!("{:.1} ms, usually {:.1} ms", self.now, self.usual)
    }

    pub fn counted(self, things: &str) -> String {
        format!("The frame's {things} came to {:.0}, usually {:.0}.", self.now, self.usual)
    }
}

/// Whether a counter's busy time grows with the frames that are drawn, or with the clock.
#[derive(Clone, Copy)]
pub(super) enum Grows {
    WithFrames,
    WithTime,
}

impl Comparison<'_> {
    pub fn change(&self, figure: impl Fn(&Step) -> f64) -> Change {
        let usual = quantile(self.normal.iter().map(|step| figure(step)), 0.5);
        Change { now: figure(self.slow), usual: usual.unwrap_or_default() }
    }

    pub fn count(&self, figure: impl Fn(&Frame) -> u64) -> Change {
        self.change(|step| figure(&step.frame) as f64)
    }

    pub fn time_at(&self, place: Place) -> Change {
        self.change(|step| step.ms_in(|it| it == place))
    }

    pub fn time_in(&self, kinds: &[SpanKind]) -> Change {
        self.change(|step| step.ms_in(|place| kinds.contains(&place.kind)))
    }

    /// The call of these kinds that grew most.
    pub fn main_call(&self, kinds: &[SpanKind]) -> Option<Place> {
        let calls = self.slow.places().filter(|place| kinds.contains(&place.kind));
        calls.max_by(|a, b| self.time_at(*a).extra().total_cmp(&self.time_at(*b).extra()))
    }

    pub fn has_spans(&self, is_wanted: impl Fn(SpanKind) -> bool) -> bool {
        let mut places = self.normal.iter().chain([&self.slow]).flat_map(|step| step.places());
        places.any(|place| is_wanted(place.kind))
    }

    pub fn times_ns(&self) -> [u64; 2] {
        self.slow.times_ns()
    }

    /// The slow frame with a margin on each side, from which usual values come.
    pub fn context_ns(&self) -> [u64; 2] {
        let ([start_ns, end_ns], margin_ns) = (self.times_ns(), verdict_delay_ns(self.catalog));
        [start_ns.saturating_sub(margin_ns), end_ns.saturating_add(margin_ns)]
    }

    /// The slow frame's busy milliseconds by a counter in percent. Samples are longer than frames,
    /// so what the rest of their time usually takes is subtracted. Work may be booked `late_ns`.
    pub fn busy(&self, key: SeriesKey, grows: Grows, late_ns: u64) -> Option<Change> {
        let ([start_ns, end_ns], [from_ns, to_ns]) = (self.times_ns(), self.context_ns());
        let last_ns = self.trail.steps.back()?.frame.end_ns;
        let units = |from_ns: u64, to_ns: u64| match grows {
            Grows::WithFrames => self.trail.frames_between(from_ns, to_ns.min(last_ns)),
            Grows::WithTime => Some(to_ms(to_ns.saturating_sub(from_ns))),
        };
        let samples = self.around.series.range(key, from_ns, to_ns);
        let (during, beside): (Vec<&Sample>, Vec<_>) = samples
            .filter(|sample| sample.mean.is_finite() && sample.start_ns < sample.end_ns)
            .partition(|it| it.end_ns > start_ns && it.start_ns < end_ns.saturating_add(late_ns));
        let covered_ms: f64 =
            during.iter().map(|it| overlap_ms([it.start_ns, it.end_ns], self.times_ns())).sum();
        if covered_ms < 0.9 * self.slow.ms() {
            return None;
        }
        let rate = |it: &Sample| {
            Some(busy_ms(it) / units(it.start_ns, it.end_ns).filter(|units| *units > 0.0)?)
        };
        let usual_rate = quantile(beside.into_iter().filter_map(rate), 0.5)?;
        let mut extra_ms = 0.0;
        for sample in during {
            extra_ms += busy_ms(sample) - usual_rate * units(sample.start_ns, sample.end_ns)?;
        }
        let usual = usual_rate * units(start_ns, end_ns)?;
        Some(Change { now: (usual + extra_ms).clamp(0.0, self.slow.ms()), usual })
    }

    /// The render thread's waiting for a core or, as a device's, that of llvmpipe's threads.
    fn queue_of(&self, has_device: bool) -> Option<SeriesKey> {
        let mut queues =
            self.catalog.counters.values().filter(|it| it.info.role == Role::RunQueueWait);
        Some((queues.find(|it| it.device.is_some() == has_device)?.id, self.catalog.origin.pid))
    }

    fn run_queue(&self) -> Option<SeriesKey> {
        self.queue_of(false)
    }

    pub fn rasterisers_queued(&self) -> Option<Change> {
        self.busy(self.queue_of(true)?, Grows::WithFrames, 0)
    }

    /// All the waiting for a core that may have fallen in the slow frame.
    pub fn most_queued_ms(&self) -> f64 {
        let [start_ns, end_ns] = self.times_ns();
        let during = |key| self.around.series.range(key, start_ns, end_ns);
        self.run_queue().into_iter().flat_map(during).map(busy_ms).sum()
    }

    /// How much longer than usual the thread waited for a core, if that can be known.
    pub fn extra_queued_ms(&self) -> Option<f64> {
        let off_core = self.change(|step| step.ms() - step.cpu_ms());
        let frame = &self.slow.frame;
        if frame.sleeps == 0 {
            return (frame.preemptions > 0).then(|| off_core.extra().max(0.0));
        }
        let measured = self.run_queue().and_then(|key| self.busy(key, Grows::WithTime, 0));
        let usual_share = self.change(Step::ms).usual / self.slow.ms();
        match measured {
            Some(queued) => {
                Some((queued.now.min(off_core.now) - queued.usual * usual_share).max(0.0))
            }
            None => (self.count(|it| it.preemptions.into()).extra() <= 0.0).then_some(0.0),
        }
    }
}

fn busy_ms(sample: &Sample) -> f64 {
    sample.mean / 100.0 * to_ms(sample.end_ns.saturating_sub(sample.start_ns))
}

pub(super) fn overlap_ms(a_ns: [u64; 2], b_ns: [u64; 2]) -> f64 {
    to_ms(a_ns[1].min(b_ns[1]).saturating_sub(a_ns[0].max(b_ns[0])))
}
