use clap::Parser as _;

fn main() -> std::process::ExitCode {
    tilescope_cli::run(tilescope_cli::Arguments::parse())
}
