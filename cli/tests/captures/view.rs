use std::path::Path;

use tilescope_testkit::{Image, Running, Xvfb, wait_for};

use crate::{app, assert_refused, column, stdout};

fn view(screen: &Xvfb, folder: &Path, what: &str) -> Running {
    let mut command = screen.command(env!("CARGO_BIN_EXE_tilescope"));
    command.args(["view", what]).current_dir(folder).env("WINIT_X11_SCALE_FACTOR", "1");
    Running::spawn(&mut command)
}

/// Whether the lanes hold spans, which are all that is both wide and bright there.
fn shows_spans(image: &Image) -> bool {
    let lanes = &image.pixels[image.width * 140..];
    lanes.iter().filter(|pixel| pixel[..3].iter().any(|it| *it > 190)).count() > 10_000
}

#[test]
fn a_window_shows_an_app_marks_and_tunes_it_and_then_shows_its_capture() {
    app::become_app_in_child();
    let (folder, screen) = (tempfile::tempdir().unwrap(), Xvfb::start([1280, 720]));
    let folder = folder.path();
    let mut app = app::start(folder, "listen=./app.sock,record=run.tscope");
    wait_for("the socket", || folder.join("app.sock").exists().then_some(()));
    let live = view(&screen, folder, "app.sock");
    let first = wait_for("spans", || Some(screen.screenshot()).filter(shows_spans));
    wait_for("the view to move", || (screen.screenshot() != first).then_some(()));

    screen.xdotool(&[
        "mousemove",
        "600",
        "600",
        "search",
        "--name",
        "Tilescope",
        "windowfocus",
        "--sync",
        "key",
        "m",
    ]);
    screen.xdotool(&["mousemove", "573", "16", "click", "1"]);
    wait_for("the Tunables panel", || (!shows_spans(&screen.screenshot())).then_some(()));
    // The switch of `quit`, under the slider of `level`.
    screen.xdotool(&["mousemove", "90", "120", "click", "1"]);
    assert!(wait_for("the app to quit", || app.try_wait().unwrap()).success());
    drop(live);
    let marks = stdout(folder, "export run.tscope --what marks");
    assert_eq!(column(&marks, "text")[0], "mark 1");

    let _viewer = view(&screen, folder, "run.tscope");
    wait_for("the capture's spans", || shows_spans(&screen.screenshot()).then_some(()));
}

#[test]
fn what_cannot_be_shown_is_refused_before_a_window_opens() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("notes.txt"), "These are no capture, only some notes.").unwrap();
    assert_refused(folder, "view runs/missing.tscope", "there is no file or socket runs/missing");
    assert_refused(folder, "view missing.tscope", "there is no file or socket missing.tscope");
    assert_refused(folder, "view notes.txt", "not in Tilescope's format");
    assert_refused(folder, "view notes.txt --groups notes.txt", "notes.txt: line 1:");
    assert_refused(folder, "view --from 1", "are for files");
}
