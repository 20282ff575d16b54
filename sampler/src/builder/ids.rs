//! Ids for the app's own names, which an app that runs for months never stops making up.

use foldhash::HashMap;

use crate::clock::SECOND_NS;

/// Only a name that has not been used for this long gives up its place.
const IDLE_NS: u64 = 60 * SECOND_NS;
/// The ids above are for consumers' own use.
const ID_LIMIT: u32 = 1 << 31;

struct Held {
    id: u32,
    used_ns: u64,
}

/// Ids of a [`crate::model::Slots`] table with `SLOTS` places.
#[derive(Default)]
pub(super) struct Ids<const SLOTS: usize> {
    by_text: HashMap<Box<[u8]>, Held>,
    /// The names that were idle at `listed_ns`, with the stalest last.
    idle: Vec<Box<[u8]>>,
    listed_ns: u64,
}

impl<const SLOTS: usize> Ids<SLOTS> {
    pub fn len(&self) -> usize {
        self.by_text.len()
    }

    #[inline]
    pub fn get(&mut self, text: &[u8], now_ns: u64) -> Option<u32> {
        let held = self.by_text.get_mut(text)?;
        held.used_ns = now_ns;
        Some(held.id)
    }

    pub fn insert(&mut self, text: &[u8], id: u32, now_ns: u64) {
        self.by_text.insert(text.into(), Held { id, used_ns: now_ns });
    }

    /// Forgets the stalest name if it is idle, and returns a new id for its slot. The id differs,
    /// so that what was recorded under the old name is never shown under the new one.
    pub fn reclaim(&mut self, now_ns: u64) -> Option<u32> {
        let is_idle = |held: &Held| now_ns.saturating_sub(held.used_ns) >= IDLE_NS;
        if self.idle.is_empty() && std::mem::replace(&mut self.listed_ns, now_ns) != now_ns {
            let mut idle: Vec<_> = self.by_text.iter().filter(|(_, it)| is_idle(it)).collect();
            idle.sort_by_key(|(_, it)| std::cmp::Reverse((it.used_ns, it.id)));
            self.idle = idle.into_iter().map(|(text, _)| text.clone()).collect();
        }
        let mut stalest_first = std::iter::from_fn(|| self.idle.pop());
        let text = stalest_first.find(|text| self.by_text.get(text).is_some_and(is_idle))?;
        Some((self.by_text.remove(&text)?.id + SLOTS as u32) % ID_LIMIT)
    }
}
