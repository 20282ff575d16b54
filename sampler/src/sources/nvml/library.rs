//! NVML's C interface.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use crate::os::Descriptor;

const FILE: &str = "libnvidia-ml.so.1";
const MAX_PROCESSES: usize = 4096;

/// Why a call failed.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Code(c_int);

impl Code {
    pub const NOT_SUPPORTED: Self = Self(3);
    pub const NO_PERMISSION: Self = Self(4);
    pub const NOT_FOUND: Self = Self(6);
    const INSUFFICIENT_SIZE: Self = Self(7);
    pub const VERSION_MISMATCH: Self = Self(18);
}

fn check(code: c_int) -> Result<(), Code> {
    if code == 0 { Ok(()) } else { Err(Code(code)) }
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct ProcessLoad {
    pub pid: c_uint,
    pub time_us: u64,
    pub shader_pct: c_uint,
    memory_and_video_pct: [c_uint; 3],
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct ProcessMemory {
    pub pid: c_uint,
    /// All ones if it is not known.
    pub bytes: u64,
}

type Device = *mut c_void;
type Read<T> = unsafe extern "C" fn(Device, *mut T) -> c_int;
type ReadOne = unsafe extern "C" fn(Device, c_uint, *mut c_uint) -> c_int;
type ListProcesses = unsafe extern "C" fn(Device, *mut c_uint, *mut ProcessMemory) -> c_int;

#[derive(Clone, Copy)]
pub(super) struct Functions {
    init: unsafe extern "C" fn() -> c_int,
    shut_down: unsafe extern "C" fn() -> c_int,
    describe: unsafe extern "C" fn(c_int) -> *const c_char,
    find: unsafe extern "C" fn(*const c_char, *mut Device) -> c_int,
    loads: Read<[c_uint; 2]>,
    clock: ReadOne,
    temperature: ReadOne,
    power: Read<c_uint>,
    process_loads: unsafe extern "C" fn(Device, *mut ProcessLoad, *mut c_uint, u64) -> c_int,
    /// The first versions, which every driver has, and which give all that we need.
    processes: [ListProcesses; 2],
}

impl Functions {
    /// The library adds no symbol to the host's. It is never unloaded, as it may leave threads.
    pub fn load() -> Result<Self, libloading::Error> {
        // SAFETY: the library is part of the GPU's driver, and these are the types in its header.
        unsafe {
            let library =
                std::mem::ManuallyDrop::new(Library::open(Some(FILE), RTLD_NOW | RTLD_LOCAL)?);
            Ok(Self {
                init: *library.get("nvmlInit_v2")?,
                shut_down: *library.get("nvmlShutdown")?,
                describe: *library.get("nvmlErrorString")?,
                find: *library.get("nvmlDeviceGetHandleByPciBusId_v2")?,
                loads: *library.get("nvmlDeviceGetUtilizationRates")?,
                clock: *library.get("nvmlDeviceGetClockInfo")?,
                temperature: *library.get("nvmlDeviceGetTemperature")?,
                power: *library.get("nvmlDeviceGetPowerUsage")?,
                process_loads: *library.get("nvmlDeviceGetProcessUtilization")?,
                processes: [
                    *library.get("nvmlDeviceGetGraphicsRunningProcesses")?,
                    *library.get("nvmlDeviceGetComputeRunningProcesses")?,
                ],
            })
        }
    }

    pub fn explain(&self, code: Code) -> String {
        if code == Code::NOT_SUPPORTED {
            return "NVML does not give this on this GPU".into();
        }
        // SAFETY: any code is allowed, and the text is static.
        let text = unsafe { (self.describe)(code.0).as_ref().map(|it| CStr::from_ptr(it)) };
        format!("NVML failed: {} (code {})", text.unwrap_or_default().to_string_lossy(), code.0)
    }
}

/// NVML counts its users, so a host that also uses it is not disturbed.
pub(super) struct Session {
    functions: Functions,
    /// NVML's own descriptors cannot be checked. A host that closes them all closes this one too.
    witness: Descriptor,
}

impl Session {
    pub fn start(functions: Functions, witness: Descriptor) -> Result<Self, Code> {
        // SAFETY: it takes no argument, and any thread may call it.
        check(unsafe { (functions.init)() })?;
        Ok(Self { functions, witness })
    }

    /// If not, any call could reach one of the host's files.
    pub fn is_intact(&self) -> bool {
        self.witness.get().is_ok()
    }

    pub fn gpu(&self, pci_address: &str) -> Result<Handle<'_>, Code> {
        let address = CString::new(pci_address).unwrap_or_default();
        let mut device = std::ptr::null_mut();
        // SAFETY: NVML is started, and both pointers are valid.
        check(unsafe { (self.functions.find)(address.as_ptr(), &mut device) })?;
        Ok(Handle { functions: &self.functions, device })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.is_intact() {
            // SAFETY: it matches our start, and no handle outlives the session.
            unsafe { (self.functions.shut_down)() };
        }
    }
}

pub(super) struct Handle<'session> {
    functions: &'session Functions,
    device: Device,
}

impl Handle<'_> {
    fn read<T: Default>(&self, function: Read<T>) -> Result<T, Code> {
        let mut value = T::default();
        // SAFETY: the device is live, and the function writes one `T`.
        check(unsafe { function(self.device, &mut value) }).map(|()| value)
    }

    /// The first clock is that for graphics, and the first sensor is the chip's.
    fn read_first(&self, function: ReadOne) -> Result<u32, Code> {
        let mut value = 0;
        // SAFETY: the device is live, and the function writes one number.
        check(unsafe { function(self.device, 0, &mut value) }).map(|()| value)
    }

    pub fn load_pct(&self) -> Result<u32, Code> {
        self.read(self.functions.loads).map(|[gpu_pct, _]| gpu_pct)
    }

    pub fn clock_mhz(&self) -> Result<u32, Code> {
        self.read_first(self.functions.clock)
    }

    pub fn temperature_c(&self) -> Result<u32, Code> {
        self.read_first(self.functions.temperature)
    }

    pub fn power_mw(&self) -> Result<u32, Code> {
        self.read(self.functions.power)
    }

    /// The samples that are newer than `seen_us`. A process that did no work has none.
    pub fn process_loads(&self, seen_us: u64) -> Result<Vec<ProcessLoad>, Code> {
        let function = self.functions.process_loads;
        // SAFETY: the device is live, and there is room for `count` items.
        list(|items, count| unsafe { function(self.device, items, count, seen_us) })
    }

    /// A process that both draws and computes is listed twice, each time with all its memory.
    pub fn processes(&self) -> Result<Vec<ProcessMemory>, Code> {
        let [graphics, compute] = self.functions.processes.map(|function| {
            // SAFETY: the device is live, and there is room for `count` items.
            list(|items, count| unsafe { function(self.device, count, items) })
        });
        Ok([graphics?, compute?].concat())
    }
}

/// Calls `fill` with more room until there is enough. Processes can start between two calls.
fn list<T: Clone + Default>(fill: impl Fn(*mut T, &mut c_uint) -> c_int) -> Result<Vec<T>, Code> {
    let mut room = 128;
    loop {
        let (mut items, mut count) = (vec![T::default(); room], room as c_uint);
        match check(fill(items.as_mut_ptr(), &mut count)) {
            Err(Code::INSUFFICIENT_SIZE) if room < MAX_PROCESSES => room *= 2,
            result => {
                items.truncate(count as usize);
                return result.map(|()| items);
            }
        }
    }
}
