//! Where an export or a page goes. One that fails leaves an older file as it was.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{FileTypeExt as _, MetadataExt as _};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use tilescope_sampler::{capture, staging};

use crate::captures::say;

pub fn write(path: Option<&Path>, export: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let Some(typed) = path.filter(|path| *path != Path::new("-")) else {
        return buffered(io::stdout().lock(), export);
    };
    let failure = || format!("cannot write {}", typed.display());
    let existing = typed.metadata().ok();
    let is_special = existing.as_ref().is_some_and(|it| !it.is_file());
    let holds_capture =
        !is_special && matches!(capture::open(typed), Ok(_) | Err(capture::Error::Version(_)));
    ensure!(!holds_capture, "{} is a capture, and this would destroy it", typed.display());
    // A new file in its place would lose what others write there, and a socket cannot be reopened.
    if leads_to_standard_output(typed) {
        return buffered(io::stdout().lock(), export);
    }
    if is_special {
        return buffered(Named(&File::create(typed).with_context(failure)?, typed), export);
    }

    let path = staging::destination(typed).with_context(failure)?;
    let mode = existing.as_ref().map(|it| it.mode());
    let staged = staging::file_beside(&path, mode).with_context(failure)?;
    buffered(Named(staged.as_file(), typed), export)?;
    staged.persist(&path).map_err(|it| it.error).with_context(failure)?;
    if existing.is_some_and(|it| it.len() > 0) {
        say(format_args!("replaced {}", typed.display()));
    }
    Ok(())
}

/// As /dev/stdout does. A terminal or /dev/null does not count, as it keeps nothing to spoil.
pub fn leads_to_standard_output(path: &Path) -> bool {
    let identity = |path: &Path| {
        let file = path.metadata().ok().filter(|it| !it.file_type().is_char_device())?;
        Some((file.dev(), file.ino()))
    };
    identity(path).is_some_and(|it| Some(it) == identity("/proc/self/fd/1".as_ref()))
}

/// Its errors name the file, which tells them from those of the capture that is being read.
struct Named<'a>(&'a File, &'a Path);

impl Write for Named<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot write {}: {error}", self.1.display()))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn buffered(out: impl Write, export: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let result = export(&mut out);
    if result.is_err() {
        // A header with nothing after it would pass for an empty capture's export.
        drop(out.into_parts());
        return result;
    }
    Ok(out.flush()?)
}
