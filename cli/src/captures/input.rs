//! The captures and the time range that a command reads.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use tilescope_sampler::capture::{self, Opened};
use tilescope_sampler::clock::to_seconds;
use tilescope_sampler::model::{Batch, Catalog, Event};

use super::progress::Progress;
use super::say;
use super::symbols::Symbols;

#[derive(clap::Args)]
pub struct Input {
    /// A capture, a kernel trace as text, or in any order the files of one rotated recording
    #[arg(value_name = "CAPTURE", required = true)]
    pub captures: Vec<PathBuf>,
    /// Leave out what came before this time, counted from the start of the capture
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub from: Option<u64>,
    /// Leave out what came after this time
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub to: Option<u64>,
    /// A folder of unstripped builds, which add names, files and lines to stacks; may be repeated
    #[arg(long, value_name = "DIR")]
    pub symbols: Vec<PathBuf>,
}

fn parse_seconds(text: &str) -> Result<u64, &'static str> {
    let seconds = text.trim().parse().ok().filter(|seconds| (0.0..1e10).contains(seconds));
    seconds.map(|it: f64| (it * 1e9).round() as u64).ok_or("use a number of seconds, such as 2.5")
}

/// The chosen range, on the capture's clock. It includes its end and not its start, so that
/// ranges which meet share no instant.
#[derive(Clone, Copy, Default)]
pub struct Range {
    /// The start of the capture.
    pub zero_ns: u64,
    after_ns: Option<u64>,
    until_ns: Option<u64>,
}

impl Range {
    pub fn contains(&self, time_ns: u64) -> bool {
        self.overlaps(time_ns, time_ns)
    }

    pub fn overlaps(&self, start_ns: u64, end_ns: u64) -> bool {
        self.after_ns.is_none_or(|after_ns| end_ns > after_ns)
            && self.until_ns.is_none_or(|until_ns| start_ns < until_ns || end_ns <= until_ns)
    }

    fn trim(&self, batch: &mut Batch) {
        batch.samples.retain(|sample| self.contains(sample.end_ns));
        batch.frames.retain(|frame| self.contains(frame.end_ns));
        batch.thread_samples.retain(|sample| self.contains(sample.end_ns));
        batch.marks.retain(|mark| self.contains(mark.time_ns));
        batch.spans.retain(|span| self.overlaps(span.start_ns, span.end_ns));
        batch.events.retain(|event| self.overlaps(event.start_ns, event.end_ns));
    }
}

/// A batch with only what lies in the range, and the definitions in force.
pub struct Piece<'a> {
    pub batch: &'a Batch,
    pub catalog: &'a Catalog,
    pub range: Range,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    /// A look ahead, which leaves warnings to the pass after it.
    Preview,
    Final,
}

fn open(path: &Path) -> Result<Opened> {
    capture::open(path).with_context(|| format!("cannot read {}", path.display()))
}

impl Input {
    /// Streams every batch to `visit`.
    pub fn read(&self, pass: Pass, mut visit: impl FnMut(Piece<'_>) -> Result<()>) -> Result<()> {
        ensure!(self.to.is_none_or(|to| to > self.from.unwrap_or(0)), "--to must be after --from");
        if pass == Pass::Preview || self.captures.len() > 1 {
            self.ensure_no_pipe()?;
        }
        let paths = self.in_order()?;
        let mut symbols = if pass == Pass::Final { self.find_symbols()? } else { None };
        let sizes = paths.iter().filter_map(|path| Some(path.metadata().ok()?.len()));
        let (mut progress, mut earlier_bytes) = (Progress::new(sizes.sum()), 0);
        let (mut catalog, mut chosen, mut end_ns) = (Catalog::default(), None, 0);
        for path in paths {
            let (mut capture, mut is_new_file) = (open(path)?, true);
            while let Some(mut batch) = capture.next() {
                if std::mem::take(&mut is_new_file) && chosen.is_some() && batch.start_ns > end_ns {
                    let cause = "a file of the recording is missing";
                    batch.events.push(Event::data_loss(end_ns, batch.start_ns, 0, cause));
                }
                let range = *chosen.get_or_insert_with(|| self.range(batch.start_ns));
                end_ns = batch.end_ns;
                batch.definitions.retain(|definition| catalog.apply(definition));
                range.trim(&mut batch);
                symbols.iter_mut().for_each(|symbols| symbols.apply(&mut batch));
                visit(Piece { batch: &batch, catalog: &catalog, range })?;
                progress.update(earlier_bytes + capture.bytes_read());
            }
            earlier_bytes += capture.bytes_read();
            for warning in capture.take_warnings().iter().filter(|_| pass == Pass::Final) {
                progress.clear();
                say(format_args!("{}: {warning}", path.display()));
            }
        }
        let length_ns = end_ns.saturating_sub(chosen.map_or(0, |range| range.zero_ns));
        ensure!(
            self.from.is_none_or(|from| from <= length_ns),
            "--from is past the end of the capture, which lasts {:.3} s",
            to_seconds(length_ns)
        );
        Ok(())
    }

    pub fn find_symbols(&self) -> Result<Option<Symbols>> {
        (!self.symbols.is_empty()).then(|| Symbols::find(&self.symbols)).transpose()
    }

    fn range(&self, zero_ns: u64) -> Range {
        let on_clock = |offset_ns| zero_ns.saturating_add(offset_ns);
        let after_ns = self.from.filter(|from| *from > 0).map(on_clock);
        Range { zero_ns, after_ns, until_ns: self.to.map(on_clock) }
    }

    fn ensure_no_pipe(&self) -> Result<()> {
        for path in &self.captures {
            let is_pipe = path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
            ensure!(!is_pipe, "{} is read twice here, so it must be a file", path.display());
        }
        Ok(())
    }

    /// Ids and times mean nothing across runs, so all files must be of one.
    fn in_order(&self) -> Result<Vec<&Path>> {
        if let [only] = &self.captures[..] {
            return Ok(vec![only]);
        }
        let mut files = Vec::new();
        for path in &self.captures {
            let Some(first) = open(path)?.next() else {
                say(format_args!("{} holds no batch", path.display()));
                continue;
            };
            files.push((first.start_ns, first.run(), path.as_path()));
        }
        files.sort_unstable();
        for [(start_ns, run, path), (next_start_ns, next_run, next)] in files.array_windows() {
            let (path, next) = (path.display(), next.display());
            // Damage may have cost a file its origin.
            let is_one_run = run == next_run || run.is_none() || next_run.is_none();
            ensure!(is_one_run, "{path} and {next} are of different runs; give one at a time");
            ensure!(start_ns != next_start_ns, "{path} and {next} cover the same time");
        }
        Ok(files.into_iter().map(|(.., path)| path).collect())
    }
}
