//! Before 2.34, glibc had threads, `dlopen` and more in libraries of their own. Code that is written on a newer one
//! names none of them, so a link with an older one gets them all.

/// Since 2.34 there is only an empty archive of this name, so a shared library shows that glibc is split.
const THREADS: &str = "pthread";
const OTHER_PARTS: [&str; 5] = ["anl", "dl", "resolv", "rt", "util"];

/// The parts that a C library has, named as for `-l`. There are none unless it is split.
pub fn parts(has_shared_library: impl Fn(&str) -> bool) -> Vec<String> {
    let mut parts = Vec::new();
    if has_shared_library(THREADS) {
        parts.push(THREADS.into());
        for part in OTHER_PARTS {
            if has_shared_library(part) {
                parts.push(part.into());
            }
        }
    }
    parts
}

/// Puts `parts` before the `-lc` of a linker's arguments, if they have one.
pub fn link_with_libc<T>(arguments: &mut Vec<T>, parts: &[String], is_static: bool)
where
    T: AsRef<[u8]> + From<String>,
{
    let Some((threads, others)) = parts.split_first() else { return };
    let Some(libc) = arguments.iter().position(|argument| argument.as_ref() == b"-lc") else { return };
    // The C++ library refers to threads weakly, and takes them for absent unless the link insists.
    let mut added: Vec<String> = Vec::new();
    if is_static {
        added.push("--undefined=pthread_create".into());
    }
    added.extend(["--push-state".into(), "--no-as-needed".into(), format!("-l{threads}")]);
    added.push("--as-needed".into());
    for part in others {
        added.push(format!("-l{part}"));
    }
    added.push("--pop-state".into());
    arguments.splice(libc..libc, added.into_iter().map(T::from));
}
