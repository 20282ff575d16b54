//! `tilescope run`: becomes an app, with the injected library.

mod diagnosis;
mod inherited;
mod strict;
mod watcher;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{BufReader, Read as _};
use std::os::unix::process::CommandExt as _;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::Value;
use tilescope_sampler::diagnostics::warn;
use tilescope_sampler::run_watcher::News;
use tilescope_sampler::settings::{self, Config, Setting};
use tilescope_sampler::{capture, run_watcher};
use watcher::Watch;

const LIBRARY: &str = "libtilescope_preload.so";

/// Run an unmodified EGL or GLX app with the overlay.
///
/// Shift_R+F11, or a press held on the HUD for a second, opens the full view. Shift_R+F12 hides and
/// shows the overlay. `tilescope ctl` does both from outside.
#[derive(clap::Args)]
pub struct Arguments {
    /// A setting. It may be given many times, and overrides the TILESCOPE variable.
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = list_entry)]
    settings: Vec<String>,
    /// For scripts: stay as the app's parent, and exit with 1 if it showed no frame, or with 2 if a
    /// setting was refused or could not be carried out.
    #[arg(long)]
    strict: bool,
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
    let mut list = Vec::from_iter(arguments.shader_statistics.then(|| "shaders=on".into()));
    list.extend(std::env::var_os(settings::VARIABLE));
    list.extend(arguments.settings.iter().map(OsString::from));
    let list = list.join(OsStr::new(","));
    app.envs((!list.is_empty()).then_some((settings::VARIABLE, &list)));
    let parsed = Vec::from_iter(settings::parse_list(&list.to_string_lossy()));
    if let Some(Err(error)) = parsed.iter().find(|it| it.is_err() && arguments.strict) {
        bail!("in {}: {error}", settings::VARIABLE);
    }
    let config = Config::with(&Vec::from_iter(parsed.into_iter().flatten()));
    if arguments.shader_statistics {
        ask_for_shader_statistics(&mut app);
    }
    retire_old_results(&config);
    inherited::pass_on(&mut app);
    // That of a `run` around this one would wait in vain.
    run_watcher::tell(News::AllIsWell);
    let watch = Watch::new(program, &config);
    app.env(run_watcher::VARIABLE, &watch.name);
    let error = if arguments.strict {
        match strict::run(&mut app, &watch) {
            Ok(status) => return Ok(status),
            Err(error) => error,
        }
    } else {
        watch.leave_behind();
        app.exec()
    };
    run_watcher::tell_named(&watch.name, News::AllIsWell);
    warn(format_args!("cannot run {}: {error}", program.display()));
    // As a shell does.
    Ok(ExitCode::from(if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 }))
}

/// Checks a setting, and quotes its value for the variable.
fn list_entry(typed: &str) -> Result<String> {
    let (key, value) = typed.split_once('=').context("write it as KEY=VALUE")?;
    let setting = Setting::parse(key, value)?;
    let forms =
        [format!("{key}={value}"), format!("{key}=\"{value}\""), format!("{key}='{value}'")];
    let is_read_back = |entry: &String| settings::parse_list(entry).eq([Ok(setting.clone())]);
    forms.into_iter().find(is_read_back).context("a value cannot hold both kinds of quote")
}

/// An app that never draws would leave those of its last run in place. It reports any failure here.
fn retire_old_results(config: &Config) {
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
    if let Some(path) = config.summary.clone().filter(is_summary) {
        let _ = File::create(path);
    }
}

fn ask_for_shader_statistics(app: &mut Command) {
    app.env("MESA_SHADER_CACHE_DISABLE", "true");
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
