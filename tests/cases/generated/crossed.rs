//! Whatever features a link crosses, the program prints what it prints after another linker's plain link.

use fastrand::Rng;

use super::plan::{Kind, Library, Plan, Script};
use super::program::{self, FILES};
use super::{pick, seeds};
use crate::common::*;
use crate::driver::{held_cc, make_sysroot};

const VERSIONED: &str = r#"
    unsigned former(unsigned n) { return n + 10; }
    unsigned latter(unsigned n) { return n + 20; }
    __asm__(".symver former, versioned@V1; .symver latter, versioned@@V2");
"#;
const UNVERSIONED: &str = "unsigned versioned(unsigned n) { return n + 30; }";
const VERSIONS: &str = "
    V1 { global: f?; v?; hook; local: former; latter; };
    V2 { global: f??; file*; extern \"C++\" { shared_counter*; }; } V1;
";

const INSERT: &str = "
    SECTIONS { .moved : ALIGN(64) { *(SORT_BY_NAME(.text.f1*)) *(.text.file*) } } INSERT AFTER .text;
    SECTIONS { .variables : { *(.data.v?) *(.bss.v1?) } } INSERT AFTER .data;
";

struct Build<'a> {
    t: &'a Case,
    plan: Plan,
    random: Rng,
}

impl Build<'_> {
    /// The library's objects, and the application's.
    fn compile(&mut self) -> (Vec<String>, Vec<String>) {
        let (t, plan) = (self.t, &self.plan);
        let library_kind = if plan.library.is_shared() { Kind::Shared } else { plan.kind };
        let for_gcc_lto = plan.compiler == "gcc" && plan.lto.is_some();
        let mut objects = Vec::new();
        for (number, source) in program::generate(&mut self.random, for_gcc_lto).iter().enumerate() {
            let kind = if number < FILES { library_kind } else { plan.kind };
            let flags = plan.compiler_flags(t, kind, &mut self.random);
            // `held cc`, which writes the stub, takes no LTO code.
            let allows_lto = number >= FILES || plan.library != Library::Stub;
            let lto = plan.lto.filter(|_| allows_lto && self.random.u8(..4) > 0).unwrap_or("");
            let extension = if source.is_cpp { "cc" } else { "c" };
            t.compile(plan.compiler, &format!("{number}.{extension} {flags} {lto}"), &source.text);
            objects.push(format!("{number}.o"));
        }
        let application = objects.split_off(FILES);
        let versioned = if self.library_has_versions() { VERSIONED } else { UNVERSIONED };
        t.compile(plan.compiler, "versioned.c -fPIC", versioned);
        objects.push("versioned.o".to_owned());
        (objects, application)
    }

    fn library_has_versions(&self) -> bool {
        self.plan.has_versions && self.plan.library.is_shared()
    }

    /// The flags that decide what a shared library means, which the other linker gets too.
    fn library_flags(&self) -> String {
        let versions = if self.library_has_versions() { ",--version-script=versions" } else { "" };
        format!("-Wl,-soname,libpart.so{versions} -o libpart.so")
    }

    /// What the program prints after plain links by the linker that goes with the compiler.
    fn expected(&self, library: &[String], application: &[String]) -> String {
        let plan = &self.plan;
        let peer = if plan.compiler == "gcc" { self.t.gnu_ld() } else { self.t.lld() };
        let link = |arguments: &str| peer.link(plan.driver(), &format!("-w -frandom-seed=1 {arguments}"));
        let mut library = library.join(" ");
        if plan.library.is_shared() {
            link(&format!("-shared {library} {}", self.library_flags()));
            library = "libpart.so".to_owned();
        }
        let mut arguments = format!("{} {library} {}", application.join(" "), plan.kind.flag());
        if plan.kind == Kind::Shared {
            link(&format!("{arguments} -o libmain.so"));
            arguments = "libmain.so -Wl,-rpath-link,.".to_owned();
        }
        link(&arguments).run()
    }

    /// Replaces some of `objects` with what `-r` makes of them, which may go through `-r` again.
    fn link_partially(&mut self, objects: &mut Vec<String>, stem: &str) {
        for round in 0..self.plan.partial_links {
            self.random.shuffle(objects);
            let mut taken = objects.split_off(self.random.usize(..objects.len()));
            if self.plan.compiler == "gcc" && taken.len() > 1 {
                // In LTO code joined from several files, GCC renames statics in ways that clash later.
                taken.push("-flinker-output=nolto-rel".to_owned());
            }
            let taken = taken.join(" ");
            let output = format!("{stem}{round}.o");
            // Without a seed, GCC gives the sections of its LTO code random names.
            self.link(&format!("-r -nostdlib -no-pie -frandom-seed={output} {taken} -o {output}"));
            objects.push(output);
        }
    }

    /// The flags under test, for an output of this `kind`.
    fn flags(&mut self, kind: Kind) -> String {
        let mut flags = kind.flag().to_owned();
        for &flag in &self.plan.linker_flags {
            flags += &format!(" -Wl,{flag}");
        }
        match self.plan.script {
            Script::None => return flags,
            Script::Insert => self.t.write("script", INSERT),
            Script::GnuDefault => {
                let shape = match kind {
                    Kind::Pie | Kind::StaticPie => "-pie",
                    Kind::Shared => "-shared",
                    Kind::NoPie | Kind::Static => "",
                };
                let binding = if flags.contains("-z,now") { "-z now" } else { "" };
                let variant = pick(&mut self.random, &["separate-code", "noseparate-code", "nocombreloc"]);
                let verbose = self.t.tool(&format!("ld --verbose {shape} {binding} -z {variant}"));
                self.t.write("script", verbose.split(&"=".repeat(50)).nth(1).unwrap());
            }
        }
        flags + " -Wl,-T,script"
    }

    fn link(&self, arguments: &str) -> Binary {
        let lto = self.plan.lto.unwrap_or("");
        self.t.link(self.plan.driver(), &format!("-w {lto} {arguments}"))
    }

    /// The inputs that stand for the library in the application's link.
    fn link_library(&mut self, objects: &[String]) -> String {
        let objects = objects.join(" ");
        match self.plan.library {
            Library::Objects => objects,
            Library::Archive | Library::ThinArchive => {
                // Only weak references name this member, so it stays out.
                self.t.gcc("absent.c -fPIC", "unsigned absent_variable; unsigned absent() { return 99; }");
                let archiver = if self.plan.compiler == "gcc" { "gcc-ar" } else { "ar" };
                let thin = if self.plan.library == Library::ThinArchive { "T" } else { "" };
                self.t.sh("rm -f libpart.a");
                self.t.tool(&format!("{archiver} rc{thin} libpart.a absent.o {objects}"));
                "libpart.a".to_owned()
            }
            Library::Shared => {
                let flags = self.flags(Kind::Shared);
                self.link(&format!("{objects} {flags} {}", self.library_flags()));
                "libpart.so".to_owned()
            }
            Library::Stub => {
                if !self.t.path("root").exists() {
                    make_sysroot(self.t);
                }
                let flags = format!("{} {}", self.flags(Kind::Shared), self.library_flags());
                held_cc(
                    self.t,
                    &format!("--driver-mode=g++ {objects} {flags} --interface-library=part.ifso"),
                );
                "part.ifso".to_owned()
            }
        }
    }

    /// What the program prints after held's links.
    fn actual(&mut self, mut library: Vec<String>, mut application: Vec<String>) -> String {
        self.link_partially(&mut library, "library");
        self.link_partially(&mut application, "application");
        let library = self.link_library(&library);
        let mut arguments = format!("{} {library} {}", application.join(" "), self.flags(self.plan.kind));
        if self.plan.has_versions && !self.plan.kind.is_static() {
            self.t.write("main.versions", "MAIN { global: main; f2?; };");
            arguments += " -Wl,--version-script=main.versions";
        }
        if self.plan.kind == Kind::Shared {
            arguments += " -o libmain.so";
        }
        let output = self.link(&arguments);
        if self.plan.library == Library::Stub {
            let against_library = self.link(&arguments.replace("part.ifso", "libpart.so"));
            assert!(output.bytes == against_library.bytes, "the stub changes the output");
        }
        if self.plan.kind == Kind::Shared { self.link("libmain.so").run() } else { output.run() }
    }
}

fn check(t: &Case, seed: u64) {
    // The targets get different programs, so that a quick run crosses more.
    let mut random = Rng::with_seed(2 * seed + t.pick(0, 1));
    let plan = Plan::new(seed, &mut random);
    println!("seed {seed} for {}: {plan:?}", t.target.name());
    let order: String = (0..20).map(|_| format!("f{}\n", random.u8(..36))).collect();
    t.write("order", order);
    t.write("versions", VERSIONS);

    let mut build = Build { t, plan, random };
    let (library, application) = build.compile();
    let expected = build.expected(&library, &application);
    let actual = build.actual(library, application);
    if actual != expected {
        t.write("expected", expected);
        t.write("actual", actual);
        panic!("seed {seed} behaves differently: compare the files `expected` and `actual`");
    }
}

#[test]
fn crossed_features_keep_a_programs_behaviour() {
    each_target(|t| {
        for seed in seeds(5) {
            check(t, seed);
        }
    });
}
