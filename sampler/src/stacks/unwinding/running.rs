//! The stack of a thread that runs, by the least intrusive way that the system allows.

use crate::stacks::memory::Memory;
use std::collections::BTreeSet;

use super::perf::Ring;
use super::timer::{self, Timer};
use crate::model::SourceState;
use crate::settings::Stacks;
use crate::stacks::{SOURCE, Snapshot, task};

const USE_PERF: &str = "set kernel.perf_event_paranoid to 2, or run as root";
const BLOCKS_SIGNALS: &str = "the thread blocks signals at times, so one could cause EINTR";
const MAX_UNSIGNALLED: usize = 4096;

enum Way {
    Perf { _idle: Ring },
    Signal,
    None,
}

enum Probe {
    Perf(Ring),
    Signal(Timer),
}

pub struct Running {
    mode: Stacks,
    /// Threads that block signals at times. One that came just then would end their next `ppoll`.
    unsignalled: BTreeSet<u32>,
    way: Way,
    state: SourceState,
    /// The one thread that is being followed. It has no probe if none could be set.
    followed: Option<(u32, Option<Probe>)>,
}

fn only_sleeping(why: &str, remedy: &'static str) -> SourceState {
    let detail = format!("only sleeping threads give a stack: {why}");
    SourceState { remedy: remedy.into(), ..SourceState::working(SOURCE, detail) }
}

fn may_have_filter() -> bool {
    task::read(crate::os::thread_id(), "status")
        .map_or(true, |text| task::field(&text, "Seccomp").is_some_and(|mode| mode != "0"))
}

fn choose(mode: Stacks) -> (Way, SourceState) {
    if mode == Stacks::Off {
        return (Way::None, SourceState::failing(SOURCE, "stacks are off", "set stacks=on"));
    }
    let refusal = match (!may_have_filter()).then(Ring::idle) {
        Some(Ok(_idle)) => {
            return (
                Way::Perf { _idle },
                SourceState::working(SOURCE, "running threads are sampled by perf"),
            );
        }
        Some(Err(error)) => format!("perf is refused ({error})"),
        None => "a seccomp filter might end the app for using perf".into(),
    };
    let is_safe = timer::is_safe_on(&rustix::system::uname().release().to_string_lossy());
    match (is_safe, mode) {
        (true, Stacks::Signal) => (
            Way::Signal,
            SourceState::working(
                SOURCE,
                format!("running threads are sampled by SIGURG, as {refusal}"),
            ),
        ),
        (true, _) => (Way::None, only_sleeping(&refusal, "set stacks=signal")),
        (false, _) => {
            let why = format!("{refusal}, and on this kernel a signal could cause EINTR");
            (Way::None, only_sleeping(&why, USE_PERF))
        }
    }
}

impl Running {
    pub fn new(mode: Stacks) -> Self {
        let (way, state) = choose(mode);
        Self { mode, unsignalled: BTreeSet::new(), way, state, followed: None }
    }

    pub fn state(&self) -> SourceState {
        self.state.clone()
    }

    /// A stack from since the last call. The first call for a thread only starts to follow it.
    pub fn take(&mut self, tid: u32, memory: &Memory) -> Option<Snapshot> {
        if self.followed.as_ref().is_none_or(|(followed, _)| *followed != tid) {
            self.stop();
            self.followed = Some((tid, self.probe_for(tid)));
        }
        let snapshot = match self.followed.as_mut()?.1.as_mut()? {
            Probe::Perf(ring) => return ring.take(),
            Probe::Signal(timer) => timer.take(memory),
        };
        if timer::is_blocked_in(tid) {
            self.never_signal(tid);
        }
        snapshot
    }

    fn probe_for(&mut self, tid: u32) -> Option<Probe> {
        // An app may put on its filter at any time.
        if matches!(self.way, Way::Perf { .. }) && may_have_filter() {
            (self.way, self.state) = choose(self.mode);
        }
        let probe = match self.way {
            Way::Perf { .. } => {
                Ring::follow(tid).map(Probe::Perf).map_err(|error| format!("perf failed ({error})"))
            }
            Way::Signal if self.unsignalled.contains(&tid) => Err(BLOCKS_SIGNALS.into()),
            Way::Signal => Timer::follow(tid).map(Probe::Signal).map_err(String::from),
            Way::None => return None,
        };
        probe.inspect_err(|why| self.state = only_sleeping(why, USE_PERF)).ok()
    }

    pub fn never_signal(&mut self, tid: u32) {
        if matches!(self.way, Way::Signal)
            && self.unsignalled.len() < MAX_UNSIGNALLED
            && self.unsignalled.insert(tid)
        {
            self.followed.take_if(|(followed, _)| *followed == tid);
        }
    }

    pub fn stop(&mut self) {
        self.followed = None;
    }
}
