//! What experiments on the app's frames found. Captures and the summary hold it as the same JSON.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Done,
    /// The errors are too large to rank the programs.
    Unsteady,
    Cancelled,
    #[default]
    #[serde(other)]
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Explanation {
    /// Counts the explanations of a run, from 1.
    pub number: u32,
    pub status: Status,
    /// How much of its time it has used.
    pub progress_pct: u8,
    pub sentence: String,
    /// The time that a frame's drawing takes when nothing overlaps it.
    pub frame_ms: Option<f64>,
    /// The dearest first, as are the programs.
    pub passes: Vec<PassCost>,
    pub programs: Vec<ProgramCost>,
    /// Each changes only the dearest program's draws.
    pub experiments: Vec<Experiment>,
    /// What was not measured, and why.
    pub skipped: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PassCost {
    pub framebuffer: u32,
    pub label: String,
    pub ms: f64,
    pub error_ms: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProgramCost {
    pub program: u32,
    pub label: String,
    /// What a frame saves without its draws.
    pub ms: f64,
    pub error_ms: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Experiment {
    pub name: String,
    pub frame_ms: f64,
    pub error_ms: f64,
}

impl Explanation {
    pub fn ended(status: Status, sentence: impl Into<String>) -> Self {
        Self { status, sentence: sentence.into(), ..Self::default() }
    }

    pub fn is_running(&self) -> bool {
        self.status == Status::Running
    }
}

impl PassCost {
    /// Several may have one label.
    pub fn title(&self) -> String {
        target_title(&self.label, self.framebuffer)
    }
}

pub(crate) fn target_title(label: &str, framebuffer: u32) -> String {
    match framebuffer {
        0 if label.ends_with("window") => label.into(),
        0 => format!("{label} (window)"),
        _ => format!("{label} (framebuffer {framebuffer})"),
    }
}

impl ProgramCost {
    /// Its label, and its GL name if the label is the app's.
    pub fn title(&self) -> String {
        let name = format!("program {}", self.program);
        if self.label == name { name } else { format!("{} ({name})", self.label) }
    }
}
