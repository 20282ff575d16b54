//! `tilescope probe`: what can be read on this machine, and what would make more readable.

use std::io::Write as _;
use std::time::Duration;

use serde::Serialize;
use tilescope_sampler::diagnostics::printable;
use tilescope_sampler::model::{Catalog, SourceState};

use super::local::Machine;

const PERIOD: Duration = Duration::from_millis(100);
/// Enough for the sources to get past their baselines.
const PERIODS: usize = 4;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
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
}

impl<'a> From<&'a SourceState> for SourceFinding<'a> {
    fn from(state: &'a SourceState) -> Self {
        let remedy = Some(&*state.remedy).filter(|remedy| !remedy.is_empty());
        Self { name: &state.name, working: state.working, detail: &state.detail, remedy }
    }
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let mut catalog = Catalog::default();
    for batch in arguments.machine.sample(PERIOD)?.take(PERIODS) {
        batch.definitions.iter().for_each(|definition| _ = catalog.apply(definition));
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
    writeln!(out, "GPUs: {gpus}\n\n{:12} {:5} Detail", "Source", "Works")?;
    for source in findings.sources {
        let works = if source.working { "yes" } else { "no" };
        writeln!(out, "{:12} {works:5} {}", source.name, printable(source.detail))?;
        if let Some(remedy) = source.remedy {
            writeln!(out, "{:18} To do: {}", "", printable(remedy))?;
        }
    }
    Ok(())
}
