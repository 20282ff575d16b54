//! Who uses each GPU.

use std::ops::Range;

use egui::Ui;
use tilescope_sampler::analysis::{DeviceView, FrameRate, Lookup, ProcessView, thin_short_lives};
use tilescope_sampler::model::Engine;

use super::scene::Scene;
use super::shared::Shared;
use super::widgets::{self, Order, Table};
use super::{format, theme};

/// A heading, a unit, and the figure of a process.
type Figure = (String, &'static str, Box<dyn Fn(&ProcessView) -> Option<f64>>);

pub(super) struct Processes {
    order: Order,
    devices: Vec<DeviceView>,
    devices_window_ns: Range<u64>,
    /// A device and a process on it.
    chosen: Option<(String, u32)>,
}

impl Default for Processes {
    fn default() -> Self {
        Self { order: Order::by(1), devices: Vec::new(), devices_window_ns: 0..0, chosen: None }
    }
}

fn devices(scene: Scene<'_>, Range { start, end }: Range<u64>) -> Vec<DeviceView> {
    let mut values = scene.records.series.values(start, end, scene.catalog);
    // A process that came later has no place in an earlier window.
    values.retain(|key, _| {
        let series = &scene.records.series;
        series.range(*key, start, end).next().or(series.at(*key, end, scene.catalog)).is_some()
    });
    thin_short_lives(&mut values, scene.catalog, |key| {
        let samples = scene.records.series.range(key, start, end);
        samples.map(|it| it.end_ns.min(end).saturating_sub(it.start_ns.max(start))).sum()
    });
    let frames = scene.records.frames_since(start.saturating_add(1));
    let frames = frames.take_while(|frame| frame.end_ns <= end);
    let fps = FrameRate::of(frames.filter(|frame| Some(frame.surface) == scene.surface)).fps();
    Lookup { catalog: scene.catalog, values: &values }.devices(fps, |_| end - start)
}

/// Every figure that some process has.
fn figures(devices: &[DeviceView]) -> Vec<Figure> {
    let engines = || Engine::ALL.into_iter().rev().skip(4).chain(Engine::ALL.into_iter().skip(3));
    let mut all: Vec<Figure> = Vec::new();
    for engine in engines() {
        all.push((engine.label().into(), "%", Box::new(move |it| it.load_pct.get(engine))));
    }
    all.push(("FPS".into(), "", Box::new(|it| it.fps)));
    all.push(("CPU".into(), "%", Box::new(|it| Some(it.cpu_user_pct? + it.cpu_kernel_pct?))));
    all.push(("Memory".into(), "B", Box::new(|it| Some(it.memory_bytes? as f64))));
    all.push(("GPU memory".into(), "B", Box::new(|it| Some(it.gpu_memory_bytes? as f64))));
    for engine in engines() {
        let title = format!("{}/frame", engine.label());
        all.push((title, "ms", Box::new(move |it| it.time_per_frame_ms.get(engine))));
    }
    let processes = || devices.iter().flat_map(|device| &device.processes);
    all.retain(|(.., figure)| processes().any(|process| figure(process).is_some()));
    all
}

impl Processes {
    pub fn show(&mut self, ui: &mut Ui, scene: Scene<'_>, shared: &mut Shared) {
        ui.horizontal_wrapped(|ui| shared.window_buttons(ui, scene));
        let window_ns = shared.window_ns(scene);
        if self.devices_window_ns != window_ns {
            self.devices = devices(scene, window_ns.clone());
            self.devices_window_ns = window_ns;
        }
        if self.devices.is_empty() {
            return widgets::heading(ui, "No GPU can be read. The Sources panel says why.");
        }
        let figures = figures(&self.devices);
        let mut area = ui.available_rect_before_wrap();
        self.details(ui, &mut area, scene, &figures);

        let width = |unit| if unit == "B" { 8 } else { 6 };
        let columns = figures.iter().map(|(title, unit, _)| (&title[..], width(*unit)));
        let columns: Vec<_> = [("Process", 22)].into_iter().chain(columns).collect();
        let (ui, order) = (&mut widgets::region(ui, "processes", area), self.order);
        Table::show(ui, &columns, Some(&mut self.order), |ui, table| {
            for device in &self.devices {
                let loads = figures.iter().map(|(title, ..)| {
                    let load = device.load_pct.0.iter().find(|(it, _)| it.label() == title);
                    load.and_then(|it| it.1).map_or(String::new(), |pct| format::compact(pct, "%"))
                });
                let title = format!("{} ({})", device.id, device.driver);
                table.row(ui, false, || [title].into_iter().chain(loads).collect());
                if device.processes.is_empty() {
                    ui.colored_label(theme::FAINT, "  No source tells its processes apart.");
                }
                let row = |process: &ProcessView| {
                    let values: Vec<_> =
                        figures.iter().map(|(.., figure)| figure(process)).collect();
                    (process.name.clone().unwrap_or_default(), values, process.pid)
                };
                let mut rows: Vec<_> = device.processes.iter().map(row).collect();
                rows.sort_by(|a, b| order.compare((&a.0, &a.1), (&b.0, &b.1)));
                for (name, values, pid) in rows {
                    let cells = values.iter().zip(&figures).map(|(value, (_, unit, _))| {
                        format::compact(value.unwrap_or(f64::NAN), unit)
                    });
                    let this = Some((device.id.clone(), pid));
                    let cells = || [format!("  {pid} {name}")].into_iter().chain(cells).collect();
                    if table.row(ui, self.chosen == this, cells).is_some_and(|it| it.clicked()) {
                        self.chosen = this;
                    }
                }
            }
        });
    }

    fn details(&mut self, ui: &mut Ui, area: &mut egui::Rect, scene: Scene<'_>, all: &[Figure]) {
        let Some((id, pid)) = &self.chosen else { return };
        let device = self.devices.iter().find(|device| device.id == *id);
        let Some(process) = device.and_then(|it| it.processes.iter().find(|it| it.pid == *pid))
        else {
            return;
        };
        let stays = widgets::sheet(ui, area, &scene.process(*pid), |ui| {
            let known = all.iter().filter_map(|(title, unit, figure)| {
                Some((title, format::quantity(figure(process)?, unit)))
            });
            widgets::facts(ui, &known.collect::<Vec<_>>());
            widgets::heading(ui, "Not measured");
            for (key, why) in process.absent.iter().filter(|(key, _)| !key.starts_with("time_")) {
                widgets::paragraph(ui, &format!("{key}: {why}"), theme::LABEL);
            }
        });
        self.chosen.take_if(|_| !stays);
    }
}
