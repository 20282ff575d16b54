//! Hears the driver's debug messages during one call of the app's.
//!
//! Our callback is there only for that call and passes everything on, so the app never finds it.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::sync::Mutex;

use tilescope_sampler::model::{MAX_TEXT_BYTES, ShaderStatistics};

use crate::driver::Driver;
use crate::functions::DebugCallback;
use crate::{Data, lock};

const MAX_MESSAGES: usize = 16;
const MAX_CALLBACKS: usize = 16;

/// The app's callbacks, each with its data. They stay, as a driver's thread may be inside ours.
static CALLBACKS: Mutex<Vec<&'static [usize; 2]>> = Mutex::new(Vec::new());

#[derive(Default)]
pub struct Heard {
    pub warnings: Vec<String>,
    pub statistics: Vec<ShaderStatistics>,
}

thread_local! {
    static HEARD: RefCell<Option<Heard>> = const { RefCell::new(None) };
}

pub struct Listener {
    driver: Driver,
    theirs: [Data; 2],
    was_on: bool,
}

impl Listener {
    /// `None` if the app reads the message log, from which a callback would take the messages.
    pub fn start(driver: &Driver) -> Option<Self> {
        driver.features.debug?;
        let (was_on, theirs) = (driver.is_enabled(glow::DEBUG_OUTPUT), driver.debug_callback());
        // Ours is left there if the app's throws. It goes on passing everything on.
        if was_on && theirs[0].is_null() || theirs[0] == hear as Data {
            return None;
        }
        let next = if was_on { std::ptr::from_ref(keep(theirs)?).cast() } else { std::ptr::null() };
        HEARD.set(Some(Heard::default()));
        // SAFETY: `hear` takes null or one of `CALLBACKS`.
        unsafe { driver.set_debug_callback([hear as Data, next]) };
        if !was_on {
            driver.switch(glow::DEBUG_OUTPUT, true);
        }
        Some(Self { driver: driver.clone(), theirs, was_on })
    }

    pub fn stop(self) -> Heard {
        if !self.was_on {
            self.driver.switch(glow::DEBUG_OUTPUT, false);
        }
        // SAFETY: they are what the app had set.
        unsafe { self.driver.set_debug_callback(self.theirs) };
        HEARD.take().unwrap_or_default()
    }
}

fn keep(callback: [Data; 2]) -> Option<&'static [usize; 2]> {
    let (wanted, mut all) = (callback.map(Data::expose_provenance), lock(&CALLBACKS));
    if !all.contains(&&wanted) && all.len() < MAX_CALLBACKS {
        all.push(Box::leak(Box::new(wanted)));
    }
    all.iter().copied().find(|it| **it == wanted)
}

unsafe extern "system-unwind" fn hear(
    source: u32,
    kind: u32,
    id: u32,
    severity: u32,
    length: i32,
    text: *const c_char,
    next: Data,
) {
    let note = |heard: &mut Heard| {
        // SAFETY: GL ends each message with a zero.
        let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
        if kind == glow::DEBUG_TYPE_PERFORMANCE && heard.warnings.len() < MAX_MESSAGES {
            heard.warnings.push(text[..text.floor_char_boundary(MAX_TEXT_BYTES)].trim().into());
        } else if source == glow::DEBUG_SOURCE_SHADER_COMPILER
            && heard.statistics.len() < MAX_MESSAGES
        {
            heard.statistics.extend(ShaderStatistics::parse(&text));
        }
    };
    let _ = HEARD.try_with(|heard| heard.try_borrow_mut().map(|mut it| it.as_mut().map(note)));
    // SAFETY: `next` is null or one of `CALLBACKS`, each of which GL gave us as a callback and its data.
    unsafe {
        if let Some(addresses) = next.cast::<[usize; 2]>().as_ref() {
            let [function, data] = addresses.map(std::ptr::with_exposed_provenance);
            std::mem::transmute::<Data, DebugCallback>(function)(
                source, kind, id, severity, length, text, data,
            );
        }
    }
}
