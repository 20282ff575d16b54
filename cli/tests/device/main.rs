//! `tilescope probe` and `tilescope top`, as a script would run them.

mod bundle;
mod drivers;
mod ftrace;
mod output;
mod pvrscope;

use std::io::{BufRead as _, BufReader, Lines};
use std::process::{ChildStdout, Command, Stdio};

use serde_json::Value;
use tilescope_testkit::{Running, Tree, wait_for};

const PROGRAM: &str = env!("CARGO_BIN_EXE_tilescope");

fn tilescope(tree: &Tree, arguments: &str) -> Command {
    let mut command = Command::new(PROGRAM);
    command
        .args(arguments.split(' '))
        .arg("--root")
        .arg(tree.path())
        .env_remove("PVRSCOPE_LIBRARY");
    command
}

/// A running `top --json`.
struct Top {
    child: Running,
    lines: Option<Lines<BufReader<ChildStdout>>>,
}

impl Top {
    fn start(command: &mut Command) -> Self {
        let mut child = Running::spawn(command.stdout(Stdio::piped()));
        Self { lines: Some(BufReader::new(child.stdout.take().unwrap()).lines()), child }
    }

    fn line(&mut self) -> Value {
        let line = self.lines.as_mut().and_then(Iterator::next).expect("top has ended");
        serde_json::from_str(&line.unwrap()).unwrap()
    }

    /// The first device, from the first line in which it passes `check`.
    #[track_caller]
    fn until(&mut self, what: &str, check: impl Fn(&Value) -> bool) -> Value {
        wait_for(what, || self.line()["devices"].get(0).cloned().filter(&check))
    }

    /// Closes the pipe, which must end it quietly.
    fn finish(mut self) {
        self.lines = None;
        assert!(self.child.wait().unwrap().success());
    }
}

fn process(device: &Value, pid: u32) -> &Value {
    let mut processes = device["processes"].as_array().into_iter().flatten();
    processes.find(|process| process["pid"] == pid).unwrap_or(&Value::Null)
}

fn is_near(value: &Value, truth: f64, tolerance: f64) -> bool {
    value.as_f64().is_some_and(|value| (value - truth).abs() <= tolerance)
}

fn mentions(value: &Value, part: &str) -> bool {
    value.as_str().is_some_and(|text| text.contains(part))
}
