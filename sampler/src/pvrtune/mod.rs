//! Sends blocks and marks to PVRTune from the app's own threads, since the vendor's library takes
//! the time inside each call. The session's thread for it says when a server is there.

mod library;

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

pub use library::{Connection, Item, Library};

use crate::clock::{self, MILLISECOND_NS};
use crate::{os, process, warn_once};

pub const MAX_THREADS: u32 = 16;
/// A thread that spends longer in the sends of one window stops the sending, so that a slow server
/// cannot stall the app.
pub const SLOW_SEND_NS: u64 = 20 * MILLISECOND_NS;
pub const WINDOW_NS: u64 = 100 * MILLISECOND_NS;
const FLUSH_INTERVAL_NS: u64 = 10 * MILLISECOND_NS;

pub static LIBRARY: OnceLock<Library> = OnceLock::new();
/// Counts the servers that have gone. A new one must get no end whose begin it has not seen.
pub static DEPARTURES: AtomicU32 = AtomicU32::new(0);
pub static WAS_SLOW: AtomicBool = AtomicBool::new(false);
static IS_FORWARDING: AtomicBool = AtomicBool::new(false);
static FRAME: AtomicU32 = AtomicU32::new(0);
static THREADS: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
pub fn is_forwarding() -> bool {
    IS_FORWARDING.load(Relaxed)
}

pub fn set_forwarding(on: bool) {
    IS_FORWARDING.store(on, Relaxed);
}

pub fn process_name() -> String {
    let name = std::fs::read_to_string("/proc/self/comm").unwrap_or_default();
    format!("{} {}", name.trim_end(), std::process::id())
}

struct Sender {
    connection: Connection,
    /// Blocks whose begin the server has, and not their end.
    open_blocks: u32,
    departures: u32,
    flushed_ns: u64,
    /// Its thread ends frames, each with a flush.
    presents: bool,
    window_start_ns: u64,
    spent_ns: u64,
}

impl Sender {
    fn open() -> Option<Self> {
        if THREADS.fetch_update(Relaxed, Relaxed, |n| (n < MAX_THREADS).then_some(n + 1)).is_err() {
            warn_once!("only {MAX_THREADS} threads send their blocks and marks to PVRTune");
            return None;
        }
        let name = format!("{}: {} {}", process_name(), os::thread_name(), os::thread_id());
        let Some(connection) = LIBRARY.get().and_then(|library| library.connect(&name)) else {
            THREADS.fetch_sub(1, Relaxed);
            return None;
        };
        Some(Self {
            connection,
            open_blocks: 0,
            departures: 0,
            flushed_ns: 0,
            presents: false,
            window_start_ns: 0,
            spent_ns: 0,
        })
    }

    /// Runs one send, and stops the sending if it fails or is slow.
    fn send(&mut self, send: impl FnOnce(&mut Self) -> bool) -> bool {
        let start_ns = clock::now_ns();
        let open_before = self.open_blocks;
        let is_sent = send(self);
        // Only this thread may flush, and after a job it may sleep for long.
        let may_be_last = !self.presents && self.open_blocks <= open_before.min(1);
        if is_sent && (may_be_last || start_ns > self.flushed_ns + FLUSH_INTERVAL_NS) {
            self.connection.flush();
            self.flushed_ns = start_ns;
        }
        if start_ns > self.window_start_ns + WINDOW_NS {
            (self.window_start_ns, self.spent_ns) = (start_ns, 0);
        }
        self.spent_ns += clock::now_ns() - start_ns;
        if !is_sent {
            self.open_blocks = 0;
            set_forwarding(false);
        } else if self.spent_ns > SLOW_SEND_NS {
            WAS_SLOW.store(true, Relaxed);
            set_forwarding(false);
        }
        is_sent
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        THREADS.fetch_sub(1, Relaxed);
    }
}

thread_local! {
    static SENDER: RefCell<Option<Sender>> = const { RefCell::new(None) };
}

fn with_sender(may_open: bool, work: impl FnOnce(&mut Sender) -> bool) -> bool {
    let on_thread = |kept: &RefCell<Option<Sender>>| {
        let mut kept = kept.try_borrow_mut().ok()?;
        if kept.is_none() && may_open {
            *kept = Sender::open();
        }
        let (sender, departures) = (kept.as_mut()?, DEPARTURES.load(Relaxed));
        if std::mem::replace(&mut sender.departures, departures) != departures {
            sender.open_blocks = 0;
        }
        Some(work(sender))
    };
    !process::is_forked_child() && os::unnoticed(|| SENDER.try_with(on_thread)) == Ok(Some(true))
}

/// Returns whether the block needs its [`end`].
#[cold]
pub fn begin(name: &str) -> bool {
    with_sender(true, |sender| {
        sender.send(|sender| {
            sender.open_blocks += 1;
            sender.connection.begin(name, FRAME.load(Relaxed))
        })
    })
}

/// It is sent also after the sending has stopped, or the block would stay open in PVRTune.
#[cold]
pub fn end() {
    with_sender(false, |sender| {
        sender.open_blocks > 0
            && sender.send(|sender| {
                sender.open_blocks -= 1;
                sender.connection.end()
            })
    });
}

#[cold]
pub fn mark(text: &str) {
    with_sender(true, |sender| sender.send(|sender| sender.connection.mark(text)));
}

#[cold]
pub fn end_frame(number: u64) {
    FRAME.store((number as u32).wrapping_add(1), Relaxed);
    with_sender(false, |sender| {
        sender.send(|sender| {
            (sender.presents, sender.flushed_ns) = (true, 0);
            true
        })
    });
}
