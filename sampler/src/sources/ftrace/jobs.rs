//! Follows jobs from their queue to their end, whichever driver's events tell of them.

use std::collections::BTreeMap;

use super::super::gpus::Gpu;
use super::super::tasks::{DELIVERY_NS, TOO_MANY_TASKS, Task, TaskLoads};
use super::super::{DeviceWork, Report};
use super::NAME;
use crate::clock::{MILLISECOND_NS, SECOND_NS};
use crate::model::{Device, Engine, Event, Span, SpanKind, Text, WHOLE};
use crate::sorting;

const MAX_JOBS: usize = 4096;
const MAX_DEVICES: usize = 16;
const MAX_SPANS: usize = 100_000;
/// A job that has run for this long is booked as it goes, and not waited for.
const LONG_JOB_NS: u64 = 100 * MILLISECOND_NS;
/// Compute jobs can run for many seconds. A longer one has probably ended unseen.
const LONGEST_JOB_NS: u64 = 60 * SECOND_NS;
/// For this long, a silence may mean a job that began before the trace did.
const DOUBT_NS: u64 = SECOND_NS;
const NO_JOB: &str = "no job has been traced yet";
const UNKNOWN_STAGE: &str = "a long job is running, and the trace tells its stage only at its end";
const LOST: &str = "the kernel dropped trace events: trace less, or give the trace a larger buffer";
const UNMATCHED: &str = "GPU jobs in the trace had no end, or an impossible one";

/// A driver may tell of one job through two sets of events. The greater one is believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Family {
    Driver,
    Scheduler,
    /// It has times from the GPU itself.
    Hardware,
}

/// Its family, and two numbers that mean something within it.
pub(super) type Key = (Family, u64, u64);

/// Where a job runs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ring<'a> {
    pub driver: &'a str,
    /// The device's name on its bus, where the event gives it.
    pub address: Option<&'a str>,
    pub name: &'a str,
    /// [`Engine::Spm`] is the renderer doing a partial render.
    pub engine: Engine,
}

pub(super) struct Job {
    device: usize,
    name: Text,
    pub engine: Engine,
    pub owner: u32,
    queued_ns: Option<u64>,
    pub run_ns: Option<u64>,
    /// When the tiler job ended that it was handed over with.
    tiled_ns: u64,
    /// When it began to execute, once a part of it has been booked.
    start_ns: Option<u64>,
}

impl Job {
    /// Where its unbooked part begins. It can be handed over while the job before it still runs.
    fn unbooked_ns(&self, traced: &Traced) -> Option<u64> {
        let engine = self.lane();
        let free_ns = traced.free_ns.get(&engine).copied().unwrap_or(0);
        Some(self.run_ns?.max(free_ns).max(if engine == Engine::Renderer {
            self.tiled_ns
        } else {
            0
        }))
    }

    fn lane(&self) -> Engine {
        if self.engine == Engine::Spm { Engine::Renderer } else { self.engine }
    }
}

struct Traced {
    device: Device,
    family: Family,
    /// How far each engine's time has been booked.
    free_ns: BTreeMap<Engine, u64>,
    /// When each engine's last finished job was handed over. An older one may have ended unseen.
    passed_ns: BTreeMap<Engine, u64>,
    loads: TaskLoads,
}

impl Traced {
    fn new(device: Device, family: Family, loads: TaskLoads) -> Self {
        Self { device, family, free_ns: BTreeMap::new(), passed_ns: BTreeMap::new(), loads }
    }

    fn book(&mut self, job: &Job, start_ns: u64, end_ns: u64) {
        let task = Task { engine: job.lane(), pid: job.owner, start_ns, end_ns };
        self.free_ns.insert(task.engine, end_ns);
        self.loads.add(task);
        if job.engine == Engine::Spm {
            self.loads.add(Task { engine: Engine::Spm, ..task });
        }
    }

    /// Books the part of a long job that is certain by now.
    fn book_running(&mut self, job: &mut Job, now_ns: u64) {
        let Some(unbooked_ns) = job.unbooked_ns(self) else { return };
        let (start_ns, end_ns) =
            (job.start_ns.unwrap_or(unbooked_ns), now_ns.saturating_sub(DELIVERY_NS));
        if end_ns < start_ns.saturating_add(LONG_JOB_NS) || end_ns <= unbooked_ns {
            return;
        }
        if job.engine == Engine::Gpu && ["panfrost", "powervr"].contains(&&*self.device.driver) {
            return self.loads.spoil(end_ns, UNKNOWN_STAGE);
        }
        job.start_ns = Some(start_ns);
        self.book(job, unbooked_ns, end_ns);
    }
}

#[derive(Default)]
pub(super) struct Jobs {
    /// The machine's GPUs, if the trace is of this machine.
    gpus: Vec<Gpu>,
    own_pid: Option<u32>,
    devices: Vec<Traced>,
    jobs: BTreeMap<Key, Job>,
    /// When the stretch that has not been reported began.
    start_ns: u64,
    doubt_until_ns: u64,
    work: Vec<DeviceWork>,
    losses: BTreeMap<&'static str, u64>,
    pub lost: u64,
    pub task_count: u64,
}

impl Jobs {
    pub fn new(gpus: Vec<Gpu>, own_pid: Option<u32>, start_ns: u64) -> Self {
        Self { gpus, own_pid, start_ns, ..Self::default() }
    }

    /// Lists a GPU whose jobs are sure to be traced, so that it reads as idle until its first.
    pub fn expect(&mut self, device: &Device, engines: &[Engine]) {
        let loads = TaskLoads::new(NAME, engines, self.own_pid, self.start_ns);
        self.devices.push(Traced::new(device.clone(), Family::Driver, loads));
        self.doubt_until_ns = self.start_ns + DOUBT_NS;
    }

    /// Makes a gap of every load up to a time.
    pub fn spoil(&mut self, time_ns: u64, why: &'static str) {
        self.devices.iter_mut().for_each(|traced| traced.loads.spoil(time_ns, why));
    }

    /// `None` if the device is better known through another family.
    fn device(&mut self, family: Family, ring: Ring<'_>) -> Option<usize> {
        let at_address = self.gpus.iter().find(|gpu| Some(&*gpu.address) == ring.address);
        let number = ring.address.and_then(|it| it.strip_prefix("pvr")?.parse().ok()).unwrap_or(0);
        let with_driver =
            || self.gpus.iter().filter(|it| it.device.driver == ring.driver).nth(number);
        let gpu = at_address.or_else(with_driver);
        let id = gpu.map(|gpu| &*gpu.device.id).or(ring.address);
        // Events that name no device are about the one that others have named.
        let is_it = |it: &Traced| match id {
            Some(id) => it.device.id == id || it.device.id == ring.driver,
            None => it.device.driver == ring.driver,
        };
        let index = self.devices.iter().position(is_it).unwrap_or(self.devices.len());
        if index == self.devices.len() && index < MAX_DEVICES {
            let driver = gpu.map_or(ring.driver, |gpu| &gpu.device.driver).to_owned().into();
            let device = Device { id: id.unwrap_or(ring.driver).to_owned().into(), driver };
            let loads = TaskLoads::new(NAME, &[], self.own_pid, self.start_ns);
            self.devices.push(Traced::new(device, family, loads));
        }
        let traced = self.devices.get_mut(index)?;
        if family > traced.family {
            traced.family = family;
            self.jobs.retain(|_, job| job.device != index);
        }
        (family == traced.family).then_some(index)
    }

    fn insert(&mut self, key: Key, ring: Ring<'_>, owner: u32) -> Option<&mut Job> {
        let device = self.device(key.0, ring)?;
        if self.jobs.len() >= MAX_JOBS {
            self.lose(TOO_MANY_TASKS, 1);
            return None;
        }
        let (name, engine) = (ring.name.to_owned().into(), ring.engine);
        let (queued_ns, run_ns, start_ns) = (None, None, None);
        let job = Job { device, name, engine, owner, queued_ns, run_ns, tiled_ns: 0, start_ns };
        // The kernel reuses the addresses that older events name jobs by.
        if self.jobs.insert(key, job).is_some_and(|old| old.run_ns.is_some()) {
            self.lose(UNMATCHED, 1);
        }
        self.jobs.get_mut(&key)
    }

    /// Notes that the kernel has taken a job.
    pub fn queue(&mut self, key: Key, ring: Ring<'_>, owner: u32, time_ns: u64) {
        self.queue_quietly(key, ring, owner, time_ns);
        self.instant(SpanKind::Enqueue, key.0, ring, owner, time_ns);
    }

    pub fn queue_quietly(&mut self, key: Key, ring: Ring<'_>, owner: u32, time_ns: u64) {
        if let Some(job) = self.insert(key, ring, owner) {
            job.queued_ns = Some(time_ns);
        }
    }

    /// Notes that a job has gone to the hardware. Its owner is unknown if its queueing was missed.
    pub fn run(&mut self, key: Key, ring: Ring<'_>, time_ns: u64) -> Option<&mut Job> {
        if self.jobs.get(&key).is_none_or(|job| job.run_ns.is_some()) {
            self.insert(key, ring, WHOLE)?;
        }
        let job = self.jobs.get_mut(&key)?;
        job.run_ns = Some(time_ns);
        Some(job)
    }

    pub fn get(&mut self, key: Key) -> Option<&mut Job> {
        self.jobs.get_mut(&key)
    }

    pub fn finish(&mut self, key: Key, end_ns: u64) {
        let Some(job) = self.jobs.remove(&key) else { return };
        let Some(run_ns) = job.run_ns else { return };
        let traced = &mut self.devices[job.device];
        if end_ns < run_ns || end_ns - run_ns > LONGEST_JOB_NS {
            traced.loads.spoil(0, UNMATCHED);
            return self.lose(UNMATCHED, 1);
        }
        let (is_partial, engine) = (job.engine == Engine::Spm, job.lane());
        let unbooked_ns = job.unbooked_ns(traced).unwrap_or(run_ns).min(end_ns);
        let start_ns = job.start_ns.unwrap_or(unbooked_ns).min(end_ns);
        traced.book(&job, unbooked_ns, end_ns);
        traced.passed_ns.insert(engine, run_ns);
        // Upstream powervr hands a fragment job over straight after its geometry job, and the
        // firmware makes it wait.
        if engine == Engine::Tiler && traced.device.driver == "powervr" {
            let later = self.jobs.values_mut().filter(|it| {
                (it.device, it.owner) == (job.device, job.owner) && it.run_ns >= job.run_ns
            });
            if let Some(next) = later.min_by_key(|it| it.run_ns) {
                next.tiled_ns = end_ns;
            }
        }
        self.task_count += 1;
        let span = Span { start_ns, end_ns, owner: job.owner, engine, ..Span::default() };
        if let Some(queued_ns) = job.queued_ns.filter(|queued_ns| *queued_ns < start_ns) {
            let wait =
                Span { kind: SpanKind::Queued, start_ns: queued_ns, end_ns: start_ns, ..span };
            self.push(job.device, job.name.clone(), wait);
        }
        let kind = if is_partial { SpanKind::PartialRender } else { SpanKind::Task };
        self.push(job.device, job.name, Span { kind, ..span });
    }

    pub fn instant(
        &mut self,
        kind: SpanKind,
        family: Family,
        ring: Ring<'_>,
        owner: u32,
        time_ns: u64,
    ) {
        if let Some(device) = self.device(family, ring) {
            let (start_ns, end_ns, engine) = (time_ns, time_ns, ring.engine);
            let span = Span { kind, start_ns, end_ns, owner, engine, ..Span::default() };
            self.push(device, ring.name.to_owned().into(), span);
        }
    }

    /// Displays and cameras have fences too, so one never makes a device. It goes to its driver's
    /// GPU, or else to the first.
    pub fn signal(&mut self, driver: &str, timeline: &str, engine: Engine, time_ns: u64) {
        let own = self.devices.iter().position(|it| it.device.driver == driver);
        if let Some(device) = own.or(self.devices.first().map(|_| 0)) {
            let (kind, start_ns, end_ns) = (SpanKind::FenceSignal, time_ns, time_ns);
            let span = Span { kind, start_ns, end_ns, engine, ..Span::default() };
            // Some timelines are numbered for each context, which would use up the names.
            let name = timeline.trim_end_matches(|it: char| it.is_ascii_digit() || it == '-');
            let name = if timeline.starts_with("panfrost-js") { timeline } else { name };
            self.push(device, name.to_owned().into(), span);
        }
    }

    fn push(&mut self, device: usize, name: Text, span: Span) {
        if self.work.len() == MAX_SPANS {
            return self.lose(TOO_MANY_TASKS, 1);
        }
        self.work.push(DeviceWork { device: self.devices[device].device.clone(), name, span });
    }

    fn lose(&mut self, cause: &'static str, count: u64) {
        let total = self.losses.entry(cause).or_default();
        *total = total.saturating_add(count);
        self.lost = self.lost.saturating_add(count);
    }

    /// Any open job may have ended unseen, so all are dropped, and the loads get a gap.
    pub fn events_were_lost(&mut self, count: u64, time_ns: u64) {
        self.jobs.clear();
        self.spoil(time_ns, LOST);
        self.lose(LOST, count);
    }

    /// `is_final` says that no more events will come, so nothing need be waited for.
    pub fn report(&mut self, is_final: bool, report: &mut Report) {
        let mut unmatched = 0;
        self.jobs.retain(|_, job| {
            let latest_ns = job.run_ns.or(job.queued_ns).unwrap_or(0);
            let is_current = latest_ns.abs_diff(report.now_ns) <= LONGEST_JOB_NS;
            unmatched += u64::from(!is_current && job.run_ns.is_some());
            is_current
        });
        self.lose(UNMATCHED, unmatched);
        if self.task_count == 0
            && (self.start_ns + 1..=self.doubt_until_ns).contains(&report.now_ns)
        {
            self.spoil(0, NO_JOB);
        }
        // A saved trace may lack the events that end jobs.
        let has_ends = !self.gpus.is_empty() || self.task_count > 0;
        for (index, traced) in self.devices.iter_mut().enumerate() {
            let is_running = |job: &&mut Job| {
                let passed_ns = traced.passed_ns.get(&job.lane()).copied().unwrap_or(0);
                job.device == index && job.run_ns >= Some(passed_ns)
            };
            let mut running = Vec::from_iter(self.jobs.values_mut().filter(is_running));
            sorting::sort_by_key(&mut running, |job| job.run_ns);
            let mut lanes = Vec::new();
            for job in running.iter_mut().filter(|_| has_ends) {
                if !lanes.contains(&job.lane()) {
                    lanes.push(job.lane());
                    traced.book_running(job, report.now_ns);
                }
            }
            let running_since_ns = running.iter().filter_map(|job| job.unbooked_ns(traced)).min();
            let Traced { device, loads, .. } = traced;
            if is_final {
                loads.settle_until(device, report.now_ns, report);
            } else {
                loads.settle(device, running_since_ns, report);
            }
        }
        report.work.append(&mut self.work);
        let (start_ns, end_ns) = (self.start_ns, report.now_ns);
        let losses = std::mem::take(&mut self.losses).into_iter().filter(|(_, count)| *count > 0);
        report
            .events
            .extend(losses.map(|(why, count)| Event::data_loss(start_ns, end_ns, count, why)));
        self.start_ns = end_ns;
    }
}
