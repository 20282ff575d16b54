//! Descriptors that the host may close behind our back. Their numbers can then come to mean its
//! own files, which we must neither write to nor close.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd as _, BorrowedFd, IntoRawFd as _, OwnedFd, RawFd};
use std::path::Path;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::SeqCst};

use rustix::buffer::spare_capacity;
use rustix::fs::{Mode, OFlags, RawDir};
use rustix::io::{Errno, pread, read};
use rustix::process::{Resource, getrlimit};

const CLOSED: &str = "the app has closed its descriptor";

struct Entry {
    /// -1 while it is free.
    number: AtomicI32,
    identity: AtomicU64,
}

/// Those that a forked child closes. There is room for every client, and the files besides.
static OPEN: [Entry; 64] =
    [const { Entry { number: AtomicI32::new(-1), identity: AtomicU64::new(0) } }; _];

/// Stands for the file or socket behind a number.
#[allow(clippy::unnecessary_cast, reason = "the fields are 32 bits wide on some boards")]
fn identity_of(number: RawFd) -> Option<u64> {
    // SAFETY: asking about a number does no harm, whoever has it.
    let status = rustix::fs::fstat(unsafe { BorrowedFd::borrow_raw(number) }).ok()?;
    Some((status.st_dev as u64).rotate_left(40) ^ status.st_ino as u64)
}

fn close_if_still(number: RawFd, identity: u64) {
    if identity_of(number) == Some(identity) {
        // SAFETY: it is the one that we opened, and its owner never uses it again.
        unsafe { libc::close(number) };
    }
}

pub(crate) fn close_all_in_forked_child() {
    for entry in &OPEN {
        if let number @ 0.. = entry.number.load(SeqCst) {
            close_if_still(number, entry.identity.load(SeqCst));
        }
    }
}

/// A descriptor that we keep. It is checked before each use.
#[derive(Debug)]
pub struct Descriptor {
    number: RawFd,
    identity: u64,
    entry: Option<usize>,
}

impl Descriptor {
    /// Moves it far up, so that the host's next files do not get its number between a check and a use.
    pub fn new(opened: impl Into<OwnedFd>) -> Self {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let opened = opened.into();
        let moved = rustix::io::fcntl_dupfd_cloexec(&opened, (limit.min(1024) * 3 / 4) as RawFd);
        Self::with_number(moved.unwrap_or(opened).into_raw_fd())
    }

    /// Takes over the closing of a descriptor that other code holds, and must never drop.
    pub fn adopt(held: &impl AsFd) -> Self {
        Self::with_number(held.as_fd().as_raw_fd())
    }

    fn with_number(number: RawFd) -> Self {
        let identity = identity_of(number).unwrap_or(0);
        let claim = |it: &Entry| it.number.compare_exchange(-1, number, SeqCst, SeqCst).is_ok();
        let entry = OPEN.iter().position(claim);
        entry.inspect(|index| OPEN[*index].identity.store(identity, SeqCst));
        Self { number, identity, entry }
    }

    pub fn get(&self) -> io::Result<BorrowedFd<'_>> {
        let is_ours = identity_of(self.number) == Some(self.identity);
        // SAFETY: it is the one that we opened, and we close it only when dropped.
        is_ours
            .then(|| unsafe { BorrowedFd::borrow_raw(self.number) })
            .ok_or_else(|| io::Error::other(CLOSED))
    }

    pub fn is_same_file_as(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        close_if_still(self.number, self.identity);
        self.entry.inspect(|index| OPEN[*index].number.store(-1, SeqCst));
    }
}

impl io::Read for &Descriptor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(rustix::io::read(self.get()?, buffer)?)
    }
}

impl io::Write for &Descriptor {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::io::write(self.get()?, bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A file or folder that is open for a moment, to be read. Sources open hundreds a second, so it
/// is known by its flags, which costs less.
pub(crate) struct Glance {
    number: RawFd,
}

impl Glance {
    /// They mean nothing to a reader, so no other has both.
    const MARK: OFlags = OFlags::APPEND.union(OFlags::from_bits_retain(libc::O_DSYNC as u32));

    pub fn open(path: &Path) -> rustix::io::Result<Self> {
        let opened = rustix::fs::open(path, OFlags::CLOEXEC | Self::MARK, Mode::empty())?;
        Ok(Self { number: opened.into_raw_fd() })
    }

    fn descriptor(&self) -> BorrowedFd<'_> {
        // SAFETY: it is only read from, and closed when dropped.
        unsafe { BorrowedFd::borrow_raw(self.number) }
    }

    fn is_ours(&self) -> bool {
        let is_marked = |flags: OFlags| flags & (Self::MARK | OFlags::RWMODE) == Self::MARK;
        rustix::fs::fcntl_getfl(self.descriptor()).is_ok_and(is_marked)
    }

    /// By position, which takes nothing from a pipe and moves no file of the host's.
    pub fn read(&self, limit_bytes: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < limit_bytes {
            bytes.reserve(2048);
            let offset = bytes.len() as u64;
            let count = match pread(self.descriptor(), spare_capacity(&mut bytes), offset) {
                // Many files in debugfs have no position.
                Err(Errno::SPIPE) if self.is_ours() => {
                    read(self.descriptor(), spare_capacity(&mut bytes))
                }
                result => result,
            };
            if count? == 0 {
                break;
            }
        }
        bytes.truncate(limit_bytes);
        Ok(bytes)
    }

    /// Gives `visit` the folder and each name in it, for as long as it returns true.
    pub fn list(&self, mut visit: impl FnMut(BorrowedFd<'_>, &CStr) -> bool) {
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut folder = RawDir::new(self.descriptor(), &mut buffer);
        while let Some(Ok(entry)) = folder.next() {
            let name = entry.file_name();
            if name != c"." && name != c".." && !visit(self.descriptor(), name) {
                break;
            }
        }
    }
}

impl Drop for Glance {
    fn drop(&mut self) {
        if self.is_ours() {
            // SAFETY: it is the one that we opened.
            unsafe { libc::close(self.number) };
        }
    }
}
