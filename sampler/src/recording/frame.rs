use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::pool::{LOCAL, SPARE_AFTER_FRAME};
use super::pulse::Pulse;
use super::wire::{self, tag};
use super::{alarm, gate};
use crate::model::{Frame, Partial};
use crate::os::{self, ThreadUsage};
use crate::pvrtune;

/// What the caller knows about a frame; see [`Frame`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameWork {
    pub overlay_ns: u32,
    pub draws: u32,
    pub vertices: u64,
    pub upload_bytes: u64,
    pub is_hooked: bool,
    pub partial: Partial,
}

/// Records the frames of one surface.
#[derive(Debug)]
pub struct FrameRecorder {
    surface: u32,
    number: u64,
    previous: Option<Present>,
    pulse: Option<Pulse>,
}

#[derive(Clone, Copy, Debug)]
struct Present {
    time_ns: u64,
    thread: u32,
    usage: ThreadUsage,
    in_swaps_ns: u64,
}

thread_local! {
    /// The thread's CPU time at its last present, until the swap that follows has ended.
    static SWAP_START_CPU_NS: Cell<Option<u64>> = const { Cell::new(None) };
    static CPU_IN_SWAPS_NS: Cell<u64> = const { Cell::new(0) };
    static THREAD_NUMBER: Cell<u32> = const { Cell::new(0) };
}

/// Cheaper than the standard library's id. Unlike the kernel's, it is never given out again.
fn thread_number() -> u32 {
    static LAST: AtomicU32 = AtomicU32::new(0);
    if THREAD_NUMBER.get() == 0 {
        THREAD_NUMBER.set(LAST.fetch_add(1, Relaxed) + 1);
    }
    THREAD_NUMBER.get()
}

/// A frame ends just before its swap, so one more reading gives the CPU time that the swap took.
pub fn note_end_of_swap() {
    if let Some(start_ns) = SWAP_START_CPU_NS.take() {
        CPU_IN_SWAPS_NS.set(CPU_IN_SWAPS_NS.get() + os::thread_cpu_ns().saturating_sub(start_ns));
    }
}

impl Default for FrameRecorder {
    fn default() -> Self {
        static NEXT_SURFACE: AtomicU32 = AtomicU32::new(1);
        Self { surface: NEXT_SURFACE.fetch_add(1, Relaxed), number: 0, previous: None, pulse: None }
    }
}

impl FrameRecorder {
    pub fn surface(&self) -> u32 {
        self.surface
    }

    /// The number of the last frame that was recorded.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// For a frame that is not to count. The next has no start, and none is late meanwhile.
    pub fn skip(&mut self) {
        (self.previous, self.pulse) = (None, None);
    }

    /// Ends a frame at `now_ns`. Each record is whole, so losing one does not spoil the next.
    pub fn present(&mut self, now_ns: u64, work: FrameWork) {
        if !gate::is_sampling() {
            crate::process::explain_if_forked();
            return self.skip();
        }
        let now = Present {
            time_ns: now_ns,
            thread: thread_number(),
            usage: os::thread_usage(),
            in_swaps_ns: CPU_IN_SWAPS_NS.get(),
        };
        SWAP_START_CPU_NS.set(Some(now.usage.cpu_ns));
        let previous = self.previous.replace(now);
        let on_this_thread = previous.filter(|it| it.thread == now.thread);
        if on_this_thread.is_none() {
            self.pulse = Pulse::claim(os::thread_id());
        }
        let Present { usage: before, in_swaps_ns, .. } = on_this_thread.unwrap_or(now);
        self.number += 1;
        let frame = Frame {
            surface: self.surface,
            tid: 0,
            number: self.number,
            end_ns: now_ns,
            duration_ns: previous.map_or(0, |it| now_ns.saturating_sub(it.time_ns)),
            cpu_ns: now.usage.cpu_ns.saturating_sub(before.cpu_ns),
            sleeps: now.usage.sleeps.wrapping_sub(before.sleeps) as u32,
            preemptions: now.usage.preemptions.wrapping_sub(before.preemptions) as u32,
            major_faults: now.usage.major_faults.wrapping_sub(before.major_faults) as u32,
            swap_cpu_ns: (now.in_swaps_ns - in_swaps_ns).try_into().unwrap_or(u32::MAX),
            overlay_ns: work.overlay_ns,
            draws: work.draws,
            vertices: work.vertices,
            upload_bytes: work.upload_bytes,
            is_hooked: work.is_hooked,
            partial: work.partial,
        };
        self.pulse.iter().for_each(|pulse| pulse.beat(now_ns, frame.duration_ns, self.number));
        LOCAL.with(|local| {
            local.record(tag::FRAME, &wire::frame_words(&frame), "", SPARE_AFTER_FRAME)
        });
        alarm::ring();
        if pvrtune::is_forwarding() {
            pvrtune::end_frame(self.number);
        }
    }
}
