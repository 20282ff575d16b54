//! Where an export or a page goes. One that fails leaves an older file as it was.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use tilescope_sampler::{capture, staging};

use crate::captures::say;

pub fn write(path: Option<&Path>, export: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let Some(typed) = path.filter(|path| *path != Path::new("-")) else {
        return buffered(std::io::stdout().lock(), export);
    };
    let failure = || format!("cannot write {}", typed.display());
    let existing = typed.metadata().ok();
    if existing.as_ref().is_some_and(|it| !it.is_file()) {
        return buffered(File::create(typed).with_context(failure)?, export);
    }
    let holds_capture = matches!(capture::open(typed), Ok(_) | Err(capture::Error::Version(_)));
    ensure!(!holds_capture, "{} is a capture, and this would destroy it", typed.display());

    let path =
        typed.canonicalize().or_else(|_| std::path::absolute(typed)).with_context(failure)?;
    let mode = existing.as_ref().map(|it| it.mode());
    let mut staged = staging::file_beside(&path, mode).with_context(failure)?;
    buffered(&mut staged, export)?;
    staged.persist(&path).map_err(|it| it.error).with_context(failure)?;
    if existing.is_some_and(|it| it.len() > 0) {
        say(format_args!("replaced {}", typed.display()));
    }
    Ok(())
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
