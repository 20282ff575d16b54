//! The one way to open a file of batches, whichever kind it is.

use std::fs::File;
use std::io::{BufRead as _, BufReader};
use std::path::Path;

use super::{Capture, Error};
use crate::model::Batch;
use crate::sources::{SavedTrace, is_text_trace};

/// Opens a capture, or a kernel trace that was saved as text, as an iterator of batches.
pub fn open(path: impl AsRef<Path>) -> Result<Opened, Error> {
    let mut input = BufReader::with_capacity(1 << 16, File::open(path)?);
    Ok(if is_text_trace(input.fill_buf()?) {
        Opened::Trace(Box::new(SavedTrace::new(input)))
    } else {
        Opened::Capture(Capture::new(input)?)
    })
}

pub enum Opened {
    Capture(Capture),
    Trace(Box<SavedTrace<BufReader<File>>>),
}

impl Opened {
    pub fn bytes_read(&self) -> u64 {
        match self {
            Self::Capture(capture) => capture.bytes_read(),
            Self::Trace(trace) => trace.bytes_read(),
        }
    }

    /// What has gone wrong since the last call.
    pub fn take_warnings(&mut self) -> Vec<String> {
        match self {
            Self::Capture(capture) => capture.take_warnings(),
            Self::Trace(trace) => trace.take_warnings(),
        }
    }
}

impl Iterator for Opened {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        match self {
            Self::Capture(capture) => capture.next(),
            Self::Trace(trace) => trace.next(),
        }
    }
}
