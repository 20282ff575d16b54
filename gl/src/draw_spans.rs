//! Merges a run of draws to one target into one span.

use tilescope_sampler::clock;
use tilescope_sampler::recording::{self, DriverCall};

/// The run so far, and the length of its longest draw, whose name and program it shows.
#[derive(Default)]
pub struct DrawSpans(Option<(DriverCall, u64)>);

impl DrawSpans {
    /// Returns whether the draw belongs to the run. A pause of a millisecond ends one, or the app's
    /// own time would pass for the driver's.
    #[inline(always)]
    pub fn extend(
        &mut self,
        name: &'static str,
        [start_ticks, end_ticks]: [u64; 2],
        target: u32,
        program: u32,
    ) -> bool {
        let Some((run, longest_ticks)) = &mut self.0 else { return false };
        if run.target != target || start_ticks.wrapping_sub(run.end_ticks) >= clock::ticks_per_ms()
        {
            return false;
        }
        (run.end_ticks, run.count) = (end_ticks, run.count.saturating_add(1));
        let length_ticks = end_ticks.wrapping_sub(start_ticks);
        if length_ticks > *longest_ticks {
            (run.name, run.program, *longest_ticks) = (name, program, length_ticks);
        }
        true
    }

    #[inline(always)]
    pub fn longest_ticks(&self) -> u64 {
        self.0.as_ref().map_or(0, |(_, longest_ticks)| *longest_ticks)
    }

    /// Adds draws that belong to the run, and are no longer than its longest.
    pub fn add_shorter(&mut self, draws: u32, end_ticks: u64) {
        if let Some((run, _)) = &mut self.0 {
            (run.end_ticks, run.count) = (end_ticks, run.count.saturating_add(draws));
        }
    }

    pub fn begin(&mut self, draw: DriverCall) {
        self.flush();
        self.0 = Some((draw, draw.end_ticks.wrapping_sub(draw.start_ticks)));
    }

    /// Records a span of its own, after the run that came before it.
    pub fn record(&mut self, call: &DriverCall) {
        self.flush();
        recording::driver_call(call);
    }

    #[inline(never)]
    pub fn flush(&mut self) {
        if let Some((run, _)) = self.0.take() {
            recording::driver_call(&run);
        }
    }
}
