use serde_json::Value;
use tilescope_testkit::Tree;

use crate::made_up::{Dice, Run, SCRIPT};
use crate::{assert_refused, attempt, json, stdout};

fn figure<'a>(comparison: &'a Value, name: &str) -> &'a Value {
    comparison["figures"].as_array().unwrap().iter().find(|it| it["name"] == name).expect(name)
}

/// Runs that differ by 1 % by themselves. The second side's come after all of the first's.
fn sides(slower_pct: f64, dice: &mut Dice) -> Tree {
    let tree = Tree::new();
    for index in 0..12 {
        let (side, factor) =
            if index < 6 { ("before", 1.0) } else { ("after", 1.0 + slower_pct / 100.0) };
        let usual_ms = 10.0 * factor * (1.0 + 0.01 * dice.roll());
        Run::wandering(index, usual_ms, 200, dice).write(&tree, &format!("{side}/{index}.tsc"));
    }
    tree
}

#[test]
fn noise_is_not_a_difference_and_a_slowdown_of_five_percent_is() {
    let mut dice = Dice(1);
    let mut found = |slower_pct| {
        let trials = (0..20).filter(|_| {
            let line = "compare before after --fail-if-worse fps=1%";
            let (status, text, _) = attempt(sides(slower_pct, &mut dice).path(), line);
            match slower_pct {
                0.0 => status != 0 || !text.starts_with("No difference") || text.contains("Moved"),
                _ => status == 1 && text.starts_with("Worse: the frame rate fell by"),
            }
        });
        trials.count()
    };
    let [alarms, finds] = [0.0, 5.0].map(&mut found);
    assert!(alarms <= 1 && finds >= 18, "{alarms} false alarms and {finds} finds");
}

#[test]
fn within_one_run_frames_that_are_alike_do_not_pass_for_independent() {
    let (mut dice, mut misses) = (Dice(2), [0, 0]);
    for _ in 0..20 {
        let tree = Tree::new();
        for (start_s, name) in [(0, "a"), (9, "b")] {
            Run::wandering(start_s, 10.0, 600, &mut dice).write(&tree, &format!("{name}.tsc"));
            tree.write(
                format!("{name}.json"),
                stdout(tree.path(), &format!("report {name}.tsc --json")),
            );
        }
        for (kind, misses) in ["tsc", "json"].iter().zip(&mut misses) {
            let found = json(&stdout(tree.path(), &format!("compare a.{kind} b.{kind} --json")));
            let [low, high] =
                [0, 1].map(|end| figure(&found, "fps")["interval_pct"][end].as_f64().unwrap());
            // Independent frames would give a width of 0.9 %, and the true one is 2.7 %.
            assert!((1.2..5.0).contains(&(high - low)), "{low} to {high}");
            assert!(
                found["warnings"][0].as_str().unwrap().starts_with("One run of each cannot show")
            );
            *misses += u32::from(low > 0.0 || high < 0.0);
        }
    }
    assert!(misses.iter().all(|it| *it <= 1), "{misses:?}");
}

#[test]
fn runs_that_took_turns_are_paired_so_that_drift_cancels() {
    let (tree, mut dice) = (Tree::new(), Dice(3));
    for pair in 0..6 {
        let usual_ms = 10.0 + 2.0 * pair as f64;
        for (folder, start_s, factor) in
            [("before", 0, 1.0), ("after", 1, 0.95), ("later", 99, 0.95)]
        {
            let run = Run::wandering(10 * pair + start_s, usual_ms * factor, 400, &mut dice);
            run.write(&tree, &format!("{folder}/{pair}.tsc"));
        }
    }
    for (after, method, verdict) in
        [("after", "paired", "better"), ("later", "independent", "no_difference")]
    {
        let found = json(&stdout(tree.path(), &format!("compare before {after} --json")));
        assert_eq!([&found["method"], &found["verdict"]], [method, verdict]);
    }
}

#[test]
fn gates_know_which_way_is_worse_and_never_pass_what_they_cannot_find() {
    let tree = sides(10.0, &mut Dice(4));
    for (line, status, message) in [
        ("before after --fail-if-worse FPS=5%", 1, "fps is worse by more than 5 %: -"),
        ("before after --fail-if-worse frame_ms.p50=5%", 1, "frame_ms.p50 is worse"),
        ("before after --fail-if-worse fps=20%", 0, ""),
        ("after before --fail-if-worse fps=0% --fail-if-worse frame_ms.p50=0%", 0, ""),
        ("before after --fail-if-worse load_pct.tiler=5%", 1, "was not measured in before/0.tsc"),
        ("before after --fail-if-worse fsp=5%", 2, "no figure \"fsp\""),
        ("before after --fail-if-worse fps=5", 2, "a percentage"),
        ("before after --fail-if-worse fps=+5%", 2, "is worse when it falls"),
        ("before after --fail-if-worse seconds=5%", 2, "which way is worse"),
        ("before after --fail-if-worse seconds=+5%", 1, "seconds is worse"),
        ("before after --fail-if-worse seconds=-5%", 0, ""),
        ("before/0.tsc after/6.tsc --fail-if-worse fps=3%", 1, "One run of each"),
        ("before after/6.tsc --fail-if-worse fps=3%", 1, "single run"),
        ("--before before/0.tsc before/1.tsc --after after", 0, "So few runs"),
        ("before after after", 2, "give two files"),
    ] {
        let found = attempt(tree.path(), &format!("compare {line}"));
        assert!(found.0 == status && found.2.contains(message), "{line}: {found:?}");
    }
}

#[test]
fn a_list_that_is_cut_says_so() {
    let tree = Tree::new();
    for (side, names, count) in [("before", 0..120, 1000), ("after", 0..170, 2000)] {
        for run in 0..6 {
            Run::new(count + run, [10.0; 100]).write(&tree, "a.tsc");
            let mut report = json(&stdout(tree.path(), "report a.tsc --json"));
            let block = |name| {
                let mut block = report["blocks"][0].clone();
                block["name"] = format!("block{name}").into();
                block["count"] = (count + run).into();
                block
            };
            report["blocks"] = names.clone().map(block).collect();
            tree.write(format!("{side}/{run}.json"), report.to_string());
        }
    }
    let (_, text, warnings) = attempt(tree.path(), "compare before after --html a.html");
    assert!(text.contains("Came  block block120: "), "{text}{warnings}");
    let page = std::fs::read_to_string(tree.path().join("a.html")).unwrap();
    for told in [&warnings, &page] {
        assert!(told.contains("Only 40 of the 50 things that came are listed."), "{told}");
        assert!(!told.contains("that went"), "{told}");
    }
    assert!(page.contains("These are 100 of 120 figures"), "{text}{warnings}");
}

#[test]
fn it_names_what_came_and_went_and_the_conditions_that_differ() {
    let tree = Tree::new();
    let [mut before, mut after] = [0, 9].map(|start_s| Run::new(start_s, [10.0; 1000]));
    (before.advice, after.origin.window_px) = (Some((2, "stall")), [1920, 1080]);
    (1..=9).for_each(|index| after.frames_ms[100 * index] = 80.0);
    before.write(&tree, "a.tsc");
    after.write(&tree, "b.tsc");
    let (_, text, warnings) = attempt(tree.path(), "compare a.tsc b.tsc");
    assert!(text.starts_with("Worse in these two runs: "), "{text}");
    assert!(text.contains(&format!("Came  hitch 9 × 80 ms: CPU, in {SCRIPT}\n")), "{text}");
    assert!(text.contains("Went  advice stall: "), "{text}");
    assert!(
        warnings.contains("The window differs: \"800×480\" before, \"1920×1080\" after."),
        "{warnings}"
    );
    let found = json(&stdout(tree.path(), "compare a.tsc b.tsc --json"));
    let sizes =
        found["figures"].as_array().unwrap().iter().filter_map(|it| it["change_pct"].as_f64());
    assert!(sizes.map(|it| -it.abs()).is_sorted());
}

#[test]
fn a_run_counts_once_and_a_file_that_is_no_run_is_named() {
    let tree = sides(0.0, &mut Dice(5));
    let summary = stdout(tree.path(), "report before/0.tsc --json");
    tree.write("before/0.json", format!("\u{feff}{summary}\r\n"));
    tree.write("before/0.tsc.html", "<p>");
    tree.write("before/trace.json", "{}");
    tree.write("before/notes.txt", "The baseline.");
    let (_, found, said) = attempt(tree.path(), "compare before after --json");
    assert_eq!(json(&found)["before"].as_array().unwrap().len(), 6);
    assert!(said.contains("left out before/notes.txt"), "{said}");
    assert_refused(tree.path(), "compare before/0.json after --from 1", "need captures");
    assert_refused(
        tree.path(),
        "compare before/notes.txt after",
        "neither a capture nor a summary",
    );
    tree.write("after/crashed.json", "");
    assert_refused(tree.path(), "compare before after", "after/crashed.json: it is empty");
    Run::new(0, []).write(&tree, "none.tsc");
    assert_refused(tree.path(), "compare none.tsc before", "fewer than two frames");
}

#[test]
fn fast_frames_show_a_slowdown_through_interference_and_jitter_is_no_gain() {
    let (tree, mut dice) = (Tree::new(), Dice(6));
    for index in 0..6 {
        for (side, usual_ms) in [("before", 10.0), ("slower", 10.5)] {
            // Another process holds up most frames, in every other run.
            let mut run = Run::wandering(index, usual_ms, 200, &mut dice);
            run.frames_ms[50..].iter_mut().for_each(|ms| *ms += 3.0 * (index % 2) as f64);
            run.origin.start_unix_ns += u64::from(side == "slower") * 100_000_000_000;
            run.write(&tree, &format!("{side}/{index}.tsc"));
        }
        Run::new(index, [10.0; 99]).write(&tree, &format!("paced/{index}.tsc"));
        let jittery = [[9.5, 10.5].repeat(20), vec![10.0; 59]].concat();
        Run::new(9 + index, jittery).write(&tree, &format!("jittery/{index}.tsc"));
    }
    let text = stdout(tree.path(), "compare before slower");
    assert!(text.starts_with("Worse: the time of a fast frame rose"), "{text}");
    let text = stdout(tree.path(), "compare paced jittery");
    assert!(text.starts_with("Worse: the 99th percentile") && !text.contains("better"), "{text}");
}

#[test]
fn one_wild_run_hides_no_slowdown_and_a_gate_in_doubt_says_so() {
    let tree = Tree::new();
    for (index, after_ms) in (0..).zip([20.0, 20.1, 80.0, 20.2, 19.9]) {
        Run::new(index, [10.0 + 0.01 * index as f64; 50])
            .write(&tree, &format!("before/{index}.tsc"));
        Run::new(9 + index, [after_ms; 50]).write(&tree, &format!("after/{index}.tsc"));
    }
    let gated = || attempt(tree.path(), "compare before after --fail-if-worse frame_ms.p50=3%");
    let (status, text, _) = gated();
    assert!(status == 1 && text.starts_with("Worse") && text.contains("+98."), "{text}");
    std::fs::remove_file(tree.path().join("after/0.tsc")).unwrap();
    let (status, _, said) = gated();
    assert!(status == 0 && said.contains("but that may be noise"), "{said}");
}

#[test]
fn one_hitch_tells_nothing_and_a_run_that_ends_frozen_fails_every_gate() {
    let tree = Tree::new();
    for (start_s, hitch_ms, name) in [(0, 10.0, "a.tsc"), (9, 30.0, "b.tsc")] {
        let mut run = Run::new(start_s, [10.0; 200]);
        run.frames_ms[100] = hitch_ms;
        run.write(&tree, name);
    }
    stdout(tree.path(), "compare a.tsc b.tsc --fail-if-worse hitches.worst_ms=20%");
    let mut frozen = json(&stdout(tree.path(), "report b.tsc --json"));
    frozen["hitches"][0]["is_ongoing"] = true.into();
    tree.write("frozen.json", frozen.to_string());
    let (status, text, _) =
        attempt(tree.path(), "compare a.tsc frozen.json --fail-if-worse fps=50%");
    assert!(status == 1 && text.starts_with("Worse: 1 of 1 runs end in a freeze (CPU"), "{text}");
    assert_refused(
        tree.path(),
        "compare a.tsc frozen.json --html frozen.json",
        "could destroy a summary",
    );
}
