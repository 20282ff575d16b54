//! One app's metrics.

use super::exposition::{Exposition, Name};
use super::totals::{BOUNDS_S, Totals};
use crate::analysis::{Analysis, CAUSES, LoadScope, Lookup, cause_key};
use crate::clock::to_seconds;
use crate::model::{Engine, Role, WHOLE};

const INFO: Name = ("info", "What the app is and runs on");
const RUNNING: Name = ("running", "1 until the app ends in good order");
const STARTED: Name = ("start_time_seconds", "When sampling began");
const UPDATED: Name = ("update_time_seconds", "When these figures were taken");
const FRAMES: Name = ("frames_total", "Frames presented by the busiest window");
const DURATION: Name = ("frame_duration_seconds", "Frame times, without those after a rest");
const HITCHES: Name = ("hitches_total", "Hitches; slow frames in a row count once");
const DROPPED: Name = ("dropped_events_total", "Events that Tilescope has lost");
const LOST: Name = ("lost_seconds_total", "The time in which it lost any");
const FRAME_AGE: Name = ("last_frame_age_seconds", "The time since the last frame");
const FROZEN: Name =
    ("frozen_seconds", "How long the app has been stuck in a frame; 0 while it draws or rests");
const LOAD: Name = ("load_ratio", "The share of the time that the app's GPU worked");
const CPU: Name =
    ("render_thread_cpu_ratio", "The share of the time that the presenting thread ran");
const MEMORY: Name = ("resident_memory_bytes", "The app's resident memory");
const GPU_MEMORY: Name = ("gpu_memory_bytes", "The app's GPU memory, by its driver");
const OBJECTS: Name = ("gl_objects_bytes", "An estimate of the app's textures and buffers");
const VALUE: Name = ("app_value", "The app's own counters");
const OMITTED: Name = ("app_values_omitted", "The app's counters that have no series");

impl Exposition {
    /// For an app's own file, which also has the clock and temperature of the GPUs.
    pub fn of_app(totals: &Totals, analysis: &Analysis) -> Self {
        let (mut all, origin) = (Self::default(), &analysis.catalog.origin);
        if origin.pid != WHOLE {
            all.add_app(&origin.app, totals, analysis);
        }
        if !totals.has_ended {
            all.app = Some(origin.app.clone());
            all.add_devices(analysis);
        }
        all
    }

    pub fn add_app(&mut self, name: &str, totals: &Totals, analysis: &Analysis) {
        self.app = Some(name.into());
        let origin = &analysis.catalog.origin;
        let about = [
            ("label", &*origin.label),
            ("build_id", &origin.build_id),
            ("renderer", &origin.gl_renderer),
            ("board", &origin.board),
        ];
        self.add(INFO, &about, Some(1.0));
        let (dropped_events, lost_ns) = analysis.losses();
        for (name, value) in [
            (RUNNING, f64::from(!totals.has_ended)),
            (STARTED, to_seconds(origin.start_unix_ns)),
            (UPDATED, to_seconds(totals.updated_unix_ns)),
            (FRAMES, totals.frames as f64),
            (DROPPED, dropped_events as f64),
            (LOST, to_seconds(lost_ns)),
        ] {
            self.add(name, &[], Some(value));
        }
        self.add_histogram(
            DURATION,
            &BOUNDS_S,
            &totals.frames_by_bound,
            to_seconds(totals.timed_ns),
        );
        for (cause, count) in CAUSES.into_iter().zip(totals.hitches) {
            self.add(HITCHES, &[("cause", cause_key(cause))], Some(count as f64));
        }
        if !totals.has_ended {
            self.add_levels(totals, analysis);
        }
        self.app = None;
    }

    /// What holds only for now.
    fn add_levels(&mut self, totals: &Totals, analysis: &Analysis) {
        let (figures, catalog) = (analysis.all_figures().of(None), &analysis.catalog);
        let age_ns = analysis.now_ns.saturating_sub(analysis.latest_frame_ns());
        self.add(FRAME_AGE, &[], analysis.first_frame_ns().map(|_| to_seconds(age_ns)));
        self.add(FROZEN, &[], Some(analysis.freeze().map_or(0.0, |it| it.duration_ms() / 1e3)));
        let scope = if figures.load_scope == LoadScope::Device { "device" } else { "process" };
        let loads_pct = [figures.load_pct.renderer, figures.load_pct.tiler, figures.load_pct.gpu];
        for (engine, pct) in Engine::MAIN.into_iter().zip(loads_pct) {
            self.add(LOAD, &[("engine", engine.key()), ("scope", scope)], pct.map(|it| it / 100.0));
        }
        self.add(CPU, &[], figures.render_thread_cpu_pct.map(|it| it / 100.0));

        let values = analysis.recent_values();
        let (lookup, pid) = (Lookup { catalog, values: &values }, catalog.origin.pid);
        self.add(MEMORY, &[], lookup.figure(None, Role::Memory, pid).ok());
        self.add(GPU_MEMORY, &[], lookup.figure(lookup.app_device(), Role::GpuMemory, pid).ok());
        self.add(OBJECTS, &[], catalog.review.as_ref().map(|it| it.memory.total_bytes as f64));

        let mut omitted = 0.0;
        for counter in figures.counters.iter().filter(|it| it.source == "app") {
            if totals.value_names.contains(&counter.name) {
                self.add(VALUE, &[("name", &counter.name), ("unit", &counter.unit)], counter.value);
            } else {
                omitted += 1.0;
            }
        }
        self.add(OMITTED, &[], Some(omitted));
    }
}
