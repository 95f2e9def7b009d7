//! Where inputs are found, and which members are linked.

use crate::common::{Text, macos};

#[test]
fn members_are_linked_as_the_flags_say() {
    macos(|t| {
        t.clang("user.c", "extern int used; int *pointer = &used;");
        t.clang("used.c", "int used = 1;");
        t.clang("spare.c", "int spare = 1;");
        t.sh("llvm-ar-19 rcs libparts.a used.o spare.o; llvm-ar-19 rcsT thin.a used.o spare.o");
        for (flags, exports) in [
            ("-lparts user.o", "_pointer _used"),
            ("user.o thin.a -u _spare", "_pointer _spare _used"),
            ("user.o -lparts -all_load", "_pointer _spare _used"),
            ("user.o ./libparts.a -force_load ./libparts.a", "_pointer _spare _used"),
            ("user.o -hidden-lparts", "_pointer"),
            ("user.o -lparts -hidden-lparts", "_pointer _used"),
            ("user.o --start-lib used.o spare.o --end-lib", "_pointer _used"),
        ] {
            t.ld(&format!("-dylib -L. {flags}"));
            assert_eq!(t.names("-gU a.out"), exports, "{flags}");
        }
    });
}

#[test]
fn libraries_and_frameworks_are_found_in_order() {
    macos(|t| {
        t.clang("a.c", "extern int part; int *pointer = &part;");
        t.clang("part.c", "int part = 1;");
        t.sh("mkdir first; llvm-ar-19 rcs first/libpart.a part.o");
        t.stub("second/libpart.tbd", "/second", &["symbols: _part"]);
        t.stub("kit/opt/lib/libpart.tbd", "/in-the-kit", &["symbols: _part"]);
        t.stub("frameworks/Part.framework/Part.tbd", "/framework", &["symbols: _part"]);
        t.stub("kit/System/Library/Frameworks/Part.framework/Part.tbd", "/system", &["symbols: _part"]);
        for (flags, dylib) in [
            ("-Lfirst -Lsecond -lpart", "libSystem"),
            ("-Lfirst -Lsecond -lpart -search_dylibs_first", "/second"),
            ("-syslibroot kit -L/opt/lib -lpart", "/in-the-kit"),
            ("-syslibroot kit -framework Part", "/system"),
            ("-syslibroot kit -F frameworks -framework Part", "/framework"),
        ] {
            t.ld(&format!("-dylib a.o {flags}"));
            t.objdump("--dylibs-used a.out").lines().nth(2).unwrap().says(dylib);
        }
        t.ld_fails("-dylib a.o -framework Part")
            .says("cannot find -framework Part")
            .says("System/Library/Frameworks");
    });
}

#[test]
fn objects_ask_for_libraries() {
    macos(|t| {
        t.stub("libpart.tbd", "/part", &["symbols: _part"]);
        t.stub("Spare.framework/Spare.tbd", "/spare", &["symbols: _spare"]);
        let options = ".linker_option \"-lpart\"\n.linker_option \"-framework\", \"Spare\"\n.linker_option \"-labsent\"";
        t.clang("a.s", &format!("{options}\n.data\n.p2align 3\n.quad _part"));
        t.ld("-dylib a.o -L. -F.");
        t.objdump("--dylibs-used a.out").says("/part").omits("/spare");
        t.ld_fails("-dylib a.o")
            .says("undefined symbol: _part")
            .says("held could not find -lpart, which a.o asks for");
        t.ld_fails("-dylib a.o -L. -ignore_auto_link").says("undefined symbol: _part");
    });
}

#[test]
fn an_object_that_asks_for_its_own_dylib_links_again_to_the_same_bytes() {
    macos(|t| {
        t.clang("a.s", ".linker_option \"-framework\", \"Own\"\n.data\n.globl _own\n_own: .quad 1");
        t.sh("mkdir -p Own.framework/Versions/A; ln -s Versions/A/Own Own.framework/Own");
        t.ld("-dylib a.o -F. -install_name /Own -o Own.framework/Versions/A/Own");
        t.ld("-dylib a.o -F. -install_name /Own");
        assert!(t.read("a.out") == t.read("Own.framework/Own"));
    });
}

#[test]
fn an_archive_is_forced_under_any_spelling_of_its_path() {
    macos(|t| {
        t.clang("main.c", "int used(void); int main() { return used(); }");
        t.clang("used.c", "int used(void) { return 0; }");
        t.clang("spare.c", "int spare;");
        t.sh("llvm-ar-19 rcs libpart.a used.o spare.o");
        let absolute = t.path("libpart.a").display().to_string();
        for inputs in [format!("libpart.a -force_load {absolute}"), "-L. -lpart -force_load libpart.a".into()]
        {
            t.ld(&format!("main.o {inputs}"));
            t.names("a.out").says("_spare");
        }
        t.ld(&format!("main.o -all_load libpart.a {absolute}"));
    });
}

#[test]
fn a_universal_file_gives_its_slice_and_another_processors_is_passed_over() {
    macos(|t| {
        t.clang("main.c", r#"extern int bits; int main() { printf("%d\n", bits); }"#);
        t.clang("arm.c", "int bits = 64;");
        t.clang("intel.c --target=x86_64-apple-macos11", "int bits = 86;");
        t.sh("llvm-lipo-19 -create intel.o arm.o -output both.o; llvm-libtool-darwin-19 -static intel.o arm.o -o both.a");
        for input in ["both.o", "both.a"] {
            assert_eq!(t.ld(&format!("main.o {input}")), "");
            assert_eq!(t.run("a.out"), "64\n");
        }
        t.ld("main.o intel.o arm.o").says("intel.o: it has nothing for arm64");
        t.ld_fails("main.o intel.o arm.o -arch_errors_fatal").says("intel.o: it has nothing for arm64");
    });
}

#[test]
fn a_list_of_files_reads_the_same_however_it_was_saved() {
    macos(|t| {
        t.clang("a.c", "int a;");
        t.clang("b.c", "int b;");
        t.ld("-dylib a.o b.o");
        let plain = t.read("a.out");
        t.sh("mkdir 'in here'; mv a.o b.o 'in here'");
        t.write("list", "\u{feff}in here/a.o\r\n\r\nin here/b.o \r\n");
        t.ld("-dylib -filelist list");
        assert!(t.read("a.out") == plain);
        t.write("list", "/usr/lib/libc++.dylib\n");
        t.sh("$HELD ${MAC#* } -dylib -filelist list");
        t.objdump("--dylibs-used a.out").says("libc++");
    });
}

#[test]
fn names_in_embedded_bitcode_are_no_definitions() {
    macos(|t| {
        for name in ["a.s", "b.s"] {
            t.clang(name, ".section __LLVM,__bitcode\n.globl _llvm.embedded\n_llvm.embedded: .byte 1");
        }
        t.ld("-dylib a.o b.o");
        assert_eq!(t.names("-U a.out"), "");
    });
}
