//! The latest explanation, and the button that asks for one.

use egui::Ui;
use tilescope_sampler::model::{Explanation, Request};

use crate::ui::scene::Scene;
use crate::ui::shared::Shared;
use crate::ui::widgets::{self, Table};
use crate::ui::{format, progress, theme};

const INVITATION: &str = "Leaves out one program's draws at a time, and measures what the frame \
    saves. The picture stands still for up to 10 s.";

/// Returns the program that was tapped.
pub(super) fn show(ui: &mut Ui, scene: Scene<'_>, shared: &mut Shared) -> Option<u32> {
    if scene.is_live() && scene.catalog.is_explaining() {
        progress::show(ui, scene.history, shared);
        return None;
    }
    let latest = scene.catalog.explanation.as_deref().filter(|it| !it.is_running());
    ui.horizontal_top(|ui| {
        if scene.is_live() && widgets::button(ui, "Explain") {
            shared.ask(Request::Explain);
        }
        ui.add_space(4.0);
        match latest {
            Some(it) => widgets::paragraph(ui, &it.sentence, theme::TEXT),
            None if scene.is_live() => widgets::paragraph(ui, INVITATION, theme::FAINT),
            None => widgets::heading(ui, "No explanation was made in this run."),
        }
    });
    tables(ui, latest.filter(|it| it.frame_ms.is_some())?)
}

fn tables(ui: &mut Ui, it: &Explanation) -> Option<u32> {
    let mut tapped = None;
    Table::show(
        ui,
        &[("Program (tap for its shaders)", 30), ("ms", 7), ("± ms", 7)],
        None,
        |ui, table| {
            let row = |ui: &mut Ui, name: &str, [ms, error_ms]: [f64; 2], color| {
                let cells = || vec![name.into(), format::short(ms), format::short(error_ms)];
                table.row(ui, false, cells).is_some_and(|row| {
                    let share = ms / it.frame_ms.unwrap_or(ms);
                    widgets::underline(ui, table.cell(row.rect, 0), share, color);
                    row.clicked()
                })
            };
            for cost in &it.programs {
                if row(ui, &cost.title(), [cost.ms, cost.error_ms], theme::RENDERER) {
                    tapped = Some(cost.program);
                }
            }
            if let (Some(dearest), false) = (it.programs.first(), it.experiments.is_empty()) {
                widgets::heading(ui, &format!("The frame, if {} had", dearest.label));
            }
            for what_if in &it.experiments {
                row(ui, &what_if.name, [what_if.frame_ms, what_if.error_ms], theme::CPU);
            }
            widgets::heading(ui, "Pass");
            for pass in &it.passes {
                row(ui, &pass.title(), [pass.ms, pass.error_ms], theme::TILER);
            }
            it.skipped.iter().for_each(|line| widgets::heading(ui, line));
        },
    );
    tapped
}
