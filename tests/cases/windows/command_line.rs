//! link.exe's command line, the search for libraries, and what may not reach the output.

use crate::common::{Text, Windows, windows};

fn hello(t: &Windows) -> Vec<u8> {
    t.build_runtime();
    t.compile("cl", "main.c", r#"int main() { printf("hello"); }"#);
    t.link("main.o runtime.lib");
    t.read("a.exe")
}

#[test]
fn every_spelling_of_a_link_gives_the_same_bytes() {
    windows(|t| {
        let expected = hello(t);
        let response =
            "\u{feff}/NOLOGO \"-LibPath:my libs\"\r\n\r\nmain.o RUNTIME.LIB /MACHINE:X64 /INCREMENTAL:NO\r\n";
        t.write("utf8.rsp", response);
        t.write("utf16.rsp", Vec::from_iter(response.encode_utf16().flat_map(u16::to_le_bytes)));
        t.sh("mkdir 'my libs' elsewhere; mv runtime.lib 'my libs'; ln -s $HELD held-link; ln -s $HELD lld-link");
        for command in [
            "./held-link @utf8.rsp",
            "./lld-link -flavor link @utf16.rsp",
            "LINK=/dll _LINK_=/dll SOURCE_DATE_EPOCH=9 TZ=Asia/Tokyo ./lld-link @utf16.rsp",
            "LIB='none;my libs' $HELD cc -flavor link main.o runtime.lib",
            r#"LIB='"my libs";' $HELD cc -flavor link main.o runtime.lib"#,
            "cd elsewhere; $HELD -flavor link $OLDPWD/main.o '../my libs/runtime.lib' /out:../main.exe",
        ] {
            t.sh(&format!("rm -f main.exe; {command}"));
            assert!(t.read("main.exe") == expected, "{command}");
        }
        t.sh("! LIB='my libs' ./held-link main.o /defaultlib:runtime 2>&1").says("cannot find runtime.lib");
    });
}

#[test]
fn both_mingw_compilers_run_held_as_the_manual_says() {
    windows(|t| {
        t.write("main.c", "int puts(const char *); int main() { puts(\"hello\"); }");
        t.sh("mkdir bin; ln -s $HELD bin/collect2");
        for driver in
            ["x86_64-w64-mingw32-gcc-posix -B bin", "clang-19 --target=x86_64-w64-mingw32 --ld-path=$HELD"]
        {
            t.sh(&format!("rm -f a.exe; {driver} main.c -Wl,--manifest=-")).says("held = ");
            assert_eq!(t.run("a.exe"), "hello\n");
        }
    });
}

#[test]
fn libraries_that_differ_only_in_case_get_a_message() {
    windows(|t| {
        hello(t);
        t.sh("cp runtime.lib Runtime.lib");
        t.link("main.o runtime.lib")
            .says("runtime.lib and Runtime.lib differ only in letter case; using the first");
        t.link_fails("main.o RUNTIME.lib").says("so RUNTIME.lib could mean either");
        t.sh("mkdir first second; echo other >first/Parts.lib; mv runtime.lib second/parts.lib");
        assert_eq!(t.link("main.o parts.lib /libpath:first /libpath:second"), "");
    });
}

#[test]
fn flags_reach_the_headers_or_are_refused_by_name() {
    windows(|t| {
        hello(t);
        t.link("main.o runtime.lib /subsystem:windows,6.2 /entry:mainCRTStartup /version:3.4 /stack:65536,8192 /nxcompat:no /timestamp:77 /cetcompat /section:.rdata,rw");
        let headers = t.readobj("--file-headers --coff-debug-directory a.exe");
        for part in [
            "WINDOWS_GUI",
            "MinorSubsystemVersion: 2",
            "MajorImageVersion: 3",
            "SizeOfStackCommit: 8192",
            "(0x4D)",
            "CET_COMPAT",
        ] {
            headers.says(part).omits("NX_COMPAT");
        }
        t.link_fails("main.o /driver").says("/driver: not supported");
        t.link_fails("main.o /machine:arm64").says("/machine:arm64: expected one of x64");
        t.link_fails("main.o /subsytem:console")
            .says("unknown option: /subsytem:console; did you mean /subsystem?");
        t.link_fails("main.o runtime.lib /merge:.a=.b /merge:.b=.a").says("merged in a circle");
        t.link_fails("main.o runtime.lib /include:__imp_main /wx")
            .says("locally defined symbol imported: main");
        t.cxx_fails("-Wl,--insert-timestamp main.o").says("--insert-timestamp: not supported");
    });
}

#[test]
fn a_hermetic_link_reads_only_what_is_allowed() {
    windows(|t| {
        hello(t);
        t.sh("mkdir work; cp main.o work");
        let link = "cd work; $HELD -flavor link --hermetic main.o /libpath:.. /defaultlib:RUNTIME";
        t.sh(&format!("! ({link}) 2>&1")).says("--hermetic forbids reading ../runtime.lib");
        t.sh(&format!("{link} --allow-file=../runtime.lib --dependency-file=- "))
            .says("main.exe:")
            .says("../runtime.lib");
    });
}

#[test]
fn what_visual_studio_and_meson_pass_is_taken() {
    windows(|t| {
        hello(t);
        t.sh("kit='root/Windows Kits/10/Lib'; mkdir -p root/VC/Tools/MSVC/14.40.1 \"$kit\"/10.0.{9,10}.0/um/x64
              mv runtime.lib \"$kit/10.0.10.0/um/x64\"");
        let flags = "/MANIFEST /LTCG:incremental /NXCOMPAT /DYNAMICBASE /DEBUG /MACHINE:X64 /OPT:REF /PGD:a.pgd /OPT:ICF \
                     /ERRORREPORT:PROMPT /ILK:a.ilk /NOLOGO /TLBID:1 /WINMD:NO /DELAY:NOBIND /DEBUGTYPE:CV";
        assert_eq!(t.link(&format!("main.o runtime.lib /winsysroot:root {flags}")), "");
        assert_eq!(t.run("a.exe"), "hello");
        t.link_fails("main.o runtime.lib /winsysroot:root /winsdkversion:10.0.9.0")
            .says("cannot open runtime.lib");
        t.held("-flavor link /logo --version -fuse-ld=lld-link").succeeds().says("LLD");
    });
}

#[test]
fn meson_links_with_clang_for_mingw() {
    windows(|t| {
        t.write("meson.build", "project('p', 'c')\nexecutable('main', 'main.c')\n");
        t.write("main.c", "int main() {}");
        t.sh(r#"libraries=$(dirname "$(x86_64-w64-mingw32-gcc-posix -print-libgcc-file-name)")
                printf '%s\n' [binaries] "c = ['clang-19', '--target=x86_64-w64-mingw32', '-L$libraries', '--ld-path=$HELD']" \
                    [host_machine] "system = 'windows'" "cpu_family = 'x86_64'" "cpu = 'x86_64'" "endian = 'little'" >cross.ini
                meson setup build --cross-file cross.ini; ninja -C build"#);
        t.run("build/main.exe");
    });
}

#[test]
fn functions_for_hot_patching_get_room_before_them() {
    windows(|t| {
        t.compile(
            "cl",
            "main.c -O1 -fms-hotpatch -g -gcodeview",
            "int first() { return 1; } int start() { return 0; }",
        );
        let distance = |flags: &str| {
            t.link(&format!("main.o /entry:start /subsystem:console /include:first /lldmap:map {flags}"));
            t.address("start").unwrap() - t.address("first").unwrap()
        };
        assert_eq!([distance("/nologo"), distance("/functionpadmin:12")], [16, 32]);
        t.run("a.exe");
    });
}

#[test]
fn a_name_that_would_not_fit_in_memory_stays_mangled() {
    windows(|t| {
        let source = "template<class A, class B> struct p {};
            template<int N> struct T { typedef p<typename T<N-1>::t, typename T<N-1>::t> t; };
            template<> struct T<0> { typedef int t; };
            void large(T<22>::t *), small(T<1>::t *);
            int main() { large(0); small(0); }";
        t.compile("cl", "main.cc", source);
        t.link_fails("main.o /entry:main")
            .says("undefined symbol: ?large@@")
            .says("small(struct p<int, int> *)");
    });
}
