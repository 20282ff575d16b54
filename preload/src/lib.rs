//! Shows the overlay in an app that knows nothing of it, when named in `LD_PRELOAD`.
//!
//! Nothing runs at load. Threads start at the first swap, so a process that never presents a frame
//! only has its symbol look-ups passed on.

#![deny(clippy::print_stdout, clippy::exit)]

mod egl;
mod exports;
mod hotkey;
mod lookup;
mod registry;
#[cfg(target_env = "gnu")]
mod trampoline;
mod window;

use std::ffi::c_void;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tilescope_sampler::settings::{self, Setting};
use tilescope_sampler::{diagnostics, session};

type Data = *const c_void;

static HAS_STOOD_DOWN: AtomicBool = AtomicBool::new(false);

fn is_active() -> bool {
    !HAS_STOOD_DOWN.load(Relaxed) && !session::is_forked_child()
}

/// Leaves the process to a copy of Tilescope that the app links.
fn stand_down() {
    HAS_STOOD_DOWN.store(true, Relaxed);
    session::shutdown();
    raise_swap_flag();
}

/// Our own work inside one of the app's calls. A fault in it turns the library off.
fn contained<T: Default>(work: impl FnOnce() -> T) -> T {
    if !is_active() {
        return T::default();
    }
    diagnostics::contain("the injected overlay", work).unwrap_or_else(|| {
        HAS_STOOD_DOWN.store(true, Relaxed);
        T::default()
    })
}

/// The last value that the variable gives a setting. Bad entries are reported when sampling starts.
fn setting<T>(pick: impl Fn(Setting) -> Option<T>) -> Option<T> {
    let list = std::env::var_os(settings::VARIABLE)?;
    settings::parse_list(&list.to_string_lossy()).flatten().filter_map(pick).last()
}

/// Apps link their shaders before they first swap, so this one setting is needed early.
fn on_first_context() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        if let Some(shaders) = setting(|it| matches!(it, Setting::Shaders(_)).then_some(it)) {
            session::apply_to_process(&shaders);
        }
        egl::load_gl_queries();
    });
}

fn on_first_swap() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        raise_swap_flag();
        if setting(|it| if let Setting::Hotkey(on) = it { Some(on) } else { None }) != Some(false) {
            hotkey::start();
        }
    });
}

fn raise_swap_flag() {
    if let Some(path) = std::env::var_os(settings::RUN_VARIABLE) {
        // `run` may have ended long ago, and its folder with it.
        let _ = std::fs::File::create_new(path);
    }
}
