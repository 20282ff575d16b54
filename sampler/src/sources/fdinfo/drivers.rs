//! The drivers whose fdinfo is safe to read. Reading that of PowerVR's own driver can panic the
//! kernel, so a driver that is not listed here is never read.

use super::super::gpus::{Gpu, POWERVR};
use crate::model::Engine::{self, Compute, Renderer, Tiler, Transfer};
use crate::model::Text;

#[derive(Debug)]
pub(super) struct Driver {
    pub name: &'static str,
    /// The kernel's name for each engine. `render` means different things on different drivers.
    pub engines: &'static [(&'static str, Engine)],
    /// What must be written to the device's `profiling` file, where there is one.
    pub profiling: Option<u8>,
    pub omits_idle_engines: bool,
}

const fn driver(name: &'static str, engines: &'static [(&'static str, Engine)]) -> Driver {
    Driver { name, engines, profiling: None, omits_idle_engines: false }
}

const DRIVERS: &[Driver] = &[
    Driver {
        profiling: Some(1),
        ..driver("panfrost", &[("fragment", Renderer), ("vertex-tiler", Tiler)])
    },
    Driver { profiling: Some(3), ..driver("panthor", &[("panthor", Engine::Gpu)]) },
    driver("v3d", &[("render", Renderer), ("bin", Tiler), ("csd", Compute), ("tfu", Transfer)]),
    driver("msm", &[("gpu", Engine::Gpu)]),
    Driver { omits_idle_engines: true, ..driver("amdgpu", &[("gfx", Engine::Gpu)]) },
    driver("i915", &[("render", Engine::Gpu)]),
    driver("xe", &[("rcs", Engine::Gpu)]),
    // It gives memory only.
    driver("etnaviv", &[]),
];

pub(super) fn safe_driver(gpu: &Gpu) -> Option<&'static Driver> {
    DRIVERS.iter().find(|driver| driver.name == gpu.device.driver)
}

/// Why a GPU has no time in fdinfo, and what to use in its place.
pub(super) fn why_no_time(gpu: &Gpu, is_tracing: bool) -> Text {
    let driver = &gpu.device.driver;
    match &**driver {
        _ if is_tracing => {
            format!("{driver} keeps no time in fdinfo, and no job has been traced").into()
        }
        POWERVR => "load per process on PowerVR needs PVRScope (set PVRSCOPE_LIBRARY) or \
                    ftrace=on; its fdinfo is never read, as that can panic the kernel"
            .into(),
        "etnaviv" | "lima" | "powervr" | "vc4" => {
            format!("{driver} keeps no time per process; use ftrace=on, as root").into()
        }
        _ => format!("no way is known to read time per process from {driver}").into(),
    }
}

impl Driver {
    /// The command that switches its statistics on, if they have a switch.
    pub fn profiling_command(&self, gpu: &Gpu) -> Option<String> {
        Some(format!("echo {} | sudo tee /{}/profiling", self.profiling?, gpu.folder.display()))
    }
}
