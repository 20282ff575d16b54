//! Moves the files of an earlier run out of the way of a new one with the same name.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::framing::Deframer;
use super::writer::numbered;
use crate::staging;

/// After the whole name, so that no pattern which ends as the name does matches it.
const EXTENSION: &str = "earlier-";

/// Where a link to a capture leads, also once that has been moved away.
pub fn behind_link(path: &Path) -> PathBuf {
    let is_to_file = !path.metadata().is_ok_and(|target| !target.is_file());
    let target = (is_to_file && path.is_symlink()).then(|| staging::destination(path).ok());
    target.flatten().unwrap_or_else(|| path.to_owned())
}

/// Renames the captures of the series that starts with `first`, and then removes those of all but
/// the newest `keep_runs` earlier runs. If one is being written, nothing changes.
pub fn set_aside(first: &Path, keep_runs: Option<usize>) -> io::Result<()> {
    let Some(Ok(entries)) = std::path::absolute(first)?.parent().map(Path::read_dir) else {
        return Ok(());
    };
    let (mut current, mut earlier) = (Vec::new(), Vec::new());
    for entry in entries.flatten() {
        let (name, path) = (entry.file_name(), entry.path());
        let run = path
            .extension()
            .and_then(|it| it.to_str()?.strip_prefix(EXTENSION)?.parse::<u64>().ok());
        match run {
            _ if !entry.file_type()?.is_file() => {}
            _ if is_in_series(first, &name) => current.push(path),
            Some(run) if is_in_series(first, path.file_stem().unwrap_or_default()) => {
                earlier.push((run, path))
            }
            _ => {}
        }
    }
    current.retain(|path| is_capture(path));
    // Held until it is renamed, so that of two processes that start at once only one does that.
    let mut locks = Vec::new();
    for path in &current {
        let file = File::open(path)?;
        if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("another process is recording to it; put %p in the name"));
        }
        if locks.is_empty() {
            locks.push(file);
        }
    }
    let run = earlier.iter().map(|(run, _)| run.saturating_add(1)).max().unwrap_or(1);
    for path in current {
        let aside = path.with_added_extension(format!("{EXTENSION}{run}"));
        fs::rename(path, &aside)?;
        earlier.push((run, aside));
    }
    keep_runs.map_or(Ok(()), |keep_runs| remove_oldest(earlier, keep_runs))
}

fn remove_oldest(files: Vec<(u64, PathBuf)>, keep_runs: usize) -> io::Result<()> {
    let runs: std::collections::BTreeSet<_> = files.iter().map(|(run, _)| *run).collect();
    let newest_to_go = runs.into_iter().nth_back(keep_runs);
    let mut old =
        files.into_iter().filter(|(run, path)| Some(*run) <= newest_to_go && is_capture(path));
    old.try_for_each(|(_, path)| remove_if_there(&path))
}

/// Another process that shares the folder, or the user, may have removed it first.
pub(crate) fn remove_if_there(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

fn is_in_series(first: &Path, name: &OsStr) -> bool {
    let text = name.to_string_lossy();
    let numbers = text.split('.').filter_map(|part| part.parse().ok()).chain([1]);
    numbers.map(|number| numbered(first, number)).any(|path| path.file_name() == Some(name))
}

pub(crate) fn is_capture(path: &Path) -> bool {
    let header = File::open(path).map(|file| Deframer::new(file, 0).read_stream_header());
    matches!(header, Ok(Ok(()) | Err(super::Error::Version(_))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_that_is_gone_already_counts_as_removed() {
        let folder = tempfile::tempdir().unwrap();
        assert!(remove_if_there(&folder.path().join("gone.tsc")).is_ok());
        assert_eq!(remove_if_there(folder.path()).unwrap_err().kind(), io::ErrorKind::IsADirectory);
    }
}
