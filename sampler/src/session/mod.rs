//! The process's one running session, and the calls that steer it from any thread.

mod controls;
mod explanations;
mod feed;
mod flight;
mod freezes;
mod host;
mod in_process;
mod inspections;
mod origin;
mod outputs;
mod pace;
mod pvrtune;
mod recorder;
mod requests;
mod rewritten;
mod sampler;
mod server;
mod worker;

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, TryLockError};
use std::time::Duration;

use arc_swap::ArcSwapOption;
pub use controls::Command;
pub use feed::{Delivery, Feed};
pub use flight::FlightRecorder;
pub use inspections::submit_inspection;
pub use sampler::{Options, Sampler};

use crate::analysis::{Figures, Summary};
use crate::process::{self, is_forked_child};
use crate::settings::{self, Setting, SettingError, Settings};
use crate::{COMPILED_IN, clock, diagnostics, explaining, os, recording, tunables};

/// How long a caller waits for the sampler before going on without it.
pub const PATIENCE: Duration = Duration::from_secs(3);

/// What one start passes on to the next.
struct Lifecycle {
    ignores_environment: bool,
}

static CURRENT: ArcSwapOption<Sampler> = ArcSwapOption::const_empty();
/// Orders starts and shutdowns.
static LIFECYCLE: Mutex<Lifecycle> = Mutex::new(Lifecycle { ignores_environment: false });
/// `GL_RENDERER` and `GL_VERSION`. A context states them once, and may outlive a sampler.
static RENDERER: ArcSwapOption<[String; 2]> = ArcSwapOption::const_empty();

fn lifecycle() -> Option<MutexGuard<'static, Lifecycle>> {
    (COMPILED_IN && !is_forked_child())
        .then(|| LIFECYCLE.lock().unwrap_or_else(PoisonError::into_inner))
}

/// `None` also while a start or a shutdown is under way.
fn idle_lifecycle() -> Option<MutexGuard<'static, Lifecycle>> {
    match (COMPILED_IN && !is_forked_child()).then(|| LIFECYCLE.try_lock())? {
        Ok(lifecycle) => Some(lifecycle),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

/// Starts sampling. Returns false, and changes nothing, if it has started already or cannot start.
///
/// Making an overlay starts it with the defaults, so call this first to choose settings, or to
/// sample with no overlay. Earlier calls such as `set_view` count, unless a setting says otherwise.
pub fn start(settings: Settings) -> bool {
    process::explain_if_forked();
    lifecycle().is_some_and(|mut lifecycle| lifecycle.start(settings))
}

/// Starts sampling for a new overlay, unless another thread is just starting or ending it.
/// An app that has shut the environment out is not opened to it by this.
pub fn start_by_default() {
    if let Some(mut lifecycle) = idle_lifecycle() {
        let mut settings = Settings::new();
        settings.ignores_environment = lifecycle.ignores_environment;
        lifecycle.start(settings);
    }
}

impl Lifecycle {
    fn start(&mut self, settings: Settings) -> bool {
        if current().is_some() {
            return false;
        }
        if let Err(why) = host::has_room_to_start() {
            crate::warn_once!("cannot start sampling: {why}");
            return false;
        }
        static HANDLERS: Once = Once::new();
        HANDLERS.call_once(|| os::on_exit_and_fork(at_exit, in_forked_child));
        recording::alarm::WAKE.get_or_init(|| || _ = send(Command::Rouse));
        os::dismiss_injected_copy(&raw const CURRENT as _);
        clock::choose_ticks();

        self.ignores_environment = settings.ignores_environment;
        let settings = settings::resolve(settings);
        let options = Options { settings: settings.clone(), in_app: true, ..Options::default() };
        match Sampler::start(options) {
            Ok(sampler) => {
                settings.iter().for_each(in_process::apply);
                CURRENT.store(Some(Arc::new(sampler)));
                process::STARTS.fetch_add(1, SeqCst);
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
}

/// Stops sampling and finishes the files that were asked for. This also happens at exit.
///
/// The settings go back to their defaults, and so do the view and the recording switch.
pub fn shutdown() {
    if let Some(_lifecycle) = lifecycle()
        && stop()
    {
        in_process::restore_defaults();
    }
}

/// Returns whether it was running.
fn stop() -> bool {
    recording::set_sampling(false);
    CURRENT.swap(None).inspect(|sampler| sampler.stop()).is_some()
}

extern "C" fn at_exit() {
    process::IS_EXITING.store(true, SeqCst);
    // A signal handler may have called `exit` while this very thread holds the lock.
    if let Some(_lifecycle) = idle_lifecycle() {
        diagnostics::contain("the shutdown", stop);
    }
}

extern "C" fn in_forked_child() {
    process::IS_FORKED_CHILD.store(true, Relaxed);
    recording::set_sampling(false);
    crate::pvrtune::set_forwarding(false);
    os::close_all_in_forked_child();
}

pub fn current() -> Option<Arc<Sampler>> {
    if COMPILED_IN && !is_forked_child() { CURRENT.load_full() } else { None }
}

/// Passes a command to the running sampler without waiting. Returns whether it was taken.
pub fn send(command: Command) -> bool {
    current().is_some_and(|sampler| sampler.send(command))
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

/// Sets a tunable as a person would type it. A change leaves a mark.
pub fn tune(name: &str, value: impl ToString) -> Result<(), SettingError> {
    if let Some(change) = tunables::edit(name, &value.to_string())? {
        send(Command::Mark(change));
    }
    Ok(())
}

/// The figures as of the last period, also while the overlay is hidden. This never waits.
pub fn figures() -> Arc<Figures> {
    current().map(|sampler| sampler.figures()).unwrap_or_default()
}

/// The summary of the whole run up to now, or `None` if sampling is off.
///
/// This waits a few milliseconds for the sampler, so it is not for every frame. It also brings
/// the summary's file up to date.
pub fn summary() -> Option<Summary> {
    current()?.summary()
}

/// Rewrites the summary's file, without waiting for that.
pub fn save_summary() {
    send(Command::Flush(crossbeam_channel::bounded(0).0));
}

/// Starts an explanation: for up to 10 s, frames are trials that measure what each program and
/// pass costs. The result goes to the Frame panel and the summary. Any thread may call this.
///
/// Returns false if sampling is off, or one is under way.
pub fn explain() -> bool {
    current().is_some() && explaining::ask()
}

/// Starts the window of the live frame statistics again. The summary keeps the whole run.
pub fn reset_statistics() {
    send(Command::ResetStatistics(clock::now_ns()));
}
