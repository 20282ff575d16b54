//! A counter on the timeline's axis.

use egui::{Color32, Rangef, Rect, Shape};
use tilescope_sampler::analysis::Spread;

use super::axis::round_up;
use super::spans::Brush;
use crate::ui::{format, theme};
use tilescope_sampler::analysis::counters::Formula;

/// Samples are merged until they are a point wide. Their extremes stay, so no spike is lost.
fn columns(brush: &Brush<'_>, formula: &Formula) -> Vec<(u64, u64, Spread)> {
    let ((from_ns, to_ns), point_ns) = (brush.axis.ends_ns(), brush.axis.ns_per_pt() as u64);
    let mut columns = Vec::<(u64, u64, Spread)>::new();
    formula.visit(brush.scene.samples(), from_ns, to_ns, &mut |sample| {
        if columns.last().is_none_or(|last| sample.end_ns.saturating_sub(last.0) > point_ns) {
            columns.push((sample.start_ns, 0, Spread::default()));
        }
        if let Some((_, end_ns, spread)) = columns.last_mut() {
            *end_ns = sample.end_ns;
            spread.add(&sample, 0, u64::MAX);
        }
    });
    columns.retain(|(.., spread)| spread.mean().is_finite());
    columns
}

impl Brush<'_> {
    pub fn graph(
        &mut self,
        formula: &Result<Formula, String>,
        unit: &str,
        color: Color32,
        y: Rangef,
    ) {
        let area = Rect::from_x_y_ranges(self.axis.x, y);
        let columns = formula.as_ref().map_or(Vec::new(), |formula| columns(self, formula));
        let Some((.., last)) = columns.last() else {
            self.label(
                area,
                formula.as_ref().err().map_or("no reading here", |why| why),
                theme::FAINT,
            );
            return;
        };
        let extreme = |of: fn(&Spread) -> f64| {
            let largest =
                columns.iter().map(|it| of(&it.2)).filter(|it| it.is_finite()).fold(0.0, f64::max);
            // Bytes are shown in powers of 1024.
            let scale = if unit == "B" { 1024f64.powf(largest.log(1024.0).floor()) } else { 1.0 };
            if largest > 0.0 { round_up(largest / scale) * scale } else { 0.0 }
        };
        let bottom = -extreme(|spread| -spread.min);
        let least = if unit == "%" {
            100.0
        } else if bottom < 0.0 {
            0.0
        } else {
            f64::MIN_POSITIVE
        };
        let top = extreme(|spread| spread.max).max(least);
        let height_of = |value: f64| y.max - y.span() * ((value - bottom) / (top - bottom)) as f32;
        let between = |a: f64, b: f64| Rangef::new(height_of(a.max(b)), height_of(a.min(b)));
        for (start_ns, end_ns, spread) in &columns {
            let (axis, mean) = (self.axis, spread.mean());
            let band = |y| axis.band(*start_ns, *end_ns, y);
            if spread.min < spread.max {
                self.fill(band(between(spread.min, spread.max)), color.gamma_multiply(0.22));
            }
            self.fill(band(between(0.0, mean)), color.gamma_multiply(0.35));
            let line = height_of(mean).min(y.max - 1.5);
            self.fill(band(Rangef::new(line, line + 1.5)), color);
        }
        let mut text = format::compact(last.mean(), unit);
        if top > f64::MIN_POSITIVE || bottom < 0.0 {
            let from = if bottom < 0.0 { format::compact(bottom, "") } else { "0".into() };
            text += &format!(
                "  ({from} to {})",
                format::compact(top, if unit == "B" { unit } else { "" })
            );
        }
        let behind = self.labels.len();
        let written = self.label(area.with_max_y(y.min + 14.0), &text, theme::TEXT);
        self.labels.insert(
            behind,
            Shape::rect_filled(written, 0.0, theme::BACKGROUND.gamma_multiply(0.8)),
        );
    }
}
