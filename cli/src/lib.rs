//! The `tilescope` command. It is a library so that it can be fuzzed, and is no stable interface.

mod android;
mod captures;
mod device;
#[cfg(all(test, feature = "view"))]
mod manual;
mod run;
#[cfg(feature = "view")]
mod view;

use std::io::Write as _;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tilescope_sampler::diagnostics::printable;

/// A profiler for OpenGL ES apps and the GPUs that they run on.
#[derive(Parser)]
#[command(name = "tilescope", version)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Device(device::Command),
    Run(run::Arguments),
    Android(android::Arguments),
    #[command(flatten)]
    Captures(captures::Command),
    /// Open the timeline and the other panels in a window, on a capture or a running app
    #[cfg(feature = "view")]
    View(view::Arguments),
}

pub fn run(arguments: Arguments) -> ExitCode {
    let result = match arguments.command {
        Command::Device(command) => command.run(),
        Command::Run(arguments) => run::run(&arguments),
        Command::Android(arguments) => android::run(&arguments),
        Command::Captures(command) => command.run(),
        #[cfg(feature = "view")]
        Command::View(arguments) => view::run(&arguments),
    };
    result.unwrap_or_else(|error| {
        let closed_pipe = |cause: &(dyn std::error::Error + 'static)| {
            let io = cause.downcast_ref::<std::io::Error>();
            io.is_some_and(|io| io.kind() == std::io::ErrorKind::BrokenPipe)
        };
        if error.chain().any(closed_pipe) {
            return ExitCode::SUCCESS;
        }
        let _ = writeln!(std::io::stderr(), "tilescope: {}", printable(&format!("{error:#}")));
        ExitCode::from(2)
    })
}
