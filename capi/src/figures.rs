use std::ffi::c_char;

use tilescope::{Bound, LoadScope, Summary};
use tilescope_sampler::recording::is_sampling;

use crate::boundary::{Growing, contained, fail, misuse, write_text};

const NOT_RUNNING: &str = "Tilescope is not running";

fn number(figure: Option<f64>) -> f64 {
    figure.unwrap_or(f64::NAN)
}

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
    /// The last second's frames over their time, without those that followed a rest.
    pub active_fps: f64,
    /// The share of the last second in which the app had nothing to draw.
    pub idle_pct: f64,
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
    let filled = tilescope_figures {
        size: 0,
        load_is_device_wide: (now.load_scope == LoadScope::Device).into(),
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
        active_fps: number(now.active_fps),
        idle_pct: now.idle_pct,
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

/// One process's use of one GPU over the last second. What was not measured is NaN, never 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tilescope_process {
    pub size: u32,
    pub pid: u32,
    pub fps: f64,
    pub renderer_pct: f64,
    pub tiler_pct: f64,
    pub gpu_pct: f64,
    /// Empty where it is not known.
    pub name: [c_char; 32],
    /// The id of the GPU.
    pub device: [c_char; 64],
}

// SAFETY: it is as that trait says.
unsafe impl Growing for tilescope_process {
    const FIRST_BYTES: usize = 136;
}

fn fixed_text<const BYTES: usize>(text: &str) -> [c_char; BYTES] {
    let mut buffer = [0; BYTES];
    // SAFETY: the buffer has that room.
    unsafe { write_text(text, buffer.as_mut_ptr(), BYTES) };
    buffer
}

/// Lists each process on each GPU, where a source tells them apart. Set `size` in the first of
/// `list`. It fills up to `capacity`, and returns how many there are. It never waits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_get_processes(
    list: *mut tilescope_process,
    capacity: usize,
) -> usize {
    let now = contained("tilescope_get_processes", tilescope::figures);
    let room = if list.is_null() { 0 } else { capacity };
    for (index, process) in now.processes.iter().enumerate().take(room) {
        let filled = tilescope_process {
            size: 0,
            pid: process.pid,
            fps: number(process.fps),
            renderer_pct: number(process.load_pct.renderer),
            tiler_pct: number(process.load_pct.tiler),
            gpu_pct: number(process.load_pct.gpu),
            name: fixed_text(process.name.as_deref().unwrap_or_default()),
            device: fixed_text(&process.device),
        };
        // SAFETY: the list has `capacity` entries of the size that its first one states.
        unsafe {
            let size = (*list).size;
            let stride = if size == 0 { tilescope_process::FIRST_BYTES } else { size as usize };
            let entry = list.byte_add(index * stride);
            entry.cast::<u32>().write(size);
            filled.write(entry);
        }
    }
    now.processes.len()
}

/// The evidence is not enough.
pub const TILESCOPE_BOUND_UNKNOWN: u32 = 0;
/// The thread that presents.
pub const TILESCOPE_BOUND_CPU: u32 = 1;
pub const TILESCOPE_BOUND_TILER: u32 = 2;
pub const TILESCOPE_BOUND_RENDERER: u32 = 3;
/// A GPU that reports one load.
pub const TILESCOPE_BOUND_GPU: u32 = 4;
/// Vsync or a limiter: nothing is full.
pub const TILESCOPE_BOUND_PACED: u32 = 5;

/// The summary's numbers. What was not measured is NaN, never 0. Its lists and texts are in
/// tilescope_summary_json.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tilescope_summary {
    pub size: u32,
    /// Not zero if the loads are the whole device's and not this process's.
    pub load_is_device_wide: u32,
    pub frames: u64,
    pub seconds: f64,
    pub fps: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
    pub low_1pct_fps: f64,
    pub renderer_pct: f64,
    pub tiler_pct: f64,
    pub gpu_pct: f64,
    pub headroom_pct: f64,
    pub dropped_events: u64,
    /// How many there were, of all causes.
    pub hitches: u64,
    /// One of TILESCOPE_BOUND_*. Later releases may add more.
    pub bound: u32,
    /// Always 0.
    pub reserved: u32,
    /// Without the frames that followed a rest in the event loop.
    pub active_fps: f64,
    /// The time in which the app had nothing to draw.
    pub idle_seconds: f64,
}

// SAFETY: it is as that trait says.
unsafe impl Growing for tilescope_summary {
    const FIRST_BYTES: usize = 120;
}

impl From<Summary> for tilescope_summary {
    fn from(summary: Summary) -> Self {
        let (frames, load_pct) = (summary.frames(), summary.load_pct());
        Self {
            size: 0,
            load_is_device_wide: (summary.load_scope() == LoadScope::Device).into(),
            frames: frames.frames,
            seconds: frames.seconds,
            fps: number(frames.fps),
            p50_ms: number(frames.p50_ms),
            p99_ms: number(frames.p99_ms),
            max_ms: number(frames.max_ms),
            low_1pct_fps: number(frames.low_1pct_fps),
            renderer_pct: number(load_pct.renderer),
            tiler_pct: number(load_pct.tiler),
            gpu_pct: number(load_pct.gpu),
            headroom_pct: number(summary.headroom_pct()),
            dropped_events: summary.dropped_events(),
            hitches: summary.hitches().iter().map(|group| group.count).sum(),
            bound: match summary.bound() {
                Bound::Cpu => TILESCOPE_BOUND_CPU,
                Bound::Tiler => TILESCOPE_BOUND_TILER,
                Bound::Renderer => TILESCOPE_BOUND_RENDERER,
                Bound::Gpu => TILESCOPE_BOUND_GPU,
                Bound::Paced => TILESCOPE_BOUND_PACED,
                _ => TILESCOPE_BOUND_UNKNOWN,
            },
            reserved: 0,
            active_fps: number(summary.active_fps()),
            idle_seconds: summary.idle_seconds(),
        }
    }
}

/// Fills `summary` for the whole run up to now. It waits a few milliseconds. Returns false, and
/// leaves the struct alone, if Tilescope is not running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_get_summary(summary: *mut tilescope_summary) -> bool {
    const NAME: &str = "tilescope_get_summary";
    if summary.is_null() {
        misuse(NAME, "the struct is NULL");
        return false;
    }
    let Some(now) = contained(NAME, tilescope::summary) else {
        fail(NAME, NOT_RUNNING);
        return false;
    };
    // SAFETY: the header says what the pointer must be.
    unsafe { tilescope_summary::from(now).write(summary) };
    true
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
