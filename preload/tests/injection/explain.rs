//! Explanations of a running app, as `tilescope explain` gives them.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::TempDir;
use tilescope_testkit::{Running, output_of, wait_for};

use super::{command, host, summary_in, tilescope};

static APP: LazyLock<PathBuf> =
    LazyLock::new(|| host("programs", "programs", &["-lEGL", "-lGLESv2"]));

struct Run {
    mode: &'static str,
    app: Running,
    folder: TempDir,
}

fn command_in(folder: &TempDir, arguments: &[&str]) -> Command {
    let mut command = Command::new(tilescope());
    command.args(arguments).current_dir(folder).env("XDG_RUNTIME_DIR", folder.path());
    command
}

impl Run {
    fn start(mode: &'static str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut run = command_in(&folder, &["run", APP.to_str().unwrap(), mode]);
        run.env("TILESCOPE", "summary=summary.json").env("EGL_PLATFORM", "surfaceless");
        let app =
            Running::spawn(run.env_remove("DISPLAY").stdin(Stdio::piped()).stdout(Stdio::piped()));
        let answers =
            || command_in(&folder, &["ctl", "tunables"]).output().unwrap().status.success();
        wait_for("the app", || answers().then_some(()));
        Self { mode, app, folder }
    }

    fn explain(&self) -> Value {
        serde_json::from_str(&output_of(&mut command_in(&self.folder, &["explain", "--json"])))
            .unwrap()
    }

    /// The app must have made the pixels, and heard the messages, of a run without Tilescope.
    /// Returns the summary, and the number of frames that the app drew.
    fn end(mut self) -> (Value, u64) {
        drop(self.app.stdin.take());
        let output = std::io::read_to_string(self.app.stdout.take().unwrap()).unwrap();
        assert!(self.app.wait().unwrap().success());
        let frames = output.split(' ').next().unwrap();
        assert_eq!(output_of(&mut command(&[], &APP, &[self.mode, frames])), output);
        (summary_in(&self.folder.path().join("summary.json")).unwrap(), frames.parse().unwrap())
    }
}

#[test]
fn the_dearest_program_is_named_and_the_trials_count_toward_nothing() {
    let run = Run::start("paced");
    let explanation = run.explain();
    let (summary, frames) = run.end();
    assert_eq!(explanation["programs"][0]["label"], "water", "{explanation:#}");
    assert_eq!((&explanation["skipped"], &summary["explanation"]), (&json!([]), &explanation));
    assert!(summary["frames"].as_u64().unwrap() + 24 < frames);
    assert!(summary["frame_ms"]["max"].as_f64().unwrap() < 4000.0, "{summary:#}");
}

#[test]
fn draws_whose_results_last_are_never_left_out() {
    let run = Run::start("keeping");
    let skipped = run.explain()["skipped"].to_string();
    run.end();
    for words in [
        "water were not left out, since later frames",
        "rock were not left out, since they bear on a query",
        "fog were not left out, since the app reads",
    ] {
        assert!(skipped.contains(words), "{skipped}");
    }
}

#[test]
fn nor_are_those_that_are_copied_now_and_then_or_that_discard() {
    let run = Run::start("copying");
    let skipped = run.explain()["skipped"].to_string();
    run.end();
    for words in [
        "grass were not left out, since their result is, or goes",
        "sand were not left out, since later frames",
    ] {
        assert!(skipped.contains(words), "{skipped}");
    }
}

#[test]
fn one_runs_at_a_time_and_an_interrupt_cancels_it() {
    let run = Run::start("paced");
    let ask = || Running::spawn(command_in(&run.folder, &["explain"]).stderr(Stdio::piped()));
    let mut askers = [ask(), ask()];
    let refused =
        wait_for("a refusal", || askers.iter_mut().position(|it| it.try_wait().unwrap().is_some()));
    output_of(Command::new("sh").args(["-c", &format!("kill -INT {}", askers[1 - refused].id())]));
    for (index, words) in [(refused, "under way"), (1 - refused, "cancelled")] {
        let message = std::io::read_to_string(askers[index].stderr.take().unwrap()).unwrap();
        assert!(
            message.contains(words) && askers[index].wait().unwrap().code() == Some(2),
            "{message}"
        );
    }
    assert_eq!(run.end().0["explanation"]["status"], "cancelled");
}
