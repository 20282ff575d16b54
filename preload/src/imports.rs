//! Mends what the loader has bound to the names that we hook.
//!
//! It gives our function to an app that meant a variable of its own, or that asked whether a
//! function exists. And it leads past us from a plugin opened with `RTLD_DEEPBIND`, to a driver
//! that was preloaded before us, and to an extension's symbol.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use elf::abi::{STB_WEAK, STT_OBJECT};
use tilescope_gl::Data;
use tilescope_sampler::{diagnostics, os};

use crate::libraries;
use crate::loaded::{self, Definition, Object, Slot, definition};

const MAX_NAME_BYTES: usize = 64;

pub struct Hooks {
    pub is_hooked: fn(&[u8]) -> bool,
    /// Puts our hook in front of the function of a name. It must open no library.
    pub wrap: unsafe fn(&CStr, Data) -> Data,
}

enum Kind {
    /// The address of a variable. Its object may have the variable itself.
    Variable {
        own: Option<usize>,
    },
    /// The program's copy of a library's variable, which starts with that one's value.
    Copy,
    Function {
        is_weak: bool,
    },
    /// A function that the loader will find at its first call.
    Lazy,
}

struct Import {
    name: [u8; MAX_NAME_BYTES],
    kind: Kind,
    slot: usize,
    value: usize,
}

/// Looks at the objects that have been loaded since the last time.
pub fn mend(hooks: &Hooks) {
    /// The loads and unloads as of the last look, and the objects that there were.
    static SEEN: [AtomicU64; 3] = [const { AtomicU64::new(0) }; 3];
    thread_local! {
        static IS_BUSY: Cell<bool> = const { Cell::new(false) };
    }
    let [seen_loads, seen_unloads, seen_objects] = SEEN.each_ref().map(|it| it.load(Relaxed));
    if loads_and_unloads()[0] == seen_loads || IS_BUSY.replace(true) {
        return;
    }
    diagnostics::contain("the mending of imports", || {
        loop {
            let now = loads_and_unloads();
            // This waits for another thread's `dlopen`, whose objects are listed before they are bound.
            os::place_of(std::ptr::null());
            let first = if now[1] == seen_unloads { seen_objects } else { 0 };
            if let Some(objects) = mend_from(first, now, hooks, seen_loads == 0) {
                // The loads go last, as they tell other threads that all is done.
                for (seen, count) in SEEN.iter().zip([now[0], now[1], objects]).rev() {
                    seen.store(count, Relaxed);
                }
                break;
            }
        }
    });
    IS_BUSY.set(false);
}

fn loads_and_unloads() -> [u64; 2] {
    loaded::find_map(|object| Some(object.loads_and_unloads())).unwrap_or_default()
}

/// Returns the number of objects, or `None` if one was loaded or unloaded meanwhile.
fn mend_from(first: u64, now: [u64; 2], hooks: &Hooks, is_at_start: bool) -> Option<u64> {
    let (mut index, mut cursor) = (first, [0; 3]);
    loop {
        let mut objects = 0;
        let import = loaded::find_map(|object| {
            objects += 1;
            if objects <= index || object.loads_and_unloads() != now {
                return None;
            }
            let read = |slot: Slot<'_>| read(object, &slot, hooks);
            let import = if object.is_ours() { None } else { object.next_slot(&mut cursor, read) };
            if import.is_none() {
                (index, cursor) = (objects, [0; 3]);
            }
            import
        });
        let Some(import) = import else { return (loads_and_unloads() == now).then_some(objects) };
        if let Some(right) = right_value(&import, hooks, is_at_start) {
            loaded::find_map(|object| {
                let is_it = object.loads_and_unloads() == now && object.holds(import.slot);
                // SAFETY: the objects are those that were read, and the value is its symbol's.
                is_it.then(|| unsafe { object.replace_word(import.slot, import.value, right) })
            });
        }
    }
}

fn read(object: &Object<'_>, slot: &Slot<'_>, hooks: &Hooks) -> Option<Import> {
    if slot.name != b"dlsym" && !(hooks.is_hooked)(slot.name) {
        return None;
    }
    let (symbol, value) = (&slot.symbol, object.word(slot.address)?);
    let own = (!symbol.is_undefined()).then(|| object.address_of(symbol.st_value));
    let kind = match own {
        _ if own == Some(slot.address) => Kind::Copy,
        _ if symbol.st_symtype() == STT_OBJECT => Kind::Variable { own },
        // A driver's or a tool's calls to itself.
        Some(_) => return None,
        None if slot.is_for_calls && object.holds(value) => Kind::Lazy,
        None => Kind::Function { is_weak: symbol.st_bind() == STB_WEAK && !slot.is_for_calls },
    };
    let mut name = [0; MAX_NAME_BYTES];
    name.get_mut(..slot.name.len())?.copy_from_slice(slot.name);
    Some(Import { name, kind, slot: slot.address, value })
}

/// What the slot should hold, if not what it does.
fn right_value(import: &Import, hooks: &Hooks, is_at_start: bool) -> Option<usize> {
    let name = CStr::from_bytes_until_nul(&import.name).ok()?;
    let address = |it: Definition| it.address.expose_provenance();
    let ours = definition(name, |it| it.is_ours).map(address);
    let other = |it: &Definition| !it.is_ours && it.address.addr() != import.slot;
    let word_at = |address| loaded::find_map(|object| object.word(address));
    let lead_through_us = |real: Definition| match name == c"dlsym" {
        true => ours.filter(|_| definition(name, |_| true).is_some_and(|first| first.is_ours)),
        // SAFETY: a function is what its name says.
        false => Some(unsafe { (hooks.wrap)(name, real.address) }.expose_provenance()),
    };
    match import.kind {
        Kind::Variable { own } if Some(import.value) == ours => libraries::next_global(name)
            .map(Data::expose_provenance)
            .or(own)
            .or_else(|| definition(name, |it| other(it) && it.is_variable).map(address)),
        Kind::Copy if Some(import.value) == word_at(ours?) => {
            word_at(address(definition(name, other)?))
        }
        Kind::Variable { .. } | Kind::Copy => None,
        Kind::Function { is_weak } if Some(import.value) == ours => {
            (is_weak && definition(name, other).is_none()).then_some(0)
        }
        Kind::Function { .. } => {
            lead_through_us(definition(name, |it| address(*it) == import.value && !it.is_variable)?)
        }
        // What is loaded at the start takes the first definition. How a plugin was opened is not
        // known, so it is left alone unless there is only one that it could mean.
        Kind::Lazy => {
            let first = definition(name, |_| true)?;
            if is_at_start && first.is_ours {
                return None;
            }
            let real = definition(name, other).filter(|it| !it.is_variable)?;
            let has_rival =
                || definition(name, |it| other(it) && it.address != real.address).is_some();
            if !is_at_start && name != c"dlsym" && has_rival() {
                return None;
            }
            if first.is_ours { ours } else { lead_through_us(real) }
        }
    }
}
