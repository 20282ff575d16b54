use std::path::Path;

use tilescope_sampler::analysis::Analysis;
use tilescope_sampler::recording::{Block, FrameRecorder, FrameWork, mark};
use tilescope_sampler::settings::Settings;
use tilescope_sampler::{capture, clock, session};
use tilescope_testkit::{Tree, in_own_process};

pub fn start(settings: &[(&str, &str)]) {
    let with = |all: Settings, (key, value): &(&str, &str)| all.with(key, value).unwrap();
    assert!(session::start(settings.iter().fold(Settings::new(), with)));
}

/// Makes a mark, and waits until it is in a batch.
pub fn publish(text: &str) {
    mark(text);
    tilescope_testkit::wait_for("the sampler", session::summary);
}

pub fn marks(path: &Path) -> Vec<String> {
    capture::open(path).unwrap().flat_map(|batch| batch.marks).map(|mark| mark.text).collect()
}

#[test]
fn a_capture_replays_to_the_live_summary() {
    in_own_process(&[], || {
        let tree = Tree::new();
        let (path, live) = (tree.path().join("run.tsc"), tree.path().join("live.json"));
        start(&[("record", path.to_str().unwrap()), ("summary", live.to_str().unwrap())]);
        let mut frames = FrameRecorder::default();
        for _ in 0..20 {
            drop(Block::begin("physics"));
            frames.present(clock::now_ns(), FrameWork::default());
            publish("frame");
        }
        session::shutdown();
        let mut analysis = Analysis::default();
        capture::open(path).unwrap().for_each(|batch| analysis.push(&batch));
        let replayed = analysis.summary().to_json();
        assert!(replayed.contains("\"frames\":20"));
        assert_eq!(replayed, std::fs::read_to_string(live).unwrap().trim());
    });
}

#[test]
fn recording_starts_and_stops_while_running_and_overwrites_nothing() {
    in_own_process(&[], || {
        let tree = Tree::new();
        let [first, second] = ["1.tsc", "2.tsc"].map(|name| tree.path().join(name));
        let record =
            |path: &Path| session::set("record", path.display()).map_err(|it| it.to_string());
        start(&[]);
        mark("before");
        record(&first).unwrap();
        mark("during");
        assert!(record(&second).unwrap_err().starts_with("already recording"));
        session::set("record", "off").unwrap();
        publish("after");
        assert!(record(&first).unwrap_err().contains("it exists already"));
        assert_eq!(marks(&first), ["during"]);
        record(&second).unwrap();
        mark("again");
        session::shutdown();
        assert_eq!(marks(&second), ["again"]);
    });
}

#[test]
fn a_recording_goes_to_the_end_of_a_chain_of_links() {
    in_own_process(&[], || {
        let tree = Tree::new();
        let [first, second, file] = ["first", "second", "run.tsc"].map(|it| tree.path().join(it));
        std::os::unix::fs::symlink(&second, &first).unwrap();
        std::os::unix::fs::symlink("run.tsc", &second).unwrap();
        start(&[("record", first.to_str().unwrap())]);
        mark("during");
        session::shutdown();
        assert_eq!(marks(&file), ["during"]);
        assert!(first.is_symlink() && second.is_symlink());
    });
}

#[test]
fn a_full_disk_stops_the_recording_and_not_the_app() {
    let stderr = in_own_process(&[], || {
        let tree = Tree::new();
        let path = tree.path().join("run.tsc");
        let limit = rustix::process::Rlimit { current: Some(30_000), maximum: None };
        rustix::process::setrlimit(rustix::process::Resource::Fsize, limit).unwrap();
        start(&[("record", path.to_str().unwrap())]);
        (0..200).for_each(|_| publish(&"m".repeat(200)));
        let error = session::set("record", "off").unwrap_err().to_string();
        assert!(error.starts_with("stopped recording"), "{error}");
        assert!((1..200).contains(&marks(&path).len()));
        let error = session::set("record", "/dev/full").unwrap_err().to_string();
        assert!(error.contains("No space left"), "{error}");
    });
    assert!(stderr.is_none_or(|it| it.contains("stopped recording to")));
}

#[test]
fn rotated_files_stand_alone_and_only_our_own_are_removed() {
    in_own_process(&[], || {
        let tree = Tree::new();
        tree.write("run.0002.tsc", "another's");
        let path = tree.path().join("run.tsc");
        start(&[
            ("record", path.to_str().unwrap()),
            ("record_limit_mb", "0.03"),
            ("record_keep", "3"),
        ]);
        (0..100).for_each(|index| {
            (0..8).for_each(|_| mark(&"m".repeat(250)));
            publish(&index.to_string());
        });
        session::shutdown();
        let mut files: Vec<_> =
            tree.path().read_dir().unwrap().map(|it| it.unwrap().path()).collect();
        files.sort();
        assert_eq!(std::fs::read(files.remove(0)).unwrap(), b"another's");
        assert_eq!(files.len(), 3);
        for file in &files {
            assert!(file.metadata().unwrap().len() <= 30_000);
            let mut analysis = Analysis::default();
            analysis.push(&capture::open(file).unwrap().next().unwrap());
            assert_eq!(analysis.catalog.origin.pid, std::process::id());
        }
        let all = files.iter().flat_map(|file| marks(file));
        let numbers: Vec<u32> = all.filter_map(|text| text.parse().ok()).collect();
        assert_eq!(numbers, Vec::from_iter(numbers[0]..100));
    });
}
