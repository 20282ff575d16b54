//! What GPU blocks need whatever measures them: checking a result, moving it onto our clock, and
//! saying what was lost and why.

use tilescope_sampler::clock::{MILLISECOND_NS, SECOND_NS};
use tilescope_sampler::model::MAX_TEXT_BYTES;
use tilescope_sampler::model::{Definition, SourceState, SpanKind};
use tilescope_sampler::recording;
use tilescope_sampler::session::{self, Command};
use tilescope_sampler::settings::live;

const SOURCE: &str = "GPU blocks";
/// A result that takes longer than this is not expected any more.
pub(crate) const OVERDUE_NS: u64 = 5 * SECOND_NS;
const REPORT_INTERVAL_NS: u64 = 100 * MILLISECOND_NS;
/// Two crystals drift apart by less than one part in this many.
const DRIFT_DIVISOR: u64 = 20_000;

pub(crate) const POOL_FULL: &str = "too many GPU blocks were waiting for results: use fewer";
pub(crate) const NO_RESULT: &str = "a GPU block's result never came";
const IMPOSSIBLE: &str = "the driver gave a GPU block an impossible time";

/// Why nothing is measured, and what the user can do about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Absence {
    pub why: &'static str,
    pub remedy: &'static str,
}

const SWITCHED_OFF: Absence = Absence { why: "switched off", remedy: "set gpu_blocks=on" };
pub(crate) const STALLED: Absence =
    Absence { why: "the driver does not deliver the results of its timer queries", remedy: "" };

/// How blocks are measured, or why they are not.
pub(crate) type Status = Result<&'static str, Absence>;

/// What is known of a block before its result.
#[derive(Debug, Default)]
pub(crate) struct Label {
    name: String,
    depth: u8,
    /// The GPU cannot have begun the block before this.
    pub issued_ns: u64,
}

impl Label {
    /// Keeps the name's allocation.
    pub fn set(&mut self, name: &str, depth: usize, issued_ns: u64) {
        self.name.clear();
        self.name.push_str(&name[..name.floor_char_boundary(MAX_TEXT_BYTES)]);
        (self.depth, self.issued_ns) = (depth.try_into().unwrap_or(u8::MAX), issued_ns);
    }

    fn record(&self, start_ns: u64, duration_ns: u64) {
        let end_ns = start_ns + duration_ns;
        recording::timed_span(SpanKind::GpuBlock, &self.name, start_ns, end_ns, self.depth);
    }
}

struct Loss {
    cause: &'static str,
    span_ns: [u64; 2],
    count: u64,
}

#[derive(Default)]
pub(crate) struct Ledger {
    /// `None` until the app asks for a block.
    status: Option<Status>,
    reported: Option<(Status, u64)>,
    /// What to add to a GPU time, and when that was last checked.
    offset: Option<(i128, u64)>,
    losses: Vec<Loss>,
    lost: u64,
}

impl Ledger {
    /// Whether a block that the app begins now is to be measured.
    pub fn admits(&mut self) -> bool {
        if !live::times_gpu_blocks() {
            self.status = Some(Err(SWITCHED_OFF));
            return false;
        }
        self.status.take_if(|status| *status == Err(SWITCHED_OFF));
        recording::is_recording()
    }

    pub fn set_status(&mut self, status: Status) {
        if live::times_gpu_blocks() {
            self.status = Some(status);
        }
    }

    /// Sets the status unless something more is known already.
    pub fn assume(&mut self, status: Status) {
        self.status.get_or_insert(status);
    }

    /// Takes in that the GPU's clock read `gpu_ns` at some time between the two of ours.
    ///
    /// The offset moves no further than it must, so the tightest bound so far prevails. Between
    /// calls it sinks by the most that the clocks can drift, so that an old bound wears off.
    pub fn synchronise(&mut self, gpu_ns: u64, [earliest_ns, latest_ns]: [u64; 2]) -> i128 {
        let [least, most] = [earliest_ns, latest_ns].map(|ns| i128::from(ns) - i128::from(gpu_ns));
        let sunk = self.offset.map(|(offset, checked_ns)| {
            offset - i128::from(earliest_ns.saturating_sub(checked_ns) / DRIFT_DIVISOR)
        });
        let offset = sunk.unwrap_or(least).min(most).max(least);
        let checked_ns = self.offset.map_or(0, |(_, checked_ns)| checked_ns).max(earliest_ns);
        self.offset = Some((offset, checked_ns));
        offset
    }

    /// Records a block from two readings of the GPU's clock that arrived at `now_ns`.
    pub fn record_between(&mut self, label: &Label, [start, end]: [u64; 2], now_ns: u64) {
        let duration_ns = if start == 0 { 0 } else { end.saturating_sub(start) };
        let Some(latest_ns) = self.latest_start_ns(label, duration_ns, now_ns) else { return };
        let offset = self.synchronise(start, [label.issued_ns, latest_ns]);
        label.record((i128::from(start) + offset) as u64, duration_ns);
    }

    /// Records a block of which only the length is known, as early as it can have run after
    /// `previous_end_ns`. Returns its end if the length was possible.
    pub fn record_lasting(
        &mut self,
        label: &Label,
        duration_ns: u64,
        previous_end_ns: u64,
        now_ns: u64,
    ) -> Option<u64> {
        let latest_ns = self.latest_start_ns(label, duration_ns, now_ns)?;
        let start_ns = previous_end_ns.min(latest_ns).max(label.issued_ns);
        label.record(start_ns, duration_ns);
        Some(start_ns + duration_ns)
    }

    /// A block must fit between its issue and the arrival of its result, or else it is a gap.
    fn latest_start_ns(&mut self, label: &Label, duration_ns: u64, now_ns: u64) -> Option<u64> {
        let latest_ns = now_ns.checked_sub(duration_ns);
        let latest_ns = latest_ns.filter(|ns| duration_ns > 0 && *ns >= label.issued_ns);
        if latest_ns.is_none() {
            self.lose(IMPOSSIBLE, [label.issued_ns, now_ns]);
        }
        latest_ns
    }

    /// Counts one block that ran within `span_ns` and has no time.
    pub fn lose(&mut self, cause: &'static str, span_ns: [u64; 2]) {
        self.lost += 1;
        match self.losses.iter_mut().find(|loss| loss.cause == cause) {
            Some(loss) => (loss.span_ns[1], loss.count) = (span_ns[1], loss.count + 1),
            None => self.losses.push(Loss { cause, span_ns, count: 1 }),
        }
    }

    /// Tells the sampler, at once of a new status and otherwise a few times a second.
    pub fn report(&mut self, now_ns: u64) {
        let Some(status) = self.status else { return };
        let is_quiet = self.losses.is_empty();
        let interval_ns = if is_quiet { SECOND_NS } else { REPORT_INTERVAL_NS };
        if self.reported.is_some_and(|(was, at_ns)| was == status && now_ns < at_ns + interval_ns) {
            return;
        }
        self.reported = Some((status, now_ns));
        self.losses.retain(|&Loss { cause, span_ns: [start_ns, end_ns], count }| {
            !session::send(Command::Lose { start_ns, end_ns, count, cause })
        });
        let state = match status {
            Ok(method) => SourceState {
                clock: "GPU".into(),
                clock_offset_ns: self.offset.map_or(0, |(offset, _)| offset as i64),
                ..SourceState::working(SOURCE, method)
            },
            Err(Absence { why, remedy }) => SourceState::failing(SOURCE, why, remedy),
        };
        session::send(Command::Define(Definition::Source(SourceState {
            lost: self.lost,
            ..state
        })));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_bound_prevails_until_a_clock_jumps() {
        let mut ledger = Ledger::default();
        assert_eq!(ledger.synchronise(100, [1000, 9000]), 900);
        assert_eq!(ledger.synchronise(200, [1150, 9000]), 950);
        assert_eq!(ledger.synchronise(300, [1200, 9000]), 950);
        assert_eq!(ledger.synchronise(10, [1300, 1310]), 1290);
        assert_eq!(ledger.synchronise(5000, [1400, 1410]), -3590);
    }

    #[test]
    fn a_gpu_clock_that_runs_fast_is_followed_for_an_hour() {
        let mut ledger = Ledger::default();
        for now_ns in (1..3600).map(|second| second * SECOND_NS) {
            let gpu_ns = now_ns + now_ns / 50_000;
            let offset = ledger.synchronise(gpu_ns, [now_ns, now_ns + 50 * MILLISECOND_NS]);
            assert_eq!(i128::from(gpu_ns) + offset, now_ns.into());
        }
    }
}
