//! The thread and the function that a slow frame's samples point to.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::sightings::total_ns;
use crate::clock::to_ms;
use crate::model::{Catalog, Function, Location, STACKS_SOURCE, ThreadSample};

/// A function is blamed only if it is in this much of what was sampled.
const LEAST_SHARE: f64 = 0.6;
/// What an app runs its event loop by. Its own functions outside these are in every stack.
const LOOP_ENTRIES: &[&str] = &[
    "::exec",
    "g_application_run",
    "g_main_context_iteration",
    "g_main_loop_run",
    "gtk_main",
    "uv_run",
];

/// Where in the app's code a hitch's time went. What is not known is `None` or empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Culprit {
    /// The thread that presents, or the one that it waited for.
    pub thread: Option<String>,
    /// The function that is blamed: its name, or `module+0xOFFSET` where it has none.
    pub function: Option<String>,
    /// The share of the samples that were inside it.
    pub function_share_pct: Option<f64>,
    /// The commonest stack through it. The innermost function comes first.
    pub stack: Vec<String>,
    /// `FILE:LINE` for each entry of `stack`, where a folder of symbols gave it. Else it is empty.
    pub sources: Vec<Option<String>>,
    /// The system call that the thread slept in.
    pub system_call: Option<String>,
    /// That call's file.
    pub file: Option<String>,
}

/// The key that most of the samples' time has, and that time.
fn commonest<'a, K: Ord>(
    samples: &[&'a ThreadSample],
    key: impl Fn(&'a ThreadSample) -> K,
) -> Option<(&'a ThreadSample, u64)> {
    let mut totals = BTreeMap::new();
    for sample in samples {
        let (_, total_ns) = totals.entry(key(sample)).or_insert((*sample, 0u64));
        *total_ns = total_ns.saturating_add(sample.duration_ns());
    }
    totals.into_values().max_by_key(|(_, total_ns)| *total_ns)
}

fn key_of(function: &Function) -> (u64, &str) {
    (function.offset, &function.module.path)
}

/// Of a stack's frames, the deepest of the app's own, else of a library's that has a name.
fn blamed(stack: &[Location], is_shared: impl Fn(&Function) -> bool) -> Option<&Location> {
    let outside_driver =
        stack.iter().rposition(|it| it.function.module.is_driver()).map_or(0, |it| it + 1);
    let shared = stack[outside_driver..]
        .iter()
        .filter(|it| !it.function.is_runtime() && is_shared(&it.function));
    let shared = Vec::from_iter(shared);
    let is_loop =
        |it: &&Location| LOOP_ENTRIES.iter().any(|entry| it.function.name.ends_with(entry));
    let inside_loop = shared.iter().take_while(|it| !is_loop(it)).copied();
    let own = inside_loop.clone().find(|it| it.function.module.is_apps_own());
    // `main` says less than the library function that it calls.
    let own = own.filter(|it| it.function.name != "main");
    own.or(inside_loop.clone().find(|it| !it.function.name.is_empty())).or(shared.first().copied())
}

fn some(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.into())
}

/// A [`Culprit`]'s stack for people: each function with its source, and only so many.
pub fn stack_lines(
    function: Option<&str>,
    stack: &[String],
    sources: &[Option<String>],
) -> Vec<String> {
    const INSIDE: usize = 4;
    const OUTSIDE: usize = 6;
    let blamed = stack.iter().position(|it| Some(&**it) == function).unwrap_or(0);
    let shown = blamed.saturating_sub(INSIDE)..stack.len().min(blamed + 1 + OUTSIDE);
    let line = |index: usize| match sources.get(index) {
        Some(Some(source)) => format!("{} at {source}", stack[index]),
        _ => stack[index].clone(),
    };
    let more = |count: usize| (count > 0).then(|| format!("({count} more)"));
    more(shown.start)
        .into_iter()
        .chain(shown.clone().map(line))
        .chain(more(stack.len() - shown.end))
        .collect()
}

/// Not a method, since those of `Culprit` are public for good.
pub fn stack_lines_of(culprit: &Culprit) -> Vec<String> {
    stack_lines(culprit.function.as_deref(), &culprit.stack, &culprit.sources)
}

impl Culprit {
    /// From the samples that fit the cause, with sentences on how sure it is.
    pub(super) fn of(
        samples: &[&ThreadSample],
        frame_ms: f64,
        catalog: &Catalog,
    ) -> (Self, Vec<String>) {
        let Some((typical, _)) = commonest(samples, |it| it.tid) else {
            return (Self::default(), why_no_stack(catalog).into_iter().collect());
        };
        let on_thread = Vec::from_iter(samples.iter().copied().filter(|it| it.tid == typical.tid));
        let mut culprit = Self { thread: some(&typical.thread_name), ..Self::default() };
        let mut evidence = Vec::new();
        if let Some(waiter) = blamed(&typical.waiting_stack, |_| true) {
            evidence.push(format!(
                "The render thread waited for thread {} in {}.",
                typical.thread_name, waiter.function
            ));
        } else if typical.is_of_another_thread() {
            evidence.push(format!("The render thread waited for thread {}.", typical.thread_name));
        }
        if let Some((wait, _)) = commonest(&on_thread, |it| (&it.system_call, &it.file))
            .filter(|it| !it.0.system_call.is_empty())
        {
            (culprit.system_call, culprit.file) = (some(&wait.system_call), some(&wait.file));
            let file = culprit.file.as_ref().map(|file| format!(" on {file}")).unwrap_or_default();
            evidence
                .push(format!("Thread {} slept in {}{file}.", wait.thread_name, wait.system_call));
        }
        let with_stack = Vec::from_iter(on_thread.into_iter().filter(|it| !it.stack.is_empty()));
        match with_stack.is_empty() {
            true => evidence.extend(why_no_stack(catalog)),
            false => evidence.extend(culprit.name_function(&with_stack, frame_ms)),
        }
        (culprit, evidence)
    }

    fn name_function(&mut self, samples: &[&ThreadSample], frame_ms: f64) -> Vec<String> {
        let sampled_ns = total_ns(samples.iter().copied());
        // For each function, its time and the last sample that it was in: recursion counts once.
        let mut times = BTreeMap::new();
        for (index, sample) in (1usize..).zip(samples) {
            for Location { function, .. } in sample.stack.iter() {
                let (time_ns, last) = times.entry(key_of(function)).or_insert((0u64, 0));
                if std::mem::replace(last, index) != index {
                    *time_ns = time_ns.saturating_add(sample.duration_ns());
                }
            }
        }
        let share = |function: &Function| {
            times.get(&key_of(function)).map_or(0, |it| it.0) as f64 / sampled_ns as f64
        };
        // Each stack has its own idea, and the one with the most votes wins.
        let verdict_of = |sample: &ThreadSample| {
            blamed(&sample.stack, |function| share(function) >= LEAST_SHARE)
                .map(|it| it.function.clone())
        };
        let voters = samples.iter().step_by(samples.len().div_ceil(16));
        let votes = Vec::from_iter(voters.filter_map(|sample| verdict_of(sample)));
        let Some(function) =
            votes.iter().max_by_key(|vote| votes.iter().filter(|it| it == vote).count())
        else {
            return vec![format!(
                "No one function of the app's is in most of the {} samples.",
                samples.len()
            )];
        };
        let has_it = |sample: &&ThreadSample| {
            sample.stack.iter().any(|it| key_of(&it.function) == key_of(function))
        };
        let inside = Vec::from_iter(samples.iter().copied().filter(has_it));
        let offsets =
            |it: &ThreadSample| Vec::from_iter(it.stack.iter().map(|it| it.function.offset));
        let Some((typical, _)) = commonest(&inside, offsets) else { return Vec::new() };
        // What starts the thread is of no interest.
        let stack = &typical.stack
            [..=typical.stack.iter().rposition(|it| !it.function.is_runtime()).unwrap_or(0)];
        let stack = &stack[..stack
            .iter()
            .position(|it| it.function.name == "main")
            .map_or(stack.len(), |it| it + 1)];
        self.function = Some(function.to_string());
        self.function_share_pct = Some(100.0 * share(function));
        self.stack = stack.iter().map(|it| it.function.to_string()).collect();
        if stack.iter().any(|it| it.source.is_some()) {
            self.sources = stack.iter().map(|it| it.source.as_deref().map(String::from)).collect();
        }
        let source =
            stack.iter().find(|it| it.function == *function).and_then(|it| it.source.as_ref());
        let mut evidence = vec![format!(
            "{function}{} is in {} of {} samples ({:.0} % of their time), which cover {:.0} % of the frame.",
            source.map(|source| format!(" ({source})")).unwrap_or_default(),
            inside.len(),
            samples.len(),
            100.0 * share(function),
            (100.0 * to_ms(sampled_ns) / frame_ms).min(100.0),
        )];
        if function.name.is_empty() {
            let file = function.module.file_name();
            evidence.push(format!("{file} has no symbol there. Give `report --symbols` a folder with its unstripped build."));
        }
        evidence.extend(
            typical
                .is_guessed
                .then(|| "Part of the stack was found by a search, and may be wrong.".into()),
        );
        evidence
    }
}

/// `None` for a capture from before there were stacks.
fn why_no_stack(catalog: &Catalog) -> Option<String> {
    let state = catalog.sources.get(STACKS_SOURCE)?;
    Some(match &state.remedy[..] {
        "" if state.working => format!("No stack was sampled in time; {}.", state.detail),
        remedy => format!("No function is named, since {}. To get one, {remedy}.", state.detail),
    })
}
