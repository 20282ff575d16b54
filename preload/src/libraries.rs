//! Finds the functions behind ours, among the libraries that are loaded.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};

use tilescope_gl::Data;
use tilescope_sampler::os::place_of;

use crate::loaded::definition;

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

/// The `dlsym` that the app would have without us, which may be another tool's.
#[cfg(target_env = "gnu")]
pub fn next_dlsym() -> Dlsym {
    use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

    static NEXT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    if NEXT.load(Relaxed).is_null() {
        // SAFETY: the name ends in a zero.
        NEXT.store(unsafe { real_dlsym()(libc::RTLD_NEXT, c"dlsym".as_ptr()) }, Relaxed);
    }
    // SAFETY: the pointer is null, which is `None`, or `dlsym`.
    unsafe { std::mem::transmute::<*mut c_void, Option<Dlsym>>(NEXT.load(Relaxed)) }
        .unwrap_or_else(real_dlsym)
}

/// The C library's own `dlsym`.
#[cfg(target_env = "gnu")]
fn real_dlsym() -> Dlsym {
    use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

    static REAL: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    if REAL.load(Relaxed).is_null() {
        // Its version since glibc 2.34, then the first on x86-64, AArch64, Arm, RISC-V and x86.
        let versions = [
            c"GLIBC_2.34",
            c"GLIBC_2.2.5",
            c"GLIBC_2.17",
            c"GLIBC_2.4",
            c"GLIBC_2.27",
            c"GLIBC_2.0",
        ];
        // SAFETY: both strings end in a zero.
        let find = |version: &CStr| unsafe {
            libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), version.as_ptr())
        };
        REAL.store(
            versions.into_iter().map(find).find(|it| !it.is_null()).unwrap_or_default(),
            Relaxed,
        );
    }
    extern "C" fn finds_nothing(_: *mut c_void, _: *const c_char) -> *mut c_void {
        std::ptr::null_mut()
    }
    // SAFETY: the pointer is null, which is `None`, or `dlsym`.
    unsafe { std::mem::transmute::<*mut c_void, Option<Dlsym>>(REAL.load(Relaxed)) }
        .unwrap_or(finds_nothing)
}

/// Other C libraries give no way past a `dlsym` of our own, so there we have none.
#[cfg(not(target_env = "gnu"))]
fn real_dlsym() -> Dlsym {
    libc::dlsym
}

pub fn is_ours(address: Data) -> bool {
    let start = |address| place_of(address).map(|place| place.library_start);
    start(address) == start(is_ours as Data)
}

/// Keeps the library that holds `function` loaded, since we keep the pointer. Returns its handle.
pub fn pin(function: Data) -> Option<*mut c_void> {
    let name = place_of(function)?.file;
    // SAFETY: the name is the loader's own, and nothing new is loaded.
    let handle = unsafe { libc::dlopen(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    (!handle.is_null()).then_some(handle)
}

/// A function from the same library as `known`.
pub fn beside(known: Data, name: &CStr) -> Option<Data> {
    // SAFETY: the handle stays open, and the name ends in a zero.
    Some(unsafe { real_dlsym()(pin(known)?, name.as_ptr()) }.cast_const())
        .filter(|it| !it.is_null())
}

/// A function from a library that is loaded for good if it is not yet.
pub fn open(library: &CStr, name: &CStr) -> Option<Data> {
    // SAFETY: both names end in a zero, and the handle stays open.
    let found = unsafe {
        let handle = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY);
        (!handle.is_null()).then(|| real_dlsym()(handle, name.as_ptr()).cast_const())
    };
    clear_error();
    found.filter(|it| !it.is_null())
}

/// What a name means to the library that holds `address`, which is not kept loaded for it.
#[cfg(target_env = "gnu")]
pub fn in_scope_of(address: Data, name: &CStr) -> Option<Data> {
    let handle = pin(address)?;
    // SAFETY: the name ends in a zero, and the handle is ours to close.
    let found = unsafe {
        let found = real_dlsym()(handle, name.as_ptr());
        libc::dlclose(handle);
        found.cast_const()
    };
    Some(found).filter(|it| !it.is_null())
}

/// What a name means in the global libraries that come after us.
pub fn next_global(name: &CStr) -> Option<Data> {
    // SAFETY: the name ends in a zero.
    let found = unsafe { real_dlsym()(libc::RTLD_NEXT, name.as_ptr()) }.cast_const();
    clear_error();
    Some(found).filter(|it| !it.is_null())
}

/// The function that a call by this name would reach without us, or null.
pub fn behind_us(name: &CStr) -> Data {
    // A plugin's libEGL is not in the global scope, though the plugin's calls come to us.
    // One that was preloaded before us may be a tool that has just called us, so it comes last.
    let anywhere = || {
        let mut is_past_us = false;
        let later = definition(name, |it| {
            is_past_us |= it.is_ours;
            is_past_us && !it.is_ours && !it.is_variable
        });
        beside(
            later.or_else(|| definition(name, |it| !it.is_ours && !it.is_variable))?.address,
            name,
        )
    };
    let found = next_global(name).or_else(anywhere).filter(|it| !is_ours(*it));
    found.and_then(pin);
    clear_error();
    found.unwrap_or_default()
}

/// Forgets the message that a failed look-up of ours has left for `dlerror`.
pub fn clear_error() {
    // SAFETY: the message is not read.
    unsafe { libc::dlerror() };
}
