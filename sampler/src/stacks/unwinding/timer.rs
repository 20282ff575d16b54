//! A running thread's stack from a signal, where perf is refused. The timer is on the thread's CPU
//! clock, and the kernel raises its signal only on the way back to user code, so no call is cut short.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::os::fd::{AsRawFd as _, BorrowedFd};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicU8};
use std::time::{Duration, Instant};

use crate::os;
use crate::signals::SignalHandler;
use crate::stacks::memory::{Memory, STACK_BYTES};
use crate::stacks::{Snapshot, task};

/// It is ignored by default, so one that comes after our handler has gone does nothing.
const SIGNAL: c_int = libc::SIGURG;

/// A signal that has not come after this long has been taken by the app, or dropped by the kernel.
/// It is less than the watcher is given to stop.
const MAX_DELIVERY: Duration = Duration::from_millis(250);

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

/// Whether the signal is in each of these sets of a thread's, at one moment, or the thread has ended.
fn is_in_sets(tid: u32, sets: &[&str]) -> bool {
    let status = task::read(tid, "status").unwrap_or_default();
    sets.iter().all(|set| {
        let mask = task::field(&status, set).and_then(|hex| u64::from_str_radix(hex, 16).ok());
        mask.is_none_or(|mask| mask >> (SIGNAL - 1) & 1 == 1)
    })
}

pub fn is_blocked_in(tid: u32) -> bool {
    is_in_sets(tid, &["SigBlk"])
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
                // Before the first look, it can only be one that an earlier timer left.
                self.has_looked.then(|| Snapshot {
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
            self.set(1_000_000);
        }
        snapshot
    }

    /// 0 stops it. Returns whether it had still to fire.
    fn set(&self, cpu_ns: i32) -> bool {
        // SAFETY: both structs are valid. A time that is still to come cannot fire within this call.
        unsafe {
            let [mut once, mut before]: [libc::itimerspec; 2] = std::mem::zeroed();
            once.it_value.tv_nsec = cpu_ns.into();
            libc::syscall(libc::SYS_timer_settime, self.id, 0, &once, &mut before);
            before.it_value.tv_nsec != 0
        }
    }

    /// For a timer that has fired. A signal that the thread holds back does not count: removing
    /// the handler discards it, before it can cut a call short.
    fn is_signal_on_its_way(&self) -> bool {
        MAILBOX.state.load(Relaxed) == WANTED
            && self.handler.is_in_place()
            && !is_in_sets(self.tid, &["SigPnd", "SigBlk"])
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // qemu-user looks a handler up twice as it delivers a signal, and jumps to address 0 if
        // that is removed in between.
        let (has_fired, start) = (!self.set(0), Instant::now());
        while has_fired && self.is_signal_on_its_way() && start.elapsed() < MAX_DELIVERY {
            std::thread::sleep(Duration::from_millis(1));
        }
        // SAFETY: the timer is ours.
        unsafe { libc::syscall(libc::SYS_timer_delete, self.id) };
        let _ = MAILBOX.state.try_update(Relaxed, Relaxed, |it| (it != WRITING).then_some(IDLE));
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;
    use std::sync::atomic::AtomicBool;
    use std::sync::{Mutex, mpsc};

    use super::*;

    /// The handler and the mailbox are the whole process's.
    static TURN: Mutex<()> = Mutex::new(());

    fn has_fired(timer: &Timer) -> bool {
        // SAFETY: all zeroes is a valid struct for the kernel to fill.
        unsafe {
            let mut left: libc::itimerspec = std::mem::zeroed();
            libc::syscall(libc::SYS_timer_gettime, timer.id, &mut left);
            left.it_value.tv_nsec == 0
        }
    }

    /// Drops a busy thread's timer, about `steps` instructions after it has fired.
    fn drop_after_firing(steps: u32, memory: &Memory) -> Result<(), &'static str> {
        let (is_over, (tell_tid, tid)) = (AtomicBool::new(false), mpsc::channel());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                tell_tid.send(os::thread_id()).unwrap();
                while !is_over.load(Relaxed) {
                    std::hint::spin_loop();
                }
            });
            let dropped = Timer::follow(tid.recv().unwrap()).map(|mut timer| {
                timer.take(memory);
                timer.take(memory);
                while !has_fired(&timer) {}
                (0..steps).for_each(|step| _ = black_box(step));
            });
            is_over.store(true, Relaxed);
            dropped
        })
    }

    /// Only under qemu-user can this crash. Each round also needs the last one's handler gone.
    #[test]
    fn the_handler_can_be_removed_at_any_moment_of_a_delivery() {
        let (_turn, memory) = (TURN.lock(), Memory::open().unwrap());
        for round in 0..200 {
            assert_eq!(drop_after_firing(round % 100 * 10, &memory), Ok(()));
        }
    }

    #[test]
    fn a_signal_that_the_thread_holds_back_goes_with_the_timer() {
        let (_turn, tid) = (TURN.lock(), os::thread_id());
        crate::signals::with_all_blocked(|| {
            let timer = Timer::follow(tid).unwrap();
            MAILBOX.state.store(WANTED, Release);
            timer.set(1);
            while !has_fired(&timer) {}
            assert!(is_in_sets(tid, &["SigPnd"]) && !timer.is_signal_on_its_way());
            drop(timer);
            assert!(!is_in_sets(tid, &["SigPnd"]));
        });
    }

    #[test]
    fn a_stack_that_came_too_late_for_one_timer_is_not_the_next_ones() {
        let (_turn, memory) = (TURN.lock(), Memory::open().unwrap());
        MAILBOX.state.store(READY, Release);
        assert!(Timer::follow(os::thread_id()).unwrap().take(&memory).is_none());
    }

    #[test]
    fn only_kernels_that_are_known_to_be_safe_get_a_signal() {
        let releases = ["4.19.0-1", "5.4.70-imx", "6.1.0-18-arm64", "7.0", ""];
        assert_eq!(releases.map(is_safe_on), [false, false, true, true, false]);
    }
}
