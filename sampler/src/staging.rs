//! The file that is written first, so that a rename replaces another in one step.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt as _;
use std::path::Path;

use tempfile::NamedTempFile;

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
    fn an_error_gives_the_cause_and_no_other_name() {
        let folder = tempfile::tempdir().unwrap();
        let error = file_beside(&folder.path().join("absent/run.json"), None).unwrap_err();
        assert_eq!(error.to_string(), "No such file or directory (os error 2)");
    }
}
