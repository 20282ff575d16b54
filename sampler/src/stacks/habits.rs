//! Where a thread is in frames that are on time. That tells its event loop from a request, though
//! both sleep in `poll`.

use std::collections::VecDeque;

use super::calls::Wait;
use super::{StackFrame, Unwound};
use crate::model::Function;

const KEPT_PLACES: usize = 32;

/// Libraries that poll only for their event loop, or in a call that is named as below.
const LOOP_FILES: &[&str] = &[
    "libQt5Core",
    "libQt6Core",
    "libSDL",
    "libecore",
    "libev.",
    "libevent",
    "libglfw",
    "libglib-",
    "libglut",
    "libuv.",
    "libwayland-client",
    "libwayland-server",
];
const REQUEST_NAMES: &[&str] = &["_sync", "::waitFor", "roundtrip", "wait_for_reply"];
/// For toolkits that are linked in, and for loops that never sleep while they draw.
const LOOP_WORDS: &[&str] = &["event", "idle", "input", "loop"];

/// A sleeping thread's place in its work.
#[derive(Clone)]
pub struct Place {
    pub wait: Wait,
    pub unwound: Unwound,
}

/// A function, and how deep in the stack it was called.
type Call = (u64, u64);

fn call_of(frame: &StackFrame) -> Call {
    (frame.location.function.offset, frame.base)
}

#[derive(PartialEq)]
struct Habit {
    /// Innermost first, without the runtime's.
    calls: Vec<Call>,
    sp: u64,
    is_poll: bool,
}

impl Place {
    pub fn is_in_driver(&self) -> bool {
        self.unwound.frames.iter().any(|frame| frame.location.function.module.is_driver())
    }

    fn habit(&self) -> Habit {
        let is_poll = self.wait.is_poll() && !self.is_in_driver();
        Habit { calls: self.unwound.callers().map(call_of).collect(), sp: self.wait.sp, is_poll }
    }

    /// The function that makes the call.
    fn caller(&self) -> Option<&Function> {
        self.unwound.callers().next().map(|frame| &*frame.location.function)
    }
}

#[derive(Default)]
pub struct Habits(VecDeque<Habit>);

impl Habits {
    pub fn learn(&mut self, place: &Place) {
        self.0.truncate(KEPT_PLACES - 1);
        self.0.push_front(place.habit());
    }

    pub fn include(&self, place: &Place) -> bool {
        self.0.contains(&place.habit())
    }

    /// `draws` says that the thread has a part in each frame, so that its outermost function is a loop.
    pub fn is_event_loop(&self, place: &Place, draws: bool) -> bool {
        let (wait, own) = (&place.wait, place.habit());
        let may_poll =
            wait.is_poll() || wait.is_restarted() && place.unwound.has_name_with(&["poll"]);
        if !may_poll || place.unwound.has_name_with(REQUEST_NAMES) {
            return false;
        }
        if place.caller().is_some_and(|it| it.module.is_one_of(LOOP_FILES))
            || place.unwound.has_name_with(&["xcb_wait_for_event"])
        {
            return true;
        }
        // A request is made from inside the loop, so its poll is deeper in the stack.
        if self.0.iter().any(|it| it.is_poll && it.sp > own.sp && it.calls != own.calls) {
            return false;
        }
        let name = place.caller().map(|it| it.name.to_ascii_lowercase()).unwrap_or_default();
        if LOOP_WORDS.iter().any(|word| name.contains(word)) && !self.0.iter().any(|it| it.is_poll)
        {
            return true;
        }
        // A poll that returns at once is never seen, but the function that calls it is.
        match own.calls[..] {
            [] | [_] if draws => true,
            [caller, ..] if draws => self.0.iter().any(|it| it.calls.contains(&caller)),
            _ => self.0.contains(&own),
        }
    }
}
