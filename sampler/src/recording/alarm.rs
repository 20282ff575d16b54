//! Wakes a sampler that dozes, at the app's next frame or flood of events.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_SET: AtomicBool = AtomicBool::new(false);
/// It must not wait.
pub(crate) static WAKE: OnceLock<fn()> = OnceLock::new();

pub(crate) fn set(on: bool) {
    IS_SET.store(on, Relaxed);
}

pub(crate) fn is_set() -> bool {
    IS_SET.load(Relaxed)
}

#[inline]
pub(super) fn ring() {
    if IS_SET.load(Relaxed) && IS_SET.swap(false, Relaxed) {
        WAKE.get().inspect(|wake| wake());
    }
}
