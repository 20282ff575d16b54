//! The sampler thread: it drains the rings, asks the sources, and publishes a batch each period.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use arc_swap::ArcSwap;
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::feed::{self, Feed, Subscriber};
use super::outputs::{Outcome, Outputs};
use super::summary_file::SummaryFile;
use super::{BatchBuilder, PATIENCE};
use crate::analysis::{Analysis, Figures, Summary};
use crate::capture::FlightRecorder;
use crate::model::{Definition, Event, EventKind, Mark, Origin, WHOLE};
use crate::recording::Drain;
use crate::settings::{Setting, SettingError};
use crate::sources::{self, Context, SourceEntry, Sources};
use crate::{clock, diagnostics, os, sorting, tunables};

const DEFAULT_PERIOD: Duration = Duration::from_millis(100);
const SUMMARY_INTERVAL: Duration = Duration::from_secs(1);
/// Rings are drained more often, within these bounds, the faster they fill.
const DRAIN_INTERVAL: std::ops::RangeInclusive<Duration> =
    Duration::from_millis(2)..=Duration::from_millis(100);
const DRAIN_AT_FILL: f64 = 0.4;

/// Events come in a burst each frame, so an empty ring says little, and the pace slackens slowly.
fn next_drain_interval(interval: Duration, elapsed: Duration, fill: f64) -> Duration {
    const GROWTH: f64 = 1.125;
    // A drain that a period's end brought early may have caught a whole burst all the same.
    let until_due = elapsed.max(interval).mul_f64(DRAIN_AT_FILL / fill.max(1e-3));
    until_due.min(interval.mul_f64(GROWTH)).clamp(*DRAIN_INTERVAL.start(), *DRAIN_INTERVAL.end())
}

pub struct Options {
    pub settings: Vec<Setting>,
    /// Whether this process is the app. Only one such sampler runs at a time, as it owns the rings.
    pub in_app: bool,
    pub sources: Vec<SourceEntry>,
}

impl Default for Options {
    fn default() -> Self {
        Self { settings: Vec::new(), in_app: false, sources: sources::all() }
    }
}

#[derive(Debug)]
pub enum Command {
    Change(Setting),
    /// A `record` or `listen` setting, with a caller who waits to hear how it went.
    ChangeOutput(Setting, Outcome),
    Mark(String),
    Define(Definition),
    /// See [`BatchBuilder::lose`].
    Lose {
        start_ns: u64,
        end_ns: u64,
        count: u64,
        cause: &'static str,
    },
    Renderer {
        gl_renderer: String,
        gl_version: String,
    },
    ResetStatistics(u64),
    Subscribe(Subscriber),
    /// Closes the period now, and answers once its batch is published.
    Flush(Sender<Summary>),
    Stop,
}

/// Steers a sampler thread.
#[derive(Clone)]
pub(crate) struct Controls(Sender<Command>);

impl Controls {
    pub fn send(&self, command: Command) -> Result<(), SettingError> {
        self.0.try_send(command).map_err(|_| SettingError("the sampler is busy; try again".into()))
    }

    pub fn change(&self, setting: Setting) -> Result<(), SettingError> {
        match setting {
            Setting::Root(_) => Err(SettingError("root can only be set at the start".into())),
            Setting::Ftrace(_) => Err(SettingError("ftrace can only be set at the start".into())),
            Setting::Record(_) | Setting::Listen(_) => {
                Outcome::wait_for(|outcome| self.send(Command::ChangeOutput(setting, outcome)))
            }
            _ => {
                super::apply_to_process(&setting);
                self.send(Command::Change(setting))
            }
        }
    }

    pub fn subscribe(&self, max_queued_bytes: usize) -> Feed {
        let (subscriber, feed) = feed::channel(max_queued_bytes);
        let _ = self.0.send_timeout(Command::Subscribe(subscriber), PATIENCE);
        feed
    }
}

/// A handle on a sampler thread. Dropping it stops the thread.
pub struct Sampler {
    controls: Controls,
    figures: Arc<ArcSwap<Figures>>,
    /// Disconnects when the thread has finished.
    finished: Receiver<()>,
}

impl Sampler {
    pub fn start(options: Options) -> io::Result<Self> {
        let (commands, inbox) = crossbeam_channel::bounded(256);
        let (running, finished) = crossbeam_channel::bounded(1);
        let figures = Arc::new(ArcSwap::default());
        let controls = Controls(commands);
        let outputs = Outputs::new(controls.clone(), options.in_app);
        let published = Arc::clone(&figures);
        os::spawn("ts-sampler", move || {
            let drain = options.in_app.then(Drain::new);
            let _ = running.send(());
            Worker::new(options, drain, published, outputs).run(&inbox);
        })?;
        // What is recorded from here on must not be taken for an earlier session's.
        finished.recv_timeout(PATIENCE).map_err(|_| io::Error::other("the last one still runs"))?;
        Ok(Self { controls, figures, finished })
    }

    /// Never waits. Returns whether the command was taken.
    pub fn send(&self, command: Command) -> bool {
        self.controls.send(command).is_ok()
    }

    /// Changes a setting while running.
    pub fn change(&self, setting: Setting) -> Result<(), SettingError> {
        self.controls.change(setting)
    }

    pub fn subscribe(&self) -> Feed {
        self.controls.subscribe(feed::MAX_QUEUED_BYTES)
    }

    pub fn figures(&self) -> Arc<Figures> {
        self.figures.load_full()
    }

    /// Waits until everything recorded so far is in the feeds, the figures and the result.
    pub fn summary(&self) -> Option<Summary> {
        let (answer, answered) = crossbeam_channel::bounded(1);
        self.controls.0.send_timeout(Command::Flush(answer), PATIENCE).ok()?;
        answered.recv_timeout(PATIENCE).ok()
    }

    /// Publishes a last batch and waits, for a limited time, until files and sources are closed.
    pub fn stop(&self) {
        let _ = self.controls.0.send_timeout(Command::Stop, PATIENCE);
        let _ = self.finished.recv_timeout(PATIENCE);
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        // The thread holds a sender of its own, so it never sees a disconnection.
        self.send(Command::Stop);
    }
}

struct Worker {
    drain: Option<Drain>,
    drain_interval: Duration,
    last_drain: Instant,
    period: Duration,
    sources: Sources,
    builder: BatchBuilder,
    analysis: Analysis,
    figures: Arc<ArcSwap<Figures>>,
    subscribers: Vec<Subscriber>,
    outputs: Outputs,
    flight_recorder: FlightRecorder,
    /// The count of tunable edits that has been published.
    tunable_edits: u32,
    summary_file: Option<SummaryFile>,
    last_summary: Instant,
}

impl Worker {
    fn new(
        options: Options,
        drain: Option<Drain>,
        figures: Arc<ArcSwap<Figures>>,
        outputs: Outputs,
    ) -> Self {
        let context = Context::new(&options.settings, options.in_app);
        let start_ns = clock::now_ns();
        let mut builder = BatchBuilder::new(start_ns);
        builder.define(Definition::Origin(Origin {
            pid: context.own_pid.unwrap_or(WHOLE),
            app: context.own_pid.and_then(|pid| context.process_name(pid)).unwrap_or_default(),
            start_ns,
            start_unix_ns: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64,
            period_ns: DEFAULT_PERIOD.as_nanos() as u64,
            ..Origin::default()
        }));
        let mut worker = Self {
            drain,
            drain_interval: *DRAIN_INTERVAL.start(),
            last_drain: Instant::now(),
            period: DEFAULT_PERIOD,
            sources: Sources::start(options.sources, context),
            builder,
            analysis: Analysis::default(),
            figures,
            subscribers: Vec::new(),
            outputs,
            flight_recorder: FlightRecorder::default(),
            tunable_edits: 0,
            summary_file: None,
            last_summary: Instant::now(),
        };
        // Of two values for one key only the later counts, so the earlier must open no file.
        let mut settings = options.settings;
        // These two depend on other settings.
        sorting::sort_by_key(&mut settings, |it| {
            matches!(it, Setting::Record(_) | Setting::Listen(_))
        });
        while !settings.is_empty() {
            let setting = settings.remove(0);
            let key = std::mem::discriminant(&setting);
            if !settings.iter().any(|later| std::mem::discriminant(later) == key) {
                worker.change(setting);
            }
        }
        worker
    }

    fn run(mut self, inbox: &Receiver<Command>) {
        let mut period_start = Instant::now();
        loop {
            let period_end = period_start + self.period;
            let next_drain = self.drain.as_ref().map(|_| self.last_drain + self.drain_interval);
            // A drain that falls just before the period's end is not worth its own wake-up.
            let next_drain = next_drain.filter(|at| *at + self.drain_interval / 4 < period_end);
            match inbox.recv_deadline(next_drain.unwrap_or(period_end)) {
                Ok(Command::Stop) | Err(RecvTimeoutError::Disconnected) => break,
                Ok(command) => self.obey(command),
                Err(RecvTimeoutError::Timeout) if next_drain.is_some() => {
                    self.drain_rings();
                    if self.builder.is_full() || self.outputs.is_capture_overdue() {
                        self.publish();
                    }
                }
                Err(RecvTimeoutError::Timeout) => {
                    self.close_period();
                    // After a stall, go on from now rather than catch up in a burst.
                    let is_late = period_end.elapsed() > self.period / 2;
                    period_start = if is_late { Instant::now() } else { period_end };
                }
            }
        }
        self.close_period();
        self.subscribers.clear();
        if let Some(file) = self.summary_file {
            file.finish(self.analysis.summary());
        }
        self.outputs.finish();
        self.flight_recorder.finish(&self.analysis);
        self.sources.stop();
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Change(setting) => self.change(setting),
            Command::ChangeOutput(setting, outcome) => {
                // A capture holds what was recorded between its start and its stop, and no more.
                if matches!(setting, Setting::Record(_)) {
                    self.close_period();
                }
                self.outputs.change(setting, outcome);
            }
            Command::Mark(text) => {
                self.builder.mark(Mark { time_ns: clock::now_ns(), tid: 0, text })
            }
            Command::Define(definition) => self.builder.define(definition),
            Command::Lose { start_ns, end_ns, count, cause } => {
                self.builder.lose(start_ns, end_ns, count, cause);
            }
            Command::Renderer { gl_renderer, gl_version } => {
                self.amend_origin(|origin| Origin { gl_renderer, gl_version, ..origin });
                self.sources
                    .set_software_rendered(self.builder.catalog().origin.is_software_rendered());
            }
            Command::ResetStatistics(time_ns) => {
                self.builder.event(Event::instant(EventKind::StatisticsReset, time_ns, ""));
            }
            Command::Subscribe(subscriber) => self.subscribers.push(subscriber),
            Command::Flush(answer) => {
                self.close_period();
                let _ = answer.send(self.analysis.summary());
            }
            Command::Stop => {}
        }
    }

    fn change(&mut self, setting: Setting) {
        self.flight_recorder.change(&setting);
        match setting {
            Setting::Period(period) => {
                self.period = period;
                self.amend_origin(|it| Origin { period_ns: period.as_nanos() as u64, ..it });
            }
            Setting::Budget(budget) => {
                let budget_ns = budget.unwrap_or_default().as_nanos() as u64;
                self.amend_origin(|origin| Origin { budget_ns, ..origin });
            }
            Setting::CounterGroup(group) => self.sources.select_counter_group(group),
            Setting::Summary(path) => {
                self.summary_file = SummaryFile::start(path)
                    .inspect_err(|error| diagnostics::warn(format_args!("no summary: {error}")))
                    .ok();
            }
            other => self.outputs.change(other, Outcome::unheard()),
        }
    }

    fn amend_origin(&mut self, amend: impl FnOnce(Origin) -> Origin) {
        self.builder.define(Definition::Origin(amend(self.builder.catalog().origin.clone())));
    }

    fn drain_rings(&mut self) {
        let Some(drain) = &mut self.drain else { return };
        let elapsed = std::mem::replace(&mut self.last_drain, Instant::now()).elapsed();
        let fill = drain.run(&mut self.builder);
        self.drain_interval = next_drain_interval(self.drain_interval, elapsed, fill);
    }

    fn close_period(&mut self) {
        self.sources.request(self.period);
        self.drain_rings();
        // The rings must not fill while a slow source is waited for.
        let wait = if self.drain.is_some() { self.drain_interval } else { self.period };
        self.sources.collect(wait.min(self.period) / 4, &mut self.builder);
        self.publish();
    }

    fn publish(&mut self) {
        if self.drain.is_some() {
            for definition in tunables::definitions_if_edited(&mut self.tunable_edits) {
                self.builder.define(definition);
            }
        }
        let batch = Arc::new(self.builder.finish(clock::now_ns()));
        self.analysis.push(&batch);
        self.sources.observe(&batch, &self.builder, self.analysis.render_thread());
        self.figures.store(Arc::new(self.analysis.figures(None)));
        self.subscribers.retain_mut(|it| it.offer(&batch, self.builder.catalog()));
        self.outputs.offer(&batch, self.builder.catalog());
        self.flight_recorder.offer(&batch, &self.analysis);
        if let Some(file) = &self.summary_file
            && self.last_summary.elapsed() + self.period / 2 >= SUMMARY_INTERVAL
        {
            file.offer(self.analysis.summary());
            self.last_summary = Instant::now();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steady_bursts_never_fill_a_ring_and_small_ones_are_drained_once_a_period() {
        let settled = |burst_fill: f64, frame: Duration| {
            let (mut now, mut interval) = (Duration::ZERO, *DRAIN_INTERVAL.start());
            while now < Duration::from_secs(20) {
                let bursts_by = |time: Duration| time.div_duration_f64(frame).floor();
                let fill = burst_fill * (bursts_by(now + interval) - bursts_by(now));
                assert!(fill < 0.93, "{fill} full after {now:?} of {burst_fill} each {frame:?}");
                now += interval;
                interval = next_drain_interval(interval, interval, fill);
            }
            interval
        };
        for burst_fill in [0.1, 0.2, 0.3, 0.45, 0.61, 0.9] {
            settled(burst_fill, Duration::from_micros(16_667));
            settled(burst_fill, Duration::from_micros(33_333));
        }
        assert_eq!(settled(0.06, Duration::from_micros(16_667)), DEFAULT_PERIOD);
    }
}
