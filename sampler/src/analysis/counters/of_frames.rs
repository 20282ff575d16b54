//! The frames of each period as counters, so that they can be graphed and used in equations.

use crate::analysis::rate::FrameRate;
use crate::clock::to_ms;
use crate::model::{Catalog, Counter, CounterId, CounterInfo, Frame, Partial, Role, Sample, WHOLE};

pub const SOURCE: &str = "frames";
/// Above those that a sampler gives out.
pub const FPS_ID: CounterId = CounterId::MAX - 15;
const PARTIAL: &str =
    "Per frame, and at least this: the app makes calls whose work cannot be counted";

const fn info(name: &'static str, unit: &'static str, description: &'static str) -> CounterInfo {
    CounterInfo::new(SOURCE, name, unit, Role::Other, description)
}

/// Each with the count that it is, if any, and one frame's value, where the frame has one.
type Figure = (CounterInfo, Partial, fn(&Frame) -> Option<f64>);

const FIGURES: [Figure; 6] = [
    (info("FPS", "", "Frames over time"), Partial::NONE, |it| FrameRate::of([it]).fps()),
    (info("Frame time", "ms", "From one present to the next"), Partial::NONE, |it| {
        Some(to_ms(it.duration_ns))
    }),
    (
        info("CPU time", "ms", "The render thread's time on a core, per frame"),
        Partial::NONE,
        |it| (it.cpu_ns > 0).then(|| to_ms(it.cpu_ns)),
    ),
    (info("Draw calls", "", "Per frame"), Partial::DRAWS, |it| {
        it.has_counts().then_some(it.draws.into())
    }),
    (
        info(
            "Vertices",
            "",
            "Indices or vertices drawn per frame, without those of indirect draws",
        ),
        Partial::VERTICES,
        |it| it.has_counts().then_some(it.vertices as f64),
    ),
    (info("Uploads", "B", "To textures and buffers, per frame"), Partial::UPLOAD_BYTES, |it| {
        it.has_counts().then_some(it.upload_bytes as f64)
    }),
];

pub fn is_partial(counter: &Counter) -> bool {
    counter.info.description == PARTIAL
}

/// Defines the counters as they get their first value.
pub fn samples<'a>(frames: impl Iterator<Item = &'a Frame>, catalog: &mut Catalog) -> Vec<Sample> {
    let frames = Vec::from_iter(frames.filter(|frame| frame.duration_ns > 0));
    let (Some(first), Some(last)) = (frames.first(), frames.last()) else { return Vec::new() };
    let sample = |(id, (mut info, count, value)): (CounterId, Figure)| {
        let values = || frames.iter().filter_map(|frame| value(frame));
        let (min, max) = (values().reduce(f64::min)?, values().reduce(f64::max)?);
        let mean = match id {
            FPS_ID => FrameRate::of(frames.iter().copied()).fps()?,
            _ => values().sum::<f64>() / values().count() as f64,
        };
        // It stays so, since older samples may still be on show.
        let was_partial = catalog.counters.get(&id).is_some_and(is_partial);
        if was_partial || frames.iter().any(|frame| frame.partial.includes(count)) {
            info.description = PARTIAL.into();
        }
        catalog.counters.set(id, &Counter { id, device: None, info, absent: None });
        let (start_ns, end_ns) = (first.start_ns(), last.end_ns);
        Some(Sample { counter: id, pid: WHOLE, start_ns, end_ns, mean, min, max })
    };
    (FPS_ID..).zip(FIGURES).filter_map(sample).collect()
}
