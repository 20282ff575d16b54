//! Where a thread is in frames that are on time. That tells its event loop from a request, though
//! both sleep in `poll`.

use std::collections::VecDeque;

use super::calls::{Kind, Wait};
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
/// For toolkits that are linked in, and for loops that never sleep while they draw. A name needs a
/// word from each list of one pair.
const LOOP_WORDS: [[&[&str]; 2]; 2] = [
    [&["event", "input"], &["dispatch", "handle", "next", "poll", "process", "pump", "wait"]],
    [&["idle", "loop"], &[""]],
];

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
    /// `None` inside the driver.
    kind: Option<Kind>,
}

impl Place {
    pub fn is_in_driver(&self) -> bool {
        self.unwound.frames.iter().any(|frame| frame.location.function.module.is_driver())
    }

    fn habit(&self) -> Habit {
        let kind = if self.may_poll() { Kind::Poll } else { self.wait.kind() };
        let kind = (!self.is_in_driver()).then_some(kind);
        Habit { calls: self.unwound.callers().map(call_of).collect(), sp: self.wait.sp, kind }
    }

    fn may_poll(&self) -> bool {
        self.wait.is_poll() || self.wait.is_restarted() && self.unwound.has_name_with(&["poll"])
    }

    /// The function that makes the call.
    pub fn caller(&self) -> Option<&Function> {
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
        if !place.may_poll() || place.unwound.has_name_with(REQUEST_NAMES) {
            return false;
        }
        place.caller().is_some_and(|it| it.module.is_one_of(LOOP_FILES))
            || place.unwound.has_name_with(&["xcb_wait_for_event"])
            || if draws { self.is_in_own_loop(place) } else { self.include(place) }
    }

    /// Whether a thread that draws waits here between its frames, and not for something within one.
    pub fn is_in_own_loop(&self, place: &Place) -> bool {
        let own = place.habit();
        let mut alike = self.0.iter().filter(|it| it.kind == own.kind);
        // A request is made from inside the loop, so its wait is deeper in the stack.
        if alike.clone().any(|it| it.sp > own.sp && it.calls != own.calls)
            || place.unwound.has_name_with(&["__future_base", "__atomic_futex"])
        {
            return false;
        }
        let name = place.caller().map(|it| it.name.to_ascii_lowercase()).unwrap_or_default();
        let has_loops_name = LOOP_WORDS
            .iter()
            .any(|pair| pair.iter().all(|words| words.iter().any(|word| name.contains(word))));
        match own.calls[..] {
            [] | [_] => true,
            _ if has_loops_name && alike.next().is_none() => true,
            // A wait that returns at once is never seen, but the function that makes it is.
            [caller, ..] => self.0.iter().any(|it| it.calls.contains(&caller)),
        }
    }
}
