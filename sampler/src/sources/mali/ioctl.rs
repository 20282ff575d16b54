//! kbase's system calls. Its arguments have one layout for 32-bit and 64-bit programs.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::io;
use std::marker::PhantomData;
use std::os::fd::{AsRawFd as _, FromRawFd as _, OwnedFd};

use crate::os::Descriptor;

const WRITE: u32 = 1;
const READ: u32 = 2;
const NODE: u32 = 0x80;
const VINSTR: u32 = 0xbe;
const PRFCNT: u32 = 0xbf;

/// A request whose argument is a `T`. Those that take a pointer or give a descriptor are private.
pub(super) struct Request<T>(u32, PhantomData<T>);

/// The major and minor version.
pub(super) const JOB_MANAGER_VERSION: Request<[u16; 2]> = Request::new(READ | WRITE, NODE, 0);
pub(super) const CSF_VERSION: Request<[u16; 2]> = Request::new(READ | WRITE, NODE, 52);
pub(super) const SET_FLAGS: Request<u32> = Request::new(WRITE, NODE, 1);
/// A pointer, then its size and no flags.
const GET_PROPERTIES: Request<[u64; 2]> = Request::new(WRITE, NODE, 3);

const VINSTR_SETUP: Request<[u32; 5]> = Request::new(WRITE, NODE, 8);
pub(super) const VINSTR_BUFFER_BYTES: Request<u32> = Request::new(READ, VINSTR, 0x01);
pub(super) const VINSTR_DUMP: Request<u32> = Request::new(WRITE, VINSTR, 0x10);
/// The time, then the event and the buffer's index.
pub(super) const VINSTR_GET: Request<[u64; 2]> = Request::new(READ, VINSTR, 0x20);
pub(super) const VINSTR_PUT: Request<[u64; 2]> = Request::new(WRITE, VINSTR, 0x21);

/// Both take two sizes, then a pointer.
const PRFCNT_LIST: Request<[u64; 2]> = Request::new(READ | WRITE, NODE, 56);
const PRFCNT_SETUP: Request<[u64; 2]> = Request::new(READ | WRITE, NODE, 57);
/// The command, and a value of ours that is handed back.
pub(super) const PRFCNT_COMMAND: Request<[u64; 2]> = Request::new(WRITE, PRFCNT, 0x00);
/// The sample's number, and its offset in the mapping.
pub(super) const PRFCNT_GET: Request<[u64; 2]> = Request::new(READ, PRFCNT, 0x01);
pub(super) const PRFCNT_PUT: Request<[u64; 2]> = Request::new(WRITE, PRFCNT, 0x10);

impl<T> Request<T> {
    const fn new(direction: u32, kind: u32, number: u32) -> Self {
        Self(direction << 30 | (size_of::<T>() as u32) << 16 | kind << 8 | number, PhantomData)
    }

    /// Returns the call's result, and the argument as the driver left it.
    fn send(self, file: &Descriptor, mut argument: T) -> io::Result<(i32, T)> {
        // SAFETY: the driver touches one `T`, which is only integers, and what this module's
        // callers point to in it.
        match unsafe { libc::ioctl(file.get()?.as_raw_fd(), self.0 as _, &raw mut argument) } {
            ..0 => Err(io::Error::last_os_error()),
            result => Ok((result, argument)),
        }
    }

    pub fn call(self, file: &Descriptor, argument: T) -> io::Result<T> {
        Ok(self.send(file, argument)?.1)
    }

    fn open(self, node: &Descriptor, argument: T) -> io::Result<(Descriptor, T)> {
        let (number, argument) = self.send(node, argument)?;
        // SAFETY: a request to set up a reader returns a new descriptor.
        Ok((Descriptor::new(unsafe { OwnedFd::from_raw_fd(number) }), argument))
    }
}

pub(super) fn properties(node: &Descriptor) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0u8; GET_PROPERTIES.send(node, [0, 0])?.0.min(1 << 16) as usize];
    let address = bytes.as_mut_ptr().expose_provenance();
    GET_PROPERTIES.send(node, [address as u64, bytes.len() as u64])?;
    Ok(bytes)
}

/// Takes the number of buffers, then the masks of the front end, cores, tiler and memory.
pub(super) fn open_vinstr(node: &Descriptor, setup: [u32; 5]) -> io::Result<Descriptor> {
    Ok(VINSTR_SETUP.open(node, setup)?.0)
}

/// Returns the reader, and the bytes in an item of metadata and in the mapping.
pub(super) fn open_prfcnt(
    node: &Descriptor,
    items: &[[u64; 4]],
) -> io::Result<(Descriptor, usize, usize)> {
    // Early drivers refuse every set-up until someone has asked for the length of this list.
    PRFCNT_LIST.send(node, [0, 0])?;
    let sizes = items.len() as u64 | (size_of::<[u64; 4]>() as u64) << 32;
    let address = items.as_ptr().expose_provenance();
    let (reader, [sizes, _]) = PRFCNT_SETUP.open(node, [sizes, address as u64])?;
    Ok((reader, sizes as u32 as usize, (sizes >> 32) as usize))
}

/// The buffers that the driver writes samples into.
pub(super) struct Mapping {
    start: *mut c_void,
    bytes: usize,
}

impl Mapping {
    pub fn new(reader: &Descriptor, bytes: usize) -> io::Result<Self> {
        let (anywhere, number) = (std::ptr::null_mut(), reader.get()?.as_raw_fd());
        // SAFETY: the kernel picks a free address, and the advice is about that range alone.
        unsafe {
            let start = libc::mmap(anywhere, bytes, libc::PROT_READ, libc::MAP_PRIVATE, number, 0);
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            // A forked child's copy would keep the counters running after we have gone.
            libc::madvise(start, bytes, libc::MADV_DONTFORK);
            Ok(Self { start, bytes })
        }
    }

    /// The little-endian number of `N` bytes at `offset`.
    pub fn number<const N: usize>(&self, offset: u64) -> io::Result<u64> {
        if offset.saturating_add(N as u64) > self.bytes as u64 {
            return Err(io::Error::other("a sample lies outside its buffer"));
        }
        // SAFETY: the bytes are mapped, and need no alignment.
        let bytes =
            unsafe { self.start.byte_add(offset as usize).cast::<[u8; N]>().read_volatile() };
        Ok(bytes.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte)))
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: it is the range that we mapped, and nothing borrows from it.
        unsafe { libc::munmap(self.start, self.bytes) };
    }
}
