//! The ruler and the lanes: their drawing, and the gestures on them.

use egui::{Align2, Mesh, Pos2, Rangef, Rect, Response, Role, Sense, Ui, WidgetInfo, pos2, vec2};

use super::axis::Axis;
use super::details::{self, Facts};
use super::notes;
use super::rows::{Content, Row};
use super::spans::{self, Brush};
use super::{Timeline, overview};
use crate::ui::scene::Scene;
use crate::ui::selection::{Found, Note, Selection};
use crate::ui::shared::Shared;
use crate::ui::{format, theme, widgets};

const RULER_PT: f32 = 18.0;
const STRIP_PT: f32 = 14.0;
const ROW_GAP_PT: f32 = 3.0;
/// How far a finger may miss a thin span.
const REACH_PT: f32 = 8.0;

fn take_top(area: &mut Rect, height_pt: f32) -> Rect {
    let (top, rest) = area.split_top_bottom_at_y((area.top() + height_pt).min(area.bottom()));
    *area = rest;
    top
}

fn surface(ui: &Ui, area: Rect, name: &str) -> Response {
    let response = ui.interact(area, ui.scope_id().with(name), Sense::click_and_drag());
    response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, name));
    response
}

fn level_range(y: Rangef, index: usize, levels: usize, rises: bool) -> Rangef {
    let height = y.span() / levels as f32;
    let top = y.min + height * if rises { levels - 1 - index } else { index } as f32;
    Rangef::new(top, top + height - f32::from(levels > 1))
}

/// The place of each of a row's levels. A queue grows upwards.
fn levels(row: &Row, y: Rangef) -> impl Iterator<Item = (crate::history::LaneKey, usize, Rangef)> {
    let spans = match row.content {
        Content::Spans { lane, levels } => Some((lane, levels)),
        Content::Graph { .. } => None,
    };
    spans.into_iter().flat_map(move |(lane, levels)| {
        let rises = matches!(lane, crate::history::LaneKey::Queue(..));
        (0..levels).map(move |index| (lane, index, level_range(y, index, levels, rises)))
    })
}

impl Timeline {
    pub(super) fn plot(
        &mut self,
        ui: &Ui,
        mut area: Rect,
        rows: &[Row],
        scene: Scene<'_>,
        shared: &mut Shared,
    ) {
        let is_roomy = area.height() > 400.0;
        let longest = rows.iter().map(|row| format::columns(&row.title)).max().unwrap_or(0);
        let most_pt = (area.width() * 0.18).clamp(58.0, 160.0);
        let gutter_pt =
            (longest as f32 * theme::SMALL_ADVANCE_PT + 10.0).clamp(58.0, most_pt).round();
        let x =
            Rangef::new(area.left() + gutter_pt, area.right().max(area.left() + gutter_pt + 1.0));
        let overview = take_top(&mut area, if is_roomy { 32.0 } else { 18.0 });
        take_top(&mut area, 2.0);
        let (whole, ruler) = (area, take_top(&mut area, RULER_PT));
        let (below_ruler, strip) = (area, take_top(&mut area, STRIP_PT));

        let on_ruler = surface(ui, ruler.with_min_x(x.min), "Ruler");
        let on_lanes = surface(ui, below_ruler, "Lanes");
        self.steer(ui, &on_lanes, x, scene, shared);
        let axis = self.axis(x, ui.pixels_per_point(), scene, shared);
        if let Some(time_ns) = overview::show(ui, overview, scene, axis) {
            self.center_on(time_ns, scene, shared);
            ui.ctx().request_repaint();
        }
        if let Some(pointer) = on_ruler.interact_pointer_pos() {
            let anchor_ns = *self.anchor_ns.get_or_insert(axis.time_at(pointer.x));
            let time_ns = axis.time_at(x.clamp(pointer.x));
            let range_ns = anchor_ns.min(time_ns)..anchor_ns.max(time_ns);
            shared.pause(scene);
            shared.select_range((!on_ruler.clicked()).then_some(range_ns));
        }
        self.anchor_ns.take_if(|_| !on_ruler.is_pointer_button_down_on());

        let placed = self.place(rows, area);
        let notes = notes::in_view(scene, axis);
        let painter = ui.painter_at(whole.with_min_x(x.min));
        painter.rect_filled(ruler, 0.0, theme::SHEET);
        axis.rule(&painter, ruler, below_ruler.y_range(), scene.history.zero_ns);
        let length = format::time(axis.length_ns as u64);
        ui.painter().text(
            ruler.left_center() + vec2(6.0, 0.0),
            Align2::LEFT_CENTER,
            length,
            theme::SMALL,
            theme::FAINT,
        );
        self.draw_lanes(ui, area, &placed, axis, scene);
        let mut brush = self.brush(&painter, axis, scene);
        brush.notes(&notes, strip.y_range(), area.bottom());
        brush.finish();
        draw_range(&painter, axis, ruler, area.bottom(), shared);

        let target = |pointer: Pos2| match pointer.y < area.top() {
            _ if pointer.x < x.min => None,
            true => notes::at(&notes, axis, pointer.x).cloned().map(Selection::Note),
            false => target(&placed, &notes, axis, pointer, scene),
        };
        if on_lanes.clicked() {
            self.selection = on_lanes.interact_pointer_pos().and_then(target);
            self.shows_lanes = false;
            if self.selection.is_some() {
                shared.pause(scene);
            }
        } else if let Some(pointer) =
            on_lanes.hover_pos().filter(|_| !ui.input(|it| it.pointer.any_down()))
        {
            let hovered = target(pointer)
                .map(|it| (details::title(&it, scene), details::summary(&it, scene)));
            if let Some((title, facts)) =
                hovered.or_else(|| row_summary(&placed, axis, pointer, scene))
            {
                tooltip(ui, pointer, &title, &facts);
            }
        }
    }

    fn steer(
        &mut self,
        ui: &Ui,
        lanes: &Response,
        x: Rangef,
        scene: Scene<'_>,
        shared: &mut Shared,
    ) {
        let (touch, wheel, mut zoom, pointer) = ui.input(|it| {
            (it.multi_touch(), it.smooth_scroll_delta(), it.zoom_delta(), it.pointer.hover_pos())
        });
        let mut shift = touch.map_or(lanes.drag_delta(), |touch| touch.translation_delta);
        let Some(focus) = touch.map(|touch| touch.center_pos).or(pointer) else { return };
        if touch.is_none() && !lanes.hovered() && !lanes.dragged() {
            return;
        }
        if focus.x < x.min {
            shift.y += wheel.y;
        } else {
            zoom *= (wheel.y / 160.0).exp();
            shift.x += wheel.x;
        }
        self.scroll_pt -= shift.y;
        // Scrolling the lanes with an unsteady finger must not stop a live view.
        let travel =
            ui.input(|it| it.pointer.press_origin()).map_or(shift, |origin| focus - origin);
        if shift.x != 0.0
            && (shared.is_paused() || touch.is_none() && travel.x.abs() > travel.y.abs())
        {
            shared.pause(scene);
            self.end_ns -= f64::from(shift.x / x.span()) * self.length_ns;
        }
        if zoom != 1.0 {
            if !scene.is_live() {
                shared.pause(scene);
            }
            self.zoom(zoom.into(), ((x.max - focus.x) / x.span()).clamp(0.0, 1.0).into(), scene);
        }
    }

    /// The rows in sight, each with its place.
    fn place<'a>(&mut self, rows: &'a [Row], area: Rect) -> Vec<(&'a Row, Rangef)> {
        let total_pt =
            |stretch| rows.iter().map(|it| it.height_pt(stretch) + ROW_GAP_PT).sum::<f32>();
        let stretch =
            [1.5, 1.25].into_iter().find(|it| total_pt(*it) <= area.height()).unwrap_or(1.0);
        let mut top = 0.0;
        let placed = rows.iter().map(|row| {
            let y = Rangef::new(top, top + row.height_pt(stretch));
            top = y.max + ROW_GAP_PT;
            (row, y)
        });
        let mut placed: Vec<_> = placed.collect();
        if let Some(id) = self.row_to_reveal.take()
            && let Some((_, y)) = placed.iter().find(|(row, _)| row.id == id)
        {
            self.scroll_pt = self.scroll_pt.max(y.max - area.height()).min(y.min);
        }
        self.lanes_pt = top;
        self.scroll_pt = self.scroll_pt.min(top - area.height()).max(0.0);
        let offset = (area.top() - self.scroll_pt).round();
        placed.iter_mut().for_each(|(_, y)| *y = Rangef::new(y.min + offset, y.max + offset));
        placed.retain(|(_, y)| y.intersects(area.y_range()));
        placed
    }

    fn brush<'a>(&'a self, painter: &'a egui::Painter, axis: Axis, scene: Scene<'a>) -> Brush<'a> {
        Brush {
            painter,
            scene,
            axis,
            search: self.search.as_ref(),
            mesh: Mesh::default(),
            labels: Vec::new(),
        }
    }

    fn draw_lanes(
        &self,
        ui: &Ui,
        area: Rect,
        placed: &[(&Row, Rangef)],
        axis: Axis,
        scene: Scene<'_>,
    ) {
        let (titles, painter) = (ui.painter_at(area), ui.painter_at(area.with_min_x(axis.x.min)));
        let (mut brush, records, mut outline) =
            (self.brush(&painter, axis, scene), scene.records, None);
        for (row, y) in placed {
            draw_title(ui, &titles, Rect::from_x_y_ranges(area.left()..=axis.x.min - 2.0, *y), row);
            brush.fill(Rect::from_x_y_ranges(axis.x, *y), theme::LANE);
            if let Content::Graph { formula, unit } = &row.content {
                brush.graph(formula, unit, row.color, *y);
            } else if records.has_forgotten || records.start_ns > scene.history.zero_ns {
                let forgotten = axis.band(0, records.spans_start_ns, *y);
                if brush.room(forgotten) >= 8 {
                    brush.label(forgotten, "not kept", theme::FRAME);
                }
            }
            for (lane, index, y) in levels(row, *y).filter(|it| it.2.intersects(area.y_range())) {
                let level = &records.lanes[&lane][index];
                brush.level(lane, level, y);
                if let Some(Selection::Span(found)) = &self.selection
                    && found.lane == lane
                    && level
                        .touching(found.item.end_ns, found.item.end_ns)
                        .any(|it| it.span == found.item.span)
                {
                    outline = Some(axis.band(found.item.start_ns, found.item.end_ns, y));
                }
            }
        }
        if placed.is_empty() {
            brush.label(area, "No lanes. The Sources panel says what is read.", theme::FAINT);
        }
        brush.finish();
        if let Some(outline) = outline {
            painter.rect_stroke(outline, 0.0, (2.0, theme::TEXT), egui::StrokeKind::Outside);
        }
        if self.lanes_pt > area.height() + ROW_GAP_PT {
            let scale = area.height() / self.lanes_pt;
            let corner = pos2(area.right() - 3.0, area.top() + self.scroll_pt * scale);
            titles.rect_filled(
                Rect::from_min_size(corner, vec2(3.0, area.height() * scale)),
                1.5,
                theme::LABEL,
            );
        }
    }
}

fn draw_title(ui: &Ui, painter: &egui::Painter, area: Rect, row: &Row) {
    let response =
        ui.interact(area, ui.scope_id().with(("title", area.top() as i32)), Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::RowHeader, true, &row.title));
    painter.rect_filled(area.with_max_x(area.left() + 2.0), 0.0, row.color);
    let room = ((area.width() - 5.0) / theme::SMALL_ADVANCE_PT) as usize;
    // A title that does not fit on one line is cut in its first word, since its last tells most.
    let (first, rest) = row.title.split_once(' ').unwrap_or((&row.title, ""));
    let text = match room.saturating_sub(format::columns(rest) + 1) {
        _ if format::columns(&row.title) <= room || rest.is_empty() => {
            format::elided(&row.title, room)
        }
        _ if area.height() >= 22.0 => {
            format!("{}\n{}", format::elided(first, room), format::elided(rest, room))
        }
        left @ 3.. => format!("{} {}", format::elided(first, left), format::elided(rest, room)),
        _ => format::elided(&format!("…{rest}"), room),
    };
    painter.text(
        area.left_center() + vec2(5.0, 0.0),
        Align2::LEFT_CENTER,
        text,
        theme::SMALL,
        theme::LABEL,
    );
}

fn draw_range(painter: &egui::Painter, axis: Axis, ruler: Rect, bottom: f32, shared: &Shared) {
    let Some(range_ns) = &shared.selected_ns else { return };
    let band = axis.band(range_ns.start, range_ns.end, Rangef::new(ruler.top(), bottom));
    painter.rect_filled(band, 0.0, theme::RENDERER.gamma_multiply(0.14));
    let head = band.with_max_y(ruler.bottom());
    if head.intersects(painter.clip_rect()) {
        let length = painter.layout_no_wrap(
            format::time(range_ns.end - range_ns.start),
            theme::SMALL,
            theme::TEXT,
        );
        let area = Rect::from_center_size(head.center(), length.size());
        painter.rect_filled(head.union(area.expand(2.0)), 0.0, theme::CHOSEN);
        painter.galley(area.min, length, theme::TEXT);
    }
}

fn target(
    placed: &[(&Row, Rangef)],
    notes: &[Note],
    axis: Axis,
    pointer: Pos2,
    scene: Scene<'_>,
) -> Option<Selection> {
    let mut levels = placed.iter().flat_map(|(row, y)| levels(row, *y));
    let span = levels.find(|(.., y)| y.expand(ROW_GAP_PT / 2.0).contains(pointer.y)).and_then(
        |(lane, index, _)| {
            let item =
                spans::nearest(&scene.records.lanes[&lane][index], axis, pointer.x, REACH_PT)?;
            Some(Selection::Span(Found { lane, item }))
        },
    );
    let is_under = |it: &&Note| {
        axis.band(it.start_ns, it.end_ns, axis.x).x_range().expand(2.0).contains(pointer.x)
    };
    span.or_else(|| notes.iter().rfind(is_under).cloned().map(Selection::Note))
}

/// A graph's value under the pointer, or the whole of a title.
fn row_summary(
    placed: &[(&Row, Rangef)],
    axis: Axis,
    pointer: Pos2,
    scene: Scene<'_>,
) -> Option<(String, Facts)> {
    let (row, _) = placed.iter().find(|(_, y)| y.contains(pointer.y))?;
    if pointer.x < axis.x.min {
        return Some((row.title.clone(), Vec::new()));
    }
    let Content::Graph { formula: Ok(formula), unit } = &row.content else { return None };
    let time_ns = axis.time_at(pointer.x);
    let spread = formula.spread(
        scene.samples(),
        time_ns,
        axis.time_at(pointer.x + 1.0).max(time_ns.saturating_add(1)),
    );
    let figures = [("Mean", spread.mean()), ("Min", spread.min), ("Max", spread.max)];
    let shown = figures.into_iter().take(if spread.min < spread.max { 3 } else { 1 });
    Some((
        row.title.clone(),
        shown.map(|(name, it)| (name.into(), format::compact(it, unit))).collect(),
    ))
}

fn tooltip(ui: &Ui, pointer: Pos2, title: &str, facts: &Facts) {
    // It opens towards the middle of the screen, so that it never covers the pointer.
    let middle = ui.clip_rect().center();
    let (pivot, offset) = match pointer.x > middle.x {
        true => (Align2::RIGHT_TOP, vec2(-14.0, 8.0)),
        false => (Align2::LEFT_TOP, vec2(14.0, 8.0)),
    };
    let area = egui::Area::new(ui.scope_id().with("tooltip")).order(egui::Order::Tooltip);
    area.interactable(false).fade_in(false).pivot(pivot).fixed_pos(pointer + offset).show(
        ui.ctx(),
        |ui| {
            let frame = egui::Frame::NONE.fill(theme::SHEET).stroke((1.0, theme::FRAME));
            frame.corner_radius(3.0).inner_margin(5.0).show(ui, |ui| {
                ui.set_max_width((middle.x - 24.0).min(340.0));
                ui.spacing_mut().item_spacing.y = 1.0;
                widgets::paragraph(ui, title, theme::TEXT);
                widgets::facts(ui, facts);
            });
        },
    );
}
