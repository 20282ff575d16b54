//! What a comparison must know of each figure.

use crate::captures::figures::ends_of;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Rise,
    Fall,
}

/// How a run's value follows from those of its stretches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Mean,
    Total,
    Extreme,
    /// It is about the slowest 1 % of frames, so a short stretch gives only its extreme.
    Tail,
    /// It was measured once.
    Single,
}

#[derive(Clone, Copy)]
pub struct Nature {
    /// Not known for the app's own counters.
    pub worse: Option<Way>,
    pub kind: Kind,
    /// Others repeat a listed one, or depend on the run's length, or are about the machine.
    pub is_listed: bool,
}

impl Nature {
    pub fn of(name: &str, unit: &str) -> Self {
        use Kind::*;
        let (rise, fall) = (Some(Way::Rise), Some(Way::Fall));
        let is_overall = name.matches('.').count() == 1;
        let (worse, kind, is_listed) = match ends_of(name) {
            ("fps" | "active_fps", _) => (fall, Mean, true),
            ("low_1pct_fps", _) => (fall, Tail, true),
            ("headroom_pct", _) => (fall, Mean, false),
            ("frame_ms", "p99") => (rise, Tail, true),
            ("frame_ms", "max") | ("blocks", "max_ms") | ("hitches", "worst_ms") => {
                (rise, Extreme, false)
            }
            ("dropped_events" | "lost_seconds", _) | ("hitches", "count") => (rise, Total, false),
            ("frames" | "seconds" | "idle_seconds", _) | ("blocks", "count") => {
                (None, Total, false)
            }
            ("blocks", "per_frame") => (None, Mean, true),
            ("frame_ms" | "fast_frame_ms" | "load_pct" | "blocks" | "hitches", _) => {
                (rise, Mean, true)
            }
            ("account_ms", "sleeping" | "display_wait" | "remainder") => (None, Mean, false),
            ("account_ms", last) => (rise, Mean, ["app_cpu", "driver"].contains(&last)),
            ("passes", last) => {
                (rise, Mean, is_overall == (last == "count") || last == "traffic_bytes")
            }
            ("gpu_memory", last) => (rise, Mean, last != "growth_bytes_per_s"),
            ("advice", _) => (rise, Mean, false),
            ("explanation", "ms" | "frame_ms") => (rise, Single, true),
            ("counters", last) => {
                let (worse, is_listed) = of_counter(&name["counters.".len()..], unit);
                if last == "max" { (worse, Extreme, false) } else { (worse, Mean, is_listed) }
            }
            _ => (None, Single, false),
        };
        Self { worse, kind, is_listed }
    }
}

fn of_counter(name: &str, unit: &str) -> (Option<Way>, bool) {
    let is_cost = ["B", "ms", "%", "°C"].contains(&unit);
    match name.split_once('/').unwrap_or_default() {
        ("app" | "derived", _) => (None, true),
        ("frames", name) if name.starts_with("FPS.") => (Some(Way::Fall), false),
        ("frames", name) => (Some(Way::Rise), !name.starts_with("Frame time.")),
        (scope, name) => {
            (is_cost.then_some(Way::Rise), scope != "system" && !name.contains(" load"))
        }
    }
}
