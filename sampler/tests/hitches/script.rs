//! An app on scripted time, and the batches that a sampler would make of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use tilescope_sampler::analysis::{Analysis, Cause, HitchGroup};
use tilescope_sampler::clock::{MILLISECOND_NS, SECOND_NS};
use tilescope_sampler::model::{
    Activity, Batch, Counter, CounterInfo, Definition, Device, Engine, Frame, Function, Location,
    Module, Origin, Role, Sample, Span, SpanKind, ThreadSample, WHOLE,
};

pub const APP: u32 = 7;
pub const OTHER: u32 = 9;
const START_NS: u64 = 100 * SECOND_NS;
pub const REFRESH_MS: f64 = 1e3 / 60.0;

/// What is known of the GPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gpu {
    Tasks,
    Loads,
    DeviceLoads,
    Software,
    Silent,
}

pub struct App {
    pub gpu: Gpu,
    pub period_ms: f64,
    pub budget_ms: f64,
    pub has_blocks: bool,
    pub times_swaps: bool,
    pub has_schedstat: bool,
    pub frame: Frame,
    now_ns: u64,
    depth: u8,
    names: Vec<String>,
    frames: Vec<Frame>,
    spans: Vec<Span>,
    /// When something that a counter measures was busy.
    busy: Vec<(Role, u32, [u64; 2])>,
    stops: Vec<[u64; 2]>,
    thread_samples: Vec<ThreadSample>,
}

fn ns(ms: f64) -> u64 {
    (ms * MILLISECOND_NS as f64) as u64
}

/// The render thread's sample. A frame is `PATH NAME`, or the name of one of the program's functions.
pub fn doing(activity: Activity, stack: &[&str]) -> ThreadSample {
    let locate = |frame: &&str| {
        let (path, name) = frame.split_once(' ').unwrap_or(("/usr/bin/album", frame));
        let module =
            Module { path: path.into(), is_program: path.ends_with("album"), ..Module::default() };
        let offset = name.bytes().map(u64::from).sum();
        Location {
            function: Arc::new(Function { module: module.into(), offset, name: name.into() }),
            ..Location::default()
        }
    };
    let stack = stack.iter().map(locate).collect();
    ThreadSample {
        presenter: APP,
        tid: APP,
        thread_name: "render".into(),
        activity,
        stack,
        ..ThreadSample::default()
    }
}

pub fn on_gui(sample: ThreadSample) -> ThreadSample {
    ThreadSample { tid: APP + 1, thread_name: "gui".into(), ..sample }
}

impl App {
    pub fn new(gpu: Gpu) -> Self {
        Self {
            gpu,
            period_ms: 100.0,
            budget_ms: 0.0,
            has_blocks: true,
            times_swaps: true,
            has_schedstat: true,
            frame: Frame::default(),
            now_ns: START_NS,
            depth: 0,
            names: Vec::new(),
            frames: Vec::new(),
            spans: Vec::new(),
            busy: Vec::new(),
            stops: Vec::new(),
            thread_samples: Vec::new(),
        }
    }

    pub fn run(&mut self, ms: f64) {
        self.frame.cpu_ns += ns(ms);
        self.now_ns += ns(ms);
    }

    pub fn sleep(&mut self, ms: f64) {
        self.frame.sleeps += 1;
        self.now_ns += ns(ms);
    }

    pub fn lose_core(&mut self, ms: f64) {
        self.frame.preemptions += 1;
        self.busy.push((Role::RunQueueWait, APP, [self.now_ns, self.now_ns + ns(ms)]));
        self.now_ns += ns(ms);
    }

    /// The whole process stands still, as after SIGSTOP.
    pub fn stop(&mut self, ms: f64) {
        self.stops.push([self.now_ns, self.now_ns + ns(ms)]);
        self.sleep(ms);
    }

    /// All of `work` is sampled, as in a late frame.
    pub fn seen(&mut self, sample: ThreadSample, work: impl FnOnce(&mut Self)) {
        let (from_ns, from_cpu_ns) = (self.now_ns, self.frame.cpu_ns);
        work(self);
        let on_core = (self.frame.cpu_ns - from_cpu_ns) as f64 / (self.now_ns - from_ns) as f64;
        let step_ns = ns(3.0).max((self.now_ns - from_ns) / 100);
        for start_ns in (from_ns..self.now_ns).step_by(step_ns as usize) {
            let end_ns = self.now_ns.min(start_ns + step_ns);
            let cpu_ns = (end_ns - start_ns) as f64
                * if sample.activity == Activity::Running { 1.0 } else { on_core };
            let cpu_ns = cpu_ns as u64;
            self.thread_samples.push(ThreadSample { start_ns, end_ns, cpu_ns, ..sample.clone() });
        }
    }

    /// A spot check falls in every 23rd millisecond of `work`.
    pub fn checked(&mut self, sample: ThreadSample, work: impl FnOnce(&mut Self)) {
        let from_ns = self.now_ns;
        work(self);
        for time_ns in (from_ns.next_multiple_of(ns(23.0))..self.now_ns).step_by(ns(23.0) as usize)
        {
            self.thread_samples.push(ThreadSample {
                start_ns: time_ns,
                end_ns: time_ns,
                ..sample.clone()
            });
        }
    }

    pub fn rest(&mut self, ms: f64) {
        self.seen(doing(Activity::Resting, &[]), |app| app.sleep(ms));
    }

    fn span(&mut self, kind: SpanKind, name: &str, start_ns: u64) {
        if !self.names.iter().any(|known| known == name) {
            self.names.push(name.into());
        }
        let name = self.names.iter().position(|known| known == name).unwrap() as u32;
        let (end_ns, depth) = (self.now_ns, if kind == SpanKind::Block { self.depth } else { 0 });
        self.spans.push(Span {
            start_ns,
            end_ns,
            name,
            owner: APP,
            kind,
            depth,
            ..Span::default()
        });
    }

    pub fn block(&mut self, name: &str, inside: impl FnOnce(&mut Self)) {
        let start_ns = self.now_ns;
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        if self.has_blocks {
            self.span(SpanKind::Block, name, start_ns);
        }
    }

    pub fn call(&mut self, kind: SpanKind, name: &str, inside: impl FnOnce(&mut Self)) {
        let start_ns = self.now_ns;
        inside(self);
        if kind != SpanKind::Swap || self.times_swaps {
            self.span(kind, name, start_ns);
        }
    }

    /// An engine works from now on, beside the thread.
    pub fn start_task(&mut self, pid: u32, engine: Engine, ms: f64) {
        let (start_ns, end_ns) = (self.now_ns, self.now_ns + ns(ms));
        self.busy.push((Role::Load(engine), pid, [start_ns, end_ns]));
        if self.gpu == Gpu::Tasks {
            let kind = if engine == Engine::Spm { SpanKind::PartialRender } else { SpanKind::Task };
            self.spans.push(Span { start_ns, end_ns, owner: pid, kind, engine, ..Span::default() });
        }
    }

    pub fn await_task(&mut self, pid: u32, engine: Engine, ms: f64) {
        self.start_task(pid, engine, ms);
        self.sleep(ms);
    }

    pub fn draw(&mut self, ms: f64) {
        self.frame.draws += 1;
        if self.gpu == Gpu::Software {
            self.start_task(APP, Engine::Tiler, ms);
        }
        self.call(SpanKind::Draw, "glDrawArrays", |app| app.run(ms));
    }

    /// Swaps, which takes what `wait` does and then the time to the next refresh.
    pub fn swap(&mut self, wait: impl FnOnce(&mut Self)) {
        self.call(SpanKind::Swap, "eglSwapBuffers", |app| {
            wait(app);
            app.sleep(0.0);
            app.now_ns = (app.now_ns + 1).next_multiple_of(ns(REFRESH_MS));
        });
        self.present();
    }

    pub fn present(&mut self) {
        let duration_ns = self.frames.last().map_or(0, |last| self.now_ns - last.end_ns);
        let (number, end_ns) = (self.frames.len() as u64 + 1, self.now_ns);
        let frame = std::mem::take(&mut self.frame);
        self.frames.push(Frame { surface: 1, tid: APP, number, end_ns, duration_ns, ..frame });
    }

    /// A light frame at 60 FPS, with more to do in its update and in its swap.
    pub fn frame_with(&mut self, update: impl FnOnce(&mut Self), wait: impl FnOnce(&mut Self)) {
        self.block("update", |app| {
            app.block("physics", |app| app.run(3.0));
            update(app);
        });
        self.block("render", |app| app.draw(1.0));
        self.swap(|app| {
            app.await_task(APP, Engine::Renderer, 4.0);
            wait(app);
        });
    }

    pub fn light_frames(&mut self, count: usize) {
        (0..count).for_each(|_| self.frame_with(|_| {}, |_| {}));
    }

    pub fn batches(&self) -> Vec<Batch> {
        let series: BTreeSet<_> = (self.busy.iter())
            .filter_map(|(role, pid, _)| match (role, self.gpu) {
                (Role::Load(_), Gpu::Silent) => None,
                (Role::Load(engine), Gpu::DeviceLoads) => Some((Some(*engine), WHOLE)),
                (Role::Load(engine), _) => Some((Some(*engine), *pid)),
                _ => None,
            })
            .chain(self.has_schedstat.then_some((None, APP)))
            .collect();
        let role = |engine: Option<Engine>| engine.map_or(Role::RunQueueWait, Role::Load);
        let mut definitions = self.definitions();
        definitions.extend((0..).zip(&series).map(|(id, (engine, pid))| {
            let info = CounterInfo {
                role: role(*engine),
                per_process: *pid != WHOLE,
                ..CounterInfo::default()
            };
            Definition::Counter(Counter { id, device: engine.map(|_| 0), info, absent: None })
        }));

        let mut batches = Vec::new();
        let mut start_ns = START_NS;
        while start_ns < self.now_ns {
            let due_ns = start_ns + ns(self.period_ms);
            let stop = self.stops.iter().find(|stop| (stop[0]..stop[1]).contains(&due_ns));
            let end_ns = stop.map_or(due_ns, |stop| stop[1]).min(self.now_ns);
            let has_ended = |time_ns: u64| start_ns < time_ns && time_ns <= end_ns;
            let samples = (0..).zip(&series).map(|(counter, &(engine, pid))| {
                let own = self
                    .busy
                    .iter()
                    .filter(|it| it.0 == role(engine) && [it.1, WHOLE].contains(&pid));
                let busy_ns = own.map(|&(_, _, [from_ns, to_ns])| match engine {
                    Some(_) => to_ns.min(end_ns).saturating_sub(from_ns.max(start_ns)),
                    None => u64::from(has_ended(to_ns)) * (to_ns - from_ns),
                });
                let mean = 100.0 * busy_ns.sum::<u64>() as f64 / (end_ns - start_ns) as f64;
                Sample { counter, pid, start_ns, end_ns, mean, min: mean, max: mean }
            });
            batches.push(Batch {
                start_ns,
                end_ns,
                definitions: std::mem::take(&mut definitions),
                samples: samples.collect(),
                frames: self.frames.iter().filter(|it| has_ended(it.end_ns)).copied().collect(),
                spans: self.spans.iter().filter(|it| has_ended(it.end_ns)).copied().collect(),
                thread_samples: self
                    .thread_samples
                    .iter()
                    .filter(|it| has_ended(it.end_ns))
                    .cloned()
                    .collect(),
                ..Batch::default()
            });
            start_ns = end_ns;
        }
        batches
    }

    fn definitions(&self) -> Vec<Definition> {
        let board = Device { id: "renderD128".into(), driver: "board".into() };
        let device = if self.gpu == Gpu::Software { Device::SOFTWARE } else { board };
        let origin = Origin {
            pid: APP,
            gl_renderer: device.driver.to_string(),
            period_ns: ns(self.period_ms),
            budget_ns: ns(self.budget_ms),
            start_ns: START_NS,
            start_unix_ns: 1_800_000_000 * SECOND_NS,
            ..Origin::default()
        };
        let names = (0..).zip(&self.names).map(|(id, it)| Definition::Name(id, it.as_str().into()));
        let other = Definition::Process(OTHER, "video".into());
        names.chain([Definition::Origin(origin), Definition::Device(0, device), other]).collect()
    }

    pub fn analysis(&self) -> Analysis {
        analyse(&self.batches())
    }

    pub fn hitches(&self) -> Vec<HitchGroup> {
        self.analysis().all_figures().of(None).hitches.clone()
    }

    /// The cause and detail of the one group of hitches.
    #[track_caller]
    pub fn verdict(&self) -> (Cause, String) {
        let [group] = &self.hitches()[..] else { panic!("{:#?}", self.hitches()) };
        (group.cause, group.detail.clone())
    }
}

pub fn analyse(batches: &[Batch]) -> Analysis {
    let mut analysis = Analysis::default();
    batches.iter().for_each(|batch| analysis.push(batch));
    analysis
}
