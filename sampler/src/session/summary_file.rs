//! Writes `summary=FILE` on its own thread, since a disk can stall.

use std::io::{self, Write as _};
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use crossbeam_channel::{Receiver, Sender};

use super::PATIENCE;
use crate::analysis::Summary;
use crate::{diagnostics, os};

pub(super) struct SummaryFile {
    summaries: Sender<Summary>,
    finished: Receiver<()>,
}

impl SummaryFile {
    pub fn start(path: PathBuf) -> io::Result<Self> {
        let (summaries, pending) = crossbeam_channel::bounded::<Summary>(1);
        let (running, finished) = crossbeam_channel::bounded(0);
        os::spawn("ts-summary", move || {
            let _running = running;
            let mut has_warned = false;
            for summary in pending {
                if let Err(error) = replace(&path, &summary)
                    && !std::mem::replace(&mut has_warned, true)
                {
                    let path = path.display();
                    diagnostics::warn(format_args!("cannot write the summary to {path}: {error}"));
                }
            }
        })?;
        Ok(Self { summaries, finished })
    }

    /// Skips this summary if the disk is still busy with the last.
    pub fn offer(&self, summary: Summary) {
        let _ = self.summaries.try_send(summary);
    }

    pub fn finish(self, summary: Summary) {
        let _ = self.summaries.send_timeout(summary, PATIENCE);
        drop(self.summaries);
        let _ = self.finished.recv_timeout(PATIENCE);
    }
}

/// A reader sees the old file or the new, never a part.
fn replace(path: &Path, summary: &Summary) -> io::Result<()> {
    // A rename would put a plain file in the place of a link, or of a device such as /dev/null.
    let path = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut file = tempfile::Builder::new()
        .prefix(".tilescope")
        .permissions(std::fs::Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(path))?;
    file.write_all(format!("{}\n", summary.to_json()).as_bytes())?;
    file.persist(path)?;
    Ok(())
}
