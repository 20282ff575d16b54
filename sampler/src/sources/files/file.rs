//! One device-wide file that is being read.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::super::busy::BusyMeter;
use super::super::gpus::{self, Gpu};
use super::super::rest::RESTING;
use super::super::{Context, Reading, Report, Value};
use super::formats::{self, Amount, Figure};
use super::table::{Place, Row};
use crate::clock::MILLISECOND_NS;
use crate::model::{CounterInfo, Engine, Role, Text, WHOLE};

/// Sensors give values far outside this when they fail.
const PLAUSIBLE_CELSIUS: std::ops::RangeInclusive<f64> = -60.0..=160.0;
const MAX_FIGURES: usize = 64;
const OFF: &str = "the GPU is powered off";

/// Whether a file may be read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum GpuState {
    On,
    /// Another file shows that it has no work.
    Idle,
    Resting,
    Off,
}

pub(super) struct File {
    pub row: &'static Row,
    pub gpu_index: usize,
    pub path: PathBuf,
    /// Why the latest reading gave nothing.
    pub failure: Option<Text>,
    /// Whether the latest reading gave a total load of 0; `None` if it gave no total.
    pub is_idle: Option<bool>,
    /// When the rest began that it is in. What the load was since then is known only at the end.
    rest_start_ns: Option<u64>,
    first_read_ns: Option<u64>,
    last_read_ns: Option<u64>,
    totals: HashMap<Role, (Amount, BusyMeter)>,
}

/// `number` is the GPU's among those that the file could be about. A file that names no GPU is
/// about the first.
fn candidates(context: &Context, place: Place, gpu: &Gpu, number: Option<usize>) -> Vec<PathBuf> {
    let is_built_in = number == Some(0);
    let inside =
        |folder: PathBuf| context.entries(&folder).into_iter().map(move |it| folder.join(it));
    match place {
        Place::Root(path) if is_built_in => vec![path.into()],
        Place::Numbered(path) => {
            Vec::from_iter(number.map(|it| path.replace("NN", &format!("{it:02}")).into()))
        }
        Place::Device(name) => vec![gpu.folder.join(name)],
        Place::Devfreq(name) => gpu.devfreq.iter().map(|folder| folder.join(name)).collect(),
        Place::Hwmon(name) => inside(gpu.folder.join("hwmon")).map(|it| it.join(name)).collect(),
        Place::ThermalZone(starts) if is_built_in => {
            let kind = |zone: &Path| context.read(zone.join("type")).unwrap_or_default();
            let zones = inside("sys/class/thermal".into());
            let zones = zones.filter(|zone| {
                let kind = kind(zone).to_lowercase();
                starts.iter().any(|start| kind.starts_with(start))
            });
            zones.map(|zone| zone.join("temp")).collect()
        }
        Place::Root(_) | Place::ThermalZone(_) => Vec::new(),
    }
}

impl File {
    /// The row's file for each GPU that has it.
    pub fn find(context: &Context, row: &'static Row, gpus: &[Gpu]) -> Vec<Self> {
        // One of no particular driver is about the GPU that is part of the chip.
        let is_counted =
            |gpu: &&Gpu| row.suits(gpu) && !(row.drivers.is_empty() && gpu.is_on_pci());
        let found = gpus.iter().enumerate().filter(|(_, gpu)| row.suits(gpu));
        let found = found.filter_map(|(gpu_index, gpu)| {
            let number =
                is_counted(&gpu).then(|| gpus[..gpu_index].iter().filter(is_counted).count());
            let paths = |place| candidates(context, place, gpu, number);
            let paths = Vec::from_iter(row.places.iter().copied().flat_map(paths));
            let status = |path: &Path| context.status(path);
            // Only root can look inside debugfs.
            let is_hidden = |path: &&PathBuf| {
                !row.drivers.is_empty() && status(path).err() == Some(ErrorKind::PermissionDenied)
            };
            let path = paths.iter().find(|it| status(it).is_ok()).or(paths.iter().find(is_hidden));
            Some(Self {
                row,
                gpu_index,
                path: path?.clone(),
                failure: None,
                is_idle: None,
                rest_start_ns: None,
                first_read_ns: None,
                last_read_ns: None,
                totals: HashMap::new(),
            })
        });
        found.collect()
    }

    /// The wait between readings. It starts short and doubles, so that the first figure comes soon.
    pub fn interval_ns(&self) -> u64 {
        let full_ns = self.row.interval_ms * MILLISECOND_NS;
        let age_ns = self.last_read_ns.zip(self.first_read_ns).map(|(last, first)| last - first);
        age_ns.unwrap_or(0).min(full_ns)
    }

    /// Whether this poll is nearer to the time of the next reading than the following one will be.
    pub fn is_due(&self, report: &Report) -> bool {
        let half_poll_ns = report.now_ns.saturating_sub(report.previous_ns) / 2;
        self.last_read_ns.is_none_or(|it| report.now_ns + half_poll_ns >= it + self.interval_ns())
    }

    pub fn poll(&mut self, context: &Context, gpus: &[Gpu], state: GpuState, report: &mut Report) {
        let end_ns = report.now_ns;
        let before_ns = self.last_read_ns.replace(end_ns);
        self.first_read_ns.get_or_insert(end_ns);
        let mut start_ns = before_ns.unwrap_or(end_ns);
        let is_resting = self.row.wakes && state == GpuState::Resting;
        let is_load = self.row.gives.contains(&Role::Load(Engine::Gpu));
        if is_resting {
            self.rest_start_ns.get_or_insert(start_ns);
            start_ns = end_ns;
        } else if let Some(rest_start_ns) = self.rest_start_ns.take()
            && (state == GpuState::Off || !is_load)
        {
            start_ns = rest_start_ns;
        }
        let figures = match state {
            GpuState::Off if self.row.needs_power => Ok(self.unread(Amount::Level(0.0), OFF)),
            GpuState::Idle if self.row.wakes => Ok(self.unread(Amount::Level(0.0), RESTING)),
            _ if is_resting && is_load => Ok(self.unread(Amount::Absent(RESTING), RESTING)),
            // A clock or a temperature stands until the next reading.
            _ if is_resting => return,
            _ => self.read(context),
        };
        self.failure = figures.as_ref().err().cloned();
        let has_window = before_ns.is_some() || !self.row.is_since_last_read;
        let values: Vec<_> = match figures {
            Ok(figures) => (figures.into_iter().take(MAX_FIGURES))
                .filter_map(|it| Some((it.gpu_index, it.role, self.value(it, end_ns - start_ns)?)))
                .filter(|_| has_window)
                .collect(),
            Err(why) => {
                self.totals.clear();
                self.row.gives.iter().map(|role| (0, *role, Err(why.clone()))).collect()
            }
        };
        let total = values.iter().find(|it| (it.0, it.1) == (0, Role::Load(Engine::Gpu)));
        self.is_idle = total.and_then(|(.., value)| Some(*value.as_ref().ok()? == 0.0));
        for (index, role, value) in values {
            let device = Some(match index {
                0 => gpus[self.gpu_index].device.clone(),
                _ => gpus::powervr_device(gpus, index),
            });
            let info = self.counter(role);
            report.readings.push(Reading { device, info, pid: WHOLE, start_ns, end_ns, value });
        }
    }

    fn read(&self, context: &Context) -> Result<Vec<Figure>, Text> {
        if let Some((switch, why)) = self.row.switch
            && context.number(switch) == Some(0)
        {
            return Err(why.into());
        }
        let text = context.read(&self.path)?;
        let path = self.path.display();
        if formats::is_cut(&text) {
            return Err(format!("/{path} is empty or cut short").into());
        }
        (self.row.parser)(&text).ok_or_else(|| format!("/{path} is in an unknown format").into())
    }

    /// A GPU without power does no work. Leaving that out would make its mean load too high.
    fn unread(&self, load: Amount, why: &'static str) -> Vec<Figure> {
        let amount = |role| match role {
            Role::Load(_) => load,
            _ => Amount::Absent(why),
        };
        self.row
            .gives
            .iter()
            .map(|&role| Figure { gpu_index: 0, role, amount: amount(role) })
            .collect()
    }

    /// `None` while there is only a baseline.
    fn value(&mut self, Figure { role, amount, .. }: Figure, window_ns: u64) -> Option<Value> {
        let value = match amount {
            Amount::Level(value) => value,
            Amount::Absent(why) => return Some(Err(why.into())),
            Amount::Share { .. } | Amount::BusyNs(_) => {
                return self.load_pct(role, amount, window_ns);
            }
        };
        let is_possible = match role {
            Role::Load(_) => value <= 100.0,
            Role::GpuTemperature => PLAUSIBLE_CELSIUS.contains(&value),
            _ => true,
        };
        Some(is_possible.then_some(value).ok_or("the driver reported an impossible value".into()))
    }

    fn load_pct(&mut self, role: Role, now: Amount, window_ns: u64) -> Option<Value> {
        let before = self.totals.get_mut(&role).map(|it| std::mem::replace(&mut it.0, now));
        let (_, meter) = self.totals.entry(role).or_insert((now, BusyMeter::default()));
        let change = match (before?, now) {
            (Amount::BusyNs(before), Amount::BusyNs(now)) => {
                now.checked_sub(before).map(|busy_ns| (busy_ns, window_ns))
            }
            (Amount::Share { busy: busy_before, total: before }, Amount::Share { busy, total }) => {
                busy.checked_sub(busy_before).zip(total.checked_sub(before))
            }
            _ => None,
        };
        Some(match change {
            Some((_, 0)) => Err("the driver's counters did not advance".into()),
            Some((busy, total)) => meter.load_pct(busy, total),
            None => Err("the driver's counter wrapped or was reset".into()),
        })
    }

    fn counter(&self, role: Role) -> CounterInfo {
        let source = self.row.source;
        let file = self.path.file_name().unwrap_or_default().to_string_lossy();
        let named = |name, unit| CounterInfo {
            name: format!("{name} ({source} {file})").into(),
            ..CounterInfo::new(source, "", unit, role, "")
        };
        let info = match role {
            Role::Load(engine) => {
                CounterInfo::load(source, engine, &format!("{source} {file}"), "")
            }
            Role::GpuClock => named("GPU clock", "Hz"),
            _ => named("GPU temperature", "°C"),
        };
        let description = format!("The driver's figure in /{}", self.path.display()).into();
        CounterInfo { description, ..info.ranked(self.row.rank) }
    }
}
