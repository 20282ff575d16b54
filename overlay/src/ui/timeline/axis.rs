//! Time along the screen.

use egui::{Align2, Painter, Rangef, Rect, pos2};

use crate::ui::theme;

pub(super) const SHORTEST_VIEW_NS: f64 = 1e3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub start_ns: f64,
    pub length_ns: f64,
    pub x: Rangef,
    pub pixels_per_point: f32,
}

impl Axis {
    pub fn ns_per_pt(&self) -> f64 {
        self.length_ns / f64::from(self.x.span().max(1.0))
    }

    pub fn pixel_pt(&self) -> f32 {
        1.0 / self.pixels_per_point
    }

    pub fn snap(&self, pt: f32) -> f32 {
        (pt * self.pixels_per_point).round() / self.pixels_per_point
    }

    pub fn time_at(&self, x: f32) -> u64 {
        (self.start_ns + f64::from(x - self.x.min) * self.ns_per_pt()) as u64
    }

    pub fn ends_ns(&self) -> (u64, u64) {
        (self.time_at(self.x.min), self.time_at(self.x.max))
    }

    /// On a pixel's edge, and never far outside the view.
    pub fn x_at(&self, time_ns: u64) -> f32 {
        let x = self.x.min + ((time_ns as f64 - self.start_ns) / self.ns_per_pt()) as f32;
        self.snap(x.clamp(self.x.min - 2.0, self.x.max + 2.0))
    }

    /// At least a pixel wide.
    pub fn band(&self, start_ns: u64, end_ns: u64, y: Rangef) -> Rect {
        let left = self.x_at(start_ns);
        let right = self.x_at(end_ns).max(left + self.pixel_pt());
        Rect::from_x_y_ranges(left..=right, self.snap(y.min)..=self.snap(y.max))
    }

    /// The time between the ruler's lines. Days into a run the labels are long, and need more room.
    fn step_ns(&self, zero_ns: u64) -> f64 {
        const LEAST_PT: f64 = 72.0;
        let step_ns = round_up(self.ns_per_pt() * LEAST_PT);
        let last = label(self.start_ns + self.length_ns - zero_ns as f64, step_ns);
        let label_pt = f64::from(theme::SMALL_ADVANCE_PT) * (last.len() + 1) as f64;
        round_up(self.ns_per_pt() * label_pt.max(LEAST_PT))
    }

    /// Draws the ruler, and its lines down through `lanes`.
    pub fn rule(&self, painter: &Painter, ruler: Rect, lanes: Rangef, zero_ns: u64) {
        let step_ns = self.step_ns(zero_ns);
        let first = ((self.start_ns - zero_ns as f64) / step_ns).floor();
        for index in 0..=(self.length_ns / step_ns) as u32 + 1 {
            let offset_ns = (first + f64::from(index)) * step_ns;
            let x = self.x.min
                + ((zero_ns as f64 + offset_ns - self.start_ns) / self.ns_per_pt()) as f32;
            let line =
                |y: Rangef| Rect::from_x_y_ranges(self.snap(x)..=self.snap(x) + self.pixel_pt(), y);
            painter.rect_filled(line(ruler.y_range()), 0.0, theme::FRAME);
            painter.rect_filled(line(lanes), 0.0, theme::TRACK);
            let label = label(offset_ns, step_ns);
            painter.text(
                pos2(x + 3.0, ruler.center().y),
                Align2::LEFT_CENTER,
                label,
                theme::SMALL,
                theme::LABEL,
            );
        }
    }
}

fn label(offset_ns: f64, step_ns: f64) -> String {
    let decimals = (9.0 - step_ns.log10().floor()).max(0.0) as usize;
    format!("{:.decimals$} s", offset_ns / 1e9 + 0.0)
}

/// The next of 1, 2, 5, 10, 20 and so on.
pub(super) fn round_up(value: f64) -> f64 {
    let power = 10f64.powf(value.log10().floor());
    [1.0, 2.0, 5.0].into_iter().find(|it| it * power >= value).unwrap_or(10.0) * power
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_50_days_each_zoom_places_a_time_exactly_and_no_labels_overlap() {
        const START_NS: u64 = 50 * 86_400 * tilescope_sampler::clock::SECOND_NS + 123;
        for length_ns in (0..60).map(|step| (SHORTEST_VIEW_NS * 1.3f64.powi(step)) as u64 * 4) {
            let (start_ns, x) = (START_NS as f64, Rangef::new(0.0, 400.0));
            let axis = Axis { start_ns, length_ns: length_ns as f64, x, pixels_per_point: 1.0 };
            assert_eq!(axis.x_at(START_NS + length_ns / 4), 100.0);
            let step_ns = axis.step_ns(0);
            let label_pt = label(start_ns, step_ns).len() as f32 * theme::SMALL_ADVANCE_PT;
            assert!(f64::from(label_pt) < step_ns / axis.ns_per_pt(), "at {length_ns} ns");
        }
    }
}
