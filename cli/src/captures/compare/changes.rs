//! Each figure before and after, with the interval of its change.

use anyhow::Result;
use serde::Serialize;
use tilescope_sampler::groups::Derived;

use super::nature::{Nature, Way};
use super::sides::{Side, start_s};
use super::statistics::{Gap, Noise, RISK, mean};
use super::stretches::Stretches;
use crate::captures::figures::{Figure, amount, ends_of};

/// With fewer, pairing costs more degrees of freedom than it is likely to gain.
const LEAST_PAIRS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// The sides took turns, so a machine that drifts affects both runs of a pair alike.
    Paired,
    Independent,
    /// One side has one run, which is taken to be as noisy as those of the other.
    OneAgainstSeveral,
    WithinRuns,
}

impl Method {
    pub fn of([before, after]: &[Side; 2]) -> Self {
        let pairs = before.runs.iter().zip(&after.runs).map(|(a, b)| [start_s(a), start_s(b)]);
        let pairs_s = Vec::from_iter(pairs.map(|[a, b]| [a.min(b), a.max(b)]));
        let takes_turns =
            pairs_s.array_windows().all(|[pair, next]| 0.0 < pair[0] && pair[1] < next[0]);
        match [before.runs.len(), after.runs.len()] {
            [1, 1] => Self::WithinRuns,
            [1, _] | [_, 1] => Self::OneAgainstSeveral,
            [a, b] if a == b && a >= LEAST_PAIRS && takes_turns => Self::Paired,
            _ => Self::Independent,
        }
    }
}

#[derive(Serialize)]
pub struct Change {
    pub name: String,
    pub unit: String,
    pub before: f64,
    pub after: f64,
    /// `None` where it was 0 before.
    pub change_pct: Option<f64>,
    /// That of `after - before`.
    pub interval: Option<[f64; 2]>,
    pub interval_pct: Option<[f64; 2]>,
    /// `None` where nothing changed, or no way is known to be worse.
    pub is_worse: Option<bool>,
    pub has_moved: bool,
    #[serde(skip)]
    pub nature: Nature,
    /// The wider counts.
    #[serde(skip)]
    noises: Vec<Noise>,
    #[serde(skip)]
    gap: Option<Gap>,
}

impl Change {
    pub fn difference(&self) -> f64 {
        self.after - self.before
    }

    /// A change from 0 is the largest.
    pub fn size_pct(&self) -> f64 {
        if self.difference() == 0.0 { 0.0 } else { self.change_pct.map_or(f64::INFINITY, f64::abs) }
    }

    /// Empty unless it has moved, and a way is known to be worse.
    pub fn way(&self) -> &'static str {
        self.is_worse
            .filter(|_| self.has_moved)
            .map_or("", |it| if it { "worse" } else { "better" })
    }

    fn interval_at(&self, risk: f64) -> Option<[f64; 2]> {
        let margin = self.noises.iter().map(|noise| noise.margin(risk)).reduce(f64::max)?;
        // A cost cannot fall by more than it was.
        let floor = if self.nature.worse.is_some() && self.before >= 0.0 && self.after >= 0.0 {
            0.0 - self.before
        } else {
            f64::MIN
        };
        let [low, high] = [(self.difference() - margin).max(floor), self.difference() + margin];
        Some(match self.gap.filter(|it| it.chance <= risk).map(|it| it.difference) {
            Some(rise @ 0.0..) => [low.max(rise), high],
            Some(fall) => [low, high.min(fall)],
            None => [low, high],
        })
    }

    pub fn is_beyond_noise(&self, risk: f64) -> bool {
        self.interval_at(risk).is_some_and(|[low, high]| low > 0.0 || high < 0.0)
    }

    /// The change and its interval for people, in percent where they can be.
    pub fn texts(&self) -> [String; 2] {
        let pct = |value: f64| format!("{value:+.*}", usize::from(value.abs() < 99.95));
        let plain = |value: f64| {
            format!("{}{}", if value > 0.0 { "+" } else { "" }, amount(value, &self.unit))
        };
        let interval = match (self.interval_pct, self.interval) {
            (_, Some([low, high])) if low == high => "steady".into(),
            (Some([low, high]), _) => format!("{} to {} %", pct(low), pct(high)),
            (_, Some([low, high])) => format!("{} to {}", plain(low), plain(high)),
            _ => "not known".into(),
        };
        [
            self.change_pct.map_or_else(|| plain(self.difference()), |it| format!("{} %", pct(it))),
            interval,
        ]
    }
}

/// The figures that every run has, those that changed most first.
pub fn changes(sides: &[Side; 2], method: Method, derived: &[Derived]) -> Result<Vec<Change>> {
    let mut stretches = Vec::new();
    for side in sides.iter().filter(|_| method == Method::WithinRuns) {
        stretches.push(Stretches::read(side, derived)?);
    }
    let change = |(name, Figure { unit, .. }): (&String, &Figure)| {
        let values = |side: &Side| {
            side.runs.iter().map(|it| it.figures.value(name)).collect::<Option<Vec<_>>>()
        };
        let (before, after, nature) =
            (values(&sides[0])?, values(&sides[1])?, Nature::of(name, unit));
        let noise = match method {
            Method::Paired => {
                Noise::of_mean(&Vec::from_iter(after.iter().zip(&before).map(|(a, b)| a - b)))
            }
            Method::Independent => {
                Noise::of_mean(&before).zip(Noise::of_mean(&after)).map(|(a, b)| a.and(b))
            }
            Method::OneAgainstSeveral => {
                let several = if before.len() > 1 { &before } else { &after };
                Noise::of_one(several).map(|it| it.times(1.0 + 1.0 / several.len() as f64))
            }
            Method::WithinRuns => {
                let [a, b] = [0, 1].map(|side| stretches[side].noise(name, nature.kind));
                a.zip(b).map(|(a, b)| a.and(b))
            }
        };
        let mut noises = Vec::from_iter(noise);
        if ends_of(name).0 == "hitches" {
            noises.push(noise_of_counting(sides, name));
        }
        let gap = Gap::between(&before, &after);
        let (before, after) = (mean(&before), mean(&after));
        let pct =
            |difference: f64| Some(100.0 * difference / before.abs()).filter(|it| it.is_finite());
        let mut change = Change {
            name: name.clone(),
            unit: unit.clone(),
            before,
            after,
            change_pct: pct(after - before),
            interval: None,
            interval_pct: None,
            is_worse: nature
                .worse
                .filter(|_| after != before)
                .map(|way| (after > before) == (way == Way::Rise)),
            has_moved: false,
            nature,
            noises,
            gap,
        };
        change.interval = change.interval_at(RISK);
        change.interval_pct = change.interval.and_then(|[low, high]| Some([pct(low)?, pct(high)?]));
        Some(change)
    };
    let figures = sides[0].runs[0].figures.0.iter().filter(|(name, _)| *name != "version");
    let mut changes = Vec::from_iter(figures.filter_map(change));
    changes.sort_by(|a, b| b.size_pct().total_cmp(&a.size_pct()));
    Ok(changes)
}

/// Rare events vary at least as a Poisson count does, even if a few runs happen to have equally many.
fn noise_of_counting(sides: &[Side; 2], name: &str) -> Noise {
    let of_side = |side: &Side| {
        let figures = side.runs.iter().filter_map(|run| run.figures.0.get(name));
        let total: f64 = figures.map(|it| it.value.clone().unwrap_or(0.0) * it.per_event).sum();
        total / (side.runs.len() as f64).powi(2)
    };
    Noise { variance: sides.iter().map(of_side).sum(), freedom: f64::INFINITY }
}
