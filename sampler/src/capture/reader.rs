//! Reads a capture, and goes on past damage.

use std::fs::File;
use std::io::{BufReader, Read};

use super::framing::{Deframer, MAX_MESSAGE_BYTES};
use super::{Error, Message, decode};
use crate::model::{Batch, Definition, Event};

/// How far a file without a good header is searched for a message before it is called foreign.
const MAX_BAD_START_BYTES: u64 = 1 << 20;
const MAX_WARNINGS: usize = 20;

/// The batches of a capture. Damage becomes a data-loss event in the next batch, and a warning.
pub struct Capture<R = BufReader<File>> {
    messages: Deframer<R>,
    has_ended: bool,
    latest_end_ns: Option<u64>,
    has_met_damage: bool,
    has_unreported_damage: bool,
    /// Repeated definitions for the next batch, which may have been lost in the damage.
    recovered: Vec<Definition>,
    warning_count: usize,
    warnings: Vec<String>,
}

impl<R: Read> Capture<R> {
    pub fn new(input: R) -> Result<Self, Error> {
        let mut capture = Self {
            messages: Deframer::new(input, MAX_MESSAGE_BYTES),
            has_ended: false,
            latest_end_ns: None,
            has_met_damage: false,
            has_unreported_damage: false,
            recovered: Vec::new(),
            warning_count: 0,
            warnings: Vec::new(),
        };
        match capture.messages.read_stream_header() {
            Err(Error::NotTilescope | Error::Damaged) => {
                if !capture.messages.find_next_message(MAX_BAD_START_BYTES)? {
                    return Err(Error::NotTilescope);
                }
                capture.note_damage(0, &"the header is damaged");
            }
            other => other?,
        }
        Ok(capture)
    }

    pub fn bytes_read(&self) -> u64 {
        self.messages.position()
    }

    /// What has gone wrong since the last call.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    fn warn(&mut self, warning: String) {
        self.warning_count = self.warning_count.saturating_add(1);
        if self.warning_count < MAX_WARNINGS {
            self.warnings.push(warning);
        } else if self.warning_count == MAX_WARNINGS {
            self.warnings.push("there is more damage, which is not listed".into());
        }
    }

    fn note_damage(&mut self, start: u64, cause: &dyn std::fmt::Display) {
        self.warn(format!("skipped bytes {start} to {}: {cause}", self.bytes_read()));
        (self.has_met_damage, self.has_unreported_damage) = (true, true);
    }

    fn skip_damage(&mut self, start: u64, error: &Error) {
        let can_go_on = matches!(error, Error::Damaged | Error::TooLong { .. });
        match can_go_on.then(|| self.messages.find_next_message(u64::MAX)) {
            Some(Err(unreadable)) => self.skip_damage(start, &unreadable.into()),
            found => {
                self.has_ended = !matches!(found, Some(Ok(true)));
                self.note_damage(start, error);
            }
        }
    }

    fn mend(&mut self, mut batch: Batch) -> Batch {
        batch.definitions.splice(..0, std::mem::take(&mut self.recovered));
        if std::mem::take(&mut self.has_unreported_damage) {
            let start_ns = self.latest_end_ns.unwrap_or(batch.start_ns);
            if self.latest_end_ns.is_none() || start_ns < batch.start_ns {
                let cause = "this part of the capture is damaged";
                batch.events.push(Event::data_loss(start_ns, batch.start_ns, 0, cause));
            }
        }
        self.latest_end_ns = Some(batch.end_ns);
        batch
    }
}

impl<R: Read> Iterator for Capture<R> {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        while !self.has_ended {
            let start = self.bytes_read();
            match self.messages.next_payload().and_then(|it| it.map(decode).transpose()) {
                Ok(Some(Message::Batch(batch))) => return Some(self.mend(batch)),
                Ok(Some(Message::RepeatedDefinitions(all))) if self.has_met_damage => {
                    self.recovered = all;
                }
                Ok(Some(_)) => {}
                Ok(None) => self.has_ended = true,
                Err(error) => self.skip_damage(start, &error),
            }
        }
        // Damage at the end has no later batch to be reported in.
        let end_ns = self.latest_end_ns?;
        std::mem::take(&mut self.has_unreported_damage).then(|| Batch {
            start_ns: end_ns,
            end_ns,
            events: vec![Event::data_loss(end_ns, end_ns, 0, "the end of the capture is damaged")],
            ..Batch::default()
        })
    }
}
