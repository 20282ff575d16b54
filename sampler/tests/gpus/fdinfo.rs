use std::mem::MaybeUninit;

use rustix::fs::inotify;
use tilescope_sampler::model::Engine::{Compute, Gpu, Renderer, Tiler};
use tilescope_testkit::Tree;

use crate::rig::{Rig, assert_mentions, loads};

/// One GPU, which process 10 has open as descriptor 3.
fn one_client(driver: &str, keys: &str) -> (Tree, Rig) {
    let tree = Tree::new();
    tree.gpu(0, driver);
    tree.descriptor(10, 3, "renderD128");
    tree.fdinfo(10, 3, driver, 1, keys);
    let rig = Rig::new(&tree, &["fdinfo"]);
    (tree, rig)
}

fn busy(engine: &str, ms: u64) -> String {
    format!("drm-engine-{engine}:\t{} ns\n", ms * 1_000_000)
}

#[test]
fn each_drivers_engines_have_their_own_meaning() {
    let split = |ms: u64, [renderer, tiler]: [&str; 2]| busy(renderer, ms) + &busy(tiler, ms / 4);
    let xe = |ms: u64| format!("drm-cycles-rcs:\t{}\ndrm-total-cycles-rcs:\t{}\n", ms * 8, ms * 20);
    type Case<'a> = (&'a str, &'a dyn Fn(u64) -> String, [Option<f64>; 3]);
    let (tiled, unified) = ([Some(40.0), Some(10.0), None], [None, None, Some(40.0)]);
    let cases: [Case<'_>; 8] = [
        ("panfrost", &|ms| split(ms, ["fragment", "vertex-tiler"]), tiled),
        ("v3d", &|ms| split(ms, ["render", "bin"]), tiled),
        ("panthor", &|ms| busy("panthor", ms), unified),
        ("msm_dpu", &|ms| busy("gpu", ms), unified),
        ("amdgpu", &|ms| split(ms, ["gfx", "dec"]), unified),
        ("i915", &|ms| split(ms, ["render", "video"]), unified),
        ("i915", &|ms| busy("render", 2 * ms) + "drm-engine-capacity-render:\t2\n", unified),
        ("xe", &xe, unified),
    ];
    for (driver, keys, expected) in cases {
        let (tree, mut rig) = one_client(driver, &keys(1000));
        tree.fdinfo(10, 3, driver, 1, &(keys(1400) + "drm-resident-memory:\t3 MiB\n"));
        let device = &rig.second()[0];
        let process = &device.processes[0];
        assert_eq!([Renderer, Tiler, Gpu].map(|it| process.load_pct.get(it)), expected, "{driver}");
        assert_eq!(device.load_pct, process.load_pct, "{driver}");
        assert_eq!(process.gpu_memory_bytes, Some(3 << 20));
        assert!(process.load_pct.0.iter().all(|it| it.0 != Compute));
    }
}

#[test]
fn compute_work_has_its_own_load_and_is_in_the_total() {
    for (driver, graphics) in [("i915", "render"), ("amdgpu", "gfx")] {
        let (tree, mut rig) = one_client(driver, &(busy(graphics, 0) + &busy("compute", 0)));
        tree.fdinfo(10, 3, driver, 1, &(busy(graphics, 100) + &busy("compute", 800)));
        let device = &rig.second()[0];
        assert_eq!([Compute, Gpu].map(|engine| loads(device, engine)), [[(10, Some(80.0))]; 2]);
    }
}

#[test]
fn a_0_from_a_driver_that_may_not_count_is_absent_until_it_has_counted() {
    let panfrost = |ms| busy("fragment", ms) + &busy("vertex-tiler", 0);
    type Case<'a> = (&'a str, &'a dyn Fn(u64) -> String, &'a str, &'a str);
    let cases: [Case<'_>; 2] = [
        ("panfrost", &panfrost, "load_pct.renderer", "tee /sys/kernel/debug/dri/128/profile"),
        ("msm", &|ms| busy("gpu", ms), "load_pct.gpu", "before Adreno 6xx"),
    ];
    for (driver, keys, key, advice) in cases {
        let (tree, mut rig) = one_client(driver, &keys(0));
        let device = &rig.second()[0];
        assert_mentions(&device.absent[key], advice);
        assert_mentions(&device.processes[0].absent[key], advice);
        tree.fdinfo(10, 3, driver, 1, &keys(100));
        assert!([(); 2].map(|()| rig.second()[0].absent.contains_key(key)) == [false; 2]);
    }
    for (model, counts) in [("530.2", false), ("630.2", true), ("43050a01", true)] {
        let (tree, core) = (Tree::new(), "sys/bus/platform/drivers/adreno/5000000.gpu");
        tree.gpu(0, "msm_dpu");
        tree.write(format!("{core}/power/runtime_status"), "active\n");
        tree.write(
            format!("{core}/of_node/compatible"),
            format!("qcom,adreno-{model}\0qcom,adreno\0"),
        );
        assert_eq!(Rig::new(&tree, &["fdinfo"]).state("fdinfo").working, counts, "{model}");
    }
    // The old switch also tells when it has been turned off again.
    let (tree, mut rig) = one_client("panfrost", &panfrost(100));
    tree.write("sys/kernel/debug/dri/128/profile", "0\n");
    assert_mentions(&rig.second()[0].absent["load_pct.tiler"], "switched off");
}

#[test]
fn xe_is_not_woken_for_its_fdinfo() {
    let tree = Tree::new();
    tree.write(tree.gpu(0, "xe") + "/power/runtime_status", "suspended\n");
    tree.descriptor(10, 3, "renderD128");
    // There is no fdinfo, so reading it would give a gap.
    assert_eq!(loads(&Rig::new(&tree, &["fdinfo"]).second()[0], Gpu), [(10, Some(0.0))]);
}

#[test]
fn a_shared_client_counts_once_and_passes_to_whoever_is_left() {
    let tree = Tree::new();
    tree.gpu(0, "i915");
    tree.gpu(1, "i915");
    // The broker, the compositor twice, its child, and the same id on another GPU.
    let holders = [(1, 9, 0), (20, 3, 0), (20, 4, 0), (30, 3, 0), (40, 3, 1)];
    let write = |ms| {
        for (pid, fd, _) in holders {
            tree.fdinfo(pid, fd, "i915", 5, &busy("render", ms));
        }
    };
    for (pid, fd, gpu) in holders {
        tree.process(pid, if pid == 1 { "systemd" } else { "app" });
        tree.descriptor(pid, fd, &format!("card{gpu}"));
    }
    write(0);
    let mut rig = Rig::new(&tree, &["fdinfo"]);
    write(300);
    let devices = rig.second();
    assert_eq!(loads(&devices[0], Gpu), [(20, Some(30.0))]);
    assert_eq!(devices[0].load_pct.get(Gpu), Some(30.0));
    assert_eq!((&*devices[1].id, loads(&devices[1], Gpu)), ("renderD129", vec![(40, Some(30.0))]));

    write(400);
    std::fs::remove_dir_all(tree.path().join("proc/20")).unwrap();
    assert_eq!(loads(&rig.second()[0], Gpu), [(30, Some(10.0))]);
}

#[test]
fn a_dip_is_waited_out_and_a_wrap_is_one_gap() {
    let (tree, mut rig) = one_client("panthor", &busy("panthor", 768_000));
    let seen = [767_990, 768_200, 400, 900].map(|ms| {
        tree.fdinfo(10, 3, "panthor", 1, &busy("panthor", ms));
        rig.second()[0].processes[0].load_pct.get(Gpu)
    });
    assert_eq!(seen, [Some(0.0), Some(20.0), None, Some(50.0)]);
}

#[test]
fn amdgpu_leaves_out_an_idle_engine() {
    let (tree, mut rig) = one_client("amdgpu", "");
    assert_eq!(loads(&rig.second()[0], Gpu), [(10, Some(0.0))]);
    tree.fdinfo(10, 3, "amdgpu", 1, &busy("gfx", 250));
    assert_eq!(loads(&rig.second()[0], Gpu), [(10, Some(25.0))]);
}

#[test]
fn profiling_that_is_off_gives_the_command_and_never_zero() {
    for (driver, key, value) in [("panfrost", "renderer", 1), ("panthor", "gpu", 3)] {
        let command = format!("echo {value} | sudo tee /sys/class/drm/renderD128/device/profiling");
        let (tree, mut rig) = one_client(driver, "drm-curfreq-fragment:\t125000000 Hz\n");
        let device = &rig.second()[0];
        assert_mentions(&device.absent[&format!("load_pct.{key}")], &command);
        assert_mentions(&device.processes[0].absent[&format!("load_pct.{key}")], &command);
        assert_eq!(device.clock_hz, Some(125e6));

        // With no client, the switch itself tells. On panthor, 1 counts cycles but not time.
        std::fs::remove_dir_all(tree.path().join("proc/10")).unwrap();
        tree.write("sys/class/drm/renderD128/device/profiling", format!("{}\n", value / 2));
        assert_mentions(&rig.second()[0].absent[&format!("load_pct.{key}")], &command);
        assert_eq!((rig.state("fdinfo").working, &*rig.state("fdinfo").remedy), (false, &*command));
    }
}

#[test]
fn a_bad_file_is_a_gap_with_its_reason() {
    let (tree, mut rig) = one_client("msm", &busy("gpu", 1));
    let path = "proc/10/fdinfo/3";
    let mut reason = || rig.second()[0].processes[0].absent["load_pct.gpu"].clone();
    tree.write(path, "");
    assert_mentions(&reason(), "empty or cut short");
    tree.fdinfo(10, 3, "msm", 1, "drm-engine-gpu:\t12");
    assert_mentions(&reason(), "empty or cut short");
    tree.write(path, "pos:\t0\nflags:\t02\n");
    assert_mentions(&reason(), "keeps no statistics");
    std::fs::remove_file(tree.path().join(path)).unwrap();
    assert_mentions(&reason(), "No such file");
    std::fs::create_dir(tree.path().join(path)).unwrap();
    assert_mentions(&reason(), "cannot read");
    std::fs::remove_dir(tree.path().join(path)).unwrap();
    tree.fdinfo(10, 3, "msm", 1, &busy("gpu", 900));
    assert_eq!(reason(), "no reading yet");
    tree.fdinfo(10, 3, "msm", 1, &busy("gpu", 1000));
    assert_eq!(loads(&rig.second()[0], Gpu), [(10, Some(10.0))]);
}

#[test]
fn a_new_process_is_listed_at_once_and_its_past_is_not_its_load() {
    let (tree, mut rig) = one_client("msm", &busy("gpu", 0));
    tree.descriptor(11, 3, "renderD128");
    tree.fdinfo(11, 3, "msm", 2, &busy("gpu", 700));
    assert_eq!(loads(&rig.second()[0], Gpu), [(10, Some(0.0)), (11, None)]);
    tree.fdinfo(11, 3, "msm", 2, &busy("gpu", 900));
    assert_eq!(loads(&rig.second()[0], Gpu), [(10, Some(0.0)), (11, Some(20.0))]);
}

#[test]
fn fdinfo_of_powervr_and_of_unknown_drivers_is_never_opened() {
    let tree = Tree::new();
    for (index, driver) in (0..).zip(["v3d", "pvrsrvkm", "mystery"]) {
        tree.gpu(index, driver);
    }
    let nodes = ["renderD128", "renderD129", "card1", "renderD130", "renderD140"];
    for (fd, node) in (3..).zip(nodes) {
        tree.descriptor(10, fd, node);
        // What the file claims must not matter, since reading it is what does the harm.
        tree.fdinfo(10, fd, "v3d", fd, &busy("render", 0));
    }
    let watcher = inotify::init(inotify::CreateFlags::NONBLOCK).unwrap();
    inotify::add_watch(&watcher, tree.path().join("proc/10/fdinfo"), inotify::WatchFlags::OPEN)
        .unwrap();
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut events = inotify::Reader::new(&watcher, &mut buffer);
    let mut opened = || {
        let name = || Some(events.next().ok()?.file_name().map(|it| it.to_owned()));
        std::collections::BTreeSet::from_iter(std::iter::from_fn(name))
    };

    let mut rig = Rig::new(&tree, &["fdinfo", "sysfs", "system"]);
    let devices = rig.second();
    assert_eq!(opened(), [Some(c"3".to_owned())].into());
    assert_mentions(&devices[1].absent["load_pct.renderer"], "PVRSCOPE_LIBRARY");

    // The process closes the safe descriptor, and PowerVR's gets its number.
    tree.descriptor(10, 3, "renderD129");
    (0..130).for_each(|_| _ = rig.second());
    assert_eq!(opened(), [].into());
}

#[test]
fn with_nothing_safe_to_read_the_source_ends_and_says_why() {
    let (_tree, mut rig) = one_client("lima", "");
    assert_eq!(rig.sources[0].min_poll_interval(), None);
    assert_mentions(&rig.state("fdinfo").detail, "ftrace=on");
    rig.sources.clear();
    assert_mentions(&rig.second()[0].absent["load_pct.tiler"], "ftrace=on");
}
