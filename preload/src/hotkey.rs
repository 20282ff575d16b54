//! Shift_R+F12 under X11. It listens on a connection of its own, and takes no key from the app.

use std::error::Error;
use std::mem::ManuallyDrop;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use tilescope_sampler::os::Descriptor;
use tilescope_sampler::{diagnostics, os, recording};
use x11rb::connection::Connection as _;
use x11rb::protocol::Event;
use x11rb::protocol::xinput::{self, ConnectionExt as _};
use x11rb::protocol::xproto::ConnectionExt as _;

const SHIFT_R: u32 = 0xFFE2;
const F12: u32 = 0xFFC9;
/// The thread ends with the sampling, so that it cannot keep the process alive.
const CHECK_INTERVAL: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

pub fn start() {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    // Connecting from a Wayland app could start Xwayland for nothing.
    let is_wayland = is_set("WAYLAND_DISPLAY")
        && crate::loaded::definition(c"wl_egl_window_create", |_| true).is_some();
    if is_set("DISPLAY") && !is_wayland {
        let _ = os::spawn("ts-hotkey", || {
            if let Err(error) = listen() {
                diagnostics::warn(format_args!("no hotkey: {error}"));
            }
        });
    }
}

fn listen() -> Result<(), Box<dyn Error>> {
    let (server, screen) = x11rb::connect(None)?;
    // The app may close the socket, and then its number is not ours to close or read.
    let (socket, server) = (Descriptor::adopt(server.stream()), ManuallyDrop::new(server));
    let setup = server.setup();
    let (first, count) = (setup.min_keycode, setup.max_keycode - setup.min_keycode + 1);
    let mapping = server.get_keyboard_mapping(first, count)?.reply()?;
    let symbol = |keycode: u32| {
        let index = keycode.checked_sub(first.into())? * u32::from(mapping.keysyms_per_keycode);
        mapping.keysyms.get(index as usize).copied()
    };
    server.xinput_xi_query_version(2, 1)?.reply()?;
    let keys = xinput::EventMask {
        deviceid: xinput::Device::ALL_MASTER.into(),
        mask: vec![xinput::XIEventMask::RAW_KEY_PRESS | xinput::XIEventMask::RAW_KEY_RELEASE],
    };
    server.xinput_xi_select_events(setup.roots[screen].root, &[keys])?.check()?;

    let (mut is_shift_down, mut is_f12_down) = (false, false);
    // The connection ends with the server, which the app will notice for itself.
    while let Ok(event) = socket.get().map(|_| server.poll_for_event())? {
        let Some(event) = event else {
            let mut ready = [PollFd::from_borrowed_fd(socket.get()?, PollFlags::IN)];
            // `setuid` interrupts every thread, whatever it blocks.
            retry_on_intr(|| poll(&mut ready, Some(&CHECK_INTERVAL)))?;
            if recording::is_sampling() {
                continue;
            }
            break;
        };
        let (key, is_down) = match event {
            Event::XinputRawKeyPress(event) => (symbol(event.detail), true),
            Event::XinputRawKeyRelease(event) => (symbol(event.detail), false),
            _ => continue,
        };
        if key == Some(SHIFT_R) {
            is_shift_down = is_down;
        } else if key == Some(F12)
            && !std::mem::replace(&mut is_f12_down, is_down)
            && is_down
            && is_shift_down
        {
            tilescope::toggle();
        }
    }
    Ok(())
}
