//! `tilescope run --strict`, which stays as the app's parent to give a status of its own.

use std::io::IsTerminal as _;
use std::os::unix::process::ExitStatusExt as _;
use std::process::{Command, ExitCode};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;
use tilescope_sampler::run_watcher;

use super::watcher::{Until, Watch};

/// A status of the app's that is not 0 comes first.
pub fn run(app: &mut Command, watch: &Watch) -> std::io::Result<ExitCode> {
    let socket = run_watcher::listen(&watch.name)?;
    let mut child = app.spawn()?;
    let pid = Pid::from_child(&child);
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
    // A terminal sends these two to the app as well.
    let is_typed = |number| [SIGINT, SIGQUIT].contains(&number) && std::io::stdin().is_terminal();
    std::thread::spawn(move || {
        let passed =
            signals.forever().filter(|it| !is_typed(*it)).filter_map(Signal::from_named_raw);
        passed.for_each(|signal| _ = kill_process(pid, signal));
    });
    let heard = watch.follow(pid, &socket, Until::TheEnd);
    let status = child.wait()?;
    Ok(ExitCode::from(match status.code().or(status.signal().map(|it| 128 + it)) {
        Some(0) if heard.has_refusal => 2,
        Some(0) => u8::from(!heard.has_frames),
        code => code.unwrap_or(1) as u8,
    }))
}
