//! Runs each source on its own thread, so that a slow or failing one holds up nothing else.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TryRecvError};

use super::context::Watch;
use super::{Context, Report, SourceEntry};
use crate::builder::BatchBuilder;
use crate::clock::{self, SECOND_NS};
use crate::model::{Batch, Definition, SourceState, WHOLE};
use crate::{diagnostics, os};

/// How long a process stays watched after a GPU source last reported it.
const WATCH_NS: u64 = 3 * SECOND_NS;
/// How long sources get to clean up. One that is stuck in the kernel is then left behind.
const STOP_PATIENCE: Duration = Duration::from_secs(1);

enum Request {
    Poll { period: Duration },
    SelectCounterGroup(u32),
}

struct Answer {
    report: Report,
    min_poll_interval: Duration,
    has_stream: bool,
}

struct Worker {
    requests: Sender<Request>,
    answers: Receiver<Answer>,
    /// A source is not asked again until it has answered.
    is_polling: bool,
    /// Whether the poll was asked for in this period. One that is already late is not waited for.
    is_awaited: bool,
    last_request: Instant,
    min_poll_interval: Duration,
    has_stream: bool,
}

pub(crate) struct Sources {
    workers: Vec<Worker>,
    context: Context,
    last_seen_ns: BTreeMap<u32, u64>,
}

impl Sources {
    pub fn start(entries: Vec<SourceEntry>, context: Context) -> Self {
        let workers = entries.into_iter().filter_map(|it| Worker::start(it, context.clone()));
        Self { workers: workers.collect(), context, last_seen_ns: BTreeMap::new() }
    }

    /// Asks each source that is due for a report.
    pub fn request(&mut self, period: Duration) {
        for worker in &mut self.workers {
            worker.is_awaited = false;
            let is_free = !worker.is_polling || !worker.answers.is_empty();
            if is_free && worker.last_request.elapsed() + period / 2 >= worker.min_poll_interval {
                worker.is_awaited = worker.requests.try_send(Request::Poll { period }).is_ok();
                worker.last_request = Instant::now();
            }
        }
    }

    /// Takes the reports that come within `wait`. A later one goes into a later batch.
    pub fn collect(&mut self, wait: Duration, builder: &mut BatchBuilder) {
        let deadline = Instant::now() + wait;
        self.workers.retain_mut(|worker| worker.collect(deadline, builder));
    }

    /// Whether a source gathers events between polls, which a long period would pile up.
    pub fn has_stream(&self) -> bool {
        self.workers.iter().any(|worker| worker.has_stream)
    }

    pub fn select_counter_group(&self, group: u32) {
        for worker in &self.workers {
            let _ = worker.requests.try_send(Request::SelectCounterGroup(group));
        }
    }

    pub fn add_tiler_time(&self, cpu_ns: u64) {
        self.context.tiler_ns.fetch_add(cpu_ns, Relaxed);
    }

    pub fn set_software_rendered(&self, software_rendered: bool) {
        self.context.watch.rcu(|watch| Watch { software_rendered, ..Watch::clone(watch) });
    }

    /// Tells the sources which processes and which thread matter now.
    pub fn observe(&mut self, batch: &Batch, builder: &BatchBuilder, render_tid: Option<u32>) {
        for sample in batch.samples.iter().filter(|sample| sample.pid != WHOLE) {
            let counter = builder.catalog().counters.get(&sample.counter);
            if counter.is_some_and(|counter| counter.device.is_some()) {
                self.last_seen_ns.insert(sample.pid, batch.end_ns);
            }
        }
        self.last_seen_ns.retain(|_, seen_ns| *seen_ns + WATCH_NS >= batch.end_ns);
        let gpu_pids = self.last_seen_ns.keys().copied().collect();
        let software_rendered = self.context.watch.load().software_rendered;
        self.context.watch.store(Arc::new(Watch { gpu_pids, render_tid, software_rendered }));
    }

    pub fn stop(self) {
        let deadline = Instant::now() + STOP_PATIENCE;
        // Dropping the requests is what stops the threads.
        let all_answers: Vec<_> = self.workers.into_iter().map(|worker| worker.answers).collect();
        for answers in all_answers {
            while answers.recv_deadline(deadline).is_ok() {}
        }
    }
}

impl Worker {
    fn start(entry: SourceEntry, context: Context) -> Option<Self> {
        let (requests, inbox) = crossbeam_channel::bounded(8);
        let (outbox, answers) = crossbeam_channel::bounded(2);
        let name = entry.name;
        let work = move || {
            let label = format!("the source \"{name}\"");
            if diagnostics::contain(&label, || serve(entry, context, &inbox, &outbox)).is_none() {
                let mut report = Report::default();
                report.state(SourceState::failing(name, "it had an internal fault", "report this"));
                let _ = outbox.send(Answer {
                    report,
                    min_poll_interval: Duration::ZERO,
                    has_stream: false,
                });
            }
        };
        os::spawn(&format!("ts-{name}"), work)
            .inspect_err(|error| diagnostics::warn(format_args!("no source \"{name}\": {error}")))
            .ok()?;
        Some(Self {
            requests,
            answers,
            is_polling: true,
            is_awaited: false,
            last_request: Instant::now(),
            min_poll_interval: Duration::ZERO,
            has_stream: false,
        })
    }

    /// Returns false once the source's thread has ended.
    fn collect(&mut self, deadline: Instant, builder: &mut BatchBuilder) -> bool {
        let mut expected = usize::from(self.is_polling) + usize::from(self.is_awaited);
        loop {
            let answer = if self.is_awaited && expected > 0 {
                os::receive(&self.answers, Some(deadline)).map_err(|error| error.is_disconnected())
            } else {
                self.answers.try_recv().map_err(|error| error == TryRecvError::Disconnected)
            };
            match answer {
                Ok(answer) => {
                    expected = expected.saturating_sub(1);
                    self.min_poll_interval = answer.min_poll_interval;
                    self.has_stream = answer.has_stream;
                    builder.report(answer.report);
                }
                Err(has_ended) => {
                    self.is_polling = expected > 0;
                    return !has_ended;
                }
            }
        }
    }
}

fn serve(entry: SourceEntry, context: Context, inbox: &Receiver<Request>, outbox: &Sender<Answer>) {
    let mut source = (entry.open)(context);
    let mut previous_ns = None;
    let mut request = Ok(Request::Poll { period: Duration::ZERO });
    loop {
        match request {
            Ok(Request::Poll { period }) => {
                let now_ns = clock::now_ns();
                let mut report = Report::new(previous_ns.replace(now_ns).unwrap_or(now_ns), now_ns);
                source.poll(&mut report);
                let interval = source.min_poll_interval();
                let min_poll_interval = interval.unwrap_or_default();
                for definition in &mut report.definitions {
                    if let Definition::Source(state) = definition
                        && state.working
                    {
                        let interval_ns = period.max(min_poll_interval).as_nanos() as u64;
                        state.poll_interval_ns = state.poll_interval_ns.max(interval_ns);
                    }
                }
                let has_stream = source.drain_interval().is_some();
                if outbox.send(Answer { report, min_poll_interval, has_stream }).is_err()
                    || interval.is_none()
                {
                    return;
                }
            }
            Ok(Request::SelectCounterGroup(group)) => source.select_counter_group(group),
            Err(RecvTimeoutError::Timeout) => source.drain(),
            Err(RecvTimeoutError::Disconnected) => return,
        }
        request = os::receive(inbox, source.drain_interval().map(|it| Instant::now() + it));
    }
}
