//! A hitch that has not ended. There is no frame to compare yet, so it is judged by samples alone.

use super::seen::Seen;
use super::{Cause, Culprit, Hitch, Surroundings};
use crate::analysis::Lookup;
use crate::analysis::sightings::FREEZE_NS;
use crate::clock::{SECOND_NS, to_ms};
use crate::model::{Activity, Catalog, Frame};

pub(super) const FREEZE_MS: f64 = FREEZE_NS as f64 / 1e6;

/// `latest` is the last frame of any surface, unless a capture begins after it. Only a wait of
/// `least_ms` counts.
pub(in crate::analysis) fn freeze(
    latest: Option<&Frame>,
    least_ms: f64,
    around: &Surroundings,
    catalog: &Catalog,
) -> Option<Hitch> {
    let newest = around.sightings.latest()?;
    let (presenter, end_ns) = (latest.map_or(newest.presenter, |it| it.tid), newest.end_ns);
    let present_ns = latest.map_or(0, |frame| frame.end_ns);
    let rested_ns = around.sightings.rested_until_ns(presenter, [present_ns, u64::MAX]);
    let start_ns = rested_ns.or(latest.map(|_| present_ns))?;
    if to_ms(end_ns.saturating_sub(start_ns)) < least_ms
        || around.now_ns.saturating_sub(end_ns) > SECOND_NS
    {
        return None;
    }
    let seen = Seen::new(&around.sightings, presenter, [start_ns, end_ns]);
    // A hidden window waits for the display for ever, and a stopped process has no samples.
    if seen.ms(|it| it.activity != Activity::AwaitingDisplay) < 0.8 * FREEZE_MS {
        return None;
    }
    let is_in_driver = seen.is_mostly(|it| it.activity.is_in_driver());
    let engine = busy_engine([start_ns, end_ns], around, catalog).filter(|_| is_in_driver);
    let cause = engine.map_or_else(|| seen.likeliest_cause(), |(cause, _)| cause);
    let length_ms = to_ms(end_ns - start_ns);
    let (culprit, lines) =
        seen.behind(cause).map(|it| Culprit::of(&it, length_ms, catalog)).unwrap_or_default();
    let frame_number = latest.map_or(0, |frame| frame.number.saturating_add(1));
    let mut evidence =
        vec![format!("No frame came for {length_ms:.0} ms, and the app was not resting.")];
    evidence.extend(is_in_driver.then(|| match engine {
        Some((cause, pct)) => {
            format!("The render thread waits in GL, and the {cause} is {pct:.0} % busy.")
        }
        None => "The render thread waits in GL. The kernel's log may show a GPU hang.".into(),
    }));
    evidence.extend(lines);
    Some(Hitch {
        surface: latest.map_or(0, |frame| frame.surface),
        frame_number,
        start_ns,
        end_ns,
        usual_ms: latest.map_or(0.0, |frame| to_ms(frame.duration_ns)),
        cause,
        detail: String::new(),
        culprit,
        is_ongoing: true,
        evidence,
    })
}

/// An engine that works for much of the time. One endless task keeps only one of its cores busy.
fn busy_engine(
    [start_ns, end_ns]: [u64; 2],
    around: &Surroundings,
    catalog: &Catalog,
) -> Option<(Cause, f64)> {
    const LEAST_PCT: f64 = 20.0;
    let values = around.series.values(start_ns, end_ns, catalog);
    let loads = Lookup { catalog, values: &values }.app_load().loads();
    let each = [
        (Cause::Gpu, loads.gpu.filter(|_| loads.renderer.is_none())),
        (Cause::Tiler, loads.tiler),
        (Cause::Renderer, loads.renderer),
    ];
    let busy = each
        .into_iter()
        .filter_map(|(cause, pct)| Some((cause, pct.filter(|pct| *pct >= LEAST_PCT)?)));
    busy.max_by(|a, b| a.1.total_cmp(&b.1))
}
