//! The HUD and the full view of one screen.

use std::path::Path;
use std::sync::Arc;

use tilescope_sampler::analysis::Figures;
use tilescope_sampler::clock::MILLISECOND_NS;
use tilescope_sampler::display::{Panel, View};
use tilescope_sampler::groups::Derived;

use super::scene::{Host, Scene};
use super::shared::{Action, Shared, Window};
use super::{counters, full, hud, hud_line, progress, widgets};
use crate::history::History;
use crate::layout::Layout;

/// Figures that change faster than this cannot be read.
const FIGURES_REFRESH_NS: u64 = 380 * MILLISECOND_NS;

/// The panels of one screen, and what they remember between pictures.
#[derive(Default)]
pub(crate) struct Panels {
    /// The surface whose frames are shown; by default, the one that presents most.
    surface: Option<u32>,
    pub host: Host,
    figures: Arc<Figures>,
    figures_ns: u64,
    figures_due_ns: u64,
    asked_panel: Option<(Panel, u8)>,
    pub(super) has_cursor: bool,
    pub(super) shared: Shared,
    pub(super) full: full::Full,
}

impl Panels {
    pub fn new(host: Host, surface: Option<u32>) -> Self {
        let mut panels = Self { host, surface, ..Self::default() };
        if host == Host::CaptureViewer {
            panels.shared.window = Window::All;
        }
        panels
    }

    pub fn refresh_figures(&mut self) {
        self.figures_due_ns = 0;
    }

    pub fn take_actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.shared.actions)
    }

    /// Shows a line over the full view until it is dismissed.
    pub fn notify(&mut self, notice: Option<String>) {
        self.shared.notice = notice;
    }

    /// A file that is not there yet is where they will be saved.
    pub fn load_groups(&mut self, path: &Path) -> Result<(), String> {
        self.shared.board.load(path)
    }

    pub fn derived_counters(&self) -> &[Derived] {
        &self.shared.board.groups.derived
    }

    /// Forgets what only made sense for the run that was shown.
    pub fn start_again(&mut self) {
        let board = std::mem::take(&mut self.shared.board);
        *self = Self::new(self.host, self.surface);
        self.shared.board = board;
    }

    pub fn wants_text(&self) -> bool {
        self.shared.prompt.is_some()
    }

    /// Draws the view from the top left of `ui`, and returns the size that it took.
    pub fn show(&mut self, ui: &mut egui::Ui, history: &History, layout: Layout) -> egui::Vec2 {
        let (display, view) = (layout.display, layout.display.view());
        if self.asked_panel.replace(display.panel) != Some(display.panel) {
            self.full.turn_to(display.panel.0);
        }
        let is_over = self.host == Host::CaptureViewer && self.figures_ns != history.now_ns();
        if history.now_ns() >= self.figures_due_ns || self.figures.fps.is_none() || is_over {
            self.figures = history.figures.of(self.surface);
            self.figures_ns = history.now_ns();
            self.figures_due_ns = history.now_ns().saturating_add(FIGURES_REFRESH_NS);
        }
        if display.shows_progress {
            return progress::panel(ui, history, &mut self.shared);
        }
        if view != View::Full {
            self.shared.resume();
            self.shared.prompt = None;
        }
        let (held, surface) =
            (self.shared.held.clone(), self.surface.or(history.liveliest_surface));
        let scene = Scene {
            history,
            records: held.as_deref().unwrap_or(history),
            catalog: &history.catalog,
            figures: &self.figures,
            surface,
            host: self.host,
            settled_ns: held
                .as_ref()
                .map_or(self.shared.paused_ns.unwrap_or(self.figures_ns), |it| it.end_ns),
        };
        if view == View::Full {
            let size = self.full.show(ui, scene, &mut self.shared, display.is_half);
            if self.has_cursor {
                widgets::cursor(ui);
            }
            return size;
        }
        if layout.has_line_hud() {
            return hud_line::show(ui, &self.figures, display.taking, &mut self.shared.actions);
        }
        let pinned = counters::pinned(&mut self.shared.board, scene);
        hud::show(ui, scene, &pinned, display.taking, &mut self.shared.actions)
    }
}
