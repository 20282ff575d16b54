//! Copies of the settings that the app's threads read at each call, without a lock.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

use super::table::{DriverCalls, Passes, Setting};
use crate::display::{Display, Taking};

static KEEPS_SHADERS: AtomicBool = AtomicBool::new(false);
static DRAWS_INTO_PBUFFERS: AtomicBool = AtomicBool::new(false);
static TIMES_GPU_BLOCKS: AtomicBool = AtomicBool::new(false);
static GRABS_INPUT: AtomicBool = AtomicBool::new(false);
static TAKING: AtomicU8 = AtomicU8::new(Taking::Full as u8);
static PASSES: AtomicU8 = AtomicU8::new(Passes::On as u8);
static DRIVER_CALLS: AtomicU8 = AtomicU8::new(DriverCalls::Expensive as u8);

/// Other settings are left alone.
pub fn apply(setting: &Setting) {
    match *setting {
        Setting::View(view) => crate::display::set_view(view),
        Setting::Position(corner) => Display::update(|display| display.corner = corner),
        Setting::Scale(scale) => Display::update(|display| display.scale = scale),
        Setting::QuarterTurns(turns) => Display::update(|display| display.quarter_turns = turns),
        Setting::Hud(size) => Display::update(|display| display.hud = size),
        Setting::IsHalf(is_half) => Display::update(|display| display.is_half = is_half),
        Setting::Panel(panel) => {
            Display::update(|it| it.panel = (panel, it.panel.1.wrapping_add(1)))
        }
        Setting::Input(taking) => TAKING.store(taking as u8, Relaxed),
        Setting::InputGrab(on) => GRABS_INPUT.store(on, Relaxed),
        Setting::Shaders(on) => KEEPS_SHADERS.store(on, Relaxed),
        Setting::Pbuffers(on) => DRAWS_INTO_PBUFFERS.store(on, Relaxed),
        Setting::GpuBlocks(on) => TIMES_GPU_BLOCKS.store(on, Relaxed),
        Setting::Passes(which) => PASSES.store(which as u8, Relaxed),
        Setting::DriverCalls(which) => DRIVER_CALLS.store(which as u8, Relaxed),
        _ => {}
    }
}

pub(crate) fn restore_defaults() {
    let defaults = super::table::ROWS.iter().filter_map(|row| (row.parse)(row.default).ok());
    defaults.for_each(|setting| apply(&setting));
}

/// Whether the GLSL of linked programs is recorded.
pub fn keeps_shaders() -> bool {
    KEEPS_SHADERS.load(Relaxed)
}

pub fn draws_into_pbuffers() -> bool {
    DRAWS_INTO_PBUFFERS.load(Relaxed)
}

#[inline]
pub fn times_gpu_blocks() -> bool {
    TIMES_GPU_BLOCKS.load(Relaxed)
}

#[inline]
pub fn driver_calls() -> DriverCalls {
    match DRIVER_CALLS.load(Relaxed) {
        0 => DriverCalls::Off,
        1 => DriverCalls::Expensive,
        _ => DriverCalls::All,
    }
}

#[inline]
pub fn passes() -> Passes {
    match PASSES.load(Relaxed) {
        0 => Passes::Off,
        1 => Passes::On,
        _ => Passes::Always,
    }
}

pub fn taking() -> Taking {
    match TAKING.load(Relaxed) {
        0 => Taking::Off,
        1 => Taking::Full,
        _ => Taking::Hud,
    }
}

pub fn grabs_input() -> bool {
    GRABS_INPUT.load(Relaxed)
}
