//! When the next frames are inspected.

use tilescope_sampler::clock::SECOND_NS;
use tilescope_sampler::display::{self, View};

const INTERVAL_NS: u64 = 2 * SECOND_NS;
/// The interval grows until inspections take at most one part in this many of the thread's time.
const TIME_PER_COST: u64 = 1000;
/// The frames before each of the first inspections, so that a short run has some.
const EARLY_GAPS: [u32; 5] = [1, 8, 24, 96, 384];

#[derive(Default)]
pub struct Schedule {
    inspections: usize,
    frames_since: u32,
    last_ns: u64,
    due_ns: u64,
}

impl Schedule {
    /// Call it at the end of each frame that was not inspected.
    #[inline]
    pub fn is_due(&mut self, now_ns: u64) -> bool {
        self.frames_since = self.frames_since.saturating_add(1);
        // One who has the panels open is waiting for the result of a change.
        now_ns >= self.due_ns
            || now_ns >= self.last_ns + INTERVAL_NS && display::view() == View::Full
            || EARLY_GAPS.get(self.inspections).is_some_and(|it| self.frames_since >= *it)
    }

    pub fn note_inspection(&mut self, now_ns: u64, cost_ns: u64) {
        let due_ns = now_ns.saturating_add(
            INTERVAL_NS.max(cost_ns.saturating_mul(TIME_PER_COST)).min(30 * INTERVAL_NS),
        );
        *self = Self {
            inspections: self.inspections.saturating_add(1),
            frames_since: 0,
            last_ns: now_ns,
            due_ns,
        };
    }
}

#[cfg(test)]
mod tests {
    use tilescope_sampler::clock::MILLISECOND_NS;

    use super::*;

    #[test]
    fn dear_inspections_come_less_often() {
        let count_in_ten_minutes = |cost_ns| {
            let mut schedule = Schedule::default();
            for now_ns in (0..60_000).map(|frame| frame * 10 * MILLISECOND_NS) {
                if schedule.is_due(now_ns) {
                    schedule.note_inspection(now_ns, cost_ns);
                }
            }
            schedule.inspections
        };
        assert_eq!([MILLISECOND_NS, 20 * MILLISECOND_NS].map(count_in_ten_minutes), [303, 34]);
    }
}
