//! The recent past, within a fixed number of bytes. The panels draw from this alone.

mod chunked;
mod hitches;
mod lanes;
mod records;
mod replay;

use std::collections::VecDeque;

pub(crate) use hitches::KeptHitch;
pub(crate) use lanes::{Item, LaneKey, Level};
pub(crate) use records::Records;
pub(crate) use replay::Replay;
use tilescope_sampler::analysis::{AllFigures, Findings, Summary};
use tilescope_sampler::model::{Batch, Catalog, Definition};

/// Half is for spans, a quarter for hitches and a quarter for the rest.
const APP_HISTORY_BYTES: usize = 8 << 20;
/// More than the HUD's graph can hold.
const MAX_RESTED_FRAMES: usize = 256;

pub(crate) struct History {
    pub catalog: Catalog,
    /// This and the next two are the analysis's latest word.
    pub figures: AllFigures,
    pub liveliest_surface: Option<u32>,
    /// Only of a run that is over.
    pub summary: Option<Summary>,
    /// The start of the first batch. Times are shown from here.
    pub zero_ns: u64,
    pub max_bytes: usize,
    /// Longest first.
    pub hitches: Vec<KeptHitch>,
    /// The surface and the end of each of the latest frames that followed a rest.
    pub rested_frames: VecDeque<(u32, u64)>,
    /// Set while the app's GL objects take more and more memory.
    pub growth_bytes_per_s: Option<f64>,
    /// When the latest explanation last changed.
    pub explained_ns: u64,
    records: Records,
    skipped_from_ns: Option<u64>,
}

impl Default for History {
    fn default() -> Self {
        Self::new(APP_HISTORY_BYTES)
    }
}

impl std::ops::Deref for History {
    type Target = Records;

    fn deref(&self) -> &Records {
        &self.records
    }
}

impl History {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            catalog: Catalog::default(),
            figures: AllFigures::default(),
            liveliest_surface: None,
            summary: None,
            zero_ns: 0,
            max_bytes,
            hitches: Vec::new(),
            rested_frames: VecDeque::new(),
            growth_bytes_per_s: None,
            explained_ns: 0,
            records: Records::default(),
            skipped_from_ns: None,
        }
    }

    pub fn push(&mut self, batch: &Batch, findings: &Findings) {
        self.define(batch);
        let (records, start_ns) = (&mut self.records, batch.start_ns.min(batch.end_ns));
        if records.end_ns == 0 {
            self.zero_ns = self.skipped_from_ns.unwrap_or(start_ns);
            (records.start_ns, records.spans_start_ns) = (start_ns, start_ns);
        }
        records.push(batch);
        self.liveliest_surface = findings.liveliest_surface;
        self.growth_bytes_per_s = findings.growth_bytes_per_s;
        for (counter, sample) in &findings.frame_counters {
            self.catalog.counters.set(counter.id, counter);
            records.series.push(*sample);
        }
        // Spans have their own share, so that a flood of them cannot empty the frame graph.
        records.fit(self.max_bytes / 2, self.max_bytes / 4, &self.catalog);
        self.rested_frames.extend(&findings.rested_frames);
        self.rested_frames.drain(..self.rested_frames.len().saturating_sub(MAX_RESTED_FRAMES));
        self.keep_hitches(findings);
    }

    fn define(&mut self, batch: &Batch) {
        for definition in &batch.definitions {
            if self.catalog.apply(definition) && matches!(definition, Definition::Explanation(_)) {
                self.explained_ns = batch.end_ns;
            }
        }
    }

    /// Takes only the definitions of a batch that comes before the part that is wanted.
    fn skip(&mut self, batch: &Batch) {
        self.skipped_from_ns.get_or_insert(batch.start_ns);
        self.define(batch);
    }

    pub fn size_bytes(&self) -> usize {
        let hitches = self.hitches.iter().map(|kept| kept.records.size_bytes());
        self.records.size_bytes() + hitches.sum::<usize>()
    }

    pub fn now_ns(&self) -> u64 {
        self.records.end_ns
    }
}

#[cfg(test)]
mod tests {
    use tilescope_sampler::model::{Frame, Span};

    use super::*;

    fn filled(fill: impl Fn(&mut Batch, u64)) -> History {
        let mut history = History::default();
        for index in 0..200 {
            let (start_ns, end_ns) = (index * 1000, (index + 1) * 1000);
            let mut batch = Batch { start_ns, end_ns, ..Batch::default() };
            (start_ns + 1..=end_ns).for_each(|time_ns| fill(&mut batch, time_ns));
            history.push(&batch, &Findings::default());
            assert!(history.size_bytes() <= APP_HISTORY_BYTES);
        }
        history
    }

    #[test]
    fn the_oldest_data_makes_room_for_the_newest() {
        let history =
            filled(|batch, end_ns| batch.frames.push(Frame { end_ns, ..Frame::default() }));
        assert!(history.size_bytes() > APP_HISTORY_BYTES / 5);
        assert_eq!(history.frames.back().unwrap().end_ns, 200_000);
    }

    #[test]
    fn a_flood_of_spans_costs_only_older_spans() {
        let history = filled(|batch, end_ns| {
            batch.spans.push(Span { start_ns: end_ns - 1, end_ns, ..Span::default() });
            batch.frames.resize(1, Frame { end_ns, ..Frame::default() });
        });
        assert_eq!((history.start_ns, history.frames.len()), (0, 200));
        let level = &history.lanes[&LaneKey::Blocks(0)][0];
        assert_eq!(level.len() as u64, 200_000 - history.spans_start_ns);
        assert!(level.len() > 50_000);
    }

    #[test]
    fn times_in_the_future_and_endless_threads_stay_within_the_limit() {
        let history = filled(|batch, time_ns| {
            let owner = time_ns as u32 % 300;
            batch.spans.push(Span {
                start_ns: time_ns,
                end_ns: u64::MAX,
                owner,
                ..Span::default()
            });
        });
        assert!(history.events.back().unwrap().text.contains("256 lanes"));
    }
}
