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

#[derive(Default)]
pub(super) struct Sightings {
    /// Those of late frames, but for their rests.
    samples: VecDeque<ThreadSample>,
    /// The presenter, and the times of one unbroken rest.
    rests: VecDeque<(u32, [u64; 2])>,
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
            } else if let Some((_, rest_ns)) = self.rests.iter_mut().rfind(|it| it.0 == presenter)
                && rest_ns[1] == start_ns
            {
                rest_ns[1] = end_ns;
            } else {
                push_within(&mut self.rests, (presenter, [start_ns, end_ns]), MAX_RESTS);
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

    fn rests(
        &self,
        presenter: u32,
        [start_ns, end_ns]: [u64; 2],
    ) -> impl Iterator<Item = [u64; 2]> {
        let recent = self.rests.iter().rev().take_while(move |(_, it)| it[1] > start_ns);
        recent.filter(move |(tid, it)| *tid == presenter && it[1] <= end_ns).map(|(_, it)| *it)
    }

    /// The end of the last long rest between two times.
    pub fn rested_until_ns(&self, presenter: u32, times_ns: [u64; 2]) -> Option<u64> {
        self.rests(presenter, times_ns).find(|it| it[1] - it[0] >= LONG_REST_NS).map(|it| it[1])
    }

    /// How much of a frame was the app's having nothing to draw.
    pub fn rest_ns(&self, frame: &Frame) -> u64 {
        let times_ns = [frame.start_ns(), frame.end_ns];
        let busy_ns = |from_ns| total_ns(self.samples(frame.tid, [from_ns, frame.end_ns]));
        let active_ns = match self.rested_until_ns(frame.tid, times_ns) {
            // The last sample of a rest may come well before its end.
            Some(until_ns) if busy_ns(until_ns) < REST_LAG_NS => {
                (frame.end_ns - until_ns).min(busy_ns(until_ns).saturating_add(frame.cpu_ns))
            }
            Some(until_ns) => frame.end_ns - until_ns,
            None => {
                let resting_ns =
                    self.rests(frame.tid, times_ns).map(|it| it[1] - it[0]).sum::<u64>();
                let has_rested = resting_ns > 0
                    && resting_ns > busy_ns(times_ns[0])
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
