//! A bounded map for GL objects, since a linked app may delete them behind the hooks' back.

use std::hash::Hash;

use foldhash::HashMap;

/// An entry is kept until at least `GENERATION_ENTRIES` others have been used after it.
pub struct Recent<K, V, const GENERATION_ENTRIES: usize = 65_536> {
    young: HashMap<K, V>,
    old: HashMap<K, V>,
}

impl<K, V, const ENTRIES: usize> Default for Recent<K, V, ENTRIES> {
    fn default() -> Self {
        Self { young: HashMap::default(), old: HashMap::default() }
    }
}

impl<K: Hash + Eq, V, const GENERATION_ENTRIES: usize> Recent<K, V, GENERATION_ENTRIES> {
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

    pub fn get_or_insert_with(&mut self, key: K, new: impl FnOnce() -> V) -> &mut V
    where
        K: Copy,
    {
        if self.get(&key).is_none() {
            self.insert(key, new());
        }
        self.young.get_mut(&key).expect("it was just found or inserted")
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.young.remove(key).or_else(|| self.old.remove(key))
    }

    pub fn take_from(&mut self, other: &mut Self) {
        other
            .old
            .drain()
            .chain(other.young.drain())
            .for_each(|(key, value)| self.insert(key, value));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.young.iter().chain(&self.old)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_in_use_outlives_any_number_of_others() {
        const GENERATION_ENTRIES: usize = 4096;
        let mut table = Recent::<_, _, GENERATION_ENTRIES>::default();
        table.insert(0, "in use");
        for key in 1..10 * GENERATION_ENTRIES {
            table.insert(key, "passing");
            assert!(key % 1000 != 0 || table.get(&0) == Some(&mut "in use"));
            assert!(table.young.len() + table.old.len() <= 2 * GENERATION_ENTRIES);
        }
        assert_eq!(table.get(&1), None);
    }
}
