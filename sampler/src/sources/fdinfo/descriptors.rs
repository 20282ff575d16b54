//! Finds the descriptors that lead to GPUs, without opening any of them or their fdinfo.

use std::ffi::{CStr, CString, OsStr};
use std::io;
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
pub(super) fn search(context: &Context, pid: u32) -> io::Result<(Vec<Descriptor>, usize)> {
    let (mut found, mut count) = (Vec::new(), 0);
    let mut visit = |folder: BorrowedFd<'_>, name: &CStr| {
        let Some(number) = name.to_str().ok().and_then(|it| it.parse().ok()) else { return Ok(()) };
        let mut buffer = [0; 64];
        match rustix::fs::readlinkat_raw(folder, name, &mut buffer[..]) {
            Ok(length) => found.extend(describe(folder, name, number, &buffer[..length])),
            Err(Errno::ACCESS) => return Err(Errno::ACCESS),
            Err(_) => {}
        }
        Ok(())
    };
    context.look(format!("proc/{pid}/fd").as_ref(), true, &mut |path| {
        let mut result = Ok(());
        Glance::open(path)?.list(|folder, name| {
            (count, result) = (count + 1, visit(folder, name));
            result.is_ok() && count < MAX_SEARCHED
        });
        Ok(result.map(|()| Vec::new())?)
    })?;
    Ok((found, count))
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
    pub fn is_open(&self, context: &Context, pid: u32) -> bool {
        let target = context.link(format!("proc/{pid}/fd/{}", self.number));
        target.is_some_and(|target| target == OsStr::from_bytes(self.link.as_bytes()))
    }

    /// Its fdinfo, or `None` once it is closed. The number may since have been reused for a
    /// driver that must not be read, so the link is checked first, every time.
    pub fn read(&self, context: &Context, pid: u32) -> Option<Result<String, Text>> {
        let is_open = || self.is_open(context, pid);
        let text = is_open().then(|| context.read(format!("proc/{pid}/fdinfo/{}", self.number)))?;
        (text.is_ok() || is_open()).then_some(text)
    }
}
