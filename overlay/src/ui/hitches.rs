//! What limits the frame rate, and the worst hitches with their causes.

use egui::Ui;
use tilescope_sampler::analysis::stack_lines_of;
use tilescope_sampler::clock::to_seconds;
use tilescope_sampler::model::Request;

use super::scene::Scene;
use super::selection::Selection;
use super::shared::Shared;
use super::widgets::{self, Table};
use super::{format, theme};
use crate::history::KeptHitch;

pub(super) fn show(ui: &mut Ui, scene: Scene<'_>, shared: &mut Shared) {
    // A run that is over is shown whole, as `tilescope report` gives it.
    let (limit, groups) = match &scene.history.summary {
        Some(summary) => (summary.bound_evidence(), summary.hitches()),
        None => (&scene.figures.bound_evidence[..], &scene.figures.hitches[..]),
    };
    ui.horizontal_top(|ui| {
        if scene.is_live() && widgets::button(ui, "Reset") {
            shared.ask(Request::ResetStatistics);
        }
        ui.add_space(4.0);
        widgets::paragraph(ui, limit, theme::LABEL);
    });
    let is_shown = |kept: &&KeptHitch| Some(kept.hitch.surface) == scene.surface;
    let worst: Vec<_> = scene.history.hitches.iter().filter(is_shown).collect();
    if groups.is_empty() && worst.is_empty() {
        return widgets::heading(ui, "No hitch so far.");
    }
    let columns = [("Hitch (tap to open)", 20), ("Frame", 7), ("At", 8), ("Usual", 7)];
    Table::show(ui, &columns, None, |ui, table| {
        for group in groups {
            ui.add_space(6.0);
            widgets::paragraph(ui, &format!("{} × {group}", group.count), theme::SLOW_FRAME);
            ui.add_space(3.0);
            let is_member = |it: &&&KeptHitch| it.hitch.is_in(group);
            group.evidence.iter().for_each(|line| widgets::paragraph(ui, line, theme::FAINT));
            let stack = stack_lines_of(&group.culprit);
            if !stack.is_empty() {
                widgets::paragraph(ui, &format!("Stack: {}", stack.join(" ‹ ")), theme::LABEL);
            }
            ui.add_space(3.0);
            worst.iter().filter(is_member).for_each(|kept| row(ui, table, kept, scene, shared));
        }
        let is_listed = |kept: &KeptHitch| groups.iter().any(|group| kept.hitch.is_in(group));
        worst
            .iter()
            .filter(|it| !is_listed(it))
            .for_each(|kept| row(ui, table, kept, scene, shared));
    });
}

fn row(ui: &mut Ui, table: &Table, kept: &KeptHitch, scene: Scene<'_>, shared: &mut Shared) {
    let (hitch, history) = (&kept.hitch, scene.history);
    let cells = || {
        let at = format!("{:.1} s", to_seconds(hitch.start_ns.saturating_sub(history.zero_ns)));
        let usual = format!("{} ms", format::short(hitch.usual_ms));
        vec![format!("› {hitch}"), hitch.frame_number.to_string(), at, usual]
    };
    if table.row(ui, false, cells).is_some_and(|row| row.clicked()) {
        shared.resume();
        if history.spans_start_ns > kept.records.spans_start_ns {
            shared.hold(kept.records.clone());
        }
        shared.destination = Some(Selection::Note(hitch.into()));
    }
}
