use super::{CounterId, Definition, DeviceId, Engine, NameId};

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

/// One presented frame, from the previous present on its surface to this one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub surface: u32,
    pub tid: u32,
    /// Counts from 1 on each surface.
    pub number: u64,
    pub end_ns: u64,
    /// 0 for a surface's first frame, which has no start.
    pub duration_ns: u64,
    /// The thread's CPU time. 0 if the previous frame came from another thread; the next three
    /// fields are then unknown too.
    pub cpu_ns: u64,
    pub sleeps: u32,
    pub preemptions: u32,
    pub major_faults: u32,
    /// Time inside the overlay's two calls.
    pub overlay_ns: u32,
    /// This and the next two are counted only where GL calls are hooked.
    pub draws: u32,
    pub vertices: u64,
    pub upload_bytes: u64,
}

impl Frame {
    pub fn start_ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.duration_ns)
    }
}

/// What a [`Span`] stands for. The numbers are stored, so they never change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum SpanKind {
    /// A timing block of the app's.
    #[default]
    Block = 0,
    /// One or more draw calls to one target.
    Draw = 1,
    /// A program's first draw, where drivers finish compiling it.
    FirstDraw = 2,
    Swap = 3,
    BindFramebuffer = 4,
    Upload = 5,
    ReadBack = 6,
    Compile = 7,
    /// A finish or a wait for a fence.
    Wait = 8,
    CreateFence = 9,
    /// GPU time between two points that the app named.
    GpuBlock = 10,
    /// An engine executing a task.
    Task = 11,
    /// A renderer task forced by a full parameter buffer (SPM).
    PartialRender = 12,
    /// A task waiting for its engine.
    Queued = 13,
    /// The kernel taking a task; an instant.
    Enqueue = 14,
    /// A kernel fence being signalled; an instant.
    FenceSignal = 15,
}

impl SpanKind {
    const ALL: [Self; 16] = [
        Self::Block,
        Self::Draw,
        Self::FirstDraw,
        Self::Swap,
        Self::BindFramebuffer,
        Self::Upload,
        Self::ReadBack,
        Self::Compile,
        Self::Wait,
        Self::CreateFence,
        Self::GpuBlock,
        Self::Task,
        Self::PartialRender,
        Self::Queued,
        Self::Enqueue,
        Self::FenceSignal,
    ];

    pub fn from_number(number: u8) -> Option<Self> {
        Self::ALL.get(usize::from(number)).copied()
    }

    pub fn is_driver_call(self) -> bool {
        (Self::Draw..=Self::CreateFence).contains(&self)
    }

    /// Whether a source reported it about a device, so that its `owner` is a process.
    pub fn is_device_work(self) -> bool {
        self >= Self::Task
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start_ns: u64,
    pub end_ns: u64,
    pub name: NameId,
    /// A process for device work (0 if unknown), else a thread.
    pub owner: u32,
    /// The [`super::RenderTarget`] of a draw, or 0.
    pub target: u32,
    /// The [`super::Program`] of a draw, or 0.
    pub program: u32,
    /// How many calls were merged into a draw, or the bytes of an upload or read-back.
    pub count: u32,
    pub kind: SpanKind,
    /// How many blocks enclose a block.
    pub depth: u8,
    /// This and `engine` mean something for device work only.
    pub device: DeviceId,
    pub engine: Engine,
}

impl Span {
    pub fn duration_ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.start_ns)
    }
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
    pub fn instant(kind: EventKind, time_ns: u64, text: impl Into<String>) -> Self {
        Self { kind, start_ns: time_ns, end_ns: time_ns, count: 0, text: text.into() }
    }

    pub fn data_loss(start_ns: u64, end_ns: u64, count: u64, text: impl Into<String>) -> Self {
        Self { kind: EventKind::DataLoss, start_ns, end_ns, count, text: text.into() }
    }
}
