//! Frame times over the last seconds. A column shows its longest frame, so no spike is lost.

use egui::{Align2, Mesh, Painter, Rect, pos2};
use tilescope_sampler::clock::{MILLISECOND_NS, to_ms};
use tilescope_sampler::model::{EventKind, Frame};

use super::{format, theme};
use crate::history::History;

const COLUMNS: u64 = 132;
const COLUMN_NS: u64 = 40 * MILLISECOND_NS;
pub const SPAN_NS: u64 = COLUMNS * COLUMN_NS;
const DEFAULT_BUDGET_NS: u64 = 16_666_667;

/// The longest frame in each column, oldest first; 0 where there is none, or the app rested.
fn longest_frames_ns(
    history: &History,
    surface: Option<u32>,
    start_ns: u64,
) -> [u64; COLUMNS as usize] {
    let mut longest_ns = [0; COLUMNS as usize];
    let column =
        |time_ns: u64| (time_ns.saturating_sub(start_ns) / COLUMN_NS).min(COLUMNS - 1) as usize;
    let frames = history.frames_since(start_ns).filter(|frame| Some(frame.surface) == surface);
    // A rest is sampled only in a frame of over 12 ms, which spares a fast app the search.
    let has_rested = |it: &&Frame| {
        it.duration_ns > 12 * MILLISECOND_NS
            && history.rested_frames.contains(&(it.surface, it.end_ns))
    };
    for frame in frames.filter(|frame| !has_rested(frame)) {
        for slot in &mut longest_ns[column(frame.start_ns())..=column(frame.end_ns)] {
            *slot = frame.duration_ns.max(*slot);
        }
    }
    longest_ns
}

pub fn show(painter: &Painter, rect: Rect, history: &History, surface: Option<u32>) {
    // Columns are fixed in time, so that their heights do not shimmer as the graph moves.
    let start_ns = history.now_ns().next_multiple_of(COLUMN_NS).saturating_sub(SPAN_NS);
    let longest_ns = longest_frames_ns(history, surface, start_ns);
    let stated_ns = history.catalog.origin.budget_ns;
    let budget_ns = if stated_ns > 0 { stated_ns } else { DEFAULT_BUDGET_NS };
    let mut sorted_ns: Vec<_> = longest_ns.into_iter().filter(|ns| *ns > 0).collect();
    sorted_ns.sort_unstable();
    let usual_ns = sorted_ns.get(sorted_ns.len() / 2).map_or(budget_ns, |ns| budget_ns.max(*ns));
    // Whole budgets, so that the scale seldom changes.
    let top_ns = (usual_ns as f32 * 1.8 / budget_ns as f32).ceil() * budget_ns as f32;

    let snap = |pt: f32| (pt * painter.pixels_per_point()).round() / painter.pixels_per_point();
    let x = |time_ns: u64| {
        let share = (time_ns.saturating_sub(start_ns) as f32 / SPAN_NS as f32).min(1.0);
        snap(rect.left() + rect.width() * share)
    };
    let y = |ns: u64| {
        snap(rect.bottom() - (rect.height() * ns as f32 / top_ns).clamp(1.0, rect.height()))
    };
    let band = |left: f32, right: f32, top: f32| {
        Rect::from_min_max(pos2(left, top), pos2(right, snap(rect.bottom())))
    };

    let mut mesh = Mesh::default();
    mesh.add_colored_rect(band(x(0), x(u64::MAX), snap(rect.top())), theme::TRACK);
    let losses =
        history.events.iter().filter(|it| it.kind == EventKind::DataLoss && it.end_ns >= start_ns);
    for loss in losses.take(COLUMNS as usize) {
        let area = band(x(loss.start_ns), x(loss.end_ns) + 1.0, snap(rect.top()));
        mesh.add_colored_rect(area, theme::DATA_LOSS.gamma_multiply(0.35));
    }
    let columns = longest_ns.map(|ns| {
        let is_slow = ns as f32 > 1.5 * usual_ns as f32;
        (ns > 0).then(|| (y(ns), if is_slow { theme::SLOW_FRAME } else { theme::FRAME }))
    });
    // Neighbours that look the same are one bar, as the render thread pays for each triangle.
    let mut left_ns = start_ns;
    for alike in columns.chunk_by(PartialEq::eq) {
        let right_ns = left_ns + alike.len() as u64 * COLUMN_NS;
        if let Some((top, color)) = alike[0] {
            mesh.add_colored_rect(band(x(left_ns), x(right_ns), top), color);
        }
        left_ns = right_ns;
    }
    let hairline = snap(1.0).max(1.0 / painter.pixels_per_point());
    let mut marks: Vec<_> =
        history.marks.iter().filter(|it| it.time_ns >= start_ns).map(|it| x(it.time_ns)).collect();
    marks.dedup();
    for left in marks {
        mesh.add_colored_rect(band(left, left + hairline, snap(rect.top())), theme::MARK);
    }
    let line = Rect::from_x_y_ranges(x(0)..=x(u64::MAX), y(budget_ns)..=y(budget_ns) + hairline);
    mesh.add_colored_rect(line, theme::TEXT.gamma_multiply(0.55));
    painter.add(mesh);

    let label = format!("{} ms", format::short(to_ms(budget_ns)));
    let label = painter.layout_no_wrap(label, theme::SMALL, theme::TEXT);
    let area =
        Align2::LEFT_BOTTOM.anchor_size(pos2(rect.left() + 2.0, y(budget_ns) - 1.0), label.size());
    painter.rect_filled(area.expand2(egui::vec2(1.0, 0.0)), 0.0, theme::TRACK.gamma_multiply(0.8));
    painter.galley(area.min, label, theme::TEXT);
}

#[cfg(test)]
mod tests {
    use tilescope_sampler::model::Batch;

    use super::*;

    #[test]
    fn one_slow_frame_among_many_fast_ones_sets_its_column() {
        let mut end_ns = 0;
        let frames = (0..100).map(|index| {
            let duration_ns = if index == 10 { 9 * MILLISECOND_NS } else { MILLISECOND_NS };
            end_ns += duration_ns;
            Frame { surface: 1, end_ns, duration_ns, ..Frame::default() }
        });
        let mut history = History::default();
        history.push(
            &Batch { frames: frames.collect(), end_ns: SPAN_NS, ..Batch::default() },
            &Default::default(),
        );
        let columns = longest_frames_ns(&history, Some(1), 0).map(to_ms);
        assert_eq!(columns[..4], [9.0, 1.0, 1.0, 0.0]);
        assert_eq!(longest_frames_ns(&history, Some(2), 0), [0; COLUMNS as usize]);
    }
}
