//! The demo as a user runs it, and the crate as another project depends on it.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use tilescope_testkit::{Image, Running, Xvfb, output_of, wait_for};

const DEMO: &str = env!("CARGO_BIN_EXE_tilescope-demo");

/// Runs a scene with no display, and returns its summary, its text and its last frame.
fn run_headless(scene: &str, size: &str) -> (Value, String, Image) {
    let folder = tempfile::tempdir().unwrap();
    let text = output_of(
        Command::new(DEMO)
            .args(["--frames", "30", "--screenshot", "last.png", "--scene", scene, "--size", size])
            .current_dir(&folder)
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY")
            .env("LP_NUM_THREADS", "2")
            .env("TILESCOPE", "summary=summary.json"),
    );
    let file = |name| folder.path().join(name);
    let summary = serde_json::from_slice(&std::fs::read(file("summary.json")).unwrap()).unwrap();
    (summary, text, Image::open(file("last.png")))
}

/// Both are CPU time over the same wall time, so their ratio holds on a busy machine too.
fn renderer_over_tiler(scene: &str) -> f64 {
    let loads = &run_headless(scene, "640x360").0["load_pct"];
    loads["renderer"].as_f64().unwrap() / loads["tiler"].as_f64().unwrap()
}

#[test]
fn with_no_display_it_prints_a_summary_and_saves_a_screenshot() {
    let (summary, text, image) = run_headless("city", "480x272");
    assert_eq!((&summary["frames"], &summary["load_scope"]), (&30.into(), &"process".into()));
    assert!(summary["load_pct"]["gpu"].is_null() && summary["absent"]["load_pct.gpu"].is_string());
    assert!(
        ["Frames      30 ", "llvmpipe", "traffic", "shadows"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );
    assert!(image.shows_hud() && (image.width, image.height) == (480, 272));
}

#[test]
fn fill_loads_the_renderer() {
    assert!(renderer_over_tiler("fill") > 3.0);
}

#[test]
fn geometry_loads_the_tiler() {
    assert!(renderer_over_tiler("geometry") < 1.0);
}

#[test]
fn cpu_loads_neither() {
    let loads = &run_headless("cpu", "640x360").0["load_pct"];
    assert!(
        ["renderer", "tiler"].iter().all(|engine| loads[engine].as_f64().unwrap() < 25.0),
        "{loads}"
    );
}

#[test]
fn f1_hides_the_overlay_in_a_real_window_and_brings_it_back() {
    let screen = Xvfb::start([480, 272]);
    let arguments = ["--size", "480x272", "--scene", "hitch", "--fps", "20"];
    let mut demo = Running::spawn(screen.command(DEMO).args(arguments).stdout(Stdio::null()));
    let wait_until = |shown: bool| {
        wait_for("the HUD", || (screen.screenshot().shows_hud() == shown).then_some(()))
    };
    wait_until(true);
    screen.xdotool(&["search", "--name", "Tilescope demo", "windowfocus", "--sync"]);
    for shown in [false, true] {
        screen.xdotool(&["key", "F1"]);
        wait_until(shown);
    }
    screen.xdotool(&["key", "Escape"]);
    assert!(wait_for("the demo to quit", || demo.try_wait().unwrap()).success());
}

#[test]
fn an_app_outside_the_checkout_runs_the_overlay() {
    output_of(&mut Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/outside-app")));
}

#[test]
fn the_wasteful_scene_gets_each_piece_of_advice_and_the_city_none() {
    let rules = |scene| {
        let summary = run_headless(scene, "480x272").0;
        let advice = summary["advice"].as_array().unwrap().iter();
        std::collections::BTreeSet::from_iter(
            advice.map(|it| it["rule"].as_str().unwrap().to_owned()),
        )
    };
    assert_eq!(
        Vec::from_iter(rules("wasteful")),
        ["busy-write", "depth-stored", "no-clear", "pass-split", "stall"]
    );
    assert!(rules("city").is_empty());
}
