//! What the samples of a slow frame show, by kind.

use super::Cause;
use crate::analysis::sightings::{Sightings, total_ns};
use crate::clock::to_ms;
use crate::model::{Activity, ThreadSample};

/// A thread that gets less of a core than this is mainly waiting for one.
const STARVED_SHARE: f64 = 0.15;

pub(super) struct Seen<'a>(Vec<&'a ThreadSample>);

fn is_asleep_outside_gl(sample: &ThreadSample) -> bool {
    matches!(sample.activity, Activity::Sleeping | Activity::Blocked | Activity::Locked)
}

fn is_running(sample: &ThreadSample) -> bool {
    sample.activity == Activity::Running
}

impl<'a> Seen<'a> {
    pub fn new(sightings: &'a Sightings, presenter: u32, times_ns: [u64; 2]) -> Self {
        Self(sightings.samples(presenter, times_ns).collect())
    }

    fn those(&self, is_wanted: impl Fn(&ThreadSample) -> bool) -> Vec<&'a ThreadSample> {
        self.0.iter().copied().filter(|it| is_wanted(it)).collect()
    }

    pub fn ms(&self, is_wanted: impl Fn(&ThreadSample) -> bool) -> f64 {
        to_ms(total_ns(self.those(is_wanted)))
    }

    pub fn is_mostly(&self, is_wanted: impl Fn(&ThreadSample) -> bool) -> bool {
        self.ms(is_wanted) > 0.5 * self.ms(|_| true)
    }

    /// The cause, if the render thread mostly slept outside GL: what it, or the thread that it waited
    /// for, was doing.
    pub fn cause_of_sleep(&self) -> Option<Cause> {
        let is_others_work =
            |it: &ThreadSample| it.is_of_another_thread() && !is_asleep_outside_gl(it);
        self.is_mostly(|it| is_asleep_outside_gl(it) || is_others_work(it))
            .then(|| self.likeliest_cause())
    }

    /// By the samples alone.
    pub fn likeliest_cause(&self) -> Cause {
        let (running_ms, asleep_ms) = (self.ms(is_running), self.ms(is_asleep_outside_gl));
        let on_core_ms: f64 = self.those(is_running).iter().map(|it| to_ms(it.cpu_ns)).sum();
        let is_driver =
            |it: &ThreadSample| it.stack.iter().any(|it| it.function.module.is_driver());
        if self.ms(|it| it.activity.is_in_driver()) > running_ms.max(asleep_ms) {
            Cause::Unknown
        } else if asleep_ms >= running_ms {
            Cause::Blocked
        } else if self.those(is_running).len() > 1 && on_core_ms < STARVED_SHARE * running_ms {
            Cause::Preempted
        } else if self.is_mostly(is_driver) {
            Cause::Driver
        } else {
            Cause::Cpu
        }
    }

    /// The samples that can say where a cause arose. `None` if no function is to blame for it.
    pub fn behind(&self, cause: Cause) -> Option<Vec<&'a ThreadSample>> {
        match cause {
            Cause::Cpu => Some(self.those(is_running)),
            Cause::Blocked => Some(self.those(is_asleep_outside_gl)),
            Cause::Driver => Some(self.those(|it| it.activity != Activity::AwaitingDisplay)),
            Cause::Unknown if !self.0.is_empty() => Some(self.0.clone()),
            _ => None,
        }
    }
}
