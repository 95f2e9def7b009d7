//! `held install` and its launchers, with archives of this machine's files. tests/bazel has conda-forge's.

use serde_json::{Value, json};

use crate::common::{Case, Outcome, Text, x86_64};

/// A toolchain whose compiler is a script, and whose `nm` is a program with a loader of its own.
fn prepare(t: &Case) {
    t.write("tree/bin/my-gcc", "#!/bin/sh\necho \"$@\" \"PATH=$PATH\"");
    t.write("tree/share/unwanted", "");
    t.gcc("nm.c", r#"int main(int count, char **words) { printf("nm %s\n", words[1]); }"#);
    t.cc("nm.o -o tree/bin/my-nm -Wl,--dynamic-linker=/no/loader");
    t.sh(
        "chmod +x tree/bin/my-gcc; mkdir -p tree/lib archives
          cp /lib64/ld-linux-x86-64.so.2 /lib/x86_64-linux-gnu/libc.so.6 tree/lib; tar -cf all.tar -C tree .",
    );
}

/// Puts the file where `held install` looks for it.
fn archive(t: &Case, name: &str) -> Value {
    let digest =
        t.sh(&format!("digest=$(sha256sum <{name} | cut -c-64); cp {name} archives/$digest; echo $digest"));
    json!({"url": format!("file:///somewhere/{name}"), "sha256": digest.trim()})
}

fn lock(archives: &[Value]) -> Value {
    json!({
        "format": 1, "host": "x86_64", "target": "x86_64", "compiler": "bin/my-gcc",
        "flags": ["--sysroot=$PACKAGES/root"], "loader": "lib/ld-linux-x86-64.so.2", "library-path": ["lib"],
        "exclude": ["share/*"], "archives": archives,
    })
}

fn install(t: &Case, lock: &Value, folder: &str) -> Outcome {
    t.write("lock.json", format!("\u{feff}{lock:#}\n").replace('\n', "\r\n"));
    t.held(&format!("install --lock lock.json --archives archives {folder}"))
}

#[test]
fn an_installation_runs_wherever_it_is_moved() {
    x86_64(|t| {
        prepare(t);
        install(t, &lock(&[archive(t, "all.tar")]), "first").succeeds();
        t.sh("mv first moved; test ! -e moved/packages/share");
        t.sh("moved/bin/gcc -c a.c")
            .says("-no-canonical-prefixes --sysroot=moved/packages/root -fdebug-prefix-map=/")
            .says("=. -ffile-prefix-map=/")
            .says("/= -c a.c -Bmoved/bin/ PATH=moved/bin\n");
        for command in ["moved/bin/nm", "PATH=$PWD/moved/bin nm", "cd moved; bin/nm", "cd moved/bin; ./nm"] {
            assert_eq!(t.sh(&format!("{command} 'a b'")), "nm a b\n", "{command}");
        }
        t.sh("mkdir -p far/bin; ln -s ../../moved/bin/nm far/bin; ln -s bin/nm far/my-nm; ln -s moved/bin tools");
        for command in ["far/bin/nm", "far/my-nm", "tools/nm"] {
            assert_eq!(t.sh(&format!("{command} 'a b'")), "nm a b\n", "{command}");
        }
        t.run("moved/bin/dwp").fails().says("no archive of the toolchain's lock file has dwp");
    });
}

#[test]
fn each_format_is_unpacked_into_its_folder() {
    x86_64(|t| {
        prepare(t);
        let mut archives = vec![archive(t, "all.tar")];
        let endings = ["tar.gz", "tar.bz2", "tar.xz", "tar.zst", "conda"];
        t.sh("echo here >file; for end in gz bz2 xz zst; do tar -caf pkg-a.tar.$end file; done
              python3 -c 'import zipfile; zipfile.ZipFile(\"pkg-a.conda\", \"w\").write(\"pkg-a.tar.zst\")'");
        for ending in endings {
            archives.push(archive(t, &format!("pkg-a.{ending}")));
            archives.last_mut().unwrap()["folder"] = ending.into();
        }
        install(t, &lock(&archives), "out").succeeds();
        for ending in endings {
            assert_eq!(t.text(&format!("out/packages/{ending}/file")), "here\n");
        }
    });
}

#[test]
fn a_faulty_lock_is_named_and_leaves_no_folder() {
    x86_64(|t| {
        prepare(t);
        t.sh("cp all.tar all.rar; echo damaged >bad.tar.xz; ln -s .. up; mkdir x; echo >x/escaped
              tar -cf escapes.tar up x/escaped --transform s,^x,up,");
        let good = archive(t, "all.tar");
        let forged = "0".repeat(64);
        t.write(&format!("archives/{forged}"), t.read("all.tar"));
        for (key, value, cause) in [
            ("format", json!(4), "lock.json: has format 4"),
            ("compilr", json!(""), "unknown field `compilr`"),
            ("target", json!("riscv64"), "unknown variant `riscv64`"),
            ("compiler", json!("/usr/bin/gcc"), "/usr/bin/gcc must be a relative path"),
            ("compiler", json!("bin/gcc"), "none of its archives has bin/gcc"),
            ("library-path", json!(["bin"]), "bin/my-nm needs libc.so.6"),
            ("archives", json!([{"url": "a.tar", "sha256": "../x"}]), "not 64 hexadecimal digits"),
            ("archives", json!([{"url": "a.tar", "sha256": forged}]), "its SHA-256 is not that of a.tar"),
            ("archives", json!([archive(t, "all.rar")]), "all.rar: its name must end in"),
            ("archives", json!([archive(t, "bad.tar.xz")]), "cannot unpack file:///somewhere/bad.tar.xz"),
            (
                "archives",
                json!([good, archive(t, "escapes.tar")]),
                "cannot unpack file:///somewhere/escapes.tar",
            ),
        ] {
            let mut lock = lock(std::slice::from_ref(&good));
            lock[key] = value;
            install(t, &lock, "place/out").fails().says(cause);
            assert!(!t.path("place").exists());
        }
    });
}

#[test]
fn lock_says_what_it_lacks() {
    x86_64(|t| {
        t.sh("! PATH= $HELD lock 2>&1").says("cannot run micromamba");
        t.write(
            "bin/micromamba",
            "#!/bin/sh\necho '{\"solver_problems\": [\"nothing provides it\"]}'; exit 1",
        );
        t.sh(
            "chmod +x bin/*; ! PATH=bin $HELD lock --target aarch64 --compiler-version 99 --glibc 2.34 2>&1",
        )
        .says("gxx_impl_linux-aarch64=99 sysroot_linux-aarch64=2.34: nothing provides it");
        assert!(!t.path("held.lock.json").exists());
    });
}

#[test]
fn links_in_archives_neither_lead_a_write_outside_nor_lose_a_file() {
    x86_64(|t| {
        prepare(t);
        t.sh("mkdir -p outside a/share a/lib b; echo mine >outside/file; echo theirs >b/file; echo data >a/share/first
              ln a/share/first a/lib/second; ln a/share/first a/lib/third
              ln -s $PWD/outside a/away; ln -s lib a/lib64; ln -s $PWD/outside/file a/file
              tar -cf a.tar -C a share lib away lib64 file; tar -cf b.tar -C b file");
        for (folder, stays_inside) in [("away", false), ("away/deeper", false), ("lib64", true), (".", true)]
        {
            let mut last = archive(t, "b.tar");
            last["folder"] = folder.into();
            t.sh("rm -rf out");
            let outcome = install(t, &lock(&[archive(t, "all.tar"), archive(t, "a.tar"), last]), "out");
            assert_eq!(t.sh("ls outside; cat outside/file"), "file\nmine\n");
            if stays_inside {
                outcome.succeeds();
                assert_eq!(
                    t.sh(&format!("cd out/packages; cat {folder}/file lib/second lib/third")),
                    "theirs\ndata\ndata\n"
                );
            } else {
                outcome.fails().says("lies outside the folder");
            }
        }
    });
}

#[test]
fn an_empty_folder_is_filled_and_not_replaced() {
    x86_64(|t| {
        prepare(t);
        let lock = lock(&[archive(t, "all.tar")]);
        let before = t.sh("mkdir -m 700 real; ln -s real link; stat -c '%i %a' real");
        install(t, &lock, "link").succeeds();
        assert_eq!(t.sh("stat -c '%i %a' real"), before);
        assert_eq!(t.sh("ls -A real"), "bin\nlto-files.txt\npackages\nprograms.json\n");
        install(t, &lock, "link").fails().says("not empty");
    });
}

/// A lock of format 3, in which each host has the same files.
fn lock_for(hosts: &[&str], archives: &[Value]) -> Value {
    let mut pins = Vec::new();
    for &host in hosts {
        let mut pin = lock(archives);
        pin.as_object_mut().unwrap().retain(|key, _| key != "format" && key != "target");
        pin["host"] = host.into();
        pin["flags"] = json!([format!("-Dfor-{host}")]);
        pins.push(pin);
    }
    json!({"format": 3, "target": "x86_64", "hosts": pins})
}

#[test]
fn of_several_hosts_this_machines_is_installed() {
    x86_64(|t| {
        prepare(t);
        let archives = [archive(t, "all.tar")];
        let lock = lock_for(&["aarch64-linux", "x86_64-linux"], &archives);
        install(t, &lock, "out").succeeds();
        t.sh("out/bin/gcc").says("-Dfor-x86_64-linux");
        install(t, &lock, "other --host aarch64-linux").fails().says("its compiler runs on aarch64-linux");
        install(t, &lock, "other --host x86_64-macos").fails().says("has no compiler for x86_64-macos");
        for (hosts, cause) in [
            (&[][..], "`hosts` is empty"),
            (&["x86_64-linux", "x86_64-linux"], "has the host x86_64-linux twice"),
            (&["x86_64-windows"], "no pinned compiler runs on x86_64-windows"),
        ] {
            install(t, &lock_for(hosts, &archives), "other").fails().says(cause);
        }
        assert!(!t.path("other").exists());
    });
}

#[test]
fn recorded_answers_give_the_same_installation_and_no_program_runs() {
    x86_64(|t| {
        prepare(t);
        t.write("tree/bin/my-gcc", format!("#!/bin/sh\necho >>{}", t.path("runs").to_str().unwrap()));
        t.sh("chmod +x tree/bin/my-gcc; tar -cf all.tar -C tree .");
        let mut lock = lock(&[archive(t, "all.tar")]);
        install(t, &lock, "asked --record answers.json").succeeds();
        install(t, &lock, "far/away --record again.json").succeeds();
        t.sh("cmp answers.json again.json; rm runs");
        t.write("answers.json", format!("\u{feff}{}", t.text("again.json")).replace('\n', "\r\n"));
        install(t, &lock, "told --answers answers.json").succeeds();
        t.sh("diff -r asked told; test ! -e runs");

        t.sh("grep -v 'is Clang' again.json >fewer.json");
        install(t, &lock, "out --answers fewer.json").fails().says("fewer.json: has no answer to `is Clang`");
        install(t, &lock, "out --answers again.json --sysroot root").fails().says("has no answer to `target");
        install(t, &lock, "out --answers lock.json").fails().says("lock.json: ");
        lock["flags"] = json!(["-Dnew"]);
        install(t, &lock, "out --answers answers.json").fails().says("has the answers of another lock");
        assert!(!t.path("out").exists());
    });
}

#[test]
fn no_folder_has_two_of_linuxs_headers_that_differ_only_in_case() {
    x86_64(|t| {
        prepare(t);
        t.write("tree/root/usr/include/linux/xt_MARK.h", "upper");
        t.write("tree/root/usr/include/linux/xt_mark.h", "lower");
        t.sh("tar -cf all.tar --sort=name -C tree .");
        install(t, &lock(&[archive(t, "all.tar")]), "out").succeeds();
        assert_eq!(
            t.sh("cd out/packages/root/usr; cat include/linux/* other-case/include/linux/*"),
            "upperlower"
        );
        t.sh("out/bin/gcc").says("-idirafterout/packages/root/usr/other-case/include");
    });
}

/// It answers with a mirror's URLs, and its compiler's version is the glibc that it is told to assume.
const MICROMAMBA: &str = r#"#!/bin/sh
package() { echo "{\"name\": \"$2\", \"version\": \"$3\", \"sha256\": \"00\", \"url\": \"$MIRROR/$1/linux-64/$2-$3.conda\"}"; }
echo "{\"actions\": {\"LINK\": [$(package conda-forge gxx "$CONDA_OVERRIDE_GLIBC"), $(package other tool 1),
                                $(package conda-forge sysroot_linux-aarch64 2.28),
                                $(package conda-forge sysroot_linux-64 2.28), $(package conda-forge libxcrypt 4)]}}""#;

#[test]
fn a_lock_owes_nothing_to_the_machine_or_its_mirror() {
    x86_64(|t| {
        t.write("bin/micromamba", MICROMAMBA);
        t.write("shared/lock.json", "{}\r\n");
        t.sh("chmod +x bin/*; chmod 640 shared/lock.json; ln -s shared/lock.json held.lock.json");
        let lock = |mirror: &str, glibc: &str| {
            t.sh(&format!(
                "PATH=bin MIRROR='{mirror}' CONDA_OVERRIDE_GLIBC={glibc} $HELD lock --package other::tool"
            ));
            t.text("shared/lock.json")
        };
        let text = lock("http://user:*****@mirror.invalid", "2.40");
        assert_eq!(lock("file:///t/token/cache", "2.17"), text);
        text.says("/conda-forge/linux-64/gxx-2.28.conda")
            .says("/other/linux-64/tool-1.conda")
            .omits("mirror");
        assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
        assert_eq!(t.sh("stat -c %a shared/lock.json"), "640\n");
        t.sh("PATH=bin $HELD lock --host aarch64-linux --host x86_64-linux -o both.json")
            .says("for aarch64-linux:");
        let both: Value = serde_json::from_str(&t.text("both.json")).unwrap();
        assert_eq!(
            [&both["hosts"][0]["host"], &both["hosts"][1]["host"], &both["target"]],
            ["x86_64-linux", "aarch64-linux", "aarch64"]
        );
        t.sh("! PATH=bin $HELD lock --package http://user:secret@mirror.invalid/other::tool 2>&1")
            .says("no lock may hold")
            .omits("secret");
    });
}

#[test]
fn a_file_with_holes_is_unpacked_whole_or_refused() {
    x86_64(|t| {
        prepare(t);
        t.sh("truncate -s 1M tree/holes; echo end >>tree/holes
              for format in gnu pax; do tar -cSf $format.tar --format=$format -C tree .; done");
        install(t, &lock(&[archive(t, "gnu.tar")]), "gnu").succeeds();
        t.sh("cmp tree/holes gnu/packages/holes");
        install(t, &lock(&[archive(t, "pax.tar")]), "pax").fails().says("holes is a sparse file");
    });
}

#[test]
fn a_launcher_hands_on_only_harmless_variables() {
    x86_64(|t| {
        prepare(t);
        t.write("tree/bin/my-gcc", "#!/bin/sh\nexport");
        t.sh("chmod +x tree/bin/my-gcc; tar -cf all.tar -C tree .");
        install(t, &lock(&[archive(t, "all.tar")]), "out").succeeds();
        let steering = "CPATH=mine COMPILER_PATH=mine LD_LIBRARY_PATH=mine NOT_YET_INVENTED=mine";
        t.sh(&format!("{steering} TMPDIR=scratch out/bin/gcc")).says("scratch").omits("mine");
    });
}

#[test]
fn the_folder_of_libraries_is_searched_and_its_libcxx_is_completed() {
    x86_64(|t| {
        prepare(t);
        t.sh("mkdir -p z/lib z/bin; echo library >z/lib/libc++.a; touch z/lib/libc++abi.a z/bin/tool
              tar -cf z.tar -C z .");
        let mut lock = lock(&[archive(t, "all.tar"), archive(t, "z.tar")]);
        lock["format"] = 2.into();
        lock["archives"][1]["folder"] = "more".into();
        lock["libraries"] = "more".into();
        lock["exclude"] = json!(["more/*"]);
        install(t, &lock, "out").fails().says("none of its archives has a file for more");
        lock["include"] = json!(["more/lib/*"]);
        install(t, &lock, "out").succeeds();
        t.sh("out/bin/gcc").says("-Lout/packages/more/lib -idirafterout/packages/more/include");
        assert!(!t.path("out/packages/more/bin").exists());
        t.text("out/packages/more/lib/libc++.a").says("libc++-without-abi.a libc++abi.a");
        assert_eq!(t.text("out/packages/more/lib/libc++-without-abi.a"), "library\n");
    });
}

/// It solves nothing, and has three versions of every package but zlob.
const MICROMAMBA_WITH_FEW_VERSIONS: &str = r#"#!/bin/sh
[ "$1" = search ] || exit 1
case "$*" in
  *=99 | *zlob) echo '{"result": {"pkgs": []}}' ;;
  *) echo '{"result": {"pkgs": [{"version": "10.1"}, {"version": "9.5"}, {"version": "10.1"}, {"version": "2"}]}}' ;;
esac"#;

#[test]
fn a_version_that_does_not_exist_gets_a_list_of_those_that_do() {
    x86_64(|t| {
        t.write("bin/micromamba", MICROMAMBA_WITH_FEW_VERSIONS);
        t.sh("chmod +x bin/*");
        for (flags, message) in [
            ("--compiler-version 99", "versions of gxx_impl_linux-64 are 2, 9.5, 10.1\n"),
            ("--compiler clang --compiler-version 99", "versions of clang are 2, 9.5, 10.1\n"),
            ("--glibc 99", "versions of sysroot_linux-64 are 2, 9.5, 10.1\n"),
            ("--package llvm-tools=99", "versions of llvm-tools are 2, 9.5, 10.1\n"),
            ("--package llvm-tools-zlob", "has no package llvm-tools-zlob for linux-64"),
            ("--stdlib libc++", "--stdlib libc++ needs --compiler clang"),
        ] {
            t.sh(&format!("! PATH=bin $HELD lock {flags} 2>&1")).says(message);
        }
    });
}

/// Its newest Clang has no tools yet. It solves nothing, and shows what it was asked for.
const MICROMAMBA_IN_MID_RELEASE: &str = r#"#!/bin/sh
case "$*" in
  search*osx-64*) echo '{"result": {"pkgs": [{"version": "7"}]}}' ;;
  search*' clang') echo '{"result": {"pkgs": [{"version": "8"}, {"version": "9"}, {"version": "10"}]}}' ;;
  search*' clang=10') echo '{"result": {"pkgs": [{"version": "10"}]}}' ;;
  search*) echo '{"result": {"pkgs": [{"version": "8"}, {"version": "9"}]}}' ;;
  *) exit 1 ;;
esac"#;

#[test]
fn clang_is_the_newest_that_has_its_parts() {
    x86_64(|t| {
        t.write("bin/micromamba", MICROMAMBA_IN_MID_RELEASE);
        t.sh("chmod +x bin/*; ! PATH=bin $HELD lock --compiler clang --target aarch64 2>&1")
            .says("clang==9 clang-tools==9 compiler-rt==9 llvm-tools==9 compiler-rt_linux-aarch64==9");
        t.sh("! PATH=bin $HELD lock --compiler clang --compiler-version 10 2>&1")
            .says("warning: conda-forge has no clang-tools 10, so the lock lacks clangd");
        t.sh("! PATH=bin $HELD lock --compiler clang --host x86_64-linux --host x86_64-macos 2>&1")
            .says("the very same version of Clang, and conda-forge has none of 8, 9, 10 for x86_64-macos");
    });
}
