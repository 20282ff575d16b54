//! Figures for a whole GPU, from files in sysfs, procfs and debugfs. Each has its own rate, and
//! they share one thread.

mod file;
mod formats;
mod power;
mod table;

use std::time::Duration;

use file::File;
use power::Power;

use super::gpus::{self, Gpu};
use super::{Context, Report, Source};
use crate::clock::MILLISECOND_NS;
use crate::model::{CounterInfo, Engine, SourceState, WHOLE};

pub(super) const NAME: &str = "sysfs";

const POWER_INTERVAL_NS: u64 = 100 * MILLISECOND_NS;

pub(super) struct Files {
    context: Context,
    gpus: Vec<Gpu>,
    files: Vec<File>,
    powers: Vec<Power>,
    has_polled: bool,
}

impl Files {
    pub fn new(context: Context) -> Self {
        let gpus = gpus::find(&context);
        let files = table::ROWS.iter().flat_map(|row| File::find(&context, row, &gpus)).collect();
        let power = |(index, gpu)| Power::find(&context, index, gpu);
        let powers = gpus.iter().enumerate().filter_map(power).collect();
        Self { context, gpus, files, powers, has_polled: false }
    }

    fn state(&self, name: &'static str, when_missing: &'static str) -> SourceState {
        let files = self.files.iter().filter(|file| file.row.source == name);
        let files = files.map(|it| (&it.path, &it.failure, it.row.interval_ms * MILLISECOND_NS));
        let powers = self.powers.iter().filter(|_| name == power::NAME);
        let all = Vec::from_iter(files.chain(powers.map(|it| (&it.folder, &it.failure, 0))));
        let working = Vec::from_iter(all.iter().filter(|(_, failure, _)| failure.is_none()));
        if let Some(poll_interval_ns) = working.iter().map(|(.., interval_ns)| *interval_ns).min() {
            let paths = Vec::from_iter(working.iter().map(|it| format!("/{}", it.0.display())));
            return SourceState {
                poll_interval_ns,
                ..SourceState::working(name, paths.join(", "))
            };
        }
        if let Some(why) = all.into_iter().find_map(|(_, failure, _)| failure.clone()) {
            let remedy = if why.contains("denied") { "run as root" } else { "" };
            return SourceState::failing(name, why, remedy);
        }
        let lacks_debugfs = table::ROWS.iter().filter(|row| row.source == name).any(|row| {
            let is_debug =
                |place: &_| matches!(place, table::Place::Root(it) if it.contains("debug"));
            row.places.iter().any(is_debug)
                && self.gpus.iter().any(|gpu| row.drivers.contains(&&*gpu.device.driver))
                && self.context.entries("sys/kernel/debug").is_empty()
        });
        if lacks_debugfs {
            let remedy = "sudo mount -t debugfs none /sys/kernel/debug";
            return SourceState::failing(name, "debugfs is not mounted", remedy);
        }
        SourceState::failing(name, when_missing, "")
    }

    /// Lists every GPU, even one of which nothing can be read.
    fn introduce(&self, report: &mut Report) {
        for gpu in self.gpus.iter().filter(|gpu| gpu.nodes.is_empty()) {
            let info = CounterInfo::load(NAME, Engine::Gpu, NAME, "Not offered by this driver");
            let why = "no file gives this GPU's load; `tilescope probe` says why";
            report.add(Some(&gpu.device), info, WHOLE, Err(why.into()));
        }
        report.state(match self.gpus.len() {
            0 => SourceState::failing(NAME, "/sys shows no GPU", "in a container, mount /sys"),
            1 => SourceState::working(NAME, "found one GPU"),
            count => SourceState::working(NAME, format!("found {count} GPUs")),
        });
    }
}

impl Source for Files {
    fn poll(&mut self, report: &mut Report) {
        let is_first = !std::mem::replace(&mut self.has_polled, true);
        let mut has_changed = is_first;
        for power in &mut self.powers {
            let failure = power.failure.take();
            power.poll(&self.context, &self.gpus[power.gpu_index], report);
            has_changed |= failure != power.failure;
        }
        for file in &mut self.files {
            if file.is_due(report) {
                let is_off =
                    self.powers.iter().any(|it| it.gpu_index == file.gpu_index && it.is_off);
                let failure = file.failure.take();
                file.poll(&self.context, &self.gpus, is_off, report);
                has_changed |= failure != file.failure;
            }
        }
        if is_first {
            self.introduce(report);
        }
        if has_changed {
            table::WHEN_MISSING.iter().for_each(|(name, why)| report.state(self.state(name, why)));
        }
    }

    fn min_poll_interval(&self) -> Option<Duration> {
        let powers = self.powers.iter().map(|_| POWER_INTERVAL_NS);
        self.files.iter().map(File::interval_ns).chain(powers).min().map(Duration::from_nanos)
    }
}
