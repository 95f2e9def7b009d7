//! `held cc` for macOS.

use crate::common::{Text, macos};

#[test]
fn held_cc_gives_the_bytes_that_clang_gives() {
    macos(|t| {
        t.clang("main.c", "int main() {}");
        t.stub("frameworks/Part.framework/Part.tbd", "/part", &["symbols: _part"]);
        t.write("list", "_main\n");
        t.write("sdk/SDKSettings.json", r#"{"Version": "15.2", "MaximumDeploymentTarget": "15.2.99"}"#);
        t.sh("ln -s $SDK/usr sdk/usr; ln -s $HELD ld64.held");
        for flags in [
            "--target=arm64-apple-macos14 -isysroot sdk --driver-mode=g++ -pthread -lm -rdynamic -Wl,-dead_strip",
            "-target arm64-apple-darwin -mmacosx-version-min=10.15 --sysroot=sdk -dynamiclib -install_name @rpath/a.dylib -current_version 2",
            "--target=aarch64-apple-macosx13.1 -isysroot sdk -bundle -undefined dynamic_lookup -Xlinker -rpath -Xlinker @loader_path",
            "--target=arm64-apple-macos -arch arm64 -mmacos-version-min=12 -isysroot sdk -shared -Fframeworks -weak_framework Part \
             -exported_symbols_list list -headerpad_max_install_names -lstdc++",
        ] {
            t.sh(&format!(
                "clang-19 -w -fuse-ld=lld --ld-path=./ld64.held main.o {flags}; mv a.out by-clang"
            ));
            t.held(&format!("cc main.o {flags}")).succeeds();
            assert!(t.read("a.out") == t.read("by-clang"), "{flags}");
        }
        t.held("cc main.o -arch arm64").fails().says("needs the oldest macOS");
        t.held("cc main.o --target=arm64-apple-ios17").fails().says("held links for macos alone");
        t.held("cc main.o --target=arm64-apple-macos14 -fsanitize=address")
            .fails()
            .says("cannot do -fsanitize=address");
    });
}
