//! Reads of our own address space that cannot fault.

use std::io;
use std::os::fd::BorrowedFd;

use crate::os::Descriptor;

/// Deeper frames than this are left out.
pub const STACK_BYTES: usize = 48 << 10;

/// A file, where `process_vm_readv` would be a call that a seccomp filter may kill for.
pub struct Memory(Descriptor);

impl Memory {
    pub fn open() -> io::Result<Self> {
        Ok(Self(Descriptor::new(std::fs::File::open("/proc/self/mem")?)))
    }

    pub fn descriptor(&self) -> io::Result<BorrowedFd<'_>> {
        self.0.get()
    }

    /// Ends early where the mapping does.
    pub fn read(&self, address: u64, most_bytes: usize) -> Vec<u8> {
        let mut bytes = vec![0; most_bytes];
        let read = |file| rustix::io::pread(file, &mut bytes[..], address).ok();
        let count = self.descriptor().ok().and_then(read);
        bytes.truncate(count.unwrap_or(0));
        bytes
    }

    pub fn words<const COUNT: usize>(&self, address: u64) -> Option<[u32; COUNT]> {
        let bytes = self.read(address, 4 * COUNT);
        let words: &[[u8; 4]; COUNT] = bytes.as_chunks().0.try_into().ok()?;
        Some(words.map(u32::from_ne_bytes))
    }
}
