//! The drivers whose fdinfo is safe to read. Reading that of PowerVR's own driver can panic the
//! kernel, so a driver that is not listed here is never read.

use super::super::Context;
use super::super::ftrace::is_traceable;
use super::super::gpus::{Gpu, POWERVR, node_number};
use crate::model::Engine::{self, Compute, Renderer, Tiler, Transfer};
use crate::model::Text;

/// Why a GPU gives no time, and what to do.
pub(super) type Hindrance = (Text, String);

#[derive(Debug)]
pub(super) struct Driver {
    pub name: &'static str,
    /// The kernel's name for each engine. `render` means different things on different drivers.
    pub engines: &'static [(&'static str, Engine)],
    /// The first Linux whose driver gives time.
    pub first_kernel: [u32; 2],
    /// What must be written to the device's `profiling` file, where there is one.
    pub profiling: Option<u8>,
    pub omits_idle_engines: bool,
    /// A long job reads as idle until it ends, so a trace knows better.
    pub books_at_the_end: bool,
    /// Reading its fdinfo keeps the GPU powered.
    pub wakes: bool,
}

const fn driver(
    name: &'static str,
    first_kernel: [u32; 2],
    engines: &'static [(&'static str, Engine)],
) -> Driver {
    Driver {
        name,
        engines,
        first_kernel,
        profiling: None,
        omits_idle_engines: false,
        books_at_the_end: false,
        wakes: false,
    }
}

#[rustfmt::skip]
const DRIVERS: &[Driver] = &[
    Driver {
        profiling: Some(1),
        books_at_the_end: true,
        ..driver("panfrost", [6, 7], &[("fragment", Renderer), ("vertex-tiler", Tiler)])
    },
    Driver { profiling: Some(3), ..driver("panthor", [6, 13], &[("panthor", Engine::Gpu)]) },
    driver("v3d", [6, 8], &[("render", Renderer), ("bin", Tiler), ("csd", Compute), ("tfu", Transfer)]),
    Driver { books_at_the_end: true, ..driver("msm", [6, 0], &[("gpu", Engine::Gpu)]) },
    Driver {
        omits_idle_engines: true,
        ..driver("amdgpu", [5, 19], &[("gfx", Engine::Gpu), ("compute", Compute), ("dma", Transfer)])
    },
    driver("i915", [5, 19], &[("render", Engine::Gpu), ("compute", Compute), ("copy", Transfer)]),
    Driver {
        wakes: true,
        ..driver("xe", [6, 11], &[("rcs", Engine::Gpu), ("ccs", Compute), ("bcs", Transfer)])
    },
    // It gives memory only.
    driver("etnaviv", [0, 0], &[]),
];

pub(super) fn safe_driver(gpu: &Gpu) -> Option<&'static Driver> {
    DRIVERS.iter().find(|driver| driver.name == gpu.device.driver)
}

/// Why a GPU has no time in fdinfo, and what to use in its place.
pub(super) fn why_no_time(gpu: &Gpu, is_tracing: bool) -> Text {
    let driver = &gpu.device.driver;
    match &**driver {
        "nvidia" => "nvidia keeps no time in fdinfo; the source nvml gives it".into(),
        _ if is_tracing && is_traceable(gpu) => {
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

/// The device tree calls one `qcom,adreno-530.2`, and the newest `qcom,adreno-43050a01`.
fn may_be_old_adreno(context: &Context, gpu: &Gpu) -> bool {
    let names =
        gpu.core.as_ref().and_then(|core| context.read(core.join("of_node/compatible")).ok());
    let model = names.as_ref().and_then(|names| names.split_once("adreno-")?.1.split('\0').next());
    model.is_none_or(|model| model.contains('.') && model < "6")
}

impl Driver {
    /// Why it would give no time, as far as that can be told with no client to go by, and the
    /// command that mends it. `has_counted` says that some client has shown time.
    pub fn hindrance(&self, context: &Context, gpu: &Gpu, has_counted: bool) -> Option<Hindrance> {
        let off = |command: String| ("profiling is switched off".into(), command);
        if let Some(advised) = self.profiling
            && let Some(value) = context.number(gpu.folder.join("profiling"))
        {
            // The highest bit of the advised value is the one for time.
            let is_off = value & u64::from(advised.div_ceil(2)) == 0;
            return self.profiling_command(gpu).filter(|_| is_off).map(off);
        }
        // Linux 6.7 to 6.9 have panfrost's switch in debugfs, and print 0 while it is off.
        let number = gpu.nodes.first().and_then(|node| node_number(node))?;
        let old_switch = format!("sys/kernel/debug/dri/{number}/profile");
        let old_command = || format!("echo 1 | sudo tee /{old_switch}");
        if self.name == "panfrost"
            && let Some(value) = context.number(&old_switch)
        {
            return (value == 0).then(|| off(old_command()));
        }
        let [major, minor] = self.first_kernel;
        match self.name {
            // Raspberry Pi's kernels had both before Linux did.
            _ if has_counted || context.exists(gpu.folder.join("gpu_stats")) => None,
            _ if context.kernel_version().is_some_and(|it| it < self.first_kernel) => {
                let why = format!("{} counts time only from Linux {major}.{minor}", self.name);
                let or_trace = if is_traceable(gpu) { ", or as root ftrace=on" } else { "" };
                Some((why.into(), format!("use a newer kernel{or_trace}")))
            }
            "panfrost" => Some((
                "no time has been counted, so profiling is probably off".into(),
                old_command(),
            )),
            "msm" if may_be_old_adreno(context, gpu) => Some((
                "no time has been counted, and before Adreno 6xx none ever is".into(),
                "as root, use ftrace=on or --ftrace".into(),
            )),
            _ => None,
        }
    }

    /// The command that switches its statistics on, if they have a switch.
    pub fn profiling_command(&self, gpu: &Gpu) -> Option<String> {
        Some(format!("echo {} | sudo tee /{}/profiling", self.profiling?, gpu.folder.display()))
    }
}
