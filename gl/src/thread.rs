//! The calling thread's tracker, and the stages that take a GL call to it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use tilescope_sampler::clock;
use tilescope_sampler::model::SpanKind;
use tilescope_sampler::recording::{self, DriverCall, FrameWork};

use crate::Data;
use crate::call::{Call, Shape};
use crate::context::Context;
use crate::explain::Showing;
use crate::hook::Site;
use crate::pipeline;
use crate::queries::Queries;
use crate::tracker::{DrawStart, FrameEnd, Tracker};
use crate::window::Window;

thread_local! {
    /// Borrowed only within a stage, so that an exception from the driver finds it free.
    static TRACKER: RefCell<Tracker> = RefCell::default();
    static BEFORE_DRAWING: Cell<Option<fn()>> = const { Cell::new(None) };
    static BEFORE_HANDOVER: Cell<Option<fn(Handover)>> = const { Cell::new(None) };
}

/// Does nothing once the thread's exit has dropped its tracker.
#[inline(always)]
fn with_tracker<T: Default>(work: impl FnOnce(&mut Tracker) -> T) -> T {
    let borrowed = TRACKER.try_with(|tracker| {
        tracker.try_borrow_mut().map(|mut it| {
            it.end_streak();
            work(&mut it)
        })
    });
    borrowed.ok().and_then(Result::ok).unwrap_or_default()
}

/// For the overlay's own calls, which come from outside the pipeline.
fn while_on<T: Default>(work: impl FnOnce(&mut Tracker) -> T) -> T {
    if pipeline::is_on() { with_tracker(work) } else { T::default() }
}

/// Says what the thread now has current, where the calls that change that are seen.
pub fn made_current(context: Option<Arc<Context>>, window: Option<Arc<Window>>) {
    while_on(|tracker| tracker.made_current(context, window));
}

/// Says that the context which the thread last used is gone.
pub fn context_lost() {
    while_on(Tracker::context_lost);
}

/// Says that the thread now draws to `window`.
pub fn begin_frame(window: &Arc<Window>) {
    while_on(|tracker| tracker.begin_frame(window));
}

/// What has been done for `window` since its last frame. Its context must be current.
pub fn end_frame(window: &Arc<Window>, end: FrameEnd) -> (FrameWork, Showing) {
    pipeline::expect_end_of_frame();
    while_on(|tracker| tracker.end_frame(window, end, pipeline::take_jump()))
}

/// Has `work` run once, inside this thread's next call that clears, invalidates or draws.
pub fn before_next_drawing(work: fn()) {
    with_tracker(Tracker::end_streak);
    BEFORE_DRAWING.set(Some(work));
}

/// A call by which what has been drawn so far may leave the context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handover {
    EglFence,
    ReadBack,
}

/// Has `work` run inside each such call of this thread's, before the driver gets it.
pub fn before_each_handover(work: fn(Handover)) {
    BEFORE_HANDOVER.set(Some(work));
}

/// The query and the mode of the conditional rendering that the hooks have seen begin.
pub fn render_condition() -> Option<[u32; 2]> {
    while_on(Tracker::render_condition)
}

/// The span of a swap, for a window system that takes it through the pipeline itself.
pub struct Swap(Option<u64>);

impl Swap {
    /// Call it before the swap enters the pipeline.
    pub fn expect() {
        pipeline::expect_end_of_frame();
    }

    /// Call it first in the swap's stages.
    pub fn enter() {
        pipeline::note_swap();
    }

    pub fn begin() -> Self {
        Self(Call::Swap.start_span())
    }

    pub fn end(self, name: &'static str) {
        pipeline::note_end_of_swap();
        if let Some(start_ticks) = self.0 {
            recording::note_end_of_swap();
            let (kind, end_ticks) = (SpanKind::Swap, clock::ticks());
            recording::driver_call(&DriverCall {
                name,
                kind,
                start_ticks,
                end_ticks,
                ..DriverCall::default()
            });
        }
    }
}

/// What a GL function returns. Each that returns something fails with 0.
pub trait Returned: Copy + Default {
    /// `None` for a failure.
    fn success(self) -> Option<usize>;
}

macro_rules! returned {
    ($($kind:ty: $value:ident => $success:expr;)*) => {$(
        impl Returned for $kind {
            #[inline]
            fn success(self) -> Option<usize> {
                let $value = self;
                $success
            }
        }
    )*};
}

returned! {
    (): _nothing => Some(0);
    u32: number => (number != 0).then_some(0);
    i32: number => (number != 0).then_some(0);
    Data: address => (!address.is_null()).then(|| address.addr());
}

/// A call between its stages.
struct Passing<'a> {
    call: Call<'a>,
    draw_start: DrawStart,
    start_ticks: Option<u64>,
}

/// Takes a GL call through the pipeline. None has its arguments rewritten, but a trial may leave
/// out a draw.
#[inline(always)]
pub fn pass<'a, T: Returned>(
    site: &Site<Queries>,
    decode: impl FnOnce() -> Call<'a>,
    real: impl FnOnce() -> T,
) -> T {
    pipeline::run(
        true,
        |_| Passing { call: decode(), draw_start: DrawStart::default(), start_ticks: None },
        |passing, _| {
            match passing.call {
                Call::Draw { vertices, shape } => {
                    passing.draw_start =
                        DrawStart::in_streak().unwrap_or_else(|| before_draw(true));
                    if passing.draw_start.is_watched() {
                        passing.draw_start = before_watched_draw(site, vertices, shape);
                    }
                }
                Call::EndVertices => passing.draw_start = before_draw(false),
                _ => passing.start_ticks = before(site, &passing.call),
            }
            passing.draw_start.is_made()
        },
        |is_made| if is_made { real() } else { T::default() },
        |Passing { call, draw_start, start_ticks }, returned| {
            match call {
                Call::Draw { vertices, .. } if draw_start.ends_in_streak(vertices) => {}
                Call::Draw { vertices, .. } => after_draw(site, vertices, draw_start),
                Call::EndVertices => after_vertices(site, draw_start),
                _ => after(site, &call, start_ticks, returned.success()),
            }
            returned
        },
    )
}

#[cold]
fn run_before_drawing() {
    if !with_tracker(|tracker| tracker.is_between_begin_and_end || tracker.is_compiling_list) {
        BEFORE_DRAWING.take().inspect(|work| work());
    }
}

#[inline(never)]
fn before_draw(starts_drawing: bool) -> DrawStart {
    if starts_drawing && BEFORE_DRAWING.get().is_some() {
        run_before_drawing();
    }
    with_tracker(|tracker| tracker.before_draw(starts_drawing))
}

#[cold]
#[inline(never)]
fn before_watched_draw(site: &Site<Queries>, vertices: Option<u64>, shape: Shape) -> DrawStart {
    with_tracker(|tracker| tracker.before_watched_draw(site, Call::Draw { vertices, shape }))
}

#[inline(never)]
fn after_draw(site: &Site<Queries>, vertices: Option<u64>, start: DrawStart) {
    with_tracker(|tracker| tracker.after_draw(site, vertices, start));
}

fn after_vertices(site: &Site<Queries>, start: DrawStart) {
    with_tracker(|tracker| tracker.is_between_begin_and_end = false);
    after_draw(site, None, start);
}

#[inline(never)]
fn before(site: &Site<Queries>, call: &Call<'_>) -> Option<u64> {
    if call.is_drawing() && BEFORE_DRAWING.get().is_some() {
        run_before_drawing();
    }
    match call {
        Call::CreateFence { is_egl: true } => {
            _ = BEFORE_HANDOVER.get().map(|work| work(Handover::EglFence))
        }
        Call::ReadBack { .. } => _ = BEFORE_HANDOVER.get().map(|work| work(Handover::ReadBack)),
        _ => {}
    }
    with_tracker(|it| {
        (it.is_watching() || matches!(call, Call::Link(_))) && it.before_watched(site, *call)
    });
    call.start_span()
}

#[inline(never)]
fn after(site: &Site<Queries>, call: &Call<'_>, start_ticks: Option<u64>, result: Option<usize>) {
    with_tracker(|tracker| {
        let end_ns = (tracker.is_watching() || matches!(call, Call::Link(_))).then(clock::now_ns);
        tracker.after(site, *call, start_ticks, result.is_none());
        end_ns.inspect(|end_ns| tracker.after_watched(site, *call, *end_ns, result));
    });
}
