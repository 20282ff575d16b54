//! The part of a capture that `--from` and `--to` choose.

use tilescope_sampler::model::{Batch, Definition};

#[derive(Clone)]
pub enum Point {
    /// From the start of the capture.
    OffsetNs(u64),
    Mark(String),
}

impl Point {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        const VALID: &str = "use a number of seconds, such as 2.5, or the text of a mark";
        let text = text.trim();
        match (text.strip_prefix("mark:"), text.parse::<f64>()) {
            (Some(mark), _) => Ok(Self::Mark(mark.trim().into())),
            (_, Ok(seconds @ 0.0..1e10)) => Ok(Self::OffsetNs((seconds * 1e9).round() as u64)),
            (_, Err(_)) if !text.is_empty() => Ok(Self::Mark(text.into())),
            _ => Err(VALID),
        }
    }
}

/// On the capture's clock. It includes its end and not its start, so that ranges which meet share
/// no instant.
#[derive(Clone, Copy, Default)]
pub struct Range {
    /// The start of the capture.
    pub zero_ns: u64,
    pub after_ns: Option<u64>,
    pub until_ns: Option<u64>,
    /// A mark often ends a long frame or block of loading, which must then be left out.
    pub starts_at_mark: bool,
}

impl Range {
    pub fn contains(&self, time_ns: u64) -> bool {
        self.overlaps(time_ns, time_ns)
    }

    pub fn overlaps(&self, start_ns: u64, end_ns: u64) -> bool {
        self.after_ns.is_none_or(|after_ns| end_ns > after_ns)
            && self.until_ns.is_none_or(|until_ns| start_ns < until_ns || end_ns <= until_ns)
    }

    pub fn trim(&self, batch: &mut Batch) {
        let may_start = |start_ns| !self.starts_at_mark || Some(start_ns) > self.after_ns;
        batch.samples.retain(|sample| self.contains(sample.end_ns));
        batch.frames.retain(|frame| self.contains(frame.end_ns) && may_start(frame.start_ns()));
        batch.thread_samples.retain(|sample| self.contains(sample.end_ns));
        batch.marks.retain(|mark| self.contains(mark.time_ns));
        batch.spans.retain(|it| self.overlaps(it.start_ns, it.end_ns) && may_start(it.start_ns));
        batch.events.retain(|event| self.overlaps(event.start_ns, event.end_ns));
        batch.definitions.retain(|definition| match definition {
            Definition::Review(review) => self.contains(review.time_ns),
            _ => true,
        });
    }
}
