//! Each way in which held differs on purpose from both GNU ld and lld, with its reason.

use crate::compare::Difference;
use crate::facts::Aspect;
use crate::symbols::NAMES;

type Applies = fn(&Difference) -> bool;

const DIFFERENCES: &[(&str, Applies)] = &[
    ("give a script's alias the size of its symbol, which a copy relocation needs", |difference| {
        let without_size =
            |fact: &str| fact.split(", ").filter(|part| !part.ends_with(" bytes")).collect::<String>();
        difference.is_assigned()
            && difference.theirs.is_some_and(|theirs| theirs.contains(" 0 bytes"))
            && difference.ours.map(without_size) == difference.theirs.map(without_size)
    }),
    (
        "keep MAX or MIN of addresses an address, where the peers' number is wrong once the output moves",
        |difference| {
            let script = difference.link.text("script.ld");
            let Some((ours, theirs)) = difference.ours.zip(difference.theirs) else { return false };
            let is_only_nature = ours.replace("false", "true").replace("base + ", "") == theirs;
            is_only_nature && (script.contains("MAX(") || script.contains("MIN("))
        },
    ),
    (
        "take a wrapped definition for a strong use of its wrapper, so that its own file's uses are never null",
        |difference| {
            let is_wrapped = |words: &[&str]| difference.link.has(&format!("--wrap={}", words[3]));
            let is_about_wrapper = difference.aspect == Aspect::Member
                || difference.name.starts_with("__wrap_")
                || difference.our_messages.contains("__wrap_");
            is_about_wrapper && difference.has_mention(|words| words[2] != "Uses" && is_wrapped(words))
        },
    ),
    ("extract a member for a library's strong reference, even after an object's weak one", |difference| {
        difference.aspect == Aspect::Member
            && difference.ours.is_some()
            && difference.drops_a_library()
            && difference
                .has_mention(|words| words[0] == "library" && words[2] == "Uses" && words[4] == "strong")
    }),
    (
        "need an --as-needed library that a later library uses without naming it, or that one would not load",
        |difference| {
            let needed = difference.ours.unwrap_or_default();
            difference.aspect == Aspect::Needed
                && difference.theirs.is_some_and(|theirs| theirs.split(' ').all(|name| needed.contains(name)))
                && difference
                    .has_mention(|words| words[0] == "library" && words[2] == "Uses" && words[4] == "strong")
        },
    ),
    (
        "refuse a use of a thread-local name as plain, or the reverse, also where the peers make a broken program",
        |difference| {
            difference.our_messages.contains("is thread-local in one file and not in another")
                && difference.has_mention(|words| words[2] == "Uses")
        },
    ),
    (
        "refuse a moving output's symbol that only the layout shows to be a number, where the peers guess",
        |difference| difference.our_messages.contains("is a number or an address depends on the layout"),
    ),
    ("refuse thread-local code for a name that a script has made plain, which cannot work", |difference| {
        difference.our_messages.contains("is for a thread-local variable, and the symbol is not one")
            && (difference.link.has("--defsym") || difference.link.has("assign.ld"))
    }),
    (
        "let the loader set a weak pointer into a library that --as-needed drops, should another load it",
        |difference| {
            difference.aspect == Aspect::Pointer
                && difference.ours.is_some_and(|ours| ours.starts_with("looks up"))
                && difference.theirs == Some("0x0")
                && difference.drops_a_library()
        },
    ),
    (
        "need an --as-needed library for a weak reference to its version, which the peers call undefined",
        |difference| {
            difference.lld_messages.contains("undefined symbol: name_")
                && difference.link.has("--as-needed")
                && difference
                    .has_mention(|words| words[2] == "Uses" && words[3].contains('@') && words[4] == "weak")
        },
    ),
    ("ask nothing of a library that --as-needed drops, since the loader never opens it", |difference| {
        let is_for_library = ["referenced by DSO", "--no-allow-shlib-undefined"];
        is_for_library.iter().any(|words| difference.lld_messages.contains(words))
            && difference.drops_a_library()
    }),
    (
        "collect a definition that is neither used nor exported, whatever a library or a version says",
        |difference| {
            let kept = difference.ours.unwrap_or_default();
            difference.aspect == Aspect::Definition
                && difference.link.has("--gc-sections")
                && difference.link.has("--version-script")
                && difference
                    .theirs
                    .is_some_and(|theirs| kept.split_terminator("; ").all(|one| theirs.contains(one)))
        },
    ),
    ("let a library's reference without a version mean the oldest one, as the loader does", |difference| {
        difference.lld_messages.contains("--no-allow-shlib-undefined")
            && difference.has_mention(|words| {
                words[0] == "library" && words[2] == "Defines" && words[3].ends_with("@V1")
            })
    }),
    (
        "make a weak reference to a version null in a program without libraries, which can only lack it",
        |difference| {
            difference.lld_messages.contains("undefined symbol: name_")
                && difference.link.libraries.is_empty()
                && difference
                    .has_mention(|words| words[2] == "Uses" && words[3].contains('@') && words[4] == "weak")
        },
    ),
    ("keep one of two default versions of a name, where the peers mix them", |difference| {
        let is_default_in = |name: &str, version: &str| {
            difference.has_mention(|words| words[0] != "library" && words[3] == format!("{name}@@{version}"))
        };
        let is_about = |name: &str| difference.name.ends_with(name) || difference.our_messages.contains(name);
        NAMES.iter().any(|name| is_about(name) && is_default_in(name, "V1") && is_default_in(name, "V2"))
    }),
];

impl Difference<'_> {
    fn is_assigned(&self) -> bool {
        self.link.has(&format!("--defsym={}", self.name))
            || self.link.text("assign.ld").contains(&format!("({} =", self.name))
    }

    /// A mention's words are the kind of file, its number, the role, the name, the binding and the visibility.
    fn has_mention(&self, is_wanted: impl Fn(&[&str]) -> bool) -> bool {
        let mut all = self.link.mentions.iter().map(|line| Vec::from_iter(line.split(' ')));
        all.any(|words| words.len() > 5 && is_wanted(&words))
    }

    fn drops_a_library(&self) -> bool {
        let needed = self.our_facts.get(&(Aspect::Needed, String::new())).map_or("", String::as_str);
        self.link.libraries.iter().any(|(name, _)| !needed.contains(name))
    }
}

pub fn reason(difference: &Difference) -> Option<&'static str> {
    DIFFERENCES.iter().find(|(_, applies)| applies(difference)).map(|entry| entry.0)
}
