//! Draws, vertices and uploaded bytes, on their way to a frame.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

use tilescope_sampler::model::Partial;

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub draws: u64,
    pub vertices: u64,
    pub upload_bytes: u64,
    pub partial: Partial,
}

impl Counts {
    pub fn missing(partial: Partial) -> Self {
        Self { partial, ..Self::default() }
    }

    #[inline]
    pub fn add(&mut self, other: Self) {
        self.draws = self.draws.wrapping_add(other.draws);
        self.vertices = self.vertices.saturating_add(other.vertices);
        self.upload_bytes = self.upload_bytes.saturating_add(other.upload_bytes);
        self.partial = self.partial.and(other.partial);
    }
}

/// Counts that any thread may add to or take.
#[derive(Default)]
pub struct Tally {
    totals: [AtomicU64; 3],
    partial: AtomicU8,
}

/// The work of threads that present nothing, such as loaders. The next frame to end takes it.
pub static UNCLAIMED: Tally =
    Tally { totals: [const { AtomicU64::new(0) }; 3], partial: AtomicU8::new(0) };

impl Tally {
    pub fn add(&self, Counts { draws, vertices, upload_bytes, partial }: Counts) {
        for (total, count) in self.totals.iter().zip([draws, vertices, upload_bytes]) {
            if count > 0 {
                total.fetch_add(count, Relaxed);
            }
        }
        if partial != Partial::NONE {
            self.partial.fetch_or(partial.0, Relaxed);
        }
    }

    /// It is nearly always empty, and a read is cheaper than an exchange.
    pub fn take(&self) -> Counts {
        let take =
            |total: &AtomicU64| if total.load(Relaxed) == 0 { 0 } else { total.swap(0, Relaxed) };
        let [draws, vertices, upload_bytes] = self.totals.each_ref().map(take);
        let partial =
            if self.partial.load(Relaxed) == 0 { 0 } else { self.partial.swap(0, Relaxed) };
        Counts { draws, vertices, upload_bytes, partial: Partial(partial) }
    }
}
