//! Finds out which GPU and driver are behind the node, and opens the interface that suits them.

use std::io;
use std::os::unix::fs::OpenOptionsExt as _;
use std::path::Path;

use super::counts::Counts;
use super::ioctl;
use super::prfcnt::Prfcnt;
use super::products::Product;
use super::vinstr::Vinstr;
use crate::os::Descriptor;

/// A context that submits no work.
const MONITOR_FLAG: u32 = 1 << 1;

const L2_SLICES: u32 = 15;
const L2_FEATURES: u32 = 29;
const GPU_ID: u32 = 55;

const NEWER_DRIVER: &str = "use a kernel with a newer release of Arm's driver";
const NEWER_TILESCOPE: &str = "use a newer Tilescope, or report this";

pub(super) struct Failure {
    pub why: String,
    pub remedy: &'static str,
    /// Whether a later try may succeed.
    pub may_pass: bool,
}

impl Failure {
    pub fn lasting(why: impl Into<String>, remedy: &'static str) -> Self {
        Self { why: why.into(), remedy, may_pass: false }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        let (remedy, may_pass) = match error.raw_os_error() {
            Some(libc::EACCES | libc::EPERM) => (
                "join the group that owns /dev/mali0; on Android, SELinux must also allow it",
                false,
            ),
            Some(libc::ENOENT) => ("in a container, pass /dev/mali0 in", false),
            Some(libc::EBUSY) => ("stop the other profiler, such as Streamline's gatord", true),
            Some(libc::EINVAL | libc::ENOTTY) => {
                ("use a driver that was built with the primary set of counters", false)
            }
            None if error.kind() == io::ErrorKind::InvalidData => (NEWER_TILESCOPE, false),
            _ => ("if this lasts, look for the driver's messages in dmesg", true),
        };
        Self { why: format!("cannot read the counters of /dev/mali0: {error}"), remedy, may_pass }
    }
}

enum Reader {
    Old(Vinstr),
    New(Prfcnt),
}

pub(super) struct Connection {
    pub description: String,
    pub product: Product,
    pub bus_bytes: u64,
    reader: Reader,
}

impl Connection {
    /// Counting starts now. The reader needs no context, so the node itself is closed again.
    pub fn open(path: &Path) -> Result<Self, Failure> {
        let node = std::fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
        let node = Descriptor::new(node);
        let (is_csf, version @ [major, minor]) = handshake(&node)?;
        ioctl::SET_FLAGS.call(&node, MONITOR_FLAG)?;

        let properties = ioctl::properties(&node)?;
        let [Some(gpu_id), Some(l2_slices @ 1..), Some(l2_features)] =
            [GPU_ID, L2_SLICES, L2_FEATURES].map(|id| property(&properties, id))
        else {
            return Err(Failure::lasting("the driver does not describe its GPU", NEWER_TILESCOPE));
        };
        let product = Product::find(gpu_id).ok_or_else(|| {
            let why = format!("the counters of the Mali with id {gpu_id:#x} are not known");
            Failure::lasting(why, "it takes a Mali-G71 or later; for a new GPU, a newer Tilescope")
        })?;

        // The new interface's first versions have faults, so it waits until there is no choice:
        // the old one cannot describe the larger blocks that came with architecture 11.
        let first_new = match (is_csf, product.architecture) {
            (false, _) => [11, 37],
            (true, ..=10) => [1, 17],
            (true, _) => [1, 10],
        };
        let (reader, interface) = if version >= first_new {
            (Reader::New(Prfcnt::open(&node, product)?), "kinstr_prfcnt")
        } else if product.architecture <= 10 {
            (Reader::Old(Vinstr::open(&node, product, l2_slices)?), "vinstr")
        } else {
            let why = format!("kbase {major}.{minor} is too old for this GPU's counters");
            return Err(Failure::lasting(why, NEWER_DRIVER));
        };
        let description = format!("GPU {gpu_id:#x}, kbase {major}.{minor}, {interface}");
        // The top byte is the logarithm of the width in bits.
        let bus_bytes = (1 << (l2_features >> 24 & 0x1f)) / 8;
        let mut connection = Self { description, product, bus_bytes, reader };
        connection.sample(&mut Counts::default())?;
        Ok(connection)
    }

    /// Adds what was counted since the last call. The driver answers once it has the sample, and
    /// takes none from a GPU that is powered off.
    pub fn sample(&mut self, counts: &mut Counts) -> io::Result<()> {
        match &mut self.reader {
            Reader::Old(reader) => reader.sample(self.product, counts),
            Reader::New(reader) => reader.sample(self.product, counts),
        }
    }
}

/// Whether the driver is for CSF GPUs, and its interface's version.
fn handshake(node: &Descriptor) -> Result<(bool, [u16; 2]), Failure> {
    // Offered a version that it does not know, the driver answers with its own.
    let answer = match ioctl::JOB_MANAGER_VERSION.call(node, [0; 2]) {
        Ok(version) => Ok((false, version)),
        Err(_) => ioctl::CSF_VERSION.call(node, [0; 2]).map(|version| (true, version)),
    };
    match answer {
        Ok((false, [11, minor @ ..13])) => {
            let why = format!("kbase 11.{minor} may keep the GPU powered while it counts");
            Err(Failure::lasting(why, NEWER_DRIVER))
        }
        Ok(known @ ((false, [11, _]) | (true, [1, _]))) => Ok(known),
        Ok((false, [major @ (12..), minor]) | (true, [major @ (2..), minor])) => {
            let why = format!("version {major}.{minor} of kbase's interface is not known");
            Err(Failure::lasting(why, NEWER_TILESCOPE))
        }
        Err(error) if error.raw_os_error() == Some(libc::EACCES) => Err(error.into()),
        _ => {
            Err(Failure::lasting("/dev/mali0 does not answer as kbase r21 or later", NEWER_DRIVER))
        }
    }
}

/// Each property is a key of 32 bits and a value. The key's two low bits give the value's size.
fn property(mut bytes: &[u8], id: u32) -> Option<u64> {
    loop {
        let (key, rest) = bytes.split_first_chunk()?;
        let key = u32::from_le_bytes(*key);
        let (value, rest) = rest.split_at_checked(1 << (key & 3))?;
        if key >> 2 == id {
            return Some(value.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte)));
        }
        bytes = rest;
    }
}
