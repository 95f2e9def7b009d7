//! Text-based stubs of dylibs.

use crate::common::{Text, macos};

const VERSION_4: &str = "--- !tapi-tbd
tbd-version: 4
targets: [ arm64-macos, x86_64-macos ]
install-name: '/opt/libouter.dylib'
current-version: 2.1
reexported-libraries:
  - targets: [ arm64-macos, x86_64-macos ]
    libraries: [ '/opt/libinner.dylib' ]
exports:
  - targets: [ arm64-macos, x86_64-macos ]
    symbols: [ _plain ]
    objc-classes: [ Thing ]
    weak-symbols: [ _weak ]
    thread-local-symbols: [ _local ]
  - targets: [ x86_64-macos ]
    symbols: [ _intel ]
--- !tapi-tbd
tbd-version: 4
targets: [ arm64-macos, x86_64-macos ]
install-name: '/opt/libinner.dylib'
exports:
  - targets: [ arm64-macos, x86_64-macos ]
    symbols: [ _inner ]
...
";

const USER: &str = r#"extern int plain, weak, inner, class __asm("_OBJC_METACLASS_$_Thing"); extern _Thread_local int local;
    int sum(void) { return plain + weak + inner + class + local; }"#;

#[test]
fn each_version_and_each_way_to_save_a_stub_gives_the_same_bytes() {
    macos(|t| {
        t.clang("a.c", USER);
        t.write("four.tbd", VERSION_4);
        t.ld("-dylib a.o four.tbd");
        t.objdump("--dylibs-used a.out")
            .says("libouter.dylib (compatibility version 1.0.0, current version 2.1.0)")
            .omits("libinner");
        let plain = t.read("a.out");
        t.write("saved.tbd", format!("\u{feff}{}", VERSION_4.replace('\n', "\r\n")));
        t.sh("llvm-readtapi-19 --filetype=tbd-v5 four.tbd -o five.tbd; llvm-readtapi-19 --filetype=tbd-v3 four.tbd -o three.tbd");
        // That tool spells a class as version 2 does.
        t.write("three.tbd", t.text("three.tbd").replace("_Thing", "Thing"));
        for stub in ["saved.tbd", "five.tbd", "three.tbd"] {
            t.ld(&format!("-dylib a.o {stub}"));
            assert!(t.read("a.out") == plain, "{stub}");
        }
        t.clang("b.c", "extern int intel; int *pointer = &intel;");
        t.ld_fails("-dylib b.o five.tbd").says("undefined symbol: _intel");
    });
}

#[test]
fn a_stub_says_how_its_dylib_was_on_an_older_system() {
    macos(|t| {
        let directives = "'$ld$hide$os14.0$_hidden', '$ld$previous$/opt/libold.dylib$$1$10.0$15.0$_moved$'";
        t.stub("new.tbd", "/opt/libnew.dylib", &[&format!("symbols: _moved, _hidden, {directives}")]);
        t.clang("a.c", "extern int moved; int *pointer = &moved;");
        t.ld("-dylib a.o new.tbd");
        t.objdump("--dylibs-used a.out").says("libold").omits("libnew");
        t.ld("-dylib a.o new.tbd -platform_version macos 15 15");
        t.objdump("--dylibs-used a.out").says("libnew").omits("libold");
        t.ld_fails("-dylib a.o new.tbd -u _hidden").says("undefined symbol: _hidden");
    });
}

#[test]
fn a_bad_stub_is_refused_by_name() {
    macos(|t| {
        t.clang("a.c", "int a;");
        for (text, cause) in [
            (VERSION_4.replace("-macos", "-ios"), "it is for another platform than macOS"),
            (VERSION_4.replace("install-name", "name"), "not a valid stub: it has no install name"),
            (
                VERSION_4.replacen("libinner", "libabsent", 1),
                "it re-exports /opt/libabsent.dylib, which cannot be found",
            ),
            (format!("--- {}", "[".repeat(100)), "not a valid stub"),
            (r#"{"tapi_tbd_version": 6}"#.into(), "not a valid stub: its tapi_tbd_version is not 5"),
        ] {
            t.write("bad.tbd", text);
            t.ld_fails("-dylib a.o bad.tbd").says(&format!("bad.tbd: {cause}"));
        }
    });
}
