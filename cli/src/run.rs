//! `tilescope run`: starts an app with the injected library.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt as _;
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context as _, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::signal::*;
use signal_hook::iterator::{SignalsInfo, exfiltrator::WithOrigin};
use tilescope_sampler::diagnostics::warn;
use tilescope_sampler::settings::RUN_VARIABLE;

const LIBRARY: &str = "libtilescope_preload.so";
const NO_SWAP: &str = "the app ended without an EGL swap that we could see, so nothing was measured. \
    It may use GLX or Vulkan (for SDL2, set SDL_VIDEO_X11_FORCE_EGL=1), be linked statically, be \
    setuid, be built for another architecture, clear LD_PRELOAD, or leave the drawing to another process";

/// Run an unmodified EGL app with the overlay.
///
/// Under X11, Shift_R+F12 hides and shows it; `tilescope ctl` does so anywhere. Settings go in the
/// TILESCOPE variable.
#[derive(clap::Args)]
pub struct Arguments {
    /// The app and its arguments.
    #[arg(required = true, trailing_var_arg = true, value_name = "APP")]
    command: Vec<OsString>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let swap_flag = folder.path().join("swapped");
    // A sanitiser's runtime insists on being first, so what is there stays in front.
    let mut preload = std::env::var_os("LD_PRELOAD").unwrap_or_default();
    preload.extend((!preload.is_empty()).then(|| OsString::from(":")));
    preload.push(library()?);

    let app = &arguments.command[0];
    let spawned = Command::new(app)
        .args(&arguments.command[1..])
        .env("LD_PRELOAD", preload)
        .env(RUN_VARIABLE, &swap_flag)
        .spawn();
    let status = match spawned {
        Ok(child) => wait_and_pass_signals(child)?,
        Err(error) => {
            warn(format_args!("cannot run {}: {error}", app.display()));
            // As a shell does.
            return Ok(ExitCode::from(if error.kind() == std::io::ErrorKind::NotFound {
                127
            } else {
                126
            }));
        }
    };
    if !swap_flag.exists() {
        warn(format_args!("{NO_SWAP}"));
    }
    drop(folder);
    if let Some(signal) = status.signal() {
        // The app's core dump is the one to keep.
        let none = rustix::process::Rlimit { current: Some(0), maximum: Some(0) };
        let _ = rustix::process::setrlimit(rustix::process::Resource::Core, none);
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        return Ok(ExitCode::from(128 + signal as u8));
    }
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}

/// Beside this program, as cargo builds it, or in `../lib`, as it is installed.
fn library() -> Result<PathBuf> {
    let program = std::env::current_exe()?;
    let places: Vec<_> =
        [".", "../lib"].map(|folder| program.with_file_name(folder).join(LIBRARY)).into();
    let found = places.iter().find_map(|path| path.canonicalize().ok());
    let path = found
        .with_context(|| format!("cannot find {}; run `make install`", places[1].display()))?;
    let has_separator = path.as_os_str().as_encoded_bytes().iter().any(|byte| b" :".contains(byte));
    ensure!(
        !has_separator,
        "LD_PRELOAD cannot name {}: move it to a path with no space or colon",
        path.display()
    );
    Ok(path)
}

fn wait_and_pass_signals(mut child: std::process::Child) -> Result<ExitStatus> {
    // Registered after the spawn, so that a signal that we were told to ignore stays so in the app.
    let passed = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];
    let mut signals = SignalsInfo::<WithOrigin>::new(passed)?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        // The terminal sends its own signals to the app as well.
        for origin in signals.wait().filter(|it| it.signal != SIGCHLD && it.process.is_some()) {
            if let Some(signal) = Signal::from_named_raw(origin.signal) {
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}
