//! Asks for a line of text, from a keyboard or from keys on the screen.

use egui::scroll_area::ScrollBarVisibility;
use egui::text::{CCursor, CCursorRange};
use egui::{Align2, Key, Rect, Role, Sense, TextEdit, Ui, WidgetInfo, vec2};
use tilescope_sampler::groups::MAX_EQUATION_CHARACTERS;

use super::{theme, widgets};

/// Two lines of text, the field and the suggestions.
const ABOVE_KEYS_PT: f32 = 82.0;
const KEYS: [[&str; 4]; 2] = [
    ["1234567890-+", "qwertyuiop*/", "asdfghjkl.()", "zxcvbnm_,[]%"],
    ["!@#$^&:;'\"=?", "QWERTYUIOP<>", "ASDFGHJKL\\{}", "ZXCVBNM|~`µ°"],
];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Purpose {
    Search,
    Frame,
    Mark,
    Tunable(String),
    Counters(Edit),
}

/// A change to the counters. Derived counters are given by name.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Edit {
    Filter,
    NewGroup,
    NewDerived,
    Equation(String),
    Unit(String),
}

pub(super) struct Prompt {
    pub purpose: Purpose,
    pub text: String,
    /// Why the last answer was refused.
    pub error: Option<String>,
    question: String,
    is_shifted: bool,
    is_new: bool,
    moves_cursor: bool,
}

pub(super) enum Answer {
    Accept,
    Cancel,
}

/// Text to offer, and what the answer becomes if it is tapped.
pub(super) type Suggestion = (String, String);

impl Prompt {
    pub fn new(purpose: Purpose, question: impl Into<String>, text: impl Into<String>) -> Self {
        let (question, text) = (question.into(), text.into());
        let (is_shifted, is_new, moves_cursor) = (false, true, true);
        Self { purpose, question, text, error: None, is_shifted, is_new, moves_cursor }
    }

    pub fn show(&mut self, ui: &mut Ui, area: Rect, suggestions: &[Suggestion]) -> Option<Answer> {
        let size = area.size().min(vec2(560.0, 340.0));
        let area = Align2::CENTER_CENTER.align_size_within_rect(size, area);
        ui.painter().rect_filled(area, 3.0, theme::SHEET);
        let ui = &mut widgets::region(ui, "prompt", area.shrink(4.0));
        match &self.error {
            Some(error) => widgets::paragraph(ui, error, theme::WARNING),
            None => widgets::paragraph(ui, &self.question, theme::LABEL),
        }
        let (enter, escape) =
            ui.input(|it| (it.key_pressed(Key::Enter), it.key_pressed(Key::Escape)));
        let mut answer = escape.then_some(Answer::Cancel).or(enter.then_some(Answer::Accept));
        let before = self.text.clone();
        ui.horizontal(|ui| {
            self.field(ui, ui.available_width() - 100.0);
            if widgets::toggle(ui, true, "OK", "OK").clicked() {
                answer = Some(Answer::Accept);
            }
            if widgets::button(ui, "Cancel") {
                answer = Some(Answer::Cancel);
            }
        });
        let typed = self.text.clone();
        // A scroll bar would lie over the chips and take their taps.
        let strip = widgets::scroll([true, false], "suggestions").max_height(theme::ROW_PT);
        strip.scroll_bar_visibility(ScrollBarVisibility::AlwaysHidden).show(ui, |ui| {
            ui.horizontal(|ui| {
                let tapped =
                    suggestions.iter().filter(|(label, _)| widgets::chip(ui, false, label));
                tapped.for_each(|(_, text)| self.text.clone_from(text));
            });
        });
        // The keys stay where they are under a finger, whatever comes and goes above them.
        let top = ui.cursor().top().max(area.top() + ABOVE_KEYS_PT);
        self.keys(ui, ui.max_rect().with_min_y(top.min(ui.max_rect().bottom())));
        self.moves_cursor |= self.text != typed;
        if self.text != before {
            self.error = None;
            ui.ctx().request_repaint();
        }
        answer
    }

    fn field(&mut self, ui: &mut Ui, width_pt: f32) {
        let id = ui.scope_id().with("field");
        if !ui.memory(|memory| memory.has_focus(id)) {
            ui.memory_mut(|memory| memory.request_focus(id));
        }
        if std::mem::take(&mut self.moves_cursor) {
            let end = CCursor::new(self.text.chars().count());
            // The old value is selected, so that typing replaces it.
            let start = if std::mem::take(&mut self.is_new) { CCursor::new(0) } else { end };
            let mut state = TextEdit::load_state(ui.ctx(), id).unwrap_or_default();
            state.cursor.set_char_range(Some(CCursorRange::two(start, end)));
            TextEdit::store_state(ui.ctx(), id, state);
        }
        let field = TextEdit::singleline(&mut self.text).id(id).margin(4.0).desired_width(width_pt);
        let response = ui.add(field.char_limit(MAX_EQUATION_CHARACTERS).text_color(theme::TEXT));
        response.widget_info(|| WidgetInfo::labeled(Role::TextInput, true, "Answer"));
    }

    fn keys(&mut self, ui: &Ui, area: Rect) {
        let unit = area.size() / vec2(12.0, 5.0);
        let key = |column: usize, row: usize, width: usize, label: &str| {
            let corner = area.min + unit * vec2(column as f32, row as f32);
            let rect = Rect::from_min_size(corner, unit * vec2(width as f32, 1.0));
            let response = ui.interact(rect, ui.scope_id().with((column, row)), Sense::CLICK);
            response
                .widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Key {label}")));
            let fill = if response.hovered() { theme::HOVERED } else { theme::TRACK };
            ui.painter().rect_filled(rect.shrink(1.5), 3.0, fill);
            ui.painter().text(
                rect.center(),
                Align2::CENTER_CENTER,
                label,
                theme::BODY,
                theme::TEXT,
            );
            response.clicked()
        };
        for (row, characters) in KEYS[usize::from(self.is_shifted)].iter().enumerate() {
            for (column, character) in characters.chars().enumerate() {
                self.text.extend(key(column, row, 1, &character.to_string()).then_some(character));
            }
        }
        if key(0, 4, 2, "Shift") {
            self.is_shifted = !self.is_shifted;
            ui.ctx().request_repaint();
        }
        self.text.extend(key(2, 4, 6, "Space").then_some(' '));
        if key(8, 4, 2, "Clear") {
            self.text.clear();
        }
        if key(10, 4, 2, "←") {
            self.text.pop();
        }
    }
}
