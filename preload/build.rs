fn main() {
    // Without it, Rust keeps its list of thread-local destructors itself. glibc's would give each
    // of our threads a `malloc` arena of 64 MiB.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--wrap=__cxa_thread_atexit_impl");
}
