//! A pointer, a keyboard and a touch screen of our own, for an app that asks for none.
//!
//! They live on the app's default queue, so the app dispatches them, and nothing needs destroying
//! before it disconnects. A protocol error would end the app, so only version 1 is asked for.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use tilescope_gl::Data;
use tilescope_sampler::diagnostics;

use super::library::{self, LIBRARY, Message, class_of};
use super::seat::Device;
use super::wrapping::{HAS_LISTENER, is_taken};

const MAX_CONNECTIONS: usize = 64;
const GET_REGISTRY: u32 = 1;
const BIND: u32 = 0;
const INTERFACES: [&CStr; 3] =
    [c"wl_pointer_interface", c"wl_keyboard_interface", c"wl_touch_interface"];

/// `display` is the address of the one that the app has given EGL, or 0.
pub fn ask_for(display: usize) {
    static ASKED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let mut asked = library::lock(&ASKED);
    let is_new = display != 0 && asked.len() < MAX_CONNECTIONS && !asked.contains(&display);
    if is_new && !HAS_LISTENER.iter().all(|it| it.load(Relaxed)) {
        asked.push(display);
        let display = std::ptr::with_exposed_provenance(display);
        make(display, GET_REGISTRY, &mut [0], c"wl_registry_interface");
    }
}

/// libwayland writes the new object into `arguments`.
fn make(parent: Data, opcode: u32, arguments: &mut [usize], interface: &CStr) -> Option<()> {
    let (library, interface) = (LIBRARY.as_ref()?, library::symbol(interface)?);
    // SAFETY: the parent is alive, and the arguments are those of its request.
    unsafe {
        let made = Some((library.construct)(parent, opcode, arguments.as_mut_ptr(), interface, 1))
            .filter(|it| !it.is_null())?;
        (library.add_dispatcher)(made, hear, hear as Data, std::ptr::null());
    }
    Some(())
}

unsafe extern "C-unwind" fn hear(
    _: Data,
    proxy: Data,
    opcode: u32,
    _: *const Message,
    arguments: *const usize,
) -> i32 {
    // SAFETY: each argument that is read is one of that event's.
    let handle = || unsafe {
        let argument = |index| arguments.add(index).read();
        let name = || CStr::from_ptr(std::ptr::with_exposed_provenance::<c_char>(argument(1)));
        match (class_of(proxy), opcode) {
            (b"wl_registry", 0) if name() == c"wl_seat" => {
                make(proxy, BIND, &mut [argument(0), argument(1), 1, 0], c"wl_seat_interface")
            }
            (b"wl_seat", 0) => {
                let (library, has) = (LIBRARY.as_ref()?, argument(0) as u32 as usize);
                let gained = has & !(library.user_data)(proxy).addr();
                (library.set_user_data)(proxy, std::ptr::without_provenance(has));
                let wanted =
                    (0..3).filter(|it| gained >> it & 1 == 1 && !HAS_LISTENER[*it].load(Relaxed));
                wanted.map(|it| make(proxy, it as u32, &mut [0], INTERFACES[it])).collect()
            }
            // The keymap's descriptor is ours to close.
            (b"wl_keyboard", 0) => Some(_ = libc::close(argument(1) as i32)),
            (class, _) => Device::of_class(class)
                .filter(|it| !HAS_LISTENER[*it as usize].load(Relaxed))
                .map(|_| _ = is_taken(proxy, opcode, arguments)),
        }
    };
    diagnostics::contain("the overlay's input", handle);
    0
}
