//! What `/proc` says of one of our process's threads. Asking does not disturb it.

use std::io;

use super::calls::Wait;
use crate::os::Glance;

const MAX_THREADS: usize = 256;

pub fn read(tid: u32, file: &str) -> io::Result<String> {
    let bytes = Glance::open(format!("/proc/self/task/{tid}/{file}").as_ref())?.read(4096)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn all() -> Vec<u32> {
    let mut tids = Vec::new();
    if let Ok(folder) = Glance::open("/proc/self/task".as_ref()) {
        folder.list(|_, name| {
            tids.extend(name.to_str().ok().and_then(|name| name.parse::<u32>().ok()));
            tids.len() < MAX_THREADS
        });
    }
    tids
}

pub fn name(tid: u32) -> String {
    read(tid, "comm").unwrap_or_default().trim_end_matches('\n').into()
}

/// `None` for a thread that runs, or could.
pub fn wait(tid: u32) -> io::Result<Option<Wait>> {
    Ok(Wait::parse(&read(tid, "syscall")?))
}

pub fn field<'a>(status: &'a str, key: &str) -> Option<&'a str> {
    status.lines().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim()))
}

/// How often it has gone to sleep.
pub fn sleeps(tid: u32) -> Option<u64> {
    field(&read(tid, "status").ok()?, "voluntary_ctxt_switches")?.parse().ok()
}
