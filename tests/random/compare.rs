//! Runs the three linkers on each seed's link, and judges held by the other two.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use fastrand::Rng;
use tempfile::TempDir;

use crate::facts::{self, Aspect, Facts};
use crate::link::{CRASH, Link};
use crate::{differences, form, refusals};

const FOLDERS_KEPT: usize = 200;

/// A fact on which the peers agree, and held does not.
pub struct Difference<'a> {
    pub link: &'a Link,
    pub aspect: Aspect,
    pub name: &'a str,
    pub ours: Option<&'a str>,
    pub theirs: Option<&'a str>,
    pub our_facts: &'a Facts,
    pub gnu_facts: &'a Facts,
    pub lld_facts: &'a Facts,
    pub our_messages: &'a str,
    pub gnu_messages: &'a str,
    pub lld_messages: &'a str,
}

/// The first `quick` seeds, unless others are asked for.
fn seeds(quick: u64) -> Range<u64> {
    let Ok(asked) = std::env::var("HELD_TEST_SEEDS") else { return 0..quick };
    let (first, end) = asked.split_once("..").unwrap_or(("0", &asked));
    first.parse().unwrap()..end.parse().unwrap()
}

pub fn search(title: &str, quick: u64, generate: fn(&mut Rng) -> Link) {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    let mut failures = 0;
    for seed in seeds(quick) {
        let link = generate(&mut Rng::with_seed(seed));
        let folder = TempDir::with_prefix(format!("held-{title}-{seed}-")).unwrap();
        match judge(&link, folder.path()) {
            Ok(result) => *counts.entry(result).or_default() += 1,
            Err(complaint) if failures < FOLDERS_KEPT => {
                failures += 1;
                std::fs::write(folder.path().join("arguments"), &link.arguments).unwrap();
                let lines: String =
                    link.mentions.iter().map(|mention| format!("{}\n", mention.line)).collect();
                std::fs::write(folder.path().join("mentions"), lines).unwrap();
                println!("{}: {complaint}", folder.keep().display());
            }
            Err(_) => failures += 1,
        }
    }
    for (result, count) in &counts {
        println!("{title}: {count:6} {result}");
    }
    assert_eq!(failures, 0, "links of {title} differ with no reason named");
    // A generator whose links are nearly all refused would show nothing.
    let count = seeds(quick).count();
    assert!(count < 100 || counts[LINKS_ALIKE] > count / 4, "too few links of {title} succeed");
}

const NO_LIBRARY: &str = "have a library that GNU ld cannot make";
const DISPUTED: &str = "are judged in part, since the peers disagree on what the rest follows from";
const LINKS_ALIKE: &str = "link, and agree with the peers";

/// Gives the heading under which the link is counted, or a complaint.
fn judge(link: &Link, folder: &Path) -> Result<&'static str, String> {
    if !link.prepare(folder) {
        return Ok(NO_LIBRARY);
    }
    let held = link.run_held(folder, 1);
    if held != link.run_held(folder, 2) {
        return Err("the thread count changes the result".to_owned());
    }
    if let Some(bytes) = &held.output {
        form::check(link, bytes, &held.messages)?;
    }
    let ours = facts::read(held.output.as_deref());
    let alike = if held.output.is_some() { LINKS_ALIKE } else { "are refused, as by a peer" };
    let gnu_outcome = link.run_system_linker(folder);
    let gnu = facts::read(gnu_outcome.output.as_deref());
    // lld is slow to start, and cannot change the judgement of a link that is just as GNU ld's.
    if ours == gnu {
        return Ok(alike);
    }
    let lld_outcome = link.run_lld(folder);
    let lld = facts::read(lld_outcome.output.as_deref());
    if ours == lld {
        return Ok(alike);
    }

    if lld_outcome.messages.contains("corrupt input file") {
        return Ok(NO_LIBRARY);
    }
    // GNU ld calls its own output broken in these words, and yet succeeds.
    let is_broken = gnu_outcome.messages.contains("can't be allocated in segment");
    if is_broken || gnu_outcome.messages == CRASH || lld_outcome.messages == CRASH {
        return Ok("crash a peer, or break its output");
    }
    if lld_outcome.output.is_none() && !refusals::have_one_cause(&gnu_outcome.messages, &lld_outcome.messages)
    {
        return Ok(DISPUTED);
    }

    let keys: BTreeSet<&(Aspect, String)> = ours.keys().chain(gnu.keys()).chain(lld.keys()).collect();
    let first_dispute = keys.iter().find(|&&key| key.0.is_foundation() && gnu.get(key) != lld.get(key));
    if first_dispute.is_some() && held.output.is_none() && refusals::follows_from_a_choice(&held.messages) {
        return Ok(DISPUTED);
    }
    let mut result = alike;
    for &key in &keys {
        if first_dispute.is_some_and(|dispute| key.0 >= dispute.0) {
            return Ok(DISPUTED);
        }
        if gnu.get(key) != lld.get(key) || ours.get(key) == lld.get(key) {
            continue;
        }
        let difference = Difference {
            link,
            aspect: key.0,
            name: &key.1,
            ours: ours.get(key).map(String::as_str),
            theirs: lld.get(key).map(String::as_str),
            our_facts: &ours,
            gnu_facts: &gnu,
            lld_facts: &lld,
            our_messages: &held.messages,
            gnu_messages: &gnu_outcome.messages,
            lld_messages: &lld_outcome.messages,
        };
        result = differences::reason(&difference).ok_or_else(|| describe(&difference))?;
        if key.0.is_foundation() {
            break;
        }
    }
    Ok(result)
}

fn describe(difference: &Difference) -> String {
    let Difference { aspect, name, ours, theirs, .. } = difference;
    let mut messages = difference.our_messages.lines().chain(difference.lld_messages.lines());
    let error = messages.find(|line| line.contains("error")).unwrap_or_default();
    format!(
        "{aspect:?} {name}: held {:.100}, peers {:.100} {error}",
        ours.unwrap_or("-"),
        theirs.unwrap_or("-")
    )
}
