//! All that a comparison found, as JSON and as text.

use std::fmt;

use anyhow::Result;
use serde::Serialize;
use tilescope_sampler::analysis::Provenance;
use tilescope_sampler::diagnostics::printable;
use tilescope_sampler::groups::Derived;

use super::changes::{self, Change, Method};
use super::gates::{Finding, Gate};
use super::sides::Side;
use super::statistics::RISK;
use super::turnover::{self, Item};
use super::verdict::{self, Verdict};
use super::warnings::warnings;
use crate::captures::figures::amount;

const MOST_PRINTED: usize = 30;

#[derive(Serialize)]
struct RunEntry {
    file: String,
    frames: u64,
    seconds: f64,
    origin: Provenance,
}

#[derive(Serialize)]
pub struct Comparison {
    version: u32,
    pub verdict: Verdict,
    pub sentence: String,
    method: Method,
    confidence_pct: f64,
    before: Vec<RunEntry>,
    after: Vec<RunEntry>,
    figures: Vec<Change>,
    pub came: Vec<Item>,
    pub went: Vec<Item>,
    pub warnings: Vec<String>,
    pub failures: Vec<String>,
    #[serde(skip)]
    deciders: Vec<&'static str>,
}

impl Comparison {
    pub fn of(sides: &[Side; 2], derived: &[Derived], gates: &[Gate]) -> Result<Self> {
        let (method, deciders) = (Method::of(sides), verdict::deciders(sides));
        let mut figures = changes::changes(sides, method, derived)?;
        verdict::mark_moves(&mut figures, &deciders, method);
        let (mut failures, mut warnings) = (Vec::new(), warnings(sides, method));
        let freeze = verdict::new_freeze(sides);
        failures.extend(freeze.clone().filter(|_| !gates.is_empty()));
        let (verdict, sentence) = match freeze {
            Some(freeze) => (Verdict::Worse, format!("Worse: {freeze}.")),
            None => verdict::judge(&figures, &deciders, method),
        };
        for gate in gates {
            match gate.check(sides, &figures)? {
                Some(Finding::Failure(text)) => failures.push(text),
                Some(Finding::Doubt(text)) => warnings.push(text),
                None => {}
            }
        }
        let [came, went] = [("came", 1), ("went", 0)].map(|(verb, side)| {
            let mut items = turnover::only_in(&sides[side], &sides[1 - side]);
            warnings.extend(turnover::shorten(&mut items, verb));
            items
        });
        let [before, after] = sides.each_ref().map(|side| {
            Vec::from_iter(side.runs.iter().map(|run| RunEntry {
                file: run.name.clone(),
                frames: run.facts.frames,
                seconds: run.facts.seconds,
                origin: run.facts.origin.clone(),
            }))
        });
        Ok(Self {
            version: 1,
            verdict,
            sentence,
            method,
            confidence_pct: 100.0 * (1.0 - RISK),
            before,
            after,
            came,
            went,
            warnings,
            failures,
            figures,
            deciders: deciders.iter().map(|(name, _)| *name).collect(),
        })
    }

    /// The largest first.
    pub fn moved(&self) -> Vec<&Change> {
        self.figures.iter().filter(|it| it.has_moved).collect()
    }

    /// The main figures that have not moved.
    pub fn unmoved(&self) -> Vec<&Change> {
        let find = |name: &&str| self.figures.iter().find(|it| it.name == *name && !it.has_moved);
        self.deciders.iter().filter_map(find).collect()
    }

    /// What was compared, and how.
    pub fn basis(&self) -> String {
        let side = |runs: &[RunEntry]| {
            let seconds = runs.iter().map(|it| it.seconds).sum::<f64>() / runs.len() as f64;
            let label =
                runs[0].origin.label.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
            format!(
                "{} run{} of {seconds:.1} s{label}",
                runs.len(),
                if runs.len() == 1 { "" } else { "s" }
            )
        };
        let method = match self.method {
            Method::Paired => "pairs of runs",
            Method::Independent | Method::OneAgainstSeveral => "how the runs differ",
            Method::WithinRuns => "stretches within each run",
        };
        let (before, after, pct) = (side(&self.before), side(&self.after), self.confidence_pct);
        format!("Before: {before}. After: {after}. The {pct} % intervals come from {method}.")
    }
}

fn write_table(out: &mut fmt::Formatter<'_>, title: &str, changes: &[&Change]) -> fmt::Result {
    let row = |out: &mut fmt::Formatter<'_>,
               [before, after, size, interval, way, name]: [&str; 6]| {
        let line = format!("{before:>11} {after:>11} {size:>10}  {interval:<18} {way:<6}  {name}");
        write!(out, "\n{}", printable(&line))
    };
    if !changes.is_empty() {
        writeln!(out)?;
        row(out, ["Before", "After", "Change", "Interval", "", title])?;
    }
    for change in changes.iter().take(MOST_PRINTED) {
        let [before, after] = [change.before, change.after].map(|it| amount(it, &change.unit));
        let [size, interval] = change.texts();
        row(out, [&before, &after, &size, &interval, change.way(), &change.name])?;
    }
    match changes.len().saturating_sub(MOST_PRINTED) {
        0 => Ok(()),
        more => write!(out, "\n{more} more have moved; --json has them all."),
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}\n{}", printable(&self.sentence), printable(&self.basis()))?;
        write_table(out, "Moved", &self.moved())?;
        write_table(out, "No clear change", &self.unmoved())?;
        for (title, items) in [("Came", &self.came), ("Went", &self.went)] {
            for (index, item) in items.iter().enumerate() {
                let title = if index == 0 { format!("\n{title}") } else { "    ".into() };
                write!(out, "\n{title}  {}", printable(&item.to_string()))?;
            }
        }
        Ok(())
    }
}
