//! What differs between the ways into an app.

use std::sync::{Arc, OnceLock};

use tilescope::internal::Gate;
use tilescope_gl::Data;

use crate::system::{Kind, Place, System};

pub trait Front: Sync {
    /// The window system that a hooked function belongs to.
    fn system_of(&self, kind: Kind, function: Data) -> Option<Arc<System>>;

    /// Where an EGL window is shown. `native` is its display's platform, if the app named one, and
    /// native display. Ask `as_x_window` only where the window may be one.
    fn place_of_window(
        &self,
        native: (Option<u32>, usize),
        window: Data,
        as_x_window: &dyn Fn() -> Option<u32>,
    ) -> Place;

    fn before_initialising(&self) {}

    /// Whether the calling thread's swaps are no frames of the app's.
    fn ignores_thread(&self) -> bool {
        false
    }

    /// Whether a new window goes on where the last one that was destroyed stopped.
    fn replaces_windows(&self) -> bool {
        false
    }

    /// Comes with a surface's first frame.
    fn attach_input(&self, place: Place, gate: &Arc<Gate>);

    fn surface_destroyed(&self, _: Place) {}
}

static FRONT: OnceLock<&dyn Front> = OnceLock::new();

/// Call it before giving out a hook.
pub fn set_front(front: &'static dyn Front) {
    FRONT.get_or_init(|| front);
}

pub(crate) fn front() -> &'static dyn Front {
    *FRONT.get().expect("a front has given out this hook")
}
