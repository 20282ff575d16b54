//! Counters side by side, ready to plot. A first pass finds the columns.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Result, ensure};
use tilescope_sampler::analysis::{Analysis, CounterFigure, SeriesKey, Spread};
use tilescope_sampler::groups::Derived;
use tilescope_sampler::model::{Role, Sample};

use super::series_label;
use super::sheet::{Cell, Sheet};
use crate::captures::input::{Input, Pass, Piece};
use crate::captures::say;

/// Spreadsheets open 16,384 columns.
const MAX_SERIES: usize = 16_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Whose {
    App,
    Sources,
}

fn samples<'a>(piece: &Piece<'a>, whose: Whose) -> impl Iterator<Item = &'a Sample> + use<'a> {
    let counters = &piece.catalog.counters;
    piece.batch.samples.iter().filter(move |sample| {
        (counters.get(&sample.counter))
            .is_some_and(|it| (it.info.role == Role::User) == (whose == Whose::App))
    })
}

pub fn write(input: &Input, whose: Whose, derived: &[Derived], out: &mut dyn Write) -> Result<()> {
    let mut labels = BTreeMap::<SeriesKey, String>::new();
    input.read(Pass::Preview, |piece| {
        for &Sample { counter, pid, .. } in samples(&piece, whose) {
            // A process's name may come after its first sample.
            if !labels.contains_key(&(counter, pid)) || !piece.batch.definitions.is_empty() {
                labels.insert((counter, pid), series_label(piece.catalog, counter, pid));
            }
            ensure!(
                labels.len() <= MAX_SERIES,
                "there are more than {MAX_SERIES} columns: choose a shorter range, or --what raw"
            );
        }
        Ok(())
    })?;

    let header = ["start_s", "end_s"].into_iter().chain(labels.values().map(String::as_str));
    let derived_labels = Vec::from_iter(derived.iter().map(|it| match &*it.unit {
        "" => format!("{} [derived]", it.name),
        unit => format!("{} [derived] ({unit})", it.name),
    }));
    let mut sheet = Sheet::new(out, header.chain(derived_labels.iter().map(String::as_str)));
    let mut analysis = Analysis::default();
    analysis.derive(derived.to_vec());
    // Why each has had no value so far.
    let mut lacks = vec![Some(String::from("the range has no period")); derived.len()];
    input.read(Pass::Final, |piece| {
        let mut values = BTreeMap::<SeriesKey, Spread>::new();
        for sample in samples(&piece, whose) {
            values.entry((sample.counter, sample.pid)).or_default().add(sample, 0, u64::MAX);
        }
        let mut results = Vec::new();
        if !derived.is_empty() {
            analysis.push(piece.batch);
            if piece.range.contains(piece.batch.end_ns) {
                results = analysis.derived_since(piece.batch.start_ns);
            }
        }
        for (lack, result) in lacks.iter_mut().zip(&results).filter(|it| it.0.is_some()) {
            lack.clone_from(&result.absent);
        }
        if !values.is_empty() || results.iter().any(|it| it.value.is_some()) {
            let mut row = vec![piece.time(piece.batch.start_ns), piece.time(piece.batch.end_ns)];
            let value = |key| values.get(key).map_or(Cell::Empty, |it| Cell::Number(it.mean()));
            row.extend(labels.keys().map(value));
            let result = |index| results.get(index).and_then(|it: &CounterFigure| it.value);
            row.extend((0..derived.len()).map(|it| result(it).map_or(Cell::Empty, Cell::Number)));
            sheet.row(&row)?;
        }
        Ok(())
    })?;
    for (counter, why) in derived.iter().zip(lacks) {
        why.inspect(|why| say(format_args!("{} has no value: {why}", counter.name)));
    }
    Ok(sheet.finish()?)
}
