//! Compiles held's one file of C.

/// The path is relative, and there is no debug info, so the object does not depend on where the source lies.
const SOURCE: &str = "src/lto/plugin/message.c";

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    cc::Build::new().file(SOURCE).debug(false).compile("held_message");
}
