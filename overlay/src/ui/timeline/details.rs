//! What is known of a span or a note. What no source told is left out.

use egui::Ui;
use tilescope_sampler::clock::SECOND_NS;
use tilescope_sampler::model::{Engine, Frame, Partial, SpanKind};

use super::{rows, spans};
use crate::history::{Item, LaneKey};
use crate::ui::scene::Scene;
use crate::ui::selection::{Found, Selection};
use crate::ui::{format, glsl, widgets};

pub(super) type Facts = Vec<(String, String)>;

pub(super) fn title(selection: &Selection, scene: Scene<'_>) -> String {
    match selection {
        Selection::Span(Found { lane, item }) => spans::name(*lane, item, scene),
        Selection::Note(note) => note.title.into(),
    }
}

fn frame_of<'a>(Found { lane, item }: &Found, scene: Scene<'a>) -> Option<&'a Frame> {
    match lane {
        LaneKey::Frames(surface) => scene.records.frame_at(*surface, item.start_ns),
        _ => scene.frame_of(item),
    }
}

/// A frame's count and time on each lane, and its totals.
fn frame_facts(frame: &Frame, scene: Scene<'_>) -> Facts {
    /// A task that starts later than this after its frame is not looked for.
    const LONGEST_WAIT_NS: u64 = 2 * SECOND_NS;
    let mut facts =
        vec![("Frame".into(), format!("{}, {}", frame.number, format::time(frame.duration_ns)))];
    let tally = |count: u64, ns: u64| format!("{count} in {}", format::time(ns));
    let (mut tasks, mut tasks_ns) = (0, 0u64);
    let scene = Scene { surface: Some(frame.surface), ..scene };
    for (&lane, levels) in scene.records.lanes.iter() {
        let (levels, wait_ns) = match lane {
            LaneKey::Engine(..) => (&levels[..], LONGEST_WAIT_NS),
            LaneKey::DriverCalls(_) => (&levels[..], 0),
            LaneKey::Blocks(_) | LaneKey::GpuBlocks(_) => (&levels[..1], 0),
            _ => continue,
        };
        let is_own = |item: &&Item| {
            (frame.start_ns()..frame.end_ns).contains(&item.submitted_ns)
                && scene.frame_of(item).is_some()
        };
        let near = levels
            .iter()
            .flat_map(|it| it.touching(frame.start_ns(), frame.end_ns.saturating_add(wait_ns)));
        let (mut count, mut total_ns) = (0, 0u64);
        for item in near.filter(is_own) {
            (count, total_ns) = (count + 1, total_ns.saturating_add(item.duration_ns()));
            // The SPM lane repeats other lanes' tasks.
            if lane == LaneKey::Engine(item.device, item.engine) {
                (tasks, tasks_ns) = (tasks + 1, tasks_ns.saturating_add(item.duration_ns()));
            }
        }
        if count > 0 {
            facts.push((
                format!(" {}", format::elided(&rows::title(lane, scene), 14)),
                tally(count, total_ns),
            ));
        }
    }
    facts.extend((tasks > 0).then(|| (" All tasks".into(), tally(tasks, tasks_ns))));
    facts
}

/// What hovering shows.
pub(super) fn summary(selection: &Selection, scene: Scene<'_>) -> Facts {
    let range_ns = selection.range_ns();
    let mut facts = Facts::new();
    let mut add = |name: &str, value: String| facts.push((name.into(), value));
    if !range_ns.is_empty() {
        add("Duration", format::time(range_ns.end - range_ns.start));
    }
    match selection {
        Selection::Note(note) => {
            add("At", scene.instant(note.start_ns));
            if note.count > 0 {
                add("Lost", format::quantity(note.count as f64, ""));
            }
            add(if note.evidence.is_empty() { "Text" } else { "Verdict" }, note.text.clone());
        }
        Selection::Span(found @ Found { item, .. }) => {
            let is_device_work = item.kind.is_device_work();
            add(
                "Process",
                scene.process(if is_device_work { item.owner } else { scene.catalog.origin.pid }),
            );
            if item.submitted_ns < item.start_ns {
                add("Queued", format::time(item.start_ns - item.submitted_ns));
            }
            facts.extend(frame_of(found, scene).into_iter().flat_map(|it| frame_facts(it, scene)));
        }
    }
    facts
}

fn properties(
    found @ Found { lane, item }: &Found,
    scene: Scene<'_>,
) -> Vec<(&'static str, String)> {
    let count = |count: u64| format::quantity(count as f64, "");
    let mut facts = vec![("Start", scene.instant(item.start_ns))];
    match scene.catalog.devices.get(&item.device) {
        _ if !item.kind.is_device_work() => facts.push(("Thread", scene.thread(item.owner))),
        Some(device) => facts.push(("Device", format!("{} ({})", device.id, device.driver))),
        None => {}
    }
    if let LaneKey::Frames(_) = lane {
        let Some(frame) = frame_of(found, scene) else { return facts };
        if frame.cpu_ns > 0 {
            facts.push(("On a core", format::time(frame.cpu_ns)));
            facts.push(("Sleeps", count(frame.sleeps.into())));
            facts.push(("Preempted", count(frame.preemptions.into())));
            facts.push(("Disk faults", count(frame.major_faults.into())));
        }
        if frame.has_counts() {
            for (name, which, text) in [
                ("Draws", Partial::DRAWS, count(frame.draws.into())),
                (
                    "Vertices",
                    Partial::VERTICES,
                    count(frame.vertices) + " (indices or vertices drawn, without indirect draws)",
                ),
                (
                    "Uploads",
                    Partial::UPLOAD_BYTES,
                    format::quantity(frame.upload_bytes as f64, "B"),
                ),
            ] {
                facts.push((
                    name,
                    if frame.partial.includes(which) { format!("at least {text}") } else { text },
                ));
            }
        }
        facts.push(("Overlay", format::time(frame.overlay_ns.into())));
        return facts;
    }
    facts.push(("Kind", item.kind.label().into()));
    facts.extend((item.engine != Engine::Gpu).then(|| ("Engine", item.engine.label().into())));
    match item.kind {
        _ if item.count == 0 => {}
        SpanKind::Draw | SpanKind::FirstDraw => facts.push(("Calls", count(item.count.into()))),
        SpanKind::Upload | SpanKind::ReadBack => {
            facts.push(("Size", format::quantity(item.count.into(), "B")))
        }
        _ => {}
    }
    if let Some(target) = scene.catalog.targets.get(&item.target) {
        let name = if target.framebuffer == 0 {
            "window".into()
        } else {
            format!("framebuffer {}", target.framebuffer)
        };
        facts.push(("Target", name));
        facts.extend(
            (target.width_px > 0)
                .then(|| ("Size", format!("{}×{}", target.width_px, target.height_px))),
        );
        facts.push(("Format", target.format.to_string()));
    }
    facts.extend(
        scene.catalog.programs.get(&item.program).map(|it| ("Program", it.gl_name.to_string())),
    );
    facts
}

/// What selecting shows.
pub(super) fn show(ui: &mut Ui, selection: &Selection, scene: Scene<'_>) {
    let mut facts = summary(selection, scene);
    let found = match selection {
        Selection::Span(found) => found,
        Selection::Note(note) => {
            widgets::facts(ui, &facts);
            return note.evidence.iter().for_each(|line| widgets::heading(ui, line));
        }
    };
    let frame_start = facts.iter().position(|(name, _)| name == "Frame").unwrap_or(facts.len());
    let own = properties(found, scene).into_iter().map(|(name, value)| (name.into(), value));
    facts.splice(frame_start..frame_start, own);
    widgets::facts(ui, &facts);
    if let program @ Some(_) = scene.catalog.programs.get(&found.item.program) {
        glsl::show(ui, program);
    }
}
