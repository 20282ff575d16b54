use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::pool::{LOCAL, SPARE_AFTER_FRAME};
use super::wire::{self, tag};
use crate::model::{Frame, Partial};
use crate::os::{self, ThreadUsage};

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
}

#[derive(Clone, Copy, Debug)]
struct Present {
    time_ns: u64,
    thread: std::thread::ThreadId,
    usage: ThreadUsage,
}

impl Default for FrameRecorder {
    fn default() -> Self {
        static NEXT_SURFACE: AtomicU32 = AtomicU32::new(1);
        Self { surface: NEXT_SURFACE.fetch_add(1, Relaxed), number: 0, previous: None }
    }
}

impl FrameRecorder {
    pub fn surface(&self) -> u32 {
        self.surface
    }

    /// Ends a frame at `now_ns`. Each record is whole, so losing one does not spoil the next.
    pub fn present(&mut self, now_ns: u64, work: FrameWork) {
        if !super::is_sampling() {
            crate::process::explain_if_forked();
            self.previous = None;
            return;
        }
        let now = Present {
            time_ns: now_ns,
            thread: std::thread::current().id(),
            usage: os::thread_usage(),
        };
        let previous = self.previous.replace(now);
        let before = previous.filter(|it| it.thread == now.thread).unwrap_or(now).usage;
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
            overlay_ns: work.overlay_ns,
            draws: work.draws,
            vertices: work.vertices,
            upload_bytes: work.upload_bytes,
            is_hooked: work.is_hooked,
            partial: work.partial,
        };
        LOCAL.with(|local| {
            local.record(tag::FRAME, &wire::frame_words(&frame), "", SPARE_AFTER_FRAME)
        });
    }
}
