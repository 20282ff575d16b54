//! The commands that read captures, and those that reach an app from outside.

mod budgets;
mod compare;
mod course;
mod ctl;
mod derived;
mod explain;
mod export;
mod facts;
mod figures;
mod input;
mod link;
mod output;
mod page;
mod progress;
mod range;
mod report;
mod run;
mod saver;
mod symbols;
mod watch;

use std::io::Write as _;
use std::process::ExitCode;

#[cfg(feature = "view")]
pub use input::{Input, Pass};
pub use link::Link;
pub use saver::Saver;
#[cfg(feature = "view")]
pub use symbols::Symbols;
use tilescope_sampler::diagnostics::printable;
pub use watch::Watch;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Steer a running app: its view, marks, recording, settings and tunables
    Ctl(ctl::Arguments),
    /// Measure which of a running app's programs and passes take the time. Its picture stands still
    /// for up to 10 s
    Explain(explain::Arguments),
    /// Print the summary of a capture, and check it against budgets
    Report(report::Arguments),
    /// Say whether runs after a change are better or worse than runs before it
    Compare(compare::Arguments),
    /// Turn a capture into CSV, or a trace for Perfetto
    Export(export::Arguments),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Ctl(arguments) => ctl::run(arguments)?,
            Self::Explain(arguments) => explain::run(&arguments)?,
            Self::Report(arguments) => return report::run(&arguments),
            Self::Compare(arguments) => return compare::run(&arguments),
            Self::Export(arguments) => export::run(&arguments)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Says something on stderr, and goes on.
pub fn say(message: std::fmt::Arguments<'_>) {
    let _ = writeln!(std::io::stderr(), "tilescope: {}", printable(&message.to_string()));
}

/// Prints a result, and the sentences on what it has failed.
fn conclude(text: &str, failures: &[String]) -> anyhow::Result<ExitCode> {
    let printed = writeln!(std::io::stdout(), "{text}");
    // A closed pipe passes for success, and must not hide a failure.
    if failures.is_empty() {
        printed?;
        return Ok(ExitCode::SUCCESS);
    }
    failures.iter().for_each(|failure| say(format_args!("{failure}")));
    Ok(ExitCode::FAILURE)
}

/// Text that a terminal does not obey and a spreadsheet does not calculate.
pub fn cell_text(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
