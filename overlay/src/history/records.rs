//! Everything that happened in one stretch of time.

use std::collections::VecDeque;

use tilescope_sampler::analysis::SeriesStore;
use tilescope_sampler::model::{Batch, Catalog, Event, Frame, Mark};

use super::lanes::{Item, Lanes, MAX_LANES};
use super::{drop_front, insert_in_order};

#[derive(Clone, Default)]
pub(crate) struct Records {
    /// Nothing that ended before this is kept.
    pub start_ns: u64,
    /// The same for spans, which are many and so are forgotten sooner.
    pub spans_start_ns: u64,
    pub end_ns: u64,
    /// In the order of their ends.
    pub frames: VecDeque<Frame>,
    pub marks: VecDeque<Mark>,
    /// In the order of their ends.
    pub events: VecDeque<Event>,
    pub series: SeriesStore,
    pub lanes: Lanes,
    /// Spans shorter than this were left out of an excerpt.
    pub shortest_span_ns: u64,
    text_bytes: usize,
}

impl Records {
    pub(super) fn push(&mut self, batch: &Batch) {
        self.end_ns = self.end_ns.max(batch.end_ns);
        for frame in &batch.frames {
            insert_in_order(&mut self.frames, *frame, |frame| frame.end_ns);
        }
        for mark in &batch.marks {
            self.text_bytes += mark.text.len();
            insert_in_order(&mut self.marks, mark.clone(), |mark| mark.time_ns);
        }
        let homeless = self.lanes.push(&batch.spans, &batch.frames);
        let loss = (homeless > 0).then(|| {
            let cause = format!("the timeline has room for {MAX_LANES} lanes: time fewer threads");
            Event::data_loss(batch.start_ns, batch.end_ns, homeless, cause)
        });
        for event in batch.events.iter().cloned().chain(loss) {
            self.text_bytes += event.text.len();
            insert_in_order(&mut self.events, event, |event| event.end_ns);
        }
        batch.samples.iter().for_each(|sample| self.series.push(*sample));
    }

    /// The size of all but the spans.
    pub(super) fn other_bytes(&self) -> usize {
        self.frames.len() * size_of::<Frame>()
            + self.marks.len() * size_of::<Mark>()
            + self.events.len() * size_of::<Event>()
            + self.text_bytes
            + self.series.size_bytes()
    }

    pub fn size_bytes(&self) -> usize {
        self.other_bytes() + self.lanes.size_bytes()
    }

    fn count_text(&mut self) {
        let marks = self.marks.iter().map(|mark| mark.text.len());
        self.text_bytes = marks.chain(self.events.iter().map(|event| event.text.len())).sum();
    }

    /// Forgets the oldest eighth until each part fits.
    pub(super) fn fit(&mut self, span_bytes: usize, other_bytes: usize, catalog: &Catalog) {
        let end_ns = self.end_ns;
        let later = |start_ns: u64| start_ns + (end_ns - start_ns).div_ceil(8);
        while self.other_bytes() > other_bytes {
            if self.start_ns >= end_ns {
                // What is left claims to be in the future.
                (self.frames, self.marks, self.events, self.series) = Default::default();
                self.text_bytes = 0;
                break;
            }
            let start_ns = later(self.start_ns);
            drop_front(&mut self.frames, |frame| frame.end_ns <= start_ns);
            drop_front(&mut self.marks, |mark| mark.time_ns <= start_ns);
            drop_front(&mut self.events, |event| event.end_ns <= start_ns);
            self.series.forget_before(start_ns, catalog);
            self.count_text();
            self.start_ns = start_ns;
            self.forget_spans_before(start_ns);
        }
        while self.lanes.size_bytes() > span_bytes {
            if self.spans_start_ns >= end_ns {
                self.lanes = Lanes::default();
                break;
            }
            self.forget_spans_before(later(self.spans_start_ns));
        }
    }

    fn forget_spans_before(&mut self, start_ns: u64) {
        self.spans_start_ns = self.spans_start_ns.max(start_ns);
        self.lanes.forget_before(start_ns);
    }

    pub fn frames_since(&self, start_ns: u64) -> impl Iterator<Item = &Frame> {
        self.frames.range(self.frames.partition_point(|frame| frame.end_ns < start_ns)..)
    }

    /// The frame of `surface` that was being made at a time.
    pub fn frame_at(&self, surface: u32, time_ns: u64) -> Option<&Frame> {
        /// Frames of other surfaces are passed over, but not without end.
        const MAX_OTHERS: usize = 256;
        let mut later = self.frames_since(time_ns.saturating_add(1)).take(MAX_OTHERS);
        later.find(|frame| frame.surface == surface).filter(|frame| frame.start_ns() <= time_ns)
    }

    /// The frame that a span belongs to. The frames of other processes are not known.
    pub fn frame_of(&self, item: &Item, surface: Option<u32>, app: u32) -> Option<&Frame> {
        let is_apps = !item.kind.is_device_work() || item.owner == app;
        self.frame_at(surface.filter(|_| is_apps)?, item.submitted_ns)
    }
}
