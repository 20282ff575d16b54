//! Finds the window systems among the loaded libraries. A process's GLX is taken to be one, though
//! glvnd offers it through two libraries.

#![allow(unsafe_code)]

mod glx;

use std::ffi::{CStr, c_char};
use std::sync::{Arc, Mutex, PoisonError};

use tilescope_gl::Data;
use tilescope_injection::{Api, Egl, Kind, System};

use crate::libraries;

/// A function that other tools leave alone, and so shows where the driver is.
pub fn landmark(kind: Kind) -> &'static CStr {
    match kind {
        Kind::Egl => c"eglGetCurrentSurface",
        Kind::Glx => c"glXGetCurrentDrawable",
    }
}

/// The one that an app which links it calls.
pub fn behind_us(kind: Kind) -> Option<Arc<System>> {
    beside(kind, libraries::behind_us(landmark(kind)))
}

/// The one whose library holds `known`. That library then stays loaded.
pub fn beside(kind: Kind, known: Data) -> Option<Arc<System>> {
    type Loader = unsafe extern "system" fn(*const c_char) -> Data;
    static KNOWN: Mutex<Vec<Arc<System>>> = Mutex::new(Vec::new());
    // Straight from the driver: another tool's hook may not expect a call that the app never makes.
    let find = |name: &CStr| libraries::beside(known, name);
    let landmark = find(landmark(kind))?;
    // SAFETY: each pointer is the function of its name, and each name ends in a zero.
    let found = unsafe {
        let (id, api, loader): (_, Box<dyn Api>, _) = match kind {
            Kind::Egl => (landmark.addr(), Box::new(Egl::load(find)?), c"eglGetProcAddress"),
            Kind::Glx => (0, Box::new(glx::Glx::load(find)?), c"glXGetProcAddressARB"),
        };
        let loader = std::mem::transmute::<Data, Loader>(find(loader)?);
        // Before EGL 1.5, core functions are only exported, and this may lead back to our own exports.
        System::new(id, api, move |name| match loader(name.as_ptr()) {
            found if found.is_null() || libraries::is_ours(found) => libraries::behind_us(name),
            found => found,
        })
    };
    // Taken last, since a thread that holds the loader's lock may be waiting for it.
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let index = known.iter().position(|it| it.id == found.id).unwrap_or(known.len());
    if index == known.len() {
        known.push(Arc::new(found));
    }
    Some(Arc::clone(&known[index]))
}
