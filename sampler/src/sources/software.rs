//! Mesa's llvmpipe is a tiler made of threads: vertex work and binning happen inside draw calls,
//! and rasterising on workers named `llvmpipe-N`. Their CPU time is its load.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::busy::BusyMeter;
use super::schedule::{ROUND, Schedule};
use super::{Context, Report, Source, Value, rank};
use crate::clock::SECOND_NS;
use crate::model::{CounterInfo, Device, Engine, Role, SourceState, WHOLE};

pub(super) const NAME: &str = "llvmpipe";

const RENDERER: CounterInfo = CounterInfo::new(
    NAME,
    "Renderer load (software)",
    "%",
    Role::Load(Engine::Renderer),
    "Mean CPU time of llvmpipe's rasteriser threads",
)
.ranked(rank::DRIVER);
const TILER: CounterInfo = CounterInfo::new(
    NAME,
    "Tiler load (software)",
    "%",
    Role::Load(Engine::Tiler),
    "CPU time inside draw calls, where llvmpipe shades vertices and bins triangles",
)
.ranked(rank::DRIVER);
const STARVED: CounterInfo = CounterInfo::new(
    NAME,
    "Rasterisers waiting for a core",
    "%",
    Role::RunQueueWait,
    "Time that the slowest of llvmpipe's threads was runnable but not running",
)
.per_process();
/// A counter keeps one reason for all processes, and the app's is another.
const OTHERS_TILER: CounterInfo = CounterInfo::new(
    NAME,
    "Tiler load (software, other processes)",
    "%",
    Role::Load(Engine::Tiler),
    "Cannot be measured from outside a process",
)
.ranked(rank::PARTIAL)
.per_process();

const NO_WORKERS: &str = "llvmpipe has no rasteriser threads, as on one core; set LP_NUM_THREADS=1";
const NO_HOOKS: &str = "draw calls are not timed; a GL app can load GL through timed_loader";
const NOT_THE_APP: &str = "llvmpipe's tiler runs inside draw calls, which only the app can time";
const MAX_PROCESSES: usize = 64;

/// The rasteriser threads of one process.
#[derive(Default)]
struct Rasterisers {
    /// Each thread's time on a core and waiting for one at the last reading, if there was one.
    times_ns: BTreeMap<u32, Option<[u64; 2]>>,
    /// The longest that one waited between the last two readings.
    queued_ns: Option<u64>,
    /// How many work at once. Each EGL display has its own set, under the same names.
    width: u64,
    meter: BusyMeter,
}

impl Rasterisers {
    /// Returns how many threads the process has.
    fn find(&mut self, context: &Context, pid: u32) -> usize {
        let mut names = BTreeSet::new();
        let tids = Vec::from_iter(context.numbered_entries(format!("proc/{pid}/task")));
        for &tid in tids.iter().filter(|tid| **tid != pid) {
            if let Ok(name) = context.read(format!("proc/{pid}/task/{tid}/comm"))
                && name.starts_with("llvmpipe-")
            {
                names.insert(name);
                self.times_ns.entry(tid).or_default();
            }
        }
        self.width = names.len() as u64;
        tids.len()
    }

    /// `None` while there is only a baseline.
    fn load_pct(&mut self, context: &Context, pid: u32, window_ns: u64) -> Option<Value> {
        let mut booked_ns = None;
        let mut failure = None;
        self.queued_ns = None;
        self.times_ns.retain(|tid, before_ns| {
            let text = context.read(format!("proc/{pid}/task/{tid}/schedstat"));
            let text = text.inspect_err(|why| failure = Some(why.clone())).unwrap_or_default();
            let now_ns = text.split_once(' ').and_then(|(running, rest)| {
                Some([running.parse::<u64>().ok()?, rest.split_once(' ')?.0.parse().ok()?])
            });
            if let (Some(now_ns), Some(before_ns)) = (now_ns, *before_ns) {
                let total_ns: &mut u64 = booked_ns.get_or_insert(0);
                *total_ns = total_ns.saturating_add(now_ns[0].saturating_sub(before_ns[0]));
                self.queued_ns = self.queued_ns.max(Some(now_ns[1].saturating_sub(before_ns[1])));
            }
            *before_ns = now_ns;
            now_ns.is_some()
        });
        if self.times_ns.is_empty() {
            return Some(Err(failure.unwrap_or(NO_WORKERS.into())));
        }
        Some(self.meter.load_pct(booked_ns? / self.width.max(1), window_ns))
    }
}

pub(super) struct Software {
    context: Context,
    own: Rasterisers,
    others: BTreeMap<u32, Rasterisers>,
    schedule: Schedule,
    next_search_ns: u64,
    tiler_ns: u64,
    tiler_meter: BusyMeter,
}

impl Software {
    pub fn new(context: Context) -> Self {
        Self {
            schedule: Schedule::new(&context),
            context,
            own: Rasterisers::default(),
            others: BTreeMap::new(),
            next_search_ns: 0,
            tiler_ns: 0,
            tiler_meter: BusyMeter::default(),
        }
    }

    fn tiler_pct(&mut self, window_ns: u64) -> Value {
        let before_ns = std::mem::replace(&mut self.tiler_ns, self.context.tiler_ns.load(Relaxed));
        if self.tiler_ns == 0 {
            return Err(NO_HOOKS.into());
        }
        self.tiler_meter.load_pct(self.tiler_ns.wrapping_sub(before_ns), window_ns)
    }

    /// Returns whether the app renders in software.
    fn poll_own(&mut self, pid: u32, window_ns: u64, report: &mut Report) -> bool {
        let is_in_use = self.context.watch.load().software_rendered;
        if report.now_ns >= self.next_search_ns || is_in_use && self.own.times_ns.is_empty() {
            self.own.find(&self.context, pid);
            self.next_search_ns = report.now_ns + SECOND_NS;
        }
        if !is_in_use && self.own.times_ns.is_empty() {
            return false;
        }
        let device = Some(&Device::SOFTWARE);
        if let Some(load) = self.own.load_pct(&self.context, pid, window_ns) {
            report.add(device, RENDERER.per_process(), pid, load);
        }
        report.add(device, TILER.per_process(), pid, self.tiler_pct(window_ns));
        if let Some(queued_ns) = self.own.queued_ns.filter(|_| window_ns > 0) {
            report.add(device, STARVED, pid, Ok(100.0 * queued_ns as f64 / window_ns as f64));
        }
        true
    }

    fn poll_others(&mut self, window_ns: u64, report: &mut Report) {
        let (context, device) = (&self.context, Some(&Device::SOFTWARE));
        self.others.retain(|&pid, rasterisers| {
            let load = rasterisers.load_pct(context, pid, window_ns);
            let is_alive = !rasterisers.times_ns.is_empty();
            if let Some(load) = load.filter(|_| is_alive) {
                report.add(device, RENDERER.per_process(), pid, load);
            }
            is_alive
        });
        self.schedule.run(report.now_ns, |pid| {
            let known = self.others.remove(&pid);
            if context.own_pid == Some(pid) || self.others.len() == MAX_PROCESSES {
                return 0;
            }
            let is_new = known.is_none();
            let mut rasterisers = known.unwrap_or_default();
            let threads = rasterisers.find(context, pid);
            if !rasterisers.times_ns.is_empty() {
                if is_new && let Some(failure) = rasterisers.load_pct(context, pid, window_ns) {
                    report.add(device, RENDERER.per_process(), pid, failure);
                }
                self.others.insert(pid, rasterisers);
            }
            // Reading a thread's name costs about three times as much as reading a link.
            3 * threads
        });
        for &pid in self.others.keys() {
            report.add(device, OTHERS_TILER, pid, Err(NOT_THE_APP.into()));
        }
    }
}

impl Source for Software {
    fn poll(&mut self, report: &mut Report) {
        let window_ns = report.now_ns.saturating_sub(report.previous_ns);
        let is_own = self.context.own_pid.map(|pid| self.poll_own(pid, window_ns, report));
        // An app on a real GPU has no use for the search.
        if is_own != Some(false) {
            self.poll_others(window_ns, report);
        }
        if is_own != Some(true) && self.others.is_empty() {
            return report.state(SourceState::failing(NAME, "nothing renders in software", ""));
        }
        report.state(SourceState::working(NAME, "software rendering, measured as CPU time"));
        let renderers = report.readings.iter().filter(|it| it.info.role == RENDERER.role);
        if let Some(sum) = renderers.flat_map(|it| it.value.clone()).reduce(|a, b| a + b) {
            report.add(Some(&Device::SOFTWARE), RENDERER, WHOLE, Ok(sum.min(100.0)));
        }
    }

    fn min_poll_interval(&self) -> Option<Duration> {
        let is_only_searching = self.context.own_pid.is_none() && self.others.is_empty();
        Some(if is_only_searching { ROUND } else { Duration::ZERO })
    }
}

#[cfg(test)]
mod tests {
    use tilescope_testkit::Tree;

    use super::*;
    use crate::settings::Setting;

    #[test]
    fn renderer_load_is_the_mean_of_the_rasteriser_threads() {
        let tree = Tree::new();
        tree.link("proc/self", "7");
        let thread = |tid: u32, name: &str, cpu_ms: u64| {
            tree.write(format!("proc/7/task/{tid}/comm"), format!("{name}\n"));
            tree.write(format!("proc/7/task/{tid}/schedstat"), format!("{cpu_ms}000000 5 5\n"));
        };
        let threads = |[main, first, second]: [u64; 3]| {
            thread(7, "game", main);
            thread(8, "llvmpipe-0", first);
            thread(9, "llvmpipe-1", second);
            thread(10, "llvmpipe-0", 1);
        };
        threads([1, 100, 100]);
        let mut source = Software::new(Context::new(&[Setting::Root(tree.path().into())], true));
        source.poll(&mut Report::new(0, 0));
        threads([1000, 700, 500]);
        let mut report = Report::new(0, SECOND_NS);
        source.poll(&mut report);
        assert_eq!(report.readings[0].value, Ok(50.0));
        assert_eq!(report.readings[1].value, Err(NO_HOOKS.into()));
    }
}
