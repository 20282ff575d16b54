//! Names where a slow frame's extra time went. A cause must account for half of it.

use super::comparison::{Change, Comparison, overlap_ms};
use super::gpu::{GpuEvidence, Work, most_grown};
use super::{Cause, Hitch, MIN_EXTRA_MS, SLOW_RATIO};
use crate::analysis::trail::{Place, Step, deepest_block};
use crate::clock::to_ms;
use crate::model::SpanKind::{self, *};
use crate::model::{Engine, WHOLE};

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

/// An app that sleeps this long outside its blocks is idle or hidden, and inside one, the second.
const PAUSE_MS: [f64; 2] = [2_000.0, 10_000.0];
const OVERLAY: &str = "the Tilescope overlay";

const NO_GPU_SOURCE: &str = "no source gave the GPU's load; `tilescope probe` says what to enable";
const NO_HOOKS: &str = "GL calls are not timed, so this may include the driver; use \
                        `tilescope run` or the timed loader, with blocks and driver_calls on";
const NO_BLOCK: &str = "no timing block covers it; add blocks to see where";
const LOST_DATA: &str = "events were lost during this frame; record fewer";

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
    let (frame, length, cpu) =
        (&frames.slow.frame, frames.change(Step::ms), frames.change(Step::cpu_ms));
    let case = Case::new(frames, length, cpu);
    let mut verdict = case.verdict();
    if case.is_suspension(&verdict) {
        return None;
    }
    let has_loss = frames.around.losses.iter().any(|it| overlap_ms(*it, frames.times_ns()) > 0.0);
    if has_loss {
        // These two rest on there being no GL call that explains the time.
        if matches!(verdict.cause, Cause::Cpu | Cause::Blocked) && verdict.detail.is_empty() {
            verdict = Verdict::new(Cause::Unknown);
        }
        verdict.evidence.push(LOST_DATA.into());
    }
    let mut evidence = vec![format!("frame {} took {}", frame.number, length.in_ms())];
    if frame.cpu_ns > 0 {
        evidence.push(format!("the thread ran for {}", cpu.in_ms()));
    }
    if let Some(queued_ms) = case.queued_ms.filter(|ms| *ms >= 0.1 * length.extra()) {
        evidence.push(format!("it waited {queued_ms:.1} ms longer than usual for a core"));
    }
    if case.rounding_ms > 0.0 {
        evidence.push(format!("it missed a refresh, which cost {:.1} ms", case.rounding_ms));
    }
    evidence.extend(verdict.evidence);
    Some(Hitch {
        surface: frame.surface,
        frame_number: frame.number,
        start_ns: frame.start_ns(),
        end_ns: frame.end_ns,
        usual_ms: length.usual,
        cause: verdict.cause,
        detail: verdict.detail,
        evidence,
    })
}

impl<'a> Case<'a> {
    fn new(frames: &'a Comparison<'a>, length: Change, cpu: Change) -> Self {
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
            to_explain_ms: length.extra() - rounding_ms,
            ran_ms: cpu.extra(),
            queued_ms,
            slept_ms: slept_ms - rounding_ms,
            rounding_ms,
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

    fn verdict(&self) -> Verdict {
        if self.frames.slow.frame.cpu_ns == 0 {
            let why = "the frame before came from another thread, so CPU time is not known";
            return self.in_driver().unwrap_or(Verdict::new(Cause::Unknown).noting([why]));
        }
        // More work also means more waiting for a core on a busy machine, and the work came first.
        let has_more_work =
            self.is_a_hitch_alone(self.ran_ms) || self.ran_ms >= 0.3 * self.to_explain_ms;
        let queued_ms = self.queued_ms.unwrap_or(0.0);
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
            None if has_slept && self.is_in(CALLS) => self.unexplained_wait(CALLS, false),
            None if has_slept => self.sleeping(),
            None => {
                Verdict::new(Cause::Unknown).noting(["no one thing took half of the extra time"])
            }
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
            && slow.ms() >= PAUSE_MS[usize::from(is_in_block)];
        let has_slept = self.explains(self.slept_ms) && slow.frame.sleeps > 0;
        (has_slept || slow.frame.cpu_ns == 0) && (is_stopped || is_idle)
    }

    fn line_about(&self, place: Place) -> String {
        let name = self.frames.catalog.name(place.name);
        format!("{name} took {}", self.frames.time_at(place).in_ms())
    }

    fn at(&self, cause: Cause, place: Option<Place>) -> Verdict {
        let detail = place.map_or("", |place| self.frames.catalog.name(place.name)).into();
        Verdict { detail, ..Verdict::new(cause) }.noting(place.map(|it| self.line_about(it)))
    }

    fn block(&self) -> Option<Place> {
        let least_ms = 0.5 * self.to_explain_ms.max(self.ran_ms);
        deepest_block(self.frames.slow.places(), least_ms, |it| self.frames.time_at(it).extra())
    }

    /// The thread's own doing, in the overlay or in one of the app's blocks.
    fn in_own_code(&self, cause: Cause) -> Verdict {
        let overlay = self.frames.change(|step| to_ms(step.frame.overlay_ns.into()));
        if self.explains(overlay.extra()) {
            let line = format!("{OVERLAY} took {}", overlay.in_ms());
            return Verdict { detail: OVERLAY.into(), ..Verdict::new(cause) }.noting([line]);
        }
        let block = self.block();
        let is_hooked = self.frames.has_spans(SpanKind::is_driver_call);
        (self.at(cause, block).noting(block.is_none().then_some(NO_BLOCK)))
            .noting((!is_hooked).then_some(NO_HOOKS))
    }

    fn in_driver(&self) -> Option<Verdict> {
        let call = self.frames.main_call(DRIVER_WORK).filter(|_| self.is_in(DRIVER_WORK))?;
        let mut verdict = self.at(Cause::Driver, Some(call));
        if call.kind == FirstDraw {
            verdict.detail.push_str(" (first draw)");
            verdict.evidence.push("drivers finish compiling a program in its first draw".into());
        }
        if call.kind == Upload {
            let uploaded = self.frames.count(|frame| frame.upload_bytes / 1000);
            verdict.evidence.push(uploaded.counted("kB uploaded"));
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
                let doubt = "with no more vertices, llvmpipe may also have recompiled a shader";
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

    fn sleeping(&self) -> Verdict {
        let faults = self.frames.count(|frame| frame.major_faults.into());
        let has_faults = faults.extra() > 0.0;
        let verdict = self.in_own_code(Cause::Blocked);
        let may_be_swap = !self.frames.has_spans(|kind| kind == Swap) && self.gpu.own.is_empty();
        let sleeps = self.frames.count(|frame| frame.sleeps.into());
        let doubt = match self.queued_ms {
            _ if has_faults => None,
            None => Some("sleep cannot be told from waiting for a core without /proc's schedstat"),
            Some(_) if sleeps.extra() <= 0.0 && self.explains(self.frames.most_queued_ms()) => {
                Some("the machine is too busy to tell sleep from waiting for a core")
            }
            Some(_) if !verdict.detail.is_empty() => None,
            Some(_) if may_be_swap => Some(NO_GPU_SOURCE),
            Some(_) if self.surge_of_another().is_some() => {
                Some("another process held the GPU, but the thread slept outside GL calls")
            }
            Some(_) => None,
        };
        Verdict { cause: if doubt.is_some() { Cause::Unknown } else { Cause::Blocked }, ..verdict }
            .noting([format!("it was off its core for {:.1} ms more", self.slept_ms)])
            .noting([sleeps.counted("sleeps")])
            .noting(has_faults.then(|| faults.counted("major page faults")))
            .noting(doubt)
    }

    fn unexplained_wait(&self, kinds: &[SpanKind], has_run: bool) -> Verdict {
        let call = self.frames.main_call(kinds);
        let is_software = self.frames.catalog.origin.is_software_rendered();
        if has_run && is_software && self.gpu.own_on(Engine::Renderer).is_none() {
            let why = "with no threads of its own, llvmpipe rasterises in this call";
            return Verdict::new(Cause::Renderer)
                .noting(call.map(|call| self.line_about(call)))
                .noting([why]);
        }
        let why = match most_grown(&self.gpu.own) {
            Some(work) => format!("{}, which is too little", self.line_about_work(work)),
            None => NO_GPU_SOURCE.into(),
        };
        let starved = "llvmpipe's threads may have lacked a core; try a quieter machine";
        self.at(Cause::Unknown, call).noting([why]).noting(is_software.then_some(starved))
    }

    /// Work of another process, beyond what it would have done anyway in so long a frame.
    fn surge_of_another(&self) -> Option<Work> {
        let length = self.frames.change(Step::ms);
        most_grown(&self.gpu.others)
            .filter(|it| self.explains(it.busy.now - it.busy.usual * length.now / length.usual))
    }

    fn on_the_gpu(&self) -> Option<Verdict> {
        let is_in_gl = self.is_in(CALLS);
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
        let whole = "this load is the whole device's, so it may be another process's";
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
        format!("{} busy{whose} for {}", engine.label(), busy.in_ms())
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
