//! A comparison as a page.

use super::changes::Change;
use super::comparison::Comparison;
use super::sides::Side;
use super::verdict::Verdict;
use crate::captures::figures::amount;
use crate::captures::page::{Card, Page, Section, Shift, Subject, graphs, sections};

const MOST_SHIFTS: usize = 100;

fn shifts(changes: &[&Change]) -> Vec<Shift> {
    let changes = &changes[..changes.len().min(MOST_SHIFTS)];
    // One scale for all, on which a figure that has more than doubled runs off the end.
    let ends = changes.iter().filter_map(|it| it.interval_pct).flatten();
    let reach_pct = ends.map(f64::abs).fold(1.0, f64::max).min(100.0);
    let place = |pct: f64| 50.0 + 48.0 * (pct / reach_pct).clamp(-1.0, 1.0);
    let shift = |change: &&Change| {
        let [before, after] = [change.before, change.after].map(|it| amount(it, &change.unit));
        let [size, interval] = change.texts();
        let pct = change.size_pct().copysign(change.difference());
        let [low, high] = change.interval_pct.unwrap_or([pct; 2]);
        Shift {
            name: change.name.clone(),
            values: format!("{before} → {after}"),
            size,
            interval,
            way: change.way(),
            places_pct: [low, pct, high].map(place),
        }
    };
    changes.iter().map(shift).collect()
}

pub fn page(comparison: &Comparison, sides: &[Side; 2]) -> Page {
    let [before, after] = sides.each_ref().map(Side::typical);
    let subjects = [("before", before, &sides[0]), ("after", after, &sides[1])]
        .map(|(name, typical, side)| Subject { name, typical, runs: &side.runs });
    let turnover = [("Came", &comparison.came), ("Went", &comparison.went)].into_iter();
    let turnover = turnover.filter(|(_, items)| !items.is_empty()).map(|(title, items)| Card {
        headline: title.into(),
        lines: items.iter().map(ToString::to_string).collect(),
        ..Card::default()
    });
    let moved = comparison.moved();
    let cut = (moved.len() > MOST_SHIFTS)
        .then(|| format!("These are {MOST_SHIFTS} of {} figures; the JSON has all.", moved.len()));
    let mut all = vec![
        Section {
            notes: Vec::from_iter(cut),
            shifts: shifts(&moved),
            cards: turnover.collect(),
            ..Section::new("What moved")
        },
        sections::what_to_change(&after.facts),
        Section { shifts: shifts(&comparison.unmoved()), ..Section::new("No clear change") },
    ];
    all.extend(graphs::sections(&subjects));
    for mut section in sections::details(&after.facts) {
        section.title += ", after";
        all.push(section);
    }
    all.push(sections::conditions(&subjects));
    let mut notes = vec![comparison.basis()];
    if sides.iter().any(|it| it.runs.len() > 1) {
        notes.push(
            "Graphs over time and details are of each side's run with the median frame rate."
                .into(),
        );
    }
    Page {
        title: format!("{}: before and after", after.facts.origin.app.as_deref().unwrap_or("Runs")),
        tone: match comparison.verdict {
            Verdict::Better => "better",
            Verdict::Worse => "worse",
            Verdict::NoDifference => "",
        },
        verdict: comparison.sentence.clone(),
        notes,
        failures: comparison.failures.clone(),
        warnings: comparison.warnings.clone(),
        tiles: Vec::new(),
        sections: all,
    }
}
