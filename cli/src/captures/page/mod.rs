//! One HTML page that needs nothing else. The templates are in `cli/templates`.

mod chart;
pub mod graphs;
pub mod sections;

use std::path::Path;

use anyhow::{Result, ensure};
use askama::Template;
use tilescope_sampler::diagnostics::printable;

use self::chart::Chart;
use super::figures::amount;
use super::output;
use super::run::Run;

#[derive(Template)]
#[template(path = "page.html")]
pub struct Page {
    pub title: String,
    /// `better`, `worse` or empty.
    pub tone: &'static str,
    pub verdict: String,
    pub notes: Vec<String>,
    pub failures: Vec<String>,
    pub warnings: Vec<String>,
    /// The main figures: each a name and a value.
    pub tiles: Vec<(&'static str, String)>,
    pub sections: Vec<Section>,
}

/// One with nothing in it is left out.
#[derive(Default)]
pub struct Section {
    pub title: String,
    pub notes: Vec<String>,
    pub shifts: Vec<Shift>,
    pub cards: Vec<Card>,
    pub charts: Vec<Chart>,
    pub tables: Vec<Table>,
}

#[derive(Default)]
pub struct Card {
    pub headline: String,
    pub lines: Vec<String>,
    pub stack: Vec<String>,
}

pub struct Table {
    pub headers: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
    /// Whether the columns after the first hold numbers.
    pub has_numbers: bool,
}

/// One figure's change.
pub struct Shift {
    pub name: String,
    pub values: String,
    pub size: String,
    pub interval: String,
    pub way: &'static str,
    /// Across its small graph: the interval's start, the estimate and the interval's end.
    pub places_pct: [f64; 3],
}

/// Some runs that are drawn as one.
pub struct Subject<'a> {
    /// Empty where a page has only one.
    pub name: &'static str,
    pub typical: &'a Run,
    pub runs: &'a [Run],
}

impl Section {
    pub fn new(title: &str) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    fn is_empty(&self) -> bool {
        self.notes.is_empty()
            && self.shifts.is_empty()
            && self.cards.is_empty()
            && self.charts.is_empty()
            && self.tables.iter().all(|it| it.rows.is_empty())
    }
}

impl Page {
    pub fn of_run(run: &Run, failures: &[String]) -> Self {
        let subject = [Subject { name: "", typical: run, runs: std::slice::from_ref(run) }];
        let mut all = vec![sections::what_to_change(&run.facts)];
        all.extend(graphs::sections(&subject));
        all.extend(sections::details(&run.facts));
        all.push(sections::conditions(&subject));
        let tile = |(title, name)| {
            Some((title, amount(run.figures.value(name)?, &run.figures.0[name].unit)))
        };
        let tiles = [
            ("Frame rate", "fps"),
            ("1 % low", "low_1pct_fps"),
            ("Median frame", "frame_ms.p50"),
            ("99th percentile", "frame_ms.p99"),
            ("Longest frame", "frame_ms.max"),
            ("Renderer load", "load_pct.renderer"),
            ("Tiler load", "load_pct.tiler"),
            ("GPU load", "load_pct.gpu"),
        ];
        let lost = run.facts.dropped_events;
        Self {
            title: run.facts.origin.app.clone().unwrap_or_else(|| run.name.clone()),
            tone: if failures.is_empty() { "" } else { "worse" },
            verdict: sections::verdict(run),
            notes: vec![run.facts.bound_evidence.clone()],
            failures: failures.to_vec(),
            warnings: Vec::from_iter(
                (lost > 0)
                    .then(|| format!("{lost} or more events were lost, so counts may be too low.")),
            ),
            tiles: tiles.into_iter().filter_map(tile).collect(),
            sections: all,
        }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        ensure!(
            path != Path::new("-") && !output::leads_to_standard_output(path),
            "--html needs a file of its own, as the text goes to standard output"
        );
        let is_json = path.extension().is_some_and(|it| it == "json");
        ensure!(
            !is_json,
            "a page would not be JSON, and could destroy a summary; end its name in .html"
        );
        let html = self.render()?;
        // The template keeps text from becoming markup. This keeps it from turning other text round.
        output::write(Some(path), |out| {
            Ok(html.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))?)
        })
    }
}
