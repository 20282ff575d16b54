//! Builds and runs `Blocks.java` on the library that users get.

use std::process::Command;

use tilescope_testkit::installed::{compile, scratch, shipped_library};
use tilescope_testkit::output_of;

fn main() {
    std::env::set_current_dir(env!("CARGO_MANIFEST_DIR")).unwrap();
    for name in ["libtilescope.so", "libtilescope.so.1"] {
        shipped_library("libtilescope_c.so", name);
    }
    let (folder, jar) = (scratch(""), scratch("tilescope.jar"));
    output_of(Command::new("./build").arg("jar").arg(&jar));
    output_of(Command::new("./build").arg("jni").arg(&folder));
    let jdk = output_of(Command::new("sh").args(["-c", "realpath $(command -v javac)"]));
    let headers = jdk.trim().replace("bin/javac", "include");
    let flags = ["-O2", "-shared", "-fPIC", &format!("-I{headers}"), &format!("-I{headers}/linux")];
    let empty = compile("benches/empty.c".as_ref(), "libempty.so", &flags.map(String::from));
    let classes = format!("{}:{}", jar.display(), folder.display());
    let mut javac = Command::new("javac");
    javac.args(["-Xlint:all", "-Werror", "benches/Blocks.java", "-cp", &classes, "-d"]);
    output_of(javac.arg(&folder));
    let mut java = Command::new("java");
    java.arg(format!("-Djava.library.path={}", folder.display())).args(["-cp", &classes, "Blocks"]);
    print!("{}", output_of(java.arg(empty)));
}
