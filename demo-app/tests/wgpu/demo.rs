//! `tilescope-demo --api wgpu`, against the same demo on GLES.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use tilescope_sampler::capture::Capture;
use tilescope_sampler::model::{Catalog, Role, SpanKind};
use tilescope_testkit::{Image, Running, Tree, Xvfb, output_of, wait_for};

const DEMO: &str = env!("CARGO_BIN_EXE_tilescope-demo");

/// The last frame, and what the app recorded, as `KIND name`.
fn run_city(api: &str, backend: &str) -> (Image, BTreeSet<String>) {
    let tree = Tree::new();
    let mut demo = Command::new(DEMO);
    demo.args("--headless --frames 12 --size 480x272 --screenshot last.png --api".split(' '))
        .arg(api);
    demo.env("WGPU_BACKEND", backend).env("TILESCOPE", "record=run.tsc,gpu_blocks=on");
    output_of(demo.current_dir(tree.path()));
    let (mut catalog, mut seen) = (Catalog::default(), BTreeSet::new());
    for batch in Capture::new(std::fs::File::open(tree.path().join("run.tsc")).unwrap()).unwrap() {
        batch.definitions.iter().for_each(|definition| _ = catalog.apply(definition));
        let blocks =
            batch.spans.iter().filter(|it| matches!(it.kind, SpanKind::Block | SpanKind::GpuBlock));
        seen.extend(blocks.map(|span| format!("{:?} {}", span.kind, catalog.names[&span.name])));
        seen.extend(
            batch.marks.iter().filter(|it| it.text.starts_with("green")).map(|_| "Mark".into()),
        );
    }
    let counters = catalog.counters.values().filter(|counter| counter.info.role == Role::User);
    seen.extend(counters.map(|counter| format!("Counter {}", counter.info.name)));
    (Image::open(tree.path().join("last.png")), seen)
}

#[test]
fn it_records_the_same_blocks_counters_and_marks() {
    let (_, mut expected) = run_city("gles", "");
    for line in ["GpuBlock shadows", "GpuBlock colour", "Block traffic", "Counter cars", "Mark"] {
        assert!(expected.contains(line), "{expected:?}");
    }
    expected.insert("Block submit".into());
    for backend in ["vulkan", "gl"] {
        let (image, seen) = run_city("wgpu", backend);
        expected.retain(|line| backend == "vulkan" || !line.starts_with("GpuBlock"));
        assert_eq!(seen, expected);
        let colors: BTreeSet<_> = image.pixels[200 * image.width..].iter().collect();
        assert!(image.shows_hud() && colors.len() > 1000, "{backend}");
    }
}

#[test]
fn f1_hides_the_overlay_in_a_real_window() {
    let screen = Xvfb::start([480, 272]);
    let arguments = "--api wgpu --size 480x272 --scene hitch --fps 20".split(' ');
    let mut demo = Running::spawn(screen.command(DEMO).args(arguments).stdout(Stdio::null()));
    wait_for("the HUD", || screen.screenshot().shows_hud().then_some(()));
    screen.xdotool(&["search", "--name", "Tilescope demo", "windowfocus", "--sync", "key", "F1"]);
    wait_for("no HUD", || (!screen.screenshot().shows_hud()).then_some(()));
    screen.xdotool(&["key", "Escape"]);
    assert!(wait_for("the demo to quit", || demo.try_wait().unwrap()).success());
}
