//! Gathers batches into the intervals that `top` prints.

use std::collections::BTreeMap;

use serde::Serialize;
use tilescope_sampler::analysis::{
    DeviceView, FrameRate, Lookup, SeriesKey, SeriesStore, Spread, thin_short_lives,
};
use tilescope_sampler::clock::to_seconds;
use tilescope_sampler::model::{Batch, Catalog, EventKind};

/// One line of `top --json`.
#[derive(Serialize)]
pub struct Interval {
    version: u32,
    /// From the start of the first interval to the end of this one.
    pub time_s: f64,
    pub devices: Vec<DeviceView>,
    /// How many readings or events were lost, by cause.
    pub data_loss: BTreeMap<String, u64>,
}

/// What has arrived since the last interval. Sources lag by different amounts, so each sample
/// counts whole in the interval that it arrives in.
#[derive(Default)]
struct Arrivals {
    /// With the time that the samples cover.
    series: BTreeMap<SeriesKey, (Spread, u64)>,
    /// That time with the gaps.
    listed_ns: BTreeMap<SeriesKey, u64>,
    /// By surface.
    frames: BTreeMap<u32, FrameRate>,
    data_loss: BTreeMap<String, u64>,
}

#[derive(Default)]
pub struct Intervals {
    length_ns: u64,
    catalog: Catalog,
    first_ns: Option<u64>,
    start_ns: u64,
    end_ns: u64,
    due_ns: u64,
    arrivals: Arrivals,
    /// For sources that are slower than the interval.
    latest: SeriesStore,
}

impl Intervals {
    pub fn new(length_ns: u64) -> Self {
        Self { length_ns, ..Self::default() }
    }

    /// Returns the interval that this batch completes, if any.
    pub fn push(&mut self, batch: &Batch) -> Option<Interval> {
        if self.first_ns.is_none() {
            self.first_ns = Some(batch.start_ns);
            self.start_ns = batch.start_ns;
            self.due_ns = batch.start_ns.saturating_add(self.length_ns);
        }
        self.end_ns = batch.end_ns;
        batch.definitions.iter().for_each(|definition| _ = self.catalog.apply(definition));
        batch.samples.iter().for_each(|sample| self.latest.push(*sample));
        let batch_ns = batch.end_ns.checked_sub(batch.start_ns).filter(|ns| *ns > 0)?;
        self.arrivals.add(batch);
        if batch.end_ns.saturating_add(batch_ns / 2) < self.due_ns {
            return None;
        }
        // After a stall, go on from now.
        let next_due_ns = batch.end_ns.saturating_add(self.length_ns / 2);
        self.due_ns = self.due_ns.saturating_add(self.length_ns).max(next_due_ns);
        self.finish()
    }

    /// Closes the interval, unless it is empty.
    pub fn finish(&mut self) -> Option<Interval> {
        let length_ns = self.end_ns.checked_sub(self.start_ns).filter(|ns| *ns > 0)?;
        let Arrivals { series, listed_ns, frames, data_loss } = std::mem::take(&mut self.arrivals);
        let mut values = self.latest.values(self.start_ns, self.end_ns, &self.catalog);
        values.extend(series.iter().map(|(key, (spread, _))| (*key, spread.mean())));
        let app_fps = frames.values().max_by_key(|rate| rate.frames).and_then(|rate| rate.fps());
        let listed_ns = |key| listed_ns.get(&key).copied().unwrap_or(0);
        let shares = thin_short_lives(&mut values, &self.catalog, listed_ns);
        let measured_ns = |key| {
            let own_ns = series.get(&key).map_or(length_ns, |(_, ns)| *ns);
            (own_ns as f64 / shares.get(&key).unwrap_or(&1.0)) as u64
        };
        let lookup = Lookup { catalog: &self.catalog, values: &values };
        let devices = lookup.devices(app_fps, measured_ns);
        self.start_ns = self.end_ns;
        self.latest.forget_before(self.start_ns, &self.catalog);
        let time_s = (to_seconds(self.end_ns.saturating_sub(self.first_ns?)) * 1e3).round() / 1e3;
        Some(Interval { version: 1, time_s, devices, data_loss })
    }
}

impl Arrivals {
    fn add(&mut self, batch: &Batch) {
        for sample in &batch.samples {
            let (spread, total_ns) = self.series.entry((sample.counter, sample.pid)).or_default();
            spread.add(sample, 0, u64::MAX);
            let length_ns = sample.end_ns.saturating_sub(sample.start_ns);
            if sample.mean.is_finite() {
                *total_ns = total_ns.saturating_add(length_ns);
            }
            let listed_ns = self.listed_ns.entry((sample.counter, sample.pid)).or_default();
            *listed_ns = listed_ns.saturating_add(length_ns);
        }
        for frame in &batch.frames {
            self.frames.entry(frame.surface).or_default().add(frame.duration_ns);
        }
        for loss in batch.events.iter().filter(|event| event.kind == EventKind::DataLoss) {
            let count = self.data_loss.entry(loss.text.clone()).or_default();
            *count = count.saturating_add(loss.count);
        }
    }
}
