//! What the app's GPU did during a slow frame: from tasks where there are any, else from loads.

use std::collections::{BTreeMap, BTreeSet};

use super::comparison::{Change, Comparison, Grows, overlap_ms};
use crate::analysis::trail::Step;
use crate::analysis::{Lookup, SeriesKey};
use crate::model::{Device, DeviceId, Engine, Role, Span, SpanKind, WHOLE};

/// Milliseconds that one process, or with [`WHOLE`] anyone, kept one engine busy.
#[derive(Clone, Copy)]
pub(super) struct Work {
    pub pid: u32,
    pub engine: Engine,
    pub busy: Change,
}

#[derive(Default)]
pub(super) struct GpuEvidence {
    /// The app's, or the whole device's where the app's is not known.
    pub own: Vec<Work>,
    pub others: Vec<Work>,
    /// Partial renders and clock drops.
    pub notes: Vec<String>,
}

impl GpuEvidence {
    pub fn gather(frames: &Comparison<'_>) -> Self {
        let ([from_ns, to_ns], catalog) = (frames.context_ns(), frames.catalog);
        let app = catalog.origin.pid;
        let values = frames.around.series.values(from_ns, to_ns, catalog);
        let app_device = Lookup { catalog, values: &values }.app_device();
        let mut tasks: Vec<_> = (frames.around.tasks.iter())
            .filter(|task| task.end_ns > from_ns && task.start_ns < to_ns)
            .collect();
        let own_tasks = tasks.iter().filter(|task| task.owner == app);
        let devices: BTreeSet<_> = own_tasks.map(|task| task.device).chain(app_device).collect();
        tasks.retain(|task| devices.contains(&task.device));

        let mut evidence = Self::default();
        for device in devices {
            let on_device: Vec<_> =
                tasks.iter().copied().filter(|it| it.device == device).collect();
            let mut all = from_tasks(frames, &on_device);
            if all.is_empty() {
                all = from_loads(frames, device);
            }
            let is_software = catalog.devices.get(&device) == Some(&Device::SOFTWARE);
            let own_pid =
                if is_software || all.iter().any(|work| work.pid == app) { app } else { WHOLE };
            evidence.own.extend(all.iter().filter(|work| work.pid == own_pid));
            evidence.others.extend(all.iter().filter(|work| ![app, WHOLE].contains(&work.pid)));
            evidence.notes.extend(partial_renders(frames, device, &on_device));
            evidence.notes.extend(clock_drop(frames, device));
        }
        // A total says less than the parts that it is made of.
        if evidence.own.iter().any(|work| work.engine == Engine::Renderer) {
            evidence.own.retain(|work| work.engine != Engine::Gpu);
        }
        evidence
    }

    pub fn own_on(&self, engine: Engine) -> Option<Work> {
        most_grown(self.own.iter().filter(|work| work.engine == engine))
    }
}

pub(super) fn most_grown<'a>(work: impl IntoIterator<Item = &'a Work>) -> Option<Work> {
    work.into_iter().copied().max_by(|a, b| a.busy.extra().total_cmp(&b.busy.extra()))
}

fn from_tasks(frames: &Comparison<'_>, tasks: &[&Span]) -> Vec<Work> {
    let mut by_user = BTreeMap::<_, Vec<[u64; 2]>>::new();
    for task in tasks {
        let engine = if task.engine == Engine::Spm { Engine::Renderer } else { task.engine };
        by_user.entry((task.owner, engine)).or_default().push([task.start_ns, task.end_ns]);
    }
    let work = by_user.into_iter().map(|((pid, engine), times_ns)| {
        let busy_ms = |step: &Step| {
            let frame_ns = step.times_ns();
            times_ns
                .iter()
                .map(|task_ns| overlap_ms(*task_ns, frame_ns))
                .sum::<f64>()
                .min(step.ms())
        };
        Work { pid, engine, busy: frames.change(busy_ms) }
    });
    work.collect()
}

/// The series of one device that have a role, with their rank.
fn series<'a>(
    frames: &'a Comparison<'_>,
    device: DeviceId,
) -> impl Iterator<Item = (SeriesKey, Role, u8)> + 'a {
    frames.around.series.keys().filter_map(move |key| {
        let counter = frames.catalog.counters.get(&key.0).filter(|it| it.device == Some(device))?;
        Some((key, counter.info.role, counter.info.rank))
    })
}

fn from_loads(frames: &Comparison<'_>, device: DeviceId) -> Vec<Work> {
    // A kernel driver books a job when it ends, and its load is then spread over later samples.
    let is_software = frames.catalog.devices.get(&device) == Some(&Device::SOFTWARE);
    let late_ns = if is_software { 0 } else { frames.slow.frame.duration_ns };
    let mut best = BTreeMap::new();
    for (key, role, rank) in series(frames, device) {
        if let Role::Load(engine) = role
            && engine != Engine::Spm
            && best.get(&(key.1, engine)).is_none_or(|(best_rank, _)| rank > *best_rank)
            && let Some(busy) = busy_of(frames, key, late_ns)
        {
            best.insert((key.1, engine), (rank, Work { pid: key.1, engine, busy }));
        }
    }
    best.into_values().map(|(_, work)| work).collect()
}

fn busy_of(frames: &Comparison<'_>, key: SeriesKey, late_ns: u64) -> Option<Change> {
    if [frames.catalog.origin.pid, WHOLE].contains(&key.1) {
        return frames.busy(key, Grows::WithFrames, late_ns);
    }
    // Another process does not slow down with this one.
    let busy = frames.busy(key, Grows::WithTime, late_ns)?;
    Some(Change { usual: busy.usual * frames.change(Step::ms).usual / frames.slow.ms(), ..busy })
}

fn partial_renders(frames: &Comparison<'_>, device: DeviceId, tasks: &[&Span]) -> Option<String> {
    let times_ns @ [start_ns, end_ns] = frames.times_ns();
    let has_task = tasks.iter().any(|task| {
        task.kind == SpanKind::PartialRender
            && overlap_ms([task.start_ns, task.end_ns], times_ns) > 0.0
    });
    let has_load = series(frames, device).any(|(key, role, _)| {
        role == Role::Load(Engine::Spm)
            && frames.around.series.spread(key, start_ns, end_ns).max > 0.0
    });
    (has_task || has_load)
        .then(|| "The parameter buffer filled, which forced partial renders (SPM).".into())
}

fn clock_drop(frames: &Comparison<'_>, device: DeviceId) -> Option<String> {
    let ([start_ns, end_ns], [from_ns, _]) = (frames.times_ns(), frames.context_ns());
    let mut clocks = series(frames, device).filter(|(_, role, _)| *role == Role::GpuClock);
    clocks.find_map(|(key, ..)| {
        let before_mhz = frames.around.series.spread(key, from_ns, start_ns).mean() / 1e6;
        let lowest_mhz = frames.around.series.spread(key, start_ns, end_ns).min / 1e6;
        (lowest_mhz < 0.9 * before_mhz)
            .then(|| format!("The GPU's clock fell from {before_mhz:.0} to {lowest_mhz:.0} MHz."))
    })
}
