//! Limits on the figures of a summary, named as in its JSON.

use anyhow::{Result, bail};
use serde_json::Value;

#[derive(clap::Args)]
pub struct Budgets {
    /// Exit with 1 if a figure of the JSON summary is above a limit, as in frame_ms.p99=20
    #[arg(long, value_name = "FIGURE=LIMIT", value_parser = parse)]
    max: Vec<Budget>,
    /// Exit with 1 if a figure is below a limit, as in fps=55
    #[arg(long, value_name = "FIGURE=LIMIT", value_parser = parse)]
    min: Vec<Budget>,
}

#[derive(Clone)]
struct Budget {
    figure: String,
    limit: f64,
}

fn parse(text: &str) -> Result<Budget, &'static str> {
    let budget = text.rsplit_once('=').and_then(|(figure, limit)| {
        let limit = limit.trim().parse().ok().filter(|limit: &f64| limit.is_finite())?;
        Some(Budget { figure: figure.trim().into(), limit })
    });
    budget.ok_or("use a figure and a plain number, such as frame_ms.p99=16.7")
}

/// Every number or `null` under `value`, by its dotted name. List entries go by their `name`.
fn figures(prefix: &str, value: &Value, found: &mut Vec<(String, Option<f64>)>) {
    let mut descend = |key: &str, inner| {
        figures(
            &if prefix.is_empty() { key.into() } else { format!("{prefix}.{key}") },
            inner,
            found,
        );
    };
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, inner)| descend(key, inner)),
        Value::Array(entries) => {
            let named = entries.iter().filter_map(|entry| Some((entry["name"].as_str()?, entry)));
            named.for_each(|(name, entry)| descend(name, entry));
        }
        Value::Number(_) | Value::Null => found.push((prefix.into(), value.as_f64())),
        _ => {}
    }
}

impl Budgets {
    /// A sentence for each budget that is not met. A figure that is absent meets none.
    pub fn failures(&self, summary: &Value) -> Result<Vec<String>> {
        let mut all = Vec::new();
        figures("", summary, &mut all);
        let mut failures = Vec::new();
        let budgets =
            self.max.iter().map(|it| (it, true)).chain(self.min.iter().map(|it| (it, false)));
        for (Budget { figure, limit }, is_max) in budgets {
            let similar = || all.iter().find(|(name, _)| name.eq_ignore_ascii_case(figure));
            match all.iter().find(|(name, _)| name == figure).or_else(similar) {
                Some((name, Some(value))) if is_max && value > limit => {
                    failures.push(format!("{name} is {value}, above the budget of {limit}"));
                }
                Some((name, Some(value))) if !is_max && value < limit => {
                    failures.push(format!("{name} is {value}, below the budget of {limit}"));
                }
                Some((_, Some(_))) => {}
                Some((name, None)) => {
                    let why = summary["absent"][name].as_str().unwrap_or("no reason is known");
                    failures.push(format!("{name} has a budget but was not measured: {why}"));
                }
                None => {
                    let names: Vec<_> =
                        all.iter().map(|(name, _)| name.as_str()).take(60).collect();
                    bail!("the summary has no figure \"{figure}\"; it has {}", names.join(", "));
                }
            }
        }
        Ok(failures)
    }
}
