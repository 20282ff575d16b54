//! Fingers on the injected overlay of an SDL app, and what the app gets of them.

use std::fs::File;
use std::os::unix::process::CommandExt as _;
use std::time::Duration;

use tilescope_testkit::{Finger, Image, TouchScreen};

use crate::input::{APP, APP_BLUE, CHOSEN, HITCHES_TAB, TIMELINE_TAB};
use crate::*;

/// Weston in an X window takes no touches, and cage does. It lasts while its input is open.
fn cage(screen: &Xvfb, folder: &Path) -> Running {
    const NOBODY: u32 = 65_534;
    let mut cage = screen.command("cage");
    cage.arg("cat").stdin(Stdio::piped()).stderr(Stdio::null()).env("XDG_RUNTIME_DIR", folder);
    cage.envs([("WLR_BACKENDS", "x11"), ("WLR_RENDERER", "pixman")]);
    if rustix::process::getuid().is_root() {
        std::os::unix::fs::chown(folder, Some(NOBODY), Some(NOBODY)).unwrap();
        cage.uid(NOBODY).gid(NOBODY);
    }
    let cage = Running::spawn(&mut cage);
    wait_for("cage", || folder.join("wayland-0").exists().then_some(()));
    let window = wait_for("cage's window", || {
        let windows = output_of(screen.command("xwininfo").args(["-root", "-children"]));
        let line = windows.lines().find(|it| it.contains("1024x768"))?;
        line.split_whitespace().next().map(str::to_owned)
    });
    screen.xdotool(&["windowsize", "--sync", &window, "480", "272"]);
    cage
}

fn share_the_touches(driver: &str) {
    let (screen, fingers) = TouchScreen::start([480, 272]);
    let [folder, seat] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let _compositor = (driver == "wayland").then(|| cage(&screen, seat.path()));
    let mut run = screen.command(tilescope());
    run.arg("run").arg(&*APP).env("SDL_VIDEODRIVER", driver).env("XDG_RUNTIME_DIR", folder.path());
    run.envs((driver == "wayland").then(|| ("WAYLAND_DISPLAY", seat.path().join("wayland-0"))));
    let got = folder.path().join("got");
    let _app = Running::spawn(run.stdout(File::create(&got).unwrap()).stderr(Stdio::null()));

    let until = |what: &str, holds: &dyn Fn(&Image) -> bool| {
        wait_for(what, || holds(&screen.screenshot()).then_some(()));
        // What it takes follows the picture, a moment later.
        std::thread::sleep(Duration::from_millis(300));
    };
    let app_has_got = |taps: usize| {
        let read = || std::fs::read_to_string(&got).unwrap();
        wait_for("the app's touches", || (read().matches("lift").count() >= taps).then_some(()));
        assert_eq!(read(), "touch\nlift\n".repeat(taps));
    };
    let choose = |[x, y]: [usize; 2]| {
        wait_for("a tap's effect", || {
            fingers.tap([x, y]);
            (0..10).any(|_| screen.screenshot().at(x, y) == CHOSEN).then_some(())
        });
    };

    until("the HUD", &|it| it.shows_hud() && it.at(470, 100) == APP_BLUE);
    fingers.tap([100, 15]);
    app_has_got(1);
    fingers.touch(1, Finger::Down, [100, 15]);
    until("the full view", &|it| it.at(470, 100) != APP_BLUE);
    fingers.touch(1, Finger::Up, [100, 15]);
    app_has_got(2);

    choose(HITCHES_TAB);
    choose(TIMELINE_TAB);
    // The length of the view stands at the start of the ruler.
    let ruler = |it: &Image| Vec::from_iter((0..14 * 52).map(|n| it.at(4 + n % 52, 80 + n / 52)));
    let before = ruler(&screen.screenshot());
    for (finger, apart_px) in [(Finger::Down, 25), (Finger::Move, 30), (Finger::Move, 125)] {
        fingers.touch(1, finger, [275 - apart_px, 150]);
        fingers.touch(2, finger, [275 + apart_px, 150]);
        std::thread::sleep(Duration::from_millis(300));
    }
    until("the pinch", &|it| ruler(it) != before);
    fingers.touch(1, Finger::Up, [150, 150]);
    fingers.touch(2, Finger::Up, [400, 150]);

    let mut ctl = Command::new(tilescope());
    output_of(ctl.args(["ctl", "view", "hud"]).env("XDG_RUNTIME_DIR", folder.path()));
    until("the view to close", &|it| it.at(470, 100) == APP_BLUE);
    app_has_got(2);
    fingers.tap([400, 200]);
    app_has_got(3);
}

#[test]
fn on_x11_fingers_open_tap_and_pinch_the_view_and_the_app_gets_only_its_own() {
    share_the_touches("x11");
}

#[test]
fn on_wayland_fingers_open_tap_and_pinch_the_view_and_the_app_gets_only_its_own() {
    share_the_touches("wayland");
}
