//! History in, shapes out. Nothing here knows how the shapes are painted.

mod canvas;
mod format;
mod frame_graph;
mod full;
mod hud;
mod theme;
mod thread;

pub(crate) use canvas::Picture;
pub(crate) use thread::Link;
use tilescope_sampler::analysis::Figures;
use tilescope_sampler::clock::MILLISECOND_NS;
use tilescope_sampler::display::View;

use crate::history::History;

/// Figures that change faster than this cannot be read.
const FIGURES_REFRESH_NS: u64 = 450 * MILLISECOND_NS;

/// What the user asked for. Whoever runs the panels carries it out.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action {
    Show(View),
    ResetStatistics,
}

/// The panels of one screen, and what they remember between pictures.
#[derive(Default)]
pub(crate) struct Panels {
    /// The surface whose frames are shown; by default, the one that presents most.
    pub surface: Option<u32>,
    pub actions: Vec<Action>,
    figures: Figures,
    figures_due_ns: u64,
}

impl Panels {
    pub fn refresh_figures(&mut self) {
        self.figures_due_ns = 0;
    }

    /// Draws `view` from the top left of `ui`, and returns the size that it took.
    pub fn show(&mut self, ui: &mut egui::Ui, history: &History, view: View) -> egui::Vec2 {
        if history.now_ns() >= self.figures_due_ns || self.figures.fps.is_none() {
            self.figures = history.analysis.figures(self.surface);
            self.figures_due_ns = history.now_ns() + FIGURES_REFRESH_NS;
        }
        let surface = self.surface.or(history.analysis.liveliest_surface());
        match view {
            View::Full => full::show(ui, &self.figures, &mut self.actions),
            _ => hud::show(ui, history, surface, &self.figures, &mut self.actions),
        }
    }
}
