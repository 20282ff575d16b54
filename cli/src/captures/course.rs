//! How a run went over time, in memory that does not grow with its length.

use std::collections::BTreeMap;

use tilescope_sampler::analysis::{Analysis, SeriesKey};
use tilescope_sampler::clock::{MILLISECOND_NS, to_ms};
use tilescope_sampler::model::{Engine, Mark, Role, WHOLE};

use super::input::Piece;

const MAX_COLUMNS: usize = 640;
const MAX_SURFACES: usize = 16;
const MAX_LOADS: usize = 64;
const MAX_MARKS: usize = 12;
pub const BINS_PER_OCTAVE: f64 = 48.0;

#[derive(Clone, Copy, Default)]
pub struct Column {
    pub count: u64,
    pub sum: f64,
    pub max: f64,
}

impl Column {
    fn with(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: self.sum + other.sum,
            max: self.max.max(other.max),
        }
    }
}

/// Values over time, in columns that grow wider. Each keeps its largest, so no spike is lost.
#[derive(Clone)]
pub struct Envelope {
    pub start_ns: u64,
    pub column_ns: u64,
    pub columns: Vec<Column>,
}

impl Default for Envelope {
    fn default() -> Self {
        Self { start_ns: 0, column_ns: MILLISECOND_NS / 8, columns: Vec::new() }
    }
}

impl Envelope {
    fn add(&mut self, time_ns: u64, value: f64) {
        if self.columns.is_empty() {
            self.start_ns = time_ns;
        }
        let offset_ns = time_ns.saturating_sub(self.start_ns);
        while offset_ns / self.column_ns >= MAX_COLUMNS as u64 {
            let pairs = self.columns.chunks(2);
            self.columns =
                pairs.map(|it| it.iter().fold(Column::default(), |a, b| a.with(*b))).collect();
            self.column_ns *= 2;
        }
        let index = (offset_ns / self.column_ns) as usize;
        self.columns.resize(self.columns.len().max(index + 1), Column::default());
        self.columns[index] = self.columns[index].with(Column { count: 1, sum: value, max: value });
    }
}

#[derive(Clone, Default)]
pub struct FrameCourse {
    count: u64,
    /// The start of the first and the end of the last.
    pub span_ns: [u64; 2],
    pub times_ms: Envelope,
    /// Frames that followed a rest, which are long for a harmless reason.
    pub rested_ms: Envelope,
    pub cpu_pct: Envelope,
    /// By the logarithm of a frame's milliseconds.
    pub bins: BTreeMap<i32, u64>,
}

#[derive(Default)]
pub struct Course {
    /// The start of the capture.
    pub zero_ns: u64,
    pub frames: FrameCourse,
    pub loads_pct: Vec<(Engine, Envelope)>,
    pub marks: Vec<Mark>,
}

#[derive(Default)]
pub struct Follower {
    zero_ns: u64,
    surfaces: BTreeMap<u32, FrameCourse>,
    loads_pct: BTreeMap<SeriesKey, Envelope>,
    marks: Vec<Mark>,
}

impl Follower {
    /// `analysis` has just had the batch.
    pub fn push(&mut self, Piece { batch, catalog, range }: &Piece<'_>, analysis: &Analysis) {
        self.zero_ns = range.zero_ns;
        // The end of the last, and the frames' time on a core and in all.
        let mut cpu_ns = BTreeMap::<u32, [u64; 3]>::new();
        for frame in batch.frames.iter().filter(|it| it.duration_ns > 0) {
            if self.surfaces.len() == MAX_SURFACES && !self.surfaces.contains_key(&frame.surface) {
                let least = self.surfaces.iter().min_by_key(|(_, it)| it.count).map(|it| *it.0);
                self.surfaces.retain(|id, _| Some(*id) != least);
            }
            let (course, ms) =
                (self.surfaces.entry(frame.surface).or_default(), to_ms(frame.duration_ns));
            let start_ns = if course.count == 0 { frame.start_ns() } else { course.span_ns[0] };
            (course.count, course.span_ns) = (course.count + 1, [start_ns, frame.end_ns]);
            if analysis.follows_rest(frame) {
                course.rested_ms.add(frame.end_ns, ms);
            } else {
                course.times_ms.add(frame.end_ns, ms);
                *course.bins.entry((ms.log2() * BINS_PER_OCTAVE).floor() as i32).or_default() += 1;
            }
            if frame.cpu_ns > 0 {
                let [end_ns, ran_ns, all_ns] = cpu_ns.entry(frame.surface).or_default();
                *end_ns = frame.end_ns;
                *ran_ns = ran_ns.saturating_add(frame.cpu_ns);
                *all_ns = all_ns.saturating_add(frame.duration_ns);
            }
        }
        for (surface, [end_ns, ran_ns, all_ns]) in cpu_ns {
            let pct = (100.0 * ran_ns as f64 / all_ns as f64).min(100.0);
            self.surfaces.entry(surface).and_modify(|it| it.cpu_pct.add(end_ns, pct));
        }
        for sample in batch.samples.iter().filter(|it| it.mean.is_finite()) {
            let role = catalog.counters.get(&sample.counter).map(|it| it.info.role);
            let key = (sample.counter, sample.pid);
            if matches!(role, Some(Role::Load(_)))
                && [WHOLE, catalog.origin.pid].contains(&sample.pid)
                && (self.loads_pct.len() < MAX_LOADS || self.loads_pct.contains_key(&key))
            {
                self.loads_pct.entry(key).or_default().add(sample.end_ns, sample.mean);
            }
        }
        self.marks.extend(batch.marks.iter().take(MAX_MARKS - self.marks.len()).cloned());
    }

    /// Of the surface and the loads that the summary is about.
    pub fn finish(mut self, analysis: &Analysis) -> Course {
        let frames = analysis.summarised_surface().and_then(|id| self.surfaces.remove(&id));
        let loads = analysis.summarised_loads().into_iter();
        Course {
            zero_ns: self.zero_ns,
            frames: frames.unwrap_or_default(),
            loads_pct: loads
                .filter_map(|(engine, key)| Some((engine, self.loads_pct.remove(&key)?)))
                .collect(),
            marks: self.marks,
        }
    }
}
