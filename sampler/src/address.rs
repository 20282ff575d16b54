//! Addresses as people type them, and the folder where apps' own sockets are found.

use std::ffi::CStr;
use std::fmt;
use std::io;
use std::os::unix::fs::{DirBuilderExt as _, FileTypeExt as _, MetadataExt as _};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use crate::os::{Glance, abstract_address};
use crate::{android, parse};

const VALID: &str = "a port, HOST:PORT, or the path or @NAME of a Unix socket";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// A host and a port.
    Tcp(String, u16),
    Unix(PathBuf),
    /// A Unix socket with no file, typed as `@NAME`.
    Abstract(String),
    /// The socket that `listen=auto` opens in this process.
    Process(u32),
}

impl Address {
    /// The value of `listen`, or what would be valid.
    pub fn to_listen_at(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("auto") {
            return Ok(if android::is_android() {
                Self::Abstract(android::socket_name(android::process_name()))
            } else {
                Self::Process(std::process::id())
            });
        }
        Self::parse(text).ok_or_else(|| format!("auto, {VALID}"))
    }

    /// A bare number is a process if that process listens, and otherwise a port.
    pub fn to_connect_to(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let forced = text.strip_prefix("pid:").and_then(|pid| pid.parse().ok());
        let is_process = |pid: &u32| *pid > u16::MAX.into() || socket_of(*pid).is_some();
        let pid = forced.or_else(|| text.parse().ok().filter(is_process));
        (pid.map(Self::Process).or_else(|| Self::parse(text)))
            .ok_or_else(|| format!("use a process id, {VALID}"))
    }

    fn parse(text: &str) -> Option<Self> {
        let tcp = |host: &str, port: &str| {
            let host = if host.is_empty() { "127.0.0.1" } else { host.trim_matches(['[', ']']) };
            Some(Self::Tcp(host.to_owned(), port.parse().ok()?))
        };
        let is_path = text.contains('/') && !text.contains("://") || text.ends_with(".sock");
        match text.rsplit_once(':') {
            _ if is_path => parse::path(text).ok().map(Self::Unix),
            _ if let Some(name) = text.strip_prefix('@') => (!name.is_empty()
                && abstract_address(name).is_ok())
            .then(|| Self::Abstract(name.into())),
            Some((host, port)) if host.len() < 256 && !host.contains('/') => tcp(host, port),
            Some(_) => None,
            None => tcp("", text),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(host, port) if host.contains(':') => write!(out, "[{host}]:{port}"),
            Self::Tcp(host, port) => write!(out, "{host}:{port}"),
            Self::Unix(path) => path.display().fmt(out),
            Self::Abstract(name) => write!(out, "@{name}"),
            Self::Process(pid) => write!(out, "pid:{pid}"),
        }
    }
}

/// Best first. A service often lacks the variable that a login has, so clients look in both.
fn runtime_folders() -> impl Iterator<Item = PathBuf> {
    let session = std::env::var_os("XDG_RUNTIME_DIR").map(|it| Path::new(&it).join("tilescope"));
    let user = rustix::process::geteuid().as_raw();
    let fallback = std::env::temp_dir().join(format!("tilescope-{user}"));
    session.filter(|folder| folder.is_absolute()).into_iter().chain([fallback])
}

/// Anyone can make a folder in `/tmp`, and could then swap the sockets in it.
fn is_private(folder: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    (folder.symlink_metadata())
        .is_ok_and(|it| it.is_dir() && it.uid() == user && it.mode() & 0o077 == 0)
}

fn socket_in(folder: &Path, pid: u32) -> PathBuf {
    folder.join(format!("{pid}.sock"))
}

/// Where `listen=auto` binds. The folder is made if need be.
pub(crate) fn prepare_socket_of(pid: u32) -> io::Result<PathBuf> {
    let mut refused = PathBuf::new();
    for folder in runtime_folders() {
        let _ = std::fs::DirBuilder::new().mode(0o700).create(&folder);
        if is_private(&folder) {
            remove_sockets_of_dead_apps(&folder);
            return Ok(socket_in(&folder, pid));
        }
        refused = folder;
    }
    Err(io::Error::other(format!(
        "{} cannot be made a folder of this user's alone",
        refused.display()
    )))
}

/// A killed app leaves its socket behind, so only one that answers counts.
pub(crate) fn socket_of(pid: u32) -> Option<PathBuf> {
    let folders = runtime_folders().filter(|folder| is_private(folder));
    folders.map(|folder| socket_in(&folder, pid)).find(|path| UnixStream::connect(path).is_ok())
}

fn pids_in(folder: &Path) -> impl Iterator<Item = u32> + use<> {
    let pid = |name: &CStr| name.to_str().ok()?.strip_suffix(".sock")?.parse::<u32>().ok();
    let mut pids = Vec::new();
    if let Ok(folder) = Glance::open(folder) {
        folder.list(|_, name| {
            pids.extend(pid(name));
            true
        });
    }
    pids.into_iter()
}

fn remove_sockets_of_dead_apps(folder: &Path) {
    // A live app's socket also refuses for an instant, between its bind and its listen.
    let gone = pids_in(folder).filter(|pid| !Path::new(&format!("/proc/{pid}")).exists());
    gone.for_each(|pid| remove_if_abandoned(&socket_in(folder, pid)));
}

pub(crate) fn remove_if_abandoned(path: &Path) {
    if path.symlink_metadata().is_ok_and(|it| it.file_type().is_socket())
        && UnixStream::connect(path).is_err_and(|it| it.kind() == io::ErrorKind::ConnectionRefused)
    {
        let _ = std::fs::remove_file(path);
    }
}

/// This user's processes that listen with `listen=auto`, in order.
pub fn running_apps() -> Vec<u32> {
    let listed = runtime_folders().flat_map(|folder| pids_in(&folder));
    let mut pids: Vec<_> = listed.filter(|pid| socket_of(*pid).is_some()).collect();
    pids.sort_unstable();
    pids.dedup();
    pids
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_read_as_people_type_them() {
        for (typed, meant) in [
            ("7000", "127.0.0.1:7000"),
            (":7000", "127.0.0.1:7000"),
            ("board.local:7000", "board.local:7000"),
            ("[::1]:7000", "[::1]:7000"),
            ("/run/A:1", "/run/A:1"),
            ("@tilescope.a.b:7000", "@tilescope.a.b:7000"),
        ] {
            assert_eq!(Address::to_listen_at(typed).unwrap().to_string(), meant);
        }
        assert_eq!(Address::to_listen_at("AUTO"), Ok(Address::Process(std::process::id())));
        assert_eq!(Address::to_connect_to("pid:80"), Ok(Address::Process(80)));
        assert_eq!(Address::to_connect_to("70000"), Ok(Address::Process(70_000)));
        for bad in ["", "on", "70000", "board", "board:", "tcp://board:7000", "10.0.0.2", "@"] {
            assert!(Address::to_listen_at(bad).is_err(), "{bad}");
        }
    }
}
