//! The installed Java library on a real VM, with JOGL on Mesa.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tilescope_sampler::capture;
use tilescope_testkit::installed::{prefix, scratch};
use tilescope_testkit::{Running, Xvfb, output_of, wait_for};

const JOGL: &str = "/usr/share/java/jogl2.jar:/usr/share/java/gluegen2-rt.jar";

static CLASS_PATH: LazyLock<String> = LazyLock::new(|| {
    let (classes, jar) = (scratch("classes"), prefix().join("share/java/tilescope.jar"));
    let path = format!("{}:{}:{JOGL}", classes.display(), jar.display());
    let mut javac = Command::new("javac");
    javac.current_dir(env!("CARGO_MANIFEST_DIR")).args(["--release", "8", "-encoding", "UTF-8"]);
    javac.args(["-Xlint:all,-options,-path", "-Werror", "-sourcepath", "android:android-stubs"]);
    javac.args(["examples/Waves.java", "tests/Calls.java", "tests/InContext.java", "-cp", &path]);
    output_of(javac.arg("-d").arg(&classes));
    path
});

/// It names no library path, so the jar must find its own library.
fn checked(mut java: Command, class: &str, settings: String) -> Command {
    java.args(["-Xcheck:jni", "-ea", "-Dfile.encoding=UTF-8", "-cp", &CLASS_PATH, class]);
    java.env("TILESCOPE", settings).stdout(Stdio::piped()).stderr(Stdio::piped());
    java
}

/// Its stdout, and our own messages.
#[track_caller]
fn without_warnings(Output { status, stdout, stderr }: Output) -> (String, Vec<String>) {
    let [stdout, stderr] = [stdout, stderr].map(|it| String::from_utf8(it).unwrap());
    let all = format!("{stdout}\n{stderr}");
    // Mesa has its own, which are in small letters.
    assert!(status.success() && !all.contains("WARNING") && !all.contains("Warning"), "{all}");
    let ours = stderr.lines().filter_map(|line| line.strip_prefix("tilescope: "));
    (stdout, ours.map(String::from).collect())
}

fn recorded(class: &str, java: Command, settings: &str) -> (String, Vec<String>, PathBuf) {
    let file = scratch(&format!("{class}.tsc"));
    let _ = std::fs::remove_file(&file);
    let mut java = checked(java, class, format!("record={},{settings}", file.display()));
    let (stdout, messages) = without_warnings(java.output().unwrap());
    (stdout, messages, file)
}

fn marks(file: &Path) -> Vec<String> {
    capture::open(file).unwrap().flat_map(|batch| batch.marks).map(|mark| mark.text).collect()
}

#[test]
fn names_arrive_whole_and_misuse_does_no_harm() {
    let (stdout, messages, file) = recorded("Calls", Command::new("java"), "");
    let summary: Value = serde_json::from_str(&stdout).unwrap();
    let count = |name: &str| {
        let mut blocks = summary["blocks"].as_array().unwrap().iter();
        blocks.find(|it| it["name"] == name).map_or(0, |it| it["count"].as_u64().unwrap())
    };
    assert_eq!(["größe 🐉", "outer", "inner", "after"].map(count), [1; 4]);
    assert_eq!(count("handed over"), 70);
    assert_eq!((count("deep"), &summary["dropped_events"]), (64, &6.into()));
    let marks = marks(&file);
    for expected in ["物 🐉", "a\u{fffd}b\u{fffd}c", &"🐉".repeat(50), "quality = high 🐉"] {
        assert!(marks.iter().any(|it| it == expected), "{expected} is not among {marks:?}");
    }
    assert_eq!(messages.len(), 3, "{messages:?}");
}

#[test]
fn the_wrong_thread_a_lost_context_and_androids_renderer_are_handled() {
    let screen = Xvfb::start([640, 480]);
    let (stdout, messages, file) =
        recorded("InContext", screen.command("java"), "stacks=signal,hud=standard");
    assert_eq!(messages, [""; 0]);
    let summary: Value = serde_json::from_str(&stdout).unwrap();
    assert!(summary["hitches"].to_string().contains("\"cpu\""), "{summary}");
    let batches = Vec::from_iter(capture::open(file).unwrap());
    let paused_ns = (batches.iter().flat_map(|it| &it.marks)).find(|it| it.text == "paused");
    let frames = Vec::from_iter(batches.iter().flat_map(|it| &it.frames));
    let next = frames.iter().find(|frame| frame.end_ns > paused_ns.unwrap().time_ns);
    assert_eq!(next.unwrap().duration_ns, 0, "the pause is no frame");
}

#[test]
fn the_example_shows_the_hud_takes_a_click_and_records_from_several_threads() {
    let (screen, folder) = (Xvfb::start([800, 480]), tempfile::tempdir().unwrap());
    let file = folder.path().join("run.tsc");
    let mut java = checked(screen.command("java"), "Waves", format!("record={}", file.display()));
    let mut app = Running::spawn(&mut java);
    wait_for("the HUD", || screen.screenshot().shows_hud().then_some(()));
    screen.screenshot().save(scratch("hud.png"));
    screen.xdotool(&[
        "mousemove",
        "600",
        "400",
        "click",
        "1",
        "mousemove",
        "100",
        "16",
        "click",
        "1",
    ]);
    wait_for("the full view", || (screen.screenshot().at(700, 100)[2] < 128).then_some(()));
    screen.screenshot().save(scratch("full.png"));
    output_of(Command::new("kill").arg(app.id().to_string()));
    let [stdout, stderr] = [
        std::io::read_to_string(app.stdout.take().unwrap()),
        std::io::read_to_string(app.stderr.take().unwrap()),
    ]
    .map(|text| text.unwrap().into_bytes());
    assert_eq!(without_warnings(Output { status: Default::default(), stdout, stderr }).1, [""; 0]);
    assert_eq!(marks(&file), ["the app got a click"]);
    let spans = capture::open(file).unwrap().flat_map(|batch| batch.spans);
    assert_eq!(BTreeSet::from_iter(spans.map(|span| span.owner)).len(), 4);
}
