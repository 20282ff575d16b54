//! The way of every hooked call: decode, rewrite, call, observe.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tilescope_sampler::{diagnostics, process};

static IS_OFF: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Where on the stack the thread's outermost hooked call is, or 0.
    static OUTERMOST: Cell<usize> = const { Cell::new(0) };
    /// The same while that call is a swap, or 0.
    static OPEN_SWAP: Cell<usize> = const { Cell::new(0) };
    static HAS_JUMPED: Cell<bool> = const { Cell::new(false) };
}

/// From now on, hooks only pass their calls on.
pub fn turn_off() {
    IS_OFF.store(true, Relaxed);
}

#[inline]
pub(crate) fn is_on() -> bool {
    !IS_OFF.load(Relaxed) && !process::is_forked_child()
}

/// The thread is in a hooked call. Further ones come from the driver, from a layer under it or
/// from ourselves, and are not the app's.
struct Inside;

impl Inside {
    /// A `longjmp` out of a debug callback skips the drop. A later call that is no deeper in the
    /// stack shows that the one before is over.
    #[inline(always)]
    fn enter() -> Option<Self> {
        let marker = 0u8;
        let (here, outermost) = ((&raw const marker).addr(), OUTERMOST.get());
        if !is_on() || here < outermost {
            return None;
        }
        if outermost != 0 {
            HAS_JUMPED.set(true);
        }
        OUTERMOST.set(here);
        Some(Self)
    }
}

/// A frame ends inside no hooked call but a swap. So any other that seems to go on was left by a
/// jump, however deep in the stack the calls since have been.
pub(crate) fn expect_end_of_frame() {
    if ![0, OPEN_SWAP.get()].contains(&OUTERMOST.get()) {
        OUTERMOST.set(0);
        HAS_JUMPED.set(true);
    }
}

pub(crate) fn note_swap() {
    OPEN_SWAP.set(OUTERMOST.get());
}

/// Another call may later stand at the same place on the stack, and must not pass for the swap.
pub(crate) fn note_end_of_swap() {
    OPEN_SWAP.set(0);
}

/// Whether calls since the last time may have been taken for a driver's own.
pub(crate) fn take_jump() -> bool {
    HAS_JUMPED.take()
}

impl Drop for Inside {
    #[inline(always)]
    fn drop(&mut self) {
        OUTERMOST.set(0);
    }
}

/// Takes one call of the app's through the stages.
///
/// - `decode` says what the arguments mean.
/// - `rewrite` does what must come before the call, and gives the arguments to use.
/// - `call` is the driver. It runs exactly once, and its exceptions pass through to the app.
/// - `observe` follows what the call did, and gives the result for the app.
///
/// After a panic in one of ours, the driver gets the app's arguments and the app the driver's result.
#[inline(always)]
pub fn run<Arguments: Copy, Meaning, Returned: Copy>(
    arguments: Arguments,
    decode: impl FnOnce(Arguments) -> Meaning,
    rewrite: impl FnOnce(&mut Meaning, Arguments) -> Arguments,
    call: impl FnOnce(Arguments) -> Returned,
    observe: impl FnOnce(Meaning, Returned) -> Returned,
) -> Returned {
    let inside = Inside::enter();
    let prepare = || {
        plant("decode");
        let mut meaning = decode(arguments);
        let rewritten = rewrite(&mut meaning, arguments);
        plant("rewrite");
        (meaning, rewritten)
    };
    let prepared = if inside.is_some() { contain(prepare) } else { None };
    let returned = call(prepared.as_ref().map_or(arguments, |(_, rewritten)| *rewritten));
    let Some((meaning, _)) = prepared else { return returned };
    let finish = || {
        plant("observe");
        observe(meaning, returned)
    };
    contain(finish).unwrap_or(returned)
}

#[inline(always)]
fn contain<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(report).ok()
}

#[cold]
fn report(panic: Box<dyn std::any::Any + Send>) {
    if !IS_OFF.swap(true, Relaxed) {
        diagnostics::report_fault("the watching of GL calls", &*panic);
    }
}

// Cargo gives the benchmarks the features of the tests.
#[cfg(not(all(feature = "planted-panics", debug_assertions)))]
#[inline(always)]
fn plant(_: &str) {}

#[cfg(all(feature = "planted-panics", debug_assertions))]
fn plant(stage: &str) {
    use std::sync::LazyLock;
    use std::sync::atomic::AtomicU32;

    static PLANTED: LazyLock<Option<(String, AtomicU32)>> = LazyLock::new(|| {
        let plan = std::env::var("TILESCOPE_PLANTED_PANIC").ok()?;
        let (stage, count) = plan.split_once(':')?;
        Some((stage.into(), AtomicU32::new(count.parse().ok()?)))
    });
    let left = PLANTED.as_ref().filter(|(planted, _)| planted == stage).map(|(_, left)| left);
    assert!(left.is_none_or(|left| left.fetch_sub(1, Relaxed) != 1), "planted in {stage}");
}
