//! Every number of a run, by the name that budgets and gates give it.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde_json::Value;
use tilescope_sampler::analysis::{CAUSES, cause_key};
use tilescope_sampler::groups::folded;
use tilescope_sampler::model::{Advice, Pass};
use tilescope_sampler::passes::rule_names;

use super::facts::{Facts, Hitches};

const NOT_IN_SUMMARY: &str = "this summary is of a version that lacks it";

/// The end of a name, and what one entry of a list adds to that figure.
type Key<Entry, Part> = (&'static str, fn(&Entry) -> Part);

#[derive(Clone)]
pub struct Figure {
    /// Or why there is none.
    pub value: Result<f64, String>,
    pub unit: String,
    /// For a figure that rests on rare events, its value over their number. Else 0.
    pub per_event: f64,
}

#[derive(Default)]
pub struct Figures(pub BTreeMap<String, Figure>);

/// The first and the last part of a name. Only those between them are the app's own text.
pub fn ends_of(name: &str) -> (&str, &str) {
    (name.split('.').next().unwrap_or(name), name.rsplit('.').next().unwrap_or(name))
}

fn unit_of(name: &str) -> &'static str {
    let (first, last) = ends_of(name);
    let units =
        [("bytes_per_s", "B/s"), ("bytes", "B"), ("fps", "FPS"), ("pct", "%"), ("seconds", "s")];
    let is_ms = |part: &str| part.split('_').any(|word| word == "ms");
    let known = units.iter().find(|(word, _)| first.contains(word) || last.contains(word));
    known.map_or(if is_ms(first) || is_ms(last) { "ms" } else { "" }, |(_, unit)| unit)
}

impl Figures {
    pub fn of(summary: &Value, facts: &Facts) -> Self {
        let mut all = Self::default();
        let plain = summary.as_object().into_iter().flatten();
        for (key, value) in plain.filter(|(key, _)| !["counters", "origin"].contains(&key.as_str()))
        {
            all.add_json(key.clone(), value, facts);
        }
        for block in facts.blocks.iter().filter(|_| facts.frames > 0) {
            let per_frame = block.count as f64 / facts.frames as f64;
            all.add(format!("blocks.{}.per_frame", block.name), Ok(per_frame));
        }
        for counter in &facts.counters {
            for (key, value) in [("mean", Some(counter.mean)), ("max", counter.max)] {
                let Some(value) = value else { continue };
                let name = format!("counters.{}.{key}", counter.name);
                all.add(name, Ok(value)).unit.clone_from(&counter.unit);
            }
        }
        for name in facts.absent.keys().filter(|it| it.starts_with("counters.")) {
            all.add(name.clone(), Err(facts.absent[name].clone()));
        }
        all.add_hitches(facts);
        all.add_frame(facts);
        all
    }

    fn add(&mut self, name: String, value: Result<f64, String>) -> &mut Figure {
        let figure = Figure { value, unit: unit_of(&name).into(), per_event: 0.0 };
        self.0.entry(name).insert_entry(figure).into_mut()
    }

    /// Every number or `null`, by its dotted path. List entries go by their `name`.
    fn add_json(&mut self, name: String, value: &Value, facts: &Facts) {
        let mut descend = |key: &str, inner| self.add_json(format!("{name}.{key}"), inner, facts);
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, inner)| descend(key, inner)),
            Value::Array(entries) => {
                let named = entries.iter().filter_map(|it| Some((it["name"].as_str()?, it)));
                named.for_each(|(key, entry)| descend(key, entry));
            }
            Value::Number(_) | Value::Null => {
                let why = || facts.absent.get(&name).map_or("no reason is known", |it| it).into();
                let value = value.as_f64().ok_or_else(why);
                self.add(name, value);
            }
            _ => {}
        }
    }

    fn add_hitches(&mut self, facts: &Facts) {
        let causes = CAUSES.into_iter().map(|it| Some(cause_key(it)));
        for cause in causes.chain([None]) {
            let groups =
                || facts.hitches.iter().filter(|it| cause.is_none_or(|cause| it.cause == cause));
            let count = groups().map(|it| it.count as f64).sum::<f64>() + 0.0;
            let worst_ms = groups().map(|it: &Hitches| it.worst_ms).fold(0.0, f64::max);
            let per_minute = 60.0 / facts.seconds;
            for (key, value, per_event) in [
                ("count", count, 1.0),
                ("per_minute", count * per_minute, per_minute),
                ("worst_ms", worst_ms, worst_ms / count.max(1.0)),
            ] {
                let name =
                    cause.map_or(format!("hitches.{key}"), |it| format!("hitches.{it}.{key}"));
                let value = (facts.seconds > 0.0).then_some(value);
                let value = value.ok_or_else(|| "fewer than two frames were presented".into());
                self.add(name, value).per_event = per_event;
            }
        }
    }

    /// Passes, advice and the explanation.
    fn add_frame(&mut self, facts: &Facts) {
        let why = facts.absent.get("gpu_memory").map_or(NOT_IN_SUMMARY, |it| it);
        let inspected =
            |value: f64| facts.gpu_memory.as_ref().map(|_| value + 0.0).ok_or(why.into());
        let named = |list, part: Option<&str>, key| {
            part.map_or(format!("{list}.{key}"), |part| format!("{list}.{part}.{key}"))
        };
        for label in facts.passes.iter().map(|it| Some(&*it.label)).chain([None]) {
            let passes =
                || facts.passes.iter().filter(|it| label.is_none_or(|label| it.label == label));
            let keys: [Key<Pass, u64>; 4] = [
                ("count", |_| 1),
                ("traffic_bytes", |it| it.traffic_bytes),
                ("draws", |it| it.draws),
                ("vertices", |it| it.vertices),
            ];
            for (key, part) in keys {
                let total = passes().map(|it| part(it) as f64).sum();
                self.add(named("passes", label, key), inspected(total));
            }
        }
        for rule in rule_names().map(Some).chain([None]) {
            let advice =
                || facts.advice.iter().filter(|it| rule.is_none_or(|rule| it.rule == rule));
            let keys: [Key<Advice, f64>; 3] = [
                ("count", |_| 1.0),
                ("bytes_per_frame", |it| it.bytes_per_frame as f64),
                ("ms_per_frame", |it| it.ms_per_frame.unwrap_or(0.0)),
            ];
            for (key, part) in keys {
                self.add(named("advice", rule, key), inspected(advice().map(part).sum()));
            }
        }
        if let Some(explanation) = &facts.explanation {
            let programs = explanation.programs.iter().map(|it| ("programs", &it.label, it.ms));
            for (list, label, ms) in
                programs.chain(explanation.passes.iter().map(|it| ("passes", &it.label, it.ms)))
            {
                let name = format!("explanation.{list}.{label}.ms");
                let so_far = self.value(&name).unwrap_or(0.0);
                self.add(name, Ok(so_far + ms));
            }
        }
    }

    pub fn value(&self, name: &str) -> Option<f64> {
        self.0.get(name)?.value.as_ref().ok().copied()
    }

    /// A figure's own name and value, from a name in any letter case. A counter may lack its scope.
    pub fn find<'a>(&'a self, typed: &'a str) -> Result<(&'a str, &'a Result<f64, String>)> {
        let wanted = folded(typed);
        let unscoped = |name: &str| {
            Some(format!("counters.{}", name.strip_prefix("counters.")?.split_once('/')?.1))
        };
        let tests: [&dyn Fn(&str) -> bool; 3] =
            [&|name| name == typed, &|name| folded(name) == wanted, &|name| {
                unscoped(name).is_some_and(|it| folded(&it) == wanted)
            }];
        for test in tests {
            match Vec::from_iter(self.0.iter().filter(|(name, _)| test(name)))[..] {
                [] => {}
                [(name, figure)] => return Ok((name, &figure.value)),
                [(first, _), (second, _), ..] => bail!("\"{typed}\" could be {first} or {second}"),
            }
        }
        // What would be inside an absent part is absent too.
        let (first, _) = ends_of(&wanted);
        let has_parts = ["gpu_memory", "explanation", "account_ms"].contains(&first);
        match self.0.get(first).filter(|it| has_parts && it.value.is_err()) {
            Some(part) => Ok((typed, &part.value)),
            None => {
                bail!("the summary has no figure \"{typed}\"; it has {}", self.names_like(first))
            }
        }
    }

    fn names_like(&self, first: &str) -> String {
        const MOST: usize = 60;
        let mut names = Vec::from_iter(self.0.keys().filter(|it| ends_of(it).0 == first).cloned());
        if names.is_empty() {
            names.extend(self.0.keys().map(|name| match name.split_once('.') {
                Some((list @ ("advice" | "blocks" | "counters" | "hitches" | "passes"), _)) => {
                    format!("{list}.…")
                }
                _ => name.clone(),
            }));
            names.dedup();
        }
        names.truncate(MOST);
        names.join(", ")
    }
}

/// A value with three or four digits, and its unit.
pub fn amount(value: f64, unit: &str) -> String {
    let scales = [(1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter();
    let is_scaled = ["B", "B/s", "Hz"].contains(&unit);
    let (scale, prefix) =
        scales.filter(|_| is_scaled).find(|it| value.abs() >= it.0).unwrap_or((1.0, ""));
    let value = value / scale;
    let digits = match value.abs() {
        _ if value.fract() == 0.0 && unit.is_empty() => 0,
        1000.0.. | 0.0 => 0,
        10.0.. => 1,
        1.0.. => 2,
        small => (2.0 - small.log10().floor()).min(6.0) as usize,
    };
    format!("{value:.digits$} {prefix}{unit}").trim_end().into()
}
