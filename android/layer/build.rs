fn main() {
    // A copy of Tilescope that the app links finds the layer by this name.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libtilescope_layer.so");
}
