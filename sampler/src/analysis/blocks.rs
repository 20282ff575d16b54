//! Totals of the app's timing blocks, for the whole run and for the last second.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crate::model::{Batch, Catalog, MAX_NAMES, NameId, SpanKind, TOO_MANY_NAMES};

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
    end_ns: u64,
    by_name: Vec<(NameId, BlockTotals)>,
    frames_by_surface: BTreeMap<u32, u64>,
}

#[derive(Default)]
pub(super) struct BlockStatistics {
    /// By text, since a name can lose its id and get another. Each has the first id that it had.
    run: BTreeMap<Arc<str>, (NameId, BlockTotals)>,
    recent: VecDeque<BatchTotals>,
    /// Indexed by a name's slot, since a look-up for each span would be most of the sampler's work.
    scratch: Vec<(NameId, BlockTotals)>,
}

impl BlockStatistics {
    pub fn push(&mut self, batch: &Batch, recent_start_ns: u64, catalog: &Catalog) {
        let mut by_name = Vec::new();
        for span in batch.spans.iter().filter(|span| span.kind == SpanKind::Block) {
            let slot = span.name as usize % MAX_NAMES;
            if slot >= self.scratch.len() {
                self.scratch.resize(slot + 1, Default::default());
            }
            let tally = &mut self.scratch[slot];
            if tally.0 != span.name {
                let other = std::mem::replace(tally, (span.name, BlockTotals::default()));
                by_name.extend((other.1.count > 0).then_some(other));
            }
            let duration_ns = span.duration_ns();
            tally.1.merge(BlockTotals { count: 1, total_ns: duration_ns, max_ns: duration_ns });
        }
        by_name.extend(self.scratch.drain(..).filter(|(_, totals)| totals.count > 0));
        for (id, totals) in &by_name {
            self.add_to_run(*id, *totals, catalog);
        }
        const MAX_RECENT_BATCHES: usize = 128;
        let mut frames_by_surface = BTreeMap::new();
        batch.frames.iter().for_each(|it| *frames_by_surface.entry(it.surface).or_default() += 1);
        self.recent.push_back(BatchTotals { end_ns: batch.end_ns, by_name, frames_by_surface });
        while self.recent.len() > MAX_RECENT_BATCHES
            || self.recent.front().is_some_and(|oldest| oldest.end_ns <= recent_start_ns)
        {
            self.recent.pop_front();
        }
    }

    /// The first names keep their rows for the whole run, so that every row is exact.
    fn add_to_run(&mut self, id: NameId, totals: BlockTotals, catalog: &Catalog) {
        let name = catalog.name(id);
        let named = || self.run.len() - usize::from(self.run.contains_key(TOO_MANY_NAMES));
        let has_room = self.run.contains_key(name) || named() < MAX_NAMES - 1;
        let name = if has_room { name } else { TOO_MANY_NAMES };
        match self.run.get_mut(name) {
            Some((_, known)) => known.merge(totals),
            None => _ = self.run.insert(name.into(), (id, totals)),
        }
    }

    /// The totals of the whole run, in the order in which their names were first seen.
    pub fn run(&self) -> impl Iterator<Item = (&str, BlockTotals)> {
        let mut rows = Vec::from_iter(&self.run);
        rows.sort_by_key(|(_, (id, _))| *id);
        rows.into_iter().map(|(name, (_, totals))| (&**name, *totals))
    }

    /// The recent totals in the order of their ids.
    pub fn recent(&self) -> Vec<(NameId, BlockTotals)> {
        let mut all = Vec::from_iter(self.recent.iter().flat_map(|it| &it.by_name).copied());
        // Each batch's are nearly in order, which this sort makes use of.
        all.sort_by_key(|(name, _)| *name);
        all.dedup_by(|later, kept| (later.0 == kept.0).then(|| kept.1.merge(later.1)).is_some());
        all
    }

    /// A surface's frames in the same time. Its frame rate would not do, as it may cover a rest.
    pub fn recent_frames(&self, surface: u32) -> u64 {
        self.recent.iter().filter_map(|it| it.frames_by_surface.get(&surface)).sum()
    }
}
