//! In the place of kbase's system calls. The input is the GPU's properties, and the sample too.
//! Its first byte chooses the interface.

use std::cell::RefCell;
use std::io;

use crate::os::Descriptor;

thread_local!(pub static ANSWERS: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });

/// The properties that a seed need not find: a Mali-G52 with two slices of L2.
const USUAL_PROPERTIES: &[u8] = b"\xde\0\0\0\0\0\x12\x72\x3c\0\0\0\x02\x74\0\0\0\x07";

pub struct Request<T>(fn() -> T);

impl<T> Request<T> {
    pub fn call(self, _: &Descriptor, _: T) -> io::Result<T> {
        Ok(self.0())
    }
}

fn byte(index: usize) -> u8 {
    ANSWERS.with_borrow(|bytes| bytes.get(index).copied().unwrap_or(0))
}

pub const JOB_MANAGER_VERSION: Request<[u16; 2]> = Request(|| [11, byte(0).into()]);
pub const CSF_VERSION: Request<[u16; 2]> = Request(|| [1, 0]);
pub const SET_FLAGS: Request<u32> = Request(|| 0);
pub const VINSTR_BUFFER_BYTES: Request<u32> = SET_FLAGS;
pub const VINSTR_DUMP: Request<u32> = SET_FLAGS;
pub const VINSTR_GET: Request<[u64; 2]> = Request(|| [byte(1).into(); 2]);
pub const VINSTR_PUT: Request<[u64; 2]> = VINSTR_GET;
pub const PRFCNT_COMMAND: Request<[u64; 2]> = VINSTR_GET;
pub const PRFCNT_GET: Request<[u64; 2]> = VINSTR_GET;
pub const PRFCNT_PUT: Request<[u64; 2]> = VINSTR_GET;

pub fn properties(_: &Descriptor) -> io::Result<Vec<u8>> {
    Ok(if byte(3).is_multiple_of(2) {
        USUAL_PROPERTIES.into()
    } else {
        ANSWERS.with_borrow(|it| it.get(4..).unwrap_or_default().into())
    })
}

pub fn open_vinstr(_: &Descriptor, _: [u32; 5]) -> io::Result<Descriptor> {
    Ok(Descriptor::new(std::fs::File::open("/dev/null")?))
}

pub fn open_prfcnt(node: &Descriptor, _: &[[u64; 4]]) -> io::Result<(Descriptor, usize, usize)> {
    Ok((open_vinstr(node, [0; 5])?, byte(2).into(), 0))
}

/// The input, and then zeros.
pub struct Mapping;

impl Mapping {
    pub fn new(_: &Descriptor, _: usize) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn number<const N: usize>(&self, offset: u64) -> io::Result<u64> {
        if offset > 8192 {
            return Err(io::Error::other("outside"));
        }
        let bytes = (0..N).map(|index| byte(offset as usize + index));
        Ok(bytes.rfold(0, |number, byte| number << 8 | u64::from(byte)))
    }
}
