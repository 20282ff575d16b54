//! The live figures: what the HUD shows, and what the app can read.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::counters::{Directory, Timeline, of_frames};
use super::frames::Surface;
use super::limit::Limit;
use super::{
    Account, Analysis, Bound, FrameRate, FrameStatistics, HitchGroup, LoadScope, Loads, Lookup,
    Values,
};
use crate::clock::to_ms;
use crate::model::{Device, Frame, Partial, Role, WHOLE};

/// The version of the figures' JSON. Within one, keys are only added.
#[derive(Clone, Debug, PartialEq, Serialize)]
struct Version(u32);

impl Default for Version {
    fn default() -> Self {
        Self(1)
    }
}

/// The current figures. Unless a field says otherwise, it covers the last second, or the last
/// period if that is longer. What was not measured is `None`, never 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Figures {
    version: Version,
    /// Frames over time.
    pub fps: Option<f64>,
    /// The mean frame time.
    pub frame_ms: Option<f64>,
    /// Statistics of every frame since the start or the last reset.
    pub window: FrameStatistics,
    /// The same, of the frames that did not follow a rest in the app's event loop.
    pub active_window: FrameStatistics,
    /// `fps` of such frames alone.
    pub active_fps: Option<f64>,
    /// The share of the time in which the app had nothing to draw.
    pub idle_pct: f64,
    /// Where the time of such a frame goes.
    pub account_ms: Option<Account>,
    /// GPU load; `load_scope` says whose.
    pub load_pct: Loads,
    /// Whether `load_pct` is the app's or the whole device's.
    pub load_scope: LoadScope,
    /// The load of the app's GPU from all processes.
    pub device_load_pct: Loads,
    /// Whether the "GPU" is a software renderer, whose loads are CPU time.
    pub software_renderer: bool,
    /// The share of the time that the thread which presents spent on a core.
    pub render_thread_cpu_pct: Option<f64>,
    /// Time inside the overlay's two calls, per frame.
    pub overlay_ms: Option<f64>,
    /// Draw calls per frame. This and the next two need GL to be loaded through the timed loader.
    pub draws_per_frame: Option<f64>,
    /// Indices or vertices drawn per frame, without those of indirect draws.
    pub vertices_per_frame: Option<f64>,
    /// Bytes given to textures and buffers per frame.
    pub upload_bytes_per_frame: Option<f64>,
    /// The names of those three that may be too low, such as `vertices_per_frame` in an app with
    /// indirect draws.
    pub partial: Vec<String>,
    /// The timing blocks that ended, in the order in which they were first seen.
    pub blocks: Vec<BlockFigures>,
    /// The counters of the app, its process, the GPUs and the machine, then the derived ones.
    pub counters: Vec<CounterFigure>,
    /// Each process on each GPU, this one included, where a source tells them apart.
    pub processes: Vec<ProcessFigures>,
    /// Events lost since the start.
    pub dropped_events: u64,
    /// What limits the frame rate.
    pub bound: Bound,
    /// The block that takes most of a CPU-bound frame; else empty.
    pub bound_detail: String,
    /// The figures behind `bound`, as sentences whose wording may change.
    pub bound_evidence: String,
    /// For a paced app whose GPU load is known, the share of the time that its busiest part is idle.
    pub headroom_pct: Option<f64>,
    /// The hitches since the start or the last reset. Those that cost most time come first.
    pub hitches: Vec<HitchGroup>,
    /// Why a load is `None`, under keys such as `load_pct.tiler`.
    pub absent: BTreeMap<String, String>,
}

/// The timing blocks of one name, on all threads.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BlockFigures {
    /// The name that the app gave.
    pub name: String,
    /// How many ended.
    pub count: u64,
    /// Their mean duration.
    pub mean_ms: f64,
    /// The longest.
    pub max_ms: f64,
    /// Their total time divided among the frames.
    pub ms_per_frame: Option<f64>,
}

/// One counter's mean.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CounterFigure {
    /// The name that the app or the source gave.
    pub name: String,
    /// Empty for a plain count.
    pub unit: String,
    /// `app` for the app's own counters, and `derived` for those that the `groups` file defines.
    pub source: String,
    /// The id of the GPU that it is about, if any.
    pub device: Option<String>,
    /// Whether it is about this process rather than a whole GPU or the machine.
    pub per_process: bool,
    /// The mean, or for a counter that the app has not set lately, its last value.
    pub value: Option<f64>,
    /// Why `value` is `None`.
    pub absent: Option<String>,
}

/// One process's use of one GPU.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ProcessFigures {
    /// Its process id.
    pub pid: u32,
    /// `None` where `/proc` does not show it.
    pub name: Option<String>,
    /// The id of the GPU.
    pub device: String,
    /// This process's own frame rate, and another's where its driver counts frames.
    pub fps: Option<f64>,
    /// Its share of each part of that GPU.
    pub load_pct: Loads,
}

/// The figures of every surface.
#[derive(Clone, Debug, Default)]
pub struct AllFigures {
    liveliest: Option<u32>,
    /// Those of the liveliest surface.
    main: Arc<Figures>,
    /// Only the fields that are about one surface, and its frames in the time that the blocks cover.
    others: Vec<(u32, (Figures, u64))>,
}

impl AllFigures {
    /// The figures of one surface; by default, of the one that presents most.
    pub fn of(&self, surface: Option<u32>) -> Arc<Figures> {
        if surface.is_none() || surface == self.liveliest {
            return Arc::clone(&self.main);
        }
        let own = self.others.iter().find(|(id, _)| Some(*id) == surface);
        let without_frames = || (limited_by(Limit::without_frames()), 0);
        let (own, frames) = own.map_or_else(without_frames, |(_, own)| own.clone());
        Arc::new(own.joined(Figures::clone(&self.main), frames))
    }

    /// Roughly how much memory they hold.
    pub(crate) fn size_bytes(&self) -> usize {
        const ENTRY_BYTES: usize = 200;
        ENTRY_BYTES
            * (self.main.blocks.len() + self.main.counters.len() + self.main.processes.len())
            + size_of::<Figures>() * (1 + self.others.len())
    }
}

impl Figures {
    /// One surface's figures, with those that are about the whole process.
    fn joined(self, mut process: Self, frames: u64) -> Self {
        for block in &mut process.blocks {
            let total_ms = block.mean_ms * block.count as f64;
            block.ms_per_frame = (frames > 0).then(|| total_ms / frames as f64);
        }
        Self {
            load_pct: process.load_pct,
            load_scope: process.load_scope,
            device_load_pct: process.device_load_pct,
            software_renderer: process.software_renderer,
            blocks: process.blocks,
            counters: process.counters,
            processes: process.processes,
            dropped_events: process.dropped_events,
            absent: process.absent,
            ..self
        }
    }
}

impl Analysis {
    pub fn all_figures(&self) -> AllFigures {
        let (values, liveliest) = (self.recent_values(), self.liveliest_surface());
        let of = |id: Option<u32>| {
            let figures = self.surface_figures(id.and_then(|id| self.surfaces.get(&id)), &values);
            (figures, id.map_or(0, |id| self.blocks.recent_frames(id)))
        };
        let (main, frames) = of(liveliest);
        let mut main = main.joined(self.process_figures(&values), frames);
        for own in main.processes.iter_mut().filter(|it| it.pid == self.catalog.origin.pid) {
            own.fps = main.fps.or(own.fps);
        }
        let others = self.surfaces.keys().filter(|id| Some(**id) != liveliest);
        let others = others.map(|id| (*id, of(Some(*id)))).collect();
        AllFigures { liveliest, main: Arc::new(main), others }
    }

    fn process_figures(&self, values: &Values) -> Figures {
        let lookup = Lookup { catalog: &self.catalog, values };
        let load = lookup.app_load();
        let device = load.device.and_then(|id| self.catalog.devices.get(&id));
        let blocks = self.blocks.recent().into_iter().map(|(name, totals)| BlockFigures {
            name: self.catalog.name(name).to_owned(),
            count: totals.count,
            mean_ms: to_ms(totals.total_ns) / totals.count as f64,
            max_ms: to_ms(totals.max_ns),
            ms_per_frame: None,
        });
        let mut counters = counter_figures(lookup);
        counters.extend(self.derived_since(self.recent_start_ns()));
        Figures {
            load_pct: load.loads(),
            load_scope: load.scope,
            device_load_pct: Loads::from_main(&lookup.main_loads(load.device, WHOLE)),
            software_renderer: device == Some(&Device::SOFTWARE),
            blocks: blocks.collect(),
            counters,
            processes: gpu_processes(lookup),
            dropped_events: self.dropped_events,
            absent: load.absent(),
            ..Figures::default()
        }
    }

    /// The derived counters' means from a time within the last second until now.
    pub fn derived_since(&self, start_ns: u64) -> Vec<CounterFigure> {
        if self.derived.is_empty() {
            return Vec::new();
        }
        let timeline =
            Timeline { catalog: &self.catalog, series: &self.recent, end_ns: self.now_ns };
        let directory = Directory::new(timeline, &self.derived);
        let entries = &directory.entries[directory.entries.len() - self.derived.len()..];
        let figures = entries.iter().map(|entry| {
            let mean = entry.spread(timeline, start_ns, self.now_ns).mean();
            let value = mean.is_finite().then_some(mean);
            CounterFigure {
                name: entry.name.clone(),
                unit: entry.unit.clone(),
                source: "derived".into(),
                device: None,
                per_process: false,
                value,
                absent: value.is_none().then(|| entry.why_underived()),
            }
        });
        figures.collect()
    }

    fn surface_figures(&self, surface: Option<&Surface>, values: &Values) -> Figures {
        let limit = limited_by(self.current_limit(surface, values));
        let Some(surface) = surface else { return limit };
        let (recent, rate) = (surface.recent(), FrameRate::of(surface.recent()));
        let total_ms =
            |part: fn(&Frame) -> u64| recent.iter().map(|it| to_ms(part(it))).sum::<f64>();
        let ratio = |above: f64, below: f64| (below > 0.0).then(|| above / below);
        let count = rate.frames as f64;
        let cpu_known_ms = total_ms(|frame| if frame.cpu_ns > 0 { frame.duration_ns } else { 0 });
        let counted = || recent.iter().filter(|frame| frame.has_counts());
        let per_frame = |part: fn(&Frame) -> u64| {
            ratio(counted().map(|frame| part(frame) as f64).sum(), counted().count() as f64)
        };
        let partial = counted().fold(Partial::NONE, |all, frame| all.and(frame.partial));
        let had_trials = self.trials_until_ns.is_some_and(|it| it > self.recent_start_ns());
        let has_stopped = surface.latest().duration_ns > 0 && !had_trials;
        let (trail, start_ns) = (&surface.hitches.trail, self.recent_start_ns());
        let rests = trail.steps.range(trail.index_at(start_ns)..).filter(|step| step.rest_ns > 0);
        let idle_ns = (rests
            .map(|step| step.times_ns()[0].saturating_sub(step.frame.start_ns().max(start_ns))))
        .chain(
            self.open_rest_ns(surface)
                .map(|_| self.now_ns.saturating_sub(surface.latest().end_ns.max(start_ns))),
        )
        .fold(0, u64::saturating_add);
        let is_active = |frame: &&Frame| {
            trail.steps.get(trail.index_at(frame.end_ns)).is_none_or(|step| step.rest_ns == 0)
        };
        let active =
            if idle_ns == 0 { rate } else { FrameRate::of(recent.iter().filter(is_active)) };
        let freeze = self.freeze().filter(|it| it.surface == surface.latest().surface);
        Figures {
            active_window: surface.active_statistics(),
            active_fps: active.fps().or((has_stopped && idle_ns == 0).then_some(0.0)),
            idle_pct: ratio(100.0 * to_ms(idle_ns), to_ms(self.now_ns - start_ns))
                .unwrap_or(0.0)
                .min(100.0),
            fps: rate.fps().or(has_stopped.then_some(0.0)),
            frame_ms: rate.frame_ms(),
            window: surface.window.statistics(),
            hitches: surface.hitches.window_groups(freeze),
            render_thread_cpu_pct: ratio(100.0 * total_ms(|frame| frame.cpu_ns), cpu_known_ms)
                .map(|pct| pct.min(100.0)),
            overlay_ms: ratio(total_ms(|frame| frame.overlay_ns.into()), count),
            draws_per_frame: per_frame(|frame| frame.draws.into()),
            vertices_per_frame: per_frame(|frame| frame.vertices),
            upload_bytes_per_frame: per_frame(|frame| frame.upload_bytes),
            partial: partial.keys().map(|key| format!("{key}_per_frame")).collect(),
            ..limit
        }
    }
}

fn limited_by(limit: Limit) -> Figures {
    Figures {
        bound: limit.bound,
        bound_evidence: limit.evidence(),
        bound_detail: limit.detail,
        account_ms: limit.account,
        headroom_pct: limit.headroom_pct,
        ..Figures::default()
    }
}

fn gpu_processes(lookup: Lookup<'_>) -> Vec<ProcessFigures> {
    let on_each = lookup.catalog.devices.iter().flat_map(|(&id, device)| {
        lookup.processes(id).into_iter().map(move |pid| ProcessFigures {
            pid,
            name: lookup.catalog.processes.get(&pid).map(|name| name.to_string()),
            device: device.id.to_string(),
            fps: lookup.figure(Some(id), Role::Fps, pid).ok(),
            load_pct: Loads::from_main(&lookup.main_loads(Some(id), pid)),
        })
    });
    on_each.collect()
}

fn counter_figures(Lookup { catalog, values }: Lookup<'_>) -> Vec<CounterFigure> {
    let own = values.iter().filter(|((_, pid), _)| *pid == WHOLE || *pid == catalog.origin.pid);
    let figures = own.filter_map(|((id, _), value)| {
        // The figures have the frames' own in fields.
        let counter = catalog.counters.get(id).filter(|it| it.info.source != of_frames::SOURCE)?;
        let value = value.is_finite().then_some(*value);
        let device = counter.device.and_then(|id| catalog.devices.get(&id));
        Some(CounterFigure {
            name: counter.info.name.to_string(),
            unit: counter.info.unit.to_string(),
            source: counter.info.source.to_string(),
            device: device.map(|device| device.id.to_string()),
            per_process: counter.info.per_process || counter.info.role == Role::User,
            value,
            absent: counter.absent.as_deref().filter(|_| value.is_none()).map(str::to_owned),
        })
    });
    figures.collect()
}
