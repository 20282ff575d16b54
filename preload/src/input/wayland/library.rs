//! The parts of libwayland-client that are used here.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use tilescope_gl::Data;

use crate::libraries;

/// A `wl_message`. An interface's events lie in one array.
#[repr(C)]
pub struct Message {
    name: *const c_char,
    pub signature: *const c_char,
    types: Data,
}

/// Takes what it was added with, the proxy, the event's number and description, and its arguments.
pub type Dispatcher =
    unsafe extern "C-unwind" fn(Data, Data, u32, *const Message, *const usize) -> i32;

pub struct Library {
    class: unsafe extern "C" fn(Data) -> *const c_char,
    pub user_data: unsafe extern "C" fn(Data) -> Data,
    pub set_user_data: unsafe extern "C" fn(Data, Data),
    pub add_dispatcher: unsafe extern "C" fn(Data, Dispatcher, Data, Data) -> i32,
    /// Takes a proxy, a request's number and arguments, and the new object's interface and version.
    pub construct: unsafe extern "C" fn(Data, u32, *mut usize, Data, u32) -> Data,
}

#[allow(clippy::missing_transmute_annotations)]
pub static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| {
    // SAFETY: each pointer is the function whose type the field has.
    Some(unsafe {
        Library {
            class: std::mem::transmute(symbol(c"wl_proxy_get_class")?),
            user_data: std::mem::transmute(symbol(c"wl_proxy_get_user_data")?),
            set_user_data: std::mem::transmute(symbol(c"wl_proxy_set_user_data")?),
            add_dispatcher: std::mem::transmute(symbol(c"wl_proxy_add_dispatcher")?),
            construct: std::mem::transmute(symbol(
                c"wl_proxy_marshal_array_constructor_versioned",
            )?),
        }
    })
});

pub fn symbol(name: &CStr) -> Option<Data> {
    let found = libraries::beside(libraries::behind_us(c"wl_proxy_get_class"), name);
    libraries::clear_error();
    found
}

/// The name of its interface. The proxy is one that the app or libwayland has just passed.
pub fn class_of<'a>(proxy: Data) -> &'a [u8] {
    // SAFETY: the proxy is alive, and the name lasts at least as long.
    LIBRARY
        .as_ref()
        .filter(|_| !proxy.is_null())
        .map_or(&[], |it| unsafe { CStr::from_ptr((it.class)(proxy)) }.to_bytes())
}

/// None is held across a call of the app's.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
