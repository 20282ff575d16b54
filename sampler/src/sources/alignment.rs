//! Measures how far another clock is from ours.
//!
//! An event happens before it is read, so the smallest difference between the two times is the
//! offset, plus the shortest delay in delivery.

use crate::clock::{MILLISECOND_NS, SECOND_NS};

/// A smaller offset cannot be told from the delay, so the clocks are taken to be the same.
const SAME_CLOCK_NS: std::ops::Range<i64> = 0..12 * MILLISECOND_NS as i64;
/// The smallest difference is forgotten after one to two of these, to follow drift.
const MEMORY_NS: u64 = 5 * SECOND_NS;
/// A larger change is a bogus time, unless it lasts.
const MAX_DRIFT_NS: u64 = SECOND_NS;
const READS_TO_ACCEPT_A_STEP: u32 = 3;

#[derive(Debug, Default)]
pub(super) struct Alignment {
    /// In the previous and the current stretch of time.
    smallest_ns: Option<[i64; 2]>,
    stretch_start_ns: u64,
    /// A new difference, and how many reads in a row have shown it.
    step: Option<(i64, u32)>,
}

impl Alignment {
    /// Takes the times of events that were all read by `now_ns`, in the order in which they came.
    pub fn observe(&mut self, now_ns: u64, times_ns: impl Iterator<Item = i64> + Clone) {
        let differences = times_ns.map(|time_ns| now_ns as i64 - time_ns);
        let Some(latest) = differences.clone().last() else { return };
        let is_near = |a: i64, b: i64| a.abs_diff(b) <= MAX_DRIFT_NS;
        let [previous, current] = self.smallest_ns.unwrap_or([latest; 2]);
        if let Some(smallest) = differences.filter(|it| is_near(*it, previous.min(current))).min() {
            self.step = None;
            self.smallest_ns = Some([previous, current.min(smallest)]);
            if now_ns >= self.stretch_start_ns + MEMORY_NS {
                (self.smallest_ns, self.stretch_start_ns) = (Some([current, smallest]), now_ns);
            }
            return;
        }
        let (step_ns, reads) = self.step.filter(|it| is_near(it.0, latest)).unwrap_or((latest, 0));
        self.step = Some((step_ns.min(latest), reads + 1));
        if reads + 1 >= READS_TO_ACCEPT_A_STEP {
            self.smallest_ns = self.step.take().map(|(step_ns, _)| [step_ns; 2]);
        }
    }

    /// What must be added to the other clock's times.
    pub fn offset_ns(&self) -> i64 {
        let smallest_ns = self.smallest_ns.map_or(0, |[previous, current]| previous.min(current));
        if SAME_CLOCK_NS.contains(&smallest_ns) { 0 } else { smallest_ns }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: i64 = MILLISECOND_NS as i64;

    fn observe(alignment: &mut Alignment, now_ms: i64, time_ms: i64) -> i64 {
        alignment.observe((now_ms * MS) as u64, [time_ms * MS].into_iter());
        alignment.offset_ns() / MS
    }

    #[test]
    fn a_bogus_time_is_ignored_and_a_lasting_step_is_followed() {
        let mut alignment = Alignment::default();
        assert_eq!(observe(&mut alignment, 90_000, 39_993), 50_007);
        assert_eq!(observe(&mut alignment, 90_010, 40_010), 50_000);
        assert_eq!(observe(&mut alignment, 90_020, 2_566_000), 50_000);
        assert_eq!(observe(&mut alignment, 90_030, 40_025), 50_000);
        let stepped = [90_040, 90_050, 90_060].map(|ms| observe(&mut alignment, ms, ms - 3));
        assert_eq!(stepped, [50_000, 50_000, 0]);
    }

    #[test]
    fn drift_is_followed_in_both_directions() {
        for ms_per_second in [-1, 1] {
            let mut alignment = Alignment::default();
            for second in 1000..1100 {
                let truth_ms = 5000 + second * ms_per_second;
                let found_ms = observe(&mut alignment, second * 1000, second * 1000 - truth_ms);
                assert!((found_ms - truth_ms).abs() <= 10, "{found_ms} for {truth_ms}");
            }
        }
    }
}
