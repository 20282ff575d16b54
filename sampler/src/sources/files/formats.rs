//! The texts of the device-wide files. Each parser returns `None` for text in another format.

use crate::model::Engine::{self, Compute, Gpu, Renderer, Tiler, Transfer, TwoD};
use crate::model::Role;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Amount {
    /// Ready to show.
    Level(f64),
    /// A growing total of busy time, and of all time in the same unit.
    Share {
        busy: u64,
        total: u64,
    },
    /// A growing total of busy time.
    BusyNs(u64),
    Absent(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Figure {
    /// Which of the driver's GPUs it is about, in a file that covers several.
    pub gpu_index: usize,
    pub role: Role,
    pub amount: Amount,
}

pub(super) type Parser = fn(&str) -> Option<Vec<Figure>>;

fn level(role: Role, value: f64) -> Figure {
    Figure { gpu_index: 0, role, amount: Amount::Level(value) }
}

fn load(engine: Engine, amount: Amount) -> Figure {
    Figure { gpu_index: 0, role: Role::Load(engine), amount }
}

fn load_pct(engine: Engine, text: &str) -> Option<Figure> {
    let pct: u32 = text.trim().trim_end_matches('%').trim_end().parse().ok()?;
    Some(level(Role::Load(engine), pct.into()))
}

fn numbers(text: &str) -> Option<Vec<u64>> {
    text.split_whitespace().map(|field| field.parse().ok()).collect()
}

/// Whether the text's last number could have been longer.
pub(super) fn is_cut(text: &str) -> bool {
    text.trim().is_empty() || text.ends_with(|last: char| last.is_ascii_digit())
}

/// `25` or `25 %`
pub(super) fn percent(text: &str) -> Option<Vec<Figure>> {
    Some(vec![load_pct(Gpu, text)?])
}

pub(super) fn per_mille(text: &str) -> Option<Vec<Figure>> {
    Some(vec![level(Role::Load(Gpu), f64::from(text.trim().parse::<u32>().ok()?) / 10.0)])
}

/// Mali-400 counts to 256.
pub(super) fn in_256ths(text: &str, engine: Engine) -> Option<Vec<Figure>> {
    Some(vec![level(Role::Load(engine), f64::from(text.trim().parse::<u32>().ok()?) / 2.56)])
}

pub(super) fn hertz(text: &str) -> Option<Vec<Figure>> {
    Some(vec![level(Role::GpuClock, text.trim().parse::<u64>().ok()? as f64)])
}

pub(super) fn millidegrees(text: &str) -> Option<Vec<Figure>> {
    Some(vec![level(Role::GpuTemperature, f64::from(text.trim().parse::<i32>().ok()?) / 1e3)])
}

/// `37@800000000Hz`
pub(super) fn devfreq_load(text: &str) -> Option<Vec<Figure>> {
    percent(text.split_once('@')?.0)
}

/// Busy and total time of the last finished window. Both are 0 if the GPU was off.
pub(super) fn kgsl_busy(text: &str) -> Option<Vec<Figure>> {
    let [busy, total] = numbers(text)?[..] else { return None };
    Some(vec![level(Role::Load(Gpu), 100.0 * busy as f64 / total.max(1) as f64)])
}

/// Busy microseconds at each clock level.
pub(super) fn kgsl_clock_stats(text: &str) -> Option<Vec<Figure>> {
    let levels = numbers(text).filter(|_| text.ends_with('\n'))?;
    let busy_us = levels.into_iter().try_fold(0, u64::checked_add)?;
    Some(vec![load(Gpu, Amount::BusyNs(busy_us.checked_mul(1000)?))])
}

/// `busy_time: 12 idle_time: 28`, with more fields on newer GPUs.
pub(super) fn kbase_dvfs(text: &str) -> Option<Vec<Figure>> {
    let fields = Vec::from_iter(text.split_whitespace());
    let ["busy_time:", busy, "idle_time:", idle, ..] = fields[..] else { return None };
    let busy: u64 = busy.parse().ok()?;
    Some(vec![load(Gpu, Amount::Share { busy, total: busy.checked_add(idle.parse().ok()?)? })])
}

/// `ACTIVE=95 3D/TA/COMPUTE=95/3/2 OPP_IDX=0 MFG_PWR=1`
pub(super) fn mediatek(text: &str) -> Option<Vec<Figure>> {
    if text.contains("DVFS") {
        return Some(vec![load(Gpu, Amount::Absent("the driver's DVFS is switched off"))]);
    }
    let field = |key| text.split_whitespace().find_map(|field| field.strip_prefix(key));
    let parts = Vec::from_iter(field("3D/TA/COMPUTE=")?.split('/'));
    let [renderer, tiler, compute] = parts[..] else { return None };
    let loads =
        [(Gpu, field("ACTIVE=")?), (Renderer, renderer), (Tiler, tiler), (Compute, compute)];
    loads.into_iter().map(|(engine, text)| load_pct(engine, text)).collect()
}

/// Busy, blocked and idle percent.
pub(super) fn mediatek_ged(text: &str) -> Option<Vec<Figure>> {
    let [busy, _, _] = numbers(text)?[..] else { return None };
    Some(vec![level(Role::Load(Gpu), busy as f64)])
}

/// `core : 0` and `load : 12%` or `12.50%` for each core. Later cores may be NPUs.
pub(super) fn vivante(text: &str) -> Option<Vec<Figure>> {
    let pct = labelled(text, "load")?.strip_suffix('%')?.trim_end();
    let (whole, hundredths) = pct.split_once('.').unwrap_or((pct, "0"));
    let is_decimal = whole.parse::<u32>().is_ok() && hundredths.parse::<u32>().is_ok();
    Some(vec![level(Role::Load(Gpu), pct.parse().ok().filter(|_| is_decimal)?)])
}

/// The time in each power state: since the last reading if it has a `Start`, else in all.
pub(super) fn vivante_states(text: &str) -> Option<Vec<Figure>> {
    let time_ns = |state| -> Option<u64> {
        labelled(text, state)?.strip_suffix(" ns")?.replace(',', "").parse().ok()
    };
    let busy = time_ns("On")?;
    let mut others = ["Off", "Idle", "Suspend"].into_iter();
    let total = others.try_fold(busy, |sum, state| sum.checked_add(time_ns(state)?))?;
    Some(vec![match labelled(text, "Start") {
        Some(_) => level(Role::Load(Gpu), 100.0 * busy as f64 / total.max(1) as f64),
        None => load(Gpu, Amount::Share { busy, total }),
    }])
}

/// The value in the first line of the form `label : value`.
fn labelled<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    let mut entries = text.lines().filter_map(|line| line.split_once(':'));
    Some(entries.find(|(key, _)| key.trim() == label)?.1.trim())
}

/// A header, then each queue's name, the time, its jobs and its busy time.
pub(super) fn v3d(text: &str) -> Option<Vec<Figure>> {
    let queue = |name, engine| {
        let row = text.lines().find(|line| line.split_whitespace().next() == Some(name))?;
        let [total, _, busy] = numbers(row.trim_start().strip_prefix(name)?)?[..] else {
            return None;
        };
        Some(load(engine, Amount::Share { busy, total }))
    };
    let main = [queue("bin", Tiler)?, queue("render", Renderer)?];
    Some(main.into_iter().chain(queue("csd", Compute)).chain(queue("tfu", Transfer)).collect())
}

/// All three layouts: a total, which may be followed by a row for each engine, once for each GPU.
pub(super) fn powervr(text: &str) -> Option<Vec<Figure>> {
    let mut figures = Vec::new();
    let mut gpu_count = 0usize;
    let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    for (label, cells) in whole_lines.filter_map(|line| line.split_once(':')) {
        let engine = match label.trim().trim_end_matches("Utilisation").trim_end() {
            "Device ID" => {
                gpu_count += 1;
                continue;
            }
            "GPU" => Gpu,
            "3D" => Renderer,
            "GEOM" => Tiler,
            "CDM" => Compute,
            "2D" | "TDM" => TwoD,
            _ => continue,
        };
        // There is a cell for each virtual machine, and they take turns on an engine.
        let mut sum_pct = None;
        for cell in cells.split_whitespace().filter(|cell| *cell != "-") {
            *sum_pct.get_or_insert(0.0) += f64::from(cell.strip_suffix('%')?.parse::<u32>().ok()?);
        }
        let amount = sum_pct.map_or(Amount::Absent("the driver has no data yet"), Amount::Level);
        figures.push(Figure { gpu_index: gpu_count.saturating_sub(1), ..load(engine, amount) });
    }
    if figures.is_empty() && text.contains("Driver Status") {
        let why = "the driver gives no load in a guest VM, or while its firmware is unwell";
        figures.push(load(Gpu, Amount::Absent(why)));
    }
    Some(figures).filter(|figures| !figures.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NEWEST_POWERVR: &str = "Driver Status:   OK\n\nDevice ID: 0:128\nServer Errors:   9\n\
        GPU Utilisation: 61%\nDM Utilisation:  VM0  VM1\n           2D:   1%    - \n         \
        GEOM:  10%   4% \n           3D:  58%   0% \n        GEOM2:  99%   0% \n\n\
        Device ID: 1:129\nGPU Utilisation: -\n";

    /// Each parser, a text in its format, and what the text says.
    fn examples() -> Vec<(Parser, &'static str, Vec<Figure>)> {
        let pct = |engine, value| level(Role::Load(engine), value);
        let share = |engine, busy, total| load(engine, Amount::Share { busy, total });
        let no_data = load(Gpu, Amount::Absent("the driver has no data yet"));
        vec![
            (percent, "25 %\n", vec![pct(Gpu, 25.0)]),
            (per_mille, "998\n", vec![pct(Gpu, 99.8)]),
            (|text| in_256ths(text, Tiler), "128\n", vec![pct(Tiler, 50.0)]),
            (hertz, "320000000\n", vec![level(Role::GpuClock, 320e6)]),
            (millidegrees, "-12500\n", vec![level(Role::GpuTemperature, -12.5)]),
            (devfreq_load, "37@800000000Hz\n", vec![pct(Gpu, 37.0)]),
            (kgsl_busy, " 250000 1000000\r\n", vec![pct(Gpu, 25.0)]),
            (kgsl_busy, "      0       0\n", vec![pct(Gpu, 0.0)]),
            (kgsl_clock_stats, "0 15 200 \n", vec![load(Gpu, Amount::BusyNs(215_000))]),
            (kbase_dvfs, "busy_time: 12 idle_time: 28 protm_time: 0\n", vec![share(Gpu, 12, 40)]),
            (
                mediatek,
                "ACTIVE=90 3D/TA/COMPUTE=80/13/12 OPP_IDX=0 MFG_PWR=1\n",
                vec![pct(Gpu, 90.0), pct(Renderer, 80.0), pct(Tiler, 13.0), pct(Compute, 12.0)],
            ),
            (mediatek_ged, "30 5 65\n", vec![pct(Gpu, 30.0)]),
            (vivante, "core : 0\nload : 12%\n\ncore : 1\nload : 99%\n", vec![pct(Gpu, 12.0)]),
            (
                vivante,
                "The previous 100ms HW load\ndevice  : 0\n    core : 0\n    load : 37.50%\n\n",
                vec![pct(Gpu, 37.5)],
            ),
            (
                vivante_states,
                "Start: 5 ns\nEnd: 13 ns\nOn: 2 ns\nOff: 1 ns\nIdle: 0 ns\nSuspend: 5 ns\n",
                vec![pct(Gpu, 25.0)],
            ),
            (
                vivante_states,
                "On:   1,200 ns\nOff:  3,000,000 ns\nIdle:   0 ns\nSuspend:  34 ns\n",
                vec![share(Gpu, 1200, 3_001_234)],
            ),
            (
                powervr,
                "GPU Utilisation: 72%\n  Measured over 1000 ns\n\nDM Utilisation:  VM0\n  3D:  69% \n",
                vec![pct(Gpu, 72.0), pct(Renderer, 69.0)],
            ),
            (
                v3d,
                "queue\ttimestamp\tjobs\truntime\nbin\t900\t3\t100\nrender\t900\t3\t400\n",
                vec![share(Tiler, 100, 900), share(Renderer, 400, 900)],
            ),
            (powervr, "GPU Utilisation: 37%\n", vec![pct(Gpu, 37.0)]),
            (
                powervr,
                "Device ID: 0:0\nGPU Utilisation: 40%\n                    VM0\n\
                 GEOM  Utilisation:  12% \n3D    Utilisation:  35% \n",
                vec![pct(Gpu, 40.0), pct(Tiler, 12.0), pct(Renderer, 35.0)],
            ),
            (
                powervr,
                NEWEST_POWERVR,
                vec![
                    pct(Gpu, 61.0),
                    pct(TwoD, 1.0),
                    pct(Tiler, 14.0),
                    pct(Renderer, 58.0),
                    Figure { gpu_index: 1, ..no_data },
                ],
            ),
        ]
    }

    #[test]
    fn each_format_gives_its_figures() {
        for (parser, text, expected) in examples() {
            assert_eq!(parser(text), Some(expected), "{text}");
        }
    }

    #[test]
    fn a_cut_file_gives_true_figures_or_none() {
        for (parser, text, expected) in examples() {
            for part in (0..text.len()).map(|cut| &text[..cut]).filter(|part| !is_cut(part)) {
                for figure in parser(part).unwrap_or_default() {
                    let is_absent = matches!(figure.amount, Amount::Absent(_));
                    assert!(is_absent || expected.contains(&figure), "{part:?}: {figure:?}");
                }
            }
        }
    }

    proptest! {
        #![proptest_config(tilescope_testkit::seeded())]

        #[test]
        fn damage_never_gives_a_number_that_is_not_finite(
            place: prop::sample::Index,
            damage in "[0-9]{0,30}|nan|inf|1e999|[ -~\n]{0,4}|.",
        ) {
            for (parser, text, _) in examples() {
                let (start, end) = text.split_at(place.index(text.len()));
                for figure in parser(&format!("{start}{damage}{end}")).unwrap_or_default() {
                    prop_assert!(!matches!(figure.amount, Amount::Level(it) if !it.is_finite()));
                }
            }
        }
    }
}
