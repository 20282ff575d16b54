//! The GPU's mean clock over a window, which turns cycles into a share of time.

use std::path::PathBuf;

use super::super::Context;

#[derive(Clone, Copy)]
struct Totals {
    ms: f64,
    hz_times_ms: f64,
}

pub(super) struct Devfreq {
    folder: PathBuf,
    totals: Option<Totals>,
    current_hz: Option<f64>,
}

impl Devfreq {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, totals: None, current_hz: None }
    }

    /// Since the last call. The governor can change the clock several times in a window, so its
    /// account of the time at each rate is better than the rates at the window's ends.
    pub fn mean_hz(&mut self, context: &Context) -> Option<f64> {
        let read = |name| context.read(self.folder.join(name)).unwrap_or_default();
        let (totals, current_hz) = (totals(&read("trans_stat")), number(&read("cur_freq")));
        let earlier = std::mem::replace(&mut self.totals, totals);
        let earlier_hz = std::mem::replace(&mut self.current_hz, current_hz);
        let accounted = earlier.zip(totals).filter(|(earlier, now)| now.ms > earlier.ms);
        accounted
            .map(|(earlier, now)| (now.hz_times_ms - earlier.hz_times_ms) / (now.ms - earlier.ms))
            .or_else(|| Some((earlier_hz? + current_hz?) / 2.0))
            // A vendor's driver that gives kilohertz is not believed.
            .filter(|hz| *hz >= 1e7)
    }
}

fn number(text: &str) -> Option<f64> {
    text.trim_matches([' ', '*', '\n']).parse::<u64>().ok().map(|it| it as f64)
}

/// Each row is a rate, a colon, the changes to each other rate, and the milliseconds at it.
fn totals(table: &str) -> Option<Totals> {
    let row = |line: &str| {
        let (hz, rest) = line.split_once(':')?;
        let ms = number(rest.split_whitespace().next_back()?)?;
        Some(Totals { ms, hz_times_ms: number(hz)? * ms })
    };
    let sum = |a: Totals, b: Totals| Totals {
        ms: a.ms + b.ms,
        hz_times_ms: a.hz_times_ms + b.hz_times_ms,
    };
    // The kernel cuts off a table that is longer than a page.
    table.lines().filter_map(row).reduce(sum).filter(|_| table.contains("Total"))
}
