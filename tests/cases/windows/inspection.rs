//! The subcommands, on links for Windows.

use crate::common::{Text, windows};

const SOURCE: &str = r#"
    struct A {}; struct B {};
    void act() { throw A(); }
    int first() { try { act(); } catch (A &) { return 1; } return 0; }
    int twin() { try { act(); } catch (A &) { return 1; } return 0; }
    int other() { try { act(); } catch (B &) { return 1; } return 0; }
    int dead() { return VALUE + 1; }
    int main(int count, char **) { printf("%d", first() + twin() + VALUE); return count > 99999 && other(); }"#;

#[test]
fn verify_explain_report_and_repro_follow_a_link() {
    windows(|t| {
        t.build_runtime();
        for compiler in ["cl", "gcc"] {
            t.compile(compiler, "main.cc -DVALUE=1 -ffunction-sections", SOURCE);
            let records = ["--manifest=record", "--repro=link.tar", "--log-json=log", "--time-trace=trace"];
            if compiler == "cl" {
                t.link(&format!("main.o runtime.lib /map:link.map {}", records.join(" ")));
                t.text("link.map").says("Publics by Value").says("?twin@@YAHXZ");
            } else {
                t.cxx(&format!("main.o -Wl,--gc-sections,--icf=all,{}", records.join(",")));
            }
            t.text("log").says(r#""event":"folded""#).says(r#""event":"collected""#);
            t.text("trace").says(r#""icf""#);
            t.held("verify record").succeeds();
            t.held("explain record twin")
                .succeeds()
                .says("folded into")
                .says("referenced by: main.o:(main)")
                .says("A)");
            t.held("explain record other").succeeds().says("their handlers differ").says("B)");
            t.held("explain record dead").succeeds().says("collected");
            let report: serde_json::Value =
                serde_json::from_str(&t.held("report record --json").succeeds()).unwrap();
            let sizes =
                report["symbols"].as_array().unwrap().iter().map(|symbol| symbol["size"].as_u64().unwrap());
            assert_eq!(sizes.sum::<u64>(), t.read("a.exe").len() as u64);
            for (total, list, key) in
                [("collected", "collected_symbols", "size"), ("folded", "symbols", "folded")]
            {
                let sizes = report[list].as_array().unwrap().iter().filter_map(|symbol| symbol[key].as_u64());
                assert_eq!(report[total], sizes.sum::<u64>(), "{total}");
            }
            t.sh("rm -rf repro; tar xf link.tar; sh repro/link.sh; cmp repro/a.out a.exe");
        }
    });
}

#[test]
fn diff_names_the_function_or_the_time_stamp() {
    windows(|t| {
        for value in [1, 2] {
            t.compile("gcc", &format!("main.cc -DVALUE={value}"), SOURCE);
            t.cxx(&format!("main.o -o {value}.exe"));
        }
        t.held("diff 1.exe 2.exe").stdout.says("dead()").says("main").omits("first()");
        t.cxx("main.o -o 1.exe -Wl,--Xlink=/timestamp:5");
        t.held("diff 1.exe 2.exe").stdout.says("timestamp: only the time stamps in the headers differ");
    });
}
