//! Stands a dispatcher of ours in front of the app's listener or dispatcher. The proxy keeps the
//! app's listener and data, since the app may read them back.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use tilescope_gl::Data;

use super::library::{Dispatcher, LIBRARY, Message, class_of};
use super::seat::{self, Device};
use crate::input::EARLY;

/// No event of a pointer, a keyboard or a touch screen has more.
const MAX_ARGUMENTS: usize = 6;

/// For each device, whether the app listens to one.
pub static HAS_LISTENER: [AtomicBool; 3] = [const { AtomicBool::new(false) }; _];
/// A binding such as Rust's has one for all its proxies.
static THEIRS: [AtomicPtr<c_void>; 2] = [const { AtomicPtr::new(std::ptr::null_mut()) }; _];

pub fn is_input_device(proxy: Data) -> bool {
    let device = Device::of_class(class_of(proxy)).filter(|_| EARLY.is_any_wanted);
    device.inspect(|it| HAS_LISTENER[*it as usize].store(true, Relaxed)).is_some()
}

/// For a proxy that [`is_input_device`].
pub fn listen_for_app(proxy: Data, listener: Data, data: Data) -> i32 {
    // SAFETY: the app has passed this proxy, and `to_listener` takes this listener.
    LIBRARY
        .as_ref()
        .map_or(-1, |it| unsafe { (it.add_dispatcher)(proxy, to_listener, listener, data) })
}

pub fn wrap_dispatcher(theirs: Data) -> Data {
    let claim = |slot: &AtomicPtr<c_void>| {
        slot.compare_exchange(std::ptr::null_mut(), theirs.cast_mut(), Relaxed, Relaxed).is_ok()
            || slot.load(Relaxed).cast_const() == theirs
    };
    let ours: [Dispatcher; 2] = [to_dispatcher::<0>, to_dispatcher::<1>];
    THEIRS
        .iter()
        .position(claim)
        .filter(|_| !theirs.is_null())
        .map_or(theirs, |index| ours[index] as Data)
}

/// # Safety
/// These must be what libwayland has passed to a dispatcher.
pub unsafe fn is_taken(proxy: Data, opcode: u32, arguments: *const usize) -> bool {
    // SAFETY: only an argument that the event has is asked for.
    let argument = |index| unsafe { arguments.add(index).read() };
    Device::of_class(class_of(proxy)).is_some_and(|device| seat::takes(device, opcode, &argument))
}

/// Gives the app an event unless the overlay takes it.
///
/// # Safety
/// These must be what libwayland has passed to a dispatcher.
unsafe fn sift(
    proxy: Data,
    opcode: u32,
    message: *const Message,
    arguments: *const usize,
    give: impl Fn(u32, *const Message, *const usize) -> i32,
) -> i32 {
    const MOTION: u32 = 2;
    // SAFETY: the caller has promised this.
    if unsafe { is_taken(proxy, opcode, arguments) } {
        return 0;
    }
    if let Some(motion) =
        Device::of_class(class_of(proxy)).and_then(|it| seat::motion_before(it, opcode))
    {
        give(MOTION, message.wrapping_sub((opcode - MOTION) as usize), motion.as_ptr());
    }
    give(opcode, message, arguments)
}

unsafe extern "C-unwind" fn to_dispatcher<const SLOT: usize>(
    own: Data,
    proxy: Data,
    opcode: u32,
    message: *const Message,
    arguments: *const usize,
) -> i32 {
    // SAFETY: the slot holds the dispatcher that the app gave for this proxy.
    unsafe {
        let theirs = std::mem::transmute::<*mut c_void, Dispatcher>(THEIRS[SLOT].load(Relaxed));
        sift(proxy, opcode, message, arguments, |opcode, message, arguments| {
            theirs(own, proxy, opcode, message, arguments)
        })
    }
}

/// A listener is as long as the app's headers made it, so only the entry of an event that came is read.
unsafe extern "C-unwind" fn to_listener(
    listener: Data,
    proxy: Data,
    opcode: u32,
    message: *const Message,
    arguments: *const usize,
) -> i32 {
    type Handler =
        unsafe extern "C-unwind" fn(Data, Data, usize, usize, usize, usize, usize, usize);
    // SAFETY: the signature says what the arguments are. All are whole numbers or pointers, which
    // C passes in whole words, and a handler ignores those past its own.
    let give = |opcode: u32, message: *const Message, arguments: *const usize| unsafe {
        let handler = listener.cast::<Option<Handler>>().add(opcode as usize).read();
        let (Some(handler), Some(library)) = (handler, &*LIBRARY) else { return 0 };
        let kinds = CStr::from_ptr((*message).signature)
            .to_bytes()
            .iter()
            .filter(|it| it.is_ascii_alphabetic());
        let mut words = [0; MAX_ARGUMENTS];
        for (index, (word, kind)) in words.iter_mut().zip(kinds).enumerate() {
            let argument = arguments.add(index);
            *word = if b"osan".contains(kind) {
                argument.read()
            } else {
                argument.cast::<i32>().read() as usize
            };
        }
        let [a, b, c, d, e, f] = words;
        handler((library.user_data)(proxy), proxy, a, b, c, d, e, f);
        0
    };
    // SAFETY: libwayland has passed these.
    unsafe { sift(proxy, opcode, message, arguments, give) }
}
