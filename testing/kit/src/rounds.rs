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

/// The median, with the quartiles in brackets.
pub fn spread_text(values: Vec<f64>) -> String {
    let [low, middle, high] = [0.25, 0.5, 0.75].map(|share| quantile(values.clone(), share));
    format!("{middle:.2} ({low:.2} to {high:.2})")
}

/// The same of each round's ratio.
pub fn ratio_text(above: &[f64], below: &[f64]) -> String {
    spread_text(above.iter().zip(below).map(|(above, below)| above / below).collect())
}
