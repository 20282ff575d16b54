//! The small panel. Rows without data take no room, and the last rows give way on a low screen.

use egui::emath::GuiRounding as _;
use egui::{Align2, Color32, FontId, Mesh, Painter, Rect, Sense, Shape, Ui, Vec2, pos2, vec2};
use tilescope_sampler::analysis::{Bound, Cause, Figures, LoadScope};
use tilescope_sampler::clock::SECOND_NS;
use tilescope_sampler::diagnostics::printable;
use tilescope_sampler::display::{Taking, View};
use tilescope_sampler::model::{Request, Status};

use super::format::{self, short, short_or_dash};
use super::scene::Scene;
use super::shared::Action;
use super::{frame_graph, theme};
use crate::history::History;
use crate::layout::HUD_WIDTH_PT;

const PADDING_PT: f32 = 8.0;
const ROW_PT: f32 = 15.0;
const MAX_BLOCKS: usize = 6;
const MAX_COUNTERS: usize = 4;
/// The device's load is shown too when it is this many points above the app's.
const NOTABLE_DIFFERENCE_PCT: f64 = 2.0;
const NOTABLE_IDLE_PCT: f64 = 5.0;

/// Hands out rows from the top down.
struct Rows<'a> {
    painter: &'a Painter,
    free: Rect,
}

impl Rows<'_> {
    fn next(&mut self, height_pt: f32) -> Option<Rect> {
        (self.free.height() >= height_pt).then(|| {
            let row = self.free.with_max_y(self.free.top() + height_pt);
            self.free.min.y = row.bottom();
            row
        })
    }

    fn left(&self, row: Rect, text: impl ToString, font: FontId, color: Color32) -> Rect {
        self.painter.text(row.left_center(), Align2::LEFT_CENTER, text, font, color)
    }

    fn right(&self, row: Rect, text: impl ToString, font: FontId, color: Color32) -> Rect {
        self.painter.text(row.right_center(), Align2::RIGHT_CENTER, text, font, color)
    }

    /// Two triangles, where a rectangle with smooth edges is ten.
    fn fill(&self, area: Rect, color: Color32) {
        let mut mesh = Mesh::default();
        mesh.add_colored_rect(area.round_to_pixels(self.painter.pixels_per_point()), color);
        self.painter.add(mesh);
    }

    /// A whole row of text, cut to fit.
    fn line(&mut self, text: &str, color: Color32) {
        if let Some(row) = self.next(ROW_PT) {
            self.left(
                row,
                format::elided(text, (row.width() / theme::SMALL_ADVANCE_PT) as usize),
                theme::SMALL,
                color,
            );
        }
    }
}

pub(super) fn show(
    ui: &mut Ui,
    Scene { history, surface, figures, .. }: Scene<'_>,
    pinned: &[(String, String)],
    taking: Option<Taking>,
    actions: &mut Vec<Action>,
) -> Vec2 {
    let room = Rect::from_min_size(ui.max_rect().min, vec2(HUD_WIDTH_PT, ui.max_rect().height()));
    let painter = ui.painter();
    let background = painter.add(Shape::Noop);
    let mut rows = Rows { painter, free: room.shrink2(vec2(PADDING_PT, 4.0)) };
    let mut tappable = |area: Rect, name: &str, action: Action| {
        let response = ui.interact(area, ui.scope_id().with(name), Sense::click());
        response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Button, true, name));
        actions.extend(response.clicked().then_some(action));
        if response.hovered() { theme::TEXT } else { theme::FAINT }
    };

    if let Some(row) = rows.next(26.0) {
        let more = tappable(row.expand(4.0), "Open the full view", Action::Show(View::Full));
        headline(&rows, row, figures);
        if matches!(taking, None | Some(Taking::Hud)) {
            rows.right(row, "›", theme::LARGE, more);
        }
    }
    if let Some(row) = rows.next(34.0) {
        frame_graph::show(painter, row, history, surface);
    }
    if let Some(row) = rows.next(ROW_PT + 3.0) {
        let window = &figures.active_window;
        let (p99, max) = (short_or_dash(window.p99_ms), short_or_dash(window.max_ms));
        let text =
            format!("p99 {p99:>4}  max {max:>4} ms  in {}", format::duration(window.seconds));
        rows.left(row, text, theme::SMALL, theme::LABEL);
        let button = row.with_min_x(row.right() - 44.0).expand(6.0);
        // Only what answers a tap may look like a button.
        let (label, color) = match taking {
            None => ("reset", tappable(button, "Reset", Action::Ask(Request::ResetStatistics))),
            Some(Taking::Full) => ("hold ›", theme::FAINT),
            Some(Taking::Hud | Taking::Off) => ("", theme::FAINT),
        };
        rows.right(row, label, theme::SMALL, color);
    }
    loads(&mut rows, figures);
    // The footer says what the loads are, so it keeps its place.
    rows.free.max.y -= ROW_PT;
    verdict(&mut rows, figures);
    explanation(&mut rows, history);
    if figures.dropped_events > 0 {
        let count = format::quantity(figures.dropped_events as f64, "");
        rows.line(&format!("{count} events lost"), theme::WARNING);
    }
    for (name, value) in pinned {
        pinned_row(&mut rows, name, value);
    }
    blocks(&mut rows, figures);
    counters(&mut rows, figures);
    if let Some(mark) = history.marks.back()
        && mark.time_ns.saturating_add(frame_graph::SPAN_NS) > history.now_ns()
    {
        rows.line(&format!("│ {}", mark.text), theme::MARK);
    }
    rows.free.max.y += ROW_PT;
    footer(&mut rows, figures);

    let used = room.with_max_y(rows.free.top() + 4.0);
    painter.set(background, Shape::rect_filled(used, 5.0, theme::PANEL));
    used.size()
}

fn headline(rows: &Rows<'_>, row: Rect, figures: &Figures) {
    let is_idle = figures.idle_pct > 0.0 && figures.active_fps.is_none();
    let rate = if is_idle { "idle".into() } else { short_or_dash(figures.active_fps) };
    let rate = rows.left(row, format!("{rate:>4}"), theme::LARGE, theme::TEXT);
    // Lowered to share the large figure's baseline.
    let row = row.translate(vec2(0.0, 2.0));
    if !is_idle {
        rows.left(row.with_min_x(rate.right() + 4.0), "FPS", theme::BODY, theme::LABEL);
        let frame_ms = figures.active_fps.filter(|fps| *fps > 0.0).map(|fps| 1e3 / fps);
        let frame_time = format!("{} ms", short_or_dash(frame_ms));
        rows.right(row.with_max_x(row.left() + 148.0), frame_time, theme::BODY, theme::TEXT);
    }
    rows.left(row.with_min_x(row.right() - 98.0), "1% low", theme::BODY, theme::LABEL);
    let low = short_or_dash(figures.active_window.low_1pct_fps);
    rows.right(row.with_max_x(row.right() - 20.0), low, theme::BODY, theme::TEXT);
}

fn loads(rows: &mut Rows<'_>, figures: &Figures) {
    let (own, device) = (figures.load_pct, figures.device_load_pct);
    let is_split = own.renderer.or(own.tiler).is_some();
    for (label, color, load_pct, device_pct) in [
        ("Renderer", theme::RENDERER, own.renderer, device.renderer),
        ("Tiler", theme::TILER, own.tiler, device.tiler),
        ("GPU", theme::GPU, own.gpu.filter(|_| !is_split), device.gpu),
        ("CPU", theme::CPU, figures.render_thread_cpu_pct, None),
    ] {
        let Some(load_pct) = load_pct else { continue };
        let Some(row) = rows.next(ROW_PT) else { return };
        rows.left(row, label, theme::BODY, theme::LABEL);
        let mut track = row
            .with_min_x(row.left() + 60.0)
            .with_max_x(row.right() - 96.0)
            .shrink2(vec2(0.0, 3.5));
        let device_pct = device_pct.filter(|pct| *pct >= load_pct + NOTABLE_DIFFERENCE_PCT);
        if let Some(pct) = device_pct {
            let text = rows.right(track, format!("all {pct:>3.0}"), theme::SMALL, theme::FAINT);
            track.max.x = text.left() - 4.0;
        }
        let bar = |pct: f64| {
            track.with_max_x(track.left() + track.width() * (pct / 100.0).min(1.0) as f32)
        };
        rows.fill(track, theme::TRACK);
        rows.fill(bar(device_pct.unwrap_or(0.0)), color.gamma_multiply(0.35));
        rows.fill(bar(load_pct), color);
        rows.right(
            row.with_max_x(row.right() - 57.0),
            format!("{load_pct:.0} %"),
            theme::BODY,
            theme::TEXT,
        );
        // A device's load is not all spent on this app's frames.
        let is_own = figures.load_scope == LoadScope::Process || label == "CPU";
        if let Some(frame_ms) = figures.frame_ms.filter(|_| is_own) {
            rows.right(
                row,
                format!("{} ms", short(frame_ms * load_pct / 100.0)),
                theme::BODY,
                theme::LABEL,
            );
        }
    }
}

/// What limits the frame and, on a row of its own, the hitches that cost most time.
fn verdict(rows: &mut Rows<'_>, figures: &Figures) {
    let color = theme::of_bound(figures.bound);
    let more = match (figures.headroom_pct, figures.bound_detail.as_str()) {
        (Some(pct), _) => format!(", {pct:.0} % headroom"),
        (None, "") => String::new(),
        (None, block) => format!(", in {block}"),
    };
    let subject = if figures.bound == Bound::Unknown { "Limit " } else { "" };
    let idle =
        (figures.idle_pct >= NOTABLE_IDLE_PCT).then(|| format!(", idle {:.0} %", figures.idle_pct));
    rows.line(&format!("{subject}{}{}{more}", figures.bound, idle.unwrap_or_default()), color);
    let Some(main) = figures.hitches.first() else { return };
    let all: u64 = figures.hitches.iter().map(|group| group.count).sum();
    let count = match main.count {
        _ if all == 1 => "1 hitch".into(),
        count if count == all => format!("{all} hitches"),
        count => format!("{count} of {all} hitches"),
    };
    let period = main.period_s.map(|seconds| format!(" every {} s", short(seconds)));
    let culprit = match (main.cause, main.detail.as_str()) {
        (Cause::Unknown | Cause::Gpu, _) | (_, "") => main.cause.to_string(),
        (_, detail) => detail.into(),
    };
    // The period is the first thing to give way.
    let period = period.filter(|it| count.len() + it.len() + culprit.len() <= 41);
    rows.line(&format!("{count}{}: {culprit}", period.unwrap_or_default()), theme::WARNING);
    if let (Some(function), Some(share_pct)) =
        (&main.culprit.function, main.culprit.function_share_pct)
    {
        // The end of a long name says more than its namespace.
        let short_name =
            function.rsplit("::").next().filter(|_| function.len() > 22 && !function.contains('<'));
        let thread = main.culprit.thread.as_ref().map(|name| format!(", on {name}"));
        let name = format::elided(short_name.unwrap_or(function), 24);
        rows.line(
            &format!("in {name} ({share_pct:.0} %){}", thread.unwrap_or_default()),
            theme::WARNING,
        );
    }
}

/// The sentence of one that has just ended, for a user who cannot open the Frame panel.
fn explanation(rows: &mut Rows<'_>, history: &History) {
    const SHOWN_NS: u64 = 20 * SECOND_NS;
    let is_new = history.now_ns() < history.explained_ns.saturating_add(SHOWN_NS);
    let latest = history.catalog.explanation.as_ref();
    let Some(it) =
        latest.filter(|it| is_new && ![Status::Running, Status::Cancelled].contains(&it.status))
    else {
        return;
    };
    let text = rows.painter.layout(
        printable(&it.sentence),
        theme::SMALL,
        theme::RENDERER,
        rows.free.width(),
    );
    if let Some(row) = rows.next(text.size().y + 3.0) {
        rows.painter.galley(row.min + vec2(0.0, 1.5), text, theme::RENDERER);
    }
}

/// Names and values in two columns, each with an optional share of the frame drawn under it.
fn cells(rows: &mut Rows<'_>, cells: &[(&str, String, Option<f64>)]) {
    const GAP_PT: f32 = 12.0;
    if !cells.is_empty() {
        rows.next(3.0);
    }
    for pair in cells.chunks(2) {
        let Some(row) = rows.next(ROW_PT + 1.0) else { return };
        let width = (row.width() - GAP_PT) / 2.0;
        for (left, (name, value, share)) in [row.left(), row.right() - width].into_iter().zip(pair)
        {
            let cell = Rect::from_min_size(pos2(left, row.top()), vec2(width, ROW_PT - 1.0));
            let value = rows.right(cell, format::elided(value, 13), theme::BODY, theme::TEXT);
            let characters = ((value.left() - left) / theme::BODY_ADVANCE_PT - 0.5) as usize;
            rows.left(cell, format::elided(name, characters), theme::BODY, theme::LABEL);
            if let Some(share) = share {
                let line =
                    |share: f32| Rect::from_min_size(cell.left_bottom(), vec2(width * share, 1.5));
                rows.fill(line(1.0), theme::TRACK);
                rows.fill(line(share.min(1.0) as f32), theme::CPU);
            }
        }
    }
}

fn pinned_row(rows: &mut Rows<'_>, name: &str, value: &str) {
    let Some(row) = rows.next(ROW_PT) else { return };
    let value = rows.right(row, format::elided(value, 20), theme::BODY, theme::TEXT);
    let characters = ((value.left() - row.left()) / theme::BODY_ADVANCE_PT - 0.5) as usize;
    rows.left(row, format::elided(name, characters), theme::BODY, theme::LABEL);
}

/// The dearest blocks, in a fixed order so that they do not swap places.
fn blocks(rows: &mut Rows<'_>, figures: &Figures) {
    let timed =
        figures.blocks.iter().filter_map(|block| Some((block.name.as_str(), block.ms_per_frame?)));
    let mut timed: Vec<_> = timed.enumerate().collect();
    timed.sort_by(|(_, a), (_, b)| b.1.total_cmp(&a.1));
    timed.truncate(MAX_BLOCKS);
    timed.sort_by_key(|(order, _)| *order);
    let cell =
        |(_, (name, ms))| (name, format!("{} ms", short(ms)), figures.frame_ms.map(|all| ms / all));
    cells(rows, &timed.into_iter().map(cell).collect::<Vec<_>>());
}

fn counters(rows: &mut Rows<'_>, figures: &Figures) {
    let own = figures.counters.iter().filter(|counter| counter.source == "app").take(MAX_COUNTERS);
    let own = own.map(|counter| {
        let value =
            counter.value.map_or("–".into(), |value| format::quantity(value, &counter.unit));
        (counter.name.as_str(), value, None)
    });
    cells(rows, &own.collect::<Vec<_>>());
}

fn footer(rows: &mut Rows<'_>, figures: &Figures) {
    let Some(row) = rows.next(ROW_PT) else { return };
    let loads = figures.load_pct;
    let about_loads = match figures.load_scope {
        _ if loads.renderer.or(loads.tiler).or(loads.gpu).is_none() => "no GPU load source",
        _ if figures.software_renderer => "software renderer",
        LoadScope::Device => "load of the whole GPU",
        _ => "load of this process",
    };
    rows.left(row, about_loads, theme::SMALL, theme::FAINT);
    let cost = format!("overlay {} ms", short_or_dash(figures.overlay_ms));
    rows.right(row, cost, theme::SMALL, theme::FAINT);
}
