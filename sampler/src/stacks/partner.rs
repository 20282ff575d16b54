//! Which thread a presenting thread waits for. A condition variable does not say, so the answer comes
//! from how each thread differs from what it does in frames that are on time.

use std::collections::BTreeMap;

use super::calls::Kind;
use super::habits::{Habits, Place};
use super::task;
use crate::os;

/// Threads of ours and of the GL driver's.
const FOREIGN_NAMES: &[&str] = &["ts-", "llvmpipe-", "mali-", ":disk$", ":gdrv", ":gl0", ":sh"];

/// The least likely comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Suspicion {
    WaitingForInput,
    MainInItsLoop,
    InStepInItsLoop,
    NewlyAsleep,
    InStepAndRunning,
    NewlyRunning,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    time_ns: u64,
    cpu_ns: u64,
    sleeps: u64,
    frames: f64,
}

#[derive(Default)]
pub struct Thread {
    pub habits: Habits,
    is_foreign: bool,
    is_qts_renderer: bool,
    surveyed: Usage,
    is_usually_busy: bool,
    /// It wakes at least once for most frames.
    is_in_step: bool,
    /// The last survey found it in a poll of the app's own.
    is_polling: bool,
}

/// How every thread was at one moment.
pub struct Survey(Vec<(u32, Usage, Option<Place>)>);

#[derive(Default)]
pub struct Threads {
    by_tid: BTreeMap<u32, Thread>,
    /// An app that never draws two frames in a row has no survey, and so nothing is unusual in it.
    has_survey: bool,
}

/// Gives a thread's place, or `None` if it runs.
pub type Look<'a> = &'a mut dyn FnMut(u32) -> std::io::Result<Option<Place>>;

fn is_main(tid: u32) -> bool {
    tid == std::process::id()
}

impl Threads {
    pub fn get(&mut self, tid: u32) -> &mut Thread {
        self.by_tid.entry(tid).or_insert_with(|| {
            let name = task::name(tid);
            let is_foreign = !is_main(tid)
                && FOREIGN_NAMES
                    .iter()
                    .any(|it| name.starts_with(it) || it.starts_with(':') && name.contains(it));
            Thread { is_foreign, is_qts_renderer: name == "QSGRenderThread", ..Thread::default() }
        })
    }

    pub fn draws(&mut self, tid: u32) -> bool {
        is_main(tid) || self.get(tid).is_in_step
    }

    /// The CPU time of each of the app's threads that has run since the last survey.
    fn stirred(&mut self) -> Vec<(u32, u64)> {
        let tids = task::all();
        self.by_tid.retain(|tid, _| tids.contains(tid));
        let stirred = tids.into_iter().filter_map(|tid| {
            let thread = Some(self.get(tid)).filter(|it| !it.is_foreign)?;
            let cpu_ns = os::cpu_ns_of_thread(tid)?;
            (cpu_ns != thread.surveyed.cpu_ns || is_main(tid)).then_some((tid, cpu_ns))
        });
        stirred.collect()
    }

    /// `frames` counts all that have been presented.
    pub fn survey(&mut self, time_ns: u64, frames: f64, look: Look<'_>) -> Survey {
        let each = self.stirred().into_iter().filter_map(|(tid, cpu_ns)| {
            Some((
                tid,
                Usage { time_ns, cpu_ns, sleeps: task::sleeps(tid)?, frames },
                look(tid).ok()?,
            ))
        });
        Survey(each.collect())
    }

    /// For a survey whose frame was on time. `late_ns` is the time since the last one in which frames were not.
    pub fn learn(&mut self, Survey(all): Survey, late_ns: u64) {
        self.has_survey = true;
        self.by_tid
            .values_mut()
            .for_each(|it| (it.is_usually_busy, it.is_in_step) = (false, false));
        for (tid, now, place) in all {
            let thread = self.get(tid);
            let before = std::mem::replace(&mut thread.surveyed, now);
            let is_own = |place: &Place| place.caller().is_some_and(|it| it.module.is_apps_own());
            thread.is_polling = place.as_ref().is_some_and(|it| it.wait.is_poll() && is_own(it));
            place.inspect(|place| thread.habits.learn(place));
            if before.time_ns > 0 {
                let on_time_ns = (now.time_ns - before.time_ns).saturating_sub(late_ns);
                let cpu_ns = now.cpu_ns.saturating_sub(before.cpu_ns).saturating_sub(late_ns);
                thread.is_usually_busy = cpu_ns > on_time_ns / 4;
                let sleeps = now.sleeps.saturating_sub(before.sleeps) as f64;
                thread.is_in_step = sleeps >= 0.7 * (now.frames - before.frames).max(3.0);
            }
        }
    }

    /// Whether a presenter waits here for its next frame's work.
    pub fn awaits_work(&mut self, presenter: u32, place: &Place) -> bool {
        let thread = self.get(presenter);
        thread.is_qts_renderer && place.unwound.has_name_with(&["QWaitCondition"])
            || thread.habits.is_in_own_loop(place)
    }

    /// The likeliest thread that is not among `waiters`. Only if they `may_rest` is it one in its loop.
    pub fn partner(&mut self, waiters: &[u32], may_rest: bool, look: Look<'_>) -> Option<u32> {
        // In Qt and most toolkits, the main thread starts each of the render thread's frames.
        let main = std::process::id();
        let is_mains =
            self.get(waiters[0]).is_qts_renderer || self.get(main).is_in_step || !self.has_survey;
        if may_rest && is_mains && !waiters.contains(&main) {
            return Some(main);
        }
        let stirred = Vec::from_iter(self.stirred().into_iter().map(|(tid, _)| tid));
        let parked = self.by_tid.iter().filter(|(tid, it)| it.is_polling && !stirred.contains(tid));
        let mut suspects =
            Vec::from_iter(parked.map(|(tid, _)| (Suspicion::WaitingForInput, *tid)));
        let others = stirred.into_iter().filter(|tid| !waiters.contains(tid));
        suspects
            .extend(others.filter_map(|tid| Some((self.suspicion(tid, look(tid).ok()?)?, tid))));
        let (suspicion, tid) = suspects.into_iter().max()?;
        (may_rest || suspicion > Suspicion::InStepInItsLoop).then_some(tid)
    }

    fn suspicion(&mut self, tid: u32, place: Option<Place>) -> Option<Suspicion> {
        let draws = self.draws(tid);
        let has_survey = self.has_survey;
        let thread = self.get(tid);
        let Some(place) = place else {
            let usual = thread.is_in_step.then_some(Suspicion::InStepAndRunning);
            return if thread.is_usually_busy { usual } else { Some(Suspicion::NewlyRunning) };
        };
        match thread.habits.is_event_loop(&place, draws) {
            true if thread.is_in_step => Some(Suspicion::InStepInItsLoop),
            true if is_main(tid) => Some(Suspicion::MainInItsLoop),
            true => thread.is_polling.then_some(Suspicion::WaitingForInput),
            false if thread.habits.include(&place) || !has_survey => None,
            // That is how a pool's threads wait for work.
            false if place.wait.kind() == Kind::Futex => None,
            false => Some(Suspicion::NewlyAsleep),
        }
    }
}
