//! `tilescope export`.

mod counters;
mod definitions;
mod sheet;
mod tables;
mod trace;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use tilescope_sampler::model::{Catalog, EventKind, Role, WHOLE};

use self::sheet::Sheet;
use super::derived::GroupFile;
use super::input::{Input, Pass, Piece};
use super::output;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// What to export. All but the trace are CSV
    #[arg(long, value_name = "KIND", ignore_case = true)]
    what: Kind,
    /// Where to write, instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    groups: GroupFile,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Every sample, frame, span, mark and event, one to a row
    Raw,
    /// The GPUs' and the system's counters: a row for each period and a column for each counter
    Counters,
    /// The app's marks, and edits of tunables
    Marks,
    /// The app's own counters: a row for each period and a column for each counter
    UserCounters,
    /// The app's timing blocks, on the CPU and on the GPU
    UserTiming,
    /// The app, devices, sources, counters, threads, render targets, programs and tunables
    Definitions,
    /// The GPUs' tasks, and the app's calls to the driver
    Tasks,
    /// Every presented frame
    Frames,
    /// Chrome trace JSON, which Perfetto opens
    Trace,
}

type Rows = fn(&mut Sheet<'_>, &Piece<'_>) -> std::io::Result<()>;

pub fn run(Arguments { input, what, output, groups }: &Arguments) -> Result<()> {
    let has_columns = matches!(what, Kind::Counters | Kind::UserCounters);
    ensure!(has_columns || groups.groups.is_none(), "--groups is for counters and user-counters");
    let derived = groups.derived()?;
    output::write(output.as_deref(), |out| {
        let (header, rows): (&str, Rows) = match what {
            Kind::Trace => return trace::write(input, out),
            Kind::Counters => {
                return counters::write(input, counters::Whose::Sources, &derived, out);
            }
            Kind::UserCounters => {
                return counters::write(input, counters::Whose::App, &derived, out);
            }
            Kind::Raw => (tables::RAW, tables::raw),
            Kind::Marks => (tables::MARKS, tables::marks),
            Kind::UserTiming => (tables::USER_TIMING, tables::user_timing),
            Kind::Definitions => (definitions::HEADER, definitions::rows),
            Kind::Tasks => (tables::TASKS, tables::tasks),
            Kind::Frames => (tables::FRAMES, tables::frames),
        };
        let mut sheet = Sheet::new(out, header.split(','));
        input.read(Pass::Final, |piece| Ok(rows(&mut sheet, &piece)?))?;
        Ok(sheet.finish()?)
    })
}

/// These keys are in users' scripts, so they never change.
fn event_key(kind: EventKind) -> &'static str {
    match kind {
        EventKind::DataLoss => "data_loss",
        EventKind::CounterGroupChange => "counter_group_change",
        EventKind::CounterReorder => "counter_reorder",
        EventKind::PowerOff => "power_off",
        EventKind::StatisticsReset => "statistics_reset",
        EventKind::Freeze => "freeze",
    }
}

fn device_name(catalog: &Catalog, device: Option<u8>) -> &str {
    device.and_then(|id| catalog.devices.get(&id)).map_or("", |device| &device.id)
}

/// Such as `Renderer load [renderD128 fdinfo pid 480 kiosk] (%)`.
fn series_label(catalog: &Catalog, id: u32, pid: u32) -> String {
    let Some(counter) = catalog.counters.get(&id) else { return format!("counter {id}") };
    let mut label = counter.info.name.to_string();
    if counter.info.role != Role::User {
        let process = catalog.processes.get(&pid).map_or("", |name| name);
        let pid = if pid == WHOLE { String::new() } else { format!("pid {pid}") };
        let mut about =
            vec![device_name(catalog, counter.device), &counter.info.source, &pid, process];
        about.retain(|part| !part.is_empty());
        label += &format!(" [{}]", about.join(" "));
    }
    if !counter.info.unit.is_empty() {
        label += &format!(" ({})", counter.info.unit);
    }
    label
}
