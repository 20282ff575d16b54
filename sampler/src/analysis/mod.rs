//! Batches in, figures out. It reads no clock and no file, so a capture replays to the same result.

mod account;
mod blocks;
mod bound;
pub mod counters;
mod devices;
mod figures;
mod findings;
mod frame_report;
mod frames;
mod hitches;
mod limit;
mod loads;
mod provenance;
mod rate;
mod reviews;
mod run_counters;
mod series;
mod shares;
mod sightings;
mod summary;
mod trail;
mod verdicts;

use std::collections::BTreeMap;

pub use account::Account;
use blocks::BlockStatistics;
pub use bound::Bound;
pub use devices::{DeviceView, EngineFigures, ProcessView};
pub use figures::{AllFigures, BlockFigures, CounterFigure, Figures, ProcessFigures};
pub use findings::Findings;
pub use frame_report::{FrameReport, size_text};
pub use frames::FrameStatistics;
use frames::Surface;
use hitches::Surroundings;
pub use hitches::{
    CAUSES, Cause, Culprit, Hitch, HitchGroup, MAX_WORST_HITCHES, cause_key, stack_lines,
    stack_lines_of,
};
pub use loads::{LoadScope, Loads, Lookup};
pub use provenance::Provenance;
pub use rate::FrameRate;
use reviews::Reviews;
pub use run_counters::RunCounter;
use series::RECENT_NS;
pub use series::{SeriesKey, SeriesStore, Spread, Values, thin_short_lives};
pub use summary::{BlockSummary, Summary, frame_report_of};

use crate::groups::Derived;
use crate::model::{Batch, Catalog, Definition, Engine, EventKind, Frame, Role, Sample, WHOLE};

const MAX_SURFACES: usize = 16;

#[derive(Default)]
pub struct Analysis {
    pub catalog: Catalog,
    /// The end of the latest batch.
    pub now_ns: u64,
    surfaces: BTreeMap<u32, Surface>,
    blocks: BlockStatistics,
    recent: SeriesStore,
    /// The app's and the devices' counters, from the first frame to the latest.
    run: BTreeMap<SeriesKey, Spread>,
    /// The same since the latest frame. They count only if another frame comes.
    since_last_frame: BTreeMap<SeriesKey, Spread>,
    first_frame_ns: Option<u64>,
    /// At the latest frame.
    window_px: [u32; 2],
    dropped_events: u64,
    /// The time in which anything was lost, and the end of the latest.
    lost_ns: u64,
    lost_until_ns: u64,
    surroundings: Surroundings,
    new_hitches: Vec<Hitch>,
    freeze: Option<Hitch>,
    /// The surface and the end of each of the latest batch's frames that followed a rest.
    new_rests: Vec<(u32, u64)>,
    limits_booked_ns: u64,
    /// The latest batch's frames as counters.
    frame_samples: Vec<Sample>,
    derived: Vec<Derived>,
    reviews: Reviews,
    /// The end of the latest batch with any of an explanation's trials.
    trials_until_ns: Option<u64>,
}

impl Analysis {
    pub fn push(&mut self, batch: &Batch) {
        self.now_ns = self.now_ns.max(batch.end_ns);
        let was_explaining = self.catalog.is_explaining();
        for definition in &batch.definitions {
            self.catalog.apply(definition);
            if let Definition::Review(review) = definition {
                self.reviews.push(review);
            }
        }
        if was_explaining || self.catalog.is_explaining() {
            self.trials_until_ns = Some(self.now_ns);
        }
        if batch.definitions.iter().any(|it| matches!(it, Definition::Counter(_))) {
            for spreads in [&mut self.run, &mut self.since_last_frame] {
                spreads.retain(|(id, _), _| self.catalog.counters.contains_key(id));
            }
        }
        for event in &batch.events {
            match event.kind {
                EventKind::DataLoss => {
                    // How much a damaged or missing part held is not known, only that it is lost.
                    self.dropped_events = self.dropped_events.saturating_add(event.count.max(1));
                    let start_ns = event.start_ns.max(self.lost_until_ns);
                    self.lost_until_ns = start_ns.max(event.end_ns.min(batch.end_ns));
                    self.lost_ns += self.lost_until_ns - start_ns;
                }
                EventKind::StatisticsReset => {
                    self.surfaces.values_mut().for_each(|it| it.reset_window(event.start_ns));
                }
                _ => {}
            }
        }
        self.surroundings.push(batch, &self.catalog);
        self.push_frames(batch);
        self.push_frame_counters(batch);
        self.push_samples(batch);
        self.blocks.push(batch, self.recent_start_ns(), &self.catalog);
        self.push_evidence(batch);
    }

    fn push_frames(&mut self, batch: &Batch) {
        let reset = batch.events.iter().rfind(|event| event.kind == EventKind::StatisticsReset);
        self.new_rests.clear();
        for frame in &batch.frames {
            self.window_px = self.catalog.origin.window_px;
            if self.first_frame_ns.is_none() {
                self.first_frame_ns = Some(frame.end_ns);
                self.run.clear();
            }
            if !self.surfaces.contains_key(&frame.surface) {
                self.make_room_for_surface();
            }
            let new = || Surface::new(reset.map_or(0, |event| event.start_ns));
            let rest_ns = self.surroundings.sightings.rest_ns(frame);
            self.surfaces.entry(frame.surface).or_insert_with(new).push(frame, rest_ns);
            self.new_rests.extend((rest_ns > 0).then_some((frame.surface, frame.end_ns)));
        }
        let start_ns = self.recent_start_ns();
        self.surfaces.values_mut().for_each(|surface| surface.forget_before(start_ns));
    }

    fn push_frame_counters(&mut self, batch: &Batch) {
        let surface = self.liveliest_surface();
        let frames = batch.frames.iter().filter(|frame| Some(frame.surface) == surface);
        self.frame_samples = counters::of_frames::samples(frames, &mut self.catalog);
        self.frame_samples.iter().for_each(|sample| self.recent.push(*sample));
    }

    /// Replaces the derived counters that the figures include.
    pub fn derive(&mut self, derived: Vec<Derived>) {
        self.derived = derived;
    }

    /// Drops the surface that has been still for longest, but never the one in the summary.
    fn make_room_for_surface(&mut self) {
        if self.surfaces.len() == MAX_SURFACES {
            let busiest = self.busiest_surface().map(|(id, _)| id);
            let others = self.surfaces.iter().filter(|(id, _)| Some(**id) != busiest);
            if let Some((&id, _)) = others.min_by_key(|(_, surface)| surface.latest().end_ns) {
                self.surfaces.remove(&id);
            }
        }
    }

    fn push_samples(&mut self, batch: &Batch) {
        for sample in batch.samples.iter() {
            if !self.catalog.counters.contains_key(&sample.counter) {
                continue;
            }
            self.recent.push(*sample);
            if self.trials_until_ns != Some(self.now_ns)
                && [WHOLE, self.catalog.origin.pid].contains(&sample.pid)
            {
                let spread = self.since_last_frame.entry((sample.counter, sample.pid)).or_default();
                spread.add(sample, self.first_frame_ns.unwrap_or(0), u64::MAX);
            }
        }
        self.push_run_counters(batch);
        if !batch.frames.is_empty() || self.first_frame_ns.is_none() {
            for (key, spread) in std::mem::take(&mut self.since_last_frame) {
                self.run.entry(key).or_default().merge(&spread);
            }
        }
        self.recent.forget_before(self.recent_start_ns(), &self.catalog);
    }

    pub(crate) fn recent_start_ns(&self) -> u64 {
        self.now_ns.saturating_sub(RECENT_NS.max(self.catalog.origin.period_ns))
    }

    /// Every counter's value over the last second.
    pub(crate) fn recent_values(&self) -> Values {
        self.recent.values(self.recent_start_ns(), self.now_ns, &self.catalog)
    }

    /// The surface with the most frames in the whole run.
    fn busiest_surface(&self) -> Option<(u32, &Surface)> {
        let busiest = self.surfaces.iter().max_by_key(|(_, surface)| surface.run.presented);
        busiest.map(|(id, surface)| (*id, surface))
    }

    /// The surface that the summary is about.
    pub fn summarised_surface(&self) -> Option<u32> {
        self.busiest_surface().map(|(id, _)| id)
    }

    /// The series behind each of the summary's loads.
    pub fn summarised_loads(&self) -> Vec<(Engine, SeriesKey)> {
        let values = self.run_values();
        let lookup = Lookup { catalog: &self.catalog, values: &values };
        let load = lookup.app_load();
        let pid = if load.scope == LoadScope::Device { WHOLE } else { self.catalog.origin.pid };
        let best = |engine| lookup.best(load.device, Role::Load(engine), pid).ok();
        Engine::MAIN.into_iter().filter_map(|it| Some((it, (best(it)?.0.id, pid)))).collect()
    }

    fn run_values(&self) -> Values {
        self.run.iter().map(|(key, spread)| (*key, spread.mean())).collect()
    }

    /// Whether a frame of the latest batch followed a rest in the app's event loop.
    pub fn follows_rest(&self, frame: &Frame) -> bool {
        self.new_rests.contains(&(frame.surface, frame.end_ns))
    }

    /// The events that were lost so far, and the time in which any were.
    pub(crate) fn losses(&self) -> (u64, u64) {
        (self.dropped_events, self.lost_ns)
    }

    /// The surface with the most frames lately.
    pub fn liveliest_surface(&self) -> Option<u32> {
        let activity = |surface: &Surface| (surface.recent().len(), surface.latest().end_ns);
        self.surfaces.iter().max_by_key(|(_, surface)| activity(surface)).map(|(id, _)| *id)
    }

    /// No hitch that is yet to be found on the liveliest surface starts before this.
    pub(crate) fn unjudged_since_ns(&self) -> u64 {
        let surface = self.liveliest_surface().and_then(|id| self.surfaces.get(&id));
        surface.and_then(|it| it.hitches.unjudged_since_ns()).unwrap_or(self.now_ns)
    }

    pub(crate) fn first_frame_ns(&self) -> Option<u64> {
        self.first_frame_ns
    }

    pub(crate) fn latest_frame_ns(&self) -> u64 {
        self.surfaces.values().map(|it| it.latest().end_ns).max().unwrap_or(0)
    }

    pub(crate) fn render_thread(&self) -> Option<u32> {
        Some(self.surfaces.get(&self.liveliest_surface()?)?.latest().tid)
    }
}
