//! The states of the host's process in which sampling must end, or not begin.

use std::path::Path;

use rustix::process::{Resource, getrlimit};

use crate::os::{self, Glance};

const MIB: u64 = 1 << 20;
/// What is left to the host when we give up.
const LEAST_SPARE_BYTES: u64 = 16 * MIB;

fn fields_of(file: &str) -> Option<Vec<String>> {
    let bytes = Glance::open(Path::new(file)).ok()?.read(4096).ok()?;
    // A process's name ends in a bracket, and may hold anything.
    let rest = bytes.rsplit(|byte| *byte == b')').next()?;
    Some(str::from_utf8(rest).ok()?.split_whitespace().map(String::from).collect())
}

/// After `pthread_exit` in `main`, a process ends with its last thread, which must not be ours.
pub(super) fn has_no_thread_left() -> bool {
    os::are_ours_alone(|| {
        let fields = fields_of("/proc/self/stat")?;
        let has_main_ended = fields.first()? == "Z";
        fields.get(17).filter(|_| has_main_ended)?.parse::<u32>().ok()?.checked_sub(1)
    })
}

/// `None` where there is no limit.
fn spare_bytes() -> Option<u64> {
    let spare = |(resource, field): (Resource, usize)| {
        let limit_bytes = getrlimit(resource).current?;
        let pages: u64 = fields_of("/proc/self/statm")?.get(field)?.parse().ok()?;
        Some(limit_bytes.saturating_sub(pages * os::page_bytes()))
    };
    [(Resource::As, 0), (Resource::Data, 5)].into_iter().filter_map(spare).min()
}

fn require(needed_bytes: u64) -> Result<(), String> {
    spare_bytes().filter(|spare| *spare < needed_bytes).map_or(Ok(()), |spare| {
        Err(format!(
            "the process's memory limit (ulimit -v or -d) leaves {} MiB, and Tilescope needs {}",
            spare / MIB,
            needed_bytes / MIB
        ))
    })
}

/// An allocation that fails would end the process, so there must be room for all of ours.
pub(super) fn has_room_to_start() -> Result<(), String> {
    // In a 64-bit process, glibc's `malloc` reserves 64 MiB for each thread that uses it.
    require(match (cfg!(target_pointer_width = "64"), os::uses_glibc_heap()) {
        (false, _) => 96 * MIB,
        (true, false) => 256 * MIB,
        (true, true) => 1024 * MIB,
    })
}

pub(super) fn has_room_to_go_on() -> Result<(), String> {
    require(LEAST_SPARE_BYTES)
}
