//! Passes and advice on llvmpipe, which are those that a tiler would have.

use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tilescope_testkit::patterns::{self, INNOCENT, MISTAKES};
use tilescope_testkit::{installed, output_of};

use super::{command, ours, summary_in, tilescope};

static APP: LazyLock<PathBuf> = LazyLock::new(|| {
    installed::compile(&patterns::source(), "patterns", &["-lEGL".into(), "-lGLESv2".into()])
});

/// Runs some frames of each script, and gives the summary. `report` must give the same.
fn summary_of(frames: &str, scripts: &[&str], environment: &[(&str, &str)]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let mut app = command(&[&ours()], &APP, &[&[frames], scripts].concat());
    app.env("TILESCOPE", "summary=summary.json,record=run.tsc,stacks=off").current_dir(&folder);
    output_of(app.envs(environment.iter().copied()));
    let summary = summary_in(&folder.path().join("summary.json")).unwrap();
    let report = output_of(
        command(&[], &tilescope(), &["report", "--json", "run.tsc"]).current_dir(&folder),
    );
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap(), summary);
    summary
}

fn rules(summary: &Value) -> Vec<&str> {
    summary["advice"].as_array().unwrap().iter().map(|it| it["rule"].as_str().unwrap()).collect()
}

#[test]
fn each_mistake_gets_its_rule_and_no_other() {
    // A tiler that obeys the invalidate loads nothing, and llvmpipe lacks the extension.
    let is_free = |rule, script| script == "A drop-all draw drop" || rule == "msaa-blit";
    for (rule, script, _) in MISTAKES {
        let expected = [rule][..usize::from(!is_free(rule, script))].to_vec();
        assert_eq!(rules(&summary_of("20", &[script], &[])), expected, "{script}");
    }
}

#[test]
fn mended_and_innocent_frames_get_no_advice() {
    let scripts =
        std::collections::BTreeSet::from_iter(MISTAKES.map(|it| it.2).into_iter().chain(INNOCENT));
    for script in scripts {
        let summary = summary_of("20", &[script], &[]);
        assert_eq!(
            (&summary["advice"], summary["passes"][0].is_object()),
            (&json!([]), true),
            "{script}"
        );
    }
}

#[test]
fn a_mistake_in_one_frame_of_three_gets_no_advice() {
    let scripts = ["A clear draw read draw", "A clear draw drop", "A clear draw drop"].repeat(20);
    assert_eq!(summary_of("1", &scripts, &[])["advice"], json!([]));
}

#[test]
fn passes_have_their_bytes_and_inputs_and_memory_is_listed() {
    let summary =
        summary_of("20", &["S clear draw A clear sample-S draw draw W clear sample-A cover"], &[]);
    let facts = |it: &Value| {
        json!([it["label"], it["draws"], it["vertices"], it["traffic_bytes"], it["inputs"]])
    };
    assert_eq!(
        Vec::from_iter(summary["passes"].as_array().unwrap().iter().map(facts)),
        [
            json!(["48x64 DEPTH_COMPONENT16", 1, 3, 48 * 64 * 2, []]),
            json!(["128x64 RGBA8", 2, 6, 128 * 64 * 8, [0]]),
            json!(["window", 1, 3, 160 * 64 * 4, [1]]),
        ]
    );
    let (advice, largest) = (&summary["advice"][0], &summary["gpu_memory"]["largest"][0]);
    assert_eq!(json!([advice["framebuffer"], advice["bytes_per_frame"]]), json!([1, 128 * 64 * 4]));
    assert_eq!(
        json!([largest["kind"], largest["bytes"]]),
        json!(["renderbuffer", 112 * 64 * 4 * 4])
    );
}

#[test]
fn the_drivers_warnings_and_shader_statistics_are_passed_on() {
    let script = ["write-buffer ".repeat(5) + "B clear draw"];
    let summary = summary_of("20", &[&script[0]], &[("GALLIUM_DRIVER", "softpipe")]);
    assert!(summary["driver_warnings"][0].as_str().unwrap().contains("GL_STATIC_DRAW"));
    let statistics = summary["shaders"][0]["statistics"].as_array().unwrap();
    assert!(
        statistics.iter().any(|it| it["figures"]["inst"].as_f64() > Some(0.0)),
        "{statistics:?}"
    );
}
