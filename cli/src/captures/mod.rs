//! The commands that read captures, and those that reach an app from outside.

mod budgets;
mod ctl;
mod export;
mod input;
mod link;
mod progress;
mod report;

use std::io::Write as _;
use std::process::ExitCode;

use tilescope_sampler::diagnostics::printable;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Steer a running app: its view, marks, recording, settings and tunables
    Ctl(ctl::Arguments),
    /// Print the summary of a capture, and check it against budgets
    Report(report::Arguments),
    /// Turn a capture into CSV, or a trace for Perfetto
    Export(export::Arguments),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Ctl(arguments) => ctl::run(arguments)?,
            Self::Report(arguments) => return report::run(&arguments),
            Self::Export(arguments) => export::run(&arguments)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Says something on stderr, and goes on.
fn say(message: std::fmt::Arguments<'_>) {
    let _ = writeln!(std::io::stderr(), "tilescope: {}", printable(&message.to_string()));
}
