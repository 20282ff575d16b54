//! The command on a stored summary, and on what users type. An input's first line is one argument's
//! value, and the rest is the summary.

#![no_main]

use std::sync::LazyLock;

use clap::Parser as _;

const CAPTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../released/de5d0f1/run.tsc");
const SEED: &str = include_str!("../seeds/command.txt");

/// A fuzzer never drops statics, so `scripts/fuzz` clears the temporary folder.
static FOLDER: LazyLock<std::path::PathBuf> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap().keep();
    std::fs::write(folder.join("clean.json"), SEED.lines().nth(1).unwrap()).unwrap();
    folder
});

fn run(words: &[&str]) {
    if let Ok(arguments) =
        tilescope_cli::Arguments::try_parse_from([&["tilescope"], words].concat())
    {
        tilescope_cli::run(arguments);
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((typed, summary)) = text.split_once('\n') else { return };
    let [clean, changed, page] =
        ["clean.json", "changed.json", "page.html"].map(|it| FOLDER.join(it).display().to_string());
    if summary.trim().is_empty() {
        for flag in ["--max", "--from"] {
            run(&["report", CAPTURE, &format!("{flag}={typed}")]);
        }
        return;
    }
    std::fs::write(&changed, summary).unwrap();
    run(&["compare", &clean, &changed, "--html", &page]);
    run(&["compare", &changed, &clean, "--json", &format!("--fail-if-worse={typed}")]);
});
