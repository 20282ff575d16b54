//! The view that covers the surface: a row of tabs, and one panel.

use egui::{Align2, Ui, Vec2};
use tilescope_sampler::display::{Panel, View};
use tilescope_sampler::model::MAX_TEXT_BYTES;
use tilescope_sampler::model::Request;

use super::blocks::Blocks;
use super::counters::Counters;
use super::frame::FramePanel;
use super::processes::Processes;
use super::prompt::{Answer, Prompt, Purpose};
use super::scene::{Host, Scene};
use super::shared::{Action, Shared};
use super::timeline::{self, Timeline};
use super::tunables::Tunables;
use super::{format, hitches, sources, theme, widgets};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Tab {
    #[default]
    Timeline,
    Counters,
    Hitches,
    Frame,
    Processes,
    Blocks,
    Sources,
    Tunables,
}

/// Each with its name, and a label that lets them all fit across 480 points.
const TABS: [(Tab, &str, &str); 8] = [
    (Tab::Timeline, "Timeline", "Time"),
    (Tab::Counters, "Counters", "Counters"),
    (Tab::Hitches, "Hitches", "Hitches"),
    (Tab::Frame, "Frame", "Frame"),
    (Tab::Processes, "Processes", "Procs"),
    (Tab::Blocks, "Blocks", "Blocks"),
    (Tab::Sources, "Sources", "Sources"),
    (Tab::Tunables, "Tunables", "Tune"),
];
const ROOM_FOR_NAMES_PT: f32 = 560.0;

#[derive(Default)]
pub(super) struct Full {
    tab: Tab,
    pub timeline: Timeline,
    counters: Counters,
    frame: FramePanel,
    processes: Processes,
    blocks: Blocks,
    tunables: Tunables,
}

impl Full {
    pub fn turn_to(&mut self, panel: Panel) {
        self.tab = match panel {
            Panel::Timeline => Tab::Timeline,
            Panel::Counters => Tab::Counters,
            Panel::Hitches => Tab::Hitches,
            Panel::Processes => Tab::Processes,
            Panel::Blocks => Tab::Blocks,
            Panel::Sources => Tab::Sources,
            Panel::Tunables => Tab::Tunables,
            Panel::Advice | Panel::Passes | Panel::Cost | Panel::Shaders | Panel::Memory => {
                self.frame.page = panel;
                Tab::Frame
            }
        };
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        scene: Scene<'_>,
        shared: &mut Shared,
        is_half: bool,
    ) -> Vec2 {
        let whole = ui.max_rect();
        // Opaque, since fine lines cannot be read over a moving scene.
        ui.painter().rect_filled(whole, 0.0, theme::BACKGROUND);
        let ui = &mut widgets::region(ui, "full", whole.shrink(2.0));
        ui.spacing_mut().item_spacing = Vec2::splat(2.0);
        // A tap is learnt of halfway through a picture, so its effect needs another.
        let is_key = |event: &egui::Event| matches!(event, egui::Event::Key { .. });
        if ui.input(|it| it.pointer.any_released() || it.events.iter().any(is_key)) {
            ui.ctx().request_repaint();
        }
        if let Some(prompt) = shared.prompt.take() {
            self.prompt(ui, prompt, scene, shared);
            return whole.size();
        }
        ui.horizontal_wrapped(|ui| self.tabs(ui, scene, shared, is_half));
        shared.lack_of_input.inspect(|why| widgets::paragraph(ui, why, theme::WARNING));
        if let Some(notice) = shared.notice.clone() {
            ui.horizontal_top(|ui| {
                shared.notice.take_if(|_| widgets::sign_button(ui, "×", "Dismiss"));
                widgets::paragraph(ui, &notice, theme::WARNING);
            });
        }
        match self.tab {
            Tab::Timeline => self.timeline.show(ui, scene, shared),
            Tab::Counters => self.counters.show(ui, scene, shared),
            Tab::Hitches => hitches::show(ui, scene, shared),
            Tab::Frame => self.frame.show(ui, scene, shared),
            Tab::Processes => self.processes.show(ui, scene, shared),
            Tab::Blocks => self.blocks.show(ui, scene, shared),
            Tab::Sources => sources::show(ui, scene),
            Tab::Tunables => self.tunables.show(ui, scene, shared),
        }
        if shared.destination.is_some() {
            self.tab = Tab::Timeline;
        }
        whole.size()
    }

    fn tabs(&mut self, ui: &mut Ui, scene: Scene<'_>, shared: &mut Shared, is_half: bool) {
        let is_wide = ui.available_width() >= ROOM_FOR_NAMES_PT;
        ui.spacing_mut().item_spacing.x = 1.0;
        if scene.host == Host::App && widgets::sign_button(ui, "‹", "Back to the HUD") {
            shared.actions.push(Action::Show(View::Hud));
        }
        for (tab, name, short) in TABS {
            if widgets::toggle(ui, self.tab == tab, if is_wide { name } else { short }, name)
                .clicked()
            {
                (self.tab, shared.notice) = (tab, None);
            }
        }
        if scene.host == Host::App
            && widgets::toggle(ui, is_half, "½", "Take half of the window").clicked()
        {
            shared.actions.push(Action::TakeHalf(!is_half));
        }
        let figures = scene.figures;
        let mut status = format::elided(&scene.catalog.origin.app, 24);
        if let (Some(fps), Some(ms), true) = (figures.fps, figures.frame_ms, scene.is_live()) {
            status += &format!("  {} FPS  {} ms", format::short(fps), format::short(ms));
        }
        let room = ui.available_rect_before_wrap().shrink2(Vec2::new(4.0, 0.0));
        if room.width() > widgets::text_width_pt(format::columns(&status)) {
            let (at, align) = (room.right_center(), Align2::RIGHT_CENTER);
            ui.painter().text(at, align, status, theme::BODY, theme::LABEL);
        }
    }

    fn prompt(&mut self, ui: &mut Ui, mut prompt: Prompt, scene: Scene<'_>, shared: &mut Shared) {
        let suggestions = match &prompt.purpose {
            Purpose::Search => timeline::suggestions(scene, &prompt.text),
            Purpose::Counters(edit) => shared.board.suggestions(edit, &prompt.text),
            _ => Vec::new(),
        };
        match prompt.show(ui, ui.max_rect(), &suggestions) {
            Some(Answer::Cancel) => return,
            Some(Answer::Accept) => match self.answer(&prompt, scene, shared) {
                Ok(()) => return,
                Err(error) => prompt.error = Some(error),
            },
            None => {}
        }
        shared.prompt = Some(prompt);
    }

    fn answer(
        &mut self,
        Prompt { purpose, text, .. }: &Prompt,
        scene: Scene<'_>,
        shared: &mut Shared,
    ) -> Result<(), String> {
        match purpose {
            Purpose::Search => return self.timeline.search(text, scene, shared),
            Purpose::Frame => return self.timeline.go_to_frame(text, scene, shared),
            Purpose::Counters(edit) => return self.counters.answer(edit, text, scene, shared),
            Purpose::Mark if text.len() > MAX_TEXT_BYTES => {
                return Err(format!("a mark has at most {MAX_TEXT_BYTES} bytes"));
            }
            Purpose::Mark => shared.ask(Request::Mark(text.clone())),
            Purpose::Tunable(name) => return self.tunables.set(name, text, scene, shared),
        }
        Ok(())
    }
}
