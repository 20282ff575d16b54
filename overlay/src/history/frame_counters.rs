//! The frames of each period as counters, so that they can be graphed and used in equations.

use tilescope_sampler::clock::to_ms;
use tilescope_sampler::model::{
    Catalog, Counter, CounterId, CounterInfo, Frame, Role, Sample, WHOLE,
};

pub(crate) const SOURCE: &str = "frames";
/// Above those that a sampler gives out.
const FIRST_ID: CounterId = CounterId::MAX - 15;

const fn info(name: &'static str, unit: &'static str, description: &'static str) -> CounterInfo {
    CounterInfo::new(SOURCE, name, unit, Role::Other, description)
}

/// Each with one frame's value, where the frame has one.
type Figure = (CounterInfo, fn(&Frame) -> Option<f64>);

const FIGURES: [Figure; 6] = [
    (info("FPS", "", "Frames over time"), |it| Some(1e3 / to_ms(it.duration_ns))),
    (info("Frame time", "ms", "From one present to the next"), |it| Some(to_ms(it.duration_ns))),
    (info("CPU time", "ms", "The render thread's time on a core, per frame"), |it| {
        (it.cpu_ns > 0).then(|| to_ms(it.cpu_ns))
    }),
    (info("Draw calls", "", "Per frame"), |it| hooked(it, it.draws.into())),
    (info("Vertices", "", "Per frame, without indirect draws"), |it| hooked(it, it.vertices)),
    (info("Uploads", "B", "To textures and buffers, per frame"), |it| hooked(it, it.upload_bytes)),
];

fn hooked(frame: &Frame, count: u64) -> Option<f64> {
    (frame.draws > 0 || frame.upload_bytes > 0).then_some(count as f64)
}

/// Defines the counters as they get their first value.
pub(super) fn samples(frames: &[&Frame], catalog: &mut Catalog) -> Vec<Sample> {
    let (Some(first), Some(last)) = (frames.first(), frames.last()) else { return Vec::new() };
    let total_ms: f64 = frames.iter().map(|frame| to_ms(frame.duration_ns)).sum();
    let sample = |(id, (info, value)): (CounterId, Figure)| {
        let values = || frames.iter().filter_map(|frame| value(frame));
        let (min, max) = (values().reduce(f64::min)?, values().reduce(f64::max)?);
        let mean = match id {
            FIRST_ID => 1e3 * frames.len() as f64 / total_ms,
            _ => values().sum::<f64>() / values().count() as f64,
        };
        catalog.counters.set(id, &Counter { id, device: None, info, absent: None });
        let (start_ns, end_ns) = (first.start_ns(), last.end_ns);
        Some(Sample { counter: id, pid: WHOLE, start_ns, end_ns, mean, min, max })
    };
    (FIRST_ID..).zip(FIGURES).filter_map(sample).collect()
}
