//! Finds the frames that are well over the pace of those around them.

mod cause;
mod comparison;
mod culprit;
mod freeze;
mod gpu;
mod log;
mod seen;
mod surroundings;

use std::sync::Arc;

use comparison::Comparison;
pub use culprit::{Culprit, stack_lines, stack_lines_of};
use freeze::FREEZE_MS;
pub(super) use freeze::freeze;
use log::Log;
pub use log::{CAUSES, Cause, Hitch, HitchGroup, MAX_WORST_HITCHES, cause_key};
pub(super) use surroundings::Surroundings;

use super::trail::{Step, Trail, quantile};
use crate::clock::{SECOND_NS, to_ms};
use crate::model::{Catalog, Frame};

/// A hitch takes this many times the pace, or the budget if that is longer.
const SLOW_RATIO: f64 = 1.5;
/// With no budget it must also be this much longer, or a fast app's jitter would count.
const MIN_EXTRA_MS: f64 = 10.0;
/// The pace is the slower of the upper quartiles of this many frames on each side. So a lasting
/// change of pace is no hitch, and nor is an app that is always uneven.
const NEIGHBOURS: usize = 30;
const MIN_FRAMES_AFTER: usize = 3;
/// The first frame after a rest has cold caches, and its start is known only roughly.
const LEAST_AFTER_REST_MS: f64 = 50.0;
/// The first frames of an app that starts with a rest still compile shaders, ours among them.
const LEAST_EARLY_MS: f64 = 100.0;
/// An app that rests may draw a few frames at once, which sets no pace above 60 FPS.
const LEAST_ON_DEMAND_MS: f64 = SLOW_RATIO * 1e3 / 60.0;
/// An app that rests before each frame has no pace, and its frames set none slower than this.
const SLOWEST_ON_DEMAND_MS: f64 = 66.0;
/// A frame in start-up is a freeze only from this length.
const START_UP_FREEZE_MS: f64 = 10_000.0;
/// Start-up lasts until both have passed, or until the app first rests.
pub(super) const START_UP_FRAMES: usize = 8;
const START_UP_NS: u64 = SECOND_NS / 2;
/// An app that is not paced is judged sooner, and on less, to stay within this.
const MAX_STEPS: usize = 8192;

/// How long after a frame its verdict comes: sources report late, and the pace may have changed.
fn verdict_delay_ns(catalog: &Catalog) -> u64 {
    SECOND_NS.max(catalog.origin.period_ns.saturating_mul(2))
}

/// The hitches of one surface.
#[derive(Default)]
pub(super) struct Hitches {
    pub trail: Trail,
    /// The first step that has not been judged.
    next: usize,
    first_frame_ns: Option<u64>,
    first_rest_ns: Option<u64>,
    run: Log,
    /// Since the last reset.
    window: Log,
    window_start_ns: u64,
}

impl Hitches {
    pub fn push_frame(&mut self, frame: &Frame, rest_ns: u64) {
        self.first_frame_ns.get_or_insert(frame.end_ns);
        if to_ms(rest_ns) > LEAST_AFTER_REST_MS {
            self.first_rest_ns.get_or_insert(frame.start_ns());
        }
        self.trail.push_frame(frame, rest_ns);
    }

    /// For the frame at `index`, which starts at `start_ns`.
    fn is_start_up(&self, index: usize, start_ns: u64) -> bool {
        let age_ns = start_ns.saturating_sub(self.first_frame_ns.unwrap_or(start_ns));
        (index < START_UP_FRAMES || age_ns < START_UP_NS)
            && self.first_rest_ns.is_none_or(|it| it > start_ns)
    }

    /// How long the frame that has not ended must take to be a freeze.
    pub fn least_freeze_ms(&self, around: &Surroundings) -> f64 {
        let steps = &self.trail.steps;
        let Some(latest) = steps.back().map(|step| &step.frame) else { return FREEZE_MS };
        let has_rested =
            around.sightings.rested_until_ns(latest.tid, [latest.end_ns, u64::MAX]).is_some();
        if self.is_start_up(steps.len(), latest.end_ns) && !has_rested {
            return START_UP_FREEZE_MS;
        }
        FREEZE_MS.max(2.0 * pace_ms(steps.iter().rev().take(NEIGHBOURS)))
    }

    /// How many steps can be judged. The last few could be a change of pace, unless they froze, or
    /// the app has rested since.
    fn judgeable(&self, around: &Surroundings) -> usize {
        let steps = &self.trail.steps;
        let sure = steps.len().saturating_sub(MIN_FRAMES_AFTER);
        let has_rested_since = |step: &Step| {
            around
                .sightings
                .rested_until_ns(step.frame.tid, [step.frame.end_ns, u64::MAX])
                .is_some()
        };
        let last =
            steps.range(sure..).rposition(|step| step.ms() >= FREEZE_MS || has_rested_since(step));
        last.map_or(sure, |index| sure + index + 1)
    }

    pub fn reset_window(&mut self, start_ns: u64) {
        (self.window, self.window_start_ns) = (Log::default(), start_ns);
    }

    pub fn add(&mut self, hitch: &Hitch) {
        self.run.add(hitch);
        if hitch.start_ns >= self.window_start_ns {
            self.window.add(hitch);
        }
    }

    /// Judges the frames whose evidence is in, and adds the hitches among them to `found`.
    pub fn judge(&mut self, around: &Surroundings, catalog: &Catalog, found: &mut Vec<Hitch>) {
        let delay_ns = verdict_delay_ns(catalog);
        let settled = self.trail.index_at(around.now_ns.saturating_sub(delay_ns));
        let count = self.trail.steps.len();
        let due = settled.max(count.saturating_sub(MAX_STEPS / 2));
        let due = due.min(self.judgeable(around)).max(self.next);
        for index in std::mem::replace(&mut self.next, due)..due {
            let Some(hitch) = self.hitch_at(index, around, catalog) else { continue };
            self.add(&hitch);
            found.push(hitch);
        }
        let next_start_ns = self.trail.steps.get(due).map_or(0, |step| step.frame.start_ns());
        let unneeded = self.trail.index_at(next_start_ns.saturating_sub(delay_ns));
        let unneeded = unneeded.max(count.saturating_sub(MAX_STEPS));
        let unneeded = unneeded.min(due.saturating_sub(NEIGHBOURS));
        self.trail.steps.drain(..unneeded);
        self.next -= unneeded;
    }

    /// The hitches that still wait for their verdict, judged on what there is.
    pub fn pending(&self, around: &Surroundings, catalog: &Catalog) -> Vec<Hitch> {
        let waiting = self.next..self.judgeable(around);
        waiting.filter_map(|index| self.hitch_at(index, around, catalog)).collect()
    }

    /// The start of the first frame that has no verdict, which may be one that has yet to end.
    pub fn unjudged_since_ns(&self) -> Option<u64> {
        let steps = &self.trail.steps;
        steps
            .get(self.next)
            .map(|step| step.frame.start_ns())
            .or(steps.back().map(|step| step.frame.end_ns))
    }

    /// All of the run, for a summary that may be the last.
    pub fn run_groups(
        &self,
        around: &Surroundings,
        catalog: &Catalog,
        freeze: Option<&Hitch>,
    ) -> Vec<HitchGroup> {
        self.run.groups_with(self.pending(around, catalog).iter().chain(freeze))
    }

    pub fn window_groups(&self, freeze: Option<&Hitch>) -> Vec<HitchGroup> {
        self.window.groups_with(freeze.into_iter())
    }

    pub fn worst(&self) -> &Arc<Vec<Hitch>> {
        &self.window.worst
    }

    fn hitch_at(&self, index: usize, around: &Surroundings, catalog: &Catalog) -> Option<Hitch> {
        let slow = &self.trail.steps[index];
        if slow.rest_ns == 0 {
            return cause::diagnose(&self.compare(index, slow, around, catalog)?);
        }
        let after_rest =
            self.compare(index, slow, around, catalog).and_then(|it| cause::diagnose(&it));
        // On KMS and Wayland, it is in its event loop that an app waits for a late GPU.
        after_rest.or_else(|| {
            cause::late_gpu(&self.compare(
                index,
                &slow.without_rest_taken_off(),
                around,
                catalog,
            )?)
        })
    }

    /// `None` unless `slow`, which stands for the step at `index`, is a hitch.
    fn compare<'a>(
        &'a self,
        index: usize,
        slow: &'a Step,
        around: &'a Surroundings,
        catalog: &'a Catalog,
    ) -> Option<Comparison<'a>> {
        let steps = &self.trail.steps;
        let least_ms = match slow.rest_ns {
            _ if index < START_UP_FRAMES => LEAST_EARLY_MS,
            1.. => LEAST_AFTER_REST_MS,
            0 if self.first_rest_ns.is_some() || steps.len() - index <= MIN_FRAMES_AFTER => {
                LEAST_ON_DEMAND_MS
            }
            0 => 0.0,
        };
        let limit_ms = |pace_ms: f64| match catalog.origin.budget_ns {
            0 => (SLOW_RATIO * pace_ms).max(pace_ms + MIN_EXTRA_MS).max(least_ms),
            budget_ns => (SLOW_RATIO * pace_ms.max(to_ms(budget_ns))).max(least_ms),
        };
        if slow.ms() <= limit_ms(0.0)
            || self.is_start_up(index, slow.frame.start_ns()) && slow.ms() < START_UP_FREEZE_MS
        {
            return None;
        }
        let before = steps.range(index.saturating_sub(NEIGHBOURS)..index);
        let after = steps.range(index + 1..steps.len().min(index + 1 + NEIGHBOURS));
        let pace_before_ms = pace_ms(before.clone());
        if slow.ms() <= limit_ms(pace_before_ms) {
            return None;
        }
        let limit_ms = limit_ms(pace_before_ms.max(pace_ms(after.clone())));
        let is_normal = |step: &&Step| step.frame.duration_ns > 0 && step.ms() <= limit_ms;
        let normal = before.chain(after).filter(is_normal).collect();
        (slow.ms() > limit_ms).then_some(Comparison {
            slow,
            normal,
            trail: &self.trail,
            around,
            catalog,
        })
    }
}

fn pace_ms<'a>(steps: impl Iterator<Item = &'a Step>) -> f64 {
    let ms = |step: &Step| {
        if step.rest_ns > 0 { step.ms().min(SLOWEST_ON_DEMAND_MS) } else { step.ms() }
    };
    quantile(steps.map(ms), 0.75).unwrap_or(0.0)
}
