//! `held diff` inside archives and compressed streams.

use super::{causes, only_cause};
use crate::common::{Case, Text, x86_64};

const STABLE_TAR: &str = "tar --format=gnu --mtime=@0 --owner=0 --group=0 --numeric-owner";

/// Runs `script` in two new folders, with `$v` set to each value, and gives the causes for the two files named `out`.
#[track_caller]
fn causes_of(t: &Case, script: &str, values: [&str; 2]) -> Vec<String> {
    for (folder, value) in ["a", "b"].into_iter().zip(values) {
        t.sh(&format!(
            "rm -rf {folder}; mkdir {folder}; cd {folder}; export TZ=UTC v='{value}'
             echo 1 >one; seq 500 >two; touch -d @1000000000 one two; {script}"
        ));
    }
    causes(t, "a/out b/out")
}

#[track_caller]
fn cause_of(t: &Case, script: &str, values: [&str; 2]) -> String {
    let [cause] = causes_of(t, script, values).try_into().expect("one cause");
    cause
}

#[test]
fn the_times_of_members_are_one_cause_in_every_format() {
    x86_64(|t| {
        for pack in [
            "ar rcU out one two",
            "tar -cf out one two",
            "tar --format=v7 -cf out one two",
            "tar -cf - one two | gzip -n >out",
            "tar -cjf out one two",
            "tar -cJf out one two",
            "tar --zstd -cf out one two",
            "zip -qX out.zip one two; mv out.zip out",
            "python3 -m zipfile -c out one two",
        ] {
            let cause = cause_of(t, &format!("touch -d @$v one two; {pack}"), ["1000000000", "1700000000"]);
            cause.says("timestamp: the time of one is 2001-09-09 01:46:40").says("2023-11-14 22:13:20");
            cause.says("likewise for 1 other member");
        }
    });
}

#[test]
fn what_an_archive_records_beside_the_bytes() {
    x86_64(|t| {
        let tar = |flags: &str| format!("{STABLE_TAR} {flags}");
        for (script, values, expected) in [
            (tar("--owner=$v -cf out one"), ["7", "8"], "owner: the owner of one is 7:0 in A and 8:0 in B"),
            (tar("--mode=$v -cf out one"), ["644", "664"], "mode: the mode of one is 644 in A and 664 in B"),
            (
                tar("-cf out $v"),
                ["one two", "two one"],
                "order: one comes before two in A, and after it in B",
            ),
            (tar("-cf out $v"), ["one", "one two"], "presence: among the members, only B has two"),
            (tar("-b $v -cf out one"), ["4", "20"], "layout: the members are the same"),
            (
                format!("ln -s $v link; {}", tar("-cf out link")),
                ["/a/b/x", "/c/d/x"],
                "path: the target of link is",
            ),
            (
                format!("mv one $v; {}", tar("-cf out $v")),
                ["tmp.Ab3dE5gH1j", "tmp.zY9xW7vU2t"],
                "random: tmp.Ab3dE5gH1j in A is named",
            ),
            (
                format!("mkdir $v; mv one two $v; {}", tar("-cf out $v/one $v/two")),
                ["p-20260101", "p-20270202"],
                "date: p-20260101/one in A",
            ),
            (
                "chmod $v one; zip -qX out.zip one; mv out.zip out".into(),
                ["644", "755"],
                "mode: the mode of one",
            ),
            (
                "zip -qX -$v out.zip two; mv out.zip out".into(),
                ["0", "9"],
                "compression: two has the same bytes",
            ),
            ("ar rcD out $v".into(), ["one two", "two one"], "order: one comes before two"),
            ("touch -d @$v one; gzip -c one >out".into(), ["1", "2"], "timestamp: the time in gzip's header"),
            ("mv one $v; gzip -c $v >out".into(), ["first", "second"], "name: the name in gzip's header"),
            ("xz -$v <two >out".into(), ["0", "9"], "compression: an xz stream holds the same bytes"),
            ("$v <two >out".into(), ["gzip", "zstd"], "format: A is a gzip stream, and B is a zstd stream"),
        ] {
            cause_of(t, &script, values).says(expected);
        }
        let script = "touch -a -d @$v one; tar --format=pax -cf out one";
        causes_of(t, script, ["1.5", "2.5"])[0]
            .says("the access time of one is 1970-01-01 00:00:01.5 UTC in A");
    });
}

#[test]
fn a_cause_is_found_under_several_layers_and_its_way_is_named() {
    x86_64(|t| {
        let script = format!(
            "echo 'const char built[] = __DATE__;' >s.c; SOURCE_DATE_EPOCH=$v gcc -c s.c; ar rcD libs.a s.o
             touch -d @1000000000 libs.a; zip -qX s.whl libs.a one; {STABLE_TAR} -c s.whl two | zstd >out"
        );
        assert_eq!(
            cause_of(t, &script, ["1000000000", "1700000000"]),
            r#"date: s.whl: libs.a: s.o: in built, A has "Sep  9 2001", B has "Nov 14 2023""#
        );
        let script = format!("echo $v >one; ({STABLE_TAR} -c two; {STABLE_TAR} -c one) >out");
        cause_of(t, &script, ["1", "2"]).says("number: one: on line 1");
        let script = "echo $v >one; touch -d @1000000000 one; zip -qX z.zip one; cat /bin/true z.zip >out";
        cause_of(t, script, ["1", "2"]).says("number: one: on line 1");
        let script = "echo \"#!$v/python\" >out; zip -qX z.zip one; cat z.zip >>out";
        cause_of(t, script, ["/home/ann/bin", "/opt/tools/bin"]).says("path: (what precedes the zip)");
    });
}

#[test]
fn objects_and_other_files_with_stamps() {
    x86_64(|t| {
        for (script, values, expected) in [
            ("echo 'int x;' >s.c; gcc -flto -frandom-seed=$v -c s.c -o out", ["1", "2"], "random: "),
            ("echo \"int f() { return $v; }\" >s.c; gcc -c s.c -o out", ["1", "2"], "function: f differs"),
            ("echo \"int $v(); int f() { return $v(); }\" >s.c; gcc -c s.c -o out", ["g", "h"], "section: "),
            (
                "echo x=1 >m.py; touch -d @$v m.py; python3 -c 'import py_compile as p; p.compile(\"m.py\", \"out\")'",
                ["1", "2"],
                "timestamp: ",
            ),
            ("printf '\\0\\1%s\\0' $v >out", ["/home/ann/src/a.c", "/build/src/a.c"], "path: "),
            (
                "printf '\\0\\1\\2%s' $v >out",
                ["a", "bc"],
                "bytes: the bytes first differ at offset 0x3, of 4 bytes in A and 5 in B",
            ),
        ] {
            causes_of(t, script, values)[0].says(expected);
        }
    });
}

#[test]
fn the_folder_in_split_debug_info_and_in_coverage_has_a_cure_that_works() {
    x86_64(|t| {
        let split =
            |flags: &str| format!("echo 'int x;' >s.c; gcc -g -gsplit-dwarf {flags} -c s.c; mv s.dwo out");
        causes_of(t, &split(""), ["", ""])[0].says("debug-path: ");
        let covered = |setting: &str| {
            format!("echo 'int f() {{}}' >s.c; {setting} gcc --coverage -frandom-seed=1 -c s.c -o out")
        };
        causes_of(t, &covered(""), ["", ""])[0].says("path: ").says(".gcda");
        t.held("diff a/out b/out").stdout.says("PWD=/proc/self/cwd");
        for cured in [split("-ffile-prefix-map=$PWD=."), covered("PWD=/proc/self/cwd")] {
            t.sh(&format!("for folder in a b; do (cd $folder; {cured}); done; cmp a/out b/out"));
        }
    });
}

#[test]
fn past_a_limit_the_files_still_differ() {
    x86_64(|t| {
        let script = |layers: usize| {
            format!("echo $v >out; for i in $(seq {layers}); do gzip -n out; mv out.gz out; done")
        };
        cause_of(t, &script(16), ["1", "2"]).says("number: on line 1");
        cause_of(t, &script(17), ["1", "2"]).says("limit: ").says("nested past the limit of 16");
        let bomb = "head -c 64M /dev/zero | zstd >part; for i in $(seq 65); do cat part; done >out; echo $v | zstd >>out";
        cause_of(t, bomb, ["1", "2"]).says("limit: ").says("4 GiB");
    });
}

#[test]
fn a_damaged_container_is_never_the_same_and_never_a_crash() {
    x86_64(|t| {
        t.sh("seq 40 >one; echo 'int x;' | gcc -xc -c - -o x.o; ar rcs ar x.o one; tar --format=pax -b1 -cf tar one
              zip -q z.zip one; mv z.zip zip; gzip -c one >gzip; xz -c one >xz; zstd -c one >zstd; bzip2 -c one >bzip2");
        let mut random = fastrand::Rng::with_seed(7);
        for name in ["ar", "tar", "zip", "gzip", "xz", "zstd", "bzip2"] {
            let sound = t.read(name);
            for round in 0..120 {
                let mut bytes = sound.clone();
                bytes[random.usize(..sound.len())] ^= random.u8(1..);
                if round % 4 == 0 {
                    bytes.truncate(random.usize(..sound.len()));
                }
                t.write(&format!("a/{name}{round}"), &sound);
                t.write(&format!("b/{name}{round}"), bytes);
            }
        }
        t.held("audit a b").stdout.says("840 differing files");
        t.sh("head -c 30 gzip >cut");
        only_cause(t, "gzip cut").says("offset 0x1e").says("cannot read B");
    });
}

#[test]
fn the_earlier_of_two_members_with_one_name_is_compared_too() {
    x86_64(|t| {
        let script = r#"python3 -W ignore -c "import zipfile as z
with z.ZipFile('out', 'w') as jar:
    for text in ['version $v', 'other']: jar.writestr(z.ZipInfo('LICENSE'), text, z.ZIP_DEFLATED)""#;
        cause_of(t, script, ["1", "2"]).says("LICENSE").says(r#"A has "version 1", B has "version 2""#);
    });
}
