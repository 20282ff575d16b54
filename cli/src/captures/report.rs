//! `tilescope report`.

use std::io::Write as _;
use std::process::ExitCode;

use tilescope_sampler::analysis::Analysis;

use super::budgets::Budgets;
use super::input::{Input, Pass};
use super::say;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Print the JSON that summary=FILE writes
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    budgets: Budgets,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let mut analysis = Analysis::default();
    arguments.input.read(Pass::Final, |piece| {
        analysis.push(piece.batch);
        Ok(())
    })?;
    let summary = analysis.summary();
    let failures = arguments.budgets.failures(&serde_json::to_value(&summary)?)?;
    let text = if arguments.json { summary.to_json() } else { summary.to_string() };
    let printed = writeln!(std::io::stdout(), "{text}");
    // A closed pipe passes for success, and must not hide a broken budget.
    if failures.is_empty() {
        printed?;
        return Ok(ExitCode::SUCCESS);
    }
    failures.iter().for_each(|failure| say(format_args!("{failure}")));
    Ok(ExitCode::FAILURE)
}
