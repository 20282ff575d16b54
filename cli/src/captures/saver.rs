//! Writes what `top` receives as captures, one for each run of the other end.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use tilescope_sampler::capture::{Writer, next_free_number, numbered};
use tilescope_sampler::model::{Batch, Catalog};

use super::say;

pub struct Saver {
    first: PathBuf,
    number: u64,
    writer: Writer,
}

fn failure(first: &Path, number: u64) -> String {
    format!("cannot save to {}", numbered(first, number).display())
}

impl Saver {
    pub fn create(first: &Path) -> Result<Self> {
        Self::create_numbered(first, 1)
    }

    fn create_numbered(first: &Path, number: u64) -> Result<Self> {
        let writer = Writer::create(&numbered(first, number), Catalog::default())
            .with_context(|| failure(first, number))?;
        Ok(Self { first: first.into(), number, writer })
    }

    pub fn start_next_file(&mut self) -> Result<()> {
        *self = Self::create_numbered(&self.first, next_free_number(&self.first, self.number))?;
        say(format_args!("saving the new run to {}", numbered(&self.first, self.number).display()));
        Ok(())
    }

    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        self.writer.write(batch).with_context(|| failure(&self.first, self.number))
    }
}
