//! Counters over time.

use std::collections::{BTreeMap, VecDeque};

use crate::clock::SECOND_NS;
use crate::model::{Catalog, CounterId, Role, Sample, WHOLE};

/// The window of the live figures, unless the period is longer.
pub const RECENT_NS: u64 = SECOND_NS;

/// A counter and the process that it is about.
pub type SeriesKey = (CounterId, u32);

/// Counters' values over some window. NaN is a gap.
pub type Values = BTreeMap<SeriesKey, f64>;

/// The mean of samples, weighted by their length, and their extremes. Gaps are left out.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    weighted_sum: f64,
    weight_ns: f64,
    pub min: f64,
    pub max: f64,
}

impl Default for Spread {
    fn default() -> Self {
        Self { weighted_sum: 0.0, weight_ns: 0.0, min: f64::NAN, max: f64::NAN }
    }
}

impl Spread {
    /// Adds the part of `sample` that lies between two times.
    pub fn add(&mut self, sample: &Sample, from_ns: u64, to_ns: u64) {
        let (start_ns, end_ns) = (sample.start_ns.max(from_ns), sample.end_ns.min(to_ns));
        let is_instant_inside = start_ns == end_ns && sample.start_ns == sample.end_ns;
        if sample.mean.is_finite() && (start_ns < end_ns || is_instant_inside) {
            let weight_ns = (end_ns - start_ns).max(1) as f64;
            let weighted_sum = sample.mean * weight_ns;
            self.merge(&Self { weighted_sum, weight_ns, min: sample.min, max: sample.max });
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.weighted_sum += other.weighted_sum;
        self.weight_ns += other.weight_ns;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    /// NaN if there were only gaps.
    pub fn mean(&self) -> f64 {
        // A steady value must come back exactly.
        if self.min == self.max { self.min } else { self.weighted_sum / self.weight_ns }
    }
}

#[derive(Clone, Debug, Default)]
pub struct SeriesStore {
    series: BTreeMap<SeriesKey, VecDeque<Sample>>,
    sample_count: usize,
}

impl SeriesStore {
    pub fn push(&mut self, sample: Sample) {
        self.series.entry((sample.counter, sample.pid)).or_default().push_back(sample);
        self.sample_count += 1;
    }

    pub fn size_bytes(&self) -> usize {
        self.sample_count * size_of::<Sample>()
    }

    /// Drops older samples, except a series' last while it still holds.
    pub fn forget_before(&mut self, start_ns: u64, catalog: &Catalog) {
        self.series.retain(|_, samples| {
            while let Some(oldest) = samples.front()
                && oldest.end_ns <= start_ns
                && !(samples.len() == 1 && holds_at(oldest, start_ns, catalog))
            {
                samples.pop_front();
                self.sample_count -= 1;
            }
            // An app's counter keeps its last sample for good, and must not keep the room too.
            if samples.capacity() > 4 * samples.len() {
                samples.shrink_to(2 * samples.len());
            }
            !samples.is_empty()
        });
    }

    pub fn keys(&self) -> impl Iterator<Item = SeriesKey> {
        self.series.keys().copied()
    }

    /// The samples of one series that touch a range of time.
    pub fn range(&self, key: SeriesKey, from_ns: u64, to_ns: u64) -> impl Iterator<Item = &Sample> {
        self.series.get(&key).into_iter().flat_map(move |samples| {
            let first = samples.partition_point(|sample| sample.end_ns < from_ns);
            samples.range(first..).take_while(move |sample| sample.start_ns <= to_ns)
        })
    }

    /// The sample that stands for a series at one time.
    pub fn at(&self, key: SeriesKey, time_ns: u64, catalog: &Catalog) -> Option<&Sample> {
        let samples = self.series.get(&key)?;
        let begun = samples.partition_point(|sample| sample.start_ns <= time_ns);
        samples.get(begun.checked_sub(1)?).filter(|last| holds_at(last, time_ns, catalog))
    }

    pub fn spread(&self, key: SeriesKey, from_ns: u64, to_ns: u64) -> Spread {
        let mut spread = Spread::default();
        self.range(key, from_ns, to_ns).for_each(|sample| spread.add(sample, from_ns, to_ns));
        spread
    }

    /// Each series' mean over a range. One that was last read before the range gives that value
    /// while it holds, since sources have their own rates.
    pub fn values(&self, from_ns: u64, to_ns: u64, catalog: &Catalog) -> Values {
        let value = |key: SeriesKey, last: &Sample| {
            if last.end_ns > from_ns {
                Some(self.spread(key, from_ns, to_ns).mean())
            } else {
                holds_at(last, to_ns, catalog).then_some(last.mean)
            }
        };
        let series = self.series.iter();
        series.filter_map(|(key, samples)| Some((*key, value(*key, samples.back()?)?))).collect()
    }
}

/// A process that its source listed for only a part of a window did nothing in the rest, so its
/// loads are thinned. Returns the share of the window for each of those.
pub fn thin_short_lives(
    values: &mut Values,
    catalog: &Catalog,
    listed_ns: impl Fn(SeriesKey) -> u64,
) -> BTreeMap<SeriesKey, f64> {
    let source = |key: &SeriesKey| {
        let counter = catalog.counters.get(&key.0)?;
        matches!(counter.info.role, Role::Load(_)).then_some((counter.device, &counter.info.source))
    };
    let mut windows_ns = BTreeMap::new();
    for (key, source) in values.keys().filter_map(|key| Some((key, source(key)?))) {
        let window_ns = windows_ns.entry(source).or_insert(0);
        *window_ns = listed_ns(*key).max(*window_ns);
    }
    let mut shares = BTreeMap::new();
    for (key, value) in
        values.iter_mut().filter(|it| ![WHOLE, catalog.origin.pid].contains(&it.0.1))
    {
        if let (Some(source), own_ns @ 1..) = (source(key), listed_ns(*key)) {
            let share = own_ns as f64 / windows_ns[&source] as f64;
            *value *= share;
            shares.insert(*key, share);
        }
    }
    shares
}

/// Whether a series' last sample still stands for it. A source's does until its next is overdue.
fn holds_at(last: &Sample, time_ns: u64, catalog: &Catalog) -> bool {
    let length_ns = last.end_ns.saturating_sub(last.start_ns);
    let patience_ns = if length_ns == 0 { 2 * SECOND_NS } else { length_ns.saturating_mul(2) };
    time_ns <= last.end_ns.saturating_add(patience_ns)
        || catalog.counters.get(&last.counter).is_some_and(|it| it.info.role == Role::User)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Counter, CounterInfo, Definition};

    #[test]
    fn a_counter_that_the_app_has_stopped_setting_holds_one_sample_and_no_more_room() {
        let (mut store, mut catalog) = (SeriesStore::default(), Catalog::default());
        let info = CounterInfo::new("app", "level 1 enemies", "", Role::User, "");
        catalog.apply(&Definition::Counter(Counter { id: 0, device: None, info, absent: None }));
        for start_ns in 0..10_000 {
            let (end_ns, mean, min, max) = (start_ns + 1, 7.0, 7.0, 7.0);
            store.push(Sample { counter: 0, pid: WHOLE, start_ns, end_ns, mean, min, max });
        }
        store.forget_before(SECOND_NS, &catalog);
        assert_eq!(store.at((0, WHOLE), SECOND_NS, &catalog).map(|it| it.mean), Some(7.0));
        assert!(store.series[&(0, WHOLE)].capacity() <= 4);
    }
}
