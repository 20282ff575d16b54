//! Finds the PVRScope library and its functions.

#![allow(unsafe_code)]

use std::ffi::{OsStr, c_void};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

const VARIABLE: &str = "PVRSCOPE_LIBRARY";
const USUAL_NAME: &str = "libPVRScopeDeveloper.so";

/// Why there is no connection, and what to do about it.
pub(crate) struct Failure(pub String, pub &'static str);

pub(crate) fn is_named() -> bool {
    std::env::var_os(VARIABLE).is_some_and(|path| !path.is_empty())
}

/// The first library that has PVRScope's symbols. It is never unloaded, as it may leave threads.
pub(crate) fn find() -> Result<&'static Library, Failure> {
    let chosen = std::env::var_os(VARIABLE).filter(|path| !path.is_empty());
    let mut why = None;
    for name in
        chosen.as_deref().into_iter().chain([OsStr::new(USUAL_NAME)]).map(Some).chain([None])
    {
        // SAFETY: the user named or installed this library, and so trusts its start-up code.
        let library = unsafe { Library::open(name, RTLD_NOW | RTLD_LOCAL) };
        match library.and_then(pinned) {
            Ok(library) => return Ok(Box::leak(Box::new(library))),
            Err(error) => _ = why.get_or_insert_with(|| loader_message(&error)),
        }
    }
    Err(Failure(
        format!("the library is not loaded: {}", why.unwrap_or_default()),
        "on PowerVR, set PVRSCOPE_LIBRARY to libPVRScopeDeveloper.so; if the SDK has only the \
         static archive, link one with: c++ -shared -o libPVRScopeDeveloper.so \
         -Wl,--whole-archive libPVRScopeDeveloper.a -Wl,--no-whole-archive -ldl -lpthread",
    ))
}

/// Checks that a library is PVRScope. If the host loaded it, the host must not unload it under us.
fn pinned(library: Library) -> Result<Library, libloading::Error> {
    // SAFETY: the symbol is only located, all zeroes is a valid `Dl_info`, and reopening a loaded
    // library runs none of its code.
    unsafe {
        let address = *library.get::<*const c_void>("PVRScopeInitialise")?;
        let mut place: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(address, &mut place) != 0 {
            libc::dlopen(place.dli_fname, RTLD_NOW | libc::RTLD_NOLOAD);
        }
    }
    Ok(library)
}

fn loader_message(error: &libloading::Error) -> String {
    std::error::Error::source(error).unwrap_or(error).to_string()
}

/// # Safety
///
/// `T` must be the function's true type.
pub(crate) unsafe fn function<T: Copy>(
    library: &'static Library,
    name: &str,
) -> Result<T, Failure> {
    // SAFETY: the caller vouches for the type, and the library stays loaded.
    let symbol = unsafe { library.get::<T>(name) };
    let remedy = "use the PVRScopeDeveloper library from Imagination's SDK";
    symbol.map(|it| *it).map_err(|_| Failure(format!("the library lacks {name}"), remedy))
}
