//! What it costs to watch a machine with 1,000 processes of 100 descriptors each, and how soon a
//! process that opens the GPU is seen.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use rustix::time::{ClockId, clock_gettime};
use tilescope_sampler::model::{Catalog, Role};
use tilescope_sampler::session::{Options, Sampler};
use tilescope_sampler::settings::Setting;
use tilescope_testkit::Tree;

const PROCESSES: usize = 1000;
const DESCRIPTORS: u32 = 100;
const WARM_UP: Duration = Duration::from_secs(5);
const STEADY: Duration = Duration::from_secs(20);
/// Above any real pid.
const OLD_PIDS: std::ops::Range<u32> = 5_000_000..5_000_020;
const NEW_PIDS: std::ops::Range<u32> = 6_000_000..6_000_010;

fn start(tree: &Tree) -> Sampler {
    let settings = vec![Setting::Root(tree.path().into())];
    let sampler = Sampler::start(Options { settings, ..Options::default() }).unwrap();
    std::thread::sleep(WARM_UP);
    sampler
}

/// The share of a core that this process takes while `work` runs.
fn cpu_pct(work: impl FnOnce()) -> f64 {
    let cpu = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();
    let (before, start) = (cpu(), Instant::now());
    work();
    100.0 * (cpu() - before).div_duration_f64(start.elapsed())
}

fn open_gpu(tree: &Tree, pid: u32) -> (u32, Instant) {
    tree.fdinfo(pid, DESCRIPTORS, "msm", pid, "drm-engine-gpu:\t1 ns\n");
    tree.descriptor(pid, DESCRIPTORS, "renderD128");
    (pid, Instant::now())
}

/// The longest waits for the first load of a new and of an old process. No real process can open a
/// GPU here, so those that do are fixtures, beside links to the real crowd.
fn longest_waits(crowd: &[u32]) -> [Duration; 2] {
    let tree = Tree::new();
    tree.gpu(0, "msm");
    crowd.iter().for_each(|pid| tree.link(format!("proc/{pid}"), format!("/proc/{pid}")));
    let create =
        |pid| (0..DESCRIPTORS).for_each(|fd| tree.link(format!("proc/{pid}/fd/{fd}"), "/"));
    OLD_PIDS.for_each(create);
    let sampler = start(&tree);
    let feed = sampler.subscribe();
    let mut opened: BTreeMap<_, _> = OLD_PIDS.map(|pid| open_gpu(&tree, pid)).collect();
    let (mut catalog, mut unborn, mut longest) =
        (Catalog::default(), NEW_PIDS, [Duration::ZERO; 2]);
    for (period, batch) in feed.iter().enumerate() {
        batch.definitions.iter().for_each(|definition| _ = catalog.apply(definition));
        for sample in batch.samples.iter().filter(|sample| sample.mean.is_finite()) {
            if matches!(catalog.counters[&sample.counter].info.role, Role::Load(_))
                && let Some(since) = opened.remove(&sample.pid)
            {
                let longest = &mut longest[usize::from(OLD_PIDS.contains(&sample.pid))];
                *longest = since.elapsed().max(*longest);
            }
        }
        if period % 23 == 0
            && let Some(pid) = unborn.next()
        {
            create(pid);
            opened.extend([open_gpu(&tree, pid)]);
        }
        if opened.is_empty() && unborn.is_empty() {
            break;
        }
    }
    sampler.stop();
    longest
}

fn main() {
    // Each child inherits these, and ends when the pipe closes.
    let (reader, writer) = std::io::pipe().unwrap();
    let _inherited = Vec::from_iter((3..DESCRIPTORS).map(|_| rustix::io::dup(&reader).unwrap()));
    let spawn = |_| {
        Command::new("cat")
            .stdin(reader.try_clone().unwrap())
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    let children = Vec::from_iter((0..PROCESSES).map(spawn));

    let tree = Tree::new();
    tree.gpu(0, "msm");
    tree.link("proc", "/proc");
    let sampler = start(&tree);
    let asleep_pct = cpu_pct(|| std::thread::sleep(STEADY));
    // A process that has run since its last search must be searched again.
    for signal in [Signal::STOP, Signal::CONT] {
        children.iter().for_each(|child| kill_process(Pid::from_child(child), signal).unwrap());
    }
    let awake_pct = cpu_pct(|| std::thread::sleep(STEADY));
    sampler.stop();
    let [new, old] = longest_waits(&Vec::from_iter(children.iter().map(|child| child.id())));
    drop(writer);
    children.into_iter().for_each(|mut child| _ = child.wait());

    println!(
        "| Sampler among 1,000 processes of 100 descriptors, asleep | {asleep_pct:.2} % of a core |"
    );
    println!("| The same, when every one of them has run | {awake_pct:.2} % of a core |");
    println!("| First load of a new GPU process, worst of 10 | {:.1} s |", new.as_secs_f64());
    println!(
        "| First load of an old process that opens the GPU, worst of 20 | {:.0} s |",
        old.as_secs_f64()
    );
}
