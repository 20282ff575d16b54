//! PVRScope's C interface, in all five generations. The library owns every buffer, and its
//! functions take no lock, so a [`Connection`] stays on the thread that made it.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::clock;
use crate::pvrscope_library::{Failure, find, function};

/// As a counter's group, it is in all groups. As a group to switch to, it means no change.
pub(super) const ANY_GROUP: u32 = u32::MAX;
/// The one version whose packets hold whole microseconds.
const MICROSECOND_VERSION: (u32, u32) = (14, 141);
/// Earlier ones leak the old definitions when they are fetched again.
const FIRST_TIDY_VERSION: (u32, u32) = (14, 147);

/// Reading consumes the driver's data, so one process must not read twice.
static IS_CONNECTED: AtomicBool = AtomicBool::new(false);

type Context = *mut c_void;

#[repr(C)]
struct RawDefinition {
    name: *const c_char,
    /// An `int`, or in the first generation a `bool` and three bytes of padding.
    is_percentage: std::mem::MaybeUninit<c_int>,
    group: c_uint,
}

#[repr(C)]
struct RawReading {
    values: *mut f32,
    count: c_uint,
    group: c_uint,
}

#[repr(C)]
struct RawPacket {
    event: c_uint,
    /// The bits of a `double` of seconds, or whole microseconds.
    time: u64,
    pid: c_uint,
}

type GetCounters<R> =
    unsafe extern "C" fn(Context, *mut c_uint, *mut *mut RawDefinition, *mut RawReading) -> R;

enum Counters {
    First {
        get: GetCounters<u8>,
        read_then_set_group: unsafe extern "C" fn(Context, *mut RawReading, c_uint, c_uint) -> u8,
    },
    Later {
        get: GetCounters<c_int>,
        read: unsafe extern "C" fn(Context, *mut RawReading) -> c_int,
        set_group: unsafe extern "C" fn(Context, c_uint),
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Definition {
    pub name: Box<CStr>,
    pub is_percentage: bool,
    pub group: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Packet {
    pub event: u32,
    /// On the library's clock.
    pub time_ns: i64,
    pub pid: u32,
}

pub(super) struct Connection {
    pub description: String,
    version: Option<(u32, u32)>,
    counters: Counters,
    read_timing: Option<unsafe extern "C" fn(Context, *mut c_uint) -> *const RawPacket>,
    close: unsafe extern "C" fn(*mut Context, *mut *mut RawDefinition, *mut RawReading),
    context: Context,
    definitions: *mut RawDefinition,
    definition_count: usize,
    reading: RawReading,
}

fn init_failure(description: &str, code: c_int) -> Failure {
    const ONE_CLIENT: &str = "only one client can read a device, so stop PVRPerfServer and other \
                              programs that use PVRScope, Tilescope included";
    let (why, remedy) = match code {
        1 => ("ran out of memory", "free some memory"),
        2 => (
            "found no support in the driver",
            "install libPVRScopeServices.so, which is part of PowerVR's own driver",
        ),
        3 => {
            ("found the driver's support too old", "use a library from an SDK as old as the driver")
        }
        4 => ("could not start the driver's support", ONE_CLIENT),
        5 => (
            "could not query the driver",
            "use a driver that was built with profiling, and no other PVRScope client at once",
        ),
        6 => ("does not recognise this GPU", "use a library from a newer SDK"),
        _ => ("failed in an unknown way", "try a library from another SDK"),
    };
    Failure(format!("{description} {why} (code {code})"), remedy)
}

/// From a description such as `PVRScopeDeveloper v14.141.1`.
fn parse_version(description: &str) -> Option<(u32, u32)> {
    description.split_whitespace().find_map(|word| {
        let mut numbers = word.strip_prefix('v')?.split('.').map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    })
}

impl Connection {
    pub fn open() -> Result<Self, Failure> {
        let library = find()?;
        // SAFETY: these are the types in each generation's header. Only the first has the
        // combined call, and the description is a static string.
        let (mut connection, initialise) = unsafe {
            let get = "PVRScopeGetCounters";
            let counters = match function(library, "PVRScopeReadCountersThenSetGroup") {
                Ok(read_then_set_group) => {
                    Counters::First { get: function(library, get)?, read_then_set_group }
                }
                Err(_) => Counters::Later {
                    get: function(library, get)?,
                    read: function(library, "PVRScopeReadCounters")?,
                    set_group: function(library, "PVRScopeSetGroup")?,
                },
            };
            let describe = function::<unsafe extern "C" fn() -> *const c_char>;
            let text = describe(library, "PVRScopeGetDescription").ok().map(|it| it());
            let text = text.filter(|it| !it.is_null()).map_or(c"PVRScope", |it| CStr::from_ptr(it));
            let description = text.to_string_lossy().into_owned();
            let initialise: unsafe extern "C" fn(*mut Context) -> c_int =
                function(library, "PVRScopeInitialise")?;
            let connection = Self {
                version: parse_version(&description),
                description,
                counters,
                read_timing: function(library, "PVRScopeReadTimingData").ok(),
                close: function(library, "PVRScopeDeInitialise")?,
                context: null_mut(),
                definitions: null_mut(),
                definition_count: 0,
                reading: RawReading { values: null_mut(), count: 0, group: 0 },
            };
            (connection, initialise)
        };
        if IS_CONNECTED.swap(true, SeqCst) {
            return Err(Failure("another sampler in this process reads the device".into(), ""));
        }
        let mut context = null_mut();
        // SAFETY: the pointer is valid for one context.
        let code = unsafe { initialise(&mut context) };
        if code != 0 || context.is_null() {
            IS_CONNECTED.store(false, SeqCst);
            return Err(init_failure(&connection.description, code));
        }
        connection.context = context;
        Ok(connection)
    }

    pub fn has_packets(&self) -> bool {
        self.read_timing.is_some()
    }

    pub fn leaks_on_reload(&self) -> bool {
        matches!(self.counters, Counters::First { .. })
            || self.version.is_some_and(|version| version < FIRST_TIDY_VERSION)
    }

    /// Takes effect at a later drain.
    pub fn set_group(&mut self, group: u32) {
        // SAFETY: the context is live, and a null reading is allowed.
        unsafe {
            match self.counters {
                Counters::First { read_then_set_group: set, .. } => {
                    set(self.context, null_mut(), 0, group);
                }
                Counters::Later { set_group, .. } => set_group(self.context, group),
            }
        }
    }

    fn read_into(&mut self, wants_values: bool) -> bool {
        let reading = if wants_values { &raw mut self.reading } else { null_mut() };
        // SAFETY: the context is live, and the reading is null or holds the library's own buffer.
        unsafe {
            match self.counters {
                Counters::First { read_then_set_group: read, .. } => {
                    let time_us = (clock::now_ns() / 1000) as c_uint;
                    read(self.context, reading, time_us, ANY_GROUP) != 0
                }
                Counters::Later { read, .. } => read(self.context, reading) != 0,
            }
        }
    }

    /// Empties the driver's buffer, and lets the averages go on.
    pub fn drain(&mut self) {
        self.read_into(false);
    }

    /// Has the library size its buffer anew, and copies its definitions into `known` if they
    /// differ. Returns whether they did.
    pub fn reload(&mut self, known: &mut Vec<Definition>) -> bool {
        let mut count = 0;
        let (definitions, reading) = (&raw mut self.definitions, &raw mut self.reading);
        // SAFETY: both pointers hold null, or what the library last put there for it to free.
        let is_loaded = unsafe {
            match self.counters {
                Counters::First { get, .. } => {
                    get(self.context, &mut count, definitions, reading) != 0
                }
                Counters::Later { get, .. } => {
                    get(self.context, &mut count, definitions, reading) != 0
                }
            }
        };
        self.definition_count = if is_loaded { count as usize } else { 0 };
        let is_first = matches!(self.counters, Counters::First { .. });
        // SAFETY: the library has just made this many definitions.
        let raw = unsafe { slice(self.definitions, self.definition_count) };
        // SAFETY: a name lives until the next call, and a `bool` is the field's first byte.
        let fields = |it: &RawDefinition| unsafe {
            let flag = it.is_percentage.as_ptr();
            let is_percentage = if is_first { *flag.cast::<u8>() != 0 } else { *flag != 0 };
            (if it.name.is_null() { c"" } else { CStr::from_ptr(it.name) }, is_percentage, it.group)
        };
        let copies = known.iter().map(|it| (&*it.name, it.is_percentage, it.group));
        if raw.iter().map(fields).eq(copies) {
            return false;
        }
        let copy = |(name, is_percentage, group): (&CStr, _, _)| Definition {
            name: name.into(),
            is_percentage,
            group,
        };
        *known = raw.iter().map(fields).map(copy).collect();
        true
    }

    /// The averages since the last call, and their group. The library does not check its buffer's
    /// size, so this must closely follow [`Self::reload`] wherever the list can grow.
    pub fn read(&mut self) -> Option<(u32, &[f32])> {
        if self.definition_count == 0 || !self.read_into(true) {
            return None;
        }
        let count = self.reading.count as usize;
        // SAFETY: the buffer has room for every definition, and `count` values were just written.
        let values = unsafe { slice(self.reading.values, count.min(self.definition_count)) };
        Some((self.reading.group, if count == values.len() { values } else { &[] }))
    }

    /// What has happened since the last call. The first switches recording on.
    pub fn packets(&mut self) -> impl Iterator<Item = Packet> {
        let mut count = 0;
        // SAFETY: the packets live until the next call, which the borrow of `self` rules out.
        let packets = self.read_timing.map_or(&[][..], |read| unsafe {
            let first = read(self.context, &mut count);
            slice(first, count as usize)
        });
        let is_in_microseconds = self.version == Some(MICROSECOND_VERSION);
        packets.iter().map(move |&RawPacket { event, time, pid }| {
            let time_ns =
                if is_in_microseconds { time as f64 * 1e3 } else { f64::from_bits(time) * 1e9 };
            // Small enough that no sum or difference of times can overflow.
            Packet { event, time_ns: (time_ns.round() as i64).clamp(0, i64::MAX / 4), pid }
        })
    }
}

/// # Safety
///
/// `first` must be null, or point at `count` items that stay as they are for `'a`.
unsafe fn slice<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: as the caller promises.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if !self.context.is_null() {
            // SAFETY: all three came from the library, and nothing uses them afterwards.
            unsafe { (self.close)(&mut self.context, &mut self.definitions, &mut self.reading) };
            IS_CONNECTED.store(false, SeqCst);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_as_numbers() {
        assert_eq!(parse_version("PVRScopeDeveloper v14.141.1"), Some(MICROSECOND_VERSION));
        assert!(parse_version("PVRScopeDeveloper v14.92") < Some(MICROSECOND_VERSION));
        assert_eq!(parse_version("PVRScope version 2024"), None);
    }
}
