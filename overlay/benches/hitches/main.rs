//! Runs real programs on Mesa that each cause one kind of hitch, and compares the verdicts on their
//! captures with what they did. Arguments choose programs by name.

mod program;

use std::collections::BTreeMap;
use std::process::Command;

use program::FAULTS;
use tilescope_sampler::analysis::{Analysis, Hitch, cause_key};
use tilescope_testkit::pvrscope::{Generation, PvrScope};
use tilescope_testkit::{Tree, output_of};

/// Each program's runs: extra milliseconds, period in milliseconds, hitches, and whether it has blocks.
const RUNS: [(u64, u64, u64, bool); 3] =
    [(40, 400, 6, true), (90, 600, 4, false), (200, 900, 4, true)];

#[derive(Default)]
struct Score {
    injected: usize,
    right: usize,
    named: BTreeMap<&'static str, usize>,
    /// Of each run; `None` if no period was found.
    period_errors_pct: Vec<Option<f64>>,
    /// Hitches at other times, which the machine caused.
    others: usize,
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    if let [flag, fault, numbers @ ..] = &arguments[..]
        && flag == "--program"
    {
        let [size_ms, period_ms, count, blocks] =
            [0, 1, 2, 3].map(|index| numbers[index].parse().unwrap());
        return program::run(fault, size_ms, period_ms, count, blocks > 0);
    }
    println!("| Program | True cause | Hitches | Named as | Worst period error | Other hitches |");
    println!("|---|---|---:|---|---:|---:|");
    let (mut right, mut injected) = (0, 0);
    let is_chosen =
        |name: &str| arguments.is_empty() || arguments.iter().any(|it| name.contains(it));
    for (name, cause, _) in FAULTS.iter().filter(|fault| is_chosen(fault.0)) {
        let mut score = Score::default();
        RUNS.into_iter().for_each(|run| score.add_run(name, cause, run));
        let named = Vec::from_iter(score.named.iter().map(|(key, count)| format!("{count} {key}")));
        let errors: Option<Vec<_>> = score.period_errors_pct.iter().copied().collect();
        let error = errors.map_or("no period".into(), |errors| {
            format!("{:.1} %", errors.into_iter().fold(0.0, f64::max))
        });
        let (count, named, others) = (score.injected, named.join(", "), score.others);
        println!("| {name} | `{cause}` | {count} | {named} | {error} | {others} |");
        (right, injected) = (right + score.right, injected + count);
    }
    let right_pct = 100.0 * right as f64 / injected as f64;
    println!("| All | | {injected} | {right} right ({right_pct:.1} %) | | |");
}

impl Score {
    fn add_run(&mut self, name: &str, cause: &str, run: (u64, u64, u64, bool)) {
        let (size_ms, period_ms, count, has_blocks) = run;
        let tree = Tree::new();
        let capture = tree.path().join("run.tsc");
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .args(["--program", name])
            .args([size_ms, period_ms, count, has_blocks.into()].map(|it| it.to_string()));
        command.env("TILESCOPE", format!("record={}", capture.display()));
        command.env("MESA_SHADER_CACHE_DISABLE", "true");
        let double = name.contains("PVRScope").then(|| PvrScope::build(Generation::E));
        if let Some(double) = &double {
            command.env("PVRSCOPE_LIBRARY", double.library()).env(program::SCRIPT, double.script());
        }
        let times = output_of(&mut command);

        let (mut analysis, mut hitches) = (Analysis::default(), Vec::new());
        for batch in tilescope_sampler::capture::open(&capture).unwrap() {
            analysis.push(&batch);
            hitches.extend_from_slice(analysis.new_hitches());
        }
        hitches.extend(analysis.pending_hitches());
        for line in times.lines() {
            let (from, to) = line.split_once(' ').unwrap();
            let [from_ns, to_ns] = [from, to].map(|time| time.parse::<u64>().unwrap());
            let is_then = |it: &mut Hitch| it.end_ns > from_ns && it.start_ns < to_ns;
            let found = hitches.extract_if(.., is_then).max_by_key(|it| it.end_ns - it.start_ns);
            let named = found.as_ref().map_or("missed", |hitch| cause_key(hitch.cause));
            *self.named.entry(named).or_default() += 1;
            self.injected += 1;
            self.right += usize::from(named == cause);
            if named != cause {
                eprintln!("{name}, {size_ms} ms: {named}: {:?}", found.map(|it| it.evidence));
            }
        }
        self.others += hitches.len();

        let summary = serde_json::to_value(analysis.summary()).unwrap();
        let group = summary["hitches"].as_array().unwrap().iter().find(|it| it["cause"] == cause);
        let period_s = group.and_then(|group| group["period_s"].as_f64());
        let error_pct = |period_s: f64| 100.0 * (1e3 * period_s / period_ms as f64 - 1.0).abs();
        self.period_errors_pct.push(period_s.map(error_pct));
    }
}
