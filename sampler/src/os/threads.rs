//! Our threads, which take over nothing from the one that starts them that could hurt the host.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread::JoinHandle;

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::signals;

const STACK_BYTES: usize = 2 << 20;

/// Each thread counts itself, so the difference is never more than there are.
static STARTED: AtomicU32 = AtomicU32::new(0);
static ENDED: AtomicU32 = AtomicU32::new(0);

/// The cores that the process was given, before the app pinned any thread.
static CORES: OnceLock<Option<CpuSet>> = OnceLock::new();

#[cfg(not(feature = "compile-out"))]
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn note_cores() {
        cores();
    }
    note_cores
};

fn cores() -> &'static Option<CpuSet> {
    CORES.get_or_init(|| sched_getaffinity(Some(rustix::process::getpid())).ok())
}

/// Starts a thread that takes none of the host's signals and survives a panic in `work`.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<JoinHandle<()>> {
    let label = format!("the thread {name}");
    let run = move || {
        STARTED.fetch_add(1, SeqCst);
        become_ordinary();
        without_float_traps(|| crate::diagnostics::contain(&label, work));
        ENDED.fetch_add(1, SeqCst);
    };
    let builder = std::thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES);
    signals::with_all_blocked(|| builder.spawn(run))
}

fn become_ordinary() {
    cores().iter().for_each(|cores| _ = sched_setaffinity(None, cores));
    // SAFETY: all zeroes is valid for this policy, and on Linux these calls affect only this thread.
    unsafe {
        if [libc::SCHED_FIFO, libc::SCHED_RR].contains(&libc::sched_getscheduler(0)) {
            libc::pthread_setschedparam(libc::pthread_self(), 0, &std::mem::zeroed());
        }
        if libc::getpriority(libc::PRIO_PROCESS, 0) < 0 {
            libc::setpriority(libc::PRIO_PROCESS, 0, 0);
        }
    }
}

/// Makes the calling thread, and those that it starts, give way to the host's when cores are short.
pub fn lower_priority() {
    const NICENESS: c_int = 10;
    // SAFETY: all zeroes is valid for this policy, and on Linux both calls affect only this thread.
    unsafe {
        // A batch thread preempts nothing when it wakes.
        libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_BATCH, &std::mem::zeroed());
        libc::setpriority(libc::PRIO_PROCESS, 0, NICENESS);
    }
}

/// Whether ours are all the threads that run. `count` gives the number of those that do.
pub(crate) fn are_ours_alone(count: impl FnOnce() -> Option<u32>) -> bool {
    let started = STARTED.load(SeqCst);
    count().is_some_and(|count| count <= started.saturating_sub(ENDED.load(SeqCst)))
}

/// Runs `work` with the usual rounding and no traps, and leaves the thread's flags as they were.
pub fn without_float_traps<T>(work: impl FnOnce() -> T) -> T {
    /// Larger than any `fenv_t`.
    #[repr(C, align(16))]
    struct Environment([u8; 64]);

    #[link(name = "m")]
    unsafe extern "C" {
        safe fn feholdexcept(saved: &mut Environment) -> c_int;
        safe fn fesetround(mode: c_int) -> c_int;
        fn fesetenv(saved: &Environment) -> c_int;
    }

    impl Drop for Environment {
        fn drop(&mut self) {
            // SAFETY: `feholdexcept` filled it in.
            unsafe { fesetenv(self) };
        }
    }

    const TO_NEAREST: c_int = 0;
    let mut saved = Environment([0; _]);
    feholdexcept(&mut saved);
    fesetround(TO_NEAREST);
    work()
}
