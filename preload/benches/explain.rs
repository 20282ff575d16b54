//! What an explanation says that a program costs, against what leaving it out really saves.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use tilescope_testkit::{Running, installed, median, output_of, shuffled_rounds, spread_text};

const ROUNDS: usize = 5;
const MODES: [&str; 2] = ["flat", "paced"];

fn main() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hosts/programs.c");
    let app = installed::compile(&source, "programs", &["-lEGL".into(), "-lGLESv2".into()]);
    let library = installed::shipped_library("libtilescope_preload.so", "libtilescope_preload.so");
    let (summary, host) = (installed::scratch("summary.json"), |mode| {
        let mut command = Command::new(&app);
        command.arg(mode).env("EGL_PLATFORM", "surfaceless");
        command
    });
    let saving_ms = || output_of(&mut host("saving")).trim().parse::<f64>().unwrap();
    let rounds: [_; 2] = shuffled_rounds(ROUNDS, |which| {
        let (before_ms, mut command) = (saving_ms(), host(MODES[which]));
        command.env("TILESCOPE", format!("explain_after_s=0.5,summary={}", summary.display()));
        let mut run = Running::spawn(
            command.env("LD_PRELOAD", &library).stdin(Stdio::piped()).stdout(Stdio::null()),
        );
        std::thread::sleep(Duration::from_secs(11));
        run.wait().unwrap();
        let real_ms = (before_ms + saving_ms()) / 2.0;
        let found = &serde_json::from_slice::<Value>(&std::fs::read(&summary).unwrap()).unwrap()["explanation"];
        let [ms, error_ms] =
            ["ms", "error_ms"].map(|key| found["programs"][0][key].as_f64().unwrap());
        [ms / real_ms, real_ms, error_ms]
    });
    println!("\n| The host runs | Explanation ÷ real saving | Really saved | Stated error, ms |");
    println!("|---|---|---|---|");
    for (mode, runs) in MODES.into_iter().zip(rounds) {
        let column = |index: usize| Vec::from_iter(runs.iter().map(|run| run[index]));
        let (ratio, errors) = (spread_text(column(0)), spread_text(column(2)));
        println!("| {mode} | {ratio} | {:.1} ms | {errors} |", median(column(1)));
    }
}
