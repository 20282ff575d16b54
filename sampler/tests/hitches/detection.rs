use proptest::prelude::*;
use serde_json::{Value, json};
use tilescope_sampler::analysis::{Cause, MAX_WORST_HITCHES};
use tilescope_sampler::model::{Event, EventKind};

use crate::script::{App, Gpu, analyse};

fn unpaced(durations_ms: impl IntoIterator<Item = f64>) -> App {
    let mut app = App::new(Gpu::Loads);
    for ms in durations_ms {
        app.run(ms);
        app.present();
    }
    app
}

fn count(app: &App) -> u64 {
    let summary: Value = serde_json::from_str(&app.analysis().summary().to_json()).unwrap();
    summary["hitches"].as_array().unwrap().iter().map(|it| it["count"].as_u64().unwrap()).sum()
}

/// Loads a map every two seconds, and ends just after the last.
pub fn loading_maps(times: usize) -> App {
    let mut app = App::new(Gpu::Loads);
    for _ in 0..times {
        app.light_frames(113);
        app.frame_with(|app| app.block("load_map", |app| app.run(100.0)), |_| {});
    }
    app.light_frames(5);
    app
}

#[test]
fn repeats_are_grouped_with_their_period_up_to_the_end_of_the_run() {
    let summary = loading_maps(5).analysis().summary();
    let json: Value = serde_json::from_str(&summary.to_json()).unwrap();
    let [group] = &json["hitches"].as_array().unwrap()[..] else { panic!("{json}") };
    let words = json!([json["bound"], group["cause"], group["detail"], group["count"]]);
    assert_eq!(words, json!(["paced", "cpu", "load_map", 5]));
    assert!((group["worst_ms"].as_f64().unwrap() - 116.67).abs() < 0.01);
    assert!((group["period_s"].as_f64().unwrap() - 2.0).abs() < 0.001);
    let text = summary.to_string();
    assert!(text.contains("5 x 117 ms every 2.0 s: CPU, in load_map"), "{text}");
    assert!(text.contains("load_map took 100.0 ms, usually 0.0"), "{text}");
}

#[test]
fn a_steady_or_always_uneven_app_and_a_change_of_pace_have_no_hitch() {
    let (fast, slow) = ([16.7; 300], [33.3; 300]);
    assert_eq!(count(&unpaced(fast)), 0);
    assert_eq!(count(&unpaced([16.7, 16.7, 33.3].repeat(200))), 0);
    assert_eq!(count(&unpaced([fast, slow, fast].concat())), 0);
    assert_eq!(count(&unpaced([&fast[..], &[1000.0; 20], &fast].concat())), 0);
    for slow_frames in 0..40 {
        assert_eq!(count(&unpaced([&fast, &slow[..slow_frames]].concat())), 0);
    }
}

#[test]
fn start_up_is_no_hitch() {
    let loading = [1.0, 900.0, 16.0, 16.0, 300.0, 16.0, 16.0, 80.0];
    assert_eq!(count(&unpaced(loading.into_iter().chain([16.7; 300]))), 0);
}

#[test]
fn a_stopped_idle_or_hidden_app_has_no_hitch() {
    let around = |pause: fn(&mut App)| {
        let mut app = App::new(Gpu::Loads);
        app.light_frames(100);
        pause(&mut app);
        app.light_frames(100);
        count(&app)
    };
    assert_eq!(around(|app| app.block("physics", |app| app.stop(400.0))), 0);
    assert_eq!(around(|app| app.stop(3_600_000.0)), 0);
    assert_eq!(around(|app| app.sleep(3000.0)), 0);
    assert_eq!(around(|app| app.swap(|app| app.sleep(60_000.0))), 0);
    assert_eq!(around(|app| app.block("read", |app| app.sleep(3000.0))), 1);
    assert_eq!(around(|app| app.run(30_000.0)), 1);
}

#[test]
fn a_stated_budget_decides_what_is_slow() {
    let with = |budget_ms, slow_ms| {
        let mut app = unpaced([&[3.0; 400][..], &[slow_ms], &[3.0; 400]].concat());
        app.budget_ms = budget_ms;
        count(&app)
    };
    assert_eq!([with(0.0, 8.0), with(4.0, 8.0)], [0, 1]);
    assert_eq!([with(0.0, 16.0), with(16.7, 16.0)], [1, 0]);
}

#[test]
fn slow_frames_in_a_row_count_once_and_the_slowest_is_listed() {
    let app = unpaced([&[16.0; 100][..], &[50.0, 90.0, 60.0], &[16.0; 100]].concat());
    let analysis = app.analysis();
    let [hitch] = analysis.worst_hitches(None) else { panic!() };
    assert_eq!((count(&app), hitch.frame_number, hitch.duration_ms()), (1, 102, 90.0));
}

#[test]
fn an_app_with_thousands_of_frames_a_second_is_judged_too() {
    let app = unpaced([&[0.05; 30_000][..], &[40.0], &[0.05; 30_000]].concat());
    assert_eq!(app.verdict().0, Cause::Cpu);
}

#[test]
fn the_lists_are_bounded_and_keep_the_worst() {
    let mut app = App::new(Gpu::Loads);
    app.light_frames(60);
    for index in 0..100 {
        app.block(&format!("job {index}"), |app| app.run(if index == 3 { 400.0 } else { 50.0 }));
        app.light_frames(20);
    }
    let analysis = app.analysis();
    let worst = analysis.worst_hitches(None);
    assert_eq!((worst.len(), worst[0].detail.as_str()), (MAX_WORST_HITCHES, "job 3"));
    assert_eq!((app.hitches().len(), count(&app)), (33, 100));
}

#[test]
fn a_reset_clears_the_live_lists_but_not_the_summary() {
    let mut batches = loading_maps(3).batches();
    let last = batches.last_mut().unwrap();
    last.events.push(Event::instant(EventKind::StatisticsReset, last.end_ns, ""));
    let analysis = analyse(&batches);
    assert!(
        analysis.all_figures().of(None).hitches.is_empty()
            && analysis.worst_hitches(None).is_empty()
    );
    assert!(analysis.summary().to_string().contains("Hitches     3"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..tilescope_testkit::seeded() })]

    #[test]
    fn where_batches_close_does_not_change_a_verdict(period_ms in 7.0..1500.0f64) {
        let mut app = loading_maps(4);
        let expected = app.analysis().summary().to_string();
        app.period_ms = period_ms;
        let found = app.analysis().summary().to_string();
        prop_assert_eq!(found.split("Hitches").nth(1), expected.split("Hitches").nth(1));
    }
}
