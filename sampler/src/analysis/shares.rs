//! How the time of the last second's frames was spent, in percent of it.

use super::sightings::Sightings;
use super::trail::{Step, Trail, quantile};
use super::{Account, Bound, Loads, Lookup};
use crate::clock::{SECOND_NS, to_ms};
use crate::model::{Activity, Role, SpanKind, ThreadSample, WHOLE};

/// Refresh rates of displays, their usual fractions, and what limiters are set to.
const PACES_HZ: [f64; 16] =
    [10., 15., 20., 24., 25., 30., 40., 50., 60., 72., 75., 90., 120., 144., 165., 240.];
/// Spot checks are few, so they are gathered for longer than the rest.
const SPOT_CHECK_SPAN_NS: u64 = 2 * SECOND_NS;
const LEAST_SPOT_CHECKS: usize = 5;

pub(super) struct Shares<'a> {
    pub steps: Vec<&'a Step>,
    checks: Vec<&'a ThreadSample>,
    pub is_software: bool,
    budget_ms: f64,
    pub own: Loads,
    /// The busiest engine that works beside the thread, with any process's work.
    pub engine: Option<(Bound, f64)>,
    /// The part of that which is the app's.
    pub own_engine_pct: Option<f64>,

    /// On a core, outside swaps and waits. The six that follow it make up the rest.
    pub working_pct: f64,
    pub in_swap_pct: f64,
    pub queued_pct: Option<f64>,
    /// For the GPU or the display, whether timed or not.
    pub waiting_pct: f64,
    pub for_thread_pct: f64,
    /// In a timed sleep or the event loop.
    pub limiter_pct: f64,
    /// In a read or a lock.
    pub blocked_pct: f64,
}

pub(super) fn share_pct(steps: &[&Step], ms_of: impl Fn(&Step) -> f64) -> f64 {
    let total_ms = |ms_of: &dyn Fn(&Step) -> f64| steps.iter().map(|it| ms_of(it)).sum::<f64>();
    (100.0 * total_ms(&ms_of) / total_ms(&Step::ms)).min(100.0)
}

/// The overlay sleeps only in its own GL calls, which have no spans.
fn overlay_wait_ms(step: &Step) -> f64 {
    (to_ms(step.frame.overlay_ns.into()) - step.cpu_ms()).max(0.0)
}

fn is_wait(kind: SpanKind) -> bool {
    matches!(kind, SpanKind::Wait | SpanKind::Flush | SpanKind::Swap)
}

pub(super) fn waiting_ms(step: &Step) -> f64 {
    (step.ms_in(|place| is_wait(place.kind)) + overlay_wait_ms(step)).min(step.ms())
}

fn working_ms(step: &Step) -> f64 {
    (step.cpu_ms() - to_ms(step.frame.swap_cpu_ns.into()))
        .min(step.ms() - waiting_ms(step))
        .max(0.0)
}

pub(super) fn fullest(
    shares: impl IntoIterator<Item = (Bound, Option<f64>)>,
) -> Option<(Bound, f64)> {
    let known = shares.into_iter().filter_map(|(bound, pct)| Some((bound, pct?)));
    known.max_by(|a, b| a.1.total_cmp(&b.1))
}

impl<'a> Shares<'a> {
    /// The loads cover a time of which the steps fill `active_share`; the app rested in the rest.
    pub fn new(
        steps: Vec<&'a Step>,
        active_share: f64,
        checks: Vec<&'a ThreadSample>,
        lookup: Lookup<'a>,
    ) -> Self {
        let origin = &lookup.catalog.origin;
        let (is_software, load) = (origin.is_software_rendered(), lookup.app_load());
        let while_active = |pct: Option<f64>| pct.map(|pct| (pct / active_share).min(100.0));
        let Loads { renderer, tiler, gpu } = load.loads();
        let own = Loads {
            renderer: while_active(renderer),
            tiler: while_active(tiler),
            gpu: while_active(gpu),
        };
        let engines = |loads: Loads| {
            let is_split = loads.renderer.is_some() && loads.tiler.is_some();
            fullest([
                (Bound::Renderer, loads.renderer),
                (Bound::Tiler, loads.tiler.filter(|_| !is_software)),
                (Bound::Gpu, loads.gpu.filter(|_| !is_split)),
            ])
        };
        let all = engines(Loads::from_main(&lookup.main_loads(load.device, WHOLE)));
        let both = engines(own).into_iter().chain(all.filter(|_| !is_software));
        let timed_wait_pct = share_pct(&steps, waiting_ms);
        let in_swap_pct =
            share_pct(&steps, |it| to_ms(it.frame.swap_cpu_ns.into())).min(timed_wait_pct);
        let mut shares = Self {
            is_software,
            budget_ms: to_ms(origin.budget_ns),
            own,
            engine: fullest(both.map(|(bound, pct)| (bound, Some(pct)))),
            own_engine_pct: engines(own).map(|(_, pct)| pct),
            working_pct: share_pct(&steps, working_ms),
            in_swap_pct,
            queued_pct: while_active(lookup.figure(None, Role::RunQueueWait, origin.pid).ok()),
            waiting_pct: timed_wait_pct - in_swap_pct,
            for_thread_pct: 0.0,
            limiter_pct: 0.0,
            blocked_pct: 0.0,
            checks: if checks.len() >= LEAST_SPOT_CHECKS { checks } else { Vec::new() },
            steps,
        };
        shares.split_time_off_core(100.0 - timed_wait_pct - shares.working_pct);
        shares
    }

    /// The spot checks that fell in the frames that count.
    pub fn checks_of(
        trail: &Trail,
        sightings: &'a Sightings,
        now_ns: u64,
        counts: impl Fn(&Step) -> bool,
    ) -> Vec<&'a ThreadSample> {
        let does_count = |it: &&ThreadSample| {
            let step = trail.steps.get(trail.index_at(it.end_ns));
            step.is_some_and(|step| {
                counts(step) && step.frame.tid == it.presenter && step.frame.start_ns() <= it.end_ns
            })
        };
        sightings
            .spot_checks(now_ns.saturating_sub(SPOT_CHECK_SPAN_NS))
            .filter(does_count)
            .collect()
    }

    /// For the time in which the thread neither ran nor was in a timed wait.
    fn split_time_off_core(&mut self, off_pct: f64) {
        let is_running = |it: &ThreadSample| it.activity == Activity::Running;
        let mut seen_pct = [
            self.seen_pct(|it| it.is_of_another_thread() && is_running(it)),
            self.seen_pct(|it| matches!(it.activity, Activity::Sleeping | Activity::Resting)),
            self.seen_pct(|it| matches!(it.activity, Activity::Blocked | Activity::Locked)),
            // Any GL call may wait, as a clear does for a texture that is still being drawn to.
            (self.seen_pct(|it| it.activity.is_in_driver()) - self.waiting_pct).max(0.0),
        ];
        let seen_asleep_pct: f64 = seen_pct.iter().sum();
        // The wait for a core is known only in total, and some of it falls inside the timed waits.
        let asleep_pct =
            (off_pct - self.queued_pct.unwrap_or(0.0)).max(seen_asleep_pct.min(off_pct)).max(0.0);
        self.queued_pct = self.queued_pct.map(|_| (off_pct - asleep_pct).max(0.0));
        if seen_asleep_pct == 0.0 {
            // Then it is the app's own sleep if it is outside the swap, and the GPU's load does not explain it.
            let may_be_own = self.has_spans(|kind| kind == SpanKind::Swap)
                && (self.checks.is_empty() || self.keeps_a_round_rate());
            let unawaited_pct = (self.own_engine_pct.unwrap_or(0.0) - self.waiting_pct).max(0.0);
            let own_pct = if may_be_own
                && (self.keeps_pace(&[30.0, 60.0]) || unawaited_pct < asleep_pct / 2.0)
            {
                1.0
            } else {
                0.0
            };
            seen_pct = [0.0, own_pct, 0.0, 1.0 - own_pct];
        }
        let [for_thread, limiter, blocked, in_driver] =
            seen_pct.map(|pct| pct / seen_pct.iter().sum::<f64>());
        self.waiting_pct += in_driver * asleep_pct;
        [self.for_thread_pct, self.limiter_pct, self.blocked_pct] =
            [for_thread, limiter, blocked].map(|it| it * asleep_pct);
    }

    fn seen_pct(&self, is_wanted: impl Fn(&ThreadSample) -> bool) -> f64 {
        100.0 * self.checks.iter().filter(|it| is_wanted(it)).count() as f64
            / self.checks.len().max(1) as f64
    }

    /// The thread that the render thread was last seen to wait for.
    pub fn awaited_thread(&self) -> Option<&str> {
        let awaited = self
            .checks
            .iter()
            .rfind(|it| it.is_of_another_thread() && it.activity == Activity::Running);
        awaited.map(|it| &*it.thread_name)
    }

    fn has_spans(&self, is_wanted: impl Fn(SpanKind) -> bool) -> bool {
        self.steps.iter().any(|step| step.places().any(|place| is_wanted(place.kind)))
    }

    fn time_in_pct(&self, is_wanted: impl Fn(SpanKind) -> bool) -> f64 {
        share_pct(&self.steps, |step| step.ms_in(|place| is_wanted(place.kind)))
    }

    pub fn frame_ms(&self, share: f64) -> f64 {
        quantile(self.steps.iter().map(|step| step.ms()), share).unwrap_or_default()
    }

    /// The middle half of the frame times, as a share of the median.
    pub fn spread(&self) -> f64 {
        (self.frame_ms(0.75) - self.frame_ms(0.25)) / self.frame_ms(0.5)
    }

    /// Whether frames come at one of these rates, or at that of the budget.
    pub fn keeps_pace(&self, paces_hz: &[f64]) -> bool {
        let mut paces_ms = paces_hz.iter().map(|hz| 1e3 / hz).chain([self.budget_ms]);
        self.spread() <= 0.15 && paces_ms.any(|ms| (ms / self.frame_ms(0.5) - 1.0).abs() < 0.015)
    }

    pub fn keeps_a_round_rate(&self) -> bool {
        self.keeps_pace(&PACES_HZ)
    }

    /// llvmpipe's tiler is the thread itself.
    pub fn own_tiling_pct(&self) -> f64 {
        self.own.tiler.filter(|_| self.is_software).unwrap_or(0.0).min(self.working_pct)
    }

    /// The part of the waiting that the GPU's load explains.
    fn loaded_pct(&self) -> Option<f64> {
        let in_series_pct = self.own.renderer.unwrap_or(0.0)
            + self.own.tiler.filter(|_| !self.is_software).unwrap_or(0.0);
        self.engine.map(|(_, pct)| pct.max(in_series_pct).min(self.waiting_pct))
    }

    /// The waiting, as that for the GPU and that for the display. They need not add up to all of it.
    pub fn waits_pct(&self) -> [Option<f64>; 2] {
        let finishing_pct = self
            .time_in_pct(|kind| matches!(kind, SpanKind::Wait | SpanKind::Flush))
            .min(self.waiting_pct);
        let seen_pct = self.seen_pct(|it| it.activity == Activity::AwaitingDisplay);
        let is_round = self.keeps_a_round_rate();
        if self.is_software {
            // Its threads share the cores, so a wait for them can be many times their load.
            let gpu_pct = self.loaded_pct().unwrap_or(0.0).max(finishing_pct);
            let is_for_display = match self.checks.is_empty() {
                true => self.keeps_pace(&[30.0, 50.0, 60.0]) && self.waiting_pct - gpu_pct >= 15.0,
                false => seen_pct >= 25.0 || seen_pct > 0.0 && is_round,
            };
            let display_pct = match is_for_display {
                true if self.checks.is_empty() => self.waiting_pct - gpu_pct,
                true => {
                    self.waiting_pct * seen_pct / self.seen_pct(|it| it.activity.is_in_driver())
                }
                false => 0.0,
            };
            return [Some(self.waiting_pct - display_pct), Some(display_pct)];
        }
        match self.loaded_pct() {
            // Only a display keeps a thread waiting, beat after beat, while the GPU has nothing to do.
            Some(gpu_pct)
                if is_round
                    || self.spread() <= 0.03
                    || seen_pct >= 25.0 && self.spread() <= 0.15 =>
            {
                // The GPU may do its work while the thread does its own, unless a finish says otherwise.
                let engine_pct = self.engine.map_or(0.0, |(_, pct)| pct);
                let gpu_pct =
                    (engine_pct - (100.0 - self.waiting_pct)).max(finishing_pct).min(gpu_pct);
                let gpu_pct = if is_round { gpu_pct } else { self.loaded_pct().unwrap_or(gpu_pct) };
                [Some(gpu_pct), Some(self.waiting_pct - gpu_pct)]
            }
            Some(gpu_pct) => [Some(gpu_pct), Some(0.0)],
            None => [None, is_round.then_some(self.waiting_pct - finishing_pct)],
        }
    }

    pub fn account(&self) -> Account {
        let frame = self.steps.iter().map(|step| step.ms()).sum::<f64>() / self.steps.len() as f64;
        let ms = |pct: f64| frame * pct / 100.0;
        let is_tiling =
            |kind| self.is_software && self.own.tiler.is_some() && kind == SpanKind::Draw;
        let in_calls_pct =
            self.time_in_pct(|kind| kind.is_driver_call() && !is_wait(kind) && !is_tiling(kind));
        // Spans have wall time, of which only this much was on a core.
        let on_core_share =
            self.working_pct / (self.working_pct + self.queued_pct.unwrap_or(0.0)).max(1e-9);
        let driver_pct =
            (self.own_tiling_pct() + in_calls_pct * on_core_share).min(self.working_pct);
        let [gpu_pct, display_pct] = self.waits_pct();
        let knows_sleep = !self.checks.is_empty() || self.has_spans(|kind| kind == SpanKind::Swap);
        Account {
            frame,
            app_cpu: ms(self.working_pct - driver_pct),
            driver: self
                .has_spans(SpanKind::is_driver_call)
                .then(|| ms(driver_pct + self.in_swap_pct)),
            gpu_wait: gpu_pct.map(ms),
            display_wait: display_pct.map(ms),
            thread_wait: (!self.checks.is_empty()).then(|| ms(self.for_thread_pct)),
            sleeping: knows_sleep.then(|| ms(self.limiter_pct + self.blocked_pct)),
            preempted: self.queued_pct.map(ms),
            remainder: ms(
                (self.waiting_pct - gpu_pct.unwrap_or(0.0) - display_pct.unwrap_or(0.0)).max(0.0)
            ),
        }
    }
}
