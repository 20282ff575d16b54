use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;
use tilescope_testkit::pvrscope::{Core, Generation, PvrScope};
use tilescope_testkit::{Tree, output_of, wait_for};

use crate::{Top, is_near, mentions, process, tilescope};

/// Each process's pid, renderer load, tiler load and frame rate.
const TRUTH: [(u32, f64, f64, f64); 2] = [(480, 40.0, 10.0, 250.0), (1414, 15.0, 2.5, 250.0)];

fn two_processes(generation: Generation) -> PvrScope {
    let double = PvrScope::build(generation);
    double.every(480, Core::Tiler, 4000, [0, 400]).every(480, Core::Renderer, 4000, [400, 2000]);
    double.every(1414, Core::Tiler, 4000, [1900, 2000]);
    double.every(1414, Core::Renderer, 4000, [2000, 2600]).spm_pct(3);
    double
}

fn start(double: &PvrScope, tree: &Tree, arguments: &str) -> Top {
    Top::start(tilescope(tree, arguments).env("PVRSCOPE_LIBRARY", double.library()))
}

fn has_true_loads(device: &Value) -> bool {
    TRUTH.iter().all(|&(pid, renderer, tiler, _)| {
        let load = &process(device, pid)["load_pct"];
        is_near(&load["renderer"], renderer, 1.0) && is_near(&load["tiler"], tiler, 1.0)
    })
}

#[test]
fn two_processes_stay_right_while_200_more_appear() {
    let (double, tree) = (two_processes(Generation::Recent), Tree::new());
    tree.gpu(0, "pvrsrvkm");
    tree.process(480, "kiosk");
    let mut top = start(&double, &tree, "top --json --interval 0.5");
    top.until("both processes", has_true_loads);
    double.crowd(5000..5200);
    let mut pids = BTreeSet::new();
    let device = wait_for("the whole crowd", || {
        let device = top.line()["devices"][0].take();
        let has_news = process(&device, 480)["load_pct"]["renderer"].is_number();
        assert!(!has_news || has_true_loads(&device), "{}", process(&device, 480));
        pids.extend(device["processes"].as_array()?.iter().map(|it| it["pid"].as_u64()));
        (pids.len() == 202 && has_news).then_some(device)
    });
    assert_eq!(device["id"], "renderD128");
    assert!(mentions(&device["absent"]["load_pct.gpu"], "separately"));
    assert!(process(&device, 1414)["name"].is_null() && process(&device, 480)["name"] == "kiosk");
    assert!(mentions(&process(&device, 480)["absent"]["load_pct.spm"], "do not tell"));
    top.until("rates and times", |device| {
        is_near(&device["fps"], 500.0, 10.0)
            && TRUTH.iter().all(|&(pid, renderer, _, fps)| {
                let process = process(device, pid);
                is_near(&process["fps"], fps, 5.0)
                    && is_near(
                        &process["time_per_frame_ms"]["renderer"],
                        renderer * 10.0 / fps,
                        0.05,
                    )
                    && is_near(&process["time_ms"]["renderer"], renderer * 5.0, renderer / 2.0)
            })
    });
    top.finish();
}

#[test]
fn every_generation_gives_what_it_has() {
    for generation in Generation::ALL {
        let (double, tree) = (two_processes(generation), Tree::new());
        double.clock_offset(Duration::from_secs(77));
        let mut top = start(&double, &tree, "top --json --interval 0.3 --counter-group 1");
        let device = top.until("the device's loads", |device| {
            is_near(&device["load_pct"]["renderer"], 55.0, 1.0)
                && is_near(&device["load_pct"]["tiler"], 12.5, 1.0)
                && device["counters"]["Overdraw"] == 8.0
                && (generation < Generation::D || has_true_loads(device))
        });
        assert_eq!(
            (&device["load_pct"]["spm"], &device["load_pct"]["2d"]),
            (&3.0.into(), &0.0.into())
        );
        assert_eq!(process(&device, 480)["fps"].is_number(), generation >= Generation::E);
        top.finish();
        let leaks = double.calls().iter().filter(|call| *call == "leak").count();
        assert!(leaks <= 2, "{leaks} leaks in {generation:?}");
    }
}

#[test]
fn each_failure_to_start_has_its_own_message() {
    let (double, tree) = (PvrScope::build(Generation::A), Tree::new());
    let finding = |library| {
        let text = output_of(tilescope(&tree, "probe --json").env("PVRSCOPE_LIBRARY", library));
        let findings: Value = serde_json::from_str(&text).unwrap();
        let mut sources = findings["sources"].as_array().unwrap().iter();
        let source = sources.find(|source| source["name"] == "pvrscope").unwrap();
        assert_eq!(source["working"], false);
        (source["detail"].as_str().unwrap().to_owned(), source["remedy"].clone())
    };
    let causes = (1..=7).map(|code| {
        let (detail, remedy) = finding(double.init_code(code).library());
        assert_eq!(mentions(&remedy, "client"), code == 4 || code == 5);
        detail.strip_suffix(&format!("(code {code})")).unwrap().to_owned()
    });
    assert_eq!(BTreeSet::from_iter(causes).len(), 7);
    let (detail, remedy) = finding(double.init_code(0).list_no_counters(true).library());
    assert!(detail.contains("no counter") && mentions(&remedy, "only one"));
    assert!(finding(tree.path().join("missing.so")).0.contains("missing.so"));
}

#[test]
fn the_usual_name_is_tried_and_a_list_that_starts_empty_is_waited_for() {
    let (double, tree) = (two_processes(Generation::C), Tree::new());
    double.list_no_counters(true);
    let mut command = tilescope(&tree, "top --json --interval 0.2");
    let mut top = Top::start(command.env("LD_LIBRARY_PATH", double.library().parent().unwrap()));
    assert!(top.line()["devices"][0]["load_pct"]["renderer"].is_null());
    double.list_no_counters(false);
    top.until("the load", |device| is_near(&device["load_pct"]["renderer"], 55.0, 1.0));
    top.finish();
}
