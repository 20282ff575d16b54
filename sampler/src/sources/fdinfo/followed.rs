//! What is known of one GPU's fdinfo as a whole.

use super::super::gpus::Gpu;
use super::super::rest::{RESTING, Rest};
use super::super::{Context, Value};
use super::drivers::{self, Driver, Hindrance};
use crate::clock::SECOND_NS;
use crate::model::Text;

pub(super) struct Followed {
    pub gpu: Gpu,
    /// `None` if its fdinfo must not be read.
    pub driver: Option<&'static Driver>,
    /// Whether any client has shown time, which makes a 0 believable.
    pub has_counted: bool,
    pub hindrance: Option<Hindrance>,
    /// When that was looked for, and `has_counted` then.
    checked: Option<(u64, bool)>,
    pub rest: Rest,
    /// What stands for every load in a round in which reading would keep the GPU powered.
    pub unread_load: Option<Value>,
}

impl Followed {
    pub fn new(gpu: Gpu) -> Self {
        let (driver, rest) = (drivers::safe_driver(&gpu), Rest::new(&gpu));
        let (hindrance, checked, unread_load) = (None, None, None);
        Self { gpu, driver, has_counted: false, hindrance, checked, rest, unread_load }
    }

    pub fn begin_round(&mut self, context: &Context, now_ns: u64) {
        self.unread_load = if !self.driver.is_some_and(|driver| driver.wakes) {
            None
        } else if self.rest.is_off(context) {
            self.rest.end();
            Some(Ok(0.0))
        } else {
            self.rest.is_resting(now_ns).then(|| Err(RESTING.into()))
        };
    }

    /// `is_busy` says that a client had a load, which is proof that nothing hinders.
    pub fn end_round(&mut self, context: &Context, is_busy: bool, now_ns: u64) {
        let Some(driver) = self.driver else { return };
        if driver.wakes && self.has_counted && self.unread_load.is_none() {
            self.rest.note(context, !is_busy, now_ns);
        }
        let is_fresh = |(time_ns, had_counted)| {
            now_ns < time_ns + SECOND_NS / 2 && had_counted == self.has_counted
        };
        if is_busy {
            (self.hindrance, self.checked) = (None, None);
        } else if !self.checked.is_some_and(is_fresh) {
            self.hindrance = driver.hindrance(context, &self.gpu, self.has_counted);
            self.checked = Some((now_ns, self.has_counted));
        }
    }

    pub fn is_switched_off(&self) -> bool {
        self.hindrance.as_ref().is_some_and(|(_, remedy)| remedy.starts_with("echo"))
    }

    /// The hindrance with its remedy, as the reason for an absent load.
    pub fn why_absent(&self) -> Option<Text> {
        let (why, remedy) = self.hindrance.as_ref()?;
        let verb = if self.is_switched_off() { "run: " } else { "" };
        Some(format!("{why}; {verb}{remedy}").into())
    }
}
