//! What was written against release de5d0f1, or made with it. If a test here fails, mend the
//! product: nothing in that folder is ever edited.
//!
//! `run.tsc` is that release's capture of `app.c`. `output.jsonl` is what the program printed, and
//! the CSV files in `exports` are that release's exports of the capture.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tilescope_sampler::groups::Groups;
use tilescope_testkit::installed::{self, prefix};
use tilescope_testkit::output_of;

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("de5d0f1").join(name)
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The figures and the summary, as they were then.
fn old_json() -> Vec<Value> {
    json_lines(&std::fs::read_to_string(file("output.jsonl")).unwrap())
}

/// Every key is still there, with a value of its type or null.
#[track_caller]
fn assert_has_the_shape_of(old: &Value, new: &Value, key: &str) {
    match (old, new) {
        (Value::Null, _) | (Value::Number(_) | Value::String(_), Value::Null) => {}
        // Its keys are those of whatever is missing.
        (Value::Object(_), Value::Object(_)) if key == "absent" => {}
        (Value::Object(old), Value::Object(new)) => {
            for (key, old) in old {
                assert_has_the_shape_of(
                    old,
                    new.get(key).unwrap_or_else(|| panic!("{key} is gone")),
                    key,
                );
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            old.iter().zip(new).for_each(|(old, new)| assert_has_the_shape_of(old, new, key));
        }
        _ => assert_eq!(std::mem::discriminant(old), std::mem::discriminant(new), "{key}"),
    }
}

fn tilescope(command: &str, arguments: &[&str]) -> String {
    let mut program = Command::new(prefix().join("bin/tilescope"));
    let output = program.arg(command).arg(file("run.tsc")).args(arguments).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_c_program_runs_with_its_own_header_and_with_todays() {
    let library = prefix().join("lib");
    let flags = format!("-L{0} -Wl,-rpath,{0} -ltilescope -lEGL -lGLESv2", library.display());
    let mut flags = Vec::from_iter(flags.split(' ').map(String::from));
    // Away from the old header, it finds the installed one.
    flags.push(format!("-I{}", prefix().join("include").display()));
    let moved = installed::scratch("app.c");
    std::fs::copy(file("app.c"), &moved).unwrap();
    for source in [file("app.c"), moved] {
        let mut app = Command::new(installed::compile(&source, "app", &flags));
        let output =
            json_lines(&output_of(app.env("EGL_PLATFORM", "surfaceless").env_remove("TILESCOPE")));
        assert_has_the_shape_of(&old_json().into(), &output.clone().into(), "");
        assert_eq!((&output[1]["frames"], &output[1]["version"]), (&60.into(), &1.into()));
    }
}

#[test]
fn the_rust_program_runs() {
    let summary =
        &json_lines(&output_of(&mut Command::new(env!("CARGO_BIN_EXE_released-de5d0f1"))))[0];
    assert_has_the_shape_of(&old_json()[1], summary, "");
    assert_eq!(summary["frames"], 10);
}

#[test]
fn the_capture_gives_the_same_figures() {
    let (old, new) = (&old_json()[1], &json_lines(&tilescope("report", &["--json"]))[0]);
    assert_has_the_shape_of(old, new, "");
    for key in [
        "frames",
        "seconds",
        "fps",
        "low_1pct_fps",
        "frame_ms",
        "load_pct",
        "blocks",
        "dropped_events",
    ] {
        assert_eq!(new[key], old[key], "{key}");
    }
}

#[test]
fn the_capture_exports_the_same_cells_with_new_columns_only_at_the_end() {
    let exports =
        Vec::from_iter(file("exports").read_dir().unwrap().map(|entry| entry.unwrap().path()));
    assert_eq!(exports.len(), 7);
    for path in exports {
        let what = path.file_stem().unwrap().to_str().unwrap();
        let (old, new) =
            (std::fs::read_to_string(&path).unwrap(), tilescope("export", &["--what", what]));
        assert_eq!(old.lines().count(), new.lines().count(), "{what}");
        for (old, new) in old.lines().zip(new.lines()) {
            assert!(
                format!("{new},").starts_with(&format!("{old},")),
                "{what}: {old} became {new}"
            );
        }
    }
}

#[test]
fn the_group_files_open_whole() {
    let [toml, csv] =
        ["groups.toml", "groups.csv"].map(|name| Groups::load(&file(name)).unwrap().unwrap());
    assert_eq!(toml, csv);
    let (derived, group) = (&toml.derived[0], &toml.groups[0]);
    assert_eq!(
        [&derived.name, &derived.equation, &derived.unit, &derived.description],
        ["Größe je Bild", "=[app/streamed] / max([FPS], 1)", "MiB", "Per frame, \"roughly\""]
    );
    assert_eq!((&group.name[..], group.hardware_group), ("Fill", Some(1)));
    assert_eq!(group.counters, ["Größe je Bild", "frames/FPS"]);
    assert_eq!([&toml.pinned[..], &toml.graphed[..]], [["Größe je Bild"], ["frames/Frame time"]]);
}

#[test]
fn the_capture_and_its_summary_compare_with_a_new_run_and_its_groups_reach_budgets() {
    let [new, summary] = ["new.tsc", "old.json"].map(installed::scratch);
    _ = std::fs::remove_file(&new);
    std::fs::write(&summary, old_json()[1].to_string()).unwrap();
    let mut app = Command::new(prefix().join("bin/tilescope-demo"));
    output_of(
        app.args(["--headless", "--frames", "10"])
            .env("TILESCOPE", format!("record={}", new.display())),
    );
    for old in [file("run.tsc"), summary] {
        let mut compare = Command::new(prefix().join("bin/tilescope"));
        let found =
            &json_lines(&output_of(compare.arg("compare").args([&old, &new]).arg("--json")))[0];
        let mut figures = found["figures"].as_array().unwrap().iter();
        assert_eq!(figures.find(|it| it["name"] == "fps").unwrap()["before"], old_json()[1]["fps"]);
        assert!(
            found["warnings"].to_string().contains("build id, window"),
            "{}",
            found["warnings"]
        );
    }
    let groups = file("groups.csv");
    tilescope(
        "report",
        &["--groups", groups.to_str().unwrap(), "--min", "counters.Größe je Bild.mean=0"],
    );
}
