//! Finds the descriptors that lead to GPUs, without opening any of them or their fdinfo.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt as _;

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::super::Context;
use super::super::gpus::node_number;
use crate::model::Text;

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
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let path = context.root.join(format!("proc/{pid}/fd"));
    let mut folder = Dir::new(rustix::fs::open(path, flags, Mode::empty())?)?;
    let (mut found, mut count) = (Vec::new(), 0);
    let mut buffer = [0; 64];
    while count < MAX_SEARCHED
        && let Some(Ok(entry)) = folder.read()
    {
        let name = entry.file_name();
        let Some(number) = name.to_str().ok().and_then(|it| it.parse().ok()) else { continue };
        count += 1;
        let link = match rustix::fs::readlinkat_raw(folder.fd()?, name, &mut buffer[..]) {
            Ok(length) => &buffer[..length],
            Err(Errno::ACCESS) => return Err(Errno::ACCESS),
            Err(_) => continue,
        };
        let node_name = link.strip_prefix(b"/dev/dri/").and_then(|it| str::from_utf8(it).ok());
        let Some(named) = node_name.and_then(node_number) else { continue };
        // A container can give a node another GPU's name, but not its device number.
        let status = rustix::fs::statat(folder.fd()?, name, AtFlags::empty()).ok();
        let is_device = |mode| FileType::from_raw_mode(mode) == FileType::CharacterDevice;
        let node = match status.filter(|it| is_device(it.st_mode)).map(|it| it.st_rdev) {
            Some(device) if rustix::fs::major(device) != DRM_MAJOR => continue,
            Some(device) => rustix::fs::minor(device),
            None => named,
        };
        found.extend(CString::new(link).map(|link| Descriptor { number, link, node }));
    }
    Ok((found, count))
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
