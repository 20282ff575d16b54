use crate::{assert_refused, attempt, json, scripted, stdout};

#[test]
fn the_report_covers_the_capture_or_a_range_of_it() {
    let tree = scripted::folder();
    let whole = json(&stdout(tree.path(), "report a.tsc --json"));
    assert_eq!([&whole["fps"], &whole["load_pct"]["gpu"]], [35.0, 40.0]);
    assert_eq!(json(&stdout(tree.path(), "report a.tsc --json --from 0.5"))["fps"], 20.0);
    assert!(stdout(tree.path(), "report a.tsc").contains("35 in 1.0 s"));
}

#[test]
fn budgets_set_the_exit_status() {
    let tree = scripted::folder();
    for (budgets, status, message) in [
        ("--max frame_ms.p99=50 --min FPS=35 --max blocks.physics.max_ms=5.1", 0, ""),
        ("--max frame_ms.max=49.9", 1, "frame_ms.max is 50, above the budget of 49.9"),
        ("--min fps=36", 1, "fps is 35, below the budget of 36"),
        ("--max load_pct.tiler=90", 1, "not measured: this GPU reports one load"),
        ("--max p99=20", 2, "no figure \"p99\"; it has"),
        ("--max fps=nan", 2, "a plain number"),
    ] {
        let found = attempt(tree.path(), &format!("report a.tsc {budgets}"));
        assert!(found.0 == status && found.2.contains(message), "{budgets}: {found:?}");
    }
}

#[test]
fn the_time_that_damage_has_cost_is_in_the_json() {
    let tree = scripted::folder();
    let lost = |name| {
        let summary = json(&attempt(tree.path(), &format!("report {name} --json")).1);
        (summary["dropped_events"].as_u64().unwrap(), summary["lost_seconds"].as_f64().unwrap())
    };
    let whole = std::fs::read(tree.path().join("a.tsc")).unwrap();
    for (name, offset) in [("middle.tsc", whole.len() * 2 / 3), ("end.tsc", whole.len() - 9)] {
        let mut bytes = whole.clone();
        bytes[offset] ^= 1;
        tree.write(name, bytes);
    }
    // The run itself lost four events, in its last period.
    assert_eq!(["a.tsc", "middle.tsc", "end.tsc"].map(lost), [(4, 0.1), (5, 0.2), (1, 0.0)]);
}

#[test]
fn damage_is_a_warning_and_another_kind_of_file_an_error() {
    let tree = scripted::folder();
    let mut bytes = std::fs::read(tree.path().join("a.tsc")).unwrap();
    bytes[100] ^= 1;
    tree.write("damaged.tsc", &bytes[..bytes.len() - 1]);
    let (status, summary, stderr) = attempt(tree.path(), "report damaged.tsc --json");
    let summary = json(&summary);
    assert_eq!(
        (status, &summary["frames"], &summary["blocks"][0]["name"]),
        (0, &28.into(), &"update".into())
    );
    assert!(stderr.contains("a message is damaged") && stderr.contains("ends inside a message"));

    tree.write("notes.txt", "These notes are not a capture.");
    assert_refused(tree.path(), "report notes.txt", "not in Tilescope's format");
    assert_refused(tree.path(), "report .", "Is a directory");
}
