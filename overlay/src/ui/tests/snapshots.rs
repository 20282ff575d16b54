//! The manual's pictures, painted by the real painter. `UPDATE_SNAPSHOTS=1` writes them anew.

#![allow(unsafe_code)]

use std::path::Path;
use std::time::Duration;

use tilescope_testkit::{Image, egl};

use super::script;
use crate::Input;
use crate::gles::viewer::Viewer;

/// Taps each point in turn, and compares the result.
fn check(name: &str, size_px: [u32; 2], has_notes: bool, taps: &[[f32; 2]]) {
    check_from(script::START_NS, name, size_px, has_notes, taps);
}

fn check_from(start_ns: u64, name: &str, size_px: [u32; 2], has_notes: bool, taps: &[[f32; 2]]) {
    let context = egl::Context::new(size_px);
    let mut viewer = Viewer::new(8 << 20, true);
    // SAFETY: the context is current until the end.
    unsafe { viewer.attach(egl::get_proc_address) };
    let batches: Vec<_> = script::batches_from(start_ns).take(40).collect();
    batches.iter().for_each(|batch| viewer.push(batch));
    if has_notes {
        viewer.push(&script::notes(batches[39].end_ns));
        let groups = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&groups, "graphed = ['particles']").unwrap();
        viewer.load_groups(groups.path()).unwrap();
    }
    let touches = taps
        .iter()
        .flat_map(|&[x, y]| [Input::TouchDown { id: 1, x, y }, Input::TouchUp { id: 1, x, y }]);
    for (step, input) in (0..).zip([Input::PointerLeft].into_iter().chain(touches)) {
        viewer.input(input);
        for pass in 0..4 {
            viewer.lay_out(size_px, Some(1.0), Duration::from_millis(step * 400 + pass));
        }
    }
    assert!(viewer.paint());

    let (painted, file) = (context.read(), format!("{name}.png"));
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/images").join(&file);
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        painted.save(&path);
    }
    // Versions of Mesa round blending differently.
    if painted.difference(&Image::open(&path)) > 8 {
        let new_path = std::env::temp_dir().join(file);
        painted.save(&new_path);
        panic!("{} differs from {}", new_path.display(), path.display());
    }
}

#[test]
fn every_kind_of_lane_and_event() {
    check("timeline", [900, 500], true, &[]);
}

#[test]
fn the_same_on_a_board_that_has_been_up_for_50_days() {
    check_from(script::DAY_50_NS, "timeline", [900, 500], true, &[]);
}

#[test]
fn a_selected_draw() {
    check("timeline-draw", [760, 480], false, &[[93.0, 37.0], [93.0, 37.0], [660.0, 434.0]]);
}

#[test]
fn a_hitch_on_a_small_screen() {
    check("timeline-hitch", [480, 272], false, &[[165.0, 12.0], [60.0, 216.0]]);
}

#[test]
fn the_counters_on_a_small_screen() {
    check("counters", [480, 272], true, &[[100.0, 12.0]]);
}
