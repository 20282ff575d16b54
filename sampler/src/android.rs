//! What an Android app has in the place of an environment, stderr and a working folder.
//!
//! The two system functions are found at run time. So all of this also runs on Linux, under a
//! stand-in for Android's loader.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use libloading::os::unix::Library;

/// A setting's property is this and its key.
pub const PROPERTY_PREFIX: &str = "debug.tilescope.";
/// The key that names the one package which the properties are for.
pub const PACKAGE_KEY: &str = "app";
pub const MAX_PROPERTY_BYTES: usize = 91;
pub const LAYER_FILE: &str = "libtilescope_layer.so";
/// In the cache folder, where `summary` names no other.
pub const SUMMARY_FILE: &str = "tilescope-summary.json";
/// That of `adb shell`, and of adbd when it forwards a socket.
pub(crate) const SHELL_USER: u32 = 2000;

static IS_ANDROID: AtomicBool = AtomicBool::new(cfg!(target_os = "android"));

pub(crate) fn is_android() -> bool {
    IS_ANDROID.load(Relaxed)
}

/// For the layer, which nothing else loads.
pub fn assume() {
    IS_ANDROID.store(true, Relaxed);
}

/// # Safety
/// `T` must be the function's type.
unsafe fn function<T: Copy>(library: Option<&str>, name: &CStr) -> Option<T> {
    // SAFETY: both libraries are the system's own, and they stay loaded.
    unsafe {
        let library = Library::open(library, libc::RTLD_NOW).ok()?;
        Box::leak(Box::new(library)).get::<T>(name).ok().map(|it| *it)
    }
}

pub(crate) fn log(message: &str) {
    type Write = unsafe extern "C" fn(c_int, *const c_char, *const c_char) -> c_int;
    const WARNING: c_int = 5;
    // SAFETY: this is its type.
    static WRITE: LazyLock<Option<Write>> =
        LazyLock::new(|| unsafe { function(Some("liblog.so"), c"__android_log_write") });
    if let (Some(write), Ok(message)) = (*WRITE, CString::new(message)) {
        // SAFETY: both strings end in a zero.
        unsafe { write(WARNING, c"tilescope".as_ptr(), message.as_ptr()) };
    }
}

/// A property cannot be removed, so an empty one counts as none.
fn property(key: &str) -> Option<String> {
    type Get = unsafe extern "C" fn(*const c_char, *mut u8) -> c_int;
    // SAFETY: this is its type.
    static GET: LazyLock<Option<Get>> =
        LazyLock::new(|| unsafe { function(None, c"__system_property_get") });
    let (name, mut value) =
        (CString::new(format!("{PROPERTY_PREFIX}{key}")).ok()?, [0; MAX_PROPERTY_BYTES + 1]);
    // SAFETY: the name ends in a zero, and the buffer has room for any value.
    unsafe { (*GET)?(name.as_ptr(), value.as_mut_ptr()) };
    let value = CStr::from_bytes_until_nul(&value).ok()?.to_string_lossy();
    (!value.is_empty()).then(|| value.into_owned())
}

/// Those of `keys` that have a value for this app.
pub(crate) fn properties<'a>(keys: impl Iterator<Item = &'a str>) -> Vec<(&'a str, String)> {
    if !is_android() || property(PACKAGE_KEY).is_some_and(|it| it.trim() != package()) {
        return Vec::new();
    }
    keys.filter_map(|key| Some((key, property(key)?))).collect()
}

/// The package, with a colon and more after it in an app's further processes.
pub(crate) fn process_name() -> &'static str {
    static NAME: LazyLock<String> = LazyLock::new(|| {
        let line = std::fs::read_to_string("/proc/self/cmdline").unwrap_or_default();
        line.split('\0').next().unwrap_or_default().into()
    });
    &NAME
}

fn package() -> &'static str {
    process_name().split(':').next().unwrap_or_default()
}

/// The abstract socket of `listen=auto`.
pub fn socket_name(process_name: &str) -> String {
    format!("tilescope.{process_name}")
}

/// `None` on other systems. Newer versions of Android name it in `TMPDIR`.
pub(crate) fn cache_folder() -> Option<PathBuf> {
    const USERS_PER_PROFILE: u32 = 100_000;
    let usual = || {
        let profile = rustix::process::getuid().as_raw() / USERS_PER_PROFILE;
        format!("/data/user/{profile}/{}/cache", package()).into()
    };
    is_android().then(|| std::env::var_os("TMPDIR").unwrap_or_else(usual).into())
}
