//! A fixed ring of words with one writer and one reader.
//!
//! `tests/ring_model.rs` compiles this file with loom's types for those in `atomics`.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::atomics::{AtomicBool, AtomicU64, AtomicUsize};

/// Makes the caller a ring's only writer, with a view of all that the last one wrote.
pub(super) fn claim(is_taken: &AtomicBool) -> bool {
    !is_taken.load(Relaxed) && is_taken.compare_exchange(false, true, Acquire, Relaxed).is_ok()
}

pub(super) fn give_back(is_taken: &AtomicBool) {
    is_taken.store(false, Release);
}

/// Keeps the two ends on different cache lines.
#[repr(align(128))]
struct End(AtomicUsize);

/// `WORDS` is a power of two. Positions count up for ever and wrap.
pub(super) struct Ring<const WORDS: usize> {
    words: Box<[AtomicU64; WORDS]>,
    written: End,
    read: End,
}

impl<const WORDS: usize> Ring<WORDS> {
    pub fn new() -> Self {
        let words: Box<[AtomicU64]> = (0..WORDS).map(|_| AtomicU64::new(0)).collect();
        Self {
            words: words.try_into().expect("the slice has WORDS items"),
            written: End(AtomicUsize::new(0)),
            read: End(AtomicUsize::new(0)),
        }
    }

    /// The position after the last word published so far.
    pub fn end(&self) -> usize {
        self.written.0.load(Acquire)
    }

    /// The words published so far. Dropping the result frees those that were taken from it.
    pub fn unread(&self) -> Unread<'_, WORDS> {
        Unread { ring: self, next: self.read.0.load(Relaxed), end: self.end() }
    }
}

/// The writer's private view of a ring, which spares it from reading the shared ends.
pub(super) struct Writer {
    next: Cell<usize>,
    /// The ring was last seen to have room up to here.
    limit: Cell<usize>,
}

impl Writer {
    pub const fn new() -> Self {
        Self { next: Cell::new(0), limit: Cell::new(0) }
    }

    /// Goes on where the ring's previous writer stopped.
    pub fn take_over<const WORDS: usize>(&self, ring: &Ring<WORDS>) {
        self.next.set(ring.written.0.load(Relaxed));
        self.limit.set(self.next.get());
    }

    /// Publishes the `count` words that `fill` puts, if `spare` more would still fit after them.
    #[inline(always)]
    pub fn write<const WORDS: usize>(
        &self,
        ring: &Ring<WORDS>,
        count: usize,
        spare: usize,
        fill: impl FnOnce(&mut Slots<'_, WORDS>),
    ) -> bool {
        let next = self.next.get();
        let has_room = || self.limit.get().wrapping_sub(next) >= count + spare;
        if !has_room() {
            std::hint::cold_path();
            self.limit.set(ring.read.0.load(Acquire).wrapping_add(WORDS));
            if !has_room() {
                return false;
            }
        }
        let mut slots = Slots { words: &ring.words, next };
        fill(&mut slots);
        debug_assert_eq!(slots.next.wrapping_sub(next), count);
        let end = next.wrapping_add(count);
        self.next.set(end);
        ring.written.0.store(end, Release);
        true
    }
}

pub(super) struct Slots<'a, const WORDS: usize> {
    words: &'a [AtomicU64; WORDS],
    next: usize,
}

impl<const WORDS: usize> Slots<'_, WORDS> {
    #[inline(always)]
    pub fn put(&mut self, word: u64) {
        self.words[self.next % WORDS].store(word, Relaxed);
        self.next = self.next.wrapping_add(1);
    }
}

pub(super) struct Unread<'a, const WORDS: usize> {
    ring: &'a Ring<WORDS>,
    next: usize,
    end: usize,
}

impl<const WORDS: usize> Unread<'_, WORDS> {
    pub fn remaining(&self) -> usize {
        self.end.wrapping_sub(self.next)
    }

    pub fn peek(&self) -> Option<u64> {
        (self.next != self.end).then(|| self.ring.words[self.next % WORDS].load(Relaxed))
    }

    /// Only those before an earlier [`Ring::end`], which may have been read already.
    pub fn until(mut self, end: usize) -> Self {
        self.end = if end.wrapping_sub(self.next) <= self.remaining() { end } else { self.next };
        self
    }
}

impl<const WORDS: usize> Iterator for Unread<'_, WORDS> {
    type Item = u64;

    #[inline(always)]
    fn next(&mut self) -> Option<u64> {
        (self.next != self.end).then(|| {
            let word = self.ring.words[self.next % WORDS].load(Relaxed);
            self.next = self.next.wrapping_add(1);
            word
        })
    }
}

impl<const WORDS: usize> Drop for Unread<'_, WORDS> {
    fn drop(&mut self) {
        self.ring.read.0.store(self.next, Release);
    }
}
