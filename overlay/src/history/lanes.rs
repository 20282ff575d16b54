//! Spans, sorted into lanes and levels so that drawing costs the same however many there are.

use std::collections::BTreeMap;

use tilescope_sampler::model::{DeviceId, Engine, Frame, Span, SpanKind};

use super::chunked::Chunked;

pub(crate) const MAX_LANES: usize = 256;
/// Anything deeper shares the last level.
const MAX_LEVELS: usize = 64;
/// How far a task's start may be from the end of its time in the queue.
const HANDOVER_NS: u64 = 1000;
/// A lane that has been still for this long, as after its thread's exit, gives way to a new one.
const STILL_NS: u64 = tilescope_sampler::clock::SECOND_NS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LaneKey {
    /// Of a surface.
    Frames(u32),
    /// This sorts before `Engine`, which looks tasks up in it.
    Queue(DeviceId, Engine),
    Engine(DeviceId, Engine),
    Enqueues(DeviceId),
    Fences(DeviceId),
    /// This and the next two are of a thread.
    GpuBlocks(u32),
    DriverCalls(u32),
    Blocks(u32),
}

impl LaneKey {
    fn of(span: &Span) -> Self {
        match span.kind {
            SpanKind::Block => Self::Blocks(span.owner),
            SpanKind::GpuBlock => Self::GpuBlocks(span.owner),
            SpanKind::Task | SpanKind::PartialRender => Self::Engine(span.device, span.engine),
            SpanKind::Queued => Self::Queue(span.device, span.engine),
            SpanKind::Enqueue => Self::Enqueues(span.device),
            SpanKind::FenceSignal => Self::Fences(span.device),
            _ => Self::DriverCalls(span.owner),
        }
    }

    /// Whether a level is a depth of nesting, and not just a free place.
    pub fn is_nested(self) -> bool {
        matches!(self, Self::Blocks(_) | Self::GpuBlocks(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Item {
    pub span: Span,
    /// When a task entered its queue, where that is known; else the span's start.
    pub submitted_ns: u64,
    /// The running total of the durations on its level, so that any stretch's is a subtraction.
    busy_before_ns: u64,
}

impl std::ops::Deref for Item {
    type Target = Span;

    fn deref(&self) -> &Span {
        &self.span
    }
}

impl Item {
    fn busy_after_ns(&self) -> u64 {
        self.busy_before_ns.wrapping_add(self.duration_ns())
    }

    /// The total duration from this item to a later one on its level.
    pub fn busy_until_ns(&self, last: &Self) -> u64 {
        last.busy_after_ns().wrapping_sub(self.busy_before_ns)
    }
}

/// Spans that do not overlap, in order.
#[derive(Clone, Default)]
pub(crate) struct Level(Chunked<Item>);

impl std::ops::Deref for Level {
    type Target = Chunked<Item>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Level {
    #[inline]
    fn push(&mut self, item: Item) {
        let busy_before_ns = self.back().map_or(0, Item::busy_after_ns);
        self.0.push_back(Item { busy_before_ns, ..item });
    }

    fn move_later_than(&mut self, start_ns: u64, into: &mut Vec<Item>) {
        into.extend(self.0.take_back(|item| item.start_ns > start_ns));
    }

    /// The index of the first span that ends at `time_ns` or later.
    pub fn first_reaching(&self, time_ns: u64) -> usize {
        self.partition_point(|item| item.end_ns < time_ns)
    }

    /// The same from `index` on, in a time that grows with the distance and not with the level.
    pub fn next_reaching(&self, index: usize, time_ns: u64) -> usize {
        let is_early = |index| self.get(index).is_some_and(|item: &Item| item.end_ns < time_ns);
        let (mut low, mut step) = (index, 1);
        while is_early(low + step - 1) {
            low += step;
            step *= 2;
        }
        while step > 1 {
            step /= 2;
            low += if is_early(low + step - 1) { step } else { 0 };
        }
        low
    }

    pub fn touching(&self, from_ns: u64, to_ns: u64) -> impl Iterator<Item = &Item> {
        self.iter_from(self.first_reaching(from_ns)).take_while(move |item| item.start_ns <= to_ns)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Lanes(BTreeMap<LaneKey, Vec<Level>>);

impl std::ops::Deref for Lanes {
    type Target = BTreeMap<LaneKey, Vec<Level>>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Lanes {
    /// Returns how many spans found no lane, or lost theirs.
    pub fn push(&mut self, spans: &[Span], frames: &[Frame]) -> u64 {
        let mut arrivals = BTreeMap::<LaneKey, Vec<Item>>::new();
        let mut add = |key, span: Span| {
            let span = Span { end_ns: span.end_ns.max(span.start_ns), ..span };
            let item = Item { span, submitted_ns: span.start_ns, busy_before_ns: 0 };
            arrivals.entry(key).or_default().push(item);
        };
        let same_lane = |a: &Span, b: &Span| (a.kind, a.owner) == (b.kind, b.owner);
        for span in spans.chunk_by(same_lane).flat_map(|it| self.append(it)) {
            add(LaneKey::of(span), *span);
            // A lane of their own keeps them in sight at any zoom.
            if span.kind == SpanKind::PartialRender && span.engine != Engine::Spm {
                add(LaneKey::Engine(span.device, Engine::Spm), *span);
            }
        }
        for frame in frames.iter().filter(|frame| frame.duration_ns > 0) {
            let (start_ns, end_ns, owner) = (frame.start_ns(), frame.end_ns, frame.tid);
            add(
                LaneKey::Frames(frame.surface),
                Span { start_ns, end_ns, owner, ..Span::default() },
            );
        }
        let mut homeless = 0;
        for (key, mut items) in arrivals {
            if self.len() >= MAX_LANES && !self.contains_key(&key) {
                let dropped = self.drop_stillest(items[0].end_ns.saturating_sub(STILL_NS));
                homeless += dropped.unwrap_or(items.len()) as u64;
                if dropped.is_none() {
                    continue;
                }
            }
            if let LaneKey::Engine(..) = key {
                items.iter_mut().for_each(|it| it.submitted_ns = self.submission_ns(&it.span));
            }
            let levels = self.0.entry(key).or_default();
            if key.is_nested() { nest(levels, items) } else { pack(levels, items) }
        }
        homeless
    }

    /// Nearly all of a flood of blocks can go straight to the ends of their levels. `spans` are of one
    /// kind and owner. Returns those from the first that cannot.
    fn append<'a>(&mut self, spans: &'a [Span]) -> &'a [Span] {
        let key = LaneKey::of(&spans[0]);
        let Some(levels) = self.0.get_mut(&key).filter(|_| key.is_nested()) else { return spans };
        for (index, span) in spans.iter().enumerate() {
            let Some(level) = levels.get_mut(usize::from(span.depth)) else {
                return &spans[index..];
            };
            if span.end_ns < span.start_ns
                || level.back().is_some_and(|it| it.end_ns > span.start_ns)
            {
                return &spans[index..];
            }
            level.push(Item { span: *span, submitted_ns: span.start_ns, busy_before_ns: 0 });
        }
        &[]
    }

    /// Drops the lane that ended first, if it did so before a time. Returns how many spans it held.
    fn drop_stillest(&mut self, before_ns: u64) -> Option<usize> {
        let end_ns =
            |levels: &[Level]| levels.iter().flat_map(|it| it.back()).map(|it| it.end_ns).max();
        let (end_ns, key) = self.iter().map(|(key, levels)| (end_ns(levels), *key)).min()?;
        let levels = (end_ns < Some(before_ns)).then(|| self.0.remove(&key))??;
        Some(levels.iter().map(|level| level.len()).sum())
    }

    fn submission_ns(&self, task: &Span) -> u64 {
        let levels = self.get(&LaneKey::Queue(task.device, task.engine)).into_iter().flatten();
        let around = levels.flat_map(|level| {
            level.iter_from(level.first_reaching(task.start_ns.saturating_sub(HANDOVER_NS))).take(4)
        });
        let gap_ns = |wait: &&Item| wait.end_ns.abs_diff(task.start_ns);
        let own = around.filter(|wait| wait.owner == task.owner && gap_ns(wait) <= HANDOVER_NS);
        own.min_by_key(gap_ns).map_or(task.start_ns, |wait| wait.start_ns.min(task.start_ns))
    }

    pub fn size_bytes(&self) -> usize {
        self.values().flatten().map(|level| level.len()).sum::<usize>() * size_of::<Item>()
    }

    pub fn forget_before(&mut self, start_ns: u64) {
        self.0.retain(|_, levels| {
            for Level(items) in levels.iter_mut() {
                items.drop_front(|item| item.end_ns <= start_ns);
            }
            while levels.pop_if(|level| level.is_empty()).is_some() {}
            !levels.is_empty()
        });
    }

    /// A copy of the spans that `keep` accepts among those that touch a range.
    pub fn excerpt(&self, from_ns: u64, to_ns: u64, keep: impl Fn(&Item) -> bool) -> Self {
        let part = |level: &Level| {
            let mut part = Level::default();
            level.touching(from_ns, to_ns).filter(|it| keep(it)).for_each(|it| part.push(*it));
            part
        };
        let mut lanes =
            Self(self.iter().map(|(key, all)| (*key, all.iter().map(part).collect())).collect());
        // This drops the empty levels and lanes.
        lanes.forget_before(0);
        lanes
    }
}

fn sort(items: &mut [Item]) {
    items.sort_by_key(|item| (item.start_ns, item.end_ns));
}

/// The blocks of one depth nearly always come in order, so sorting them apart costs next to nothing.
fn nest(levels: &mut Vec<Level>, items: Vec<Item>) {
    let mut by_depth = vec![Vec::new(); MAX_LEVELS];
    for item in items {
        by_depth[usize::from(item.depth).min(MAX_LEVELS - 1)].push(item);
    }
    for (index, mut tail) in by_depth.into_iter().enumerate() {
        let Some(earliest_ns) = tail.iter().map(|item| item.start_ns).min() else { continue };
        levels.resize_with(levels.len().max(index + 1), Level::default);
        levels[index].move_later_than(earliest_ns, &mut tail);
        sort(&mut tail);
        tail.into_iter().for_each(|item| levels[index].push(item));
    }
}

/// Taking the lowest free level, in the order of starts, uses the fewest levels. So a span that is
/// reported late has those after it placed again.
fn pack(levels: &mut Vec<Level>, mut items: Vec<Item>) {
    let earliest_ns = items.iter().map(|item| item.start_ns).min().unwrap_or(u64::MAX);
    levels.iter_mut().for_each(|level| level.move_later_than(earliest_ns, &mut items));
    sort(&mut items);
    for item in items {
        let is_free = |level: &Level| level.back().is_none_or(|last| last.end_ns <= item.start_ns);
        let index = levels.iter().position(is_free).unwrap_or(levels.len().min(MAX_LEVELS - 1));
        levels.resize_with(levels.len().max(index + 1), Level::default);
        levels[index].push(item);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_new_thread_takes_the_lane_of_one_that_is_long_gone() {
        let mut lanes = Lanes::default();
        let mut lost = 0;
        for owner in 1..=1000 {
            let start_ns = u64::from(owner) * STILL_NS / 10;
            let span = Span { start_ns, end_ns: start_ns + 1, owner, ..Span::default() };
            lost += lanes.push(&[Span { owner: 0, ..span }, span], &[]);
            assert!(lanes.contains_key(&LaneKey::Blocks(owner)));
        }
        assert_eq!((lanes.len(), lost), (MAX_LANES, 1000 - 255));
        assert_eq!(lanes[&LaneKey::Blocks(0)][0].len(), 1000);
    }

    proptest! {
        #![proptest_config(tilescope_testkit::seeded())]

        #[test]
        fn a_queue_is_as_high_as_it_was_deep_in_whatever_order_it_is_reported(
            waits in prop::collection::vec((0..300u64, 1..60u64), 1..50),
            batch_length in 1..10usize,
            time_ns in 0..400u64,
        ) {
            let queued = |(start_ns, length_ns): &(u64, u64)| Span {
                start_ns: *start_ns,
                end_ns: start_ns + length_ns,
                kind: SpanKind::Queued,
                ..Span::default()
            };
            let spans: Vec<_> = waits.iter().map(queued).collect();
            let mut lanes = Lanes::default();
            spans.chunks(batch_length).for_each(|batch| _ = lanes.push(batch, &[]));

            let levels = &lanes[&LaneKey::Queue(0, Engine::Gpu)];
            let depth = |at| spans.iter().filter(|it| (it.start_ns..it.end_ns).contains(&at)).count();
            prop_assert_eq!(Some(levels.len()), (0..400).map(depth).max());
            let busy_ns = |level: &Level| level[0].busy_until_ns(&level[level.len() - 1]);
            prop_assert_eq!(
                levels.iter().map(busy_ns).sum::<u64>(),
                spans.iter().map(Span::duration_ns).sum::<u64>()
            );
            for level in levels {
                prop_assert!(level.iter().is_sorted_by(|a, b| a.end_ns <= b.start_ns));
                prop_assert_eq!(level.next_reaching(0, time_ns), level.first_reaching(time_ns));
            }
        }
    }
}
