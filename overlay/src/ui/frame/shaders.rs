//! Each program's measured cost, the driver's statistics for it, and its GLSL.

use egui::Ui;
use tilescope_sampler::model::{ProgramInUse, Review, ShaderStatistics};

use crate::ui::scene::Scene;
use crate::ui::widgets::{self, Table};
use crate::ui::{format, glsl, theme};

pub(super) fn show(ui: &mut Ui, review: &Review, scene: Scene<'_>, chosen: &mut Option<u32>) {
    let cost = |name: u32| {
        scene.catalog.explanation.as_ref()?.programs.iter().find(|it| it.program == name)
    };
    let mut area = ui.available_rect_before_wrap();
    if let Some(program) = review.programs.iter().find(|it| Some(it.program) == *chosen) {
        let is_open = widgets::sheet(ui, &mut area, &program.label, |ui| {
            let measured = cost(program.program).map(|it| {
                format!("{} ± {} ms a frame", format::short(it.ms), format::short(it.error_ms))
            });
            widgets::facts(ui, &[("Cost", measured.unwrap_or("not measured".into()))]);
            details(ui, program, review, scene);
        });
        chosen.take_if(|_| !is_open);
    }
    let mut programs = Vec::from_iter(&review.programs);
    let ms = |it: &ProgramInUse| cost(it.program).map(|it| it.ms);
    programs.sort_by(|a, b| ms(b).unwrap_or(f64::MIN).total_cmp(&ms(a).unwrap_or(f64::MIN)));
    let ui = &mut widgets::region(ui, "programs", area);
    Table::show(ui, &[("Program", 14), ("ms", 5), ("Spills", 6)], None, |ui, table| {
        for program in programs {
            let spills = match &program.statistics[..] {
                [] => "–",
                all if all.iter().any(ShaderStatistics::spills) => "SPILLS",
                _ => "no",
            };
            let cells =
                || vec![program.label.clone(), format::short_or_dash(ms(program)), spills.into()];
            let is_chosen = *chosen == Some(program.program);
            if table.row(ui, is_chosen, cells).is_some_and(|row| row.clicked()) {
                *chosen = Some(program.program);
            }
        }
    });
}

fn details(ui: &mut Ui, program: &ProgramInUse, review: &Review, scene: Scene<'_>) {
    for shader in &program.statistics {
        let color = if shader.spills() { theme::WARNING } else { theme::LABEL };
        widgets::paragraph(ui, &shader.to_string(), color);
    }
    review.no_statistics.iter().for_each(|why| widgets::heading(ui, why));
    // A name may have been linked more than once.
    let linked = scene.catalog.programs.values().filter(|it| it.gl_name == program.program);
    glsl::show(ui, linked.max_by_key(|it| it.id));
}
