//! What a session owns, and what it gives the app's code.

use serde_json::{Value, json};
use tilescope::{Settings, View};
use tilescope_testkit::wait_for;

use crate::*;

fn with(key: &str, value: &str) -> Settings {
    Settings::new().with(key, value).unwrap()
}

#[test]
fn settings_end_with_their_session() {
    extern "C" fn own_handler(_: i32) {}
    in_own_process(&[], || {
        let own = own_handler as *const () as libc::sighandler_t;
        // SAFETY: the handler does nothing.
        let install = || unsafe { libc::signal(libc::SIGUSR1, own) };
        install();
        assert!(tilescope::start(with("view", "off").with("blocks", "off").unwrap()));
        (0..2).for_each(|_| tilescope::set("toggle_signal", "usr1").unwrap());
        tilescope::shutdown();
        assert!(tilescope::start(Settings::new()));
        assert_eq!(
            (tilescope::view(), tilescope::is_recording(), install()),
            (View::Hud, true, own)
        );
    });
}

#[test]
fn calls_before_a_start_count_unless_a_setting_says_otherwise() {
    in_own_process(&[], || {
        for (settings, view) in [(Settings::new(), View::Full), (with("view", "off"), View::Off)] {
            tilescope::set_view(View::Full);
            tilescope::set_recording(false);
            tilescope::shutdown();
            assert!(tilescope::start(settings));
            assert_eq!((tilescope::view(), tilescope::is_recording()), (view, false));
            tilescope::shutdown();
        }
    });
}

#[test]
fn an_overlay_made_after_a_shutdown_still_ignores_the_environment() {
    in_own_process(&[("TILESCOPE", "view=full")], || {
        assert!(tilescope::start(Settings::new().ignore_environment()));
        tilescope::shutdown();
        let _overlay = overlay_with(|_| std::ptr::null());
        assert_eq!((tilescope::is_recording(), tilescope::view()), (true, View::Hud));
        tilescope::shutdown();
        assert!(tilescope::start(Settings::new()));
        assert_eq!(tilescope::view(), View::Full);
    });
}

#[test]
fn a_start_does_not_wait_for_its_sampler_and_loses_nothing() {
    use tilescope_sampler::session::{Options, Sampler};
    in_own_process(&[], || {
        // While this one has the rings, the next one's thread cannot get going.
        let earlier = Sampler::start(Options { in_app: true, ..Options::default() }).unwrap();
        earlier
            .change(tilescope_sampler::settings::Setting::parse("period_ms", "10000").unwrap())
            .unwrap();
        earlier.summary().unwrap();
        assert!(tilescope::start(Settings::new()));
        earlier.stop();
        drop(tilescope::Block::begin("at once"));
        assert_eq!(tilescope::summary().unwrap().blocks()[0].name, "at once");
    });
}

#[test]
fn the_summarys_getters_agree_with_its_json() {
    timed_app::with_app(&[], "", |app, _| {
        for _ in 0..4 {
            tilescope::block!("frame");
            app.present();
        }
        let summary = tilescope::summary().unwrap();
        let (json, frames): (Value, _) =
            (serde_json::from_str(&summary.to_json()).unwrap(), summary.frames());
        assert_eq!((frames.frames, frames.fps, summary.blocks()[0].count), (5, Some(100.0), 4));
        for (key, typed) in [
            ("seconds", json!(frames.seconds)),
            ("low_1pct_fps", json!(frames.low_1pct_fps)),
            ("frame_ms", json!({"p50": frames.p50_ms, "p99": frames.p99_ms, "max": frames.max_ms})),
            ("load_pct", json!(summary.load_pct())),
            ("load_scope", json!(summary.load_scope())),
            ("driver", json!(summary.driver())),
            ("blocks", json!(summary.blocks())),
            ("dropped_events", json!(summary.dropped_events())),
            ("bound", json!(summary.bound())),
            ("bound_detail", json!(summary.bound_detail())),
            ("bound_evidence", json!(summary.bound_evidence())),
            ("headroom_pct", json!(summary.headroom_pct())),
            ("hitches", json!(summary.hitches())),
        ] {
            assert_eq!(json[key], typed, "{key}");
        }
        assert_eq!(json["absent"]["load_pct.gpu"], summary.absent("load_pct.gpu").unwrap());
        assert_eq!(json!(*tilescope::figures())["version"], 1);
    });
}

#[test]
fn derived_counters_are_in_the_figures_with_no_panel_open() {
    timed_app::with_app(&[], "", |app, _| {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("groups.toml");
        let derived =
            |name, equation| format!("[[derived]]\nname = '{name}'\nequation = '{equation}'\n");
        std::fs::write(&file, derived("rate", "enemies * FPS") + &derived("broken", "nobody"))
            .unwrap();
        tilescope::set("groups", file.display()).unwrap();
        let counters = wait_for("the derived counters", || {
            tilescope::counter!("enemies", 3);
            app.present();
            tilescope::summary();
            let mut counters = tilescope::figures().counters.clone();
            counters.retain(|counter| counter.source == "derived");
            counters.first()?.value.map(|_| counters.clone())
        });
        assert_eq!((&counters[0].name[..], counters[0].value), ("rate", Some(300.0)));
        assert!(counters[1].absent.as_ref().unwrap().contains("no counter is named \"nobody\""));
    });
}
