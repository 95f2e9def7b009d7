//! ld64's command line, and what compilers put on it.

use crate::common::{Text, each_mac, macos};

#[test]
fn clang_links_through_either_name() {
    each_mac(|t| {
        t.clang("main.cc -g", r#"int main() { try { throw 1; } catch (int) { printf("caught\n"); } }"#);
        t.sh("ln -s $HELD ld64.held; ln -s $HELD ld64.lld
            PATH=$PWD:$PATH $CC -fuse-ld=held main.o -lc++ -o one
            $CC -fuse-ld=lld --ld-path=$PWD/ld64.lld -mlinker-version=1100 -O2 main.o -lc++ -o two");
        assert_eq!(t.run("one") + &t.run("two"), "caught\ncaught\n");
    });
}

#[test]
fn what_xcode_swift_and_cmake_pass_changes_nothing() {
    macos(|t| {
        t.clang("main.c", "int main() {}");
        t.ld("main.o -rpath @loader_path/../lib");
        let plain = t.read("a.out");
        t.write("arguments", "main.o\n-rpath\n@loader_path/../lib\n");
        t.ld("@arguments -rpath @loader_path/../lib -demangle -dynamic -lto_library absent.dylib -no_deduplicate -reproducible \
              -mllvm -enable-linkonceodr-outlining -objc_abi_version 2 -no_objc_category_merging -debug_variant -ObjC \
              -search_paths_first -no_warn_duplicate_libraries -fatal_warnings -dependency_info inputs -final_output name");
        assert!(t.read("a.out") == plain);
        t.text("inputs").says("\x10main.o\0").says("\x40a.out\0");
    });
}

#[test]
fn other_flags_are_refused_by_name() {
    macos(|t| {
        t.clang("main.c", "int main() {}");
        for (flags, message) in [
            ("-r", "-r: not supported"),
            ("-random_uuid", "The UUID comes from the contents"),
            ("-dead_stripp", "unknown option: -dead_stripp; did you mean -dead_strip?"),
            ("--as-needed", "unknown option: --as-needed"),
            ("-arch x86_64", "join two such files with lipo"),
            ("-platform_version ios 17 17", "held links for macos alone"),
            ("-current_version 1", "need -dylib"),
            ("-dylib -current_version 1.256", "1.256 is no version"),
            ("-sectalign __DATA __data 3", "expected a power of 2"),
        ] {
            t.ld_fails(&format!("main.o {flags}")).says(message);
        }
        t.held("-flavor darwin main.o").fails().says("-arch is missing");
        t.held("-flavor darwin -arch arm64 main.o -alias _main").fails().says("-alias needs 2 values");
        t.held("-flavor darwin -help")
            .succeeds()
            .says("-platform_version PLATFORM MINIMUM SDK")
            .says("--hermetic");
    });
}

#[test]
fn meson_takes_held_for_a_linker_of_macos() {
    macos(|t| {
        t.write("part.c", "int part(void) { return 0; }");
        t.write("main.c", "int part(void); int main() { return part(); }");
        t.write("meson.build", "project('p', 'c')\nexecutable('app', 'main.c', link_with: shared_library('part', 'part.c', version: '1.2.3'))");
        t.sh(r#"ln -s $HELD ld64.held
            printf "[binaries]\nc = ['%s', '-fuse-ld=lld', '--ld-path=$PWD/ld64.held', '-Qunused-arguments']\n" "${CC// /\', \'}" >cross
            printf "[host_machine]\nsystem = 'darwin'\ncpu_family = 'aarch64'\ncpu = 'arm64'\nendian = 'little'\n" >>cross
            meson setup --cross-file cross build; ninja -C build"#);
        assert_eq!(t.run("build/app"), "");
        t.held("-flavor darwin -v").stderr.says("held v").omits("GNU");
    });
}
