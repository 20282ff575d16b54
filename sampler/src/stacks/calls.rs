//! The system calls that threads sleep in.

use libc::c_long;

use super::memory::Memory;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The first argument is an array of `pollfd`.
    Poll,
    /// `select` and `epoll`.
    OtherPoll,
    Sleep,
    Futex,
    /// The first argument is a descriptor.
    OnDescriptor,
    /// This argument is a path.
    OnPath(usize),
    Other,
}

macro_rules! calls {
    ($($kind:expr => $($number:ident)*;)*) => {
        &[$($((libc::$number, stringify!($number), $kind),)*)*]
    };
}

type Row = (c_long, &'static str, Kind);

const CALLS: &[Row] = calls! {
    Kind::Poll => SYS_ppoll;
    Kind::OtherPoll => SYS_pselect6 SYS_epoll_pwait;
    Kind::Sleep => SYS_nanosleep SYS_clock_nanosleep;
    Kind::Futex => SYS_futex;
    Kind::OnDescriptor => SYS_read SYS_readv SYS_pread64 SYS_preadv SYS_write SYS_writev SYS_pwrite64
        SYS_pwritev SYS_fsync SYS_fdatasync SYS_syncfs SYS_flock SYS_fcntl SYS_ioctl SYS_close
        SYS_getdents64 SYS_connect SYS_accept SYS_accept4 SYS_recvfrom SYS_recvmsg SYS_sendto
        SYS_sendmsg;
    Kind::OnPath(1) => SYS_openat SYS_unlinkat SYS_mkdirat SYS_faccessat SYS_readlinkat;
    Kind::Other => SYS_wait4 SYS_waitid SYS_clone SYS_sync SYS_msync SYS_munmap SYS_mprotect
        SYS_rt_sigtimedwait SYS_rt_sigsuspend;
};

/// Those that newer architectures have dropped.
const OLDER_CALLS: &[Row] = cfg_select! {
    target_arch = "x86_64" => calls! {
        Kind::Poll => SYS_poll;
        Kind::OtherPoll => SYS_select SYS_epoll_wait;
        Kind::OnPath(0) => SYS_open SYS_stat;
        Kind::Other => SYS_pause SYS_vfork SYS_mmap;
    },
    // By number, as Android's list lacks the second.
    target_arch = "arm" => &[
        (168, "poll", Kind::Poll),
        (142, "select", Kind::OtherPoll),
        (252, "epoll_wait", Kind::OtherPoll),
    ],
    _ => &[],
};

const EPOLL_PWAIT2: c_long = 441;
/// These have one number on every architecture. The last four are for 32-bit ones.
const NEWER_CALLS: &[Row] = &[
    (-1, "page fault", Kind::Other),
    (435, "clone3", Kind::Other),
    (EPOLL_PWAIT2, "epoll_pwait2", Kind::OtherPoll),
    (407, "clock_nanosleep", Kind::Sleep),
    (413, "pselect6", Kind::OtherPoll),
    (414, "ppoll", Kind::Poll),
    (422, "futex", Kind::Futex),
];

/// A sleeping thread's line in `/proc`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wait {
    number: c_long,
    arguments: [u64; 6],
    pub sp: u64,
    pub pc: u64,
}

impl Wait {
    pub fn parse(line: &str) -> Option<Self> {
        let (number, rest) = line.split_once(' ')?;
        let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
        let words: Vec<_> = rest.split_whitespace().map(hex).collect::<Option<_>>()?;
        let (arguments, &[sp, pc]) = words.split_last_chunk()?;
        let arguments = arguments.try_into().unwrap_or_default();
        Some(Self { number: number.parse().ok()?, arguments, sp, pc })
    }

    fn row(&self) -> Option<&'static Row> {
        CALLS.iter().chain(OLDER_CALLS).chain(NEWER_CALLS).find(|row| row.0 == self.number)
    }

    pub fn kind(&self) -> Kind {
        self.row().map_or(Kind::Other, |row| row.2)
    }

    /// After a stop or a debugger, the kernel goes on with a timed wait under this number.
    pub fn is_restarted(&self) -> bool {
        self.number == libc::SYS_restart_syscall
    }

    pub fn is_poll(&self) -> bool {
        matches!(self.kind(), Kind::Poll | Kind::OtherPoll)
    }

    /// Such a call unblocks signals that the thread keeps blocked while it works.
    pub fn has_signal_mask(&self, memory: &Memory) -> bool {
        match self.number {
            libc::SYS_ppoll => self.arguments[3] != 0,
            libc::SYS_epoll_pwait | EPOLL_PWAIT2 => self.arguments[4] != 0,
            libc::SYS_pselect6 => {
                memory.words::<1>(self.arguments[5]).is_some_and(|mask| mask != [0])
            }
            number => [libc::SYS_rt_sigsuspend, libc::SYS_rt_sigtimedwait].contains(&number),
        }
    }

    pub fn has_deadline(&self) -> bool {
        self.kind() == Kind::Sleep || self.kind() == Kind::Futex && self.arguments[3] != 0
    }

    pub fn name(&self) -> String {
        let known = self.row().map(|row| row.1.trim_start_matches("SYS_").into());
        known.unwrap_or_else(|| format!("system call {}", self.number))
    }

    pub fn file(&self, memory: &Memory) -> Option<String> {
        let [first, count, ..] = self.arguments;
        let descriptor = match self.kind() {
            Kind::OnDescriptor => first as u32,
            Kind::Poll if count == 1 => memory.words::<1>(first)?[0],
            Kind::OnPath(index) => {
                let bytes = memory.read(self.arguments[index], 1024);
                return Some(
                    std::ffi::CStr::from_bytes_until_nul(&bytes).ok()?.to_string_lossy().into(),
                );
            }
            _ => return None,
        };
        Some(
            std::fs::read_link(format!("/proc/self/fd/{descriptor}"))
                .ok()?
                .to_string_lossy()
                .into(),
        )
    }

    /// The thread that holds the mutex, or that is being joined, if the futex looks like either.
    pub fn holder(&self, memory: &Memory) -> Option<u32> {
        const CONTENDED: u32 = 2;
        const TID_BITS: u32 = 0x3fff_ffff;
        let [address, operation, ..] = self.arguments;
        let [word, _, owner] = memory.words(address)?;
        let is_inheriting = operation as i32 & 0x7f == libc::FUTEX_LOCK_PI;
        match word {
            CONTENDED => Some(owner),
            _ if is_inheriting || word == self.arguments[2] as u32 => Some(word & TID_BITS),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_three_kinds_of_line_are_understood() {
        assert_eq!(Wait::parse("running\n"), None);
        let fault = Wait::parse("-1 0x7ffc10 0x55aa\n").unwrap();
        assert_eq!((&fault.name()[..], fault.sp, fault.pc), ("page fault", 0x7ffc10, 0x55aa));
        let line = format!("{} 0x10 0x0 0x2 0x30 0x0 0x0 0x7ffc10 0x55aa\n", libc::SYS_futex);
        let futex = Wait::parse(&line).unwrap();
        assert!(futex.name() == "futex" && futex.has_deadline() && !futex.is_poll());
    }
}
