//! How far an explanation has come, and the button that cancels it.

use egui::{Rect, Sense, Ui, Vec2, vec2};
use tilescope_sampler::model::Request;

use super::shared::Shared;
use super::{theme, widgets};
use crate::history::History;
use crate::layout::HUD_WIDTH_PT;

/// Takes the HUD's place, and returns its size.
pub(super) fn panel(ui: &mut Ui, history: &History, shared: &mut Shared) -> Vec2 {
    let whole = Rect::from_min_size(ui.max_rect().min, vec2(HUD_WIDTH_PT, 72.0));
    ui.painter().rect_filled(whole, 5.0, theme::BACKGROUND);
    let ui = &mut widgets::region(ui, "progress", whole.shrink(8.0));
    show(ui, history, shared);
    widgets::paragraph(
        ui,
        "The picture stands still for some seconds, while the app goes on.",
        theme::FAINT,
    );
    whole.size()
}

pub(super) fn show(ui: &mut Ui, history: &History, shared: &mut Shared) {
    let running = history.catalog.explanation.as_ref().filter(|it| it.is_running());
    let pct = running.map_or(0, |it| it.progress_pct);
    ui.horizontal(|ui| {
        if widgets::button(ui, "Cancel") {
            shared.ask(Request::CancelExplanation);
        }
        ui.colored_label(theme::TEXT, "Explaining");
        let (track, _) =
            ui.allocate_exact_size(vec2(ui.available_width().min(240.0), 8.0), Sense::hover());
        ui.painter().rect_filled(track, 0.0, theme::TRACK);
        let done = track.with_max_x(track.left() + track.width() * f32::from(pct.min(100)) / 100.0);
        ui.painter().rect_filled(done, 0.0, theme::RENDERER);
    });
}
