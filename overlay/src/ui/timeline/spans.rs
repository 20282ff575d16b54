//! Draws the spans of a lane. The work is bounded by the width, however many spans are in view.

use egui::{Align2, Color32, Mesh, Painter, Rangef, Rect, Shape, vec2};
use tilescope_sampler::model::SpanKind;

use super::axis::Axis;
use super::search::Search;
use crate::history::{Item, LaneKey, Level};
use crate::ui::scene::Scene;
use crate::ui::{format, theme};

/// Spans that fit in this together are drawn as one.
const CELL_PT: f64 = 2.0;

/// What a span is called where there is room.
pub(super) fn name(lane: LaneKey, item: &Item, scene: Scene<'_>) -> String {
    match (lane, scene.catalog.names.get(&item.name)) {
        (LaneKey::Frames(surface), _) => (scene.records.frame_at(surface, item.start_ns))
            .map_or("Frame".into(), |frame| format!("Frame {}", frame.number)),
        _ if item.kind == SpanKind::PartialRender => "SPM".into(),
        _ => scene.catalog.name(item.name).to_owned(),
    }
}

/// Collects rectangles into one mesh, and keeps the text to go over it.
pub(super) struct Brush<'a> {
    pub painter: &'a Painter,
    pub scene: Scene<'a>,
    pub axis: Axis,
    pub search: Option<&'a Search>,
    pub mesh: Mesh,
    pub labels: Vec<Shape>,
}

impl Brush<'_> {
    pub fn fill(&mut self, rect: Rect, color: Color32) {
        self.mesh.add_colored_rect(rect, color);
    }

    /// As much of `text` as fits in `rect`, from its left.
    pub fn label(&mut self, rect: Rect, text: &str, color: Color32) -> Rect {
        let galley =
            self.painter.layout_no_wrap(format::elided(text, self.room(rect)), theme::SMALL, color);
        let left = egui::pos2(rect.left().max(self.axis.x.min) + 2.0, rect.center().y);
        let area = Align2::LEFT_CENTER.anchor_size(left, galley.size());
        self.labels.push(Shape::galley(area.min, galley, color));
        area
    }

    /// How many characters fit.
    pub fn room(&self, rect: Rect) -> usize {
        ((rect.x_range().intersection(self.axis.x).span() - 3.0) / theme::SMALL_ADVANCE_PT) as usize
    }

    pub fn finish(self) {
        self.painter.add(self.mesh);
        self.painter.extend(self.labels);
    }

    pub fn level(&mut self, lane: LaneKey, level: &Level, y: Rangef) {
        let (from_ns, to_ns) = self.axis.ends_ns();
        let cell_ns = ((self.axis.ns_per_pt() * CELL_PT) as u64).max(1);
        let mut index = level.first_reaching(from_ns);
        while let Some(first) = level.get(index).filter(|item| item.start_ns <= to_ns) {
            let next =
                level.next_reaching(index, first.start_ns.saturating_add(cell_ns)).max(index + 1);
            let last = &level[next - 1];
            let is_found =
                self.search.is_none_or(|it| it.finds_any(lane, level.range(index..next)));
            let mut strength = if is_found { 1.0 } else { 0.22 };
            if next - index > 1 && self.search.is_none() {
                // Fainter where the spans leave gaps, so that a sparse lane never looks full.
                let extent_ns = last.end_ns.saturating_sub(first.start_ns).max(1);
                strength =
                    0.35 + 0.65 * (first.busy_until_ns(last) as f32 / extent_ns as f32).min(1.0);
            }
            let rect = self.axis.band(first.start_ns, last.end_ns, y);
            self.span(lane, first, rect, strength, next - index == 1);
            index = next;
        }
    }

    fn body_color(&self, lane: LaneKey, item: &Item) -> Color32 {
        let frame = match lane {
            LaneKey::Blocks(_) => return theme::of_name(item.name),
            _ if item.kind == SpanKind::PartialRender => return theme::WARNING,
            LaneKey::Frames(surface) => self.scene.records.frame_at(surface, item.start_ns),
            _ => self.scene.frame_of(item),
        };
        frame.map_or(theme::NO_FRAME, |frame| theme::of_frame(frame.number))
    }

    fn span(&mut self, lane: LaneKey, item: &Item, mut rect: Rect, strength: f32, is_alone: bool) {
        let pixel_pt = self.axis.pixel_pt();
        if rect.width() >= 3.0 {
            rect.max.x -= pixel_pt;
        } else if is_alone && matches!(lane, LaneKey::Enqueues(_) | LaneKey::Fences(_)) {
            rect.set_width(self.axis.snap(2.0));
        }
        let shade = |color: Color32| color.gamma_multiply(strength);
        let is_queued = item.kind == SpanKind::Queued;
        self.fill(
            rect,
            shade(self.body_color(lane, item)).gamma_multiply(if is_queued { 0.7 } else { 1.0 }),
        );

        let tip = vec2(rect.width(), self.axis.snap(rect.height() / 7.0).max(pixel_pt));
        let mut add_tip = |corner: Align2, toward_body: f32, id: u32| {
            let tip = corner.align_size_within_rect(tip, rect);
            self.fill(tip.translate(vec2(0.0, toward_body * pixel_pt)), theme::BACKGROUND);
            self.fill(tip, shade(theme::of_number(id)));
        };
        if item.kind.is_device_work() && item.owner != 0 && !is_queued {
            add_tip(Align2::LEFT_TOP, 1.0, item.owner);
        }
        if item.target != 0 {
            add_tip(Align2::LEFT_BOTTOM, -1.0, item.target);
        }
        let room = self.room(rect);
        if is_alone && room >= 3 && rect.height() >= 11.0 {
            let (name, time) = (name(lane, item, self.scene), format::time(item.duration_ns()));
            let full = format!("{name}: {time}");
            let short = name.strip_prefix("Frame ").filter(|_| matches!(lane, LaneKey::Frames(_)));
            let middle = short.map(|number| format!("{number}: {time}"));
            let fitting =
                [Some(full), middle].into_iter().flatten().find(|it| format::columns(it) <= room);
            let color = if strength < 1.0 { theme::FAINT } else { theme::BACKGROUND };
            let text = fitting.as_deref().or(short).unwrap_or(&name);
            // A stump of a name is only clutter, and one of a number misleads.
            if format::columns(text) <= room || room >= 5 && short.is_none() {
                self.label(rect, text, color);
            }
        }
    }
}

/// The span at `x`, or else the nearest that is within `reach_pt` of it.
pub(super) fn nearest(level: &Level, axis: Axis, x: f32, reach_pt: f32) -> Option<Item> {
    let time_ns = axis.time_at(x);
    let after = level.first_reaching(time_ns);
    let distance_ns =
        |it: &&Item| it.start_ns.saturating_sub(time_ns).max(time_ns.saturating_sub(it.end_ns));
    let nearest = level.iter_from(after.saturating_sub(1)).take(2).min_by_key(distance_ns)?;
    (distance_ns(&nearest) as f64 <= axis.ns_per_pt() * f64::from(reach_pt)).then_some(*nearest)
}
