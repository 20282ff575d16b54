use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;
use std::sync::Arc;

use rustix::process::{Uid, geteuid};
use rustix::thread::set_thread_res_uid;
use tilescope_sampler::analysis::Analysis;
use tilescope_sampler::capture;
use tilescope_sampler::clock::SECOND_NS;
use tilescope_sampler::session::FlightRecorder;
use tilescope_sampler::settings::{Config, parse_list};
use tilescope_testkit::Tree;

use crate::detection::loading_maps;
use crate::script::{App, analyse};

/// Runs the app with a recorder, and lists the folder afterwards.
fn record(app: &App, folder: &Path, settings: &str) -> Vec<String> {
    let (mut analysis, mut recorder) = (Analysis::default(), FlightRecorder::default());
    let settings = format!("hitch_dir={},{settings}", folder.display());
    let config = Config::with(&Vec::from_iter(parse_list(&settings).map(Result::unwrap)));
    for batch in app.batches() {
        analysis.push(&batch);
        recorder.offer(&Arc::new(batch), &analysis.catalog, &analysis, &config);
    }
    recorder.finish(&analysis, &config);
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

fn one_hitch_after(seconds: usize) -> App {
    let mut app = loading_maps(0);
    app.light_frames(60 * seconds);
    app.frame_with(|app| app.block("load_map", |app| app.run(100.0)), |_| {});
    app.light_frames(200);
    app
}

#[test]
fn the_saved_seconds_give_the_same_verdict() {
    let (tree, app) = (Tree::new(), one_hitch_after(50));
    let folder = tree.path().join("new/folder");
    assert_eq!(record(&app, &folder, ""), ["hitch-1800000050-7-cpu.tsc"]);
    let saved = Vec::from_iter(capture::open(folder.join("hitch-1800000050-7-cpu.tsc")).unwrap());
    assert_eq!((saved.last().unwrap().end_ns - saved[0].start_ns) / SECOND_NS, 4);
    assert_eq!(analyse(&saved).worst_hitches(None), app.analysis().worst_hitches(None));
}

#[test]
fn a_hitch_is_kept_however_many_blocks_a_frame_has() {
    let (tree, mut app) = (Tree::new(), loading_maps(0));
    for index in 0..300 {
        let work = |app: &mut App| {
            (0..4000).for_each(|_| app.block("tiny", |app| app.run(0.0005)));
            app.block("load_map", |app| app.run(if index == 200 { 100.0 } else { 0.1 }));
        };
        app.frame_with(work, |_| {});
    }
    let [name] = &record(&app, tree.path(), "")[..] else { panic!("not one capture") };
    let saved = Vec::from_iter(capture::open(tree.path().join(name)).unwrap());
    assert!(saved.last().unwrap().end_ns - saved[0].start_ns >= 3 * SECOND_NS);
    let summary = analyse(&saved).summary();
    assert!(summary.dropped_events() > 0 && summary.to_json().contains("\"detail\":\"load_map\""));
}

#[test]
fn the_rate_and_the_size_decide_which_hitches_are_saved() {
    let times = |settings| {
        let names = record(&loading_maps(6), Tree::new().path(), settings);
        Vec::from_iter(names.iter().map(|name| name[14..16].to_owned()))
    };
    assert_eq!(times(""), ["01"]);
    // The second comes just before the end, so only the shutdown can save it.
    assert_eq!(times("hitch_interval_s=9"), ["01", "11"]);
    assert!(times("hitch_min_ms=150").is_empty());
    assert!(times("hitch_dir=off").is_empty());
}

#[test]
fn the_oldest_captures_make_room_across_runs_and_other_files_stay() {
    let tree = Tree::new();
    let others = ["hitch-1-7-cpu_keep.tsc", "notes.tsc"];
    others.iter().for_each(|name| tree.write(name, [0; 500_000]));
    let saved = |seconds, limit_mb: f64| {
        let limit = format!("hitch_limit_mb={limit_mb}");
        let mut names = record(&one_hitch_after(seconds), tree.path(), &limit);
        assert_eq!(names.extract_if(.., |name| others.contains(&name.as_str())).count(), 2);
        names
    };
    let size_mb = tree.path().join(&saved(4, 100.0)[0]).metadata().unwrap().len() as f64 / 1e6;
    assert_eq!(saved(5, 2.5 * size_mb).len(), 2);
    let newest = ["hitch-1800000005-7-cpu.tsc", "hitch-1800000006-7-cpu.tsc"];
    assert_eq!(saved(6, 2.5 * size_mb), newest);
    assert_eq!(saved(7, 0.5 * size_mb), newest, "one that cannot fit costs no other");
}

#[test]
fn a_folder_that_cannot_be_made_is_a_warning() {
    let stderr = tilescope_testkit::in_own_process(&[], || {
        let tree = Tree::new();
        tree.write("file", "");
        assert!(record(&loading_maps(1), &tree.path().join("file/folder"), "").is_empty());
    });
    assert!(stderr.is_none_or(|text| text.contains("file/folder: Not a directory")));
}

fn plain_user() -> Uid {
    if geteuid().is_root() { Uid::from_raw(65534) } else { geteuid() }
}

#[test]
fn the_effective_user_decides_whether_the_folder_can_be_written() {
    let stderr = tilescope_testkit::in_own_process(&[], || {
        let tree = Tree::new();
        // Only root can make the two differ. The recorder's thread takes them over from this one.
        set_thread_res_uid(plain_user(), geteuid(), geteuid()).unwrap();
        assert_eq!(record(&one_hitch_after(4), tree.path(), ""), ["hitch-1800000004-7-cpu.tsc"]);
    });
    assert!(stderr.is_none_or(|text| !text.contains("cannot save")));
}

#[test]
fn a_hitch_is_saved_though_older_ones_cannot_be_listed() {
    let stderr = tilescope_testkit::in_own_process(&[], || {
        let tree = Tree::new();
        let set_mode = |mode| std::fs::set_permissions(tree.path(), Permissions::from_mode(mode));
        set_mode(0o333).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let user = plain_user();
                set_thread_res_uid(user, user, user).unwrap();
                record(&one_hitch_after(4), tree.path(), "");
            });
        });
        set_mode(0o700).unwrap();
        assert!(tree.path().join("hitch-1800000004-7-cpu.tsc").is_file());
    });
    assert!(stderr.is_none_or(|text| text.contains("a hitch was saved, but cannot keep")));
}

#[test]
#[cfg(not(feature = "compile-out"))]
fn the_setting_makes_a_running_sampler_save_a_hitch() {
    use tilescope_sampler::recording::{FrameRecorder, FrameWork};
    use tilescope_sampler::settings::Settings;
    use tilescope_sampler::{clock, session};

    tilescope_testkit::in_own_process(&[], || {
        let (tree, mut now_ns) = (Tree::new(), SECOND_NS);
        clock::script(now_ns);
        let settings = Settings::new().with("hitch_dir", tree.path().display()).unwrap();
        assert!(session::start(settings.with("period_ms", 10_000).unwrap()));
        assert!(session::summary().is_some());
        let mut frames = FrameRecorder::default();
        for index in 0..100 {
            now_ns += clock::MILLISECOND_NS * if index == 80 { 300 } else { 20 };
            clock::script(now_ns);
            frames.present(now_ns, FrameWork::default());
        }
        session::shutdown();
        tilescope_testkit::wait_for("the capture", || {
            let file = std::fs::read_dir(tree.path()).unwrap().next()?.unwrap();
            let saved = Vec::from_iter(capture::open(file.path()).ok()?);
            (analyse(&saved).pending_hitches().first()?.duration_ms() == 300.0).then_some(())
        });
    });
}
