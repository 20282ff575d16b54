//! The rings, and each thread's hold on one of them.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::ring::{self, Ring, Writer};
use super::wire::{self, tag};
use crate::model::MAX_TEXT_BYTES;
use crate::{clock, os};

pub const MAX_THREADS: usize = 128;
pub const MAX_DEPTH: u32 = u64::BITS;
pub(super) const RING_WORDS: usize = 1 << 16;

/// Room that each kind of event leaves free: a block can always end, and a flood of blocks does
/// not cost the frames.
pub(super) const SPARE_AFTER_FRAME: usize = MAX_DEPTH as usize;
pub(super) const SPARE_AFTER_OTHERS: usize = 4096;

pub(super) struct Slot {
    taken: AtomicBool,
    pub ring: OnceLock<Box<Ring<RING_WORDS>>>,
}

/// A ring outlives its thread and passes to the next, which writes on behind what is unread.
pub(super) static SLOTS: [Slot; MAX_THREADS] =
    [const { Slot { taken: AtomicBool::new(false), ring: OnceLock::new() } }; MAX_THREADS];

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
}

/// Gives the ring back when its thread exits.
struct Lease(Cell<Option<&'static Slot>>);

thread_local! {
    pub(super) static LOCAL: Local = const {
        Local { ring: Cell::new(None), writer: Writer::new(), depth: Cell::new(0), recorded: Cell::new(0) }
    };
    static LEASE: Lease = const { Lease(Cell::new(None)) };
}

impl Drop for Lease {
    fn drop(&mut self) {
        LOCAL.with(|local| {
            local.ring.set(None);
            LOST.unfinished.fetch_add(local.recorded.take().count_ones().into(), Relaxed);
        });
        if let Some(slot) = self.0.take() {
            ring::give_back(&slot.taken);
        }
    }
}

impl Local {
    /// Writes one event, or counts it as lost.
    #[inline(always)]
    pub fn record(&self, tag: u8, words: &[u64], text: &str, spare: usize) -> bool {
        let Some(ring) = self.ring.get().or_else(|| self.take_ring()) else {
            LOST.no_ring.fetch_add(1, Relaxed);
            return false;
        };
        let written = self.write(ring, tag, words, text, spare);
        if !written {
            LOST.ring_full.fetch_add(1, Relaxed);
        }
        written
    }

    /// Writes an event that its caller will offer again, so that a failure is no loss.
    pub fn offer(&self, tag: u8, words: &[u64], text: &str) -> bool {
        let ring = self.ring.get().or_else(|| self.take_ring());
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
    fn take_ring(&self) -> Option<&'static Ring<RING_WORDS>> {
        let take = |lease: &Lease| {
            let slot = SLOTS.iter().find(|slot| ring::claim(&slot.taken))?;
            let ring = slot.ring.get_or_init(|| Box::new(Ring::new()));
            self.writer.take_over(ring);
            let tid = [os::thread_id().into()];
            if !self.write(ring, tag::THREAD_START, &tid, &os::thread_name(), SPARE_AFTER_FRAME) {
                ring::give_back(&slot.taken);
                return None;
            }
            lease.0.set(Some(slot));
            self.ring.set(Some(ring));
            Some(&**ring)
        };
        LEASE.try_with(take).ok().flatten()
    }

    /// Opens a block only to keep the nesting right.
    #[inline(always)]
    pub fn skip(&self) {
        self.depth.set(self.depth.get().saturating_add(1));
    }

    #[inline(always)]
    pub fn begin(&self, name: &str) {
        let depth = self.depth.get();
        self.skip();
        if depth >= MAX_DEPTH {
            LOST.too_deep.fetch_add(1, Relaxed);
        } else if self.record(tag::BEGIN, &[], name, SPARE_AFTER_OTHERS) {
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
        true
    }
}
