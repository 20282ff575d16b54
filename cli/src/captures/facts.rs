//! A summary's JSON, read back. That of any release will do, so every part may be missing.

use std::collections::BTreeMap;

use serde::Deserialize;
use tilescope_sampler::analysis::{CAUSES, Provenance, RunCounter, cause_key, stack_lines};
use tilescope_sampler::model::{Advice, Explanation, Memory, Pass};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub frames: u64,
    pub seconds: f64,
    pub idle_seconds: f64,
    pub load_scope: String,
    pub driver: Option<String>,
    pub absent: BTreeMap<String, String>,
    pub blocks: Vec<Block>,
    pub dropped_events: u64,
    pub bound: String,
    pub bound_detail: String,
    pub bound_evidence: String,
    pub hitches: Vec<Hitches>,
    pub passes: Vec<Pass>,
    pub passes_basis: Option<String>,
    pub advice: Vec<Advice>,
    pub driver_warnings: Vec<String>,
    pub gpu_memory: Option<Memory>,
    pub explanation: Option<Explanation>,
    pub origin: Provenance,
    pub counters: Vec<RunCounter>,
    pub stretches_fps: Vec<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block {
    pub name: String,
    pub count: u64,
    pub mean_ms: f64,
    pub max_ms: f64,
}

/// The hitches of one cause and place.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Hitches {
    pub cause: String,
    pub detail: String,
    pub count: u64,
    pub worst_ms: f64,
    pub period_s: Option<f64>,
    pub thread: Option<String>,
    pub function: Option<String>,
    pub stack: Vec<String>,
    pub sources: Vec<Option<String>>,
    pub evidence: Vec<String>,
    pub is_ongoing: bool,
}

impl Hitches {
    /// `CPU, in load_map (function parse)`.
    pub fn place(&self) -> String {
        let cause = CAUSES.into_iter().find(|it| cause_key(*it) == self.cause);
        let cause = cause.map_or(self.cause.clone(), |it| it.to_string());
        match (&*self.detail, self.function.as_deref().filter(|it| *it != self.detail)) {
            ("", None) => cause,
            ("", Some(place)) | (place, None) => format!("{cause}, in {place}"),
            (detail, Some(function)) => format!("{cause}, in {detail} (function {function})"),
        }
    }

    pub fn stack_lines(&self) -> Vec<String> {
        stack_lines(self.function.as_deref(), &self.stack, &self.sources)
    }
}

impl Facts {
    /// The frame that had still not ended when the run did.
    pub fn last_freeze(&self) -> Option<&Hitches> {
        self.hitches.iter().find(|it| it.is_ongoing)
    }

    /// What it was made with and on, for people.
    pub fn conditions(&self) -> [(&'static str, Option<String>); 7] {
        let origin = self.origin.clone();
        [
            ("program", origin.app),
            ("label", origin.label),
            ("build id", origin.build_id),
            ("window", origin.window_px.map(|[width, height]| format!("{width}×{height}"))),
            ("renderer", origin.renderer),
            ("GL version", origin.gl_version),
            ("board", origin.board),
        ]
    }
}
