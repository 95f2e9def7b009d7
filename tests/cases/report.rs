//! `held report`: its data, its table, and its page in a browser.

use serde_json::Value;

use crate::common::*;

const LIBRARY: &str = "bazel-out/k8-opt/bin/net/_objs/client/get.o";

/// `table` is kept by `get`, which `main` calls. `again` folds, `dead` is collected, and two libraries idle.
fn link(t: &Case, table_size: usize, flags: &str) -> Binary {
    let options = "-g -O1 -fPIC -ffunction-sections -fdata-sections";
    t.gcc(
        &format!("main.c {options}"),
        "int get(int), again(int); int main(int n, char **v) { return get(n) - again(n); }",
    );
    t.gcc(
        &format!("{} {options}", LIBRARY.replace(".o", ".c")),
        &format!(
            "static const char table[{table_size}] = {{1}}; char zeros[9000]; const char dead[7000] = {{2}};
             int get(int n) {{ return table[n] + zeros[n]; }} int again(int n) {{ return table[n] + zeros[n]; }}"
        ),
    );
    t.gcc("idle.c", "void idle() {}");
    t.tool("ar rcs libidle.a idle.o");
    t.cc(&format!("main.o {LIBRARY} libidle.a -lm -Wl,--manifest=m.toml {flags}"))
}

const SMALL: &str = "-Wl,--gc-sections,--icf=all";

fn data(t: &Case, flags: &str) -> Value {
    serde_json::from_str(&t.held(&format!("report m.toml --json {flags}")).succeeds()).unwrap()
}

#[track_caller]
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|item| item["name"] == name).unwrap_or_else(|| panic!("no {name}"))
}

#[test]
fn bytes_go_to_their_targets_files_and_symbols() {
    each_target(|t| {
        let program = link(t, 5000, SMALL);
        let report = data(t, "");
        let (symbols, targets) = (&report["symbols"], &report["targets"]);
        let follow = |list: &str, index: &Value| &report[list][index.as_u64().unwrap() as usize];
        let table = named(symbols, "table");
        assert_eq!(table["size"], 5000);
        assert_eq!(follow("files", &table["file"])["name"], LIBRARY);
        assert_eq!(follow("symbols", &table["kept_by"])["name"], "get");
        assert_eq!(follow("symbols", &named(symbols, "again")["folded_into"])["name"], "get");
        assert_eq!([&named(symbols, "again")["size"], &named(symbols, "zeros")["size"]], [0, 0]);
        assert_eq!(named(&report["sections"], ".text")["size"], program.section(".text").size);

        let client = named(targets, "//net:client");
        assert_eq!((&client["collected"], &client["folded"]), (&7000.into(), &named(symbols, "get")["size"]));
        let unused = ["//net:client", "libc.so.6", "libidle.a", t.pick("libm.so.6", "libm.so")]
            .map(|name| &named(targets, name)["unused"]);
        assert_eq!(unused, [false, false, true, true]);
        t.held("report m.toml").succeeds().says("//net:client").says("5000").says("\n  libidle.a\n");
    });
}

#[test]
fn every_list_adds_up_to_the_file_whatever_its_kind() {
    each_target(|t| {
        link(t, 10, "");
        for flags in [
            SMALL,
            "-static",
            "-shared -s",
            "-r -nostdlib -Wl,--unique",
            "-Wl,--emit-relocs",
            "-Wl,--compress-debug-sections=zlib,--gdb-index",
            "-Wl,--separate-debug-file",
            "-Wl,-z,nosectionheader",
            "-static -Wl,--oformat=binary",
        ] {
            let size = t.cc(&format!("main.o {LIBRARY} -Wl,--manifest=m.toml {flags}")).bytes.len() as u64;
            let report = data(t, "");
            assert_eq!(report["size"], size, "{flags}");
            for list in ["sections", "targets", "files", "symbols"] {
                let sizes =
                    report[list].as_array().unwrap().iter().map(|item| item["size"].as_u64().unwrap());
                assert_eq!(sizes.sum::<u64>(), size, "{list} with {flags}");
            }
        }
    });
}

#[test]
fn a_base_shows_what_grew() {
    x86_64(|t| {
        link(t, 5000, SMALL);
        t.held("report m.toml --json -o old.json").succeeds();
        link(t, 8000, SMALL);
        let growth = &data(t, "--base old.json")["growth"];
        assert_eq!(growth["symbols"][0], serde_json::json!({"name": "table", "before": 5000, "after": 8000}));
        assert_eq!(growth["targets"][0]["name"], "//net:client");
        t.held("report m.toml --base old.json").succeeds().says("+3000");
        t.held("report m.toml --base m.toml").fails().says("m.toml: not what `held report --json` writes");
    });
}

#[test]
fn progress_shows_on_a_terminal_only() {
    x86_64(|t| {
        link(t, 10, "");
        t.sh("script -qec \"$HELD report m.toml -o r.html\" /dev/null").says("[2/4] replaying the link");
        assert_eq!(t.held("report m.toml -o r.html").messages(), "");
    });
}

/// Opens the page in Chromium and runs `script` on it, which gives its findings to `say`.
fn browse(t: &Case, script: &str) -> String {
    let driver = format!(
        r#"<script type="module">
        const $ = (selector) => document.querySelector(selector);
        const click = (selector, text) => [...document.querySelectorAll(selector)].find((it) => it.title.startsWith(text)).click();
        const search = (text) => {{ $("input").value = text; $("input").dispatchEvent(new Event("input")); }};
        const say = (text) => console.log("said: " + String(text).replaceAll(/\s+/g, " "));
        while (!$(".box")) await new Promise((resume) => setTimeout(resume, 10));
        {script}
        say("done");
        </script>"#
    );
    t.write("driven.html", t.text("r.html") + &driver);
    let log = t.sh("chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
                    --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=browser --window-size=1280,800 \
                    --enable-logging=stderr --virtual-time-budget=600000 --dump-dom driven.html 2>&1 >/dev/null");
    let console: String =
        log.lines().filter(|line| line.contains("CONSOLE")).map(|line| format!("{line}\n")).collect();
    console.says("said: done").omits("Uncaught").omits("Content Security Policy");
    console
}

#[test]
fn the_page_zooms_searches_and_keeps_names_as_text() {
    x86_64(|t| {
        const MARKUP: &str = "</script><img src=x onerror=console.log(`said:injected`)>";
        link(t, 5000, SMALL);
        t.held("report m.toml --json -o old.json").succeeds();
        t.gcc("odd.s", &format!(".section .odd,\"aR\"; \"{MARKUP}\": .fill 4000; .size \"{MARKUP}\",4000"));
        link(t, 50000, &format!("{SMALL} odd.o"));
        t.held("report m.toml --base old.json -o r.html").succeeds();
        t.text("r.html").omits("http:").omits("https:");
        browse(
            t,
            r##"say($("#totals").innerText); say($("footer").innerText);
            click(".box", "//net:client"); click(".box", "table");
            say("path " + $("#path").innerText); say($("#panel").innerText);
            const area = (it) => it.offsetWidth * it.offsetHeight;
            say("fills " + (area($(".box.chosen")) > 0.9 * area($("#map"))));
            search("AGAIN"); click(".row", "again"); say($("#panel").innerText);
            search("onerror"); say($("#panel").innerText); click(".row", "</scr");
            say("images " + document.images.length);"##,
        )
        .says("Saved by GC 6.")
        .says("What grew: symbols table +43.9 KiB")
        .says("libidle.a archive")
        .says(&format!("path a.out //net:client {LIBRARY}"))
        .says("main main.o get //net:client table //net:client")
        .says("fills true")
        .says("Folded into get")
        .says(&format!("1 match {MARKUP}"))
        .says("images 0");
    });
}

#[test]
fn a_report_is_not_written_over_what_it_describes() {
    x86_64(|t| {
        t.start(&[]);
        t.ld("start.o --manifest=m.toml");
        for file in ["m.toml", "start.o", "a.out"] {
            let before = t.read(file);
            t.held(&format!("report m.toml -o ./{file}")).fails().says("also an input");
            assert!(t.read(file) == before);
        }
        t.held("profile m.toml -o m.toml").fails().says("also an input");
    });
}

#[test]
fn the_commands_own_files_may_have_any_bytes_in_their_names() {
    x86_64(|t| {
        t.start(&[]);
        t.ld("start.o --manifest=m.toml");
        let script = r"name=$'caf\xe9'; cp m.toml $name.toml; cp a.out $name
            $HELD report $name.toml --json -o $name.json; $HELD report $name.toml --base $name.json
            $HELD verify $name.toml; $HELD explain $name.toml _start; $HELD diff a.out $name";
        t.sh(script).says("reproduces").says("are the same");
    });
}
