//! Finds the descriptors that lead to GPUs, without opening any of them or their fdinfo.

use std::ffi::{CStr, CString, OsStr};
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt as _;

use rustix::fs::{AtFlags, FileType};
use rustix::io::Errno;

use super::super::Context;
use super::super::gpus::node_number;
use crate::model::Text;
use crate::os::Glance;

/// Descriptors are listed from the lowest, and a GPU is opened early.
const MAX_SEARCHED: usize = 65_536;
const DRM_MAJOR: u32 = 226;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Descriptor {
    number: u32,
    link: CString,
    /// The [`node_number`] of what it leads to.
    pub node: u32,
}

/// A process's DRM descriptors, and how many descriptors were looked at.
pub(super) fn search(context: &Context, pid: u32) -> Result<(Vec<Descriptor>, usize), Errno> {
    let (mut found, mut count, mut result) = (Vec::new(), 0, Ok(()));
    Glance::open(&context.root.join(format!("proc/{pid}/fd")))?.list(|folder, name| {
        let Some(number) = name.to_str().ok().and_then(|it| it.parse().ok()) else { return true };
        count += 1;
        let mut buffer = [0; 64];
        match rustix::fs::readlinkat_raw(folder, name, &mut buffer[..]) {
            Ok(length) => found.extend(describe(folder, name, number, &buffer[..length])),
            Err(Errno::ACCESS) => result = Err(Errno::ACCESS),
            Err(_) => {}
        }
        result.is_ok() && count < MAX_SEARCHED
    });
    result.map(|()| (found, count))
}

fn describe(folder: BorrowedFd<'_>, name: &CStr, number: u32, link: &[u8]) -> Option<Descriptor> {
    let named = node_number(str::from_utf8(link.strip_prefix(b"/dev/dri/")?).ok()?)?;
    // A container can give a node another GPU's name, but not its device number.
    let status = rustix::fs::statat(folder, name, AtFlags::empty()).ok();
    let is_device = |mode| FileType::from_raw_mode(mode) == FileType::CharacterDevice;
    let node = match status.filter(|it| is_device(it.st_mode)).map(|it| it.st_rdev) {
        Some(device) if rustix::fs::major(device) != DRM_MAJOR => return None,
        Some(device) => rustix::fs::minor(device),
        None => named,
    };
    Some(Descriptor { number, link: CString::new(link).ok()?, node })
}

impl Descriptor {
    /// Its fdinfo, or `None` once it is closed. The number may since have been reused for a
    /// driver that must not be read, so the link is checked first, every time.
    pub fn read(&self, context: &Context, pid: u32) -> Option<Result<String, Text>> {
        let link = context.root.join(format!("proc/{pid}/fd/{}", self.number));
        let expected = OsStr::from_bytes(self.link.as_bytes());
        let is_open = || link.read_link().is_ok_and(|target| target == expected);
        let text = is_open().then(|| context.read(format!("proc/{pid}/fdinfo/{}", self.number)))?;
        (text.is_ok() || is_open()).then_some(text)
    }
}
