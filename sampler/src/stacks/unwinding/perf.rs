//! A running thread's stack from `perf_event_open`, which needs no signal.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{FromRawFd as _, OwnedFd};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings as sys;

use crate::clock::MILLISECOND_NS;
use crate::os;
use crate::stacks::Snapshot;
use crate::stacks::memory::STACK_BYTES;

const PERIOD_NS: u64 = 2 * MILLISECOND_NS;
/// Room for two samples. It is locked memory, of which a user has 516 KiB for each core.
const RING_BYTES: usize = 128 << 10;

/// The frame pointer, on aarch64 the link register, the stack pointer and the program counter.
const REGISTERS: u64 = if cfg!(target_arch = "x86_64") { 0b111 << 6 } else { 0b1111 << 29 };

/// The mapping keeps the event alive, so no descriptor is held.
pub struct Ring(MmapRaw);

impl Ring {
    /// Samples a thread until it is dropped.
    pub fn follow(tid: u32) -> io::Result<Self> {
        // Only a privileged process is sampled while it computes inside a system call.
        Self::open(tid, true, RING_BYTES).or_else(|_| Self::open(tid, false, RING_BYTES))
    }

    /// An event that samples nothing. While a process has none, the next takes 15 ms to open.
    pub fn idle() -> io::Result<Self> {
        Self::open(0, false, 0)
    }

    fn open(tid: u32, includes_kernel: bool, ring_bytes: usize) -> io::Result<Self> {
        let mut wanted = sys::perf_event_attr::default();
        (wanted.size, wanted.type_) = (size_of_val(&wanted) as u32, sys::PERF_TYPE_SOFTWARE);
        wanted.config = sys::PERF_COUNT_SW_CPU_CLOCK.into();
        wanted.sample_period = PERIOD_NS;
        wanted.sample_type = (sys::PERF_SAMPLE_REGS_USER | sys::PERF_SAMPLE_STACK_USER).into();
        (wanted.sample_regs_user, wanted.sample_stack_user) = (REGISTERS, STACK_BYTES as u32);
        wanted.set_disabled((ring_bytes == 0).into());
        wanted.set_exclude_kernel((!includes_kernel).into());
        wanted.set_exclude_hv(1);
        // SAFETY: the struct is valid and says its size, and the result is a descriptor of our own.
        let event = unsafe {
            let flags = sys::PERF_FLAG_FD_CLOEXEC.into();
            match perf_event_open_sys::perf_event_open(&mut wanted, tid as i32, -1, -1, flags) {
                ..0 => return Err(io::Error::last_os_error()),
                number => OwnedFd::from_raw_fd(number),
            }
        };
        Ok(Self(MmapOptions::new().len(os::page_bytes() as usize + ring_bytes).map_raw(&event)?))
    }

    /// The newest sample since the last call.
    pub fn take(&mut self) -> Option<Snapshot> {
        let page = self.0.as_mut_ptr().cast::<sys::perf_event_mmap_page>();
        // SAFETY: the mapping starts with this page, whose two positions are shared as atomics.
        let [head, tail] = unsafe {
            [&raw mut (*page).data_head, &raw mut (*page).data_tail]
                .map(|it| AtomicU64::from_ptr(it))
        };
        let data = self.0.as_ptr().wrapping_add(os::page_bytes() as usize);
        // SAFETY: it is aligned and within the ring, and the kernel leaves what is unread alone.
        let word = |at: u64| unsafe { data.add(at as usize % RING_BYTES).cast::<u64>().read() };
        let (end, mut at, mut newest) = (head.load(Acquire), tail.load(Acquire), None);
        while at < end {
            let header = word(at);
            if header as u32 == sys::PERF_RECORD_SAMPLE {
                newest = Some(at);
            }
            at += (header >> 48).max(8);
        }
        let snapshot = newest.and_then(|at| {
            let field = |index: u64| word(at + 8 * index);
            let count = u64::from(REGISTERS.count_ones());
            let room_bytes =
                (field(1) == u64::from(sys::PERF_SAMPLE_REGS_ABI_64)).then(|| field(2 + count))?;
            let used_bytes = field(3 + count + room_bytes / 8).min(room_bytes);
            let words = (0..used_bytes / 8).map(|index| field(3 + count + index));
            Some(Snapshot {
                pc: field(1 + count),
                sp: field(count),
                others: Some([field(2), field(3)]),
                bytes: words.flat_map(u64::to_ne_bytes).collect(),
            })
        });
        tail.store(end, Release);
        snapshot
    }
}
