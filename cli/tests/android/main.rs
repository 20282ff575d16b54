//! `tilescope android`, against a stand-in for adb and a device.

use std::collections::BTreeMap;
use std::io::{BufRead as _, BufReader};
use std::os::unix::process::CommandExt as _;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use tilescope_testkit::{Running, Tree, output_of, wait_for};

const GAME: &str = "com.example.game";

struct Phone(Tree);

impl Phone {
    fn new() -> Self {
        let tree = Tree::new();
        for name in
            ["adb", "getprop", "setprop", "settings", "run-as", "dumpsys", "cmd", "am", "pm"]
        {
            let folder = if name == "adb" { "host" } else { "bin" };
            tree.link(
                format!("{folder}/{name}"),
                concat!(env!("CARGO_MANIFEST_DIR"), "/tests/android/adb"),
            );
        }
        for (file, text) in [
            ("devices", "R58M\tdevice\n"),
            ("layers/armeabi-v7a/libtilescope_layer.so", "32-bit layer"),
            ("state/apps/com.example.game/cache/own", ""),
            ("state/tmp/own", ""),
            ("state/forwards/tcp:5005", "R58M tcp:5005 jdwp:77\n"),
            ("state/properties/ro.build.version.sdk", "34"),
            ("state/properties/debug.tilescope.label", "it's mine"),
            ("state/settings/gpu_debug_app", "com.other; touch ran"),
            ("state/settings/gpu_debug_layers", "VK_LAYER_other"),
        ] {
            tree.write(file, text);
        }
        Self(tree)
    }

    /// Every file that stands for something on the device.
    fn state(&self) -> BTreeMap<String, String> {
        let root = self.0.path().join("state");
        let files = walkdir::WalkDir::new(&root).into_iter().flatten().map(|it| it.into_path());
        let read = |path: std::path::PathBuf| {
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
            Some((name, std::fs::read_to_string(path).ok()?))
        };
        files.filter_map(read).collect()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tilescope"));
        let path = format!("{}/host:{}", self.0.path().display(), std::env::var("PATH").unwrap());
        command.env("PATH", path).env("PHONE", self.0.path()).env_remove("ANDROID_SERIAL");
        command.current_dir(self.0.path()).args(["android", "--layers", "layers"]).args(arguments);
        command.process_group(0).stdout(Stdio::piped());
        command
    }

    fn start(&self, arguments: &[&str]) -> Running {
        run_until(&mut self.command(arguments), "`tilescope view :41234`")
    }

    #[track_caller]
    fn refuses(&self, arguments: &[&str], cause: &str) {
        let (before, output) = (self.state(), self.command(arguments).output().unwrap());
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && message.contains(cause), "{message}");
        assert_eq!(self.state(), before);
    }
}

fn run_until(command: &mut Command, words: &str) -> Running {
    let mut running = Running::spawn(command);
    let mut lines = BufReader::new(running.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(words)));
    running
}

/// To the whole group, as a terminal does.
fn signal(running: &Running, signal: Signal) {
    kill_process_group(Pid::from_child(running), signal).unwrap();
}

#[test]
fn it_enables_the_layer_and_each_signal_undoes_it_all() {
    const LABEL: &str = "$(touch ran); `touch ran` 'a\" é";
    let phone = Phone::new();
    let before = phone.state();
    for ending in [Signal::INT, Signal::TERM, Signal::HUP] {
        let mut running = phone.start(&[GAME, "--set", &format!("Label={LABEL}")]);
        let state = phone.state();
        for (file, text) in [
            ("apps/com.example.game/libtilescope_layer.so", "32-bit layer"),
            ("settings/enable_gpu_debug_layers", "1"),
            ("settings/gpu_debug_app", GAME),
            ("settings/gpu_debug_layers_gles", "libtilescope_layer.so"),
            ("properties/debug.tilescope.app", GAME),
            ("properties/debug.tilescope.listen", "auto"),
            ("properties/debug.tilescope.label", LABEL),
            ("forwards/tcp:41234", "R58M tcp:41234 localabstract:tilescope.com.example.game\n"),
        ] {
            assert_eq!(state[file], text);
        }
        assert!(!state.contains_key("settings/gpu_debug_layers"));
        signal(&running, ending);
        assert!(running.wait().unwrap().success());
        assert_eq!(phone.state(), before);
    }
    let activities = std::fs::read_to_string(phone.0.path().join("activities")).unwrap();
    let once = format!("force-stop {GAME}\nstart -n {GAME}/.Main$Inner\nforce-stop {GAME}\n");
    assert_eq!(activities, once.repeat(3));
    assert!(!phone.0.path().join("ran").exists());
}

#[test]
fn an_interruption_during_the_set_up_leaves_nothing() {
    let phone = Phone::new();
    let before = phone.state();
    phone.0.write("slow", "");
    let mut running = Running::spawn(&mut phone.command(&[GAME]));
    wait_for("the push", || phone.0.path().join("pushing").exists().then_some(()));
    signal(&running, Signal::INT);
    std::fs::remove_file(phone.0.path().join("slow")).unwrap();
    assert!(running.wait().unwrap().success());
    assert_eq!(phone.state(), before);
    assert!(!std::fs::read_to_string(phone.0.path().join("activities")).unwrap().contains("start"));
}

#[test]
fn what_killed_runs_have_left_can_be_undone_alone() {
    let phone = Phone::new();
    let before = phone.state();
    drop(phone.start(&[GAME, "--set", "view=off"]));
    drop(phone.start(&[GAME]));
    assert_eq!(output_of(&mut phone.command(&["--undo"])), "The device is as it was.\n");
    assert_eq!(phone.state(), before);
    assert_eq!(output_of(&mut phone.command(&["--undo"])), "There was nothing to undo.\n");
}

#[test]
fn a_second_run_takes_over_also_on_a_serial_with_a_space() {
    let phone = Phone::new();
    phone.0.write("devices", "adb-X (2)._adb-tls-connect._tcp\tdevice\n");
    let before = phone.state();
    let runs = [phone.start(&[GAME]), phone.start(&[GAME])];
    for (mut running, expected) in runs.into_iter().zip([phone.state(), before]) {
        signal(&running, Signal::INT);
        assert!(running.wait().unwrap().success());
        assert_eq!(phone.state(), expected);
    }
}

#[test]
fn a_pulled_cable_is_reported_with_the_way_back() {
    let phone = Phone::new();
    let mut running = Running::spawn(phone.command(&[GAME]).stderr(Stdio::piped()));
    BufReader::new(running.stdout.take().unwrap()).lines().nth(1);
    phone.0.write("devices", "");
    signal(&running, Signal::INT);
    let message = std::io::read_to_string(running.stderr.take().unwrap()).unwrap();
    assert!(message.contains("tilescope android --undo") && !running.wait().unwrap().success());
}

#[test]
fn a_linked_app_needs_no_layer_and_a_summary_is_fetched() {
    let phone = Phone::new();
    drop(phone.start(&["com.example.store", "--linked"]));
    assert!(!phone.state().contains_key("settings/enable_gpu_debug_layers"));
    let mut running = phone.start(&[GAME, "--summary", "run.json"]);
    phone.0.write("state/apps/com.example.game/cache/tilescope-summary.json", "{}\n");
    signal(&running, Signal::INT);
    assert!(running.wait().unwrap().success());
    assert_eq!(std::fs::read_to_string(phone.0.path().join("run.json")).unwrap(), "{}\n");
}

#[test]
fn a_summary_can_go_to_a_pipe() {
    let phone = Phone::new();
    let mut command = phone.command(&[GAME, "--summary", "/dev/stderr"]);
    let mut running = run_until(command.stderr(Stdio::piped()), "Press Ctrl-C");
    phone.0.write("state/apps/com.example.game/cache/tilescope-summary.json", "{}\n");
    signal(&running, Signal::INT);
    assert!(running.wait().unwrap().success());
    assert_eq!(std::io::read_to_string(running.stderr.take().unwrap()).unwrap(), "{}\n");
}

#[test]
fn each_obstacle_is_named_and_changes_nothing() {
    let phone = Phone::new();
    phone.refuses(&["com.example.store"], "is not debuggable");
    phone.refuses(&["com.example.gone"], "is not installed");
    phone.refuses(&["com.example.gone", "--linked"], "is not installed");
    phone.refuses(&[GAME, "--summary", "nowhere/run.json"], "cannot write nowhere");
    phone.refuses(&[GAME, "--summary", "layers"], "cannot write layers: it is a folder");
    std::os::unix::fs::symlink("nowhere/run.json", phone.0.path().join("link")).unwrap();
    phone.refuses(&[GAME, "--summary", "link"], "cannot write link: No such file");
    phone.refuses(&["com.example.game; touch ran"], "only letters");
    phone.refuses(&[GAME, "--set", "view=big"], "one of off, hud, full");
    phone.refuses(&[GAME, "--set", &format!("label={}", "a".repeat(92))], "91 bytes");
    phone.refuses(&[GAME, "--port", "7000"], "Address already in use");
    phone.refuses(&[GAME, "--serial", "X"], "no device X, only R58M");
    std::fs::remove_dir_all(phone.0.path().join("layers")).unwrap();
    phone.refuses(&[GAME], "no layer for armeabi-v7a");
    phone.0.write("state/properties/ro.build.version.sdk", "28");
    phone.refuses(&[GAME], "need Android 10");
    phone.0.write("devices", "R58M\tdevice\nemulator-5554\tunauthorized\n");
    phone.refuses(&[GAME], "--serial: R58M, emulator-5554");
    phone.refuses(&[GAME, "-s", "emulator-5554"], "accept the question");
    phone.refuses(&[GAME, "-s", "R58M"], "need Android 10");
    phone.0.write("devices", "");
    phone.refuses(&[GAME], "sees no device");
    phone.refuses(&["--undo"], "sees no device");
    assert!(!phone.0.path().join("ran").exists());
}
