//! Every device-wide file that is read. A new one is a row here, and perhaps a parser.

use super::super::gpus::{self, KBASE, POWERVR, UTGARD};
use super::super::rank;
use super::formats::{self, Parser};
use crate::model::Engine::{Gpu, Renderer, Tiler};
use crate::model::Role;

/// Where a file is.
#[derive(Clone, Copy)]
pub(super) enum Place {
    /// A path from the root. Android lets an app open some files whose folder it may not list.
    Root(&'static str),
    /// A path from the root, with `NN` for the GPU's number among its driver's.
    Numbered(&'static str),
    /// In the GPU's own folder.
    Device(&'static str),
    Devfreq(&'static str),
    Hwmon(&'static str),
    /// The zone whose type starts with one of these.
    ThermalZone(&'static [&'static str]),
}

impl Place {
    pub fn name(&self) -> &'static str {
        match self {
            Root(name) | Numbered(name) | Device(name) | Devfreq(name) | Hwmon(name) => name,
            ThermalZone(_) => "temp",
        }
    }
}

pub(super) struct Row {
    /// What `probe` lists it under.
    pub source: &'static str,
    /// The families of driver that have it; empty for any.
    pub drivers: &'static [&'static str],
    /// The first that exists is read.
    pub places: &'static [Place],
    pub parser: Parser,
    /// What is absent if it cannot be read.
    pub gives: &'static [Role],
    pub interval_ms: u64,
    pub rank: u8,
    /// It covers the time since anyone last read it, so the first reading means nothing.
    pub is_since_last_read: bool,
    /// It is stale, fails or wakes the GPU if read while the GPU is powered off.
    pub needs_power: bool,
    /// Reading it keeps the GPU powered.
    pub wakes: bool,
    /// A file that makes this one meaningless when it holds 0, and why.
    pub switch: Option<(&'static str, &'static str)>,
}

const TOTAL: &[Role] = &[Role::Load(Gpu)];
const SPLIT: &[Role] = &[Role::Load(Renderer), Role::Load(Tiler)];
const SPLIT_AND_TOTAL: &[Role] = &[Role::Load(Renderer), Role::Load(Tiler), Role::Load(Gpu)];
const CLOCK: &[Role] = &[Role::GpuClock];
const TEMPERATURE: &[Role] = &[Role::GpuTemperature];

const MALI: &[&str] = &[KBASE];
const MALI_400: &[&str] = &[UTGARD];
const PI: &[&str] = &["v3d", "vc4"];
const KGSL: &[&str] = &["kgsl"];

const fn row(
    source: &'static str,
    drivers: &'static [&'static str],
    places: &'static [Place],
    parser: Parser,
    interval_ms: u64,
) -> Row {
    Row {
        source,
        drivers,
        places,
        parser,
        gives: TOTAL,
        interval_ms,
        rank: rank::DRIVER,
        is_since_last_read: false,
        needs_power: false,
        wakes: false,
        switch: None,
    }
}

impl Row {
    pub fn suits(&self, gpu: &gpus::Gpu) -> bool {
        self.drivers.is_empty() || self.drivers.contains(&&*gpu.family)
    }

    const fn giving(self, gives: &'static [Role]) -> Self {
        Self { gives, ..self }
    }

    /// A figure that is rounded, or kept for the sake of a frequency governor.
    const fn coarse(self) -> Self {
        Self { rank: rank::COARSE, ..self }
    }

    const fn needing_power(self) -> Self {
        Self { needs_power: true, ..self }
    }

    const fn waking(self) -> Self {
        Self { needs_power: true, wakes: true, ..self }
    }
}

use Place::{Devfreq, Device, Hwmon, Numbered, Root, ThermalZone};

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    // Faster reading has broken this driver's statistics. A write can mark the driver as failed.
    Row {
        is_since_last_read: true,
        ..row("pvr-status", &[POWERVR],
            &[Numbered("proc/pvr/gpuNN/utilisation_stats"),
                Numbered("sys/kernel/debug/pvr/gpuNN/utilisation_stats"),
                Root("sys/kernel/debug/pvr/utilisation_stats"),
                Root("proc/pvr/status"), Root("sys/kernel/debug/pvr/status")],
            formats::powervr, 1000)
            .giving(SPLIT_AND_TOTAL)
    },
    row("v3d", &["v3d"], &[Device("gpu_stats")], formats::v3d, 100).giving(SPLIT),

    row("kgsl", KGSL, &[Device("gpubusy")], formats::kgsl_busy, 500),
    row("kgsl", KGSL, &[Device("gpu_busy_percentage"), Device("devfreq/gpu_load")],
        formats::percent, 500).coarse(),
    Row {
        rank: rank::PARTIAL,
        ..row("kgsl", KGSL, &[Device("gpu_clock_stats")], formats::kgsl_clock_stats, 500)
    },
    row("kgsl", KGSL, &[Device("gpuclk")], formats::hertz, 500).giving(CLOCK),
    row("kgsl", KGSL, &[Device("temp")], formats::millidegrees, 2000).giving(TEMPERATURE),

    row("kbase", MALI, &[Device("utilization"), Device("utilisation"),
        Root("sys/kernel/gpu/gpu_busy")], formats::percent, 250).coarse().needing_power(),
    row("kbase", MALI, &[Root("sys/kernel/debug/mali0/dvfs_utilization")], formats::kbase_dvfs, 250),
    row("mali-400", MALI_400, &[Root("sys/kernel/debug/mali/utilization_gp")],
        |text| formats::in_256ths(text, Tiler), 500).giving(&[Role::Load(Tiler)]),
    row("mali-400", MALI_400, &[Root("sys/kernel/debug/mali/utilization_pp")],
        |text| formats::in_256ths(text, Renderer), 500).giving(&[Role::Load(Renderer)]),
    row("mediatek", MALI, &[Root("proc/mtk_mali/gpu_utilization")], formats::mediatek, 250)
        .giving(SPLIT_AND_TOTAL),
    row("mediatek", &[], &[Root("sys/kernel/ged/hal/gpu_utilization")],
        formats::mediatek_ged, 250).coarse(),
    row("mediatek", &[], &[Root("sys/module/ged/parameters/gpu_loading")],
        formats::percent, 250).coarse(),

    // Reading the load makes the governor take a new window, so it is read seldom.
    row("devfreq", &[], &[Devfreq("load")], formats::devfreq_load, 1000).coarse().needing_power(),
    row("devfreq", &[], &[Devfreq("cur_freq")], formats::hertz, 250).giving(CLOCK).coarse(),

    row("jetson", &["nvgpu"], &[Device("load")], formats::per_mille, 100).waking(),

    // The driver leaves its full power state as soon as its queue is empty.
    Row {
        is_since_last_read: true,
        switch: Some(("sys/module/galcore/parameters/powerManagement",
            "galcore's power management is off, so its power states say nothing of the load")),
        ..row("vivante", &["galcore"], &[Root("sys/kernel/debug/gc/idle")], formats::vivante_states, 500)
            .coarse()
    },
    // A reading powers every core on for 100 ms.
    row("vivante", &["galcore"], &[Root("sys/kernel/debug/gc/load")], formats::vivante, 1000).waking(),

    row("amdgpu", &["amdgpu"], &[Device("gpu_busy_percent")], formats::percent, 250).waking(),
    row("amdgpu", &["amdgpu"], &[Hwmon("freq1_input")], formats::hertz, 1000).giving(CLOCK).waking(),

    row("pi-clock", PI, &[Root("sys/kernel/debug/clk/fw-clk-v3d/clk_rate"),
        Root("sys/kernel/debug/clk/v3d/clk_rate")], formats::hertz, 1000).giving(CLOCK).coarse(),

    row("thermal", &[], &[Hwmon("temp1_input")], formats::millidegrees, 2000)
        .giving(TEMPERATURE).waking(),
    row("thermal", &[], &[ThermalZone(&["gpu", "g3d"])], formats::millidegrees, 2000)
        .giving(TEMPERATURE).coarse(),
    // A Raspberry Pi has one sensor for the whole chip.
    row("thermal", PI, &[ThermalZone(&["cpu-thermal", "bcm2835"])], formats::millidegrees, 2000)
        .giving(TEMPERATURE).coarse(),
];

/// Why a source would have no file, on a machine with no GPU of its drivers.
pub(super) const WHEN_MISSING: &[(&str, &str)] = &[
    ("pvr-status", "no GPU has PowerVR's own driver"),
    ("v3d", "no GPU has the v3d driver"),
    ("kgsl", "no Adreno GPU has Qualcomm's kgsl driver"),
    ("kbase", "no Mali GPU has Arm's kbase driver"),
    ("mali-400", "no Mali-400 has Arm's driver"),
    ("mediatek", "there is no MediaTek GPU driver"),
    ("devfreq", "no GPU is in /sys/class/devfreq"),
    ("jetson", "there is no Jetson GPU"),
    ("vivante", "no GPU has Vivante's galcore driver"),
    ("amdgpu", "no GPU has the amdgpu driver"),
    ("pi-clock", "there is no Raspberry Pi GPU"),
    ("thermal", "no GPU has a temperature sensor"),
    (super::power::NAME, "no GPU has runtime power management"),
];

/// The sources above that belong to no vendor.
pub(super) const GENERAL: [&str; 3] = ["devfreq", "thermal", super::power::NAME];
