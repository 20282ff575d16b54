//! The system calls that the standard library lacks.

#![allow(unsafe_code)]

mod descriptor;
#[cfg(target_os = "linux")]
mod heap;
mod threads;
mod waiting;

use std::ffi::CStr;
use std::mem::MaybeUninit;

pub use descriptor::Descriptor;
pub(crate) use descriptor::{Glance, close_all_in_forked_child};
#[cfg(target_os = "linux")]
pub use heap::Heap;
pub(crate) use threads::are_ours_alone;
pub use threads::{lower_priority, spawn, without_float_traps};
pub(crate) use waiting::receive;

use crate::android;
pub use crate::unnoticed::unnoticed;

/// Whether each of our threads makes the host's `malloc` reserve an arena.
pub(crate) fn uses_glibc_heap() -> bool {
    cfg_select! {
        target_os = "linux" => !heap::has_own_heap(),
        _ => false,
    }
}

// The fields are 32 bits wide on some boards.
#[allow(clippy::unnecessary_cast)]
fn clock_ns(clock: libc::clockid_t) -> u64 {
    let mut time = MaybeUninit::<libc::timespec>::zeroed();
    // SAFETY: the pointer is valid for one timespec, and all zeroes is a valid timespec.
    let time = unsafe {
        libc::clock_gettime(clock, time.as_mut_ptr());
        time.assume_init()
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub(crate) fn monotonic_ns() -> u64 {
    clock_ns(libc::CLOCK_MONOTONIC)
}

/// CPU time of the calling thread. This is a real system call.
pub fn thread_cpu_ns() -> u64 {
    clock_ns(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// The kernel makes a clock's id from the thread's.
pub(crate) fn cpu_clock_of_thread(tid: u32) -> libc::clockid_t {
    const PER_THREAD_AND_EXACT: libc::clockid_t = 6;
    !(tid as libc::clockid_t) << 3 | PER_THREAD_AND_EXACT
}

/// CPU time of one of this process's threads, if it exists.
pub(crate) fn cpu_ns_of_thread(tid: u32) -> Option<u64> {
    Some(clock_ns(cpu_clock_of_thread(tid))).filter(|ns| *ns > 0)
}

/// CPU time of all of another process's threads, if it exists.
pub(crate) fn process_cpu_ns(pid: u32) -> Option<u64> {
    let mut clock = 0;
    // SAFETY: the pointer is valid for one clock id.
    let error = unsafe { libc::clock_getcpuclockid(pid.try_into().ok()?, &mut clock) };
    (error == 0).then(|| clock_ns(clock))
}

/// The processor's own time counter, where user code may read one.
#[inline(always)]
pub(crate) fn hardware_ticks() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has this instruction, and it touches no memory.
    return unsafe { std::arch::x86_64::_rdtsc() };

    #[cfg(target_arch = "aarch64")]
    {
        let ticks: u64;
        // SAFETY: Linux lets user code read this register, and the read touches no memory.
        unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack)) };
        ticks
    }

    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    monotonic_ns()
}

/// Totals for the calling thread since it started.
#[derive(Clone, Copy, Debug, Default)]
pub struct ThreadUsage {
    pub cpu_ns: u64,
    pub sleeps: u64,
    pub preemptions: u64,
    pub major_faults: u64,
}

pub fn thread_usage() -> ThreadUsage {
    // The CPU time in rusage lags by up to a scheduler tick, so it comes from the clock.
    let cpu_ns = thread_cpu_ns();
    const RUSAGE_THREAD: libc::c_int = 1;
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: the pointer is valid for one rusage, and all zeroes is a valid rusage.
    let usage = unsafe {
        libc::getrusage(RUSAGE_THREAD, usage.as_mut_ptr());
        usage.assume_init()
    };
    ThreadUsage {
        cpu_ns,
        sleeps: usage.ru_nvcsw as u64,
        preemptions: usage.ru_nivcsw as u64,
        major_faults: usage.ru_majflt as u64,
    }
}

pub(crate) fn thread_id() -> u32 {
    // SAFETY: gettid takes no argument and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// The kernel's name for the calling thread.
pub fn thread_name() -> String {
    let mut name = [0u8; 17];
    // SAFETY: the kernel writes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

fn system_constant(name: libc::c_int) -> u64 {
    // SAFETY: sysconf only reads its argument.
    unsafe { libc::sysconf(name) }.max(1) as u64
}

pub fn page_bytes() -> u64 {
    system_constant(libc::_SC_PAGESIZE)
}

/// The unit of the CPU times in `/proc`.
pub(crate) fn jiffy_ns() -> u64 {
    1_000_000_000 / system_constant(libc::_SC_CLK_TCK)
}

pub(crate) fn abstract_address(name: &str) -> std::io::Result<std::os::unix::net::SocketAddr> {
    #[cfg(target_os = "android")]
    use std::os::android::net::SocketAddrExt as _;
    #[cfg(not(target_os = "android"))]
    use std::os::linux::net::SocketAddrExt as _;
    std::os::unix::net::SocketAddr::from_abstract_name(name)
}

/// Registers what runs at `exit` and in the child of a `fork`.
pub(crate) fn on_exit_and_fork(at_exit: extern "C" fn(), in_child: extern "C" fn()) {
    #[cfg(not(target_os = "android"))]
    // SAFETY: both are plain functions, and libc forgets them if this library is unloaded.
    unsafe {
        libc::atexit(at_exit);
        libc::pthread_atfork(None, None, Some(in_child));
    }
    // Bionic has those two only in the NDK's start-up objects. Android unloads no app's library.
    #[cfg(target_os = "android")]
    {
        type Handler = Option<extern "C" fn()>;
        unsafe extern "C" {
            safe fn __cxa_atexit(function: Handler, argument: usize, library: usize) -> i32;
            safe fn __register_atfork(
                a: Handler,
                b: Handler,
                child: Handler,
                library: usize,
            ) -> i32;
        }
        __cxa_atexit(Some(at_exit), 0, 0);
        __register_atfork(None, None, Some(in_child), 0);
    }
}

/// Where the dynamic loader says that an address is. The strings last while the library is loaded.
pub struct Place {
    pub library_start: usize,
    pub file: *const libc::c_char,
    /// Null if the address is in no exported symbol.
    pub symbol: *const libc::c_char,
}

#[expect(clippy::not_unsafe_ptr_arg_deref, reason = "the address is never read")]
pub fn place_of(address: *const libc::c_void) -> Option<Place> {
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: the address is only compared, and all zeroes is a valid Dl_info.
    let (found, info) = unsafe { (libc::dladdr(address, info.as_mut_ptr()), info.assume_init()) };
    (found != 0 && !info.dli_fname.is_null()).then(|| Place {
        library_start: info.dli_fbase.addr(),
        file: info.dli_fname,
        symbol: info.dli_sname,
    })
}

/// Asks the injected library or the layer, if one is loaded, to leave the process to the copy of Tilescope that
/// `own_static` lies in. It ignores a request from itself.
pub(crate) fn dismiss_injected_copy(own_static: *const libc::c_void) {
    type StandDown = unsafe extern "C" fn(*const libc::c_void);
    use libloading::os::unix::Library;
    // SAFETY: opening a library that is loaded runs none of its code. Both of ours define the
    // function of this name with this type.
    unsafe {
        let layer = Library::open(Some(android::LAYER_FILE), libc::RTLD_NOW | libc::RTLD_NOLOAD);
        for library in [Library::this()].into_iter().chain(layer) {
            if let Ok(stand_down) = library.get::<StandDown>(c"tilescope_preload_stand_down") {
                stand_down(own_static);
            }
        }
    }
}
