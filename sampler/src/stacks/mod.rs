//! Looks at the thread behind a late frame, from a thread of ours. It never stops or wakes a thread
//! of the app's, and takes none of the loader's locks.

mod calls;
mod habits;
mod inspector;
mod memory;
mod names;
mod partner;
mod task;
mod watcher;

#[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_os = "linux"))]
mod unwinding;
#[cfg(not(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_os = "linux")))]
#[path = "no_unwinding.rs"]
mod unwinding;

use std::sync::{Arc, mpsc};

use crossbeam_channel::Receiver;
pub use names::demangle;

use crate::builder::BatchBuilder;
use crate::model::{Definition, Location, STACKS_SOURCE as SOURCE, SourceState, ThreadSample};
use crate::settings::Stacks;
use crate::{diagnostics, os};

/// Ten seconds of one thread that is always late.
const MAX_UNREAD: usize = 4096;

/// A thread's registers and the top of its stack. They are never stored.
#[derive(Default)]
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(dead_code))]
#[cfg_attr(target_os = "android", allow(dead_code))]
struct Snapshot {
    pc: u64,
    sp: u64,
    /// The frame pointer and the link register. The kernel does not give them for a sleeping thread.
    others: Option<[u64; 2]>,
    bytes: Vec<u8>,
}

#[derive(Clone)]
struct StackFrame {
    location: Location,
    /// The stack pointer before the function was called. With the function, it tells one place in
    /// a thread's work from another.
    base: u64,
}

#[derive(Clone, Default)]
struct Unwound {
    frames: Vec<StackFrame>,
    is_guessed: bool,
}

enum News {
    Sample(ThreadSample),
    State(SourceState),
}

/// The sampler's end. Dropping it stops the thread.
pub(crate) struct Watcher {
    /// The standard library's, which does not spin before each of the thread's many short sleeps.
    /// `None` only wakes it.
    modes: mpsc::Sender<Option<Stacks>>,
    news: Receiver<News>,
}

impl Watcher {
    pub fn start(mode: Stacks) -> Self {
        let (modes, inbox) = mpsc::channel();
        let (outbox, news) = crossbeam_channel::unbounded();
        let tell = move |news| {
            if outbox.len() < MAX_UNREAD {
                let _ = outbox.send(news);
            }
        };
        if let Err(error) = os::spawn("ts-stacks", move || watcher::run(mode, &inbox, tell)) {
            diagnostics::warn(format_args!("cannot watch for late frames: {error}"));
        }
        Self { modes, news }
    }

    pub fn set_mode(&self, mode: Stacks) {
        let _ = self.modes.send(Some(mode));
    }

    /// Ends the long sleep that it takes during a rest.
    pub fn rouse(&self) {
        let _ = self.modes.send(None);
    }

    pub fn collect(&self, builder: &mut BatchBuilder) {
        for news in self.news.try_iter() {
            match news {
                News::Sample(sample) => builder.thread_sample(sample),
                News::State(state) => builder.define(Definition::Source(state)),
            }
        }
    }

    /// Waits until the thread has taken away any signal handler of its own.
    pub fn stop(self, patience: std::time::Duration) {
        drop(self.modes);
        let deadline = std::time::Instant::now() + patience;
        while self.news.recv_deadline(deadline).is_ok() {}
    }
}

impl Unwound {
    fn stack(&self) -> Arc<[Location]> {
        self.frames.iter().map(|frame| frame.location.clone()).collect()
    }

    /// From the innermost frame that is not the runtime's, outward.
    fn callers(&self) -> impl Iterator<Item = &StackFrame> {
        self.frames.iter().filter(|frame| !frame.location.function.is_runtime())
    }

    fn has_name_with(&self, words: &[&str]) -> bool {
        let mut names = self.frames.iter().map(|frame| &frame.location.function.name);
        names.any(|name| words.iter().any(|word| name.contains(word)))
    }
}
