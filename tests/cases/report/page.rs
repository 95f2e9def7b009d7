//! The report's page, in Chromium.

use super::{LIBRARY, SMALL, link};
use crate::common::*;

const HELPERS: &str = r#"
    const $ = (selector) => document.querySelector(selector);
    const all = (selector) => [...document.querySelectorAll(selector)];
    const pause = () => new Promise((resume) => setTimeout(resume, 10));
    const navigated = (action) => new Promise((resume) => { addEventListener("hashchange", resume, { once: true }); action(); });
    const click = (selector, text) => navigated(() => all(selector).find((it) => (it.title || it.textContent).startsWith(text)).click());
    const search = (text) => { $("input").value = text; $("input").dispatchEvent(new Event("input")); };
    const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    const say = (text) => console.log("said: " + String(text).replaceAll(/\s+/g, " "));
    while (!$(".box, [role=alert]")) await pause();"#;

/// Opens `r.html` at `fragment` in a window of `width`, and runs `script` on it, which gives its findings to `say`.
fn browse(t: &Case, width: u32, fragment: &str, script: &str) -> String {
    t.write(
        "driven.html",
        t.text("r.html") + &format!("<script type=module>{HELPERS}\n{script}\nsay('done');</script>"),
    );
    let log = t.sh(&format!(
        "chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
         --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=browser --window-size={width},800 \
         --enable-logging=stderr --virtual-time-budget=600000 --dump-dom \"file://$PWD/driven.html{fragment}\" 2>&1 >/dev/null"
    ));
    let console: String =
        log.lines().filter(|line| line.contains("CONSOLE")).map(|line| format!("{line}\n")).collect();
    console.says("said: done").omits("Uncaught").omits("Content Security Policy");
    console
}

#[test]
fn it_zooms_shows_growth_and_keeps_names_as_text() {
    x86_64(|t| {
        const MARKUP: &str = "</script><img src=x onerror=console.log(`said:injected`)>";
        link(t, 5000, SMALL);
        t.held("report m.toml --json -o old.json").succeeds();
        t.gcc("odd.s", &format!(".section .odd,\"aR\"; \"{MARKUP}\": .fill 4000; .size \"{MARKUP}\",4000"));
        link(t, 50000, &format!("{SMALL} odd.o"));
        t.held("report m.toml --base old.json -o r.html").succeeds();
        t.text("r.html").omits("http:").omits("https:");
        let script = r##"say($("#totals").innerText); say($("footer").innerText); say("whole " + $(".legend").innerText);
            say("tile " + $(".box").innerText); say("dead ends " + all(".row:not([href])").length);
            await click(".box", "//net:client"); say($("#panel").innerText);
            await click(".box", "table"); say("path " + $("#path").innerText); say($("#panel").innerText);
            const area = (it) => it.offsetWidth * it.offsetHeight;
            say("fills " + (area($(".box.chosen")) > 0.9 * area($("#map")))); say("wide " + ($("aside").offsetWidth > 600));
            search("AGAIN"); await click("#panel .row", "again"); say($("#panel").innerText);
            await click("footer .row", ".rodata"); say("section " + $("#panel .row").innerText);
            await click("footer .row", "libidle.a"); say($("#panel").innerText);
            search("onerror"); say($("#panel").innerText); await click("#panel .row", "</scr");
            say("images " + document.images.length);"##;
        browse(t, 1920, "", script)
            .says("Saved by GC 6.")
            .says("What grew: symbols table +43.9 KiB")
            .says("whole Code ")
            .says("Unwind tables")
            .says("tile client 4")
            .says("dead ends 0")
            .says("Data 48.8 KiB")
            .says("Taken by GC 6.8 KiB")
            .says(&format!("get.o {}", LIBRARY.trim_end_matches("/get.o")))
            .says("path a.out//net:clientget.o")
            .says("+43.9 KiB since the base")
            .says("_start a root (entry point)")
            .says("fills true")
            .says("wide true")
            .says("Folded into get")
            .says("section table")
            .says("It gave the binary no code")
            .says(&format!("1 match {MARKUP}"))
            .says("images 0");
    });
}

fn link_many(t: &Case, first: &str) {
    let functions: String =
        (0..400).map(|nth| format!("int parser{nth}(int n) {{ return n * {nth} + n / 7; }}")).collect();
    t.gcc("main.cc", &format!("{first} {functions} void parse() {{}} int main() {{}}"));
    t.cxx("main.o -Wl,--manifest=m.toml");
    t.held("report m.toml -o r.html").succeeds();
}

#[test]
fn it_searches_and_its_addresses_outlast_a_relink() {
    x86_64(|t| {
        link_many(t, "");
        let script = r##"const first = () => $("#panel h2").innerText + " " + $("#panel .row").innerText;
            for (const text of ["p", "parse", "_Z5parsev", "parser?9(*"]) { search(text); say(text + ": " + first()); }
            await click("#panel .row", "parser19"); say("at " + location.hash);
            await navigated(() => history.back()); say("back " + $("input").value + " " + $("#panel h2").innerText);
            search("parser"); say("rows " + all("#panel .row").length); $("#panel .more").click();
            say("more " + all("#panel .row").length); say("stops " + all("#panel .row").filter((it) => !it.tabIndex).length);
            press("Home"); press("ArrowDown"); say("second " + (document.activeElement === all("#panel .row")[1]));"##;
        browse(t, 1280, "", script)
            .says("parse: 401 matches parse()")
            .says("_Z5parsev: 1 match parse()")
            .says("parser?9(*: 9 matches")
            .says("at #file=main.o&symbol=_Z8parser19i")
            .says("back parser?9(* 9 matches")
            .says("rows 100")
            .says("more 300")
            .says("stops 1")
            .says("second true");

        link_many(t, "void earlier() {}");
        let script = r##"say($("#panel h2").innerText);
            await navigated(() => (location.hash = "symbol=gone")); say($("#panel").innerText);
            scrollTo(0, 0); await click("footer .row", ".text");
            const { top, bottom } = $("#panel h2").getBoundingClientRect(); say("seen " + (top >= 0 && bottom < innerHeight));
            say("fits " + (document.documentElement.scrollWidth <= innerWidth));"##;
        browse(t, 500, "#file=main.o&symbol=_Z8parser19i", script)
            .says("said: parser19(int)")
            .says("has no symbol of that name")
            .says("seen true")
            .says("fits true");
    });
}

#[test]
fn damaged_data_gets_a_message() {
    x86_64(|t| {
        link(t, 10, "");
        t.sh("$HELD report m.toml -o r.html; sed -i -E 's/(octet-stream\">.{200}).{40}/\\1/' r.html");
        browse(t, 1280, "", "say(document.body.innerText);").says("This report is damaged");
    });
}
