//! Runs an app on Mesa's tiler drivers for aarch64, over drm-shim. No job is executed.

use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tilescope_testkit::{installed, output_of};

use crate::{BOARD, source};

const TARGET: &str = "aarch64-unknown-linux-gnu";

/// What makes each driver print its jobs.
pub const V3D_DUMP: &[(&str, &str)] = &[("V3D_DEBUG", "cl_nobin")];
pub const PANFROST_DUMP: &[(&str, &str)] =
    &[("PAN_MESA_DEBUG", "trace"), ("PANDECODE_DUMP_FILE", "stderr")];

fn libraries() -> PathBuf {
    BOARD.join("arm64/usr/lib/aarch64-linux-gnu")
}

static OVERLAY: LazyLock<PathBuf> = LazyLock::new(|| {
    // What cargo tells a test about its package would make the other build start again.
    let mut cross = Command::new(source("../../scripts/cross"));
    for (name, _) in std::env::vars()
        .filter(|it| it.0.starts_with("CARGO_PKG") || it.0.starts_with("CARGO_MANIFEST"))
    {
        cross.env_remove(name);
    }
    output_of(cross.arg(format!("compile:{TARGET}")));
    source(&format!("../../target/cross/{TARGET}/debug/libtilescope_preload.so"))
});

pub fn compile(source: &Path) -> PathBuf {
    // That build installs the compiler.
    LazyLock::force(&OVERLAY);
    let app = installed::scratch(source.file_stem().unwrap().to_str().unwrap());
    output_of(
        Command::new("aarch64-linux-gnu-gcc")
            .args(installed::STRICT)
            .args(["-idirafter", "/usr/include", "-Wl,--allow-shlib-undefined", "-o"])
            .args([&app, source])
            .args(["libEGL.so.1", "libGLESv2.so.2"].map(|name| libraries().join(name))),
    );
    app
}

/// What the driver prints for each frame. It must have no complaint, nor Tilescope a message.
pub fn frames(
    driver: &str,
    environment: &[(&str, &str)],
    is_injected: bool,
    app: &Path,
    arguments: &[&str],
) -> Vec<String> {
    let (overlay, root) = (&*OVERLAY, BOARD.join("arm64"));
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
        .args(arguments)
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
