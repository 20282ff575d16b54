//! GLX, by each route and through awkward lives.

use crate::*;

static LINKED: LazyLock<PathBuf> = LazyLock::new(|| host("glx", "glx", &["-lGL", "-lX11"]));

fn frames_of(screen: &Xvfb, app: &Path, argument: &str) -> Vec<Frame> {
    let folder = tempfile::tempdir().unwrap();
    let mut run = screen.command("timeout");
    run.arg("120")
        .arg(tilescope())
        .args(["run", "--strict", "--set", "record=a, b.tsc"])
        .arg(app)
        .arg(argument);
    output_of(run.current_dir(&folder).env("XDG_RUNTIME_DIR", folder.path()));
    let batches = tilescope_sampler::capture::open(folder.path().join("a, b.tsc")).unwrap();
    batches.flat_map(|batch| batch.frames).collect()
}

#[test]
fn every_route_counts_each_frame_and_draw_once() {
    let screen = Xvfb::start([320, 200]);
    let apps = [
        LINKED.clone(),
        host("glx", "glx-glvnd", &["-lGLX", "-lOpenGL", "-lX11"]),
        host("glx", "glx-opens-gl", &["-DDYNAMIC=\"libGL.so.1\"", "-lX11"]),
        host("glx", "glx-opens-glx", &["-DDYNAMIC=\"libGLX.so.0\"", "-lX11"]),
    ];
    for (app, route) in apps.iter().flat_map(|app| [(app, "direct"), (app, "looked-up")]) {
        let draws = Vec::from_iter(frames_of(&screen, app, route).iter().map(|it| it.draws));
        assert_eq!(draws, [2; 20], "{app:?} {route}");
    }
}

#[test]
fn windows_and_contexts_come_and_go_and_only_menus_get_no_hud() {
    let screen = Xvfb::start([320, 200]);
    for (what, surfaces) in [("lives", 4), ("menus", 3)] {
        let seen = std::collections::BTreeSet::from_iter(
            frames_of(&screen, &LINKED, what).iter().map(|it| it.surface),
        );
        assert_eq!(seen.len(), surfaces, "{what}");
    }
}
