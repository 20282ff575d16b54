//! What one thread has current, and what it has done since its last frame.

mod calls;
mod draws;
mod streak;
mod watching;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

pub use draws::DrawStart;
use tilescope_sampler::model::Partial;
use tilescope_sampler::recording::{self, FrameWork};
pub use watching::FrameEnd;
use watching::Watch;

use crate::context::{self, Context};
use crate::counts::{Counts, UNCLAIMED};
use crate::draw_spans::DrawSpans;
use crate::draw_time::{DrawTime, RealClocks};
use crate::explain::Showing;
use crate::hook::Site;
use crate::listener::Listener;
use crate::queries::{ContextKey, Queries};
use crate::watch::reads::Reads;
use crate::watch::schedule::Schedule;
use crate::window::Window;

/// Until a draw has come through the hooks, a count of none would be a guess.
static HAS_SEEN_A_DRAW: AtomicBool = AtomicBool::new(false);
/// Some function of the app's got no wrapper, so its calls are in no count.
pub static HAS_UNWRAPPED: AtomicBool = AtomicBool::new(false);

/// What is bound in the current context. `None` is asked for or looked up at the next draw.
#[derive(Default)]
struct Bindings {
    framebuffer: Option<u32>,
    program: Option<u32>,
    target_id: Option<u32>,
    program_id: Option<u32>,
    /// Whether the time inside draws is the tiler's.
    is_software: Option<bool>,
}

#[derive(Default)]
pub struct Tracker {
    /// Tells this thread from all others. It is 0 until it presents.
    id: u64,
    context: Option<Arc<Context>>,
    /// The key of a context that was met. One that the thread was told of has none.
    met_as: Option<ContextKey>,
    is_told: bool,
    /// Whether the next draw can do without asking which context is current.
    is_sure: bool,
    window: Option<Arc<Window>>,
    /// A frame of `window` has begun, in a context that has yet to be met.
    has_just_begun: bool,
    bindings: Bindings,
    pub is_between_begin_and_end: bool,
    /// Draws go into a display list, and are not made.
    pub is_compiling_list: bool,
    has_open_list: bool,
    /// Set while frames are inspected or explained.
    watch: Option<Box<Watch>>,
    schedule: Schedule,
    reads: Reads,
    /// The program in use may not have drawn yet, and the driver may then tell of its shaders.
    expects_first_draw: bool,
    /// For the call that is under way, with the program that it may be about.
    listener: Option<(Listener, Option<u32>)>,
    last_draw_end_ticks: u64,
    spans: DrawSpans,
    draw_time: DrawTime,
    /// For the next frame of `window`.
    counts: Counts,
}

impl Tracker {
    pub fn made_current(&mut self, context: Option<Arc<Context>>, window: Option<Arc<Window>>) {
        self.is_told = true;
        self.switch(context, window);
    }

    fn switch(&mut self, context: Option<Arc<Context>>, window: Option<Arc<Window>>) {
        self.flush();
        if context.as_ref().map(Arc::as_ptr) != self.context.as_ref().map(Arc::as_ptr) {
            (self.context, self.bindings, self.is_sure) = (context, Bindings::default(), false);
        }
        self.turn_to(window);
    }

    fn turn_to(&mut self, window: Option<Arc<Window>>) {
        let counts = std::mem::take(&mut self.counts);
        let left = std::mem::replace(&mut self.window, window);
        left.as_ref().map_or(&UNCLAIMED, |left| &left.set_aside).add(counts);
        self.bindings.target_id = None;
    }

    /// The functions to ask about the context that a call went to. In a linked app, this also
    /// finds out which context that is.
    fn meet(&mut self, site: &Site<Queries>) -> Option<(Arc<Context>, Arc<Queries>)> {
        let Some(queries) = site.driver() else {
            let context = self.context.clone()?;
            return context.queries.clone().map(|queries| (context, queries));
        };
        let key = queries.current_context();
        let has_just_begun = std::mem::take(&mut self.has_just_begun);
        if self.met_as.replace(key) != Some(key) {
            let context = Context::met(key);
            let window = if has_just_begun { self.window.clone() } else { context.window() };
            self.switch(Some(context), window);
        }
        if let (Some(context), Some(window), true) = (&self.context, &self.window, has_just_begun) {
            context.set_window(window);
        }
        Some((self.context.clone()?, queries))
    }

    pub fn render_condition(&mut self) -> Option<[u32; 2]> {
        self.context.as_ref()?.condition()
    }

    pub fn context_lost(&mut self) {
        self.context.iter().for_each(Context::forget);
        (self.met_as, self.watch) = (None, None);
        self.switch(None, self.window.clone());
    }

    /// The thread draws to `window` until its frame ends.
    pub fn begin_frame(&mut self, window: &Arc<Window>) {
        self.stay_on(window);
        self.has_just_begun = true;
    }

    /// A linked app's overlay is called with its own context current, which may be another one.
    fn stay_on(&mut self, window: &Arc<Window>) {
        if !self.window.as_ref().is_some_and(|own| Arc::ptr_eq(own, window)) {
            self.turn_to(Some(Arc::clone(window)));
        }
        self.is_sure &= self.is_told;
    }

    pub fn end_frame(
        &mut self,
        window: &Arc<Window>,
        end: FrameEnd,
        has_missed_calls: bool,
    ) -> (FrameWork, Showing) {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        if self.id == 0 {
            self.id = LAST_ID.fetch_add(1, Relaxed) + 1;
        }
        window.presenter.store(self.id, Relaxed);
        self.stay_on(window);
        self.has_just_begun = false;
        self.flush();
        // A look-up that could not reach the sampler gets another chance.
        (self.bindings.target_id, self.bindings.program_id) = (None, None);
        let mut counts = std::mem::take(&mut self.counts);
        counts.add(window.set_aside.take());
        counts.add(UNCLAIMED.take());
        if counts.draws > 0 {
            HAS_SEEN_A_DRAW.store(true, Relaxed);
        }
        if context::has_hidden_writes() {
            counts.add(Counts::missing(Partial::UPLOAD_BYTES));
        }
        if has_missed_calls || HAS_UNWRAPPED.load(Relaxed) {
            counts.add(Counts::missing(
                Partial::DRAWS.and(Partial::VERTICES).and(Partial::UPLOAD_BYTES),
            ));
        }
        let (showing, cost_ns) = self.end_watched_frame(window, end);
        let work = FrameWork {
            overlay_ns: cost_ns.try_into().unwrap_or(u32::MAX),
            draws: counts.draws.try_into().unwrap_or(u32::MAX),
            vertices: counts.vertices,
            upload_bytes: counts.upload_bytes,
            is_hooked: HAS_SEEN_A_DRAW.load(Relaxed) || counts.partial != Partial::NONE,
            partial: counts.partial,
        };
        (work, showing)
    }

    /// Whether calls must take the slow way.
    #[inline(always)]
    pub fn is_watching(&self) -> bool {
        self.watch.is_some()
    }

    /// Work goes to the thread's own next frame if it presents, and else to anyone's.
    #[inline(always)]
    fn count(&mut self, counts: Counts) {
        if self.presents() { self.counts.add(counts) } else { UNCLAIMED.add(counts) }
    }

    #[inline(always)]
    fn presents(&self) -> bool {
        self.id != 0 && self.window.as_ref().is_some_and(|it| it.presenter.load(Relaxed) == self.id)
    }

    fn flush(&mut self) {
        self.spans.flush();
        self.book_tiler_time();
    }

    #[cold]
    fn book_tiler_time(&mut self) {
        let cpu_ns = self.draw_time.take_ns(&RealClocks);
        if cpu_ns > 0 {
            recording::tiler_time(cpu_ns);
        }
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        // The thread's ring may be gone already, so only the counts are passed on.
        self.end_streak();
        self.turn_to(None);
    }
}
