//! For the systems whose stacks cannot be unwound. Sleeping threads still give their system call.

use super::memory::Memory;
use super::{SOURCE, Snapshot, Unwound};
use crate::model::SourceState;
use crate::settings::Stacks;

#[derive(Default)]
pub struct Unwinder {}

impl Unwinder {
    pub fn unwind(&mut self, _: &Snapshot, _: &Memory) -> Unwound {
        Unwound::default()
    }
}

pub struct Running;

impl Running {
    pub fn new(_: Stacks) -> Self {
        Self
    }

    pub fn state(&self) -> SourceState {
        SourceState::working(SOURCE, "stacks are unwound only on x86-64 and aarch64 Linux")
    }

    pub fn take(&mut self, _: u32, _: &Memory) -> Option<Snapshot> {
        None
    }

    pub fn never_signal(&mut self, _: u32) {}

    pub fn stop(&mut self) {}
}
