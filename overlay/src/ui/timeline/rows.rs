//! Which lanes there are, in which order, and how high.

use std::collections::BTreeSet;

use egui::Color32;
use tilescope_sampler::model::{DeviceId, Engine, Role, WHOLE};

use crate::history::LaneKey;
use crate::ui::board::Board;
use crate::ui::scene::Scene;
use crate::ui::theme;
use tilescope_sampler::analysis::counters::Formula;

const ENGINES: [Engine; 7] = [
    Engine::Tiler,
    Engine::Renderer,
    Engine::Spm,
    Engine::Gpu,
    Engine::Compute,
    Engine::TwoD,
    Engine::Transfer,
];
const GRAPH_PT: f32 = 30.0;

/// Names a row for as long as the run lasts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RowId {
    Lane(LaneKey),
    Counter(String),
}

pub(super) enum Content {
    Spans { lane: LaneKey, levels: usize },
    Graph { formula: Result<Formula, String>, unit: String },
}

pub(super) struct Row {
    pub id: RowId,
    pub title: String,
    pub color: Color32,
    pub content: Content,
}

impl Row {
    /// `stretch` is 1 on a screen with no room to spare.
    pub fn height_pt(&self, stretch: f32) -> f32 {
        let Content::Spans { lane, levels } = self.content else {
            return (GRAPH_PT * stretch * stretch).round();
        };
        let level_pt = match lane {
            LaneKey::Engine(..) if levels == 1 => 22.0,
            LaneKey::Queue(..) => (14.0 / levels as f32).max(5.0),
            LaneKey::Enqueues(_) | LaneKey::Fences(_) => 12.0,
            _ => 16.0,
        };
        (level_pt * stretch).round() * levels as f32
    }
}

pub(super) fn title(lane: LaneKey, scene: Scene<'_>) -> String {
    let lanes = &scene.records.lanes;
    let of_device = |title: &str, id: DeviceId| match scene.catalog.devices.get(&id) {
        Some(device) if scene.catalog.devices.len() > 1 => format!("{title} {}", device.id),
        _ => title.to_owned(),
    };
    let has_twin = || {
        let is_alike = |it: &&LaneKey| std::mem::discriminant(*it) == std::mem::discriminant(&lane);
        lanes.keys().filter(is_alike).count() > 1
    };
    let of_thread = |title: &str, tid| match has_twin() {
        true => format!("{title} {}", scene.thread(tid)),
        false => title.to_owned(),
    };
    match lane {
        LaneKey::Frames(surface) if has_twin() => format!("Frames {surface}"),
        LaneKey::Frames(_) => "Frames".into(),
        LaneKey::Engine(id, engine) => of_device(engine.label(), id),
        LaneKey::Queue(id, engine) => of_device(&format!("{} queue", engine.label()), id),
        LaneKey::Enqueues(id) => of_device("Enqueues", id),
        LaneKey::Fences(id) => of_device("Fences", id),
        LaneKey::GpuBlocks(tid) => of_thread("GPU blocks", tid),
        LaneKey::DriverCalls(tid) => of_thread("Driver", tid),
        LaneKey::Blocks(tid) => scene.thread(tid),
    }
}

fn color(lane: LaneKey) -> Color32 {
    match lane {
        LaneKey::Engine(_, engine) | LaneKey::Queue(_, engine) => match engine {
            Engine::Tiler => theme::TILER,
            Engine::Renderer => theme::RENDERER,
            Engine::Spm => theme::WARNING,
            _ => theme::GPU,
        },
        LaneKey::GpuBlocks(_) => theme::GPU,
        LaneKey::DriverCalls(_) | LaneKey::Blocks(_) => theme::CPU,
        _ => theme::FRAME,
    }
}

/// The load of an engine that has no tasks: the device's, or else the app's.
fn load(scene: Scene<'_>, device: DeviceId, engine: Engine) -> Option<Row> {
    let counters = scene.catalog.counters.values();
    let loads =
        counters.filter(|it| it.device == Some(device) && it.info.role == Role::Load(engine));
    let keyed = loads.map(|it| {
        (it, (it.id, if it.info.per_process { scene.catalog.origin.pid } else { WHOLE }))
    });
    let (_, key) = keyed
        .filter(|(_, key)| {
            scene.records.series.range(*key, 0, u64::MAX).any(|it| it.mean.is_finite())
        })
        .max_by_key(|(it, _)| (!it.info.per_process, it.info.rank))?;
    let lane = LaneKey::Engine(device, engine);
    let content = Content::Graph { formula: Ok(Formula::Series(key)), unit: "%".into() };
    Some(Row { id: RowId::Lane(lane), title: title(lane, scene), color: color(lane), content })
}

pub(super) fn all(scene: Scene<'_>, board: &Board) -> Vec<Row> {
    let lanes = &scene.records.lanes;
    let spans = |lane: LaneKey| {
        let content = Content::Spans { lane, levels: lanes.get(&lane)?.len() };
        Some(Row { id: RowId::Lane(lane), title: title(lane, scene), color: color(lane), content })
    };
    let mut devices: BTreeSet<_> = scene.catalog.devices.keys().copied().collect();
    let (mut rows, mut gpu_blocks, mut threads) = (Vec::new(), Vec::new(), BTreeSet::new());
    let presenter = scene.records.frames.back().map(|frame| frame.tid);
    for lane in lanes.keys() {
        match *lane {
            LaneKey::Frames(_) => rows.extend(spans(*lane)),
            LaneKey::GpuBlocks(_) => gpu_blocks.extend(spans(*lane)),
            LaneKey::Engine(id, _)
            | LaneKey::Queue(id, _)
            | LaneKey::Enqueues(id)
            | LaneKey::Fences(id) => {
                devices.insert(id);
            }
            LaneKey::DriverCalls(tid) | LaneKey::Blocks(tid) => {
                _ = threads.insert((Some(tid) != presenter, tid))
            }
        }
    }
    for device in devices {
        for engine in ENGINES {
            rows.extend(
                spans(LaneKey::Engine(device, engine)).or_else(|| load(scene, device, engine)),
            );
            rows.extend(spans(LaneKey::Queue(device, engine)));
        }
        rows.extend(
            [LaneKey::Enqueues(device), LaneKey::Fences(device)].into_iter().filter_map(spans),
        );
    }
    rows.extend(gpu_blocks);
    for (_, tid) in threads {
        rows.extend(
            [LaneKey::Blocks(tid), LaneKey::DriverCalls(tid)].into_iter().filter_map(spans),
        );
    }
    rows.extend(board.groups.graphed.iter().zip(0..).map(|(reference, index)| {
        let (title, formula, unit) = match board.directory.find(reference) {
            Ok(entry) => (entry.title(scene.catalog), entry.formula.clone(), entry.unit.clone()),
            Err(why) => (reference.clone(), Err(why), String::new()),
        };
        let (id, color) = (RowId::Counter(reference.clone()), theme::of_number(index));
        Row { id, title, color, content: Content::Graph { formula, unit } }
    }));
    rows
}
