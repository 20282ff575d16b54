//! The part of the summary that says what a run was made with and on.

use serde::{Deserialize, Serialize};

use super::Analysis;
use crate::clock::to_seconds;

/// What is not known is `None`. Summaries of the first release lack all of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    pub app: Option<String>,
    pub label: Option<String>,
    pub build_id: Option<String>,
    pub renderer: Option<String>,
    pub gl_version: Option<String>,
    pub window_px: Option<[u32; 2]>,
    pub board: Option<String>,
    pub start_unix_s: Option<f64>,
}

impl Analysis {
    pub(super) fn provenance(&self) -> Provenance {
        let origin = &self.catalog.origin;
        let known = |text: &String| (!text.is_empty()).then(|| text.clone());
        Provenance {
            app: known(&origin.app),
            label: known(&origin.label),
            build_id: known(&origin.build_id),
            renderer: known(&origin.gl_renderer),
            gl_version: known(&origin.gl_version),
            window_px: Some(self.window_px).filter(|it| *it != [0; 2]),
            board: known(&origin.board),
            start_unix_s: (origin.start_unix_ns > 0).then(|| to_seconds(origin.start_unix_ns)),
        }
    }
}

impl Provenance {
    pub(super) fn absent(&self) -> impl Iterator<Item = (String, String)> {
        const UNRECORDED: &str = "it was not known, or the capture is of an older version";
        let keys = [
            ("app", self.app.is_none()),
            ("label", self.label.is_none()),
            ("build_id", self.build_id.is_none()),
            ("renderer", self.renderer.is_none()),
            ("gl_version", self.gl_version.is_none()),
            ("window_px", self.window_px.is_none()),
            ("board", self.board.is_none()),
            ("start_unix_s", self.start_unix_s.is_none()),
        ];
        keys.into_iter().filter(|(_, is_absent)| *is_absent).map(|(key, _)| {
            let why = if key == "label" { "the setting is not given" } else { UNRECORDED };
            (format!("origin.{key}"), why.into())
        })
    }
}
