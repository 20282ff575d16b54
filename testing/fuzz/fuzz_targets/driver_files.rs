//! Successive readings of one file in `/proc` or `/sys`, through the source that reads it.
//!
//! An input starts with the line `SOURCE DRIVER PATH` of one of the seeds. `--` parts its readings.

#![no_main]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use tilescope_sampler::builder::BatchBuilder;
use tilescope_sampler::clock::{self, SECOND_NS};
use tilescope_sampler::model::Role;
use tilescope_sampler::settings::Setting;
use tilescope_sampler::sources::{self, Context, Report};

const SEEDS: &str = include_str!("../seeds/driver_files.txt");
const PID: u32 = 7;
const MAX_READINGS: usize = 4;

/// A machine with one GPU, which one process has open.
struct Machine {
    source: &'static str,
    context: Context,
    file: PathBuf,
}

impl Machine {
    fn new(root: &Path, heading: &'static str) -> Self {
        let [source, driver, path] = Vec::from_iter(heading.split(' '))[..] else {
            panic!("a seed starts with {heading:?}");
        };
        let place = |path: &str| {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            root.join(path)
        };
        let link = |path, target: &str| symlink(target, place(path)).unwrap();
        link("sys/gpu0/driver", driver);
        link("sys/class/drm/renderD128/device", "../../../gpu0");
        link("proc/self", &PID.to_string());
        link("proc/7/fd/3", "/dev/dri/renderD128");
        fs::write(place("proc/7/task/8/comm"), "llvmpipe-0\n").unwrap();
        if path.contains("/power/") {
            fs::write(place("sys/gpu0/power/runtime_status"), "suspended\n").unwrap();
        }
        let context = Context::new(&[Setting::Root(root.into())], true);
        let mut watch = Arc::unwrap_or_clone(context.watch.load_full());
        (watch.render_tid, watch.software_rendered) = (Some(PID), driver == "llvmpipe");
        context.watch.store(watch.into());
        let file = place(path);
        fs::write(&file, "").unwrap();
        Self { source, context, file }
    }
}

/// A fuzzer never drops statics, so `scripts/fuzz` clears the temporary folder.
static MACHINES: LazyLock<BTreeMap<&str, Machine>> = LazyLock::new(|| {
    let headings = SEEDS.split("====\n").filter_map(|seed| seed.lines().next());
    headings.map(|it| (it, Machine::new(&tempfile::tempdir().unwrap().keep(), it))).collect()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let Some((heading, readings)) = text.split_once('\n') else { return };
    let Some(machine) = MACHINES.get(heading) else { return };
    let entry = sources::all().into_iter().find(|entry| entry.name == machine.source).unwrap();
    let mut source = (entry.open)(machine.context.clone());
    let mut builder = BatchBuilder::new(SECOND_NS);
    let batches = readings.split("--\n").take(MAX_READINGS).zip(1..).map(|(reading, second)| {
        fs::write(&machine.file, reading).unwrap();
        let now_ns = second * SECOND_NS;
        clock::script(now_ns);
        let mut report = Report::new(SECOND_NS.max(now_ns - SECOND_NS), now_ns);
        source.poll(&mut report);
        for reading in &report.readings {
            let Ok(value) = reading.value else { continue };
            let is_load = matches!(reading.info.role, Role::Load(_));
            assert!(value.is_finite(), "{reading:?}");
            assert!(!is_load || (0.0..=100.0 + 1e-6).contains(&value), "{reading:?}");
        }
        builder.report(report);
        builder.finish(now_ns)
    });
    tilescope_fuzz::analyse(batches);
});
