//! Finds the functions behind ours, among the libraries that are loaded.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use tilescope_gl::Data;
use tilescope_sampler::os::place_of;

pub type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

/// The `dlsym` that the app would have without us.
#[cfg(target_env = "gnu")]
pub fn real_dlsym() -> Dlsym {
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
pub fn real_dlsym() -> Dlsym {
    libc::dlsym
}

pub fn is_ours(address: Data) -> bool {
    let start = |address| place_of(address).map(|place| place.library_start);
    start(address) == start(is_ours as Data)
}

/// The files of the libraries that were loaded after this one, in order.
pub fn later_libraries() -> Vec<CString> {
    unsafe extern "C" fn note(
        info: *mut libc::dl_phdr_info,
        _: usize,
        names: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid record, and the list that we gave it.
        unsafe { (*names.cast::<Vec<CString>>()).push(CStr::from_ptr((*info).dlpi_name).into()) };
        0
    }
    let mut names = Vec::<CString>::new();
    // SAFETY: the callback gets the type that it expects, and a library's name ends in a zero.
    let ours = unsafe {
        libc::dl_iterate_phdr(Some(note), (&raw mut names).cast());
        place_of(is_ours as Data).map(|place| CStr::from_ptr(place.file))
    };
    names.into_iter().skip_while(|name| Some(name.as_c_str()) != ours).skip(1).collect()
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

/// The function that a call by this name would reach without us, or null.
pub fn behind_us(name: &CStr) -> Data {
    // SAFETY: every string ends in a zero, and a handle is used only while it is open.
    let found = unsafe {
        // A plugin's libEGL is not in the global scope, though the plugin's calls come to us.
        let in_library = |file: CString| {
            let handle = libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            let function = (!handle.is_null()).then(|| {
                let function = real_dlsym()(handle, name.as_ptr());
                libc::dlclose(handle);
                function.cast_const()
            });
            function.filter(|function| !function.is_null() && !is_ours(*function))
        };
        let next = Some(real_dlsym()(libc::RTLD_NEXT, name.as_ptr()).cast_const());
        next.filter(|it| !it.is_null())
            .or_else(|| later_libraries().into_iter().find_map(in_library))
    };
    found.and_then(pin);
    clear_error();
    found.unwrap_or_default()
}

/// Forgets the message that a failed look-up of ours has left for `dlerror`.
pub fn clear_error() {
    // SAFETY: the message is not read.
    unsafe { libc::dlerror() };
}
