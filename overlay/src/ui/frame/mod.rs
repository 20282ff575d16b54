//! What a frame is made of, what its parts cost, and what to change.

mod advice;
mod explanation;
mod memory;
mod passes;
mod shaders;

use std::borrow::Cow;

use egui::Ui;
use tilescope_sampler::analysis::frame_report_of;
use tilescope_sampler::display::Panel;
use tilescope_sampler::model::Review;

use super::scene::Scene;
use super::shared::Shared;
use super::widgets;

const NOT_INSPECTED: &str = "No frames have been inspected. That takes passes=on, and an app whose \
    GL calls come through Tilescope: by `tilescope run`, or `timed_loader`.";

pub(super) struct FramePanel {
    pub page: Panel,
    /// The one whose shaders are shown, by its GL name.
    program: Option<u32>,
}

impl Default for FramePanel {
    fn default() -> Self {
        Self { page: Panel::Advice, program: None }
    }
}

/// The latest review. A run that is over is shown whole, as `tilescope report` gives it.
fn review(scene: Scene<'_>) -> Option<Cow<'_, Review>> {
    let latest = scene.catalog.review.as_deref()?;
    let Some(summary) = &scene.history.summary else { return Some(Cow::Borrowed(latest)) };
    let whole = frame_report_of(summary).clone();
    let (passes, advice, driver_warnings) = (whole.passes, whole.advice, whole.driver_warnings);
    Some(Cow::Owned(Review { passes, advice, driver_warnings, ..latest.clone() }))
}

impl FramePanel {
    pub fn show(&mut self, ui: &mut Ui, scene: Scene<'_>, shared: &mut Shared) {
        let review = review(scene);
        let count = review.as_ref().map_or(0, |it| it.advice.len());
        let advice = if count > 0 { format!("Advice ({count})") } else { "Advice".into() };
        ui.horizontal_wrapped(|ui| {
            for (page, label) in [
                (Panel::Advice, &advice[..]),
                (Panel::Passes, "Passes"),
                (Panel::Cost, "Cost"),
                (Panel::Shaders, "Shaders"),
                (Panel::Memory, "Memory"),
            ] {
                if widgets::toggle(ui, self.page == page, label, label).clicked() {
                    self.page = page;
                }
            }
        });
        match (self.page, review.as_deref()) {
            (Panel::Cost, _) => {
                if let program @ Some(_) = explanation::show(ui, scene, shared) {
                    (self.page, self.program) = (Panel::Shaders, program);
                }
            }
            (_, None) => widgets::heading(ui, NOT_INSPECTED),
            (Panel::Passes, Some(review)) => passes::show(ui, review),
            (Panel::Shaders, Some(review)) => shaders::show(ui, review, scene, &mut self.program),
            (Panel::Memory, Some(review)) => memory::show(ui, review, scene),
            (_, Some(review)) => advice::show(ui, review),
        }
    }
}
