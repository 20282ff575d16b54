//! What the benchmarks share.

use std::hash::{BuildHasher as _, RandomState};

/// Measures each contender once a round, in a new order each time, so that a change in the
/// machine's speed or a neighbour's leftovers favour none. The result is by contender, then round.
pub fn shuffled_rounds<T, const COUNT: usize>(
    rounds: usize,
    mut measure: impl FnMut(usize) -> T,
) -> [Vec<T>; COUNT] {
    let mut results: [Vec<T>; COUNT] = std::array::from_fn(|_| Vec::with_capacity(rounds));
    for _ in 0..rounds {
        let (mut order, dice) = (Vec::from_iter(0..COUNT), RandomState::new());
        order.sort_by_key(|contender| dice.hash_one(contender));
        for contender in order {
            results[contender].push(measure(contender));
        }
    }
    results
}

pub fn median(values: Vec<f64>) -> f64 {
    quantile(values, 0.5)
}

/// The value at a share of the way through the sorted values.
pub fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() as f64 * share) as usize).min(values.len() - 1)]
}
