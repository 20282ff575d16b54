//! The passes that Tilescope rebuilds, against the jobs that v3d and panfrost really make.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use tilescope_sampler::model::{Definition, Review};
use tilescope_sampler::passes::INSPECTED_FRAMES;
use tilescope_testkit::patterns::{self, INNOCENT, MISTAKES};

use crate::shim;

/// The first inspection of a pattern still sees what the one before left.
const FRAMES: usize = 2 * INSPECTED_FRAMES;

/// A pass: its target's width, and whether it loads and stores colour, then depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Job {
    width_px: u32,
    loads: [bool; 2],
    stores: [bool; 2],
}

fn width_after(job: &str, words: &str) -> Option<u32> {
    job.split_once(words)?.1.lines().next()?.parse().ok()
}

fn v3d_jobs(frame: &str) -> Vec<Job> {
    let job = |text: &str| {
        let moves = |way| {
            let has = |buffer| text.contains(&format!("Buffer to {way}: {buffer} "));
            [has(0), has(9) || has(11)]
        };
        let width_px = width_after(text, "Image Width (pixels): ")?;
        Some(Job { width_px, loads: moves("Load"), stores: moves("Store") })
    };
    frame.split("@add_render").filter_map(job).collect()
}

/// A shader before the frame is a load.
fn panfrost_jobs(frame: &str) -> Vec<Job> {
    let job = |text: &str| {
        let loads = [0, 1].map(|it| !text.contains(&format!("Pre Frame {it}: Never")));
        let stores =
            ["    Write Enable: true", "    Z Write Enable: true"].map(|it| text.contains(it));
        Some(Job { width_px: width_after(text, "\n    Width: ")?, loads, stores })
    };
    let framebuffers = frame.split("\nFramebuffer @").skip(1);
    framebuffers.filter_map(|it| job(it.split("Type: Fragment").next()?)).collect()
}

fn our_jobs(review: &Review) -> Vec<Job> {
    let job = |pass: &tilescope_sampler::model::Pass| {
        let moves = |bytes: fn(&tilescope_sampler::model::Traffic) -> u64| {
            ["color", "depth"].map(|point| {
                pass.attachments.iter().any(|it| it.point.starts_with(point) && bytes(it) > 0)
            })
        };
        Job {
            width_px: pass.size_px[0],
            loads: moves(|it| it.load_bytes),
            stores: moves(|it| it.store_bytes),
        }
    };
    review.passes.iter().map(job).collect()
}

/// Passes on different targets may come in any order.
fn by_target(mut jobs: Vec<Job>) -> Vec<Job> {
    jobs.sort_by_key(|it| it.width_px);
    jobs
}

fn moves(jobs: &[Job]) -> usize {
    jobs.iter().flat_map(|it| [it.loads, it.stores]).flatten().filter(|it| *it).count()
}

/// `exceptions` are those that `docs/passes.md` lists, and `unadvised` the mistakes that cost
/// this driver nothing.
fn check(
    driver: &str,
    dump: &[(&str, &str)],
    read: fn(&str) -> Vec<Job>,
    exceptions: &[&str],
    unadvised: &[&str],
) {
    static APP: LazyLock<PathBuf> = LazyLock::new(|| shim::compile(&patterns::source()));
    let all = MISTAKES.iter().flat_map(|it| [it.1, it.2]).chain(INNOCENT);
    let scripts = Vec::from_iter(BTreeSet::from_iter(all));
    let folder = tempfile::tempdir().unwrap();
    let (capture, count) = (folder.path().join("run.tsc"), FRAMES.to_string());
    let settings = format!("passes=always,stacks=off,period_ms=20,record={}", capture.display());
    let environment = [dump, &[("TILESCOPE", &settings)]].concat();
    let frames =
        shim::frames(driver, &environment, true, &APP, &[&[&count[..]], &scripts[..]].concat());
    let definitions =
        tilescope_sampler::capture::open(capture).unwrap().flat_map(|it| it.definitions);
    let reviews: Vec<Arc<Review>> = definitions
        .filter_map(|it| if let Definition::Review(review) = it { Some(review) } else { None })
        .collect();
    let of = |script: &str| {
        let end = FRAMES * (scripts.iter().position(|it| *it == script).unwrap() + 1);
        let review = reviews.iter().find(|it| it.frames[1] == end as u64 + 1);
        (
            by_target(read(&frames[end - 2])),
            review.unwrap_or_else(|| panic!("no review of {script}")),
        )
    };

    let mut faults = Vec::new();
    for script in &scripts {
        let (real, review) = of(script);
        let ours = by_target(our_jobs(review));
        if (real == ours) == exceptions.contains(script) {
            faults.push(format!("{script}\n  real {real:?}\n  ours {ours:?}"));
        }
        let is_mistake = MISTAKES.iter().any(|it| it.1 == *script) && !unadvised.contains(script);
        if !is_mistake && !review.advice.is_empty() {
            faults.push(format!("{script}: a false alarm, {:?}", review.advice));
        }
    }
    for (rule, mistake, mended) in MISTAKES.into_iter().filter(|it| !unadvised.contains(&it.1)) {
        let ((before, review), (after, _)) = (of(mistake), of(mended));
        let rules = Vec::from_iter(review.advice.iter().map(|it| &it.rule[..]));
        // Where nothing is split, the cost is a copy of the buffer.
        let is_copy = rule == "busy-write" && before.len() == 1;
        if !rules.contains(&rule) || moves(&after) >= moves(&before) && !is_copy {
            faults.push(format!("{mistake}: {rules:?}\n  before {before:?}\n  after {after:?}"));
        }
    }
    assert!(scripts.len() - exceptions.len() >= 30 && faults.is_empty(), "{}", faults.join("\n"));
    let statistics = &reviews.last().unwrap().programs[0].statistics;
    assert!(
        statistics.iter().any(|it| it.figures["inst"] > 0.0) && statistics.len() >= 2,
        "{statistics:?}"
    );
}

const MERGED_BIND: &str = "A clear draw B clear draw A draw drop";
const WHOLE_WRITE: &str = "A clear draw write-whole-buffer draw drop";
const READ_LATER: &str = "A clear draw draw drop read-later";
const RESOLVES: [&str; 2] = ["M clear draw resolve", "M clear draw drop resolve"];

#[test]
fn passes_loads_and_stores_are_those_of_v3d_and_advice_removes_some() {
    let (exceptions, unadvised) = (
        [RESOLVES[0], RESOLVES[1], READ_LATER],
        [MERGED_BIND, WHOLE_WRITE, "A drop-all draw drop", RESOLVES[1]],
    );
    check("v3d", shim::V3D_DUMP, v3d_jobs, &exceptions, &unadvised);
}

#[test]
fn passes_loads_and_stores_are_those_of_panfrost_and_advice_removes_some() {
    let own_copies = [
        READ_LATER,
        "A clear draw read draw drop",
        "A clear sample-T draw write-texture draw drop",
        "sample-T write-texture A clear draw draw drop",
        "sample-T write-texture A clear draw drop",
    ];
    let (exceptions, unadvised) =
        ([&RESOLVES[..], &own_copies].concat(), [MERGED_BIND, WHOLE_WRITE]);
    check("panfrost", shim::PANFROST_DUMP, panfrost_jobs, &exceptions, &unadvised);
}
