//! The allocator of the injected library. With the host's `malloc`, each of our threads
//! would reserve 64 MiB of address space.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dlmalloc::GlobalDlmalloc;

static IS_IN_USE: AtomicBool = AtomicBool::new(false);

pub struct Heap;

pub(super) fn has_own_heap() -> bool {
    IS_IN_USE.load(Relaxed)
}

#[inline]
fn prepare() {
    if !has_own_heap() && !IS_IN_USE.swap(true, Relaxed) {
        // SAFETY: it is called once, before the first allocation.
        unsafe { dlmalloc::enable_alloc_after_fork() };
    }
}

// SAFETY: each method passes its caller's promises on to an allocator.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        prepare();
        // SAFETY: see above.
        unsafe { GlobalDlmalloc.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: see above.
        unsafe { GlobalDlmalloc.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: see above.
        unsafe { GlobalDlmalloc.realloc(pointer, layout, bytes) }
    }
}
