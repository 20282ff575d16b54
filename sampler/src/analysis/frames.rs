//! Frame statistics. Every frame counts, and nothing is smoothed first.

use std::cell::OnceCell;
use std::collections::VecDeque;

use hdrhistogram::Histogram;

use super::hitches::Hitches;
use super::limit::Tenures;
use super::rate::{FrameRate, Stretches};
use crate::clock::{to_ms, to_seconds};
use crate::model::Frame;

/// The histograms count in these steps, with three significant digits, up to a day.
const STEP_NS: u64 = 100;
const MAX_STEPS: u64 = 86_400 * crate::clock::SECOND_NS / STEP_NS;
/// An app that is not paced can present this many frames in the recent window.
const MAX_RECENT_FRAMES: usize = 16_384;

/// Statistics of a run of frames. A figure is `None` until two frames have been presented.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct FrameStatistics {
    /// Presented frames. A surface's first has no duration, so only this field counts it.
    pub frames: u64,
    /// The length of the window.
    pub seconds: f64,
    /// Frames over time.
    pub fps: Option<f64>,
    /// The median frame time.
    pub p50_ms: Option<f64>,
    /// The time that 99 % of frames stay within.
    pub p99_ms: Option<f64>,
    /// The longest frame.
    pub max_ms: Option<f64>,
    /// Frames over time for the slowest 1 % of frames.
    pub low_1pct_fps: Option<f64>,
}

pub(super) struct FrameTimes {
    pub presented: u64,
    rate: FrameRate,
    max_ns: u64,
    histogram: Histogram<u64>,
    /// Kept, since a surface that is long gone is still asked for them each period.
    statistics: OnceCell<FrameStatistics>,
}

impl FrameTimes {
    fn new() -> Self {
        let histogram = Histogram::new(3).expect("three significant digits are supported");
        Self {
            presented: 0,
            rate: FrameRate::default(),
            max_ns: 0,
            histogram,
            statistics: OnceCell::new(),
        }
    }

    fn push(&mut self, duration_ns: u64) {
        self.presented += 1;
        self.statistics.take();
        self.rate.add(duration_ns);
        if duration_ns > 0 {
            self.max_ns = self.max_ns.max(duration_ns);
            // It grows as needed, so this cannot fail.
            let _ = self.histogram.record((duration_ns / STEP_NS).clamp(1, MAX_STEPS));
        }
    }

    pub fn statistics(&self) -> FrameStatistics {
        *self.statistics.get_or_init(|| self.work_out_statistics())
    }

    fn work_out_statistics(&self) -> FrameStatistics {
        let timed = self.histogram.len();
        let when_timed = |figure: &dyn Fn() -> f64| (timed > 0).then(figure);
        FrameStatistics {
            frames: self.presented,
            seconds: to_seconds(self.rate.total_ns),
            fps: self.rate.fps(),
            p50_ms: self.percentile_ms(0.5),
            p99_ms: self.percentile_ms(0.99),
            max_ms: when_timed(&|| to_ms(self.max_ns)),
            low_1pct_fps: when_timed(&|| self.slowest_fps(timed.div_ceil(100))),
        }
    }

    pub fn percentile_ms(&self, quantile: f64) -> Option<f64> {
        (!self.histogram.is_empty())
            .then(|| to_ms(self.bucket_ns(self.histogram.value_at_quantile(quantile))))
    }

    fn bucket_ns(&self, steps: u64) -> u64 {
        (self.histogram.median_equivalent(steps) * STEP_NS).min(self.max_ns)
    }

    /// From the top down, as the histogram's own iterator would visit every bucket each period.
    fn slowest_fps(&self, slowest: u64) -> f64 {
        let (mut left, mut steps, mut seconds) = (slowest, self.histogram.max(), 0.0);
        while left > 0 {
            let count = self.histogram.count_at(steps).min(left);
            if count > 0 {
                seconds += count as f64 * to_seconds(self.bucket_ns(steps));
                left -= count;
            }
            // No frame counts as 0 steps, so this cannot wrap.
            steps = self.histogram.lowest_equivalent(steps) - 1;
        }
        slowest as f64 / seconds
    }
}

pub(super) struct Surface {
    pub run: FrameTimes,
    /// Since the last reset.
    pub window: FrameTimes,
    /// The same without the frames that followed a rest.
    pub active_window: FrameTimes,
    pub active_run: FrameRate,
    pub stretches: Stretches,
    pub rest_ns: u64,
    /// The part of that which was freezes, each followed by a rest.
    pub frozen_ns: u64,
    window_start_ns: u64,
    recent: VecDeque<Frame>,
    latest: Frame,
    pub hitches: Hitches,
    pub limits: Tenures,
}

impl Surface {
    pub fn new(window_start_ns: u64) -> Self {
        Self {
            run: FrameTimes::new(),
            window: FrameTimes::new(),
            active_window: FrameTimes::new(),
            active_run: FrameRate::default(),
            stretches: Stretches::default(),
            rest_ns: 0,
            frozen_ns: 0,
            window_start_ns,
            recent: VecDeque::new(),
            latest: Frame::default(),
            hitches: Hitches::default(),
            limits: Tenures::default(),
        }
    }

    pub fn push(&mut self, frame: &Frame, rest_ns: u64) {
        self.run.push(frame.duration_ns);
        self.stretches.add(frame.duration_ns);
        self.rest_ns = self.rest_ns.saturating_add(rest_ns);
        let active_ns = if rest_ns == 0 { frame.duration_ns } else { 0 };
        self.active_run.add(active_ns);
        if frame.start_ns() >= self.window_start_ns {
            self.window.push(frame.duration_ns);
            self.active_window.push(active_ns);
        }
        if self.recent.len() == MAX_RECENT_FRAMES {
            self.recent.pop_front();
        }
        if frame.duration_ns > 0 {
            self.recent.push_back(*frame);
        }
        self.latest = *frame;
        self.hitches.push_frame(frame, rest_ns);
    }

    pub fn active_statistics(&self) -> FrameStatistics {
        // They are the same frames until there is a rest, and a histogram is slow to search.
        let has_rested = self.active_window.rate != self.window.rate;
        if has_rested { &self.active_window } else { &self.window }.statistics()
    }

    pub fn reset_window(&mut self, start_ns: u64) {
        (self.window, self.active_window) = (FrameTimes::new(), FrameTimes::new());
        self.window_start_ns = start_ns;
        self.hitches.reset_window(start_ns);
    }

    /// Keeps a frame that is longer than the window for as long again, so that a very slow app
    /// does not read as stopped between its frames.
    pub fn forget_before(&mut self, start_ns: u64) {
        while let Some(oldest) = self.recent.front() {
            let grace_ns = if self.recent.len() == 1 { oldest.duration_ns } else { 0 };
            if oldest.end_ns.saturating_add(grace_ns) > start_ns {
                break;
            }
            self.recent.pop_front();
        }
    }

    pub fn recent(&self) -> &VecDeque<Frame> {
        &self.recent
    }

    pub fn latest(&self) -> &Frame {
        &self.latest
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::clock::MILLISECOND_NS;

    fn statistics(durations_ns: impl IntoIterator<Item = u64>) -> FrameStatistics {
        let mut times = FrameTimes::new();
        durations_ns.into_iter().for_each(|duration_ns| times.push(duration_ns));
        times.statistics()
    }

    #[test]
    fn fps_is_frames_over_time_and_not_a_mean_of_rates() {
        let alternating = [10 * MILLISECOND_NS, 30 * MILLISECOND_NS].repeat(50);
        assert_eq!(statistics(alternating).fps, Some(50.0));
    }

    #[test]
    fn one_present_gives_no_figure() {
        assert_eq!(statistics([]), FrameStatistics::default());
        assert_eq!(statistics([0]), FrameStatistics { frames: 1, ..FrameStatistics::default() });
    }

    proptest! {
        #![proptest_config(tilescope_testkit::seeded())]

        #[test]
        fn figures_match_a_sorted_list(
            mut durations_ns in prop::sample::select(vec![1usize, 2, 100, 101, 1000])
                .prop_flat_map(|count| prop::collection::vec(50_000..900_000_000u64, count))
        ) {
            let found = statistics(durations_ns.clone());
            durations_ns.sort_unstable();
            let count = durations_ns.len();
            let rank_ms = |percent: usize| to_ms(durations_ns[(count * percent).div_ceil(100) - 1]);
            let slowest = &durations_ns[count - count.div_ceil(100)..];
            for (figure, expected) in [
                (found.p50_ms, rank_ms(50)),
                (found.p99_ms, rank_ms(99)),
                (found.max_ms, rank_ms(100)),
                (found.low_1pct_fps, slowest.len() as f64 / to_seconds(slowest.iter().sum())),
            ] {
                prop_assert!((figure.unwrap() / expected - 1.0).abs() < 0.003);
            }
        }
    }
}
