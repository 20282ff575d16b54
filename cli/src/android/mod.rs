//! `tilescope android`: puts the layer into an app through adb, and takes it out again.

mod adb;
mod changes;

use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tilescope_sampler::android::{self, LAYER_FILE, MAX_PROPERTY_BYTES, PACKAGE_KEY, SUMMARY_FILE};
use tilescope_sampler::diagnostics::{printable, warn};
use tilescope_sampler::settings::Setting;
use tilescope_sampler::staging;

use self::adb::Device;
use self::changes::{Changes, STAGED_LAYER};

/// Android 10 brought GLES layers.
const FIRST_API_WITH_LAYERS: u32 = 29;

/// Restart a debuggable Android app with the overlay, through adb
///
/// It prints the port for `tilescope view`, `ctl` and `explain`. Ctrl-C stops the app, and puts the
/// device back as it was.
#[derive(clap::Args)]
pub struct Arguments {
    /// The app's package name, such as com.example.game
    #[arg(required_unless_present = "undo", value_parser = package_name)]
    package: Option<String>,
    /// Only put back what a run that was cut off has left on the device
    #[arg(long, conflicts_with_all = ["settings", "linked", "summary"])]
    undo: bool,
    /// The device, if adb sees several [default: the ANDROID_SERIAL variable]
    #[arg(long, short)]
    serial: Option<String>,
    /// A setting. It may be given many times
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = property)]
    settings: Vec<(String, String)>,
    /// The port on this machine that leads to the app [default: a free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Save the run's summary here at the end
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// The app has Tilescope in it, and needs no layer
    #[arg(long)]
    linked: bool,
    /// The folder with a layer for each ABI [default: where `make android` or `make install` put it]
    #[arg(long, value_name = "DIR")]
    layers: Option<PathBuf>,
}

fn package_name(typed: &str) -> Result<String> {
    // As `pm list packages` prints it.
    let name = typed.trim().trim_start_matches("package:");
    let is_part = |part: &str| {
        part.starts_with(|it: char| it.is_ascii_alphabetic())
            && part.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    ensure!(name.split('.').all(is_part), "a package name has only letters, digits, _ and dots");
    ensure!(name.len() <= MAX_PROPERTY_BYTES, "it is longer than {MAX_PROPERTY_BYTES} bytes");
    Ok(name.into())
}

fn property(typed: &str) -> Result<(String, String)> {
    let (key, value) = typed.split_once('=').context("write it as KEY=VALUE")?;
    let key = Setting::parse(key, value)?.key();
    ensure!(key != "listen", "this command sets listen itself; --port chooses the port");
    ensure!(value.len() <= MAX_PROPERTY_BYTES, "Android allows a value {MAX_PROPERTY_BYTES} bytes");
    Ok((key.into(), value.into()))
}

fn say(text: &str) {
    // The terminal may be gone, and the device must still be put back.
    let _ = writeln!(std::io::stdout(), "{}", printable(text));
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let serial = arguments.serial.clone().or_else(|| std::env::var("ANDROID_SERIAL").ok());
    let device = Device::choose(serial.as_deref().filter(|it| !it.is_empty()))?;
    let Some(package) = arguments.package.as_deref().filter(|_| !arguments.undo) else {
        let was_changed = changes::undo(&device)?;
        say(if was_changed { "The device is as it was." } else { "There was nothing to undo." });
        return Ok(ExitCode::SUCCESS);
    };
    if !arguments.linked || arguments.summary.is_some() {
        require_debuggable(&device, package)?;
    } else if !device.shell(&["pm", "path", package]).is_ok_and(|it| it.contains("package:")) {
        return Err(not_installed(package));
    }
    if let Some(file) = &arguments.summary {
        try_writing(file).with_context(|| format!("cannot write {}", file.display()))?;
    }
    let layer = (!arguments.linked).then(|| find_layer(&device, package, arguments)).transpose()?;
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    // A second Ctrl-C gets out of an adb that hangs.
    let was_interrupted = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_shutdown(SIGINT, 130, Arc::clone(&was_interrupted))?;
    signal_hook::flag::register(SIGINT, was_interrupted)?;

    if changes::undo(&device).context("cannot undo what an earlier run has left")? {
        say("An earlier run's changes to the device have been undone.");
    }
    let result = set_up(&device, package, layer, arguments).and_then(|()| {
        if signals.pending().next().is_some() {
            return Ok(());
        }
        profile(&device, package, arguments, &mut signals)
    });
    if changes::is_taken_over(&device) {
        say("A later run has taken the device over, and will put it back.");
        return result.map(|()| ExitCode::SUCCESS);
    }
    match changes::undo(&device) {
        Ok(_) => say("The device is as it was."),
        Err(error) => {
            result.inspect_err(|first| warn(format_args!("{first:#}"))).ok();
            bail!("cannot put the device back ({error:#}); run `tilescope android --undo` later")
        }
    }
    result.map(|()| ExitCode::SUCCESS)
}

fn not_installed(package: &str) -> anyhow::Error {
    anyhow!("{package} is not installed; `adb shell pm list packages -3` lists the apps")
}

fn require_debuggable(device: &Device, package: &str) -> Result<()> {
    device.shell(&["run-as", package, "true"]).map(drop).map_err(|error| match error.to_string() {
        why if why.contains("not debuggable") => anyhow!(
            "{package} is not debuggable; install a debug build, or one with android:debuggable=\"true\""
        ),
        why if why.contains("unknown") => not_installed(package),
        _ => error.context(format!("cannot act as {package}")),
    })
}

fn find_layer(device: &Device, package: &str, arguments: &Arguments) -> Result<PathBuf> {
    let api = device.shell(&["getprop", "ro.build.version.sdk"])?;
    ensure!(
        api.parse().is_ok_and(|api: u32| api >= FIRST_API_WITH_LAYERS),
        "layers need Android 10 (API {FIRST_API_WITH_LAYERS}), and this device has API {api}; \
         add Tilescope to the app, and use --linked"
    );
    // An app with no native code has none of its own.
    let details = device.shell(&["dumpsys", "package", package])?;
    let abi = match details.lines().find_map(|line| line.trim().strip_prefix("primaryCpuAbi=")) {
        Some("null") | None => device.shell(&["getprop", "ro.product.cpu.abi"])?,
        Some("armeabi") => "armeabi-v7a".into(),
        Some(abi) => abi.into(),
    };
    let program = std::env::current_exe()?;
    let usual = ["../share/tilescope/android", "../android"].map(|it| program.with_file_name(it));
    let folders = arguments.layers.as_ref().map_or(&usual[..], std::slice::from_ref);
    let files = Vec::from_iter(folders.iter().map(|it| it.join(&abi).join(LAYER_FILE)));
    files.iter().find(|file| file.is_file()).cloned().with_context(|| {
        format!(
            "there is no layer for {abi} at {}; `make android` builds it for arm64-v8a, armeabi-v7a and x86_64",
            files[0].display()
        )
    })
}

fn set_up(
    device: &Device,
    package: &str,
    layer: Option<PathBuf>,
    arguments: &Arguments,
) -> Result<()> {
    let mut changes = Changes::of_app(package)?;
    // The package comes first, or the rest would be for every app for a moment.
    let own = [(PACKAGE_KEY, package), ("listen", "auto")];
    let given = arguments.settings.iter().map(|(key, value)| (&key[..], &value[..]));
    let summary = arguments.summary.as_ref().map(|_| ("summary", SUMMARY_FILE));
    for (key, value) in own.into_iter().chain(given).chain(summary) {
        changes.set_property(device, key, value)?;
    }
    if layer.is_some() {
        changes.enable_layer(device, package)?;
    }
    changes.store_way_back(device)?;
    if let Some(layer) = layer {
        let push = ["push".as_ref(), layer.as_os_str(), STAGED_LAYER.as_ref()];
        device.adb(&push).context("cannot copy the layer to the device")?;
    }
    changes.make(device)
}

fn profile(
    device: &Device,
    package: &str,
    arguments: &Arguments,
    signals: &mut Signals,
) -> Result<()> {
    let socket = format!("localabstract:{}", android::socket_name(package));
    let chosen = device
        .adb(&["forward", "--no-rebind", &format!("tcp:{}", arguments.port), &socket])
        .context("cannot forward the app's socket")?;
    let port = if arguments.port == 0 { chosen } else { arguments.port.to_string() };
    // Layers and settings are read only when an app starts.
    let stop = || device.shell(&["am", "force-stop", package]);
    stop()?;
    let summary_on_device = format!("cache/{SUMMARY_FILE}");
    if arguments.summary.is_some() {
        device.shell(&["run-as", package, "rm", "-f", &summary_on_device])?;
    }
    match launch(device, package) {
        Ok(()) => say(&format!("Started {package} on {}.", device.serial)),
        Err(error) => {
            say(&format!("Open {package} on the device; it did not start by itself: {error}"))
        }
    }
    say(&format!(
        "Once it draws, use `tilescope view :{port}`, or give :{port} to ctl or explain."
    ));
    say(
        "`adb logcat -s tilescope` shows its messages, if the port does not answer. Press Ctrl-C to stop.",
    );
    signals.forever().next();
    if changes::is_taken_over(device) {
        ensure!(arguments.summary.is_none(), "there is no summary, as a later run stopped the app");
        return Ok(());
    }
    if let Some(file) = &arguments.summary {
        let json = device.shell(&["run-as", package, "cat", &summary_on_device]);
        let json = json.context("the app has written no summary; it may have drawn no frame")?;
        std::fs::write(file, json + "\n").with_context(|| {
            format!("cannot write {}; the app still has {summary_on_device}", file.display())
        })?;
    }
    Ok(())
}

/// So that a wrong path is found before the run, and not after it.
fn try_writing(file: &Path) -> Result<()> {
    let existing = file.metadata().ok();
    ensure!(!existing.as_ref().is_some_and(|it| it.is_dir()), "it is a folder");
    // A pipe or a terminal has no folder to try.
    if existing.is_none_or(|it| it.is_file()) {
        staging::file_beside(&staging::destination(file)?, None)?;
    }
    Ok(())
}

fn launch(device: &Device, package: &str) -> Result<()> {
    const LAUNCHER: &str = "android.intent.category.LAUNCHER";
    let found = device.shell(&[
        "cmd",
        "package",
        "resolve-activity",
        "--brief",
        "-c",
        LAUNCHER,
        package,
    ])?;
    let activity = found.lines().last().filter(|it| it.contains('/'));
    let activity = activity.context("it has no launcher activity")?.trim();
    device.shell(&["am", "start", "-n", activity]).map(drop)
}
