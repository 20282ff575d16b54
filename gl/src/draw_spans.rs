//! Merges a run of draws to one target into one span.

use tilescope_sampler::clock;
use tilescope_sampler::recording::{self, DriverCall};

/// The run so far, and the length of its longest draw, whose name and program it shows.
#[derive(Default)]
pub struct DrawSpans(Option<(DriverCall, u64)>);

impl DrawSpans {
    /// A pause of a millisecond ends a run, or the app's own time would pass for the driver's.
    #[inline(always)]
    pub fn merge(&mut self, draw: DriverCall) {
        let length_ticks = draw.end_ticks.wrapping_sub(draw.start_ticks);
        match &mut self.0 {
            Some((run, longest_ticks))
                if run.target == draw.target
                    && draw.start_ticks.wrapping_sub(run.end_ticks) < clock::ticks_per_ms() =>
            {
                (run.end_ticks, run.count) = (draw.end_ticks, run.count.saturating_add(1));
                if length_ticks > *longest_ticks {
                    (run.name, run.program, *longest_ticks) =
                        (draw.name, draw.program, length_ticks);
                }
            }
            _ => {
                self.flush();
                self.0 = Some((draw, length_ticks));
            }
        }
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
