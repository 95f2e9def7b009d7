//! Each way in which held differs on purpose from lld-link, or from both GNU ld and lld, with its reason.
//!
//! A reason completes the sentence "In these links held chooses to …".

use object::pe::IMAGE_COMDAT_SELECT_LARGEST;

use crate::compare::Difference;
use crate::facts::Aspect;
use crate::link::{Mention, Role};

type Applies = fn(&Difference) -> bool;

const REASONS: &[(&str, Applies)] = &[
    ("take no member for a name that a later object defines, as link.exe does", |difference| {
        let link = difference.link;
        let is_overtaken = difference.has_two_definitions(|first, later| {
            link.is_searched(&first.file) && !link.is_searched(&later.file)
        });
        // With /force, the order in which the other members come decides between their duplicates.
        let is_forced = difference.lld_messages.contains("warning: duplicate symbol");
        (difference.aspect.is_foundation() || is_forced) && is_overtaken && !link.is_mingw()
    }),
    ("search /defaultlib's libraries before those that objects name, as link.exe does", |difference| {
        let is_default = |file: &str| {
            file.get(..4)
                .is_some_and(|stem| difference.link.arguments.contains(&format!("/defaultlib:{stem}")))
        };
        let has_rival = difference
            .has_two_definitions(|first, later| is_default(&first.file) && later.file.starts_with("last"));
        difference.aspect.is_foundation() && has_rival && difference.link.arguments.contains("asks.o")
    }),
    ("take the first default of several weak externals that is not null, as for MinGW", |difference| {
        let is_weak = |mention: &Mention| matches!(mention.role, Role::Weak { .. });
        let is_refused = |name: &str| difference.lld_messages.contains(&format!("duplicate symbol: {name}"));
        difference
            .has_two_definitions(|first, later| is_weak(first) && is_weak(later) && is_refused(&first.name))
    }),
    ("let a weak definition win over an earlier weak reference, as ELF's linkers do", |difference| {
        let has_both = difference.has_two_definitions(|first, later| {
            let are_weak = matches!(
                (first.role, later.role),
                (Role::Weak { is_null: true, .. }, Role::Weak { is_null: false, .. })
            );
            are_weak && difference.name.ends_with(&first.name)
        });
        has_both && difference.theirs == Some("null")
    }),
    (
        "keep a COMDAT whose name /force gives to a plain section, as any other duplicate stays",
        |difference| {
            let is_forced = difference.has_two_definitions(|first, later| {
                first.role == Role::Defines && matches!(later.role, Role::Comdat { .. })
            });
            let is_kept =
                matches!(difference.aspect, Aspect::Section | Aspect::Order) && difference.theirs.is_none();
            is_kept && is_forced && difference.lld_messages.contains("warning: duplicate symbol")
        },
    ),
    ("keep what -u names, as GNU ld does, with its associative sections, as lld would", |difference| {
        let arguments = &difference.link.arguments;
        let initial =
            difference.name.split(' ').filter_map(|word| word.split_once('$')).map(|(what, _)| &what[..1]);
        let is_named = initial.into_iter().any(|initial| arguments.contains(&format!("-u {initial}")));
        is_named && arguments.contains("--gc-sections") && difference.theirs.is_none()
    }),
    (
        "search the archives for a name that one object needs, though another can do without it",
        |difference| {
            let is_null = |mention: &Mention| matches!(mention.role, Role::Weak { is_null: true, .. });
            let is_offered = difference.has_two_definitions(|a, b| {
                (is_null(a) && difference.link.is_searched(&b.file))
                    || (is_null(b) && difference.link.is_searched(&a.file))
            });
            difference.aspect.is_foundation() && is_offered
        },
    ),
    ("drop a COMDAT that a larger copy replaces, with its associative sections", |difference| {
        let is_replaced = difference.has_two_definitions(|first, later| match (first.role, later.role) {
            (Role::Comdat { selection: a, size: old }, Role::Comdat { selection: b, size: new }) => {
                [a, b].contains(&IMAGE_COMDAT_SELECT_LARGEST) && old != new
            }
            _ => false,
        });
        matches!(difference.aspect, Aspect::Section | Aspect::Order)
            && difference.ours.is_none()
            && is_replaced
    }),
    ("keep the order of an object's sections, where lld puts its COMDATs last", |difference| {
        let files = Vec::from_iter(difference.name.split(" and ").map(|entry| entry.split(' ').next()));
        // The tag of an associative entry has a letter where that of a plain one has a digit.
        let has_comdat = difference
            .ours
            .and_then(|first| first.split(' ').nth(1))
            .is_some_and(|what| what.starts_with(char::is_alphabetic));
        difference.aspect == Aspect::Order && files[0] == files[1] && has_comdat
    }),
    ("delay a DLL whatever the kind of its import library", |difference| {
        let is_delayed = difference.ours.is_some_and(|ours| ours.ends_with("delayed"))
            || difference.name.ends_with("delayed");
        let is_about_delay = is_delayed
            || difference.aspect == Aspect::Dll
            || difference.our_messages.contains("cannot delay-load");
        let arguments = difference.link.arguments.to_lowercase();
        let is_long_and_delayed = |mention: &Mention| {
            let dll =
                mention.file.split_once("(long, ").map(|(_, dll)| dll.trim_end_matches(')').to_lowercase());
            dll.is_some_and(|dll| {
                ["=", ":"].iter().any(|sign| arguments.contains(&format!("delayload{sign}{dll}")))
            })
        };
        is_about_delay && difference.link.mentions.iter().any(is_long_and_delayed)
    }),
    ("let an object's definition win over an import library's", |difference| {
        let is_refused = |name: &str| difference.lld_messages.contains(&format!("duplicate symbol: {name}"));
        difference.has_two_definitions(|first, later| {
            first.role == Role::Defines && later.role == Role::Imports && is_refused(&first.name)
        })
    }),
];

impl Difference<'_> {
    /// Whether some name has two definitions, in this order, for which `test` holds.
    fn has_two_definitions(&self, test: impl Fn(&Mention, &Mention) -> bool) -> bool {
        let definitions = Vec::from_iter(self.link.mentions.iter().filter(|mention| mention.is_definition()));
        for (index, first) in definitions.iter().enumerate() {
            if definitions[index + 1..].iter().any(|later| first.name == later.name && test(first, later)) {
                return true;
            }
        }
        false
    }
}

pub fn reason(difference: &Difference) -> Option<&'static str> {
    REASONS.iter().find(|(_, applies)| applies(difference)).map(|entry| entry.0)
}
