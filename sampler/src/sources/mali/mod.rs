//! Loads and memory traffic of a Mali GPU, from the hardware counters of Arm's driver, kbase.

mod connection;
mod counts;
mod devfreq;
mod ioctl;
mod prfcnt;
mod products;
mod vinstr;

use std::time::Duration;

use connection::{Connection, Failure};
use counts::Counts;
use devfreq::Devfreq;
use products::Queue;

use super::{Context, Report, Source, Value, gpus, rank};
use crate::clock::SECOND_NS;
use crate::model::{CounterInfo, Device, Event, Role, SourceState, WHOLE};

pub(super) const NAME: &str = "mali-counters";

const NODE: &str = "dev/mali0";
/// Each sample makes the GPU write its counters out to memory.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A counter of 32 bits is full after 4.3 s at 1 GHz.
const DRAIN_INTERVAL: Duration = Duration::from_millis(1500);
const RETRY_INTERVAL: Duration = Duration::from_secs(2);
/// A real clock can run somewhat faster than its nominal rate. More than this is another clock.
const MAX_PCT: f64 = 115.0;

const LOAD: &str = "Cycles with work, as a share of the clock's. It is an estimate from devfreq's \
                    clock unless the driver counted the clock throughout";
const TRAFFIC: [CounterInfo; 2] = [
    CounterInfo::new(NAME, "Memory read", "B/s", Role::Other, "What the GPU read over its bus"),
    CounterInfo::new(NAME, "Memory written", "B/s", Role::Other, "What the GPU wrote over its bus"),
];
const NO_KBASE: &str = "no Mali GPU has Arm's kbase driver";
const NO_CLOCK: &str = "the GPU's clock is not known, so its cycles give no load; it takes a \
                        readable /sys/class/devfreq";
const WRONG_CLOCK: &str = "the GPU counted more cycles than its clock allows";
const NO_DEVFREQ: &str =
    "for loads while the GPU sleeps between frames, make /sys/class/devfreq readable";

pub(super) struct Mali {
    context: Context,
    device: Device,
    devfreq: Option<Devfreq>,
    connection: Result<Connection, Failure>,
    /// Since the last poll.
    counts: Counts,
    lost: u64,
}

impl Mali {
    pub fn new(context: Context) -> Self {
        let gpus = gpus::find(&context);
        // Android hides most of sysfs from apps, so the GPU may be nameless or unlisted.
        let gpu = ["mali", "unknown"]
            .into_iter()
            .find_map(|driver| gpus.iter().find(|gpu| gpu.device.driver == driver));
        let is_kbase = gpus.iter().any(|gpu| gpu.family == gpus::KBASE);
        let unlisted = || Device { id: "mali0".into(), driver: "mali".into() };
        let unopened = Failure::lasting(NO_KBASE, "");
        Self {
            device: gpu.map_or_else(unlisted, |gpu| gpu.device.clone()),
            devfreq: gpu.and_then(|gpu| gpu.devfreq.clone()).map(Devfreq::new),
            connection: Err(Failure { may_pass: is_kbase, ..unopened }),
            context,
            counts: Counts::default(),
            lost: 0,
        }
    }

    fn report(&mut self, queues: &[Queue], bus_bytes: u64, hz: Option<f64>, report: &mut Report) {
        let counts = &self.counts;
        let no_time = (counts.window_ns == 0).then_some("the driver's sample covers no time");
        let window_s = counts.window_ns as f64 / SECOND_NS as f64;
        let window_s: Value = counts.fault.or(no_time).map_or(Ok(window_s), |why| Err(why.into()));
        for ((engine, ..), cycles) in queues.iter().zip(counts.busy_cycles) {
            let info = CounterInfo::load(NAME, *engine, NAME, LOAD).ranked(rank::HARDWARE);
            let pct =
                window_s.clone().and_then(|it| load_pct(cycles, counts, hz.map(|hz| hz * it)));
            report.add(Some(&self.device), info, WHOLE, pct);
        }
        for (info, beats) in TRAFFIC.into_iter().zip(counts.beats) {
            let rate = window_s.clone().map(|it| beats as f64 * bus_bytes as f64 / it);
            report.add(Some(&self.device), info, WHOLE, rate);
        }
        if let Some(why) = counts.fault {
            self.lost += 1;
            report.events.push(Event::data_loss(report.previous_ns, report.now_ns, 1, why));
        }
    }
}

fn load_pct(busy_cycles: u64, counts: &Counts, estimated_cycles: Option<f64>) -> Value {
    let counted_cycles = counts.clock_cycles as f64;
    let window_cycles = match estimated_cycles {
        _ if busy_cycles == 0 => return Ok(0.0),
        _ if !counts.may_have_slept => counted_cycles,
        // The window had at least those that were counted in a part of it.
        Some(cycles) => cycles.max(counted_cycles),
        None => return Err(NO_CLOCK.into()),
    };
    let pct = 100.0 * busy_cycles as f64 / window_cycles;
    if pct <= MAX_PCT { Ok(pct.min(100.0)) } else { Err(WRONG_CLOCK.into()) }
}

impl Source for Mali {
    fn poll(&mut self, report: &mut Report) {
        let open = self.connection.as_ref().ok().map(|it| (it.product.queues, it.bus_bytes));
        match &self.connection {
            Ok(_) => self.drain(),
            Err(failure) if failure.may_pass => {
                self.connection = Connection::open(&self.context.root.join(NODE));
            }
            Err(_) => {}
        }
        let hz = self.devfreq.as_mut().and_then(|it| it.mean_hz(&self.context));
        if let Some((queues, bus_bytes)) = open {
            self.report(queues, bus_bytes, hz, report);
        }
        self.counts = Counts::default();
        let state = match &self.connection {
            Ok(connection) => SourceState {
                remedy: if self.devfreq.is_some() { "" } else { NO_DEVFREQ }.into(),
                ..SourceState::working(NAME, connection.description.clone())
            },
            Err(failure) if failure.why == NO_KBASE => SourceState::for_other_gpus(NAME, NO_KBASE),
            Err(failure) => SourceState::failing(NAME, failure.why.clone(), failure.remedy),
        };
        report.state(SourceState { lost: self.lost, ..state });
    }

    fn min_poll_interval(&self) -> Option<Duration> {
        match &self.connection {
            Ok(_) => Some(POLL_INTERVAL),
            Err(failure) => failure.may_pass.then_some(RETRY_INTERVAL),
        }
    }

    fn drain_interval(&self) -> Option<Duration> {
        self.connection.is_ok().then_some(DRAIN_INTERVAL)
    }

    fn drain(&mut self) {
        if let Ok(connection) = &mut self.connection
            && let Err(error) = connection.sample(&mut self.counts)
        {
            self.counts.fault = Some("the driver stopped giving samples");
            self.connection = Err(Failure { may_pass: true, ..error.into() });
        }
    }
}
