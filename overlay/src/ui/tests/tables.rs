use egui::vec2;
use tilescope_sampler::model::Request;

use super::{LARGE_PT, Rig, SMALL_PT};
use crate::ui::Action;

#[test]
fn blocks_have_their_self_time_and_percentile_and_lead_to_the_longest() {
    let mut rig = Rig::new(LARGE_PT);
    rig.tap(&["Blocks", "All"]);
    rig.shows(&[
        "update | 240 | 1.06 s | 240 ms | 4.42 ms | 4.00 ms | 104 ms",
        "scene (GPU) | 240",
    ]);
    rig.tap(&["update |"]);
    rig.shows(&["Duration 104 ms", "Frame 100,"]);
}

#[test]
fn processes_are_sorted_by_the_heading_that_is_tapped() {
    let mut rig = Rig::new(SMALL_PT);
    rig.tap(&["Processes"]);
    rig.shows(&["480 kiosk | 50 % | 62.5 | 8.0 ms\n512 video | 20 % | – | –"]);
    rig.tap(&["Renderer"]);
    rig.shows(&["512 video | 20 % | – | –\n480 kiosk"]);
    rig.tap(&["FPS", "FPS"]);
    rig.shows(&["8.0 ms\n512 video"]);
}

#[test]
fn sources_give_their_clock_or_their_remedy() {
    let mut rig = Rig::new(SMALL_PT);
    assert_eq!(rig.area("Tunables").top(), rig.area("Timeline").top(), "the tabs take one row");
    rig.tap(&["Sources"]);
    rig.shows(&[
        "Clock PVRScope, -2.50 µs",
        "ftrace: unavailable",
        "Remedy join the tracing group",
    ]);
}

#[test]
fn each_edit_of_a_tunable_is_one_request() {
    let mut rig = Rig::new(SMALL_PT);
    rig.tap(&["Tunables", "high", "Toggle shadows", "Type cars"]);
    rig.answer("101");
    rig.shows(&["use a whole number from 0 to 100"]);
    rig.tap(&["Key ←", "Key ←", "Key 2", "OK"]);
    let slider = rig.area("Slide cars");
    rig.drag(slider.center(), slider.right_center() + vec2(20.0, 0.0));
    let tune = |(name, value): (&str, &str)| {
        Action::Ask(Request::Tune { name: name.into(), value: value.into() })
    };
    let edits = [("quality", "high"), ("shadows", "off"), ("cars", "12"), ("cars", "100")];
    assert_eq!(rig.panels().take_actions(), edits.map(tune));
}

#[test]
fn every_panel_stands_any_screen_and_an_empty_history() {
    for size_pt in [[292, 515], [292, 150]] {
        let mut rig = Rig::new(size_pt);
        for _ in 0..2 {
            for tab in [
                "Counters",
                "Hitches",
                "Frame",
                "Processes",
                "Blocks",
                "Sources",
                "Tunables",
                "Timeline",
            ] {
                rig.tap(&[tab]);
            }
            rig.tap(&["Next frame", "Fit", "Zoom out", "Choose lanes"]);
            rig.shows(&["Ruler"]);
            rig.harness.state_mut().history = Default::default();
            rig.panels().start_again();
            rig.harness.run();
        }
    }
}

#[test]
fn the_hitches_panel_gives_the_function_its_share_and_its_stack() {
    let mut rig = Rig::new(LARGE_PT);
    rig.tap(&["Hitches"]);
    rig.shows(&[
        "CPU, in load_map (function parse_tiles), on thread gui",
        "100 % of their time",
        "Stack: parse_tiles ‹ update ‹ main",
    ]);
}
