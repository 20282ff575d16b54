//! The metrics of the GPUs and the machine.

use std::collections::BTreeMap;

use super::exposition::{Exposition, Name};
use crate::analysis::{Analysis, Lookup};
use crate::clock::to_seconds;
use crate::model::{Engine, Role, WHOLE};

const MAX_PROCESS_NAMES: usize = 32;
const OTHER_PROCESSES: &str = "(others)";

const LOAD: Name = ("device_load_ratio", "The share of the time that a GPU worked for any process");
const CLOCK: Name = ("device_clock_hertz", "A GPU's clock");
const TEMPERATURE: Name = ("device_temperature_celsius", "A GPU's temperature");
const MEMORY: Name = ("machine_memory_used_bytes", "The machine's memory in use");
const PROCESS_LOAD: Name = ("process_load_ratio", "A GPU's load from the processes of one name");
const PROCESS_MEMORY: Name =
    ("process_gpu_memory_bytes", "The GPU memory of the processes of one name");
const DROPPED: Name = ("server_dropped_events_total", "Events that the server itself has lost");
const LOST: Name = ("server_lost_seconds_total", "The time in which it lost any");

impl Exposition {
    pub(super) fn add_devices(&mut self, analysis: &Analysis) {
        let values = analysis.recent_values();
        let lookup = Lookup { catalog: &analysis.catalog, values: &values };
        for (id, device) in analysis.catalog.devices.iter() {
            let whole = |role| lookup.figure(Some(*id), role, WHOLE).ok();
            let device = ("device", &*device.id);
            for engine in Engine::ALL {
                let ratio = whole(Role::Load(engine)).map(|pct| pct / 100.0);
                self.add(LOAD, &[device, ("engine", engine.key())], ratio);
            }
            self.add(CLOCK, &[device], whole(Role::GpuClock));
            self.add(TEMPERATURE, &[device], whole(Role::GpuTemperature));
        }
        self.add(MEMORY, &[], lookup.figure(None, Role::Memory, WHOLE).ok());
    }
}

/// A machine that is watched with no app.
#[derive(Default)]
pub struct Board {
    pub analysis: Analysis,
    /// The first keep their places, or passing processes would make ever new series.
    process_names: Vec<String>,
}

impl Board {
    pub fn exposition(&mut self) -> Exposition {
        let (mut all, (dropped_events, lost_ns)) = (Exposition::default(), self.analysis.losses());
        all.add_devices(&self.analysis);
        all.add(DROPPED, &[], Some(dropped_events as f64));
        all.add(LOST, &[], Some(to_seconds(lost_ns)));
        let values = self.analysis.recent_values();
        let lookup = Lookup { catalog: &self.analysis.catalog, values: &values };
        for device in lookup.devices(None, |_| 0) {
            let (mut loads_pct, mut memories_bytes) = (BTreeMap::new(), BTreeMap::new());
            for process in &device.processes {
                let name = self.place_of(process.name.as_deref());
                for (engine, pct) in process.load_pct.0.iter().filter_map(|it| Some((it.0, it.1?)))
                {
                    *loads_pct.entry((name.clone(), engine)).or_insert(0.0) += pct;
                }
                if let Some(bytes) = process.gpu_memory_bytes {
                    *memories_bytes.entry(name).or_insert(0.0) += bytes as f64;
                }
            }
            let device = ("device", &*device.id);
            for ((name, engine), pct) in loads_pct {
                let labels = [device, ("engine", engine.key()), ("process", &name)];
                all.add(PROCESS_LOAD, &labels, Some(pct / 100.0));
            }
            for (name, bytes) in memories_bytes {
                all.add(PROCESS_MEMORY, &[device, ("process", &name)], Some(bytes));
            }
        }
        all
    }

    fn place_of(&mut self, name: Option<&str>) -> String {
        let name = name.unwrap_or(OTHER_PROCESSES).to_owned();
        if !self.process_names.contains(&name) && self.process_names.len() < MAX_PROCESS_NAMES {
            self.process_names.push(name.clone());
        }
        if self.process_names.contains(&name) { name } else { OTHER_PROCESSES.into() }
    }
}
