//! One run of an app, from its capture or its summary.

use anyhow::Result;
use serde::Deserialize as _;
use serde_json::Value;
use tilescope_sampler::analysis::{Analysis, Summary};
use tilescope_sampler::groups::Derived;

use super::course::{Course, Follower};
use super::facts::Facts;
use super::figures::Figures;
use super::input::{Input, Pass};

pub struct Run {
    /// Its first file.
    pub name: String,
    pub facts: Facts,
    pub figures: Figures,
    /// A summary has none.
    pub course: Option<Course>,
}

/// The summary as JSON, with derived counters after the measured ones.
pub fn summary_json(summary: &Summary, analysis: &Analysis, derived: &[Derived]) -> Result<Value> {
    let mut json = serde_json::to_value(summary)?;
    if derived.is_empty() {
        return Ok(json);
    }
    let mut counters = Vec::new();
    for counter in analysis.run_counters(derived) {
        match counter {
            Ok(counter) => counters.push(counter),
            Err((name, why)) => json["absent"][format!("counters.{name}.mean")] = why.into(),
        }
    }
    json["counters"] = serde_json::to_value(counters)?;
    Ok(json)
}

impl Run {
    pub fn of_summary(name: String, summary: &Value) -> Result<Self> {
        let facts = Facts::deserialize(summary)?;
        Ok(Self { name, figures: Figures::of(summary, &facts), facts, course: None })
    }

    pub fn of_capture(input: &Input, derived: &[Derived]) -> Result<(Self, Summary, Value)> {
        let (mut analysis, mut follower) = (Analysis::default(), Follower::default());
        input.read(Pass::Final, |piece| {
            analysis.push(piece.batch);
            follower.push(&piece, &analysis);
            Ok(())
        })?;
        let summary = analysis.summary();
        let json = summary_json(&summary, &analysis, derived)?;
        let run = Self::of_summary(input.captures[0].display().to_string(), &json)?;
        Ok((Self { course: Some(follower.finish(&analysis)), ..run }, summary, json))
    }
}
