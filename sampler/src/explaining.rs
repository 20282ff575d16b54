//! Whether an explanation is wanted or under way. It is one atomic word, which any thread may
//! change and the render thread reads without a lock.

use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

use crate::clock::SECOND_NS;

/// The most time from the first trial to the result.
pub const BUDGET_NS: u64 = 9 * SECOND_NS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Idle,
    Asked,
    Running,
    Cancelled,
}

/// The explanation's number, then two bits of stage.
static STATE: AtomicU32 = AtomicU32::new(0);
/// The surface that may take up a request, or 0 for any.
static SURFACE: AtomicU32 = AtomicU32::new(0);
static PROGRESS_PCT: AtomicU8 = AtomicU8::new(0);

fn unpack(word: u32) -> (u32, Stage) {
    let stages = [Stage::Idle, Stage::Asked, Stage::Running, Stage::Cancelled];
    (word >> 2, stages[word as usize & 3])
}

/// Returns the new number, if `change` gave one.
fn update(change: impl Fn(u32, Stage) -> Option<(u32, Stage)>) -> Option<u32> {
    let packed = |word| {
        let (number, stage) = unpack(word);
        change(number, stage).map(|(number, stage)| number << 2 | stage as u32)
    };
    STATE.fetch_update(Relaxed, Relaxed, packed).ok().and_then(packed).map(|word| word >> 2)
}

pub(crate) fn state() -> (u32, Stage) {
    unpack(STATE.load(Relaxed))
}

/// Returns false if one is under way already.
pub(crate) fn ask() -> bool {
    update(|number, stage| (stage == Stage::Idle).then_some((number + 1, Stage::Asked))).is_some()
}

/// Whether an explanation has been asked for, and its result is not yet in the summary.
pub fn is_explaining() -> bool {
    state().1 != Stage::Idle
}

/// Ends the explanation that is under way, if one is. Any thread may call this.
pub fn cancel_explanation() {
    update(|number, stage| (stage != Stage::Idle).then_some((number, Stage::Cancelled)));
}

pub(crate) fn end() {
    update(|number, _| Some((number, Stage::Idle)));
    PROGRESS_PCT.store(0, Relaxed);
}

pub(crate) fn prefer_surface(surface: u32) {
    SURFACE.store(surface, Relaxed);
}

pub(crate) fn progress_pct() -> u8 {
    PROGRESS_PCT.load(Relaxed)
}

/// Whether the app's frames are trials now.
#[inline]
pub fn is_running() -> bool {
    STATE.load(Relaxed) & 3 == Stage::Running as u32
}

/// One render thread's right to make trials.
#[derive(Debug)]
pub struct Claim {
    pub number: u32,
}

impl Claim {
    #[inline]
    pub fn take(surface: u32) -> Option<Self> {
        let is_asked = STATE.load(Relaxed) & 3 == Stage::Asked as u32;
        if !is_asked || ![0, surface].contains(&SURFACE.load(Relaxed)) {
            return None;
        }
        update(|number, stage| (stage == Stage::Asked).then_some((number, Stage::Running)))
            .map(|number| Self { number })
    }

    pub fn still_holds(&self) -> bool {
        state() == (self.number, Stage::Running)
    }

    pub fn report_progress(&self, pct: u8) {
        PROGRESS_PCT.store(pct, Relaxed);
    }
}
