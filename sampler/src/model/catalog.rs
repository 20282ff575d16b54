use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::{
    Counter, CounterId, Definition, Device, DeviceId, NameId, Origin, Program, RenderTarget,
    SourceState, Text, TunableValue,
};

pub const MAX_NAMES: usize = 4096;
pub const MAX_COUNTERS: usize = 2048;
pub const MAX_TUNABLES: usize = 256;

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
}

/// The definitions in force.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    pub origin: Origin,
    pub names: Table<NameId, Arc<str>, MAX_NAMES>,
    pub counters: Table<CounterId, Counter, MAX_COUNTERS>,
    pub devices: Table<DeviceId, Device, 256>,
    pub threads: Table<u32, Arc<str>, 1024>,
    pub processes: Table<u32, Arc<str>, 1024>,
    pub sources: Table<Text, SourceState, 256>,
    pub targets: Table<u32, RenderTarget, 1024>,
    pub programs: Table<u32, Program, 1024>,
    pub tunables: Table<Arc<str>, TunableValue, MAX_TUNABLES>,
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
        }
    }

    /// All that a consumer who joins now needs.
    pub fn definitions(&self) -> Vec<Definition> {
        let mut all = vec![Definition::Origin(self.origin.clone())];
        all.extend(self.names.iter().map(|(id, name)| Definition::Name(*id, name.clone())));
        all.extend(self.devices.iter().map(|(id, it)| Definition::Device(*id, it.clone())));
        all.extend(self.counters.values().cloned().map(Definition::Counter));
        all.extend(self.threads.iter().map(|(id, name)| Definition::Thread(*id, name.clone())));
        all.extend(self.processes.iter().map(|(id, name)| Definition::Process(*id, name.clone())));
        all.extend(self.sources.values().cloned().map(Definition::Source));
        all.extend(self.targets.values().cloned().map(Definition::RenderTarget));
        all.extend(self.programs.values().cloned().map(Definition::Program));
        all.extend(
            self.tunables.iter().map(|(id, it)| Definition::Tunable(id.clone(), it.clone())),
        );
        all
    }

    pub fn name(&self, id: NameId) -> &str {
        self.names.get(&id).map_or("(unknown)", |name| name)
    }
}
