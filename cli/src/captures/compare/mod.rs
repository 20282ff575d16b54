//! `tilescope compare`.

mod changes;
mod comparison;
mod gates;
mod nature;
mod page;
mod sides;
mod statistics;
mod stretches;
mod turnover;
mod verdict;
mod warnings;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};

use self::comparison::Comparison;
use self::gates::Gate;
use self::sides::Side;
use super::derived::GroupFile;
use super::input::Part;
use super::{conclude, say};

#[derive(clap::Args)]
#[command(override_usage = "tilescope compare [OPTIONS] BEFORE AFTER\n       \
                            tilescope compare [OPTIONS] --before FILE... --after FILE...")]
pub struct Arguments {
    /// The two sides. Each is a capture, a summary, or a folder that holds several runs
    #[arg(value_name = "BEFORE AFTER", conflicts_with_all = ["before", "after"])]
    sides: Vec<PathBuf>,
    /// The files of the runs before the change
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "after")]
    before: Vec<PathBuf>,
    /// The files of the runs after it
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "before")]
    after: Vec<PathBuf>,
    /// Exit with 1 if a figure is worse by more than this, and not by chance, as in frame_ms.p50=3%
    #[arg(long, value_name = "FIGURE=N%", value_parser = Gate::parse)]
    fail_if_worse: Vec<Gate>,
    /// Print JSON, with every figure
    #[arg(long)]
    json: bool,
    /// Also write one page that opens offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    part: Part,
    #[command(flatten)]
    groups: GroupFile,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (before, after) = match arguments.sides.len() {
        2 => arguments.sides.split_at(1),
        0 if !arguments.before.is_empty() => (&arguments.before[..], &arguments.after[..]),
        _ => bail!("give two files or folders, BEFORE AFTER, or --before FILE... --after FILE..."),
    };
    let derived = arguments.groups.derived()?;
    let read = |paths| Side::read(paths, &arguments.part, &derived);
    let sides = [read(before)?, read(after)?];
    let comparison = Comparison::of(&sides, &derived, &arguments.fail_if_worse)?;
    if let Some(path) = &arguments.html {
        page::page(&comparison, &sides).write(path)?;
    }
    let text =
        if arguments.json { serde_json::to_string(&comparison)? } else { comparison.to_string() };
    let status = conclude(&text, &comparison.failures);
    comparison.warnings.iter().for_each(|warning| say(format_args!("warning: {warning}")));
    status
}
