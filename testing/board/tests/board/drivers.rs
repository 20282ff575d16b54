//! The injected overlay on Mesa's tiler drivers for aarch64, over drm-shim. No job is executed.

use std::io::Read as _;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use tilescope_testkit::{installed, output_of};

use crate::{BOARD, source};

const TARGET: &str = "aarch64-unknown-linux-gnu";

fn libraries() -> PathBuf {
    BOARD.join("arm64/usr/lib/aarch64-linux-gnu")
}

/// The app, and the library to inject.
static PROGRAMS: LazyLock<[PathBuf; 2]> = LazyLock::new(|| {
    // What cargo tells a test about its package would make the other build start again.
    let mut cross = Command::new(source("../../scripts/cross"));
    for (name, _) in std::env::vars()
        .filter(|it| it.0.starts_with("CARGO_PKG") || it.0.starts_with("CARGO_MANIFEST"))
    {
        cross.env_remove(name);
    }
    output_of(cross.arg(format!("compile:{TARGET}")));
    let app = installed::scratch("tidy_frames");
    output_of(
        Command::new("aarch64-linux-gnu-gcc")
            .args(installed::STRICT)
            .args(["-idirafter", "/usr/include", "-Wl,--allow-shlib-undefined", "-o"])
            .args([app.clone(), source("guest/tidy_frames.c")])
            .args(["libEGL.so.1", "libGLESv2.so.2"].map(|name| libraries().join(name))),
    );
    [app, source(&format!("../../target/cross/{TARGET}/debug/libtilescope_preload.so"))]
});

/// What the driver prints for each frame. It must have no complaint, nor Tilescope a message.
fn frames(driver: &str, environment: &[(&str, &str)], is_injected: bool) -> Vec<String> {
    let ([app, overlay], root) = (&*PROGRAMS, BOARD.join("arm64"));
    let shim = libraries().join(format!("lib{driver}_noop_drm_shim.so"));
    let list = |paths: &[&PathBuf]| std::env::join_paths(paths).unwrap().into_string().unwrap();
    let preload = list(&[overlay, &shim][usize::from(!is_injected)..]);
    let search = list(&[&libraries(), &root.join("lib/aarch64-linux-gnu")]);
    let (mut output, writer) = std::io::pipe().unwrap();
    let mut child = Command::new("timeout")
        .args(["--signal=KILL", "300"])
        .arg(BOARD.join("tools/usr/bin/qemu-aarch64"))
        .args(["-cpu", "cortex-a53", "-E", &format!("LD_PRELOAD={preload}")])
        .args(["-E", &format!("LD_LIBRARY_PATH={search}"), "-L"])
        .args([&root, app])
        .args(is_injected.then_some("await-overlay"))
        .env("__EGL_VENDOR_LIBRARY_DIRS", root.join("usr/share/glvnd/egl_vendor.d"))
        .envs([("EGL_PLATFORM", "surfaceless"), ("MESA_SHADER_CACHE_DISABLE", "true")])
        .env("TILESCOPE", "pbuffers=on")
        .envs(environment.iter().copied())
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    let mut text = String::new();
    output.read_to_string(&mut text).unwrap();
    let status = child.wait().unwrap();
    assert!(status.success(), "{status}: {}", &text[text.len().saturating_sub(2000)..]);
    // An emulated frame can take so long that it is rightly called a freeze.
    let is_ours = |line: &str| line.starts_with("tilescope:") && !line.contains("is frozen");
    let is_trouble = |line: &&str| line.starts_with("@@complaint") || is_ours(line);
    assert_eq!(Vec::from_iter(text.lines().filter(is_trouble)), [""; 0]);
    assert!(!text.contains("@@renderer llvmpipe"));
    text.split("@@frame\n").skip(1).map(String::from).collect()
}

/// How to read a driver's dump of its jobs.
struct Dump {
    driver: &'static str,
    environment: &'static [(&'static str, &'static str)],
    /// It comes once between any two passes.
    divider: &'static str,
    /// It is only in a pass over the app's surface.
    full_width: &'static str,
    /// The app draws no strip, and the overlay's quad is one.
    strip: &'static str,
    /// How the lines start that list the loads and stores.
    traffic: &'static [&'static str],
}

impl Dump {
    /// Whether the frame's one pass over the surface has the quad, and what it loads and stores.
    fn surface_pass<'a>(&self, frame: &'a str) -> (bool, Vec<&'a str>) {
        let passes = frame.split(self.divider).filter(|pass| pass.contains(self.full_width));
        let [pass] = Vec::from_iter(passes)[..] else { panic!("not one pass:\n{frame}") };
        let is_traffic = |line: &&str| self.traffic.iter().any(|start| line.starts_with(start));
        let mut traffic = Vec::from_iter(pass.lines().map(str::trim).filter(is_traffic));
        traffic.sort_unstable();
        (pass.contains(self.strip), traffic)
    }

    fn assert_adds_only_a_draw(&self, expected_traffic: &[&str]) {
        let mut expected_traffic = expected_traffic.to_vec();
        expected_traffic.sort_unstable();
        let [bare, injected] = [false, true].map(|it| frames(self.driver, self.environment, it));
        assert_eq!(self.surface_pass(&bare[1]), (false, expected_traffic.clone()));
        for (number, frame) in injected.iter().enumerate() {
            assert_eq!(self.surface_pass(frame).1, expected_traffic, "frame {number}");
        }
        assert!(injected.iter().rev().take(10).all(|frame| self.surface_pass(frame).0));
    }
}

#[test]
fn on_v3d_the_hud_adds_no_load_or_store() {
    let dump = Dump {
        driver: "v3d",
        environment: &[("V3D_DEBUG", "cl_nobin")],
        divider: "@wait_render_all_cores",
        full_width: "Image Width (pixels): 800",
        strip: "TRIANGLE_STRIP",
        traffic: &["Buffer to Load", "Buffer to Store"],
    };
    let nothing = "Buffer to Store: 8 /* None */";
    dump.assert_adds_only_a_draw(&["Buffer to Store: 0 /* Render target 0 */", nothing, nothing]);
}

#[test]
fn on_panfrost_the_hud_adds_no_load_or_store() {
    let dump = Dump {
        driver: "panfrost",
        environment: &[("PAN_MESA_DEBUG", "trace"), ("PANDECODE_DUMP_FILE", "stderr")],
        divider: "    Clean Pixel Write Enable",
        full_width: "\n    Width: 800",
        strip: "Draw mode: Triangle strip",
        traffic: &["Pre Frame", "S Write Enable", "Z Write Enable", "Write Enable"],
    };
    // A shader before the frame is a load. The dump has the framebuffer twice.
    let untouched = [
        "Pre Frame 0: Never",
        "Pre Frame 1: Never",
        "S Write Enable: false",
        "Z Write Enable: false",
    ];
    dump.assert_adds_only_a_draw(&[&untouched[..], &untouched, &["Write Enable: true"]].concat());
}

/// The kernel writes vc4's loads and stores, so only the passes can be counted.
#[test]
fn on_vc4_the_hud_adds_no_pass() {
    let dump = Dump {
        driver: "vc4",
        environment: &[("VC4_DEBUG", "cl")],
        divider: "BCL:",
        full_width: "Width (in tiles): 13",
        strip: "TRIANGLE_STRIP",
        traffic: &[],
    };
    dump.assert_adds_only_a_draw(&[]);
}

#[test]
fn freedreno_lima_and_other_generations_of_mali_have_no_complaint() {
    let midgard_and_csf = [[("PAN_GPU_ID", "860")], [("PAN_GPU_ID", "a867")]];
    let malis = midgard_and_csf.iter().map(|environment| ("panfrost", &environment[..]));
    for (driver, environment) in malis.chain([("freedreno", &[][..]), ("lima", &[])]) {
        assert!(frames(driver, environment, true).len() > 10, "{driver}");
    }
}
