//! Why a linker has refused a link.

/// Whether both peers' messages name the same kind of error.
pub fn have_one_cause(from_gnu_ld: &str, from_lld: &str) -> bool {
    let causes = [
        ("multiple definition", "duplicate symbol"),
        ("undefined reference", "undefined symbol"),
        ("not defined", "undefined symbol"),
    ];
    from_gnu_ld == from_lld
        || causes.iter().any(|(gnu, lld)| from_gnu_ld.contains(gnu) && from_lld.contains(lld))
}

/// Whether held's error can follow from which members it takes.
pub fn follows_from_a_choice(from_held: &str) -> bool {
    from_held.contains("duplicate symbol") || from_held.contains("undefined symbol")
}
