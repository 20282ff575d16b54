//! Which figures have moved, and the sentence on them.

use serde::Serialize;

use super::changes::{Change, Method};
use super::sides::Side;
use super::statistics::RISK;
use crate::captures::figures::amount;

/// Smaller changes are not reported. Within one run, drift that no interval shows may be larger.
const LEAST_PCT: f64 = 1.0;
const LEAST_PCT_WITHIN_RUNS: f64 = 3.0;
/// Nor are those that are smaller than this, in their unit.
const LEAST_DIFFERENCES: [(&str, f64); 2] = [("ms", 0.002), ("%", 0.5)];
/// An app that rests for this share of a run is judged by its rate while it draws.
const RESTING_SHARE: f64 = 0.05;

const MEDIAN: &str = "frame_ms.p50";
const FAST: &str = "fast_frame_ms";

/// After the frame rate, the first of these that has moved decides. A paced app's frames do not
/// change, so the work in them counts too.
const DECIDERS: [(&str, &str); 8] = [
    (MEDIAN, "the median frame time"),
    (FAST, "the time of a fast frame"),
    ("frame_ms.p99", "the 99th percentile of frame times"),
    ("hitches.per_minute", "the number of hitches a minute"),
    ("load_pct.renderer", "the renderer's load"),
    ("load_pct.tiler", "the tiler's load"),
    ("load_pct.gpu", "the GPU's load"),
    ("counters.frames/CPU time.mean", "a frame's CPU time"),
];
/// The first three are what most changes are about, so they get a risk to themselves.
const PRIMARIES: usize = 3;
const ABOUT_FRAMES: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Better,
    Worse,
    NoDifference,
}

/// The names of the figures that decide, in order, each with its name for people.
pub fn deciders(sides: &[Side; 2]) -> Vec<(&'static str, &'static str)> {
    let mut runs = sides.iter().flat_map(|it| &it.runs);
    let rests = runs.clone().any(|it| it.facts.idle_seconds > RESTING_SHARE * it.facts.seconds);
    let rate = match rests && runs.all(|it| it.figures.value("active_fps").is_some()) {
        true => ("active_fps", "the frame rate while drawing"),
        false => ("fps", "the frame rate"),
    };
    [rate].into_iter().chain(DECIDERS).collect()
}

/// Among many figures some would move by chance, so the risk is shared out among them, by
/// Bonferroni's rule. Once the frames have changed, the rest need not prove again that something has.
pub fn mark_moves(changes: &mut [Change], deciders: &[(&str, &str)], method: Method) {
    let least_pct = if method == Method::WithinRuns { LEAST_PCT_WITHIN_RUNS } else { LEAST_PCT };
    // More jitter makes a paced app's fast frames faster, so they count only if the median goes along.
    let median_pct =
        changes.iter().find(|it| it.name == MEDIAN).and_then(|it| it.change_pct).unwrap_or(0.0);
    let moves = |change: &Change, risk: f64| {
        let least = LEAST_DIFFERENCES.iter().find(|it| it.0 == change.unit).map_or(0.0, |it| it.1);
        change.nature.is_listed
            && (change.name != FAST || median_pct * change.difference().signum() >= LEAST_PCT)
            && change.size_pct() >= least_pct
            && (change.difference().abs() >= least || [MEDIAN, FAST].contains(&&*change.name))
            && change.is_beyond_noise(risk)
    };
    let rank = |change: &Change| deciders.iter().position(|(name, _)| *name == change.name);
    let has_changed = changes.iter().any(|it| {
        rank(it).is_some_and(|rank| rank < PRIMARIES) && moves(it, RISK / PRIMARIES as f64)
    });
    let varying = changes.iter().filter(|it| it.nature.is_listed && it.difference() != 0.0).count();
    for change in changes.iter_mut() {
        let sharers = match rank(change) {
            _ if has_changed => 1,
            Some(..PRIMARIES) => PRIMARIES,
            Some(_) => deciders.len() - PRIMARIES,
            None => varying.max(deciders.len()),
        };
        // It only repeats the frame rate, unless it decides.
        let is_repeat = change.name == "active_fps" && rank(change).is_none();
        change.has_moved = !is_repeat && moves(change, RISK / sharers as f64);
    }
    // Fewer frames take less of each second, which is no gain.
    if has_changed {
        changes.iter_mut().filter(|it| it.unit == "%").for_each(|it| it.is_worse = None);
    }
}

/// A run's figures end at its last frame, so none of them shows this.
pub fn new_freeze([before, after]: &[Side; 2]) -> Option<String> {
    let freezes = Vec::from_iter(after.runs.iter().filter_map(|it| it.facts.last_freeze()));
    let is_new = before.runs.iter().all(|it| it.facts.last_freeze().is_none());
    (is_new && 2 * freezes.len() >= after.runs.len()).then(|| {
        format!(
            "{} of {} runs end in a freeze ({})",
            freezes.len(),
            after.runs.len(),
            freezes[0].place()
        )
    })
}

fn clause((change, words): (&Change, &str)) -> String {
    let way = if change.difference() > 0.0 { "rose" } else { "fell" };
    let by = change
        .change_pct
        .map(|pct| format!(" by {:.*} %,", usize::from(pct.abs() < 99.95), pct.abs()));
    let [before, after] = [change.before, change.after].map(|it| amount(it, &change.unit));
    format!("{words} {way}{} from {before} to {after}", by.unwrap_or_default())
}

pub fn judge(changes: &[Change], deciders: &[(&str, &str)], method: Method) -> (Verdict, String) {
    let find = |name: &str| changes.iter().find(|it| it.name == name);
    let moved = |deciders: &[(&str, &'_ str)]| {
        let found =
            deciders.iter().filter_map(|(name, words)| Some((find(name)?, (*words).to_owned())));
        Vec::from_iter(found.filter(|(change, _)| change.has_moved))
    };
    let (about_frames, all) = (moved(&deciders[..ABOUT_FRAMES]), moved(deciders));
    let scope = if method == Method::WithinRuns { " in these two runs" } else { "" };
    let Some((first, words)) = all.first() else {
        let unseen = find(deciders[0].0).and_then(|it| it.interval_pct).map_or(
            "the noise of these runs is not known".into(),
            |[low, high]| {
                // Its own interval is narrower than the one that it needs among several figures.
                let doubt = if low * high > 0.0 {
                    ", which may still be chance; make more runs"
                } else {
                    ""
                };
                format!("{} changed by between {low:+.1} and {high:+.1} %{doubt}", deciders[0].1)
            },
        );
        return (
            Verdict::NoDifference,
            format!("No difference in speed can be told{scope}: {unseen}."),
        );
    };
    // More frames rightly take more load, so only a figure of the same sort contradicts the first.
    let peers = if about_frames.is_empty() { &all } else { &about_frames };
    let contrary = peers.iter().find(|(it, _)| it.is_worse != first.is_worse);
    let but =
        contrary.map(|(it, words)| format!(", but {}", clause((it, words)))).unwrap_or_default();
    let (verdict, word) = if first.is_worse == Some(true) {
        (Verdict::Worse, "Worse")
    } else {
        (Verdict::Better, "Better")
    };
    (verdict, format!("{word}{scope}: {}{but}.", clause((first, words))))
}
