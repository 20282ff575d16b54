//! Input under Wayland. A client gets only its own surfaces' input, and each of its pointers gets
//! all of that. So the app's own listeners are wrapped, and what the overlay takes never reaches them.

mod library;
mod own_seat;
mod seat;
mod surfaces;
mod wrapping;

use std::sync::Arc;

pub use surfaces::{Request, note_egl_window, surface_of};
use tilescope::internal::Gate;
pub use wrapping::{is_input_device, listen_for_app, wrap_dispatcher};

pub(super) fn attach(display: usize, surface: usize, gate: &Arc<Gate>) {
    surfaces::attach(surface, gate);
    if super::EARLY.is_any_wanted {
        own_seat::ask_for(display);
    }
}
