//! The function behind a hitch, in real programs that are built as releases are.

use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::TempDir;
use tilescope_sampler::model::EventKind;
use tilescope_sampler::remote::{Address, Client, Wants};
use tilescope_testkit::installed::{STRICT, prefix, scratch};
use tilescope_testkit::{Running, output_of, wait_for};

static C: LazyLock<PathBuf> = LazyLock::new(|| built("cc", "stutters", &["-fomit-frame-pointer"]));

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hosts").join(name)
}

fn built(compiler: &str, name: &str, flags: &[&str]) -> PathBuf {
    let mut command = Command::new(compiler);
    command.args(["-O2", "-g", "-pthread"]).args(STRICT).args(flags).arg(source("stutters.c"));
    output_of(command.args(["-lEGL", "-lGLESv2", "-ldl", "-o"]).arg(scratch(name)));
    scratch(name)
}

fn tilescope() -> Command {
    Command::new(prefix().join("bin/tilescope"))
}

struct Run {
    app: Running,
    folder: TempDir,
}

#[derive(Clone, Copy, PartialEq)]
enum Perf {
    Allowed,
    /// By a filter that ends the app if it is tried.
    Refused,
}

impl Run {
    fn start(host: &Path, arguments: [&str; 2], perf: Perf, settings: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        output_of(Command::new("mkfifo").arg(folder.path().join("playlist")));
        let mut command = tilescope();
        command.arg("run").arg(host).args(arguments).current_dir(&folder).stderr(Stdio::piped());
        command.env(
            "TILESCOPE",
            format!("summary=run.json,record=run.tsc,listen=./run.sock,{settings}"),
        );
        command.env("EGL_PLATFORM", "surfaceless").env_remove("DISPLAY");
        command.envs((perf == Perf::Refused).then_some(("REFUSE_PERF", "1")));
        Self { app: Running::spawn(&mut command), folder }
    }

    fn of(host: &Path, what: &str) -> Self {
        Self::start(host, [what, "100"], Perf::Allowed, "")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    #[track_caller]
    fn summary_with<T>(&mut self, find: impl Fn(&Value) -> Option<T>) -> T {
        let mut shown = Vec::new();
        wait_for("the summary", || {
            assert_eq!(self.app.try_wait().unwrap(), None);
            let json = std::fs::read(self.path("run.json")).ok().filter(|json| *json != shown)?;
            let summary: Value = serde_json::from_slice(&json).ok()?;
            println!("{}", summary["hitches"]);
            shown = json;
            find(&summary)
        })
    }

    /// The first group of hitches that has these values. A busy machine adds others.
    #[track_caller]
    fn hitch(&mut self, wanted: Value) -> Value {
        let is_wanted = |group: &&Value| {
            wanted.as_object().unwrap().iter().all(|(key, value)| group[key] == *value)
        };
        self.summary_with(|summary| summary["hitches"].as_array()?.iter().find(is_wanted).cloned())
    }
}

fn names_each_planted_function(host: &Path, namespace: &str, perf: Perf) {
    for (what, cause, thread, function) in [
        ("computes", "cpu", "gui", "decode_cover"),
        ("sleeps", "blocked", "gui", "back_off"),
        ("lock", "blocked", "loader", "fill_cache"),
        ("thread-computes", "cpu", "loader", "decode_cover"),
        ("thread-sleeps", "blocked", "loader", "back_off"),
    ] {
        let function = format!("{namespace}{function}");
        let mut run = Run::start(host, [what, "100"], perf, "");
        let group = run.hitch(json!({"cause": cause, "thread": thread, "function": function}));
        assert!(group["stack"].as_array().unwrap().contains(&json!(function)), "{group}");
        assert_eq!(group["system_call"] == "clock_nanosleep", cause == "blocked", "{group}");
    }
}

#[test]
fn in_c() {
    names_each_planted_function(&C, "", Perf::Allowed);
}

#[test]
fn in_cpp_where_perf_is_refused() {
    let host = built("c++", "stutters-cpp", &["-fomit-frame-pointer", "-x", "c++"]);
    names_each_planted_function(&host, "album::", Perf::Refused);
}

#[test]
fn in_rust() {
    let (host, mut rustc) = (scratch("stutters-rust"), Command::new("rustc"));
    rustc.args(["--edition=2024", "-Copt-level=2", "-Dwarnings"]).arg(source("stutters.rs"));
    output_of(rustc.arg("-o").arg(&host));
    names_each_planted_function(&host, "stutters::", Perf::Allowed);
}

#[test]
fn a_sleep_in_a_build_with_frame_pointers_gives_the_whole_stack() {
    let host = built("cc", "stutters-fp", &["-fno-omit-frame-pointer", "-no-pie"]);
    let group = Run::of(&host, "sleeps").hitch(json!({"function": "back_off"}));
    assert!(
        group["stack"]
            .as_array()
            .unwrap()
            .ends_with(&["back_off", "show_album", "main"].map(Value::from)),
        "{group}"
    );
}

#[test]
fn a_stripped_program_is_named_only_from_its_own_build() {
    let (symbols, others) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let stripped = scratch("album");
    output_of(Command::new("strip").arg(&*C).arg("-o").arg(&stripped));
    output_of(
        Command::new("objcopy")
            .arg("--only-keep-debug")
            .arg(&*C)
            .arg(symbols.path().join("any name")),
    );
    std::fs::copy(built("cc", "stutters-other", &["-O1"]), others.path().join("album")).unwrap();

    let mut run = Run::of(&stripped, "computes");
    let is_unnamed = |it: &&Value| {
        it["cause"] == "cpu" && it["function"].as_str().is_some_and(|it| it.starts_with("album+0x"))
    };
    run.summary_with(|summary| summary["hitches"].as_array()?.iter().find(is_unnamed).map(drop));
    let report = |folder: &Path| {
        let output = tilescope()
            .arg("report")
            .arg(run.path("run.tsc"))
            .arg("--symbols")
            .arg(folder)
            .output()
            .unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let text = wait_for("the capture", || {
        Some(report(symbols.path())).filter(|it| it.contains("CPU, in decode_cover, on thread gui"))
    });
    let calling_line = include_str!("hosts/stutters.c")
        .lines()
        .position(|it| it.ends_with("\"owns-sigurg\")) decode_cover();"))
        .unwrap()
        + 1;
    assert!(
        text.contains(&format!("show_album at {}:{calling_line}", source("stutters.c").display())),
        "{text}"
    );
    let text = report(others.path());
    assert!(text.contains("from another build") && !text.contains("decode_cover"), "{text}");
    assert!(report(&run.path("nowhere")).contains("cannot read the symbols in"));

    let mut export = tilescope();
    export.args(["export", "--what", "trace", "-o", "-", "--symbols"]).arg(symbols.path());
    let trace: Value = serde_json::from_str(&output_of(export.arg(run.path("run.tsc")))).unwrap();
    let mut hitches =
        trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["cat"] == "hitch");
    assert!(hitches.any(|it| it["args"]["function"] == "decode_cover"
        && it["args"]["function_share_pct"].as_u64() > Some(50)));
}

#[test]
fn a_poll_is_a_rest_in_the_event_loop_and_a_hitch_in_a_request() {
    let rests = Run::of(&C, "rests")
        .summary_with(|it| (it["idle_seconds"].as_f64()? > 2.0).then(|| it.clone()));
    assert!(
        rests["active_fps"].as_f64().unwrap() > 1.3 * rests["fps"].as_f64().unwrap(),
        "{rests}"
    );
    assert!(
        rests["hitches"].as_array().unwrap().iter().all(|it| it["cause"] != "blocked"),
        "{rests}"
    );

    let wanted = json!({"cause": "blocked", "function": "ask_server", "is_ongoing": false});
    assert!(
        Run::of(&C, "asks").hitch(wanted.clone())["file"].as_str().unwrap().starts_with("pipe:")
    );
    assert!(Run::of(&C, "asks-long").hitch(wanted)["worst_ms"].as_f64() > Some(3000.0));
}

#[test]
fn a_wait_for_a_lock_is_no_rest_though_its_holder_polls() {
    let group = Run::of(&C, "poller-holds-lock").hitch(json!({"function": "wait_for_events"}));
    assert_eq!((&group["cause"], &group["thread"]), (&json!("blocked"), &json!("loader")));
}

#[test]
fn an_app_that_sandboxes_itself_late_or_masks_its_signals_goes_on() {
    for (what, perf) in [("sandboxes-late", Perf::Allowed), ("masks-signals", Perf::Refused)] {
        let mut run = Run::start(&C, [what, "100"], perf, "");
        let frames = run.summary_with(|it| it["frames"].as_u64().filter(|frames| *frames > 200));
        assert_eq!(run.app.try_wait().unwrap(), None, "{what} after {frames} frames");
    }
}

#[test]
fn a_freeze_is_told_while_it_lasts_in_every_way() {
    let mut run =
        Run::start(&C, ["freezes", "100"], Perf::Allowed, "hitch_dir=saved,hitch_min_ms=1000");
    let group =
        run.hitch(json!({"cause": "blocked", "function": "read_playlist", "is_ongoing": true}));
    assert_eq!(
        (&group["system_call"], &group["file"]),
        (&json!("read"), &json!(run.path("playlist")))
    );

    let client = Client::connect(&Address::Unix(run.path("run.sock")), "", Wants::Batches).unwrap();
    let mut events = client.flat_map(|batch| batch.unwrap().events);
    assert!(events.find(|it| it.kind == EventKind::Freeze).unwrap().text.contains("read_playlist"));

    let saved = || {
        Vec::from_iter(
            run.path("saved").read_dir().into_iter().flatten().map(|it| it.unwrap().path()),
        )
    };
    let report = wait_for("the longer capture", || {
        let output = tilescope().args(["report", "--json"]).args(saved()).output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).ok()?;
        (report["hitches"][0]["worst_ms"].as_f64()? > 3000.0).then_some(report)
    });
    assert_eq!(report["hitches"][0]["function"], "read_playlist");

    run.app.kill().unwrap();
    let mut log = String::new();
    run.app.stderr.take().unwrap().read_to_string(&mut log).unwrap();
    assert!(
        log.contains("frozen") && log.contains("blocked, in read_playlist, on thread gui"),
        "{log}"
    );
}

#[test]
fn no_signal_is_used_unless_it_is_allowed_and_free() {
    for (what, settings, why) in [
        ("computes", "stacks=on", "set stacks=signal"),
        ("computes", "stacks=off", "set stacks=on"),
        ("owns-sigurg", "", "the app uses SIGURG"),
    ] {
        let mut run = Run::start(&C, [what, "100"], Perf::Refused, settings);
        let says_why =
            |it: &&Value| it["cause"] == "cpu" && it["evidence"].to_string().contains(why);
        let group = run
            .summary_with(|summary| summary["hitches"].as_array()?.iter().find(says_why).cloned());
        assert_eq!((&group["function"], &group["stack"]), (&Value::Null, &json!([])));
    }
}

/// The hitches are inside `dlopen`, `malloc` and `fork` too. `make soak-stacks` makes it long.
#[test]
fn constant_hitches_cause_no_eintr_and_no_deadlock() {
    let minutes = std::env::var("SOAK_MINUTES").map_or(0.2, |minutes| minutes.parse().unwrap());
    let seconds = (60.0f64 * minutes).to_string();
    let runs =
        [Perf::Allowed, Perf::Refused].map(|perf| Run::start(&C, ["churns", &seconds], perf, ""));
    std::thread::sleep(std::time::Duration::from_secs_f64(60.0 * minutes));
    for mut run in runs {
        let status = wait_for("the end", || run.app.try_wait().unwrap());
        assert!(status.success(), "{:?}", std::io::read_to_string(run.app.stderr.take().unwrap()));
        let batches = tilescope_sampler::capture::open(run.path("run.tsc")).unwrap();
        let samples = batches.flat_map(|batch| batch.thread_samples);
        let running =
            samples.filter(|it| it.system_call.is_empty() && !it.stack.is_empty()).count();
        println!("{running} samples of the running thread");
        assert!(running > 20);
    }
}
