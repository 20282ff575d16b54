//! Totals of the timing blocks, GPU blocks and driver calls, by name.

use std::collections::BTreeMap;
use std::ops::Range;

use egui::Ui;
use tilescope_sampler::model::NameId;

use super::scene::Scene;
use super::selection::{Found, Selection};
use super::shared::Shared;
use super::widgets::{self, Order, Table};
use super::{format, theme};
use crate::history::{LaneKey, Level};

const COLUMNS: [widgets::Column<'_>; 7] =
    [("Block", 12), ("Count", 6), ("Total", 7), ("Self", 7), ("Mean", 7), ("p99", 7), ("Max", 7)];

struct Row {
    name: String,
    /// In the order of the columns; times are in nanoseconds.
    figures: [Option<f64>; 6],
    longest: Found,
}

pub(super) struct Blocks {
    order: Order,
    rows: Vec<Row>,
    rows_window_ns: Range<u64>,
}

impl Default for Blocks {
    fn default() -> Self {
        Self { order: Order::by(2), rows: Vec::new(), rows_window_ns: 0..0 }
    }
}

struct Tally {
    durations_ns: Vec<u64>,
    self_ns: f64,
    longest: Found,
}

/// Counts each span that ended in the window, whole.
fn rows(scene: Scene<'_>, window_ns: &Range<u64>) -> Vec<Row> {
    let mut tallies = BTreeMap::<(&str, NameId), Tally>::new();
    let no_children = Level::default();
    for (lane, levels) in scene.records.lanes.iter() {
        let suffix = match lane {
            LaneKey::Blocks(_) => "",
            LaneKey::GpuBlocks(_) => " (GPU)",
            LaneKey::DriverCalls(_) => " (driver)",
            _ => continue,
        };
        for (depth, level) in levels.iter().enumerate() {
            let children = levels.get(depth + 1).filter(|_| lane.is_nested());
            let (children, mut next_child) = (children.unwrap_or(&no_children), 0);
            let ended = level.touching(window_ns.start.saturating_add(1), window_ns.end);
            for item in ended.filter(|item| item.end_ns <= window_ns.end) {
                let first = children.next_reaching(next_child, item.start_ns.saturating_add(1));
                next_child = children.next_reaching(first, item.end_ns.saturating_add(1));
                let inner_ns = match first < next_child {
                    true => children[first].busy_until_ns(&children[next_child - 1]),
                    false => 0,
                };
                let found = Found { lane: *lane, item: *item };
                let new = || Tally { durations_ns: Vec::new(), self_ns: 0.0, longest: found };
                let tally = tallies.entry((suffix, item.name)).or_insert_with(new);
                tally.durations_ns.push(item.duration_ns());
                tally.self_ns += item.duration_ns().saturating_sub(inner_ns) as f64;
                if item.duration_ns() > tally.longest.item.duration_ns() {
                    tally.longest = found;
                }
            }
        }
    }
    let row = |((suffix, name), Tally { mut durations_ns, self_ns, longest })| {
        let count = durations_ns.len();
        let total_ns: f64 = durations_ns.iter().map(|ns| *ns as f64).sum();
        let p99_ns = *durations_ns.select_nth_unstable((count * 99).div_ceil(100) - 1).1 as f64;
        let (count, max_ns) = (count as f64, longest.item.duration_ns() as f64);
        let figures = [count, total_ns, self_ns, total_ns / count, p99_ns, max_ns].map(Some);
        Row { name: format!("{}{suffix}", scene.catalog.name(name)), figures, longest }
    };
    tallies.into_iter().map(row).collect()
}

impl Blocks {
    pub fn show(&mut self, ui: &mut Ui, scene: Scene<'_>, shared: &mut Shared) {
        let mut window_ns = shared.window_ns(scene);
        let is_cut = window_ns.start < scene.records.spans_start_ns;
        window_ns.start = window_ns.start.max(scene.records.spans_start_ns).min(window_ns.end);
        ui.horizontal_wrapped(|ui| {
            shared.window_buttons(ui, scene);
            let length = format::time(window_ns.end - window_ns.start);
            let note =
                if is_cut { format!("only {length} kept") } else { format!("over {length}") };
            ui.colored_label(
                if is_cut { theme::WARNING } else { theme::FAINT },
                format!(" {note}"),
            );
        });
        if self.rows_window_ns != window_ns {
            self.rows = rows(scene, &window_ns);
            self.rows_window_ns = window_ns;
        }
        if self.rows.is_empty() {
            return widgets::heading(
                ui,
                "No block ended in this time. tilescope::block! times one.",
            );
        }
        let order = self.order;
        self.rows.sort_by(|a, b| order.compare((&a.name, &a.figures), (&b.name, &b.figures)));
        Table::show(ui, &COLUMNS, Some(&mut self.order), |ui, table| {
            for row in &self.rows {
                let cells = || {
                    let [count, times @ ..] = row.figures.map(Option::unwrap_or_default);
                    let times = times.map(|ns| format::time(ns.round() as u64));
                    [row.name.clone(), format::compact(count, "")]
                        .into_iter()
                        .chain(times)
                        .collect()
                };
                if table.row(ui, false, cells).is_some_and(|row| row.clicked()) {
                    shared.destination = Some(Selection::Span(row.longest));
                }
            }
        });
    }
}
