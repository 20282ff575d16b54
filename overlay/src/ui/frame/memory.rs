//! The app's GL objects, the largest first.

use egui::Ui;
use tilescope_sampler::analysis::size_text;
use tilescope_sampler::model::{Memory, Review};

use crate::ui::scene::Scene;
use crate::ui::theme;
use crate::ui::widgets::{self, Table};

pub(super) fn show(ui: &mut Ui, review: &Review, scene: Scene<'_>) {
    let growth_bytes_per_s = scene.history.growth_bytes_per_s;
    let memory = Memory { growth_bytes_per_s, ..review.memory.clone() };
    let (end, color) = match growth_bytes_per_s {
        Some(_) => ("", theme::WARNING),
        None => (", not growing", theme::LABEL),
    };
    widgets::paragraph(ui, &format!("GPU memory: {}{end}", memory.headline()), color);
    Table::show(ui, &[("Object", 24), ("Size", 8)], None, |ui, table| {
        for it in &memory.largest {
            if let Some(row) = table.row(ui, false, || vec![it.title(), size_text(it.bytes)]) {
                let share = it.bytes as f64 / memory.total_bytes.max(1) as f64;
                widgets::underline(ui, table.cell(row.rect, 0), share, theme::GPU);
            }
        }
    });
}
