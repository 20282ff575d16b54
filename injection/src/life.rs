//! When the library wakes, and when it leaves the process to another copy.

use std::sync::Once;

use tilescope_sampler::run_watcher::{self, News};
use tilescope_sampler::session;
use tilescope_sampler::settings::{Config, Setting, live};

pub fn on_first_context() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // Apps link their shaders before they first swap, so these settings are needed early.
        let config = Config::from_environment();
        live::apply(&Setting::Shaders(config.shaders));
        live::apply(&Setting::Passes(config.passes));
        live::apply(&Setting::Pbuffers(config.pbuffers));
    });
}

pub fn on_first_swap(is_offscreen: bool) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        run_watcher::tell(if is_offscreen { News::AllIsWell } else { News::InAWindow });
        session::start_by_default();
    });
}

/// Leaves the process to a copy of Tilescope that the app links.
pub fn stand_down() {
    tilescope_gl::pipeline::turn_off();
    session::shutdown();
    run_watcher::tell(News::AllIsWell);
}
