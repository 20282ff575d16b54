fn main() {
    // `src/small_blocks.rs` stands in for the first four. Without the last, Rust keeps its list of
    // thread-local destructors itself, and not through glibc's `calloc`.
    // Zig, which links the archives, takes only this spelling of the flag.
    for name in ["malloc", "realloc", "free", "realpath", "__cxa_thread_atexit_impl"] {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-wrap,{name}");
    }
}
