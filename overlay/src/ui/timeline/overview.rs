//! The frame times of all that is kept, with the part in view framed.

use egui::{Mesh, Rangef, Rect, Role, Sense, Ui, WidgetInfo};

use super::axis::Axis;
use super::notes;
use crate::ui::scene::Scene;
use crate::ui::theme;

/// Returns the time that is being tapped or dragged over.
pub(super) fn show(ui: &Ui, area: Rect, scene: Scene<'_>, view: Axis) -> Option<u64> {
    const COLUMN_PT: f64 = 2.0;
    let (records, painter, y) = (scene.records, ui.painter_at(area), area.y_range());
    let length_ns = records.end_ns.saturating_sub(records.start_ns).max(1) as f64;
    let axis = Axis { start_ns: records.start_ns as f64, length_ns, x: area.x_range(), ..view };
    // A column shows its longest frame.
    let mut columns = Vec::<(u64, u64, u64)>::new();
    let column_ns = (axis.ns_per_pt() * COLUMN_PT) as u64;
    for frame in records.frames.iter().filter(|frame| Some(frame.surface) == scene.surface) {
        match columns.last_mut() {
            Some((start_ns, end_ns, longest_ns))
                if frame.end_ns.saturating_sub(*start_ns) <= column_ns =>
            {
                (*end_ns, *longest_ns) = (frame.end_ns, frame.duration_ns.max(*longest_ns));
            }
            _ => columns.push((frame.start_ns(), frame.end_ns, frame.duration_ns)),
        }
    }
    let mut sorted_ns: Vec<_> = columns.iter().map(|column| column.2).collect();
    sorted_ns.sort_unstable();
    let usual_ns = sorted_ns.get(sorted_ns.len() / 2).map_or(1.0, |ns| (*ns).max(1) as f32);

    let mut mesh = Mesh::default();
    mesh.add_colored_rect(area, theme::SHEET);
    for (start_ns, end_ns, longest_ns) in columns {
        let ratio = longest_ns as f32 / usual_ns;
        let bar = Rangef::new(y.max - y.span() * (ratio / 3.0).min(1.0), y.max);
        let color = if ratio > 1.5 { theme::SLOW_FRAME } else { theme::FRAME };
        mesh.add_colored_rect(axis.band(start_ns, end_ns, bar), color);
    }
    for note in notes::in_view(scene, axis) {
        let flag = axis.band(note.start_ns, note.end_ns, Rangef::new(y.min, y.min + 5.0));
        mesh.add_colored_rect(flag, note.color);
    }
    painter.add(mesh);
    let (from_ns, to_ns) = view.ends_ns();
    let shown = axis.band(from_ns, to_ns, y).expand2(egui::vec2(1.0, 0.0)).intersect(area);
    let (fill, edge) = (theme::TEXT.gamma_multiply(0.15), (1.0, theme::TEXT));
    painter.rect(shown, 0.0, fill, edge, egui::StrokeKind::Inside);

    let response = ui.interact(area, ui.scope_id().with("overview"), Sense::click_and_drag());
    response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "Overview"));
    response.interact_pointer_pos().map(|pointer| axis.time_at(pointer.x))
}
