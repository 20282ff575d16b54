//! Shares out the time of one GPU's engines among its jobs, each moment to one job.

use std::collections::BTreeMap;

use super::super::Report;
use super::super::tasks::{DELIVERY_NS, Task, TaskLoads};
use crate::clock::MILLISECOND_NS;
use crate::model::{Device, Engine, Text};

/// A job that has run for this long is booked as it goes, and not waited for.
const LONG_JOB_NS: u64 = 100 * MILLISECOND_NS;
const UNKNOWN_STAGE: &str = "a long job is running, and the trace tells its stage only at its end";
/// Their engines end jobs in the order in which they got them.
const IN_ORDER: [&str; 5] = ["lima", "panfrost", "pvrsrvkm", "v3d", "vc4"];

#[derive(Default)]
pub(super) struct Job {
    pub device: usize,
    pub name: Text,
    /// [`Engine::Spm`] is the renderer doing a partial render.
    pub engine: Engine,
    pub owner: u32,
    pub queued_ns: Option<u64>,
    /// When it was handed to the hardware.
    pub run_ns: Option<u64>,
    /// When the tiler job ended that it was handed over with.
    pub tiled_ns: u64,
    /// When it began to execute, once a part of it has been booked.
    pub start_ns: Option<u64>,
}

impl Job {
    pub fn lane(&self) -> Engine {
        if self.engine == Engine::Spm { Engine::Renderer } else { self.engine }
    }
}

pub(super) struct Booking {
    pub device: Device,
    pub loads: TaskLoads,
    /// How far each engine's time has been booked.
    free_ns: BTreeMap<Engine, u64>,
    /// When each engine's last finished job was handed over. An older one has ended unseen.
    passed_ns: BTreeMap<Engine, u64>,
}

impl Booking {
    pub fn new(device: Device, loads: TaskLoads) -> Self {
        Self { device, loads, free_ns: BTreeMap::new(), passed_ns: BTreeMap::new() }
    }

    /// Upstream powervr hands a fragment job over straight after its geometry job, and the
    /// firmware makes it wait.
    fn pairs_stages(&self) -> bool {
        self.device.driver == "powervr"
    }

    /// Where a job's unbooked part begins. It can be handed over while the one before still runs.
    fn unbooked_ns(&self, job: &Job) -> u64 {
        let free_ns = self.free_ns.get(&job.lane()).copied().unwrap_or(0);
        let tiled_ns = if job.lane() == Engine::Renderer { job.tiled_ns } else { 0 };
        job.run_ns.unwrap_or(0).max(free_ns).max(tiled_ns)
    }

    /// Returns when the job began to execute.
    fn book(&mut self, job: &mut Job, end_ns: u64) -> u64 {
        let start_ns = self.unbooked_ns(job).min(end_ns);
        let task = Task { engine: job.lane(), pid: job.owner, start_ns, end_ns };
        self.free_ns.insert(task.engine, end_ns);
        self.loads.add(task);
        if job.engine == Engine::Spm {
            self.loads.add(Task { engine: Engine::Spm, ..task });
        }
        *job.start_ns.get_or_insert(start_ns)
    }

    /// The oldest job that can be executing on each engine.
    fn executing<'a>(&self, open: impl Iterator<Item = &'a mut Job>) -> Vec<&'a mut Job> {
        let passed_ns = |job: &Job| self.passed_ns.get(&job.lane()).copied().unwrap_or(0);
        let mut open = Vec::from_iter(open.filter(|job| job.run_ns >= Some(passed_ns(job))));
        open.sort_by_key(|job| job.run_ns);
        let (mut lanes, mut tiling_owners) = (Vec::new(), Vec::new());
        open.retain(|job| {
            if self.pairs_stages() && matches!(job.engine, Engine::Tiler | Engine::Gpu) {
                tiling_owners.push(job.owner);
            }
            let waits = job.engine == Engine::Renderer && tiling_owners.contains(&job.owner);
            let is_first = !waits && !lanes.contains(&job.lane());
            lanes.extend(is_first.then(|| job.lane()));
            is_first
        });
        open
    }

    /// Returns when the job began to execute. `open` are the device's other jobs.
    pub fn finish<'a>(
        &mut self,
        job: &mut Job,
        end_ns: u64,
        open: impl Iterator<Item = &'a mut Job>,
    ) -> u64 {
        if IN_ORDER.contains(&&*self.device.driver) {
            self.passed_ns.insert(job.lane(), job.run_ns.unwrap_or(0));
            return self.book(job, end_ns).min(end_ns);
        }
        let mut open = Vec::from_iter(open);
        let start_ns = self.unbooked_ns(job).min(end_ns);
        // An older job that it has overtaken had the engine until then.
        for older in self.executing(open.iter_mut().map(|it| &mut **it)) {
            if older.lane() == job.lane() && self.unbooked_ns(older) < start_ns {
                self.book(older, start_ns);
            }
        }
        if self.pairs_stages() && job.engine == Engine::Tiler {
            let later =
                open.into_iter().filter(|it| it.owner == job.owner && it.run_ns >= job.run_ns);
            later.min_by_key(|it| it.run_ns).into_iter().for_each(|next| next.tiled_ns = end_ns);
        }
        self.book(job, end_ns).min(end_ns)
    }

    /// Books the parts of long jobs that are certain by now, and reports the loads up to there.
    pub fn settle<'a>(
        &mut self,
        open: impl Iterator<Item = &'a mut Job>,
        is_final: bool,
        report: &mut Report,
    ) {
        let end_ns = report.now_ns.saturating_sub(DELIVERY_NS);
        let has_stages = ["panfrost", "powervr"].contains(&&*self.device.driver);
        let mut executing = self.executing(open);
        for job in &mut executing {
            let unbooked_ns = self.unbooked_ns(job);
            let is_long = job.start_ns.unwrap_or(unbooked_ns).saturating_add(LONG_JOB_NS) <= end_ns;
            if is_long && has_stages && job.engine == Engine::Gpu {
                self.loads.spoil(end_ns, UNKNOWN_STAGE);
            } else if is_long && unbooked_ns < end_ns {
                self.book(job, end_ns);
            }
        }
        if is_final {
            return self.loads.settle_until(&self.device, report.now_ns, report);
        }
        let running_since_ns = executing.iter().map(|job| self.unbooked_ns(job)).min();
        self.loads.settle(&self.device, running_since_ns, report);
    }
}
