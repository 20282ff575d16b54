//! Each GPU job's wait and execution, with its process, from the kernel's tracepoints.

mod booking;
mod broadcom;
mod instance;
mod jobs;
mod line;
mod msm;
mod owners;
mod rogue;
mod saved;
mod scheduler;
mod tracer;

use std::io::Read as _;
use std::time::Duration;

use instance::{Failure, Instance};
use jobs::Jobs;
pub use saved::{SavedTrace, is_text_trace};
use tracer::{MAX_LINE_BYTES, Tracer};

use super::gpus::{self, Gpu};
use super::{Context, Report, Source};
use crate::model::{Engine, SourceState};

pub(super) const NAME: &str = "ftrace";

/// For periods so long that the kernel's buffer would fill.
const DRAIN_INTERVAL: Duration = Duration::from_millis(250);
/// What is left after this much waits in the kernel, which counts what it has to drop.
const MAX_DRAIN_BYTES: u64 = 2 << 20;
const NAMELESS: &str =
    "the kernel names jobs (____ptrval____) until it has random numbers, soon after boot";
const ROGUE_HINT: &str = "if no task appears, switch on the driver's hint EnableFTraceGPU";

/// The group of events that tells of a GPU's jobs, where that is known.
fn system_of(gpu: &Gpu) -> Option<&'static str> {
    match &*gpu.device.driver {
        "galcore" | "i915" | "kgsl" | "mali" | "nvgpu" | "nvidia" | "xe" => None,
        gpus::POWERVR => Some("rogue"),
        "vc4" => Some("vc4"),
        _ => Some("gpu_scheduler"),
    }
}

/// A GPU's engines, if its driver's events are well known and need no further switch.
fn engines_of(gpu: &Gpu) -> Option<&'static [Engine]> {
    match &*gpu.device.driver {
        "lima" | "panfrost" | "powervr" | "v3d" | "vc4" => Some(&[Engine::Renderer, Engine::Tiler]),
        "amdgpu" | "etnaviv" | "msm" | "panthor" => Some(&[Engine::Gpu]),
        _ => None,
    }
}

pub(super) fn is_traceable(gpu: &Gpu) -> bool {
    system_of(gpu).is_some()
}

pub(super) struct Ftrace {
    context: Context,
    gpus: Vec<Gpu>,
    has_kernel_pids: bool,
    instance: Result<Instance, Failure>,
    tracer: Option<Tracer>,
    /// The start of a line whose end has not come.
    unread: Vec<u8>,
}

impl Ftrace {
    pub fn new(context: Context) -> Self {
        let off = ("it is switched off".to_owned(), "as root, use ftrace=on or --ftrace");
        let gpus = gpus::find(&context);
        let served = |instance: Instance| {
            let mut systems = gpus.iter().filter_map(system_of);
            if gpus.is_empty() || systems.any(|system| instance.systems.contains(&system)) {
                return Ok(instance);
            }
            let remedy = "use a kernel and driver that were built with tracepoints";
            Err(("the kernel has no trace events of this GPU's driver".into(), remedy))
        };
        let instance = match &gpus[..] {
            [first, ..] if !gpus.iter().any(is_traceable) => {
                Err((format!("the jobs of {} cannot be traced", first.device.driver), ""))
            }
            _ if context.config.ftrace => Instance::create(&context).and_then(served),
            _ => Err(off),
        };
        if let (true, Err((why, remedy))) = (context.config.ftrace, &instance) {
            let parting = if remedy.is_empty() { "" } else { "; " };
            crate::run_watcher::refuse(format_args!("no kernel trace: {why}{parting}{remedy}"));
        }
        Self {
            gpus,
            has_kernel_pids: context.has_kernel_pids(),
            context,
            instance,
            tracer: None,
            unread: Vec::new(),
        }
    }
}

impl Source for Ftrace {
    fn poll(&mut self, report: &mut Report) {
        self.drain();
        let instance = match &self.instance {
            Ok(instance) => instance,
            Err((why, remedy)) => {
                return report.state(SourceState::failing(NAME, why.clone(), *remedy));
            }
        };
        let tracer = self.tracer.get_or_insert_with(|| {
            let mut jobs = Jobs::new(self.gpus.clone(), self.context.own_pid, report.now_ns);
            let is_on = |system| instance.systems.contains(&system);
            // Events that name no device could be of either of two GPUs.
            if let [gpu] = &self.gpus[..]
                && let Some(engines) = engines_of(gpu)
                && system_of(gpu).is_some_and(is_on)
                && is_on("dma_fence")
            {
                jobs.expect(&gpu.device, engines);
            }
            Tracer::new(jobs, Some(self.context.clone()))
        });
        tracer.report(false, report);
        let needs_hint = tracer.jobs.task_count == 0 && instance.systems.contains(&"rogue");
        if tracer.has_nameless_jobs && tracer.jobs.task_count == 0 {
            return report.state(SourceState::failing(NAME, NAMELESS, "wait a minute"));
        }
        report.state(SourceState {
            remedy: if needs_hint { ROGUE_HINT } else { "" }.into(),
            lost: tracer.jobs.lost,
            ..SourceState::working(NAME, format!("the events of {}", instance.systems.join(", ")))
        });
        if !self.has_kernel_pids {
            report.forget_processes();
        }
    }

    fn min_poll_interval(&self) -> Option<Duration> {
        self.instance.is_ok().then_some(Duration::ZERO)
    }

    fn drain_interval(&self) -> Option<Duration> {
        Some(DRAIN_INTERVAL)
    }

    fn drain(&mut self) {
        let (Ok(instance), Some(tracer)) = (&self.instance, &mut self.tracer) else { return };
        let result = (&instance.pipe).take(MAX_DRAIN_BYTES).read_to_end(&mut self.unread);
        let whole_bytes =
            self.unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        String::from_utf8_lossy(&self.unread[..whole_bytes]).lines().for_each(|it| tracer.take(it));
        self.unread.drain(..whole_bytes);
        self.unread.truncate(MAX_LINE_BYTES);
        if let Err(error) = result
            && error.kind() != std::io::ErrorKind::WouldBlock
        {
            self.instance = Err((format!("cannot read the trace: {error}"), ""));
        }
    }
}
