//! The figures that budgets reach, and the part of a capture that they cover.

use tilescope_testkit::Tree;

use crate::made_up::Run;
use crate::{assert_refused, attempt, column, json, scripted, stdout};

const GROUPS: &str = "version = 1\n[[derived]]\nname = \"crowd\"\nequation = \"[enemies] * [FPS]\"\nunit = \"/s\"\n\
                      [[derived]]\nname = \"typo\"\nequation = \"[enemys]\"\n";

#[test]
fn a_range_from_a_mark_leaves_out_the_loading_frame_and_its_advice() {
    let (tree, mut run) = (Tree::new(), Run::new(0, [10.0; 60]));
    (run.frames_ms[9], run.advice) = (3000.0, Some((2, "stall")));
    run.marks = vec![(3, "end"), (9, "loaded"), (30, "end"), (40, "7")];
    run.write(&tree, "a.tsc");
    let report = |range: &str| json(&stdout(tree.path(), &format!("report a.tsc --json {range}")));
    assert_eq!(
        (&report("")["frame_ms"]["max"], &report("")["advice"][0]["rule"]),
        (&3000.0.into(), &"stall".into())
    );
    let played = report("--from loaded --to end");
    assert_eq!((&played["frames"], &played["frame_ms"]["max"]), (&20.into(), &10.0.into()));
    assert_eq!((&played["blocks"][0]["max_ms"], &played["advice"]), (&5.0.into(), &json("[]")));
    assert_eq!(report("--from mark:7")["frames"], 19);
    assert_eq!(
        column(&stdout(tree.path(), "export a.tsc --what marks --from loaded --to end"), "text"),
        ["loaded", "end"]
    );
    assert_refused(
        tree.path(),
        "report a.tsc --from loded",
        "or one of \"end\", \"loaded\", \"7\"",
    );
    assert_refused(
        tree.path(),
        "report a.tsc --from mark:7 --to end",
        "no mark \"end\" after --from",
    );
}

#[test]
fn budgets_reach_hitches_advice_traffic_memory_and_counters() {
    let (tree, mut run) = (Tree::new(), Run::new(0, [10.0; 500]));
    (run.frames_ms[200], run.frames_ms[300], run.advice) = (90.0, 70.0, Some((2, "stall")));
    run.write(&tree, "a.tsc");
    Run::new(0, [10.0; 20]).write(&tree, "steady.tsc");
    tree.write("groups.toml", GROUPS);
    for (file, figure, value) in [
        ("a", "hitches.count", 2.0),
        ("a", "hitches.cpu.worst_ms", 90.0),
        ("a", "hitches.blocked.count", 0.0),
        ("a", "advice.stall.bytes_per_frame", 1000.0),
        ("a", "advice.no-clear.count", 0.0),
        ("a", "passes.bloom.traffic_bytes", 6000.0),
        ("a", "gpu_memory.total_bytes", 5000.0),
        // From the first frame's end, 4 holds for 40 ms and 10 for 150 ms.
        ("steady", "counters.app/enemies.mean", 1660.0 / 190.0),
        ("steady", "counters.enemies.max", 10.0),
        ("steady", "counters.crowd.mean", 166_000.0 / 190.0),
    ] {
        let (low, high) = (value - 1e-6, value + 1e-6);
        let line = format!(
            "report {file}.tsc --groups groups.toml --min {figure}={low} --max {figure}={high}"
        );
        stdout(tree.path(), &line);
    }
    let (status, _, why) =
        attempt(tree.path(), "report a.tsc --groups groups.toml --max counters.typo.mean=1");
    assert!(status == 1 && why.contains("no counter is named \"enemys\""), "{why}");
    assert_refused(tree.path(), "report a.tsc --max hitches.cup.count=0", "hitches.cpu.count");
    assert_refused(tree.path(), "report a.tsc --groups none.toml", "no group file");

    scripted::write(&tree, "uninspected.tsc", 0..10);
    for figure in ["advice.count", "passes.traffic_bytes", "gpu_memory.total_bytes"] {
        let (status, _, why) =
            attempt(tree.path(), &format!("report uninspected.tsc --max {figure}=0"));
        assert!(status == 1 && why.contains("no frames were inspected"), "{why}");
    }
}

#[test]
fn derived_counters_are_exported_after_the_measured_ones() {
    let tree = Tree::new();
    Run::new(0, [10.0; 20]).write(&tree, "a.tsc");
    tree.write("groups.toml", GROUPS);
    let (_, csv, warning) =
        attempt(tree.path(), "export a.tsc --what user-counters --groups groups.toml");
    assert_eq!(
        csv.lines().next(),
        Some("start_s,end_s,enemies,crowd [derived] (/s),typo [derived]")
    );
    assert_eq!(column(&csv, "crowd [derived] (/s)"), ["400", "1000", "1000", "1000"]);
    assert!(warning.contains("typo has no value") && !warning.contains("crowd"), "{warning}");
    assert_refused(
        tree.path(),
        "export a.tsc --what frames --groups groups.toml",
        "--groups is for",
    );
}
