//! Which framebuffers the app reads back now and then, too seldom for an explanation to learn of it.

use tilescope_sampler::clock::{MILLISECOND_NS, SECOND_NS};

const MAX_FRAMEBUFFERS: usize = 16;
const REMEMBERED_NS: u64 = 60 * SECOND_NS;
/// Reads that are closer than this are one screenshot.
const BURST_NS: u64 = 100 * MILLISECOND_NS;

/// Each name, with the times of its first and its latest read. The latest is last.
#[derive(Default)]
pub struct Reads(Vec<(u32, u64, u64)>);

impl Reads {
    pub fn note(&mut self, name: u32, now_ns: u64) {
        let known = self.0.iter().position(|it| it.0 == name).map(|index| self.0.remove(index));
        self.0.push((name, known.map_or(now_ns, |it| it.1), now_ns));
        self.0.drain(..self.0.len().saturating_sub(MAX_FRAMEBUFFERS));
    }

    pub fn habitual(&self, now_ns: u64) -> impl Iterator<Item = u32> {
        let is_habit =
            move |it: &&(u32, u64, u64)| it.2 > it.1 + BURST_NS && now_ns < it.2 + REMEMBERED_NS;
        self.0.iter().filter(is_habit).map(|it| it.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_read_makes_a_habit_which_fades() {
        let mut reads = Reads::default();
        [(0, 0), (3, 0), (3, 1), (0, 5 * SECOND_NS)]
            .into_iter()
            .for_each(|it| reads.note(it.0, it.1));
        let at = |seconds| Vec::from_iter(reads.habitual(seconds * SECOND_NS));
        assert_eq!([at(10), at(70)], [vec![0], vec![]]);
    }
}
