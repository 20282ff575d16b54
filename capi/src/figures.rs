use std::ffi::c_char;

use tilescope_sampler::recording::is_sampling;

use crate::boundary::{Growing, contained, fail, misuse, write_text};

const NOT_RUNNING: &str = "Tilescope is not running";

/// The main figures. What was not measured is NaN, never 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tilescope_figures {
    pub size: u32,
    /// Not zero if the loads are the whole device's and not this process's.
    pub load_is_device_wide: u32,
    /// These seven cover the last second.
    pub fps: f64,
    pub frame_ms: f64,
    pub renderer_pct: f64,
    pub tiler_pct: f64,
    pub gpu_pct: f64,
    pub render_thread_cpu_pct: f64,
    pub overlay_ms: f64,
    /// These seven cover the window since the start or tilescope_reset_statistics.
    pub window_frames: u64,
    pub window_seconds: f64,
    pub window_fps: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
    pub low_1pct_fps: f64,
    /// Events lost since the start.
    pub dropped_events: u64,
}

// SAFETY: it is as that trait says.
unsafe impl Growing for tilescope_figures {
    const FIRST_BYTES: usize = 128;
}

/// Fills `figures` as of the last period, also while the overlay is hidden. It never waits.
/// Returns false if Tilescope is not running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_get_figures(figures: *mut tilescope_figures) -> bool {
    const NAME: &str = "tilescope_get_figures";
    let now = contained(NAME, tilescope::figures);
    let number = |figure: Option<f64>| figure.unwrap_or(f64::NAN);
    let filled = tilescope_figures {
        size: 0,
        load_is_device_wide: (now.load_scope == tilescope::LoadScope::Device).into(),
        fps: number(now.fps),
        frame_ms: number(now.frame_ms),
        renderer_pct: number(now.load_pct.renderer),
        tiler_pct: number(now.load_pct.tiler),
        gpu_pct: number(now.load_pct.gpu),
        render_thread_cpu_pct: number(now.render_thread_cpu_pct),
        overlay_ms: number(now.overlay_ms),
        window_frames: now.window.frames,
        window_seconds: now.window.seconds,
        window_fps: number(now.window.fps),
        p50_ms: number(now.window.p50_ms),
        p99_ms: number(now.window.p99_ms),
        max_ms: number(now.window.max_ms),
        low_1pct_fps: number(now.window.low_1pct_fps),
        dropped_events: now.dropped_events,
    };
    // SAFETY: the header says what the pointer must be.
    unsafe { filled.write(figures) };
    if figures.is_null() {
        misuse(NAME, "the struct is NULL");
    } else if !is_sampling() {
        fail(NAME, NOT_RUNNING);
    }
    !figures.is_null() && is_sampling()
}

/// # Safety
/// As for [`write_text`].
unsafe fn report(
    function: &str,
    make: fn() -> Option<String>,
    buffer: *mut c_char,
    capacity: usize,
) -> usize {
    let text = contained(function, || is_sampling().then(make).flatten()).unwrap_or_else(|| {
        fail(function, NOT_RUNNING);
        String::new()
    });
    // SAFETY: the caller has promised this.
    unsafe { write_text(&text, buffer, capacity) }
}

/// Every current figure, with blocks and counters, as JSON. It writes and returns as snprintf does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_figures_json(buffer: *mut c_char, capacity: usize) -> usize {
    let make = || serde_json::to_string(&tilescope::figures()).ok();
    // SAFETY: the header says what the pointer must be.
    unsafe { report("tilescope_figures_json", make, buffer, capacity) }
}

/// The summary of the whole run as JSON, as snprintf does. It waits a few milliseconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_summary_json(buffer: *mut c_char, capacity: usize) -> usize {
    let make = || Some(tilescope::summary()?.to_json());
    // SAFETY: the header says what the pointer must be.
    unsafe { report("tilescope_summary_json", make, buffer, capacity) }
}

/// The same summary as text for people.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_summary_text(buffer: *mut c_char, capacity: usize) -> usize {
    let make = || Some(tilescope::summary()?.to_string());
    // SAFETY: the header says what the pointer must be.
    unsafe { report("tilescope_summary_text", make, buffer, capacity) }
}

/// Starts the window of the live frame statistics again. The summary keeps the whole run.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_reset_statistics() {
    contained("tilescope_reset_statistics", tilescope::reset_statistics);
}
