use tilescope_sampler::clock::{MILLISECOND_NS, SECOND_NS};
use tilescope_sampler::model::Engine::{Gpu, Renderer, Tiler};
use tilescope_sampler::model::EventKind;
use tilescope_testkit::Tree;

use crate::rig::{Rig, START_NS, assert_mentions};

/// galcore's `gc/idle`, after this many seconds at a load of 20 %.
fn states(seconds: u64) -> String {
    format!("On: {},000 ns\nOff: 0 ns\nIdle: 0 ns\nSuspend: {},000 ns\n", 2 * seconds, 8 * seconds)
}

#[test]
fn each_vendors_file_is_found_without_being_named() {
    let total = |pct| [None, None, Some(pct)];
    let v3d = |s: u64| format!("bin\t{s}000\t1\t{s}00\nrender\t{s}000\t1\t{}00\n", 6 * s);
    let same = |text: &str| [text.to_owned(), text.to_owned()];
    let status = "GPU Utilisation: 37%\nGEOM  Utilisation:  12% \n3D    Utilisation:  35% \n";
    let dvfs = |s: u64| format!("busy_time: {s}0 idle_time: {}0\n", 3 * s);
    let mediatek = "ACTIVE=95 3D/TA/COMPUTE=90/3/2 OPP_IDX=0 MFG_PWR=1\n";
    #[rustfmt::skip]
    let cases = [
        ("v3d", "sys/class/drm/card0/device/gpu_stats", [v3d(1), v3d(2)], [Some(60.0), Some(10.0), None]),
        ("amdgpu", "sys/class/drm/card0/device/gpu_busy_percent", same("81\n"), total(81.0)),
        ("pvrsrvkm", "sys/kernel/debug/pvr/status", same(status), [35.0, 12.0, 37.0].map(Some)),
        ("panfrost", "sys/class/devfreq/fde00000.gpu/load", same("9@300000000Hz\n"), total(9.0)),
        ("", "proc/pvr/status", same("GPU Utilisation: 5%\n"), total(5.0)),
        ("", "sys/class/kgsl/kgsl-3d0/gpubusy", same("    100     400\n"), total(25.0)),
        ("", "sys/class/kgsl/kgsl-3d0/gpu_busy_percentage", same("26 %\n"), total(26.0)),
        ("", "sys/class/kgsl/kgsl-3d0/gpu_clock_stats", ["0 0 \n".into(), "100000 200000 \n".into()], total(30.0)),
        ("", "sys/class/misc/mali0/device/utilisation", same("44\n"), total(44.0)),
        ("", "sys/kernel/debug/mali0/dvfs_utilization", [dvfs(1), dvfs(2)], total(25.0)),
        ("", "sys/kernel/debug/mali/utilization_pp", same("64\n"), [Some(25.0), None, None]),
        ("", "proc/mtk_mali/gpu_utilization", same(mediatek), [90.0, 3.0, 95.0].map(Some)),
        ("", "sys/kernel/ged/hal/gpu_utilization", same("30 0 70\n"), total(30.0)),
        ("", "sys/class/devfreq/fb000000.gpu/load", same("12@300000000Hz\n"), total(12.0)),
        ("", "sys/devices/platform/bus@0/17000000.gpu/load", same("998\n"), total(99.8)),
        ("", "sys/kernel/debug/gc/load", same("core : 0\nload : 7%\n"), total(7.0)),
        ("", "sys/kernel/debug/gc/idle", [states(1), states(2)], total(20.0)),
        ("pvrsrvkm", "sys/kernel/debug/pvr/gpu00/utilisation_stats", same(status), [35.0, 12.0, 37.0].map(Some)),
    ];
    for (driver, path, [before, after], expected) in cases {
        let tree = Tree::new();
        if !driver.is_empty() {
            tree.gpu(0, driver);
        }
        tree.write("sys/class/devfreq/fdab0000.npu/load", "100@300000000Hz\n");
        tree.write(path, before);
        let mut rig = Rig::new(&tree, &["sysfs", "fdinfo"]);
        tree.write(path, after);
        let [device] = &rig.second()[..] else { panic!("not one device for {path}") };
        assert_eq!([Renderer, Tiler, Gpu].map(|it| device.load_pct.get(it)), expected, "{path}");
    }
}

#[test]
fn each_gpu_gets_its_own_clock_and_temperature() {
    let tree = Tree::new();
    let card = tree.gpu(0, "amdgpu");
    tree.gpu(1, "panfrost");
    tree.link("sys/class/drm/card2/device/driver", "rockchip-drm");
    tree.write(format!("{card}/hwmon/hwmon3/temp1_input"), "61000\n");
    tree.write("sys/class/devfreq/dmc/cur_freq", "1\n");
    tree.write("sys/class/devfreq/fde10000.gpu/cur_freq", "800000000\n");
    for (zone, kind, temperature) in [(0, "cpu-thermal", 70_000), (1, "gpu-thermal", 45_500)] {
        tree.write(format!("sys/class/thermal/thermal_zone{zone}/type"), format!("{kind}\n"));
        tree.write(
            format!("sys/class/thermal/thermal_zone{zone}/temp"),
            format!("{temperature}\n"),
        );
    }
    let devices = Rig::new(&tree, &["sysfs", "fdinfo"]).second();
    let seen = Vec::from_iter(devices.iter().map(|it| (it.clock_hz, it.temperature_c)));
    assert_eq!(seen, [(None, Some(61.0)), (Some(800e6), Some(45.5))]);
}

#[test]
fn a_bad_file_is_a_gap_with_its_reason_until_it_is_good_again() {
    let (tree, path) = (Tree::new(), "sys/devices/gpu.0/load");
    tree.write(path, "500\n");
    let mut rig = Rig::new(&tree, &["sysfs"]);
    for (text, why) in [
        ("", "empty or cut short"),
        ("50", "empty or cut short"),
        ("busy\n", "unknown format"),
        ("-1\n", "unknown format"),
        ("1100\n", "impossible"),
    ] {
        tree.write(path, text);
        assert_mentions(&rig.second()[0].absent["load_pct.gpu"], why);
    }
    std::fs::remove_file(tree.path().join(path)).unwrap();
    assert_mentions(&rig.second()[0].absent["load_pct.gpu"], "No such file");
    assert!(!rig.state("jetson").working);
    tree.write(path, "250\n");
    assert_eq!(rig.second()[0].load_pct.get(Gpu), Some(25.0));
    assert!(rig.state("jetson").working);
}

#[test]
fn powervrs_status_is_read_once_a_second_and_its_first_reading_dropped() {
    let tree = Tree::new();
    tree.write("sys/kernel/debug/pvr/status", "GPU Utilisation: 5%\n");
    let mut rig = Rig::new(&tree, &["sysfs"]);
    assert!(rig.batch.samples.iter().all(|sample| sample.mean.is_nan()));
    let read_tenths = (1..=40).filter(|_| {
        rig.poll_after(SECOND_NS / 10);
        !rig.batch.samples.is_empty()
    });
    assert_eq!(Vec::from_iter(read_tenths), [1, 2, 4, 8, 16, 26, 36]);
}

#[test]
fn power_off_periods_are_placed_and_a_stale_load_is_not_believed() {
    let tree = Tree::new();
    let folder = tree.gpu(0, "panthor");
    tree.write("sys/class/devfreq/fde00000.gpu/load", "100@300000000Hz\n");
    let power = |status: &str, off_ms: u64| {
        tree.write(format!("{folder}/power/runtime_status"), format!("{status}\n"));
        tree.write(format!("{folder}/power/runtime_suspended_time"), format!("{off_ms}\n"));
    };
    power("active", 50);
    let mut rig = Rig::new(&tree, &["sysfs"]);
    let steps = [("suspended", 350), ("suspended", 1349), ("active", 1549), ("active", 1549)];
    let seen = steps.map(|(status, off_ms)| {
        power(status, off_ms);
        let load_pct = rig.second()[0].load_pct.get(Gpu).unwrap();
        let event = rig.batch.events.iter().find(|event| event.kind == EventKind::PowerOff);
        let ms = |time_ns| (time_ns - START_NS) / MILLISECOND_NS;
        (load_pct, event.map(|event| ms(event.start_ns)..ms(event.end_ns)))
    });
    let expected =
        [(0.0, Some(700..1000)), (0.0, Some(1000..2000)), (100.0, Some(2000..2200)), (100.0, None)];
    assert_eq!(seen, expected);
}

#[test]
fn with_no_file_the_source_ends_and_says_what_to_do() {
    let tree = Tree::new();
    tree.gpu(0, "pvrsrvkm");
    let rig = Rig::new(&tree, &["sysfs"]);
    assert_eq!(rig.sources[0].min_poll_interval(), None);
    assert_mentions(&rig.state("pvr-status").remedy, "mount -t debugfs");
}

/// Whether each of so many polls, a tenth of a second apart, gave this load.
fn polls_with_load(rig: &mut Rig, count: usize, load_pct: f64) -> Vec<bool> {
    let poll = |_| {
        rig.poll_after(SECOND_NS / 10);
        rig.devices()[0].load_pct.get(Gpu) == Some(load_pct)
    };
    (0..count).map(poll).collect()
}

#[test]
fn a_file_that_keeps_the_gpu_awake_is_left_alone_while_it_is_idle() {
    let (tree, folder) = (Tree::new(), "sys/devices/gpu.0");
    let write = |file, text: &str| tree.write(format!("{folder}/{file}"), format!("{text}\n"));
    write("power/runtime_status", "active");
    write("power/autosuspend_delay_ms", "800");
    write("load", "0");
    let mut rig = Rig::new(&tree, &["sysfs"]);
    let expected = [&[true; 8][..], &[false; 12], &[true; 17], &[false; 3]];
    assert_eq!(polls_with_load(&mut rig, 40, 0.0), expected.concat());
    // It has powered off, so it had no work during the rest.
    write("power/runtime_status", "suspended");
    rig.poll_after(SECOND_NS / 10);
    let zero = rig.batch.samples.iter().find(|sample| sample.mean == 0.0).unwrap();
    assert_eq!(zero.end_ns - zero.start_ns, 400 * MILLISECOND_NS);

    write("power/runtime_status", "active");
    write("load", "10");
    assert_eq!(polls_with_load(&mut rig, 20, 1.0), [true; 20]);
    write("power/runtime_status", "suspended");
    assert_eq!(polls_with_load(&mut rig, 20, 0.0), [true; 20]);
    // With runtime power management off, there is nothing to gain.
    write("power/runtime_status", "active");
    write("power/control", "on");
    write("load", "0");
    assert_eq!(polls_with_load(&mut rig, 20, 0.0), [true; 20]);
}

#[test]
fn with_no_load_to_go_by_a_waking_sensor_is_read_more_seldom_than_the_gpu_powers_off() {
    let tree = Tree::new();
    let folder = tree.gpu(0, "i915");
    tree.write(format!("{folder}/power/runtime_status"), "active\n");
    tree.write(format!("{folder}/power/autosuspend_delay_ms"), "10000\n");
    tree.write(format!("{folder}/hwmon/hwmon0/temp1_input"), "40000\n");
    let mut rig = Rig::new(&tree, &["sysfs"]);
    let seconds = (1..30).filter(|_| rig.second()[0].temperature_c.is_some());
    assert_eq!(Vec::from_iter(seconds), [12, 24]);
}

#[test]
fn vivantes_load_is_not_read_while_its_power_states_show_no_work() {
    let tree = Tree::new();
    let idle =
        |on_ns| format!("Start: 0 ns\nOn: {on_ns} ns\nOff: 5 ns\nIdle: 0 ns\nSuspend: 0 ns\n");
    tree.write("sys/kernel/debug/gc/load", "load : 40%\n");
    tree.write("sys/kernel/debug/gc/idle", idle(5));
    let mut rig = Rig::new(&tree, &["sysfs"]);
    assert_eq!(rig.second()[0].load_pct.get(Gpu), Some(40.0));
    tree.write("sys/kernel/debug/gc/idle", idle(0));
    assert_eq!(rig.second()[0].load_pct.get(Gpu), Some(0.0));

    std::fs::remove_file(tree.path().join("sys/kernel/debug/gc/load")).unwrap();
    tree.write("sys/module/galcore/parameters/powerManagement", "0\n");
    let absent = &Rig::new(&tree, &["sysfs"]).second()[0].absent;
    assert_mentions(&absent["load_pct.gpu"], "power management is off");
}

#[test]
fn a_file_with_no_position_is_read_too() {
    let (tree, path) = (Tree::new(), "sys/devices/gpu.0/load");
    tree.write(path, "");
    let path = tree.path().join(path);
    std::fs::remove_file(&path).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, &path, rustix::fs::Mode::RWXU).unwrap();
    let driver = std::thread::spawn(|| std::fs::write(path, "250\n"));
    assert_eq!(Rig::new(&tree, &["sysfs"]).devices()[0].load_pct.get(Gpu), Some(25.0));
    driver.join().unwrap().unwrap();
}
