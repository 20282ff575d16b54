//! The reviews of a whole run, as its usual passes and the advice that kept coming.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::clock::{SECOND_NS, to_seconds};
use crate::model::{Advice, Memory, Pass, Review};

const MAX_KINDS: usize = 64;
/// A review stands for the time since the one before it, up to this.
const LONGEST_STRETCH_NS: u64 = 5 * SECOND_NS / 2;
/// Advice counts if it held for this long, which takes two reviews, or for half of the frames.
const RECURRING_NS: u64 = 3 * SECOND_NS;
/// Memory grows if it rose in this many reviews since it last fell, and lately.
const RISES: usize = 4;
const GROWTH_WINDOW_NS: u64 = 60 * SECOND_NS;

/// Something that reviews have shown, with how much of the run those stand for.
struct Seen<T> {
    latest: T,
    frames: u64,
    duration_ns: u64,
}

#[derive(Default)]
pub(super) struct Reviews {
    latest: Option<Arc<Review>>,
    frames: u64,
    shapes: Vec<Seen<Arc<Review>>>,
    advice: Vec<Seen<Advice>>,
    warnings: Vec<String>,
    /// The time and the total of each rise in memory.
    rises: VecDeque<(u64, u64)>,
}

fn note<T>(all: &mut Vec<Seen<T>>, new: Seen<T>, is_same: impl Fn(&T, &T) -> bool) {
    if let Some(seen) = all.iter_mut().find(|it| is_same(&it.latest, &new.latest)) {
        let frames = seen.frames.saturating_add(new.frames);
        *seen = Seen { frames, duration_ns: seen.duration_ns + new.duration_ns, ..new };
        return;
    }
    if all.len() == MAX_KINDS {
        let rarest = (0..all.len()).min_by_key(|index| all[*index].frames);
        all.swap_remove(rarest.unwrap_or(0));
    }
    all.push(new);
}

fn have_one_shape(a: &Arc<Review>, b: &Arc<Review>) -> bool {
    let shape = |it: &Pass| (it.size_px, it.traffic_bytes);
    a.passes.iter().map(shape).eq(b.passes.iter().map(shape))
}

impl Reviews {
    pub fn push(&mut self, review: &Arc<Review>) {
        let before = self.latest.replace(Arc::clone(review));
        if before.as_ref() == Some(review) {
            return;
        }
        let [first, last] = review.frames;
        let since = before.as_ref().map(|it| it.frames[1]).filter(|it| *it < last);
        let frames = last.saturating_sub(since.unwrap_or(first));
        let elapsed_ns = before.as_ref().map_or(0, |it| review.time_ns.saturating_sub(it.time_ns));
        let duration_ns = elapsed_ns.min(LONGEST_STRETCH_NS);
        self.frames = self.frames.saturating_add(frames);
        note(
            &mut self.shapes,
            Seen { latest: Arc::clone(review), frames, duration_ns },
            have_one_shape,
        );
        for latest in review.advice.iter().cloned() {
            note(&mut self.advice, Seen { latest, frames, duration_ns }, Advice::is_about_the_same);
        }
        for warning in &review.driver_warnings {
            let words = |text: &str| text.replace(char::is_numeric, "");
            if self.warnings.len() < MAX_KINDS
                && !self.warnings.iter().any(|it| words(it) == words(warning))
            {
                self.warnings.push(warning.clone());
            }
        }
        let [old_bytes, new_bytes] =
            [before.as_ref(), Some(review)].map(|it| it.map(|it| it.memory.total_bytes));
        if new_bytes < old_bytes {
            self.rises.clear();
        }
        self.rises
            .retain(|(time_ns, _)| review.time_ns.saturating_sub(*time_ns) < GROWTH_WINDOW_NS);
        let is_new =
            |(time_ns, _): &(u64, u64)| review.time_ns >= time_ns.saturating_add(SECOND_NS);
        if new_bytes > old_bytes && self.rises.back().is_none_or(is_new) {
            self.rises.push_back((review.time_ns, review.memory.total_bytes));
            self.rises.drain(..self.rises.len().saturating_sub(MAX_KINDS));
        }
    }

    /// The latest review of the kind of frame that the run had most of.
    pub fn usual(&self) -> Option<&Review> {
        self.shapes.iter().max_by_key(|it| it.frames).map(|it| &*it.latest)
    }

    pub fn advice(&self) -> Vec<Advice> {
        let recurs =
            |it: &&Seen<Advice>| it.duration_ns >= RECURRING_NS || it.frames > self.frames / 2;
        let mut advice =
            Vec::from_iter(self.advice.iter().filter(recurs).map(|it| it.latest.clone()));
        advice.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
        advice
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub fn growth_bytes_per_s(&self) -> Option<f64> {
        let (first, last) = (self.rises.front()?, self.rises.back()?);
        let (span_ns, still_ns) =
            (last.0 - first.0, self.latest.as_ref()?.time_ns.saturating_sub(last.0));
        (self.rises.len() >= RISES && still_ns < span_ns / 2)
            .then(|| last.1.saturating_sub(first.1) as f64 / to_seconds(span_ns))
    }

    pub fn memory(&self) -> Option<Memory> {
        let latest = self.latest.as_ref()?.memory.clone();
        Some(Memory { growth_bytes_per_s: self.growth_bytes_per_s(), ..latest })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A review each 2 s at 60 FPS, from each one's rules and megabytes.
    fn run(reviews: &[(&[&str], u64)]) -> Reviews {
        let mut all = Reviews::default();
        for (index, (rules, megabytes)) in (0..).zip(reviews) {
            let advice = |rule: &&str| Advice { rule: (*rule).into(), ..Advice::default() };
            all.push(&Arc::new(Review {
                time_ns: index * 2 * SECOND_NS,
                frames: [index * 120 + 2, index * 120 + 6],
                advice: rules.iter().map(advice).collect(),
                memory: Memory { total_bytes: megabytes * 1_000_000, ..Memory::default() },
                ..Review::default()
            }));
        }
        all
    }

    #[test]
    fn advice_counts_if_it_lasts_or_is_true_of_most_of_a_short_run() {
        let rules = |it: Reviews| Vec::from_iter(it.advice().into_iter().map(|it| it.rule));
        assert_eq!(rules(run(&[(&["stall"], 0)])), ["stall"]);
        let mut long = vec![(&[][..], 0); 30];
        (long[0].0, long[5].0, long[9].0, long[10].0) =
            (&["loading"], &["once"], &["scene"], &["scene"]);
        assert_eq!(rules(run(&long)), ["scene"]);
    }

    #[test]
    fn memory_grows_only_while_it_keeps_rising() {
        let growth = |megabytes: &[u64]| {
            run(&Vec::from_iter(megabytes.iter().map(|it| (&[][..], *it)))).growth_bytes_per_s()
        };
        assert_eq!(growth(&[10, 12, 14, 16, 18]), Some(1e6));
        assert_eq!(growth(&[10, 40, 40, 40, 40]), None);
        assert_eq!(growth(&[10, 12, 14, 16, 18, 18, 18, 18]), None);
        assert_eq!(growth(&[10, 12, 14, 9, 12, 14]), None);
    }
}
