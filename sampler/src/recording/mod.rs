//! What the app's threads call. After a thread's first event, and but for a full ring or PVRTune, nothing here
//! locks, only [`define_program`] allocates, and only [`FrameRecorder`] makes system calls.

pub(crate) mod alarm;
mod drain;
mod frame;
mod gate;
mod macros;
mod pool;
mod pulse;
mod ring;
mod wire;

use std::fmt::{self, Write as _};
use std::marker::PhantomData;
use std::sync::atomic::{self as atomics, Ordering::Relaxed};

pub(crate) use drain::{Backlog, Drain};
pub use frame::{FrameRecorder, FrameWork, note_end_of_swap};
pub(crate) use gate::set_sampling;
pub use gate::{
    GATE, has_been_off, is_recording, is_sampling, may_skip_blocks, set_in_trials, set_recording,
};
pub use pool::MAX_THREADS;
use pool::{LOCAL, SPARE_AFTER_FRAME, SPARE_AFTER_OTHERS};
pub(crate) use pulse::{Beat, beats, latest_beat};
pub use wire::is_ascii;
use wire::{MAX_UNIT_BYTES, tag};

use crate::model::{MAX_TEXT_BYTES, Program, RenderTarget, SpanKind};
use crate::pvrtune;

/// A timing block that ends when it is dropped. [`block!`](crate::block) is the usual way to one.
#[must_use = "the block ends when this is dropped"]
#[derive(Debug)]
pub struct Block {
    open: bool,
    /// A block ends on the thread where it began.
    not_send: PhantomData<*const ()>,
}

impl Block {
    /// Begins a block. The name is copied.
    #[inline(always)]
    pub fn begin(name: &str) -> Self {
        let open = is_recording();
        if open {
            begin_block(name);
        }
        Self { open, not_send: PhantomData }
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn begin_formatted(name: fmt::Arguments<'_>) -> Self {
        with_text(name, begin_block);
        Self { open: true, not_send: PhantomData }
    }
}

impl Drop for Block {
    #[inline(always)]
    fn drop(&mut self) {
        if self.open {
            end_block();
        }
    }
}

/// For a caller with no guard, who has seen [`is_recording`] and must call [`end_block`].
#[inline]
pub fn begin_block(name: &str) {
    LOCAL.with(|local| local.begin(name));
}

/// Takes the place of [`begin_block`] for a block that is not recorded, but will be ended.
#[inline]
pub fn skip_block() {
    LOCAL.with(pool::Local::skip);
}

/// [`begin_block`] for C, whose header calls [`end_block`] only if the [`GATE`] says so.
#[inline]
pub fn begin_gated_block(name: &str) {
    LOCAL.with(|local| {
        local.hold_gate();
        local.begin(name);
    });
}

/// [`skip_block`] for C. An outermost block is not counted while recording is switched off. So the
/// header can skip blocks whenever no thread has one open, and the nesting stays right.
pub fn skip_gated_block() {
    LOCAL.with(|local| {
        if local.is_outside_blocks() && is_sampling() && !is_recording() {
            local.let_gate_go();
        } else {
            local.hold_gate();
            local.skip();
        }
    });
}

/// Ends the innermost block. Returns false if there is none.
#[inline]
pub fn end_block() -> bool {
    LOCAL.with(pool::Local::end)
}

fn record(tag: u8, words: &[u64], text: &str) {
    if is_recording() {
        LOCAL.with(|local| local.record(tag, words, text, SPARE_AFTER_OTHERS));
    }
}

pub fn counter(name: &str, value: f64, unit: &str) {
    let mut words = [value.to_bits(), 0, 0];
    let mut next = 1;
    wire::put_text(wire::clip(unit, MAX_UNIT_BYTES).as_bytes(), |word| {
        words[next] = word;
        next += 1;
    });
    record(tag::COUNTER, &words, name);
}

pub fn mark(text: &str) {
    record(tag::MARK, &[], text);
    if pvrtune::is_forwarding() && is_recording() {
        pvrtune::mark(wire::clip(text, MAX_TEXT_BYTES));
    }
}

/// Returns a number by which the sampler will know the thread's innermost block, or 0 for none.
pub fn note_block() -> u32 {
    static LAST_NOTE: atomics::AtomicU32 = atomics::AtomicU32::new(0);
    if !LOCAL.with(pool::Local::is_in_a_block) {
        return 0;
    }
    let note = LAST_NOTE.fetch_add(1, Relaxed).wrapping_add(1);
    record(tag::NOTE, &[note.into()], "");
    note
}

/// One GL call, or several merged draws. The other fields are as in [`crate::model::Span`].
#[derive(Clone, Copy, Debug, Default)]
pub struct DriverCall {
    pub name: &'static str,
    pub kind: SpanKind,
    /// From [`crate::clock::ticks`].
    pub start_ticks: u64,
    pub end_ticks: u64,
    pub target: u32,
    pub program: u32,
    pub count: u32,
}

pub fn driver_call(call: &DriverCall) {
    let details = [wire::pair(call.target, call.program), wire::pair(call.count, call.kind as u32)];
    record(tag::CALL, &[call.start_ticks, call.end_ticks, details[0], details[1]], call.name);
}

/// A span of this thread's whose times are already on our clock, such as a GPU block.
pub fn timed_span(kind: SpanKind, name: &str, start_ns: u64, end_ns: u64, depth: u8) {
    record(tag::TIMED_SPAN, &[start_ns, end_ns, wire::pair(kind as u32, depth.into())], name);
}

/// Books CPU time that this thread spent inside a software renderer's draw calls.
pub fn tiler_time(cpu_ns: u64) {
    if is_sampling() {
        LOCAL.with(|local| local.record(tag::TILER_TIME, &[cpu_ns], "", SPARE_AFTER_FRAME));
    }
}

/// Returns false if the sampler cannot take it now.
pub fn define_render_target(it: &RenderTarget) -> bool {
    let words = [wire::pair(it.id, it.framebuffer), wire::pair(it.width_px, it.height_px)];
    is_sampling() && LOCAL.with(|local| local.offer(tag::RENDER_TARGET, &words, &it.format))
}

/// Returns false if the sampler cannot take it now.
pub fn define_program(program: &Program) -> bool {
    is_sampling()
        && LOCAL.with(|local| local.offer(tag::PROGRAM, &wire::program_words(program), ""))
}

/// Formats `text` on the stack, unless it is a plain literal.
#[inline(always)]
pub fn with_text(text: fmt::Arguments<'_>, use_text: impl FnOnce(&str)) {
    match text.as_str() {
        Some(literal) => use_text(literal),
        None => {
            let mut buffer = StackText { bytes: [0; MAX_TEXT_BYTES], length: 0 };
            // The only error is that the text was cut.
            let _ = buffer.write_fmt(text);
            use_text(str::from_utf8(&buffer.bytes[..buffer.length]).unwrap_or_default());
        }
    }
}

struct StackText {
    bytes: [u8; MAX_TEXT_BYTES],
    length: usize,
}

impl fmt::Write for StackText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let kept = wire::clip(text, MAX_TEXT_BYTES - self.length);
        self.bytes[self.length..][..kept.len()].copy_from_slice(kept.as_bytes());
        self.length += kept.len();
        if kept.len() == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}
