use std::ffi::c_char;
use std::sync::Arc;

use tilescope::Tunable;

use crate::boundary::{contained, misuse, text, write_text};
use crate::session::change_by_name;

/// A value that can be edited from the overlay or with `tilescope ctl` while the app runs.
/// Register it once, from any thread, and read it each frame: reading takes no lock.
pub struct tilescope_tunable(Kind);

enum Kind {
    Bool(Tunable<bool>),
    Int(Tunable<i64>),
    Float(Tunable<f64>),
    Choice(Tunable<usize>),
    Text(Tunable<Arc<str>>),
}

/// # Safety
/// `name` must be null or a string.
unsafe fn register(
    function: &'static str,
    name: *const c_char,
    make: impl FnOnce(&str) -> Option<Kind>,
) -> *mut tilescope_tunable {
    // SAFETY: the caller has promised this.
    let kind = unsafe { text(function, name) }.and_then(|name| contained(function, || make(&name)));
    kind.map_or(std::ptr::null_mut(), |kind| Box::into_raw(Box::new(tilescope_tunable(kind))))
}

fn read<T>(
    function: &'static str,
    tunable: Option<&tilescope_tunable>,
    get: fn(&Kind) -> Option<T>,
) -> Option<T> {
    let value = tunable.and_then(|tunable| get(&tunable.0));
    if value.is_none() {
        misuse(function, "the tunable is NULL or of another type");
    }
    value
}

/// Registers a switch. This and the next four give the same tunable for a name that is known.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_tunable_bool(
    name: *const c_char,
    initial: bool,
) -> *mut tilescope_tunable {
    // SAFETY: the header says what the pointer must be.
    unsafe {
        register("tilescope_tunable_bool", name, |name| {
            Some(Kind::Bool(Tunable::bool(name, initial)))
        })
    }
}

/// Registers a whole number from `min` to `max`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_tunable_int(
    name: *const c_char,
    initial: i64,
    min: i64,
    max: i64,
) -> *mut tilescope_tunable {
    let make = |name: &str| Some(Kind::Int(Tunable::int(name, initial, min..=max)));
    // SAFETY: the header says what the pointer must be.
    unsafe { register("tilescope_tunable_int", name, make) }
}

/// Registers a number from `min` to `max`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_tunable_float(
    name: *const c_char,
    initial: f64,
    min: f64,
    max: f64,
) -> *mut tilescope_tunable {
    let make = |name: &str| Some(Kind::Float(Tunable::float(name, initial, min..=max)));
    // SAFETY: the header says what the pointer must be.
    unsafe { register("tilescope_tunable_float", name, make) }
}

/// `choices` ends with NULL, and `initial` is an index into it. Read it as an int.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_tunable_choice(
    name: *const c_char,
    initial: usize,
    choices: *const *const c_char,
) -> *mut tilescope_tunable {
    const NAME: &str = "tilescope_tunable_choice";
    // SAFETY: the header says what the pointers must be, and nothing past the NULL is read.
    unsafe {
        let pointers = (0..).map_while(|index| (!choices.is_null()).then(|| *choices.add(index)));
        let owned: Vec<_> =
            pointers.take_while(|it| !it.is_null()).filter_map(|it| text(NAME, it)).collect();
        let choices: Vec<&str> = owned.iter().map(AsRef::as_ref).collect();
        register(NAME, name, |name| Some(Kind::Choice(Tunable::choice(name, initial, &choices))))
    }
}

/// Registers a piece of text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_tunable_text(
    name: *const c_char,
    initial: *const c_char,
) -> *mut tilescope_tunable {
    const NAME: &str = "tilescope_tunable_text";
    // SAFETY: the header says what the pointers must be.
    unsafe {
        register(NAME, name, |name| Some(Kind::Text(Tunable::text(name, &text(NAME, initial)?))))
    }
}

/// Its value now. This and the next three give `fallback` for NULL, and when compiled out.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_get_bool(tunable: Option<&tilescope_tunable>, fallback: bool) -> bool {
    let get = |kind: &Kind| if let Kind::Bool(it) = kind { Some(it.get()) } else { None };
    read("tilescope_get_bool", tunable, get).unwrap_or(fallback)
}

#[unsafe(no_mangle)]
pub extern "C" fn tilescope_get_int(tunable: Option<&tilescope_tunable>, fallback: i64) -> i64 {
    let get = |kind: &Kind| match kind {
        Kind::Int(it) => Some(it.get()),
        Kind::Choice(it) => Some(it.get() as i64),
        _ => None,
    };
    read("tilescope_get_int", tunable, get).unwrap_or(fallback)
}

#[unsafe(no_mangle)]
pub extern "C" fn tilescope_get_float(tunable: Option<&tilescope_tunable>, fallback: f64) -> f64 {
    let get = |kind: &Kind| if let Kind::Float(it) = kind { Some(it.get()) } else { None };
    read("tilescope_get_float", tunable, get).unwrap_or(fallback)
}

/// Copies the text into `buffer`, cut to fit, and returns `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_get_text(
    tunable: Option<&tilescope_tunable>,
    fallback: *const c_char,
    buffer: *mut c_char,
    capacity: usize,
) -> *const c_char {
    let get = |kind: &Kind| if let Kind::Text(it) = kind { Some(it.get()) } else { None };
    let value =
        read("tilescope_get_text", tunable, get).filter(|_| !buffer.is_null() && capacity > 0);
    value.map_or(fallback, |value| {
        // SAFETY: the header says what the pointer must be.
        unsafe { write_text(&value, buffer, capacity) };
        buffer
    })
}

/// Sets a tunable as a person would type it. On false, see tilescope_last_error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_tune(name: *const c_char, value: *const c_char) -> bool {
    // SAFETY: the header says what the pointers must be.
    unsafe {
        change_by_name("tilescope_tune", [name, value], |name, value| tilescope::tune(name, value))
    }
}

/// Frees the handle. The tunable stays registered. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_tunable_free(tunable: *mut tilescope_tunable) {
    if !tunable.is_null() {
        // SAFETY: it came from `register`, and is not used again.
        drop(unsafe { Box::from_raw(tunable) });
    }
}
