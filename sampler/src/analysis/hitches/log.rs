//! Hitches, one by one and grouped with their repeats.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::Culprit;
use crate::analysis::trail::quantile;
use crate::clock::{to_ms, to_seconds};
use crate::diagnostics::printable;

pub const MAX_WORST_HITCHES: usize = 16;
/// Past this, each cause has one more group for all its new details.
const MAX_GROUPS: usize = 32;
const OTHER_DETAILS: &str = "(others)";
/// A period comes from this many of a group's latest hitches.
const MAX_TIMES: usize = 33;

/// Where a hitch's extra time went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The thread that presents was running.
    Cpu,
    /// It slept, as for I/O, a lock or a page fault.
    Blocked,
    /// It could have run, but had no core.
    Preempted,
    /// It was in a shader compile, an upload, a read-back or another GL call.
    Driver,
    /// Vertex work and binning.
    Tiler,
    /// Fragment work.
    Renderer,
    /// Work on a unified GPU, or on an engine other than those two.
    Gpu,
    /// Another process held the GPU.
    OtherProcess,
    /// The evidence is not enough.
    Unknown,
}

impl Cause {
    pub(crate) const ALL: [Self; 9] = [
        Self::Cpu,
        Self::Blocked,
        Self::Preempted,
        Self::Driver,
        Self::Tiler,
        Self::Renderer,
        Self::Gpu,
        Self::OtherProcess,
        Self::Unknown,
    ];

    /// Its key in JSON, and its name for people.
    fn words(self) -> [&'static str; 2] {
        match self {
            Self::Cpu => ["cpu", "CPU"],
            Self::Blocked => ["blocked", "blocked"],
            Self::Preempted => ["preempted", "preempted"],
            Self::Driver => ["driver", "driver"],
            Self::Tiler => ["tiler", "tiler"],
            Self::Renderer => ["renderer", "renderer"],
            Self::Gpu => ["gpu", "GPU"],
            Self::OtherProcess => ["other_process", "another process"],
            Self::Unknown => ["unknown", "unknown cause"],
        }
    }

    /// `CPU, in load_map (function parse), on thread gui`.
    fn with(self, detail: &str, culprit: &Culprit) -> String {
        let place = match (detail, culprit.function.as_deref().filter(|it| *it != detail)) {
            ("", None) => String::new(),
            _ if matches!(self, Self::OtherProcess | Self::Gpu) => format!(", {detail}"),
            ("", Some(place)) | (place, None) => format!(", in {place}"),
            (_, Some(function)) => format!(", in {detail} (function {function})"),
        };
        let thread = culprit.thread.as_ref().map(|name| format!(", on thread {name}"));
        printable(&format!("{self}{place}{}", thread.unwrap_or_default()))
    }
}

pub const CAUSES: [Cause; 9] = Cause::ALL;

/// Its key in JSON. Not a method, as those are a stable interface.
pub fn cause_key(cause: Cause) -> &'static str {
    cause.words()[0]
}

impl Serialize for Cause {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_unit_variant("Cause", *self as u32, cause_key(*self))
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.words()[1])
    }
}

/// One slow frame, or the slowest of several in a row with one cause.
#[derive(Clone, Debug, PartialEq)]
pub struct Hitch {
    pub surface: u32,
    pub frame_number: u64,
    pub start_ns: u64,
    pub end_ns: u64,
    /// The median of the normal frames around it.
    pub usual_ms: f64,
    pub cause: Cause,
    /// The block, GL call or process; empty if none is known.
    pub detail: String,
    pub culprit: Culprit,
    /// Whether the frame had not ended by `end_ns`.
    pub is_ongoing: bool,
    /// Sentences with the figures behind the verdict. They hold the app's own text.
    pub evidence: Vec<String>,
}

impl Hitch {
    pub fn duration_ms(&self) -> f64 {
        to_ms(self.end_ns.saturating_sub(self.start_ns))
    }

    pub fn verdict(&self) -> String {
        self.cause.with(&self.detail, &self.culprit)
    }

    pub fn is_in(&self, group: &HitchGroup) -> bool {
        (self.cause, &self.detail, &self.culprit.function)
            == (group.cause, &group.detail, &group.culprit.function)
    }
}

fn so_far(is_ongoing: bool) -> &'static str {
    if is_ongoing { " so far" } else { "" }
}

/// `115 ms: CPU, in load_map`.
impl fmt::Display for Hitch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.0} ms{}: {}", self.duration_ms(), so_far(self.is_ongoing), self.verdict())
    }
}

/// The hitches of one cause, detail and function. `Display` gives `115 ms every 2.0 s: CPU, in load_map`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HitchGroup {
    /// Where the extra time went.
    pub cause: Cause,
    /// The block, GL call or process; empty if none is known.
    pub detail: String,
    /// How many there were. Slow frames in a row count once.
    pub count: u64,
    /// The longest frame.
    pub worst_ms: f64,
    /// The time from one to the next, if three or more came regularly.
    pub period_s: Option<f64>,
    /// The thread, function and stack of the longest.
    #[serde(flatten)]
    pub culprit: Culprit,
    /// Whether the longest is a freeze that has not ended.
    pub is_ongoing: bool,
    /// The figures behind the verdict on the longest, as sentences whose wording may change.
    pub evidence: Vec<String>,
}

impl fmt::Display for HitchGroup {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.0} ms{}", self.worst_ms, so_far(self.is_ongoing))?;
        if let Some(period_s) = self.period_s {
            write!(out, " every {period_s:.*} s", if period_s < 0.995 { 2 } else { 1 })?;
        }
        write!(out, ": {}", self.cause.with(&self.detail, &self.culprit))
    }
}

#[derive(Clone)]
struct Repeats {
    group: HitchGroup,
    starts_ns: VecDeque<u64>,
    latest_end_ns: u64,
    lost_ms: f64,
}

#[derive(Clone, Default)]
pub(super) struct Log {
    /// Those that cost most time come first.
    repeats: Vec<Repeats>,
    /// The longest come first.
    pub worst: Arc<Vec<Hitch>>,
}

impl Log {
    /// As they would be with some more hitches.
    pub fn groups_with<'a>(&self, more: impl Iterator<Item = &'a Hitch>) -> Vec<HitchGroup> {
        let mut log = std::borrow::Cow::Borrowed(self);
        more.for_each(|hitch| log.to_mut().add(hitch));
        log.repeats.iter().map(|repeats| repeats.group.clone()).collect()
    }

    pub fn add(&mut self, hitch: &Hitch) {
        let Repeats { group, starts_ns, latest_end_ns, lost_ms } = self.repeats_of(hitch);
        let goes_on = std::mem::replace(latest_end_ns, hitch.end_ns) == hitch.start_ns;
        if !goes_on || starts_ns.is_empty() {
            group.count += 1;
            starts_ns.drain(..starts_ns.len() / MAX_TIMES);
            starts_ns.push_back(hitch.start_ns);
            group.period_s = period_s(starts_ns.make_contiguous());
        }
        if hitch.duration_ms() > group.worst_ms {
            (group.worst_ms, group.evidence) = (hitch.duration_ms(), hitch.evidence.clone());
            group.is_ongoing = hitch.is_ongoing;
            if hitch.is_in(group) {
                group.culprit = hitch.culprit.clone();
            }
        }
        *lost_ms += hitch.duration_ms() - hitch.usual_ms;
        let row_start_ns = starts_ns.back().copied().unwrap_or_default();
        self.repeats.sort_by(|a, b| b.lost_ms.total_cmp(&a.lost_ms));

        let worst = Arc::make_mut(&mut self.worst);
        match worst.iter_mut().find(|listed| listed.start_ns >= row_start_ns) {
            Some(listed) if listed.duration_ms() >= hitch.duration_ms() => {}
            Some(listed) => listed.clone_from(hitch),
            None => worst.push(hitch.clone()),
        }
        worst.sort_by(|a, b| b.duration_ms().total_cmp(&a.duration_ms()));
        worst.truncate(MAX_WORST_HITCHES);
    }

    fn repeats_of(&mut self, hitch: &Hitch) -> &mut Repeats {
        let own = self.repeats.iter().position(|it| hitch.is_in(&it.group));
        let (detail, culprit) = match self.repeats.len() < MAX_GROUPS {
            true => (&hitch.detail[..], hitch.culprit.clone()),
            false => (OTHER_DETAILS, Culprit::default()),
        };
        let is_others =
            |it: &Repeats| it.group.cause == hitch.cause && it.group.detail == OTHER_DETAILS;
        let index = own.or(self.repeats.iter().position(is_others)).unwrap_or(self.repeats.len());
        if index == self.repeats.len() {
            let group = HitchGroup {
                cause: hitch.cause,
                detail: detail.into(),
                count: 0,
                worst_ms: 0.0,
                period_s: None,
                culprit,
                is_ongoing: false,
                evidence: Vec::new(),
            };
            self.repeats.push(Repeats {
                group,
                starts_ns: [].into(),
                latest_end_ns: 0,
                lost_ms: 0.0,
            });
        }
        &mut self.repeats[index]
    }
}

/// The usual gap, if most gaps are near it. A few beats may be missing, and a few may be extra.
fn period_s(starts_ns: &[u64]) -> Option<f64> {
    const TOLERANCE: f64 = 0.1;
    let gaps_s = starts_ns.windows(2).map(|pair| to_seconds(pair[1].saturating_sub(pair[0])));
    let gaps_s: Vec<_> = gaps_s.collect();
    let usual_s = quantile(gaps_s.iter().copied(), 0.5)?;
    // With few gaps, too much would fit by chance.
    let most_beats = if gaps_s.len() < 4 { 1.0 } else { 3.0 };
    let (mut regular, mut total_s, mut total_beats) = (0, 0.0, 0.0);
    for gap_s in &gaps_s {
        let beats = (gap_s / usual_s).round().clamp(1.0, most_beats);
        if (gap_s / usual_s - beats).abs() <= TOLERANCE {
            (regular, total_s, total_beats) = (regular + 1, total_s + gap_s, total_beats + beats);
        }
    }
    (regular >= 2 && 10 * regular >= 7 * gaps_s.len()).then(|| total_s / total_beats)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clock::MILLISECOND_NS;

    fn period(starts_ms: &[u64]) -> Option<f64> {
        period_s(&Vec::from_iter(starts_ms.iter().map(|ms| ms * MILLISECOND_NS)))
    }

    #[test]
    fn a_period_needs_three_regular_hitches_and_survives_a_missing_or_an_extra_one() {
        assert_eq!(period(&[0, 2000]), None);
        assert_eq!(period(&[0, 2000, 4000]), Some(2.0));
        assert_eq!(period(&[0, 2000, 6000, 8000, 10_000]), Some(2.0));
        assert_eq!(period(&[0, 1000, 1300, 2000, 3000, 4000, 5000, 6000, 7000]), Some(1.0));
        assert_eq!(period(&[0, 700, 2900, 3300, 7000, 8100]), None);
        assert_eq!(period(&[5, 5, 5]), None);
    }
}
