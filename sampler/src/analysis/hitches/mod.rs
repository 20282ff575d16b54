//! Finds the frames that are well over the pace of those around them.

mod cause;
mod comparison;
mod gpu;
mod log;
mod surroundings;

use std::sync::Arc;

use comparison::Comparison;
use log::Log;
pub use log::{Cause, Hitch, HitchGroup, MAX_WORST_HITCHES, cause_key};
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
/// Start-up lasts until both have passed.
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
    run: Log,
    /// Since the last reset.
    window: Log,
    window_start_ns: u64,
}

impl Hitches {
    pub fn push_frame(&mut self, frame: &Frame) {
        self.first_frame_ns.get_or_insert(frame.end_ns);
        self.trail.push_frame(frame);
    }

    pub fn reset_window(&mut self, start_ns: u64) {
        (self.window, self.window_start_ns) = (Log::default(), start_ns);
    }

    /// Judges the frames whose evidence is in, and adds the hitches among them to `found`.
    pub fn judge(&mut self, around: &Surroundings, catalog: &Catalog, found: &mut Vec<Hitch>) {
        let delay_ns = verdict_delay_ns(catalog);
        let settled = self.trail.index_at(around.now_ns.saturating_sub(delay_ns));
        let count = self.trail.steps.len();
        let due = settled.max(count.saturating_sub(MAX_STEPS / 2));
        let due = due.min(count.saturating_sub(MIN_FRAMES_AFTER)).max(self.next);
        for index in std::mem::replace(&mut self.next, due)..due {
            let Some(hitch) = self.hitch_at(index, around, catalog) else { continue };
            self.run.add(&hitch);
            if hitch.start_ns >= self.window_start_ns {
                self.window.add(&hitch);
            }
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
        let waiting = self.next..self.trail.steps.len().saturating_sub(MIN_FRAMES_AFTER);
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
    pub fn run_groups(&self, around: &Surroundings, catalog: &Catalog) -> Vec<HitchGroup> {
        let mut log = self.run.clone();
        self.pending(around, catalog).iter().for_each(|hitch| log.add(hitch));
        log.groups()
    }

    pub fn window_groups(&self) -> Vec<HitchGroup> {
        self.window.groups()
    }

    pub fn worst(&self) -> &Arc<Vec<Hitch>> {
        &self.window.worst
    }

    fn hitch_at(&self, index: usize, around: &Surroundings, catalog: &Catalog) -> Option<Hitch> {
        let steps = &self.trail.steps;
        let slow = &steps[index];
        let limit_ms = |pace_ms: f64| match catalog.origin.budget_ns {
            0 => (SLOW_RATIO * pace_ms).max(pace_ms + MIN_EXTRA_MS),
            budget_ns => SLOW_RATIO * pace_ms.max(to_ms(budget_ns)),
        };
        let age_ns = slow.frame.start_ns().saturating_sub(self.first_frame_ns?);
        if slow.ms() <= limit_ms(0.0) || index < START_UP_FRAMES || age_ns < START_UP_NS {
            return None;
        }
        let before = steps.range(index.saturating_sub(NEIGHBOURS)..index);
        let after = steps.range(index + 1..steps.len().min(index + 1 + NEIGHBOURS));
        let pace_before_ms = quantile(before.clone().map(Step::ms), 0.75)?;
        if slow.ms() <= limit_ms(pace_before_ms) {
            return None;
        }
        let pace_after_ms = quantile(after.clone().map(Step::ms), 0.75)?;
        let limit_ms = limit_ms(pace_before_ms.max(pace_after_ms));
        if slow.ms() <= limit_ms {
            return None;
        }
        let is_normal = |step: &&Step| step.frame.duration_ns > 0 && step.ms() <= limit_ms;
        let normal = before.chain(after).filter(is_normal).collect();
        cause::diagnose(&Comparison { slow, normal, trail: &self.trail, around, catalog })
    }
}
