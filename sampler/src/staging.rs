//! The file that is written first, so that a rename replaces another in one step.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt as _;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// The file that `path` leads to, there or not. A rename onto a link would put a file in its place.
pub fn destination(path: &Path) -> io::Result<PathBuf> {
    // The kernel knows which links are loops, and which this user may not follow.
    let exists = path.try_exists()?;
    let follow = |link: &PathBuf| Some(link.with_file_name(link.read_link().ok()?));
    let steps = std::iter::successors(Some(std::path::absolute(path)?), follow);
    let end = steps.take(MAX_LINKS + 1).last().unwrap_or_default();
    // A link in /proc still leads to a deleted file, but its text is no path then.
    if exists && !end.try_exists()? {
        return Err(io::Error::other("it leads to a file that has been deleted"));
    }
    Ok(end)
}

/// A new file in the folder of `path`. Without a `mode`, it has that of any new file.
pub fn file_beside(path: &Path, mode: Option<u32>) -> io::Result<NamedTempFile> {
    // `tempfile_in` would add this file's name to an error, and the user never chose that.
    tempfile::Builder::new().prefix(".tilescope").make_in(path.parent().unwrap_or(path), |staged| {
        File::options().write(true).create_new(true).mode(mode.unwrap_or(0o666)).open(staged)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_followed_to_a_file_that_is_not_there_yet() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        for (link, target) in [("a", at("b")), ("b", "new".into()), ("loop", "loop".into())] {
            std::os::unix::fs::symlink(target, at(link)).unwrap();
        }
        assert_eq!(destination(&at("a")).unwrap(), at("new"));
        assert_eq!(destination(&at("new")).unwrap(), at("new"));
        assert_eq!(destination(&at("loop")).unwrap_err().raw_os_error(), Some(libc::ELOOP));
    }

    #[test]
    fn a_descriptor_of_a_deleted_file_is_refused() {
        let file = tempfile::tempfile().unwrap();
        let link = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
        assert!(destination(link.as_ref()).unwrap_err().to_string().contains("deleted"));
    }

    #[test]
    fn an_error_gives_the_cause_and_no_other_name() {
        let folder = tempfile::tempdir().unwrap();
        let error = file_beside(&folder.path().join("absent/run.json"), None).unwrap_err();
        assert_eq!(error.to_string(), "No such file or directory (os error 2)");
    }
}
