//! Compresses the typeface, which halves the largest thing that an app gains by linking us.

fn main() -> std::io::Result<()> {
    const BEST: u8 = 10;
    println!("cargo::rerun-if-changed=build.rs");
    let folder = std::env::var_os("OUT_DIR").expect("cargo sets it");
    let packed = miniz_oxide::deflate::compress_to_vec(epaint_default_fonts::HACK_REGULAR, BEST);
    std::fs::write(std::path::Path::new(&folder).join("typeface.deflate"), packed)
}
