//! The report's page, in Chromium.

use super::{LIBRARY, SMALL, link, link_odd_names};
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
        let script = r##"say($("#totals").innerText); say($("footer").innerText); say("whole " + $("#panel .legend").innerText);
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

/// Adds functions that hold the page to its own figures.
const AUDIT: &str = r##"
    const go = (hash) => location.hash === hash ? null : navigated(() => (location.hash = hash));
    const mode = (value) => { $("#colour").value = value; $("#colour").dispatchEvent(new Event("change")); };
    const tile = (text) => all(".box").find((it) => it.title.startsWith(text));
    // Opens each row that `selector` finds at `hash`, and says those whose figures the panel does not repeat.
    async function audit(hash, selector) {
        await go(hash);
        const rows = all(selector).map((row) => [row.hash, [...row.querySelectorAll("small")].map((it) => it.innerText)]);
        for (const [address, figures] of rows) {
            await go(address);
            const head = ($("#panel h2").innerText + $("#panel p").innerText).toLowerCase().replace(/(\d) bytes/, "$1 b");
            const lacked = figures.filter((it) => /\d|removed/.test(it) && !head.includes(it.toLowerCase()));
            if (lacked.length && lacked[0] !== "0 B") say(`disagrees: ${address} ${lacked} ${head}`);
        }
        say(`audited ${hash} ${rows.length > 2}`);
    }"##;

#[test]
fn growth_is_right_at_every_level_and_rows_agree_with_what_they_open() {
    x86_64(|t| {
        let link = |one: &str, two: &str, more: &str| {
            t.sh("mkdir -p one two; rm -f libtwo.a");
            t.gcc("one/same.c -g -fdata-sections", one);
            t.gcc("two/same.c -g -fdata-sections", two);
            t.tool("ar qc libtwo.a one/same.o two/same.o");
            t.gcc("main.c -g", "extern char a[], b[]; int main() { return a[0] + b[0]; }");
            t.cc(&format!("main.o libtwo.a {more} -Wl,--manifest=m.toml"));
        };
        t.gcc("gone.c", "char gone[3000] = {1};");
        link(
            "char a[9000] = {1}, mover[700] = {1};",
            "char b[4000] = {1}, lost[2048] = {1};",
            "gone.o -Wl,-S",
        );
        t.sh("$HELD report m.toml --json -o old.json; cp a.out old");
        link("char a[5000] = {1};", "char b[4100] = {1}, mover[700] = {1};", "");
        t.held("report m.toml --base old.json -o r.html").succeeds();
        let script = r##"mode("growth"); say("key " + $("#key").innerText);
            await click("footer .row", "(.debug_info)"); say("files " + all("#panel .list").at(-1).children.length);
            say("debug " + [...new Set(all(".box").map((it) => it.dataset.growth))]);
            await go("#target=libtwo.a"); say($("#panel").innerText);
            say("tiles " + ["a\n", "b\n", "mover"].map((name) => tile(name).dataset.growth));
            await click("#panel .row", "libtwo.a(same.o) #2"); say($("#panel").innerText);
            await go("#list=removed"); say($("#panel").innerText);
            for (const hash of ["#target=libtwo.a", "#section=.data", "#section=.debug_info"]) await audit(hash, "#panel .row");
            await audit("#file=main.o", ".row");"##;
        browse(t, 1280, "", &format!("{AUDIT}{script}"))
            .says("key New Grew by 10% or more")
            .says("Removed: 4.9 KiB")
            .says("files 3")
            .says("debug new\"")
            .says("same.o #2 libtwo.a")
            .says("tiles shrank-much,grew,same")
            .says("lost −2.0 KiB removed")
            .says("+700 B by symbols that moved")
            .says("gone gone.o 2.9 KiB")
            .says("audited #file=main.o true")
            .omits("false")
            .omits("disagrees");

        t.held("report m.toml --base old -o r.html").succeeds();
        let script = r##"mode("growth"); say($("#key").innerText); await go("#target=libtwo.a");
            say("tiles " + ["a\n", "b\n", "mover", "(.debug_info)"].map((name) => tile(name).dataset.growth));
            await audit("#file=main.o", ".row");"##;
        browse(t, 1280, "", &format!("{AUDIT}{script}"))
            .says("is estimated")
            .says("tiles shrank-much,grew,same,new")
            .omits("disagrees");
    });
}

#[test]
fn search_finds_every_name_that_nm_lists_and_what_was_taken_is_listed() {
    x86_64(|t| {
        link_odd_names(t);
        t.held("report m.toml -o r.html").succeeds();
        let names = t.sh("nm -j a.out; nm -jD a.out");
        let script = r##"for (const name of names) { search(name); if (!$("#panel .row")) say("lacks " + name); }
            search("second_name"); say($("#panel").innerText);
            $("input").focus(); press("Enter"); say("focus " + document.activeElement.title);
            await click("#totals a", "6."); say($("#panel").innerText);
            await navigated(() => all("#totals a")[1].click()); say($("#panel").innerText);
            await audit("#file=main.o", "footer .row");"##;
        let names = serde_json::to_string(&Vec::from_iter(names.lines())).unwrap();
        browse(t, 1280, "", &format!("{AUDIT} const names = {names}; {script}"))
            .omits("lacks")
            .says("second_name another name for first_name")
            .says("focus second_name")
            .says("dead main.o 6.8 KiB")
            .says("Taken by ICF: ")
            .says("twin(int) main.o")
            .omits("disagrees");
    });
}

#[test]
fn long_lists_keep_their_place_and_long_names_their_difference() {
    x86_64(|t| {
        let padding = "x".repeat(400);
        let long = format!("void a{padding}left{padding}() {{}} void a{padding}right{padding}() {{}}");
        link_many(t, &format!("{long} char large[2000000] = {{1}};"));
        let script = r##"search("axxx"); say("marked " + all("#panel mark").map((it) => it.innerText.slice(0, 5)).sort());
            const [before, length] = [location.hash, $("#panel .row").innerText.length]; $(".unfold").click(); await pause();
            say("unfolded " + (length < 250 && $("#panel .row").innerText.length > 800 && location.hash === before));
            search("parser"); $("#panel .more").click();
            const row = all("#panel .row")[250]; row.scrollIntoView(); const top = $("#panel").scrollTop;
            await navigated(() => row.click()); await navigated(() => history.back());
            say("kept " + [top > 0 && $("#panel").scrollTop === top, document.activeElement === all("#panel .row")[250]]);
            await go("#file=main.o");
            const area = (it) => it.getBoundingClientRect().width * it.getBoundingClientRect().height;
            say("covered " + (all(".box").reduce((sum, it) => sum + area(it), 0) > 0.999 * area($("#map"))));
            const title = $(".rest").title; say(title); await navigated(() => $(".rest").click());
            say("opens " + title.split("\n").every((line) => $("#panel").innerText.includes(line)) + " " + (all(".box").length > 300));"##;
        browse(t, 1280, "", &format!("{AUDIT}{script}"))
            .says("marked leftx,right")
            .says("unfolded true")
            .says("kept true,true")
            .says("covered true")
            .says(" smaller symbols ")
            .says("opens true true");
    });
}
