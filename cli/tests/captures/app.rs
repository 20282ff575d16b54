//! A small app in a process of its own, which is this test program run again.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use tilescope_sampler::recording::{self, Block, FrameRecorder, FrameWork};
use tilescope_sampler::tunables::Tunable;
use tilescope_sampler::{clock, session};
use tilescope_testkit::Running;

const MARKER: &str = "TILESCOPE_TEST_APP";

/// In the child this never returns, so call it before anything that should happen once.
pub fn become_app_in_child() {
    if std::env::var_os(MARKER).is_none() {
        return;
    }
    let (quit, level) = (Tunable::bool("quit", false), Tunable::int("level", 1, -5..=5));
    session::start(Default::default());
    let mut frames = FrameRecorder::default();
    while !quit.get() {
        let _block = Block::begin("sleep");
        recording::counter("level", level.get() as f64, "");
        (0..if level.get() == 5 { 100 } else { 0 })
            .for_each(|it| recording::counter(&format!("\"{it}\"\\\n"), 1.0, "MB"));
        std::thread::sleep(Duration::from_millis(5));
        frames.present(clock::now_ns(), FrameWork::default());
    }
    std::process::exit(0);
}

pub fn start(folder: &Path, settings: &str) -> Running {
    let mut app = Command::new(std::env::current_exe().unwrap());
    app.args([std::thread::current().name().unwrap(), "--exact"]).current_dir(folder);
    app.env(MARKER, "1").env("TILESCOPE", settings).env("XDG_RUNTIME_DIR", folder);
    Running::spawn(app.stdout(Stdio::null()))
}
