use std::collections::BTreeMap;

use tilescope_testkit::{Tree, wait_for};

use crate::{Top, mentions, process, tilescope};

/// Each driver, and the keys of its engines in fdinfo and in `top`.
const DRIVERS: [(&str, &[(&str, &str)]); 6] = [
    ("panfrost", &[("fragment", "renderer"), ("vertex-tiler", "tiler")]),
    ("v3d", &[("render", "renderer"), ("bin", "tiler")]),
    ("panthor", &[("panthor", "gpu")]),
    ("msm", &[("gpu", "gpu")]),
    ("amdgpu", &[("gfx", "gpu")]),
    ("i915", &[("render", "gpu")]),
];

/// However late this test or `top` is scheduled, the times must add up to the work that was done.
#[test]
fn work_in_a_changing_tree_is_booked_to_its_driver_engine_and_process() {
    let tree = Tree::new();
    tree.process(480, "kiosk");
    let step_ms = |gpu: usize, engine: usize| (20 + gpu as u64) / (engine as u64 + 1);
    let work = |steps: u64| {
        for (gpu, (driver, engines)) in DRIVERS.iter().enumerate() {
            let line = |(index, (key, _)): (usize, &(&str, &str))| {
                format!("drm-engine-{key}:\t{} ns\n", 1 + steps * step_ms(gpu, index) * 1_000_000)
            };
            let keys: String = engines.iter().enumerate().map(line).collect();
            tree.fdinfo(480, gpu as u32, driver, 1, &keys);
        }
    };
    work(0);
    for (gpu, (driver, _)) in (0..).zip(DRIVERS) {
        tree.gpu(gpu, driver);
        tree.descriptor(480, gpu, &format!("renderD{}", 128 + gpu));
    }
    let mut top = Top::start(&mut tilescope(&tree, "top --json --interval 0.1"));
    top.until("a baseline", |device| process(device, 480)["load_pct"]["renderer"] == 0.0);

    const STEPS: u64 = 5;
    let mut totals_ms = BTreeMap::<_, f64>::new();
    let mut steps = 0;
    wait_for("all of the work", || {
        steps = STEPS.min(steps + 1);
        work(steps);
        let line = top.line();
        let mut is_complete = true;
        for (gpu, (driver, engines)) in DRIVERS.iter().enumerate() {
            let device = &line["devices"][gpu];
            assert_eq!(device["driver"], *driver);
            for (index, (_, key)) in engines.iter().enumerate() {
                let total_ms = totals_ms.entry((gpu, index)).or_default();
                *total_ms += process(device, 480)["time_ms"][key].as_f64().unwrap_or(0.0);
                let truth_ms = (STEPS * step_ms(gpu, index)) as f64;
                assert!(*total_ms < truth_ms * 1.5, "{total_ms} for {truth_ms} on {driver}");
                is_complete &= *total_ms > truth_ms * 0.9;
            }
        }
        is_complete.then_some(())
    });
    let device = top.until("its CPU time", |device| process(device, 480)["cpu_user_pct"] == 0.0);
    assert_eq!(process(&device, 480)["name"], "kiosk");
    assert!(mentions(&process(&device, 480)["absent"]["load_pct.gpu"], "separately"));
    top.finish();
}
