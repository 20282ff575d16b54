use std::path::Path;

use tilescope_sampler::capture;
use tilescope_sampler::clock::SECOND_NS;
use tilescope_testkit::{Tree, wait_for};

use crate::{app, assert_refused, attempt, column, json, stdout};

fn wait_until_it_works(folder: &Path, line: &str) {
    wait_for(line, || (attempt(folder, line).0 == 0).then_some(()));
}

#[test]
fn the_report_equals_the_live_summary_and_the_frames_agree() {
    app::become_app_in_child();
    let tree = Tree::new();
    let folder = tree.path();
    let mut app = app::start(folder, "record=run.tsc,summary=live.json,listen=auto");
    wait_until_it_works(folder, "report run.tsc --min frames=100");
    wait_until_it_works(folder, "ctl mark ready");
    stdout(folder, "ctl tune quit on");
    assert!(app.wait().unwrap().success());

    let report = stdout(folder, "report run.tsc --json");
    assert_eq!(report, std::fs::read_to_string(folder.join("live.json")).unwrap());
    let durations = column(&stdout(folder, "export run.tsc --what frames"), "duration_ms");
    assert_eq!(json(&report)["frames"], durations.len());
    let timed_ms: Vec<f64> = durations.iter().filter_map(|it| it.parse().ok()).collect();
    let fps = 1e3 * timed_ms.len() as f64 / timed_ms.iter().sum::<f64>();
    assert!((fps / json(&report)["fps"].as_f64().unwrap() - 1.0).abs() < 1e-9);
}

#[test]
fn a_killed_app_leaves_a_capture_without_waiting_for_a_long_period() {
    app::become_app_in_child();
    let tree = Tree::new();
    let app = app::start(tree.path(), "record=run.tsc,period_ms=10000");
    wait_until_it_works(tree.path(), "report run.tsc --min frames=50");
    drop(app);
    let first = capture::open(tree.path().join("run.tsc")).unwrap().next().unwrap();
    assert!(first.end_ns - first.start_ns < 10 * SECOND_NS);
    assert!(json(&stdout(tree.path(), "report run.tsc --json"))["frames"].as_u64() >= Some(50));
}

#[test]
fn ctl_finds_the_app_and_steers_it() {
    app::become_app_in_child();
    let tree = Tree::new();
    let folder = tree.path();
    assert_refused(folder, "ctl toggle", "no app of yours is listening");
    tree.write("elsewhere/file", "");
    let app = app::start(folder, "listen=auto");
    wait_until_it_works(folder, "ctl toggle");
    let mut from_elsewhere = crate::command(folder, "ctl record here.tsc");
    assert!(from_elsewhere.current_dir(folder.join("elsewhere")).status().unwrap().success());
    for action in [
        "view full",
        "mark boss fight",
        "tune level -3",
        "period 20",
        "group 1",
        "set rotate 90",
        "stop",
    ] {
        assert_eq!(stdout(folder, &format!("ctl {action}")), "");
    }
    let export = |kind| stdout(folder, &format!("export elsewhere/here.tsc --what {kind}"));
    assert_eq!(column(&export("marks"), "text"), ["boss fight", "level = -3"]);
    assert!(export("definitions").contains("period 20 ms"));
    let listed = "level = -3  (a whole number from -5 to 5)\nquit = off  (on or off)\n";
    assert_eq!(stdout(folder, "ctl tunables"), listed);
    assert_refused(folder, "ctl tune level 6", "from -5 to 5");
    assert_refused(folder, "ctl record elsewhere/here.tsc", "exists already");

    let other = app::start(folder, "listen=auto");
    wait_until_it_works(folder, &format!("ctl pid:{} toggle", other.id()));
    assert_refused(folder, "ctl toggle", "several apps");
    assert_eq!(stdout(folder, &format!("ctl {} tunables", app.id())), listed);
    drop(other);
    assert_eq!(stdout(folder, "ctl tunables"), listed);
}
