//! What may make a comparison mislead.

use std::collections::BTreeSet;

use super::changes::Method;
use super::sides::{Side, is_same_run};
use super::statistics::mean;
use crate::captures::facts::Facts;

const SIDES: [&str; 2] = ["before", "after"];
const ADVISED_RUNS: usize = 5;
const LENGTH_RATIO: f64 = 1.5;

fn values(side: &Side, value: impl Fn(&Facts) -> Option<String>) -> BTreeSet<String> {
    side.runs.iter().filter_map(|run| value(&run.facts)).collect()
}

fn listed(values: &BTreeSet<String>) -> String {
    let more = if values.len() > 3 { " and more" } else { "" };
    Vec::from_iter(values.iter().take(3).map(|it| format!("\"{it}\""))).join(" and ") + more
}

pub fn warnings(sides: &[Side; 2], method: Method) -> Vec<String> {
    let mut all = Vec::from_iter(on_method(sides, method));
    let mut unknown = Vec::new();
    for (index, (what, _)) in Facts::default().conditions().into_iter().enumerate() {
        let found @ [before, after] =
            &sides.each_ref().map(|it| values(it, |facts| facts.conditions()[index].1.clone()));
        for (side, values) in SIDES.iter().zip(found).filter(|it| it.1.len() > 1) {
            all.push(format!("The runs {side} differ in their {what}: {}.", listed(values)));
        }
        let [label, other_label] =
            sides.each_ref().map(|it| values(it, |facts| facts.origin.label.clone()));
        match what {
            "label" => {}
            _ if before.is_empty() != after.is_empty() => unknown.push(what),
            // The labels say that the user knows what was changed.
            "build id" if before == after && !before.is_empty() && label == other_label => all.push(
                "Both sides ran the same build of the program, so any change is in its libraries, data or settings.".into(),
            ),
            "build id" => {}
            _ if before != after => {
                all.push(format!("The {what} differs: {} before, {} after.", listed(before), listed(after)));
            }
            _ => {}
        }
    }
    if !unknown.is_empty() {
        all.push(format!("One side does not record its {}, which may differ.", unknown.join(", ")));
    }
    let runs = || sides.iter().flat_map(|it| &it.runs);
    if runs().any(|it| it.facts.load_scope != sides[0].runs[0].facts.load_scope) {
        all.push(
            "Some loads are the app's own and some the whole device's, so they do not compare."
                .into(),
        );
    }
    let [before_s, after_s] =
        sides.each_ref().map(|it| mean(&Vec::from_iter(it.runs.iter().map(|it| it.facts.seconds))));
    if before_s.max(after_s) > LENGTH_RATIO * before_s.min(after_s) {
        all.push(format!("A run lasts {before_s:.1} s before and {after_s:.1} s after, so they may cover different work."));
    }
    if let Some(run) = runs().find(|it| it.facts.last_freeze().is_some()) {
        all.push(format!("{} ends in a freeze, and its frame times end before that.", run.name));
    }
    if let Some(run) = runs().find(|it| it.facts.dropped_events > 0) {
        all.push(format!("{} has lost data, so its counts may be too low.", run.name));
    }
    if let Some(run) =
        sides[0].runs.iter().find(|a| sides[1].runs.iter().any(|b| is_same_run(a, b)))
    {
        all.push(format!("The run in {} is on both sides.", run.name));
    }
    all
}

fn on_method(sides: &[Side; 2], method: Method) -> Option<String> {
    let advice = format!("Make {ADVISED_RUNS} or more runs of each, taking turns.");
    let limit = match method {
        Method::WithinRuns => {
            "One run of each cannot show how much runs differ by themselves, which is often more than \
             these intervals, from within the runs, suggest."
        }
        Method::OneAgainstSeveral => {
            "One side has a single run, which is taken to be as noisy as the other side's."
        }
        _ if sides.iter().any(|it| it.runs.len() < ADVISED_RUNS) => {
            "So few runs show only large differences."
        }
        _ => return None,
    };
    Some(format!("{limit} {advice}"))
}
