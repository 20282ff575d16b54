use super::{CounterId, Definition, Frame, Span, ThreadSample};

/// Everything that was learnt in one period. A span or sample may have begun before it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    pub start_ns: u64,
    pub end_ns: u64,
    /// New or changed definitions. They apply before anything else in the batch.
    pub definitions: Vec<Definition>,
    pub samples: Vec<Sample>,
    pub frames: Vec<Frame>,
    /// One thread's spans are in the order in which they ended, so children precede parents.
    pub spans: Vec<Span>,
    pub marks: Vec<Mark>,
    pub events: Vec<Event>,
    /// In the order in which they were taken.
    pub thread_samples: Vec<ThreadSample>,
}

impl Batch {
    /// What tells one run from another, if this batch defines its origin, as a stream's first does.
    pub fn run(&self) -> Option<u64> {
        self.definitions.iter().rev().find_map(|definition| match definition {
            Definition::Origin(origin) => Some(origin.start_unix_ns),
            _ => None,
        })
    }

    /// Roughly how much memory the batch holds.
    pub fn size_bytes(&self) -> usize {
        let mark_text: usize = self.marks.iter().map(|mark| mark.text.len()).sum();
        let event_text: usize = self.events.iter().map(|event| event.text.len()).sum();
        size_of::<Self>()
            + self.definitions.iter().map(Definition::size_bytes).sum::<usize>()
            + size_of_val(&self.samples[..])
            + size_of_val(&self.frames[..])
            + size_of_val(&self.spans[..])
            + size_of_val(&self.marks[..])
            + size_of_val(&self.events[..])
            + self.thread_samples.iter().map(ThreadSample::size_bytes).sum::<usize>()
            + mark_text
            + event_text
    }
}

/// One counter's value over a window. A `mean` of NaN is a gap; the counter says why.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub counter: CounterId,
    /// The process that the value is about, or [`super::WHOLE`].
    pub pid: u32,
    pub start_ns: u64,
    pub end_ns: u64,
    pub mean: f64,
    pub min: f64,
    pub max: f64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub time_ns: u64,
    /// 0 for a mark that no thread of the app made.
    pub tid: u32,
    pub text: String,
}

/// The numbers are stored, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum EventKind {
    /// Something was lost; the text says what, and how to lose less.
    DataLoss = 0,
    CounterGroupChange = 1,
    /// The hardware's list of counters changed.
    CounterReorder = 2,
    PowerOff = 3,
    /// The window of the live frame statistics starts again.
    StatisticsReset = 4,
    /// A frame has not ended for a long time; the text says where it is stuck.
    Freeze = 5,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub kind: EventKind,
    pub start_ns: u64,
    pub end_ns: u64,
    /// For data loss, how many items were lost.
    pub count: u64,
    pub text: String,
}

impl Event {
    /// Ends the text of one whose length is measured, and whose place in its period is not.
    pub const GUESSED_PLACE: &str = ", for this long at about this time";

    pub fn instant(kind: EventKind, time_ns: u64, text: impl Into<String>) -> Self {
        Self { kind, start_ns: time_ns, end_ns: time_ns, count: 0, text: text.into() }
    }

    pub fn data_loss(start_ns: u64, end_ns: u64, count: u64, text: impl Into<String>) -> Self {
        Self { kind: EventKind::DataLoss, start_ns, end_ns, count, text: text.into() }
    }
}
