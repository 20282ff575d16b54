//! What an explanation says that a program costs, against what leaving it out really saves.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use tilescope_testkit::{Running, installed, output_of};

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
    println!("\n| App | Explanation | Error | Really saved | Ratio |\n|---|---|---|---|---|");
    for mode in ["flat", "paced"].repeat(3) {
        let (before_ms, mut command) = (saving_ms(), host(mode));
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
        println!(
            "| {mode} | {} | {error_ms:.2} ms | {real_ms:.2} ms | {:.2} |",
            found["sentence"],
            ms / real_ms
        );
    }
}
