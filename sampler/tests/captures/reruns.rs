//! A run whose files have the names of an earlier one's, or of another process's.

use std::path::Path;

use tilescope_sampler::capture::Writer;
use tilescope_sampler::recording::mark;
use tilescope_sampler::session;
use tilescope_testkit::{Tree, in_own_process, wait_for};

use crate::recording::{marks, publish, start};

fn names(folder: &Path) -> Vec<String> {
    let mut names = Vec::from_iter(
        folder.read_dir().unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()),
    );
    names.sort();
    names
}

fn run(path: &Path, more: &[(&str, &str)], text: &str) {
    start(&[&[("record", path.to_str().unwrap())], more].concat());
    publish(text);
    session::shutdown();
}

#[test]
fn each_start_moves_the_last_run_aside_with_its_rotated_files() {
    in_own_process(&[], || {
        let tree = Tree::new();
        let path = tree.path().join("run.tsc");
        run(&path, &[], "first");
        std::fs::copy(&path, tree.path().join("run.0002.tsc")).unwrap();
        std::fs::copy(&path, tree.path().join("run.kept.tsc")).unwrap();
        tree.write("run.0003.tsc", "no capture");
        run(&path, &[], "second");
        run(&path, &[], "third");
        let expected = [
            "run.0002.tsc.earlier-1",
            "run.0003.tsc",
            "run.kept.tsc",
            "run.tsc",
            "run.tsc.earlier-1",
            "run.tsc.earlier-2",
        ];
        assert_eq!(names(tree.path()), expected);
        assert_eq!(
            [3, 4, 5].map(|index| marks(&tree.path().join(expected[index]))),
            [["third"], ["first"], ["second"]]
        );

        run(&path, &[("record_keep_runs", "1")], "fourth");
        assert_eq!(
            names(tree.path()),
            ["run.0003.tsc", "run.kept.tsc", "run.tsc", "run.tsc.earlier-3"]
        );
        assert_eq!(marks(&tree.path().join("run.tsc.earlier-3")), ["third"]);
    });
}

#[test]
fn a_file_that_is_no_capture_or_is_being_written_stays() {
    let stderr = in_own_process(&[], || {
        let tree = Tree::new();
        tree.write("notes.tsc", "mine");
        run(&tree.path().join("notes.tsc"), &[], "lost");
        let _other = Writer::create(&tree.path().join("busy.tsc"), Default::default()).unwrap();
        run(&tree.path().join("busy.tsc"), &[], "lost");
        assert_eq!(names(tree.path()), ["busy.tsc", "notes.tsc"]);
        assert_eq!(std::fs::read(tree.path().join("notes.tsc")).unwrap(), b"mine");
        assert!(marks(&tree.path().join("busy.tsc")).is_empty());
    });
    assert!(stderr.is_none_or(
        |it| it.contains("exists already") && it.contains("another process is recording")
    ));
}

#[test]
fn a_summary_that_another_process_replaces_goes_to_a_name_of_its_own() {
    let stderr = in_own_process(&[], || {
        let tree = Tree::new();
        let path = tree.path().join("run.json");
        start(&[("summary", path.to_str().unwrap())]);
        wait_for("the summary", || path.exists().then_some(()));
        tree.write("run.json", "theirs");
        mark("last");
        session::shutdown();
        assert_eq!(std::fs::read(&path).unwrap(), b"theirs");
        assert_eq!(
            names(tree.path()),
            [format!("run.{}.json", std::process::id()), "run.json".into()]
        );
    });
    assert!(stderr.is_none_or(|it| it.matches("another process writes").count() == 1));
}
