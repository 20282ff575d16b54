//! A bounded map for GL objects, whose deletion the hooks do not see.

use std::hash::Hash;

use foldhash::HashMap;

/// An entry is kept until at least this many others have been used after it.
pub(super) const GENERATION_ENTRIES: usize = 4096;

pub(super) struct Recent<K, V> {
    young: HashMap<K, V>,
    old: HashMap<K, V>,
}

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self { young: HashMap::default(), old: HashMap::default() }
    }
}

impl<K: Hash + Eq, V> Recent<K, V> {
    pub fn insert(&mut self, key: K, value: V) {
        if self.young.len() >= GENERATION_ENTRIES {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
        }
        self.old.remove(&key);
        self.young.insert(key, value);
    }

    pub fn get(&mut self, key: &K) -> Option<&mut V> {
        if !self.old.is_empty()
            && let Some((key, value)) = self.old.remove_entry(key)
        {
            self.insert(key, value);
        }
        self.young.get_mut(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_in_use_outlives_any_number_of_others() {
        let mut table = Recent::default();
        table.insert(0, "in use");
        for key in 1..10 * GENERATION_ENTRIES {
            table.insert(key, "passing");
            assert!(key % 1000 != 0 || table.get(&0) == Some(&mut "in use"));
            assert!(table.young.len() + table.old.len() <= 2 * GENERATION_ENTRIES);
        }
        assert_eq!(table.get(&1), None);
    }
}
