//! Which GPUs the machine has, so that every source calls one device by one name.

use std::path::{Path, PathBuf};

use super::Context;
use crate::model::Device;

/// PowerVR's own driver.
pub(super) const POWERVR: &str = "pvrsrvkm";

/// The driver that sysfs names, and the name that people know it by.
const DRIVER_ALIASES: &[(&str, &str)] = &[
    ("adreno", "msm"),
    ("mdp4", "msm"),
    ("msm-kms", "msm"),
    ("msm_dpu", "msm"),
    ("msm_mdp", "msm"),
    ("vc4-drm", "vc4"),
];

/// Drivers of GPUs that may lack a render node. Other such nodes are display controllers.
const GPU_DRIVERS: &[&str] =
    &["amdgpu", "etnaviv", "i915", "lima", "msm", "panfrost", "panthor", POWERVR, "v3d", "xe"];

/// Further drivers that are known to be a GPU's.
const OTHER_GPU_DRIVERS: &[&str] = &["galcore", "kgsl", "mali", "nvgpu", "powervr", "vc4"];

/// Display controllers, NPUs and the like that have a render node.
const NOT_GPUS: &[&str] = &[
    "RKNPU",
    "drm",
    "evdi",
    "exynos-drm",
    "mediatek-drm",
    "msm_drm",
    "nv_platform",
    "omapdrm",
    "rockchip-drm",
    "vgem",
];

/// A chip has one GPU. Beside any of the second, the first drives its NPU, 2D engine or display.
const LESSER: &[(&[&str], &[&str])] = &[
    (&["etnaviv", "galcore"], &["lima", "mali", "panfrost", "panthor", "powervr", POWERVR]),
    (&["msm"], &["kgsl"]),
    (&["vc4"], &["v3d"]),
];

/// Drivers whose DRM device is a stand-in or the display, and the driver of the GPU itself.
const CORE_DRIVERS: &[(&str, &str)] =
    &[("etnaviv", "etnaviv-gpu"), ("msm", "adreno"), ("vc4", "vc4_v3d")];

/// One of these shows that Arm's driver is kbase, and not the one for Mali-400.
const SIGNS_OF_KBASE: [&str; 4] =
    ["sys/class/misc/mali0", "dev/mali0", "proc/mtk_mali", "sys/kernel/debug/mali0"];
pub(super) const KBASE: &str = "kbase";
pub(super) const UTGARD: &str = "utgard";

/// Vendors' drivers that need no DRM node: an id, the driver, and a path that shows it is there.
/// A module's folder does not, as one kernel serves many boards.
const WITHOUT_NODE: &[(&str, &str, &str)] = &[
    ("kgsl-3d0", "kgsl", "sys/class/kgsl/kgsl-3d0"),
    ("mali0", "mali", "sys/class/misc/mali0/device"),
    ("mali0", "mali", "sys/class/misc/mali/device"),
    ("mali0", "mali", "dev/mali0"),
    ("mali0", "mali", "proc/mtk_mali"),
    ("mali0", "mali", "sys/kernel/debug/mali0"),
    ("mali0", "mali", "sys/kernel/debug/mali"),
    ("gpu.0", "nvgpu", "sys/devices/gpu.0"),
    ("gpu.0", "nvgpu", "sys/devices/platform/gpu.0"),
    ("gpu.0", "nvgpu", "sys/devices/platform/bus@0/17000000.gpu"),
    ("galcore", "galcore", "sys/kernel/debug/gc"),
    ("galcore", "galcore", "dev/galcore"),
    ("pvr0", POWERVR, "sys/kernel/debug/pvr"),
    ("pvr0", POWERVR, "proc/pvr"),
];

const NVIDIA_FOLDER: &str = "sys/bus/pci/drivers/nvidia";

/// Paths are relative to the root.
#[derive(Clone, Debug)]
pub(super) struct Gpu {
    pub device: Device,
    /// Such as `card1` and `renderD128`.
    pub nodes: Vec<String>,
    /// The driver's name, but [`KBASE`] or [`UTGARD`] for the two that are called `mali`.
    pub family: String,
    pub folder: PathBuf,
    /// The folder of the device that has the GPU's runtime power management, if any has.
    pub core: Option<PathBuf>,
    /// Its name on its bus, such as `fde60000.gpu` or `0000:03:00.0`.
    pub address: String,
    pub devfreq: Option<PathBuf>,
}

impl Gpu {
    fn new(context: &Context, id: &str, driver: &str, folder: PathBuf) -> Self {
        let real = context.real(&folder).unwrap_or_default();
        let address = file_name(&real).unwrap_or_default().to_owned();
        let device = Device { id: id.to_owned().into(), driver: driver.to_owned().into() };
        let family = match driver {
            "mali" if SIGNS_OF_KBASE.iter().any(|path| context.exists(path)) => KBASE,
            "mali" => UTGARD,
            _ => driver,
        };
        let family = family.to_owned();
        Self { device, nodes: Vec::new(), family, folder, core: None, address, devfreq: None }
    }

    fn has_driver(&self, names: &[&str]) -> bool {
        names.contains(&&*self.device.driver)
    }

    fn is_known(&self) -> bool {
        self.has_driver(GPU_DRIVERS) || self.has_driver(OTHER_GPU_DRIVERS)
    }

    /// Whether one of `others` shows that this is some other part of the chip.
    fn gives_way(&self, others: &[Self]) -> bool {
        let mut built_in = others.iter().filter(|other| !other.is_on_pci() && !self.is_on_pci());
        built_in.any(|other| {
            other.is_known() && !self.is_known()
                || LESSER.iter().any(|it| self.has_driver(it.0) && other.has_driver(it.1))
        })
    }

    fn find_core(&self, context: &Context) -> Option<PathBuf> {
        let governed = self.devfreq.as_ref().map(|folder| folder.join("device"));
        let own = match CORE_DRIVERS.iter().find(|(name, _)| *name == self.device.driver) {
            None => vec![self.folder.clone()],
            // By address, since a chip's 3D core comes before its others.
            Some((_, driver)) => {
                let folder = Path::new("sys/bus/platform/drivers").join(driver);
                let names = context.entries(&folder).into_iter();
                let cores = names.filter(|name| name.contains('.') && !is_other_core(name));
                cores.map(|name| folder.join(name)).collect()
            }
        };
        governed.into_iter().chain(own).find(|folder| {
            let status = context.read(folder.join("power/runtime_status"));
            status.is_ok_and(|status| status.trim() != "unsupported")
        })
    }

    pub fn is_on_pci(&self) -> bool {
        self.address.matches(':').count() == 2
    }
}

/// Whether a device, named as on its bus, is an NPU or a 2D engine.
fn is_other_core(address: &str) -> bool {
    address.ends_with("npu") || address.ends_with("2d")
}

pub(super) fn find(context: &Context) -> Vec<Gpu> {
    let mut gpus = with_nodes(context);
    for (id, driver, folder) in WITHOUT_NODE {
        let is_known = gpus.iter().any(|gpu| gpu.device.driver == *driver);
        if !is_known && context.exists(folder) {
            gpus.push(Gpu::new(context, id, driver, folder.into()));
        }
    }
    // NVIDIA's driver has nodes only with a further module.
    for address in context.entries(NVIDIA_FOLDER) {
        let gpu = Gpu::new(context, &address, "nvidia", Path::new(NVIDIA_FOLDER).join(&address));
        if gpu.is_on_pci() && gpus.iter().all(|known| known.address != address) {
            gpus.push(gpu);
        }
    }
    let candidates = gpus.clone();
    gpus.retain(|gpu| !gpu.gives_way(&candidates));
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
        .find(|folder| gpus.is_empty() && context.exists(folder));
    gpus.extend(ged.map(|folder| Gpu::new(context, "gpu0", "unknown", folder.into())));
    gpus.iter_mut().for_each(|gpu| gpu.core = gpu.find_core(context));
    gpus
}

fn with_nodes(context: &Context) -> Vec<Gpu> {
    let mut nodes = context.entries("sys/class/drm");
    nodes.retain(|name| node_number(name).is_some());
    // A GPU is named after its render node.
    nodes.sort_by_key(|name| (name.starts_with("card"), node_number(name)));
    let mut gpus: Vec<Gpu> = Vec::new();
    for node in nodes {
        let folder = Path::new("sys/class/drm").join(&node).join("device");
        let Some(link) = context.link(folder.join("driver")) else { continue };
        let driver = file_name(&link).unwrap_or_default();
        let alias = DRIVER_ALIASES.iter().find(|(name, _)| *name == driver);
        let driver = alias.map_or(driver, |(_, known_as)| known_as);
        // msm can give the GPU and the display a device each.
        let is_it = |gpu: &&mut Gpu| {
            context.real(&gpu.folder) == context.real(&folder)
                || driver == "msm" && gpu.device.driver == driver
        };
        if let Some(gpu) = gpus.iter_mut().find(is_it) {
            gpu.nodes.push(node);
        } else if GPU_DRIVERS.contains(&driver)
            || node.starts_with("render") && !NOT_GPUS.contains(&driver)
        {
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
