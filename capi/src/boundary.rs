//! What stands between C's pointers and Rust's values. A mistake is reported, and harms nothing.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::sync::Mutex;

use tilescope_sampler::{diagnostics, process, recording};

thread_local! {
    static LAST_ERROR: RefCell<Option<CString>> = const { RefCell::new(None) };
}

pub fn last_error() -> *const c_char {
    LAST_ERROR
        .try_with(|last| last.borrow().as_deref().map(CStr::as_ptr))
        .ok()
        .flatten()
        .unwrap_or_default()
}

/// For a failure that the caller learns of from the result.
#[cold]
pub fn fail(function: &str, problem: impl Display) {
    let message = CString::new(format!("{function}: {problem}")).ok();
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
}

/// For a caller's mistake. It may be made each frame, so it is logged only once.
#[cold]
pub fn misuse(function: &'static str, problem: &'static str) {
    static LOGGED: Mutex<BTreeSet<(&str, &str)>> = Mutex::new(BTreeSet::new());
    thread_local!(static LAST: std::cell::Cell<(&'static str, &'static str, *const c_char)> =
        const { std::cell::Cell::new(("", "", std::ptr::null())) });
    // The same mistake again must not allocate.
    if process::is_forked_child() || LAST.get() == (function, problem, last_error()) {
        return;
    }
    fail(function, problem);
    LAST.set((function, problem, last_error()));
    if LOGGED.try_lock().is_ok_and(|mut logged| logged.insert((function, problem))) {
        diagnostics::warn(format_args!("{function}: {problem}"));
    }
}

/// Keeps a panic from crossing into C.
pub fn contained<T: Default>(function: &str, work: impl FnOnce() -> T) -> T {
    diagnostics::contain(function, work).unwrap_or_default()
}

/// # Safety
/// `pointer` must be null or a string that outlives the result.
pub unsafe fn text<'a>(function: &'static str, pointer: *const c_char) -> Option<Cow<'a, str>> {
    if pointer.is_null() {
        misuse(function, "a string is NULL");
        return None;
    }
    // SAFETY: the caller has promised this.
    let text = unsafe {
        ascii(pointer).map_or_else(|| CStr::from_ptr(pointer).to_string_lossy(), Cow::from)
    };
    if matches!(text, Cow::Owned(_)) {
        misuse(function, "a string is not UTF-8");
    }
    Some(text)
}

/// The usual case of [`text`], whose full check would be a third of a block's cost.
///
/// # Safety
/// As for [`text`].
#[inline(always)]
pub unsafe fn ascii<'a>(pointer: *const c_char) -> Option<&'a str> {
    if pointer.is_null() {
        return None;
    }
    // SAFETY: the caller has promised this, and ASCII is UTF-8.
    unsafe {
        let bytes = CStr::from_ptr(pointer).to_bytes();
        recording::is_ascii(bytes).then(|| str::from_utf8_unchecked(bytes))
    }
}

/// Like `snprintf`: writes what fits, with a final zero, and returns the whole length.
///
/// # Safety
/// `buffer` must be null or have room for `capacity` bytes.
pub unsafe fn write_text(text: &str, buffer: *mut c_char, capacity: usize) -> usize {
    if !buffer.is_null() && capacity > 0 {
        let length = text.floor_char_boundary(capacity - 1);
        // SAFETY: `length` is under `capacity`.
        unsafe {
            buffer.cast::<u8>().copy_from(text.as_ptr(), length);
            buffer.add(length).write(0);
        }
    }
    text.len()
}

/// A struct that begins with its size, so that later releases can add fields at its end.
///
/// # Safety
/// It must be `repr(C)`, begin with a `u32`, and be valid with any bytes.
pub unsafe trait Growing: Copy {
    /// Its size in the first release, which a size of 0 stands for. It never changes.
    const FIRST_BYTES: usize;

    /// The bytes that both sides know of.
    ///
    /// # Safety
    /// `pointer` must point to such a struct, of the size that it states.
    unsafe fn shared_bytes(pointer: *const Self) -> usize {
        // SAFETY: the caller has promised this.
        match unsafe { pointer.cast::<u32>().read() } {
            0 => Self::FIRST_BYTES,
            stated => size_of::<Self>().min(stated as usize),
        }
    }

    /// Fields that the caller lacks are zero.
    ///
    /// # Safety
    /// As for `shared_bytes`, or null.
    unsafe fn read(pointer: *const Self) -> Option<Self> {
        let mut value = std::mem::MaybeUninit::<Self>::zeroed();
        // SAFETY: only bytes that both have are copied, and any bytes are valid.
        (!pointer.is_null()).then(|| unsafe {
            value.as_mut_ptr().cast::<u8>().copy_from(pointer.cast(), Self::shared_bytes(pointer));
            value.assume_init()
        })
    }

    /// Fills the fields that the caller has, but for the size.
    ///
    /// # Safety
    /// As for `read`.
    unsafe fn write(self, pointer: *mut Self) {
        const SKIPPED: usize = size_of::<u32>();
        if !pointer.is_null() {
            // SAFETY: only bytes that both have are copied.
            unsafe {
                let bytes = Self::shared_bytes(pointer).saturating_sub(SKIPPED);
                pointer
                    .cast::<u8>()
                    .add(SKIPPED)
                    .copy_from((&raw const self).cast::<u8>().add(SKIPPED), bytes);
            }
        }
    }
}
