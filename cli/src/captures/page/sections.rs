//! The parts of a page that come from a summary.

use tilescope_sampler::analysis::size_text;

use super::{Card, Section, Subject, Table};
use crate::captures::facts::{Block, Facts, Hitches};
use crate::captures::figures::amount;
use crate::captures::run::Run;

/// So that no app can make a page large.
const MOST_ROWS: usize = 200;
const MOST_HITCHES_TO_CHANGE: usize = 3;

fn counted(count: u64, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}

pub fn verdict(Run { facts, figures, .. }: &Run) -> String {
    let Some(fps) = figures.value("active_fps").or(figures.value("fps")) else {
        return "No frames were recorded.".into();
    };
    let limit = match (&*facts.bound, figures.value("headroom_pct")) {
        ("cpu", _) if !facts.bound_detail.is_empty() => {
            format!("limited by the CPU, in {}", facts.bound_detail)
        }
        (part @ ("cpu" | "gpu"), _) => format!("limited by the {}", part.to_uppercase()),
        (part @ ("tiler" | "renderer"), _) => format!("limited by the {part}"),
        ("paced", Some(pct)) => format!("paced, with {pct:.0} % headroom"),
        ("paced", None) => "paced".into(),
        _ => "limit unknown".into(),
    };
    let hitches = counted(figures.value("hitches.count").unwrap_or(0.0) as u64, "hitch", "hitches");
    let when = if facts.idle_seconds >= 0.05 { " while drawing" } else { "" };
    let end = if facts.last_freeze().is_some() { ", and then it froze" } else { "" };
    format!("{fps:.1} FPS{when}, {limit}; {hitches} in {:.1} s{end}.", facts.seconds)
}

fn headline(group: &Hitches) -> String {
    let period = group.period_s.map(|it| format!(" every {}", amount(it, "s"))).unwrap_or_default();
    let thread = group.thread.as_ref().map(|it| format!(", on thread {it}")).unwrap_or_default();
    let count = counted(group.count, "hitch", "hitches");
    format!("{count} of up to {:.0} ms{period}: {}{thread}", group.worst_ms, group.place())
}

fn remedy(group: &Hitches) -> Option<&'static str> {
    Some(match &*group.cause {
        "cpu" => "Spread this work over several frames, or move it to another thread.",
        "blocked" => "Move this wait off the thread that draws.",
        "driver" => "Make this call while loading, or spread its work over several frames.",
        "tiler" | "renderer" | "gpu" => {
            "Draw less in these frames, or spread their drawing over several."
        }
        "preempted" => {
            "Other threads took the core. Lower their priority, or raise the render thread's."
        }
        "other_process" => {
            "Another process held the GPU. Shorten its work, or keep it from running meanwhile."
        }
        _ => return None,
    })
}

fn card(headline: impl Into<String>, lines: &[&str]) -> Card {
    Card {
        headline: headline.into(),
        lines: lines.iter().map(|it| (*it).into()).collect(),
        ..Card::default()
    }
}

pub fn what_to_change(facts: &Facts) -> Section {
    let mut section = Section::new("What to change");
    let explained = facts.explanation.as_ref().filter(|it| !it.programs.is_empty());
    section.cards.extend(match (&*facts.bound, explained) {
        ("cpu", _) if facts.bound_detail.is_empty() => Some(card(
            "Shorten the render thread's work",
            &["Timing blocks round the parts of a frame would show which is longest."],
        )),
        ("cpu", _) => Some(card(format!("Shorten {}", facts.bound_detail), &["It takes most of a frame."])),
        (_, Some(explanation)) => Some(card("The costliest drawing", &[&explanation.sentence])),
        ("tiler" | "renderer" | "gpu", None) => Some(card(
            "Find the costliest shader",
            &["The GPU is the limit. While the app runs, “tilescope explain” measures each program and pass."],
        )),
        _ => None,
    });
    let hitches = facts.hitches.iter().filter_map(|it| Some(card(headline(it), &[remedy(it)?])));
    section.cards.extend(hitches.take(MOST_HITCHES_TO_CHANGE));
    section.cards.extend(
        facts.advice.iter().take(MOST_ROWS).map(|it| card(it.headline(), &[&it.problem, &it.fix])),
    );
    if section.cards.is_empty() && facts.frames > 1 {
        section.notes.push("Nothing stands out.".into());
    }
    if facts.gpu_memory.is_none() && facts.frames > 1 {
        section.notes.push("No frames were inspected, so there is no advice on passes.".into());
    }
    section
}

impl Section {
    /// The most important rows come first.
    fn with_table(
        mut self,
        headers: &[&'static str],
        rows: impl Iterator<Item = Vec<String>>,
    ) -> Self {
        let mut rows = Vec::from_iter(rows);
        if rows.len() > MOST_ROWS {
            self.notes.push(format!(
                "The table has {MOST_ROWS} of {} rows; the JSON has all.",
                rows.len()
            ));
            rows.truncate(MOST_ROWS);
        }
        self.tables.push(Table { headers: headers.into(), rows, has_numbers: true });
        self
    }
}

fn hitches(facts: &Facts) -> Section {
    let card = |it: &Hitches| Card {
        headline: headline(it),
        lines: it.evidence.clone(),
        stack: it.stack_lines(),
    };
    Section {
        cards: facts.hitches.iter().take(MOST_ROWS).map(card).collect(),
        ..Section::new("Hitches")
    }
}

fn passes(facts: &Facts) -> Section {
    let mut section = Section::new("Passes");
    section.notes.extend(facts.passes_basis.clone());
    section
        .notes
        .extend(facts.gpu_memory.iter().map(|it| format!("GPU memory: {}.", it.headline())));
    section.notes.extend(
        facts.driver_warnings.iter().take(MOST_ROWS).map(|it| format!("The driver says: {it}")),
    );
    let rows = (1..).zip(&facts.passes).map(|(number, it)| {
        let traffic =
            Some(it.traffic_text()).filter(|it| !it.is_empty()).map(|it| format!(": {it}"));
        let title = format!("{number}. {}{}", it.label, traffic.unwrap_or_default());
        vec![title, size_text(it.traffic_bytes), it.draws.to_string(), it.vertices.to_string()]
    });
    section.with_table(&["Pass", "Traffic", "Draws", "Vertices"], rows)
}

fn explanation(facts: &Facts) -> Section {
    let mut section = Section::new("Explanation");
    let Some(found) = &facts.explanation else { return section };
    section.notes.extend([found.sentence.clone()].into_iter().chain(found.skipped.iter().cloned()));
    let row =
        |title, ms: f64, error_ms: f64| vec![title, format!("{ms:.2}"), format!("{error_ms:.2}")];
    let experiments =
        found.experiments.iter().map(|it| row(it.name.clone(), it.frame_ms, it.error_ms));
    section
        .with_table(
            &["Program", "ms", "± ms"],
            found.programs.iter().map(|it| row(it.title(), it.ms, it.error_ms)),
        )
        .with_table(
            &["Pass", "ms", "± ms"],
            found.passes.iter().map(|it| row(it.title(), it.ms, it.error_ms)),
        )
        .with_table(&["The frame, if the costliest program had", "ms", "± ms"], experiments)
}

fn blocks(facts: &Facts) -> Section {
    let (mut blocks, total_ms) =
        (Vec::from_iter(&facts.blocks), |it: &Block| it.mean_ms * it.count as f64);
    blocks.sort_by(|a, b| total_ms(b).total_cmp(&total_ms(a)));
    let row = |it: &Block| {
        vec![
            it.name.clone(),
            it.count.to_string(),
            format!("{:.3}", it.mean_ms),
            format!("{:.3}", it.max_ms),
        ]
    };
    Section::new("Blocks")
        .with_table(&["Block", "Count", "Mean ms", "Max ms"], blocks.into_iter().map(row))
}

fn counters(facts: &Facts) -> Section {
    let rows = facts.counters.iter().map(|it| {
        let name = format!("{}{}", it.name, if it.is_partial { " (partial)" } else { "" });
        vec![
            name,
            amount(it.mean, &it.unit),
            it.max.map(|max| amount(max, &it.unit)).unwrap_or_default(),
        ]
    });
    Section::new("Counters").with_table(&["Counter", "Mean", "Max"], rows)
}

pub fn details(facts: &Facts) -> [Section; 5] {
    [hitches, passes, explanation, blocks, counters].map(|section| section(facts))
}

pub fn conditions(subjects: &[Subject<'_>]) -> Section {
    let column = |Subject { typical: Run { name, facts, .. }, .. }: &Subject<'_>| {
        let length = format!("{} frames in {:.1} s", facts.frames, facts.seconds);
        let file = name.rsplit('/').next().map(str::to_owned);
        let more = [("driver", facts.driver.clone()), ("file", file), ("length", Some(length))];
        Vec::from_iter(facts.conditions().into_iter().chain(more))
    };
    let columns = Vec::from_iter(subjects.iter().map(column));
    let rows = (0..columns[0].len())
        .filter(|row| columns.iter().any(|it| it[*row].1.is_some()))
        .map(|row| {
            let values =
                columns.iter().map(|it| it[row].1.clone().unwrap_or_else(|| "not recorded".into()));
            [columns[0][row].0.to_owned()].into_iter().chain(values).collect()
        });
    let headers = if subjects.len() == 1 { Vec::new() } else { vec!["", "Before", "After"] };
    Section {
        tables: vec![Table { headers, rows: rows.collect(), has_numbers: false }],
        ..Section::new("Made on")
    }
}
