//! The commands that read captures and reach apps, run as users run them.

mod app;
mod compare;
mod export;
mod figures;
mod live;
mod made_up;
mod metrics;
mod page;
mod report;
mod scripted;
mod serve;
#[cfg(feature = "view")]
mod view;

use std::path::Path;
use std::process::Command;

/// The command, in a folder that is also where it looks for apps.
fn command(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tilescope"));
    command.args(line.split_whitespace()).current_dir(folder);
    command.env("XDG_RUNTIME_DIR", folder).env("TMPDIR", folder);
    command
}

/// The exit status, stdout and stderr.
fn attempt(folder: &Path, line: &str) -> (i32, String, String) {
    let output = command(folder, line).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[track_caller]
fn stdout(folder: &Path, line: &str) -> String {
    let (status, stdout, stderr) = attempt(folder, line);
    assert_eq!(status, 0, "{line}: {stderr}");
    stdout
}

#[track_caller]
fn assert_refused(folder: &Path, line: &str, cause: &str) {
    let (status, stdout, stderr) = attempt(folder, line);
    assert!(status == 2 && stdout.is_empty() && stderr.contains(cause), "{line}: {stdout}{stderr}");
}

fn json(text: &str) -> serde_json::Value {
    serde_json::from_str(text).unwrap()
}

fn column(csv: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let index = reader.headers().unwrap().iter().position(|header| header == name).expect(name);
    reader.records().map(|row| row.unwrap()[index].to_owned()).collect()
}
