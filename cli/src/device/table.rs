//! `top` for people.

use std::collections::BTreeSet;

use tilescope_sampler::analysis::{DeviceView, ProcessView};
use tilescope_sampler::diagnostics::printable;
use tilescope_sampler::model::Engine;

use super::intervals::Interval;

const MEBIBYTE: f64 = (1 << 20) as f64;

fn cell(value: Option<f64>, width: usize) -> String {
    value.map_or(format!(" {:>width$}", "-"), |value| format!(" {value:width$.1}"))
}

fn busiest_pct(process: &ProcessView) -> f64 {
    process.load_pct.0.iter().filter_map(|(_, pct)| *pct).fold(0.0, f64::max)
}

fn device_lines(device: &DeviceView, max_processes: usize) -> Vec<String> {
    let has_value = |engine: &Engine| {
        let mut loads = device.processes.iter().map(|it| &it.load_pct).chain([&device.load_pct]);
        loads.any(|load| load.get(*engine).is_some())
    };
    let mut engines = Vec::from_iter(device.load_pct.0.iter().map(|it| it.0).filter(has_value));
    if engines.is_empty() {
        engines = Engine::MAIN.into();
    }
    let width = |engine: &Engine| (engine.label().len() + 1).max(5);

    let mut title = format!("{} ({})", device.id, device.driver);
    title.extend(device.clock_hz.map(|hz| format!("  {:.0} MHz", hz / 1e6)));
    title.extend(device.temperature_c.map(|degrees| format!("  {degrees:.1} °C")));
    let mut header = format!("{:>7} {:15}", "PID", "Name");
    header.extend(engines.iter().map(|it| format!(" {:>5}", format!("{}%", it.label()))));
    header += "   FPS User%  Sys%    MiB GPU MiB";
    let mut all = format!("{:>7} {:15}", "", "(device)");
    all.extend(engines.iter().map(|it| cell(device.load_pct.get(*it), width(it))));
    let mut lines = vec![title, header, all + &cell(device.fps, 5)];

    let mut processes = Vec::from_iter(&device.processes);
    processes.sort_by(|a, b| busiest_pct(b).total_cmp(&busiest_pct(a)));
    for process in processes.iter().take(max_processes) {
        let name = printable(process.name.as_deref().unwrap_or("?"));
        let mebibytes = |bytes: Option<u64>| bytes.map(|bytes| bytes as f64 / MEBIBYTE);
        let mut line = format!("{:>7} {name:15.15}", process.pid);
        line.extend(engines.iter().map(|it| cell(process.load_pct.get(*it), width(it))));
        line.extend(
            [process.fps, process.cpu_user_pct, process.cpu_kernel_pct].map(|it| cell(it, 5)),
        );
        line += &cell(mebibytes(process.memory_bytes), 6);
        lines.push(line + &cell(mebibytes(process.gpu_memory_bytes), 7));
    }
    if processes.len() > max_processes {
        lines.push(format!("{:7} and {} more", "", processes.len() - max_processes));
    }

    let reasons =
        processes.iter().map(|it| &it.absent).chain([&device.absent]).flat_map(|absent| {
            engines.iter().filter_map(|engine| absent.get(&format!("load_pct.{}", engine.key())))
        });
    lines.extend(BTreeSet::from_iter(reasons).into_iter().map(|why| format!("  - {why}")));
    lines
}

fn lines(interval: &Interval, max_processes: usize) -> impl Iterator<Item = String> {
    let mut lines = vec![format!("tilescope top, {:.1} s", interval.time_s)];
    for device in &interval.devices {
        lines.push(String::new());
        lines.extend(device_lines(device, max_processes));
    }
    if interval.devices.is_empty() {
        lines.push("No GPU is in use, or none can be read. `tilescope probe` says why.".into());
    }
    lines.extend(interval.data_loss.iter().map(|(cause, count)| format!("Lost {count}: {cause}")));
    lines.into_iter().map(|line| printable(&line))
}

pub fn to_text(interval: &Interval) -> String {
    lines(interval, usize::MAX).map(|line| line + "\n").collect()
}

/// Draws over the previous table, with as many of the busiest processes as the terminal holds.
pub fn to_screen(interval: &Interval) -> String {
    const HOME: &str = "\x1b[H";
    const CLEAR_LINE: &str = "\x1b[K";
    const CLEAR_BELOW: &str = "\x1b[J";
    // A serial console does not know its size.
    let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok().filter(|it| it.ws_row > 0);
    let (rows, columns) = size.map_or((24, 80), |it| (it.ws_row.into(), it.ws_col.max(1).into()));
    let height = |line: String| line.chars().count().div_ceil(columns).max(1);
    let spare_rows = usize::saturating_sub(rows, lines(interval, 0).map(height).sum::<usize>() + 1);
    let lines = lines(interval, (spare_rows / interval.devices.len().max(1)).max(1));
    let text: String = lines.map(|line| format!("{CLEAR_LINE}{line}\n")).collect();
    format!("{HOME}{text}{CLEAR_BELOW}")
}
