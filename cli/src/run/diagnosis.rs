//! Why an app shows no frame, as far as its files and `/proc` tell.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use object::read::ReadCache;
use object::{Architecture, Object as _, ObjectSection as _};

use super::LIBRARY;

const SANDBOXES: [&str; 5] = ["bwrap", "flatpak", "snap", "snap-confine", "firejail"];

/// Of the findings for several processes, the first in this list is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    Sandbox,
    Setuid,
    OtherWordSize,
    Vulkan,
    NoSwap,
    Static,
    PreloadCleared,
    NoGl,
}

impl Finding {
    pub fn words(self) -> &'static str {
        match self {
            Self::Sandbox => {
                "It runs in a sandbox, which the library does not reach. Run tilescope inside that, or use a build that has none."
            }
            Self::Setuid => {
                "It is setuid or setgid, so LD_PRELOAD is ignored. Run a copy without that bit."
            }
            Self::OtherWordSize => {
                "It is built for another word size or processor. Use a build of Tilescope for that."
            }
            Self::Vulkan => {
                "It has loaded Vulkan, which Tilescope does not follow. Choose its OpenGL renderer, or watch the GPU with `tilescope top`."
            }
            Self::NoSwap => {
                "It has loaded GL, but has made no swap that we hook. It may still be loading, draw only off screen or to one buffer, or draw in software after all. `tilescope top` shows its use of the GPU."
            }
            Self::Static => {
                "It is linked statically, so nothing can be injected. Link Tilescope into it."
            }
            Self::PreloadCleared => {
                "It has cleared LD_PRELOAD. Run the program that it starts directly."
            }
            Self::NoGl => {
                "It has loaded no GL library yet. If it draws in software, choose its OpenGL renderer, as with GSK_RENDERER=gl."
            }
        }
    }
}

/// The file that a shell would run.
pub fn find_program(name: &OsStr) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").filter(|_| !name.as_encoded_bytes().contains(&b'/'));
    let mut places = std::env::split_paths(&folders.unwrap_or_default())
        .map(|it| it.join(name))
        .collect::<Vec<_>>()
        .into_iter();
    places.find(|it| it.is_file())?.canonicalize().ok()
}

/// Its processor, and whether it names a loader.
fn read_elf(path: &Path) -> Option<(Architecture, bool)> {
    let bytes = ReadCache::new(File::open(path).ok()?);
    let file = object::File::parse(&bytes).ok()?;
    // A file with no sections cannot be judged by them.
    let is_dynamic =
        file.sections().next().is_none() || file.sections().any(|it| it.name() == Ok(".interp"));
    Some((file.architecture(), is_dynamic))
}

pub fn of_program(path: &Path) -> Option<Finding> {
    let (file, own) = (path.metadata().ok()?, read_elf("/proc/self/exe".as_ref())?.0);
    let changes_user =
        file.mode() & libc::S_ISUID != 0 && file.uid() != rustix::process::getuid().as_raw();
    let changes_group =
        file.mode() & libc::S_ISGID != 0 && file.gid() != rustix::process::getgid().as_raw();
    match read_elf(path)? {
        _ if changes_user || changes_group => Some(Finding::Setuid),
        (processor, _) if processor != own => Some(Finding::OtherWordSize),
        (_, is_dynamic) => (!is_dynamic).then_some(Finding::Static),
    }
}

pub fn of_process(pid: i32) -> Option<Finding> {
    let path = |name| PathBuf::from(format!("/proc/{pid}/{name}"));
    let text = |name| std::fs::read(path(name)).map(|it| String::from_utf8_lossy(&it).into_owned());
    let maps = match text("maps") {
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
            return Some(Finding::Setuid);
        }
        maps => maps.ok().filter(|it| !it.is_empty())?,
    };
    let has = |names: &[&str]| names.iter().any(|name| maps.contains(name));
    let is_sandboxed = || {
        SANDBOXES.contains(&text("comm").unwrap_or_default().trim())
            || path("ns/mnt").read_link().ok() != Path::new("/proc/self/ns/mnt").read_link().ok()
    };
    Some(match has(&[LIBRARY]) {
        false if is_sandboxed() => Finding::Sandbox,
        false => of_program(&path("exe")).unwrap_or(Finding::PreloadCleared),
        true if has(&["/libvulkan.so"]) => Finding::Vulkan,
        true if has(&["/libEGL", "/libGL", "/libmali"]) => Finding::NoSwap,
        true => Finding::NoGl,
    })
}
