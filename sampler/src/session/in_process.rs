//! The settings that act on the whole process, for as long as their session lasts.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::settings::{Setting, live};
use crate::signals::SignalHandler;
use crate::{display, recording};

fn signal_handlers() -> MutexGuard<'static, BTreeMap<i32, SignalHandler>> {
    static BY_NUMBER: Mutex<BTreeMap<i32, SignalHandler>> = Mutex::new(BTreeMap::new());
    BY_NUMBER.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn toggle_on_signal(_: i32) {
    display::toggle();
}

pub(super) fn apply(setting: &Setting) {
    match *setting {
        Setting::Blocks(on) => recording::set_recording(on),
        Setting::ToggleSignal(Some(number)) => {
            let mut handlers = signal_handlers();
            // Its drop must come first, or it would take the new one for itself.
            handlers.remove(&number);
            handlers.insert(number, SignalHandler::install(number, toggle_on_signal));
        }
        _ => live::apply(setting),
    }
}

pub(super) fn restore_defaults() {
    signal_handlers().clear();
    recording::set_recording(true);
    live::restore_defaults();
}
