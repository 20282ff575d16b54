//! What the HUD adds to es2gears, beside what MangoHud adds. Both show their usual panel.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use tilescope_testkit::installed::{compile, scratch, shipped_library};
use tilescope_testkit::{
    Running, Xvfb, median, output_of, quantile, ratio_text, shuffled_rounds, spread_text,
};

const WARM_UP_S: u32 = 2;
const MIB: f64 = (1 << 20) as f64;
/// The history holds about two thirds as many.
const FRAMES_TO_FILL_HISTORY: u32 = 30_000;
/// glibc moves these with the sizes that it sees, so that an overlay's allocations would change
/// how often the driver's own memory is mapped and faulted in.
const MALLOC_THRESHOLDS: [(&str, &str); 2] =
    [("MALLOC_MMAP_THRESHOLD_", "4194304"), ("MALLOC_TRIM_THRESHOLD_", "8388608")];

/// What `tilescope run` sets. The window is so small that the HUD would otherwise be one line.
const SETTINGS: &str = "listen=auto,stacks=signal,hud=standard";

const BARE: usize = 0;
const TILESCOPE: usize = 1;

struct Run {
    process_cpu_ms_per_frame: f64,
    resident_mib: f64,
    thread_cpu_ms: Vec<f64>,
    wall_ms: Vec<f64>,
}

struct Rig {
    server: Xvfb,
    meter: PathBuf,
    injected: PathBuf,
}

impl Rig {
    /// Of all our threads, in an app that has drawn nothing for a while.
    fn idle_wake_ups_per_s(&self) -> f64 {
        const SECONDS: u64 = 10;
        let mut command = self.server.command("es2tri");
        command.env("LD_PRELOAD", &self.injected).env("XDG_RUNTIME_DIR", scratch(""));
        let app = Running::spawn(command.env("TILESCOPE", SETTINGS).stdout(Stdio::null()));
        let sleeps_after_a_while = || {
            std::thread::sleep(Duration::from_secs(SECONDS));
            let threads = std::fs::read_dir(format!("/proc/{}/task", app.id())).unwrap();
            let statuses =
                threads.map(|it| std::fs::read_to_string(it.unwrap().path().join("status")));
            let sleeps =
                statuses.flatten().filter(|it| it.starts_with("Name:\tts-")).map(|status| {
                    let count =
                        status.lines().find_map(|it| it.strip_prefix("voluntary_ctxt_switches:"));
                    count.unwrap().trim().parse::<f64>().unwrap()
                });
            sleeps.reduce(|a, b| a + b).expect("Tilescope has not started")
        };
        let before = sleeps_after_a_while();
        (sleeps_after_a_while() - before) / SECONDS as f64
    }

    fn run(&self, overlay: usize, frames: u32, fps: u32) -> Run {
        let meter = self.meter.display();
        let (words, preload) = match overlay {
            BARE => ("es2gears_x11", meter.to_string()),
            TILESCOPE => ("es2gears_x11", format!("{meter}:{}", self.injected.display())),
            _ => ("mangohud --dlsym es2gears_x11", meter.to_string()),
        };
        let output = output_of(
            (self.server.command("env").args(words.split(' ')))
                .envs(MALLOC_THRESHOLDS)
                .env("LD_PRELOAD", preload)
                .env("METER", format!("{WARM_UP_S} {frames} {fps}"))
                .env("TILESCOPE", SETTINGS)
                // Neither the user's settings for MangoHud nor the user's sockets are touched.
                .envs(["HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"].map(|it| (it, scratch(""))))
                .env_remove("MANGOHUD_CONFIG"),
        );
        let mut rows = output.lines().filter_map(|line| {
            let (first, second) = line.strip_prefix("meter ")?.split_once(' ')?;
            Some((first.parse::<f64>().ok()?, second.parse::<f64>().ok()?))
        });
        let (process_cpu_ns, resident_bytes) = rows.next().expect("the meter saw no frames");
        let (thread_cpu_ms, wall_ms) = rows.map(|(cpu, wall)| (cpu / 1e6, wall / 1e6)).unzip();
        Run {
            process_cpu_ms_per_frame: process_cpu_ns / 1e6 / f64::from(frames),
            resident_mib: resident_bytes / MIB,
            thread_cpu_ms,
            wall_ms,
        }
    }
}

/// Each overlay's run less the bare one of its round, then the median over the rounds.
fn print(what: &str, unit: &str, runs: &[Vec<Run>; 3], figure: impl Fn(&Run) -> f64) {
    let added = |with: &[Run]| {
        Vec::from_iter(with.iter().zip(&runs[BARE]).map(|(with, bare)| figure(with) - figure(bare)))
    };
    let bare = median(runs[BARE].iter().map(&figure).collect());
    let ratio = ratio_text(&added(&runs[1]), &added(&runs[2]));
    let (ours, theirs) = (median(added(&runs[1])), median(added(&runs[2])));
    println!("| {what} | {bare:.2} {unit} | {ours:+.2} | {theirs:+.2} | {ratio} |");
}

fn print_cpu(pace: &str, runs: &[Vec<Run>; 3]) {
    let mean = |all: &[f64]| all.iter().sum::<f64>() / all.len() as f64;
    print(&format!("Render thread's CPU a frame, {pace}"), "ms", runs, |it| {
        mean(&it.thread_cpu_ms)
    });
    print(&format!("Process's CPU a frame, {pace}"), "ms", runs, |it| it.process_cpu_ms_per_frame);
}

fn main() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/overlays/meter.c");
    let rig = Rig {
        server: Xvfb::start([640, 480]),
        meter: compile(&source, "meter.so", &["-O2", "-shared", "-fPIC", "-ldl"].map(String::from)),
        injected: shipped_library("libtilescope_preload.so", "libtilescope_preload.so"),
    };
    let is_wanted = |part: &str| {
        let mut named = std::env::args().skip(1).filter(|word| !word.starts_with('-')).peekable();
        named.peek().is_none() || named.any(|word| word == part)
    };
    println!("\n| es2gears | Bare | Tilescope | MangoHud | Ratio |\n|---|---|---|---|---|");
    if is_wanted("unpaced") {
        print_cpu("unpaced", &shuffled_rounds(9, |overlay| rig.run(overlay, 1500, 0)));
    }
    if is_wanted("paced") {
        let runs = shuffled_rounds(7, |overlay| rig.run(overlay, 600, 60));
        print_cpu("60 FPS", &runs);
        print("Render thread's CPU, p99, 60 FPS", "ms", &runs, |it| {
            quantile(it.thread_cpu_ms.clone(), 0.99)
        });
        print("Render thread's time, p99, 60 FPS", "ms", &runs, |it| {
            quantile(it.wall_ms.clone(), 0.99)
        });
    }
    if is_wanted("memory") {
        let runs = shuffled_rounds(5, |overlay| rig.run(overlay, FRAMES_TO_FILL_HISTORY, 0));
        print("Resident memory, history full", "MiB", &runs, |it| it.resident_mib);
    }

    if is_wanted("idle") {
        let rates = Vec::from_iter((0..5).map(|_| rig.idle_wake_ups_per_s()));
        println!("\nWake-ups a second in an idle app: {}", spread_text(rates));
    }

    let library = shipped_library("libtilescope_c.so", "libtilescope.so.1");
    output_of(Command::new("strip").arg(&library));
    println!(
        "\n`libtilescope.so`, stripped: {:.2} MB",
        library.metadata().unwrap().len() as f64 / 1e6
    );
}
