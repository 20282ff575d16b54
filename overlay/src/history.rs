//! The recent past, within a fixed number of bytes. The panels draw from this alone.

use std::collections::VecDeque;

use tilescope_sampler::analysis::{Analysis, SeriesStore};
use tilescope_sampler::model::{Batch, Event, Frame, Mark};

const MAX_BYTES: usize = 2 << 20;
/// A mark or an event with the longest text.
const NOTE_BYTES: usize = 256;

#[derive(Default)]
pub(crate) struct History {
    pub analysis: Analysis,
    /// Nothing that ended before this is kept.
    pub start_ns: u64,
    pub frames: VecDeque<Frame>,
    pub marks: VecDeque<Mark>,
    pub events: VecDeque<Event>,
    pub series: SeriesStore,
}

impl History {
    pub fn push(&mut self, batch: &Batch) {
        if self.analysis.now_ns == 0 {
            self.start_ns = batch.start_ns;
        }
        self.analysis.push(batch);
        self.frames.extend(&batch.frames);
        self.marks.extend(batch.marks.iter().cloned());
        self.events.extend(batch.events.iter().cloned());
        batch.samples.iter().for_each(|sample| self.series.push(*sample));
        while self.size_bytes() > MAX_BYTES && self.start_ns < self.now_ns() {
            self.forget_before(self.start_ns + (self.now_ns() - self.start_ns).div_ceil(8));
        }
    }

    pub fn now_ns(&self) -> u64 {
        self.analysis.now_ns
    }

    fn size_bytes(&self) -> usize {
        self.frames.len() * size_of::<Frame>()
            + (self.marks.len() + self.events.len()) * NOTE_BYTES
            + self.series.size_bytes()
    }

    fn forget_before(&mut self, start_ns: u64) {
        self.start_ns = start_ns;
        self.frames.drain(..self.frames.partition_point(|frame| frame.end_ns <= start_ns));
        self.marks.retain(|mark| mark.time_ns > start_ns);
        self.events.retain(|event| event.end_ns > start_ns);
        self.series.forget_before(start_ns, &self.analysis.catalog);
    }

    pub fn frames_since(&self, start_ns: u64) -> impl Iterator<Item = &Frame> {
        self.frames.range(self.frames.partition_point(|frame| frame.end_ns < start_ns)..)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_data_makes_room_for_the_newest() {
        let mut history = History::default();
        for index in 0..200 {
            let (start_ns, end_ns) = (index * 1000, (index + 1) * 1000);
            let frames = (start_ns + 1..=end_ns).map(|end_ns| Frame { end_ns, ..Frame::default() });
            history.push(&Batch { start_ns, end_ns, frames: frames.collect(), ..Batch::default() });
            assert!(history.size_bytes() <= MAX_BYTES);
        }
        assert!(history.size_bytes() > MAX_BYTES / 2);
        assert_eq!(history.frames.back().unwrap().end_ns, 200_000);
    }
}
