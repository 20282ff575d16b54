//! `tilescope probe`: what can be read on this machine, and what would make more readable.

use std::fs::File;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use serde::Serialize;
use tilescope_sampler::diagnostics::printable;
use tilescope_sampler::model::{Catalog, SourceState};

use super::bundle::Recorder;
use super::local::Machine;
use crate::captures::say;

const PERIOD: Duration = Duration::from_millis(100);
/// Enough for the sources to get past their baselines.
const PERIODS: usize = 4;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
    /// Also save what was read as a .tar.gz, for a bug report; --root replays it
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,
    #[command(flatten)]
    machine: Machine,
}

#[derive(Serialize)]
struct Findings<'a> {
    version: u32,
    devices: Vec<DeviceFinding<'a>>,
    sources: Vec<SourceFinding<'a>>,
}

#[derive(Serialize)]
struct DeviceFinding<'a> {
    id: &'a str,
    driver: &'a str,
}

#[derive(Serialize)]
struct SourceFinding<'a> {
    name: &'a str,
    working: bool,
    detail: &'a str,
    remedy: Option<&'a str>,
    #[serde(skip)]
    is_for_other_gpus: bool,
}

impl<'a> From<&'a SourceState> for SourceFinding<'a> {
    fn from(state: &'a SourceState) -> Self {
        let remedy = Some(&*state.remedy).filter(|remedy| !remedy.is_empty());
        let SourceState { ref name, working, ref detail, is_for_other_gpus, .. } = *state;
        Self { name, working, detail, remedy, is_for_other_gpus }
    }
}

fn save_bundle(
    recorder: &Recorder,
    root: &Path,
    catalog: &Catalog,
    path: &Path,
) -> anyhow::Result<()> {
    let taken = File::create_new(path).and_then(|file| recorder.save(root, catalog, file));
    let taken = taken.with_context(|| format!("cannot write {}", path.display()))?;
    say(format_args!("{} has these files, and the folders and links to them:", path.display()));
    for file in taken {
        let _ = writeln!(std::io::stderr(), "  {}", printable(&file.to_string_lossy()));
    }
    Ok(())
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let recorder = arguments.bundle.is_some().then(Arc::<Recorder>::default);
    let mut catalog = Catalog::default();
    for batch in arguments.machine.sample(PERIOD, recorder.as_ref())?.take(PERIODS) {
        batch.definitions.iter().for_each(|definition| _ = catalog.apply(definition));
    }
    if let (Some(recorder), Some(path)) = (recorder, &arguments.bundle) {
        save_bundle(&recorder, arguments.machine.root(), &catalog, path)?;
    }
    let devices = catalog.devices.values();
    let mut findings = Findings {
        version: 1,
        devices: devices.map(|it| DeviceFinding { id: &it.id, driver: &it.driver }).collect(),
        sources: catalog.sources.values().map(SourceFinding::from).collect(),
    };
    findings.devices.sort_by_key(|device| device.id);
    findings.sources.sort_by_key(|source| !source.working);

    let mut out = std::io::stdout().lock();
    if arguments.json {
        return Ok(writeln!(out, "{}", serde_json::to_string(&findings)?)?);
    }
    let gpus =
        Vec::from_iter(findings.devices.iter().map(|it| format!("{} ({})", it.id, it.driver)));
    let gpus = if gpus.is_empty() { "none found".into() } else { printable(&gpus.join(", ")) };
    writeln!(out, "GPUs: {gpus}\n\n{:13} {:5} Detail", "Source", "Works")?;
    let (others, own): (Vec<_>, Vec<_>) =
        findings.sources.iter().partition(|source| source.is_for_other_gpus);
    for source in own {
        let works = if source.working { "yes" } else { "no" };
        writeln!(out, "{:13} {works:5} {}", source.name, printable(source.detail))?;
        if let Some(remedy) = source.remedy {
            writeln!(out, "{:19} To do: {}", "", printable(remedy))?;
        }
    }
    let others = Vec::from_iter(others.iter().map(|source| source.name));
    if !others.is_empty() {
        writeln!(out, "\nFor other GPUs: {}", others.join(", "))?;
    }
    Ok(())
}
