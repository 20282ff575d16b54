//! What is particular to EGL on Linux: its look-ups, and its kinds of window.

#![allow(unsafe_code)]

use std::ffi::c_char;

use tilescope_gl::Data;
use tilescope_injection::{Place, table};

use super::look_up;
use crate::input;

const X11_PLATFORMS: [u32; 2] = [0x31D5, 0x31DC];
const WAYLAND_PLATFORM: u32 = 0x31D8;
/// Under it, the window may be of any kind.
const ANGLE_PLATFORM: u32 = 0x3202;

table! {
    macro egl_look_up_signatures;

    [eglGetProcAddress] [] (name: *const c_char) -> Data => |site, real| look_up(site, name, || real(name));
}

pub fn place_of(
    (platform, native): (Option<u32>, usize),
    window: Data,
    as_x_window: &dyn Fn() -> Option<u32>,
) -> Place {
    if let Some(surface) = input::wayland::surface_of(window) {
        return Place::Wayland { display: native, surface };
    }
    let is_sure = platform.is_some_and(|it| X11_PLATFORMS.contains(&it));
    match platform {
        Some(WAYLAND_PLATFORM) => Place::Unknown,
        Some(other) if !is_sure && other != ANGLE_PLATFORM => Place::Direct,
        _ => as_x_window().map_or(Place::Direct, |window| Place::X11 { window, is_sure }),
    }
}
