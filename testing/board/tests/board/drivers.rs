//! The injected overlay on Mesa's tiler drivers.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::{shim, source};

fn frames(driver: &str, environment: &[(&str, &str)], is_injected: bool) -> Vec<String> {
    static APP: LazyLock<PathBuf> = LazyLock::new(|| shim::compile(&source("guest/tidy_frames.c")));
    shim::frames(
        driver,
        environment,
        is_injected,
        &APP,
        &["await-overlay"][..usize::from(is_injected)],
    )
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
        environment: shim::V3D_DUMP,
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
        environment: shim::PANFROST_DUMP,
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
