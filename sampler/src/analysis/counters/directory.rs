//! Every counter by name.

use std::collections::HashMap;

use super::formula::{Formula, Timeline};
use super::of_frames;
use crate::analysis::series::{RECENT_NS, Spread};
use crate::groups::{Derived, Equation, EquationError, folded};
use crate::model::{Catalog, Counter, Role, WHOLE};

/// How many counters one equation may read, through all the derived ones that it uses.
const MAX_READS: usize = 64;

/// The branches of the tree, in order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Branch {
    Frames,
    Device(String),
    System,
    Processes,
    /// The app's own comes first.
    Process {
        is_other: bool,
        pid: u32,
    },
    User,
    Derived,
}

pub struct Entry {
    /// The shortest text with a scope that names it alone.
    pub reference: String,
    pub branch: Branch,
    pub name: String,
    pub unit: String,
    /// Or why it cannot be worked out.
    pub formula: Result<Formula, String>,
    /// From the least to the most exact.
    spellings: Vec<String>,
}

#[derive(Default)]
pub struct Directory {
    /// In the order of the tree.
    pub entries: Vec<Entry>,
    by_spelling: HashMap<String, Vec<usize>>,
}

fn measured(timeline: Timeline<'_>, counter: &Counter, pid: u32) -> Entry {
    let info = &counter.info;
    let device = counter.device.and_then(|id| timeline.catalog.devices.get(&id));
    let is_other = pid != timeline.catalog.origin.pid;
    let (branch, mut scope) = match device {
        _ if info.role == Role::User => (Branch::User, "app".to_owned()),
        _ if info.source == of_frames::SOURCE => (Branch::Frames, "frames".into()),
        _ if info.per_process && is_other => (Branch::Process { is_other, pid }, format!("{pid}")),
        _ if info.per_process => (Branch::Process { is_other, pid }, "process".into()),
        Some(device) => (Branch::Device(device.id.to_string()), device.id.to_string()),
        None => (Branch::System, "system".into()),
    };
    let name = info.name.to_string();
    // A bare name never means another process's counter.
    let mut spellings = Vec::from_iter((!info.per_process || !is_other).then(|| name.clone()));
    spellings.extend([format!("{scope}/{name}"), format!("{scope}/{}/{name}", info.source)]);
    if let Some(device) = device.filter(|_| info.per_process) {
        scope = format!("{scope}/{}", device.id);
        spellings.push(format!("{scope}/{}/{name}", info.source));
    }
    let formula = Ok(Formula::Series((counter.id, pid)));
    Entry {
        reference: String::new(),
        branch,
        name,
        unit: info.unit.to_string(),
        formula,
        spellings,
    }
}

impl Directory {
    pub fn new(timeline: Timeline<'_>, derived: &[Derived]) -> Self {
        let mut pids = HashMap::<_, Vec<_>>::new();
        timeline.series.keys().for_each(|(id, pid)| pids.entry(id).or_default().push(pid));
        let mut entries = Vec::new();
        for counter in timeline.catalog.counters.values() {
            let mut pids = pids.remove(&counter.id).unwrap_or_default();
            let per_process = counter.info.per_process;
            if pids.iter().all(|pid| per_process && *pid == WHOLE) {
                pids = vec![if per_process { timeline.catalog.origin.pid } else { WHOLE }];
            }
            pids.retain(|pid| !per_process || *pid != WHOLE);
            entries.extend(pids.into_iter().map(|pid| measured(timeline, counter, pid)));
        }
        entries.sort_by(|a, b| a.branch.cmp(&b.branch));
        let first_derived = entries.len();
        entries.extend(derived.iter().map(|Derived { name, unit, .. }| Entry {
            reference: String::new(),
            branch: Branch::Derived,
            name: name.clone(),
            unit: unit.clone(),
            formula: Err(String::new()),
            spellings: vec![name.clone(), format!("derived/{name}")],
        }));

        let mut by_spelling = HashMap::<_, Vec<_>>::new();
        for (index, entry) in entries.iter().enumerate() {
            entry
                .spellings
                .iter()
                .for_each(|it| by_spelling.entry(folded(it)).or_default().push(index));
        }
        for entry in &mut entries {
            let mut scoped = entry.spellings.iter().filter(|it| **it != entry.name);
            let alone = scoped.find(|it| by_spelling[&folded(it)].len() == 1);
            entry.reference = alone.or(entry.spellings.last()).cloned().unwrap_or_default();
        }
        let mut directory = Self { entries, by_spelling };
        for index in 0..derived.len() {
            let formula = directory.compile(derived, &mut vec![index], &mut 0);
            directory.entries[first_derived + index].formula = formula.map_err(|it| it.to_string());
        }
        directory
    }

    /// Works out the last of `path`, the derived counters that are being worked out.
    fn compile(
        &self,
        derived: &[Derived],
        path: &mut Vec<usize>,
        reads: &mut usize,
    ) -> Result<Formula, EquationError> {
        let first_derived = self.entries.len() - derived.len();
        let equation = Equation::parse(&derived[path[path.len() - 1]].equation)?;
        let mut read = |reference: &str| {
            let index = self.index(reference)?;
            *reads += 1;
            match index.checked_sub(first_derived) {
                _ if *reads > MAX_READS => Err(format!("the limit is {MAX_READS} inputs in all")),
                None => self.entries[index].formula.clone(),
                Some(inner) if path.contains(&inner) => {
                    Err(format!("{reference} depends on itself"))
                }
                Some(inner) => {
                    path.push(inner);
                    let formula = self.compile(derived, path, reads);
                    path.pop();
                    formula.map_err(|error| error.cause)
                }
            }
        };
        let inputs = equation.inputs.iter().map(|input| {
            read(&input.reference)
                .map_err(|cause| EquationError { position: input.position, cause })
        });
        let inputs = inputs.collect::<Result<_, _>>()?;
        Ok(Formula::Derived(equation, inputs))
    }

    fn index(&self, reference: &str) -> Result<usize, String> {
        let found = self.by_spelling.get(&folded(reference)).cloned();
        let found = &found.unwrap_or_else(|| self.without_method(reference))[..];
        // Two counters of the app's may differ only in letter case.
        let is_exact =
            |index: &&usize| self.entries[**index].spellings.iter().any(|it| it == reference);
        match (found, &found.iter().filter(is_exact).collect::<Vec<_>>()[..]) {
            ([index], _) | (_, &[index]) => Ok(*index),
            ([], _) => Err(format!("no counter is named \"{reference}\"")),
            _ => {
                let names = found.iter().take(4).map(|it| &self.entries[*it].reference[..]);
                Err(format!("\"{reference}\" could be {}", Vec::from_iter(names).join(" or ")))
            }
        }
    }

    /// `Renderer load` stands for `Renderer load (fdinfo)`, so that one file suits several boards.
    fn without_method(&self, reference: &str) -> Vec<usize> {
        let start = folded(reference) + " (";
        let fits = |entry: &Entry| {
            entry.branch < Branch::User
                && entry.name.contains(" load (")
                && entry.spellings.iter().any(|it| folded(it).starts_with(&start))
        };
        (0..self.entries.len()).filter(|index| fits(&self.entries[*index])).collect()
    }

    pub fn find(&self, reference: &str) -> Result<&Entry, String> {
        self.index(reference).map(|index| &self.entries[index])
    }
}

impl Entry {
    pub fn counter<'a>(&self, catalog: &'a Catalog) -> Option<&'a Counter> {
        let Ok(Formula::Series((id, _))) = &self.formula else { return None };
        catalog.counters.get(id)
    }

    pub fn spread(&self, timeline: Timeline<'_>, from_ns: u64, to_ns: u64) -> Spread {
        self.formula.as_ref().map_or(Spread::default(), |it| it.spread(timeline, from_ns, to_ns))
    }

    /// The mean over the second before a time, as on the HUD.
    pub fn value_at(&self, timeline: Timeline<'_>, time_ns: u64) -> f64 {
        let length_ns = RECENT_NS.max(timeline.catalog.origin.period_ns);
        self.spread(timeline, time_ns.saturating_sub(length_ns), time_ns).mean()
    }

    /// Why a derived counter has no value.
    pub fn why_underived(&self) -> String {
        let gap = "an input has a gap, or the result is not a finite number";
        self.formula.as_ref().err().map_or(gap.into(), String::clone)
    }

    /// Its name for people, which says if it rests on a count that may be too low.
    pub fn title(&self, catalog: &Catalog) -> String {
        let is_partial = self.formula.as_ref().is_ok_and(|formula| formula.is_partial(catalog));
        format!("{}{}", self.name, if is_partial { " (partial)" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::SeriesStore;
    use crate::model::{Catalog, CounterInfo, Definition, Engine};

    #[test]
    fn a_loads_method_may_be_left_out_unless_two_give_it() {
        let mut catalog = Catalog::default();
        let loads =
            [(Engine::Renderer, "fdinfo"), (Engine::Tiler, "fdinfo"), (Engine::Tiler, "ftrace")];
        for (id, (engine, method)) in (0..).zip(loads) {
            let info = CounterInfo::load(method, engine, method, "");
            catalog.apply(&Definition::Counter(Counter { id, device: None, info, absent: None }));
        }
        let timeline = Timeline { catalog: &catalog, series: &SeriesStore::default(), end_ns: 0 };
        let directory = Directory::new(timeline, &[]);
        let name = |reference| directory.find(reference).map(|it| it.name.clone());
        assert_eq!(name("system/renderer load").unwrap(), "Renderer load (fdinfo)");
        assert!(name("Tiler load").unwrap_err().contains("could be system/Tiler load (fdinfo) or"));
        assert!(name("Renderer").unwrap_err().contains("no counter is named"));
    }
}
