use egui::{Pos2, pos2, vec2};
use tilescope_sampler::model::Batch;

use super::{LARGE_PT, Rig, SMALL_PT, script};
use crate::Input;

impl Rig {
    fn length_ms(&mut self) -> f64 {
        self.panels().full.timeline.length_ns / 1e6
    }

    /// The place on a lane of a time before the right edge of the view.
    fn before_end(&mut self, lane: &str, ms: f64) -> Pos2 {
        let (ruler, lane) = (self.area("Ruler"), self.area(lane));
        pos2(ruler.right() - ruler.width() * (ms / self.length_ms()) as f32, lane.top() + 6.0)
    }
}

#[test]
fn hovering_a_task_gives_the_frame_that_submitted_it() {
    check_tasks(Rig::new(LARGE_PT));
}

#[test]
fn tasks_are_in_the_same_places_50_days_into_a_run() {
    let first = Batch { start_ns: 1, end_ns: 2, ..Batch::default() };
    let batches = [first].into_iter().chain(script::batches_from(script::DAY_50_NS));
    let mut rig = Rig::showing(LARGE_PT, batches);
    rig.advance(1);
    check_tasks(rig);
}

fn check_tasks(mut rig: Rig) {
    // This runs during frame 240, the last, but was queued in the one before.
    let Pos2 { x, y } = rig.before_end("Renderer", 11.0);
    rig.input([Input::PointerMoved { x, y }]);
    rig.shows(&["Process kiosk (480)", "Duration 8.00 ms", "Queued 6.00 ms", "Frame 239, 16.0 ms"]);
    rig.shows(&["Tiler 2 in 4.00 ms", "Renderer 1 in 8.00 ms", "All tasks 3 in 12.0 ms"]);

    let Pos2 { x, y } = rig.before_end("Renderer", 16.5);
    rig.input([Input::PointerMoved { x, y }]);
    rig.shows(&["Process video (512)"]);
    assert!(!rig.text().contains("Frame 2"), "another process's frames are not known");
}

#[test]
fn selecting_a_draw_shows_its_target_and_glsl_and_holds_the_view() {
    let mut rig = Rig::new(LARGE_PT);
    let draw = rig.before_end("Driver", 9.0);
    rig.touch(draw);
    rig.advance(3000);
    rig.shows(&[
        "Size 1280×720",
        "Format RGBA8",
        "Calls 12",
        "uniform sampler2D albedo;",
        "Frame 240,",
    ]);
    rig.tap(&["Close", "Resume", "Previous frame"]);
    rig.shows(&["Frame 18232"]);
}

#[test]
fn buttons_the_wheel_and_a_pinch_zoom() {
    let mut rig = Rig::new(SMALL_PT);
    rig.tap(&["Zoom in", "Zoom in", "Zoom out"]);
    assert_eq!(rig.length_ms(), 60.0);

    let (x, y) = (300.0, 150.0);
    let finger = |id, x| Input::TouchMoved { id, x, y };
    rig.input([Input::TouchDown { id: 1, x: 280.0, y }, Input::TouchDown { id: 2, x: 320.0, y }]);
    rig.input([finger(1, 260.0), finger(2, 340.0)]);
    rig.input([1, 2].map(|id| Input::TouchUp { id, x, y }));
    assert!((rig.length_ms() - 30.0).abs() < 0.01, "{}", rig.length_ms());

    rig.input([Input::Scroll { x, y, lines: 3.0 }]);
    assert!(rig.length_ms() < 20.0);
    rig.shows(&["Pause"]);
    rig.tap(&["Fit"]);
    assert_eq!(rig.length_ms(), 240.0 * 16.0 + 100.0);
}

#[test]
fn a_finger_pans_in_time_and_scrolls_the_lanes() {
    let mut rig = Rig::new(SMALL_PT);
    rig.drag(pos2(300.0, 260.0), pos2(303.0, 110.0));
    rig.drag(pos2(300.0, 260.0), pos2(303.0, 110.0));
    rig.shows(&["loader", "Pause"]);
    // By half of the width, so that the middle is 120 ms before the end.
    let from = pos2(100.0, 200.0);
    rig.drag(from, from + vec2(rig.area("Ruler").width() / 2.0, 0.0));
    rig.tap(&["Next frame"]);
    rig.shows(&["Frame 234\n", "Resume"]);
}

#[test]
fn a_name_is_found_and_a_frame_reached_with_no_keyboard() {
    let mut rig = Rig::new(SMALL_PT);
    rig.tap(&["Find", "Key z", "OK"]);
    rig.shows(&["no span or mark"]);
    rig.tap(&["Key ←", "Key m", "Key a", "load_map", "OK"]);
    rig.shows(&["Duration 100 ms", "Frame 100,"]);

    rig.tap(&["Find", "Go to a frame", "Key 9", "Key 9", "Key 9", "OK"]);
    rig.shows(&["no such frame: 1 to 240 are kept"]);
    rig.tap(&["Key ←", "OK", "Find"]);
    rig.answer("PHYS");
    rig.tap(&["Next match", "Next match", "Previous match"]);
    rig.shows(&["physics", "Frame 100,"]);
}

#[test]
fn a_range_on_the_ruler_is_what_the_tables_cover() {
    let mut rig = Rig::new(LARGE_PT);
    let (from, to) = (rig.before_end("Ruler", 168.0), rig.before_end("Ruler", 8.0));
    rig.drag(from, to);
    rig.tap(&["Blocks"]);
    rig.shows(&["Range 160 ms", "update | 10 | 40.0 ms | 10.0 ms | 4.00 ms"]);
}

#[test]
fn lanes_can_be_hidden_and_a_loss_gives_its_hint() {
    let mut rig = Rig::new(LARGE_PT);
    rig.tap(&["Choose lanes", "Show Fences", "Close"]);
    assert!(rig.text().contains("Enqueues") && !rig.text().contains("Fences"));
    let history = &mut rig.harness.state_mut().history;
    history.push(&script::notes(history.now_ns()));
    let loss = rig.before_end("Lanes", 41.0);
    rig.touch(loss);
    rig.shows(&["Data loss", "Lost 120", "record fewer blocks"]);
}

#[test]
fn a_hitch_opens_in_the_timeline_long_after_its_time_is_forgotten() {
    let mut rig = Rig::new(SMALL_PT);
    rig.advance(3000);
    assert!(rig.harness.state().history.start_ns > script::START_NS + 10_000_000_000);
    rig.tap(&["Hitches"]);
    rig.shows(&["1 × 116 ms: CPU, in load_map"]);
    rig.tap(&["› 116 ms"]);
    rig.shows(&["Duration 116 ms", "CPU, in load_map", "\nkiosk\n"]);
    rig.tap(&["Find"]);
    rig.answer("load_map");
    rig.shows(&["Duration 100 ms", &format!("Frame {},", script::HITCH_FRAME)]);
}
