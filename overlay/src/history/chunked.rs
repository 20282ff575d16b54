//! A queue in pieces of one size. One buffer that grows to megabytes leaves as much again in holes
//! in the host's heap, where a freed piece is soon the next new one.

use std::collections::VecDeque;
use std::ops::{Index, Range};

const CHUNK_ITEMS: usize = if cfg!(test) { 8 } else { 256 };

#[derive(Clone)]
pub(crate) struct Chunked<T> {
    /// None is empty, and all but the first and the last are full.
    chunks: VecDeque<Vec<T>>,
    /// How many items the first chunk has lost from its front.
    dropped: usize,
    len: usize,
}

impl<T> Default for Chunked<T> {
    fn default() -> Self {
        Self { chunks: VecDeque::new(), dropped: 0, len: 0 }
    }
}

impl<T> Chunked<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The chunk of an item, and its place in that.
    #[inline]
    fn locate(&self, index: usize) -> (usize, usize) {
        let position = index.saturating_add(self.dropped);
        (
            position / CHUNK_ITEMS,
            if position < CHUNK_ITEMS { index } else { position % CHUNK_ITEMS },
        )
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        let (chunk, place) = self.locate(index);
        self.chunks.get(chunk)?.get(place)
    }

    #[inline]
    pub fn back(&self) -> Option<&T> {
        self.chunks.back()?.last()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.chunks.iter().flatten()
    }

    pub fn range(&self, indices: Range<usize>) -> impl DoubleEndedIterator<Item = &T> {
        indices.map(|index| &self[index])
    }

    pub fn iter_from(&self, index: usize) -> impl DoubleEndedIterator<Item = &T> {
        self.range(index..self.len)
    }

    pub fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> usize {
        let chunk = self.chunks.partition_point(|chunk| chunk.last().is_some_and(&is_before));
        let Some(items) = self.chunks.get(chunk) else { return self.len };
        (chunk * CHUNK_ITEMS).saturating_sub(self.dropped) + items.partition_point(is_before)
    }

    #[inline]
    pub fn push_back(&mut self, item: T) {
        match self.chunks.get_mut(self.locate(self.len).0) {
            Some(last) => last.push(item),
            None => {
                // Only the first grows bit by bit, since many a queue stays short.
                let mut chunk = Vec::with_capacity(if self.len == 0 { 1 } else { CHUNK_ITEMS });
                chunk.push(item);
                self.chunks.push_back(chunk);
            }
        }
        self.len += 1;
    }

    fn pop_back_if(&mut self, is_wanted: impl FnOnce(&mut T) -> bool) -> Option<T> {
        let item = self.chunks.back_mut()?.pop_if(is_wanted)?;
        self.chunks.pop_back_if(|last| last.is_empty());
        self.len -= 1;
        if self.is_empty() {
            self.dropped = 0;
        }
        Some(item)
    }

    /// Takes the items at the back that are late, in their order.
    pub fn take_back(&mut self, is_late: impl Fn(&T) -> bool) -> Vec<T> {
        let mut tail =
            Vec::from_iter(std::iter::from_fn(|| self.pop_back_if(|item| is_late(item))));
        tail.reverse();
        tail
    }

    /// Adds items, which may come in any order and before some that are here.
    pub fn merge(&mut self, new: impl Iterator<Item = T>, time_ns: fn(&T) -> u64) {
        let new = Vec::from_iter(new);
        let Some(earliest_ns) = new.iter().map(time_ns).min() else { return };
        let mut tail = self.take_back(|item| time_ns(item) > earliest_ns);
        tail.extend(new);
        tail.sort_by_key(time_ns);
        self.extend(tail);
    }

    /// Drops the items at the front that are old.
    pub fn drop_front(&mut self, is_old: impl Fn(&T) -> bool) {
        let count = self.partition_point(is_old);
        if count == self.len {
            *self = Self::default();
        } else if count > 0 {
            let (chunk, place) = self.locate(count);
            self.chunks.drain(..chunk);
            self.chunks[0].drain(..place);
            self.chunks[0].shrink_to_fit();
            self.dropped = (self.dropped + count) % CHUNK_ITEMS;
            self.len -= count;
        }
    }
}

impl<T> Index<usize> for Chunked<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        self.get(index).expect("the index is within the queue")
    }
}

impl<T> Extend<T> for Chunked<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.push_back(item));
    }
}

impl<T> FromIterator<T> for Chunked<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut all = Self::default();
        all.extend(items);
        all
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(tilescope_testkit::seeded())]

        #[test]
        fn it_is_a_sorted_list_whatever_comes_and_goes(
            steps in prop::collection::vec((prop::collection::vec(0..99u64, 0..30), 0..60u64), 0..12),
        ) {
            let (mut queue, mut list) = (Chunked::default(), Vec::new());
            for (new, oldest) in steps {
                queue.merge(new.iter().copied(), |time| *time);
                queue.drop_front(|time| *time < oldest);
                list.extend(new);
                list.sort_unstable();
                list.retain(|time| *time >= oldest);

                prop_assert!(queue.iter().eq(&list) && queue.iter_from(0).eq(&list));
                prop_assert_eq!((queue.back(), queue.get(list.len())), (list.last(), None));
                let is_early = |time: &u64| *time < 70;
                prop_assert_eq!(queue.partition_point(is_early), list.partition_point(is_early));
            }
        }
    }
}
