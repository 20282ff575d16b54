//! A file that is replaced again and again, on its own thread, since a disk can stall.

use std::io::{self, Write as _};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use crossbeam_channel::{Receiver, Sender};

use super::PATIENCE;
use crate::os::Descriptor;
use crate::{capture, diagnostics, os, run_watcher};

type Text = Box<dyn FnOnce() -> String + Send>;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Summary,
    Metrics,
}

impl Kind {
    fn name(self) -> &'static str {
        ["summary", "metrics"][self as usize]
    }
}

pub(super) struct Rewritten<T> {
    texts: Sender<Text>,
    to_text: fn(&T) -> String,
    finished: Receiver<()>,
}

impl<T: Send + 'static> Rewritten<T> {
    pub fn start(path: PathBuf, kind: Kind, to_text: fn(&T) -> String) -> Option<Self> {
        let (texts, finished) = spawn_writer(path, kind)?;
        Some(Self { texts, to_text, finished })
    }

    fn text(&self, content: T) -> Text {
        let to_text = self.to_text;
        Box::new(move || to_text(&content))
    }

    /// Skips this content if the disk is still busy with the last.
    pub fn offer(&self, content: T) {
        let _ = self.texts.try_send(self.text(content));
    }

    pub fn finish(self, content: T) {
        let _ = self.texts.send_timeout(self.text(content), PATIENCE);
        drop(self.texts);
        let _ = self.finished.recv_timeout(PATIENCE);
    }
}

fn spawn_writer(path: PathBuf, kind: Kind) -> Option<(Sender<Text>, Receiver<()>)> {
    let (texts, pending) = crossbeam_channel::bounded::<Text>(1);
    let ((running, finished), what) = (crossbeam_channel::bounded(0), kind.name());
    let write = move || {
        let _running = running;
        let mut place = Place { version: version_of(&path), refusal: why_precious(&path), path };
        let mut has_warned = false;
        for text in pending {
            if let Err(error) = place.write(kind, &text())
                && !std::mem::replace(&mut has_warned, true)
            {
                let path = place.path.display();
                run_watcher::refuse(format_args!("cannot write the {what} to {path}: {error}"));
            }
        }
    };
    let refuse = |error| run_watcher::refuse(format_args!("no {what}: {error}"));
    os::spawn("ts-rewrite", write).map_err(refuse).ok().map(|_| (texts, finished))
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
    fn write(&mut self, kind: Kind, text: &str) -> io::Result<()> {
        self.refusal.map_or(Ok(()), |why| Err(io::Error::other(why)))?;
        let is_shared = version_of(&self.path).is_some_and(|now| Some(now) != self.version);
        if is_shared && matches!(kind, Kind::Metrics) {
            // It may be the same app, on its way out. A second file would stay, and hide this one's series.
            crate::warn_once!(
                "another process writes {} too; give each app its own",
                self.path.display()
            );
        } else if is_shared {
            let own = self.path.with_extension(std::process::id().to_string());
            let own = own.with_added_extension(self.path.extension().unwrap_or_default());
            diagnostics::warn(format_args!(
                "another process writes {} too, so this one's summary goes to {}; put %p in the name",
                self.path.display(),
                own.display()
            ));
            self.path = own;
        }
        self.version = replace(&self.path, text)?;
        Ok(())
    }
}

/// A reader sees the old file or the new, never a part.
fn replace(path: &Path, text: &str) -> io::Result<Option<Version>> {
    // A rename would put a plain file in the place of a device such as /dev/null.
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let path = &crate::staging::destination(path)?;
    let (file, staged) = crate::staging::file_beside(path, None)?.into_parts();
    (&Descriptor::new(file)).write_all(text.as_bytes())?;
    let version = version_of(&staged);
    staged.persist(path).map_err(|failure| failure.error)?;
    Ok(version)
}
