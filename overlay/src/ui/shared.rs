//! What the panels of the full view change together.

use std::ops::Range;
use std::sync::Arc;

use egui::Ui;
use tilescope_sampler::clock::SECOND_NS;
use tilescope_sampler::display::View;
use tilescope_sampler::model::Request;

use super::board::Board;
use super::prompt::Prompt;
use super::scene::{Host, Scene};
use super::selection::Selection;
use super::{format, widgets};
use crate::history::Records;

/// What the user asked for. Whoever runs the panels carries it out.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action {
    Show(View),
    TakeHalf(bool),
    Ask(Request),
}

/// The time that the tables cover.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Window {
    #[default]
    Second,
    TenSeconds,
    All,
    /// The range that is selected in the timeline.
    Selection,
}

#[derive(Default)]
pub(super) struct Shared {
    pub actions: Vec<Action>,
    pub prompt: Option<Prompt>,
    /// Shown until it is tapped.
    pub notice: Option<String>,
    /// Why an injected overlay gets no input, for as long as it does not.
    pub lack_of_input: Option<&'static str>,
    pub board: Board,
    pub window: Window,
    pub selected_ns: Option<Range<u64>>,
    /// The end of the data when the user paused.
    pub paused_ns: Option<u64>,
    /// Shown in place of the history.
    pub held: Option<Arc<Records>>,
    /// Where a panel wants the timeline to open.
    pub destination: Option<Selection>,
}

impl Shared {
    pub fn ask(&mut self, request: Request) {
        self.actions.push(Action::Ask(request));
    }

    pub fn pause(&mut self, scene: Scene<'_>) {
        // An app's history is short, and would soon drop what is being looked at.
        if !self.is_paused() && scene.host == Host::App {
            self.held = Some(Arc::new(scene.records.clone()));
        }
        self.paused_ns.get_or_insert(scene.records.end_ns);
    }

    /// Shows `records` in place of the history.
    pub fn hold(&mut self, records: Arc<Records>) {
        (self.paused_ns, self.held) = (Some(records.end_ns), Some(records));
    }

    pub fn is_paused(&self) -> bool {
        self.paused_ns.is_some()
    }

    pub fn resume(&mut self) {
        (self.paused_ns, self.held) = (None, None);
    }

    pub fn select_range(&mut self, range_ns: Option<Range<u64>>) {
        self.selected_ns = range_ns.filter(|range| !range.is_empty());
        self.window = match (&self.selected_ns, self.window) {
            (Some(_), _) => Window::Selection,
            (None, Window::Selection) => Window::Second,
            (None, other) => other,
        };
    }

    pub fn window_ns(&self, scene: Scene<'_>) -> Range<u64> {
        let length_ns = match (self.window, &self.selected_ns) {
            (Window::Selection, Some(range)) => return range.clone(),
            (Window::All, _) => u64::MAX,
            (Window::TenSeconds, _) => 10 * SECOND_NS,
            _ => SECOND_NS.max(scene.catalog.origin.period_ns),
        };
        let end_ns = scene.settled_ns;
        end_ns.saturating_sub(length_ns).max(scene.records.start_ns).min(end_ns)..end_ns
    }

    pub fn pause_button(&mut self, ui: &mut Ui, scene: Scene<'_>) {
        let label = match self.is_paused() {
            true if scene.is_live() => "Resume",
            _ if self.held.is_some() => "Back",
            false if scene.is_live() => "Pause ",
            _ => return,
        };
        if widgets::toggle(ui, false, label, label.trim()).clicked() {
            if self.is_paused() { self.resume() } else { self.pause(scene) }
        }
    }

    /// The buttons that choose what time a table covers.
    pub fn window_buttons(&mut self, ui: &mut Ui, scene: Scene<'_>) {
        self.pause_button(ui, scene);
        let selected = (self.selected_ns.as_ref())
            .map(|range| format!("Range {}", format::time(range.end - range.start)));
        let fixed = [(Window::Second, "1 s"), (Window::TenSeconds, "10 s"), (Window::All, "All")];
        let selected = selected.as_deref().map(|label| (Window::Selection, label));
        for (window, label) in fixed.into_iter().chain(selected) {
            if widgets::toggle(ui, self.window == window, label, label).clicked() {
                self.window = window;
            }
        }
    }
}
