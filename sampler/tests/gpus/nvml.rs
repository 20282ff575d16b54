//! NVIDIA's GPUs, on a double of NVML.

use tilescope_sampler::analysis::DeviceView;
use tilescope_sampler::model::Engine;
use tilescope_testkit::{Nvml, Tree};

use crate::rig::{Rig, assert_mentions, loads};

const NAME: &str = "nvml";
const NOT_SUPPORTED: u64 = 3;

/// One GPU that draws, for process 100, while process 101 idles.
fn desktop(nvml: &Nvml) -> (Tree, String) {
    nvml.script.set("gpu_pct", 70).set("processes", 2).set("pct.100", 65).set("sample_us", 1);
    nvml.script.set("clock_mhz", 1800).set("temperature_c", 61).set("power_mw", 123_500);
    let tree = Tree::new();
    let folder = tree.gpu(1, "nvidia");
    (tree, folder)
}

fn laptop(nvml: &Nvml, status: &str) -> (Tree, String) {
    let (tree, folder) = desktop(nvml);
    tree.write(format!("{folder}/power/control"), "auto\n");
    let file = format!("{folder}/power/runtime_status");
    tree.write(&file, status);
    (tree, file)
}

fn load(device: &DeviceView) -> Option<f64> {
    device.load_pct.get(Engine::Gpu)
}

#[test]
fn a_gpu_and_its_processes_are_read_and_the_library_is_shut_down_at_the_end() {
    Nvml::with(|nvml| {
        let (tree, _) = desktop(&nvml);
        let mut rig = Rig::new(&tree, &[NAME]);
        let samples = rig.batch.samples.iter();
        assert!(samples.map(|it| it.mean).all(|it| it != 65.0), "an old sample was kept");

        nvml.script.set("processes", 3).set("sample_us", 2).set("pct.102", 4);
        nvml.script.set("kinds.100", 3).set("kinds.102", 2).set("bytes.100", 6 << 30);
        let device = &rig.second()[0];
        assert_eq!((&*device.driver, load(device)), ("nvidia", Some(70.0)));
        assert_eq!((device.clock_hz, device.temperature_c), (Some(1.8e9), Some(61.0)));
        assert_eq!(device.counters["GPU power"], Some(123.5));
        let expected = [(100, Some(65.0)), (101, Some(0.0)), (102, Some(4.0))];
        assert_eq!(loads(device, Engine::Gpu), expected);
        let memory = Vec::from_iter(device.processes.iter().map(|it| it.gpu_memory_bytes));
        assert_eq!(memory, [Some(6 << 30), Some(4096), Some(4096)]);

        drop(rig);
        let calls = nvml.take_calls();
        assert_eq!(calls.iter().filter(|it| *it == "nvmlInit_v2").count(), 1);
        assert_eq!(calls.last().unwrap(), "nvmlShutdown");
    });
}

#[test]
fn no_new_sample_is_a_gap_on_a_busy_gpu_and_0_on_an_idle_one() {
    Nvml::with(|nvml| {
        let (tree, _) = desktop(&nvml);
        let mut rig = Rig::new(&tree, &[NAME]);
        let device = &rig.second()[0];
        assert_eq!(loads(device, Engine::Gpu), [(100, None), (101, None)]);
        assert_mentions(&device.processes[0].absent["load_pct.gpu"], "no new sample");
        nvml.script.set("gpu_pct", 0);
        assert_eq!(loads(&rig.second()[0], Engine::Gpu), [(100, Some(0.0)), (101, Some(0.0))]);
    });
}

#[test]
fn a_figure_that_is_unsupported_unknown_or_impossible_is_absent_and_the_rest_stay() {
    Nvml::with(|nvml| {
        let (tree, _) = desktop(&nvml);
        let mut rig = Rig::new(&tree, &[NAME]);
        nvml.script.set("nvmlDeviceGetPowerUsage", NOT_SUPPORTED).set("nvmlDeviceGetClockInfo", 15);
        nvml.script.set("bytes.101", u64::MAX).set("pct.100", 4000).set("sample_us", 2);
        let device = &rig.second()[0];
        assert_eq!((load(device), device.temperature_c), (Some(70.0), Some(61.0)));
        assert_mentions(&device.absent["counters.GPU power"], "does not give this");
        assert_mentions(&device.absent["clock_hz"], "GPU is lost");
        assert_mentions(&device.processes[0].absent["load_pct.gpu"], "impossible");
        assert_mentions(&device.processes[1].absent["gpu_memory_bytes"], "does not know");

        nvml.script.set("nvmlDeviceGetProcessUtilization", NOT_SUPPORTED).set("gpu_pct", 0);
        let process = &rig.second()[0].processes[0];
        assert_mentions(&process.absent["load_pct.gpu"], "does not give this");
        assert_eq!(process.gpu_memory_bytes, Some(4096));
    });
}

#[test]
fn a_list_that_does_not_fit_is_asked_for_again() {
    Nvml::with(|nvml| {
        let (tree, _) = desktop(&nvml);
        let mut rig = Rig::new(&tree, &[NAME]);
        nvml.script.set("processes", 300).set("sample_us", 2);
        (200..400).for_each(|pid| _ = nvml.script.set(&format!("pct.{pid}"), 1));
        let loads = loads(&rig.second()[0], Engine::Gpu);
        assert_eq!((loads.len(), loads[299]), (300, (399, Some(1.0))));
    });
}

#[test]
fn a_sleeping_gpu_is_not_touched_until_something_else_wakes_it() {
    Nvml::with(|nvml| {
        let (tree, status) = laptop(&nvml, "suspended\n");
        let mut rig = Rig::new(&tree, &[NAME]);
        let device = &rig.second()[0];
        assert_eq!((load(device), rig.state(NAME).working), (Some(0.0), true));
        assert_mentions(&device.absent["temperature_c"], "would wake it");
        assert_eq!(nvml.take_calls(), [""; 0]);

        tree.write(&status, "active\n");
        assert_eq!(load(&rig.second()[0]), Some(70.0));
        nvml.take_calls();
        tree.write(&status, "suspending\n");
        rig.second();
        assert_eq!(nvml.take_calls(), ["nvmlShutdown"]);
    });
}

#[test]
fn an_idle_gpu_that_can_sleep_is_let_go_until_it_has_slept_or_had_its_time() {
    Nvml::with(|nvml| {
        let (tree, status) = laptop(&nvml, "active\n");
        let mut rig = Rig::new(&tree, &[NAME]);
        assert!((0..10).all(|_| load(&rig.second()[0]) == Some(70.0)));
        let idle_until_let_go = |rig: &mut Rig| {
            nvml.script.set("gpu_pct", 0);
            assert!((0..3).all(|_| load(&rig.second()[0]) == Some(0.0)));
            assert_eq!(nvml.take_calls().last().unwrap(), "nvmlShutdown");
            nvml.script.set("gpu_pct", 70);
        };
        idle_until_let_go(&mut rig);
        (0..29).for_each(|_| assert_mentions(&rig.second()[0].absent["load_pct.gpu"], "alone"));
        assert_eq!(nvml.take_calls(), [""; 0]);
        assert_eq!(load(&rig.second()[0]), Some(70.0));

        idle_until_let_go(&mut rig);
        tree.write(&status, "suspended\n");
        rig.second();
        tree.write(&status, "active\n");
        assert_eq!(load(&rig.second()[0]), Some(70.0));
    });
}

#[test]
fn an_idle_gpu_that_cannot_sleep_is_read_all_the_time() {
    Nvml::with(|nvml| {
        for (control, driver) in [("on\n", "Enabled (fine-grained)"), ("auto\n", "Not supported")] {
            let (tree, folder) = desktop(&nvml);
            tree.write(format!("{folder}/power/control"), control);
            let account = format!("Runtime D3 status:          {driver}\nVideo Memory: Active\n");
            tree.write("proc/driver/nvidia/gpus/0000:01:00.0/power", account);
            nvml.script.set("gpu_pct", 0);
            let mut rig = Rig::new(&tree, &[NAME]);
            assert!((0..10).all(|_| rig.second()[0].temperature_c == Some(61.0)));
        }
    });
}

#[test]
fn of_two_gpus_the_one_that_sleeps_is_left_alone() {
    Nvml::with(|nvml| {
        let (tree, status) = laptop(&nvml, "suspended\n");
        tree.gpu(2, "nvidia");
        let mut rig = Rig::new(&tree, &[NAME]);
        assert_mentions(&rig.second()[1].absent["load_pct.gpu"], "another GPU");
        assert_eq!(nvml.take_calls(), [""; 0]);
        tree.write(&status, "active\n");
        rig.second();
        nvml.take_calls();
        tree.write(&status, "suspended\n");
        assert_eq!(Vec::from_iter(rig.second().iter().map(load)), [Some(0.0), Some(70.0)]);
        assert!(nvml.take_calls().iter().all(|call| call.ends_with(" 2")));
    });
}

#[test]
fn in_a_container_only_the_whole_gpu_is_given() {
    Nvml::with(|nvml| {
        let (tree, _) = desktop(&nvml);
        tree.link("proc/self/ns/pid", "pid:[4026532999]");
        tree.write("proc/self/status", "NSpid:\t7\n");
        let mut rig = Rig::new(&tree, &[NAME]);
        nvml.script.set("sample_us", 2);
        let device = &rig.second()[0];
        assert_eq!((load(device), device.processes.len()), (Some(70.0), 0));
        assert_mentions(&rig.state(NAME).remedy, "the host's");
    });
}

#[test]
fn once_the_host_has_closed_its_descriptors_the_library_is_never_called() {
    Nvml::with(|nvml| {
        let (tree, _) = desktop(&nvml);
        let open = || {
            let entries = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
            Vec::<i32>::from_iter(entries.flat_map(|it| it.file_name().to_str().unwrap().parse()))
        };
        let before = open();
        let mut rig = Rig::new(&tree, &[NAME]);
        for number in open().into_iter().filter(|it| !before.contains(it)) {
            #[allow(unsafe_code)]
            // SAFETY: the source checks its descriptor before each use.
            unsafe {
                libc::close(number)
            };
        }
        nvml.take_calls();
        rig.second();
        assert_mentions(&rig.state(NAME).detail, "has closed");
        assert_eq!(rig.sources[0].min_poll_interval(), None);
        drop(rig);
        assert_eq!(nvml.take_calls(), [""; 0]);
    });
}

#[test]
fn a_library_that_does_not_load_start_or_find_the_gpu_has_a_reason_and_a_remedy() {
    Nvml::with(|nvml| {
        let (tree, _) = desktop(&nvml);
        let expect = |why, remedy, goes_on| {
            let rig = Rig::new(&tree, &[NAME]);
            assert!(!rig.state(NAME).working);
            assert_mentions(&rig.state(NAME).detail, why);
            assert_mentions(&rig.state(NAME).remedy, remedy);
            assert_eq!(rig.sources[0].min_poll_interval().is_some(), goes_on);
        };
        let bytes = std::fs::read(&nvml.library).unwrap();
        std::fs::write(&nvml.library, "").unwrap();
        expect("not loaded", "install", false);
        std::fs::write(&nvml.library, bytes).unwrap();
        nvml.script.set("nvmlDeviceGetHandleByPciBusId_v2", 4);
        expect("code 4", "group", true);
        nvml.script.set("nvmlInit_v2", 18);
        expect("code 18", "reboot", false);
    });
}

#[test]
fn without_such_a_gpu_the_library_is_not_even_loaded() {
    Nvml::with(|nvml| {
        let tree = Tree::new();
        tree.gpu(0, "amdgpu");
        let rig = Rig::new(&tree, &[NAME]);
        assert_eq!((rig.state(NAME).working, &*rig.state(NAME).remedy), (false, ""));
        assert_eq!(rig.sources[0].min_poll_interval(), None);
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        assert!(!maps.contains(nvml.library.to_str().unwrap()));
    });
}
