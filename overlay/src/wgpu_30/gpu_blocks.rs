//! GPU blocks from pass timestamps. A frame's are resolved only after the GPU has finished it, and
//! each step is announced by a callback that a later submission runs, so nothing waits.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use tilescope_sampler::{clock, recording, warn_once};
use wgpu::BufferUsages;

use super::gpu::{Gpu, LABEL};
use crate::gpu_ledger::{
    Absence, Label, Ledger, NO_RESULT, OVERDUE_NS, POOL_FULL, STALLED, Status,
};

const MAX_PASSES_PER_FRAME: usize = 64;
/// Each of the two steps may take as many frames as the host lets the GPU fall behind.
const MAX_FRAMES: usize = 12;
/// One for reading the GPU's clock, then two for each pass.
const QUERIES: usize = 1 + 2 * MAX_PASSES_PER_FRAME;
const BUFFER_BYTES: u64 = QUERIES as u64 * wgpu::QUERY_SIZE as u64;

const WORKING: Status = Ok("wgpu pass timestamps");
const ON_GL: Absence = Absence {
    why: "wgpu's GL backend has no timestamps on OpenGL ES, and elsewhere may wait to resolve them",
    remedy: "use wgpu's Vulkan backend",
};
const NO_FEATURE: Absence = Absence {
    why: "the wgpu device has no timestamp queries",
    remedy: "request Features::TIMESTAMP_QUERY, if the adapter has it",
};
const FAILED: Absence = Absence {
    why: "the wgpu device is lost, or refused a timestamp query",
    remedy: "give the overlay a new device with set_device",
};
const NOT_SUBMITTED: &str = "a timed pass was not submitted before the next begin_frame";

/// When a callback ran, once it has.
type Signal = Arc<OnceLock<u64>>;

enum Step {
    Running(Signal),
    Mapping { finished_ns: u64, submitted_ns: u64, mapped: Signal },
}

struct Frame {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    readable: wgpu::Buffer,
    passes: usize,
    labels: Vec<Label>,
    /// A query that is not written again keeps its last result.
    last_ticks: [u64; QUERIES],
}

pub(super) struct GpuBlocks {
    ledger: Ledger,
    absence: Option<Absence>,
    current: Option<Frame>,
    pending: VecDeque<(Frame, Step)>,
    spare: Vec<Frame>,
}

impl GpuBlocks {
    pub fn new(device: &wgpu::Device) -> Self {
        let absence = match device.adapter_info().backend {
            wgpu::Backend::Gl => Some(ON_GL),
            _ if !device.features().contains(wgpu::Features::TIMESTAMP_QUERY) => Some(NO_FEATURE),
            _ => None,
        };
        let (ledger, current, pending, spare) = Default::default();
        Self { ledger, absence, current, pending, spare }
    }

    /// The first of two queries for a pass.
    pub fn reserve(&mut self, gpu: &Gpu, name: &str) -> Option<u32> {
        if !self.ledger.admits() {
            return None;
        }
        if self.absence.is_none() && self.current.is_none() && self.pending.len() < MAX_FRAMES {
            let frame = self.spare.pop().map_or_else(|| gpu.checked(|| Frame::new(gpu)), Ok);
            self.current = frame.map_err(|why| self.fail(&why)).ok();
        }
        if let Some(absence) = self.absence {
            self.ledger.set_status(Err(absence));
            return None;
        }
        self.ledger.assume(WORKING);
        let now_ns = clock::now_ns();
        let Some(frame) = self.current.as_mut().filter(|it| it.passes < MAX_PASSES_PER_FRAME)
        else {
            self.ledger.lose(POOL_FULL, [now_ns; 2]);
            return None;
        };
        frame.labels[frame.passes].set(name, 0, now_ns);
        frame.passes += 1;
        Some(2 * frame.passes as u32 - 1)
    }

    /// The set that [`Self::reserve`] counts in.
    pub fn queries(&self) -> Option<&wgpu::QuerySet> {
        self.current.as_ref().map(|frame| &frame.queries)
    }

    /// Records the blocks whose results have come. Called once a frame.
    pub fn collect(&mut self, gpu: &Gpu) {
        if !recording::is_sampling() {
            return;
        }
        if (self.current.is_some() || !self.pending.is_empty())
            && let Err(why) = gpu.checked(|| self.advance(gpu)).flatten()
        {
            self.fail(&why);
        }
        self.ledger.report(clock::now_ns());
    }

    fn advance(&mut self, gpu: &Gpu) -> Result<(), String> {
        if let Some(frame) = self.current.take() {
            let finished = Signal::default();
            gpu.queue.on_submitted_work_done(raise(&finished));
            self.pending.push_back((frame, Step::Running(finished)));
        }
        while let Some((frame, Step::Mapping { finished_ns, submitted_ns, mapped })) =
            self.pending.front_mut()
            && let Some(mapped_ns) = mapped.get()
        {
            let times_ns = frame.read_times_ns(gpu)?;
            if let Some(gpu_ns) = times_ns[0] {
                self.ledger.synchronise(gpu_ns, [*submitted_ns, *mapped_ns]);
            }
            let labels = &frame.labels[..std::mem::take(&mut frame.passes)];
            for (label, pair) in labels.iter().zip(times_ns[1..].as_chunks().0) {
                match *pair {
                    [Some(start), Some(end)] => {
                        self.ledger.record_between(label, [start, end], *finished_ns)
                    }
                    _ => self.ledger.lose(NOT_SUBMITTED, [label.issued_ns, *finished_ns]),
                }
            }
            self.ledger.set_status(WORKING);
            self.spare.extend(self.pending.pop_front().map(|(frame, _)| frame));
        }
        for (frame, step) in &mut self.pending {
            if let Step::Running(finished) = step
                && let Some(finished_ns) = finished.get()
            {
                *step = frame.resolve(gpu, *finished_ns);
            }
        }
        // A lost device runs no more callbacks.
        if self.pending.len() == MAX_FRAMES && gpu.is_lost() {
            return Err("the wgpu device is lost".into());
        }
        let oldest_ns = self.pending.front().map(|(frame, _)| frame.labels[0].issued_ns);
        if oldest_ns.is_some_and(|issued_ns| clock::now_ns() > issued_ns + OVERDUE_NS) {
            self.ledger.set_status(Err(STALLED));
        }
        Ok(())
    }

    fn fail(&mut self, why: &str) {
        warn_once!("GPU blocks have stopped: {why}");
        self.absence = Some(FAILED);
        self.ledger.set_status(Err(FAILED));
        for (frame, _) in self.pending.drain(..) {
            for label in &frame.labels[..frame.passes] {
                self.ledger.lose(NO_RESULT, [label.issued_ns, clock::now_ns()]);
            }
        }
    }
}

fn raise(signal: &Signal) -> impl FnOnce() + Send + 'static {
    let signal = Arc::clone(signal);
    move || _ = signal.set(clock::now_ns())
}

impl Frame {
    fn new(gpu: &Gpu) -> Self {
        let (ty, count) = (wgpu::QueryType::Timestamp, QUERIES as u32);
        Self {
            queries: gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: LABEL,
                ty,
                count,
            }),
            resolved: gpu
                .buffer(BUFFER_BYTES, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            readable: gpu.buffer(BUFFER_BYTES, BufferUsages::MAP_READ | BufferUsages::COPY_DST),
            passes: 0,
            labels: std::iter::repeat_with(Label::default).take(MAX_PASSES_PER_FRAME).collect(),
            last_ticks: [0; QUERIES],
        }
    }

    fn resolve(&self, gpu: &Gpu, finished_ns: u64) -> Step {
        let mut encoder = gpu.encoder();
        // wgpu cannot read the GPU's clock, but an empty pass on an idle GPU comes close.
        let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: None,
        });
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: LABEL, timestamp_writes });
        encoder.resolve_query_set(&self.queries, 0..1 + 2 * self.passes as u32, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.readable, 0, BUFFER_BYTES);
        let commands = encoder.finish();
        let (submitted_ns, mapped) = (clock::now_ns(), Signal::default());
        gpu.queue.submit([commands]);
        let announce = raise(&mapped);
        // A failure shows when the buffer is read.
        self.readable.map_async(wgpu::MapMode::Read, .., |_| announce());
        Step::Mapping { finished_ns, submitted_ns, mapped }
    }

    /// Takes the results out of the mapped buffer. One that was not written again reads as `None`.
    fn read_times_ns(&mut self, gpu: &Gpu) -> Result<[Option<u64>; QUERIES], String> {
        let bytes = self.readable.get_mapped_range(..).map_err(|error| error.to_string())?;
        let tick_ns = f64::from(gpu.queue.get_timestamp_period());
        let results = std::array::from_fn(|index| {
            let ticks = u64::from_ne_bytes(bytes.as_chunks().0[index]);
            let is_new = std::mem::replace(&mut self.last_ticks[index], ticks) != ticks;
            is_new.then_some((ticks as f64 * tick_ns) as u64)
        });
        drop(bytes);
        self.readable.unmap();
        Ok(results)
    }
}
