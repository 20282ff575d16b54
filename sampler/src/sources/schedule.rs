//! Decides which processes to search for a GPU, since searching all of them is dear.
//!
//! A new process is searched at once, and each one again in its own turn. Beyond that a small
//! allowance goes mostly to young processes, which are the likeliest to open a GPU.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Context;
use super::system::start_ns;
use crate::clock::{SECOND_NS, to_seconds};
use crate::os;

/// How often a source with nothing else to do should call [`Schedule::run`].
pub(super) const ROUND: Duration = Duration::from_millis(500);
const LISTING_INTERVAL_NS: u64 = 10 * SECOND_NS;
const MAX_TRIED_PIDS: u32 = 1000;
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
    searched_ns: u64,
    turn_ns: u64,
    /// Its CPU time at the last search, where that can be known.
    cpu_ns: Option<u64>,
}

pub(super) struct Schedule {
    context: Context,
    /// Whether `proc` numbers processes as our system calls do, which allows two short cuts.
    is_our_proc: bool,
    processes: BTreeMap<u32, Process>,
    last_round_ns: Option<u64>,
    next_listing_ns: u64,
    latest_pid: Option<u32>,
    allowance: f64,
}

impl Process {
    /// Returns the cost.
    fn visit(&mut self, pid: u32, now_ns: u64, search: &mut impl FnMut(u32) -> usize) -> usize {
        self.searched_ns = now_ns;
        let before_ns = self.cpu_ns;
        self.cpu_ns = before_ns.and_then(|_| os::process_cpu_ns(pid));
        // A process that has not run has opened nothing.
        let has_run = before_ns.is_none() || self.cpu_ns != before_ns;
        FOLDER_COST + if has_run { search(pid) } else { 0 }
    }

    fn urgency(&self, oldest_s: f64, now_ns: u64) -> f64 {
        let age_s = (self.age_when_seen_s + to_seconds(now_ns - self.seen_ns)).clamp(0.1, oldest_s);
        to_seconds(now_ns - self.searched_ns) / (age_s * age_s)
    }
}

impl Schedule {
    pub fn new(context: &Context) -> Self {
        let listed_pid = context.root.join("proc/self").read_link().ok();
        Self {
            context: context.clone(),
            is_our_proc: listed_pid == Some(std::process::id().to_string().into())
                && rustix::fs::statfs(context.root.join("proc"))
                    .is_ok_and(|it| it.f_type == rustix::fs::PROC_SUPER_MAGIC),
            processes: BTreeMap::new(),
            last_round_ns: None,
            next_listing_ns: 0,
            latest_pid: None,
            allowance: 0.0,
        }
    }

    /// Calls `search`, which returns how many entries it looked at, for each process that is due.
    pub fn run(&mut self, now_ns: u64, mut search: impl FnMut(u32) -> usize) {
        let elapsed_ns = self.last_round_ns.map(|last_ns| now_ns.saturating_sub(last_ns));
        if elapsed_ns.is_some_and(|elapsed_ns| elapsed_ns < ROUND.as_nanos() as u64 * 3 / 4) {
            return;
        }
        self.last_round_ns = Some(now_ns);
        let uptime_s = elapsed_ns.is_none().then(|| uptime_s(&self.context)).flatten();
        for pid in self.newcomers(now_ns) {
            let age_s = || Some(uptime_s? - to_seconds(start_ns(&self.context, pid)?));
            let process = Process {
                age_when_seen_s: elapsed_ns.map_or_else(|| age_s().unwrap_or(OLD_S), |_| 0.0),
                seen_ns: now_ns,
                searched_ns: now_ns,
                turn_ns: now_ns + first_turn_ns(pid),
                cpu_ns: self.is_our_proc.then(|| os::process_cpu_ns(pid)).flatten(),
            };
            self.processes.insert(pid, process);
            search(pid);
        }

        let mut waiting = Vec::with_capacity(self.processes.len());
        for (&pid, process) in &mut self.processes {
            if process.turn_ns < now_ns {
                process.turn_ns = now_ns + TURN_NS;
                process.visit(pid, now_ns, &mut search);
            } else if process.searched_ns < now_ns {
                let oldest_s = if self.context.own_pid == Some(pid) { OWN_AGE_S } else { OLD_S };
                waiting.push((process.urgency(oldest_s, now_ns), pid, process));
            }
        }
        let earned = to_seconds(elapsed_ns.unwrap_or(0)) * ALLOWANCE_PER_SECOND;
        self.allowance = self.allowance.min(0.0) + earned;
        let most_urgent_first = |a: &(f64, _, _), b: &(f64, _, _)| b.0.total_cmp(&a.0);
        let affordable = (self.allowance / FOLDER_COST as f64).ceil() as usize;
        if affordable < waiting.len() {
            waiting.select_nth_unstable_by(affordable, most_urgent_first);
            waiting.truncate(affordable);
        }
        waiting.sort_by(most_urgent_first);
        for (_, pid, process) in waiting {
            if self.allowance > 0.0 {
                self.allowance -= process.visit(pid, now_ns, &mut search) as f64;
            }
        }
    }

    /// Listing all processes is dear, so between listings only the ids that the kernel has handed
    /// out since the last round are tried. Only a process has a process CPU clock; a thread has none.
    fn newcomers(&mut self, now_ns: u64) -> Vec<u32> {
        let latest =
            || self.context.read("proc/loadavg").ok()?.split(' ').nth(4)?.trim().parse().ok();
        let latest_pid = self.is_our_proc.then(latest).flatten();
        if let (Some(before), Some(now)) =
            (std::mem::replace(&mut self.latest_pid, latest_pid), latest_pid)
            && now.checked_sub(before).is_some_and(|count| count <= MAX_TRIED_PIDS)
            && now_ns < self.next_listing_ns
        {
            return (before + 1..=now).filter(|pid| os::process_cpu_ns(*pid).is_some()).collect();
        }
        self.next_listing_ns = now_ns + LISTING_INTERVAL_NS;
        let mut listed = Vec::from_iter(self.context.numbered_entries("proc"));
        listed.sort_unstable();
        self.processes.retain(|pid, _| listed.binary_search(pid).is_ok());
        listed.retain(|pid| !self.processes.contains_key(pid));
        listed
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
    use tilescope_testkit::{Running, Tree, wait_for};

    use super::*;
    use crate::settings::Setting;

    #[test]
    fn a_crowd_is_searched_evenly_within_two_minutes_and_a_newcomer_often() {
        let tree = Tree::new();
        (1..=1000).for_each(|pid| tree.write(format!("proc/{pid}/comm"), "idle\n"));
        let context = Context::new(&[Setting::Root(tree.path().into())], false);
        let mut schedule = Schedule::new(&context);
        let mut searches: BTreeMap<u32, Vec<u64>> = BTreeMap::new();
        for second in 0..250 {
            if second == 100 {
                tree.write("proc/5000/comm", "game\n");
            }
            let mut count = 0;
            schedule.run(second * SECOND_NS, |pid| {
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

    #[test]
    fn a_real_process_is_found_between_listings_and_searched_again_only_once_it_has_run() {
        use std::io::{Read as _, Write as _};
        use std::process::{Command, Stdio};

        let mut schedule = Schedule::new(&Context::new(&[], false));
        assert!(schedule.is_our_proc);
        let mut now_ns = 0;
        let mut searched_after = |elapsed_ns| {
            now_ns += elapsed_ns;
            let mut pids = Vec::new();
            schedule.run(now_ns, |pid| {
                pids.push(pid);
                0
            });
            pids
        };
        searched_after(0);
        let mut cat =
            Running::spawn(Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::piped()));
        let (stop, stopped) = std::sync::mpsc::sync_channel(0);
        let thread = std::thread::spawn(move || [os::thread_id(); 2].map(|tid| stop.send(tid)));
        let tid = stopped.recv().unwrap();
        let (pid, found) = (cat.id(), searched_after(SECOND_NS));
        assert!(found.contains(&pid) && !found.contains(&tid));
        drop(stopped);
        assert!(thread.join().is_ok());

        wait_for("it to sleep", || (!searched_after(2 * TURN_NS).contains(&pid)).then_some(()));
        cat.stdin.as_mut().unwrap().write_all(b"x").unwrap();
        cat.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        wait_for("a search", || searched_after(2 * TURN_NS).contains(&pid).then_some(()));
    }
}
