//! What to change, the dearest first, and then the driver's own warnings.

use egui::Ui;
use tilescope_sampler::model::Review;

use crate::ui::{theme, widgets};

pub(super) fn show(ui: &mut Ui, review: &Review) {
    widgets::page(ui, "advice", |ui| {
        if review.advice.is_empty() {
            widgets::heading(ui, "No advice. The Cost page measures which shader takes the time.");
        }
        for advice in &review.advice {
            widgets::card(ui, |ui| {
                widgets::paragraph(ui, &advice.headline(), theme::WARNING);
                widgets::paragraph(ui, &advice.problem, theme::LABEL);
                widgets::paragraph(ui, &advice.fix, theme::TEXT);
            });
        }
        for warning in &review.driver_warnings {
            widgets::card(ui, |ui| widgets::facts(ui, &[("Driver", warning.clone())]));
        }
        widgets::heading(ui, &review.basis);
    });
}
