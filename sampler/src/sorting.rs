//! Stable sorts that share one copy of the standard library's. A copy for each use would be several
//! per cent of the C library, and is worth that only for long lists that are sorted often.

use std::cmp::Ordering;

pub fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let swaps = swaps_to_sort(items.len(), &|a, b| compare(&items[a], &items[b]));
    (0..).zip(swaps).for_each(|(place, other)| items.swap(place, other));
}

pub fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    sort_by(items, |a, b| key(a).cmp(&key(b)));
}

/// Makes a `BTreeMap` or `BTreeSet`, whose own `collect` would bring a sort with it.
pub fn collect<T, C: Default + Extend<T>>(items: impl IntoIterator<Item = T>) -> C {
    let mut collection = C::default();
    collection.extend(items);
    collection
}

/// For each place in turn, the place to swap it with.
#[inline(never)]
fn swaps_to_sort(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut sources = Vec::from_iter(0..length);
    sources.sort_by(|a, b| compare(*a, *b));
    for place in 0..length {
        // An item in an earlier place has been swapped away, perhaps more than once.
        while sources[place] < place {
            sources[place] = sources[sources[place]];
        }
    }
    sources
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(tilescope_testkit::seeded())]

        #[test]
        fn the_order_is_that_of_a_stable_sort(mut items: Vec<(u8, u8)>) {
            let mut expected = items.clone();
            expected.sort_by_key(|(key, _)| key % 8);
            super::sort_by_key(&mut items, |(key, _)| key % 8);
            prop_assert_eq!(items, expected);
        }
    }
}
