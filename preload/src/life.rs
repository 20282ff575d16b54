//! When the library wakes, and when it leaves the process to another copy.

use std::sync::Once;

use tilescope_sampler::settings::{Config, Setting, live};
use tilescope_sampler::{recording, run_watcher, session};

use crate::hotkey;

pub fn on_first_context() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // Apps link their shaders before they first swap, so these settings are needed early.
        let config = Config::from_environment();
        live::apply(&Setting::Shaders(config.shaders));
        live::apply(&Setting::Passes(config.passes));
    });
}

pub fn on_first_swap() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        run_watcher::dismiss();
        session::start_by_default();
        if recording::is_sampling() && Config::from_environment().hotkey {
            hotkey::start();
        }
    });
}

/// Leaves the process to a copy of Tilescope that the app links.
pub fn stand_down() {
    tilescope_gl::pipeline::turn_off();
    session::shutdown();
    run_watcher::dismiss();
}
