//! What the sampler produces. Every time is in nanoseconds on [`crate::clock`].

mod batch;
mod catalog;
mod code;
mod counter;
mod definition;
mod explanation;
mod frame;
mod report;
mod request;
mod review;
mod span;
mod thread_sample;
mod tunable;

pub use batch::{Batch, Event, EventKind, Mark, Sample};
pub use catalog::{Catalog, MAX_GL_OBJECTS, MAX_NAMES, MAX_TUNABLES};
pub(crate) use catalog::{MAX_COUNTERS, TOO_MANY_NAMES, Table};
pub use code::{Function, Location, Module, Stack};
pub use counter::{Counter, CounterInfo, Engine, Role, Text};
pub use definition::{Definition, Device, Origin, Program, RenderTarget, SourceState};
pub(crate) use explanation::target_title;
pub use explanation::{Experiment, Explanation, PassCost, ProgramCost, Status};
pub use frame::{Frame, Partial};
pub use report::Report;
pub(crate) use report::{DeviceWork, Reading, Value};
pub use request::Request;
pub use review::{
    Advice, Allocation, Memory, Pass, ProgramInUse, Review, ShaderStatistics, Traffic,
};
pub use span::{Span, SpanKind};
pub use thread_sample::{Activity, ThreadSample};
pub use tunable::TunableValue;

pub(crate) type CounterId = u32;
pub type DeviceId = u8;
pub type NameId = u32;

/// Longer names and marks are cut.
pub const MAX_TEXT_BYTES: usize = 200;

/// Deeper blocks are lost. A thread keeps one bit for each open block.
pub const MAX_DEPTH: u32 = u64::BITS;

/// The `pid` of a figure that is about the whole device or machine.
pub const WHOLE: u32 = 0;

/// The source whose state says which stacks can be had.
pub(crate) const STACKS_SOURCE: &str = "stacks";
