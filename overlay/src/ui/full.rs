//! The view that covers the surface: every counter.

use egui::{Ui, Vec2};
use tilescope_sampler::analysis::Figures;
use tilescope_sampler::display::View;

use super::{Action, format, theme};

pub fn show(ui: &mut Ui, figures: &Figures, actions: &mut Vec<Action>) -> Vec2 {
    let area = ui.max_rect();
    ui.painter().rect_filled(area, 0.0, theme::PANEL);
    egui::Frame::NONE.inner_margin(8.0).show(ui, |ui| {
        ui.horizontal(|ui| {
            actions.extend(ui.button("‹ HUD").clicked().then_some(Action::Show(View::Hud)));
            ui.colored_label(theme::TEXT, format!("{} FPS", format::short_or_dash(figures.fps)));
        });
        egui::ScrollArea::both().auto_shrink(false).show(ui, |ui| {
            egui::Grid::new("counters").striped(true).show(ui, |ui| {
                for counter in &figures.counters {
                    ui.colored_label(theme::FAINT, &counter.source);
                    ui.label(if counter.per_process { "process" } else { "whole" });
                    ui.label(format::elided(&counter.name, 36));
                    match counter.value {
                        Some(value) => {
                            ui.colored_label(theme::TEXT, format::quantity(value, &counter.unit))
                        }
                        None => {
                            ui.colored_label(theme::FAINT, counter.absent.as_deref().unwrap_or("–"))
                        }
                    };
                    ui.end_row();
                }
            });
        });
    });
    area.size()
}
