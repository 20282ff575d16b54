//! How often the sampler wakes. It dozes while the app is idle and nobody watches.

use std::time::{Duration, Instant};

/// Rings are drained more often, within these bounds, the faster they fill.
const DRAIN_INTERVAL: std::ops::RangeInclusive<Duration> =
    Duration::from_millis(2)..=Duration::from_millis(100);
const DRAIN_AT_FILL: f64 = 0.4;
/// Longer than it takes to find a freeze.
const QUIET_BEFORE_DOZING: Duration = Duration::from_secs(3);
const DOZING_DRAIN_INTERVAL: Duration = Duration::from_secs(2);
const DOZING_PERIOD: Duration = Duration::from_secs(10);

/// Events come in a burst each frame, so an empty ring says little, and the pace slackens slowly.
fn next_drain_interval(interval: Duration, elapsed: Duration, fill: f64) -> Duration {
    const GROWTH: f64 = 1.125;
    // A drain that a period's end brought early may have caught a whole burst all the same.
    let until_due = elapsed.max(interval).mul_f64(DRAIN_AT_FILL / fill.max(1e-3));
    until_due.min(interval.mul_f64(GROWTH)).clamp(*DRAIN_INTERVAL.start(), *DRAIN_INTERVAL.end())
}

pub(super) struct Pace {
    pub drain_interval: Duration,
    last_drain: Instant,
    period_start: Instant,
    /// When the app last did something, or somebody watched.
    stirred: Instant,
    /// Whether a long sleep was planned in this batch. A stop of the process is none.
    has_dozed: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Due {
    Drain,
    EndOfPeriod,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        let drain_interval = *DRAIN_INTERVAL.start();
        Self { drain_interval, last_drain: now, period_start: now, stirred: now, has_dozed: false }
    }

    pub fn stir(&mut self, now: Instant) {
        self.stirred = now;
    }

    pub fn is_dozing(&self) -> bool {
        self.last_drain > self.stirred + QUIET_BEFORE_DOZING
    }

    pub fn next(&mut self, period: Duration, has_rings: bool) -> (Due, Instant) {
        self.has_dozed |= self.is_dozing();
        let (period, interval) = match self.is_dozing() {
            true => (DOZING_PERIOD.max(period), DOZING_DRAIN_INTERVAL),
            false => (period, self.drain_interval),
        };
        let (drain, period_end) = (self.last_drain + interval, self.period_start + period);
        // A drain that falls just before the period's end is not worth its own wake-up.
        match has_rings && drain + interval / 4 < period_end {
            true => (Due::Drain, drain),
            false => (Due::EndOfPeriod, period_end),
        }
    }

    /// The period of the batch that ends now. The analysis takes one that is far longer than its
    /// period for a stop of the whole process.
    pub fn end_batch(&mut self, period: Duration) -> Duration {
        if std::mem::take(&mut self.has_dozed) { DOZING_PERIOD.max(period) } else { period }
    }

    /// `fill` is that of the fullest ring, from 0 to 1.
    pub fn note_drain(&mut self, now: Instant, fill: f64) {
        let elapsed = now - std::mem::replace(&mut self.last_drain, now);
        self.drain_interval = next_drain_interval(self.drain_interval, elapsed, fill);
    }

    pub fn begin_period(&mut self, due: Instant, now: Instant, period: Duration) {
        // After a stall, go on from now rather than catch up in a burst.
        self.period_start = if now - due > period / 2 { now } else { due };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Duration = Duration::from_millis(100);

    #[test]
    fn a_quiet_app_is_looked_at_every_two_seconds_and_a_stir_ends_the_period_at_once() {
        let start = Instant::now();
        let (mut pace, mut wakes) = (Pace::new(start), Vec::new());
        while wakes.last().is_none_or(|at| *at < start + Duration::from_secs(26)) {
            let (due, at) = pace.next(PERIOD, true);
            pace.note_drain(at, 0.0);
            if due == Due::EndOfPeriod {
                pace.begin_period(at, at, PERIOD);
            }
            wakes.push(at);
        }
        let late = wakes.iter().filter(|at| **at > start + Duration::from_secs(4));
        assert_eq!(late.count(), 12);
        let now = *wakes.last().unwrap() + PERIOD;
        pace.stir(now);
        let (due, at) = pace.next(PERIOD, true);
        assert!(due == Due::EndOfPeriod && at < now && !pace.is_dozing());
    }

    #[test]
    fn a_stop_of_the_process_is_no_doze() {
        let start = Instant::now();
        let mut pace = Pace::new(start);
        pace.next(PERIOD, true);
        let resumed = start + 2 * QUIET_BEFORE_DOZING;
        pace.note_drain(resumed, 0.0);
        pace.stir(resumed);
        assert_eq!(pace.end_batch(PERIOD), PERIOD);
    }

    #[test]
    fn steady_bursts_never_fill_a_ring_and_small_ones_are_drained_once_a_period() {
        let settled = |burst_fill: f64, frame: Duration| {
            let (mut now, mut interval) = (Duration::ZERO, *DRAIN_INTERVAL.start());
            while now < Duration::from_secs(20) {
                let bursts_by = |time: Duration| time.div_duration_f64(frame).floor();
                let fill = burst_fill * (bursts_by(now + interval) - bursts_by(now));
                assert!(fill < 0.93, "{fill} full after {now:?} of {burst_fill} each {frame:?}");
                now += interval;
                interval = next_drain_interval(interval, interval, fill);
            }
            interval
        };
        for burst_fill in [0.1, 0.2, 0.3, 0.45, 0.61, 0.9] {
            settled(burst_fill, Duration::from_micros(16_667));
            settled(burst_fill, Duration::from_micros(33_333));
        }
        assert_eq!(settled(0.06, Duration::from_micros(16_667)), PERIOD);
    }
}
