//! The thread that sleeps until a frame is late, and then samples it until it ends.

use std::collections::BTreeMap;
use std::hash::BuildHasher as _;
use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::inspector::{Chain, Inspector};
use super::partner::Survey;
use super::{News, SOURCE};
use crate::clock::{self, MILLISECOND_NS, SECOND_NS};
use crate::model::{Activity, SourceState, ThreadSample};
use crate::os;
use crate::recording::{self, Beat};
use crate::settings::Stacks;

/// Samples come this often at first, and ever less often while nothing changes.
const INTERVAL_NS: [u64; 2] = [3 * MILLISECOND_NS, 200 * MILLISECOND_NS];
/// An idle app should stay idle, so a rest gets to this interval at once.
const RESTING_INTERVAL_NS: u64 = 40 * MILLISECOND_NS;
const DOZING_INTERVAL_NS: u64 = 350 * MILLISECOND_NS;
/// A frame is sampled from a little over the pace, but within these ages.
const LATE_NS: [u64; 2] = [12 * MILLISECOND_NS, 200 * MILLISECOND_NS];
const ASSUMED_PACE_NS: u64 = SECOND_NS / 60;
/// A thread that others have presented past for this long is done with its surface, as after a splash screen.
const ABANDONED_NS: u64 = 2 * SECOND_NS;
const KEPT_DURATIONS: usize = 15;
const MEAN_SPOT_CHECK_INTERVAL_NS: u64 = 80 * MILLISECOND_NS;
/// The first surveys come sooner.
const SURVEY_INTERVAL_NS: [u64; 2] = [50 * MILLISECOND_NS, SECOND_NS];

fn longest_interval_ns() -> u64 {
    if recording::alarm::is_set() { DOZING_INTERVAL_NS } else { INTERVAL_NS[1] }
}

/// A thread that presents, and its frame that has not ended.
#[derive(Default)]
struct Watched {
    beat: Beat,
    /// Of recent frames that had no rest, the newest first.
    durations_ns: [u64; KEPT_DURATIONS],
    kept_durations: usize,
    late: Option<Late>,
    /// What was seen in this frame. It is a habit only if the frame ends on time.
    seen: Option<Chain>,
    survey: Option<Survey>,
}

struct Late {
    latest: ThreadSample,
    /// The total CPU time of the latest sample's thread.
    cpu_ns: u64,
    unchanged_since_ns: u64,
    resting_since_ns: Option<u64>,
}

impl Late {
    fn interval_ns(&self) -> u64 {
        let age_ns = self.latest.end_ns - self.unchanged_since_ns;
        let is_resting = self.latest.activity == Activity::Resting;
        let least_ns = if is_resting { age_ns.min(RESTING_INTERVAL_NS) } else { 0 };
        (age_ns / 24).max(least_ns).clamp(INTERVAL_NS[0], longest_interval_ns())
    }
}

impl Watched {
    fn due_ns(&self) -> u64 {
        if let Some(late) = &self.late {
            return late.latest.end_ns + late.interval_ns();
        }
        let (mut sorted_ns, count) = (self.durations_ns, self.kept_durations);
        let pace_ns = match count {
            ..3 => ASSUMED_PACE_NS,
            _ => *sorted_ns[..count].select_nth_unstable(count / 2).1,
        };
        self.beat.present_ns + (pace_ns + pace_ns / 3).clamp(LATE_NS[0], LATE_NS[1])
    }

    /// Gives the sample the time that it stands for.
    fn note(&mut self, mut sample: ThreadSample, now_ns: u64) -> ThreadSample {
        let cpu_ns = os::cpu_ns_of_thread(sample.tid).unwrap_or(0);
        (sample.start_ns, sample.end_ns) = (now_ns - INTERVAL_NS[0], now_ns);
        let mut unchanged_since_ns = now_ns;
        if let Some(late) = &self.late {
            let gap_ns = now_ns - late.latest.end_ns;
            let is_same_thread = late.latest.tid == sample.tid;
            sample.cpu_ns = if is_same_thread { cpu_ns.saturating_sub(late.cpu_ns) } else { 0 };
            let is_unchanged = is_same_thread && late.latest.activity == sample.activity;
            // A longer gap means that we stood still too, as when the process is stopped.
            let known_ns = match is_unchanged {
                true if gap_ns < late.interval_ns() + INTERVAL_NS[1] => gap_ns,
                _ if sample.activity == Activity::Running => sample.cpu_ns.max(INTERVAL_NS[0]),
                _ => INTERVAL_NS[0],
            };
            sample.start_ns = now_ns - known_ns.min(gap_ns);
            if is_unchanged {
                unchanged_since_ns = late.unchanged_since_ns;
            }
        }
        let mut resting_since_ns = self.late.as_ref().and_then(|late| late.resting_since_ns);
        if sample.activity == Activity::Resting {
            // A timer that fires now and then does not end a rest.
            unchanged_since_ns = *resting_since_ns.get_or_insert(now_ns);
        }
        self.late =
            Some(Late { latest: sample.clone(), cpu_ns, unchanged_since_ns, resting_since_ns });
        sample
    }
}

struct Watcher<Tell> {
    inspector: Inspector,
    tell: Tell,
    state: SourceState,
    by_thread: BTreeMap<u32, Watched>,
    /// The presenter whose late frame has the one probe for running threads.
    follower: Option<u32>,
    next_spot_check_ns: u64,
    next_survey_ns: u64,
    survey_interval_ns: u64,
    late_since_survey_ns: u64,
}

pub fn run(mode: Stacks, modes: &Receiver<Option<Stacks>>, tell: impl Fn(News)) {
    if let Err(error) = watch(mode, modes, &tell) {
        let why = format!("/proc does not show this process its own threads ({error})");
        let remedy = "keep the process dumpable; setuid and file capabilities end that";
        tell(News::State(SourceState::failing(SOURCE, why, remedy)));
    }
}

fn watch(mode: Stacks, modes: &Receiver<Option<Stacks>>, tell: impl Fn(News)) -> io::Result<()> {
    let mut watcher = Watcher {
        inspector: Inspector::new(mode)?,
        tell,
        state: SourceState::default(),
        by_thread: BTreeMap::new(),
        follower: None,
        next_spot_check_ns: 0,
        next_survey_ns: 0,
        survey_interval_ns: SURVEY_INTERVAL_NS[0],
        late_since_survey_ns: 0,
    };
    loop {
        let due_ns = watcher.step()?;
        match modes.recv_timeout(Duration::from_nanos(due_ns.saturating_sub(clock::now_ns()))) {
            Ok(Some(mode)) => watcher.inspector.set_mode(mode),
            Ok(None) | Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}

impl<Tell: Fn(News)> Watcher<Tell> {
    /// Returns when the next step is due.
    fn step(&mut self) -> io::Result<u64> {
        let mut before = std::mem::take(&mut self.by_thread);
        let now_ns = clock::now_ns();
        let is_spot_check = now_ns >= self.next_spot_check_ns;
        let (mut due_ns, mut is_drawing) = (now_ns + longest_interval_ns(), false);
        let newest_ns = recording::beats().map(|beat| beat.present_ns).max().unwrap_or(0);
        for beat in recording::beats().filter_map(|beat| recording::latest_beat(beat.tid)) {
            let behind_ns = newest_ns.saturating_sub(beat.present_ns);
            if self.by_thread.contains_key(&beat.tid) || behind_ns > ABANDONED_NS {
                continue;
            }
            let mut watched = before.remove(&beat.tid).unwrap_or_default();
            if watched.beat != beat {
                self.end_frame(&mut watched, beat);
            }
            match self.look_at(&mut watched, is_spot_check, behind_ns < LATE_NS[1]) {
                Ok(()) => due_ns = due_ns.min(watched.due_ns()),
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error),
                // The thread has ended, or the process is out of descriptors.
                Err(_) => watched.late = None,
            }
            let is_resting =
                watched.late.as_ref().is_some_and(|it| it.latest.activity == Activity::Resting);
            is_drawing |= now_ns.saturating_sub(beat.present_ns) < SECOND_NS && !is_resting;
            self.by_thread.insert(beat.tid, watched);
        }
        if self
            .follower
            .take_if(|tid| self.by_thread.get(tid).is_none_or(|it| it.late.is_none()))
            .is_some()
        {
            self.inspector.stop_following();
        }
        if is_spot_check {
            // At random, or they would keep step with the frames.
            let random = foldhash::quality::FixedState::default().hash_one(now_ns);
            self.next_spot_check_ns =
                now_ns + MEAN_SPOT_CHECK_INTERVAL_NS / 2 + random % MEAN_SPOT_CHECK_INTERVAL_NS;
        }
        let has_looked = is_spot_check || self.by_thread.values().any(|it| it.late.is_some());
        if has_looked && self.state != self.inspector.state() {
            self.state = self.inspector.state();
            (self.tell)(News::State(self.state.clone()));
        }
        Ok(if is_drawing { due_ns.min(self.next_spot_check_ns) } else { due_ns })
    }

    fn end_frame(&mut self, watched: &mut Watched, beat: Beat) {
        let (late, seen, survey) =
            (watched.late.take(), watched.seen.take(), watched.survey.take());
        if late.is_some() {
            self.late_since_survey_ns += beat.present_ns.saturating_sub(watched.beat.present_ns);
        } else {
            seen.into_iter().for_each(|chain| self.inspector.learn(chain));
            if let Some(survey) = survey {
                self.inspector.learn_survey(survey, std::mem::take(&mut self.late_since_survey_ns));
                self.next_survey_ns = beat.present_ns + self.survey_interval_ns;
                self.survey_interval_ns = SURVEY_INTERVAL_NS[1].min(2 * self.survey_interval_ns);
            }
        }
        if self.follower.take_if(|tid| *tid == beat.tid).is_some() {
            self.inspector.stop_following();
        }
        let has_rested = late.is_some_and(|late| late.resting_since_ns.is_some())
            && beat.duration_ns > LATE_NS[1];
        if beat.duration_ns > 0 && !has_rested {
            watched.durations_ns.rotate_right(1);
            watched.durations_ns[0] = beat.duration_ns;
            watched.kept_durations = KEPT_DURATIONS.min(watched.kept_durations + 1);
        }
        watched.beat = beat;
    }

    /// A thread that others have long overtaken leaves the probe to them.
    fn look_at(
        &mut self,
        watched: &mut Watched,
        is_spot_check: bool,
        is_abreast: bool,
    ) -> io::Result<()> {
        let (now_ns, tid) = (clock::now_ns(), watched.beat.tid);
        let is_due = now_ns >= watched.due_ns();
        if !is_due && !is_spot_check {
            return Ok(());
        }
        let chain = self.inspector.chain(tid)?;
        if is_spot_check {
            let sample = self.inspector.spot_check(&chain);
            (self.tell)(News::Sample(ThreadSample { start_ns: now_ns, end_ns: now_ns, ..sample }));
        }
        if is_due {
            let sample = self
                .inspector
                .sample(&chain, is_abreast && self.follower.is_none_or(|it| it == tid));
            if !is_abreast || sample.activity == Activity::Resting {
                self.follower.take_if(|it| *it == tid).inspect(|_| self.inspector.stop_following());
            } else if sample.activity == Activity::Running {
                self.follower.get_or_insert(tid);
            }
            // What was seen after the frame's end is the next one's.
            if recording::latest_beat(tid) == Some(watched.beat) {
                (self.tell)(News::Sample(watched.note(sample, now_ns)));
            }
        } else if watched.late.is_none() && recording::latest_beat(tid) == Some(watched.beat) {
            watched.seen = Some(chain);
            if now_ns >= self.next_survey_ns {
                let frames = recording::beats().map(|beat| beat.number).max().unwrap_or(0);
                watched.survey = Some(self.inspector.survey(now_ns, frames));
            }
        }
        Ok(())
    }
}
