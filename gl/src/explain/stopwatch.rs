//! Times a frame's drawing, whatever the app does between its calls.
//!
//! It adds up the time inside the app's calls, and waits for the GPU wherever work may have gone
//! to it. So no work hides in a sleep of the app's, and no wait for the display is counted.

use std::sync::Arc;

use tilescope_sampler::clock::{self, to_ms};
use tilescope_sampler::model::PassCost;
use tilescope_sampler::passes::Target;

use super::estimate::Estimate;
use crate::driver::Driver;

const MAX_PASSES: usize = 64;
const MAX_SAMPLES: usize = 512;

struct Pass {
    target: Arc<Target>,
    frame_ns: u64,
    samples_ms: Vec<f64>,
}

#[derive(Default)]
pub struct Stopwatch {
    current: Option<Arc<Target>>,
    frame_ns: u64,
    passes: Vec<Pass>,
    frames_ms: Vec<f64>,
}

impl Stopwatch {
    /// Call it before each clear, draw or blit.
    pub fn turn_to(&mut self, target: &Arc<Target>, driver: &Driver) {
        if self.current.as_ref().is_some_and(|it| it.is_same(target)) {
            return;
        }
        self.settle(driver);
        if target.framebuffer == 0 {
            driver.take_buffer();
        }
        self.current = Some(Arc::clone(target));
    }

    /// What comes before the frame's first drawing is the last frame's, or the overlay's.
    pub fn add(&mut self, duration_ns: u64) {
        let Some(target) = &self.current else { return };
        self.frame_ns += duration_ns;
        let known = self.passes.iter().position(|it| it.target.is_same(target));
        if known.is_none() && self.passes.len() < MAX_PASSES {
            self.passes.push(Pass {
                target: Arc::clone(target),
                frame_ns: duration_ns,
                samples_ms: Vec::new(),
            });
        }
        known.inspect(|index| self.passes[*index].frame_ns += duration_ns);
    }

    /// Waits for the GPU, and counts that.
    pub fn settle(&mut self, driver: &Driver) {
        let start_ns = clock::now_ns();
        driver.finish();
        self.add(clock::now_ns().saturating_sub(start_ns));
    }

    /// Returns the frame's time.
    pub fn end_frame(&mut self, driver: &Driver, is_normal: bool) -> f64 {
        self.settle(driver);
        self.current = None;
        let (frame_ms, is_kept) = (
            to_ms(std::mem::take(&mut self.frame_ns)),
            is_normal && self.frames_ms.len() < MAX_SAMPLES,
        );
        self.frames_ms.extend(is_kept.then_some(frame_ms));
        for pass in &mut self.passes {
            let frame_ns = std::mem::take(&mut pass.frame_ns);
            pass.samples_ms.extend((is_kept && frame_ns > 0).then(|| to_ms(frame_ns)));
        }
        frame_ms
    }

    pub fn frame(&self) -> Option<Estimate> {
        Estimate::of(&self.frames_ms)
    }

    /// Those that most normal frames have, the dearest first.
    pub fn passes(&self) -> Vec<PassCost> {
        let cost = |Pass { target, samples_ms, .. }: &Pass| {
            let Estimate { ms, error_ms } = Estimate::of(samples_ms)?;
            let label =
                if target.label.is_empty() { target.description() } else { target.label.clone() };
            (3 * samples_ms.len() > self.frames_ms.len()).then_some(PassCost {
                framebuffer: target.framebuffer,
                label,
                ms,
                error_ms,
            })
        };
        let mut passes = Vec::from_iter(self.passes.iter().filter_map(cost));
        passes.sort_by(|a, b| b.ms.total_cmp(&a.ms));
        passes
    }
}
