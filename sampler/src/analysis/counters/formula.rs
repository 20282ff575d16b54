//! A counter's values over time.

use super::of_frames;
use crate::analysis::series::{SeriesKey, SeriesStore, Spread};
use crate::groups::Equation;
use crate::model::{Catalog, Role, Sample, WHOLE};

/// Some stretch of samples.
#[derive(Clone, Copy)]
pub struct Timeline<'a> {
    pub catalog: &'a Catalog,
    pub series: &'a SeriesStore,
    pub end_ns: u64,
}

#[derive(Clone, Debug)]
pub enum Formula {
    Series(SeriesKey),
    Derived(Equation, Vec<Formula>),
}

impl Formula {
    /// The series whose periods a derived counter is worked out for: its first that a source reads.
    fn pacer(&self, timeline: Timeline<'_>, accept_user: bool) -> Option<SeriesKey> {
        match self {
            Self::Series(key) => (accept_user || !is_users(timeline, *key)).then_some(*key),
            Self::Derived(_, inputs) => {
                inputs.iter().find_map(|it| it.pacer(timeline, accept_user))
            }
        }
    }

    /// Whether it reads a count that has been too low in some frame.
    pub(super) fn is_partial(&self, catalog: &Catalog) -> bool {
        match self {
            Self::Series((id, _)) => catalog.counters.get(id).is_some_and(of_frames::is_partial),
            Self::Derived(_, inputs) => inputs.iter().any(|input| input.is_partial(catalog)),
        }
    }

    fn mean(&self, timeline: Timeline<'_>, from_ns: u64, to_ns: u64) -> f64 {
        match self {
            Self::Series(_) => self.spread(timeline, from_ns, to_ns).mean(),
            Self::Derived(equation, inputs) => {
                equation.evaluate(|index| inputs[index].mean(timeline, from_ns, to_ns))
            }
        }
    }

    pub fn spread(&self, timeline: Timeline<'_>, from_ns: u64, to_ns: u64) -> Spread {
        let mut spread = Spread::default();
        self.visit(timeline, from_ns, to_ns, &mut |sample| spread.add(&sample, from_ns, to_ns));
        spread
    }

    /// Gives the samples that touch a range, in order.
    pub fn visit(
        &self,
        timeline: Timeline<'_>,
        from_ns: u64,
        to_ns: u64,
        each: &mut dyn FnMut(Sample),
    ) {
        if let Self::Series(key) = self {
            return visit_series(timeline, *key, from_ns, to_ns, each);
        }
        let mut derive = |start_ns, end_ns| {
            let mean = self.mean(timeline, start_ns, end_ns);
            each(Sample { counter: 0, pid: WHOLE, start_ns, end_ns, mean, min: mean, max: mean });
        };
        match self.pacer(timeline, false).or_else(|| self.pacer(timeline, true)) {
            Some(key) => visit_series(timeline, key, from_ns, to_ns, &mut |it| {
                derive(it.start_ns, it.end_ns)
            }),
            None => derive(from_ns, to_ns),
        }
    }
}

fn is_users(timeline: Timeline<'_>, (id, _): SeriesKey) -> bool {
    timeline.catalog.counters.get(&id).is_some_and(|counter| counter.info.role == Role::User)
}

/// A reading of an instant, and a value that the app set, are stretched to the next.
fn visit_series(
    timeline: Timeline<'_>,
    key: SeriesKey,
    from_ns: u64,
    to_ns: u64,
    each: &mut dyn FnMut(Sample),
) {
    let (series, is_users) = (timeline.series, is_users(timeline, key));
    let held = series.at(key, from_ns, timeline.catalog).filter(|it| it.end_ns < from_ns);
    let mut samples = held.into_iter().chain(series.range(key, from_ns, to_ns)).peekable();
    while let Some(sample) = samples.next() {
        let next_ns = samples.peek().map_or(to_ns.min(timeline.end_ns), |next| next.start_ns);
        let last_ns = next_ns.saturating_sub(1);
        // A slow source's newest reading stands until its next is overdue.
        let is_newest =
            || series.range(key, sample.end_ns.saturating_add(1), u64::MAX).next().is_none();
        let holds = is_users
            || (sample.start_ns == sample.end_ns || samples.peek().is_none() && is_newest())
                && series.at(key, last_ns, timeline.catalog).is_some();
        each(Sample { end_ns: sample.end_ns.max(if holds { next_ns } else { 0 }), ..*sample });
    }
}
