//! The flight recorder behind `hitch_dir=DIR`: a hitch saves the seconds around it as a capture.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use crossbeam_channel::{Receiver, Sender};

use super::PATIENCE;
use crate::analysis::{Analysis, Cause, Hitch, cause_key};
use crate::capture::{remove_if_there, write_new};
use crate::clock::SECOND_NS;
use crate::model::{Batch, Catalog, Event, Span};
use crate::settings::Config;
use crate::{os, run_watcher, staging};

const BEFORE_NS: u64 = 3 * SECOND_NS;
/// Enough for a long hitch, the time before it and the wait for its verdict.
const KEEP_NS: u64 = 40 * SECOND_NS;
const MAX_KEPT_BYTES: usize = 16 << 20;
/// The shortest spans go first, where there are too many to keep.
const FIRST_CUT_NS: u64 = 1000;
const THINNED: &str = "there were too many blocks to keep, so the shortest were left out";

#[derive(Default)]
pub struct FlightRecorder {
    kept: VecDeque<Arc<Batch>>,
    kept_bytes: usize,
    /// Spans shorter than this are not kept. It is the same for all frames, so that they compare.
    shortest_ns: u64,
    /// The definitions in force before the oldest kept batch.
    catalog: Catalog,
    /// No hitch that starts before this is saved.
    next_allowed_ns: u64,
    /// The start and file of the last freeze that was saved. A later look at it replaces that file.
    saved_freeze: Option<(u64, String)>,
    writer: Option<Writer>,
}

struct Writer {
    jobs: Sender<Job>,
    /// Disconnects when the last job is done.
    finished: Receiver<()>,
}

struct Job {
    folder: PathBuf,
    name: String,
    replaces: Option<String>,
    catalog: Catalog,
    batches: Vec<Arc<Batch>>,
    limit_bytes: u64,
}

impl FlightRecorder {
    /// Takes the batch that `analysis` has just taken, and the definitions so far. Never waits.
    pub fn offer(
        &mut self,
        batch: &Arc<Batch>,
        catalog: &Catalog,
        analysis: &Analysis,
        config: &Config,
    ) {
        let Some(folder) = &config.hitch_dir else {
            (self.kept, self.kept_bytes, self.shortest_ns) = (VecDeque::new(), 0, 0);
            return;
        };
        if self.kept.is_empty() {
            self.writer = self.writer.take().or_else(|| Writer::start(folder.clone()));
            self.catalog = catalog.clone();
        }
        self.keep(Arc::clone(batch));
        self.save_worst(analysis.new_hitches(), config, Duration::ZERO);
        self.make_room(batch.end_ns, analysis.unjudged_since_ns());
    }

    pub(super) fn save_freeze(&mut self, freeze: &Hitch, config: &Config) {
        self.save_worst(std::slice::from_ref(freeze), config, Duration::ZERO);
    }

    /// The file of an earlier look at this hitch, while all that it shows is still kept.
    fn earlier_file_of(&self, hitch: &Hitch) -> Option<String> {
        let (start_ns, name) = self.saved_freeze.as_ref()?;
        let is_kept = self.kept.front()?.start_ns <= *start_ns;
        (is_kept && (hitch.start_ns..hitch.end_ns).contains(&start_ns.saturating_add(SECOND_NS)))
            .then(|| name.clone())
    }

    fn keep(&mut self, batch: Arc<Batch>) {
        let batch = without_spans_under(self.shortest_ns, batch);
        self.kept_bytes += batch.size_bytes();
        self.kept.push_back(batch);
    }

    /// What a frame that awaits its verdict would need is thinned out, and dropped only as a last resort.
    fn make_room(&mut self, now_ns: u64, unjudged_since_ns: u64) {
        loop {
            let (is_over, can_thin) =
                (self.kept_bytes > MAX_KEPT_BYTES, self.shortest_ns < SECOND_NS);
            let can_go = |oldest: &mut Arc<Batch>| {
                let is_needed = oldest.end_ns.saturating_add(BEFORE_NS) >= unjudged_since_ns;
                oldest.end_ns.saturating_add(KEEP_NS) < now_ns
                    || is_over && !(is_needed && can_thin)
            };
            if let Some(oldest) = self.kept.pop_front_if(can_go) {
                self.kept_bytes -= oldest.size_bytes();
                define(&mut self.catalog, &oldest);
            } else if is_over {
                (self.shortest_ns, self.kept_bytes) = ((2 * self.shortest_ns).max(FIRST_CUT_NS), 0);
                std::mem::take(&mut self.kept).into_iter().for_each(|batch| self.keep(batch));
            } else {
                break;
            }
        }
        // Once the flood is over, all is kept again.
        let recent = self
            .kept
            .iter()
            .rev()
            .take_while(|it| it.end_ns.saturating_add(2 * BEFORE_NS) > now_ns);
        if self.shortest_ns > 0
            && recent.map(|it| it.spans.len() + left_out_of(it)).sum::<usize>() * size_of::<Span>()
                < MAX_KEPT_BYTES / 2
        {
            self.shortest_ns = 0;
        }
    }

    /// Saves a hitch of the last moments, and waits for the disk for a limited time.
    pub fn finish(mut self, analysis: &Analysis, config: &Config) {
        self.save_worst(&analysis.pending_hitches(), config, PATIENCE);
        if let Some(Writer { jobs, finished }) = self.writer {
            drop(jobs);
            let _ = finished.recv_timeout(PATIENCE);
        }
    }

    fn save_worst(&mut self, hitches: &[Hitch], config: &Config, patience: Duration) {
        let wanted = hitches.iter().filter(|it| {
            let is_allowed =
                it.start_ns >= self.next_allowed_ns || self.earlier_file_of(it).is_some();
            is_allowed && it.duration_ms() >= config.hitch_min_ms
        });
        let worst = wanted.max_by_key(|hitch| hitch.end_ns - hitch.start_ns);
        let Some((hitch, job)) = worst.and_then(|it| Some((it, self.job_for(it, config)?))) else {
            return;
        };
        self.next_allowed_ns =
            hitch.start_ns.saturating_add(config.hitch_interval_s.as_nanos() as u64);
        self.saved_freeze = hitch.is_ongoing.then(|| (hitch.start_ns, job.name.clone()));
        self.writer = self.writer.take().or_else(|| Writer::start(job.folder.clone()));
        if self.writer.as_ref().is_some_and(|it| it.jobs.send_timeout(job, patience).is_err()) {
            crate::warn_once!("a hitch was not saved, as the disk is still busy with earlier ones");
        }
    }

    fn job_for(&self, hitch: &Hitch, config: &Config) -> Option<Job> {
        let folder = config.hitch_dir.clone()?;
        if self.kept.front()?.start_ns > hitch.end_ns {
            crate::warn_once!("a hitch was not saved: use fewer blocks or a shorter period_ms");
            return None;
        }
        let first =
            self.kept.partition_point(|it| it.end_ns.saturating_add(BEFORE_NS) < hitch.start_ns);
        let mut catalog = self.catalog.clone();
        self.kept.range(..first).for_each(|batch| define(&mut catalog, batch));
        let origin = &catalog.origin;
        let age_ns = hitch.start_ns.saturating_sub(origin.start_ns);
        let unix_s = origin.start_unix_ns.saturating_add(age_ns) / SECOND_NS;
        let name = format!("hitch-{unix_s}-{}-{}.tsc", origin.pid, cause_key(hitch.cause));
        let batches = self.kept.range(first..).cloned().collect();
        let replaces = self.earlier_file_of(hitch);
        Some(Job { folder, name, replaces, catalog, batches, limit_bytes: config.hitch_limit_mb })
    }
}

fn left_out_of(batch: &Batch) -> usize {
    batch.events.iter().find(|event| event.text == THINNED).map_or(0, |event| event.count as usize)
}

/// A block is longer than those inside it, so the nesting stays whole.
fn without_spans_under(shortest_ns: u64, batch: Arc<Batch>) -> Arc<Batch> {
    let is_long = |span: &Span| span.end_ns.saturating_sub(span.start_ns) >= shortest_ns;
    if batch.spans.iter().all(is_long) {
        return batch;
    }
    let before = batch.spans.len() + left_out_of(&batch);
    let mut thin = Arc::unwrap_or_clone(batch);
    thin.spans.retain(is_long);
    thin.spans.shrink_to_fit();
    thin.events.retain(|event| event.text != THINNED);
    let count = (before - thin.spans.len()) as u64;
    thin.events.push(Event::data_loss(thin.start_ns, thin.end_ns, count, THINNED));
    Arc::new(thin)
}

fn define(catalog: &mut Catalog, batch: &Batch) {
    for definition in &batch.definitions {
        catalog.apply(definition);
    }
}

fn make_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => io::Error::other("it is not a folder"),
        _ => error,
    })
}

impl Writer {
    /// It tries the folder at once, so that a wrong one is known before it costs a hitch.
    fn start(folder: PathBuf) -> Option<Self> {
        let (jobs, inbox) = crossbeam_channel::bounded::<Job>(1);
        let (running, finished) = crossbeam_channel::bounded(0);
        let work = move || {
            let _running = running;
            // Not `access`, which asks about the real user and ignores capabilities.
            let try_a_file = |()| staging::file_beside(&folder.join("hitch"), None).map(drop);
            if let Err(error) = make_folder(&folder).and_then(try_a_file) {
                let folder = folder.display();
                run_watcher::refuse(format_args!("cannot save hitches in {folder}: {error}"));
            }
            for job in inbox {
                if let Err(error) = job.run() {
                    let folder = job.folder.display();
                    run_watcher::refuse(format_args!("cannot save a hitch in {folder}: {error}"));
                }
            }
        };
        os::spawn("ts-hitches", work)
            .inspect_err(|error| run_watcher::refuse(format_args!("cannot save a hitch: {error}")))
            .ok()?;
        Some(Self { jobs, finished })
    }
}

impl Job {
    fn run(&self) -> io::Result<()> {
        make_folder(&self.folder)?;
        let named = self.folder.join(&self.name);
        // A freeze's earlier file stays until the new one is whole.
        let path = if self.replaces.is_some() {
            named.with_added_extension("part")
        } else {
            named.clone()
        };
        match self.write(&path) {
            Ok(size_bytes) => {
                fs::rename(path, named)?;
                if let Some(earlier) = self.replaces.as_ref().filter(|it| **it != self.name) {
                    let _ = fs::remove_file(self.folder.join(earlier));
                }
                if let Err(error) = self.remove_oldest(self.limit_bytes - size_bytes) {
                    let folder = self.folder.display();
                    run_watcher::refuse(format_args!(
                        "a hitch was saved, but cannot keep {folder} within hitch_limit_mb: {error}"
                    ));
                }
                Ok(())
            }
            Err(error) => {
                if error.kind() != io::ErrorKind::AlreadyExists {
                    let _ = fs::remove_file(path);
                }
                Err(error)
            }
        }
    }

    /// Returns the file's size, which is within the limit.
    fn write(&self, path: &Path) -> io::Result<u64> {
        write_new(path, &self.catalog, self.batches.iter().map(|batch| &**batch))?;
        let size_bytes = path.metadata()?.len();
        if size_bytes > self.limit_bytes {
            let why = format!("it takes {size_bytes} bytes, which is more than hitch_limit_mb");
            return Err(io::Error::other(why));
        }
        Ok(size_bytes)
    }

    /// Those of earlier runs count too, or an app that keeps restarting would fill the disk.
    fn remove_oldest(&self, room_bytes: u64) -> io::Result<()> {
        let mut earlier = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            if entry.file_name().to_str().is_some_and(|name| name != self.name && is_ours(name))
                && let Ok(file) = entry.metadata()
                && file.is_file()
            {
                earlier.push((file.modified()?, entry.path(), file.len()));
            }
        }
        earlier.sort();
        let mut total_bytes = 0u64;
        for (_, path, size_bytes) in earlier.into_iter().rev() {
            total_bytes = total_bytes.saturating_add(size_bytes);
            if total_bytes > room_bytes {
                remove_if_there(&path)?;
            }
        }
        Ok(())
    }
}

/// A file that the user has renamed in any way is theirs.
fn is_ours(name: &str) -> bool {
    let fields = name.strip_prefix("hitch-").and_then(|rest| rest.strip_suffix(".tsc"));
    let fields: Vec<_> = fields.unwrap_or_default().split('-').collect();
    matches!(fields[..], [time, pid, cause] if time.parse::<u64>().is_ok()
        && pid.parse::<u32>().is_ok()
        && Cause::ALL.map(cause_key).contains(&cause))
}
