//! Brings the app's input to an injected overlay, by one way for each kind of window.

mod evdev;
mod keys;
mod listener;
pub mod wayland;
mod x11;

use std::sync::{Arc, LazyLock};

use tilescope::internal::Gate;
use tilescope_injection::Place;
use tilescope_sampler::recording;
use tilescope_sampler::settings::{Config, Taking};

const UNKNOWN_WINDOW: &str = "No input: the app made this window unseen, as with a static libwayland. Use `tilescope ctl panel NAME` or `tilescope view`.";

/// The settings that are needed before sampling starts, or that never change.
struct Early {
    has_hotkeys: bool,
    is_any_wanted: bool,
    touch_matrix: Option<[f32; 6]>,
}

static EARLY: LazyLock<Early> = LazyLock::new(|| {
    let Config { hotkey, input, touch_matrix, .. } = Config::from_environment();
    Early { has_hotkeys: hotkey, is_any_wanted: hotkey || input != Taking::Off, touch_matrix }
});

pub fn attach(place: Place, gate: &Arc<Gate>) {
    match place {
        _ if !recording::is_sampling() => {}
        Place::Wayland { display, surface } => wayland::attach(display, surface, gate),
        Place::X11 { .. } | Place::Direct => listener::attach(place, gate),
        Place::Unknown => gate.explain_lack(Some(UNKNOWN_WINDOW)),
        Place::Offscreen => {}
    }
}
