//! Rust's standard library takes a few small blocks from `malloc` in every thread, whatever the
//! global allocator, and glibc then reserves 64 MiB for that thread. The linker sends this
//! library's own calls here, and the app's are not affected.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

const BLOCK_BYTES: usize = 256;
const BLOCKS: usize = 256;

#[repr(align(16))]
struct Pool(UnsafeCell<[[u8; BLOCK_BYTES]; BLOCKS]>);

// SAFETY: only the thread that took a block touches it.
unsafe impl Sync for Pool {}

static POOL: Pool = Pool(UnsafeCell::new([[0; _]; _]));
static IS_TAKEN: [AtomicBool; BLOCKS] = [const { AtomicBool::new(false) }; _];

unsafe extern "C" {
    safe fn __real_malloc(bytes: usize) -> *mut u8;
    fn __real_realloc(block: *mut u8, bytes: usize) -> *mut u8;
    fn __real_free(block: *mut u8);
    fn __real_realpath(path: *const c_char, into: *mut c_char) -> *mut c_char;
}

// Named in assembly, since Rust would export a function that has a plain name.
macro_rules! stand_in {
    ($($function:ident)*) => {$(
        std::arch::global_asm!(
            concat!(".globl __wrap_", stringify!($function)),
            concat!(".hidden __wrap_", stringify!($function)),
            concat!(".set __wrap_", stringify!($function), ", {}"),
            sym $function,
        );
    )*};
}
stand_in!(malloc realloc free realpath);

fn index_of(block: *mut u8) -> Option<usize> {
    Some(block.addr().checked_sub(POOL.0.get().addr())? / BLOCK_BYTES).filter(|it| *it < BLOCKS)
}

extern "C" fn malloc(bytes: usize) -> *mut u8 {
    let take = |flag: &AtomicBool| !flag.load(SeqCst) && !flag.swap(true, SeqCst);
    match (bytes <= BLOCK_BYTES).then(|| IS_TAKEN.iter().position(take)).flatten() {
        Some(index) => POOL.0.get().cast::<u8>().wrapping_add(index * BLOCK_BYTES),
        None => __real_malloc(bytes),
    }
}

unsafe extern "C" fn free(block: *mut u8) {
    match index_of(block) {
        Some(index) => IS_TAKEN[index].store(false, SeqCst),
        // SAFETY: any other block is the C library's.
        None => unsafe { __real_free(block) },
    }
}

unsafe extern "C" fn realloc(block: *mut u8, bytes: usize) -> *mut u8 {
    // SAFETY: any block that is not ours is the C library's, and ours is smaller than the new one.
    unsafe {
        match index_of(block) {
            None => __real_realloc(block, bytes),
            Some(_) if bytes <= BLOCK_BYTES => block,
            Some(_) => {
                let larger = __real_malloc(bytes);
                if !larger.is_null() {
                    larger.copy_from(block, BLOCK_BYTES);
                    free(block);
                }
                larger
            }
        }
    }
}

unsafe extern "C" fn realpath(path: *const c_char, into: *mut c_char) -> *mut c_char {
    let mut buffer = [0; libc::PATH_MAX as usize];
    // SAFETY: the arguments are the caller's own, the buffer holds any path, and the copy fits.
    unsafe {
        let found = __real_realpath(path, if into.is_null() { buffer.as_mut_ptr() } else { into });
        if found.is_null() || found == into {
            return found;
        }
        let bytes = CStr::from_ptr(found).count_bytes() + 1;
        let copy = malloc(bytes).cast::<c_char>();
        if !copy.is_null() {
            copy.copy_from(found, bytes);
        }
        copy
    }
}
