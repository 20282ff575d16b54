//! Short draws that follow each other closely, with no other hooked call between them. They change
//! nothing but sums, so they pass the tracker by, and it takes the sums when it is next used.

use std::cell::Cell;

use tilescope_sampler::clock;

#[derive(Clone, Copy)]
pub struct Sums {
    pub draws: u32,
    pub vertices: u64,
    pub inside_ticks: u64,
    pub end_ticks: u64,
}

impl Sums {
    const fn since(end_ticks: u64) -> Self {
        Self { draws: 0, vertices: 0, inside_ticks: 0, end_ticks }
    }
}

struct Streak {
    /// 0 while there is no streak.
    longest_pause_ticks: Cell<u64>,
    longest_draw_ticks: Cell<u64>,
    sums: Cell<Sums>,
}

thread_local! {
    static STREAK: Streak = const {
        Streak {
            longest_pause_ticks: Cell::new(0),
            longest_draw_ticks: Cell::new(0),
            sums: Cell::new(Sums::since(0)),
        }
    };
}

#[inline(always)]
pub fn begin(end_ticks: u64, longest_pause_ticks: u64, longest_draw_ticks: u64) {
    STREAK.with(|it| {
        it.longest_pause_ticks.set(longest_pause_ticks);
        it.longest_draw_ticks.set(longest_draw_ticks);
        it.sums.set(Sums::since(end_ticks));
    });
}

#[inline(always)]
pub fn end() -> Option<Sums> {
    STREAK.with(|it| {
        (it.longest_pause_ticks.take() != 0).then(|| it.sums.get()).filter(|sums| sums.draws > 0)
    })
}

/// The ticks at which a draw starts, if it may be one of the streak.
#[inline(always)]
pub fn start_draw() -> Option<u64> {
    STREAK.with(|it| {
        let longest_ticks = Some(it.longest_pause_ticks.get()).filter(|ticks| *ticks != 0)?;
        let ticks = clock::ticks();
        (ticks.wrapping_sub(it.sums.get().end_ticks) < longest_ticks).then_some(ticks)
    })
}

/// Returns whether the draw was taken.
#[inline(always)]
pub fn end_draw(start_ticks: u64, vertices: u64) -> bool {
    let end_ticks = clock::ticks();
    STREAK.with(|it| {
        let (sums, length_ticks) = (it.sums.get(), end_ticks.wrapping_sub(start_ticks));
        let is_taken =
            it.longest_pause_ticks.get() != 0 && length_ticks <= it.longest_draw_ticks.get();
        if is_taken {
            it.sums.set(Sums {
                draws: sums.draws.wrapping_add(1),
                vertices: sums.vertices.saturating_add(vertices),
                inside_ticks: sums.inside_ticks.wrapping_add(length_ticks),
                end_ticks,
            });
        }
        is_taken
    })
}
