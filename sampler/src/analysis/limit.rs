//! The verdict on what limits the frame rate, from the shares of its time.

use std::collections::BTreeMap;

use super::hitches::START_UP_FRAMES;
use super::shares::{Shares, fullest, share_pct, waiting_ms};
use super::sightings::Sightings;
use super::trail::{Step, Trail, deepest_block, quantile};
use super::{Account, Bound, Lookup};
use crate::clock::to_ms;

/// Something that is busy for this much of the time leaves no room for more frames.
const FULL_PCT: f64 = 85.0;
/// At a round rate, it takes this much.
const BRIMFUL_PCT: f64 = 97.0;
const MAX_FRAMES: usize = 256;

#[derive(Clone, Debug, Default)]
pub(super) struct Limit {
    pub bound: Bound,
    pub detail: String,
    pub headroom_pct: Option<f64>,
    pub account: Option<Account>,
    /// Sentences on why it is this limit.
    reason: String,
    /// For the limit of a whole run, the share of it for which it held.
    held_pct: Option<f64>,
}

impl Limit {
    pub fn without_frames() -> Self {
        Self { reason: "The app has presented too few frames to tell.".into(), ..Self::default() }
    }

    fn on_demand() -> Self {
        let reason = "The app draws on demand, and rests in its event loop between frames.".into();
        Self { bound: Bound::Paced, reason, ..Self::default() }
    }

    /// The limit of the frames between two times, which `lookup` covers.
    pub fn of(
        trail: &Trail,
        sightings: &Sightings,
        [start_ns, now_ns]: [u64; 2],
        lookup: Lookup<'_>,
    ) -> Self {
        let Some(latest) = trail.steps.back().map(|step| &step.frame) else {
            return Self::without_frames();
        };
        let (count, first) = (trail.steps.len(), trail.index_at(start_ns));
        // A slow app has too few frames in the window, and one that has stopped has none.
        let first = if first == count { first } else { first.min(count.saturating_sub(3)) };
        let stride = (count - first).div_ceil(MAX_FRAMES).max(1);
        let usual_ms =
            quantile(trail.steps.iter().rev().take(30).map(Step::ms), 0.75).unwrap_or_default();
        // A hitch would swamp the other frames. One that waits in GL stays, as it is in the loads too.
        let is_apart = |step: &Step| {
            step.rest_ns > 0
                || step.ms() > 3.0 * usual_ms + 30.0 && waiting_ms(step) < step.ms() / 2.0
        };
        let counts =
            |step: &Step| !is_apart(step) && step.frame.duration_ns > 0 && step.frame.cpu_ns > 0;
        let is_resting = sightings.open_rest_ns(latest, now_ns).is_some();
        let window = trail.steps.range(first..);
        let counted = window.clone().filter(|step| counts(step));
        let counted_ms = |step: &Step| {
            to_ms(step.frame.end_ns.saturating_sub(step.frame.start_ns().max(start_ns)))
        };
        let active_share = match is_resting || window.clone().any(is_apart) {
            true => counted.clone().map(counted_ms).sum::<f64>() / to_ms(now_ns - start_ns),
            false => 1.0,
        };
        let steps = Vec::from_iter(counted.step_by(stride));
        if steps.len() < 2 || active_share < 0.2 {
            let has_rested = is_resting || window.clone().any(|step| step.rest_ns > 0);
            return if has_rested { Self::on_demand() } else { Self::without_frames() };
        }
        let checks = Shares::checks_of(trail, sightings, now_ns, counts);
        Self::of_shares(&Shares::new(steps, active_share.min(1.0), checks, lookup), lookup)
    }

    fn of_shares(shares: &Shares<'_>, lookup: Lookup<'_>) -> Self {
        let (bound, mut reason) = verdict(shares);
        let loads = [
            ("tiler", shares.own.tiler),
            ("renderer", shares.own.renderer),
            ("GPU", shares.own.gpu),
        ];
        let loads = Vec::from_iter(
            loads.into_iter().filter_map(|(name, pct)| Some(format!("{name} {:.0} %", pct?))),
        );
        if !loads.is_empty() {
            reason += &format!(" The loads are: {}.", loads.join(", "));
        }
        let engine_pct = shares.engine.map(|(_, pct)| pct);
        if let Some(pct) = engine_pct
            .zip(shares.own_engine_pct)
            .map(|(all, own)| all - own)
            .filter(|pct| *pct >= 5.0)
        {
            reason += &format!(" Other processes take {pct:.0} % of the GPU.");
        }
        let headroom_pct = engine_pct.map(|pct| (100.0 - pct.max(runnable_pct(shares))).max(0.0));
        Self {
            bound,
            detail: if bound == Bound::Cpu {
                main_block(shares, lookup).into()
            } else {
                String::new()
            },
            headroom_pct: headroom_pct.filter(|_| bound == Bound::Paced),
            account: Some(shares.account()),
            reason,
            held_pct: None,
        }
    }

    pub fn evidence(&self) -> String {
        let Self { bound, reason, .. } = self;
        let account =
            self.account.map(|account| format!("A frame takes {account}. ")).unwrap_or_default();
        let subject = if *bound == Bound::Unknown { "The limit is " } else { "" };
        let held = self.held_pct.map(|pct| format!("{subject}{bound} for {pct:.0} % of the run. "));
        format!("{}{account}{reason}", held.unwrap_or_default())
    }
}

fn runnable_pct(shares: &Shares<'_>) -> f64 {
    shares.working_pct + shares.queued_pct.unwrap_or(0.0) + shares.for_thread_pct
}

/// The verdict, and the reason for it.
fn verdict(shares: &Shares<'_>) -> (Bound, String) {
    let [gpu_wait_pct, display_pct] = shares.waits_pct();
    let (engine_pct, display_pct) =
        (shares.engine.map_or(0.0, |(_, pct)| pct), display_pct.unwrap_or(0.0));
    let own_pct = shares.own_engine_pct.unwrap_or(engine_pct);
    let is_round = shares.keeps_a_round_rate();
    let least_pct = 100.0 - if is_round { BRIMFUL_PCT } else { FULL_PCT };
    let is_full = own_pct >= if shares.keeps_pace(&[60.0]) { BRIMFUL_PCT } else { FULL_PCT };
    let rate = format!("{:.1} FPS", 1e3 / shares.frame_ms(0.5));
    // A read that ends on the beat is a timer's, or a camera's.
    let limiter_pct = shares.limiter_pct + if is_round { shares.blocked_pct } else { 0.0 };
    if !is_full && limiter_pct + display_pct >= least_pct {
        // A busy machine makes even a limiter's frames uneven.
        if limiter_pct > 50.0
            && shares.spread() > 0.5
            && shares.queued_pct.is_some_and(|pct| pct < 5.0)
        {
            let why = "The app sleeps or polls for most of each frame, at no set rate. A timing block round that wait would say what for.";
            return (Bound::Unknown, why.into());
        }
        let what = if limiter_pct > display_pct { "The app's own sleep" } else { "The display" };
        return (Bound::Paced, format!("{what} holds it to {rate}."));
    }
    // The waits of llvmpipe's swap are all for pixels, as is the copying in it.
    let gpu_pct = match (shares.is_software, is_full) {
        (true, _) => gpu_wait_pct.map(|pct| (pct + shares.in_swap_pct).max(own_pct)),
        (false, true) => Some(own_pct),
        // A thread may spin while it waits.
        (false, false) => {
            gpu_wait_pct.map(|pct| (pct + shares.in_swap_pct).min(pct.max(engine_pct)))
        }
    };
    let stretch = 1.0 + shares.queued_pct.unwrap_or(0.0) / shares.working_pct.max(1e-9);
    let (tiling_pct, on_thread_pct) =
        (shares.own_tiling_pct(), shares.working_pct - shares.own_tiling_pct());
    let in_swap_pct =
        if shares.is_software { 0.0 } else { (shares.in_swap_pct - engine_pct).max(0.0) };
    let largest = fullest([
        (Bound::Cpu, Some(on_thread_pct * stretch + shares.for_thread_pct + in_swap_pct)),
        (Bound::Tiler, Some(tiling_pct * stretch)),
        (shares.engine.map_or(Bound::Renderer, |(bound, _)| bound), gpu_pct),
    ]);
    let explained_pct = runnable_pct(shares) + in_swap_pct + gpu_pct.unwrap_or(0.0);
    let Some((bound, pct)) = largest.filter(|_| is_full || explained_pct >= FULL_PCT - 10.0) else {
        let why = match gpu_wait_pct {
            _ if shares.blocked_pct > 100.0 - FULL_PCT => {
                "The render thread sleeps in a read or a lock in each frame, at no set rate. A timing block round the suspect call would settle it."
            }
            None => {
                "The render thread waits, and no source gives the GPU's load; see `tilescope probe`."
            }
            Some(_) => {
                "The render thread waits longer than the GPU's load explains, at no set rate. Kernel traces (ftrace=on) would show what for."
            }
        };
        return (Bound::Unknown, why.into());
    };
    let what = match (bound, shares.awaited_thread()) {
        (Bound::Cpu, Some(name)) if shares.for_thread_pct > on_thread_pct => {
            format!("Thread {name}, which the render thread waits for,")
        }
        (Bound::Cpu, _) => "The render thread's own work".into(),
        (Bound::Tiler, _) => "Vertex work".into(),
        (Bound::Renderer, _) => "Work on pixels".into(),
        _ => "The GPU".into(),
    };
    (bound, format!("{what} takes the largest share, {:.0} %.", pct.min(100.0)))
}

fn main_block<'a>(shares: &Shares<'_>, lookup: Lookup<'a>) -> &'a str {
    let mut places = Vec::new();
    for place in shares.steps.iter().rev().take(3).flat_map(|it| it.places()) {
        places.extend((!places.contains(&place)).then_some(place));
    }
    let pct_of = |place| share_pct(&shares.steps, |step| step.ms_in(|it| it == place));
    let cpu_pct = shares.working_pct - shares.own_tiling_pct() + shares.for_thread_pct;
    deepest_block(places.into_iter(), cpu_pct / 3.0, pct_of)
        .map_or("", |block| lookup.catalog.name(block.name))
}

#[derive(Default)]
struct Tenure {
    held_ns: u64,
    frames: f64,
    /// Its account is the mean of all those frames, and the rest is the latest.
    limit: Limit,
}

/// How long each limit held over a run, in the order of [`Bound`].
#[derive(Default)]
pub(super) struct Tenures(BTreeMap<u8, Tenure>);

impl Tenures {
    /// Books the time since `start_ns`, unless the app is starting or presents nothing.
    pub fn book(&mut self, trail: &Trail, [start_ns, end_ns]: [u64; 2], limit: impl Fn() -> Limit) {
        let count = trail.steps.len();
        if count <= START_UP_FRAMES || trail.index_at(start_ns) == count {
            return;
        }
        let mut limit = limit();
        if limit.bound == Bound::Unknown && limit.account.is_none() {
            return;
        }
        let tenure = self.0.entry(limit.bound as u8).or_default();
        tenure.held_ns = tenure.held_ns.saturating_add(end_ns - start_ns);
        match (limit.account, tenure.limit.account) {
            (None, Some(_)) => return,
            (None, None) => {}
            (Some(account), earlier) => {
                let frames = to_ms(end_ns - start_ns) / account.frame;
                tenure.frames += frames;
                limit.account =
                    Some(earlier.map_or(account, |it| it.blended(account, frames / tenure.frames)));
            }
        }
        tenure.limit = limit;
    }

    pub fn longest(&self) -> Option<Limit> {
        // Of two equals, one that names a limit says more.
        let longest = self.0.values().rev().max_by_key(|tenure| tenure.held_ns)?;
        let share =
            to_ms(longest.held_ns) / self.0.values().map(|it| to_ms(it.held_ns)).sum::<f64>();
        Some(Limit { held_pct: Some(100.0 * share), ..longest.limit.clone() })
    }
}
