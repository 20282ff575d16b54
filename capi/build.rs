fn main() {
    // An APK holds only files that end in `.so`.
    let is_android = std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|it| it == "android");
    let version = if is_android { "" } else { ".1" };
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libtilescope.so{version}");
    // Our threads may outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
