//! Mali's hardware counters, on a double of the kernel driver.

use tilescope_sampler::analysis::DeviceView;
use tilescope_sampler::model::{Engine, EventKind};
use tilescope_testkit::{Script, Tree, with_kbase};

use crate::rig::{Rig, assert_mentions};

const NAME: &str = "mali-counters";
const DEVFREQ: &str = "sys/class/devfreq/fb000000.gpu";
const MILLION: u64 = 1_000_000;

const G52: u64 = 0x7402_1000;
const G610: u64 = 0xa867_0005;
const G715: u64 = 0xb8a2_0000;
const OLD: [u64; 2] = [11, 31];
const NEW: [u64; 2] = [11, 46];

const ON: u64 = 1;
const OFF: u64 = 2;

/// Front-end counters and their millions of cycles. At 500 MHz the total is 80 %, the renderer
/// 60 %, the tiler 20 % and any compute queue 10 %.
type Work = &'static [(u8, u64)];
const JOB_MANAGER_WORK: Work = &[(6, 400), (10, 300), (18, 100)];
const G710_WORK: Work = &[(4, 400), (32, 350), (38, 50), (16, 130), (22, 30), (24, 60), (30, 10)];
const G715_WORK: Work = &[(6, 400), (32, 350), (38, 50), (16, 130), (22, 30), (24, 60), (30, 10)];
const G725_WORK: Work = &[(4, 400), (48, 350), (54, 50), (64, 130), (70, 30), (32, 60), (38, 10)];
const LOADS: [Option<f64>; 3] = [Some(60.0), Some(20.0), Some(80.0)];

/// Only the node, as an app on Android sees it.
fn phone(gpu_id: u64, version: [u64; 2], work: Work) -> (Tree, Script) {
    let tree = Tree::new();
    let script = tree.kbase_node(gpu_id, version);
    for (index, millions) in work {
        script.set(&format!("front_end.{index}"), millions * MILLION);
    }
    script.set("memory.32", 3 * MILLION).set("memory.47", MILLION);
    (tree, script)
}

fn board(gpu_id: u64, version: [u64; 2], work: Work) -> (Tree, Script) {
    let (tree, script) = phone(gpu_id, version, work);
    let folder = "sys/devices/platform/fb000000.gpu";
    tree.link(format!("{folder}/driver"), "../../../bus/platform/drivers/mali");
    tree.link("sys/class/misc/mali0/device", tree.path().join(folder));
    tree.link(format!("{DEVFREQ}/device"), tree.path().join(folder));
    tree.write(format!("{DEVFREQ}/cur_freq"), "500000000\n");
    (tree, script)
}

fn loads(device: &DeviceView) -> [Option<f64>; 3] {
    Engine::MAIN.map(|engine| device.load_pct.get(engine))
}

fn traffic(device: &DeviceView) -> [Option<f64>; 2] {
    ["Memory read", "Memory written"].map(|name| device.counters[name])
}

#[test]
fn each_family_gives_loads_and_traffic_through_the_interface_that_suits_its_driver() {
    with_kbase(|| {
        for (gpu_id, version, work, interface) in [
            (0x6000_0000, [11, 13], JOB_MANAGER_WORK, "vinstr"),
            (G52, [11, 36], JOB_MANAGER_WORK, "vinstr"),
            (G52, [11, 37], JOB_MANAGER_WORK, "kinstr_prfcnt"),
            (0x9093_0010, NEW, JOB_MANAGER_WORK, "kinstr_prfcnt"),
            (G610, [1, 16], G710_WORK, "vinstr"),
            (G610, [1, 17], G710_WORK, "kinstr_prfcnt"),
            (G715, [1, 14], G715_WORK, "kinstr_prfcnt"),
            (0xc870_0000, [1, 24], G710_WORK, "kinstr_prfcnt"),
            (0xd830_0000, [1, 30], G725_WORK, "kinstr_prfcnt"),
            (0x0e08_0001_f000_0000, [1, 36], G725_WORK, "kinstr_prfcnt"),
            (0x0f08_0005_f000_0000, [1, 39], G725_WORK, "kinstr_prfcnt"),
        ] {
            let (tree, _) = board(gpu_id, version, work);
            let mut rig = Rig::new(&tree, &[NAME]);
            assert_mentions(&rig.state(NAME).detail, interface);
            // More samples than the driver has buffers.
            for _ in 0..5 {
                let device = &rig.second()[0];
                assert_eq!(loads(device), LOADS, "{gpu_id:#x}");
                assert_eq!(device.load_pct.get(Engine::Compute), (version[0] == 1).then_some(10.0));
                assert_eq!(traffic(device), [Some(96e6), Some(32e6)]);
            }
        }
    });
}

#[test]
fn traffic_follows_the_slices_the_bus_and_the_drivers_own_times() {
    with_kbase(|| {
        for version in [OLD, NEW] {
            let (tree, script) = board(G52, version, JOB_MANAGER_WORK);
            script.set("l2_slices", 4).set("bus_log2_bits", 8).set("sample_ns", 2000 * MILLION);
            let devices = Rig::new(&tree, &["sysfs", NAME]).second();
            assert_eq!(devices.len(), 1);
            assert_eq!(traffic(&devices[0]), [Some(192e6), Some(64e6)]);
            assert_eq!(loads(&devices[0]), [Some(30.0), Some(10.0), Some(40.0)]);
        }
    });
}

#[test]
fn the_drivers_clock_count_is_the_window_only_if_the_gpu_never_slept() {
    with_kbase(|| {
        let (tree, script) = board(G52, NEW, JOB_MANAGER_WORK);
        let mut rig = Rig::new(&tree, &[NAME]);
        for (states, millions, total_pct) in [
            (ON, 400, 100.0),
            (ON | OFF, 400, 80.0),
            (0, 400, 80.0),
            (ON, 0, 80.0),
            // The clock ran faster than devfreq says.
            (ON | OFF, 800, 50.0),
        ] {
            script.set("states", states).set("clock_cycles", millions * MILLION);
            assert_eq!(loads(&rig.second()[0])[2], Some(total_pct), "{states} {millions}");
        }
    });
}

#[test]
fn a_changing_clock_is_averaged_over_the_window() {
    with_kbase(|| {
        let (tree, _) = board(G52, OLD, JOB_MANAGER_WORK);
        let account = |slow_ms: u32, fast_ms: u32| {
            let head = "     From  :   To\n           : 200000000 600000000   time(ms)";
            let rows = format!("  200000000: 0 7 {slow_ms:9}\n* 600000000: 6 0 {fast_ms:9}");
            let table = format!("{head}\n{rows}\nTotal transition : 13\n");
            tree.write(format!("{DEVFREQ}/trans_stat"), table);
        };
        let clock = |hz: &str| tree.write(format!("{DEVFREQ}/cur_freq"), format!("{hz}\n"));
        account(9000, 100);
        clock("600000000");
        let mut rig = Rig::new(&tree, &[NAME]);
        account(9250, 850);
        assert_eq!(loads(&rig.second()[0]), LOADS);
        // With no news in the account, the window's two ends are all that there is.
        clock("400000000");
        assert_eq!(loads(&rig.second()[0]), LOADS);
        clock("200000000");
        assert_mentions(&rig.second()[0].absent["load_pct.gpu"], "more cycles than its clock");
    });
}

#[test]
fn with_sysfs_hidden_a_load_is_given_only_where_it_needs_no_estimate() {
    with_kbase(|| {
        let (tree, script) = phone(G52, NEW, JOB_MANAGER_WORK);
        script.set("states", ON).set("clock_cycles", 500 * MILLION);
        let mut rig = Rig::new(&tree, &[NAME]);
        assert_mentions(&rig.state(NAME).remedy, "devfreq");
        assert_eq!(loads(&rig.second()[0]), LOADS);

        script.set("states", ON | OFF).set("front_end.18", 0);
        let device = &rig.second()[0];
        assert_eq!((&*device.id, loads(device)), ("mali0", [None, Some(0.0), None]));
        assert_mentions(&device.absent["load_pct.renderer"], "clock is not known");
        assert_eq!(traffic(device), [Some(96e6), Some(32e6)]);
    });
}

#[test]
fn a_long_period_is_added_up_from_samples_that_fit_32_bits() {
    with_kbase(|| {
        let (tree, script) = board(G52, OLD, JOB_MANAGER_WORK);
        let mut rig = Rig::new(&tree, &[NAME]);
        assert!(rig.sources[0].drain_interval().is_some_and(|it| it.as_secs() < 2));
        (0..15).for_each(|_| rig.sources[0].drain());
        script.set("front_end.6", 0);
        assert_eq!(loads(&rig.second()[0])[2], Some(75.0));
    });
}

#[test]
fn a_sample_that_is_not_whole_is_a_gap_and_a_loss_and_the_next_is_right() {
    with_kbase(|| {
        for (version, name, bad, good, why) in [
            (OLD, "front_end.10", 5000 * MILLION, 300 * MILLION, "32 bits"),
            (OLD, "switched_off", 1 << 2, 0, "did not switch on"),
            (NEW, "switched_off", 1 << 11, 0, "did not switch on"),
            (NEW, "flags", 1 << 30, 0, "could not take a sample"),
            (NEW, "states", ON | 1 << 5, 0, "protected content"),
        ] {
            let (tree, script) = board(G52, version, JOB_MANAGER_WORK);
            let mut rig = Rig::new(&tree, &[NAME]);
            script.set(name, bad);
            let device = &rig.second()[0];
            assert_eq!((loads(device), traffic(device)), ([None; 3], [None; 2]));
            assert_mentions(&device.absent["load_pct.renderer"], why);
            assert_eq!((rig.batch.events[0].kind, rig.state(NAME).lost), (EventKind::DataLoss, 1));
            script.set(name, good);
            assert_eq!(loads(&rig.second()[0]), LOADS);
        }
    });
}

#[test]
fn what_cannot_be_read_has_a_reason_and_a_remedy_and_is_not_tried_again() {
    with_kbase(|| {
        let fine = ("setup_errno", 0);
        for (gpu_id, version, (name, value), why, remedy) in [
            (0x0860_2000, OLD, fine, "0x8602000", "G71 or later"),
            (0x6956_0010, OLD, fine, "0x69560010", "G71 or later"),
            (0xa869_0000, [1, 20], fine, "0xa8690000", "newer Tilescope"),
            (G52, [10, 6], fine, "r21", "newer release"),
            (G52, [10, 6], ("version_errno", libc::EFAULT), "r21", "newer release"),
            (G52, [11, 12], fine, "keep the GPU powered", "newer release"),
            (G52, [12, 0], fine, "12.0", "newer Tilescope"),
            (G610, [2, 1], fine, "2.1", "newer Tilescope"),
            (G715, [1, 9], fine, "too old", "newer release"),
            (G52, NEW, ("item_version", 1), "unknown form", "newer Tilescope"),
            (G52, NEW, ("version_errno", libc::EACCES), "denied", "group"),
            (G52, NEW, ("setup_errno", libc::EACCES), "denied", "SELinux"),
            (G52, NEW, ("setup_errno", libc::EINVAL), "Invalid", "primary set"),
        ] {
            let (tree, script) = board(gpu_id, version, JOB_MANAGER_WORK);
            script.set(name, value as u64);
            let rig = Rig::new(&tree, &[NAME]);
            assert_mentions(&rig.state(NAME).detail, why);
            assert_mentions(&rig.state(NAME).remedy, remedy);
            assert!(!rig.state(NAME).working && rig.sources[0].min_poll_interval().is_none());
        }
    });
}

#[test]
fn counting_starts_when_another_profiler_lets_go_and_again_after_a_fault() {
    with_kbase(|| {
        let (tree, script) = board(G52, OLD, JOB_MANAGER_WORK);
        script.set("setup_errno", libc::EBUSY as u64);
        let mut rig = Rig::new(&tree, &[NAME]);
        assert_mentions(&rig.state(NAME).remedy, "Streamline");
        assert!(rig.sources[0].min_poll_interval().is_some());
        script.set("setup_errno", 0);
        rig.second();
        assert_eq!(loads(&rig.second()[0]), LOADS);

        script.set("dump_errno", libc::EIO as u64);
        assert_mentions(&rig.second()[0].absent["load_pct.gpu"], "stopped giving samples");
        assert!(!rig.state(NAME).working);
        script.set("dump_errno", 0);
        rig.second();
        assert_eq!(loads(&rig.second()[0]), LOADS);
    });
}

#[test]
fn one_descriptor_is_kept_and_the_hosts_file_is_left_alone_if_it_takes_its_number() {
    with_kbase(|| {
        let (tree, _) = board(G52, NEW, JOB_MANAGER_WORK);
        let open = |part: &str| {
            let entries = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
            let found = entries.filter(|entry| {
                entry.path().read_link().is_ok_and(|it| it.to_string_lossy().contains(part))
            });
            Vec::<i32>::from_iter(found.map(|it| it.file_name().to_str().unwrap().parse().unwrap()))
        };
        let mut rig = Rig::new(&tree, &[NAME]);
        let readers = open("kbase-reader");
        assert_eq!((readers.len(), open("dev/mali0").len()), (1, 0));

        let own = std::fs::File::create(tree.path().join("the-hosts")).unwrap();
        #[allow(unsafe_code)]
        // SAFETY: the source checks its descriptor before each use.
        let number = unsafe { libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&own), readers[0]) };
        assert_eq!(loads(&rig.second()[0]), [None; 3]);
        rig.second();
        assert_eq!(loads(&rig.second()[0]), LOADS);
        drop(rig);
        assert!(open("the-hosts").contains(&number) && open("kbase-reader").is_empty());
    });
}

#[test]
fn without_the_driver_there_is_nothing_to_do_and_without_its_node_there_is_advice() {
    let tree = Tree::new();
    tree.write("sys/kernel/debug/mali/utilization_gp", "0\n");
    let rig = Rig::new(&tree, &[NAME]);
    assert_eq!((rig.state(NAME).working, &*rig.state(NAME).remedy), (false, ""));
    assert_eq!(rig.sources[0].min_poll_interval(), None);

    tree.write("sys/class/misc/mali0/dev", "10:60\n");
    assert_mentions(&Rig::new(&tree, &[NAME]).state(NAME).remedy, "container");
}
