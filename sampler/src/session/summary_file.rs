//! Writes `summary=FILE` on its own thread, since a disk can stall.

use std::io::{self, Write as _};
use std::os::unix::fs::{MetadataExt as _, PermissionsExt as _};
use std::path::{Path, PathBuf};

use crossbeam_channel::{Receiver, Sender};

use super::PATIENCE;
use crate::analysis::Summary;
use crate::os::Descriptor;
use crate::{capture, diagnostics, os};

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
            let mut place =
                Place { version: version_of(&path), refusal: why_precious(&path), path };
            let mut has_warned = false;
            for summary in pending {
                if let Err(error) = place.write(&summary)
                    && !std::mem::replace(&mut has_warned, true)
                {
                    let path = place.path.display();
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

/// Changes each time that a file is replaced.
type Version = (u64, i64, i64);

/// `None` if there is nothing to lose.
fn version_of(path: &Path) -> Option<Version> {
    let file = path.metadata().ok().filter(|file| file.is_file() && file.len() > 0)?;
    Some((file.ino(), file.mtime(), file.mtime_nsec()))
}

fn why_precious(path: &Path) -> Option<&'static str> {
    let identity =
        |path: &Path| path.metadata().ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()));
    let file = identity(path)?;
    if ["/proc/self/fd/1", "/proc/self/fd/2"].iter().any(|it| identity(it.as_ref()) == Some(file)) {
        return Some("the app's own output goes there");
    }
    capture::is_capture(path).then_some("it is a capture")
}

struct Place {
    path: PathBuf,
    /// What was there when we last wrote, or else when we started.
    version: Option<Version>,
    refusal: Option<&'static str>,
}

impl Place {
    fn write(&mut self, summary: &Summary) -> io::Result<()> {
        self.refusal.map_or(Ok(()), |why| Err(io::Error::other(why)))?;
        if version_of(&self.path).is_some_and(|now| Some(now) != self.version) {
            let own = self.path.with_extension(std::process::id().to_string());
            let own = own.with_added_extension(self.path.extension().unwrap_or_default());
            diagnostics::warn(format_args!(
                "another process writes {} too, so this one's summary goes to {}; put %p in the name",
                self.path.display(),
                own.display()
            ));
            self.path = own;
        }
        self.version = replace(&self.path, summary)?;
        Ok(())
    }
}

/// A reader sees the old file or the new, never a part.
fn replace(path: &Path, summary: &Summary) -> io::Result<Option<Version>> {
    // A rename would put a plain file in the place of a link, or of a device such as /dev/null.
    let path = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let json = format!("{}\n", summary.to_json());
    let (file, staged) = tempfile::Builder::new()
        .prefix(".tilescope")
        .permissions(std::fs::Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(path))?
        .into_parts();
    (&Descriptor::new(file)).write_all(json.as_bytes())?;
    let version = version_of(&staged);
    staged.persist(path)?;
    Ok(version)
}
