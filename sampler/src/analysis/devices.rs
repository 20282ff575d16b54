//! Each GPU and the processes on it: what `tilescope top` prints.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Lookup, SeriesKey};
use crate::clock::to_ms;
use crate::model::Value;
use crate::model::{Device, DeviceId, Engine, Role, WHOLE};

/// One figure for the renderer, the tiler and the whole GPU, and for other engines that exist.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EngineFigures(pub Vec<(Engine, Option<f64>)>);

impl EngineFigures {
    pub fn get(&self, engine: Engine) -> Option<f64> {
        self.0.iter().find(|(listed, _)| *listed == engine)?.1
    }
}

impl Serialize for EngineFigures {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(engine, value)| (engine.key(), value)))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DeviceView {
    pub id: String,
    pub driver: String,
    pub load_pct: EngineFigures,
    /// The counter behind each load.
    pub load_counter: BTreeMap<&'static str, String>,
    /// Of all processes together, as the driver counts them.
    pub fps: Option<f64>,
    pub clock_hz: Option<f64>,
    pub temperature_c: Option<f64>,
    /// The device's other counters, by name.
    pub counters: BTreeMap<String, Option<f64>>,
    /// Why each `None` is one, under keys such as `load_pct.tiler`.
    pub absent: BTreeMap<String, String>,
    /// In the order of their ids.
    pub processes: Vec<ProcessView>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ProcessView {
    pub pid: u32,
    pub name: Option<String>,
    pub fps: Option<f64>,
    pub load_pct: EngineFigures,
    pub time_ms: EngineFigures,
    pub time_per_frame_ms: EngineFigures,
    /// 100 is one core.
    pub cpu_user_pct: Option<f64>,
    pub cpu_kernel_pct: Option<f64>,
    pub memory_bytes: Option<u64>,
    pub gpu_memory_bytes: Option<u64>,
    pub absent: BTreeMap<String, String>,
}

#[derive(Default)]
struct Reasons(BTreeMap<String, String>);

impl Reasons {
    fn sift(&mut self, key: &str, value: Value) -> Option<f64> {
        value.map_err(|why| self.0.insert(key.to_owned(), why.into_owned())).ok()
    }

    fn sift_engines(
        &mut self,
        key: &str,
        engines: &[Engine],
        value: impl Fn(Engine) -> Value,
    ) -> EngineFigures {
        let figure = |&it: &Engine| (it, self.sift(&format!("{key}.{}", it.key()), value(it)));
        EngineFigures(engines.iter().map(figure).collect())
    }
}

impl Lookup<'_> {
    /// Every GPU, in the order of their ids.
    ///
    /// `app_fps` is the frame rate of the app, which is better known than its driver's count.
    /// `measured_ns` says how much time a series' value stands for; the window's length will do.
    pub fn devices(
        &self,
        app_fps: Option<f64>,
        measured_ns: impl Fn(SeriesKey) -> u64,
    ) -> Vec<DeviceView> {
        let view = |(id, device): (&DeviceId, &Device)| {
            let exists = |it: &Engine| self.counters(Some(*id), Role::Load(*it)).next().is_some();
            let others = Engine::ALL.into_iter().filter(|it| !Engine::MAIN.contains(it));
            let engines = Vec::from_iter(Engine::MAIN.into_iter().chain(others.filter(exists)));
            let process = |pid| self.process(*id, pid, &engines, app_fps, &measured_ns);
            let processes = self.processes(*id).into_iter().map(process).collect();
            DeviceView { processes, ..self.device(*id, device, &engines) }
        };
        let mut views: Vec<_> = self.catalog.devices.iter().map(view).collect();
        views.sort_by(|a, b| a.id.cmp(&b.id));
        views
    }

    fn device(&self, id: DeviceId, device: &Device, engines: &[Engine]) -> DeviceView {
        let mut reasons = Reasons::default();
        let figure = |role| self.figure(Some(id), role, WHOLE);
        let load_counter = engines.iter().filter_map(|engine| {
            let (counter, _) = self.best(Some(id), Role::Load(*engine), WHOLE).ok()?;
            Some((engine.key(), counter.info.name.to_string()))
        });
        let others = self.counters(Some(id), Role::Other).filter(|it| !it.info.per_process);
        let counters = others.filter_map(|counter| {
            let (name, value) = (&counter.info.name, *self.values.get(&(counter.id, WHOLE))?);
            let why = || counter.absent.clone().unwrap_or_default();
            let value = value.is_finite().then_some(value).ok_or_else(why);
            Some((name.to_string(), reasons.sift(&format!("counters.{name}"), value)))
        });
        DeviceView {
            id: device.id.to_string(),
            driver: device.driver.to_string(),
            counters: counters.collect(),
            load_pct: reasons.sift_engines("load_pct", engines, |it| figure(Role::Load(it))),
            load_counter: load_counter.collect(),
            fps: reasons.sift("fps", figure(Role::Fps)),
            clock_hz: reasons.sift("clock_hz", figure(Role::GpuClock)),
            temperature_c: reasons.sift("temperature_c", figure(Role::GpuTemperature)),
            absent: reasons.0,
            processes: Vec::new(),
        }
    }

    fn process(
        &self,
        device: DeviceId,
        pid: u32,
        engines: &[Engine],
        app_fps: Option<f64>,
        measured_ns: &impl Fn(SeriesKey) -> u64,
    ) -> ProcessView {
        let mut reasons = Reasons::default();
        let load = |engine| self.best(Some(device), Role::Load(engine), pid);
        let own_fps = app_fps.filter(|_| pid == self.catalog.origin.pid);
        let fps = own_fps.map_or_else(|| self.figure(Some(device), Role::Fps, pid), Ok);
        let time_ms = |engine| {
            let (counter, pct) = load(engine)?;
            Ok(pct / 100.0 * to_ms(measured_ns((counter.id, pid))))
        };
        let time_per_frame_ms = |engine| match (load(engine)?.1, &fps) {
            (pct, Ok(fps)) if *fps > 0.0 => Ok(pct / 100.0 * 1e3 / fps),
            (_, Ok(_)) => Err("the process presented no frame".into()),
            (_, Err(_)) => Err("the process's frame rate is not known".into()),
        };
        let name = self.catalog.processes.get(&pid).map(|name| name.to_string());
        if name.is_none() {
            reasons.0.insert("name".into(), "/proc does not show this process".into());
        }
        let mut bytes = |key, value| reasons.sift(key, value).map(|it: f64| it.round() as u64);
        ProcessView {
            pid,
            name,
            memory_bytes: bytes("memory_bytes", self.figure(None, Role::Memory, pid)),
            gpu_memory_bytes: bytes(
                "gpu_memory_bytes",
                self.figure(Some(device), Role::GpuMemory, pid),
            ),
            load_pct: reasons.sift_engines("load_pct", engines, |it| Ok(load(it)?.1)),
            time_ms: reasons.sift_engines("time_ms", engines, time_ms),
            time_per_frame_ms: reasons.sift_engines(
                "time_per_frame_ms",
                engines,
                time_per_frame_ms,
            ),
            fps: reasons.sift("fps", fps),
            cpu_user_pct: reasons.sift("cpu_user_pct", self.figure(None, Role::CpuUser, pid)),
            cpu_kernel_pct: reasons.sift("cpu_kernel_pct", self.figure(None, Role::CpuKernel, pid)),
            absent: reasons.0,
        }
    }
}
