//! Where the data comes from, and what to do about a source that gives none.

use egui::Ui;
use tilescope_sampler::model::SourceState;

use super::scene::Scene;
use super::widgets::{self, card};
use super::{format, theme};

pub(super) fn show(ui: &mut Ui, scene: Scene<'_>) {
    widgets::page(ui, "sources", |ui| {
        let mut sources: Vec<_> = scene.catalog.sources.values().collect();
        sources.sort_by_key(|source| !source.working);
        sources.into_iter().for_each(|source| _ = card(ui, |ui| show_source(ui, source)));
        card(ui, |ui| show_run(ui, scene));
    });
}

fn show_source(ui: &mut Ui, source: &SourceState) {
    let (state, color) =
        if source.working { ("working", theme::CPU) } else { ("unavailable", theme::WARNING) };
    widgets::paragraph(ui, &format!("{}: {state}", source.name), color);
    let when = |is_known: bool, text: String| if is_known { text } else { String::new() };
    let sign = if source.clock_offset_ns < 0 { "-" } else { "+" };
    let offset = format::time(source.clock_offset_ns.unsigned_abs());
    let interval = format::time(source.poll_interval_ns);
    widgets::facts(
        ui,
        &[
            (if source.working { "Reads" } else { "Cause" }, source.detail.to_string()),
            ("Remedy", source.remedy.to_string()),
            ("Clock", when(!source.clock.is_empty(), format!("{}, {sign}{offset}", source.clock))),
            ("Rate", when(source.poll_interval_ns > 0, format!("every {interval}"))),
            ("Lost", when(source.working || source.lost > 0, source.lost.to_string())),
            ("Group", source.counter_group.map_or(String::new(), |group| group.to_string())),
        ],
    );
}

fn show_run(ui: &mut Ui, Scene { history, catalog, figures, .. }: Scene<'_>) {
    let origin = &catalog.origin;
    let since = |start_ns| format::time(history.end_ns.saturating_sub(start_ns));
    let [used, limit] =
        [history.size_bytes(), history.max_bytes].map(|it| format::quantity(it as f64, "B"));
    let kept = format!("{}, spans {}", since(history.start_ns), since(history.spans_start_ns));
    widgets::paragraph(ui, "This run", theme::LABEL);
    widgets::facts(
        ui,
        &[
            ("App", origin.app.clone()),
            ("GL", format!("{} {}", origin.gl_renderer, origin.gl_version).trim().to_owned()),
            ("Period", format::time(origin.period_ns)),
            ("Kept", format!("{kept}; {used} of {limit}")),
            ("Lost", format!("{} events", figures.dropped_events)),
        ],
    );
}
