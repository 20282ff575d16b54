//! The parts that the panels are made of. Each is large enough for a finger.

use std::cell::RefCell;

use egui::scroll_area::ScrollSource;
use egui::{Align2, Color32, Rect, Response, Role, Sense, Ui, UiBuilder, WidgetInfo, vec2};
use tilescope_sampler::diagnostics::printable;

use super::format;
use super::theme::{self, ROW_PT};

const PADDING_PT: f32 = 6.0;
const COLUMN_GAP_PT: f32 = 10.0;
/// In characters. Only a long unit is ever cut.
const WIDEST_FIGURE: usize = 20;

pub fn text_width_pt(characters: usize) -> f32 {
    characters as f32 * theme::BODY_ADVANCE_PT
}

/// A button that can be lit. `name` is what it is called when its label is only a sign.
pub fn toggle(ui: &mut Ui, is_on: bool, label: &str, name: &str) -> Response {
    let width = (text_width_pt(format::columns(label)) + 2.0 * PADDING_PT).max(ROW_PT);
    let (rect, response) = ui.allocate_exact_size(vec2(width.round(), ROW_PT), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, ui.is_enabled(), name));
    let fill = match (is_on, response.hovered()) {
        (true, _) => theme::CHOSEN,
        (false, true) => theme::HOVERED,
        (false, false) => theme::TRACK,
    };
    ui.painter().rect_filled(rect, 3.0, fill);
    ui.painter().text(rect.center(), Align2::CENTER_CENTER, label, theme::BODY, theme::TEXT);
    response
}

pub fn button(ui: &mut Ui, label: &str) -> bool {
    toggle(ui, false, label, label).clicked()
}

pub fn sign_button(ui: &mut Ui, sign: &str, name: &str) -> bool {
    toggle(ui, false, sign, name).clicked()
}

/// A toggle whose label is a user's text.
pub fn chip(ui: &mut Ui, is_on: bool, text: &str) -> bool {
    let room = (ui.max_rect().width() - 2.0 * PADDING_PT) / theme::BODY_ADVANCE_PT;
    toggle(ui, is_on, &format::elided(text, room as usize), text).clicked()
}

/// A tick box in the middle of `area`, all of which takes the tap.
pub fn tick(ui: &Ui, area: Rect, is_on: bool, name: &str) -> bool {
    let response = ui.interact(area, ui.next_auto_id().with(name), Sense::click());
    response.widget_info(|| WidgetInfo::selected(Role::CheckBox, true, is_on, name));
    let square = Rect::from_center_size(area.center(), vec2(12.0, 12.0));
    let edge = if response.hovered() { theme::TEXT } else { theme::FAINT };
    ui.painter().rect_stroke(square, 2.0, (1.0, edge), egui::StrokeKind::Inside);
    if is_on {
        ui.painter().rect_filled(square.shrink(3.0), 1.0, theme::RENDERER);
    }
    response.clicked()
}

pub fn paragraph(ui: &mut Ui, text: &str, color: Color32) {
    ui.add(egui::Label::new(egui::RichText::new(printable(text)).color(color)).wrap());
}

pub fn heading(ui: &mut Ui, text: &str) {
    ui.add_space(4.0);
    paragraph(ui, text, theme::FAINT);
}

/// Names and values, one pair a line.
pub fn facts(ui: &mut Ui, facts: &[(impl AsRef<str>, String)]) {
    let widest = facts.iter().map(|(name, _)| format::columns(name.as_ref())).max().unwrap_or(0);
    for (name, value) in facts.iter().filter(|(_, value)| !value.is_empty()) {
        let (name, value) = (printable(name.as_ref()), printable(value));
        let indent_pt = text_width_pt(widest + 1);
        let room_pt = (ui.available_width() - indent_pt).max(text_width_pt(10));
        let galley = ui.painter().layout(value.clone(), theme::BODY, theme::TEXT, room_pt);
        let (rect, response) =
            ui.allocate_exact_size(galley.size() + vec2(indent_pt, 0.0), Sense::hover());
        response.widget_info(|| WidgetInfo::labeled(Role::Label, true, format!("{name} {value}")));
        ui.painter().text(rect.min, Align2::LEFT_TOP, &name, theme::BODY, theme::FAINT);
        ui.painter().galley(rect.min + vec2(indent_pt, 0.0), galley, theme::TEXT);
    }
}

/// It scrolls by dragging too, since some touch screens pass for a mouse.
pub fn scroll(directions: [bool; 2], name: &str) -> egui::ScrollArea {
    (egui::ScrollArea::new(directions).id_salt(name).auto_shrink(false))
        .min_scrolled_height(0.0)
        .scroll_source(ScrollSource::ALL)
}

/// Over all else.
pub fn cursor(ui: &Ui) {
    let Some(tip) = ui.input(|it| it.pointer.hover_pos()) else { return };
    let arrow = vec![tip, tip + vec2(10.0, 10.0), tip + vec2(0.0, 14.0)];
    ui.ctx().debug_painter().add(egui::Shape::convex_polygon(
        arrow,
        theme::TEXT,
        (1.0, theme::BACKGROUND),
    ));
}

/// A column that scrolls, and is narrow enough to read.
pub fn page(ui: &mut Ui, name: &str, contents: impl FnOnce(&mut Ui)) {
    scroll([false, true], name).show(ui, |ui| {
        ui.set_max_width(ui.available_width().min(760.0) - 8.0);
        contents(ui);
    });
}

/// Returns the area that it took.
pub fn card(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) -> Rect {
    let frame = egui::Frame::NONE.fill(theme::SHEET).corner_radius(3.0).inner_margin(6.0);
    let shown = frame.show(ui, |ui| {
        ui.take_available_width();
        contents(ui);
    });
    shown.response.rect
}

/// A thin bar along the bottom of `area`, as long as a `share` of it.
pub fn underline(ui: &Ui, area: Rect, share: f64, color: Color32) {
    let size = vec2(area.width() * (share as f32).clamp(0.0, 1.0), 2.0);
    if size.x > 0.0 {
        let corner = area.left_bottom() - vec2(0.0, size.y);
        ui.painter().rect_filled(Rect::from_min_size(corner, size), 0.0, color);
    }
}

/// A part of `ui` that nothing is drawn outside of.
pub fn region(ui: &mut Ui, name: &str, area: Rect) -> Ui {
    let layout = egui::Layout::top_down(egui::Align::Min);
    let mut child = ui.new_child(UiBuilder::new().id_salt(name).max_rect(area).layout(layout));
    child.shrink_clip_rect(area);
    child
}

/// Takes a side of `area`, or its bottom on an upright screen, for a sheet with a title. Returns
/// whether the sheet stays open.
pub fn sheet(ui: &mut Ui, area: &mut Rect, title: &str, contents: impl FnOnce(&mut Ui)) -> bool {
    let taken;
    if area.width() > area.height() {
        let width = (area.width() * 0.36).clamp(226.0, 400.0);
        (*area, taken) = area.split_left_right_at_x((area.right() - width).max(area.left() + 4.0));
        area.max.x -= 3.0;
    } else {
        (*area, taken) = area.split_top_bottom_at_fraction(0.5);
    }
    ui.painter().rect_filled(taken, 3.0, theme::SHEET);
    let mut ui = region(ui, "sheet", taken.shrink(4.0));
    let closes = ui.horizontal(|ui| {
        let closes = sign_button(ui, "×", "Close");
        let room = (ui.available_width() / theme::BODY_ADVANCE_PT) as usize;
        ui.colored_label(theme::TEXT, format::elided(title, room));
        closes
    });
    scroll([false, true], title).show(&mut ui, contents);
    !closes.inner
}

/// A table's heading, and how many characters its cells need. The first takes the room left over.
pub type Column<'a> = (&'a str, usize);

pub struct Table {
    /// The right edge of each column, from the table's left.
    edges_pt: Vec<f32>,
    /// The most characters that a figure of each column has had.
    widest: RefCell<Vec<usize>>,
}

/// The column that a table is sorted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order {
    pub column: usize,
    pub is_reversed: bool,
}

impl Order {
    pub const fn by(column: usize) -> Self {
        Self { column, is_reversed: false }
    }

    /// Names go from A to Z and figures from the highest down. Missing figures come last.
    pub fn compare(
        self,
        a: (&str, &[Option<f64>]),
        b: (&str, &[Option<f64>]),
    ) -> std::cmp::Ordering {
        let figure = |row: &[Option<f64>]| *row.get(self.column.checked_sub(1)?)?;
        let ordering = match (figure(a.1), figure(b.1)) {
            (Some(a), Some(b)) => b.total_cmp(&a),
            (None, None) => a.0.to_lowercase().cmp(&b.0.to_lowercase()),
            (a, b) => return b.is_some().cmp(&a.is_some()),
        };
        if self.is_reversed { ordering.reverse() } else { ordering }
    }
}

impl Table {
    /// The headings stay in sight, and sort the table if it has an `order`.
    pub fn show(
        ui: &mut Ui,
        columns: &[Column<'_>],
        mut order: Option<&mut Order>,
        rows: impl FnOnce(&mut Ui, &Self),
    ) {
        const WIDEST_NAME_PT: f32 = 340.0;
        const NARROWEST_NAME_PT: f32 = 70.0;
        let (sign, id) = (usize::from(order.is_some()), ui.scope_id().with(columns[0].0));
        let mut widest: Vec<usize> = ui.data(|it| it.get_temp(id)).unwrap_or_default();
        widest.resize(columns.len(), 0);
        let widths_pt =
            Vec::from_iter(columns.iter().zip(&widest).map(|((title, cells), widest)| {
                text_width_pt((format::columns(title) + sign).max(*cells).max(*widest))
                    + COLUMN_GAP_PT
            }));
        let spare_pt = ui.available_width() - PADDING_PT - widths_pt.iter().sum::<f32>();
        // The names give way before any figure does.
        let mut edge_pt = spare_pt
            .clamp((NARROWEST_NAME_PT - widths_pt[0]).min(0.0), WIDEST_NAME_PT - widths_pt[0]);
        let is_too_wide = spare_pt < edge_pt;
        let gap_pt = ((spare_pt - edge_pt) / columns.len() as f32).clamp(0.0, 24.0);
        let edges = widths_pt.iter().map(|width_pt| {
            edge_pt += width_pt + gap_pt;
            edge_pt
        });
        let table = Self { edges_pt: edges.collect(), widest: widest.clone().into() };
        scroll([is_too_wide, false], columns[0].0).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            let (row, _) = ui.allocate_exact_size(table.row_size(ui), Sense::hover());
            for (index, (title, _)) in columns.iter().enumerate() {
                let mut sign = "";
                if let Some(order) = order.as_deref_mut() {
                    let id = ui.scope_id().with(("heading", index));
                    let response = ui.interact(table.cell(row, index), id, Sense::click());
                    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, title));
                    if response.clicked() {
                        let is_reversed = *order == Order::by(index);
                        *order = Order { column: index, is_reversed };
                        ui.ctx().request_repaint();
                    }
                    if order.column == index {
                        sign = if order.is_reversed == (index == 0) { "↓" } else { "↑" };
                    }
                }
                let color = if sign.is_empty() { theme::FAINT } else { theme::TEXT };
                table.write(ui, row, index, &format!("{sign}{title}"), color);
            }
            scroll([false, true], "rows").show(ui, |ui| rows(ui, &table));
        });
        if *table.widest.borrow() != widest {
            ui.data_mut(|it| it.insert_temp(id, table.widest.take()));
            ui.ctx().request_repaint();
        }
    }

    fn row_size(&self, ui: &Ui) -> egui::Vec2 {
        let width = self.edges_pt.last().map_or(0.0, |edge| edge + PADDING_PT - 0.5);
        vec2(width.max(ui.available_width()), ROW_PT)
    }

    pub fn cell(&self, row: Rect, column: usize) -> Rect {
        let left = column.checked_sub(1).map_or(0.0, |before| self.edges_pt[before]);
        row.with_min_x(row.left() + left).with_max_x(row.left() + self.edges_pt[column])
    }

    fn write(&self, ui: &Ui, row: Rect, column: usize, text: &str, color: Color32) {
        let cell = self.cell(row, column);
        let text = format::elided(text, ((cell.width() - 4.0) / theme::BODY_ADVANCE_PT) as usize);
        let (left_pt, seen) =
            (cell.right() - text_width_pt(format::columns(&text)), ui.clip_rect());
        // Part of a number, at the edge of a table that scrolls, would pass for another number.
        let cut_at =
            |edge_pt: f32| column > 0 && (left_pt + 1.0..cell.right() - 1.0).contains(&edge_pt);
        for (edge_pt, align) in
            [(seen.left(), Align2::LEFT_CENTER), (seen.right(), Align2::RIGHT_CENTER)]
        {
            if cut_at(edge_pt) {
                ui.painter().text(
                    egui::pos2(edge_pt, cell.center().y),
                    align,
                    "…",
                    theme::BODY,
                    theme::FAINT,
                );
                return;
            }
        }
        let (at, align) = match column {
            0 => (cell.left_center() + vec2(3.0, 0.0), Align2::LEFT_CENTER),
            _ => (cell.right_center(), Align2::RIGHT_CENTER),
        };
        ui.painter().text(at, align, text, theme::BODY, color);
    }

    /// Adds a row. `None` if it is out of sight, and then `cells` is not called.
    pub fn row(
        &self,
        ui: &mut Ui,
        is_chosen: bool,
        cells: impl FnOnce() -> Vec<String>,
    ) -> Option<Response> {
        let (row, response) = ui.allocate_exact_size(self.row_size(ui), Sense::click());
        if !ui.is_rect_visible(row) {
            return None;
        }
        let cells = cells();
        response.widget_info(|| WidgetInfo::labeled(Role::Row, true, cells.join(" | ").trim()));
        if is_chosen || response.hovered() {
            let fill = if is_chosen { theme::CHOSEN } else { theme::TRACK };
            ui.painter().rect_filled(row, 0.0, fill);
        }
        ui.painter().hline(row.x_range(), row.top(), (1.0 / ui.pixels_per_point(), theme::TRACK));
        for (column, text) in cells.iter().enumerate() {
            if let (1.., Some(widest)) = (column, self.widest.borrow_mut().get_mut(column)) {
                *widest = format::columns(text).min(WIDEST_FIGURE).max(*widest);
            }
            self.write(ui, row, column, text, if column == 0 { theme::LABEL } else { theme::TEXT });
        }
        Some(response)
    }
}
