//! A surface's latest frames, each with the time that its thread spent in blocks and GL calls.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

use foldhash::HashMap;

use crate::clock::to_ms;
use crate::model::{Frame, NameId, Span, SpanKind};

const MAX_PARTS: usize = 32;
/// Less than this explains neither a hitch nor a limit.
const MIN_PART_NS: u64 = 50_000;
/// A block that lasts for more frames says nothing about any one of them.
const MAX_FRAMES_OF_A_SPAN: usize = 4;

/// A block at one depth, or a GL call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub name: NameId,
    pub kind: SpanKind,
    pub depth: u8,
}

impl Place {
    /// One word, since each span of the thread that presents is looked up by its place.
    #[inline(always)]
    fn word(self) -> u64 {
        u64::from(self.name) << 16 | (self.kind as u64) << 8 | u64::from(self.depth)
    }
}

impl Hash for Place {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.word());
    }
}

#[derive(Clone, Default)]
pub(super) struct Step {
    pub frame: Frame,
    /// The time at its start in which the app had nothing to draw.
    pub rest_ns: u64,
    /// Nanoseconds in each place, including what it encloses.
    parts: Vec<(Place, u64)>,
}

impl Step {
    /// Without its rest, as are the next two.
    pub fn ms(&self) -> f64 {
        to_ms(self.frame.duration_ns - self.rest_ns)
    }

    pub fn times_ns(&self) -> [u64; 2] {
        [self.frame.start_ns().saturating_add(self.rest_ns), self.frame.end_ns]
    }

    pub fn cpu_ms(&self) -> f64 {
        to_ms(self.frame.cpu_ns).min(self.ms())
    }

    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.parts.iter().map(|(place, _)| *place)
    }

    pub fn without_rest_taken_off(&self) -> Self {
        Self { rest_ns: 0, ..self.clone() }
    }

    pub fn ms_in(&self, is_wanted: impl Fn(Place) -> bool) -> f64 {
        let wanted = self.parts.iter().filter(|(place, _)| is_wanted(*place));
        wanted.fold(0.0, |total_ms, (_, time_ns)| total_ms + to_ms(*time_ns))
    }

    fn add(&mut self, parts: impl IntoIterator<Item = (Place, u64)>) {
        // A GL call is kept however short, since it shows that such calls are timed.
        let matters =
            |(place, ns): &(Place, u64)| *ns >= MIN_PART_NS || place.kind.is_driver_call();
        for (place, time_ns) in parts.into_iter().filter(matters) {
            match self.parts.iter_mut().find(|(known, _)| *known == place) {
                Some((_, total_ns)) => *total_ns = total_ns.saturating_add(time_ns),
                None => self.parts.push((place, time_ns)),
            }
        }
        self.parts.sort_unstable_by_key(|(place, time_ns)| (Reverse(*time_ns), place.word()));
        self.parts.truncate(MAX_PARTS);
        self.parts.shrink_to(MAX_PARTS);
    }
}

#[derive(Default)]
pub(super) struct Trail {
    pub steps: VecDeque<Step>,
    /// The frame that has not been presented yet.
    open: Step,
    tally: HashMap<Place, u64>,
}

impl Trail {
    /// A batch's frames go in before its spans.
    pub fn push_frame(&mut self, frame: &Frame, rest_ns: u64) {
        let mut parts = std::mem::take(&mut self.open.parts);
        if self.steps.back().is_none_or(|previous| previous.frame.end_ns != frame.start_ns()) {
            parts.clear();
        }
        self.steps.push_back(Step { frame: *frame, rest_ns, parts });
    }

    pub fn push_spans(&mut self, spans: &[Span]) {
        let Some(tid) = self.steps.back().map(|latest| latest.frame.tid) else { return };
        // The step that is being tallied, and its times.
        let (mut index, mut start_ns, mut end_ns) = (0, 0, 0);
        for span in spans {
            if span.owner != tid || !span.kind.is_on_thread() {
                continue;
            }
            if span.end_ns > end_ns || span.end_ns <= start_ns {
                self.close_tally(index);
                index = self.index_at(span.end_ns);
                (start_ns, end_ns) = match self.steps.get(index) {
                    Some(step) => (step.frame.start_ns(), step.frame.end_ns),
                    None => (self.steps[index - 1].frame.end_ns, u64::MAX),
                };
            }
            let place = Place { name: span.name, kind: span.kind, depth: span.depth };
            if span.start_ns >= start_ns || self.share_with_earlier(index, place, span) {
                let time_ns = span.end_ns.saturating_sub(span.start_ns.max(start_ns));
                match self.tally.get_mut(&place) {
                    Some(total_ns) => *total_ns = total_ns.saturating_add(time_ns),
                    None => _ = self.tally.insert(place, time_ns),
                }
            }
        }
        self.close_tally(index);
    }

    fn close_tally(&mut self, index: usize) {
        if !self.tally.is_empty() {
            self.steps.get_mut(index).unwrap_or(&mut self.open).add(self.tally.drain());
        }
    }

    /// Returns false for a span that is too long to count.
    fn share_with_earlier(&mut self, index: usize, place: Place, span: &Span) -> bool {
        let first = self.index_at(span.start_ns).min(index);
        let counts = index - first < MAX_FRAMES_OF_A_SPAN;
        for step in self.steps.range_mut(first..index).take_while(|_| counts) {
            let start_ns = span.start_ns.max(step.frame.start_ns());
            step.add([(place, step.frame.end_ns.saturating_sub(start_ns))]);
        }
        counts
    }

    /// The first step that ends at or after a time.
    pub fn index_at(&self, time_ns: u64) -> usize {
        self.steps.partition_point(|step| step.frame.end_ns < time_ns)
    }

    /// How many frames, with fractions, lie between two times; `None` beyond the trail's ends.
    pub fn frames_between(&self, from_ns: u64, to_ns: u64) -> Option<f64> {
        let position = |time_ns: u64| {
            let index = self.index_at(time_ns);
            let frame = &self.steps.get(index)?.frame;
            let done_ns = time_ns.checked_sub(frame.start_ns())?;
            Some(index as f64 + done_ns as f64 / frame.duration_ns.max(1) as f64)
        };
        Some(position(to_ns)? - position(from_ns)?)
    }
}

/// The value at a share of the way through the sorted values.
pub(super) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    quantile_of(&mut Vec::from_iter(values), share)
}

#[inline(never)]
fn quantile_of(values: &mut [f64], share: f64) -> Option<f64> {
    let index = (values.len().checked_sub(1)? as f64 * share).round() as usize;
    Some(*values.select_nth_unstable_by(index, f64::total_cmp).1)
}

/// The deepest block that has at least `least_ms`, and most of what any block has.
pub(super) fn deepest_block(
    places: impl Iterator<Item = Place>,
    least_ms: f64,
    ms_of: impl Fn(Place) -> f64,
) -> Option<Place> {
    let blocks = places.filter(|place| place.kind == SpanKind::Block);
    let blocks: Vec<_> = blocks.map(|place| (place, ms_of(place))).collect();
    let least_ms = blocks.iter().fold(least_ms, |least_ms, (_, ms)| least_ms.max(0.7 * ms));
    let enough = blocks.into_iter().filter(|(_, ms)| *ms >= least_ms);
    enough.max_by(|a, b| a.0.depth.cmp(&b.0.depth).then(a.1.total_cmp(&b.1))).map(|it| it.0)
}
