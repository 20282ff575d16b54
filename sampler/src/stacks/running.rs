//! The stack of a thread that runs, by the least intrusive way that the system allows.

use super::memory::Memory;
use super::perf::Ring;
use super::timer::{self, Timer};
use super::{SOURCE, Snapshot, task};
use crate::model::SourceState;
use crate::settings::Stacks;

const USE_PERF: &str = "set kernel.perf_event_paranoid to 2, or run as root";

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
    way: Way,
    state: SourceState,
    /// The one thread that is being followed. It has no probe if none could be set.
    followed: Option<(u32, Option<Probe>)>,
}

fn only_sleeping(why: &str, remedy: &'static str) -> SourceState {
    let detail = format!("only sleeping threads give a stack: {why}");
    SourceState { remedy: remedy.into(), ..SourceState::working(SOURCE, detail) }
}

fn choose(mode: Stacks) -> (Way, SourceState) {
    if mode == Stacks::Off {
        return (Way::None, SourceState::failing(SOURCE, "stacks are off", "set stacks=on"));
    }
    let has_filter = task::status(crate::os::thread_id(), "Seccomp").is_some_and(|mode| mode != "0");
    let refusal = match (!has_filter).then(Ring::idle) {
        Some(Ok(_idle)) => {
            return (Way::Perf { _idle }, SourceState::working(SOURCE, "running threads are sampled by perf"));
        }
        Some(Err(error)) => format!("perf is refused ({error})"),
        None => "a seccomp filter might end the app for using perf".into(),
    };
    let is_safe = timer::is_safe_on(&rustix::system::uname().release().to_string_lossy());
    match (is_safe, mode) {
        (true, Stacks::Signal) => {
            (Way::Signal, SourceState::working(SOURCE, format!("running threads are sampled by SIGURG, as {refusal}")))
        }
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
        Self { way, state, followed: None }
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
        match self.followed.as_mut()?.1.as_mut()? {
            Probe::Perf(ring) => ring.take(),
            Probe::Signal(timer) => timer.take(memory),
        }
    }

    fn probe_for(&mut self, tid: u32) -> Option<Probe> {
        match self.way {
            Way::Perf { .. } => Ring::follow(tid).ok().map(Probe::Perf),
            Way::Signal => {
                let timer = Timer::follow(tid).inspect_err(|why| self.state = only_sleeping(why, USE_PERF));
                timer.ok().map(Probe::Signal)
            }
            Way::None => None,
        }
    }

    pub fn stop(&mut self) {
        self.followed = None;
    }
}
