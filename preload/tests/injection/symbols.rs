//! The app finds the same symbols with us as without us, and its calls reach us however it is loaded.

use crate::*;

static ROUTES: LazyLock<PathBuf> = LazyLock::new(|| host("routes", "routes-linked", &["-lEGL"]));
static DYNAMIC_ROUTES: LazyLock<PathBuf> =
    LazyLock::new(|| host("routes", "routes-dynamic", &["-DDYNAMIC"]));
static PLUGIN_HOST: LazyLock<PathBuf> = LazyLock::new(|| host("plugin_host", "plugin-host", &[]));

const SHARED: [&str; 2] = ["-shared", "-fPIC"];
const WAYS_TO_OPEN: [&str; 4] = ["now", "lazy", "deep", "lazy,deep"];

/// Returns the host's output.
#[track_caller]
fn assert_20_frames(libraries: &[&Path], program: &Path, arguments: &[&str]) -> String {
    let (output, summary) = run(libraries, program, arguments);
    let case = format!("{program:?} {arguments:?} under {libraries:?}");
    assert_eq!(summary.expect(&case)["frames"], 20, "{case}");
    output
}

#[test]
fn every_route_to_the_swap_counts_each_frame_once_beside_another_tool() {
    let plugin = host("routes", "routes-plugin.so", &["-DPLUGIN", "-shared", "-fPIC", "-lEGL"]);
    let (ours, spy) = (ours(), SPY.as_path());
    let check = |libraries: &[&Path], program: &Path, route| {
        let swaps = |output: String| output.matches("swap").count();
        let seen = swaps(assert_20_frames(libraries, program, &[route]));
        if libraries.len() > 1 {
            assert_eq!(seen, swaps(run(&[spy], program, &[route]).0), "{route} {libraries:?}");
        }
    };
    for route in [
        "direct",
        "eglSwapBuffers",
        "eglSwapBuffersWithDamageKHR",
        "eglSwapBuffersWithDamageEXT",
        "default",
    ] {
        for libraries in [&[&*ours][..], &[&ours, spy], &[spy, &ours]] {
            check(libraries, &ROUTES, route);
            if route != "default" {
                check(libraries, &DYNAMIC_ROUTES, route);
            }
        }
        for way in WAYS_TO_OPEN {
            assert_20_frames(&[&ours], &PLUGIN_HOST, &[plugin.to_str().unwrap(), route, way]);
        }
    }
}

#[test]
fn a_plugin_that_loads_egl_itself_is_followed_however_it_is_opened() {
    let flags = ["-DPLUGIN", "-DDYNAMIC", "-shared", "-fPIC"];
    let plugin = host("routes", "routes-dynamic-plugin.so", &flags);
    for way in WAYS_TO_OPEN {
        assert_20_frames(&[&ours()], &PLUGIN_HOST, &[plugin.to_str().unwrap(), "direct", way]);
    }
}

#[test]
fn a_driver_may_be_preloaded_before_or_after_us() {
    let (ours, egl) = (ours(), Path::new("libEGL.so.1"));
    let eager = host("routes", "routes-eager", &["-lEGL", "-Wl,-z,now,-z,relro"]);
    for program in [&*ROUTES, &eager] {
        assert_20_frames(&[egl, &ours], program, &["direct"]);
        assert_20_frames(&[&ours, egl], program, &["direct"]);
    }
}

#[test]
fn an_egl_that_looks_up_no_core_name_gets_the_hud_and_a_linked_extension_is_counted() {
    let flags = [&SHARED[..], &["-Wl,--no-as-needed", "-lEGL"]].concat();
    let driver = host("vendor", "libvendor.so", &flags);
    let app = host("vendor", "vendor", &["-DAPP", driver.to_str().unwrap(), "-lEGL", "-lGLESv2"]);
    let (made, frames) = record(&app, &[]);
    assert_eq!(Vec::from_iter(frames.iter().map(|frame| frame.draws)), vec![1; made]);
}

#[test]
fn a_later_tool_still_answers_dlsym() {
    let limiter = host("limiter", "limiter.so", &SHARED);
    assert_eq!(
        assert_20_frames(&[&ours(), &limiter], &DYNAMIC_ROUTES, &["direct"]),
        "swap\n".repeat(20)
    );
}

#[test]
fn variables_and_weak_symbols_with_our_names_are_as_without_us() {
    let engine = host("engine", "libengine.so", &SHARED);
    let engine = engine.to_str().unwrap();
    // The first has its own copy of the variable, and the second uses the library's.
    for flags in [&[engine][..], &[engine, "-fPIC"]] {
        let app = host("engine_host", "engine-host", flags);
        for libraries in [&[][..], &[&*ours()]] {
            assert_eq!(run(libraries, &app, &[]).0, "0\n0 1 0\n1 1\n", "{flags:?} {libraries:?}");
        }
    }
    for way in WAYS_TO_OPEN {
        assert_eq!(run(&[&ours()], &PLUGIN_HOST, &[engine, "", way]).0, "0 1 0\n", "{way}");
    }
}

#[test]
fn other_look_ups_and_failing_swaps_are_as_without_us() {
    for (program, argument) in [(&host("lookups", "lookups", &[]), ""), (&LIFE, "bad-swaps")] {
        let bare = run(&[], program, &[argument]).0;
        assert!(bare.lines().count() > 5);
        assert_eq!(run(&[&ours()], program, &[argument]).0, bare);
    }
}

#[test]
fn a_look_up_of_another_name_allocates_nothing() {
    let status = command(&[&ours()], &host("allocator", "allocator", &[]), &[]).status();
    assert!(status.unwrap().success());
}

#[test]
fn sanitised_builds_run_and_are_measured() {
    for sanitiser in ["address", "thread"] {
        let flag = format!("-fsanitize={sanitiser}");
        let app = host("routes", &format!("routes-{sanitiser}"), &[&flag, "-lEGL"]);
        let folder = tempfile::tempdir().unwrap();
        // ThreadSanitizer cannot start in some of the address layouts of newer kernels.
        let mut run = command(&[], "setarch".as_ref(), &["-R"]);
        run.arg(tilescope()).arg("run").arg(app).arg("direct").current_dir(&folder);
        // Mesa's own leaks and races are not what is tested.
        run.envs([
            ("ASAN_OPTIONS", "detect_leaks=0"),
            ("TSAN_OPTIONS", "ignore_noninstrumented_modules=1"),
        ]);
        output_of(run.env("TILESCOPE", "summary=run.json"));
        assert_eq!(summary_in(&folder.path().join("run.json")).unwrap()["frames"], 20);
    }
}

#[test]
fn only_hooks_are_exported() {
    let mut exports = installed::exports("libtilescope_preload.so");
    assert!(exports.contains(&"eglSwapBuffers".into()) && exports.contains(&"glDrawArrays".into()));
    let is_extension =
        |name: &&String| ["KHR", "EXT", "OES", "ARB"].iter().any(|it| name.ends_with(it));
    assert_eq!(
        Vec::from_iter(exports.iter().filter(is_extension)),
        ["eglSwapBuffersWithDamageEXT", "eglSwapBuffersWithDamageKHR", "glXGetProcAddressARB"]
    );
    exports.retain(|name| !["gl", "egl", "wl_"].iter().any(|it| name.starts_with(it)));
    assert_eq!(exports, ["dlsym", "tilescope_preload_stand_down"]);
}
