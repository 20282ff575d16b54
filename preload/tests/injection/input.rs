//! A mouse and keys on the injected overlay of an SDL app, and what the app gets of them.

use std::fs::File;
use std::time::Duration;

use tempfile::TempDir;
use tilescope_testkit::Image;

use crate::*;

pub const APP_BLUE: [u8; 4] = [0, 0, 255, 255];
pub const CHOSEN: [u8; 4] = [30, 88, 130, 255];
/// Places in the full view at 480×272.
pub const HITCHES_TAB: [usize; 2] = [140, 6];
pub const TIMELINE_TAB: [usize; 2] = [33, 6];
const FIND_BUTTON: [usize; 2] = [278, 43];

pub static APP: LazyLock<PathBuf> = LazyLock::new(installed::clicks_app);

struct Desk {
    _app: Running,
    _compositor: Option<Running>,
    screen: Xvfb,
    folder: TempDir,
    /// All that the app should have got so far.
    expected: String,
}

impl Desk {
    fn new(driver: &str, settings: &str) -> Self {
        let (screen, folder) = (Xvfb::start([480, 272]), tempfile::tempdir().unwrap());
        let compositor = (driver == "wayland").then(|| {
            let flags = "--backend=x11-backend.so --shell=kiosk-shell.so --use-pixman --no-config --idle-time=0 --socket=seat --width=480 --height=272";
            let mut weston = screen.command("weston");
            let weston = Running::spawn(weston.args(flags.split(' ')).env("XDG_RUNTIME_DIR", folder.path()).stderr(Stdio::null()));
            wait_for("weston", || folder.path().join("seat").exists().then_some(()));
            weston
        });
        let mut run = screen.command(tilescope());
        run.arg("run")
            .arg(&*APP)
            .envs([("SDL_VIDEODRIVER", driver), ("TILESCOPE", settings)])
            .env("XDG_RUNTIME_DIR", folder.path());
        run.envs(compositor.as_ref().map(|_| ("WAYLAND_DISPLAY", "seat")));
        let [out, errors] =
            ["got", "errors"].map(|name| File::create(folder.path().join(name)).unwrap());
        let app = Running::spawn(run.stdout(out).stderr(errors));
        let desk =
            Self { _app: app, _compositor: compositor, screen, folder, expected: String::new() };
        desk.until("the app", |it| it.at(470, 260) == APP_BLUE);
        desk
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    fn act(&self, actions: &str) {
        self.screen.xdotool(&Vec::from_iter(actions.split(' ')));
    }

    fn ctl(&self, words: &str) {
        output_of(
            Command::new(tilescope())
                .arg("ctl")
                .args(words.split(' '))
                .env("XDG_RUNTIME_DIR", self.folder.path()),
        );
    }

    #[track_caller]
    fn until(&self, what: &str, holds: impl Fn(&Image) -> bool) {
        wait_for(what, || holds(&self.screen.screenshot()).then_some(()));
    }

    /// What it takes follows the picture, a moment later.
    #[track_caller]
    fn until_open(&self, is_open: bool) {
        self.until("the full view", |it| (it.at(470, 100) != APP_BLUE) == is_open);
        std::thread::sleep(Duration::from_millis(300));
    }

    /// A busy machine can turn a click into a long press, so it may take several.
    #[track_caller]
    fn click_until(&self, [x, y]: [usize; 2], holds: impl Fn(&Image) -> bool) {
        wait_for("a click's effect", || {
            self.act(&format!("mousemove {x} {y} click 1 mousemove 400 200"));
            (0..10).any(|_| holds(&self.screen.screenshot())).then_some(())
        });
    }

    /// A key follows, so that all before it is known to have come.
    #[track_caller]
    fn app_gets(&mut self, actions: &str, lines: &str) {
        self.act(&format!("{actions} key z"));
        self.expected += &format!("{lines}key z\n");
        let count = |text: &str| text.matches("key z").count();
        let got = wait_for("the app's input", || {
            Some(self.text("got")).filter(|it| count(it) == count(&self.expected))
        });
        assert_eq!(got, self.expected);
    }
}

fn share_the_input(driver: &str) -> Desk {
    let mut desk = Desk::new(driver, "");
    desk.until("the HUD", Image::shows_hud);
    desk.app_gets("mousemove 100 15 click 1", "down 100 15\nup 100 15\n");
    desk.act("mousedown 1");
    desk.until_open(true);
    desk.app_gets("mouseup 1", "down 100 15\nup 100 15\n");

    for [x, y] in [HITCHES_TAB, TIMELINE_TAB] {
        desk.click_until([x, y], |it| it.at(x, y) == CHOSEN);
    }
    desk.app_gets("mousemove 400 200 click 4 click 3 mousedown 1 mousemove 300 210 mouseup 1", "");
    let shows_tabs = |it: &Image| it.at(TIMELINE_TAB[0], TIMELINE_TAB[1]) == CHOSEN;
    desk.click_until(FIND_BUTTON, |it| !shows_tabs(it));
    desk.until_open(true);
    desk.act("key a key Escape");
    desk.until("the prompt to close", shows_tabs);
    desk.until_open(true);
    desk.app_gets("key b", "key b\n");

    desk.ctl("set full_view half");
    desk.until("half of the app", |it| it.at(470, 260) == APP_BLUE);
    desk.until_open(true);
    desk.app_gets("mousemove 400 100 mousedown 1 mousemove 400 250 mouseup 1", "");
    desk.app_gets(
        "mousemove 400 240 mousedown 1 mousemove 400 110 mouseup 1",
        "down 400 240\nup 400 110\n",
    );

    desk.app_gets("key s", "key s\n");
    std::thread::sleep(Duration::from_millis(4500));
    desk.app_gets("mousemove 410 100 click 1 key s", "down 410 100\nup 410 100\nkey s\n");
    desk.until_open(true);
    desk.app_gets(
        "mousemove 400 241 mousemove 400 240 mousedown 3 mousemove 390 110 mouseup 3",
        "down 400 240\nup 390 110\n",
    );
    desk.act("mousemove 430 90 keydown 62 key F11 keyup 62");
    desk.until_open(false);
    // Under X11, SDL takes no position from the pointer's return or from a click.
    if driver == "x11" {
        desk.act("mousemove 431 90 mousemove 430 90");
    }
    desk.app_gets("click 1", "down 430 90\nup 430 90\n");
    desk.app_gets("mousemove 420 100 click 4", "wheel\n");
    desk
}

#[test]
fn on_x11_the_open_full_view_takes_what_falls_on_it_and_a_grab_is_explained() {
    let mut desk = share_the_input("x11");
    desk.app_gets("key g", "key g\n");
    desk.ctl("panel hitches");
    desk.until("the panel", |it| it.at(HITCHES_TAB[0], HITCHES_TAB[1]) == CHOSEN);
    desk.until_open(true);
    desk.app_gets("click 1", "down 420 100\nup 420 100\n");
    wait_for("the message", || desk.text("errors").contains("grabbed the pointer").then_some(()));
}

#[test]
fn on_wayland_the_open_full_view_takes_what_falls_on_it() {
    assert!(!share_the_input("wayland").text("errors").contains("fault"));
}

#[test]
fn a_hidden_overlay_answers_a_held_press_and_the_hud_a_click_only_with_input_hud() {
    let mut desk = Desk::new("x11", "view=off");
    desk.app_gets("mousemove 100 15 mousedown 1 sleep 1.5 mouseup 1", "down 100 15\nup 100 15\n");
    assert_eq!(desk.screen.screenshot().at(100, 15), APP_BLUE);
    desk.ctl("set input hud");
    desk.act("mousedown 1");
    desk.until_open(true);
    desk.app_gets("mouseup 1", "down 100 15\nup 100 15\n");
    desk.ctl("view hud");
    desk.until_open(false);
    desk.app_gets("click 1", "");
    desk.until_open(true);
}
