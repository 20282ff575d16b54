//! The commands that read captures, and those that reach an app from outside.

mod budgets;
mod ctl;
mod explain;
mod export;
mod input;
mod link;
mod progress;
mod report;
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
    /// Turn a capture into CSV, or a trace for Perfetto
    Export(export::Arguments),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Ctl(arguments) => ctl::run(arguments)?,
            Self::Explain(arguments) => explain::run(&arguments)?,
            Self::Report(arguments) => return report::run(&arguments),
            Self::Export(arguments) => export::run(&arguments)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Says something on stderr, and goes on.
pub fn say(message: std::fmt::Arguments<'_>) {
    let _ = writeln!(std::io::stderr(), "tilescope: {}", printable(&message.to_string()));
}

/// Text that a terminal does not obey and a spreadsheet does not calculate.
pub fn cell_text(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
