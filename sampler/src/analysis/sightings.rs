//! What was lately seen of the threads that present, and which of their time was rest.

use std::collections::VecDeque;

use crate::clock::{MILLISECOND_NS, SECOND_NS};
use crate::model::{Activity, Batch, Frame, ThreadSample};

const MAX_SAMPLES: usize = 1024;
const MAX_RESTS: usize = 256;
const MAX_SPOT_CHECKS: usize = 128;
/// After this long in its event loop, an app owes no frame for what it did before.
const LONG_REST_NS: u64 = 50 * MILLISECOND_NS;
/// Samples of a rest come at least this often.
const REST_LAG_NS: u64 = SECOND_NS / 2;

/// An app that owes a frame for this long is frozen.
pub(super) const FREEZE_NS: u64 = 1500 * MILLISECOND_NS;

/// One unbroken rest.
struct Rest {
    presenter: u32,
    start_ns: u64,
    end_ns: u64,
    /// What the presenter's own timers took meanwhile.
    cpu_ns: u64,
}

impl Rest {
    fn duration_ns(&self) -> u64 {
        self.end_ns - self.start_ns
    }
}

fn own_cpu_ns(sample: &ThreadSample) -> u64 {
    if sample.is_of_another_thread() { 0 } else { sample.cpu_ns }
}

#[derive(Default)]
pub(super) struct Sightings {
    /// Those of late frames, but for their rests.
    samples: VecDeque<ThreadSample>,
    rests: VecDeque<Rest>,
    spot_checks: VecDeque<ThreadSample>,
}

pub(super) fn push_within<T>(items: &mut VecDeque<T>, item: T, limit: usize) {
    if items.len() == limit {
        items.pop_front();
    }
    items.push_back(item);
}

pub(super) fn total_ns<'a>(samples: impl IntoIterator<Item = &'a ThreadSample>) -> u64 {
    samples.into_iter().map(ThreadSample::duration_ns).fold(0, u64::saturating_add)
}

impl Sightings {
    pub fn push(&mut self, batch: &Batch) {
        for sample in &batch.thread_samples {
            let ThreadSample { presenter, start_ns, end_ns, .. } = *sample;
            if sample.is_spot_check() {
                push_within(&mut self.spot_checks, sample.clone(), MAX_SPOT_CHECKS);
            } else if sample.activity != Activity::Resting {
                push_within(&mut self.samples, sample.clone(), MAX_SAMPLES);
            } else if let Some(rest) = self.rests.iter_mut().rfind(|it| it.presenter == presenter)
                && rest.end_ns == start_ns
            {
                (rest.end_ns, rest.cpu_ns) =
                    (end_ns, rest.cpu_ns.saturating_add(own_cpu_ns(sample)));
            } else {
                let rest = Rest { presenter, start_ns, end_ns, cpu_ns: own_cpu_ns(sample) };
                push_within(&mut self.rests, rest, MAX_RESTS);
            }
        }
    }

    pub fn latest(&self) -> Option<&ThreadSample> {
        self.samples.back()
    }

    /// The newest comes first.
    pub fn samples(
        &self,
        presenter: u32,
        [start_ns, end_ns]: [u64; 2],
    ) -> impl Iterator<Item = &ThreadSample> {
        let recent = self.samples.iter().rev().take_while(move |it| it.end_ns > start_ns);
        recent.filter(move |it| it.presenter == presenter && it.end_ns <= end_ns)
    }

    pub fn spot_checks(&self, start_ns: u64) -> impl Iterator<Item = &ThreadSample> {
        self.spot_checks.iter().filter(move |it| it.end_ns > start_ns)
    }

    /// The newest comes first.
    fn rests(&self, presenter: u32, [start_ns, end_ns]: [u64; 2]) -> impl Iterator<Item = &Rest> {
        let recent = self.rests.iter().rev().take_while(move |it| it.end_ns > start_ns);
        recent.filter(move |it| it.presenter == presenter && it.end_ns <= end_ns)
    }

    fn long_rests(&self, presenter: u32, times_ns: [u64; 2]) -> impl Iterator<Item = &Rest> {
        self.rests(presenter, times_ns).filter(|it| it.duration_ns() >= LONG_REST_NS)
    }

    /// The end of the last long rest between two times.
    pub fn rested_until_ns(&self, presenter: u32, times_ns: [u64; 2]) -> Option<u64> {
        self.long_rests(presenter, times_ns).next().map(|rest| rest.end_ns)
    }

    /// The time between two times in which a thread was seen outside its rests.
    pub fn busy_ns(&self, presenter: u32, times_ns: [u64; 2]) -> u64 {
        total_ns(self.samples(presenter, times_ns))
    }

    /// The time at a frame's start for which it is not late.
    pub fn rest_ns(&self, frame: &Frame) -> u64 {
        let (tid, times_ns @ [start_ns, end_ns]) = (frame.tid, [frame.start_ns(), frame.end_ns]);
        // A rest excuses no more work than it is long. A freeze is a hitch of its own by then.
        let excuses_work = |rest: &&Rest| {
            let from_ns = self.rested_until_ns(tid, [start_ns, rest.start_ns]).unwrap_or(start_ns);
            !(rest.duration_ns()..FREEZE_NS).contains(&self.busy_ns(tid, [from_ns, rest.start_ns]))
        };
        let active_ns = match self.long_rests(tid, times_ns).find(excuses_work).map(|it| it.end_ns)
        {
            // The last sample of a rest may come well before its end.
            Some(until_ns) if self.busy_ns(tid, [until_ns, end_ns]) < REST_LAG_NS => {
                let resting = self.rests(tid, times_ns).map(|it| it.cpu_ns);
                let earlier = self.samples(tid, [start_ns, until_ns]).map(own_cpu_ns);
                let cpu_ns = resting.chain(earlier).fold(frame.cpu_ns, u64::saturating_sub);
                (end_ns - until_ns)
                    .min(self.busy_ns(tid, [until_ns, end_ns]).saturating_add(cpu_ns))
            }
            Some(until_ns) => end_ns - until_ns,
            None => {
                let resting_ns =
                    self.rests(tid, times_ns).map(Rest::duration_ns).fold(0, u64::saturating_add);
                let has_rested = resting_ns > self.busy_ns(tid, times_ns)
                    && frame.cpu_ns < frame.duration_ns / 3;
                if has_rested { frame.cpu_ns } else { frame.duration_ns }
            }
        };
        frame.duration_ns.saturating_sub(active_ns)
    }

    /// How long a thread has had nothing to draw since a frame, if that is still so.
    pub fn open_rest_ns(&self, frame: &Frame, now_ns: u64) -> Option<u64> {
        let until_ns = self.rested_until_ns(frame.tid, [frame.end_ns, u64::MAX])?;
        (now_ns.saturating_sub(until_ns) < REST_LAG_NS).then(|| until_ns - frame.end_ns)
    }
}
