//! When the library wakes, and when it leaves the process to another copy.

use std::sync::Once;

use tilescope_sampler::session;
use tilescope_sampler::settings::{self, Config, Setting, live};

use crate::hotkey;

pub fn on_first_context() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // Apps link their shaders before they first swap, so this one setting is needed early.
        live::apply(&Setting::Shaders(Config::from_environment().shaders));
    });
}

pub fn on_first_swap() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        raise_swap_flag();
        if Config::from_environment().hotkey {
            hotkey::start();
        }
    });
}

/// Leaves the process to a copy of Tilescope that the app links.
pub fn stand_down() {
    tilescope_gl::pipeline::turn_off();
    session::shutdown();
    raise_swap_flag();
}

fn raise_swap_flag() {
    if let Some(path) = std::env::var_os(settings::RUN_VARIABLE) {
        // `run` may have ended long ago, and its folder with it.
        let _ = std::fs::File::create_new(path);
    }
}
