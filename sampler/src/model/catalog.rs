use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::{
    Counter, Definition, Device, DeviceId, Explanation, NameId, Origin, Program, RenderTarget,
    Review, SourceState, Text, TunableValue,
};

pub const MAX_NAMES: usize = 4096;
pub const MAX_COUNTERS: usize = 2048;
pub const MAX_TUNABLES: usize = 256;
/// Of render targets, and of programs.
pub const MAX_GL_OBJECTS: usize = 1024;
/// Stands for every name that did not fit.
pub const TOO_MANY_NAMES: &str = "(too many names)";

/// A sorted map that forgets its oldest entry to stay within `LIMIT`.
#[derive(Clone, Debug)]
pub struct Table<K, V, const LIMIT: usize> {
    entries: BTreeMap<K, V>,
    oldest_first: VecDeque<K>,
}

impl<K, V, const LIMIT: usize> Default for Table<K, V, LIMIT> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), oldest_first: VecDeque::new() }
    }
}

impl<K, V, const LIMIT: usize> std::ops::Deref for Table<K, V, LIMIT> {
    type Target = BTreeMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.entries
    }
}

impl<K: Ord + Clone, V: Clone + PartialEq, const LIMIT: usize> Table<K, V, LIMIT> {
    /// Returns whether anything changed.
    pub fn set(&mut self, key: K, value: &V) -> bool {
        if self.entries.get(&key) == Some(value) {
            return false;
        }
        if self.entries.insert(key.clone(), value.clone()).is_none() {
            self.oldest_first.push_back(key);
        }
        if self.entries.len() > LIMIT
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.entries.remove(&oldest);
        }
        true
    }

    /// A copy that is filled in this order goes on to forget the same entries.
    fn in_order(&self) -> impl Iterator<Item = (K, V)> {
        self.oldest_first.iter().map(|key| (key.clone(), self.entries[key].clone()))
    }
}

/// A sorted map in which an id replaces the one that equals it modulo `SLOTS`. So the sampler
/// chooses what is forgotten, and a consumer that has missed definitions still agrees.
#[derive(Clone, Debug)]
pub struct Slots<V, const SLOTS: usize> {
    entries: BTreeMap<u32, V>,
    ids_by_slot: Vec<u32>,
}

impl<V, const SLOTS: usize> Default for Slots<V, SLOTS> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), ids_by_slot: Vec::new() }
    }
}

impl<V, const SLOTS: usize> std::ops::Deref for Slots<V, SLOTS> {
    type Target = BTreeMap<u32, V>;

    fn deref(&self) -> &Self::Target {
        &self.entries
    }
}

impl<V: Clone + PartialEq, const SLOTS: usize> Slots<V, SLOTS> {
    /// Returns whether anything changed.
    pub fn set(&mut self, id: u32, value: &V) -> bool {
        if self.entries.get(&id) == Some(value) {
            return false;
        }
        let slot = id as usize % SLOTS;
        self.ids_by_slot.extend(self.ids_by_slot.len() as u32..=slot as u32);
        self.entries.remove(&std::mem::replace(&mut self.ids_by_slot[slot], id));
        self.entries.insert(id, value.clone());
        true
    }
}

/// The definitions in force.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    pub origin: Origin,
    pub names: Slots<Arc<str>, MAX_NAMES>,
    pub counters: Slots<Counter, MAX_COUNTERS>,
    pub devices: Table<DeviceId, Device, 256>,
    pub threads: Table<u32, Arc<str>, 1024>,
    pub processes: Table<u32, Arc<str>, 1024>,
    pub sources: Table<Text, SourceState, 256>,
    pub targets: Table<u32, RenderTarget, MAX_GL_OBJECTS>,
    pub programs: Table<u32, Program, MAX_GL_OBJECTS>,
    pub tunables: Table<Arc<str>, TunableValue, MAX_TUNABLES>,
    pub review: Option<Arc<Review>>,
    pub explanation: Option<Arc<Explanation>>,
}

impl Catalog {
    /// Returns whether the definition was news.
    pub fn apply(&mut self, definition: &Definition) -> bool {
        match definition {
            Definition::Origin(origin) => {
                std::mem::replace(&mut self.origin, origin.clone()) != *origin
            }
            Definition::Name(id, name) => self.names.set(*id, name),
            Definition::Counter(counter) => self.counters.set(counter.id, counter),
            Definition::Device(id, device) => self.devices.set(*id, device),
            Definition::Thread(tid, name) => self.threads.set(*tid, name),
            Definition::Process(pid, name) => self.processes.set(*pid, name),
            Definition::Source(state) => self.sources.set(state.name.clone(), state),
            Definition::RenderTarget(target) => self.targets.set(target.id, target),
            Definition::Program(program) => self.programs.set(program.id, program),
            Definition::Tunable(name, value) => self.tunables.set(name.clone(), value),
            Definition::Review(it) => self.review.replace(it.clone()).as_ref() != Some(it),
            Definition::Explanation(it) => {
                self.explanation.replace(it.clone()).as_ref() != Some(it)
            }
        }
    }

    /// All that a consumer who joins now needs.
    pub fn definitions(&self) -> Vec<Definition> {
        let mut all = vec![Definition::Origin(self.origin.clone())];
        all.extend(self.names.iter().map(|(id, name)| Definition::Name(*id, name.clone())));
        all.extend(self.devices.iter().map(|(id, it)| Definition::Device(*id, it.clone())));
        all.extend(self.counters.values().cloned().map(Definition::Counter));
        all.extend(self.threads.in_order().map(|(id, name)| Definition::Thread(id, name)));
        all.extend(self.processes.in_order().map(|(id, name)| Definition::Process(id, name)));
        all.extend(self.sources.values().cloned().map(Definition::Source));
        all.extend(self.targets.in_order().map(|(_, it)| Definition::RenderTarget(it)));
        all.extend(self.programs.in_order().map(|(_, it)| Definition::Program(it)));
        all.extend(
            self.tunables.iter().map(|(id, it)| Definition::Tunable(id.clone(), it.clone())),
        );
        all.extend(self.review.clone().map(Definition::Review));
        all.extend(self.explanation.clone().map(Definition::Explanation));
        all
    }

    pub fn is_explaining(&self) -> bool {
        self.explanation.as_ref().is_some_and(|it| it.is_running())
    }

    pub fn name(&self, id: NameId) -> &str {
        self.names.get(&id).map_or("(unknown)", |name| name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_consumer_that_joins_late_forgets_the_same_threads() {
        let thread = |tid| Definition::Thread(tid, "worker".into());
        let (mut sampler, mut late) = (Catalog::default(), Catalog::default());
        // Thread ids wrap, so the lowest are not the oldest.
        (32_000..32_768).chain(300..1000).for_each(|tid| _ = sampler.apply(&thread(tid)));
        sampler.definitions().iter().for_each(|it| _ = late.apply(it));
        for catalog in [&mut sampler, &mut late] {
            (1000..1100).for_each(|tid| _ = catalog.apply(&thread(tid)));
        }
        assert!(late.threads.contains_key(&300));
        assert_eq!(*late.threads, *sampler.threads);
    }

    #[test]
    fn a_name_replaces_the_one_in_its_slot_even_if_others_between_were_missed() {
        let mut catalog = Catalog::default();
        let later = 7 + 3 * MAX_NAMES as u32;
        for (id, name) in [(7, "old"), (2, "other"), (later, "new")] {
            catalog.apply(&Definition::Name(id, name.into()));
        }
        assert_eq!([7, 2, later].map(|id| catalog.name(id)), ["(unknown)", "other", "new"]);
    }
}
