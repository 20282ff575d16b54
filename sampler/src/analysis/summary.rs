//! The summary of a whole run, for scripts and for people.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::hitches::{Hitches, stack_lines_of};
use super::{
    Account, Analysis, Bound, Culprit, FrameReport, FrameStatistics, HitchGroup, LoadScope, Loads,
    Lookup, Provenance, RunCounter,
};
use crate::clock::{to_ms, to_seconds};
use crate::diagnostics::printable;
use crate::model::Engine;

const NO_ACTIVE_FRAMES: &str = "no frames came in a row, without a rest between them";
const NO_STACK: &str =
    "no code of the app's is to blame, or no stack was sampled; see the evidence";

type IsAbsent = fn(&Culprit) -> bool;
const CULPRIT_KEYS: [(&str, &str, IsAbsent); 5] = [
    ("thread", NO_STACK, |it| it.thread.is_none()),
    ("function", NO_STACK, |it| it.function.is_none()),
    ("function_share_pct", NO_STACK, |it| it.function.is_none()),
    ("system_call", "the thread was not seen asleep", |it| it.system_call.is_none()),
    ("file", "the thread was not seen asleep on one file", |it| it.file.is_none()),
];

/// The whole run of the busiest surface. `Display` gives it as text for people.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    version: u32,
    frames: u64,
    seconds: f64,
    fps: Option<f64>,
    low_1pct_fps: Option<f64>,
    frame_ms: FramePercentiles,
    load_pct: Loads,
    load_scope: LoadScope,
    driver: Option<String>,
    absent: BTreeMap<String, String>,
    blocks: Vec<BlockSummary>,
    dropped_events: u64,
    lost_seconds: f64,
    bound: Bound,
    bound_detail: String,
    bound_evidence: String,
    headroom_pct: Option<f64>,
    hitches: Vec<HitchGroup>,
    active_fps: Option<f64>,
    idle_seconds: f64,
    account_ms: Option<Account>,
    #[serde(flatten)]
    frame_report: FrameReport,
    origin: Provenance,
    counters: Vec<RunCounter>,
    stretches_fps: Vec<f64>,
    fast_frame_ms: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct FramePercentiles {
    pub p50: Option<f64>,
    pub p99: Option<f64>,
    pub max: Option<f64>,
}

/// The timing blocks of one name, over the whole run.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BlockSummary {
    /// The name that the app gave.
    pub name: String,
    /// How many ended.
    pub count: u64,
    /// Their mean duration.
    pub mean_ms: f64,
    /// The longest.
    pub max_ms: f64,
}

/// For Tilescope's own crates. Apps get this part as JSON.
pub fn frame_report_of(summary: &Summary) -> &FrameReport {
    &summary.frame_report
}

impl Analysis {
    pub fn summary(&self) -> Summary {
        let values = self.run_values();
        let load = Lookup { catalog: &self.catalog, values: &values }.app_load();
        let frames = self.busiest_surface().map(|(_, it)| it.run.statistics()).unwrap_or_default();
        let device = load.device.and_then(|id| self.catalog.devices.get(&id));
        let mut absent = load.absent();
        if frames.fps.is_none() {
            for key in [
                "fps",
                "low_1pct_fps",
                "frame_ms.p50",
                "frame_ms.p99",
                "frame_ms.max",
                "fast_frame_ms",
            ] {
                absent.insert(key.into(), "fewer than two frames were presented".into());
            }
        }
        if device.is_none() {
            absent.insert("driver".into(), "no source knows this GPU".into());
        }
        let surface = self.busiest_surface().map(|(_, surface)| surface);
        let limit = self.run_limit(surface);
        if limit.headroom_pct.is_none() {
            let is_paced = limit.bound == Bound::Paced;
            let why = if is_paced { "the GPU's load is not known" } else { "the app is not paced" };
            absent.insert("headroom_pct".into(), why.into());
        }
        absent.extend(
            limit.account.map_or_else(
                || vec![("account_ms".into(), NO_ACTIVE_FRAMES.into())],
                Account::absent,
            ),
        );
        let active_fps = surface.and_then(|it| it.active_run.fps());
        if active_fps.is_none() {
            absent.insert("active_fps".into(), NO_ACTIVE_FRAMES.into());
        }
        let idle_ns = surface.map_or(0, |it| {
            it.rest_ns
                .saturating_add(self.open_rest_ns(it).unwrap_or(0))
                .saturating_sub(it.frozen_ns)
        });
        let no_hitches = Hitches::default();
        let hitches = surface.map_or(&no_hitches, |it| &it.hitches).run_groups(
            &self.surroundings,
            &self.catalog,
            self.freeze(),
        );
        for (key, why, is_absent) in CULPRIT_KEYS {
            absent.extend(
                hitches
                    .iter()
                    .any(|it| is_absent(&it.culprit))
                    .then(|| (format!("hitches.{key}"), why.into())),
            );
        }
        if hitches.iter().any(|group| group.period_s.is_none()) {
            absent.insert("hitches.period_s".into(), "fewer than three came regularly".into());
        }
        let frame_report = self.frame_report();
        absent.extend(frame_report.absent());
        let origin = self.provenance();
        absent.extend(origin.absent());
        let blocks = self.blocks.run().map(|(name, totals)| BlockSummary {
            name: name.to_owned(),
            count: totals.count,
            mean_ms: to_ms(totals.total_ns) / totals.count as f64,
            max_ms: to_ms(totals.max_ns),
        });
        Summary {
            version: 1,
            frames: frames.frames,
            seconds: frames.seconds,
            fps: frames.fps,
            low_1pct_fps: frames.low_1pct_fps,
            frame_ms: FramePercentiles {
                p50: frames.p50_ms,
                p99: frames.p99_ms,
                max: frames.max_ms,
            },
            load_pct: load.loads(),
            load_scope: load.scope,
            driver: device.map(|device| device.driver.to_string()),
            absent,
            blocks: blocks.collect(),
            dropped_events: self.dropped_events,
            lost_seconds: to_seconds(self.lost_ns),
            bound: limit.bound,
            bound_evidence: limit.evidence(),
            bound_detail: limit.detail,
            headroom_pct: limit.headroom_pct,
            hitches,
            active_fps,
            idle_seconds: to_seconds(idle_ns),
            account_ms: limit.account,
            frame_report,
            origin,
            counters: self.run_counters(&[]).into_iter().flatten().collect(),
            fast_frame_ms: surface.and_then(|it| it.run.percentile_ms(0.1)),
            stretches_fps: surface.map(|it| it.stretches.rates_fps()).unwrap_or_default(),
        }
    }
}

impl Summary {
    /// The frame count, rate and times.
    pub fn frames(&self) -> FrameStatistics {
        let Self { frames, seconds, fps, low_1pct_fps, .. } = *self;
        let FramePercentiles { p50: p50_ms, p99: p99_ms, max: max_ms } = self.frame_ms;
        FrameStatistics { frames, seconds, fps, p50_ms, p99_ms, max_ms, low_1pct_fps }
    }

    /// Frames over time, without the frames that followed a rest in the app's event loop.
    pub fn active_fps(&self) -> Option<f64> {
        self.active_fps
    }

    /// The time in which the app had nothing to draw, including any since its last frame.
    pub fn idle_seconds(&self) -> f64 {
        self.idle_seconds
    }

    /// Where a frame's time went, while [`Self::bound`] was the limit.
    pub fn account_ms(&self) -> Option<Account> {
        self.account_ms
    }

    /// The mean GPU load; [`Self::load_scope`] says whose.
    pub fn load_pct(&self) -> Loads {
        self.load_pct
    }

    /// Whether the load is the app's or the whole device's.
    pub fn load_scope(&self) -> LoadScope {
        self.load_scope
    }

    /// The GPU's driver, if a source knows it.
    pub fn driver(&self) -> Option<&str> {
        self.driver.as_deref()
    }

    /// Why a figure is `None`, by its key in the JSON, such as `load_pct.tiler`.
    pub fn absent(&self, key: &str) -> Option<&str> {
        self.absent.get(key).map(String::as_str)
    }

    /// The timing blocks, in the order in which they were first seen.
    pub fn blocks(&self) -> &[BlockSummary] {
        &self.blocks
    }

    /// How many events were lost. A part of a capture that is damaged or missing counts as one.
    pub fn dropped_events(&self) -> u64 {
        self.dropped_events
    }

    /// What limited the frame rate for longest.
    pub fn bound(&self) -> Bound {
        self.bound
    }

    /// The block that took most of a CPU-bound frame; else empty.
    pub fn bound_detail(&self) -> &str {
        &self.bound_detail
    }

    /// The figures behind [`Self::bound`], as sentences whose wording may change.
    pub fn bound_evidence(&self) -> &str {
        &self.bound_evidence
    }

    /// For a paced app whose GPU load is known, the share of the time that its busiest part was idle.
    pub fn headroom_pct(&self) -> Option<f64> {
        self.headroom_pct
    }

    /// The hitches. Those that cost most time come first.
    pub fn hitches(&self) -> &[HitchGroup] {
        &self.hitches
    }

    /// The same JSON that `summary=FILE` writes.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    fn write_verdicts(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Limit       {}", self.bound)?;
        if !self.bound_detail.is_empty() {
            write!(out, ", in {}", printable(&self.bound_detail))?;
        }
        if let Some(pct) = self.headroom_pct {
            write!(out, ", with {pct:.0} % headroom")?;
        }
        for sentence in self.bound_evidence.split_inclusive(". ") {
            write!(out, "\n{:12}{}", "", printable(sentence.trim_end()))?;
        }
        writeln!(out)?;
        write!(out, "Hitches     {}", self.hitches.iter().map(|it| it.count).sum::<u64>())?;
        for group in &self.hitches {
            write!(out, "\n{:>9} x {group}", group.count)?;
            for line in &group.evidence {
                write!(out, "\n{:14}{}", "", printable(line))?;
            }
            for (index, line) in stack_lines_of(&group.culprit).iter().enumerate() {
                write!(
                    out,
                    "\n{:14}{:7}{}",
                    "",
                    if index == 0 { "Stack:" } else { "" },
                    printable(line)
                )?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.1}"));
        let (fps, low) = (shown(self.fps), shown(self.low_1pct_fps));
        writeln!(out, "Frames      {} in {:.1} s", self.frames, self.seconds)?;
        writeln!(out, "FPS         {fps}, 1% low {low}")?;
        if self.idle_seconds >= 0.05 {
            let active = self.active_fps.map(|fps| format!("; {fps:.1} FPS while drawing"));
            writeln!(
                out,
                "Idle        {:.1} s with nothing to draw{}",
                self.idle_seconds,
                active.unwrap_or_default()
            )?;
        }
        let [p50, p99, max] = [self.frame_ms.p50, self.frame_ms.p99, self.frame_ms.max].map(shown);
        writeln!(out, "Frame time  {p50} ms median, {p99} ms p99, {max} ms longest")?;

        let whose = match self.load_scope {
            LoadScope::Process => "this process",
            LoadScope::Device => "the whole device",
        };
        let driver = printable(self.driver.as_deref().unwrap_or_default());
        let loads = [self.load_pct.renderer, self.load_pct.tiler, self.load_pct.gpu];
        for (engine, load) in Engine::MAIN.into_iter().zip(loads) {
            match (load, self.absent.get(&format!("load_pct.{}", engine.key()))) {
                (Some(pct), _) => {
                    writeln!(out, "{:11} {pct:.1} % ({whose}, {driver})", engine.label())?
                }
                (None, why) => {
                    writeln!(
                        out,
                        "{:11} - ({})",
                        engine.label(),
                        printable(why.map_or("", |it| it))
                    )?;
                }
            }
        }
        write!(out, "Dropped     {} events", self.dropped_events)?;
        if self.dropped_events > 0 {
            write!(out, " or more, in {:.1} s", self.lost_seconds)?;
        }
        writeln!(out)?;
        self.write_verdicts(out)?;

        if !self.blocks.is_empty() {
            write!(out, "\n\n{:>10} {:>10} {:>10}  Block", "Count", "Mean ms", "Max ms")?;
        }
        for BlockSummary { name, count, mean_ms, max_ms } in &self.blocks {
            write!(out, "\n{count:>10} {mean_ms:>10.3} {max_ms:>10.3}  {}", printable(name))?;
        }
        write!(out, "{}", self.frame_report)
    }
}
