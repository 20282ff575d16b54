//! Every counter by name, and its values over time, whether measured or derived.

use std::collections::HashMap;

use tilescope_sampler::analysis::{SeriesKey, Spread};
use tilescope_sampler::groups::{Derived, Equation, EquationError, folded};
use tilescope_sampler::model::{Counter, Role, Sample, WHOLE};
use tilescope_sampler::sorting;

use crate::history::frame_counters;
use crate::ui::scene::Scene;

/// How many counters one equation may read, through all the derived ones that it uses.
const MAX_READS: usize = 64;

/// The branches of the tree, in order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::ui) enum Branch {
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

#[derive(Clone, Debug)]
pub(in crate::ui) enum Formula {
    Series(SeriesKey),
    Derived(Equation, Vec<Formula>),
}

pub(in crate::ui) struct Entry {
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
pub(in crate::ui) struct Directory {
    /// In the order of the tree.
    pub entries: Vec<Entry>,
    by_spelling: HashMap<String, Vec<usize>>,
}

fn measured(scene: Scene<'_>, counter: &Counter, pid: u32) -> Entry {
    let info = &counter.info;
    let device = counter.device.and_then(|id| scene.catalog.devices.get(&id));
    let is_other = pid != scene.catalog.origin.pid;
    let (branch, mut scope) = match device {
        _ if info.role == Role::User => (Branch::User, "app".to_owned()),
        _ if info.source == frame_counters::SOURCE => (Branch::Frames, "frames".into()),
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
    pub fn new(scene: Scene<'_>, derived: &[Derived]) -> Self {
        let mut pids = HashMap::<_, Vec<_>>::new();
        scene.records.series.keys().for_each(|(id, pid)| pids.entry(id).or_default().push(pid));
        let mut entries = Vec::new();
        for counter in scene.catalog.counters.values() {
            let mut pids = pids.remove(&counter.id).unwrap_or_default();
            let per_process = counter.info.per_process;
            if pids.iter().all(|pid| per_process && *pid == WHOLE) {
                pids = vec![if per_process { scene.catalog.origin.pid } else { WHOLE }];
            }
            pids.retain(|pid| !per_process || *pid != WHOLE);
            entries.extend(pids.into_iter().map(|pid| measured(scene, counter, pid)));
        }
        sorting::sort_by(&mut entries, |a, b| a.branch.cmp(&b.branch));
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
        let found = self.by_spelling.get(&folded(reference)).map_or(&[][..], |found| found);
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

    pub fn find(&self, reference: &str) -> Result<&Entry, String> {
        self.index(reference).map(|index| &self.entries[index])
    }
}

impl Entry {
    pub fn counter<'a>(&self, scene: Scene<'a>) -> Option<&'a Counter> {
        let Ok(Formula::Series((id, _))) = &self.formula else { return None };
        scene.catalog.counters.get(id)
    }

    pub fn spread(&self, scene: Scene<'_>, from_ns: u64, to_ns: u64) -> Spread {
        self.formula.as_ref().map_or(Spread::default(), |it| it.spread(scene, from_ns, to_ns))
    }

    /// The mean over the last second, as on the HUD.
    pub fn current(&self, scene: Scene<'_>) -> f64 {
        let length_ns = tilescope_sampler::analysis::RECENT_NS.max(scene.catalog.origin.period_ns);
        self.spread(scene, scene.settled_ns.saturating_sub(length_ns), scene.settled_ns).mean()
    }
}

impl Formula {
    /// The series whose periods a derived counter is worked out for: its first that a source reads.
    fn pacer(&self, scene: Scene<'_>, accept_user: bool) -> Option<SeriesKey> {
        match self {
            Self::Series(key) => (accept_user || !is_users(scene, *key)).then_some(*key),
            Self::Derived(_, inputs) => inputs.iter().find_map(|it| it.pacer(scene, accept_user)),
        }
    }

    fn mean(&self, scene: Scene<'_>, from_ns: u64, to_ns: u64) -> f64 {
        match self {
            Self::Series(_) => self.spread(scene, from_ns, to_ns).mean(),
            Self::Derived(equation, inputs) => {
                equation.evaluate(|index| inputs[index].mean(scene, from_ns, to_ns))
            }
        }
    }

    pub fn spread(&self, scene: Scene<'_>, from_ns: u64, to_ns: u64) -> Spread {
        let mut spread = Spread::default();
        self.visit(scene, from_ns, to_ns, &mut |sample| spread.add(&sample, from_ns, to_ns));
        spread
    }

    /// Gives the samples that touch a range, in order.
    pub fn visit(&self, scene: Scene<'_>, from_ns: u64, to_ns: u64, each: &mut dyn FnMut(Sample)) {
        if let Self::Series(key) = self {
            return visit_series(scene, *key, from_ns, to_ns, each);
        }
        let mut derive = |start_ns, end_ns| {
            let mean = self.mean(scene, start_ns, end_ns);
            each(Sample { counter: 0, pid: WHOLE, start_ns, end_ns, mean, min: mean, max: mean });
        };
        match self.pacer(scene, false).or_else(|| self.pacer(scene, true)) {
            Some(key) => {
                visit_series(scene, key, from_ns, to_ns, &mut |it| derive(it.start_ns, it.end_ns))
            }
            None => derive(from_ns, to_ns),
        }
    }
}

fn is_users(scene: Scene<'_>, (id, _): SeriesKey) -> bool {
    scene.catalog.counters.get(&id).is_some_and(|counter| counter.info.role == Role::User)
}

/// A reading of an instant, and a value that the app set, are stretched to the next.
fn visit_series(
    scene: Scene<'_>,
    key: SeriesKey,
    from_ns: u64,
    to_ns: u64,
    each: &mut dyn FnMut(Sample),
) {
    let (series, is_users) = (&scene.records.series, is_users(scene, key));
    let held = series.at(key, from_ns, scene.catalog).filter(|it| it.end_ns < from_ns);
    let mut samples = held.into_iter().chain(series.range(key, from_ns, to_ns)).peekable();
    while let Some(sample) = samples.next() {
        let next_ns = samples.peek().map_or(to_ns.min(scene.records.end_ns), |next| next.start_ns);
        let last_ns = next_ns.saturating_sub(1);
        // A slow source's newest reading stands until its next is overdue.
        let is_newest =
            || series.range(key, sample.end_ns.saturating_add(1), u64::MAX).next().is_none();
        let holds = is_users
            || (sample.start_ns == sample.end_ns || samples.peek().is_none() && is_newest())
                && series.at(key, last_ns, scene.catalog).is_some();
        each(Sample { end_ns: sample.end_ns.max(if holds { next_ns } else { 0 }), ..*sample });
    }
}
