fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libtilescope.so.1");
    // Our threads may outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
