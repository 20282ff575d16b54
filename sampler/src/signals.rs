//! Keeps our signals from the host, and the host's from us.

#![allow(unsafe_code)]

use libc::{c_int, sigset_t};

fn set_of(signals: &[c_int]) -> sigset_t {
    // SAFETY: all zeroes is the empty set.
    unsafe {
        let mut set = std::mem::zeroed();
        signals.iter().for_each(|signal| _ = libc::sigaddset(&mut set, *signal));
        set
    }
}

fn with_mask<T>(how: c_int, mask: &sigset_t, work: impl FnOnce() -> T) -> T {
    let mut previous = set_of(&[]);
    // SAFETY: both pointers are valid for one signal set.
    unsafe { libc::pthread_sigmask(how, mask, &mut previous) };
    let result = work();
    // SAFETY: as above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &previous, std::ptr::null_mut()) };
    result
}

/// A thread that `work` starts inherits the mask.
pub(crate) fn with_all_blocked<T>(work: impl FnOnce() -> T) -> T {
    let mut blocked = set_of(&[]);
    // SAFETY: the pointer is valid for one signal set.
    unsafe {
        libc::sigfillset(&mut blocked);
        // A fault must still reach the host's crash handler.
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGSYS] {
            libc::sigdelset(&mut blocked, fault);
        }
    }
    with_mask(libc::SIG_SETMASK, &blocked, work)
}

/// Takes no lock and raises no signal, whatever has become of stderr.
pub(crate) fn write_to_stderr(bytes: &[u8]) {
    const RAISED: [c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];
    // With the third blocked, a background job's write goes ahead and does not stop it.
    let blocked = set_of(&[RAISED[0], RAISED[1], libc::SIGTTOU]);
    // SAFETY: each pointer is valid for what it is said to hold, and all zeroes is no time.
    with_mask(libc::SIG_BLOCK, &blocked, || unsafe {
        let mut pending = set_of(&[]);
        libc::sigpending(&mut pending);
        if libc::write(libc::STDERR_FILENO, bytes.as_ptr().cast(), bytes.len()) < 0 {
            for ours in RAISED.into_iter().filter(|it| libc::sigismember(&pending, *it) == 0) {
                libc::sigtimedwait(&set_of(&[ours]), std::ptr::null_mut(), &std::mem::zeroed());
            }
        }
    });
}

/// Our handler of a signal. Dropping it brings back the one that it replaced.
pub(crate) struct SignalHandler {
    number: libc::c_int,
    ours: libc::sighandler_t,
    replaced: libc::sigaction,
}

impl SignalHandler {
    /// `handler` must be safe to run in one.
    pub fn install(number: libc::c_int, handler: extern "C" fn(libc::c_int)) -> Self {
        Self::with_flags(number, handler as libc::sighandler_t, 0)
    }

    fn with_flags(number: c_int, ours: libc::sighandler_t, flags: c_int) -> Self {
        // SAFETY: all zeroes is a valid action with an empty mask, and the handler is a plain function.
        unsafe {
            let [mut action, mut replaced]: [libc::sigaction; 2] = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (ours, libc::SA_RESTART | flags);
            libc::sigaction(number, &action, &mut replaced);
            Self { number, ours, replaced }
        }
    }

    /// Only for a signal that the app has left as it was.
    #[allow(dead_code, reason = "not every architecture samples stacks")]
    pub fn install_if_unused(
        number: c_int,
        handler: extern "C" fn(c_int, *mut libc::siginfo_t, *mut libc::c_void),
    ) -> Option<Self> {
        // With the last, a thread inside the handler does not look as if it blocks the signal.
        let flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
        (handler_of(number) == libc::SIG_DFL)
            .then(|| Self::with_flags(number, handler as libc::sighandler_t, flags))
            .filter(|it| it.replaced.sa_sigaction == libc::SIG_DFL)
    }

    /// The app may have installed its own since.
    pub fn is_in_place(&self) -> bool {
        handler_of(self.number) == self.ours
    }
}

fn handler_of(number: c_int) -> libc::sighandler_t {
    // SAFETY: all zeroes is a valid action, and this only reads.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(number, std::ptr::null(), &mut current);
        current.sa_sigaction
    }
}

/// HotSpot suspends its threads with `SIGUSR2`, and hangs or crashes without its handler.
pub(crate) fn is_handled_by_java_vm(number: c_int) -> bool {
    // SAFETY: all zeroes is a valid `Dl_info`, and a name that is found is the loader's own.
    unsafe {
        let mut place: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(handler_of(number) as *const _, &mut place) != 0
            && !place.dli_fname.is_null()
            && std::ffi::CStr::from_ptr(place.dli_fname).to_bytes().ends_with(b"/libjvm.so")
    }
}

impl Drop for SignalHandler {
    fn drop(&mut self) {
        if self.is_in_place() {
            // SAFETY: the action came from the kernel.
            unsafe { libc::sigaction(self.number, &self.replaced, std::ptr::null_mut()) };
        }
    }
}
