//! Turns one GPU's finished tasks into load, for each process and for the whole device.

use std::collections::{BTreeMap, BTreeSet};

use super::busy::BusyMeter;
use super::{Reading, Report, rank};
use crate::clock::{MILLISECOND_NS, SECOND_NS};
use crate::model::{CounterInfo, Device, Engine, Text, WHOLE};

/// A longer task is a fault in the data: drivers reset a GPU well before this.
pub(super) const LONGEST_TASK_NS: u64 = 5 * SECOND_NS;
/// How long a task may take to be reported.
pub(super) const DELIVERY_NS: u64 = 20 * MILLISECOND_NS;
/// How long the figures wait for a running task. The rest of a longer one is booked late.
const PATIENCE_NS: u64 = SECOND_NS;
/// A process is listed, as idle, for this long after its last task.
pub(super) const IDLE_NS: u64 = 5 * SECOND_NS;
const MAX_PROCESSES: usize = 512;
const MAX_PENDING_TASKS: usize = 100_000;
pub(super) const TOO_MANY_TASKS: &str = "too many GPU tasks in one period: shorten period_ms";

#[derive(Clone, Copy, Debug)]
pub(super) struct Task {
    pub engine: Engine,
    /// [`WHOLE`] if it is not known.
    pub pid: u32,
    pub start_ns: u64,
    pub end_ns: u64,
}

#[derive(Default)]
struct Process {
    last_task_ns: u64,
    meters: BTreeMap<Engine, BusyMeter>,
}

pub(super) struct TaskLoads {
    source: &'static str,
    /// The app stays listed however long it is idle.
    own_pid: Option<u32>,
    engines: BTreeSet<Engine>,
    first_ns: u64,
    /// Everything before this has been reported.
    settled_ns: u64,
    /// Tasks, or their ends, that lie after `settled_ns`.
    pending: Vec<Task>,
    /// With the whole device under [`WHOLE`].
    processes: BTreeMap<u32, Process>,
    /// Why the loads are unknown until the given time.
    spoilt: Option<(u64, Text)>,
}

impl TaskLoads {
    /// `engines` are reported even while they have had no task.
    pub fn new(
        source: &'static str,
        engines: &[Engine],
        own_pid: Option<u32>,
        start_ns: u64,
    ) -> Self {
        Self {
            source,
            own_pid,
            engines: engines.iter().copied().collect(),
            first_ns: start_ns,
            settled_ns: start_ns,
            pending: Vec::new(),
            processes: [(WHOLE, Process::default())].into(),
            spoilt: None,
        }
    }

    pub fn knows(&self, pid: u32) -> bool {
        self.processes.contains_key(&pid)
    }

    pub fn add(&mut self, task: Task) {
        if self.pending.len() == MAX_PENDING_TASKS {
            return self.spoil(task.end_ns, TOO_MANY_TASKS);
        }
        self.engines.insert(task.engine);
        if matches!(task.engine, Engine::Tiler | Engine::Renderer) {
            self.engines.extend([Engine::Tiler, Engine::Renderer]);
        }
        if self.processes.len() < MAX_PROCESSES || self.knows(task.pid) {
            self.processes.entry(task.pid).or_default().last_task_ns = task.end_ns;
        }
        self.pending.push(Task { start_ns: task.start_ns.max(self.first_ns), ..task });
    }

    /// Makes a gap of every window up to the one that holds `time_ns`.
    pub fn spoil(&mut self, time_ns: u64, why: impl Into<Text>) {
        let until_ns = self.spoilt.as_ref().map_or(time_ns, |(until_ns, _)| time_ns.max(*until_ns));
        self.spoilt = Some((until_ns, why.into()));
    }

    /// Reports the loads for as long as they are certain. That is up to the start of the oldest
    /// task which still runs, since it may yet turn out to have no end.
    pub fn settle(&mut self, device: &Device, running_since_ns: Option<u64>, report: &mut Report) {
        let delivered_ns = report.now_ns.saturating_sub(DELIVERY_NS);
        let certain_ns = running_since_ns.unwrap_or(u64::MAX).min(delivered_ns);
        self.settle_until(
            device,
            certain_ns.max(report.now_ns.saturating_sub(PATIENCE_NS)),
            report,
        );
    }

    pub fn settle_until(&mut self, device: &Device, end_ns: u64, report: &mut Report) {
        if end_ns <= self.settled_ns {
            return;
        }
        let start_ns = std::mem::replace(&mut self.settled_ns, end_ns);
        let mut booked_ns = BTreeMap::<_, u64>::new();
        self.pending.retain_mut(|task| {
            let part_ns = task.end_ns.min(end_ns).saturating_sub(task.start_ns);
            *booked_ns.entry((WHOLE, task.engine)).or_default() += part_ns;
            if task.pid != WHOLE {
                *booked_ns.entry((task.pid, task.engine)).or_default() += part_ns;
            }
            task.start_ns = task.start_ns.max(end_ns);
            task.end_ns > end_ns
        });
        let gap = self.spoilt.as_ref().map(|(_, why)| why.clone());
        self.spoilt.take_if(|(until_ns, _)| *until_ns <= end_ns);
        self.processes.retain(|pid, it| {
            *pid == WHOLE || Some(*pid) == self.own_pid || it.last_task_ns + IDLE_NS > start_ns
        });
        for &engine in &self.engines {
            let method = format!("{} tasks", self.source);
            let info = CounterInfo::load(self.source, engine, &method, "The time of its tasks");
            for (&pid, process) in &mut self.processes {
                let on = |engine| booked_ns.get(&(pid, engine)).copied().unwrap_or(0);
                // Compute work runs on the same cores, so the total is at least that.
                let booked_ns =
                    on(engine).max(if engine == Engine::Gpu { on(Engine::Compute) } else { 0 });
                let load = process
                    .meters
                    .entry(engine)
                    .or_default()
                    .load_pct(booked_ns, end_ns - start_ns);
                let value = gap.clone().map_or(load, Err);
                let info =
                    CounterInfo { per_process: pid != WHOLE, ..info.clone().ranked(rank::TASKS) };
                let device = Some(device.clone());
                report.readings.push(Reading { device, info, pid, start_ns, end_ns, value });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = MILLISECOND_NS;

    fn task(pid: u32, start_ms: u64, end_ms: u64) -> Task {
        Task { engine: Engine::Gpu, pid, start_ns: start_ms * MS, end_ns: end_ms * MS }
    }

    /// Each reading's pid, end in milliseconds, and value.
    fn settle(
        loads: &mut TaskLoads,
        now_ms: u64,
        running_ms: Option<u64>,
    ) -> Vec<(u32, u64, Option<f64>)> {
        let mut report = Report::new(0, now_ms * MS);
        loads.settle(&Device::default(), running_ms.map(|ms| ms * MS), &mut report);
        report.readings.into_iter().map(|it| (it.pid, it.end_ns / MS, it.value.ok())).collect()
    }

    #[test]
    fn a_task_is_split_at_the_edge_and_a_running_one_is_waited_for() {
        let mut loads = TaskLoads::new("test", &[], None, 0);
        loads.add(task(0, 10, 20));
        loads.add(task(7, 70, 110));
        assert_eq!(settle(&mut loads, 120, None), [(0, 100, Some(40.0)), (7, 100, Some(30.0))]);
        assert_eq!(
            settle(&mut loads, 220, Some(150)),
            [(0, 150, Some(20.0)), (7, 150, Some(20.0))]
        );
        assert_eq!(settle(&mut loads, 320, Some(150)), []);
        loads.add(task(7, 150, 350));
        assert_eq!(settle(&mut loads, 420, None), [(0, 400, Some(80.0)), (7, 400, Some(80.0))]);
    }

    #[test]
    fn a_spoilt_window_is_a_gap_and_an_idle_process_is_forgotten() {
        let mut loads = TaskLoads::new("test", &[], None, 0);
        loads.add(task(7, 0, 50));
        loads.spoil(60 * MS, "lost");
        assert_eq!(settle(&mut loads, 120, None), [(0, 100, None), (7, 100, None)]);
        assert_eq!(settle(&mut loads, 6020, None), [(0, 6000, Some(0.0)), (7, 6000, Some(0.0))]);
        assert_eq!(settle(&mut loads, 6120, None), [(0, 6100, Some(0.0))]);
    }
}
