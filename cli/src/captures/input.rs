//! The captures and the time range that a command reads.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use tilescope_sampler::capture::{self, Opened};
use tilescope_sampler::clock::to_seconds;
use tilescope_sampler::model::{Batch, Catalog, Event};

use super::progress::Progress;
use super::range::{Point, Range};
use super::say;
use super::symbols::Symbols;

#[derive(clap::Args)]
pub struct Input {
    /// A capture, a kernel trace as text, or in any order the files of one rotated recording
    #[arg(value_name = "CAPTURE", required = true)]
    pub captures: Vec<PathBuf>,
    #[command(flatten)]
    pub part: Part,
}

/// Which part of a capture to read, and how.
#[derive(Clone, clap::Args)]
pub struct Part {
    /// Leave out what came before this many seconds into the capture, or before this mark
    #[arg(long, value_name = "SECONDS|MARK", value_parser = Point::parse)]
    from: Option<Point>,
    /// Leave out what came after this time or mark
    #[arg(long, value_name = "SECONDS|MARK", value_parser = Point::parse)]
    to: Option<Point>,
    /// A folder of unstripped builds, which add names, files and lines to stacks; may be repeated
    #[arg(long, value_name = "DIR")]
    pub symbols: Vec<PathBuf>,
}

impl Part {
    pub fn is_whole(&self) -> bool {
        self.from.is_none() && self.to.is_none()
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
        if pass == Pass::Preview || self.captures.len() > 1 {
            self.ensure_no_pipe()?;
        }
        let paths = self.in_order()?;
        let from_ns = self.offset_ns(self.part.from.as_ref(), None, &paths)?;
        let to_ns = self.offset_ns(self.part.to.as_ref(), from_ns, &paths)?;
        ensure!(to_ns.is_none_or(|to| to > from_ns.unwrap_or(0)), "--to must be after --from");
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
                let range =
                    *chosen.get_or_insert_with(|| self.range(batch.start_ns, from_ns, to_ns));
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
            from_ns.is_none_or(|from| from <= length_ns),
            "--from is past the end of the capture, which lasts {:.3} s",
            to_seconds(length_ns)
        );
        Ok(())
    }

    pub fn find_symbols(&self) -> Result<Option<Symbols>> {
        (!self.part.symbols.is_empty()).then(|| Symbols::find(&self.part.symbols)).transpose()
    }

    fn range(&self, zero_ns: u64, from_ns: Option<u64>, to_ns: Option<u64>) -> Range {
        let on_clock = |offset_ns| zero_ns.saturating_add(offset_ns);
        let starts_at_mark = matches!(self.part.from, Some(Point::Mark(_)));
        // The mark itself is inside.
        let after_ns =
            from_ns.filter(|from| *from > 0).map(|it| on_clock(it) - u64::from(starts_at_mark));
        Range { zero_ns, after_ns, until_ns: to_ns.map(on_clock), starts_at_mark }
    }

    /// A mark is the first of its text after `after_ns`.
    fn offset_ns(
        &self,
        point: Option<&Point>,
        after_ns: Option<u64>,
        paths: &[&Path],
    ) -> Result<Option<u64>> {
        const MOST_LISTED: usize = 12;
        let text = match point {
            Some(Point::Mark(text)) => text,
            Some(Point::OffsetNs(offset_ns)) => return Ok(Some(*offset_ns)),
            None => return Ok(None),
        };
        self.ensure_no_pipe()?;
        let (mut zero_ns, mut others) = (None, Vec::new());
        for path in paths {
            for batch in open(path)? {
                let zero_ns = *zero_ns.get_or_insert(batch.start_ns);
                for mark in &batch.marks {
                    let offset_ns = Some(mark.time_ns.saturating_sub(zero_ns));
                    if offset_ns > after_ns && mark.text.trim() == text {
                        return Ok(offset_ns);
                    }
                    let quoted = format!("\"{}\"", mark.text);
                    if offset_ns > after_ns
                        && others.len() < MOST_LISTED
                        && !others.contains(&quoted)
                    {
                        others.push(quoted);
                    }
                }
            }
        }
        bail!(
            "{} has no mark \"{text}\"{}; use a number of seconds, such as 2.5{}{}",
            self.captures[0].display(),
            if after_ns.is_some() { " after --from" } else { "" },
            if others.is_empty() { "" } else { ", or one of " },
            others.join(", ")
        )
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
