//! Finds spans and marks by name.

use std::collections::BTreeSet;

use tilescope_sampler::groups::folded;
use tilescope_sampler::model::NameId;

use crate::history::{Item, LaneKey};
use crate::ui::prompt::Suggestion;
use crate::ui::scene::Scene;
use crate::ui::selection::{Found, Selection};

pub(super) struct Search {
    pub text: String,
    /// The names that contain the text.
    matches: BTreeSet<NameId>,
}

pub(in crate::ui) fn suggestions(scene: Scene<'_>, text: &str) -> Vec<Suggestion> {
    let (wanted, mut seen) = (folded(text), BTreeSet::new());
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
        let (wanted, names) = (folded(text), scene.catalog.names.iter());
        let matches = names.filter(|it| folded(it.1).contains(&wanted)).map(|it| *it.0).collect();
        Self { text: text.trim().into(), matches }
    }

    pub fn finds_any<'a>(&self, lane: LaneKey, mut items: impl Iterator<Item = &'a Item>) -> bool {
        !matches!(lane, LaneKey::Frames(_)) && items.any(|item| self.matches.contains(&item.name))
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
                        .iter_from(level.partition_point(|it| it.start_ns <= time_ns))
                        .find(is_match),
                    false => level
                        .range(0..level.partition_point(|it| it.start_ns < time_ns))
                        .rfind(is_match),
                };
                nearest.extend(item.map(|&item| Selection::Span(Found { lane, item })));
            }
        }
        nearest.into_iter().min_by_key(|found| found.range_ns().start.abs_diff(time_ns))
    }
}
