//! `tilescope report`.

use std::fmt::Write as _;
use std::path::PathBuf;
use std::process::ExitCode;

use tilescope_sampler::diagnostics::printable;

use super::budgets::Budgets;
use super::conclude;
use super::derived::GroupFile;
use super::figures::amount;
use super::input::Input;
use super::page::Page;
use super::run::Run;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Print the JSON that summary=FILE writes
    #[arg(long)]
    json: bool,
    /// Also write one page that opens offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    budgets: Budgets,
    #[command(flatten)]
    groups: GroupFile,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let derived = arguments.groups.derived()?;
    let (run, summary, json) = Run::of_capture(&arguments.input, &derived)?;
    let failures = arguments.budgets.failures(&run.figures)?;
    let mut text = match (arguments.json, derived.is_empty()) {
        (true, true) => summary.to_json(),
        (true, false) => json.to_string(),
        (false, _) => summary.to_string(),
    };
    for (index, counter) in derived.iter().enumerate().filter(|_| !arguments.json) {
        let name = format!("counters.derived/{}.mean", counter.name);
        let value = match run.figures.find(&name)?.1 {
            Ok(value) => amount(*value, &counter.unit),
            Err(why) => format!("- ({why})"),
        };
        let title = if index == 0 { "\n\nDerived     " } else { "\n            " };
        write!(text, "{title}{}", printable(&format!("{}: {value}", counter.name)))?;
    }
    if let Some(path) = &arguments.html {
        Page::of_run(&run, &failures).write(path)?;
    }
    conclude(&text, &failures)
}
