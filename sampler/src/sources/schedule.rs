//! Decides which processes to search for a GPU, since searching all of them is dear.
//!
//! A new process is searched at once, and each one again in its own turn. Beyond that a small
//! allowance goes mostly to young processes, which are the likeliest to open a GPU.

use std::collections::BTreeMap;

use super::Context;
use super::system::start_ns;
use crate::clock::{MILLISECOND_NS, SECOND_NS, to_seconds};

/// A little under half a second, so that the jitter of a period does not skip a round.
const ROUND_NS: u64 = 450 * MILLISECOND_NS;
/// With the longest period added, this is still under two minutes.
const TURN_NS: u64 = 108 * SECOND_NS;
/// In descriptors or threads looked at.
const ALLOWANCE_PER_SECOND: f64 = 200.0;
/// Opening a process's folder costs about as much as this many entries in it.
const FOLDER_COST: usize = 4;
/// The age of a process whose start is not known.
const OLD_S: f64 = 3600.0;
/// The app itself never counts as older than this.
const OWN_AGE_S: f64 = 5.0;

struct Process {
    age_when_seen_s: f64,
    seen_ns: u64,
    listed_ns: u64,
    searched_ns: u64,
    turn_ns: u64,
}

#[derive(Default)]
pub(super) struct Schedule {
    processes: BTreeMap<u32, Process>,
    last_round_ns: Option<u64>,
    allowance: f64,
}

impl Schedule {
    /// Calls `search`, which returns how many entries it looked at, for each process that is due.
    pub fn run(&mut self, context: &Context, now_ns: u64, mut search: impl FnMut(u32) -> usize) {
        let elapsed_ns = self.last_round_ns.map(|last_ns| now_ns.saturating_sub(last_ns));
        if elapsed_ns.is_some_and(|elapsed_ns| elapsed_ns < ROUND_NS) {
            return;
        }
        self.last_round_ns = Some(now_ns);
        let uptime_s = elapsed_ns.is_none().then(|| uptime_s(context)).flatten();
        for pid in context.numbered_entries("proc") {
            let process = self.processes.entry(pid).or_insert_with(|| {
                search(pid);
                let age_s = || Some(uptime_s? - to_seconds(start_ns(context, pid)?));
                Process {
                    age_when_seen_s: elapsed_ns.map_or_else(|| age_s().unwrap_or(OLD_S), |_| 0.0),
                    seen_ns: now_ns,
                    listed_ns: now_ns,
                    searched_ns: now_ns,
                    turn_ns: now_ns + first_turn_ns(pid),
                }
            });
            process.listed_ns = now_ns;
            if process.turn_ns < now_ns {
                search(pid);
                (process.searched_ns, process.turn_ns) = (now_ns, now_ns + TURN_NS);
            }
        }
        self.processes.retain(|_, process| process.listed_ns == now_ns);

        let earned = to_seconds(elapsed_ns.unwrap_or(0)) * ALLOWANCE_PER_SECOND;
        self.allowance = self.allowance.min(0.0) + earned;
        while self.allowance > 0.0
            && let Some((pid, process)) = self.most_urgent(context.own_pid, now_ns)
        {
            process.searched_ns = now_ns;
            self.allowance -= (search(pid) + FOLDER_COST) as f64;
        }
    }

    fn most_urgent(&mut self, own_pid: Option<u32>, now_ns: u64) -> Option<(u32, &mut Process)> {
        let waiting = self.processes.iter_mut().filter(|(_, it)| it.searched_ns < now_ns);
        let rated = waiting.map(|(pid, process)| {
            let age_s = process.age_when_seen_s + to_seconds(now_ns - process.seen_ns);
            let age_s = age_s.clamp(0.1, if own_pid == Some(*pid) { OWN_AGE_S } else { OLD_S });
            (to_seconds(now_ns - process.searched_ns) / (age_s * age_s), *pid, process)
        });
        rated.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, pid, process)| (pid, process))
    }
}

/// Spreads any run of pids evenly over a turn.
fn first_turn_ns(pid: u32) -> u64 {
    const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
    ((f64::from(pid) * GOLDEN_RATIO).fract() * TURN_NS as f64) as u64
}

fn uptime_s(context: &Context) -> Option<f64> {
    let seconds = context.read("proc/uptime").ok()?.split(' ').next()?.parse::<f64>().ok();
    seconds.filter(|seconds| seconds.is_finite())
}

#[cfg(test)]
mod tests {
    use tilescope_testkit::Tree;

    use super::*;
    use crate::settings::Setting;

    #[test]
    fn a_crowd_is_searched_evenly_within_two_minutes_and_a_newcomer_often() {
        let tree = Tree::new();
        (1..=1000).for_each(|pid| tree.write(format!("proc/{pid}/comm"), "idle\n"));
        let context = Context::new(&[Setting::Root(tree.path().into())], false);
        let mut schedule = Schedule::default();
        let mut searches: BTreeMap<u32, Vec<u64>> = BTreeMap::new();
        for second in 0..250 {
            if second == 100 {
                tree.write("proc/5000/comm", "game\n");
            }
            let mut count = 0;
            schedule.run(&context, second * SECOND_NS, |pid| {
                searches.entry(pid).or_default().push(second);
                count += 1;
                100
            });
            assert!(second == 0 || count <= 15, "{count} searches in second {second}");
        }
        assert_eq!(searches[&5000][..10], Vec::from_iter(100..110));
        for seconds in searches.values_mut() {
            seconds.push(250);
            assert!(seconds.windows(2).all(|pair| pair[1] - pair[0] <= 110), "{seconds:?}");
        }
    }
}
