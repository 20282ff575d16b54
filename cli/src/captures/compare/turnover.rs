//! The hitches, advice, passes and blocks that only one side has.

use std::collections::BTreeMap;

use serde::Serialize;

use super::sides::Side;
use crate::captures::facts::Facts;

/// If both sides had a kind of hitch as often, one would have all of this many once in 100 times.
const LEAST_SURE_HITCHES: u64 = 8;
/// The same for every run of one side, and none of the other.
const LEAST_SURE_RUNS: usize = 5;
const MOST_LISTED: usize = 40;

#[derive(Serialize)]
pub struct Item {
    /// `hitch`, `advice`, `pass` or `block`.
    pub kind: &'static str,
    pub text: String,
    /// False for hitches that are too few to tell from chance.
    pub is_sure: bool,
}

#[derive(Default)]
struct Sighting {
    text: String,
    runs: usize,
    hitches: u64,
    is_regular: bool,
}

/// A function with no name goes by its address, and a framebuffer by a number, and a new build
/// changes both. So neither is in a key.
fn sightings(side: &Side) -> BTreeMap<(&'static str, String), Sighting> {
    let mut all = BTreeMap::<_, Sighting>::new();
    for Facts { hitches, advice, passes, blocks, .. } in side.runs.iter().map(|it| &it.facts) {
        let mut own = BTreeMap::new();
        for group in hitches {
            let function = group
                .function
                .as_deref()
                .filter(|it| !it.contains("+0x") && group.detail.is_empty());
            let key =
                ("hitch", format!("{} {} {}", group.cause, group.detail, function.unwrap_or("")));
            let seen = all.entry(key.clone()).or_default();
            seen.hitches = seen.hitches.saturating_add(group.count);
            seen.is_regular |= group.period_s.is_some();
            own.entry(key).or_insert(format!("{:.0} ms: {}", group.worst_ms, group.place()));
        }
        own.extend(
            advice
                .iter()
                .map(|it| (("advice", format!("{} {}", it.rule, it.label)), it.headline())),
        );
        own.extend(
            passes.iter().map(|it| {
                (("pass", it.label.clone()), format!("{}: {}", it.label, it.load_text()))
            }),
        );
        own.extend(
            blocks.iter().map(|it| {
                (("block", it.name.clone()), format!("{}: {:.3} ms", it.name, it.mean_ms))
            }),
        );
        for (key, text) in own {
            let seen = all.entry(key).or_default();
            (seen.text, seen.runs) = (text, seen.runs + 1);
        }
    }
    all
}

/// What most runs of `side` have, and none of `other`.
pub fn only_in(side: &Side, other: &Side) -> Vec<Item> {
    let (seen, others) = (sightings(side), sightings(other));
    let was_inspected = other.runs.iter().all(|it| it.facts.gpu_memory.is_some());
    let own = seen.into_iter().filter(|(key, it)| {
        !others.contains_key(key)
            && 2 * it.runs > side.runs.len()
            && (was_inspected || ["hitch", "block"].contains(&key.0))
    });
    let mut items = Vec::from_iter(own.map(|((kind, _), it)| {
        let is_sure = kind != "hitch"
            || it.is_regular
            || it.hitches >= LEAST_SURE_HITCHES
            || it.runs == side.runs.len() && it.runs.min(other.runs.len()) >= LEAST_SURE_RUNS;
        let text = if kind == "hitch" { format!("{} × {}", it.hitches, it.text) } else { it.text };
        Item { kind, text, is_sure }
    }));
    items.sort_by_key(|it| {
        (!it.is_sure, ["hitch", "advice", "pass", "block"].iter().position(|kind| *kind == it.kind))
    });
    items
}

/// Shortens a long list, and gives the warning for that.
pub fn shorten(items: &mut Vec<Item>, verb: &str) -> Option<String> {
    let count = items.len();
    items.truncate(MOST_LISTED);
    (count > MOST_LISTED)
        .then(|| format!("Only {MOST_LISTED} of the {count} things that {verb} are listed."))
}

impl std::fmt::Display for Item {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let doubt = if self.is_sure { "" } else { " (too few to tell from chance)" };
        write!(out, "{} {}{doubt}", self.kind, self.text)
    }
}
