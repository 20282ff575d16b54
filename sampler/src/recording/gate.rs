//! Whether to record, in one word that C's header reads too.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use crate::COMPILED_IN;

const SWITCHED_OFF: u32 = 1;
const IN_TRIALS: u32 = 2;
const NO_SAMPLER: u32 = 1 << 8;
/// The bits from here up count the threads that may have a C block open.
const ONE_HOLDER: u32 = 1 << 9;

/// The reasons not to record. A C app skips both calls of a block while this is from 1 to 255, and
/// that is compiled into it for good.
pub static GATE: AtomicU32 = AtomicU32::new(NO_SAMPLER);
static HAS_BEEN_OFF: AtomicBool = AtomicBool::new(false);

fn set_obstacle(obstacle: u32, is_present: bool) {
    if is_present {
        HAS_BEEN_OFF.fetch_or(obstacle != NO_SAMPLER, Relaxed);
        GATE.fetch_or(obstacle, Relaxed);
    } else {
        GATE.fetch_and(!obstacle, Relaxed);
    }
}

/// Whether blocks, counters and marks are being recorded.
#[inline(always)]
pub fn is_recording() -> bool {
    COMPILED_IN && GATE.load(Relaxed) & (ONE_HOLDER - 1) == 0
}

/// The header's test, for the programs that make the calls all the same.
#[inline(always)]
pub fn may_skip_blocks() -> bool {
    (1..NO_SAMPLER).contains(&GATE.load(Relaxed))
}

/// Switches blocks, counters, marks and driver calls on or off. Frames and loads go on.
pub fn set_recording(on: bool) {
    set_obstacle(SWITCHED_OFF, !on);
}

/// The frames of an explanation count toward nothing.
pub fn set_in_trials(on: bool) {
    set_obstacle(IN_TRIALS, on);
}

/// If so, an end with no begin may be that of a block which C skipped.
pub fn has_been_off() -> bool {
    HAS_BEEN_OFF.load(Relaxed)
}

#[inline]
pub fn is_sampling() -> bool {
    COMPILED_IN && GATE.load(Relaxed) & NO_SAMPLER == 0
}

pub(crate) fn set_sampling(on: bool) {
    set_obstacle(NO_SAMPLER, !on);
}

/// Until the calling thread lets go, no call of C's is skipped.
pub(super) fn hold() {
    GATE.fetch_add(ONE_HOLDER, Relaxed);
}

pub(super) fn let_go() {
    GATE.fetch_sub(ONE_HOLDER, Relaxed);
}
