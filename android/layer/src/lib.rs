//! Shows the overlay in a debuggable Android app, as a GLES layer.
//!
//! Android's loader offers each function of EGL and GLES, and takes a hook in its place. Extensions
//! are offered when the app looks them up, so no look-up needs a hook.

#![allow(unsafe_code)]
#![deny(clippy::print_stdout, clippy::exit)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use tilescope_gl::{Data, Hook};
use tilescope_injection::{Egl, Front, Gate, Kind, Place, System, egl_hooks};
use tilescope_sampler::display::Taking;
use tilescope_sampler::settings::{Setting, live};
use tilescope_sampler::{android, diagnostics, os, session, warn_once};

const NO_INPUT: &str =
    "No input: a layer sees none. Use `tilescope ctl panel NAME` or `tilescope view`.";

type NextFunction = unsafe extern "C" fn(layer: Data, name: *const c_char) -> Data;

static SYSTEM: OnceLock<Option<Arc<System>>> = OnceLock::new();

struct Layer;

impl Front for Layer {
    fn system_of(&self, _: Kind, _: Data) -> Option<Arc<System>> {
        SYSTEM.get()?.clone()
    }

    fn place_of_window(
        &self,
        _: (Option<u32>, usize),
        _: Data,
        _: &dyn Fn() -> Option<u32>,
    ) -> Place {
        Place::Direct
    }

    /// Android draws the app's views on a thread of its own, and only when they change. A HUD there
    /// would stand still on top of the live one, and a spinner would pass for the game.
    fn ignores_thread(&self) -> bool {
        thread_local!(static DRAWS_VIEWS: bool = os::thread_name() == "RenderThread");
        let is_ignored = DRAWS_VIEWS.with(|it| *it) && !live::draws_into_pbuffers();
        if is_ignored {
            warn_once!("the window with Android's own views is left out; pbuffers=on measures it");
        }
        is_ignored
    }

    /// Android makes a new surface at each resume and rotation.
    fn replaces_windows(&self) -> bool {
        true
    }

    fn attach_input(&self, _: Place, gate: &Arc<Gate>) {
        // Or the HUD would invite a long press.
        live::apply(&Setting::Input(Taking::Off));
        gate.explain_lack(Some(NO_INPUT));
    }

    /// An app gives up its window when it is paused, and may then be killed at any time.
    fn surface_destroyed(&self, place: Place) {
        if place == Place::Direct {
            session::save_summary();
        }
    }
}

/// # Safety
/// `next` must give the function of each name below this layer, or null.
#[unsafe(no_mangle)]
unsafe extern "C" fn AndroidGLESLayer_Initialize(layer: Data, next: Option<NextFunction>) -> Data {
    android::assume();
    diagnostics::own_the_panic_hook();
    tilescope_injection::set_front(&Layer);
    let layer = layer.expose_provenance();
    // SAFETY: the caller has promised this, each name ends in a zero, and Android unloads no driver
    // that has a layer on it.
    let load = || unsafe {
        let next = next?;
        let find = move |name: &CStr| next(std::ptr::with_exposed_provenance(layer), name.as_ptr());
        let egl = Egl::load(|name| Some(find(name)).filter(|it| !it.is_null()))?;
        Some(Arc::new(System::new(1, Box::new(egl), find)))
    };
    if SYSTEM.get_or_init(|| diagnostics::contain("the layer", load).flatten()).is_none() {
        diagnostics::warn(format_args!("the layer is off, as the loader lacks part of EGL"));
    }
    std::ptr::null()
}

/// The loader may hold the lock of its own look-ups here, so this must ask it nothing.
///
/// # Safety
/// `name` must be null or a string, and `next` null or the function of that name.
#[unsafe(no_mangle)]
unsafe extern "C" fn AndroidGLESLayer_GetProcAddress(name: *const c_char, next: Data) -> Data {
    let Some(system) = SYSTEM.get().cloned().flatten().filter(|_| !name.is_null()) else {
        return next;
    };
    // SAFETY: the caller has promised this.
    let wrap = || unsafe {
        let name = CStr::from_ptr(name).to_bytes();
        if name.starts_with(b"egl") && !is_outermost(name, next) {
            return None;
        }
        match Hook::find(egl_hooks::HOOKS, name) {
            Some(hook) => hook.wrap(next, Some(system)),
            None => Some(tilescope_gl::wrap(tilescope_gl::hook_named(name)?, next, None)),
        }
    };
    diagnostics::contain("the layer", wrap).flatten().unwrap_or(next)
}

/// A name of EGL's may be offered again for the driver under Android's own, whose handles differ.
fn is_outermost(name: &[u8], function: Data) -> bool {
    static FIRST_OFFERS: Mutex<BTreeMap<Vec<u8>, usize>> = Mutex::new(BTreeMap::new());
    let mut first_offers = FIRST_OFFERS.lock().unwrap_or_else(PoisonError::into_inner);
    *first_offers.entry(name.into()).or_insert(function.addr()) == function.addr()
}

/// Called by every copy of Tilescope as it starts, with an address inside that copy.
#[unsafe(no_mangle)]
extern "C" fn tilescope_preload_stand_down(caller: Data) {
    let library = |address| os::place_of(address).map(|place| place.library_start);
    if library(caller) != library((&raw const SYSTEM).cast()) {
        diagnostics::contain("the layer", tilescope_injection::stand_down);
    }
}
