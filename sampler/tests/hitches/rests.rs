//! Frames that do not come: because there is nothing to draw, or because the app is stuck.

use proptest::prelude::*;
use tilescope_sampler::analysis::{Bound, Cause};
use tilescope_sampler::model::Activity::*;
use tilescope_sampler::model::Engine;

use crate::script::{APP, App, Gpu, analyse, doing, on_gui};

fn animated() -> App {
    let mut app = App::new(Gpu::Loads);
    app.light_frames(90);
    app
}

fn computes(app: &mut App, ms: f64) {
    app.seen(doing(Running, &["on_tap"]), |app| app.run(ms));
}

#[test]
fn rests_of_any_length_are_no_hitches_and_leave_the_active_rate_alone() {
    let mut app = animated();
    for ms in [40.0, 300.0, 1000.0, 20_000.0] {
        app.rest(ms);
        app.light_frames(40);
    }
    let summary = app.analysis().summary();
    assert_eq!((summary.hitches(), summary.bound()), (&[][..], Bound::Paced));
    assert!(
        (summary.active_fps().unwrap() - 60.0).abs() < 0.01 && summary.frames().fps < Some(11.0)
    );
    assert!((summary.idle_seconds() - 21.34).abs() < 0.06, "{summary}");

    app.rest(5000.0);
    let analysis = app.analysis();
    let figures = analysis.all_figures().of(None);
    assert_eq!((figures.active_fps, figures.idle_pct, analysis.freeze()), (None, 100.0, None));
    assert!(figures.active_window.max_ms < Some(17.0) && figures.window.max_ms > Some(20_000.0));
}

#[test]
fn a_blocks_time_a_frame_is_the_same_just_after_a_rest() {
    for (rest_ms, frames) in [(0.0, 30), (2500.0, 30), (9000.0, 45), (9000.0, 1)] {
        let mut app = animated();
        app.rest(rest_ms);
        app.light_frames(frames);
        let figures = app.analysis().all_figures().of(None);
        let physics = figures.blocks.iter().find(|it| it.name == "physics").unwrap();
        assert!((physics.ms_per_frame.unwrap() - 3.0).abs() < 0.06, "{rest_ms}: {physics:?}");
    }
}

#[test]
fn only_the_work_since_the_last_rest_makes_a_frame_late() {
    let mut app = animated();
    computes(&mut app, 500.0);
    app.rest(4000.0);
    computes(&mut app, 200.0);
    app.present();
    app.rest(3000.0);
    assert_eq!(
        Vec::from_iter(app.hitches().iter().map(|it| it.to_string())),
        ["200 ms: CPU, in on_tap, on thread render"]
    );
}

#[test]
fn an_app_that_draws_one_frame_for_each_tap_can_stutter_at_every_one() {
    for (ms, count) in [(30.0, 0), (300.0, 6)] {
        let mut app = App::new(Gpu::Loads);
        app.present();
        for _ in 0..6 {
            app.rest(2000.0);
            computes(&mut app, ms);
            app.present();
        }
        app.rest(2000.0);
        assert_eq!(app.hitches().iter().map(|it| it.count).sum::<u64>(), count);
        assert_eq!(app.analysis().summary().active_fps(), None);
    }
}

#[test]
fn a_wait_for_a_flip_in_the_event_loop_is_a_hitch_while_the_apps_gpu_work_runs() {
    for (pid, causes) in [(APP, &[Cause::Renderer][..]), (APP + 2, &[])] {
        let mut app = animated();
        app.start_task(pid, Engine::Renderer, 120.0);
        app.rest(120.0);
        app.light_frames(90);
        assert_eq!(Vec::from_iter(app.hitches().iter().map(|it| it.cause)), causes);
    }
}

#[test]
fn a_freeze_is_known_while_it_lasts_and_counts_once_when_it_has_ended() {
    for ms in [3000.0, 600_000.0] {
        let mut app = animated();
        app.seen(on_gui(doing(Blocked, &["fetch"])), |app| app.sleep(ms));
        let expected = format!("{ms} ms so far: blocked, in fetch, on thread gui");
        assert_eq!(app.analysis().freeze().unwrap().to_string(), expected);
        assert_eq!(app.analysis().summary().hitches()[0].to_string(), expected);
        app.present();
        let summary = app.analysis().summary();
        let [group] = summary.hitches() else { panic!("{summary}") };
        assert_eq!((group.count, group.worst_ms, group.is_ongoing), (1, ms, false));
    }
}

#[test]
fn a_hidden_window_is_not_frozen_and_an_endless_task_is_the_gpus() {
    let mut app = animated();
    app.seen(doing(AwaitingDisplay, &[]), |app| app.sleep(9000.0));
    assert_eq!(app.analysis().freeze(), None);
    app.light_frames(90);
    assert_eq!(app.hitches(), []);
    app.seen(doing(InDriver, &[]), |app| app.await_task(APP, Engine::Renderer, 3000.0));
    assert_eq!(app.analysis().freeze().unwrap().cause, Cause::Renderer);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..tilescope_testkit::seeded() })]

    #[test]
    fn samples_and_frames_at_impossible_times_leave_a_summary(
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4u8, prop_oneof![Just(0), Just(u64::MAX), any::<u64>(), 100_000_000_000..106_000_000_000u64]), 1..40)
    ) {
        let mut app = animated();
        app.rest(300.0);
        computes(&mut app, 200.0);
        app.light_frames(20);
        computes(&mut app, 2000.0);
        let mut batches = app.batches();
        for (index, field, time_ns) in edits {
            let batch = index.get_mut(&mut batches);
            match (field, batch.thread_samples.last_mut(), batch.frames.first_mut()) {
                (0, Some(sample), _) => sample.start_ns = time_ns,
                (1, Some(sample), _) => sample.end_ns = time_ns,
                (2, _, Some(frame)) => frame.duration_ns = time_ns,
                (3, _, Some(frame)) => frame.end_ns = time_ns,
                _ => {}
            }
        }
        let analysis = analyse(&batches);
        prop_assert!((0.0..=100.0).contains(&analysis.all_figures().of(None).idle_pct));
        prop_assert_eq!(analysis.summary().frames().frames, 110);
    }
}

#[test]
fn a_short_rest_does_not_excuse_the_long_work_before_it() {
    for (work_ms, rest_ms, idle_seconds) in
        [(400.0, 80.0, 0.0), (3000.0, 160.0, 0.2), (3000.0, 9000.0, 9.0)]
    {
        let mut app = animated();
        computes(&mut app, work_ms);
        app.rest(rest_ms);
        app.light_frames(90);
        let summary = app.analysis().summary();
        let [group] = summary.hitches() else { panic!("{summary}") };
        assert!(group.count == 1 && group.worst_ms >= work_ms && !group.is_ongoing, "{summary}");
        assert!((summary.idle_seconds() - idle_seconds).abs() < 0.1, "{summary}");
    }
}

#[test]
fn timers_that_fire_during_a_rest_do_not_add_up_to_a_hitch() {
    let mut app = animated();
    app.seen(doing(Resting, &[]), |app| {
        (0..300).for_each(|_| {
            app.run(0.5);
            app.sleep(49.5);
        })
    });
    app.sleep(150.0);
    app.light_frames(90);
    assert_eq!(app.hitches(), []);
}
