//! The rings, and each thread's hold on one of them.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use super::ring::{self, Ring, Writer};
use super::wire::{self, tag};
use super::{alarm, gate};
use crate::model::{MAX_DEPTH, MAX_TEXT_BYTES};
use crate::{clock, os, pvrtune};

pub const MAX_THREADS: usize = 128;
/// Further rings, for threads that present frames, however many others record.
const PRESENTERS: usize = 16;
/// A thread whose ring is full goes on in another. This many full ones may wait for the sampler.
const MAX_LEFT: usize = 16;
pub(super) const RINGS: usize = MAX_THREADS + PRESENTERS + MAX_LEFT;
pub(super) const RING_WORDS: usize = 1 << 16;

/// Room that each kind of event leaves free: a block can always end and a ring be left, and a flood of blocks does
/// not cost the frames.
pub(super) const SPARE_AFTER_FRAME: usize = MAX_DEPTH as usize + 1;
pub(super) const SPARE_AFTER_OTHERS: usize = 4096;

pub(super) struct Slot {
    taken: AtomicBool,
    pub ring: OnceLock<Box<Ring<RING_WORDS>>>,
}

/// A ring outlives its thread and passes to the next, which writes on behind what is unread.
pub(super) static SLOTS: [Slot; RINGS] =
    [const { Slot { taken: AtomicBool::new(false), ring: OnceLock::new() } }; RINGS];

/// The threads that hold a ring, and the rings that have been left and are not yet read.
static WRITERS: AtomicUsize = AtomicUsize::new(0);
static LEFT: AtomicUsize = AtomicUsize::new(0);

/// Runs `work` with `count` raised, unless it is at its limit. It stays raised if `work` succeeds.
fn within<T>(count: &AtomicUsize, limit: usize, work: impl FnOnce() -> Option<T>) -> Option<T> {
    count.fetch_update(Relaxed, Relaxed, |count| (count < limit).then_some(count + 1)).ok()?;
    work().or_else(|| {
        count.fetch_sub(1, Relaxed);
        None
    })
}

/// Takes the first free ring that has room for `words`.
fn claim_ring(words: usize) -> Option<(usize, &'static Ring<RING_WORDS>)> {
    SLOTS.iter().enumerate().filter(|(_, slot)| ring::claim(&slot.taken)).find_map(
        |(index, slot)| {
            let ring = slot.ring.get_or_init(|| Box::new(Ring::new()));
            let writer = Writer::new();
            writer.take_over(ring);
            if writer.write(ring, 0, words, |_| {}) {
                return Some((index, &**ring));
            }
            ring::give_back(&slot.taken);
            None
        },
    )
}

/// For the sampler, once it has followed a thread out of a ring.
pub(super) fn free_left_ring(index: usize) {
    ring::give_back(&SLOTS[index].taken);
    LEFT.fetch_sub(1, Relaxed);
}

/// Events lost since the sampler last looked, by cause.
pub(super) struct Losses {
    pub ring_full: AtomicU64,
    pub no_ring: AtomicU64,
    pub too_deep: AtomicU64,
    pub unfinished: AtomicU64,
}

pub(super) static LOST: Losses = Losses {
    ring_full: AtomicU64::new(0),
    no_ring: AtomicU64::new(0),
    too_deep: AtomicU64::new(0),
    unfinished: AtomicU64::new(0),
};

/// Has no destructor, so that reaching it is one load, also while the thread is exiting.
pub(super) struct Local {
    ring: Cell<Option<&'static Ring<RING_WORDS>>>,
    writer: Writer,
    /// Open blocks, recorded or not.
    depth: Cell<u32>,
    /// Which of them were recorded; bit 0 is the outermost.
    recorded: Cell<u64>,
    /// Which of them were sent to PVRTune.
    forwarded: Cell<u64>,
    holds_gate: Cell<bool>,
}

/// Gives the ring back when its thread exits.
struct Lease(Cell<Option<usize>>);

thread_local! {
    pub(super) static LOCAL: Local = const {
        Local { ring: Cell::new(None), writer: Writer::new(), depth: Cell::new(0), recorded: Cell::new(0), forwarded: Cell::new(0), holds_gate: Cell::new(false) }
    };
    static LEASE: Lease = const { Lease(Cell::new(None)) };
}

impl Drop for Lease {
    fn drop(&mut self) {
        LOCAL.with(|local| {
            local.ring.set(None);
            local.let_gate_go();
            LOST.unfinished.fetch_add(local.recorded.take().count_ones().into(), Relaxed);
        });
        if let Some(index) = self.0.take() {
            ring::give_back(&SLOTS[index].taken);
            WRITERS.fetch_sub(1, Relaxed);
        }
    }
}

impl Local {
    /// Writes one event, or counts it as lost.
    #[inline(always)]
    pub fn record(&self, tag: u8, words: &[u64], text: &str, spare: usize) -> bool {
        self.ring.get().is_some_and(|ring| self.write(ring, tag, words, text, spare))
            || self.record_in_new_ring(tag, words, text, spare)
    }

    #[cold]
    fn record_in_new_ring(&self, tag: u8, words: &[u64], text: &str, spare: usize) -> bool {
        let (ring, lost) = match self.ring.get() {
            Some(full) => (self.leave(full), &LOST.ring_full),
            None => (self.take_ring(tag), &LOST.no_ring),
        };
        let is_written = ring.is_some_and(|ring| self.write(ring, tag, words, text, spare));
        if !is_written {
            lost.fetch_add(1, Relaxed);
        }
        is_written
    }

    /// Writes an event that its caller will offer again, so that a failure is no loss.
    pub fn offer(&self, tag: u8, words: &[u64], text: &str) -> bool {
        let ring = self.ring.get().or_else(|| self.take_ring(tag));
        ring.is_some_and(|ring| self.write(ring, tag, words, text, SPARE_AFTER_OTHERS))
    }

    #[inline(always)]
    fn write(
        &self,
        ring: &Ring<RING_WORDS>,
        tag: u8,
        words: &[u64],
        text: &str,
        spare: usize,
    ) -> bool {
        let text = wire::clip(text, MAX_TEXT_BYTES).as_bytes();
        self.writer.write(ring, 1 + words.len() + text.len().div_ceil(8), spare, |slots| {
            slots.put(wire::header(tag, text.len(), clock::ticks()));
            words.iter().for_each(|word| slots.put(*word));
            wire::put_text(text, |word| slots.put(word));
        })
    }

    #[cold]
    fn take_ring(&self, first_tag: u8) -> Option<&'static Ring<RING_WORDS>> {
        let take = |lease: &Lease| {
            let (index, ring) = claim_ring(RING_WORDS / 2)?;
            self.writer.take_over(ring);
            self.write(ring, tag::THREAD_START, &[os::thread_id().into()], &os::thread_name(), 0);
            lease.0.set(Some(index));
            self.ring.set(Some(ring));
            Some(ring)
        };
        let limit = MAX_THREADS + if first_tag == tag::FRAME { PRESENTERS } else { 0 };
        within(&WRITERS, limit, || LEASE.try_with(take).ok()?)
    }

    fn leave(&self, full: &Ring<RING_WORDS>) -> Option<&'static Ring<RING_WORDS>> {
        alarm::ring();
        let go_on = |lease: &Lease| {
            let (index, ring) = claim_ring(RING_WORDS / 2)?;
            let left = lease.0.replace(Some(index))?;
            self.write(full, tag::LEAVE, &[], "", 0);
            self.writer.take_over(ring);
            self.writer
                .write(ring, 1, 0, |slots| slots.put(wire::header(tag::ARRIVE, 0, left as u64)));
            self.ring.set(Some(ring));
            Some(ring)
        };
        within(&LEFT, MAX_LEFT, || LEASE.try_with(go_on).ok()?)
    }

    pub fn is_in_a_block(&self) -> bool {
        self.recorded.get() != 0
    }

    pub fn is_outside_blocks(&self) -> bool {
        self.depth.get() == 0
    }

    #[inline(always)]
    pub fn hold_gate(&self) {
        #[cold]
        fn hold(local: &Local) {
            local.holds_gate.set(true);
            gate::hold();
            // Its destructor lets go.
            let _ = LEASE.try_with(|_| {});
        }
        if !self.holds_gate.get() {
            hold(self);
        }
    }

    pub fn let_gate_go(&self) {
        if self.holds_gate.take() {
            gate::let_go();
        }
    }

    /// Opens a block only to keep the nesting right.
    #[inline(always)]
    pub fn skip(&self) {
        self.depth.set(self.depth.get().saturating_add(1));
    }

    #[inline(always)]
    pub fn begin(&self, name: &str) {
        let depth = self.depth.get();
        if depth >= MAX_DEPTH {
            LOST.too_deep.fetch_add(1, Relaxed);
            return self.skip();
        }
        self.depth.set(depth + 1);
        if pvrtune::is_forwarding() && pvrtune::begin(wire::clip(name, MAX_TEXT_BYTES)) {
            self.forwarded.set(self.forwarded.get() | 1 << depth);
        }
        if self.record(tag::BEGIN, &[], name, SPARE_AFTER_OTHERS) {
            self.recorded.set(self.recorded.get() | 1 << depth);
        }
    }

    /// Returns false if no block was open.
    #[inline(always)]
    pub fn end(&self) -> bool {
        let Some(depth) = self.depth.get().checked_sub(1) else { return false };
        self.depth.set(depth);
        let bit = 1u64.checked_shl(depth).unwrap_or(0);
        if self.recorded.get() & bit != 0
            && let Some(ring) = self.ring.get()
        {
            self.recorded.set(self.recorded.get() & !bit);
            self.write(ring, tag::END, &[], "", 0);
        }
        if self.forwarded.get() & bit != 0 {
            self.forwarded.set(self.forwarded.get() & !bit);
            pvrtune::end();
        }
        true
    }
}
