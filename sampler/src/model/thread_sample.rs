use std::sync::Arc;

use super::Stack;

/// What a thread was doing. The numbers are stored, so they never change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Activity {
    /// On a core, or waiting for one.
    #[default]
    Running = 0,
    /// Asleep in the app's event loop.
    Resting = 1,
    /// Asleep for a time of its own choosing.
    Sleeping = 2,
    /// Asleep in a read, a request or a page fault.
    Blocked = 3,
    /// Waiting for a thread that cannot be told.
    Locked = 4,
    /// Asleep inside the GL driver.
    InDriver = 5,
    /// The same, until the display takes a frame.
    AwaitingDisplay = 6,
}

impl Activity {
    pub(crate) const ALL: [Self; 7] = [
        Self::Running,
        Self::Resting,
        Self::Sleeping,
        Self::Blocked,
        Self::Locked,
        Self::InDriver,
        Self::AwaitingDisplay,
    ];

    pub fn key(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Resting => "resting",
            Self::Sleeping => "sleeping",
            Self::Blocked => "blocked",
            Self::Locked => "locked",
            Self::InDriver => "in_driver",
            Self::AwaitingDisplay => "awaiting_display",
        }
    }

    pub(crate) fn is_in_driver(self) -> bool {
        matches!(self, Self::InDriver | Self::AwaitingDisplay)
    }
}

/// One look at a thread that presents or, if that waits for another, at the other.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ThreadSample {
    /// The part of a late frame that it stands for. A spot check, which comes at a random moment of
    /// any frame, has no length and no stack.
    pub start_ns: u64,
    pub end_ns: u64,
    pub presenter: u32,
    pub tid: u32,
    pub thread_name: Arc<str>,
    pub activity: Activity,
    /// The thread's CPU time in that part.
    pub cpu_ns: u64,
    /// This and the next are empty where there is none.
    pub system_call: Arc<str>,
    pub file: Arc<str>,
    pub stack: Stack,
    /// Whether some of the stack was found by a search, and not by the unwind tables.
    pub is_guessed: bool,
    /// The presenter's stack, if it is another thread.
    pub waiting_stack: Stack,
}

impl ThreadSample {
    pub fn duration_ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.start_ns)
    }

    pub fn is_spot_check(&self) -> bool {
        self.duration_ns() == 0
    }

    pub(crate) fn is_of_another_thread(&self) -> bool {
        self.tid != self.presenter
    }

    pub(crate) fn size_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.stack) + size_of_val(&*self.waiting_stack)
    }
}
