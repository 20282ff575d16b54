//! Draw calls. An app may make thousands a frame, so the usual way through here calls nothing.

use tilescope_sampler::clock;
use tilescope_sampler::model::{Partial, SpanKind};
use tilescope_sampler::recording::{self, DriverCall};
use tilescope_sampler::settings::{DriverCalls, live};

use super::{Tracker, streak};
use crate::call::Call;
use crate::catalog::{self, ProgramUse};
use crate::counts::Counts;
use crate::draw_time::RealClocks;
use crate::hook::Site;
use crate::lock;
use crate::queries::Queries;

/// A linked app may change its context unseen, and asking can be a system call. A change takes
/// longer than this share of a millisecond, so only a draw after such a pause asks.
const PAUSES_PER_MS: u64 = 128;

/// Two whole words, so that it travels in registers.
#[derive(Clone, Copy, Default)]
pub struct DrawStart {
    /// 0 unless it has a use.
    ticks: u64,
    uses: u64,
}

const FOR_SPAN: u64 = 1;
const FOR_TILER: u64 = 2;
const WATCHED: u64 = 4;
const LEFT_OUT: u64 = 8;
const IN_STREAK: u64 = 16;

impl DrawStart {
    #[inline(always)]
    pub fn in_streak() -> Option<Self> {
        streak::start_draw().map(|ticks| Self { ticks, uses: FOR_SPAN | IN_STREAK })
    }

    /// If not, the draw must go to [`Tracker::after_draw`].
    #[inline(always)]
    pub fn ends_in_streak(self, vertices: Option<u64>) -> bool {
        self.uses & IN_STREAK != 0 && vertices.is_some_and(|it| streak::end_draw(self.ticks, it))
    }

    #[inline]
    pub fn is_watched(self) -> bool {
        self.uses & WATCHED != 0
    }

    #[inline]
    pub fn is_made(self) -> bool {
        self.uses & LEFT_OUT == 0
    }
}

impl Tracker {
    /// Comes before any other use of the tracker.
    #[inline(always)]
    pub fn end_streak(&mut self) {
        streak::end().into_iter().for_each(|sums| self.book_streak(sums));
    }

    #[inline(never)]
    fn book_streak(&mut self, sums: streak::Sums) {
        let streak::Sums { draws, vertices, inside_ticks, end_ticks } = sums;
        self.last_draw_end_ticks = end_ticks;
        self.count(Counts { draws: draws.into(), vertices, ..Counts::default() });
        self.spans.add_shorter(draws, end_ticks);
        if self.bindings.is_software == Some(true) {
            self.draw_time.add_short(inside_ticks, end_ticks);
        }
    }

    /// If the result [is watched](DrawStart::is_watched), [`Self::before_watched_draw`] must follow.
    #[inline]
    pub fn before_draw(&mut self, starts_drawing: bool) -> DrawStart {
        if starts_drawing & (self.is_watching() | self.expects_first_draw) {
            return DrawStart { ticks: 0, uses: WATCHED };
        }
        self.start_draw(0)
    }

    pub fn before_watched_draw(&mut self, site: &Site<Queries>, call: Call<'_>) -> DrawStart {
        let is_made = self.before_watched(site, call);
        self.start_draw(WATCHED | if is_made { 0 } else { LEFT_OUT })
    }

    #[cold]
    #[inline(never)]
    fn after_watched_draw(&mut self, site: &Site<Queries>) {
        self.after_watched(site, Call::DRAW_UNCOUNTED, clock::now_ns(), None);
    }

    #[inline(always)]
    fn start_draw(&mut self, uses: u64) -> DrawStart {
        let has_span = recording::is_recording() && live::driver_calls() != DriverCalls::Off;
        let is_tiling = self.bindings.is_software == Some(true) && recording::is_sampling();
        let ticks = match (is_tiling, has_span) {
            (true, _) => self.draw_time.begin(&RealClocks),
            (false, true) => clock::ticks(),
            (false, false) => 0,
        };
        DrawStart {
            ticks,
            uses: uses + u64::from(has_span) * FOR_SPAN + u64::from(is_tiling) * FOR_TILER,
        }
    }

    #[inline]
    pub fn after_draw(&mut self, site: &Site<Queries>, vertices: Option<u64>, start: DrawStart) {
        if self.is_compiling_list {
            return;
        }
        let end_ticks = if start.uses != 0 { clock::ticks() } else { 0 };
        if start.uses & WATCHED != 0 {
            self.after_watched_draw(site);
        }
        let pause_ticks =
            start.ticks.wrapping_sub(std::mem::replace(&mut self.last_draw_end_ticks, end_ticks));
        if !self.is_sure || !self.is_told && pause_ticks > clock::ticks_per_ms() / PAUSES_PER_MS {
            self.make_sure(site);
        }
        let partial = if vertices.is_some() { Partial::NONE } else { Partial::VERTICES };
        self.count(Counts { draws: 1, vertices: vertices.unwrap_or(0), upload_bytes: 0, partial });
        let known = self.bindings.program_id.map(|id| ProgramUse { id, is_first: false });
        let program = known.unwrap_or_else(|| self.look_up_program());
        // Compiling is the driver's time and not the tiler's.
        let is_tiling = start.uses & FOR_TILER != 0
            || start.uses & IN_STREAK != 0 && self.bindings.is_software == Some(true);
        if is_tiling && !program.is_first && self.draw_time.end(start.ticks, end_ticks, &RealClocks)
        {
            self.book_tiler_time();
        }
        if start.uses & FOR_SPAN == 0 {
            return;
        }
        let target = self.bindings.target_id.unwrap_or_else(|| self.look_up_target());
        let is_merged = !program.is_first && live::driver_calls() == DriverCalls::Expensive;
        if is_merged && self.spans.extend(site.name, [start.ticks, end_ticks], target, program.id) {
            if !self.is_watching() && !self.expects_first_draw && self.presents() {
                let short_ticks = clock::ticks_per_ms() / PAUSES_PER_MS;
                streak::begin(end_ticks, short_ticks, self.spans.longest_ticks().min(short_ticks));
            }
            return;
        }
        let draw = DriverCall {
            name: site.name,
            kind: if program.is_first { SpanKind::FirstDraw } else { SpanKind::Draw },
            start_ticks: start.ticks,
            end_ticks,
            target,
            program: program.id,
            count: 1,
        };
        if is_merged { self.spans.begin(draw) } else { self.spans.record(&draw) }
    }

    /// Finds the context, and asks it for the bindings that are not known.
    #[cold]
    fn make_sure(&mut self, site: &Site<Queries>) {
        if let Some((context, queries)) = self.meet(site) {
            context.note_use();
            let bindings = &mut self.bindings;
            bindings.framebuffer.get_or_insert_with(|| queries.draw_framebuffer());
            bindings.program.get_or_insert_with(|| queries.program());
            bindings.is_software.get_or_insert_with(|| queries.is_software_rendered());
        }
        self.is_sure = true;
    }

    #[cold]
    fn look_up_program(&mut self) -> ProgramUse {
        let name = self.bindings.program.filter(|name| *name != 0);
        let known = self.context.as_ref().zip(name).map(|(context, name)| context.draw_with(name));
        let program = known.unwrap_or(ProgramUse { id: 0, is_first: false });
        self.bindings.program_id = Some(program.id);
        program
    }

    #[cold]
    fn look_up_target(&mut self) -> u32 {
        let name = self.bindings.framebuffer.unwrap_or(0);
        let storage = match name {
            0 => self.window.as_ref().map(|window| *lock(&window.storage)),
            _ => self.context.as_ref().map(|context| context.framebuffer_storage(name)),
        };
        *self.bindings.target_id.insert(catalog::target_id(name, storage.unwrap_or_default()))
    }
}
