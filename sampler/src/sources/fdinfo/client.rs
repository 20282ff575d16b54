//! One open file of a GPU, however many descriptors and processes share it.

use super::super::Value;
use super::super::busy::BusyMeter;
use super::super::gpus::Gpu;
use super::drivers::Driver;
use super::parse::{EngineTotals, Usage};
use crate::clock::MILLISECOND_NS;
use crate::model::{Engine, Text};

/// The kernel may report a little less than before, and catch up later. More is a wrap or a reset.
const MAX_DIP_NS: u64 = 250 * MILLISECOND_NS;

#[derive(Clone, Copy, Debug)]
struct Baseline {
    /// In nanoseconds, or in cycles if the driver counts those.
    busy: u64,
    total_cycles: Option<u64>,
    read_ns: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct EngineMeter {
    baseline: Option<Baseline>,
    meter: BusyMeter,
}

impl EngineMeter {
    fn load_pct(&mut self, now: Baseline, capacity: u64) -> Option<Value> {
        let before = self.baseline.replace(now)?;
        let window_ns = now.read_ns.saturating_sub(before.read_ns);
        let ns_per_unit = match (before.total_cycles, now.total_cycles) {
            (None, None) => 1.0,
            (Some(before), Some(now)) if now > before => window_ns as f64 / (now - before) as f64,
            _ => return Some(Err("the GPU's cycle counter did not advance".into())),
        };
        let change_ns = (now.busy.abs_diff(before.busy) as f64 * ns_per_unit) as u64;
        if now.busy >= before.busy {
            return Some(self.meter.load_pct(change_ns / capacity, window_ns));
        }
        if change_ns > MAX_DIP_NS || now.busy < before.busy / 2 {
            return Some(Err("the driver's counter wrapped or was reset".into()));
        }
        self.baseline = Some(Baseline { busy: before.busy, ..now });
        Some(self.meter.load_pct(0, window_ns))
    }
}

#[derive(Debug, Default)]
pub(super) struct Client {
    engines: Vec<EngineMeter>,
}

impl Client {
    /// The load of each of the driver's engines; `None` while there is only a baseline, or if the
    /// GPU lacks it.
    pub fn loads_pct(
        &mut self,
        (gpu, driver): (&Gpu, &Driver),
        usage: &Usage<'_>,
        read_ns: u64,
    ) -> Vec<Option<Value>> {
        self.engines.resize_with(driver.engines.len(), EngineMeter::default);
        let load = |((name, engine), meter): (&(&str, Engine), &mut EngineMeter)| {
            let totals = usage.engines.get(name).copied().unwrap_or_default();
            let is_main = Engine::MAIN.contains(engine);
            let has_been_busy = meter.baseline.is_some_and(|it| it.busy > 0);
            let (busy, total_cycles) = match totals {
                EngineTotals { busy_ns: Some(busy_ns), .. } => (busy_ns, None),
                EngineTotals { busy_cycles: Some(busy), total_cycles: Some(total), .. } => {
                    (busy, Some(total))
                }
                _ if driver.omits_idle_engines && !has_been_busy => (0, None),
                // Not every GPU of a driver has these.
                _ if !is_main && !has_been_busy => return None,
                _ => {
                    // Time is not counted while profiling is off, so the old total is useless.
                    meter.baseline.take_if(|_| driver.profiling.is_some());
                    return Some(Err(why_missing(gpu, driver, name)));
                }
            };
            let capacity = totals.capacity.unwrap_or(1).max(1);
            let load = meter.load_pct(Baseline { busy, total_cycles, read_ns }, capacity);
            load.filter(|_| is_main || totals != EngineTotals::default())
        };
        driver.engines.iter().zip(&mut self.engines).map(load).collect()
    }
}

fn why_missing(gpu: &Gpu, driver: &Driver, engine: &str) -> Text {
    match driver.profiling_command(gpu) {
        Some(command) => format!("profiling is switched off; run: {command}").into(),
        None => format!("fdinfo has no time for the engine \"{engine}\"").into(),
    }
}
