//! Reads a trace that was saved as text, in bounded memory.

use std::io::{self, BufRead, Read as _};

use super::super::Report;
use super::jobs::Jobs;
use super::line::Line;
use super::tracer::{MAX_LINE_BYTES, Tracer};
use super::{NAME, NAMELESS};
use crate::builder::BatchBuilder;
use crate::clock::MILLISECOND_NS;
use crate::model::{Batch, Definition, Origin, SourceState};

const PERIOD_NS: u64 = 100 * MILLISECOND_NS;
/// What editors and web pages put in: a byte order mark and a no-break space.
const PASTED_SPACES: [char; 2] = ['\u{feff}', '\u{a0}'];

/// The batches of a text trace, from tracefs's `trace` or `trace_pipe` or from `trace-cmd report`.
pub struct SavedTrace<R> {
    input: R,
    bytes_read: u64,
    /// A line that has been read and not yet taken.
    line: Vec<u8>,
    /// Made at the first event, whose time it needs.
    builder: Option<BatchBuilder>,
    tracer: Tracer,
    start_ns: u64,
    latest_ns: u64,
    line_number: u64,
    /// The number of the first line that made no sense, and how many there have been.
    skipped: Option<(u64, u64)>,
    has_ended: bool,
    warnings: Vec<String>,
}

/// Whether a file that starts with these bytes is a text trace.
pub fn is_text_trace(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start).replace(PASTED_SPACES, " ");
    let is_of_a_trace = |line: &str| line.contains("# tracer:") || Line::parse(line).is_some();
    !start.contains(&0) && text.lines().any(is_of_a_trace)
}

/// A header, or a note about a CPU.
fn is_remark(line: &str) -> bool {
    line.is_empty()
        || ["#", "cpus=", "version = ", "CPU"].iter().any(|start| line.starts_with(start))
}

impl<R: BufRead> SavedTrace<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            bytes_read: 0,
            line: Vec::new(),
            builder: None,
            tracer: Tracer::default(),
            start_ns: 0,
            latest_ns: 0,
            line_number: 0,
            skipped: None,
            has_ended: false,
            warnings: Vec::new(),
        }
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// What has gone wrong since the last call.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// Returns false at the end. A line that is too long comes back empty.
    fn read_line(&mut self) -> io::Result<bool> {
        let mut count =
            (&mut self.input).take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut self.line)?;
        self.line_number += 1;
        if count == MAX_LINE_BYTES && !self.line.ends_with(b"\n") {
            count += self.input.skip_until(b'\n')?;
            self.line.clear();
            self.note_skipped();
        }
        self.bytes_read += count as u64;
        Ok(count > 0)
    }

    fn note_skipped(&mut self) {
        self.skipped.get_or_insert((self.line_number, 0)).1 += 1;
    }

    fn begin(&mut self, start_ns: u64) {
        let mut builder = BatchBuilder::new(start_ns);
        builder.define(Definition::Origin(Origin {
            start_ns,
            period_ns: PERIOD_NS,
            ..Origin::default()
        }));
        let state = SourceState::working(NAME, "a saved text trace");
        builder.define(Definition::Source(SourceState { clock: "the trace's".into(), ..state }));
        self.tracer = Tracer::new(Jobs::new(Vec::new(), None, start_ns), None);
        (self.builder, self.start_ns) = (Some(builder), start_ns);
    }

    fn finish_batch(&mut self, end_ns: u64) -> Option<Batch> {
        let builder = self.builder.as_mut()?;
        let mut report = Report::new(std::mem::replace(&mut self.start_ns, end_ns), end_ns);
        self.tracer.report(self.has_ended, &mut report);
        builder.report(report);
        Some(builder.finish(end_ns))
    }
}

impl<R: BufRead> Iterator for SavedTrace<R> {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        while !self.has_ended {
            if self.line.is_empty() {
                let result = self.read_line();
                self.has_ended = !matches!(result, Ok(true));
                self.warnings
                    .extend(result.err().map(|it| format!("the rest is unreadable: {it}")));
            }
            if self.has_ended {
                self.warnings.extend(self.skipped.map(|(first, count)| {
                    format!("lines that are not one trace event: {count}, from line {first}")
                }));
                if self.tracer.has_nameless_jobs {
                    self.warnings.push(format!("{NAMELESS}; write 0 to options/hash-ptr first"));
                }
                if self.tracer.jobs.task_count == 0 {
                    self.warnings.push("it holds no whole GPU job in a known format".into());
                }
                return self.finish_batch(self.latest_ns);
            }
            let text = String::from_utf8_lossy(&self.line).replace(PASTED_SPACES, " ");
            let text = text.trim();
            if let Some(Line { time_ns, .. }) = Line::parse(text).filter(|_| !text.contains('\r')) {
                if self.builder.is_none() {
                    self.begin(time_ns);
                }
                // A silent stretch after the period's end becomes one long batch.
                let periods = time_ns.saturating_sub(self.start_ns).saturating_sub(1) / PERIOD_NS;
                if periods > 0 {
                    let periods = if self.latest_ns > self.start_ns { 1 } else { periods };
                    return self.finish_batch(self.start_ns + periods * PERIOD_NS);
                }
                self.latest_ns = self.latest_ns.max(time_ns);
            } else if !is_remark(text) {
                self.note_skipped();
            }
            self.tracer.take(text);
            self.line.clear();
        }
        None
    }
}
