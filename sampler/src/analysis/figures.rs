//! The live figures: what the HUD shows, and what the app can read.

use std::collections::BTreeMap;

use serde::Serialize;

use super::frames::Surface;
use super::{Analysis, Bound, FrameStatistics, HitchGroup, Lookup};
use crate::clock::{to_ms, to_seconds};
use crate::model::{Device, Frame, Role, WHOLE};
use crate::sources::Value;

/// The current figures. Unless a field says otherwise, it covers the last second, or the last
/// period if that is longer. What was not measured is `None`, never 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// Frames over time.
    pub fps: Option<f64>,
    /// The mean frame time.
    pub frame_ms: Option<f64>,
    /// Statistics of every frame since the start or the last reset.
    pub window: FrameStatistics,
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
    /// Vertices per frame, not counting indirect and multi-draws.
    pub vertices_per_frame: Option<f64>,
    /// Bytes given to textures and buffers per frame.
    pub upload_bytes_per_frame: Option<f64>,
    /// The timing blocks that ended, in the order in which they were first seen.
    pub blocks: Vec<BlockFigures>,
    /// The counters of the app, its process, the GPUs and the machine.
    pub counters: Vec<CounterFigure>,
    /// Events lost since the start.
    pub dropped_events: u64,
    /// What limits the frame rate.
    pub bound: Bound,
    /// The block that takes most of a CPU-bound frame; else empty.
    pub bound_detail: String,
    /// The figures behind `bound`, as a sentence whose wording may change.
    pub bound_evidence: String,
    /// For a paced app whose GPU load is known, the share of the time that its busiest part is idle.
    pub headroom_pct: Option<f64>,
    /// The hitches since the start or the last reset. Those that cost most time come first.
    pub hitches: Vec<HitchGroup>,
    /// Why a load is `None`, under keys such as `load_pct.tiler`.
    pub absent: BTreeMap<String, String>,
}

/// The share of the time that each part of a GPU was busy, in percent. The parts overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Loads {
    /// Fragment work.
    pub renderer: Option<f64>,
    /// Vertex work and binning.
    pub tiler: Option<f64>,
    /// All work, from a GPU that reports a total.
    pub gpu: Option<f64>,
}

impl Loads {
    pub(super) fn from_main(main_pct: &[Value; 3]) -> Self {
        let [renderer, tiler, gpu] = main_pct.each_ref().map(|load| load.as_ref().ok().copied());
        Self { renderer, tiler, gpu }
    }
}

/// Whose work a load is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LoadScope {
    /// This process's alone.
    #[default]
    Process,
    /// That of every process.
    Device,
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
    /// `app` for the app's own counters.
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

impl Analysis {
    /// The figures of one surface; by default, of the one that presents most.
    pub fn figures(&self, surface: Option<u32>) -> Figures {
        let values = self.recent_values();
        let lookup = Lookup { catalog: &self.catalog, values: &values };
        let load = lookup.app_load();
        let device = load.device.and_then(|id| self.catalog.devices.get(&id));
        let surface = surface.or(self.liveliest_surface()).and_then(|id| self.surfaces.get(&id));
        let limit = self.current_limit(surface, &values);
        let mut figures = Figures {
            bound: limit.bound,
            bound_detail: limit.detail,
            bound_evidence: limit.evidence,
            headroom_pct: limit.headroom_pct,
            load_pct: load.loads(),
            load_scope: load.scope,
            device_load_pct: Loads::from_main(&lookup.main_loads(load.device, WHOLE)),
            software_renderer: device == Some(&Device::SOFTWARE),
            counters: counter_figures(lookup),
            dropped_events: self.dropped_events,
            absent: load.absent(),
            ..surface.map(frame_figures).unwrap_or_default()
        };
        let (blocks, window_ns) = self.blocks.recent();
        let frames = figures.fps.map(|fps| fps * to_seconds(window_ns)).filter(|it| *it > 0.0);
        figures.blocks.extend(blocks.into_iter().map(|(name, totals)| BlockFigures {
            name: self.catalog.name(name).to_owned(),
            count: totals.count,
            mean_ms: to_ms(totals.total_ns) / totals.count as f64,
            max_ms: to_ms(totals.max_ns),
            ms_per_frame: frames.map(|frames| to_ms(totals.total_ns) / frames),
        }));
        figures
    }
}

fn frame_figures(surface: &Surface) -> Figures {
    let recent = surface.recent();
    let total_ms = |part: fn(&Frame) -> u64| recent.iter().map(|it| to_ms(part(it))).sum::<f64>();
    let ratio = |above: f64, below: f64| (below > 0.0).then(|| above / below);
    let (count, wall_ms) = (recent.len() as f64, total_ms(|frame| frame.duration_ns));
    let cpu_known_ms = total_ms(|frame| if frame.cpu_ns > 0 { frame.duration_ns } else { 0 });
    let is_hooked = recent.iter().any(|frame| frame.draws > 0 || frame.upload_bytes > 0);
    let per_frame = |part: fn(&Frame) -> u64| {
        is_hooked.then(|| recent.iter().map(|frame| part(frame) as f64).sum::<f64>() / count)
    };
    let has_stopped = surface.latest().duration_ns > 0;
    Figures {
        fps: ratio(1e3 * count, wall_ms).or(has_stopped.then_some(0.0)),
        frame_ms: ratio(wall_ms, count),
        window: surface.window.statistics(),
        hitches: surface.hitches.window_groups(),
        render_thread_cpu_pct: ratio(100.0 * total_ms(|frame| frame.cpu_ns), cpu_known_ms)
            .map(|pct| pct.min(100.0)),
        overlay_ms: ratio(total_ms(|frame| frame.overlay_ns.into()), count),
        draws_per_frame: per_frame(|frame| frame.draws.into()),
        vertices_per_frame: per_frame(|frame| frame.vertices),
        upload_bytes_per_frame: per_frame(|frame| frame.upload_bytes),
        ..Figures::default()
    }
}

fn counter_figures(Lookup { catalog, values }: Lookup<'_>) -> Vec<CounterFigure> {
    let own = values.iter().filter(|((_, pid), _)| *pid == WHOLE || *pid == catalog.origin.pid);
    let figures = own.filter_map(|((id, _), value)| {
        let counter = catalog.counters.get(id)?;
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
