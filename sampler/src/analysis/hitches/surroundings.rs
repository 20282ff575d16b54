//! What went on beside the frames lately: the GPUs, the scheduler and the sampler itself.

use std::collections::VecDeque;

use crate::analysis::SeriesStore;
use crate::analysis::sightings::{Sightings, push_within};
use crate::clock::SECOND_NS;
use crate::model::{Batch, Catalog, EventKind, Role, Span, SpanKind};

const KEEP_NS: u64 = 12 * SECOND_NS;
const MAX_SAMPLE_BYTES: usize = 512 << 10;
const MAX_TASKS: usize = 16_384;
const MAX_RANGES: usize = 256;

#[derive(Default)]
pub(in crate::analysis) struct Surroundings {
    pub(super) now_ns: u64,
    /// Loads, GPU clocks and run-queue waits.
    pub(super) series: SeriesStore,
    pub(super) tasks: VecDeque<Span>,
    /// Batches that closed far too late, as when the whole process is stopped.
    pub(super) stalls: VecDeque<[u64; 2]>,
    pub(super) losses: VecDeque<[u64; 2]>,
    pub sightings: Sightings,
}

impl Surroundings {
    pub fn push(&mut self, batch: &Batch, catalog: &Catalog) {
        self.now_ns = self.now_ns.max(batch.end_ns);
        self.sightings.push(batch);
        for sample in &batch.samples {
            let role = catalog.counters.get(&sample.counter).map(|counter| counter.info.role);
            if matches!(role, Some(Role::Load(_) | Role::GpuClock | Role::RunQueueWait)) {
                self.series.push(*sample);
            }
        }
        let is_task = |span: &&Span| matches!(span.kind, SpanKind::Task | SpanKind::PartialRender);
        for task in batch.spans.iter().filter(is_task) {
            push_within(&mut self.tasks, *task, MAX_TASKS);
        }
        for loss in batch.events.iter().filter(|event| event.kind == EventKind::DataLoss) {
            push_within(&mut self.losses, [loss.start_ns, loss.end_ns], MAX_RANGES);
        }
        let period_ns = catalog.origin.period_ns;
        if period_ns > 0 && batch.end_ns.saturating_sub(batch.start_ns) / 3 > period_ns / 2 {
            push_within(&mut self.stalls, [batch.start_ns, batch.end_ns], MAX_RANGES);
        }

        let mut keep_ns = KEEP_NS.saturating_add(period_ns.saturating_mul(4));
        let start_ns = self.now_ns.saturating_sub(keep_ns);
        while self.tasks.pop_front_if(|task| task.end_ns < start_ns).is_some() {}
        self.series.forget_before(start_ns, catalog);
        while self.series.size_bytes() > MAX_SAMPLE_BYTES && keep_ns > 0 {
            keep_ns = keep_ns / 4 * 3;
            self.series.forget_before(self.now_ns.saturating_sub(keep_ns), catalog);
        }
    }
}
