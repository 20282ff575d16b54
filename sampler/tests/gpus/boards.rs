//! Which of a board's devices is its GPU, and what `probe` is told of the others.

use tilescope_testkit::Tree;

use crate::rig::{Rig, assert_mentions};

/// A board with a render node for each of these drivers, and a GPU's temperature sensor.
fn board(drivers: &[&str], other_files: &[&str]) -> Tree {
    let tree = Tree::new();
    (0..).zip(drivers).for_each(|(index, driver)| _ = tree.gpu(index, driver));
    other_files.iter().for_each(|path| tree.write(path, "0\n"));
    tree.write("sys/class/thermal/thermal_zone0/type", "gpu-thermal\n");
    tree.write("sys/class/thermal/thermal_zone0/temp", "45600\n");
    tree
}

const KBASE: &str = "sys/class/misc/mali0/device/utilisation";

#[test]
fn displays_and_npus_are_no_gpus_and_the_one_gpu_has_the_temperature() {
    let cases: [(&[&str], &[&str], &str); 9] = [
        (&["rockchip-drm", "RKNPU"], &[KBASE], "mali"),
        (&["a-new-display", "panthor"], &["sys/module/mali/version"], "panthor"),
        (&["etnaviv", "panfrost"], &[], "panfrost"),
        (&["galcore"], &[KBASE], "mali"),
        (&["omapdrm", "pvrsrvkm"], &[], "pvrsrvkm"),
        (&["vc4-drm", "v3d"], &[], "v3d"),
        (&["msm-kms", "adreno"], &[], "msm"),
        (&["drm", "nv_platform"], &["sys/devices/gpu.0/load"], "nvgpu"),
        (&["exynos-drm", "a-new-gpu"], &[], "a-new-gpu"),
    ];
    for (drivers, files, gpu) in cases {
        let devices = Rig::new(&board(drivers, files), &["sysfs", "fdinfo"]).second();
        let seen = Vec::from_iter(devices.iter().map(|it| (&*it.driver, it.temperature_c)));
        assert_eq!(seen, [(gpu, Some(45.6))], "{drivers:?}");
    }
}

#[test]
fn power_comes_from_the_core_where_the_drm_device_is_a_stand_in() {
    for (driver, cores) in [
        ("etnaviv", &["etnaviv-gpu/1800000.gpu2d", "etnaviv-gpu/38000000.gpu"][..]),
        ("vc4-drm", &["vc4_v3d/3fc00000.v3d"]),
        ("msm_dpu", &["adreno/5000000.gpu"]),
    ] {
        let tree = board(&[driver], &[]);
        tree.write("sys/class/drm/card0/device/power/runtime_status", "active\n");
        for folder in cores.iter().map(|core| format!("sys/bus/platform/drivers/{core}/power")) {
            tree.write(format!("{folder}/runtime_status"), "suspended\n");
            tree.write(format!("{folder}/runtime_suspended_time"), "0\n");
        }
        let rig = Rig::new(&tree, &["sysfs"]);
        assert!(rig.state("runtime-pm").working);
        assert_mentions(&rig.state("runtime-pm").detail, cores[cores.len() - 1]);
    }
}

#[test]
fn a_raspberry_pi_has_a_clock_and_the_chips_temperature() {
    for driver in ["v3d", "vc4-drm"] {
        let tree = board(&[driver], &[]);
        tree.write("sys/class/thermal/thermal_zone0/type", "cpu-thermal\n");
        tree.write("sys/kernel/debug/clk/fw-clk-v3d/clk_rate", "500000000\n");
        let device = &Rig::new(&tree, &["sysfs"]).second()[0];
        assert_eq!((device.clock_hz, device.temperature_c), (Some(500e6), Some(45.6)));
    }
}

#[test]
fn a_source_speaks_only_of_the_driver_that_is_there() {
    let sources = ["sysfs", "fdinfo", "ftrace"];
    let rig = Rig::new(&board(&[], &[KBASE]), &sources);
    for name in ["mali-400", "mediatek", "vivante", "fdinfo"] {
        assert!(rig.state(name).is_for_other_gpus && rig.state(name).remedy.is_empty(), "{name}");
    }
    assert_eq!(
        (&*rig.state("ftrace").detail, &*rig.state("ftrace").remedy),
        ("the jobs of mali cannot be traced", "")
    );

    let rig = Rig::new(&board(&["galcore"], &["sys/kernel/debug/gc/version"]), &sources);
    assert!(!rig.state("vivante").is_for_other_gpus);
    assert_mentions(&rig.state("vivante").detail, "this version of the driver");
}

#[test]
fn fdinfo_is_not_promised_on_a_kernel_that_is_too_old() {
    for (release, is_promised) in [("6.6.51+rpt-rpi-v8", false), ("6.12.25", true), ("7.0", true)] {
        let tree = board(&["v3d"], &[]);
        tree.write("proc/sys/kernel/osrelease", format!("{release}\n"));
        let rig = Rig::new(&tree, &["fdinfo"]);
        assert_eq!(rig.state("fdinfo").working, is_promised);
        assert_eq!(rig.state("fdinfo").detail.contains("only from Linux 6.8"), !is_promised);
    }
}
