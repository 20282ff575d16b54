//! Turns a growing total of busy time into a load.

use super::Value;
use crate::clock::SECOND_NS;

/// Work is often booked when it ends, so one window can be given more than its length. Up to this
/// much is carried into the next windows; more than that is not work, but a fault.
const MAX_BACKLOG_NS: u64 = 5 * SECOND_NS;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BusyMeter {
    backlog_ns: u64,
}

impl BusyMeter {
    /// The load in percent, given the busy time that was booked in a window.
    pub fn load_pct(&mut self, booked_ns: u64, window_ns: u64) -> Value {
        if booked_ns > window_ns.saturating_add(MAX_BACKLOG_NS) {
            self.backlog_ns = 0;
            return Err("the driver reported an impossible busy time".into());
        }
        let owed_ns = self.backlog_ns.saturating_add(booked_ns);
        let busy_ns = owed_ns.min(window_ns);
        // Only what this window overbooked is carried on, unless a long job is still being paid.
        self.backlog_ns = (owed_ns - busy_ns).min(self.backlog_ns.max(booked_ns));
        if window_ns == 0 {
            return Err("no time has passed since the last reading".into());
        }
        Ok(100.0 * busy_ns as f64 / window_ns as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_job_is_spread_over_the_following_windows() {
        let mut meter = BusyMeter::default();
        let loads = [250, 0, 0, 0].map(|booked_ns| meter.load_pct(booked_ns, 100).unwrap());
        assert_eq!(loads, [100.0, 100.0, 50.0, 0.0]);
    }

    #[test]
    fn steady_overbooking_builds_no_debt() {
        let mut meter = BusyMeter::default();
        assert!((0..1000).all(|_| meter.load_pct(150, 100) == Ok(100.0)));
        let loads = [0, 0, 0].map(|booked_ns| meter.load_pct(booked_ns, 100).unwrap());
        assert_eq!(loads, [100.0, 50.0, 0.0]);
    }

    #[test]
    fn a_backlog_does_not_wrap_a_huge_total() {
        let mut meter = BusyMeter::default();
        assert_eq!(meter.load_pct(250, 100), Ok(100.0));
        assert_eq!(meter.load_pct(u64::MAX, u64::MAX), Ok(100.0));
    }

    #[test]
    fn an_impossible_time_is_a_gap_and_the_next_is_right() {
        let mut meter = BusyMeter::default();
        assert!(meter.load_pct(2566 * SECOND_NS, SECOND_NS).is_err());
        assert_eq!(meter.load_pct(SECOND_NS / 4, SECOND_NS), Ok(25.0));
    }
}
