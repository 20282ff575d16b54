//! The sampler thread: it drains the rings, asks the sources, and publishes a batch each period.

use std::mem::discriminant;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use crossbeam_channel::{Receiver, RecvTimeoutError};

use super::controls::{Command, Controls, Outcome};
use super::explanations::Explanations;
use super::feed::{Analysed, Subscriber};
use super::flight::FlightRecorder;
use super::freezes::Freezes;
use super::origin::{self, with_settings};
use super::outputs::Outputs;
use super::pace::{Due, Pace};
use super::recorder::IfTaken;
use super::rewritten::{Kind, Rewritten};
use super::{PATIENCE, host, inspections, pvrtune};
use crate::analysis::{Analysis, Figures, Summary};
use crate::builder::BatchBuilder;
use crate::groups::Groups;
use crate::metrics::{Exposition, Totals};
use crate::model::{Definition, Event, EventKind, Mark, Origin, Table};
use crate::recording::{Backlog, Drain};
use crate::settings::{Config, PvrTune, Setting};
use crate::sources::{Context, SourceEntry, Sources};
use crate::stacks::Watcher;
use crate::{android, clock, diagnostics, os, recording, tunables};

const HOST_CHECK_INTERVAL: Duration = Duration::from_secs(1);
const REWRITE_INTERVAL: Duration = Duration::from_secs(1);

/// What the thread is given.
pub(super) struct Start {
    pub time_ns: u64,
    pub backlog: Option<Backlog>,
    pub settings: Vec<Setting>,
    pub sources: Vec<SourceEntry>,
    pub controls: Controls,
    pub figures: Arc<ArcSwap<Figures>>,
}

pub(super) struct Worker {
    config: Arc<Config>,
    controls: Controls,
    drain: Option<Drain>,
    pace: Pace,
    sources: Sources,
    /// It starts with the first frame.
    watcher: Option<Watcher>,
    freezes: Freezes,
    explanations: Explanations,
    builder: BatchBuilder,
    analysis: Analysis,
    figures: Arc<ArcSwap<Figures>>,
    /// Whether the app has ever asked for them.
    are_figures_read: bool,
    subscribers: Vec<Subscriber>,
    outputs: Outputs,
    flight_recorder: FlightRecorder,
    /// The count of tunable edits that has been published.
    tunable_edits: u32,
    summary_file: Option<Rewritten<Summary>>,
    metrics: Option<(Rewritten<Exposition>, Totals)>,
    last_rewrite: Instant,
    /// By surface.
    windows_px: Table<u32, [u32; 2], 16>,
}

impl Worker {
    pub fn new(Start { time_ns, backlog, settings, sources, controls, figures }: Start) -> Self {
        let drain = backlog.map(Drain::new);
        let context = Context::new(&settings, controls.in_app);
        let config = Arc::new(Config::with(&settings));
        let mut builder = BatchBuilder::new(time_ns);
        let origin = origin::at_start(&context, time_ns);
        builder.define(Definition::Origin(with_settings(origin, &config)));
        let mut worker = Self {
            drain,
            pace: Pace::new(Instant::now()),
            sources: Sources::start(sources, context),
            watcher: None,
            freezes: Freezes::default(),
            explanations: Explanations::default(),
            builder,
            analysis: Analysis::default(),
            figures,
            are_figures_read: false,
            subscribers: Vec::new(),
            outputs: Outputs::new(controls.clone()),
            flight_recorder: FlightRecorder::default(),
            tunable_edits: 0,
            summary_file: config.summary.is_none().then(|| summary_file(None)).flatten(),
            metrics: None,
            last_rewrite: Instant::now(),
            windows_px: Table::default(),
            config,
            controls,
        };
        if worker.controls.in_app && worker.config.pvrtune != PvrTune::Off {
            worker.subscribers.extend(pvrtune::start(worker.controls.clone()));
        }
        // Of two values for one key only the later counts, so the earlier must open no file.
        for (index, setting) in settings.iter().enumerate() {
            let is_same_key = |later| discriminant(later) == discriminant(setting);
            if !settings[index + 1..].iter().any(is_same_key) {
                worker.act_on(setting.clone(), Outcome::unheard(), IfTaken::SetAside);
            }
        }
        worker
    }

    pub fn run(mut self, inbox: &Receiver<Command>) {
        let mut last_host_check = Instant::now();
        loop {
            if self.controls.in_app && last_host_check.elapsed() >= HOST_CHECK_INTERVAL {
                last_host_check = Instant::now();
                let warn = |why: &_| diagnostics::warn(format_args!("sampling has stopped: {why}"));
                if host::has_no_thread_left()
                    || host::has_room_to_go_on().inspect_err(warn).is_err()
                {
                    recording::set_sampling(false);
                    break;
                }
            }
            if self.drain.is_some() {
                recording::alarm::set(self.pace.is_dozing());
            }
            let (due, due_at) = self.pace.next(self.config.period_ms, self.drain.is_some());
            match os::receive(inbox, Some(due_at)) {
                Ok(Command::Stop) | Err(RecvTimeoutError::Disconnected) => break,
                Ok(command) => self.obey(command),
                Err(RecvTimeoutError::Timeout) if due == Due::Drain => {
                    self.drain_rings();
                    if self.builder.is_full() || self.outputs.is_capture_overdue() {
                        self.publish();
                    }
                }
                Err(RecvTimeoutError::Timeout) => {
                    self.close_period();
                    self.pace.begin_period(due_at, Instant::now(), self.config.period_ms);
                }
            }
        }
        if self.drain.is_some() {
            self.explanations.stop(&mut self.builder);
        }
        self.close_period();
        self.subscribers.clear();
        if let Some(file) = self.summary_file {
            file.finish(self.analysis.summary());
        }
        if let Some((file, mut totals)) = self.metrics {
            totals.end(&self.analysis);
            file.finish(Exposition::of_app(&totals, &self.analysis));
        }
        self.outputs.finish();
        self.flight_recorder.finish(&self.analysis, &self.config);
        self.sources.stop();
        self.watcher.into_iter().for_each(|watcher| watcher.stop(PATIENCE / 10));
    }

    fn obey(&mut self, command: Command) {
        self.pace.stir(Instant::now());
        match command {
            Command::Change(setting) => self.change(setting, Outcome::unheard()),
            Command::ChangeOutput(setting, outcome) => {
                // A capture holds what was recorded between its start and its stop, and no more.
                if matches!(setting, Setting::Record(_)) {
                    self.close_period();
                }
                self.change(setting, outcome);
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
            Command::Window { surface, size_px } => _ = self.windows_px.set(surface, &size_px),
            Command::Derive(derived) => self.analysis.derive(derived),
            Command::ResetStatistics(time_ns) => {
                self.builder.event(Event::instant(EventKind::StatisticsReset, time_ns, ""));
            }
            Command::Explained(result) => self.explanations.finish(*result, &mut self.builder),
            Command::Subscribe(subscriber) => self.subscribers.push(subscriber),
            Command::Flush(answer) => {
                self.close_period();
                let summary = self.analysis.summary();
                self.summary_file.iter().for_each(|file| file.offer(summary.clone()));
                let _ = answer.try_send(summary);
            }
            Command::Rouse => self.watcher.iter().for_each(Watcher::rouse),
            Command::KeepFiguresFresh => self.are_figures_read = true,
            Command::Stop => {}
        }
    }

    fn change(&mut self, setting: Setting, outcome: Outcome) {
        Arc::make_mut(&mut self.config).apply(setting.clone());
        let config = Arc::clone(&self.config);
        self.amend_origin(|origin| with_settings(origin, &config));
        self.act_on(setting, outcome, IfTaken::Refuse);
    }

    /// Most settings are only read from the config. These start or stop something.
    fn act_on(&mut self, setting: Setting, outcome: Outcome, if_taken: IfTaken) {
        match setting {
            Setting::CounterGroup(group) => self.sources.select_counter_group(group),
            Setting::Groups(Some(path)) => load_derived_counters(path, self.controls.clone()),
            Setting::Summary(path) => self.summary_file = summary_file(path),
            Setting::Metrics(path) => {
                if let Some((file, mut totals)) = self.metrics.take() {
                    // Or the file would pass for that of an app that has died.
                    totals.end(&self.analysis);
                    file.offer(Exposition::of_app(&totals, &self.analysis));
                }
                let file =
                    path.and_then(|it| Rewritten::start(it, Kind::Metrics, Exposition::text));
                self.metrics = file.map(|file| (file, Totals::default()));
            }
            Setting::Stacks(mode) => self.watcher.iter().for_each(|it| it.set_mode(mode)),
            Setting::Record(Some(path)) => {
                self.outputs.record(path, if_taken, &self.config, outcome)
            }
            Setting::Record(None) => self.outputs.stop_recording(outcome),
            Setting::Listen(address) => self.outputs.listen(address, &self.config, outcome),
            _ => {}
        }
    }

    fn amend_origin(&mut self, amend: impl FnOnce(Origin) -> Origin) {
        self.builder.define(Definition::Origin(amend(self.builder.catalog().origin.clone())));
    }

    fn drain_rings(&mut self) {
        let Some(drain) = &mut self.drain else { return };
        let (now, inspected) = (Instant::now(), inspections::take());
        let fill = drain.run(&mut self.builder);
        inspections::publish(inspected, self.analysis.liveliest_surface(), &mut self.builder);
        self.pace.note_drain(now, fill);
        if self.watcher.is_none() && recording::beats().next().is_some() {
            self.watcher = Some(Watcher::start(self.config.stacks));
        }
        // After the rings, so that a frame never comes before its samples.
        self.watcher.iter().for_each(|watcher| watcher.collect(&mut self.builder));
        if self.builder.shows_life() || self.is_watched() || self.sources.has_stream() {
            self.pace.stir(now);
        }
    }

    /// The overlay does not count, as it is seen only in a frame.
    fn is_watched(&self) -> bool {
        let config = &self.config;
        self.are_figures_read
            || self.subscribers.iter().any(|it| !it.wants_analysis)
            || self.outputs.is_recording()
            || config.metrics.is_some()
            || config.summary.is_some()
    }

    fn close_period(&mut self) {
        self.drain_rings();
        self.sources.add_tiler_time(self.drain.as_mut().map_or(0, Drain::take_tiler_ns));
        self.sources.request(self.config.period_ms);
        // The rings must not fill while a slow source is waited for.
        let wait =
            if self.drain.is_some() { self.pace.drain_interval } else { self.config.period_ms };
        self.sources.collect(wait.min(self.config.period_ms) / 4, &mut self.builder);
        self.publish();
    }

    fn publish(&mut self) {
        if self.drain.is_some() {
            for definition in tunables::definitions_if_edited(&mut self.tunable_edits) {
                self.builder.define(definition);
            }
            self.explanations.follow(
                self.config.explain_after_s,
                &self.analysis,
                &mut self.builder,
            );
        }
        let surface = self.analysis.liveliest_surface();
        let window_px = surface.and_then(|it| self.windows_px.get(&it));
        if let Some(&window_px) = window_px.or(self.windows_px.values().next())
            && window_px != self.builder.catalog().origin.window_px
        {
            self.amend_origin(|origin| Origin { window_px, ..origin });
        }
        let period_ns = self.pace.end_batch(self.config.period_ms).as_nanos() as u64;
        if period_ns != self.builder.catalog().origin.period_ns {
            self.amend_origin(|origin| Origin { period_ns, ..origin });
        }
        let batch = Arc::new(self.builder.finish(clock::now_ns()));
        self.analysis.push(&batch);
        self.sources.observe(&batch, &self.builder, self.analysis.render_thread());
        let analysed = Arc::new(Analysed {
            findings: self.analysis.findings(),
            figures: self.analysis.all_figures(),
            config: Arc::clone(&self.config),
        });
        self.figures.store(analysed.figures.of(None));
        let catalog = self.builder.catalog();
        self.subscribers.retain_mut(|it| it.offer(&batch, catalog, Some(&analysed)));
        self.outputs.offer(&batch, catalog);
        self.flight_recorder.offer(&batch, catalog, &self.analysis, &self.config);
        if let Some(freeze) = self.freezes.news(&self.analysis) {
            self.builder.event(Freezes::announce(freeze));
            self.flight_recorder.save_freeze(freeze, &self.config);
        }
        self.metrics.iter_mut().for_each(|(_, totals)| totals.push(&batch, &self.analysis));
        if self.last_rewrite.elapsed() + self.config.period_ms / 2 >= REWRITE_INTERVAL {
            self.last_rewrite = Instant::now();
            if let (Some(file), Some(_)) = (&self.summary_file, &self.config.summary) {
                file.offer(self.analysis.summary());
            }
            if let Some((file, totals)) = &self.metrics {
                file.offer(Exposition::of_app(totals, &self.analysis));
            }
        }
    }
}

/// Android kills an app with no exit, so there it always has one. That is written only on request.
fn summary_file(path: Option<PathBuf>) -> Option<Rewritten<Summary>> {
    let path = path.or_else(|| Some(android::cache_folder()?.join(android::SUMMARY_FILE)))?;
    Rewritten::start(path, Kind::Summary, |it| it.to_json() + "\n")
}

/// On a thread of its own, since a disk can stall.
fn load_derived_counters(path: Arc<Path>, controls: Controls) {
    let load = move || match Groups::load(&path) {
        Ok(Some(groups)) => _ = controls.commands.send(Command::Derive(groups.derived)),
        Ok(None) => {}
        Err(error) => crate::run_watcher::refuse(format_args!("cannot load the groups in {error}")),
    };
    if let Err(error) = os::spawn("ts-groups", load) {
        crate::run_watcher::refuse(format_args!("cannot load the groups: {error}"));
    }
}
