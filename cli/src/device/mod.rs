//! The commands for a shell on the board.

mod bundle;
mod intervals;
mod local;
mod probe;
mod rows;
mod scrapes;
mod serve;
mod table;
mod top;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List every source of GPU figures: whether it works, and if not, what to do
    Probe(probe::Arguments),
    /// Show the load of each GPU and of each process on it
    Top(top::Arguments),
    /// Sample this device with no app, for clients elsewhere, until interrupted
    Serve(serve::Arguments),
}

impl Command {
    pub fn run(self) -> anyhow::Result<std::process::ExitCode> {
        match self {
            Self::Probe(arguments) => probe::run(&arguments)?,
            Self::Top(arguments) => top::run(&arguments)?,
            Self::Serve(arguments) => serve::run(arguments)?,
        }
        Ok(std::process::ExitCode::SUCCESS)
    }
}
