//! What GNU ld offers to programs for MinGW, beyond lld.

use crate::common::{Text, windows};

#[test]
fn scripts_and_lists_limit_the_automatic_exports() {
    windows(|t| {
        let source = r#"extern "C" { int api_one, api_two, api_three, inner; __attribute__((weak)) void api_weak() {} }
                        namespace api { void f() {} } void g() {}"#;
        t.compile("gcc", "library.cc", source);
        t.write("exports.map", "V1 { global: api_*; extern \"C++\" { api::*; }; local: *; };");
        let flags = "--version-script exports.map --exclude-symbols=api_two:api_three -Bsymbolic --allow-shlib-undefined";
        t.gnu(&format!("--shared --entry= library.o -o a.dll {flags}"));
        assert_eq!(t.fields("--coff-exports a.dll", "Name"), "_ZN3api1fEv api_one");
        t.gnu("library.o -e _Z1gv --export-dynamic").says("use --export-all-symbols");
        assert_eq!(t.fields("--coff-exports a.exe", "Name"), "");
    });
}

#[test]
fn the_linker_defines_assignments_raw_data_and_the_ends_of_sections() {
    windows(|t| {
        let main = r#"
            #define WITHIN(x, start, end) ((char *)&x >= start && (char *)&x < end)
            extern char _binary_text_txt_start[], _binary_text_txt_end[], number[];
            extern char __data_start__[], __data_end__[], __bss_start__[], __bss_end__[];
            extern int __start_entries[], __stop_entries[], second;
            __attribute__((section("entries"), used)) static int one = 1, two = 2;
            int pair[2] = {3, 4}, zero, other_name();
            int five() { return 5; }
            int main() {
              printf("%.*s ", (int)(_binary_text_txt_end - _binary_text_txt_start), _binary_text_txt_start);
              printf("%d %d ", (int)(__stop_entries - __start_entries), __start_entries[0] + __start_entries[1]);
              printf("%d %d %d ", second, other_name(), (int)(long long)number);
              printf("%d", WITHIN(pair, __data_start__, __data_end__) && WITHIN(zero, __bss_start__, __bss_end__));
            }"#;
        t.compile("gcc", "main.c", main);
        t.write("text.txt", "raw");
        let assignments =
            "--defsym=second=pair+4,--defsym=other_name=alias,--defsym=alias=five,--defsym=number=2*0x10";
        t.cxx(&format!("main.o -Wl,-b,binary,text.txt,-b,default,--gc-sections,{assignments}"));
        assert_eq!(t.run("a.exe"), "raw 2 3 4 5 32 1");
        t.gnu_fails("main.o --defsym=a=absent").says("--defsym=a: undefined symbol: absent");
        t.gnu_fails("main.o --defsym=a=five*2").says("expected a number, or a symbol plus or minus a number");
    });
}

#[test]
fn wrapping_reaches_imports_weak_references_and_the_defining_object() {
    windows(|t| {
        let main = r#"
            __declspec(dllimport) unsigned GetTickCount();
            __attribute__((noinline)) int value() { return 3; }
            int main() { printf("%d %d", GetTickCount(), value()); }"#;
        let wrappers = r#"
            unsigned __real_GetTickCount();
            __attribute__((weak)) int __real_value();
            unsigned __wrap_GetTickCount() { return 7 + 0 * __real_GetTickCount(); }
            int __wrap_value() { return __real_value ? __real_value() + 1 : 0; }"#;
        t.compile("clang", "main.c", main);
        t.compile("gcc", "wrappers.c", wrappers);
        assert_eq!(t.cxx("main.o wrappers.o -Wl,--wrap=GetTickCount,--wrap=value"), "");
        assert_eq!(t.run("a.exe"), "7 4");
    });
}

#[test]
fn a_build_id_has_gnu_lds_section_and_styles() {
    windows(|t| {
        t.compile("gcc", "main.c -g", "int start() { return 0; }");
        let id = |style: &str| {
            t.gnu(&format!("main.o -e start --build-id={style}"));
            t.sh("x86_64-w64-mingw32-objcopy --only-keep-debug a.exe a.debug; llvm-objcopy-19 --only-keep-debug a.exe b.debug");
            t.sh("x86_64-w64-mingw32-objdump -p a.debug | grep -o 'signature [0-9a-f]*'")
        };
        let given = "00112233445566778899aabbccddeeff";
        id(&format!("0x{given}")).says(given);
        assert_ne!(id("md5"), id("sha1"));
        t.gnu_fails("main.o -e start --build-id=uuid --hermetic").says("which is random");
    });
}

#[test]
fn flags_shape_the_symbol_table_and_the_listings() {
    windows(|t| {
        let source = r#"__attribute__((section("a_long_name"))) int v; int used(); static int own() { return used(); } int start() { return own(); }"#;
        t.compile("gcc", "main.c", source);
        t.compile("gcc", "used.c", "int used() { return 0; }");
        let table = t.gnu("main.o used.o -e start -x --cref --enable-long-section-names");
        Vec::from_iter(table.split_whitespace())
            .join(" ")
            .says("Symbol File start main.o used used.o main.o");
        t.sh("llvm-nm-19 a.exe").says("start").omits("own");
        t.fields("--sections a.exe", "Name").says("a_long_name");
    });
}

#[test]
fn a_version_script_is_an_input_where_it_limits_nothing() {
    windows(|t| {
        t.compile("gcc", "named.c", "__declspec(dllexport) int named() { return 1; }");
        t.gnu_fails("--shared --entry= named.o --version-script=script").says("script");
        t.write("script", "{ global: *; };");
        t.gnu_fails("--shared --entry= named.o --version-script=script -Map script");
        assert_eq!(t.text("script"), "{ global: *; };");
    });
}

#[test]
fn compressed_debug_info_can_only_be_left_out() {
    windows(|t| {
        t.compile("gcc", "main.c -g -gz", "int start() { return 0; }");
        t.gnu_fails("main.o -e start").says("main.o: its debug info is compressed");
        t.sh("$HELD -m i386pep main.o -e start --strip-debug -o a.exe");
        t.run("a.exe");
    });
}

#[test]
fn a_def_file_may_exclude_symbols() {
    windows(|t| {
        t.compile("gcc", "all.c", "int one, two, three;");
        t.write("less.def", "EXCLUDE_SYMBOLS one, three\n");
        t.sh("$HELD -m i386pep --shared --entry= all.o less.def --export-all-symbols -o a.dll");
        assert_eq!(t.fields("--coff-exports a.dll", "Name"), "two");
    });
}

#[test]
fn a_size_with_a_leading_zero_is_octal() {
    windows(|t| {
        t.compile("gcc", "main.c", "int start() { return 0; }");
        t.sh("$HELD -m i386pep main.o -e start --stack 010000000 -o a.exe");
        assert_eq!(t.fields("--file-headers a.exe", "SizeOfStackReserve"), "2097152");
    });
}
