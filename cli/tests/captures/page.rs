//! The pages, in a real browser.

use std::path::Path;
use std::process::Command;

use tilescope_testkit::Tree;

use crate::made_up::Run;
use crate::{assert_refused, attempt, stdout};

/// The document as Chromium has it, and what that wrote to its console. The page's own policy turns
/// any request into a message there.
fn open_in_browser(page: &Path) -> (String, Vec<String>) {
    let profile = tempfile::tempdir().unwrap();
    let flags = "--headless --disable-gpu --no-first-run --disable-background-networking \
                 --disable-component-update --enable-logging=stderr --dump-dom";
    let mut browser = Command::new("chromium");
    browser.args(flags.split_whitespace()).arg("--host-resolver-rules=MAP * ~NOTFOUND");
    browser.args(rustix::process::getuid().is_root().then_some("--no-sandbox"));
    let output = browser
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .arg(page)
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    let console = log.lines().filter(|line| line.contains(":CONSOLE")).map(str::to_owned);
    (String::from_utf8(output.stdout).unwrap(), console.collect())
}

#[test]
fn both_pages_ask_for_nothing_and_show_the_apps_names_as_text() {
    let tree = Tree::new();
    for (start_s, frame_ms, name) in [(0, 10.0, "a.tsc"), (9, 12.0, "b.tsc")] {
        let mut run = Run::new(start_s, [frame_ms; 300]);
        (run.frames_ms[150], run.advice) = (90.0, Some((2, "stall")));
        run.marks = vec![(9, "\"><img src=mark.png>\u{202e}")];
        run.origin.app = "</title><img src=app.png>".into();
        run.write(&tree, name);
    }
    for (line, verdict) in
        [("report a.tsc", "limited by the CPU"), ("compare a.tsc b.tsc", "Worse in these")]
    {
        stdout(tree.path(), &format!("{line} --html page.html"));
        let (document, console) = open_in_browser(&tree.path().join("page.html"));
        assert_eq!(console, [""; 0]);
        assert!(
            document.contains("<td>&lt;script&gt;alert(1)&lt;/script&gt;</td>")
                && document.contains(verdict)
        );
        assert!(!["<script", "<img", "\u{202e}"].iter().any(|it| document.contains(it)));
        assert!(document.contains("Frame time, ms") && document.contains("<path"));
    }
    let page = std::fs::read_to_string(tree.path().join("page.html")).unwrap();
    tree.write("planted.html", page.replace("<header>", "<header><img src=planted.png>"));
    assert_eq!(open_in_browser(&tree.path().join("planted.html")).1.len(), 1);
}

#[test]
fn an_hour_gives_a_small_page_that_still_shows_its_one_spike() {
    let (tree, mut run) = (Tree::new(), Run::new(0, vec![50.0; 72_000]));
    run.frames_ms[54_000] = 400.0;
    run.write(&tree, "a.tsc");
    stdout(tree.path(), "report a.tsc --html page.html");
    let page = std::fs::read_to_string(tree.path().join("page.html")).unwrap();
    assert!(page.len() < 100_000, "{}", page.len());
    // The axis ends at 400 ms, and the box is 1000 wide.
    let peaks =
        page.split("<path class=\"after peaks\" d=\"").nth(1).unwrap().split('"').next().unwrap();
    let tops = Vec::from_iter(
        peaks.split('L').filter_map(|point| point.strip_suffix(" 0")?.parse::<f64>().ok()),
    );
    assert!(matches!(tops[..], [748.0..752.0]), "{tops:?}");
}

#[test]
fn a_failed_budget_still_gets_its_page_and_no_page_replaces_a_capture() {
    let tree = Tree::new();
    Run::new(0, [10.0; 20]).write(&tree, "a.tsc");
    Run::new(0, []).write(&tree, "empty.tsc");
    assert_eq!(attempt(tree.path(), "report a.tsc --min fps=200 --html page.html").0, 1);
    assert!(
        std::fs::read_to_string(tree.path().join("page.html"))
            .unwrap()
            .contains("below the budget")
    );
    stdout(tree.path(), "report empty.tsc --html page.html");
    assert_refused(tree.path(), "report a.tsc --html a.tsc", "is a capture");
    for name in ["-", "/dev/stdout"] {
        assert_refused(tree.path(), &format!("report a.tsc --html {name}"), "a file of its own");
    }
}
