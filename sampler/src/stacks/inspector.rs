//! One look at a presenting thread: what it does or, if it waits for another, what that one does.

use std::collections::BTreeMap;
use std::io;

use super::calls::Kind;
use super::habits::Place;
use super::memory::{Memory, STACK_BYTES};
use super::partner::{Survey, Threads};
use super::unwinding::{Running, Unwinder};
use super::{Snapshot, Unwound, task};
use crate::model::{Activity, SourceState, ThreadSample};
use crate::os;
use crate::settings::Stacks;

/// A chain of waits is followed through this many threads.
const MAX_CHAIN: usize = 4;
const MAX_KEPT_PLACES: usize = 64;

/// The presenter first, and then each thread that the one before waits for. One that runs has no place.
pub struct Chain {
    links: Vec<(u32, Option<Place>)>,
    /// Each wait in it is one for work. A wait for a lock or a result is no rest, wherever it leads.
    may_rest: bool,
}

pub struct Inspector {
    mode: Stacks,
    reader: Reader,
    running: Running,
    threads: Threads,
}

struct Reader {
    memory: Memory,
    unwinder: Unwinder,
    /// Each thread's last place, with its CPU time then. While that stands still, so does its stack.
    places: BTreeMap<u32, (u64, Place)>,
}

impl Reader {
    fn look(&mut self, tid: u32) -> io::Result<Option<Place>> {
        let Some(wait) = task::wait(tid)? else { return Ok(None) };
        let cpu_ns = os::cpu_ns_of_thread(tid).unwrap_or(0);
        if let Some((_, place)) =
            self.places.get(&tid).filter(|it| it.0 == cpu_ns && it.1.wait == wait)
        {
            return Ok(Some(place.clone()));
        }
        let bytes = self.memory.read(wait.sp, STACK_BYTES);
        // If it has woken meanwhile, the copy is of no one moment.
        if task::wait(tid)?.as_ref() != Some(&wait) {
            return Ok(None);
        }
        let snapshot = Snapshot { pc: wait.pc, sp: wait.sp, others: None, bytes };
        let place = Place { wait, unwound: self.unwinder.unwind(&snapshot, &self.memory) };
        if self.places.len() == MAX_KEPT_PLACES {
            self.places.clear();
        }
        self.places.insert(tid, (cpu_ns, place.clone()));
        Ok(Some(place))
    }
}

impl Inspector {
    pub fn new(mode: Stacks) -> io::Result<Self> {
        let reader = Reader {
            memory: Memory::open()?,
            unwinder: Unwinder::default(),
            places: BTreeMap::new(),
        };
        Ok(Self { mode, reader, running: Running::new(mode), threads: Threads::default() })
    }

    pub fn state(&self) -> SourceState {
        self.running.state()
    }

    pub fn set_mode(&mut self, mode: Stacks) {
        (self.mode, self.running) = (mode, Running::new(mode));
    }

    pub fn chain(&mut self, presenter: u32) -> io::Result<Chain> {
        let Self { reader, threads, running, .. } = self;
        if reader.memory.descriptor().is_err() {
            reader.memory = Memory::open()?;
        }
        let mut chain = vec![(presenter, reader.look(presenter)?)];
        let mut may_rest = true;
        while let Some((_, Some(place))) = chain.last().filter(|_| chain.len() < MAX_CHAIN)
            && place.wait.kind() == Kind::Futex
            && !place.is_in_driver()
        {
            let waiters = Vec::from_iter(chain.iter().map(|(tid, _)| *tid));
            let is_another = |tid: &u32| !waiters.contains(tid) && task::wait(*tid).is_ok();
            let holder = place.wait.holder(&reader.memory).filter(is_another);
            may_rest &=
                holder.is_none() && waiters.len() == 1 && threads.awaits_work(presenter, place);
            let next =
                holder.or_else(|| threads.partner(&waiters, may_rest, &mut |tid| reader.look(tid)));
            let Some(next) = next.and_then(|tid| Some((tid, reader.look(tid).ok()?))) else {
                break;
            };
            chain.push(next);
        }
        for (tid, place) in &chain {
            if place.as_ref().is_some_and(|it| it.wait.has_signal_mask(&reader.memory)) {
                running.never_signal(*tid);
            }
        }
        Ok(Chain { links: chain, may_rest })
    }

    fn activity(&mut self, Chain { links: chain, may_rest }: &Chain) -> Activity {
        let Some((tid, Some(place))) = chain.last() else { return Activity::Running };
        let draws = chain.len() == 1 || self.threads.draws(*tid);
        let wait = &place.wait;
        // An X server that only copies the picture is no display to wait for.
        let is_for_display = wait.is_poll()
            && !place.unwound.has_name_with(&["xcb_wait_for_reply", "xcb_writev", "xcb_flush"]);
        match wait.kind() {
            _ if place.is_in_driver() && is_for_display => Activity::AwaitingDisplay,
            Kind::Sleep => Activity::Sleeping,
            _ if place.is_in_driver() => Activity::InDriver,
            _ if *may_rest && self.threads.get(*tid).habits.is_event_loop(place, draws) => {
                Activity::Resting
            }
            _ if wait.has_deadline() => Activity::Sleeping,
            Kind::Futex => Activity::Locked,
            _ => Activity::Blocked,
        }
    }

    /// Without its times.
    pub fn spot_check(&mut self, chain: &Chain) -> ThreadSample {
        let (presenter, tid) = (chain.links[0].0, chain.links[chain.links.len() - 1].0);
        let thread_name =
            if tid == presenter { Default::default() } else { task::name(tid).into() };
        ThreadSample {
            presenter,
            tid,
            thread_name,
            activity: self.activity(chain),
            ..ThreadSample::default()
        }
    }

    /// The same with its stack. Only one thread at a time `may_follow` one that runs.
    pub fn sample(&mut self, chain: &Chain, may_follow: bool) -> ThreadSample {
        let mut sample = self.spot_check(chain);
        let Reader { memory, unwinder, .. } = &mut self.reader;
        let (first, (tid, last)) = (&chain.links[0].1, &chain.links[chain.links.len() - 1]);
        if matches!(sample.activity, Activity::Resting) {
            return sample;
        }
        sample.thread_name = task::name(*tid).into();
        let unwound = match last {
            Some(Place { wait, unwound }) => {
                sample.system_call = wait.name().into();
                sample.file = wait.file(memory).unwrap_or_default().into();
                unwound.clone()
            }
            None => {
                let snapshot = may_follow.then(|| self.running.take(*tid, memory)).flatten();
                snapshot.map_or_else(Unwound::default, |it| unwinder.unwind(&it, memory))
            }
        };
        if self.mode != Stacks::Off {
            (sample.stack, sample.is_guessed) = (unwound.stack(), unwound.is_guessed);
            let waiting = first.as_ref().filter(|_| sample.is_of_another_thread());
            sample.waiting_stack = waiting.map(|place| place.unwound.stack()).unwrap_or_default();
        }
        sample
    }

    pub fn stop_following(&mut self) {
        self.running.stop();
    }

    /// For a chain from a frame that was on time.
    pub fn learn(&mut self, chain: Chain) {
        for (tid, place) in chain.links {
            place.inspect(|place| self.threads.get(tid).habits.learn(place));
        }
    }

    pub fn survey(&mut self, time_ns: u64, frames: u64) -> Survey {
        self.threads.survey(time_ns, frames as f64, &mut |tid| self.reader.look(tid))
    }

    pub fn learn_survey(&mut self, survey: Survey, late_ns: u64) {
        self.threads.learn(survey, late_ns);
    }
}
