//! `tilescope run`: becomes an app, with the injected library.

mod inherited;
mod watcher;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{BufReader, Read as _};
use std::os::unix::process::CommandExt as _;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;
use tilescope_sampler::diagnostics::warn;
use tilescope_sampler::settings::Config;
use tilescope_sampler::{capture, run_watcher};

const LIBRARY: &str = "libtilescope_preload.so";

/// Run an unmodified EGL app with the overlay.
///
/// Under X11, Shift_R+F12 hides and shows it; `tilescope ctl` does so anywhere. Settings go in the
/// TILESCOPE variable.
#[derive(clap::Args)]
pub struct Arguments {
    /// Have Mesa compile each shader afresh and give its statistics, and keep the GLSL.
    #[arg(long)]
    shader_statistics: bool,
    /// The app and its arguments.
    #[arg(required = true, trailing_var_arg = true, value_name = "APP")]
    command: Vec<OsString>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let program = &arguments.command[0];
    let mut app = Command::new(program);
    app.args(&arguments.command[1..]);
    put_first(&mut app, "LD_PRELOAD", library()?.as_os_str(), ":");
    // AddressSanitizer insists on being loaded first, in case another library replaces `malloc`.
    put_first(&mut app, "ASAN_OPTIONS", "verify_asan_link_order=0".as_ref(), ":");
    if arguments.shader_statistics {
        ask_for_shader_statistics(&mut app);
    }
    retire_old_results();
    inherited::pass_on(&mut app);
    // That of a `run` around this one would wait in vain.
    run_watcher::dismiss();
    let watcher = watcher::start();

    let error = app.env(run_watcher::VARIABLE, &watcher).exec();
    run_watcher::dismiss_named(&watcher);
    warn(format_args!("cannot run {}: {error}", program.display()));
    // As a shell does.
    Ok(ExitCode::from(if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 }))
}

/// An app that never draws would leave those of its last run in place. It reports any failure here.
fn retire_old_results() {
    let config = Config::from_environment();
    if let Some(path) = &config.record {
        let _ = capture::set_aside(&capture::behind_link(path), config.record_keep_runs);
    }
    let is_summary = |path: &PathBuf| {
        let json = path.is_file().then(|| File::open(path).map(BufReader::new).ok()).flatten();
        let json =
            json.and_then(|file| serde_json::from_reader::<_, Value>(file.take(64 << 20)).ok());
        json.is_some_and(|json| {
            json.get("dropped_events").is_some() && json.get("frame_ms").is_some()
        })
    };
    if let Some(path) = config.summary.filter(is_summary) {
        let _ = File::create(path);
    }
}

fn ask_for_shader_statistics(app: &mut Command) {
    app.env("MESA_SHADER_CACHE_DISABLE", "true");
    put_first(app, "TILESCOPE", "shaders=on".as_ref(), ",");
    for variable in ["VC4_DEBUG", "FD_MESA_DEBUG", "ETNA_MESA_DEBUG"] {
        put_first(app, variable, "shaderdb".as_ref(), ",");
    }
}

/// Adds to a variable that is a list.
fn put_first(app: &mut Command, variable: &str, item: &OsStr, separator: &str) {
    let mut list = item.to_owned();
    if let Some(others) = std::env::var_os(variable).filter(|it| !it.is_empty()) {
        list.extend([separator.into(), others]);
    }
    app.env(variable, list);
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
