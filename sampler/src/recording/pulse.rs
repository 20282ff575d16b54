//! When each surface last presented, for the thread that watches for late frames.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

#[derive(Debug)]
struct Slot {
    /// 0 while it is free.
    tid: AtomicU32,
    present_ns: AtomicU64,
    duration_ns: AtomicU64,
    number: AtomicU64,
}

static SLOTS: [Slot; 16] = [const {
    Slot {
        tid: AtomicU32::new(0),
        present_ns: AtomicU64::new(0),
        duration_ns: AtomicU64::new(0),
        number: AtomicU64::new(0),
    }
}; _];

/// One surface's slot, for as long as one thread presents it.
#[derive(Debug)]
pub(super) struct Pulse(&'static Slot);

impl Pulse {
    pub fn claim(tid: u32) -> Option<Self> {
        SLOTS.iter().find(|it| it.tid.compare_exchange(0, tid, Acquire, Relaxed).is_ok()).map(Self)
    }

    pub fn beat(&self, present_ns: u64, duration_ns: u64, number: u64) {
        self.0.number.store(number, Relaxed);
        self.0.duration_ns.store(duration_ns, Relaxed);
        self.0.present_ns.store(present_ns, Release);
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        self.beat(0, 0, 0);
        self.0.tid.store(0, Release);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Beat {
    pub present_ns: u64,
    pub duration_ns: u64,
    pub number: u64,
    pub tid: u32,
}

/// The latest present of each surface that exists.
pub(crate) fn beats() -> impl Iterator<Item = Beat> {
    let read = |slot: &Slot| Beat {
        tid: slot.tid.load(Relaxed),
        present_ns: slot.present_ns.load(Acquire),
        duration_ns: slot.duration_ns.load(Relaxed),
        number: slot.number.load(Relaxed),
    };
    SLOTS.iter().map(read).filter(|beat| beat.tid != 0 && beat.present_ns != 0)
}

/// The latest present of one thread, on any surface.
pub(crate) fn latest_beat(tid: u32) -> Option<Beat> {
    beats().filter(|beat| beat.tid == tid).max_by_key(|beat| beat.present_ns)
}
