//! PowerVR's hardware counters and task timing, through Imagination's PVRScope library.

mod counters;
mod library;
mod names;
mod timing;

use std::collections::BTreeMap;
use std::time::Duration;

use counters::Counters;
use library::{Connection, Packet};
use timing::Timing;

use super::gpus::{self, Gpu};
use super::tasks::IDLE_NS;
use super::{Context, Report, Source, rank};
use crate::clock;
use crate::model::{CounterInfo, Engine, SourceState, WHOLE};
use crate::pvrscope_library::{self, Failure};
use crate::settings::PvrTune;

pub(super) const NAME: &str = "pvrscope";

/// Any slower, and the driver's buffer may be overwritten.
const DRAIN_INTERVAL: Duration = Duration::from_millis(10);
const NO_PACKETS: &str = "load per process needs timing packets, which came with PVRScope 4.1";

pub(super) struct PvrScope {
    context: Context,
    has_kernel_pids: bool,
    gpus: Vec<Gpu>,
    connection: Result<Connection, Failure>,
    counters: Counters,
    timing: Timing,
    packets: Vec<Packet>,
    wanted_group: u32,
    /// What the library was last told.
    requested_group: Option<u32>,
    /// When each process in the library's list, which never forgets one, last showed life.
    alive_ns: BTreeMap<u32, u64>,
}

impl PvrScope {
    pub fn new(context: Context) -> Self {
        let connection = match context.config.pvrtune {
            PvrTune::On => Err(Failure(
                "the hardware's counters are left to PVRPerfServer, as only one can read them"
                    .into(),
                "start the server with --disable-hwperf, and set pvrtune=keep-counters",
            )),
            _ => Connection::open(),
        };
        Self {
            gpus: gpus::find(&context),
            has_kernel_pids: context.has_kernel_pids(),
            context,
            connection,
            counters: Counters::default(),
            timing: Timing::new(None, 0),
            packets: Vec::new(),
            wanted_group: 0,
            requested_group: None,
            alive_ns: BTreeMap::new(),
        }
    }

    /// Leaves out the frame rates of processes that are long gone.
    fn drop_departed(&mut self, report: &mut Report) {
        let now_ns = report.now_ns;
        report.readings.retain(|reading| {
            if reading.pid == WHOLE {
                return true;
            }
            let alive_ns = self.alive_ns.entry(reading.pid).or_insert(now_ns);
            let is_expiring = *alive_ns > 0 && *alive_ns + IDLE_NS < now_ns;
            if reading.value.as_ref().is_ok_and(|value| *value > 0.0) {
                *alive_ns = now_ns;
            } else if is_expiring {
                *alive_ns = self.context.process_name(reading.pid).map_or(0, |_| now_ns);
            }
            *alive_ns > 0
        });
    }

    fn state(&self, connection: &Connection) -> SourceState {
        let description = &connection.description;
        if self.counters.is_empty() || self.counters.group.is_none() {
            let what = if self.counters.is_empty() { "lists no counter" } else { "has no data" };
            let remedy = "run a GPU app; stop any other PVRScope client, as only one can read a \
                          device; or use a library whose SDK suits the driver";
            return SourceState::failing(NAME, format!("{description} {what} yet"), remedy);
        }
        let groups = self.counters.groups();
        let list = Vec::from_iter(groups.iter().map(u32::to_string)).join(", ");
        let mut remedy = String::new();
        if !groups.is_empty() && !groups.contains(&self.wanted_group) {
            remedy = format!("there is no counter group {}; use one of {list}", self.wanted_group);
        } else if !connection.has_packets() {
            remedy = NO_PACKETS.into();
        }
        let offset_ns = self.timing.alignment.offset_ns();
        SourceState {
            remedy: remedy.into(),
            clock: if offset_ns == 0 { "monotonic" } else { "the driver's" }.into(),
            // Rounded, so that the state is not defined anew for each microsecond of drift.
            clock_offset_ns: offset_ns / 100_000 * 100_000,
            lost: self.counters.lost + self.timing.lost,
            counter_group: self.counters.group,
            ..SourceState::working(NAME, format!("{description}, counter groups {list}"))
        }
    }
}

impl Source for PvrScope {
    fn poll(&mut self, report: &mut Report) {
        if self.requested_group.is_none() {
            self.timing = Timing::new(self.context.own_pid, report.now_ns);
        }
        self.drain();
        let connection = match &mut self.connection {
            Ok(connection) => connection,
            Err(Failure(why, remedy)) => {
                let is_for_other_gpus = !pvrscope_library::is_named()
                    && self.gpus.iter().all(|gpu| gpu.device.driver != gpus::POWERVR);
                let state = SourceState::failing(NAME, why.clone(), *remedy);
                return report.state(SourceState { is_for_other_gpus, ..state });
            }
        };
        self.counters.poll(connection, &self.gpus, report);
        let exists = || self.counters.groups().contains(&self.wanted_group);
        let group = match self.requested_group {
            Some(group) if group == self.wanted_group || !exists() => group,
            Some(_) => self.wanted_group,
            None => 0,
        };
        if self.requested_group.replace(group) != Some(group) {
            connection.set_group(group);
        }
        let has_packets = connection.has_packets();
        self.drop_departed(report);
        let device = gpus::powervr_device(&self.gpus, 0);
        if has_packets {
            self.timing.report(&device, report);
        } else {
            for engine in [Engine::Renderer, Engine::Tiler] {
                let info =
                    CounterInfo::load(NAME, engine, "pvrscope tasks", "Needs a newer library");
                let info = info.per_process().ranked(rank::TASKS);
                report.add(Some(&device), info, WHOLE, Err(NO_PACKETS.into()));
            }
        }
        if let Ok(connection) = &self.connection {
            report.state(self.state(connection));
        }
        if !self.has_kernel_pids {
            report.forget_processes();
        }
    }

    fn min_poll_interval(&self) -> Option<Duration> {
        self.connection.is_ok().then_some(Duration::ZERO)
    }

    fn drain_interval(&self) -> Option<Duration> {
        Some(DRAIN_INTERVAL)
    }

    fn drain(&mut self) {
        let Ok(connection) = &mut self.connection else { return };
        connection.drain();
        self.packets.clear();
        self.packets.extend(connection.packets());
        self.counters.is_stale |= self.timing.take(&self.packets, clock::now_ns());
    }

    fn select_counter_group(&mut self, group: u32) {
        self.wanted_group = group;
    }
}
