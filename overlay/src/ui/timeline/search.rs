//! Finds spans and marks by name.

use tilescope_sampler::groups::folded;
use tilescope_sampler::model::MAX_NAMES;

use super::{Found, Selection};
use crate::history::{Item, LaneKey};
use crate::ui::prompt::Suggestion;
use crate::ui::scene::Scene;

pub(super) struct Search {
    pub text: String,
    /// By name, whether it contains the text.
    matches: Vec<bool>,
}

pub(in crate::ui) fn suggestions(scene: Scene<'_>, text: &str) -> Vec<Suggestion> {
    let (wanted, mut seen) = (folded(text), std::collections::BTreeSet::new());
    let lanes = scene.records.lanes.iter().filter(|(lane, _)| !matches!(lane, LaneKey::Frames(_)));
    seen.extend(
        lanes.flat_map(|it| it.1).flat_map(|it| it.iter().rev().take(200)).map(|it| it.name),
    );
    // With nothing typed, only names that were used lately are offered.
    let names =
        scene.catalog.names.iter().filter(|(id, _)| !wanted.is_empty() || seen.contains(id));
    let marks = scene.records.marks.iter().rev().take(8).map(|mark| &mark.text[..]);
    let mut offered = Vec::<Suggestion>::new();
    for name in names.map(|(_, name)| &**name).chain(marks) {
        if offered.len() < 40
            && folded(name).contains(&wanted)
            && offered.iter().all(|it| it.0 != name)
        {
            offered.push((name.into(), name.into()));
        }
    }
    offered
}

impl Search {
    pub fn new(text: &str, scene: Scene<'_>) -> Self {
        let (wanted, mut matches) = (folded(text), vec![false; MAX_NAMES]);
        for (id, name) in scene.catalog.names.range(..MAX_NAMES as u32) {
            matches[*id as usize] = folded(name).contains(&wanted);
        }
        Self { text: text.trim().into(), matches }
    }

    pub fn finds_any<'a>(&self, lane: LaneKey, mut items: impl Iterator<Item = &'a Item>) -> bool {
        !matches!(lane, LaneKey::Frames(_))
            && items.any(|item| self.matches.get(item.name as usize) == Some(&true))
    }

    /// The nearest match that starts after a time, or before it.
    pub fn next(&self, scene: Scene<'_>, time_ns: u64, is_forward: bool) -> Option<Selection> {
        let wanted = folded(&self.text);
        let marks = scene.records.marks.iter().filter(|mark| folded(&mark.text).contains(&wanted));
        let marks =
            marks.filter(|it| it.time_ns != time_ns && (it.time_ns > time_ns) == is_forward);
        let mut nearest: Vec<_> = marks.map(|mark| Selection::Note(mark.into())).collect();
        for (&lane, levels) in scene.records.lanes.iter() {
            for level in levels {
                let is_match = |item: &&Item| self.finds_any(lane, [*item].into_iter());
                let item = match is_forward {
                    true => level
                        .range(level.partition_point(|it| it.start_ns <= time_ns)..)
                        .find(is_match),
                    false => level
                        .range(..level.partition_point(|it| it.start_ns < time_ns))
                        .rfind(is_match),
                };
                nearest.extend(item.map(|&item| Selection::Span(Found { lane, item })));
            }
        }
        nearest.into_iter().min_by_key(|found| found.range_ns().start.abs_diff(time_ns))
    }
}
