//! `tilescope top`: its arguments, its input and its choice of output.

use std::io::{IsTerminal as _, Write as _};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tilescope_sampler::diagnostics::warn;
use tilescope_sampler::model::{Batch, EventKind};

use super::intervals::{Interval, Intervals};
use super::local::Machine;
use super::{rows, table};
use crate::captures::{Link, Saver, Watch};

/// Several periods to an interval let a new process be found and measured within one.
const PERIODS_PER_INTERVAL: f64 = 4.0;
const SHORTEST_PERIOD: Duration = Duration::from_millis(10);
const LONGEST_PERIOD: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[command(
    mut_arg("address", |it| it.conflicts_with("Machine")),
    mut_arg("token_file", |it| it.requires("address"))
)]
pub struct Arguments {
    #[command(flatten)]
    link: Link,
    /// Also write a capture
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Print one line of JSON for each interval
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print CSV, with a row for each device and process in each interval
    #[arg(long)]
    csv: bool,
    /// Stop after this many intervals
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// The time that each set of figures covers
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = parse_interval)]
    interval: Duration,
    #[command(flatten)]
    machine: Machine,
}

fn parse_interval(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().parse().ok().filter(|seconds| (0.01..=3600.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("use a number of seconds from 0.01 to 3600")
}

fn tell_of_freezes(batch: &Batch) {
    for freeze in batch.events.iter().filter(|event| event.kind == EventKind::Freeze) {
        warn(format_args!("{}", freeze.text));
    }
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    if let Some(address) = &arguments.link.address {
        let watch = Watch::start(&arguments.link, address)?;
        return show(
            arguments,
            watch.inspect(|batch| batch.iter().for_each(|it| tell_of_freezes(it))),
        );
    }
    let periods = arguments.interval.div_duration_f64(LONGEST_PERIOD).ceil();
    let period = arguments.interval.div_f64(periods.max(PERIODS_PER_INTERVAL));
    show(arguments, arguments.machine.sample(period.max(SHORTEST_PERIOD), None)?.map(Ok))
}

/// Prints any stream of batches, until it ends or the count is reached.
fn show(
    arguments: &Arguments,
    batches: impl Iterator<Item = anyhow::Result<Arc<Batch>>>,
) -> anyhow::Result<()> {
    let mut intervals = Intervals::new(arguments.interval.as_nanos() as u64);
    let mut printed = 0;
    let mut saver = arguments.save.as_deref().map(Saver::create).transpose()?;
    let mut run = None;
    for batch in batches {
        let batch = batch?;
        // The other end has restarted, and its ids and perhaps its clock with it.
        if let Some(now) = batch.run()
            && run.replace(now).is_some_and(|before| before != now)
        {
            intervals = Intervals::new(arguments.interval.as_nanos() as u64);
            saver.as_mut().map(Saver::start_next_file).transpose()?;
        }
        saver.as_mut().map(|saver| saver.write(&batch)).transpose()?;
        if let Some(interval) = intervals.push(&batch) {
            print(arguments, &interval, printed == 0)?;
            printed += 1;
            if arguments.count == Some(printed) {
                return Ok(());
            }
        }
    }
    intervals.finish().map_or(Ok(()), |rest| print(arguments, &rest, printed == 0))
}

fn print(arguments: &Arguments, interval: &Interval, is_first: bool) -> anyhow::Result<()> {
    let mut out = std::io::stdout().lock();
    let text = if arguments.json {
        serde_json::to_string(interval)? + "\n"
    } else if arguments.csv {
        rows::to_csv(interval, is_first)?
    } else if out.is_terminal() {
        table::to_screen(interval)
    } else {
        table::to_text(interval) + "\n"
    };
    out.write_all(text.as_bytes())?;
    Ok(out.flush()?)
}
