//! What limits the frame rate.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::hitches::START_UP_FRAMES;
use super::trail::{Step, Trail, deepest_block, quantile};
use super::{Loads, Lookup};
use crate::clock::to_ms;
use crate::model::{Role, SpanKind, WHOLE};

/// Something that is busy for this much of the time leaves no room for more frames.
const FULL_PCT: f64 = 85.0;
/// Refresh rates of displays, their usual fractions, and what limiters are set to.
const PACES_HZ: [f64; 16] =
    [10., 15., 20., 24., 25., 30., 40., 50., 60., 72., 75., 90., 120., 144., 165., 240.];
const MAX_FRAMES: usize = 256;

/// What limits the frame rate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Bound {
    /// The thread that presents.
    Cpu,
    /// Vertex work and binning.
    Tiler,
    /// Fragment work.
    Renderer,
    /// A GPU that reports one load.
    Gpu,
    /// Vsync or a limiter: nothing is full.
    Paced,
    /// The evidence is not enough.
    #[default]
    Unknown,
}

impl fmt::Display for Bound {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Cpu => "CPU-bound",
            Self::Tiler => "Tiler-bound",
            Self::Renderer => "Renderer-bound",
            Self::Gpu => "GPU-bound",
            Self::Paced => "Paced",
            Self::Unknown => "unknown",
        })
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Limit {
    pub bound: Bound,
    pub detail: String,
    pub headroom_pct: Option<f64>,
    pub evidence: String,
}

impl Limit {
    pub fn without_frames() -> Self {
        Self { evidence: "too few frames were presented".into(), ..Self::default() }
    }

    /// The limit of the frames since `start_ns`, which is the time that `lookup` covers.
    pub fn of(trail: &Trail, start_ns: u64, lookup: Lookup<'_>) -> Self {
        let count = trail.steps.len();
        let first = trail.index_at(start_ns);
        // A slow app has too few frames in the window, and one that has stopped has none.
        let first = if first == count { first } else { first.min(count.saturating_sub(3)) };
        let stride = (count - first).div_ceil(MAX_FRAMES).max(1);
        let steps = trail.steps.range(first..).step_by(stride).filter(|it| it.frame.cpu_ns > 0);
        let steps: Vec<_> = steps.filter(|step| step.frame.duration_ns > 0).collect();
        if steps.len() < 2 { Self::without_frames() } else { Shares::new(steps, lookup).limit() }
    }
}

/// Where the time went, in percent of it.
struct Shares<'a> {
    steps: Vec<&'a Step>,
    lookup: Lookup<'a>,
    is_software: bool,
    /// The thread on a core for the app itself: neither spinning in a wait nor being the tiler.
    cpu_pct: f64,
    /// The thread on a core or waiting for one.
    runnable_pct: f64,
    /// How much waiting for a core stretches the thread's work.
    stretch: f64,
    /// The busiest engine that works beside the thread, with any process's work.
    engine: Option<(Bound, f64)>,
    /// The part of that which is the app's.
    own_engine_pct: Option<f64>,
    own: Loads,
}

fn share_pct(steps: &[&Step], ms_of: impl Fn(&Step) -> f64) -> f64 {
    let total_ms = |ms_of: &dyn Fn(&Step) -> f64| steps.iter().map(|it| ms_of(it)).sum::<f64>();
    (100.0 * total_ms(&ms_of) / total_ms(&Step::ms)).min(100.0)
}

/// The overlay sleeps only in its own GL calls, which have no spans.
fn overlay_wait_ms(step: &Step) -> f64 {
    (to_ms(step.frame.overlay_ns.into()) - step.cpu_ms()).max(0.0)
}

fn waiting_ms(step: &Step) -> f64 {
    step.ms_in(|place| matches!(place.kind, SpanKind::Wait | SpanKind::Flush | SpanKind::Swap))
        + overlay_wait_ms(step)
}

fn fullest(shares: impl IntoIterator<Item = (Bound, Option<f64>)>) -> Option<(Bound, f64)> {
    let known = shares.into_iter().filter_map(|(bound, pct)| Some((bound, pct?)));
    known.max_by(|a, b| a.1.total_cmp(&b.1))
}

impl<'a> Shares<'a> {
    fn new(steps: Vec<&'a Step>, lookup: Lookup<'a>) -> Self {
        let origin = &lookup.catalog.origin;
        let is_software = origin.is_software_rendered();
        let load = lookup.app_load();
        let (own, all) = (load.loads(), Loads::from_main(&lookup.main_loads(load.device, WHOLE)));
        let on_core_pct = share_pct(&steps, Step::cpu_ms);
        let working_pct =
            share_pct(&steps, |it| it.cpu_ms().min(it.ms() - waiting_ms(it)).max(0.0));
        let queued_pct = lookup.figure(None, Role::RunQueueWait, origin.pid).unwrap_or(0.0);
        let outside_waits_pct = 100.0 - share_pct(&steps, waiting_ms);
        let runnable_pct = (working_pct + queued_pct).min(outside_waits_pct);
        // With no threads of its own, llvmpipe rasterises in the finish or the swap.
        let renderer =
            own.renderer.or(Some(on_core_pct - working_pct)
                .filter(|pct| is_software && *pct > 100.0 - FULL_PCT));
        let engines = |loads: Loads| {
            let is_split = loads.renderer.is_some() && loads.tiler.is_some();
            fullest([
                (Bound::Renderer, loads.renderer),
                (Bound::Tiler, loads.tiler.filter(|_| !is_software)),
                (Bound::Gpu, loads.gpu.filter(|_| !is_split)),
            ])
        };
        let own_engine = engines(Loads { renderer, ..own });
        let both = own_engine.into_iter().chain(engines(all));
        Self {
            cpu_pct: (working_pct - own.tiler.filter(|_| is_software).unwrap_or(0.0)).max(0.0),
            runnable_pct,
            stretch: (runnable_pct / working_pct).max(1.0),
            engine: fullest(both.map(|(bound, pct)| (bound, Some(pct)))),
            own_engine_pct: own_engine.map(|(_, pct)| pct),
            steps,
            lookup,
            is_software,
            own,
        }
    }

    fn time_in_pct(&self, kinds: &[SpanKind]) -> f64 {
        share_pct(&self.steps, |step| step.ms_in(|place| kinds.contains(&place.kind)))
    }

    fn frame_ms(&self, share: f64) -> f64 {
        quantile(self.steps.iter().map(|step| step.ms()), share).unwrap_or_default()
    }

    /// The largest of the thread's own work and the engine's, given the engine's share.
    fn largest(&self, engine_pct: f64) -> Bound {
        let tiler_pct = self.own.tiler.filter(|_| self.is_software);
        let shares = [
            (Bound::Cpu, Some(self.cpu_pct * self.stretch)),
            (Bound::Tiler, tiler_pct.map(|pct| pct * self.stretch)),
        ];
        let engine = self.engine.map(|(bound, _)| (bound, Some(engine_pct)));
        fullest(shares.into_iter().chain(engine)).map_or(Bound::Unknown, |(bound, _)| bound)
    }

    fn is_steady(&self) -> bool {
        self.frame_ms(0.75) - self.frame_ms(0.25) <= 0.15 * self.frame_ms(0.5)
    }

    /// Whether frames come at one of these rates, or at that of the budget.
    fn keeps_pace(&self, paces_hz: &[f64]) -> bool {
        let (median_ms, budget_ns) = (self.frame_ms(0.5), self.lookup.catalog.origin.budget_ns);
        let mut paces_ms = paces_hz.iter().map(|hz| 1e3 / hz).chain([to_ms(budget_ns)]);
        self.is_steady() && paces_ms.any(|ms| (ms / median_ms - 1.0).abs() < 0.015)
    }

    /// llvmpipe's threads lack cores, so that a wait for them is far longer than their load.
    fn is_starved(&self) -> bool {
        let machine =
            [Role::CpuUser, Role::CpuKernel].map(|it| self.lookup.figure(None, it, WHOLE));
        self.is_software && machine.into_iter().flatten().sum::<f64>() >= FULL_PCT
    }

    /// The verdict, and the reason for it where the loads do not speak for themselves.
    fn verdict(&self) -> (Bound, &'static str) {
        let engine_pct = self.engine.map_or(0.0, |(_, pct)| pct);
        let own_pct = self.own_engine_pct.unwrap_or(engine_pct);
        let full_pct = if self.keeps_pace(&[60.0]) { 97.0 } else { FULL_PCT };
        if own_pct.max(self.runnable_pct) >= full_pct {
            return (self.largest(own_pct), "");
        }
        let in_turns = |waiting_pct: f64| {
            let why = "the thread and the GPU wait for each other in turn";
            (self.engine.is_some() && self.runnable_pct + waiting_pct >= full_pct)
                .then(|| (self.largest(waiting_pct), why))
        };
        let finishing_pct =
            self.time_in_pct(&[SpanKind::Wait, SpanKind::Flush, SpanKind::ReadBack])
                + share_pct(&self.steps, overlay_wait_ms);
        let swapping_pct = self.time_in_pct(&[SpanKind::Swap]);
        // A swap that is not timed may be anywhere in the time that the thread slept.
        let is_swap_timed = swapping_pct > 0.0;
        let waiting_pct =
            if is_swap_timed { finishing_pct + swapping_pct } else { 100.0 - self.runnable_pct };
        // Any wait may be for the display, except llvmpipe's finish, so the load must bear it out.
        let [surely_pct, likely_pct] = if self.is_software {
            let surely_pct = finishing_pct.max(waiting_pct.min(own_pct));
            [surely_pct, if is_swap_timed && self.is_starved() { waiting_pct } else { surely_pct }]
        } else {
            let in_series_pct = self.own.tiler.unwrap_or(0.0) + self.own.renderer.unwrap_or(0.0);
            [finishing_pct, waiting_pct].map(|pct| pct.min(engine_pct.max(in_series_pct)))
        };
        let rests_outside_gl = is_swap_timed && waiting_pct < 100.0 - FULL_PCT;
        let rests = rests_outside_gl || !self.is_starved() && finishing_pct < 50.0;
        let is_paced = self.keeps_pace(&PACES_HZ);
        (in_turns(surely_pct).or(is_paced.then_some((Bound::Paced, "frames come at a fixed rate"))))
            .or_else(|| in_turns(likely_pct))
            .unwrap_or(match self.engine {
                None if !(self.is_steady() && rests_outside_gl) => (
                    Bound::Unknown,
                    "the thread waits, and no source gives the GPU's load; see `tilescope probe`",
                ),
                _ if self.is_steady() && rests => {
                    (Bound::Paced, "frames come steadily while nothing is full")
                }
                _ => (Bound::Unknown, "nothing is full, yet frames keep no pace"),
            })
    }

    fn limit(&self) -> Limit {
        let (bound, reason) = self.verdict();
        let mut evidence =
            format!("frames take {:.1} ms: CPU {:.0} %", self.frame_ms(0.5), self.cpu_pct);
        let loads =
            [("tiler", self.own.tiler), ("renderer", self.own.renderer), ("GPU", self.own.gpu)];
        let waiting =
            ("waiting in GL", Some(share_pct(&self.steps, waiting_ms)).filter(|it| *it >= 1.0));
        let queued_pct = self.runnable_pct - self.runnable_pct / self.stretch;
        let queued = ("waiting for a core", Some(queued_pct).filter(|pct| *pct >= 5.0));
        let engine_pct = self.engine.map(|(_, pct)| pct);
        let others_pct = engine_pct.zip(self.own_engine_pct).map(|(all, own)| all - own);
        let others = ("other processes on the GPU", others_pct.filter(|pct| *pct >= 5.0));
        for (name, pct) in loads.into_iter().chain([waiting, queued, others]) {
            evidence.extend(pct.map(|pct| format!(", {name} {pct:.0} %")));
        }
        if !reason.is_empty() {
            evidence = format!("{evidence}; {reason}");
        }
        let headroom_pct = engine_pct.map(|pct| 100.0 - pct.max(self.runnable_pct));
        Limit {
            bound,
            detail: if bound == Bound::Cpu { self.main_block().into() } else { String::new() },
            headroom_pct: headroom_pct.filter(|_| bound == Bound::Paced),
            evidence,
        }
    }

    fn main_block(&self) -> &str {
        let mut places = Vec::new();
        for place in self.steps.iter().rev().take(3).flat_map(|it| it.places()) {
            places.extend((!places.contains(&place)).then_some(place));
        }
        let pct_of = |place| share_pct(&self.steps, |step| step.ms_in(|it| it == place));
        let block = deepest_block(places.into_iter(), self.cpu_pct / 3.0, pct_of);
        block.map_or("", |block| self.lookup.catalog.name(block.name))
    }
}

/// How long each limit held over a run, with its latest figures, in the order of [`Bound`].
#[derive(Default)]
pub(super) struct Tenures(BTreeMap<u8, (u64, Limit)>);

impl Tenures {
    /// Books the time since `start_ns`, unless the app is starting or presents nothing.
    pub fn book(&mut self, trail: &Trail, [start_ns, end_ns]: [u64; 2], limit: impl Fn() -> Limit) {
        let count = trail.steps.len();
        if count > START_UP_FRAMES && trail.index_at(start_ns) < count {
            let limit = limit();
            let (total_ns, latest) = self.0.entry(limit.bound as u8).or_default();
            *total_ns = total_ns.saturating_add(end_ns - start_ns);
            *latest = limit;
        }
    }

    pub fn longest(&self) -> Option<Limit> {
        // Of two equals, one that names a limit says more.
        let (held_ns, limit) = self.0.values().rev().max_by_key(|(held_ns, _)| held_ns)?;
        let share = to_ms(*held_ns) / self.0.values().map(|(ns, _)| to_ms(*ns)).sum::<f64>();
        let evidence = format!("for {:.0} % of the run; last, {}", 100.0 * share, limit.evidence);
        Some(Limit { evidence, ..limit.clone() })
    }
}
