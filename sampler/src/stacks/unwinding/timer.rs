//! A running thread's stack from a signal, where perf is refused. The timer is on the thread's CPU
//! clock, and the kernel raises its signal only on the way back to user code, so no call is cut short.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::os::fd::{AsRawFd as _, BorrowedFd};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicU8};

use crate::os;
use crate::signals::SignalHandler;
use crate::stacks::memory::{Memory, STACK_BYTES};
use crate::stacks::{Snapshot, task};

/// It is ignored by default, so one that comes after our handler has gone does nothing.
const SIGNAL: c_int = libc::SIGURG;

const IDLE: u8 = 0;
const WANTED: u8 = 1;
const WRITING: u8 = 2;
const READY: u8 = 3;

struct Mailbox {
    state: AtomicU8,
    memory: AtomicI32,
    /// The program counter, the stack and frame pointers, the link register, and the bytes copied.
    words: UnsafeCell<[u64; 5]>,
    stack: UnsafeCell<[u8; STACK_BYTES]>,
}

// SAFETY: `state` gives the cells to one side at a time.
unsafe impl Sync for Mailbox {}

static MAILBOX: Mailbox = Mailbox {
    state: AtomicU8::new(IDLE),
    memory: AtomicI32::new(0),
    words: UnsafeCell::new([0; _]),
    stack: UnsafeCell::new([0; _]),
};

/// It takes no lock, allocates nothing and leaves `errno` alone.
extern "C" fn copy_own_stack(_: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel gives both structs. The cells are ours once the state is `WRITING`, and a
    // read by position harms no file, whoever has that number by now.
    unsafe {
        if (*info).si_code != libc::SI_TIMER
            || MAILBOX.state.compare_exchange(WANTED, WRITING, Acquire, Relaxed).is_err()
        {
            return;
        }
        let machine = &(*context.cast::<libc::ucontext_t>()).uc_mcontext;
        let [pc, sp, fp, lr] = cfg_select! {
            target_arch = "x86_64" => [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP, libc::REG_RBP]
                .map(|register| machine.gregs[register as usize] as u64),
            _ => [machine.pc, machine.sp, machine.regs[29], machine.regs[30]],
        };
        let memory = BorrowedFd::borrow_raw(MAILBOX.memory.load(Relaxed));
        let copied = rustix::io::pread(memory, &mut *MAILBOX.stack.get(), sp).unwrap_or(0);
        *MAILBOX.words.get() = [pc, sp, fp, lr, copied as u64];
    }
    MAILBOX.state.store(READY, Release);
}

/// Whether the kernel has `CONFIG_POSIX_CPU_TIMERS_TASK_WORK`, which cannot be turned off where it exists.
pub fn is_safe_on(release: &str) -> bool {
    let mut numbers = release.split(|it: char| !it.is_ascii_digit()).map(str::parse::<u32>);
    let first = if cfg!(target_arch = "x86_64") { (5, 10) } else { (5, 16) };
    matches!((numbers.next(), numbers.next()), (Some(Ok(major)), Some(Ok(minor))) if (major, minor) >= first)
}

/// The handler is in place only while this lives, which is during a late frame.
pub struct Timer {
    tid: u32,
    id: c_int,
    handler: SignalHandler,
    /// The first look at a thread only gives it a chance to show that it blocks signals.
    has_looked: bool,
}

pub fn is_blocked_in(tid: u32) -> bool {
    let mask = task::status(tid, "SigBlk").and_then(|hex| u64::from_str_radix(&hex, 16).ok());
    mask.is_none_or(|mask| mask >> (SIGNAL - 1) & 1 == 1)
}

impl Timer {
    pub fn follow(tid: u32) -> Result<Self, &'static str> {
        let handler = SignalHandler::install_if_unused(SIGNAL, copy_own_stack)
            .ok_or("the app uses SIGURG")?;
        let mut id: c_int = 0;
        // SAFETY: all zeroes is a valid event, and both pointers are valid. This is the kernel's own
        // call, since older C libraries have theirs in a library of its own.
        let result = unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
            event.sigev_notify_thread_id = tid as c_int;
            libc::syscall(libc::SYS_timer_create, os::cpu_clock_of_thread(tid), &event, &mut id)
        };
        (result == 0)
            .then_some(Self { tid, id, handler, has_looked: false })
            .ok_or("no timer could be made")
    }

    /// The stack that was asked for last time, if it has come. It asks for the next.
    pub fn take(&mut self, memory: &Memory) -> Option<Snapshot> {
        let snapshot = match MAILBOX.state.load(Acquire) {
            IDLE => None,
            READY => {
                // SAFETY: no handler writes until the state is `WANTED` again.
                let (&[pc, sp, fp, lr, copied], stack) =
                    unsafe { (&*MAILBOX.words.get(), &*MAILBOX.stack.get()) };
                MAILBOX.state.store(IDLE, Release);
                Some(Snapshot {
                    pc,
                    sp,
                    others: Some([fp, lr]),
                    bytes: stack[..copied as usize].to_vec(),
                })
            }
            _ => return None,
        };
        if let Ok(file) = memory.descriptor()
            && std::mem::replace(&mut self.has_looked, true)
            && self.handler.is_in_place()
            && !is_blocked_in(self.tid)
        {
            MAILBOX.memory.store(file.as_raw_fd(), Relaxed);
            MAILBOX.state.store(WANTED, Release);
            // SAFETY: the struct is valid. A time that is still to come cannot fire within this call.
            unsafe {
                let mut once: libc::itimerspec = std::mem::zeroed();
                once.it_value.tv_nsec = 1_000_000;
                libc::syscall(libc::SYS_timer_settime, self.id, 0, &once, 0usize);
            }
        }
        snapshot
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is ours.
        unsafe { libc::syscall(libc::SYS_timer_delete, self.id) };
        let _ = MAILBOX.state.try_update(Relaxed, Relaxed, |it| (it != WRITING).then_some(IDLE));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_kernels_that_are_known_to_be_safe_get_a_signal() {
        let releases = ["4.19.0-1", "5.4.70-imx", "6.1.0-18-arm64", "7.0", ""];
        assert_eq!(releases.map(super::is_safe_on), [false, false, true, true, false]);
    }
}
