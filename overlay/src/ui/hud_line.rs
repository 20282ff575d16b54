//! The HUD as one line: frame rate, two loads and the verdict.

use egui::{Align2, Rect, Sense, Ui, Vec2, vec2};
use tilescope_sampler::analysis::{Bound, Figures};
use tilescope_sampler::display::{Taking, View};

use super::shared::Action;
use super::{format, theme};
use crate::layout::{HUD_LINE_PT, HUD_WIDTH_PT};

pub(super) fn show(
    ui: &mut Ui,
    figures: &Figures,
    taking: Option<Taking>,
    actions: &mut Vec<Action>,
) -> Vec2 {
    let line = Rect::from_min_size(ui.max_rect().min, vec2(HUD_WIDTH_PT, HUD_LINE_PT));
    let response = ui.interact(line, ui.scope_id().with("line"), Sense::click());
    actions.extend(response.clicked().then_some(Action::Show(View::Full)));
    let (painter, more) = (ui.painter(), line.with_min_x(line.right() - 33.0).shrink(2.0));
    painter.rect_filled(line, 4.0, theme::PANEL);
    let opener = match taking {
        None | Some(Taking::Hud) => Some(("›", theme::BODY)),
        Some(Taking::Full) => Some(("hold", theme::SMALL)),
        Some(Taking::Off) => None,
    };
    if let Some((label, font)) = opener {
        painter.rect_filled(more, 2.0, theme::TRACK);
        painter.text(more.center(), Align2::CENTER_CENTER, label, font, theme::LABEL);
    }

    let is_idle = figures.idle_pct > 0.0 && figures.active_fps.is_none();
    let rate = if is_idle {
        "idle".into()
    } else {
        format!("{} FPS", format::short_or_dash(figures.active_fps))
    };
    let own = figures.load_pct;
    let loads = [
        ('R', own.renderer, theme::RENDERER),
        ('T', own.tiler, theme::TILER),
        ('G', own.gpu.filter(|_| own.renderer.is_none()), theme::GPU),
        ('C', figures.render_thread_cpu_pct, theme::CPU),
    ];
    let loads = loads.into_iter().filter_map(|(letter, pct, color)| {
        Some((format!("{:<6}", format!("{letter} {:.0}%", pct?)), color))
    });
    let subject = if figures.bound == Bound::Unknown { "Limit " } else { "" };
    let verdict = (format!("{subject}{}", figures.bound), theme::of_bound(figures.bound));
    let parts = Vec::from_iter(
        [(format!("{rate:>8}"), theme::TEXT)].into_iter().chain(loads.take(2)).chain([verdict]),
    );
    let mut at = line.left_center() + vec2(5.0, 0.0);
    for (text, color) in &parts {
        let room = ((more.left() - at.x) / theme::SMALL_ADVANCE_PT) as usize;
        let drawn =
            painter.text(at, Align2::LEFT_CENTER, format::elided(text, room), theme::SMALL, *color);
        at.x = drawn.right() + theme::SMALL_ADVANCE_PT;
    }
    let said = || Vec::from_iter(parts.iter().map(|it| it.0.trim())).join(" ");
    response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Button, true, said()));
    line.size()
}
