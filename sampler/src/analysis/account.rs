//! Where a frame's time goes.

use std::fmt;

use serde::Serialize;

/// Where the render thread's time goes in a mean frame, in milliseconds. The parts add up to
/// `frame`. One that cannot be measured is `None`, and its time is in another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Account {
    /// The whole frame. Frames that follow a rest are left out.
    pub frame: f64,
    /// Running the app's code. Where GL calls are not timed, it includes the driver's.
    pub app_cpu: f64,
    /// Running inside GL calls. On llvmpipe, that includes the tiler.
    pub driver: Option<f64>,
    /// Waiting for the GPU.
    pub gpu_wait: Option<f64>,
    /// Waiting for the display's refresh.
    pub display_wait: Option<f64>,
    /// Waiting for another of the app's threads while that runs.
    pub thread_wait: Option<f64>,
    /// Asleep outside GL: in a limiter, the event loop, a read or a lock.
    pub sleeping: Option<f64>,
    /// Waiting for a core, outside the waits above.
    pub preempted: Option<f64>,
    /// What none of these explains.
    pub remainder: f64,
}

const UNTIMED: &str = "GL calls are not timed; use `tilescope run` or the timed loader";
const NO_LOAD: &str = "no source gives the GPU's load; see `tilescope probe`";
const UNSAMPLED: &str = "the render thread was not sampled";

impl Account {
    /// Each part that may be absent: its key, its name for people, and why it would be.
    fn parts(&mut self) -> [(&'static str, &'static str, &'static str, &mut Option<f64>); 6] {
        [
            ("driver", "in the driver", UNTIMED, &mut self.driver),
            ("gpu_wait", "waiting for the GPU", NO_LOAD, &mut self.gpu_wait),
            ("display_wait", "waiting for the display", NO_LOAD, &mut self.display_wait),
            ("thread_wait", "waiting for another thread", UNSAMPLED, &mut self.thread_wait),
            ("sleeping", "asleep", UNSAMPLED, &mut self.sleeping),
            ("preempted", "waiting for a core", "/proc has no schedstat", &mut self.preempted),
        ]
    }

    /// The keys of the parts that are `None`, each with the reason.
    pub(super) fn absent(mut self) -> Vec<(String, String)> {
        let absent = self.parts().into_iter().filter(|part| part.3.is_none());
        absent.map(|(key, _, why, _)| (format!("account_ms.{key}"), why.into())).collect()
    }

    /// The mean of two, of which `other` has this share.
    pub(super) fn blended(mut self, mut other: Self, share: f64) -> Self {
        let blend = |own: f64, other: f64| own + (other - own) * share;
        for (own, other) in self.parts().into_iter().zip(other.parts()) {
            *own.3 =
                own.3.or(*other.3).map(|_| blend(own.3.unwrap_or(0.0), other.3.unwrap_or(0.0)));
        }
        Self {
            frame: blend(self.frame, other.frame),
            app_cpu: blend(self.app_cpu, other.app_cpu),
            remainder: blend(self.remainder, other.remainder),
            ..self
        }
    }
}

/// `16.7 ms: 3.0 in the app's code, 13.7 asleep`. Parts of under 1 % are left out.
impl fmt::Display for Account {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = if self.frame < 5.0 { 2 } else { 1 };
        write!(out, "{:.digits$} ms: {:.digits$} in the app's code", self.frame, self.app_cpu)?;
        let parts = { *self }.parts().map(|(_, name, _, ms)| (name, ms.unwrap_or(0.0)));
        let mut shown = parts
            .into_iter()
            .chain([("unexplained", self.remainder)])
            .filter(|it| it.1 >= 0.01 * self.frame);
        shown.try_for_each(|(name, ms)| write!(out, ", {ms:.digits$} {name}"))
    }
}
