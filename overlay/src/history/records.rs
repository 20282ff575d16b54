//! Everything that happened in one stretch of time.

use tilescope_sampler::analysis::SeriesStore;
use tilescope_sampler::model::{Batch, Catalog, Event, Frame, Mark};

use super::chunked::Chunked;
use super::lanes::{Item, Lanes, MAX_LANES};

const WIDEST_MARGIN_NS: u64 = tilescope_sampler::clock::SECOND_NS / 2;

#[derive(Clone, Default)]
pub(crate) struct Records {
    /// Nothing that ended before this is kept.
    pub start_ns: u64,
    /// The same for spans, which are many and so are forgotten sooner.
    pub spans_start_ns: u64,
    pub end_ns: u64,
    /// In the order of their ends.
    pub frames: Chunked<Frame>,
    pub marks: Chunked<Mark>,
    /// In the order of their ends.
    pub events: Chunked<Event>,
    pub series: SeriesStore,
    pub lanes: Lanes,
    /// Spans shorter than this were left out of an excerpt.
    pub shortest_span_ns: u64,
    /// Whether something has had to make room.
    pub has_forgotten: bool,
    text_bytes: usize,
}

impl Records {
    pub(super) fn push(&mut self, batch: &Batch) {
        self.end_ns = self.end_ns.max(batch.end_ns);
        self.frames.merge(batch.frames.iter().copied(), |frame| frame.end_ns);
        let marks = batch.marks.iter().inspect(|mark| self.text_bytes += mark.text.len());
        self.marks.merge(marks.cloned(), |mark| mark.time_ns);
        let homeless = self.lanes.push(&batch.spans, &batch.frames);
        let loss = (homeless > 0).then(|| {
            let cause = format!("the timeline has room for {MAX_LANES} lanes: time fewer threads");
            Event::data_loss(batch.start_ns, batch.end_ns, homeless, cause)
        });
        let events = batch.events.iter().cloned().chain(loss);
        self.events.merge(events.inspect(|it| self.text_bytes += it.text.len()), |it| it.end_ns);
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
            self.frames.drop_front(|frame| frame.end_ns <= start_ns);
            self.marks.drop_front(|mark| mark.time_ns <= start_ns);
            self.events.drop_front(|event| event.end_ns <= start_ns);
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
        self.has_forgotten = true;
    }

    /// A copy of a range and the time on each side. To fit, the sides shrink and then the shortest
    /// spans are left out.
    pub(super) fn around(
        &self,
        from_ns: u64,
        to_ns: u64,
        max_bytes: usize,
        catalog: &Catalog,
    ) -> Self {
        let narrow_ns = WIDEST_MARGIN_NS / 8;
        let copies =
            [WIDEST_MARGIN_NS, WIDEST_MARGIN_NS / 2, narrow_ns].into_iter().map(|margin_ns| {
                let (from_ns, to_ns) =
                    (from_ns.saturating_sub(margin_ns), to_ns.saturating_add(margin_ns));
                (margin_ns, self.excerpt(from_ns, to_ns, catalog))
            });
        let mut fitting = copies
            .filter(|(margin_ns, it)| it.size_bytes() <= max_bytes || *margin_ns == narrow_ns);
        let mut copy = fitting.next().unwrap_or_default().1;
        while copy.lanes.size_bytes() > max_bytes / 4 * 3 && copy.shortest_span_ns < to_ns {
            let shortest_ns = copy.shortest_span_ns.saturating_mul(2).max(1000);
            copy.lanes = copy.lanes.excerpt(0, u64::MAX, |item| item.duration_ns() >= shortest_ns);
            copy.shortest_span_ns = shortest_ns;
        }
        let span_bytes = copy.lanes.size_bytes().min(max_bytes);
        copy.fit(span_bytes, max_bytes - span_bytes, catalog);
        copy
    }

    fn excerpt(&self, from_ns: u64, to_ns: u64, catalog: &Catalog) -> Self {
        let (start_ns, end_ns) = (from_ns.max(self.start_ns), to_ns.min(self.end_ns));
        let marks = self.marks.iter().filter(|it| (from_ns..=to_ns).contains(&it.time_ns));
        let events = self.events.iter().filter(|it| it.end_ns >= from_ns && it.start_ns <= to_ns);
        let mut copy = Self {
            start_ns: start_ns.min(end_ns),
            spans_start_ns: start_ns.max(self.spans_start_ns),
            end_ns,
            frames: self
                .frames_since(from_ns)
                .take_while(|it| it.start_ns() <= to_ns)
                .copied()
                .collect(),
            marks: marks.cloned().collect(),
            events: events.cloned().collect(),
            lanes: self.lanes.excerpt(from_ns, to_ns, |_| true),
            ..Self::default()
        };
        for key in self.series.keys() {
            let held = self.series.at(key, from_ns, catalog).filter(|it| it.end_ns < from_ns);
            let samples = held.into_iter().chain(self.series.range(key, from_ns, to_ns));
            samples.for_each(|sample| copy.series.push(*sample));
        }
        copy.count_text();
        copy
    }

    pub fn frames_since(&self, start_ns: u64) -> impl Iterator<Item = &Frame> {
        self.frames.iter_from(self.frames.partition_point(|frame| frame.end_ns < start_ns))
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
