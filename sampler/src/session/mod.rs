//! The process's one running sampler, and the calls that steer it from any thread.

mod builder;
pub(crate) mod feed;
mod ids;
mod outputs;
mod sampler;
mod summary_file;

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};
use std::sync::{Arc, Mutex, Once, PoisonError, TryLockError};
use std::time::Duration;

use arc_swap::ArcSwapOption;
pub use builder::BatchBuilder;
pub(crate) use builder::OVERFLOW_NAME;
pub use feed::Feed;
pub(crate) use outputs::Outcome;
pub(crate) use sampler::Controls;
pub use sampler::{Command, Options, Sampler};

use crate::analysis::{Figures, Summary};
use crate::display::Display;
use crate::settings::{self, DriverCalls, Setting, SettingError, Settings};
use crate::{COMPILED_IN, clock, diagnostics, os, recording};

/// How long a caller waits for the sampler before going on without it.
pub const PATIENCE: Duration = Duration::from_secs(3);

static CURRENT: ArcSwapOption<Sampler> = ArcSwapOption::const_empty();
/// Orders starts and shutdowns.
static LIFECYCLE: Mutex<()> = Mutex::new(());
static STARTS: AtomicU32 = AtomicU32::new(0);
/// `GL_RENDERER` and `GL_VERSION`. A context states them once, and may outlive a sampler.
static RENDERER: ArcSwapOption<[String; 2]> = ArcSwapOption::const_empty();
/// A forked child has none of our threads, and our locks may be held for ever in it.
static FORKED: AtomicBool = AtomicBool::new(false);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static KEEPS_SHADERS: AtomicBool = AtomicBool::new(false);
static TIMES_GPU_BLOCKS: AtomicBool = AtomicBool::new(false);
static DRIVER_CALLS: AtomicU8 = AtomicU8::new(DriverCalls::Expensive as u8);

/// Starts sampling. Returns false, and changes nothing, if it has started already or cannot start.
///
/// Making an overlay starts it with the defaults, so call this first to choose settings, or to
/// sample with no overlay.
pub fn start(settings: Settings) -> bool {
    if !COMPILED_IN || FORKED.load(Relaxed) {
        return false;
    }
    let _lifecycle = LIFECYCLE.lock().unwrap_or_else(PoisonError::into_inner);
    if current().is_some() {
        return false;
    }
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(|| os::on_exit_and_fork(at_exit, in_forked_child));
    os::dismiss_injected_copy(&raw const CURRENT as _);
    clock::choose_ticks();

    let settings = settings::resolve(settings);
    settings.iter().for_each(apply_to_process);
    match Sampler::start(Options { settings, in_app: true, ..Options::default() }) {
        Ok(sampler) => {
            CURRENT.store(Some(Arc::new(sampler)));
            STARTS.fetch_add(1, SeqCst);
            send_renderer();
            recording::set_sampling(true);
            true
        }
        Err(error) => {
            diagnostics::warn(format_args!("cannot start sampling: {error}"));
            false
        }
    }
}

/// Stops sampling and finishes the files that were asked for. This also happens at exit.
pub fn shutdown() {
    if COMPILED_IN && !FORKED.load(Relaxed) {
        let _lifecycle = LIFECYCLE.lock().unwrap_or_else(PoisonError::into_inner);
        stop();
    }
}

fn stop() {
    recording::set_sampling(false);
    if let Some(sampler) = CURRENT.swap(None) {
        sampler.stop();
    }
}

/// Whether the process has called `exit`. Its other threads may still be recording.
pub fn is_exiting() -> bool {
    IS_EXITING.load(SeqCst)
}

extern "C" fn at_exit() {
    IS_EXITING.store(true, SeqCst);
    if FORKED.load(Relaxed) {
        return;
    }
    // A signal handler may have called `exit` while this very thread holds the lock.
    let lifecycle = LIFECYCLE.try_lock();
    if !matches!(lifecycle, Err(TryLockError::WouldBlock)) {
        diagnostics::contain("the shutdown", stop);
    }
}

extern "C" fn toggle_on_signal(_: i32) {
    crate::display::toggle();
}

extern "C" fn in_forked_child() {
    FORKED.store(true, Relaxed);
    recording::set_sampling(false);
}

#[inline]
pub fn is_forked_child() -> bool {
    FORKED.load(Relaxed)
}

pub fn current() -> Option<Arc<Sampler>> {
    if COMPILED_IN && !FORKED.load(Relaxed) { CURRENT.load_full() } else { None }
}

/// Passes a command to the running sampler without waiting. Returns whether it was taken.
pub fn send(command: Command) -> bool {
    current().is_some_and(|sampler| sampler.send(command))
}

/// Differs for each sampler of the process. A new one knows nothing that was sent to the last.
pub fn run_number() -> u32 {
    STARTS.load(SeqCst)
}

/// Tells this sampler, and every later one, what the app renders with.
pub fn set_renderer(gl_renderer: String, gl_version: String) {
    RENDERER.store(Some(Arc::new([gl_renderer, gl_version])));
    send_renderer();
}

fn send_renderer() {
    if let Some([gl_renderer, gl_version]) = RENDERER.load().as_deref().cloned() {
        send(Command::Renderer { gl_renderer, gl_version });
    }
}

/// Changes one setting while running. The keys and values are those of [`Settings`].
///
/// Only `record` and `listen` wait, for at most 3 s, to say whether the file or socket opened.
pub fn set(key: &str, value: impl ToString) -> Result<(), SettingError> {
    let setting = Setting::parse(key, &value.to_string())?;
    match current() {
        Some(sampler) => sampler.change(setting),
        None if !COMPILED_IN => Ok(()),
        None => Err(SettingError(format!("cannot set {key}: Tilescope is not running"))),
    }
}

/// The part of a setting that the app's threads read directly.
pub fn apply_to_process(setting: &Setting) {
    Display::update(|display| setting.apply_to(display));
    match *setting {
        Setting::Shaders(on) => KEEPS_SHADERS.store(on, Relaxed),
        Setting::GpuBlocks(on) => TIMES_GPU_BLOCKS.store(on, Relaxed),
        Setting::Groups(ref path) => crate::groups::choose_file(path),
        Setting::ToggleSignal(number) => os::on_signal(number, toggle_on_signal),
        Setting::Blocks(on) => recording::set_recording(on),
        Setting::DriverCalls(which) => DRIVER_CALLS.store(which as u8, Relaxed),
        _ => {}
    }
}

/// Whether the GLSL of linked programs is recorded.
pub fn keeps_shaders() -> bool {
    KEEPS_SHADERS.load(Relaxed)
}

#[inline]
pub fn times_gpu_blocks() -> bool {
    TIMES_GPU_BLOCKS.load(Relaxed)
}

#[inline]
pub fn driver_calls() -> DriverCalls {
    match DRIVER_CALLS.load(Relaxed) {
        0 => DriverCalls::Off,
        1 => DriverCalls::Expensive,
        _ => DriverCalls::All,
    }
}

/// The figures as of the last period, also while the overlay is hidden. This never waits.
pub fn figures() -> Arc<Figures> {
    current().map(|sampler| sampler.figures()).unwrap_or_default()
}

/// The summary of the whole run up to now, or `None` if sampling is off.
///
/// This waits a few milliseconds for the sampler, so it is not for every frame.
pub fn summary() -> Option<Summary> {
    current()?.summary()
}

/// Starts the window of the live frame statistics again. The summary keeps the whole run.
pub fn reset_statistics() {
    send(Command::ResetStatistics(clock::now_ns()));
}
