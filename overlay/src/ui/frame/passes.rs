//! The frame's passes in order. A line leads from each to those that use its result.

use egui::{Rect, Shape, Ui, pos2, vec2};
use tilescope_sampler::analysis::size_text;
use tilescope_sampler::model::{Pass, Review};

use crate::ui::{theme, widgets};

/// The lines of so many passes run side by side, and later ones share their tracks.
const TRACKS: usize = 4;
const TRACK_PT: f32 = 5.0;
const GUTTER_PT: f32 = TRACK_PT * TRACKS as f32 + 6.0;

pub(super) fn show(ui: &mut Ui, review: &Review) {
    let bytes = || review.passes.iter().map(|it| it.traffic_bytes);
    let (all_bytes, most_bytes) =
        (bytes().fold(0, u64::saturating_add), bytes().max().unwrap_or(0));
    widgets::page(ui, "passes", |ui| {
        let mut cards = Vec::new();
        ui.horizontal_top(|ui| {
            ui.add_space(GUTTER_PT);
            ui.vertical(|ui| {
                for (number, pass) in (1..).zip(&review.passes) {
                    let area = widgets::card(ui, |ui| describe(ui, number, pass));
                    let share = pass.traffic_bytes as f64 / most_bytes.max(1) as f64;
                    widgets::underline(ui, area, share, theme::TILER);
                    cards.push(area);
                }
            });
        });
        for (pass, to) in review.passes.iter().zip(&cards) {
            let inputs = pass.inputs.iter().filter_map(|index| Some((*index, cards.get(*index)?)));
            inputs.for_each(|(index, from)| link(ui, index, *from, *to));
        }
        widgets::heading(ui, &format!("{} a frame in all. {}", size_text(all_bytes), review.basis));
    });
}

fn describe(ui: &mut Ui, number: usize, pass: &Pass) {
    let [width, height] = pass.size_px;
    widgets::paragraph(ui, &format!("{number}. {}: {}", pass.label, pass.load_text()), theme::TEXT);
    let color = if pass.split_by.is_some() { theme::WARNING } else { theme::LABEL };
    widgets::paragraph(ui, &format!("{width}×{height}; {}", pass.traffic_text()), color);
}

fn link(ui: &Ui, index: usize, from: Rect, to: Rect) {
    let (track, color) = ((index % TRACKS) as f32, theme::of_number(index as u32));
    let x = from.left() - GUTTER_PT + TRACK_PT * track + 2.0;
    let (start, end) =
        (from.left_bottom() - vec2(0.0, 8.0), to.left_top() + vec2(0.0, 6.0 + 4.0 * track));
    let path = vec![start, pos2(x, start.y), pos2(x, end.y), end];
    ui.painter().add(Shape::line(path, (1.5, color)));
    let head = vec![end, end + vec2(-5.0, 3.0), end + vec2(-5.0, -3.0)];
    ui.painter().add(Shape::convex_polygon(head, color, egui::Stroke::NONE));
}
