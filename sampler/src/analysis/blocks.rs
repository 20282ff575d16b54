//! Totals of the app's timing blocks, for the whole run and for the last second.

use std::collections::{BTreeMap, VecDeque};

use crate::model::{Batch, MAX_NAMES, NameId, SpanKind};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BlockTotals {
    pub count: u64,
    pub total_ns: u64,
    pub max_ns: u64,
}

impl BlockTotals {
    #[inline]
    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
        self.max_ns = self.max_ns.max(other.max_ns);
    }
}

struct BatchTotals {
    start_ns: u64,
    end_ns: u64,
    by_name: Vec<(NameId, BlockTotals)>,
}

#[derive(Default)]
pub(super) struct BlockStatistics {
    pub run: BTreeMap<NameId, BlockTotals>,
    recent: VecDeque<BatchTotals>,
    /// Indexed by name, since a look-up for each span would be most of the sampler's work.
    scratch: Vec<BlockTotals>,
}

impl BlockStatistics {
    pub fn push(&mut self, batch: &Batch, recent_start_ns: u64) {
        for span in &batch.spans {
            let index = span.name as usize;
            if span.kind == SpanKind::Block && index < MAX_NAMES {
                if index >= self.scratch.len() {
                    self.scratch.resize(index + 1, BlockTotals::default());
                }
                let duration_ns = span.duration_ns();
                let one = BlockTotals { count: 1, total_ns: duration_ns, max_ns: duration_ns };
                self.scratch[index].merge(one);
            }
        }
        let used = (0..).zip(self.scratch.drain(..)).filter(|(_, totals)| totals.count > 0);
        let by_name: Vec<_> = used.collect();
        for (name, totals) in &by_name {
            self.run.entry(*name).or_default().merge(*totals);
        }
        const MAX_RECENT_BATCHES: usize = 128;
        self.recent.push_back(BatchTotals {
            start_ns: batch.start_ns,
            end_ns: batch.end_ns,
            by_name,
        });
        while self.recent.len() > MAX_RECENT_BATCHES
            || self.recent.front().is_some_and(|oldest| oldest.end_ns <= recent_start_ns)
        {
            self.recent.pop_front();
        }
    }

    /// The recent totals, and the time that they cover.
    pub fn recent(&self) -> (BTreeMap<NameId, BlockTotals>, u64) {
        let mut merged = BTreeMap::<NameId, BlockTotals>::new();
        let mut window_ns = 0u64;
        for batch in &self.recent {
            window_ns = window_ns.saturating_add(batch.end_ns.saturating_sub(batch.start_ns));
            for (name, totals) in &batch.by_name {
                merged.entry(*name).or_default().merge(*totals);
            }
        }
        (merged, window_ns)
    }
}
