//! Figures for a whole GPU, from files in sysfs, procfs and debugfs. Each has its own rate, and
//! they share one thread.

mod file;
mod formats;
mod power;
mod table;

use std::io::ErrorKind;
use std::time::Duration;

use file::{File, GpuState};
use power::Power;

use super::gpus::{self, Gpu};
use super::rest::Rest;
use super::{Context, Report, Source};
use crate::clock::MILLISECOND_NS;
use crate::model::{CounterInfo, Engine, Role, SourceState, WHOLE};

pub(super) const NAME: &str = "sysfs";

const POWER_INTERVAL_NS: u64 = 100 * MILLISECOND_NS;

pub(super) struct Files {
    context: Context,
    gpus: Vec<Gpu>,
    files: Vec<File>,
    powers: Vec<Power>,
    /// For each GPU.
    rests: Vec<Rest>,
    has_polled: bool,
}

impl Files {
    pub fn new(context: Context) -> Self {
        let gpus = gpus::find(&context);
        let files = table::ROWS.iter().flat_map(|row| File::find(&context, row, &gpus)).collect();
        let powers = gpus.iter().enumerate().filter_map(Power::find).collect();
        let rests = gpus.iter().map(Rest::new).collect();
        Self { context, gpus, files, powers, rests, has_polled: false }
    }

    fn poll_file(&mut self, index: usize, report: &mut Report) {
        let File { gpu_index, row, .. } = self.files[index];
        let beside = |file: &&File| file.gpu_index == gpu_index && !file.row.wakes;
        let rest = &mut self.rests[gpu_index];
        let state = if self.powers.iter().any(|it| it.gpu_index == gpu_index && it.is_off) {
            rest.end();
            GpuState::Off
        } else if self.files.iter().filter(beside).any(|file| file.is_idle == Some(true)) {
            GpuState::Idle
        } else if rest.is_resting(report.now_ns) {
            GpuState::Resting
        } else {
            GpuState::On
        };
        self.files[index].poll(&self.context, &self.gpus, state, report);
        if state == GpuState::On && row.wakes {
            let mut of_gpu = self.files.iter().filter(|file| file.gpu_index == gpu_index);
            if let Some(is_idle) = self.files[index].is_idle {
                rest.note(&self.context, is_idle, report.now_ns);
            } else if !of_gpu.any(|file| file.row.gives.contains(&Role::Load(Engine::Gpu))) {
                // With no load to go by, it may always be idle.
                rest.begin(&self.context, report.now_ns);
            }
        }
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
        if table::GENERAL.contains(&name) {
            return SourceState::failing(name, when_missing, "");
        }
        // Every Mali has kbase, but only MediaTek's have MediaTek's files.
        let rows = table::ROWS.iter().filter(|row| row.source == name && name != "mediatek");
        let rows = Vec::from_iter(rows.filter(|row| self.gpus.iter().any(|gpu| row.suits(gpu))));
        let mut places = rows.iter().flat_map(|row| row.places).map(|place| place.name());
        if rows.is_empty() {
            SourceState::for_other_gpus(name, when_missing)
        } else if places.clone().any(|it| it.starts_with("sys/kernel/debug"))
            && self.context.entries("sys/kernel/debug").is_empty()
        {
            let remedy = "sudo mount -t debugfs none /sys/kernel/debug";
            SourceState::failing(name, "debugfs is not mounted", remedy)
        } else {
            let file = places.next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
            let why = format!("this version of the driver has no file such as {file}");
            SourceState::failing(name, why, "")
        }
    }

    /// Lists every GPU, even one of which nothing can be read.
    fn introduce(&self, report: &mut Report) {
        for gpu in self.gpus.iter().filter(|gpu| gpu.nodes.is_empty()) {
            let info = CounterInfo::load(NAME, Engine::Gpu, NAME, "Not offered by this driver");
            let why = "no file gives this GPU's load; `tilescope probe` says why";
            report.add(Some(&gpu.device), info, WHOLE, Err(why.into()));
        }
        let is_denied = |path| self.context.status(path) == Err(ErrorKind::PermissionDenied);
        let is_hidden =
            ["sys/class/kgsl/kgsl-3d0", "sys/class/drm/renderD128"].into_iter().any(is_denied);
        report.state(match self.gpus.len() {
            0 if is_hidden => {
                let remedy = "run as root; on Android, SELinux must also allow it";
                SourceState::failing(NAME, "access to the GPU's folder in /sys is denied", remedy)
            }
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
        for index in 0..self.files.len() {
            if self.files[index].is_due(report) {
                let failure = self.files[index].failure.take();
                self.poll_file(index, report);
                has_changed |= failure != self.files[index].failure;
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
