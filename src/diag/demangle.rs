//! Symbol names as their programmers wrote them.

/// The C++ or Rust spelling of `name`, or `name` itself if it is not mangled.
pub fn demangle(name: &[u8]) -> String {
    let text = String::from_utf8_lossy(name);
    rust(&text).or_else(|| cpp(name)).unwrap_or_else(|| text.into_owned())
}

fn rust(name: &str) -> Option<String> {
    // Rust's legacy scheme is a subset of C++'s: only the trailing hash tells them apart.
    let is_rust = name.starts_with("_R") || (name.starts_with("_ZN") && name.contains("17h"));
    rustc_demangle::try_demangle(name).ok().filter(|_| is_rust).map(|name| format!("{name:#}"))
}

fn cpp(name: &[u8]) -> Option<String> {
    // Without the prefix, `i` would read as the type `int`.
    name.starts_with(b"_Z").then_some(())?;
    cpp_demangle::Symbol::new(name).ok()?.demangle(&Default::default()).ok()
}
