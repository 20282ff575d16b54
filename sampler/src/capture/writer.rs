//! Writes one capture file.

use std::fs::File;
use std::io::{self, Write as _};
use std::os::unix::fs::FileTypeExt as _;
use std::path::{Path, PathBuf};

use super::{Message, encode, framing};
use crate::model::{Batch, Catalog};
use crate::os::Descriptor;

/// All definitions are repeated this often, but never for more than a twentieth of the file.
const REPEAT_INTERVAL_BYTES: u64 = 128 << 10;
const REPEAT_RATIO: u64 = 20;

/// Writes `batches` as a new capture, with `catalog` in force from its start.
pub fn write_new<'a>(
    path: &Path,
    catalog: &Catalog,
    batches: impl IntoIterator<Item = &'a Batch>,
) -> io::Result<()> {
    let mut writer = Writer::create(path, catalog.clone())?;
    batches.into_iter().try_for_each(|batch| writer.write(batch))?;
    writer.sync()
}

/// The names of a series of captures: `run.tsc`, `run.0002.tsc`, `run.0003.tsc`.
pub fn numbered(first: &Path, number: u64) -> PathBuf {
    if number == 1 {
        return first.to_owned();
    }
    let mut name = first.file_stem().unwrap_or_default().to_owned();
    name.push(format!(".{number:04}"));
    first.with_file_name(name).with_added_extension(first.extension().unwrap_or_default())
}

pub fn next_free_number(first: &Path, after: u64) -> u64 {
    let is_free = |number: &u64| numbered(first, *number).symlink_metadata().is_err();
    (after + 1..u64::MAX).find(is_free).unwrap_or(u64::MAX)
}

/// The lock tells other processes that the file is being written.
fn hold(file: File) -> Descriptor {
    let _ = file.try_lock();
    Descriptor::new(file)
}

/// Each batch reaches the kernel at once, so it outlives the process.
pub struct Writer {
    file: Descriptor,
    path: PathBuf,
    catalog: Catalog,
    has_batch: bool,
    size_bytes: u64,
    repeat_at_bytes: u64,
}

impl Writer {
    /// Fails if the file exists. The first batch carries the definitions of `catalog` too.
    pub fn create(path: &Path, catalog: Catalog) -> io::Result<Self> {
        let kind = path.metadata().map(|existing| existing.file_type());
        let holds_no_data = kind.is_ok_and(|kind| kind.is_fifo() || kind.is_char_device());
        let opened = File::options().write(true).create_new(!holds_no_data).open(path);
        let file = opened.map_err(|error| match error.kind() {
            kind @ io::ErrorKind::AlreadyExists if path.is_dir() => {
                io::Error::new(kind, "it is a folder; name a file in it")
            }
            kind @ io::ErrorKind::AlreadyExists => {
                io::Error::new(kind, "it exists already; remove it or choose another name")
            }
            _ => error,
        })?;
        let (file, path) = (hold(file), std::path::absolute(path)?);
        let mut writer =
            Self { file, path, catalog, has_batch: false, size_bytes: 0, repeat_at_bytes: 0 };
        writer.append(&framing::stream_header())?;
        Ok(writer)
    }

    pub fn write(&mut self, batch: &Batch) -> io::Result<()> {
        self.write_within(batch, u64::MAX).map(drop)
    }

    /// Returns false, and writes nothing, if the batch would take the file past `limit_bytes`.
    /// The first batch is always written.
    pub(crate) fn write_within(&mut self, batch: &Batch, limit_bytes: u64) -> io::Result<bool> {
        let mut bytes = if self.has_batch {
            encode(&Message::Batch(batch))
        } else {
            let mut first = batch.clone();
            first.definitions.splice(..0, self.catalog.definitions());
            encode(&Message::Batch(&first))
        };
        for definition in &batch.definitions {
            self.catalog.apply(definition);
        }
        // Damage to a definition would cost everything that uses it, so each is written twice.
        if self.size_bytes >= self.repeat_at_bytes {
            let repeat = encode(&Message::RepeatedDefinitions(self.catalog.definitions()));
            let interval_bytes = REPEAT_INTERVAL_BYTES.max(repeat.len() as u64 * REPEAT_RATIO);
            self.repeat_at_bytes = self.size_bytes + interval_bytes;
            bytes.extend(repeat);
        } else if !batch.definitions.is_empty() {
            bytes.extend(encode(&Message::RepeatedDefinitions(batch.definitions.clone())));
        }
        if self.has_batch && self.size_bytes + bytes.len() as u64 > limit_bytes {
            return Ok(false);
        }
        self.has_batch = true;
        self.append(&bytes).map(|()| true)
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.size_bytes += bytes.len() as u64;
        if let Err(closed) = self.file.get() {
            // A pipe's reader has seen its end, and would be waited for in vain.
            let reopened =
                self.path.is_file().then(|| File::options().append(true).open(&self.path));
            let same =
                reopened.and_then(Result::ok).map(hold).filter(|it| it.is_same_file_as(&self.file));
            self.file = same.ok_or(closed)?;
        }
        (&self.file).write_all(bytes)
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Waits for the disk, which may only now say that it is full.
    pub fn sync(&self) -> io::Result<()> {
        match rustix::fs::fdatasync(self.file.get()?) {
            // A pipe or a device.
            Err(rustix::io::Errno::INVAL) => Ok(()),
            result => Ok(result?),
        }
    }
}
