//! CPU and memory of the machine, of the app and of each process that uses a GPU.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Context, Report, Source, Value};
use crate::model::{CounterInfo, Definition, Role, SourceState, Text, WHOLE};
use crate::os;

pub(super) const NAME: &str = "system";

const fn percent(name: &'static str, role: Role, description: &'static str) -> CounterInfo {
    CounterInfo::new(NAME, name, "%", role, description)
}

const MACHINE_USER: CounterInfo =
    percent("CPU user", Role::CpuUser, "Share of all cores spent in user code");
const MACHINE_KERNEL: CounterInfo =
    percent("CPU kernel", Role::CpuKernel, "Share of all cores spent in the kernel");
const MACHINE_MEMORY: CounterInfo =
    CounterInfo::new(NAME, "Memory", "B", Role::Memory, "Total memory less what is available");
const PROCESS_USER: CounterInfo =
    percent("CPU user", Role::CpuUser, "Time in user code; 100 is one core").per_process();
const PROCESS_KERNEL: CounterInfo =
    percent("CPU kernel", Role::CpuKernel, "Time in the kernel; 100 is one core").per_process();
const PROCESS_MEMORY: CounterInfo =
    CounterInfo::new(NAME, "Memory", "B", Role::Memory, "Resident memory").per_process();
const RUN_QUEUE_WAIT: CounterInfo = percent(
    "Render thread waiting for a core",
    Role::RunQueueWait,
    "Time that the render thread was runnable but not running, booked when it runs again",
)
.per_process();

/// In jiffies.
#[derive(Clone, Copy, Debug, PartialEq)]
struct MachineTimes {
    user: u64,
    kernel: u64,
    total: u64,
}

#[derive(Clone, Debug, PartialEq)]
struct ProcessStat {
    name: String,
    user_jiffies: u64,
    kernel_jiffies: u64,
    /// Tells a new process from an old one with the same pid.
    start_jiffies: u64,
    resident_pages: u64,
}

pub(super) struct System {
    context: Context,
    machine: Option<MachineTimes>,
    processes: BTreeMap<u32, ProcessStat>,
    /// The render thread, and how long it had waited for a core.
    run_queue: Option<(u32, u64)>,
}

impl System {
    pub fn new(context: Context) -> Self {
        Self { context, machine: None, processes: BTreeMap::new(), run_queue: None }
    }

    fn parse<T>(&self, path: &str, parser: fn(&str) -> Option<T>) -> Result<T, Text> {
        parser(&self.context.read(path)?).ok_or_else(|| format!("/{path} is incomplete").into())
    }

    fn poll_machine(&mut self, report: &mut Report) {
        let memory = self.parse("proc/meminfo", parse_used_bytes);
        report.add(None, MACHINE_MEMORY, WHOLE, memory.map(|bytes| bytes as f64));
        let now = match self.parse("proc/stat", parse_machine_times) {
            Ok(now) => now,
            Err(why) => {
                self.machine = None;
                report.add(None, MACHINE_USER, WHOLE, Err(why.clone()));
                report.add(None, MACHINE_KERNEL, WHOLE, Err(why.clone()));
                return report.state(SourceState::failing(NAME, why, "mount /proc, or set root="));
            }
        };
        report.state(SourceState::working(NAME, "CPU and memory from /proc"));
        if let Some(before) = self.machine.replace(now)
            && now.total > before.total
        {
            let share = |now_jiffies: u64, before_jiffies| -> Value {
                let jiffies = now_jiffies.saturating_sub(before_jiffies) as f64;
                Ok((100.0 * jiffies / (now.total - before.total) as f64).min(100.0))
            };
            report.add(None, MACHINE_USER, WHOLE, share(now.user, before.user));
            report.add(None, MACHINE_KERNEL, WHOLE, share(now.kernel, before.kernel));
        }
    }

    fn poll_process(&mut self, pid: u32, before: Option<ProcessStat>, report: &mut Report) {
        let now = match self.parse(&format!("proc/{pid}/stat"), parse_process_stat) {
            Ok(now) => now,
            Err(_) => {
                for info in [PROCESS_USER, PROCESS_KERNEL, PROCESS_MEMORY] {
                    report.add(None, info, pid, Err("/proc does not show this process".into()));
                }
                return;
            }
        };
        report.definitions.push(Definition::Process(pid, now.name.as_str().into()));
        let resident_bytes = now.resident_pages as f64 * os::page_bytes() as f64;
        report.add(None, PROCESS_MEMORY, pid, Ok(resident_bytes));
        let window_ns = report.now_ns.saturating_sub(report.previous_ns);
        if let Some(before) = before
            && before.start_jiffies == now.start_jiffies
            && window_ns > 0
        {
            let share = |now_jiffies: u64, before_jiffies| {
                let jiffies = now_jiffies.saturating_sub(before_jiffies) as f64;
                Ok(100.0 * jiffies * os::jiffy_ns() as f64 / window_ns as f64)
            };
            report.add(None, PROCESS_USER, pid, share(now.user_jiffies, before.user_jiffies));
            report.add(None, PROCESS_KERNEL, pid, share(now.kernel_jiffies, before.kernel_jiffies));
        }
        self.processes.insert(pid, now);
    }

    fn poll_run_queue(&mut self, pid: u32, tid: u32, report: &mut Report) {
        let path = format!("proc/{pid}/task/{tid}/schedstat");
        let waited_ns = self.parse(&path, |text| text.split(' ').nth(1)?.parse::<u64>().ok());
        let before = self.run_queue.take();
        self.run_queue = waited_ns.as_ref().ok().map(|waited_ns| (tid, *waited_ns));
        let window_ns = report.now_ns.saturating_sub(report.previous_ns);
        match (waited_ns, before) {
            (Ok(now_ns), Some((same, before_ns))) if same == tid && window_ns > 0 => {
                let share = now_ns.saturating_sub(before_ns) as f64 / window_ns as f64;
                report.add(None, RUN_QUEUE_WAIT, pid, Ok(100.0 * share));
            }
            (Err(why), _) => report.add(None, RUN_QUEUE_WAIT, pid, Err(why)),
            _ => {}
        }
    }
}

impl Source for System {
    fn poll(&mut self, report: &mut Report) {
        self.poll_machine(report);
        let watch = self.context.watch.load_full();
        let mut pids = watch.gpu_pids.clone();
        pids.extend(self.context.own_pid);
        let mut before = std::mem::take(&mut self.processes);
        for pid in pids {
            self.poll_process(pid, before.remove(&pid), report);
        }
        if let (Some(pid), Some(tid)) = (self.context.own_pid, watch.render_tid) {
            self.poll_run_queue(pid, tid, report);
        }
    }

    /// CPU time comes in steps of 10 ms, so only an app's hitches are worth a faster pace.
    fn min_poll_interval(&self) -> Option<Duration> {
        Some(self.context.own_pid.map_or(Duration::from_millis(200), |_| Duration::ZERO))
    }
}

/// When a process started, counted from boot.
pub(super) fn start_ns(context: &Context, pid: u32) -> Option<u64> {
    let stat = parse_process_stat(&context.read(format!("proc/{pid}/stat")).ok()?)?;
    stat.start_jiffies.checked_mul(os::jiffy_ns())
}

fn parse_machine_times(text: &str) -> Option<MachineTimes> {
    let (line, _) = text.strip_prefix("cpu ")?.split_once('\n')?;
    // Guest time comes after these eight, and is already part of user time.
    let fields = line.split_whitespace().take(8).map(|field| field.parse().ok());
    let fields: Vec<u64> = fields.collect::<Option<_>>()?;
    let [user, nice, system, _idle, _iowait, irq, softirq, ..] = fields[..] else { return None };
    let sum = |parts: &[u64]| parts.iter().try_fold(0u64, |sum, part| sum.checked_add(*part));
    Some(MachineTimes {
        user: sum(&[user, nice])?,
        kernel: sum(&[system, irq, softirq])?,
        total: sum(&fields)?,
    })
}

fn parse_used_bytes(text: &str) -> Option<u64> {
    let kibibytes = |key: &str| -> Option<u64> {
        let value = text.lines().find_map(|line| line.strip_prefix(key))?;
        value.strip_suffix("kB")?.trim().parse().ok()
    };
    kibibytes("MemTotal:")?.checked_sub(kibibytes("MemAvailable:")?)?.checked_mul(1024)
}

fn parse_process_stat(text: &str) -> Option<ProcessStat> {
    // The name may hold spaces and brackets.
    let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
    let fields: Vec<_> = rest.split_whitespace().collect();
    // Numbered as in proc(5). A field that nothing follows may have been cut.
    let field = |number: usize| fields.get(number - 2).and(fields.get(number - 3))?.parse().ok();
    Some(ProcessStat {
        name: name.to_owned(),
        user_jiffies: field(14)?,
        kernel_jiffies: field(15)?,
        start_jiffies: field(22)?,
        resident_pages: field(24)?,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tilescope_testkit::Tree;

    use super::*;
    use crate::clock::SECOND_NS;
    use crate::settings::Setting;

    fn stat(user: u64, kernel: u64) -> String {
        format!("7 (a) b) S 1 1 1 0 -1 0 0 0 0 0 {user} {kernel} 0 0 20 0 1 0 99 4096 250 0 0\n")
    }

    #[test]
    fn shares_come_from_the_change_between_polls() {
        let tree = Tree::new();
        tree.link("proc/self", "7");
        tree.write("proc/meminfo", "MemTotal: 1000 kB\nMemFree: 1 kB\nMemAvailable: 400 kB\n");
        tree.write("proc/stat", "cpu  100 0 50 850 0 0 0 0 0 0\n");
        tree.write("proc/7/stat", stat(10, 5));
        let mut system = System::new(Context::new(&[Setting::Root(tree.path().into())], true));
        system.poll(&mut Report::new(0, 0));

        tree.write("proc/stat", "cpu  150 10 60 970 0 5 5 0 30 0\n");
        tree.write("proc/7/stat", stat(160, 25));
        let mut report = Report::new(0, SECOND_NS);
        system.poll(&mut report);
        let value = |info| report.readings.iter().find(|it| it.info == info).unwrap().value.clone();
        assert_eq!(value(MACHINE_USER), Ok(30.0));
        assert_eq!(value(MACHINE_KERNEL), Ok(10.0));
        assert_eq!(value(MACHINE_MEMORY), Ok(614_400.0));
        assert_eq!(value(PROCESS_USER), Ok(150.0));
        assert_eq!(value(PROCESS_KERNEL), Ok(20.0));
        assert_eq!(value(PROCESS_MEMORY), Ok(250.0 * os::page_bytes() as f64));
        assert!(report.definitions.contains(&Definition::Process(7, "a) b".into())));
    }

    #[test]
    fn without_proc_every_value_is_absent_with_a_reason() {
        let tree = Tree::new();
        let mut report = Report::new(0, SECOND_NS);
        System::new(Context::new(&[Setting::Root(tree.path().into())], true)).poll(&mut report);
        assert_eq!(report.readings.len(), 6);
        assert!(report.readings.iter().all(|reading| reading.value.is_err()));
    }

    proptest! {
        #![proptest_config(tilescope_testkit::seeded())]

        #[test]
        fn a_cut_file_gives_the_whole_value_or_none(cut in 0usize..70) {
            let whole = stat(1234, 5678);
            let parsed = parse_process_stat(&whole[..cut.min(whole.len())]);
            prop_assert!(parsed.is_none() || parsed == parse_process_stat(&whole));
            let whole = "cpu  100 20 50 850 11 12 13 14 0 0\n";
            prop_assert_eq!(parse_machine_times(&whole[..cut.min(whole.len() - 1)]), None);
        }
    }
}
