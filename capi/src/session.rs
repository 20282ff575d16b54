use std::ffi::c_char;

use tilescope::View;
use tilescope_sampler::diagnostics::warn;
use tilescope_sampler::settings;

use crate::boundary::{self, Growing, contained, fail, misuse, text};

/// Nothing is shown. Sampling goes on.
pub const TILESCOPE_VIEW_OFF: u32 = 0;
/// A small panel in one corner.
pub const TILESCOPE_VIEW_HUD: u32 = 1;
/// Every panel, over the whole surface.
pub const TILESCOPE_VIEW_FULL: u32 = 2;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct tilescope_options {
    pub size: u32,
    /// Not zero keeps the TILESCOPE variable from overriding `settings`.
    pub ignore_environment: u32,
    /// Such as "position=top-right,scale=2". A bad entry is reported and left out.
    pub settings: *const c_char,
}

// SAFETY: it is as that trait says.
unsafe impl Growing for tilescope_options {
    const FIRST_BYTES: usize = 8 + size_of::<*const c_char>();
}

/// Starts sampling. `options` may be NULL. Returns false if it has started already or cannot.
/// Making an overlay starts it with the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_start(options: *const tilescope_options) -> bool {
    const NAME: &str = "tilescope_start";
    // SAFETY: the header says what the pointers must be.
    let (options, list) = unsafe {
        let options = Growing::read(options);
        (
            options,
            options.filter(|it| !it.settings.is_null()).and_then(|it| text(NAME, it.settings)),
        )
    };
    contained(NAME, || {
        let entries = settings::parse_list(list.as_deref().unwrap_or_default());
        let valid = entries.filter_map(|entry| {
            entry.inspect_err(|error| warn(format_args!("{NAME}: {error}"))).ok()
        });
        let mut settings = settings::from_parsed(valid.collect());
        if options.is_some_and(|options| options.ignore_environment != 0) {
            settings = settings.ignore_environment();
        }
        let has_started = tilescope::start(settings);
        if !has_started {
            fail(NAME, "sampling has started already, or cannot start");
        }
        has_started
    })
}

/// Stops sampling and finishes the files that were asked for. This also happens at exit.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_shutdown() {
    contained("tilescope_shutdown", tilescope::shutdown);
}

/// Passes a name and a value to `change`, and notes why it failed.
///
/// # Safety
/// Both must be null or strings.
pub(crate) unsafe fn change_by_name(
    function: &'static str,
    [name, value]: [*const c_char; 2],
    change: fn(&str, &str) -> Result<(), tilescope::SettingError>,
) -> bool {
    // SAFETY: the caller has promised this.
    let Some((name, value)) = (unsafe { text(function, name).zip(text(function, value)) }) else {
        return false;
    };
    contained(function, || change(&name, &value).map_err(|error| fail(function, error)).is_ok())
}

/// Changes one setting while running. On false, see tilescope_last_error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_set(key: *const c_char, value: *const c_char) -> bool {
    // SAFETY: the header says what the pointers must be.
    unsafe {
        change_by_name("tilescope_set", [key, value], |key, value| tilescope::set(key, value))
    }
}

/// The TILESCOPE_VIEW_* that is shown now.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_view() -> u32 {
    match tilescope::view() {
        View::Off => TILESCOPE_VIEW_OFF,
        View::Full => TILESCOPE_VIEW_FULL,
        _ => TILESCOPE_VIEW_HUD,
    }
}

/// Shows a TILESCOPE_VIEW_* from the next frame on.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_set_view(view: u32) {
    match view {
        TILESCOPE_VIEW_OFF => tilescope::set_view(View::Off),
        TILESCOPE_VIEW_HUD => tilescope::set_view(View::Hud),
        TILESCOPE_VIEW_FULL => tilescope::set_view(View::Full),
        _ => misuse("tilescope_set_view", "there is no such view"),
    }
}

/// Hides the overlay, or brings back the view that it last showed. A signal handler may call this.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_toggle() {
    tilescope::toggle();
}

/// Starts an explanation: for up to 10 s, frames are trials that measure what each program and pass
/// costs. The result goes to the Frame panel and the summary's JSON. Returns false if sampling is
/// off, or one is under way.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_explain() -> bool {
    contained("tilescope_explain", tilescope::explain)
}

/// Whether an explanation has been asked for, and its result is not yet in the summary.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_is_explaining() -> bool {
    tilescope::is_explaining()
}

/// Ends the explanation that is under way, if one is.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_cancel_explanation() {
    tilescope::cancel_explanation();
}

/// What last went wrong in a call on this thread, or NULL. It is valid until the next failure there.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_last_error() -> *const c_char {
    boundary::last_error()
}
