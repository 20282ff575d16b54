//! A graph with axes. Its lines stretch with the page, and its text keeps its size.

use std::fmt::Write as _;

/// The sides of the box that paths are drawn in.
const BOX: f64 = 1000.0;

#[derive(Clone, Copy)]
pub struct Axis {
    low: f64,
    high: f64,
    is_logarithmic: bool,
}

pub struct Tick {
    /// From the left, or from the top.
    pub place_pct: f64,
    pub label: String,
}

pub struct Trace {
    /// Empty to keep it out of the legend.
    pub label: String,
    /// CSS classes.
    pub style: String,
    pub path: String,
}

pub struct Chart {
    pub y_title: String,
    pub x_title: String,
    pub x_ticks: Vec<Tick>,
    pub y_ticks: Vec<Tick>,
    pub marks: Vec<Tick>,
    pub traces: Vec<Trace>,
    axes: [Axis; 2],
}

/// 1, 2, 5, 10, 20 and so on, from far below to far above any value.
fn round_values() -> impl DoubleEndedIterator<Item = f64> + Clone {
    (-6..16).flat_map(|power| [1.0, 2.0, 5.0].map(|it| it * 10f64.powi(power)))
}

impl Axis {
    const MOST_STEPS: f64 = 5.0;

    pub fn linear(low: f64, high: f64) -> Self {
        Self { low, high: high.max(low + 1e-3), is_logarithmic: false }
    }

    /// From 0 to the next tick.
    pub fn up_to(high: f64) -> Self {
        let step = Self::linear(0.0, high).step();
        Self::linear(0.0, (high / step).ceil() * step)
    }

    pub fn logarithmic(low: f64, high: f64) -> Self {
        let low = round_values().rfind(|it| *it < low).unwrap_or(1e-7);
        Self {
            low,
            high: round_values().find(|it| *it >= high).unwrap_or(high),
            is_logarithmic: true,
        }
    }

    fn step(self) -> f64 {
        let least = (self.high - self.low) / Self::MOST_STEPS;
        round_values().find(|it| *it >= least).unwrap_or(least)
    }

    fn share(self, value: f64) -> f64 {
        let scale = |it: f64| if self.is_logarithmic { it.max(self.low).ln() } else { it };
        ((scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))).clamp(0.0, 1.0)
    }

    fn ticks(self) -> Vec<f64> {
        let is_inside = |it: &f64| (self.low - 1e-9..=self.high + 1e-9).contains(it);
        if !self.is_logarithmic {
            let first = (self.low / self.step()).ceil();
            return (0..=5)
                .map(|index| (first + f64::from(index)) * self.step())
                .filter(is_inside)
                .collect();
        }
        let all = Vec::from_iter(round_values().filter(is_inside));
        let has_room = all.len() <= 9;
        all.into_iter()
            .filter(|it| has_room || (it.log10() - it.log10().round()).abs() < 1e-9)
            .collect()
    }
}

fn label(value: f64) -> String {
    format!("{}", (value * 1e6).round() / 1e6 + 0.0)
}

impl Chart {
    pub fn new((x_title, x): (&str, Axis), (y_title, y): (&str, Axis)) -> Self {
        let title = |text: &str, axis: Axis| {
            format!("{text}{}", if axis.is_logarithmic { ", on a log scale" } else { "" })
        };
        let tick = |value, share: f64| Tick { place_pct: 100.0 * share, label: label(value) };
        Self {
            y_title: title(y_title, y),
            x_title: title(x_title, x),
            x_ticks: x.ticks().into_iter().map(|it| tick(it, x.share(it))).collect(),
            y_ticks: y.ticks().into_iter().map(|it| tick(it, 1.0 - y.share(it))).collect(),
            marks: Vec::new(),
            traces: Vec::new(),
            axes: [x, y],
        }
    }

    pub fn mark(&mut self, x: f64, label: String) {
        self.marks.push(Tick { place_pct: 100.0 * self.axes[0].share(x), label });
    }

    /// `None` is a gap. A point by itself is drawn as a dot.
    pub fn trace(
        &mut self,
        label: String,
        style: String,
        points: impl Iterator<Item = Option<[f64; 2]>>,
    ) {
        let (mut path, mut is_drawing) = (String::new(), false);
        for point in points {
            if let Some([x, y]) = point {
                let (x, y) = (BOX * self.axes[0].share(x), BOX * (1.0 - self.axes[1].share(y)));
                let _ = if is_drawing {
                    write!(path, "L{x:.1} {y:.0}")
                } else {
                    write!(path, "M{x:.1} {y:.0}h0")
                };
            }
            is_drawing = point.is_some();
        }
        self.traces.extend((!path.is_empty()).then_some(Trace { label, style, path }));
    }
}
