//! The work of the thread behind `record=FILE`.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};

use super::controls::Outcome;
use super::feed::Feed;
use crate::capture::{Writer, behind_link, next_free_number, numbered, remove_if_there, set_aside};
use crate::model::{Batch, Catalog};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rotation {
    pub limit_bytes: Option<u64>,
    /// How many of the newest files stay.
    pub keep_files: Option<usize>,
    /// How many of the newest earlier runs stay.
    pub keep_runs: Option<usize>,
}

/// What to do about a capture that has the name already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfTaken {
    SetAside,
    Refuse,
}

/// Records until the feed ends. `opened` hears about the first file; the result is about the rest.
pub(super) fn run(
    path: &Path,
    if_taken: IfTaken,
    rotation: Rotation,
    feed: Feed,
    opened: Outcome,
) -> Result<(), String> {
    let path = &behind_link(path);
    let cleared = match if_taken {
        IfTaken::SetAside => set_aside(path, rotation.keep_runs),
        IfTaken::Refuse => Ok(()),
    };
    let writer = match cleared.and_then(|()| Writer::create(path, Catalog::default())) {
        Ok(writer) => writer,
        Err(error) => {
            // The caller may try another name at once, and must not find this recording running.
            drop(feed);
            opened.tell(Err(format!("cannot record to {}: {error}", path.display())));
            return Ok(());
        }
    };
    opened.tell(Ok(()));
    // After a power cut the file must be known for a capture, or it would block the next run's.
    let _ = writer.sync();
    let mut files = Files { first: path, rotation, writer, number: 1, kept: [1].into() };
    (feed.iter().try_for_each(|batch| files.write(&batch)).and_then(|()| files.writer.sync()))
        .map_err(|error| {
            format!("stopped recording to {}: {error}", files.path(files.number).display())
        })
}

struct Files<'a> {
    first: &'a Path,
    rotation: Rotation,
    writer: Writer,
    number: u64,
    /// Only files that this recording made are ever removed.
    kept: VecDeque<u64>,
}

impl Files<'_> {
    fn path(&self, number: u64) -> PathBuf {
        numbered(self.first, number)
    }

    fn write(&mut self, batch: &Batch) -> io::Result<()> {
        if !self.writer.write_within(batch, self.rotation.limit_bytes.unwrap_or(u64::MAX))? {
            self.open_next()?;
            self.writer.write(batch)?;
            self.remove_oldest();
        }
        Ok(())
    }

    fn open_next(&mut self) -> io::Result<()> {
        self.number = next_free_number(self.first, self.number);
        self.writer = Writer::create(&self.path(self.number), self.writer.catalog().clone())?;
        Ok(())
    }

    fn remove_oldest(&mut self) {
        let Some(keep_files) = self.rotation.keep_files else { return };
        self.kept.push_back(self.number);
        if self.kept.len() > keep_files
            && let Some(oldest) = self.kept.pop_front().map(|number| self.path(number))
            && oldest.is_file()
            && let Err(error) = remove_if_there(&oldest)
        {
            crate::warn_once!("cannot remove the old capture {}: {error}", oldest.display());
        }
    }
}
