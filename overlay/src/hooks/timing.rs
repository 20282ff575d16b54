//! Turns hooked calls into spans and per-frame counts, on the calling thread.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tilescope_sampler::model::SpanKind;
use tilescope_sampler::recording::{self, DriverCall, FrameWork};
use tilescope_sampler::settings::DriverCalls;
use tilescope_sampler::{clock, os, session, sources};

use super::draw_time::{Clocks, DrawTime};
use super::objects::{self, ProgramUse, Scope, Storage};
use super::{Call, queries};

/// Whether the time inside draws is the tiler's.
static IS_SOFTWARE: AtomicBool = AtomicBool::new(false);

/// Holds nothing that needs dropping, so it can be reached while a thread exits.
struct Tracker {
    scope: Scope,
    framebuffer: u32,
    program: u32,
    /// The ids of those two, looked up at the next draw.
    target_id: Option<u32>,
    program_id: Option<u32>,
    /// The draws that are being merged, and the length of the longest, whose program they show.
    draws: Option<(DriverCall, u64)>,
    draw_time: DrawTime,
    work: FrameWork,
}

thread_local! {
    static BEFORE_DRAWING: Cell<Option<fn()>> = const { Cell::new(None) };
    static TRACKER: RefCell<Tracker> = const {
        RefCell::new(Tracker {
            scope: Scope { context: 0, share_group: 0 },
            framebuffer: 0,
            program: 0,
            target_id: None,
            program_id: None,
            draws: None,
            draw_time: DrawTime::NONE,
            work: FrameWork { overlay_ns: 0, draws: 0, vertices: 0, upload_bytes: 0 },
        })
    };
}

struct RealClocks;

impl Clocks for RealClocks {
    #[inline]
    fn ticks(&self) -> u64 {
        clock::ticks()
    }

    #[inline]
    fn ticks_per_ms(&self) -> u64 {
        clock::ticks_per_ms()
    }

    fn thread_cpu_ns(&self) -> u64 {
        os::thread_cpu_ns()
    }
}

pub(crate) fn set_software_rendered(is_software: bool) {
    IS_SOFTWARE.store(is_software, Relaxed);
}

fn with_tracker<T: Default>(work: impl FnOnce(&mut Tracker) -> T) -> T {
    TRACKER.with(|tracker| tracker.try_borrow_mut().map(|mut it| work(&mut it)).unwrap_or_default())
}

/// Has `work` run once, inside this thread's next call that clears, invalidates or draws.
pub fn before_next_drawing(work: fn()) {
    BEFORE_DRAWING.set(Some(work));
}

/// Makes the real call, and records it.
#[inline(always)]
pub fn around<T>(name: &'static str, call: Call, real: impl FnOnce() -> T) -> T {
    if matches!(call, Call::Draw { .. } | Call::Clear)
        && let Some(work) = BEFORE_DRAWING.take()
    {
        work();
    }
    TRACKER.with(|tracker| {
        // It is already borrowed if one hooked call leads to another, which then counts once.
        let tracker = tracker.try_borrow_mut().ok().filter(|_| !session::is_forked_child());
        let Some(mut tracker) = tracker else { return real() };
        if let Call::Draw { vertices } = call {
            let start = tracker.before_draw();
            let result = real();
            tracker.after_draw(name, vertices, start);
            return result;
        }
        let start_ticks = call.start_span();
        let result = real();
        tracker.after(name, call, start_ticks);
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
        tracker.book_tiler_time();
        // A look-up that could not reach the sampler gets another chance.
        (tracker.target_id, tracker.program_id) = (None, None);
        std::mem::take(&mut tracker.work)
    })
}

#[derive(Clone, Copy)]
struct DrawStart {
    /// 0 unless one of the other two is set.
    ticks: u64,
    has_span: bool,
    is_tiling: bool,
}

impl Call {
    #[inline(never)]
    fn start_span(self) -> Option<u64> {
        self.gets_span().then(clock::ticks)
    }

    #[inline]
    fn gets_span(self) -> bool {
        recording::is_recording()
            && match session::driver_calls() {
                DriverCalls::Off => false,
                DriverCalls::Expensive => self.span_kind().1,
                DriverCalls::All => true,
            }
    }

    /// Its kind of span, and whether it is expensive enough to have one by default.
    #[inline]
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
    #[inline]
    fn before_draw(&mut self) -> DrawStart {
        let has_span = Call::Draw { vertices: 0 }.gets_span();
        let is_tiling = IS_SOFTWARE.load(Relaxed) && recording::is_sampling();
        let ticks = match (is_tiling, has_span) {
            (true, _) => self.draw_time.begin(&RealClocks),
            (false, true) => clock::ticks(),
            (false, false) => 0,
        };
        DrawStart { ticks, has_span, is_tiling }
    }

    /// An app may draw thousands of times a frame, so the usual way through here calls nothing.
    #[inline]
    fn after_draw(&mut self, name: &'static str, vertices: u64, start: DrawStart) {
        let end_ticks = if start.has_span || start.is_tiling { clock::ticks() } else { 0 };
        self.work.draws = self.work.draws.saturating_add(1);
        self.work.vertices = self.work.vertices.saturating_add(vertices);
        let known = self.program_id.map(|id| ProgramUse { id, has_drawn: true });
        let program = known.unwrap_or_else(|| self.look_up_program());
        // Compiling is the driver's time and not the tiler's.
        if start.is_tiling
            && program.has_drawn
            && self.draw_time.end(start.ticks, end_ticks, &RealClocks)
        {
            self.book_tiler_time();
        }
        if !start.has_span {
            return;
        }
        let draw = DriverCall {
            name,
            kind: if program.has_drawn { SpanKind::Draw } else { SpanKind::FirstDraw },
            start_ticks: start.ticks,
            end_ticks,
            target: self.target_id.unwrap_or_else(|| self.look_up_target()),
            program: program.id,
            count: 1,
        };
        if program.has_drawn && session::driver_calls() == DriverCalls::Expensive {
            self.merge_draw(draw);
        } else {
            self.record(&draw);
        }
    }

    fn after(&mut self, name: &'static str, call: Call, start_ticks: Option<u64>) {
        let ticks = start_ticks.map(|start_ticks| (start_ticks, clock::ticks()));
        let (kind, count) = (call.span_kind().0, self.follow(call));
        if let Some((start_ticks, end_ticks)) = ticks {
            let span =
                DriverCall { name, kind, start_ticks, end_ticks, count, target: 0, program: 0 };
            self.record(&span);
        }
    }

    fn record(&mut self, call: &DriverCall) {
        self.flush_draws();
        recording::driver_call(call);
    }

    #[cold]
    fn book_tiler_time(&mut self) {
        let cpu_ns = self.draw_time.take_ns(&RealClocks);
        if cpu_ns > 0 {
            sources::add_tiler_time(cpu_ns);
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

    #[cold]
    fn look_up_program(&mut self) -> ProgramUse {
        let program = objects::lock().map(|mut it| it.draw_with(self.scope, self.program));
        self.program_id = program.map(|program| program.id);
        program.unwrap_or(ProgramUse { id: 0, has_drawn: true })
    }

    #[cold]
    fn look_up_target(&mut self) -> u32 {
        self.target_id = objects::lock().map(|mut it| it.target_id(self.scope, self.framebuffer));
        self.target_id.unwrap_or(0)
    }

    /// A pause of a millisecond ends a run of draws, or the app's own time would pass for the driver's.
    #[inline(always)]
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

    #[inline(never)]
    fn flush_draws(&mut self) {
        if let Some((run, _)) = self.draws.take() {
            recording::driver_call(&run);
        }
    }
}
