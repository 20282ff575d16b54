//! `top --csv`. The columns are the same on every GPU.

use tilescope_sampler::analysis::{DeviceView, EngineFigures, ProcessView};
use tilescope_sampler::model::Engine;

use super::intervals::Interval;
use crate::captures::cell_text as text;

const ENGINES: [Engine; 7] = {
    use Engine::{Compute, Gpu, Renderer, Spm, Tiler, Transfer, TwoD};
    [Renderer, Tiler, Gpu, Compute, TwoD, Transfer, Spm]
};

/// Each cell under the name of its column.
type Row = Vec<(String, String)>;

fn number(value: Option<f64>) -> String {
    value.map(|value| format!("{value:.3}")).unwrap_or_default()
}

fn whole(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn row(time_s: f64, device: Option<&DeviceView>, process: Option<&ProcessView>) -> Row {
    let own = device.filter(|_| process.is_none());
    let cell = |name: &str, value| (name.to_owned(), value);
    let by_engine = |suffix: &str, figures: Option<&EngineFigures>| {
        let value = |engine| number(figures.and_then(|figures| figures.get(engine)));
        ENGINES.map(|engine| (format!("{}_{suffix}", engine.key()), value(engine)))
    };
    let mut row = vec![
        cell("time_s", number(Some(time_s))),
        cell("device", text(device.map_or("", |it| &it.id))),
        cell("driver", text(device.map_or("", |it| &it.driver))),
        cell("pid", whole(process.map(|it| it.pid))),
        cell("name", text(process.and_then(|it| it.name.as_deref()).unwrap_or_default())),
        cell("fps", number(process.map_or(own.and_then(|it| it.fps), |it| it.fps))),
    ];
    row.extend(by_engine(
        "load_pct",
        process.map(|it| &it.load_pct).or(own.map(|it| &it.load_pct)),
    ));
    row.extend(by_engine("time_ms", process.map(|it| &it.time_ms)));
    row.extend(by_engine("time_per_frame_ms", process.map(|it| &it.time_per_frame_ms)));
    row.extend([
        cell("cpu_user_pct", number(process.and_then(|it| it.cpu_user_pct))),
        cell("cpu_kernel_pct", number(process.and_then(|it| it.cpu_kernel_pct))),
        cell("memory_bytes", whole(process.and_then(|it| it.memory_bytes))),
        cell("gpu_memory_bytes", whole(process.and_then(|it| it.gpu_memory_bytes))),
        cell("clock_hz", whole(own.and_then(|it| it.clock_hz).map(f64::round))),
        cell("temperature_c", number(own.and_then(|it| it.temperature_c))),
    ]);
    row
}

pub fn to_csv(interval: &Interval, with_header: bool) -> anyhow::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    if with_header {
        writer.write_record(row(0.0, None, None).iter().map(|(name, _)| name))?;
    }
    for device in &interval.devices {
        for process in std::iter::once(None).chain(device.processes.iter().map(Some)) {
            let row = row(interval.time_s, Some(device), process);
            writer.write_record(row.iter().map(|(_, value)| value))?;
        }
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
