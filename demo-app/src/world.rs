//! What the demo does besides drawing, whichever API it draws with.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::ValueEnum as _;
use tilescope::{Tunable, block, mark};

use crate::scene::{Mistake, Moment, Scene};
use crate::traffic::Traffic;

const HITCH_PERIOD: Duration = Duration::from_secs(2);
/// In the order of [`Scene`].
const SCENE_NAMES: [&str; 6] = ["city", "fill", "geometry", "cpu", "hitch", "wasteful"];
const MENDS: [(Mistake, &str); 6] = [
    (Mistake::NoClear, "mend_clear"),
    (Mistake::DepthStored, "mend_depth"),
    (Mistake::PassSplit, "mend_split"),
    (Mistake::Stall, "mend_stall"),
    (Mistake::BusyWrite, "mend_upload"),
    (Mistake::DearWater, "mend_water"),
];

/// What can be edited while the demo runs, as in `tilescope ctl tune shadows off`.
struct Tunables {
    scene: Tunable<usize>,
    shadows: Tunable<bool>,
    physics_ms: Tunable<f64>,
    hitch_ms: Tunable<i64>,
    hitch_block: Tunable<Arc<str>>,
    mends: [(Mistake, Tunable<bool>); 6],
}

pub struct World {
    scene: Scene,
    tunables: Tunables,
    traffic: Traffic,
    start: Instant,
    next_hitch: Instant,
    frame_limit: Option<Duration>,
    next_frame: Instant,
}

pub fn show_scene(scene: Scene) {
    // Every scene is among the choices.
    let _ = tilescope::tune("scene", SCENE_NAMES[scene as usize]);
}

impl World {
    pub fn new(scene: Scene, fps: Option<u32>) -> Result<Self> {
        let start = Instant::now();
        Ok(Self {
            scene,
            tunables: Tunables {
                scene: Tunable::choice("scene", scene as usize, &SCENE_NAMES),
                shadows: Tunable::bool("shadows", true),
                physics_ms: Tunable::float("physics_ms", 25.0, 0.0..=100.0),
                hitch_ms: Tunable::int("hitch_ms", 100, 0..=1000),
                hitch_block: Tunable::text("hitch_block", "load_map"),
                mends: MENDS.map(|(mistake, name)| (mistake, Tunable::bool(name, false))),
            },
            traffic: Traffic::start()?,
            start,
            next_hitch: start + HITCH_PERIOD / 2,
            frame_limit: fps.map(|fps| Duration::from_secs(1) / fps),
            next_frame: start,
        })
    }

    pub fn update(&mut self) -> Moment {
        let scene = Scene::value_variants()[self.tunables.scene.get()];
        if std::mem::replace(&mut self.scene, scene) != scene {
            self.next_hitch = Instant::now() + HITCH_PERIOD / 2;
        }
        let seconds = self.start.elapsed().as_secs_f32();
        let cars = {
            block!("update");
            self.load_the_cpu();
            self.traffic.advance(seconds)
        };
        let mistakes = self.tunables.mends.iter().filter(|it| !it.1.get()).map(|it| it.0).collect();
        Moment { scene, shadows: self.tunables.shadows.get(), mistakes, seconds, cars }
    }

    pub fn keep_pace(&mut self) {
        if let Some(limit) = self.frame_limit {
            let now = Instant::now();
            std::thread::sleep(self.next_frame.saturating_duration_since(now));
            self.next_frame = self.next_frame.max(now) + limit;
        }
    }

    fn load_the_cpu(&mut self) {
        if self.scene == Scene::Cpu {
            block!("physics");
            spin(Duration::from_secs_f64(self.tunables.physics_ms.get() / 1e3));
        }
        if self.scene == Scene::Hitch && Instant::now() >= self.next_hitch {
            self.next_hitch += HITCH_PERIOD;
            block!("{}", self.tunables.hitch_block.get());
            spin(Duration::from_millis(self.tunables.hitch_ms.get().unsigned_abs()));
            mark!("map loaded");
        }
    }
}

fn spin(duration: Duration) {
    let start = Instant::now();
    while start.elapsed() < duration {}
}
