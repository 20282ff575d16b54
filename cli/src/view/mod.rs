//! `tilescope view`: the full view in a window, on a capture or a running app.

mod live;
mod window;

use std::os::unix::fs::FileTypeExt as _;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail, ensure};
use tilescope::internal::Viewer;
use tilescope_sampler::remote::Address;

use crate::captures::{Input, Link, Pass, say};

#[derive(clap::Args)]
#[command(mut_arg("captures", |it| it.required(false).value_name("FILE|ADDRESS").help(
    "A capture, a kernel trace, or the files of one rotated recording; or a process id, a port, \
     HOST:PORT or a Unix socket. By default, your one app that listens"
)))]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// A file with the token that the app asks for
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The TOML or CSV file that derived counters and groups are loaded from and saved to
    #[arg(long, value_name = "FILE")]
    groups: Option<PathBuf>,
    /// How much to keep in memory; past it, the oldest data makes room
    #[arg(long, value_name = "MB", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    memory_mb: u32,
}

impl Arguments {
    /// `None` for files. A file wins over an address that is spelled the same.
    fn live_link(&self) -> Result<Option<Link>> {
        let address = match &self.input.captures[..] {
            [] => None,
            [only] if !only.metadata().is_ok_and(|it| !it.file_type().is_socket()) => {
                match Address::to_connect_to(&only.to_string_lossy()) {
                    Ok(address) if only.exists() || !matches!(address, Address::Unix(_)) => {
                        Some(address)
                    }
                    _ => bail!(
                        "there is no file or socket {}, and it is not a process id, a port or HOST:PORT",
                        only.display()
                    ),
                }
            }
            _ => return Ok(None),
        };
        ensure!(self.input.part.is_whole(), "--from and --to are for files");
        Ok(Some(Link { address, token_file: self.token_file.clone() }))
    }
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let link = arguments.live_link()?;
    let history_bytes = (arguments.memory_mb as usize).saturating_mul(1_000_000);
    let mut viewer = Viewer::new(history_bytes, link.is_some());
    if let Some(path) = &arguments.groups {
        viewer.load_groups(path).map_err(|why| anyhow!("cannot load the groups in {why}"))?;
    }
    let (title, connection) = match link {
        Some(link) => {
            let address = link.address_or_only_app()?;
            (
                address.to_string(),
                Some(live::Connection::open(&link, address, arguments.input.find_symbols()?)?),
            )
        }
        None => {
            load(&arguments.input, &mut viewer)?;
            (arguments.input.captures[0].display().to_string(), None)
        }
    };
    window::run(viewer, &title, connection)?;
    Ok(ExitCode::SUCCESS)
}

fn load(input: &Input, viewer: &mut Viewer) -> Result<()> {
    let mut is_empty = true;
    input.read(Pass::Final, |piece| {
        if piece.range.overlaps(piece.batch.start_ns, piece.batch.end_ns) {
            is_empty = false;
            viewer.push(piece.batch);
        } else if is_empty {
            viewer.skip(piece.batch);
        }
        Ok(())
    })?;
    ensure!(!is_empty, "{} holds nothing to show", input.captures[0].display());
    viewer.finish();
    if viewer.has_forgotten() {
        let advice = "The start did not fit in memory: raise --memory-mb, or use --from and --to.";
        say(format_args!("{advice}"));
        viewer.notify(Some(advice.into()));
    }
    Ok(())
}
