//! Turns NVML's answers about one GPU into readings.

use std::collections::{BTreeMap, BTreeSet};

use super::super::{Report, Value, rank};
use super::NAME;
use super::library::{Code, Functions, Handle};
use crate::model::{CounterInfo, Device, Engine, Role, Text, WHOLE};

const fn counter(
    name: &'static str,
    unit: &'static str,
    role: Role,
    text: &'static str,
) -> CounterInfo {
    CounterInfo::new(NAME, name, unit, role, text).ranked(rank::DRIVER)
}

const LOAD: CounterInfo = counter(
    "GPU load (nvml)",
    "%",
    Role::Load(Engine::Gpu),
    "Whole percent, over the driver's latest window of 1/6 s to 1 s",
)
.ranked(rank::COARSE);
const MEMORY: CounterInfo =
    counter("GPU memory", "B", Role::GpuMemory, "What the process uses on this GPU").per_process();
const SENSORS: [CounterInfo; 3] = [
    counter("GPU clock", "Hz", Role::GpuClock, "The graphics clock at the time of reading"),
    counter("GPU temperature", "°C", Role::GpuTemperature, "The temperature of the chip"),
    counter("GPU power", "W", Role::Other, "What the GPU and its memory draw"),
];

const NO_SAMPLE: &str = "NVML has no new sample of the processes";

fn percent(pct: f64) -> Value {
    if pct <= 100.0 { Ok(pct) } else { Err("NVML gave an impossible load".into()) }
}

pub(super) struct Figures {
    pub device: Device,
    /// The time of the newest sample of a process. `None` until the old ones have been skipped.
    seen_us: Option<u64>,
}

impl Figures {
    pub fn new(device: Device) -> Self {
        Self { device, seen_us: None }
    }

    /// For a GPU that was not asked. Its load is 0 if it is known to be powered off.
    pub fn skip(&mut self, why: Text, is_off: bool, report: &mut Report) {
        self.seen_us = None;
        report.add(
            Some(&self.device),
            LOAD,
            WHOLE,
            if is_off { Ok(0.0) } else { Err(why.clone()) },
        );
        for info in SENSORS.into_iter().chain([LOAD.per_process(), MEMORY]) {
            report.add(Some(&self.device), info, WHOLE, Err(why.clone()));
        }
    }

    /// Returns the whole GPU's load.
    pub fn read(&mut self, functions: &Functions, gpu: &Handle, report: &mut Report) -> Value {
        let why = |code| Text::from(functions.explain(code));
        let mut add = |info, pid, value| report.add(Some(&self.device), info, pid, value);
        let load_pct = gpu.load_pct().map_err(why).and_then(|pct| percent(pct.into()));
        add(LOAD, WHOLE, load_pct.clone());
        let sensors = [
            gpu.clock_mhz().map(|mhz| f64::from(mhz) * 1e6),
            gpu.temperature_c().map(f64::from),
            gpu.power_mw().map(|mw| f64::from(mw) / 1e3),
        ];
        for (info, value) in SENSORS.into_iter().zip(sensors) {
            add(info, WHOLE, value.map_err(why));
        }

        let processes = gpu.processes().inspect_err(|code| add(MEMORY, WHOLE, Err(why(*code))));
        let processes = processes.iter().flatten().filter(|it| it.pid != WHOLE);
        let memory: BTreeMap<u32, u64> = processes.map(|it| (it.pid, it.bytes)).collect();
        for (pid, bytes) in &memory {
            let known = (*bytes != u64::MAX).then_some(*bytes as f64);
            add(MEMORY, *pid, known.ok_or("NVML does not know this process's memory".into()));
        }

        let seen_us = self.seen_us;
        let samples = gpu.process_loads(seen_us.unwrap_or(0));
        let newest_us = samples.iter().flatten().map(|it| it.time_us).max();
        self.seen_us = newest_us.max(seen_us).or(Some(0));
        let samples = match samples {
            // The first answer covers all that the driver remembers.
            Ok(_) if seen_us.is_none() => Err(NO_SAMPLE.into()),
            Ok(samples) if !samples.is_empty() => Ok(samples),
            // Either nothing ran, or the driver's window has not ended.
            Ok(_) | Err(Code::NOT_FOUND) if load_pct == Ok(0.0) => Ok(Vec::new()),
            Ok(_) | Err(Code::NOT_FOUND) => Err(NO_SAMPLE.into()),
            Err(code) => Err(why(code)),
        };
        match samples {
            Ok(samples) => {
                let sampled = samples.iter().map(|it| it.pid).filter(|pid| *pid != WHOLE);
                let pids: BTreeSet<u32> = sampled.chain(memory.into_keys()).collect();
                for pid in pids {
                    let own = || samples.iter().filter(|it| it.pid == pid);
                    let sum_pct: f64 = own().fold(0.0, |sum, it| sum + f64::from(it.shader_pct));
                    add(LOAD.per_process(), pid, percent(sum_pct / own().count().max(1) as f64));
                }
            }
            Err(why) => add(LOAD.per_process(), WHOLE, Err(why)),
        }
        load_pct
    }
}
