use std::ffi::c_char;
use std::sync::atomic::AtomicU32;

use tilescope_sampler::{process, recording};

use crate::boundary::{ascii, misuse, text};

/// For the header's inline test. A pointer, since the linker may give a program its own copy.
/// cbindgen:ignore
#[unsafe(no_mangle)]
static tilescope_gate_: &AtomicU32 = &recording::GATE;

#[inline(always)]
fn is_recording(function: &'static str) -> bool {
    let is_recording = recording::is_recording();
    if !is_recording && !recording::is_sampling() && !process::is_exiting() {
        misuse(function, "nothing is recorded before tilescope_start or after tilescope_shutdown");
    }
    is_recording
}

/// Begins a timing block on this thread. Blocks nest, and each needs its tilescope_block_end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_block_begin(name: *const c_char) {
    // SAFETY: the header says what the pointer must be.
    unsafe {
        if !recording::is_recording() {
            if !recording::may_skip_blocks() {
                skip_block();
            }
        } else if let Some(name) = ascii(name) {
            recording::begin_gated_block(name);
        } else {
            begin_unusual_block(name);
        }
    }
}

#[inline(never)]
fn skip_block() {
    is_recording("tilescope_block_begin");
    recording::skip_gated_block();
}

/// # Safety
/// `name` must be null or a string.
#[cold]
unsafe fn begin_unusual_block(name: *const c_char) {
    // SAFETY: the caller has promised this.
    match unsafe { text("tilescope_block_begin", name) } {
        Some(name) => recording::begin_gated_block(&name),
        None => recording::skip_gated_block(),
    }
}

/// Ends this thread's innermost block.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_block_end() {
    if !recording::may_skip_blocks() && !recording::end_block() && !recording::has_been_off() {
        misuse("tilescope_block_end", "no block is open on this thread");
    }
}

/// Sets a counter, which keeps the value until it is set again. `unit` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_counter(name: *const c_char, value: f64, unit: *const c_char) {
    const NAME: &str = "tilescope_counter";
    let unit = if unit.is_null() { c"".as_ptr() } else { unit };
    if is_recording(NAME)
        // SAFETY: the header says what the pointers must be.
        && let Some((name, unit)) = unsafe { text(NAME, name).zip(text(NAME, unit)) }
    {
        recording::counter(&name, value, &unit);
    }
}

/// Notes that something happened now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_mark(what: *const c_char) {
    const NAME: &str = "tilescope_mark";
    if is_recording(NAME)
        // SAFETY: the header says what the pointer must be.
        && let Some(what) = unsafe { text(NAME, what) }
    {
        recording::mark(&what);
    }
}

/// Whether blocks, counters and marks are being recorded.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_is_recording() -> bool {
    recording::is_recording()
}

/// Switches blocks, counters, marks and driver calls on or off. Frames and loads go on.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_set_recording(on: bool) {
    recording::set_recording(on);
}
