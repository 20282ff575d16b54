//! Runs with scripted frame times.

use std::sync::Arc;

use tilescope_sampler::capture::Writer;
use tilescope_sampler::clock::{MILLISECOND_NS as MS, SECOND_NS};
use tilescope_sampler::model::*;
use tilescope_testkit::Tree;

pub const SCRIPT: &str = "<script>alert(1)</script>";

/// The same on every run of the tests.
pub struct Dice(pub u64);

impl Dice {
    /// Near to normal, with a mean of 0 and a deviation of 1.
    pub fn roll(&mut self) -> f64 {
        let mut uniform = || {
            self.0 = self
                .0
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            (self.0 >> 11) as f64 / (1u64 << 53) as f64
        };
        (0..12).map(|_| uniform()).sum::<f64>() - 6.0
    }
}

pub struct Run {
    pub origin: Origin,
    pub frames_ms: Vec<f64>,
    /// Each before the frame of that index ends.
    pub marks: Vec<(usize, &'static str)>,
    /// A rule that an inspection finds broken, with the frame at which it does.
    pub advice: Option<(usize, &'static str)>,
}

impl Run {
    pub fn new(start_s: u64, frames_ms: impl IntoIterator<Item = f64>) -> Self {
        let origin = Origin {
            pid: 10,
            app: "kiosk".into(),
            start_unix_ns: (1_790_000_000 + start_s) * SECOND_NS,
            build_id: "aa".into(),
            window_px: [800, 480],
            ..Origin::default()
        };
        Self { origin, frames_ms: Vec::from_iter(frames_ms), marks: Vec::new(), advice: None }
    }

    /// Each frame is like the one before it.
    pub fn wandering(start_s: u64, usual_ms: f64, frames: usize, dice: &mut Dice) -> Self {
        let mut level = 0.0;
        Self::new(
            start_s,
            (0..frames).map(|_| {
                level = 0.8 * level + 0.6 * dice.roll();
                usual_ms * (1.0 + 0.03 * level)
            }),
        )
    }

    fn review(&self, index: usize, time_ns: u64) -> Definition {
        let rule = self.advice.filter(|(at, _)| *at == index).map(|(_, rule)| rule);
        let advice = |rule: &str| Advice {
            rule: rule.into(),
            bytes_per_frame: 1000,
            label: SCRIPT.into(),
            ..Advice::default()
        };
        Definition::Review(Arc::new(Review {
            time_ns,
            frames: [0, index as u64 + 1],
            passes: vec![Pass { label: "bloom".into(), traffic_bytes: 3000, ..Pass::default() }; 2],
            advice: Vec::from_iter(rule.map(advice)),
            memory: Memory { total_bytes: 5000, ..Memory::default() },
            ..Review::default()
        }))
    }

    /// Half of each frame is in the block [`SCRIPT`]. The app sets `enemies` to 4 and then 10, once each.
    pub fn write(&self, tree: &Tree, name: &str) {
        tree.write(name, "");
        std::fs::remove_file(tree.path().join(name)).unwrap();
        let (mut catalog, info) =
            (Catalog::default(), CounterInfo::new("app", "enemies", "", Role::User, ""));
        catalog.apply(&Definition::Origin(self.origin.clone()));
        catalog.apply(&Definition::Name(0, SCRIPT.into()));
        catalog.apply(&Definition::Counter(Counter { id: 0, device: None, info, absent: None }));
        let mut writer = Writer::create(&tree.path().join(name), catalog).unwrap();
        let mut end_ns = SECOND_NS;
        for (chunk, frames_ms) in self.frames_ms.chunks(5).enumerate() {
            let mut batch = Batch { start_ns: end_ns, ..Batch::default() };
            for (index, frame_ms) in (5 * chunk..).zip(frames_ms) {
                let (start_ns, duration_ns) = (end_ns, (frame_ms * MS as f64) as u64);
                end_ns += duration_ns;
                let frame = Frame { surface: 1, tid: 11, end_ns, duration_ns, ..Frame::default() };
                batch.frames.push(Frame { cpu_ns: duration_ns, number: index as u64 + 1, ..frame });
                batch.spans.push(Span {
                    owner: 11,
                    start_ns,
                    end_ns: start_ns + duration_ns / 2,
                    ..Span::default()
                });
                let marks = self.marks.iter().filter(|(at, _)| *at == index);
                batch.marks.extend(marks.map(|(_, text)| Mark {
                    time_ns: end_ns - 1,
                    tid: 11,
                    text: (*text).into(),
                }));
                if index == self.advice.map_or(0, |(at, _)| at) {
                    batch.definitions.push(self.review(index, end_ns));
                }
            }
            batch.end_ns = end_ns;
            let sample = |mean| Sample {
                counter: 0,
                pid: WHOLE,
                start_ns: batch.start_ns,
                end_ns,
                mean,
                min: mean,
                max: mean,
            };
            batch.samples.extend([4.0, 10.0].get(chunk).copied().map(sample));
            writer.write(&batch).unwrap();
        }
    }
}
