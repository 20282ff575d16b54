//! The layer on Mesa, under a stand-in for Android's loader.

use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tilescope_testkit::installed::{compile, prefix, scratch};
use tilescope_testkit::{Running, Tree, Xvfb, hostile, in_own_process, output_of, wait_for};

static LOADER: LazyLock<PathBuf> = LazyLock::new(|| {
    // It also builds the layer.
    prefix();
    if std::env::var_os("LAYER").is_some() {
        return scratch("liblog.so");
    }
    let mesa = |name| {
        let path = output_of(Command::new("cc").arg(format!("-print-file-name={name}")));
        path.trim().to_owned()
    };
    let rows = |library, start: &str| {
        let symbols = output_of(Command::new("nm").args(["-D", "--defined-only", &mesa(library)]));
        let names = symbols.split_whitespace().filter(|it| it.starts_with(start));
        String::from_iter(names.map(|name| format!("{}({name})\n", start.to_uppercase())))
    };
    let names = rows("libEGL.so.1", "egl") + &rows("libGLESv2.so.2", "gl");
    std::fs::write(scratch("names.h"), names).unwrap();
    let flags = [
        "-shared -fPIC -ldl -Wl,-soname,libEGL.so.1",
        &format!("-I{}", scratch("").display()),
        &format!("-DMESA_EGL={:?}", mesa("libEGL.so.1")),
    ];
    let flags = Vec::from_iter(flags.join(" ").split(' ').map(String::from));
    compile(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/loader.c"), "liblog.so", &flags)
});

struct Phone(Tree);

impl Phone {
    fn with(properties: &[(&str, &str)]) -> Self {
        let tree = Tree::new();
        tree.write("logcat", "");
        tree.write("cache/other", "");
        for (key, value) in properties {
            tree.write(format!("properties/debug.tilescope.{key}"), value);
        }
        Self(tree)
    }

    fn environment(&self) -> [(&'static str, String); 6] {
        let own = |name| self.0.path().join(name);
        [
            ("LD_PRELOAD", LOADER.clone()),
            ("LD_LIBRARY_PATH", scratch("")),
            ("LAYER", scratch("../../libtilescope_layer.so")),
            ("PROPERTIES", own("properties")),
            ("LOGCAT", own("logcat")),
            ("TMPDIR", own("cache")),
        ]
        .map(|(name, path)| (name, path.to_str().unwrap().into()))
    }

    fn read(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.0.path().join(name)).ok()
    }

    /// Runs the calling test as an app, and returns whether this is its parent.
    fn run_test(&self, version: &str, test: impl FnOnce()) -> bool {
        let own = self.environment();
        let mut all = vec![("MESA_GLES_VERSION_OVERRIDE", version), ("DISPLAY", "")];
        all.extend(own.iter().map(|(name, value)| (*name, &value[..])));
        in_own_process(&all, test).is_some()
    }
}

fn hostile_table(version: &str) {
    let phone = Phone::with(&[("pbuffers", "on"), ("hud", "standard")]);
    phone.run_test(version, hostile::check_injected_overlay);
}

#[test]
fn the_hostile_states_pass_on_es_3() {
    hostile_table("3.2");
}

#[test]
fn the_hostile_states_pass_on_es_2() {
    hostile_table("2.0");
}

#[test]
fn another_apps_properties_are_not_read() {
    let phone = Phone::with(&[("app", "com.example.other"), ("view", "big")]);
    if phone.run_test("3.2", || tilescope_testkit::egl::Context::new([8, 8]).swap()) {
        assert_eq!(phone.read("logcat").unwrap(), "");
        let summary: Value =
            serde_json::from_str(&phone.read("cache/tilescope-summary.json").unwrap()).unwrap();
        assert_eq!(summary["frames"], 1);
    }
}

#[test]
fn es2gears_gets_the_hud_its_properties_logcat_and_a_socket() {
    let package = format!("com.example.gears{}", std::process::id());
    let phone = Phone::with(&[
        ("app", &package),
        ("listen", "auto"),
        ("hud", "standard"),
        ("scale", "huge"),
    ]);
    let screen = Xvfb::start([300, 300]);
    let mut command = screen.command("es2gears_x11");
    command.arg0(&package).envs(phone.environment()).stdout(Stdio::null());
    let _app = Running::spawn(&mut command);
    let wait_until =
        |shown| wait_for("the HUD", || (screen.screenshot().shows_hud() == shown).then_some(()));
    wait_until(true);
    let tilescope = |action: &str, rest: &[&str]| {
        let mut command = Command::new(prefix().join("bin/tilescope"));
        output_of(command.arg(action).arg(format!("@tilescope.{package}")).args(rest))
    };
    tilescope("ctl", &["toggle"]);
    wait_until(false);
    let explanation: Value = serde_json::from_str(&tilescope("explain", &["--json"])).unwrap();
    assert_eq!(explanation["programs"].as_array().unwrap().len(), 1, "{explanation}");
    let logcat = phone.read("logcat").unwrap();
    assert!(logcat.starts_with("5 tilescope: in debug.tilescope.scale: bad value"), "{logcat}");
    assert_eq!((logcat.lines().count(), phone.read("cache/tilescope-summary.json")), (1, None));
}

#[test]
fn a_pause_writes_the_summary_of_every_resume_and_androids_own_window_is_left_out() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pauses.c");
    let app = compile(&source, "pauses", &["-lEGL", "-lGLESv2", "-lX11"].map(String::from));
    let (phone, screen) = (Phone::with(&[("hud", "standard")]), Xvfb::start([400, 240]));
    let mut command = screen.command(app);
    let mut app = Running::spawn(command.envs(phone.environment()).stdout(Stdio::piped()));
    let frames = std::io::read_to_string(app.stdout.take().unwrap()).unwrap();
    let frames: u64 = frames.trim().parse().unwrap();
    wait_for(&format!("a summary of {frames} frames"), || {
        let summary: Value =
            serde_json::from_str(&phone.read("cache/tilescope-summary.json")?).ok()?;
        (summary["frames"] == frames).then_some(())
    });
    assert!(phone.read("logcat").unwrap().contains("Android's own views"));
}
