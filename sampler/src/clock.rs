//! One monotonic nanosecond clock, and the cheaper raw ticks that recording uses in its place.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

use crate::os;

pub const MILLISECOND_NS: u64 = 1_000_000;
pub const SECOND_NS: u64 = 1_000_000_000;

/// How many low bits of a tick count a recorded event keeps.
pub(crate) const TICK_BITS: u32 = 52;

const FRACTION_BITS: u32 = 44;

const UNDECIDED: u8 = 0;
const MONOTONIC: u8 = 1;
const HARDWARE: u8 = 2;
const SCRIPTED: u8 = 3;

static MODE: AtomicU8 = AtomicU8::new(UNDECIDED);
static SCRIPTED_NS: AtomicU64 = AtomicU64::new(0);

static TICKS_PER_MS: AtomicU64 = AtomicU64::new(MILLISECOND_NS);

/// Roughly, as the sampler last measured it.
#[inline]
pub fn ticks_per_ms() -> u64 {
    TICKS_PER_MS.load(Relaxed)
}

pub fn now_ns() -> u64 {
    if MODE.load(Relaxed) == SCRIPTED { SCRIPTED_NS.load(Relaxed) } else { os::monotonic_ns() }
}

/// The time on the calendar, which may jump.
pub fn unix_ns() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64
}

#[inline(always)]
pub fn ticks() -> u64 {
    if MODE.load(Relaxed) == HARDWARE {
        return os::hardware_ticks();
    }
    std::hint::cold_path();
    now_ns()
}

/// Stops the clock at `now_ns` for the whole process. For tests, which then move it themselves.
pub fn script(now_ns: u64) {
    SCRIPTED_NS.store(now_ns, Relaxed);
    MODE.store(SCRIPTED, Relaxed);
}

pub fn to_ms(duration_ns: u64) -> f64 {
    duration_ns as f64 / MILLISECOND_NS as f64
}

pub fn to_seconds(duration_ns: u64) -> f64 {
    duration_ns as f64 / SECOND_NS as f64
}

/// Uses the processor's counter only if the kernel keeps its own time by it.
pub(crate) fn choose_ticks() {
    if MODE.load(Relaxed) != UNDECIDED {
        return;
    }
    let source = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    let trusted = std::fs::read_to_string(source)
        .is_ok_and(|name| matches!(name.trim(), "tsc" | "arch_sys_counter"));
    let mode = if trusted { HARDWARE } else { MONOTONIC };
    let _ = MODE.compare_exchange(UNDECIDED, mode, Relaxed, Relaxed);
}

/// Converts ticks to nanoseconds between the two latest readings of both clocks, so that no
/// calibration is needed and no error builds up.
#[derive(Debug)]
pub(crate) struct TickMap {
    ticks: u64,
    now_ns: u64,
    /// With [`FRACTION_BITS`]. Floating point would be a third of the sampler's work on a block.
    ns_per_tick: u64,
    /// Where the slope was last measured from.
    base: (u64, u64),
    measured: bool,
}

impl TickMap {
    pub fn new() -> Self {
        Self::starting_at(read_both())
    }

    fn starting_at((ticks, now_ns): (u64, u64)) -> Self {
        Self {
            ticks,
            now_ns,
            ns_per_tick: 1 << FRACTION_BITS,
            base: (ticks, now_ns),
            measured: false,
        }
    }

    /// Call after noting which events to convert, so that all of them lie in the past.
    pub fn advance(&mut self) {
        self.advance_to(read_both());
        TICKS_PER_MS.store((MILLISECOND_NS << FRACTION_BITS) / self.ns_per_tick.max(1), Relaxed);
    }

    fn advance_to(&mut self, (ticks, now_ns): (u64, u64)) {
        let elapsed_ticks = ticks.wrapping_sub(self.base.0) as i64;
        let elapsed_ns = now_ns.saturating_sub(self.base.1);
        let long_enough = elapsed_ns >= MILLISECOND_NS;
        if elapsed_ticks > 0 && (long_enough || !self.measured) {
            let ratio = (u128::from(elapsed_ns) << FRACTION_BITS) / elapsed_ticks as u128;
            self.ns_per_tick = ratio.try_into().unwrap_or(u64::MAX);
            self.measured = long_enough;
        }
        if long_enough {
            self.base = (ticks, now_ns);
        }
        (self.ticks, self.now_ns) = (ticks, now_ns);
    }

    pub fn now_ns(&self) -> u64 {
        self.now_ns
    }

    /// Never later than the last reading. Only the low [`TICK_BITS`] of `ticks` count.
    #[inline(always)]
    pub fn to_ns(&self, ticks: u64) -> u64 {
        const SPARE_BITS: u32 = u64::BITS - TICK_BITS;
        let age_ticks = (self.ticks.wrapping_sub(ticks) << SPARE_BITS) as i64 >> SPARE_BITS;
        let age = u128::from(age_ticks.max(0) as u64) * u128::from(self.ns_per_tick);
        let age_ns = (age + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS;
        self.now_ns.saturating_sub(age_ns as u64)
    }
}

/// Ticks and nanoseconds at one instant: the tightest of three tries, as one may be preempted.
fn read_both() -> (u64, u64) {
    let attempt = || {
        let (before, now_ns, after) = (ticks(), now_ns(), ticks());
        (after.wrapping_sub(before), (before, now_ns))
    };
    attempt().min(attempt()).min(attempt()).1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_convert_across_the_wrap_of_their_stored_bits() {
        let wrap = 1 << TICK_BITS;
        let mut map = TickMap::starting_at((wrap - 30_000_000, SECOND_NS));
        map.advance_to((wrap + 30_000_000, SECOND_NS + 20 * MILLISECOND_NS));
        assert_eq!(map.to_ns(wrap - 15_000_000), SECOND_NS + 5 * MILLISECOND_NS);
        assert_eq!(map.to_ns(15_000_000), SECOND_NS + 15 * MILLISECOND_NS);
    }

    #[test]
    fn a_counter_that_jumps_during_suspend_stays_inside_its_interval() {
        let mut map = TickMap::starting_at((1_000, SECOND_NS));
        map.advance_to((1 << 45, SECOND_NS + 100 * MILLISECOND_NS));
        assert!((SECOND_NS..SECOND_NS + 100).contains(&map.to_ns(2_000)));
    }

    #[test]
    fn a_counter_that_stalls_or_steps_back_gives_no_future_time() {
        let mut map = TickMap::starting_at((9_000_000, SECOND_NS));
        map.advance_to((9_000_000, 2 * SECOND_NS));
        map.advance_to((5, 3 * SECOND_NS));
        assert_eq!(map.to_ns(9_000_001), 3 * SECOND_NS);
    }
}
