//! A random program in C and C++, in two parts: a library, and the application that uses it.
//!
//! What it prints depends on no address, and on no order that a linker is free to choose. The library
//! refers to the application only through weak symbols, so it can be a shared library.

use fastrand::Rng;

use super::pick;

/// The files, functions and variables of each part. The library has the lower numbers.
pub const FILES: usize = 3;
const FUNCTIONS: usize = 18;
const VARIABLES: usize = 8;

const HEADER: &str = r#"
#ifdef __cplusplus
struct Base { unsigned code; };
struct Derived : Base {};
extern "C" unsigned trace;
struct Guard { unsigned n; ~Guard() { trace = trace * 31 + n; } };
template <class T> T scale(T x) { return x * 3 + 1; }
struct Shape { virtual unsigned area(unsigned n) = 0; };
template <int K> struct Square : Shape { unsigned area(unsigned n) override { return n * (K % 2 + 2); } };
template <int K> Shape *shape() { static Square<K> one; return &one; }
inline unsigned &shared_counter() { static unsigned count; return count; }
inline unsigned &thread_counter() { static thread_local unsigned count = 9; return count; }
extern "C" {
#endif
typedef unsigned Function(unsigned);
extern unsigned trace, constructed;
extern Function absent __attribute__((weak));
extern unsigned absent_variable __attribute__((weak));
Function hook, versioned;
static inline unsigned hash(const char *text) { unsigned h = 0; while (*text) h = h * 33 + *text++; return h; }
"#;

const FOOTER: &str = "\n#ifdef __cplusplus\n}\n#endif\n";

/// It runs twice, since a second thread gets its variables from the TLS image anew.
const MAIN: &str = r#"
#include <pthread.h>
extern "C" unsigned __start_items[], __stop_items[];
static void call(const char *name, unsigned n, unsigned (*thunk)(unsigned)) {
    unsigned sum;
    try { sum = thunk(n); } catch (int) { sum = 1; } catch (long) { sum = 2; } catch (Base &) { sum = 3; }
    printf("%s %u %u\n", name, sum, trace);
}
#define CALL(f) call(#f, n, [](unsigned n) { return f(n); });
static void *work(void *) { for (unsigned n = 0; n < 5; n++) { CALLS } return nullptr; }
int main() {
    unsigned items = 0;
    for (unsigned *item = __start_items; item < __stop_items; item++) items += *item;
    printf("%u %u\n", constructed, items);
    work(nullptr);
    pthread_t thread;
    return pthread_create(&thread, nullptr, work, nullptr) || pthread_join(thread, nullptr);
}
"#;

pub struct Source {
    pub is_cpp: bool,
    pub text: String,
}

struct Generator<'a> {
    random: &'a mut Rng,
    declarations: String,
    sources: Vec<Source>,
    /// The functions so far, but for IFUNCs, on whose addresses linkers disagree.
    comparable: Vec<usize>,
    /// With any linker, GCC's LTO may use a weak function that machine code overrides, and the lesser of
    /// a common symbol's alignments. So a program for it has neither.
    for_gcc_lto: bool,
}

/// The library's sources, then the application's, then the one with `main`.
pub fn generate(random: &mut Rng, for_gcc_lto: bool) -> Vec<Source> {
    let sources = (0..2 * FILES).map(|_| Source { is_cpp: random.bool(), text: String::new() }).collect();
    let mut generator =
        Generator { random, declarations: HEADER.to_owned(), sources, comparable: vec![0], for_gcc_lto };
    generator.sources[0].text += "unsigned trace, constructed;\n";
    generator.weak_definitions();
    for variable in 0..2 * VARIABLES {
        generator.variable(variable);
    }
    generator.functions();
    for file in 0..2 * FILES {
        generator.constructors(file);
    }
    generator.finish()
}

impl Generator<'_> {
    fn file_in(&mut self, part: usize) -> usize {
        part * FILES + self.random.usize(..FILES)
    }

    fn weak_definitions(&mut self) {
        let weak = self.file_in(0);
        self.sources[weak].text += "__attribute__((weak)) unsigned hook(unsigned n) { return n + 100; }\n";
        let strong = self.random.usize(..2 * FILES);
        if strong != weak && !self.for_gcc_lto {
            self.sources[strong].text += "unsigned hook(unsigned n) { return n + 200; }\n";
        }
    }

    /// Defines `vN`, an array of at least four elements, and `misalignedN`, which checks its address.
    fn variable(&mut self, number: usize) {
        let part = number / VARIABLES;
        let file = self.file_in(part);
        let alignment = pick(self.random, &[4, 16, 64, 256]);
        let length = pick(self.random, &[4, 5, 300, 70_000]);
        let aligned = format!("__attribute__((aligned({alignment})))");
        let values = format!("= {{{number}, 2, 3}}");
        let model = pick(self.random, &["global-dynamic", "initial-exec"]);
        let tls = format!("__thread __attribute__((tls_model(\"{model}\")))");
        let (storage, definition) = match self.random.u8(..6) {
            0 => ("", format!("unsigned v{number}[4] {aligned} {values};")),
            1 => ("", format!("__attribute__((weak)) unsigned v{number}[4] {aligned} {values};")),
            2 => ("__thread", format!("{tls} unsigned v{number}[4] {aligned} {values};")),
            3 => ("__thread", format!("{tls} unsigned v{number}[9] {aligned};")),
            4 if !self.sources[file].is_cpp => {
                // Another C file may claim less room for it.
                let other = self.file_in(part);
                if other != file && !self.sources[other].is_cpp {
                    let aligned = if self.for_gcc_lto { &aligned } else { "" };
                    self.sources[other].text +=
                        &format!("__attribute__((common)) unsigned v{number}[4] {aligned};\n");
                }
                ("", format!("__attribute__((common)) unsigned v{number}[{length}] {aligned};"))
            }
            _ => ("", format!("unsigned v{number}[{length}] {aligned};")),
        };
        self.declarations +=
            &format!("extern {storage} unsigned v{number}[]; Function misaligned{number};\n");
        self.sources[file].text += &format!(
            "{definition}
             unsigned misaligned{number}(unsigned n) {{
                 unsigned *volatile p = v{number};
                 return (unsigned long)p % {alignment} + p[sizeof v{number} / 4 - 1]++;
             }}\n"
        );
    }

    /// Many are twins of an earlier one in their file, for ICF to find.
    fn functions(&mut self) {
        let mut bodies: Vec<Vec<String>> = vec![Vec::new(); 2 * FILES];
        for number in 0..2 * FUNCTIONS {
            let file = self.file_in(number / FUNCTIONS);
            let body = if !bodies[file].is_empty() && self.random.u8(..3) == 0 {
                bodies[file][self.random.usize(..bodies[file].len())].clone()
            } else {
                self.body(file)
            };
            self.declarations += &format!("Function f{number};\n");
            if number > 0 && self.random.u8(..7) == 0 {
                let body = body.replace('@', &format!("chosen{number}"));
                self.sources[file].text += &format!(
                    "static unsigned chosen{number}(unsigned n) {{ {body} }}
                     __attribute__((visibility(\"hidden\"))) Function *resolve{number}(void) {{ return chosen{number}; }}
                     unsigned f{number}(unsigned) __attribute__((ifunc(\"resolve{number}\")));\n"
                );
            } else {
                let body = body.replace('@', &format!("f{number}"));
                self.sources[file].text += &format!("unsigned f{number}(unsigned n) {{ {body} }}\n");
                self.comparable.push(number);
            }
            bodies[file].push(body);
        }
    }

    /// A function whose address `file` may take.
    fn address_from(&mut self, file: usize) -> String {
        let end = (file / FILES + 1) * FUNCTIONS;
        let visible = self.comparable.partition_point(|&number| number < end);
        format!("f{}", self.comparable[self.random.usize(..visible)])
    }

    /// `@` stands for the function's own name, and `n` bounds the recursion.
    fn body(&mut self, file: usize) -> String {
        let parts = file / FILES + 1;
        let f = format!("f{}", self.random.usize(..parts * FUNCTIONS));
        let g = format!("f{}", self.random.usize(..parts * FUNCTIONS));
        let p = self.address_from(file);
        let q = self.address_from(file);
        let v = self.random.usize(..parts * VARIABLES);
        let k = self.random.u8(1..3);
        let text = pick(self.random, &["left", "cleft", "lift", ""]);
        let thrown = pick(self.random, &["1", "1L", "Base{4}", "Derived{{5}}"]);
        let caught = pick(self.random, &["int", "long", "Base &", "Derived &"]);
        let shapes = if self.sources[file].is_cpp { 22 } else { 14 };
        match self.random.u8(..shapes) {
            0 => format!("return n * {k} + 5;"),
            1 => format!("return n ? {f}(n - 1) * 3 ^ {g}(n / 2) : {k};"),
            2 => format!("const char *volatile text = \"{text}\"; return hash(text);"),
            3 => "static unsigned calls; return calls += n;".to_owned(),
            4 => format!("static __thread unsigned a = {k}, b; b += a++; return a * b;"),
            5 => format!("Function *volatile p = {p}, *volatile q = {q}; return p == q;"),
            6 => {
                "static Function *volatile last; Function *old = last; last = @; return old == @;".to_owned()
            }
            7 => format!(
                "static Function *const table[] = {{{p}, {q}, @}}; Function *volatile p = table[n % 3];
                 return (p == {p}) + 2 * (p == {q}) + (n ? p(n - 1) : 0);"
            ),
            8 => format!(
                "switch (n) {{ case 0: return 7; case 1: return {f}(0); case 2: trace++; case 3: return {k};
                 case 4: trace ^= 9; case 5: return {g}(1); }} return 0;"
            ),
            9 | 10 => format!("return (v{v}[n % 4] += n + {k}) + misaligned{v}(n);"),
            11 => "return (absent ? absent(n) : 4) + (&absent_variable ? absent_variable : 5);".to_owned(),
            12 => "return hook(n) + versioned(n);".to_owned(),
            13 => format!("volatile double x = n; return x * {k}.25 + 0.75;"),
            14 | 15 => format!("if (n % 2) throw {thrown}; return n;"),
            16 | 17 => format!("try {{ return n ? {f}(n - 1) : 0; }} catch ({caught}) {{ return {k}; }}"),
            18 => format!("Guard guard{{{k}}}; return n ? {f}(n - 1) : 0;"),
            19 => format!("return scale<{}>(n);", pick(self.random, &["int", "unsigned", "long"])),
            20 => "return ++shared_counter() * ++thread_counter();".to_owned(),
            _ => format!("return shape<{}>()->area(n);", self.random.u8(..4)),
        }
    }

    /// Only those with a priority have an order, so the others commute.
    fn constructors(&mut self, file: usize) {
        let priority = 200 + 10 * self.random.usize(..90) + file;
        self.declarations += &format!("Function file{file};\n");
        let source = &mut self.sources[file];
        source.text += &format!(
            "__attribute__((constructor({priority}))) static void early(void) {{ puts(\"early {file}\"); }}
             __attribute__((destructor({priority}))) static void late(void) {{ puts(\"late {file}\"); }}
             __attribute__((constructor)) static void plain(void) {{ constructed += {priority}; }}
             unsigned file{file}(unsigned n) {{ return n; }}\n"
        );
        if source.is_cpp {
            source.text += "static unsigned initialized = constructed += 1000;\n";
        }
        if file >= FILES {
            source.text +=
                &format!("__attribute__((used, section(\"items\"))) static unsigned item = {priority};\n");
        }
    }

    fn finish(mut self) -> Vec<Source> {
        // A call to each file extracts it from an archive.
        let mut calls: String = (0..2 * FILES).map(|file| format!("CALL(file{file}) ")).collect();
        for number in 0..2 * FUNCTIONS {
            if self.random.u8(..4) > 0 {
                calls += &format!("CALL(f{number}) ");
            }
        }
        for source in &mut self.sources {
            source.text = format!("{}{}{FOOTER}", self.declarations, source.text);
        }
        let main = MAIN.replace("CALLS", &format!("{calls} CALL(hook) CALL(versioned)"));
        self.sources.push(Source { is_cpp: true, text: format!("{}{FOOTER}{main}", self.declarations) });
        self.sources
    }
}
