//! Follows jobs from their queue to their end, whichever driver's events tell of them.

use std::collections::BTreeMap;

use super::super::gpus::{Gpu, POWERVR};
use super::super::tasks::{TOO_MANY_TASKS, TaskLoads};
use super::super::{DeviceWork, Report};
use super::NAME;
use super::booking::{Booking, Job};
use crate::clock::SECOND_NS;
use crate::model::{Device, Engine, Event, Span, SpanKind, Text, WHOLE};

const MAX_JOBS: usize = 4096;
const MAX_DEVICES: usize = 16;
const MAX_SPANS: usize = 100_000;
/// Compute jobs can run for many seconds. A longer one has probably ended unseen.
const LONGEST_JOB_NS: u64 = 60 * SECOND_NS;
/// For this long, a silence may mean a job that began before the trace did.
const DOUBT_NS: u64 = SECOND_NS;
const NO_JOB: &str = "no job has been traced yet";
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

#[derive(Default)]
pub(super) struct Jobs {
    /// The machine's GPUs, if the trace is of this machine.
    gpus: Vec<Gpu>,
    own_pid: Option<u32>,
    /// Each with the family of events that is believed for it.
    devices: Vec<(Booking, Family)>,
    jobs: BTreeMap<Key, Job>,
    first_ns: u64,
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
        Self { gpus, own_pid, first_ns: start_ns, start_ns, ..Self::default() }
    }

    /// Lists a GPU whose jobs are sure to be traced, so that it reads as idle until its first.
    pub fn expect(&mut self, device: &Device, engines: &[Engine]) {
        let loads = TaskLoads::new(NAME, engines, self.own_pid, self.start_ns);
        self.devices.push((Booking::new(device.clone(), loads), Family::Driver));
        self.doubt_until_ns = self.start_ns + DOUBT_NS;
    }

    /// Makes a gap of every load up to a time.
    pub fn spoil(&mut self, time_ns: u64, why: &'static str) {
        self.devices.iter_mut().for_each(|(booking, _)| booking.loads.spoil(time_ns, why));
    }

    /// `None` if the device is better known through another family, is no GPU, or could be either
    /// of two.
    fn device(&mut self, family: Family, ring: Ring<'_>) -> Option<usize> {
        let at_address = self.gpus.iter().find(|gpu| Some(&*gpu.address) == ring.address);
        let number = ring.address.and_then(|it| it.strip_prefix("pvr")?.parse().ok()).unwrap_or(0);
        let with_driver = || self.gpus.iter().filter(|it| it.device.driver == ring.driver);
        let is_named = at_address.is_some() || [POWERVR, "unknown"].contains(&ring.driver);
        if !self.gpus.is_empty() && !is_named && with_driver().count() != 1 {
            return None;
        }
        let gpu = at_address.or_else(|| with_driver().nth(number));
        let id = gpu.map(|gpu| &*gpu.device.id).or(ring.address);
        // Events that name no device are about the one that others have named.
        let is_it = |(it, _): &(Booking, Family)| match id {
            Some(id) => it.device.id == id || it.device.id == ring.driver,
            None => it.device.driver == ring.driver,
        };
        let index = self.devices.iter().position(is_it).unwrap_or(self.devices.len());
        if index == self.devices.len() && index < MAX_DEVICES {
            let driver = gpu.map_or(ring.driver, |gpu| &gpu.device.driver).to_owned().into();
            let device = Device { id: id.unwrap_or(ring.driver).to_owned().into(), driver };
            // Its compute work counts towards a total, even if there is no other.
            let engines = if ring.driver == "amdgpu" { &[Engine::Gpu][..] } else { &[] };
            // A saved trace is summed up whole, with the idle time before its first job.
            let start_ns = if self.gpus.is_empty() { self.first_ns } else { self.start_ns };
            let loads = TaskLoads::new(NAME, engines, self.own_pid, start_ns);
            self.devices.push((Booking::new(device, loads), family));
        }
        let (_, believed) = self.devices.get_mut(index)?;
        if family > *believed {
            *believed = family;
            self.jobs.retain(|_, job| job.device != index);
        }
        (family == *believed).then_some(index)
    }

    fn insert(&mut self, key: Key, ring: Ring<'_>, owner: u32) -> Option<&mut Job> {
        let device = self.device(key.0, ring)?;
        if self.jobs.len() >= MAX_JOBS {
            self.lose(TOO_MANY_TASKS, 1);
            return None;
        }
        let (name, engine) = (ring.name.to_owned().into(), ring.engine);
        let job = Job { device, name, engine, owner, ..Job::default() };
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
        let Some(mut job) = self.jobs.remove(&key) else { return };
        let Some(run_ns) = job.run_ns else { return };
        let (index, is_partial, engine) = (job.device, job.engine == Engine::Spm, job.lane());
        let (booking, _) = &mut self.devices[index];
        if end_ns < run_ns || end_ns - run_ns > LONGEST_JOB_NS {
            booking.loads.spoil(0, UNMATCHED);
            return self.lose(UNMATCHED, 1);
        }
        let open = self.jobs.values_mut().filter(|it| it.device == index);
        let start_ns = booking.finish(&mut job, end_ns, open);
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
        let own = self.devices.iter().position(|(it, _)| it.device.driver == driver);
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
        self.work.push(DeviceWork { device: self.devices[device].0.device.clone(), name, span });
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
            if !is_current && job.run_ns.is_some() {
                unmatched += 1;
                self.devices[job.device].0.loads.spoil(report.now_ns, UNMATCHED);
            }
            is_current
        });
        self.lose(UNMATCHED, unmatched);
        if self.task_count == 0
            && (self.start_ns + 1..=self.doubt_until_ns).contains(&report.now_ns)
        {
            self.spoil(0, NO_JOB);
        }
        // A saved trace may lack the events that end jobs, so its loads wait for the first end.
        let has_ends = !self.gpus.is_empty() || self.task_count > 0;
        for (index, (booking, _)) in self.devices.iter_mut().enumerate().filter(|_| has_ends) {
            let open = self.jobs.values_mut().filter(|job| job.device == index);
            booking.settle(open, is_final, report);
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
