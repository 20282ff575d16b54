//! Names where a slow frame's extra time went. A cause must account for half of it.

use super::comparison::{Change, Comparison, overlap_ms};
use super::gpu::{GpuEvidence, Work, most_grown};
use super::seen::Seen;
use super::{Cause, Culprit, Hitch, MIN_EXTRA_MS, SLOW_RATIO};
use crate::analysis::trail::{Place, Step, deepest_block};
use crate::clock::to_ms;
use crate::model::SpanKind::{self, *};
use crate::model::{Activity, Engine, WHOLE};

const COMPILES: &[SpanKind] = &[Compile, FirstDraw];
const DRIVER_WORK: &[SpanKind] =
    &[Compile, FirstDraw, UseProgram, Upload, Allocate, GenerateMipmap, ReadBack];
/// Calls in which a driver may wait for the GPU or the display.
const WAITS: &[SpanKind] = &[Wait, Flush, Swap, BindFramebuffer, Attach, CreateFence];
const DRAWING: &[SpanKind] = &[Draw, Clear, Invalidate, Blit];
const CALLS: &[SpanKind] = &[
    Compile,
    FirstDraw,
    UseProgram,
    Upload,
    Allocate,
    GenerateMipmap,
    ReadBack,
    Wait,
    Flush,
    Swap,
    BindFramebuffer,
    Attach,
    CreateFence,
    Draw,
    Clear,
    Invalidate,
    Blit,
];

/// Where no sample says otherwise, an app that sleeps this long outside its blocks is idle or hidden.
/// Inside one, it takes the second.
const PAUSE_MS: [f64; 2] = [2_000.0, 10_000.0];
const OVERLAY: &str = "the Tilescope overlay";

const NO_GPU_SOURCE: &str = "No source gave the GPU's load; `tilescope probe` says what to enable.";
const NO_HOOKS: &str = "GL calls are not timed, so this time may include the driver's. Use \
                        `tilescope run` or the timed loader, with blocks and driver_calls on.";
const NO_PLACE: &str =
    "No timing block covers the time. Add blocks round the suspects to see where it went.";
const LOST_DATA: &str = "Events were lost during this frame. Record fewer.";

struct Verdict {
    cause: Cause,
    detail: String,
    evidence: Vec<String>,
}

impl Verdict {
    fn new(cause: Cause) -> Self {
        Self { cause, detail: String::new(), evidence: Vec::new() }
    }

    fn noting(mut self, lines: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.evidence.extend(lines.into_iter().map(Into::into));
        self
    }
}

/// The slow frame's extra milliseconds, by what its thread was doing.
struct Case<'a> {
    frames: &'a Comparison<'a>,
    gpu: GpuEvidence,
    seen: Seen<'a>,
    to_explain_ms: f64,
    ran_ms: f64,
    /// `None` if waiting for a core cannot be told from sleeping.
    queued_ms: Option<f64>,
    slept_ms: f64,
    /// Time in the swap that only rounded a late frame up to the next refresh.
    rounding_ms: f64,
}

/// `None` if the app was suspended.
pub(super) fn diagnose(frames: &Comparison<'_>) -> Option<Hitch> {
    let case = Case::new(frames);
    let verdict = case.verdict();
    (!case.is_suspension(&verdict)).then(|| case.hitch(verdict))
}

/// For a frame that was late in the event loop: a hitch only if the app's own GPU work fills that time.
pub(super) fn late_gpu(frames: &Comparison<'_>) -> Option<Hitch> {
    /// A whole device's load may be anyone's, but hardly for just the length of so short a rest.
    const LONGEST_ON_A_SHARED_GPU_MS: f64 = 250.0;
    let case =
        Some(frames).filter(|it| !it.catalog.origin.is_software_rendered()).map(Case::new)?;
    let is_own =
        most_grown(&case.gpu.own)?.pid != WHOLE || frames.slow.ms() < LONGEST_ON_A_SHARED_GPU_MS;
    let verdict = case.on_the_gpu().filter(|it| is_own && it.cause != Cause::OtherProcess)?;
    Some(case.hitch(verdict))
}

impl<'a> Case<'a> {
    fn new(frames: &'a Comparison<'a>) -> Self {
        let (length, cpu) = (frames.change(Step::ms), frames.change(Step::cpu_ms));
        let queued_ms = frames.extra_queued_ms().filter(|_| cpu.now > 0.0);
        let slept_ms = length.extra() - cpu.extra() - queued_ms.unwrap_or(0.0);
        // Under vsync, a frame that is a little late waits for nearly a whole refresh more.
        let idle = if frames.has_spans(|kind| kind == Swap) {
            frames.time_in(&[Swap])
        } else {
            Change { now: length.usual - cpu.usual + slept_ms, usual: length.usual - cpu.usual }
        };
        let refreshes = length.now / length.usual;
        let is_rounded = (refreshes - refreshes.round()).abs() < 0.05
            && idle.usual > 0.05 * length.usual
            && idle.now < length.usual
            && length.now - idle.now > length.usual;
        let rounding_ms = if is_rounded { idle.extra().max(0.0) } else { 0.0 };
        Self {
            frames,
            gpu: GpuEvidence::gather(frames),
            seen: Seen::new(&frames.around.sightings, frames.slow.frame.tid, frames.times_ns()),
            to_explain_ms: length.extra() - rounding_ms,
            ran_ms: cpu.extra(),
            queued_ms,
            slept_ms: slept_ms - rounding_ms,
            rounding_ms,
        }
    }

    fn hitch(&self, mut verdict: Verdict) -> Hitch {
        let (frames, frame) = (self.frames, &self.frames.slow.frame);
        let (length, [start_ns, end_ns]) = (frames.change(Step::ms), frames.times_ns());
        let behind = self.seen.behind(verdict.cause).filter(|_| verdict.detail != OVERLAY);
        let (culprit, about_culprit) =
            behind.map(|it| Culprit::of(&it, length.now, frames.catalog)).unwrap_or_default();
        if frames.around.losses.iter().any(|it| overlap_ms(*it, frames.times_ns()) > 0.0) {
            // These two rest on there being no GL call that explains the time.
            if matches!(verdict.cause, Cause::Cpu | Cause::Blocked)
                && verdict.detail.is_empty()
                && culprit.function.is_none()
            {
                verdict = Verdict::new(Cause::Unknown);
            }
            verdict.evidence.push(LOST_DATA.into());
        }
        let after_rest = if frames.slow.rest_ns > 0 { " after its rest" } else { "" };
        let mut evidence =
            vec![format!("Frame {}{after_rest} took {}.", frame.number, length.in_ms())];
        if frame.cpu_ns > 0 {
            evidence.push(format!(
                "The render thread ran for {}.",
                frames.change(Step::cpu_ms).in_ms()
            ));
        }
        if let Some(queued_ms) = self.queued_ms.filter(|ms| *ms >= 0.1 * length.extra()) {
            evidence.push(format!(
                "The render thread waited {queued_ms:.1} ms longer than usual for a core."
            ));
        }
        if self.rounding_ms > 0.0 {
            evidence.push(format!(
                "The frame missed a refresh, which cost {:.1} ms.",
                self.rounding_ms
            ));
        }
        // A stack settles both.
        let is_settled =
            |line: &String| culprit.function.is_some() && [NO_PLACE, NO_HOOKS].contains(&&line[..]);
        evidence
            .extend(about_culprit.into_iter().chain(verdict.evidence).filter(|it| !is_settled(it)));
        let Verdict { cause, detail, .. } = verdict;
        let (surface, frame_number, usual_ms) = (frame.surface, frame.number, length.usual);
        Hitch {
            surface,
            frame_number,
            start_ns,
            end_ns,
            usual_ms,
            cause,
            detail,
            culprit,
            is_ongoing: false,
            evidence,
        }
    }

    fn explains(&self, extra_ms: f64) -> bool {
        extra_ms >= 0.5 * self.to_explain_ms
    }

    fn is_a_hitch_alone(&self, extra_ms: f64) -> bool {
        extra_ms >= MIN_EXTRA_MS.max(self.frames.change(Step::ms).usual * (SLOW_RATIO - 1.0))
    }

    fn is_in(&self, kinds: &[SpanKind]) -> bool {
        let rounding_ms = if kinds.contains(&Swap) { self.rounding_ms } else { 0.0 };
        self.explains(self.frames.time_in(kinds).extra() - rounding_ms)
    }

    /// The samples also see the calls that have no span.
    fn is_in_gl(&self) -> bool {
        self.is_in(CALLS) || self.seen.is_mostly(|it| it.activity.is_in_driver())
    }

    fn verdict(&self) -> Verdict {
        if self.frames.slow.frame.cpu_ns == 0 {
            let why = "The frame before came from another thread, so the CPU time is not known.";
            return self.in_driver().unwrap_or(Verdict::new(Cause::Unknown).noting([why]));
        }
        // More work also means more waiting for a core on a busy machine, and the work came first.
        let has_more_work =
            self.is_a_hitch_alone(self.ran_ms) || self.ran_ms >= 0.3 * self.to_explain_ms;
        let queued_ms = self.queued_ms.unwrap_or(0.0);
        // The samples saw the sleep itself, where the rest can only infer it.
        let off_core_ms = self.slept_ms + queued_ms;
        if let Some(cause) =
            self.seen.cause_of_sleep().filter(|_| self.explains(off_core_ms) && !self.is_in(CALLS))
        {
            return self.seen_asleep(cause);
        }
        if self.explains(queued_ms) && !has_more_work {
            let preemptions = self.frames.count(|frame| frame.preemptions.into());
            return Verdict::new(Cause::Preempted).noting([preemptions.counted("preemptions")]);
        }
        let has_run = has_more_work && self.explains(self.ran_ms + queued_ms);
        let has_slept = self.explains(self.slept_ms) && !has_run;
        if (has_slept || self.is_in(WAITS))
            && !self.is_in(COMPILES)
            && let Some(verdict) = self.on_the_gpu()
        {
            return verdict;
        }
        match self.in_driver() {
            Some(verdict) => verdict,
            None if self.is_in(WAITS) => self.unexplained_wait(WAITS, has_run),
            None if has_run => self.running(),
            None if has_slept && self.is_in_gl() => self.unexplained_wait(CALLS, false),
            None if has_slept => self.sleeping(),
            None => self.starved().unwrap_or(Verdict::new(Cause::Unknown).noting([
                "No one thing took half of the extra time. A quieter machine or a shorter period_ms may settle it.",
            ])),
        }
    }

    fn is_suspension(&self, verdict: &Verdict) -> bool {
        let slow = self.frames.slow;
        let extra_ms = self.to_explain_ms;
        // The sampler's own thread stood still as well.
        let mut stalls = self.frames.around.stalls.iter();
        let is_stopped = stalls.any(|it| overlap_ms(*it, self.frames.times_ns()) >= 0.8 * extra_ms);
        let is_in_block = verdict.cause == Cause::Blocked && !verdict.detail.is_empty();
        let is_idle = matches!(verdict.cause, Cause::Blocked | Cause::Unknown)
            && slow.ms() >= PAUSE_MS[usize::from(is_in_block)]
            && !self.seen.is_mostly(|it| it.activity != Activity::AwaitingDisplay);
        let has_slept = self.explains(self.slept_ms) && slow.frame.sleeps > 0;
        (has_slept || slow.frame.cpu_ns == 0) && (is_stopped || is_idle)
    }

    fn line_about(&self, place: Place) -> String {
        let name = self.frames.catalog.name(place.name);
        format!("{name} took {}.", self.frames.time_at(place).in_ms())
    }

    fn at(&self, cause: Cause, place: Option<Place>) -> Verdict {
        let detail = place.map_or("", |place| self.frames.catalog.name(place.name)).into();
        Verdict { detail, ..Verdict::new(cause) }.noting(place.map(|it| self.line_about(it)))
    }

    fn block(&self) -> Option<Place> {
        let least_ms = 0.5 * self.to_explain_ms.max(self.ran_ms);
        // A block that is longer than the frame holds its rest.
        let places = self.frames.slow.places().filter(|it| {
            self.frames.slow.rest_ns == 0
                || self.frames.time_at(*it).now < 1.5 * self.frames.slow.ms()
        });
        deepest_block(places, least_ms, |it| self.frames.time_at(it).extra())
    }

    /// The thread's own doing, in the overlay or in one of the app's blocks.
    fn in_own_code(&self, cause: Cause) -> Verdict {
        let overlay = self.frames.change(|step| to_ms(step.frame.overlay_ns.into()));
        if self.explains(overlay.extra()) {
            let line = format!("The Tilescope overlay took {}.", overlay.in_ms());
            return Verdict { detail: OVERLAY.into(), ..Verdict::new(cause) }.noting([line]);
        }
        let block = self.block();
        let is_hooked = self.frames.has_spans(SpanKind::is_driver_call);
        (self.at(cause, block).noting(block.is_none().then_some(NO_PLACE)))
            .noting((!is_hooked).then_some(NO_HOOKS))
    }

    fn in_driver(&self) -> Option<Verdict> {
        let call = self.frames.main_call(DRIVER_WORK).filter(|_| self.is_in(DRIVER_WORK))?;
        let mut verdict = self.at(Cause::Driver, Some(call));
        if call.kind == FirstDraw {
            verdict.detail.push_str(" (first draw)");
            verdict.evidence.push("Drivers finish compiling a program in its first draw.".into());
        }
        if call.kind == Upload {
            let uploaded = self.frames.count(|frame| frame.upload_bytes / 1000);
            verdict.evidence.push(uploaded.counted("uploads in kB"));
        }
        Some(verdict.noting(self.block().map(|block| self.line_about(block))))
    }

    fn running(&self) -> Verdict {
        let draws = self.frames.count(|frame| frame.draws.into());
        let has_more_draws = draws.now > 1.5 * draws.usual;
        let call = self.frames.main_call(DRAWING).filter(|_| self.is_in(DRAWING));
        if self.frames.catalog.origin.is_software_rendered() {
            // A run of draws includes the app's time between them, which the tiler's load does not.
            let tiler = self.gpu.own_on(Engine::Tiler);
            let is_in_draws = call.is_some() || !self.frames.has_spans(SpanKind::is_driver_call);
            if is_in_draws
                && tiler.map_or(call.is_some(), |it| it.busy.extra() >= self.ran_ms / 2.0)
            {
                let vertices = self.frames.count(|frame| frame.vertices);
                let doubt =
                    "With no more vertices than usual, llvmpipe may have recompiled a shader.";
                return Verdict::new(Cause::Tiler)
                    .noting(tiler.map(|work| self.line_about_work(work)))
                    .noting(call.map(|call| self.line_about(call)))
                    .noting([vertices.counted("vertices")])
                    .noting((vertices.extra() <= 0.0).then_some(doubt));
            }
        } else if call.is_some() && !has_more_draws {
            return self.at(Cause::Driver, call).noting([draws.counted("draws")]);
        }
        self.in_own_code(Cause::Cpu).noting(has_more_draws.then(|| draws.counted("draws")))
    }

    fn seen_asleep(&self, cause: Cause) -> Verdict {
        let faults = self.frames.count(|frame| frame.major_faults.into());
        let is_unowned = self.seen.is_mostly(|it| it.activity == Activity::Locked);
        let verdict = match cause {
            Cause::Preempted => Verdict::new(cause)
                .noting(["The thread that the render thread waited for had no core."]),
            _ => self.in_own_code(cause),
        };
        verdict.noting((faults.extra() > 0.0).then(|| faults.counted("major page faults"))).noting(
            is_unowned.then_some("It waited for another thread, and none stood out as the one."),
        )
    }

    /// llvmpipe's threads are the app's too, and the frame waits when they have no core.
    fn starved(&self) -> Option<Verdict> {
        let queued = self.frames.rasterisers_queued()?;
        let line = format!("llvmpipe's threads waited for a core for {}.", queued.in_ms());
        self.explains(queued.extra() + self.queued_ms.unwrap_or(0.0))
            .then(|| Verdict::new(Cause::Preempted).noting([line]))
    }

    fn sleeping(&self) -> Verdict {
        let faults = self.frames.count(|frame| frame.major_faults.into());
        let has_faults = faults.extra() > 0.0;
        let verdict = self.in_own_code(Cause::Blocked);
        let may_be_swap = !self.frames.has_spans(|kind| kind == Swap) && self.gpu.own.is_empty();
        let sleeps = self.frames.count(|frame| frame.sleeps.into());
        let doubt = match self.queued_ms {
            _ if has_faults => None,
            None => {
                Some("Sleep cannot be told from waiting for a core without schedstat in /proc.")
            }
            Some(_) if sleeps.extra() <= 0.0 && self.explains(self.frames.most_queued_ms()) => {
                Some(
                    "The machine is too busy to tell sleep from waiting for a core. Try a shorter period_ms.",
                )
            }
            Some(_) if !verdict.detail.is_empty() => None,
            Some(_) if may_be_swap => Some(NO_GPU_SOURCE),
            Some(_) if self.surge_of_another().is_some() => {
                Some("Another process held the GPU, but the render thread slept outside GL calls.")
            }
            Some(_) => None,
        };
        Verdict { cause: if doubt.is_some() { Cause::Unknown } else { Cause::Blocked }, ..verdict }
            .noting([format!("The render thread slept {:.1} ms longer than usual.", self.slept_ms)])
            .noting([sleeps.counted("sleeps")])
            .noting(has_faults.then(|| faults.counted("major page faults")))
            .noting(doubt)
    }

    fn unexplained_wait(&self, kinds: &[SpanKind], has_run: bool) -> Verdict {
        let call = self.frames.main_call(kinds);
        let is_software = self.frames.catalog.origin.is_software_rendered();
        if has_run && is_software && self.gpu.own_on(Engine::Renderer).is_none() {
            let why = "With no threads of its own, llvmpipe rasterises in this call.";
            return Verdict::new(Cause::Renderer)
                .noting(call.map(|call| self.line_about(call)))
                .noting([why]);
        }
        if let Some(verdict) = self.starved() {
            return verdict;
        }
        let why = match most_grown(&self.gpu.own) {
            Some(work) => {
                format!("{} That is too little to explain the wait.", self.line_about_work(work))
            }
            None => NO_GPU_SOURCE.into(),
        };
        let starved = "The display server may have lacked a core. Try a quieter machine.";
        self.at(Cause::Unknown, call).noting([why]).noting(is_software.then_some(starved))
    }

    /// Work of another process, beyond what it would have done anyway in so long a frame.
    fn surge_of_another(&self) -> Option<Work> {
        let length = self.frames.change(Step::ms);
        most_grown(&self.gpu.others)
            .filter(|it| self.explains(it.busy.now - it.busy.usual * length.now / length.usual))
    }

    fn on_the_gpu(&self) -> Option<Verdict> {
        let is_in_gl = self.is_in_gl();
        // Outside GL calls, the thread may be in a swap that is not timed, which every frame has.
        let may_be_swap = !self.frames.has_spans(|kind| kind == Swap)
            && self.block().is_none_or(|block| self.frames.time_at(block).usual > 0.0);
        let other = match is_in_gl {
            true => most_grown(&self.gpu.others).filter(|work| self.explains(work.busy.extra())),
            false => self.surge_of_another().filter(|_| may_be_swap),
        };
        // llvmpipe's tiler is this thread, which cannot have waited for itself.
        let is_software = self.frames.catalog.origin.is_software_rendered();
        let engines = self.gpu.own.iter().filter(|it| !is_software || it.engine != Engine::Tiler);
        // Engines take turns on one frame, so it is their sum that must account for the wait.
        let own_ms: f64 = engines.clone().map(|work| work.busy.extra().max(0.0)).sum();
        // llvmpipe's threads share the cores, so more work can take them many times its CPU time.
        let is_enough =
            self.explains(own_ms) || is_software && is_in_gl && self.is_a_hitch_alone(own_ms);
        let own = most_grown(engines).filter(|work| {
            let is_the_call_itself =
                !matches!(work.engine, Engine::Tiler | Engine::Renderer) && self.is_in(DRIVER_WORK);
            is_enough && !is_the_call_itself && (work.pid != WHOLE || other.is_none())
        });
        let work = most_grown(own.iter().chain(&other))?;

        let (cause, detail) = match work.engine {
            _ if ![self.frames.catalog.origin.pid, WHOLE].contains(&work.pid) => {
                (Cause::OtherProcess, self.process_name(work.pid))
            }
            Engine::Tiler => (Cause::Tiler, String::new()),
            Engine::Renderer => (Cause::Renderer, String::new()),
            Engine::Gpu => (Cause::Gpu, String::new()),
            engine => (Cause::Gpu, engine.label().into()),
        };
        let waited_in = if is_in_gl { self.frames.main_call(CALLS) } else { self.block() };
        let whole = "This load is the whole device's, so it may be another process's.";
        Some(
            Verdict { detail, ..Verdict::new(cause) }
                .noting([self.line_about_work(work)])
                .noting(waited_in.map(|place| self.line_about(place)))
                .noting((work.pid == WHOLE).then_some(whole))
                .noting(&self.gpu.notes),
        )
    }

    fn process_name(&self, pid: u32) -> String {
        let name = self.frames.catalog.processes.get(&pid);
        name.map_or_else(|| format!("pid {pid}"), |name| name.to_string())
    }

    fn line_about_work(&self, Work { pid, engine, busy }: Work) -> String {
        let whose = match [self.frames.catalog.origin.pid, WHOLE].contains(&pid) {
            true => String::new(),
            false => format!(" with pid {pid}"),
        };
        format!("{} was busy{whose} for {}.", engine.label(), busy.in_ms())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_call_has_one_meaning_for_a_hitch() {
        for kind in (0..=u8::MAX).filter_map(SpanKind::from_number) {
            let lists = [DRIVER_WORK, WAITS, DRAWING].into_iter().filter(|it| it.contains(&kind));
            assert_eq!(lists.count(), usize::from(kind.is_driver_call()), "{kind:?}");
            assert_eq!(CALLS.contains(&kind), kind.is_driver_call(), "{kind:?}");
        }
    }
}
