//! Load and GPU memory per process, from the statistics that DRM drivers put in fdinfo.

mod client;
mod descriptors;
mod drivers;
mod followed;
mod parse;

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::time::Duration;

use client::Client;
use descriptors::Descriptor;
use drivers::Driver;
use followed::Followed;

use super::schedule::{ROUND, Schedule};
use super::{Context, Report, Source, Value, gpus, rank, system};
use crate::clock;
use crate::model::{CounterInfo, Engine, Role, SourceState, Text, WHOLE};

pub(super) const NAME: &str = "fdinfo";

const MEMORY: CounterInfo = CounterInfo::new(
    NAME,
    "GPU memory",
    "B",
    Role::GpuMemory,
    "The process's resident buffers, those that it shares included",
)
.per_process();
const CLOCK: CounterInfo =
    CounterInfo::new(NAME, "GPU clock", "Hz", Role::GpuClock, "The clock at the time of reading");

const UNREAD: &str = "reading it would keep the GPU powered";
const MAX_PROCESSES: usize = 512;
const MAX_DESCRIPTORS_EACH: usize = 64;
/// With many descriptors the source slows down, so that reading them stays cheap.
const INTERVAL_PER_DESCRIPTOR: Duration = Duration::from_millis(8);
const SLOWEST_INTERVAL: Duration = Duration::from_millis(900);
/// These open a GPU on behalf of others, and keep a copy of the descriptor.
const BROKERS: [&str; 4] = ["elogind", "seatd", "systemd", "systemd-logind"];

/// A process with descriptors that are safe to read.
struct Holder {
    /// Each with the index of its GPU.
    descriptors: Vec<(usize, Descriptor)>,
    /// A shared client belongs to the first in this order: the oldest process that is no broker.
    precedence: (bool, Option<u64>),
}

/// What one poll has added up for one process, or for a whole GPU.
#[derive(Default)]
struct Sums {
    loads_pct: BTreeMap<Engine, Value>,
    memory_bytes: Option<Value>,
    clock_hz: Option<u64>,
}

#[derive(Default)]
struct Round {
    /// By GPU and process.
    sums: BTreeMap<(usize, u32), Sums>,
    /// By GPU and client id.
    clients: BTreeMap<(usize, u64), Client>,
}

pub(super) struct Fdinfo {
    context: Context,
    gpus: Vec<Followed>,
    /// Those with no DRM node.
    has_other_gpus: bool,
    schedule: Schedule,
    holders: BTreeMap<u32, Holder>,
    clients: BTreeMap<(usize, u64), Client>,
    has_been_denied: bool,
}

fn add(sum: Option<Value>, part: Value) -> Value {
    Ok(sum.unwrap_or(Ok(0.0))? + part?)
}

fn load_counter(driver: &Driver, engine: Engine, pid: u32) -> CounterInfo {
    let info = if pid == WHOLE {
        let meaning = "The sum over the processes that this user may inspect";
        CounterInfo::load(NAME, engine, "visible processes", meaning)
    } else {
        CounterInfo::load(NAME, engine, NAME, "Time that the driver booked to it").per_process()
    };
    info.ranked(match pid {
        WHOLE => rank::PARTIAL,
        _ if driver.books_at_the_end => rank::COARSE,
        _ => rank::DRIVER,
    })
}

impl Fdinfo {
    pub fn new(context: Context) -> Self {
        let all = gpus::find(&context);
        let has_other_gpus = all.iter().any(|gpu| gpu.nodes.is_empty());
        let gpus = all.into_iter().filter(|gpu| !gpu.nodes.is_empty());
        Self {
            has_other_gpus,
            gpus: gpus.map(Followed::new).collect(),
            schedule: Schedule::new(&context),
            context,
            holders: BTreeMap::new(),
            clients: BTreeMap::new(),
            has_been_denied: false,
        }
    }

    /// Returns the processes that have gained a descriptor.
    fn search(&mut self, now_ns: u64) -> BTreeSet<u32> {
        let mut changed = BTreeSet::new();
        let safe_gpu = |descriptor: &Descriptor| {
            let is_it = |node: &String| gpus::node_number(node) == Some(descriptor.node);
            self.gpus.iter().position(|it| it.driver.is_some() && it.gpu.nodes.iter().any(is_it))
        };
        self.schedule.run(now_ns, |pid| {
            let result = descriptors::search(&self.context, pid);
            self.has_been_denied |=
                result.as_ref().is_err_and(|it| it.kind() == ErrorKind::PermissionDenied);
            let (found, cost) = result.unwrap_or_default();
            let safe = found.into_iter().filter_map(|it| Some((safe_gpu(&it)?, it)));
            let descriptors: Vec<_> = safe.take(MAX_DESCRIPTORS_EACH).collect();
            let known = self.holders.get(&pid).map_or(&[][..], |it| &it.descriptors);
            let has_room = self.holders.len() < MAX_PROCESSES || self.context.own_pid == Some(pid);
            if descriptors != known && (has_room || !known.is_empty()) {
                let name = self.context.process_name(pid).unwrap_or_default();
                let precedence = (BROKERS.contains(&&*name), system::start_ns(&self.context, pid));
                self.holders.insert(pid, Holder { descriptors, precedence });
                changed.insert(pid);
            }
            cost
        });
        changed
    }

    fn read(&mut self, pids: impl IntoIterator<Item = u32>, read_ns: u64, round: &mut Round) {
        let mut pids = Vec::from_iter(pids);
        pids.sort_by_key(|pid| self.holders.get(pid).map(|holder| holder.precedence));
        for pid in pids {
            let Some(mut holder) = self.holders.remove(&pid) else { continue };
            holder.descriptors.retain(|(gpu, descriptor)| {
                if self.gpus[*gpu].unread_load.is_some() {
                    let is_open = descriptor.is_open(&self.context, pid);
                    return is_open
                        .then(|| self.count(*gpu, pid, Err(UNREAD.into()), 0, round))
                        .is_some();
                }
                let text = descriptor.read(&self.context, pid);
                text.map(|text| self.count(*gpu, pid, text, read_ns, round)).is_some()
            });
            if !holder.descriptors.is_empty() {
                self.holders.insert(pid, holder);
            }
        }
    }

    /// Adds one descriptor's fdinfo to the round, unless its client is already in it.
    fn count(
        &mut self,
        index: usize,
        pid: u32,
        text: Result<String, Text>,
        read_ns: u64,
        round: &mut Round,
    ) {
        let Followed { gpu, driver: Some(driver), has_counted, unread_load, .. } =
            &mut self.gpus[index]
        else {
            return;
        };
        let usage = text.as_deref().map_err(Clone::clone).and_then(parse::parse);
        let (loads, memory_bytes, clock_hz) = match usage {
            Ok(usage) => {
                let key = (index, usage.client_id);
                if round.clients.contains_key(&key) {
                    return;
                }
                *has_counted |=
                    usage.engines.values().any(|it| it.busy_ns.or(it.busy_cycles) > Some(0));
                let client = self.clients.remove(&key).unwrap_or_default();
                let client = round.clients.entry(key).or_insert(client);
                let memory_bytes = usage.memory_bytes.map(|bytes| Ok(bytes as f64));
                let clock_hz = usage.engines.values().find_map(|engine| engine.clock_hz);
                (client.loads_pct((gpu, driver), &usage, read_ns), memory_bytes, clock_hz)
            }
            Err(why) => {
                let load = unread_load.clone().unwrap_or(Err(why.clone()));
                let of_main = |(_, it): &(_, _)| Engine::MAIN.contains(it).then(|| load.clone());
                (driver.engines.iter().map(of_main).collect(), Some(Err(why)), None)
            }
        };
        for owner in [pid, WHOLE] {
            let sums = round.sums.entry((index, owner)).or_default();
            for ((_, engine), load) in driver.engines.iter().zip(&loads) {
                if let Some(load) = load.clone() {
                    let sum = add(sums.loads_pct.remove(engine), load);
                    sums.loads_pct.insert(*engine, sum);
                }
            }
            if owner == WHOLE {
                sums.clock_hz = sums.clock_hz.or(clock_hz);
            } else if let Some(bytes) = memory_bytes.clone() {
                sums.memory_bytes = Some(add(sums.memory_bytes.take(), bytes));
            }
        }
    }

    /// A 0 that a driver prints because it does not count becomes a gap.
    fn end_round(&mut self, round: &mut Round, now_ns: u64) {
        for (index, followed) in self.gpus.iter_mut().enumerate() {
            let loads = round.sums.get(&(index, WHOLE)).into_iter().flat_map(|it| &it.loads_pct);
            let is_busy =
                loads.into_iter().any(|(_, load)| load.as_ref().is_ok_and(|it| *it > 0.0));
            followed.end_round(&self.context, is_busy, now_ns);
            for (_, sums) in round.sums.range_mut((index, 0)..=(index, u32::MAX)) {
                if let Some(why) = followed.why_absent() {
                    // A client's own text shows better which switch it is.
                    let is_wrong = |load: &&mut Value| load.is_ok() || !followed.is_switched_off();
                    sums.loads_pct
                        .values_mut()
                        .filter(is_wrong)
                        .for_each(|load| *load = Err(why.clone()));
                }
                // Compute work runs on the same cores, so the total is at least that.
                if let Some(&Ok(compute_pct)) = sums.loads_pct.get(&Engine::Compute)
                    && let Some(Ok(total_pct)) = sums.loads_pct.get_mut(&Engine::Gpu)
                {
                    *total_pct = total_pct.max(compute_pct);
                }
            }
        }
    }

    /// Gives the reason for each GPU that has no load, and the source's state.
    fn explain(&self, round: &Round, report: &mut Report) {
        let (mut read, mut unread, mut remedy) = (Vec::new(), Vec::new(), String::new());
        for (index, followed @ Followed { gpu, driver, .. }) in self.gpus.iter().enumerate() {
            let device = Some(&gpu.device);
            let name = format!("{} ({})", gpu.device.id, gpu.device.driver);
            let Some(driver) = driver.filter(|driver| !driver.engines.is_empty()) else {
                let why = drivers::why_no_time(gpu, self.context.config.ftrace);
                for engine in Engine::MAIN {
                    let info = CounterInfo::load(NAME, engine, NAME, "Not kept by this driver");
                    report.add(device, info.clone().per_process(), WHOLE, Err(why.clone()));
                    report.add(device, info, WHOLE, Err(why.clone()));
                }
                unread.push(format!("{name}: {why}"));
                continue;
            };
            let sums = round.sums.get(&(index, WHOLE));
            if sums.is_none() {
                let why =
                    followed.why_absent().unwrap_or("no visible process has this GPU open".into());
                for (_, engine) in driver.engines.iter().filter(|it| Engine::MAIN.contains(&it.1)) {
                    report.add(
                        device,
                        load_counter(driver, *engine, WHOLE),
                        WHOLE,
                        Err(why.clone()),
                    );
                }
            }
            let loads = || sums.into_iter().flat_map(|sums| sums.loads_pct.values());
            let has_load = loads().any(Result::is_ok) || followed.unread_load.is_some();
            let failure = loads().find_map(|load| load.as_ref().err().filter(|_| !has_load));
            match (&followed.hindrance, failure) {
                (Some((why, command)), _) => {
                    unread.push(format!("{name}: {why}"));
                    remedy.clone_from(command);
                }
                (None, Some(why)) => unread.push(format!("{name}: {why}")),
                (None, None) => read.push(format!("load per process on {name}")),
            }
        }
        if remedy.is_empty() && self.has_been_denied {
            remedy = "run as root to see other users' processes too".into();
        }
        if self.gpus.is_empty() {
            let why = "no GPU is in /sys/class/drm";
            let remedy = "in a container, mount the host's /proc and /sys and set root=";
            return report.state(match self.has_other_gpus {
                true => SourceState::for_other_gpus(NAME, why),
                false => SourceState::failing(NAME, why, remedy),
            });
        }
        let working = !read.is_empty();
        let state = SourceState::working(NAME, [read, unread].concat().join("; "));
        report.state(SourceState { working, remedy: remedy.into(), ..state });
    }

    fn has_safe_gpu(&self) -> bool {
        self.gpus.iter().any(|followed| followed.driver.is_some())
    }
}

impl Source for Fdinfo {
    fn poll(&mut self, report: &mut Report) {
        let mut round = Round::default();
        if self.has_safe_gpu() {
            self.gpus.iter_mut().for_each(|it| it.begin_round(&self.context, report.now_ns));
            self.read(Vec::from_iter(self.holders.keys().copied()), report.now_ns, &mut round);
            let changed = self.search(report.now_ns);
            // The search takes time, which must not count towards a new client's first window.
            self.read(changed, clock::now_ns().max(report.now_ns), &mut round);
            self.end_round(&mut round, report.now_ns);
        }
        self.explain(&round, report);
        self.clients = round.clients;
        for ((index, pid), sums) in round.sums {
            let Followed { gpu, driver: Some(driver), .. } = &self.gpus[index] else { continue };
            let device = Some(&gpu.device);
            for (engine, load) in sums.loads_pct {
                // Jobs that wait in one hardware slot are each timed from their submission.
                report.add(
                    device,
                    load_counter(driver, engine, pid),
                    pid,
                    load.map(|it| it.min(100.0)),
                );
            }
            if let Some(clock_hz) = sums.clock_hz {
                report.add(device, CLOCK, WHOLE, Ok(clock_hz as f64));
            }
            if pid != WHOLE {
                let none = Err("this driver does not report memory".into());
                report.add(device, MEMORY, pid, sums.memory_bytes.unwrap_or(none));
            }
        }
    }

    fn min_poll_interval(&self) -> Option<Duration> {
        if !self.has_safe_gpu() {
            return None;
        }
        if self.holders.is_empty() {
            return Some(ROUND);
        }
        let descriptors: usize = self.holders.values().map(|it| it.descriptors.len()).sum();
        Some((INTERVAL_PER_DESCRIPTOR * descriptors as u32).min(SLOWEST_INTERVAL))
    }
}
