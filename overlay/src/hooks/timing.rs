//! Turns hooked calls into spans and per-frame counts, on the calling thread.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tilescope_sampler::model::SpanKind;
use tilescope_sampler::recording::{self, DriverCall, FrameWork};
use tilescope_sampler::settings::DriverCalls;
use tilescope_sampler::{clock, os, session, sources};

use super::objects::{self, ProgramUse, Scope, Storage};
use super::{Call, queries};

/// A thread's CPU clock costs more to read than a small draw, so only llvmpipe's draws read it.
static IS_SOFTWARE: AtomicBool = AtomicBool::new(false);

/// Holds nothing that needs dropping, so it can be reached while a thread exits.
#[derive(Default)]
struct Tracker {
    scope: Scope,
    framebuffer: u32,
    program: u32,
    /// The ids of those two, looked up at the next draw.
    target_id: Option<u32>,
    program_id: Option<u32>,
    /// The draws that are being merged, and the length of the longest, whose program they show.
    draws: Option<(DriverCall, u64)>,
    work: FrameWork,
}

thread_local! {
    static TRACKER: RefCell<Tracker> = RefCell::default();
}

pub(crate) fn set_software_rendered(is_software: bool) {
    IS_SOFTWARE.store(is_software, Relaxed);
}

fn with_tracker<T: Default>(work: impl FnOnce(&mut Tracker) -> T) -> T {
    TRACKER.with(|tracker| tracker.try_borrow_mut().map(|mut it| work(&mut it)).unwrap_or_default())
}

/// Makes the real call, and records it.
#[inline]
pub fn around<T>(name: &'static str, call: Call, real: impl FnOnce() -> T) -> T {
    TRACKER.with(|tracker| {
        // It is already borrowed if one hooked call leads to another, which then counts once.
        let tracker = tracker.try_borrow_mut().ok().filter(|_| !session::is_forked_child());
        let Some(mut tracker) = tracker else { return real() };
        let start = tracker.before(call);
        let result = real();
        tracker.after(name, call, start);
        result
    })
}

/// Says which context the thread now has, for a host with several that share no names.
pub fn context_changed(context: u64, share_group: u64, can_query: bool) {
    with_tracker(|tracker| {
        tracker.flush_draws();
        tracker.scope = Scope { context, share_group };
        let bound = |binding| if can_query { queries::bound(binding) } else { 0 };
        tracker.framebuffer = bound(glow::DRAW_FRAMEBUFFER_BINDING);
        tracker.program = bound(glow::CURRENT_PROGRAM);
        (tracker.target_id, tracker.program_id) = (None, None);
    });
}

pub(crate) fn describe_window(size_px: [u32; 2], bits: Option<[u32; 4]>) {
    let format = match bits {
        Some([8, 8, 8, 8]) => "RGBA8",
        Some([8, 8, 8, 0]) => "RGB8",
        Some([5, 6, 5, 0]) => "RGB565",
        Some([10, 10, 10, _]) => "RGB10_A2",
        _ => "",
    };
    with_tracker(|tracker| {
        if let Some(mut objects) = objects::lock() {
            objects.describe_window(tracker.scope, Storage { size_px, format: format.into() });
        }
        tracker.target_id = None;
    });
}

/// What this thread has done since its last frame.
pub(crate) fn end_frame() -> FrameWork {
    with_tracker(|tracker| {
        tracker.flush_draws();
        // A look-up that could not reach the sampler gets another chance.
        (tracker.target_id, tracker.program_id) = (None, None);
        std::mem::take(&mut tracker.work)
    })
}

#[derive(Clone, Copy)]
struct Start {
    /// `None` if the call gets no span.
    ticks: Option<u64>,
    cpu_ns: Option<u64>,
}

impl Call {
    /// Its kind of span, and whether it is expensive enough to have one by default.
    fn span_kind(self) -> (SpanKind, bool) {
        match self {
            Self::Draw { .. } => (SpanKind::Draw, true),
            Self::Clear => (SpanKind::Draw, false),
            Self::Swap => (SpanKind::Swap, true),
            Self::BindFramebuffer { .. } => (SpanKind::BindFramebuffer, true),
            Self::Attach { .. } => (SpanKind::BindFramebuffer, false),
            Self::Allocate { .. } | Self::Upload(_) => (SpanKind::Upload, true),
            Self::ReadBack(_) => (SpanKind::ReadBack, true),
            Self::Compile | Self::Link(_) => (SpanKind::Compile, true),
            Self::UseProgram(_) => (SpanKind::Compile, false),
            Self::Wait => (SpanKind::Wait, true),
            Self::Flush => (SpanKind::Wait, false),
            Self::CreateFence => (SpanKind::CreateFence, true),
        }
    }
}

impl Tracker {
    fn before(&mut self, call: Call) -> Start {
        let has_span = recording::is_recording()
            && match session::driver_calls() {
                DriverCalls::Off => false,
                DriverCalls::Expensive => call.span_kind().1,
                DriverCalls::All => true,
            };
        let is_tiling = matches!(call, Call::Draw { .. })
            && IS_SOFTWARE.load(Relaxed)
            && recording::is_sampling();
        Start { cpu_ns: is_tiling.then(os::thread_cpu_ns), ticks: has_span.then(clock::ticks) }
    }

    fn after(&mut self, name: &'static str, call: Call, start: Start) {
        let mut span = start.ticks.map(|start_ticks| DriverCall {
            name,
            kind: call.span_kind().0,
            start_ticks,
            end_ticks: clock::ticks(),
            ..DriverCall::default()
        });
        let bytes = self.follow(call);
        if let Call::Draw { vertices } = call {
            self.work.draws = self.work.draws.saturating_add(1);
            self.work.vertices = self.work.vertices.saturating_add(vertices);
            let program = self.program_for_draw();
            // Compiling is the driver's time and not the tiler's.
            if let Some(start_ns) = start.cpu_ns.filter(|_| program.has_drawn) {
                sources::add_tiler_time(os::thread_cpu_ns().saturating_sub(start_ns));
            }
            if let Some(span) = &mut span {
                (span.count, span.program, span.target) = (1, program.id, self.target_for_draw());
                if !program.has_drawn {
                    span.kind = SpanKind::FirstDraw;
                } else if session::driver_calls() == DriverCalls::Expensive {
                    return self.merge_draw(*span);
                }
            }
        }
        if let Some(span) = span {
            self.flush_draws();
            recording::driver_call(&DriverCall { count: span.count.max(bytes), ..span });
        }
    }

    /// Keeps up with what the call changed, and returns the bytes that it moved.
    fn follow(&mut self, call: Call) -> u32 {
        let scope = self.scope;
        match call {
            Call::BindFramebuffer { target, name } if target != glow::READ_FRAMEBUFFER => {
                (self.framebuffer, self.target_id) = (name, None);
            }
            Call::Attach { target, point, image, level } => {
                objects::lock()
                    .iter_mut()
                    .for_each(|it| it.attach(scope, target, point, image, level));
                self.target_id = None;
            }
            Call::Allocate { target, format, size_px, .. } => {
                objects::lock()
                    .iter_mut()
                    .for_each(|it| it.allocate(scope, target, format, size_px));
                self.target_id = None;
            }
            Call::Link(name) => {
                objects::lock().iter_mut().for_each(|it| it.link(scope, name));
                self.program_id = None;
            }
            Call::UseProgram(name) if name != self.program => {
                (self.program, self.program_id) = (name, None)
            }
            _ => {}
        }
        let bytes = match call {
            Call::Upload(uploaded) | Call::Allocate { uploaded, .. } => {
                self.work.upload_bytes = self.work.upload_bytes.saturating_add(uploaded);
                uploaded
            }
            Call::ReadBack(bytes) => bytes,
            _ => 0,
        };
        bytes.try_into().unwrap_or(u32::MAX)
    }

    fn program_for_draw(&mut self) -> ProgramUse {
        if self.program_id.is_none()
            && let Some(mut objects) = objects::lock()
        {
            let program = objects.draw_with(self.scope, self.program);
            self.program_id = Some(program.id);
            return program;
        }
        ProgramUse { id: self.program_id.unwrap_or(0), has_drawn: true }
    }

    fn target_for_draw(&mut self) -> u32 {
        if self.target_id.is_none() {
            self.target_id =
                objects::lock().map(|mut it| it.target_id(self.scope, self.framebuffer));
        }
        self.target_id.unwrap_or(0)
    }

    /// A pause of a millisecond ends a run of draws, or the app's own time would pass for the driver's.
    fn merge_draw(&mut self, draw: DriverCall) {
        let length_ticks = draw.end_ticks.wrapping_sub(draw.start_ticks);
        match &mut self.draws {
            Some((run, longest_ticks))
                if run.target == draw.target
                    && draw.start_ticks.wrapping_sub(run.end_ticks) < clock::ticks_per_ms() =>
            {
                (run.end_ticks, run.count) = (draw.end_ticks, run.count.saturating_add(1));
                if length_ticks > *longest_ticks {
                    (run.name, run.program, *longest_ticks) =
                        (draw.name, draw.program, length_ticks);
                }
            }
            _ => {
                self.flush_draws();
                self.draws = Some((draw, length_ticks));
            }
        }
    }

    fn flush_draws(&mut self) {
        if let Some((run, _)) = self.draws.take() {
            recording::driver_call(&run);
        }
    }
}
