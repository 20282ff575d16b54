//! What the GPU did in a window, added up from one or more of the driver's samples.

use std::io;

use super::products::{BEATS, Queue};

const SATURATED: &str = "a counter filled its 32 bits before it was read";
const SWITCHED_OFF: &str = "the driver did not switch on the counters that were asked for";

/// Reads a block's counter by its index.
pub(super) type Block<'a> = &'a dyn Fn(u64) -> io::Result<u64>;

#[derive(Default)]
pub(super) struct Counts {
    pub window_ns: u64,
    /// The driver counts the clock only while the GPU is powered. The old interface gives 0.
    pub clock_cycles: u64,
    /// Whether `clock_cycles` may cover less than the window.
    pub may_have_slept: bool,
    /// For each of the product's queues.
    pub busy_cycles: [u64; 4],
    /// Transfers of the bus's width: those read, and those written.
    pub beats: [u64; 2],
    /// Why the counts are not whole.
    pub fault: Option<&'static str>,
}

impl Counts {
    pub fn add_front_end(&mut self, queues: &[Queue], block: Block) -> io::Result<()> {
        for (index, (_, queued, stalled)) in queues.iter().enumerate() {
            let stalled_cycles = stalled.map_or(Ok(0), |it| self.counter(block, it))?;
            let cycles = self.counter(block, *queued)?.saturating_sub(stalled_cycles);
            self.busy_cycles[index] = self.busy_cycles[index].saturating_add(cycles);
        }
        Ok(())
    }

    pub fn add_memory(&mut self, block: Block) -> io::Result<()> {
        for (index, counter) in BEATS.into_iter().enumerate() {
            self.beats[index] = self.counter(block, counter)?.saturating_add(self.beats[index]);
        }
        Ok(())
    }

    fn counter(&mut self, block: Block, index: u8) -> io::Result<u64> {
        /// In a block's header. It has a bit for each four counters.
        const ENABLE_MASK: u64 = 2;
        let value = block(index.into())?;
        if block(ENABLE_MASK)? >> (index / 4) & 1 == 0 {
            self.fault = Some(SWITCHED_OFF);
        } else if value == u64::from(u32::MAX) {
            self.fault = Some(SATURATED);
        }
        Ok(value)
    }
}
