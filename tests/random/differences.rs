//! Each way in which held differs on purpose from both GNU ld and lld, with its reason.
//!
//! A reason completes the sentence "In these links held chooses to …".

use crate::compare::Difference;
use crate::facts::Aspect;
use crate::link::Mention;
use crate::symbols::NAMES;

type Applies = fn(&Difference) -> bool;

const IN_RESOLUTION: &[(&str, Applies)] = &[
    ("give a script's alias the size of its symbol, which a copy relocation needs", |difference| {
        let without_size =
            |fact: &str| fact.split(", ").filter(|part| !part.ends_with(" bytes")).collect::<String>();
        difference.is_assigned(difference.name)
            && difference.theirs.is_some_and(|theirs| theirs.contains(" 0 bytes"))
            && difference.ours.map(without_size) == difference.theirs.map(without_size)
    }),
    ("take two names that are assigned each other for an address, where neither has a value", |difference| {
        let is_in_circle = |other: &&str| {
            let has = |name: &str, value: &str| {
                difference.link.has(&format!("--defsym={name}={value}"))
                    || difference.link.text("assign.ld").contains(&format!("({name} = {value})"))
            };
            NAMES.iter().any(|name| has(name, other) && has(other, name))
        };
        NAMES.iter().any(is_in_circle)
    }),
    (
        "need an --as-needed library that a later library uses without naming it, or that one would not load",
        |difference| {
            let needed = difference.ours.unwrap_or_default();
            difference.aspect == Aspect::Needed
                && difference.theirs.is_some_and(|theirs| theirs.split(' ').all(|name| needed.contains(name)))
                && difference.any(Mention::is_needed_by_library)
        },
    ),
    ("ask nothing of a library that --as-needed drops, since the loader never opens it", |difference| {
        (difference.lld_says("referenced by DSO") || difference.lld_says("--no-allow-shlib-undefined"))
            && difference.drops_a_library()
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
    ("grow a common symbol to a library's size for it, whatever came between them", |difference| {
        let is_zeros = |fact: Option<&str>| fact.is_some_and(|fact| fact.contains("zeros"));
        is_zeros(difference.ours)
            && is_zeros(difference.theirs)
            && difference
                .any(|mention| mention.name == difference.name && mention.is_in_library && mention.defines)
    }),
    (
        "refuse a use of a thread-local name as plain, or the reverse, also where the peers make a broken program",
        |difference| {
            let is_by_script = difference.link.has("--defsym") || difference.link.has("assign.ld");
            (difference.held_says("is thread-local in one file and not in another")
                && difference.any(|mention| !mention.defines))
                || (difference.held_says("for a thread-local variable, and the symbol is") && is_by_script)
        },
    ),
    ("evaluate no PROVIDE for a name that a library defines and no object uses", |difference| {
        let is_idle = |name: &str| {
            let script = difference.link.text("assign.ld");
            script.starts_with("PROVIDE")
                && script.contains(&format!("({name} = "))
                && difference.any(|mention| mention.name == name && mention.is_in_library && mention.defines)
                && !difference.any(|mention| mention.name == name && !mention.is_in_library)
        };
        difference.lld_says("symbol not found") && NAMES.iter().any(|name| is_idle(name))
    }),
    ("refuse to copy a library's absolute symbol, which has no bytes", |difference| {
        difference.held_says("has no size")
            && difference.any(|mention| mention.is_in_library && mention.is_absolute)
    }),
    ("refuse to assign a library's symbol, whose address only the loader knows", |difference| {
        let is_read = |name: &str| difference.held_says(&format!(":1: undefined symbol: {name}"));
        difference.any(|mention| mention.is_in_library && mention.defines && is_read(&mention.name))
    }),
    (
        "import nothing into a program without libraries, also if a list names a weak reference",
        |difference| {
            difference.link.libraries.is_empty()
                && !difference.link.has("-shared")
                && (difference.link.has("--dynamic-list") || difference.link.has("--export-dynamic-symbol"))
                && difference
                    .theirs
                    .is_some_and(|theirs| theirs.ends_with("binding 2") || theirs.starts_with("looks up"))
        },
    ),
    ("let the visibility of a wrapped reference go with it to the wrapper", |difference| {
        let is_wrapped = |name: &&str| difference.link.has(&format!("--wrap={name}"));
        let is_restricted = |name: &str| {
            difference.lld_says(&format!("protected symbol: {name}"))
                || difference.lld_says(&format!("hidden symbol: {name}"))
        };
        NAMES.into_iter().filter(is_wrapped).any(is_restricted)
    }),
    ("extract a member for a library's strong reference, also after a weak one", |difference| {
        let is_contested = |name: &str| {
            difference.any(|other| other.name == name && !other.defines && other.is_weak)
                && difference.any(|other| {
                    other.is_in_member && other.defines && other.name.split("@@").next() == Some(name)
                })
        };
        difference.aspect <= Aspect::Member
            && difference.any(|mention| mention.is_needed_by_library() && is_contested(&mention.name))
    }),
    ("import a weak __real_ name like any other weak name", |difference| {
        matches!(difference.aspect, Aspect::Import | Aspect::Pointer)
            && difference.any(|mention| {
                mention.is_weak
                    && mention.name.strip_prefix("__real_").is_some_and(|name| difference.is_about(name))
            })
    }),
    ("wrap no reference of a library, since the loader does not", |difference| {
        let is_wrapped =
            |name: &str| difference.link.has(&format!("--wrap={}", name.trim_start_matches("__real_")));
        difference.any(|mention| mention.is_in_library && !mention.defines && is_wrapped(&mention.name))
            && (difference.aspect != Aspect::Verdict
                || difference.held_says("__real_")
                || difference.lld_says("__wrap_"))
    }),
    (
        "take a wrapped definition for a strong use of its wrapper, so that its own file's uses are never null",
        |difference| {
            let is_wrapped = |name: &str| difference.link.has(&format!("--wrap={name}"));
            let is_about_wrapping = matches!(difference.aspect, Aspect::Member | Aspect::Needed)
                || difference.name.contains("__wrap_")
                || difference.held_says("__wrap_")
                || (difference.held_says("undefined symbol")
                    && difference.any(|mention| mention.is_in_member && mention.name.starts_with("__wrap_")))
                || difference.held_says("duplicate symbol")
                || (is_wrapped(difference.name) && difference.any(|mention| mention.line.contains("Common")));
            is_about_wrapping
                && difference
                    .any(|mention| mention.defines && !mention.is_in_library && is_wrapped(&mention.name))
        },
    ),
    ("look back to an earlier archive for a hidden reference, as for any other", |difference| {
        let is_refused = |name: &str| {
            ["hidden", "protected"].iter().any(|kind| difference.lld_says(&format!("{kind} symbol: {name}")))
        };
        difference.any(|mention| mention.is_in_member && mention.defines && is_refused(&mention.name))
    }),
    ("import no protected name, which only the output itself could define", |difference| {
        difference.aspect == Aspect::Import
            && difference.ours.is_none()
            && difference.any(|mention| {
                mention.name == difference.name && !mention.defines && mention.line.contains("protected")
            })
    }),
    ("take a library's symbol as weak if only collected code refers to it strongly", |difference| {
        let is_weak_import = difference.ours.map(|ours| ours.replace("binding 2", "binding 1")).as_deref()
            == difference.theirs;
        let has_weak_use =
            difference.any(|mention| !mention.defines && mention.is_weak && !mention.is_in_library);
        difference.link.has("--gc-sections")
            && ((difference.aspect == Aspect::Import && is_weak_import)
                || (difference.aspect == Aspect::Needed && has_weak_use && difference.drops_a_library()))
    }),
    ("extract a member for what an assignment reads as early as for -u", |difference| {
        let is_read = |name: &str| {
            NAMES.iter().any(|other| difference.link.has(&format!("--defsym={other}={name}")))
                || difference.link.text("assign.ld").contains(&format!("= {name}"))
        };
        let is_about_members =
            difference.aspect == Aspect::Member || difference.held_says("duplicate symbol");
        is_about_members
            && difference.any(|mention| mention.is_in_member && mention.defines && is_read(&mention.name))
    }),
    (
        "refuse a library's reference that only a hidden symbol and a dropped library could meet",
        |difference| {
            let is_named = |mention: &Mention| difference.held_says(mention.name.split('@').next().unwrap());
            difference.held_says("does not export it")
                && difference.link.has("--as-needed")
                && difference.any(|mention| mention.is_in_library && mention.defines && is_named(mention))
        },
    ),
];

const IN_VERSIONS: &[(&str, Applies)] = &[
    ("take f@@V from a member only by extracting it, where lld lets any member rename f", |difference| {
        let is_linked_by_lld = |mention: &Mention| {
            difference.lld_facts.contains_key(&(Aspect::Member, format!("file_{}", mention.file)))
        };
        difference
            .any(|mention| mention.is_in_member && mention.name.contains("@@") && !is_linked_by_lld(mention))
    }),
    (
        "need an --as-needed library for a weak reference to its version, which the peers call undefined",
        |difference| {
            difference.lld_says("undefined symbol: name_")
                && difference.link.has("--as-needed")
                && difference.any(Mention::is_weak_use_of_version)
        },
    ),
    ("make a weak reference to a version null where no library could define it", |difference| {
        let is_local = difference.lld_says("undefined hidden symbol: name_");
        (is_local || (difference.lld_says("undefined symbol: name_") && difference.link.libraries.is_empty()))
            && difference.any(Mention::is_weak_use_of_version)
    }),
    ("keep one of two default versions of a name, where the peers mix them", |difference| {
        let is_default_in = |name: &str, version: &str| {
            difference.any(|mention| !mention.is_in_library && mention.name == format!("{name}@@{version}"))
        };
        NAMES
            .iter()
            .any(|name| difference.is_about(name) && is_default_in(name, "V1") && is_default_in(name, "V2"))
    }),
    (
        "keep no definition that is neither used nor exported, and no second one of the same version",
        |difference| {
            let kept = difference.ours.unwrap_or_default();
            difference.aspect == Aspect::Definition
                && difference.link.has("--version-script")
                && (difference.link.has("--gc-sections") || difference.ours.is_some())
                && difference
                    .theirs
                    .is_some_and(|theirs| kept.split_terminator("; ").all(|one| theirs.contains(one)))
        },
    ),
    ("let a library's reference without a version mean the oldest one, as the loader does", |difference| {
        (difference.lld_says("--no-allow-shlib-undefined") || difference.lld_says("referenced by DSO"))
            && difference
                .any(|mention| mention.is_in_library && mention.defines && mention.name.ends_with("@V1"))
    }),
    (
        "export a program's definition for a library that uses the name in any version, as interposing needs",
        |difference| {
            let prefix = format!("{}@", difference.name);
            matches!(difference.aspect, Aspect::Export | Aspect::Definition)
                && difference.theirs.is_none()
                && difference.any(|mention| {
                    mention.is_in_library && !mention.defines && mention.name.starts_with(&prefix)
                })
        },
    ),
    ("let f@@V give the scope, and win among equals, where objects also define f@V", |difference| {
        let is_defined = |name: String| {
            difference.any(|mention| mention.defines && !mention.is_in_library && mention.name == name)
        };
        let is_twice = |name: &str| {
            ["V1", "V2"].iter().any(|version| {
                is_defined(format!("{name}@{version}")) && is_defined(format!("{name}@@{version}"))
            })
        };
        difference.aspect > Aspect::Member
            && NAMES.iter().any(|name| difference.is_about(name) && is_twice(name))
    }),
    (
        "collect a program's f@V if no script defines V, since it cannot be exported in that version",
        |difference| {
            let prefix = format!("{}@V", difference.name);
            difference.aspect == Aspect::Definition
                && difference.ours.is_none()
                && difference.link.has("--gc-sections")
                && !difference.link.has("--version-script")
                && difference.any(|mention| {
                    mention.defines && !mention.is_in_library && mention.name.starts_with(&prefix)
                })
        },
    ),
    (
        "let a hidden reference to f keep f@V from a library's f@@V too, since the two are one symbol",
        |difference| {
            difference.any(|mention| {
                !mention.is_in_library
                    && !mention.defines
                    && mention.line.contains(" hidden ")
                    && difference.held_says(&format!("undefined symbol: {}@V", mention.name))
            })
        },
    ),
    ("need no definition of a version for a symbol that is not exported", |difference| {
        difference.lld_says("has undefined version")
            && difference.our_facts.keys().all(|key| key.0 != Aspect::Version)
    }),
];

const IN_SCRIPTS: &[(&str, Applies)] = &[
    (
        "keep MAX, MIN or ALIGN of addresses an address, where the peers' number is wrong once the output moves",
        |difference| {
            let script = difference.link.text("script.ld");
            let Some((ours, theirs)) = difference.ours.zip(difference.theirs) else { return false };
            let is_only_nature = ours.replace("false", "true").replace("base + ", "") == theirs
                || ours.strip_prefix("base + ").is_some_and(|address| theirs == address);
            is_only_nature && ["MAX(", "MIN(", "ALIGN("].iter().any(|function| script.contains(function))
        },
    ),
    (
        "refuse a moving output's symbol that only the layout shows to be a number, where the peers guess",
        |difference| difference.held_says("is a number or an address depends on the layout"),
    ),
    // `form.rs` holds that there is such a page, and that writable code gets a warning.
    (
        "give sections that share a page one segment, since a loader can map a page in only one way",
        |difference| {
            let Some((ours, theirs)) = difference.ours.zip(difference.theirs) else { return false };
            difference.aspect == Aspect::Permissions
                && !difference.link.text("script.ld").contains("PHDRS")
                && theirs.chars().all(|letter| letter == '-' || ours.contains(letter))
        },
    ),
    (
        "give bytes to zeros that lie between the headers and other bytes, or strip would break the segment",
        |difference| {
            let is_spelled_out = |contents: &String| contents.bytes().all(|digit| digit == b'0');
            let key = (Aspect::Contents, difference.name.to_owned());
            matches!(difference.aspect, Aspect::Contents | Aspect::LoadAddress)
                && difference.our_facts.get(&key).is_some_and(is_spelled_out)
                && difference.lld_facts.get(&key).is_some_and(|contents| contents == "none")
        },
    ),
    ("put no orphan before the script's first section, which may have to start the image", |difference| {
        let is_before_text = |(key, address): (&(Aspect, String), &String)| {
            let text = &difference.lld_facts[&(Aspect::Address, "at_text_0".to_owned())];
            key.0 == Aspect::Address
                && difference.is_orphan(&key.1)
                && (address.len(), address) < (text.len(), text)
        };
        difference.aspect == Aspect::Address && difference.lld_facts.iter().any(is_before_text)
    }),
    ("put an orphan .tdata directly before .tbss, so that no thread's block has a gap", |difference| {
        difference.aspect == Aspect::Address
            && difference.is_orphan("at_tdata_0")
            && difference.link.text("script.ld").contains("*(.tbss")
    }),
    (
        "fill a load region as each peer does where the other breaks the program, so that what follows moves",
        |difference| {
            let is_disputed = |(key, address): (&(Aspect, String), &String)| {
                key.0 == Aspect::LoadAddress && difference.gnu_facts.get(key) != Some(address)
            };
            difference.aspect == Aspect::Address
                && difference.link.text("script.ld").contains("AT> ROM")
                && difference.lld_facts.iter().any(is_disputed)
        },
    ),
    ("take a number less an address for a number, which the loader cannot move", |difference| {
        let Some((ours, theirs)) = difference.ours.zip(difference.theirs) else { return false };
        theirs.replace("false", "true").replace("base + ", "") == ours
            && difference.link.text("script.ld").contains(" - ")
    }),
    (
        "refuse other sections between the thread-local ones, which would be copied into every thread",
        |difference| difference.held_says("between the thread-local ones"),
    ),
    ("put no orphan into an overlay, where it would overlap the next member", |difference| {
        difference.aspect == Aspect::Address
            && difference.link.text("script.ld").contains("OVERLAY")
            && difference.has_orphans()
    }),
    (
        "choose an orphan's anchor by all that it holds, where a script mixes kinds of section in one",
        |difference| {
            let is_mixed = |line: &str| {
                line.matches("*(").count() > 1 && !line.contains(".dynsym") && !line.contains(".dynamic")
            };
            difference.aspect == Aspect::Address
                && difference.link.text("script.ld").lines().any(is_mixed)
                && difference.has_orphans()
        },
    ),
    ("keep the alignment of the thread-local block under SUBALIGN", |difference| {
        let is_thread_local =
            |line: &str| line.contains("SUBALIGN") && (line.contains(".tdata") || line.contains(".tbss"));
        matches!(difference.aspect, Aspect::Address | Aspect::LoadAddress)
            && difference.link.text("script.ld").lines().any(is_thread_local)
    }),
    (
        "store the bytes that a script writes among zeros where their listed segment loads them",
        |difference| {
            let script = difference.link.text("script.ld");
            difference.aspect == Aspect::LoadAddress
                && difference.theirs.is_none()
                && script.contains("PHDRS")
                && script.contains("(0x5a)")
        },
    ),
    (
        "count `. = N` in a section from that section's start, which GNU ld does from a stale one",
        |difference| difference.lld_says("backward to 0x5000") && difference.gnu_says("backwards"),
    ),
    ("let zeros take no room in their load region, and .tbss none in any", |difference| {
        let is_zeros =
            |line: &str| ["(.bss", "(.heap", "(.tbss", "NOLOAD"].iter().any(|zeros| line.contains(zeros));
        let takes_no_room =
            |line: &str| is_zeros(line) && (line.contains("AT> ROM") || line.contains("(.tbss"));
        (difference.lld_says("will not fit in region 'ROM'")
            || difference.lld_says("load address range overlaps"))
            && difference.link.text("script.ld").lines().any(takes_no_room)
    }),
    ("ask no region of a section with an address, as GNU ld, nor of an orphan, as lld", |difference| {
        let refused_by_gnu = difference.gnu_messages.split(['`', '\'']).nth(1).unwrap_or_default();
        difference.lld_says("no memory region specified")
            && difference.gnu_says("no memory region specified")
            && difference.is_orphan(&format!("at_{}_0", refused_by_gnu.trim_start_matches('.')))
    }),
    (
        "let an address such as ALIGN(8) go on from a counter that the script has moved within the region",
        |difference| {
            let script = difference.link.text("script.ld");
            let has_relative_address = |line: &str| {
                line.split(':').next().is_some_and(|head| head.contains(" ALIGN(") && !head.contains(". ="))
            };
            difference.aspect == Aspect::Address
                && script.contains("MEMORY")
                && script.contains("\n  . = ")
                && script.lines().any(has_relative_address)
        },
    ),
    (
        "give LOADADDR the value that AT says, also where a listed segment cannot load the section there",
        |difference| {
            let script = difference.link.text("script.ld");
            difference.aspect == Aspect::Value
                && ["PHDRS", " AT(", "LOADADDR("].iter().all(|words| script.contains(words))
        },
    ),
    (
        "keep a writable orphan with the variables, where a script has them out of order, NOLOAD or at a flag's address",
        |difference| {
            let script = difference.link.text("script.ld");
            let place = |names: &[&str]| {
                names.iter().filter_map(|name| script.find(&format!("({name}"))).collect::<Vec<_>>()
            };
            let is_out_of_order = place(&[".bss", ".heap"]).iter().min()
                < place(&[".text", ".rodata", ".table", ".tdata", ".data", ".state", ".init_array"])
                    .iter()
                    .max()
                && !place(&[".bss", ".heap"]).is_empty();
            difference.aspect == Aspect::Address
                && difference.has_orphans()
                && (is_out_of_order || script.contains("NOLOAD") || difference.link.has("--section-start"))
        },
    ),
];

pub fn reason(difference: &Difference) -> Option<&'static str> {
    let mut all = IN_RESOLUTION.iter().chain(IN_VERSIONS).chain(IN_SCRIPTS);
    all.find(|(_, applies)| applies(difference)).map(|entry| entry.0)
}

impl Difference<'_> {
    fn held_says(&self, words: &str) -> bool {
        self.our_messages.contains(words)
    }

    fn gnu_says(&self, words: &str) -> bool {
        self.gnu_messages.contains(words)
    }

    fn lld_says(&self, words: &str) -> bool {
        self.lld_messages.contains(words)
    }

    fn is_about(&self, name: &str) -> bool {
        self.name.contains(name) || self.held_says(name) || self.lld_says(name)
    }

    fn is_assigned(&self, name: &str) -> bool {
        self.link.has(&format!("--defsym={name}"))
            || self.link.text("assign.ld").contains(&format!("({name} ="))
    }

    fn any(&self, is_wanted: impl Fn(&Mention) -> bool) -> bool {
        self.link.mentions.iter().any(is_wanted)
    }

    /// `label` marks an input section, as `at_data_0` does.
    fn is_orphan(&self, label: &str) -> bool {
        let name = &label["at_".len()..label.len() - "_0".len()];
        let script = self.link.text("script.ld");
        self.our_facts.contains_key(&(Aspect::Address, label.to_owned()))
            && !script.contains(&format!("(.{name})"))
            && !script.contains(&format!("(.{name} "))
    }

    fn has_orphans(&self) -> bool {
        self.our_facts.keys().any(|key| key.0 == Aspect::Address && self.is_orphan(&key.1))
    }

    fn drops_a_library(&self) -> bool {
        let needed = self.our_facts.get(&(Aspect::Needed, String::new())).map_or("", String::as_str);
        self.link.libraries.iter().any(|(name, _)| !needed.contains(name))
    }
}

impl Mention {
    fn is_needed_by_library(&self) -> bool {
        self.is_in_library && !self.defines && !self.is_weak
    }

    fn is_weak_use_of_version(&self) -> bool {
        !self.defines && self.is_weak && self.name.contains('@')
    }
}
