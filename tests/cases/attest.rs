//! `held attest`, judged by the formats' own validators, and what a manifest says of compilers.

use serde_json::Value;

use crate::common::*;

const VALIDATE_STATEMENT: &str = "
import sys
from google.protobuf import json_format
from in_toto_attestation.predicates.provenance.v1 import provenance_pb2
from in_toto_attestation.v1 import statement_pb2
from in_toto_attestation.v1.resource_descriptor import ResourceDescriptor
from in_toto_attestation.v1.statement import Statement
message = json_format.Parse(open(sys.argv[1]).read(), statement_pb2.Statement())
Statement.copy_from_pb(message).validate()
provenance = json_format.ParseDict(json_format.MessageToDict(message.predicate), provenance_pb2.Provenance())
for dependency in provenance.build_definition.resolved_dependencies:
    ResourceDescriptor.copy_from_pb(dependency).validate()
print(provenance.run_details.builder.id)";

/// Of three libraries, one is never needed, and GC takes all that another gave.
fn link(t: &Case) {
    t.gcc(
        "main.c -ffunction-sections",
        "void used(), dead(); void idle() { dead(); } int main() { used(); }",
    );
    for (name, library) in
        [("used", "libserde_json-5f2a.rlib"), ("dead", "libdead.a"), ("never", "libnever.a")]
    {
        t.gcc(&format!("{name}.c"), &format!("void {name}() {{}}"));
        t.tool(&format!("ar rcs {library} {name}.o"));
    }
    t.cc("main.o libserde_json-5f2a.rlib libdead.a libnever.a -lm -Wl,--gc-sections,--build-id,--manifest=m.toml");
}

fn attest(t: &Case, flags: &str) -> Value {
    let text = t.held(&format!("attest m.toml {flags}")).succeeds();
    t.held(&format!("attest m.toml {flags} -o document.json")).succeeds();
    assert_eq!(t.text("document.json"), text);
    serde_json::from_str(&text).unwrap()
}

#[test]
fn provenance_is_valid_and_names_every_input() {
    x86_64(|t| {
        link(t);
        let statement = attest(t, "--builder-id=urn:example:ci");
        t.write("validate.py", VALIDATE_STATEMENT);
        t.sh("$HELD_TOOLS/validators/bin/python validate.py document.json").says("urn:example:ci");
        let digest = |file: &str| t.sh(&format!("sha256sum {file}"))[..64].to_owned();
        assert_eq!(
            statement["subject"][0],
            serde_json::json!({"name": "a.out", "digest": {"sha256": digest("a.out")}})
        );
        let dependencies = statement["predicate"]["buildDefinition"]["resolvedDependencies"].to_string();
        dependencies.says(&digest("libnever.a")).says("GCC: (");
    });
}

#[test]
fn the_sbom_is_valid_and_lists_only_what_gave_bytes() {
    x86_64(|t| {
        link(t);
        t.sh("rm *.o *.a *.rlib");
        let sbom = attest(t, "--format=spdx");
        t.sh("cp document.json sbom.spdx.json; $HELD_TOOLS/validators/bin/pyspdxtools -i sbom.spdx.json --version SPDX-2.3");
        let links =
            sbom["packages"].as_array().unwrap().iter().zip(sbom["relationships"].as_array().unwrap());
        let links = Vec::from_iter(
            links.map(|(package, link)| format!("{} {}", package["name"], link["relationshipType"])),
        );
        assert_eq!(
            links,
            [r#""a.out" "DESCRIBES""#, r#""serde_json" "STATIC_LINK""#, r#""libc.so.6" "DYNAMIC_LINK""#]
        );
        t.held("attest m.toml --format=spdx --created=yesterday").fails().says("a time in UTC");
    });
}

#[test]
fn the_subject_may_be_the_output_stripped_and_nothing_else() {
    x86_64(|t| {
        link(t);
        t.sh("strip a.out -o by_strip; $HELD split a.out -o by_held --debug-dir debug");
        for file in ["by_strip", "by_held"] {
            let statement = attest(t, &format!("--subject {file}"));
            assert_eq!(statement["subject"][0]["name"], file);
            assert_eq!(statement["predicate"]["runDetails"]["byproducts"][0]["name"], "unstripped");
        }
        t.cc("main.o used.o dead.o -o other");
        t.held("attest m.toml --subject other").fails().says("other: it is neither the manifest's output");
    });
}

#[test]
fn every_kind_of_output_may_be_stripped_by_any_tool() {
    each_target(|t| {
        t.gcc(
            "main.c -g -fPIC",
            "__thread int one = 1, zero; int zeros[99]; int main() { return zeros[one] + zero; }",
        );
        for flags in
            ["-pie -Wl,-z,now", "-static", "-shared -Wl,-z,separate-code", "-no-pie -Wl,--stable-layout"]
        {
            t.cc(&format!("main.o {flags} -Wl,--build-id,--manifest=m.toml"));
            t.tool("strip a.out -o by_gnu");
            t.tool("objcopy --strip-debug --add-gnu-debuglink=main.o a.out linked");
            t.sh(
                "llvm-strip-19 a.out -o by_llvm; rm -rf debug; $HELD split a.out -o by_held --debug-dir debug
                  for file in by_* linked; do $HELD attest m.toml --subject $file; done",
            );
        }
    });
}

#[test]
fn no_loaded_byte_of_the_subject_can_change() {
    x86_64(|t| {
        link(t);
        t.tool("strip a.out -o stripped");
        let program = t.open("stripped");
        let header = program.elf().elf_header();
        let headers_end = 64 + 56 * usize::from(header.e_phnum.get(object::LittleEndian));
        let is_refused = |at: usize| {
            let mut bytes = program.bytes.clone();
            bytes[at] ^= 4;
            t.write("altered", bytes);
            Outcome::of(t.command(HELD).args(["attest", "m.toml", "--subject=altered"])).code == Some(2)
        };
        // The OS's ABI, the type, the machine, the entry and the flags, and then each field of a segment.
        for at in [7, 16, 18, 24, 48]
            .into_iter()
            .chain([0, 4, 8, 16, 24, 32, 40, 48].map(|field| 64 + 3 * 56 + field))
        {
            assert!(is_refused(at), "byte {at}");
        }
        let mut random = fastrand::Rng::with_seed(1);
        for segment in object::Object::segments(&program.elf()) {
            let (start, size) = object::ObjectSegment::file_range(&segment);
            for _ in 0..20 {
                let at = (start + random.u64(..size)) as usize;
                assert!(at < headers_end || is_refused(at), "byte {at}");
            }
        }
        t.tool("objcopy -R .eh_frame_hdr stripped less");
        t.held("attest m.toml --subject less").fails().says("less: it is neither");
    });
}

#[test]
fn a_windows_subject_is_held_to_its_headers_too() {
    windows(|t| {
        t.write("main.c", "int main(void) { return 0; }");
        t.sh("ln -s $HELD ld; x86_64-w64-mingw32-gcc -g -c main.c
              clang-19 --target=x86_64-w64-mingw32 --ld-path=$PWD/ld main.o -o a.exe -Wl,--manifest=m.toml
              x86_64-w64-mingw32-strip a.exe -o by_gnu.exe; llvm-strip-19 a.exe -o by_llvm.exe
              for file in by_*; do $HELD attest m.toml --subject $file; done");
        let bytes = t.read("by_gnu.exe");
        let optional_header = usize::from(bytes[0x3c]) + 24;
        // The entry, the DLL characteristics, the table of imports, and the first section's permissions.
        for (field, bit) in [(16, 1), (70, 0x40), (120, 4), (240 + 39, 0x80)] {
            let mut altered = bytes.clone();
            altered[optional_header + field] ^= bit;
            t.write("altered.exe", altered);
            t.held("attest m.toml --subject altered.exe").fails().says("altered.exe: it is neither");
        }
    });
}

#[test]
fn two_manifests_tell_that_another_compiler_was_used() {
    x86_64(|t| {
        for (compiler, manifest) in [("gcc", "local.toml"), ("clang", "ci.toml")] {
            t.compile(compiler, "main.c", "int main() {}");
            t.cc(&format!("main.o -Wl,--manifest={manifest}"));
        }
        t.sh("rm main.o a.out");
        let answer = t.held("diff local.toml ci.toml").stdout;
        answer
            .says("toolchain: B used another compiler for main.o: A has GCC: (")
            .says("B has Debian clang version 19");

        t.sh("sed 's/^held_build = .*/held_build = \"00\"/' ci.toml >rebuilt.toml");
        t.held("diff ci.toml rebuilt.toml").stdout.says("B by the build 00");
    });
}

#[test]
fn older_formats_of_manifest_still_open() {
    x86_64(|t| {
        link(t);
        for format in [1, 2] {
            let newer_keys = "/^(held_build|linked_as|loaded_sha256) = /d; /^compilers = .*]$/d";
            t.sh(&format!("sed -E 's/^format = 5/format = {format}/; {newer_keys}' m.toml >old.toml"));
            t.text("old.toml").omits("GCC");
            t.held("verify old.toml").succeeds().says("reproduces");
            t.held("diff old.toml m.toml").succeeds();
            t.held("attest old.toml").succeeds().says("libnever.a");
            t.held("attest old.toml --format=spdx").fails().says("does not record which inputs gave bytes");
        }
        t.sh(
            "sed -E 's/^format = 5/format = 3/; /^loaded_sha256/d' m.toml >old.toml; strip a.out -o stripped",
        );
        t.held("verify old.toml").succeeds().says("reproduces");
        t.held("diff old.toml m.toml").succeeds();
        t.held("attest old.toml --subject stripped").succeeds();
        t.sh("cp stripped a.out");
        t.held("attest old.toml --subject stripped").fails().says("does not record headers");
    });
}

#[test]
fn an_input_left_in_bazels_cache_gets_the_flag_that_fetches_it() {
    x86_64(|t| {
        t.gcc("bazel-out/k8-opt/bin/main.c", "int main() {}");
        t.cc("bazel-out/k8-opt/bin/main.o -Wl,--manifest=m.toml");
        t.sh("rm -r bazel-out");
        for command in ["verify m.toml", "explain m.toml main", "report m.toml"] {
            t.held(command).messages().says("--remote_download_all");
        }
    });
}

#[test]
fn libraries_of_one_name_are_packages_of_their_own() {
    x86_64(|t| {
        let libraries = ["x/libutil.a", "y/libutil.a", "x/libsyn-1a.rlib", "x/libsyn-2b.rlib"];
        t.start(&[]);
        let mut line = String::from("start.o --manifest=m.toml");
        for (number, library) in libraries.iter().enumerate() {
            t.gcc("member.c", &format!("int v{number} = 1;"));
            t.sh(&format!("mkdir -p x y; ar rc {library} member.o"));
            line += &format!(" -u v{number} {library}");
        }
        t.ld(&line);
        let sbom: Value =
            serde_json::from_str(&t.held("attest m.toml --format=spdx -o -").succeeds()).unwrap();
        let packages = &sbom["packages"].as_array().unwrap()[1..];
        assert_eq!(Vec::from_iter(packages.iter().map(|package| &package["packageFileName"])), libraries);
        assert!(!t.path("-").exists());
    });
}

#[test]
fn the_members_of_a_thin_archive_have_digests() {
    x86_64(|t| {
        t.start(&[]);
        t.gcc("member.c", "int v = 1;");
        t.tool("ar rcT libthin.a member.o");
        t.ld("start.o -u v libthin.a --manifest=m.toml");
        attest(t, "--format=spdx").to_string().says(&t.sh("sha256sum member.o")[..64]).says("CONTAINS");
        t.sh("cp document.json sbom.spdx.json; $HELD_TOOLS/validators/bin/pyspdxtools -i sbom.spdx.json");
    });
}
