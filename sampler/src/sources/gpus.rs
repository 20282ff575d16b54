//! Which GPUs the machine has, so that every source calls one device by one name.

use std::path::{Path, PathBuf};

use super::Context;
use crate::model::Device;
use crate::sorting;

/// PowerVR's own driver.
pub(super) const POWERVR: &str = "pvrsrvkm";

/// The driver that sysfs names, and the name that people know it by.
const DRIVER_ALIASES: &[(&str, &str)] = &[
    ("adreno", "msm"),
    ("mdp4", "msm"),
    ("msm_dpu", "msm"),
    ("msm_mdp", "msm"),
    ("vc4-drm", "vc4"),
];

/// Drivers of GPUs that may lack a render node. Other such nodes are display controllers.
const GPU_DRIVERS: &[&str] =
    &["amdgpu", "etnaviv", "i915", "lima", "msm", "panfrost", "panthor", POWERVR, "v3d", "xe"];

/// Vendors' drivers that need no DRM node: an id, the driver, and a folder that shows it is there.
const WITHOUT_NODE: &[(&str, &str, &str)] = &[
    ("kgsl-3d0", "kgsl", "sys/class/kgsl/kgsl-3d0"),
    ("mali0", "mali", "sys/class/misc/mali0/device"),
    ("mali0", "mali", "proc/mtk_mali"),
    ("mali0", "mali", "sys/kernel/debug/mali0"),
    ("mali0", "mali", "sys/kernel/debug/mali"),
    ("mali0", "mali", "sys/module/mali"),
    ("gpu.0", "nvgpu", "sys/devices/gpu.0"),
    ("gpu.0", "nvgpu", "sys/devices/platform/gpu.0"),
    ("gpu.0", "nvgpu", "sys/devices/platform/bus@0/17000000.gpu"),
    ("galcore", "galcore", "sys/kernel/debug/gc"),
    ("galcore", "galcore", "sys/module/galcore"),
    ("pvr0", POWERVR, "sys/kernel/debug/pvr"),
    ("pvr0", POWERVR, "proc/pvr"),
];

/// Paths are relative to the root.
#[derive(Clone, Debug)]
pub(super) struct Gpu {
    pub device: Device,
    /// Such as `card1` and `renderD128`.
    pub nodes: Vec<String>,
    pub folder: PathBuf,
    /// Its name on its bus, such as `fde60000.gpu` or `0000:03:00.0`.
    pub address: String,
    pub devfreq: Option<PathBuf>,
}

impl Gpu {
    fn new(context: &Context, id: &str, driver: &str, folder: PathBuf) -> Self {
        let real = context.root.join(&folder).canonicalize().unwrap_or_default();
        let address = file_name(&real).unwrap_or_default().to_owned();
        let device = Device { id: id.to_owned().into(), driver: driver.to_owned().into() };
        Self { device, nodes: Vec::new(), folder, address, devfreq: None }
    }

    pub fn is_on_pci(&self) -> bool {
        self.address.matches(':').count() == 2
    }
}

pub(super) fn find(context: &Context) -> Vec<Gpu> {
    let mut gpus = with_nodes(context);
    for (id, driver, folder) in WITHOUT_NODE {
        let is_known = gpus.iter().any(|gpu| gpu.device.driver == *driver);
        if !is_known && context.root.join(folder).exists() {
            gpus.push(Gpu::new(context, id, driver, folder.into()));
        }
    }
    for name in context.entries("sys/class/devfreq") {
        let folder = Path::new("sys/class/devfreq").join(&name);
        // The memory controller and the NPU are in the same class.
        let is_gpu = ["gpu", "mali", "kgsl-3d0"].iter().any(|part| name.ends_with(part));
        if is_gpu && gpus.iter().all(Gpu::is_on_pci) {
            gpus.push(Gpu::new(context, &name, "unknown", folder.join("device")));
        }
        let same_address = gpus.iter().position(|gpu| gpu.address == name);
        let built_in = gpus.iter().position(|gpu| is_gpu && !gpu.is_on_pci());
        if let Some(index) = same_address.or(built_in) {
            gpus[index].devfreq = Some(folder);
        }
    }
    // MediaTek's governor serves both Mali and PowerVR.
    let ged = ["sys/kernel/ged", "sys/module/ged"]
        .into_iter()
        .find(|folder| gpus.is_empty() && context.root.join(folder).exists());
    gpus.extend(ged.map(|folder| Gpu::new(context, "gpu0", "unknown", folder.into())));
    gpus
}

fn with_nodes(context: &Context) -> Vec<Gpu> {
    let mut nodes = context.entries("sys/class/drm");
    nodes.retain(|name| node_number(name).is_some());
    // A GPU is named after its render node.
    sorting::sort_by_key(&mut nodes, |name| (name.starts_with("card"), node_number(name)));
    let real = |folder: &Path| context.root.join(folder).canonicalize().ok();
    let mut gpus: Vec<Gpu> = Vec::new();
    for node in nodes {
        let folder = Path::new("sys/class/drm").join(&node).join("device");
        let Ok(link) = context.root.join(&folder).join("driver").read_link() else { continue };
        let driver = file_name(&link).unwrap_or_default();
        let alias = DRIVER_ALIASES.iter().find(|(name, _)| *name == driver);
        let driver = alias.map_or(driver, |(_, known_as)| known_as);
        if let Some(gpu) = gpus.iter_mut().find(|gpu| real(&gpu.folder) == real(&folder)) {
            gpu.nodes.push(node);
        } else if node.starts_with("render") || GPU_DRIVERS.contains(&driver) {
            let gpu = Gpu::new(context, &node, driver, folder);
            gpus.push(Gpu { nodes: vec![node], ..gpu });
        }
    }
    gpus
}

/// The number in a DRM node's name, which is also its minor device number.
pub(super) fn node_number(name: &str) -> Option<u32> {
    name.strip_prefix("renderD").or(name.strip_prefix("card"))?.parse().ok()
}

fn file_name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}

/// The GPU that PowerVR's driver gives this number.
pub(super) fn powervr_device(gpus: &[Gpu], index: usize) -> Device {
    let found = gpus.iter().filter(|gpu| gpu.device.driver == POWERVR).nth(index);
    let unlisted = || Device { id: format!("pvr{index}").into(), driver: POWERVR.into() };
    found.map_or_else(unlisted, |gpu| gpu.device.clone())
}
