//! The counters of the app, its GPUs and the machine over a whole run.

use serde::{Deserialize, Serialize};

use super::counters::{Branch, Directory, Timeline, of_frames};
use super::{Analysis, SeriesStore};
use crate::groups::Derived;
use crate::model::{Batch, Role, Sample, WHOLE};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunCounter {
    /// As an equation would name it, with its scope: `app/enemies`.
    pub name: String,
    pub unit: String,
    pub mean: f64,
    /// A derived counter has none.
    pub max: Option<f64>,
    /// Whether it rests on a count that may be too low.
    pub is_partial: bool,
}

impl Analysis {
    /// Adds what the batch has no sample for: its frames, and the values that the app left as they were.
    pub(super) fn push_run_counters(&mut self, batch: &Batch) {
        let surface = self.liveliest_surface();
        let frames = batch.frames.iter().filter(|it| Some(it.surface) == surface);
        let count = frames.filter(|it| it.duration_ns > 0).count() as u64;
        for sample in &self.frame_samples {
            // A rate is a mean over time, and the others are means over frames.
            let by_frames = Sample { start_ns: 0, end_ns: count, ..*sample };
            let weighted = if sample.counter == of_frames::FPS_ID { sample } else { &by_frames };
            self.run.entry((sample.counter, WHOLE)).or_default().add(weighted, 0, u64::MAX);
        }
        for counter in self.catalog.counters.values().filter(|it| it.info.role == Role::User) {
            let last = self.recent.at((counter.id, WHOLE), batch.end_ns, &self.catalog);
            if let Some(last) = last.filter(|it| it.end_ns <= batch.start_ns) {
                let held = Sample { start_ns: batch.start_ns, end_ns: batch.end_ns, ..*last };
                let spread = self.since_last_frame.entry((last.counter, last.pid)).or_default();
                spread.add(&held, 0, u64::MAX);
            }
        }
    }

    /// The counters that have a value, and the name and reason of each derived one that has none.
    /// A derived one is its equation on the others' means.
    pub fn run_counters(&self, derived: &[Derived]) -> Vec<Result<RunCounter, (String, String)>> {
        let mut series = SeriesStore::default();
        for (&(counter, pid), spread) in &self.run {
            let (mean, min, max) = (spread.mean(), spread.min, spread.max);
            series.push(Sample { counter, pid, start_ns: 0, end_ns: 1, mean, min, max });
        }
        let timeline = Timeline { catalog: &self.catalog, series: &series, end_ns: 1 };
        let entries = Directory::new(timeline, derived).entries;
        let counters = entries.iter().filter_map(|entry| {
            let (spread, is_derived) =
                (entry.spread(timeline, 0, 1), entry.branch == Branch::Derived);
            if !spread.mean().is_finite() {
                return is_derived.then(|| Err((entry.reference.clone(), entry.why_underived())));
            }
            Some(Ok(RunCounter {
                name: entry.reference.clone(),
                unit: entry.unit.clone(),
                mean: spread.mean(),
                max: (!is_derived).then_some(spread.max),
                is_partial: entry.title(&self.catalog) != entry.name,
            }))
        });
        counters.collect()
    }
}
