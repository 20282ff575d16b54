//! Maps PVRScope's packed values to its definitions.

use std::collections::{BTreeMap, BTreeSet};

use super::super::gpus::{self, Gpu};
use super::super::{Reading, Report, Value};
use super::library::{ANY_GROUP, Connection, Definition};
use super::names::{self, Meaning};
use crate::model::{Event, EventKind, Role, WHOLE};

/// The library's clock and the GPU's differ a little, so a full load can read as slightly more.
const MAX_PCT: f64 = 101.0;
const IMPOSSIBLE: &str = "PVRScope gave an impossible reading, as it does after losing data";
const UNMAPPED: &str = "PVRScope's values did not match its list of counters";

#[derive(Default)]
pub(super) struct Counters {
    definitions: Vec<Definition>,
    /// One for each definition.
    meanings: Vec<Option<Meaning>>,
    /// Whether the list may have grown. Libraries that leak are asked for it only then.
    pub is_stale: bool,
    /// A mismatch that a reload has failed to cure is no reason for another.
    has_mismatch: bool,
    /// That of the last reading.
    pub group: Option<u32>,
    last_read_ns: u64,
    pub lost: u64,
}

impl Counters {
    pub fn is_empty(&self) -> bool {
        self.definitions.is_empty()
    }

    pub fn groups(&self) -> BTreeSet<u32> {
        self.definitions.iter().map(|it| it.group).filter(|group| *group != ANY_GROUP).collect()
    }

    /// Adds a reading of every counter in the active group.
    pub fn poll(&mut self, connection: &mut Connection, gpus: &[Gpu], report: &mut Report) {
        let is_wanted = std::mem::take(&mut self.is_stale) || self.is_empty();
        let has_changed = (is_wanted || !connection.leaks_on_reload())
            && connection.reload(&mut self.definitions);
        let reading = connection.read();
        if has_changed {
            self.interpret(report);
        }
        let Some((group, values)) = reading else { return };
        let end_ns = report.now_ns;
        let start_ns = std::mem::replace(&mut self.last_read_ns, end_ns);
        // The first reading has no true window, nor has the first of a group.
        match self.group.replace(group) {
            None => return,
            Some(before) if before != group => {
                let text = format!("counter group {group}");
                return report.events.push(Event::instant(
                    EventKind::CounterGroupChange,
                    end_ns,
                    text,
                ));
            }
            Some(_) => {}
        }
        let active = self.definitions.iter().zip(&self.meanings);
        let active = active.filter(|(it, _)| it.group == group || it.group == ANY_GROUP);
        let active = Vec::from_iter(active.map(|(_, meaning)| meaning));
        let is_mapped = active.len() == values.len();
        self.is_stale = !is_mapped && (has_changed || !self.has_mismatch);
        self.has_mismatch = !is_mapped;

        let values =
            values.iter().map(|value| f64::from(*value)).chain(std::iter::repeat(f64::NAN));
        let pairs =
            active.into_iter().zip(values).filter_map(|(it, value)| Some((it.as_ref()?, value)));
        let pairs = Vec::from_iter(pairs);
        let is_load = |it: &Meaning| matches!(it.info.role, Role::Load(_));
        let is_window_wrong =
            pairs.iter().any(|(it, value)| is_load(it) && check(it, *value).is_err());
        let mut best = BTreeMap::new();
        for (meaning, value) in pairs {
            let value = match check(meaning, value) {
                _ if !is_mapped => Err(UNMAPPED.into()),
                _ if is_window_wrong && (is_load(meaning) || meaning.info.unit == "s") => {
                    Err(IMPOSSIBLE.into())
                }
                value => value,
            };
            // A process has a frame rate for each of its contexts, and rates are never added.
            let key = (meaning.gpu_index, meaning.pid, &meaning.info.name);
            let (_, kept) = best.entry(key).or_insert((meaning, value.clone()));
            if value.as_ref().ok() > kept.as_ref().ok() {
                *kept = value;
            }
        }
        let mut loss = None;
        for (Meaning { info, gpu_index, pid }, value) in best.into_values() {
            loss = loss.or(value.clone().err());
            let (device, info) = (Some(gpus::powervr_device(gpus, *gpu_index)), info.clone());
            report.readings.push(Reading { device, info, pid: *pid, start_ns, end_ns, value });
        }
        self.lost += u64::from(loss.is_some());
        report.events.extend(loss.map(|why| Event::data_loss(start_ns, end_ns, 1, why)));
    }

    fn interpret(&mut self, report: &mut Report) {
        let meaning =
            |it: &Definition| names::meaning(&it.name.to_string_lossy(), it.is_percentage);
        let mut meanings = Vec::from_iter(self.definitions.iter().map(meaning));
        // Newer libraries repeat a counter for each group that it is in.
        let mut groups = BTreeMap::<_, BTreeSet<u32>>::new();
        for (definition, meaning) in self.definitions.iter().zip(&meanings) {
            if let Some(meaning) = meaning.as_ref().filter(|it| it.pid == WHOLE) {
                groups.entry(meaning.info.name.clone()).or_default().insert(definition.group);
            }
        }
        for Meaning { info, .. } in meanings.iter_mut().flatten().filter(|it| it.pid == WHOLE) {
            let groups = &groups[&info.name];
            info.groups.extend(groups.iter().filter(|_| !groups.contains(&ANY_GROUP)));
        }
        if !std::mem::replace(&mut self.meanings, meanings).is_empty() {
            let text = format!("PVRScope now lists {} counters", self.definitions.len());
            report.events.push(Event::instant(EventKind::CounterReorder, report.now_ns, text));
        }
    }
}

fn check(meaning: &Meaning, value: f64) -> Value {
    let is_percentage = meaning.info.unit == "%";
    match value {
        _ if is_percentage && (0.0..=MAX_PCT).contains(&value) => Ok(value.min(100.0)),
        _ if !is_percentage && value.is_finite() => Ok(value),
        _ => Err(IMPOSSIBLE.into()),
    }
}
