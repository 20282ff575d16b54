//! Gathers one period's data into a [`Batch`], and hands out the ids in it.

mod ids;

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::HashMap;

use self::ids::Ids;
use crate::model::{
    Activity, Batch, Catalog, Counter, CounterId, CounterInfo, Definition, Device, DeviceId, Event,
    Frame, MAX_COUNTERS, MAX_DEPTH, MAX_NAMES, Mark, NameId, Reading, Report, Role, Sample, Span,
    SpanKind, TOO_MANY_NAMES, Table, Text, ThreadSample, WHOLE,
};

/// A batch with this many items is closed before its period ends.
const FULL_ITEMS: usize = 50_000;
/// One drain of every ring can add far more, so this is the limit for each kind of item.
const MAX_ITEMS: usize = 200_000;
/// A block arrives after all that is inside it, so each level has more room than the one within.
const EXTRA_BLOCKS_A_LEVEL: usize = 100;
/// More for the outermost level, as a flood may lie in thousands of jobs. It halves with each level.
const EXTRA_OUTERMOST_BLOCKS: usize = 20_000;
const MAX_USER_COUNTERS: usize = 512;
/// The last slots are left for the counters that a consumer works out from frames.
const COUNTER_SLOTS: usize = MAX_COUNTERS - 16;
pub(crate) const OVERFLOW_NAME: NameId = 0;

/// The values that the app gave one counter in this period.
struct UserValues {
    sum: f64,
    count: u32,
    min: f64,
    max: f64,
}

type CounterKey = (Text, Text, Option<DeviceId>, bool);

pub struct BatchBuilder {
    batch: Batch,
    catalog: Catalog,
    name_ids: Ids<MAX_NAMES>,
    counter_ids: HashMap<CounterKey, CounterId>,
    user_counter_ids: Ids<MAX_COUNTERS>,
    user_values: BTreeMap<CounterId, UserValues>,
    losses: BTreeMap<&'static str, Event>,
    noted_blocks: Table<u32, NameId, 1024>,
}

impl BatchBuilder {
    pub fn new(start_ns: u64) -> Self {
        let mut builder = Self {
            batch: Batch { start_ns, ..Batch::default() },
            catalog: Catalog::default(),
            name_ids: Ids::default(),
            counter_ids: HashMap::default(),
            user_counter_ids: Ids::default(),
            user_values: BTreeMap::new(),
            losses: BTreeMap::new(),
            noted_blocks: Table::default(),
        };
        builder.define(Definition::Name(OVERFLOW_NAME, TOO_MANY_NAMES.into()));
        builder
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn define(&mut self, definition: Definition) {
        if self.catalog.apply(&definition) {
            self.batch.definitions.push(definition);
        }
    }

    /// An id holds for this batch. A name that is not asked for may lose its place to another.
    #[inline]
    pub fn name(&mut self, text: &[u8]) -> NameId {
        self.name_ids.get(text, self.batch.start_ns).unwrap_or_else(|| self.new_name(text))
    }

    #[cold]
    fn new_name(&mut self, text: &[u8]) -> NameId {
        let (now_ns, next_slot) = (self.batch.start_ns, self.name_ids.len() + 1);
        let free = (next_slot < MAX_NAMES).then_some(next_slot as NameId);
        let Some(id) = free.or_else(|| self.name_ids.reclaim(now_ns)) else {
            self.lose_one("too many distinct names: keep changing numbers out of block names");
            return OVERFLOW_NAME;
        };
        self.name_ids.insert(text, id, now_ns);
        self.define(Definition::Name(id, String::from_utf8_lossy(text).into()));
        id
    }

    #[inline]
    pub fn span(&mut self, span: Span) {
        let depth = u32::from(span.depth);
        let extra = match span.kind {
            SpanKind::Block | SpanKind::GpuBlock => {
                MAX_DEPTH.saturating_sub(depth) as usize * EXTRA_BLOCKS_A_LEVEL
                    + EXTRA_OUTERMOST_BLOCKS.unbounded_shr(depth)
            }
            _ => 0,
        };
        let taken = self.batch.spans.len().saturating_sub(extra);
        // One with no name has been counted as lost already.
        let is_counted = span.name == OVERFLOW_NAME && taken >= MAX_ITEMS;
        if !is_counted && self.has_room(taken) {
            self.batch.spans.push(span);
        }
    }

    pub(crate) fn note_block(&mut self, note: u32, name: NameId) {
        self.noted_blocks.set(note, &name);
    }

    pub(crate) fn noted_block(&self, note: u32) -> Option<String> {
        let name = self.noted_blocks.get(&note).filter(|name| **name != OVERFLOW_NAME)?;
        Some(self.catalog.name(*name).into())
    }

    pub fn mark(&mut self, mark: Mark) {
        // A mark's text makes it several times the size of a span.
        if self.has_room(self.batch.marks.len() * 10) {
            self.batch.marks.push(mark);
        }
    }

    pub fn frame(&mut self, frame: Frame) {
        if self.has_room(self.batch.frames.len()) {
            self.batch.frames.push(frame);
        }
    }

    pub fn thread_sample(&mut self, sample: ThreadSample) {
        self.batch.thread_samples.push(sample);
    }

    pub fn event(&mut self, event: Event) {
        self.batch.events.push(event);
    }

    #[inline]
    fn has_room(&mut self, items: usize) -> bool {
        if items >= MAX_ITEMS {
            self.lose_one("too many events at once: record fewer blocks and marks");
        }
        items < MAX_ITEMS
    }

    pub(crate) fn is_full(&self) -> bool {
        self.batch.spans.len() + self.batch.frames.len() + self.batch.marks.len() * 10 >= FULL_ITEMS
    }

    /// Whether the app has done anything in this batch but wait for input or the display.
    pub(crate) fn shows_life(&self) -> bool {
        let Batch { frames, spans, marks, thread_samples, .. } = &self.batch;
        let waits = [Activity::Resting, Activity::AwaitingDisplay];
        !(frames.is_empty() && marks.is_empty() && self.user_values.is_empty())
            || spans.iter().any(|span| !span.kind.is_device_work())
            || thread_samples.iter().any(|sample| !waits.contains(&sample.activity))
    }

    /// Counts lost events. Those of one cause become one data-loss event a batch.
    pub fn lose(&mut self, start_ns: u64, end_ns: u64, count: u64, cause: &'static str) {
        if count > 0 {
            let new = || Event::data_loss(start_ns, end_ns, 0, cause);
            let loss = self.losses.entry(cause).or_insert_with(new);
            loss.count += count;
            loss.end_ns = end_ns;
        }
    }

    /// For a loss whose time is not known, and so lasts until the batch ends.
    #[cold]
    fn lose_one(&mut self, cause: &'static str) {
        self.lose(self.batch.start_ns, u64::MAX, 1, cause);
    }

    /// `unit` may be padded with zeroes. A counter keeps the unit that it was first given.
    pub(crate) fn user_counter(&mut self, name: &[u8], unit: &[u8], value: f64) {
        let known = self.user_counter_ids.get(name, self.batch.start_ns);
        let Some(id) = known.or_else(|| self.new_user_counter(name, unit)) else { return };
        let none = UserValues { sum: 0.0, count: 0, min: f64::NAN, max: f64::NAN };
        let values = self.user_values.entry(id).or_insert(none);
        if value.is_finite() {
            values.sum += value;
            values.count += 1;
            values.min = values.min.min(value);
            values.max = values.max.max(value);
        }
    }

    #[cold]
    fn new_user_counter(&mut self, name: &[u8], unit: &[u8]) -> Option<CounterId> {
        let free =
            self.free_counter_id().filter(|_| self.user_counter_ids.len() < MAX_USER_COUNTERS);
        let Some(id) = free.or_else(|| self.user_counter_ids.reclaim(self.batch.start_ns)) else {
            self.lose_one("too many counters: keep changing numbers out of their names");
            return None;
        };
        let text = |bytes| Cow::from(String::from_utf8_lossy(bytes).replace('\0', ""));
        let info = CounterInfo {
            name: text(name),
            unit: text(unit),
            ..CounterInfo::new("app", "", "", Role::User, "The mean of the values that the app set")
        };
        let absent = Some("the app set no finite value".into());
        self.define(Definition::Counter(Counter { id, device: None, info, absent }));
        self.user_counter_ids.insert(name, id, self.batch.start_ns);
        Some(id)
    }

    fn free_counter_id(&self) -> Option<CounterId> {
        let taken = self.counter_ids.len() + self.user_counter_ids.len();
        (taken < COUNTER_SLOTS).then_some(taken as CounterId)
    }

    fn counter(
        &mut self,
        device: Option<DeviceId>,
        info: CounterInfo,
        absent: Option<Text>,
    ) -> Option<CounterId> {
        let key = (info.source.clone(), info.name.clone(), device, info.per_process);
        let Some(id) = self.counter_ids.get(&key).copied().or_else(|| self.free_counter_id())
        else {
            self.lose_one("the sources offer more counters than fit");
            return None;
        };
        self.counter_ids.insert(key, id);
        // The reason stays, so that a counter which comes and goes is not defined anew each time.
        let absent = absent.or_else(|| self.catalog.counters.get(&id)?.absent.clone());
        self.define(Definition::Counter(Counter { id, device, info, absent }));
        Some(id)
    }

    fn device(&mut self, device: &Device) -> DeviceId {
        let devices = &self.catalog.devices;
        if let Some((id, _)) = devices.iter().find(|(_, known)| known.id == device.id) {
            return *id;
        }
        let id = DeviceId::try_from(devices.len()).unwrap_or(DeviceId::MAX);
        self.define(Definition::Device(id, device.clone()));
        id
    }

    /// Takes in what a source found.
    pub fn report(&mut self, report: Report) {
        report.definitions.into_iter().for_each(|definition| self.define(definition));
        self.batch.events.extend(report.events);
        for Reading { device, info, pid, start_ns, end_ns, value } in report.readings {
            let device = device.map(|device| self.device(&device));
            let mean = *value.as_ref().unwrap_or(&f64::NAN);
            if let Some(counter) = self.counter(device, info, value.err()) {
                let (min, max) = (mean, mean);
                self.batch.samples.push(Sample { counter, pid, start_ns, end_ns, mean, min, max });
            }
        }
        for work in report.work {
            let (device, name) = (self.device(&work.device), self.name(work.name.as_bytes()));
            self.span(Span { device, name, ..work.span });
        }
    }

    /// Closes the batch and begins the next.
    pub fn finish(&mut self, end_ns: u64) -> Batch {
        let start_ns = self.batch.start_ns;
        let end_ns = end_ns.max(start_ns);
        let next = Batch {
            start_ns: end_ns,
            spans: Vec::with_capacity(self.batch.spans.len() * 9 / 8),
            ..Batch::default()
        };
        let mut batch = std::mem::replace(&mut self.batch, next);
        batch.end_ns = end_ns;
        for (counter, UserValues { sum, count, min, max }) in std::mem::take(&mut self.user_values)
        {
            let mean = sum / f64::from(count);
            batch.samples.push(Sample { counter, pid: WHOLE, start_ns, end_ns, mean, min, max });
        }
        for loss in std::mem::take(&mut self.losses).into_values() {
            batch.events.push(Event { end_ns: loss.end_ns.min(end_ns), ..loss });
        }
        // Rings are drained one after another, and a surface may move between threads.
        batch.frames.sort_by_key(|frame| frame.end_ns);
        batch.marks.sort_by_key(|mark| mark.time_ns);
        batch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_with_no_room_for_its_name_or_itself_is_one_loss() {
        const BLOCKS: usize = MAX_ITEMS + 30_000;
        let mut builder = BatchBuilder::new(0);
        for number in 0..BLOCKS {
            let name = builder.name(format!("n{number}").as_bytes());
            builder.span(Span { name, ..Span::default() });
        }
        let batch = builder.finish(1);
        let kept = batch.spans.iter().filter(|span| span.name != OVERFLOW_NAME).count();
        let lost: u64 = batch.events.iter().map(|loss| loss.count).sum();
        assert_eq!((kept, lost as usize), (MAX_NAMES - 1, BLOCKS - kept));
    }

    #[test]
    fn thousands_of_jobs_outlast_a_flood_that_is_spread_over_them() {
        for (depth, jobs) in [(0, 10_000), (1, 5_000)] {
            let mut builder = BatchBuilder::new(0);
            let job = Span { name: builder.name(b"job"), depth, ..Span::default() };
            let step = Span { name: builder.name(b"step"), depth: depth + 1, ..job };
            for _ in 0..jobs {
                (0..100).for_each(|_| builder.span(step));
                builder.span(job);
            }
            let spans = builder.finish(1).spans;
            assert_eq!(spans.iter().filter(|span| span.name == job.name).count(), jobs);
        }
    }

    #[test]
    fn every_block_around_a_flood_is_kept() {
        const FLOOD: usize = MAX_ITEMS + 40_000;
        let deepest = MAX_DEPTH as u8 - 1;
        for (kind, depth) in
            [(SpanKind::Block, 1), (SpanKind::Block, deepest), (SpanKind::GpuBlock, 2)]
        {
            let mut builder = BatchBuilder::new(0);
            let (inner, outer) = (builder.name(b"inner"), builder.name(b"outer"));
            let block = Span { name: inner, kind, depth, ..Span::default() };
            // A GL call has no depth, wherever it is made.
            let call = Span { kind: SpanKind::Draw, depth: 0, ..block };
            [block, call].into_iter().cycle().take(FLOOD).for_each(|span| builder.span(span));
            (0..depth).rev().for_each(|depth| builder.span(Span { name: outer, depth, ..block }));

            let batch = builder.finish(1);
            let lost: u64 = batch.events.iter().map(|loss| loss.count).sum();
            let around = batch.spans.iter().filter(|span| span.name == outer).count();
            assert_eq!(around, usize::from(depth), "{kind:?} at {depth}");
            assert_eq!(batch.spans.len() + lost as usize, FLOOD + around);
            assert!(batch.spans.len() >= MAX_ITEMS && lost > 0);
        }
    }
}
