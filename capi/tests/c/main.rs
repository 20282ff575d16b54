//! The installed C library, used from C and C++.

mod header;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tilescope_testkit::installed::{self, STRICT, prefix};
use tilescope_testkit::{Running, Xvfb, output_of, wait_for};

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn pkg_config(arguments: &[&str]) -> Vec<String> {
    let mut command = Command::new("pkg-config");
    let flags =
        output_of(command.env("PKG_CONFIG_PATH", prefix().join("lib/pkgconfig")).args(arguments));
    flags.split_whitespace().map(str::to_owned).collect()
}

fn build(file: &str, name: &str, packages: &[&str]) -> PathBuf {
    build_with(file, name, packages, &[])
}

fn build_with(file: &str, name: &str, packages: &[&str], more_flags: &[&str]) -> PathBuf {
    let mut flags = pkg_config(&[&["--cflags", "--libs"], packages].concat());
    flags.push(format!("-Wl,-rpath,{}/lib", prefix().display()));
    flags.extend(more_flags.iter().map(|flag| flag.to_string()));
    installed::compile(&source(file), name, &flags)
}

#[test]
fn the_header_is_what_the_code_generates() {
    let (path, generated) = (source("include/tilescope.h"), header::generate());
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == generated, "run `make generated`");
}

#[test]
fn both_libraries_export_what_the_header_declares_and_nothing_else() {
    let header = std::fs::read_to_string(prefix().join("include/tilescope.h")).unwrap();
    let macros = header.lines().filter_map(|line| line.strip_prefix("#define tilescope_"));
    let mut declared: Vec<_> = macros
        .map(|rest| format!("tilescope_{}", rest.split([' ', '(']).next().unwrap()))
        .chain(["tilescope_gate_".into()])
        .collect();
    declared.sort();
    declared.dedup();
    assert!(declared.len() > 30);
    assert_eq!(installed::exports("libtilescope.so"), declared);
    assert_eq!(installed::exports("libtilescope.a"), declared);
    let dynamic =
        output_of(Command::new("readelf").arg("-d").arg(prefix().join("lib/libtilescope.so")));
    assert!(dynamic.contains("soname: [libtilescope.so.1]"));
}

#[test]
fn every_mistake_is_harmless_and_reported() {
    let shared = build("tests/c/calls.c", "calls-shared", &["tilescope"]);
    let mut flags = pkg_config(&["--cflags", "--libs", "--static", "tilescope"]);
    flags
        .iter_mut()
        .filter(|flag| *flag == "-ltilescope")
        .for_each(|flag| *flag = "-l:libtilescope.a".into());
    for program in [shared, installed::compile(&source("tests/c/calls.c"), "calls-static", &flags)]
    {
        let output = output_of(Command::new(program).env("TILESCOPE", "view=off"));
        let [figures, summary] = [0, 1]
            .map(|line| serde_json::from_str::<Value>(output.lines().nth(line).unwrap()).unwrap());
        let names: Vec<_> =
            summary["blocks"].as_array().unwrap().iter().map(|block| &block["name"]).collect();
        assert_eq!(names, ["outer", "copied", "bad \u{fffd}"]);
        let counter =
            figures["counters"].as_array().unwrap().iter().find(|it| it["name"] == "heap").unwrap();
        assert_eq!((&counter["value"], &counter["unit"]), (&2.5.into(), &"MiB".into()));
    }
}

#[test]
fn nesting_survives_every_switch_of_recording_and_blocks_that_are_off_make_no_call() {
    for (name, flag) in [("inline", "-O2"), ("calling", "-UTILESCOPE_INLINE_BLOCKS")] {
        check_switching(&build_with("tests/c/switching.c", name, &["tilescope"], &[flag]));
    }
}

fn check_switching(program: &Path) {
    let file = tempfile::tempdir().unwrap();
    let file = file.path().join("run.tsc");
    let mut command = Command::new(program);
    let output = command.env("TILESCOPE", format!("record={}", file.display())).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    let batches = Vec::from_iter(tilescope_sampler::capture::open(file).unwrap());
    let marks = Vec::from_iter(batches.iter().flat_map(|it| &it.marks).map(|it| it.time_ns));
    let ends = Vec::from_iter(batches.iter().flat_map(|it| &it.spans).map(|it| it.end_ns));
    assert_eq!((ends.len(), marks.len()), (64 * 3 / 2, 64 * 3));
    let expected = String::from_utf8(output.stdout).unwrap();
    let found = ends.iter().map(|end_ns| marks.partition_point(|it| it < end_ns).to_string());
    assert_eq!(Vec::from_iter(found), Vec::from_iter(expected.lines()));
}

#[test]
fn the_block_functions_may_be_weak_or_in_a_table_or_called_from_code_for_another_processor() {
    let bare = ["-O2".into(), format!("-I{}/include", prefix().display())];
    output_of(&mut Command::new(installed::compile(&source("tests/c/optional.c"), "weak", &bare)));
    let linked = build_with("tests/c/optional.c", "linked", &["tilescope"], &["-O2"]);
    output_of(&mut Command::new(linked));
}

#[test]
fn the_processes_are_listed_at_the_callers_stride() {
    let tree = tilescope_testkit::Tree::new();
    tree.gpu(0, "panfrost");
    for (pid, name) in [(70, "game"), (80, "größe")] {
        tree.process(pid, name);
        tree.descriptor(pid, 5, "renderD128");
        let keys = "drm-engine-fragment:\t5 ns\ndrm-engine-vertex-tiler:\t5 ns\n";
        tree.fdinfo(pid, 5, "panfrost", pid, keys);
    }
    let mut command = Command::new(build("tests/c/processes.c", "processes", &["tilescope"]));
    command.env("TILESCOPE", format!("root={}", tree.path().display()));
    assert_eq!(output_of(&mut command), "70 game 0\n80 größe 0\n");
}

#[test]
fn an_old_log_callback_is_over_once_it_is_replaced() {
    let program = build("tests/c/log.c", "log", &["tilescope"]);
    assert_eq!(output_of(Command::new("timeout").arg("60").arg(program)), "once\n");
}

#[test]
fn compiled_out_it_needs_no_library_in_c_or_cpp() {
    for (compiler, language) in [("cc", ["-xc", "-std=c99"]), ("c++", ["-xc++", "-std=c++11"])] {
        let program = installed::scratch(&format!("compiled-out{}", language[0]));
        let mut command = Command::new(compiler);
        command.args(language).args(STRICT).args(pkg_config(&["--cflags", "tilescope"]));
        output_of(command.arg(source("tests/c/compiled_out.c")).arg("-o").arg(&program));
        assert_eq!(output_of(&mut Command::new(program)), "0 evaluated, 7 lights\n");
    }
}

#[test]
fn two_hundred_exits_with_workers_recording_all_end_cleanly() {
    let program = build("tests/c/exits.c", "exits", &["tilescope", "egl", "glesv2"]);
    let summary = installed::scratch("exits.json");
    for seed in 0..200 {
        let _ = std::fs::remove_file(&summary);
        let mut command = Command::new("timeout");
        command.arg("60").arg(&program).arg(seed.to_string()).env("EGL_PLATFORM", "surfaceless");
        command.env("TILESCOPE", format!("period_ms=10,summary={}", summary.display()));
        let output = command.output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && !stderr.contains("tilescope_"),
            "seed {seed}: {output:?}"
        );
        assert!(summary.exists(), "seed {seed}");
    }
}

#[test]
fn unloading_the_library_while_it_runs_is_harmless() {
    let program = installed::compile(&source("tests/c/unload.c"), "unload", &["-ldl".into()]);
    assert_eq!(
        output_of(Command::new(program).arg(prefix().join("lib/libtilescope.so"))),
        "survived\n"
    );
}

/// The HUD shows, and a click on it opens the full view, which covers the window.
fn shows_the_overlay_and_takes_clicks(program: &Path) {
    let screen = Xvfb::start([640, 400]);
    let _app = Running::spawn(
        screen.command(program).env("SDL_VIDEO_X11_FORCE_EGL", "1").stdout(Stdio::null()),
    );
    let image = wait_for("the HUD", || Some(screen.screenshot()).filter(|image| image.shows_hud()));
    let is_dark = |image: &tilescope_testkit::Image| image.at(638, 398)[2] < 100;
    assert!(!is_dark(&image));
    wait_for("the full view", || {
        screen.xdotool(&["mousemove", "150", "20", "sleep", "0.2", "click", "1", "sleep", "0.5"]);
        is_dark(&screen.screenshot()).then_some(())
    });
}

#[test]
fn the_sdl2_example_builds_with_pkg_config_and_runs() {
    shows_the_overlay_and_takes_clicks(&build("examples/sdl2.c", "sdl2", &["tilescope", "sdl2"]));
}

#[test]
fn the_glfw_example_builds_with_cmake_and_runs() {
    let folder = installed::scratch("cmake");
    let mut configure = Command::new("cmake");
    configure.arg("-S").arg(source("examples")).arg("-B").arg(&folder);
    configure.arg(format!("-DCMAKE_PREFIX_PATH={}", prefix().display()));
    output_of(configure.arg(format!("-DCMAKE_CXX_FLAGS={}", STRICT.join(" "))));
    output_of(Command::new("cmake").arg("--build").arg(&folder));
    shows_the_overlay_and_takes_clicks(&folder.join("glfw-example"));
}
