//! Resources, and the application manifest.

use crate::common::{Text, windows};

const READER: &str = r#"
    void *FindResourceA(void *, const char *, const char *), *LoadResource(void *, void *);
    const char *text(const char *name) { return LoadResource(0, FindResourceA(0, name, (char *)10)); }
    int main() { printf("%s %s %s", text("GREETING"), text((char *)7), text((char *)3)); }"#;

#[test]
fn resources_of_several_files_and_objects_form_one_tree() {
    windows(|t| {
        t.build_runtime();
        t.write("one.rc", "GREETING RCDATA { \"hello\\0\" }\n7 RCDATA { \"seven\\0\" }\n");
        t.write("two.rc", "3 RCDATA { \"three\\0\" }\nSTRINGTABLE { 1 \"one\" }\n");
        t.sh("windres() { x86_64-w64-mingw32-windres --preprocessor=cat \"$@\"; }
              windres one.rc one.res; windres two.rc two.res; windres one.rc one.o
              llvm-cvtres-19 /machine:x64 /out:two.o two.res");
        t.compile("cl", "main.c", READER);
        t.link("main.o one.res two.res runtime.lib");
        assert_eq!(t.run("a.exe"), "hello seven three");
        t.link_fails("main.o one.res one.o runtime.lib")
            .says("duplicate resource: type 10, name GREETING, language 1033, in one.res and in one.o");
        t.compile("gcc", "main.c", READER);
        t.cxx("main.o two.o one.o");
        assert_eq!(t.run("a.exe"), "hello seven three");
    });
}

#[test]
fn a_manifest_is_merged_and_embedded_or_written_beside() {
    windows(|t| {
        t.build_runtime();
        t.compile("cl", "main.c", r#"int main() { printf("ran"); }"#);
        let settings = r#"<application xmlns="urn:schemas-microsoft-com:asm.v3"><windowsSettings><longPathAware>true</longPathAware></windowsSettings></application>"#;
        let manifest = |inside: &str| {
            format!(
                "\u{feff}<assembly xmlns=\"urn:schemas-microsoft-com:asm.v1\" manifestVersion=\"1.0\">\r\n{inside}</assembly>"
            )
        };
        t.write("input.xml", manifest(settings));
        t.link("main.o runtime.lib /manifest:embed /manifestinput:input.xml");
        assert_eq!(t.run("a.exe"), "ran");
        String::from_utf8_lossy(&t.read("a.exe")).says("<longPathAware>true<").says("level=\"asInvoker\"");
        t.link("main.o runtime.lib /out:b.exe /manifest /manifestuac:level='a<b'");
        t.text("b.exe.manifest").says("level=\"a&lt;b\"");
        t.write("input.xml", manifest(r#"<trustInfo><security><requestedPrivileges><requestedExecutionLevel level="x"/></requestedPrivileges></security></trustInfo>"#));
        t.link_fails("main.o runtime.lib /manifest:embed /manifestinput:input.xml")
            .says("input.xml: <requestedExecutionLevel> has level=\"x\"");
    });
}

#[test]
fn a_merged_manifest_says_each_thing_once() {
    windows(|t| {
        t.compile("cl", "main.c", "int start() { return 0; }");
        let manifest = |more: &str, aware: &str| {
            format!(
                r#"<assembly xmlns="urn:schemas-microsoft-com:asm.v1" xmlns:v3="urn:schemas-microsoft-com:asm.v3" manifestVersion="1.0">
                   {more}<dependency><dependentAssembly><assemblyIdentity name="x" type="win32"/></dependentAssembly></dependency>
                   <v3:application><v3:windowsSettings><dpiAware xmlns="urn:settings">{aware}</dpiAware></v3:windowsSettings></v3:application>
                   </assembly>"#
            )
        };
        t.write("one.xml", manifest("", "true"));
        t.write(
            "two.xml",
            manifest(
                r#"<assemblyIdentity name="own"/><description xml:lang="de">a &amp; b</description>"#,
                "true",
            ),
        );
        let arguments = "main.o /entry:start /subsystem:console /manifest:embed /manifestinput:one.xml /manifestinput:two.xml";
        t.link(arguments);
        let image = String::from_utf8_lossy(&t.read("a.exe")).into_owned();
        image
            .says(r#"<description xml:lang="de">a &amp; b<"#)
            .says("\"1.0\">\n  <assemblyIdentity name=\"own\"/>");
        assert_eq!(["<dpiAware ", "<dependency>"].map(|tag| image.matches(tag).count()), [1, 1]);
        t.write("two.xml", manifest("", "false"));
        t.link_fails(arguments).says("two.xml: <dpiAware> holds \"false\", but earlier \"true\"");
    });
}

#[test]
fn string_tables_join_and_other_duplicates_need_force() {
    windows(|t| {
        t.compile("cl", "main.c", "int start() { return 0; }");
        for (name, id) in [("one", 1), ("two", 2), ("other", 1)] {
            t.write("text.rc", format!("STRINGTABLE {{ {id} \"{name}\" }}\n"));
            t.sh(&format!("x86_64-w64-mingw32-windres --preprocessor=cat text.rc {name}.o"));
        }
        let strings = || t.sh("x86_64-w64-mingw32-windres a.exe -O rc");
        t.gnu("main.o one.o two.o -e start");
        strings().says("1, \"one\"").says("2, \"two\"");
        let arguments = "main.o one.o other.o /entry:start /subsystem:console";
        t.link_fails(arguments).says("duplicate resource: type 6");
        t.link(&format!("{arguments} /force:multipleres")).says("warning: duplicate resource");
        strings().says("one").omits("other");
    });
}
