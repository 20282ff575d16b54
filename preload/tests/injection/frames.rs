//! Frames belong to a surface, whichever contexts and EGLs are behind it.

use tilescope_sampler::model::Partial;

use crate::*;

static FRAMES: LazyLock<PathBuf> =
    LazyLock::new(|| host("frames", "frames", &["-lEGL", "-lGLESv2"]));

#[track_caller]
fn assert_one_surface_has_all((made, frames): &(usize, Vec<Frame>)) {
    let numbers = Vec::from_iter(frames.iter().map(|frame| (frame.surface, frame.number as usize)));
    assert_eq!(numbers, Vec::from_iter((1..=*made).map(|number| (1, number))));
}

#[test]
fn a_surface_keeps_its_frames_and_its_hud_from_context_to_context() {
    for story in ["scenes", "turns"] {
        assert_one_surface_has_all(&record(&FRAMES, &[story]));
    }
}

#[test]
fn an_app_whose_drawing_is_not_seen_gets_its_hud_and_no_counts() {
    let recorded = record(&FRAMES, &["unseen"]);
    assert_one_surface_has_all(&recorded);
    assert!(!recorded.1.iter().any(Frame::has_counts));
}

#[test]
fn unless_asked_a_pbuffer_gets_no_overlay_and_its_swaps_still_count() {
    let folder = tempfile::tempdir().unwrap();
    let mut host = command(&[&ours()], &FRAMES, &["unasked"]);
    assert_eq!(output_of(host.env("TILESCOPE", "summary=run.json").current_dir(&folder)), "200\n");
    assert_eq!(summary_in(&folder.path().join("run.json")).unwrap()["frames"], 200);
}

#[test]
fn a_longjmp_out_of_a_hook_leaves_it_working() {
    let recorded = record(&FRAMES, &["longjmp"]);
    assert_one_surface_has_all(&recorded);
    // The calls after the jump are deeper in the stack, so the first frame's cannot be told from a driver's.
    let [.., first, second] = &recorded.1[..] else { panic!("too few frames") };
    assert!(first.partial.includes(Partial::DRAWS));
    assert_eq!((second.draws, second.partial), (1, Partial::NONE));
}

#[test]
fn the_fence_that_closes_an_apps_frames_covers_the_overlay_unless_a_read_back_follows() {
    assert_one_surface_has_all(&record(&FRAMES, &["fences"]));
}

#[test]
fn a_destroyed_surfaces_draws_go_into_the_next_frame() {
    assert_eq!(record(&FRAMES, &["scratch"]).1.last().unwrap().draws, 1);
}

#[test]
fn draws_that_only_go_into_a_display_list_are_not_counted() {
    let (_, frames) = record(&host("lists", "lists", &["-lEGL", "-lGL"]), &[]);
    assert_eq!(Vec::from_iter(frames.iter().map(|frame| frame.draws)), [1, 0, 1]);
}

#[test]
fn over_a_layered_egl_only_the_apps_calls_count_and_none_of_ours_follows_a_swap() {
    let layer = host("layer", "layer.so", &["-shared", "-fPIC", "-Wl,-Bsymbolic"]);
    let recorded = record(&host("layered", "layered", &[]), &[layer.to_str().unwrap()]);
    assert_one_surface_has_all(&recorded);
    assert!(recorded.1.iter().all(|frame| frame.draws == 1));
}

#[test]
fn draws_in_quick_succession_are_all_counted_and_all_inspected() {
    let folder = tempfile::tempdir().unwrap();
    let mut app = Command::new(host("immediate", "immediate", &["-lEGL", "-lGL"]));
    app.envs([("EGL_PLATFORM", "surfaceless"), ("TILESCOPE", "summary=a.json")]);
    output_of(app.env("LD_PRELOAD", ours()).current_dir(&folder));
    let summary: Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("a.json")).unwrap()).unwrap();
    let mean = |name: &str| {
        let mut counters = summary["counters"].as_array().unwrap().iter();
        counters.find(|it| it["name"] == name).unwrap()["mean"].as_f64()
    };
    assert_eq!([mean("frames/Draw calls"), mean("frames/Vertices")], [Some(502.0), Some(500.0)]);
    assert_eq!(summary["passes"][0]["draws"], 502);
}
