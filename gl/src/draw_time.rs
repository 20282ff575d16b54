//! The CPU time that a thread spends inside draw calls, which on llvmpipe is the tiler's.
//!
//! The thread's CPU clock costs more to read than a small draw. But a thread that loses its core
//! is seldom back as soon, so a short draw or pause is taken to be all CPU time, and the clock is
//! read only after a long one.

use tilescope_sampler::clock::{self, MILLISECOND_NS};
use tilescope_sampler::os;

/// This share of a millisecond is long. It is well under a scheduler's time slice.
const LONG_PER_MS: u64 = 4;

pub trait Clocks {
    fn ticks(&self) -> u64;
    fn ticks_per_ms(&self) -> u64;
    fn thread_cpu_ns(&self) -> u64;

    fn to_ns(&self, ticks: u64) -> u64 {
        ticks.saturating_mul(MILLISECOND_NS) / self.ticks_per_ms().max(1)
    }
}

pub struct RealClocks;

impl Clocks for RealClocks {
    #[inline]
    fn ticks(&self) -> u64 {
        clock::ticks()
    }

    #[inline]
    fn ticks_per_ms(&self) -> u64 {
        clock::ticks_per_ms()
    }

    fn thread_cpu_ns(&self) -> u64 {
        os::thread_cpu_ns()
    }
}

#[derive(Default)]
pub struct DrawTime {
    /// Both clocks at the last reading. The thread has not been away since.
    read_ticks: u64,
    read_cpu_ns: u64,
    last_end_ticks: Option<u64>,
    short_ticks: u64,
    long_ns: u64,
}

impl DrawTime {
    /// Returns the ticks at which the draw starts.
    #[inline]
    pub fn begin(&mut self, clocks: &impl Clocks) -> u64 {
        let ticks = clocks.ticks();
        match self.last_end_ticks {
            Some(end_ticks) if is_short(end_ticks, ticks, clocks) => ticks,
            _ => self.read(clocks),
        }
    }

    /// Returns whether so much time has built up that it should be taken.
    #[inline]
    pub fn end(&mut self, start_ticks: u64, end_ticks: u64, clocks: &impl Clocks) -> bool {
        self.last_end_ticks = Some(end_ticks);
        if is_short(start_ticks, end_ticks, clocks) {
            self.short_ticks += end_ticks.wrapping_sub(start_ticks);
            return self.short_ticks > clocks.ticks_per_ms();
        }
        let before_draw_ns = clocks.to_ns(start_ticks.saturating_sub(self.read_ticks));
        let start_cpu_ns = self.read_cpu_ns.saturating_add(before_draw_ns);
        self.read(clocks);
        self.long_ns += self.read_cpu_ns.saturating_sub(start_cpu_ns);
        true
    }

    /// For several short draws with short pauses.
    pub fn add_short(&mut self, inside_ticks: u64, end_ticks: u64) {
        self.last_end_ticks = Some(end_ticks);
        self.short_ticks += inside_ticks;
    }

    #[cold]
    fn read(&mut self, clocks: &impl Clocks) -> u64 {
        (self.read_cpu_ns, self.read_ticks) = (clocks.thread_cpu_ns(), clocks.ticks());
        self.read_ticks
    }

    pub fn take_ns(&mut self, clocks: &impl Clocks) -> u64 {
        std::mem::take(&mut self.long_ns) + clocks.to_ns(std::mem::take(&mut self.short_ticks))
    }
}

#[inline]
fn is_short(from_ticks: u64, to_ticks: u64, clocks: &impl Clocks) -> bool {
    to_ticks.wrapping_sub(from_ticks) < clocks.ticks_per_ms() / LONG_PER_MS
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use proptest::prelude::*;

    use super::*;

    /// A thread whose counter ticks three times a nanosecond.
    #[derive(Default)]
    struct Thread {
        wall_ns: Cell<u64>,
        cpu_ns: Cell<u64>,
        readings: Cell<u32>,
    }

    impl Thread {
        fn spend(&self, (running_ns, away_ns): (u64, u64)) {
            self.cpu_ns.update(|ns| ns + running_ns);
            self.wall_ns.update(|ns| ns + running_ns + away_ns);
        }

        /// The time found in draws, given each one's pause before it and its own length.
        fn draw_ns(&self, draws: &[[(u64, u64); 2]]) -> u64 {
            let mut time = DrawTime::default();
            for [pause, draw] in draws {
                self.spend(*pause);
                let start_ticks = time.begin(self);
                self.spend(*draw);
                time.end(start_ticks, self.ticks(), self);
            }
            time.take_ns(self)
        }
    }

    impl Clocks for Thread {
        fn ticks(&self) -> u64 {
            3 * self.wall_ns.get()
        }

        fn ticks_per_ms(&self) -> u64 {
            3 * MILLISECOND_NS
        }

        fn thread_cpu_ns(&self) -> u64 {
            self.readings.update(|count| count + 1);
            self.cpu_ns.get()
        }
    }

    fn stretch() -> impl Strategy<Value = (u64, u64)> {
        (prop_oneof![0..5_000u64, 0..900_000u64], prop_oneof![Just(0), 250_000..9_000_000u64])
    }

    proptest! {
        #![proptest_config(tilescope_testkit::seeded())]

        #[test]
        fn time_away_from_the_core_and_between_draws_is_left_out(
            draws in prop::collection::vec([stretch(), stretch()], 0..40),
        ) {
            let running_ns: u64 = draws.iter().map(|[_, (running_ns, _)]| running_ns).sum();
            prop_assert_eq!(Thread::default().draw_ns(&draws), running_ns);
        }
    }

    #[test]
    fn a_run_of_small_draws_reads_the_cpu_clock_once() {
        let thread = Thread::default();
        assert_eq!(thread.draw_ns(&[[(100, 0), (900, 0)]; 300]), 270_000);
        assert_eq!(thread.readings.get(), 1);
    }
}
