//! PVRScopeComms, as of SDK 3.4. It takes the time inside each call, and wants one connection for
//! each thread.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_uint, c_void};

use crate::pvrscope_library::{Failure, find, function};

type Handle = *mut c_void;

#[repr(C)]
struct Text(*const u8, c_uint);

impl Text {
    fn of(bytes: &[u8]) -> Self {
        Self(bytes.as_ptr(), bytes.len() as c_uint)
    }
}

#[repr(C)]
struct RawItem {
    name: *const u8,
    name_bytes: c_uint,
    kind: c_uint,
    data: Text,
}

/// A value that PVRTune can edit. The kinds' numbers and their data are the library's.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub name: String,
    pub kind: u32,
    pub data: Vec<u8>,
}

pub struct Library {
    open: unsafe extern "C" fn(*const u8, c_uint) -> Handle,
    close: unsafe extern "C" fn(Handle),
    mark: unsafe extern "C" fn(Handle, *const u8, c_uint) -> c_int,
    begin: unsafe extern "C" fn(Handle, *const u8, c_uint, c_uint) -> c_int,
    end: unsafe extern "C" fn(Handle) -> c_int,
    flush: unsafe extern "C" fn(Handle) -> c_int,
    declare_counters: unsafe extern "C" fn(Handle, *const Text, c_uint) -> c_int,
    update_counters: unsafe extern "C" fn(Handle, *const c_uint) -> c_int,
    declare_items: unsafe extern "C" fn(Handle, *const RawItem, c_uint) -> c_int,
    take_edit: unsafe extern "C" fn(Handle, &mut c_uint, &mut c_uint, &mut *const u8) -> c_int,
}

impl Library {
    pub fn load() -> Result<Self, Failure> {
        let library = find()?;
        // SAFETY: each field has its function's type. The first is never called, since it waits
        // for seconds. It only tells this interface from an older one, whose blocks do not nest.
        unsafe {
            function::<*const c_void>(library, "pplWaitForConnection").map_err(|_| {
                let why = "the library has no PVRScopeComms, or one from before SDK 3.4";
                Failure(why.into(), "use the PVRScopeDeveloper library of a newer SDK")
            })?;
            Ok(Self {
                open: function(library, "pplInitialise")?,
                close: function(library, "pplShutdown")?,
                mark: function(library, "pplSendMark")?,
                begin: function(library, "pplSendProcessingBegin")?,
                end: function(library, "pplSendProcessingEnd")?,
                flush: function(library, "pplSendFlush")?,
                declare_counters: function(library, "pplCountersCreate")?,
                update_counters: function(library, "pplCountersUpdate")?,
                declare_items: function(library, "pplLibraryCreate")?,
                take_edit: function(library, "pplLibraryDirtyGetFirst")?,
            })
        }
    }

    /// It does not wait for a server.
    pub fn connect(&'static self, name: &str) -> Option<Connection> {
        // SAFETY: the text has that length.
        let handle = unsafe { (self.open)(name.as_ptr(), name.len() as c_uint) };
        (!handle.is_null()).then(|| Connection { library: self, handle, counters: 0 })
    }
}

/// It stays on its thread. A send returns whether a server took it.
pub struct Connection {
    library: &'static Library,
    handle: Handle,
    counters: usize,
}

impl Connection {
    pub fn mark(&self, text: &str) -> bool {
        // SAFETY: the handle is open, and the text has that length.
        unsafe { (self.library.mark)(self.handle, text.as_ptr(), text.len() as c_uint) != 0 }
    }

    pub fn begin(&self, name: &str, frame: u32) -> bool {
        // SAFETY: as for a mark.
        unsafe { (self.library.begin)(self.handle, name.as_ptr(), name.len() as _, frame) != 0 }
    }

    pub fn end(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { (self.library.end)(self.handle) != 0 }
    }

    /// Its result says nothing of a server.
    pub fn flush(&self) {
        // SAFETY: the handle is open.
        unsafe { (self.library.flush)(self.handle) };
    }

    pub fn declare_counters(&mut self, names: &[String]) {
        let texts = Vec::from_iter(names.iter().map(|name| Text::of(name.as_bytes())));
        // SAFETY: the handle is open, and the library copies the list.
        let is_taken = unsafe {
            (self.library.declare_counters)(self.handle, texts.as_ptr(), texts.len() as _) != 0
        };
        // The list only grows, and after a failure the library may have either one.
        self.counters = if is_taken { names.len() } else { self.counters.max(names.len()) };
    }

    pub fn update_counters(&self, values: impl Iterator<Item = u32>) -> bool {
        let values = Vec::from_iter(values.chain(std::iter::repeat(0)).take(self.counters));
        // SAFETY: the handle is open, and there is a value for each declared counter.
        values.is_empty()
            || unsafe { (self.library.update_counters)(self.handle, values.as_ptr()) != 0 }
    }

    pub fn declare_items(&self, items: &[Item]) {
        let raw = Vec::from_iter(items.iter().map(|Item { name, kind, data }| RawItem {
            name: name.as_ptr(),
            name_bytes: name.len() as c_uint,
            kind: *kind,
            data: Text::of(data),
        }));
        // SAFETY: the handle is open, and the library copies the list.
        unsafe { (self.library.declare_items)(self.handle, raw.as_ptr(), raw.len() as _) };
    }

    /// An item's index and its new data.
    pub fn take_edit(&self) -> Option<(usize, Vec<u8>)> {
        let (mut index, mut length, mut data) = (0, 0, std::ptr::null());
        // SAFETY: the handle is open, and the data has that length until the next call.
        unsafe {
            ((self.library.take_edit)(self.handle, &mut index, &mut length, &mut data) != 0).then(
                || {
                    let bytes =
                        (!data.is_null()).then(|| std::slice::from_raw_parts(data, length as _));
                    (index as usize, bytes.unwrap_or_default().to_vec())
                },
            )
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // The parent goes on with the same shared memory.
        if !crate::process::is_forked_child() {
            self.flush();
            // SAFETY: the handle is open, and is not used again.
            unsafe { (self.library.close)(self.handle) };
        }
    }
}
