//! Picks the best counter for each well-known figure, or the best reason why there is none.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Values;
use crate::model::Value;
use crate::model::{Catalog, Counter, Device, DeviceId, Engine, Role, Text, WHOLE};

/// The share of the time that each part of a GPU was busy, in percent. The parts overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Loads {
    /// Fragment work.
    pub renderer: Option<f64>,
    /// Vertex work and binning.
    pub tiler: Option<f64>,
    /// All work, from a GPU that reports a total.
    pub gpu: Option<f64>,
}

impl Loads {
    pub(super) fn from_main(main_pct: &[Value; 3]) -> Self {
        let [renderer, tiler, gpu] = main_pct.each_ref().map(|load| load.as_ref().ok().copied());
        Self { renderer, tiler, gpu }
    }
}

/// Whose work a load is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LoadScope {
    /// This process's alone.
    #[default]
    Process,
    /// That of every process.
    Device,
}

#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub catalog: &'a Catalog,
    pub values: &'a Values,
}

/// The load of the app's GPU.
pub(super) struct AppLoad {
    pub device: Option<DeviceId>,
    pub scope: LoadScope,
    /// In the order of [`Engine::MAIN`].
    pub main_pct: [Value; 3],
}

impl AppLoad {
    pub fn loads(&self) -> Loads {
        Loads::from_main(&self.main_pct)
    }

    /// The reason for each missing load, under its key in the summary.
    pub fn absent(&self) -> BTreeMap<String, String> {
        let reasons = Engine::MAIN.iter().zip(&self.main_pct).filter_map(|(engine, value)| {
            Some((format!("load_pct.{}", engine.key()), value.as_ref().err()?.to_string()))
        });
        reasons.collect()
    }
}

/// Whether a load is only there to say why its source cannot measure it.
fn is_placeholder(counter: &Counter) -> bool {
    matches!(counter.info.role, Role::Load(_)) && counter.info.rank == 0 && counter.absent.is_some()
}

impl<'a> Lookup<'a> {
    pub(super) fn counters(
        &self,
        device: Option<DeviceId>,
        role: Role,
    ) -> impl Iterator<Item = &'a Counter> {
        let counters = self.catalog.counters.values();
        counters.filter(move |counter| counter.device == device && counter.info.role == role)
    }

    /// A figure of one process, or with [`WHOLE`] of the device or machine.
    pub fn figure(&self, device: Option<DeviceId>, role: Role, pid: u32) -> Value {
        self.best(device, role, pid).map(|(_, value)| value)
    }

    /// [`Self::figure`], with the counter that gave it.
    pub(super) fn best(
        &self,
        device: Option<DeviceId>,
        role: Role,
        pid: u32,
    ) -> Result<(&'a Counter, f64), Text> {
        let candidates =
            || self.counters(device, role).filter(|it| it.info.per_process == (pid != WHOLE));
        let value = |counter: &Counter, pid| self.values.get(&(counter.id, pid)).copied();
        let measured = candidates()
            .filter_map(|it| Some((it, value(it, pid).filter(|v| v.is_finite())?)))
            .max_by_key(|(counter, _)| counter.info.rank);
        if let Some(measured) = measured {
            return Ok(measured);
        }
        let reasons = || candidates().filter(|it| !self.is_superseded(it));
        // A counter's reason is old unless it has a gap now, or only ever carries a reason.
        let has_gap = |it: &&Counter| value(it, pid).or(value(it, WHOLE)).is_some();
        let with_gap = reasons().filter(|it| has_gap(it) || is_placeholder(it));
        let reason = with_gap.max_by_key(|it| it.info.rank).and_then(|it| it.absent.clone());
        Err(reason.unwrap_or_else(|| match reasons().next() {
            Some(_) => "no reading yet".into(),
            None => self.why_unsupported(device, role),
        }))
    }

    /// A placeholder's advice is out of date once another source measures the device.
    fn is_superseded(&self, counter: &Counter) -> bool {
        let measures = |other: &Counter| {
            (other.device, other.info.per_process) == (counter.device, counter.info.per_process)
                && matches!(other.info.role, Role::Load(_))
                && other.info.rank > 0
        };
        is_placeholder(counter) && self.catalog.counters.values().any(measures)
    }

    fn why_unsupported(&self, device: Option<DeviceId>, role: Role) -> Text {
        let offered = |role| self.counters(device, role).filter(|it| !is_placeholder(it));
        let has = |role| offered(role).next().is_some();
        let is_split = has(Role::Load(Engine::Renderer)) || has(Role::Load(Engine::Tiler));
        let has_whole = offered(role).any(|it| !it.info.per_process);
        match role {
            _ if has_whole => "this is known only for the whole device",
            _ if has(role) => "the driver gives this load only for each process",
            Role::Load(Engine::Gpu) if is_split => {
                "this GPU reports its tiler and renderer separately"
            }
            Role::Load(Engine::Renderer | Engine::Tiler) if has(Role::Load(Engine::Gpu)) => {
                "this GPU reports one load for all its work"
            }
            _ => "no source gives this; `tilescope probe` says why",
        }
        .into()
    }

    pub(crate) fn main_loads(&self, device: Option<DeviceId>, pid: u32) -> [Value; 3] {
        Engine::MAIN.map(|engine| self.figure(device, Role::Load(engine), pid))
    }

    /// The processes that have a counter on `device`, in order.
    pub fn processes(&self, device: DeviceId) -> Vec<u32> {
        let is_here =
            |id| self.catalog.counters.get(id).is_some_and(|it| it.device == Some(device));
        let here = self.values.keys().filter(|(id, pid)| *pid != WHOLE && is_here(id));
        let mut pids: Vec<_> = here.map(|(_, pid)| *pid).collect();
        pids.sort_unstable();
        pids.dedup();
        pids
    }

    /// The GPU that the app renders on: the one that it loads most, else the first with a load.
    pub(crate) fn app_device(&self) -> Option<DeviceId> {
        let origin = &self.catalog.origin;
        let highest =
            |id, pid| self.main_loads(Some(id), pid).into_iter().flatten().reduce(f64::max);
        let suits = |device: &Device| {
            origin.gl_renderer.is_empty()
                || origin.is_software_rendered() == (*device == Device::SOFTWARE)
        };
        let evidence = |id: DeviceId| {
            let is_client = self.processes(id).contains(&origin.pid);
            (highest(id, origin.pid), is_client, highest(id, WHOLE).is_some())
        };
        let candidates = self.catalog.devices.iter().filter(|(_, device)| suits(device));
        let best = (candidates.map(|(id, _)| (evidence(*id), *id)))
            .reduce(|best, next| if next.0 > best.0 { next } else { best });
        best.map(|(_, id)| id)
    }

    pub(super) fn app_load(&self) -> AppLoad {
        let device = self.app_device();
        let pid = self.catalog.origin.pid;
        let (own, whole) = (self.main_loads(device, pid), self.main_loads(device, WHOLE));
        let has_value = |loads: &[Value; 3]| loads.iter().any(Result::is_ok);
        // Each process has a software renderer of its own, so their sum says nothing of this one.
        let is_shared =
            device.and_then(|id| self.catalog.devices.get(&id)) != Some(&Device::SOFTWARE);
        if pid == WHOLE || is_shared && !has_value(&own) && has_value(&whole) {
            AppLoad { device, scope: LoadScope::Device, main_pct: whole }
        } else {
            AppLoad { device, scope: LoadScope::Process, main_pct: own }
        }
    }
}
